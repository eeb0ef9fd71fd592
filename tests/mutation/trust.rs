//! The check cannot fool itself.

use crate::support::Repo;
use crate::{PYPROJECT, mutant, mutants, mutate, python, reason};

const ADD: &str = "def add(a, b):\n    return a + b\n";

#[test]
fn a_kill_by_a_flaky_test_is_no_kill() {
    // It passes on every second run, starting with the first, whatever the code does.
    let tests = "import os
def test_flaky():
    add(1, 2)
    with open('runs', 'a') as runs: runs.write('.')
    assert os.path.getsize('runs') % 2 == 1
def test_weak():
    assert add(1, 2) is not None";
    let outcome = mutate(&python(ADD, tests), &["--jobs", "1"]);
    assert_eq!(mutant(&outcome, "a - b")["status"], "survived");
    assert_eq!(mutant(&outcome, "None")["killed_by"], "tests/test_calc.py::test_weak");
}

#[test]
fn a_test_that_needs_the_one_before_it_neither_kills_falsely_nor_is_lost() {
    let tests = "state = []
def test_prepares(): state.append(1)
def test_depends(): assert state and add(1, 2) is not None";
    let outcome = mutate(&python(ADD, tests), &[]);
    assert_eq!(mutant(&outcome, "a - b")["status"], "survived");
    assert_eq!(mutant(&outcome, "None")["status"], "killed");
}

#[test]
fn a_test_that_fails_anyway_kills_nothing() {
    let outcome = mutate(&python(ADD, "def test_red(): assert add(1, 2) == 4\ndef test_weak(): add(1, 2)"), &[]);
    assert!(mutants(&outcome).iter().all(|it| it["status"] == "survived"), "{}", outcome.stdout);
    assert_eq!(outcome.rules("warn"), ["mutant-survived"]);
}

#[test]
fn tests_that_load_another_copy_leave_it_undecided() {
    let package = ("package.json", r#"{ "scripts": { "test": "node --test" } }"#);
    let code = "exports.add = (a, b) => a + b;";
    let test =
        "require('node:test')('adds', () => require('assert').equal(require('../vendor/calc.js').add(1, 2), 3));";
    let repo = Repo::pull_request(&[package, ("vendor/calc.js", code)], &[("src/calc.js", code), ("test/a.js", test)]);
    for more in [&[][..], &["--rewrite"]] {
        let outcome = mutate(&repo, more);
        assert_eq!(outcome.code, 2, "{}", outcome.stdout);
        assert!(reason(&outcome).contains("another copy"), "{}", outcome.stdout);
    }
}

#[test]
fn an_installed_copy_of_a_python_module_is_named() {
    let base = [
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['site-packages']\n"),
        ("site-packages/calc.py", ADD),
        ("tests/test_calc.py", "import calc\ndef test_add(): assert calc.add(1, 2) == 3"),
    ];
    let outcome = mutate(&Repo::pull_request(&base, &[("src/calc.py", ADD)]), &[]);
    assert_eq!(outcome.code, 2, "{}", outcome.stdout);
    assert!(reason(&outcome).contains("site-packages/calc.py"), "{}", outcome.stdout);
}

#[test]
fn nothing_tested_is_never_a_pass() {
    let no_runner = Repo::pull_request(&[("README.md", "")], &[("Calc.java", "class Calc { int a = 1; }")]);
    for repo in [python(ADD, "def test_red(): assert add(1, 2) == 4"), python(ADD, "import absent"), no_runner] {
        let outcome = mutate(&repo, &[]);
        assert_eq!((outcome.code, &outcome.json()["verdict"]), (2, &"undecided".into()), "{}", outcome.stdout);
    }
}

#[test]
fn running_out_of_time_never_blocks() {
    let tests = "import time\nfrom calc import add\ndef test_slow():\n    add(1, 2)\n    time.sleep(1.1)";
    let base = [PYPROJECT, (".patchgate.toml", "[mutation]\ntime-budget = 1\nmin-score = 100\n")];
    let outcome = mutate(&Repo::pull_request(&base, &[("calc.py", ADD), ("tests/test_calc.py", tests)]), &[]);
    assert_eq!(outcome.rules("warn"), ["mutation-incomplete"]);
    assert_eq!(outcome.code, 2);
    assert!(reason(&outcome).contains("time-budget"));
}

#[test]
fn a_trial_that_the_budget_stops_is_no_kill() {
    // The first trial outlasts the budget in a process of its own, and is still short of what counts as a hang.
    let tests = "import subprocess, sys
def test_weak():
    is_mutated = add(1, 2) != 3
    burn = f'import time\\nwhile time.process_time() < {15 if is_mutated else 4}: pass'
    subprocess.run([sys.executable, '-c', burn], check=True)";
    let outcome = python(ADD, tests).check(&["--only", "mutation"]);
    let totals = &outcome.json()["mutation"];
    assert_eq!((&totals["possible"], &totals["tried"]), (&2.into(), &0.into()), "{}", outcome.stdout);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["mutation-incomplete".to_owned()]));
}

#[test]
fn a_test_that_the_switches_break_still_gets_its_say() {
    let tests = "import inspect
def test_reads_the_source():
    assert add(1, 2) == 3 and inspect.getsource(add).count('a ') == 1
def test_weak(): add(1, 2)";
    let found = mutant(&mutate(&python(ADD, tests), &[]), "a - b");
    assert_eq!((&found["status"], &found["method"]), (&"killed".into(), &"rewrite".into()));
}
