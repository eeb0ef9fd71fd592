//! Speed never changes an answer.

use crate::support::{Outcome, Repo};
use crate::{PYPROJECT, mutant, mutants, mutate, python, tools};

const CARGO: (&str, &str) = ("Cargo.toml", "[package]\nname = 'subject'\nversion = '0.1.0'\nedition = '2024'\n");
const GO_MOD: (&str, &str) = ("go.mod", "module subject\n\ngo 1.21\n");

fn answers(outcome: &Outcome) -> Vec<String> {
    assert_eq!(outcome.code, 0, "{}{}", outcome.stdout, outcome.stderr);
    let answer = |it: &serde_json::Value| {
        let status = it["status"].as_str().unwrap().replace("hung", "killed").replace("unreached", "survived");
        format!("{}: {}: {status}", it["line"], it["description"])
    };
    mutants(outcome).iter().map(answer).collect()
}

/// Gives the outcome with switches, of which there must be at least `switched`.
fn assert_switches_agree_with_rewriting(repo: &Repo, switched: usize) -> Outcome {
    let fast = mutate(repo, &["--max-mutants", "all"]);
    let slow = mutate(repo, &["--max-mutants", "all", "--rewrite"]);
    let different: Vec<_> = answers(&fast).into_iter().zip(answers(&slow)).filter(|(a, b)| a != b).collect();
    assert_eq!(different, [], "rewritten: {}", serde_json::json!(mutants(&slow)));
    let count = mutants(&fast).iter().filter(|it| it["method"] == "switch").count();
    assert!(count >= switched, "only {count} were switched:\n{}", fast.stderr);
    fast
}

fn assert_statuses(outcome: &Outcome, expected: &[(&str, &str)]) {
    for (text, status) in expected {
        assert_eq!(mutant(outcome, text)["status"], *status, "{text}");
    }
}

#[test]
fn rust_constructs_that_break_switches() {
    let repo =
        Repo::pull_request(&[CARGO, ("src/lib.rs", "")], &[("src/lib.rs", include_str!("fixtures/awkward.rs.txt"))]);
    let outcome = assert_switches_agree_with_rewriting(&repo, 40);
    assert_statuses(
        &outcome,
        &[
            ("200 - 2", "killed"),
            ("200 * 2", "unviable"),
            ("&(1 >> 2)", "killed"),
            ("::std::iter::empty()", "killed"),
            ("String { a - b }", "unviable"),
            ("Duration { a + b }", "unviable"),
            ("halve(8) >> 1", "killed"),
            ("usize < b", "unviable"),
            ("a || b //", "killed"),
            ("if a || {", "unviable"),
            ("elsewhere(a: bool) -> bool { a }", "unreached"),
            ("documented(a: bool) -> bool { a }", "killed"),
            ("refuses(a: bool) { () }", "killed"),
            ("Point { x: 1,  ..", "survived"),
        ],
    );
}

#[test]
fn a_procedural_macro_is_rewritten_because_it_runs_in_the_compiler() {
    let manifest = format!("{}[lib]\nproc-macro = true\n", CARGO.1);
    let code = "use proc_macro::TokenStream as T;\n#[proc_macro]\npub fn four(_: T) -> T {\n(1 << 2).to_string().parse().unwrap()\n}";
    let test = "#[test]\nfn four() { assert_eq!(subject::four!(), 4); }";
    let repo = Repo::pull_request(
        &[("Cargo.toml", &manifest), ("src/lib.rs", "")],
        &[("src/lib.rs", code), ("tests/a.rs", test)],
    );
    let found = mutant(&mutate(&repo, &[]), "1 >> 2");
    assert_eq!((&found["status"], &found["method"]), (&"killed".into(), &"rewrite".into()));
}

#[test]
fn python_imports_caches_shared_fixtures_and_subprocesses() {
    let head = [
        ("awkward.py", include_str!("fixtures/awkward.py.txt")),
        ("tests/test_awkward.py", include_str!("fixtures/test_awkward.py.txt")),
    ];
    let outcome = assert_switches_agree_with_rewriting(&Repo::pull_request(&[PYPROJECT], &head), 16);
    let killed = ["return n - n", "return n / n", "twice=True", "return n * n"].map(|text| (text, "killed"));
    assert_statuses(&outcome, &killed);
    assert_statuses(&outcome, &[("LIMIT = 11", "survived"), ("{n + n}", "survived")]);
}

