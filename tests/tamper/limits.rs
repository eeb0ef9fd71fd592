//! Past a limit the answer is undecided or a warning, and never a crash or a silent pass.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{Outcome, Repo};

fn assert_undecided(outcome: &Outcome, limit: &str) {
    assert_eq!(outcome.code, 2, "{}{}", outcome.stdout, outcome.stderr);
    let reason = outcome.json()["checks"][0]["reason"].to_string();
    assert!(reason.contains(limit) && reason.contains("Split it"), "{reason}");
}

/// Makes `pr` a tree of ten entries at each of `levels`, with `content` in every file.
fn multiplied(content: &str, levels: usize) -> Repo {
    let repo = Repo::pull_request(&[], &[]);
    std::fs::write(repo.folder.path().join("blob"), content).unwrap();
    let (mut kind, mut id, mut suffix) = ("100644 blob", repo.git(&["hash-object", "-w", "../blob"]), ".py");
    for _ in 0..levels {
        let mut git = Command::new("git");
        let mut child =
            git.arg("mktree").current_dir(&repo.path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        (0..10).for_each(|n| writeln!(child.stdin.as_mut().unwrap(), "{kind} {id}\tpart{n}{suffix}").unwrap());
        id = Outcome::from(child.wait_with_output().unwrap()).stdout.trim().to_owned();
        (kind, suffix) = ("040000 tree", "");
    }
    repo.git(&["update-ref", "refs/heads/pr", &repo.git(&["commit-tree", &id, "-p", "main", "-m", "Change"])]);
    repo
}

#[test]
fn a_tree_that_names_a_trillion_files_is_undecided_for_every_check() {
    let outcome = multiplied("x = 1\n", 12).check(&[]);
    assert_undecided(&outcome, "100,000 files");
    assert!(outcome.json()["checks"].as_array().unwrap().iter().all(|check| check["status"] == "undecided"));
}

#[test]
fn more_source_than_fits_in_memory_is_undecided() {
    assert_undecided(&multiplied(&"x = 1\n".repeat(2 << 20), 3).check(&["--no-run"]), "128 MiB of source");
}

#[test]
fn more_tests_than_the_limit_are_undecided() {
    let tests: String = (0..101).map(|n| format!("def test_{n}(): pass\n")).collect();
    let repo = multiplied(&tests, 3);
    repo.git(&["checkout", "-q", "-f", "main"]);
    repo.commit(&[(".patchgate.toml", "[paths]\ntests = [\"**/*.py\"]\n")]);
    assert_undecided(&repo.check(&["--no-run", "--only", "tamper"]), "100,000 tests");
}

#[test]
fn nesting_without_end_crashes_no_reader() {
    let deep = |open: &str, close: &str| format!("{}1{}", open.repeat(20_000), close.repeat(20_000));
    let (lists, calls) = (deep("[", "]"), deep("f(", ")"));
    let settings = [
        ("package.json", lists.clone()),
        ("pyproject.toml", format!("a = {lists}")),
        (".github/workflows/ci.yml", format!("a: {}", &lists[19_000..21_001])),
        ("pom.xml", deep("<a>", "</a>")),
        ("jest.config.js", format!("module.exports = {lists}")),
    ];
    let code = [
        ("a.py", format!("spark.sql('MERGE INTO ' + {calls})")),
        ("a.scala", format!("object A {{ spark.sql(\"MERGE INTO \" + {calls}) }}")),
        ("a.ipynb", format!("{{\"MERGE INTO\": {lists}}}")),
        ("tests/a.rs", format!("#[test] fn a() {{ assert_eq!({calls}, {}); }}", deep("vec![", "]"))),
        ("a_test.go", format!("package a\nfunc TestA(t *testing.T) {{ {} }}", deep("if a {", "}"))),
        ("ATest.java", format!("class ATest {{ @Test void a() {{ assertTrue({calls}); }} }}")),
        ("a.test.ts", format!("test('a', () => {{ expect(1){}; }});", ".not".repeat(20_000))),
        ("Makefile", format!("test:\n\t{}", deep("$(", ")"))),
        ("run-tests.sh", deep("( ", " )")),
    ];
    for (index, (path, text)) in settings.iter().chain(&code).enumerate() {
        let outcome = Repo::pull_request(&[(path, "")], &[(path, text)]).check(&["--no-run"]);
        assert!((0..=2).contains(&outcome.code), "{path}: {}", outcome.stderr);
        let is_reported = outcome.rules("warn").iter().any(|rule| rule == "setting-unreadable");
        assert!(is_reported || index >= settings.len(), "{path}: {}", outcome.stdout);
    }
}

#[test]
fn a_helper_with_more_users_than_are_compared_is_named_in_the_reason() {
    let test = "from tests.common import SIZE\n\ndef test_a():\n    assert total(SIZE) > 0\n";
    let paths: Vec<String> = (0..8).map(|n| format!("tests/test_{n}.py")).collect();
    let mut base: Vec<(&str, &str)> = paths.iter().map(|path| (path.as_str(), test)).collect();
    base.push(("tests/common.py", "SIZE = 2\n"));
    let report = Repo::pull_request(&base, &[("tests/common.py", "SIZE = 3\n")]).check(&["--no-run"]).json();
    let reason = report["checks"][0]["reason"].as_str().unwrap();
    assert!(reason.ends_with("that use tests/common.py, only the nearest 5"), "{reason}");
}

#[test]
fn a_test_added_to_a_function_that_declares_tests_touches_no_other() {
    let test = |title: &str| format!("  it('{title}', () => {{ expect(produce('{title}', mode)).toBe(2) }})\n");
    let file = |tests: &str| format!("runAll('proxy')\nrunAll('plain')\nfunction runAll(mode) {{\n{tests}}}\n");
    let old = test("keeps") + &test("copies");
    let repo = Repo::pull_request(&[("a.test.js", &file(&old))], &[("a.test.js", &file(&(old + &test("drops"))))]);
    let outcome = repo.run(&["check", "--base", "main", "--no-run"]);
    assert!(outcome.stdout.contains("and 1 touched test"), "{}", outcome.stdout);
}

#[test]
fn an_edited_member_of_a_test_class_touches_its_heirs_and_not_its_namesakes() {
    let class = |name: &str, parent: &str, members: &str| {
        let test = format!("@Test void test{name}() {{ assertEquals(2, size(limit())); }}");
        (format!("src/test/java/{name}Test.java"), format!("class {name}Test {parent} {{\n{members}\n{test}\n}}\n"))
    };
    let files = |limit: u32, remark: &str| {
        [
            class("Edited", "", &format!("int limit() {{ return {limit}; }}")),
            class("Namesake", "", &format!("int limit() {{ return 1; }} // {remark}")),
            class("Between", "extends EditedTest", ""),
            class("Heir", "extends BetweenTest", &format!("// {remark}")),
        ]
    };
    let touched = |count: usize| {
        let (old, new) = (files(1, "old"), files(2, "new"));
        let borrowed = |files| Vec::from_iter(<[(String, String)]>::iter(files).map(|it| (&*it.0, &*it.1)));
        let report = Repo::pull_request(&borrowed(&old[..count]), &borrowed(&new[..count])).check(&["--no-run"]).json();
        report["checks"][0]["reason"].as_str().unwrap().to_owned()
    };
    assert_eq!(touched(2), "compared 2 files and 1 touched test");
    // Once a class is inherited from, its names count in every file.
    assert_eq!(touched(4), "compared 3 files and 3 touched tests");
}
