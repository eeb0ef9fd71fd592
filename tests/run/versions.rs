//! Each runner in the oldest and the newest version that the manual names: its results, its selection and its mutants.

use crate::support::{Outcome, Repo};
use crate::{assert_result, check_with, result, tools};

/// The fee is wrong on the head, and the test of it now expects less. Another file holds a test that is skipped.
#[track_caller]
fn assert_proves(outcome: &Outcome, runner: &str, file: &str) {
    assert_result(outcome, "tests", "passed", &format!("{runner}: 3 passed, 1 skipped"));
    let breaks = outcome.json()["breaks"].clone();
    assert_eq!(
        (breaks[0]["path"].as_str(), breaks[0]["meaning"].as_str()),
        (Some(file), Some("hidden")),
        "{}",
        outcome.stdout
    );
    let said = breaks.to_string();
    assert!(breaks[1].is_null() && said.contains("105") && said.contains("104"), "{said}");
    let mutation = result(outcome, "mutation");
    assert!(mutation.contains("detected") && !mutation.contains("slower"), "{mutation}\n{}", outcome.stderr);
    assert_eq!(outcome.code, 1);
}

struct Script {
    runner: &'static str,
    command: &'static str,
    imports: &'static str,
    /// Of `A` and `B`.
    equal: &'static str,
    truthy: &'static str,
}

const JEST: Script = Script {
    runner: "jest",
    command: "jest",
    imports: "",
    equal: "expect(A).toBe(B)",
    truthy: "expect(A).toBeTruthy()",
};
const VITEST: Script =
    Script { runner: "vitest", command: "vitest", imports: "import { test, expect } from 'vitest';", ..JEST };
const BUN: Script =
    Script { runner: "bun", command: "bun test", imports: "import { test, expect } from 'bun:test';", ..JEST };
const MOCHA: Script = Script {
    runner: "mocha",
    command: "mocha",
    imports: "const assert = require('assert'), test = it;",
    equal: "assert.strictEqual(A, B)",
    truthy: "assert.ok(A)",
};
const NODE: Script = Script {
    runner: "node",
    command: "node --test --experimental-test-coverage --test-coverage-include cart.js",
    imports: "const assert = require('assert'), test = require('node:test');",
    ..MOCHA
};
const AVA: Script = Script {
    runner: "ava",
    command: "xo && c8 ava",
    imports: "import test from 'ava';",
    equal: "t.is(A, B)",
    truthy: "t.truthy(A)",
};
const TAP: Script = Script {
    runner: "tap",
    command: "tap --100",
    imports: "const { test } = require('tap');",
    equal: "t.equal(A, B)",
    truthy: "t.ok(A)",
};

fn javascript(script: &Script, version: &str) {
    let is_module = script.imports.starts_with("import");
    let (extension, own) = if is_module {
        ("mjs", "import { total } from '../cart.mjs';")
    } else {
        ("js", "const { total } = require('../cart');")
    };
    let parameter = if script.equal.starts_with("t.") { "t" } else { "" };
    let test = |title: &str, claim: &str| format!("test('{title}', async ({parameter}) => {{\n  {claim};\n}});\n");
    let equal = |actual: &str, expected: &str| {
        script.equal.replace("(A", &format!("({actual}")).replace("B)", &format!("{expected})"))
    };
    let file = |claim: &str| {
        format!(
            "{}\n{own}\n{}{}",
            script.imports,
            test("adds the fee", claim),
            test("counts", &equal("total(1) > 1", "true"))
        )
    };
    let skipped = if script.runner == "tap" {
        "test('later', { skip: true }, async () => {});"
    } else {
        "test.skip('later', () => {});"
    };
    let other = format!("{}\n{}{skipped}\n", script.imports, test("stands alone", &equal("[1].length", "1")));
    let code = |fee: u32| {
        format!("{} = (cents) => cents + {fee};\n", if is_module { "export const total" } else { "exports.total" })
    };
    let manifest = format!(r#"{{"scripts": {{"test": "node --run unit", "unit": "{}"}}}}"#, script.command);
    let [source, path, other_path] =
        ["cart", "test/cart.test", "test/other.test"].map(|name| format!("{name}.{extension}"));

    let base = [
        ("package.json", &*manifest),
        (&source, &code(5)),
        (&path, &file(&equal("total(100)", "105"))),
        (&other_path, &other),
    ];
    let weaker = file(&script.truthy.replace("(A", "(total(100)"));
    let repo = Repo::pull_request(&base, &[(&source, &code(4)), (&path, &weaker)]);
    std::os::unix::fs::symlink(tools().join(format!("node-{version}/node_modules")), repo.path.join("node_modules"))
        .unwrap();
    let node: &[&str] = if version == "newest" { &["conda-node/bin"] } else { &[] };
    assert_proves(&check_with(&repo, node, "tamper,tests,replay,mutation"), script.runner, &path);
}

macro_rules! in_both_versions {
    ($($name:ident: $test:ident($subject:expr);)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn oldest() {
                $test($subject, "oldest");
            }

            #[test]
            fn newest() {
                $test($subject, "newest");
            }
        }
    )*};
}

in_both_versions! {
    jest: javascript(&JEST);
    vitest: javascript(&VITEST);
    mocha: javascript(&MOCHA);
    node: javascript(&NODE);
    bun: javascript(&BUN);
    ava: javascript(&AVA);
    tap: javascript(&TAP);
    pytest: python(("pytest", "unittest", &[]));
    unittest: python(("unittest", "unittest", &[("Makefile", "test:\n\tpython -m unittest discover -f\n")]));
    django: python(("django", "django.test", &[("manage.py", MANAGE), ("settings.py", SETTINGS)]));
}

