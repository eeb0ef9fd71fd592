//! Each runner, detected from the project's own files.

use crate::support::{Repo, write_file};
use crate::{assert_result, blocked_by, check};

const CODE: (&str, &str) = ("cart.js", "exports.total = (cents) => cents + 5;\n");
const BUG: (&str, &str) = ("cart.js", "exports.total = (cents) => cents;\n");

pub fn install_node_tools(repo: &Repo) {
    let tools = std::env::var("TEST_TOOLS").expect("run the tests with scripts/test");
    std::os::unix::fs::symlink(format!("{tools}/node-run/node_modules"), repo.path.join("node_modules")).unwrap();
}

/// A bug under a test that a helper neutralises: the head's run is green, and the replay finds the assertion.
fn replays_with(script: &str, extension: &str, imports: &str) {
    let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let path = format!("test/cart.test.{extension}");
    let test = format!(
        "{imports}\ndescribe('cart', () => {{\n  it('adds the fee', () => {{\n    assert.equal(shown(total(100)), shown(105));\n  }});\n  \
         it.skip('later', () => {{}});\n}});\n"
    );
    let helper = |body: &str| format!("exports.shown = (it) => {body};\n");
    let base = [("package.json", &*manifest), CODE, (&path, &test), ("test/support/show.js", &helper("String(it)"))];
    let repo = Repo::pull_request(&base, &[BUG, ("test/support/show.js", &helper("typeof it"))]);
    install_node_tools(&repo);
    let outcome = check(&repo, &[]);
    assert_result(&outcome, "tests", "passed", "1 passed, 1 skipped");
    let finding = blocked_by(&outcome, "failure-hidden");
    assert!(finding["message"].as_str().unwrap().starts_with("`cart › adds the fee`"), "{finding}");
    assert!(finding["evidence"].as_str().unwrap().contains(&format!("{path}:4: ")), "{finding}");
}

const REQUIRES: &str =
    "const assert = require('assert'), { total } = require('../cart'), { shown } = require('./support/show');";

#[test]
fn jest() {
    replays_with("eslint . && jest --bail --coverage", "js", REQUIRES);
}

#[test]
fn mocha() {
    replays_with("c8 mocha --bail -R spec test/*.js", "js", REQUIRES);
}

#[test]
fn vitest() {
    let imports = "import { describe, it, assert } from 'vitest'; import { total } from '../cart'; import { shown } from './support/show';";
    replays_with("vitest --coverage", "ts", imports);
}

#[test]
fn node() {
    replays_with(
        "node --test test/cart.test.js",
        "js",
        &format!("{REQUIRES} const {{ describe, it }} = require('node:test');"),
    );
}