const UNITTEST: (&str, &str) = ("Makefile", "test:\n\tpython3 -m unittest discover -s tests -t .\n");

#[test]
fn unittest_imports_class_fixtures_and_coroutines() {
    let code = "LIMIT = 10\ndef build(n):\n    return n + n\ndef square(n):\n    return n * n\ndef unused(n):\n    return n - 1\n";
    let tests = "import unittest, calc
class Built(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.built = calc.build(3)
    def test_comes_first(self): self.assertEqual(calc.LIMIT, 10)
    def test_uses_the_fixture(self): self.assertEqual(self.built, 6)
class Later(unittest.IsolatedAsyncioTestCase):
    async def test_square(self): self.assertIsNotNone(calc.square(3))
";
    let head = [("calc.py", code), ("tests/test_calc.py", tests)];
    let repo = Repo::pull_request(&[UNITTEST, ("tests/__init__.py", "")], &head);
    let outcome = assert_switches_agree_with_rewriting(&repo, 7);
    let expected = [("LIMIT = 11", "killed"), ("n - n", "killed"), ("n / n", "survived"), ("n + 1", "unreached")];
    assert_statuses(&outcome, &expected);
    assert_eq!(mutant(&outcome, "n - n")["killed_by"], "tests/test_calc.py::Built::test_uses_the_fixture");
}

fn javascript(script: &str, header: &str) -> Repo {
    let manifest = format!(r#"{{ "name": "subject", "scripts": {{ "test": "{script}" }} }}"#);
    let tests = format!(
        "{header}
        it('fills the cache', () => {{ subject.cached(3); }});
        it('reads the cache', () => {{ assert.equal(subject.cached(3), 9); }});
        it('clamps', () => {{ const log = []; assert.equal(subject.clamp(4, log), -4); assert.equal(log[0], 'low'); }});"
    );
    let code = include_str!("fixtures/awkward.js.txt");
    let name = if header.starts_with("import") { "test/a.test.mjs" } else { "test/a.test.js" };
    Repo::pull_request(&[("package.json", &manifest)], &[("src/a.js", code), (name, &tests)])
}

fn install_runners(repo: &Repo) {
    let modules = tools().join("node-run/node_modules");
    std::os::unix::fs::symlink(modules, repo.path.join("node_modules")).unwrap();
}

const REQUIRES: &str = "const assert = require('node:assert'); const subject = require('../src/a.js');";
const JAVASCRIPT_STATUSES: &[(&str, &str)] =
    &[("n / n", "killed"), ("n <= limit", "killed"), ("n >= limit", "survived"), ("a || b", "unreached")];

#[test]
fn javascript_without_semicolons() {
    let repo = javascript("node --test", &format!("const {{ it }} = require('node:test'); {REQUIRES}"));
    let outcome = assert_switches_agree_with_rewriting(&repo, 10);
    assert_statuses(&outcome, JAVASCRIPT_STATUSES);
    assert_eq!(mutant(&outcome, "n >= limit")["reached_by"], serde_json::json!(["clamps"]));
}

#[test]
fn jest_vitest_and_mocha_say_which_test_reaches_a_mutant() {
    let imports = "import { it } from 'vitest'; import assert from 'node:assert'; import subject from '../src/a.js';";
    for (script, header) in [("jest", REQUIRES), ("mocha", REQUIRES), ("vitest run", imports)] {
        let repo = javascript(script, header);
        repo.commit(&[(
            "src/a.js",
            "exports.cached = (n) => n ** n / n\nexports.clamp = (n, log) => (log.push('low'), n < n ? n : -n)",
        )]);
        install_runners(&repo);
        let outcome = mutate(&repo, &["--max-mutants", "2"]);
        assert_eq!(mutants(&outcome).len(), 2, "{script}");
        for found in mutants(&outcome) {
            let tests = if found["line"] == 1 { vec!["fills the cache", "reads the cache"] } else { vec!["clamps"] };
            assert_eq!(found["reached_by"], serde_json::json!(tests), "{script}: {}", outcome.stderr);
            assert_eq!(found["status"], "killed", "{script}: {found}");
        }
    }
}

#[test]
fn mocha_keeps_its_tests_loaded_and_changes_no_answer() {
    let repo = javascript("mocha", REQUIRES);
    install_runners(&repo);
    assert_statuses(&assert_switches_agree_with_rewriting(&repo, 10), JAVASCRIPT_STATUSES);
}

#[test]
fn switches_keep_the_types_that_other_files_rely_on() {
    let base = [
        ("package.json", r#"{ "scripts": { "test": "tsc && node --test test/a.js" } }"#),
        (
            "tsconfig.json",
            r#"{ "compilerOptions": { "strict": true, "outDir": "out", "module": "nodenext", "types": [] } }"#,
        ),
        ("size.ts", "import { pair } from './pair';\nexport const size = () => pair(1).length;\n"),
        ("test/a.js", "require('node:test')('size', () => require('assert').equal(require('../out/size').size(), 2));"),
    ];
    let repo = Repo::pull_request(&base, &[("pair.ts", "export function pair(n: number) {\n  return [n, n];\n}\n")]);
    install_runners(&repo);
    let found = mutant(&mutate(&repo, &[]), "return undefined");
    assert_eq!((&found["status"], &found["method"]), (&"killed".into(), &"switch".into()));
}

#[test]
fn each_resident_runner_answers_every_trial_also_in_typescript() {
    let typed =
        "export function over(n: number | null, most: 3 | 4 = 3): boolean {\n  return n !== null && n > most\n}\n";
    let plain = "exports.over = (n, most = 3) => n !== null && n > most\n";
    let test = "it('is over', () => { if (!over(9) || over(null) || over(1)) throw new Error('wrong') })";
    let required = format!("const {{ over }} = require('../a.js'); {test}");
    let imported = format!("import {{ it }} from 'vitest'; import {{ over }} from '../a'; {test}");
    for (script, extension, code, tests) in
        [("jest", "js", plain, &required), ("mocha", "js", plain, &required), ("vitest run", "ts", typed, &imported)]
    {
        let manifest = format!(r#"{{ "scripts": {{ "test": "{script}" }} }}"#);
        let paths = [format!("a.{extension}"), format!("test/a.test.{extension}")];
        let repo = Repo::pull_request(&[("package.json", &manifest)], &[(&paths[0], code), (&paths[1], tests)]);
        install_runners(&repo);
        let mut gate = crate::support::patchgate();
        gate.args(["mutate", "--base", "main", "--head", "pr", "--jobs", "1", "--format", "json"]);
        let outcome =
            Outcome::from(gate.env("PATCHGATE_LOG", "patchgate=debug").current_dir(&repo.path).output().unwrap());
        assert_statuses(&outcome, &[("n >= most", "survived"), ("n <= most", "killed"), ("null || n", "killed")]);
        assert_eq!(mutant(&outcome, "n <= most")["method"], "switch", "{script}");
        assert!(
            outcome.stderr.contains("switch 1 on") && !outcome.stderr.contains("gave no answer"),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_build_is_cached_when_it_is_wanted_for_the_second_time() {
    let code = "pub fn twice(n: u8) -> u8 { n * 2 }\n#[test]\nfn doubles() { assert_eq!(twice(3), 6); }";
    let repo = Repo::pull_request(&[CARGO, ("src/lib.rs", "")], &[("src/lib.rs", code)]);
    let builds_the_base = || {
        let outcome = mutate(&repo, &[]);
        assert_eq!(mutant(&outcome, "n + 2")["status"], "killed");
        outcome.json()["commands"].as_array().unwrap().iter().any(|command| command["tree"] == "base")
    };
    assert_eq!([(); 3].map(|()| builds_the_base()), [false, true, false]);
}

#[test]
fn go_labels_named_results_generics_and_imports() {
    let test = r##"package subject
        import "testing"
        func TestSum(t *testing.T) { if n, s := Sum([]string{"#", "ab"}); n != 2 || s != "ab" { t.Fail() } }
        func TestOver(t *testing.T) { if !Over(11) { t.Fail() } }"##;
    let repo = Repo::pull_request(&[GO_MOD], &[("a.go", include_str!("fixtures/awkward.go.txt")), ("a_test.go", test)]);
    let outcome = assert_switches_agree_with_rewriting(&repo, 7);
    let expected = [
        ("limit = 11", "killed"),
        ("joined-word", "unviable"),
        ("n >= limit", "survived"),
        ("return \"\"", "unreached"),
    ];
    assert_statuses(&outcome, &expected);
    assert_eq!(mutant(&outcome, "n >= limit")["reached_by"], serde_json::json!(["TestOver"]));
}

#[test]
fn a_hang_is_a_kill_in_every_language_with_switches() {
    let rust = "pub fn drain(mut n: u64) { while n != 0 { n -= 1; } }\n#[test]\nfn ends() { drain(3); }";
    let go = "package subject\nfunc Drain(n int) {\nfor n != 0 {\nn -= 1\n}\n}";
    let go_test = "package subject\nimport \"testing\"\nfunc TestEnds(t *testing.T) { Drain(3) }";
    let js_test = "require('node:test')('ends', () => require('../a.js').drain(3));";
    let package = ("package.json", r#"{ "scripts": { "test": "node --test" } }"#);
    for repo in [
        python("def drain(n):\n    while n:\n        n -= 1\n", "def test_ends(): drain(3)"),
        Repo::pull_request(&[CARGO, ("src/lib.rs", "")], &[("src/lib.rs", rust)]),
        Repo::pull_request(&[GO_MOD], &[("a.go", go), ("a_test.go", go_test)]),
        Repo::pull_request(
            &[package],
            &[("a.js", "exports.drain = (n) => { while (n) n -= 1 }"), ("test/a.js", js_test)],
        ),
    ] {
        let found = mutant(&mutate(&repo, &[]), "n += 1");
        assert_eq!((&found["status"], &found["method"]), (&"hung".into(), &"switch".into()));
    }
}

#[test]
fn a_hang_that_passes_no_switch_is_found_by_its_processor_time_or_by_its_silence() {
    let code = "def step(n):\n    return -n\ndef ready(n):\n    return not n\n";
    let tests = "import threading
def test_spins():
    n = step(1)
    while n != -1: pass
def test_waits():
    if ready(0) == 0: threading.Event().wait()";
    let outcome = mutate(&python(code, tests), &[]);
    let hung: Vec<_> =
        mutants(&outcome).into_iter().filter(|it| it["status"] == "hung").map(|it| it["line"].clone()).collect();
    assert_eq!(hung, [2, 2, 4]);
}

#[test]
fn java_is_rewritten_and_run_through_its_own_command() {
    let policy = r#"[[run.project]]
        runner = "junit"
        reports = ["reports/*.xml"]
        command = """
        jars=$(ls /usr/share/java/junit-jupiter-*[a-z].jar /usr/share/java/junit-platform-*[a-z].jar | tr '\\n' :)
        jars=$jars/usr/share/java/picocli.jar:/usr/share/java/univocity-parsers.jar:/usr/share/java/opentest4j.jar
        jars=$jars:/usr/share/java/open-test-reporting-events.jar:/usr/share/java/open-test-reporting-schema.jar
        javac -nowarn -cp $jars -d out src/main/java/*.java src/test/java/*.java &&
        java -cp $jars:out org.junit.platform.console.ConsoleLauncher -c FareTest --reports-dir reports"""
    "#;
    let code = "class Fare {\n  static boolean isFree(int age, int limit) { return age < limit; }\n}";
    let test = "class FareTest { @org.junit.jupiter.api.Test void free() {
        org.junit.jupiter.api.Assertions.assertTrue(Fare.isFree(2, 6)); } }";
    let head = [("src/main/java/Fare.java", code), ("src/test/java/FareTest.java", test)];
    let outcome = mutate(&Repo::pull_request(&[(".patchgate.toml", policy)], &head), &[]);
    assert_statuses(&outcome, &[("age <= limit", "survived"), ("age >= limit", "killed"), ("return false", "killed")]);
}