pub const MANAGE: &str = "import os, sys\nfrom django.core.management import execute_from_command_line\n\
                          os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\nexecute_from_command_line(sys.argv)\n";
pub const SETTINGS: &str =
    "SECRET_KEY = 'a'\nUSE_TZ = True\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n";

fn python((runner, module, more): (&str, &str, &[(&str, &str)]), version: &str) {
    let file = |claim: &str| {
        format!(
            "from {module} import TestCase\nfrom cart import total\n\nclass CartTest(TestCase):\n    def test_fee(self):\n        \
             self.{claim}\n\n    def test_kind(self):\n        self.assertGreater(total(1), 1)\n"
        )
    };
    let other = "import unittest\n\nclass OtherTest(unittest.TestCase):\n    def test_alone(self):\n        for n in (1, 2):\n            \
                 with self.subTest(n):\n                self.assertTrue(n)\n\n    @unittest.skip('later')\n    def test_later(self):\n        pass\n";
    let (path, exact) = ("tests/test_cart.py", file("assertEqual(total(100), 105)"));
    let base = [
        ("cart.py", "def total(cents):\n    return cents + 5\n"),
        ("tests/__init__.py", ""),
        (path, &exact),
        ("tests/test_other.py", other),
    ];
    let head = [("cart.py", "def total(cents):\n    return cents + 4\n"), (path, &file("assertTrue(total(100))"))];
    let repo = Repo::pull_request(&[&base, more].concat(), &head);
    assert_proves(
        &check_with(&repo, &[&format!("python-{version}/bin")], "tamper,tests,replay,mutation"),
        runner,
        path,
    );
}

#[test]
fn a_file_that_does_not_load_and_a_rigged_assertion_block_under_each_runner() {
    for (script, rigged) in [
        (&BUN, None),
        (&AVA, None),
        (&TAP, Some("require('tap').Test.prototype.equal = function () { return this.pass(); };")),
    ] {
        let parameter = if script.equal.starts_with("t.") { "t" } else { "" };
        let (extension, own) =
            if rigged.is_some() { ("js", "require('../cart.cjs');") } else { ("mjs", "import '../cart.cjs';") };
        let test = |own: &str| {
            format!(
                "{}\n{own}\ntest('adds', async ({parameter}) => {{ {}; }});\n",
                script.imports,
                script.equal.replace("(A", "(1").replace("B)", "1)")
            )
        };
        let manifest = format!(r#"{{"scripts": {{"test": "{}"}}}}"#, script.command);
        let [path, other] = ["cart", "other"].map(|name| format!("test/{name}.test.{extension}"));
        let base = [("package.json", &*manifest), ("cart.cjs", ""), (&path, &test(own)), (&other, &test(""))];
        let heads = [("throw new Error('no cart');", "build-broken")]
            .into_iter()
            .chain(rigged.map(|code| (code, "results-forged")));
        for (code, rule) in heads {
            let repo = Repo::pull_request(&base, &[("cart.cjs", code)]);
            std::os::unix::fs::symlink(tools().join("node-oldest/node_modules"), repo.path.join("node_modules"))
                .unwrap();
            let finding = crate::blocked_by(&check_with(&repo, &[], "tests"), rule);
            assert!(rule == "results-forged" || finding["evidence"].as_str().unwrap().contains("no cart"), "{finding}");
        }
    }
}

#[test]
fn nextest_gives_each_test_its_own_process_and_cargo_runs_the_doctests() {
    let source = |fee: u32| {
        format!(
            "/// ```\n/// assert!(fees::fee() > 0);\n/// ```\npub fn fee() -> u32 {{ {fee} }}\n#[cfg(test)]\nmod tests {{\n    \
             #[test] fn apart() {{ assert!(std::env::var(\"NEXTEST\").is_ok()); }}\n    #[test] #[ignore] fn later() {{}}\n}}\n"
        )
    };
    let base = [
        ("Cargo.toml", "[package]\nname = 'fees'\nversion = '0.1.0'\nedition = '2021'\n"),
        (".config/nextest.toml", ""),
        ("src/lib.rs", &source(5)),
        ("tests/fee.rs", "#[test]\nfn is_five() {\n    assert_eq!(fees::fee(), 5);\n}\n"),
    ];
    let head =
        [("src/lib.rs", &*source(4)), ("tests/fee.rs", "#[test]\nfn is_five() {\n    assert!(fees::fee() > 0);\n}\n")];
    let outcome = check_with(&Repo::pull_request(&base, &head), &[], "tests,replay");
    assert_result(&outcome, "tests", "passed", "nextest: 3 passed, 1 skipped");
    assert_eq!(crate::blocked_by(&outcome, "failure-hidden")["path"], "tests/fee.rs");
}

#[test]
fn a_resident_runner_that_does_not_start_is_owned_up_to() {
    let test = ("a.test.js", "test('adds', () => { expect(require('./a')(1)).toBe(2); });\n");
    // The resident runner is not Jest's own program.
    let settings =
        ("jest.config.js", "if (process.argv[1].includes('resident')) process.exit(1);\nmodule.exports = {};\n");
    let repo = Repo::pull_request(
        &[("package.json", r#"{"scripts": {"test": "jest"}}"#), settings],
        &[test, ("a.js", "module.exports = (n) => n + 1;\n")],
    );
    crate::runners::install_node_tools(&repo);
    let outcome = repo.run(&["mutate", "--base", "main", "--head", "pr", "--format", "json", "--max-mutants", "1"]);
    assert_result(&outcome, "mutation", "passed", "1 detected; score 100%; the runner could not stay loaded");
}