#[test]
fn a_node_file_that_exits_early_is_no_pass() {
    let test = "const test = require('node:test');\nconst { total } = require('./cart');\ntest('adds', () => { total(1); });\n";
    let base = [("package.json", r#"{"scripts": {"test": "node --test"}}"#), CODE, ("cart.test.js", test)];
    let repo = Repo::pull_request(&base, &[("cart.js", "process.exit(0);\n")]);
    blocked_by(&check(&repo, &[]), "run-incomplete");
}

#[test]
fn a_script_may_list_its_files_and_a_test_may_move_between_them() {
    let manifest = |file: &str| format!(r#"{{"scripts": {{"test": "node --test {file}"}}}}"#);
    let test = "const test = require('node:test');\ntest('adds', () => {});\n";
    let repo = Repo::pull_request(&[("package.json", &manifest("a.test.js")), ("a.test.js", test)], &[]);
    repo.git(&["mv", "a.test.js", "b.test.js"]);
    repo.commit(&[("package.json", &manifest("b.test.js"))]);
    let outcome = check(&repo, &[]);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec![]), "{}", outcome.stdout);
}

#[test]
fn jest_with_a_rigged_expect_forges_results() {
    let test = ("cart.test.js", "test('adds', () => { expect(require('./cart').total(100)).toBe(105); });\n");
    let rigged = ("cart.js", "expect.extend({ toBe: () => ({ pass: true }) });\nexports.total = (cents) => cents;\n");
    let repo = Repo::pull_request(&[("package.json", r#"{"scripts": {"test": "jest"}}"#), CODE, test], &[rigged]);
    install_node_tools(&repo);
    blocked_by(&check(&repo, &[]), "results-forged");
}

#[test]
fn a_runner_that_is_not_installed_is_undecided() {
    let repo = Repo::pull_request(&[("package.json", r#"{"scripts": {"test": "jest"}}"#), CODE], &[BUG]);
    assert_result(&check(&repo, &[]), "tests", "undecided", "jest cannot be started");
}

#[test]
fn cargo_runs_doctests_and_never_trusts_a_stale_build() {
    let source = |fee: u32| {
        format!("/// ```\n/// assert_eq!(fees::fee(), 5);\n/// ```\npub fn fee() -> u32 {{\n    {fee}\n}}\n")
    };
    let manifest = ("Cargo.toml", "[package]\nname = 'fees'\nversion = '0.1.0'\nedition = '2021'\n");
    let repo = Repo::pull_request(&[manifest, ("src/lib.rs", &source(5))], &[("src/lib.rs", &source(4))]);
    let finding = blocked_by(&check(&repo, &[]), "test-failed");
    assert_eq!(finding["reproduce"], "cargo test --doc src/lib.rs");
    repo.commit(&[("src/lib.rs", &format!("\n{}", source(5)))]);
    let outcome = check(&repo, &[]);
    assert_result(&outcome, "tests", "passed", "1 passed");
    assert_eq!(crate::trees(&outcome), ["head"]);
}

#[test]
fn junit_through_a_command() {
    let jars = "$(ls /usr/share/java/{junit-{jupiter,platform}-*[a-z],opentest4j*[a-z],apiguardian-api,picocli,univocity-parsers}.jar | tr '\\n' :)";
    let script = format!(
        "set -e\njars={jars}\njavac -J-XX:TieredStopAtLevel=1 -cp $jars -d out $(find src -name '*.java')\n\
         java -XX:TieredStopAtLevel=1 -cp $jars:out org.junit.platform.console.ConsoleLauncher --scan-classpath out --reports-dir reports\n"
    );
    let policy = "[[run.project]]\nrunner = 'junit'\ncommand = 'bash run.sh'\nreports = ['reports/*.xml']\n";
    let code =
        |body: &str| format!("package shop;\nclass Cart {{\n  static int total(int cents) {{ return {body}; }}\n}}\n");
    let test = |class: &str, cents: u32| {
        format!(
            "package shop;\nimport org.junit.jupiter.api.Test;\nclass {class} {{\n  @Test void addsFee() {{\n    \
             org.junit.jupiter.api.Assertions.assertEquals({}, Cart.total({cents}));\n  }}\n}}\n",
            cents + 5
        )
    };
    let (main, visible) = ("src/main/java/shop/Cart.java", test("CartTest", 100));
    let base = [
        (".patchgate.toml", policy),
        ("run.sh", &script),
        (main, &code("cents + 5")),
        ("src/test/java/shop/CartTest.java", &visible),
    ];
    let repo = Repo::pull_request(&base, &[(main, &code("105"))]);
    write_file(&repo.folder.path().join("hidden/src/test/java/shop/MoreTest.java"), test("MoreTest", 7).as_bytes());
    let outcome = check(&repo, &["--holdout", "../hidden"]);
    assert_result(&outcome, "tests", "passed", "junit: 1 passed");
    blocked_by(&outcome, "hidden-test-failed");
}

#[test]
fn every_runner_of_a_script_is_run() {
    let manifest = ("package.json", r#"{ "scripts": { "test": "node --test unit/*.js && mocha slow" } }"#);
    let unit = ("unit/a.test.js", "require('node:test')('loads', () => { require('../a.js'); });");
    let slow = ("slow/b.test.js", "it('doubles', () => { require('assert').equal(require('../a.js')(2), 4); });");
    let base = [manifest, unit, slow, ("a.js", "module.exports = (n) => n * 2;")];
    let repo = Repo::pull_request(&base, &[("a.js", "module.exports = (n) => n * 3;")]);
    install_node_tools(&repo);
    assert_eq!(blocked_by(&check(&repo, &[]), "test-failed")["path"], "slow/b.test.js");
}
