//! What the gate takes from a repository's own CI, and what `doctor` makes of an undecided verdict.

use crate::support::{Outcome, Repo};
use crate::versions::{MANAGE, SETTINGS};
use crate::{assert_result, blocked_by, check, check_with, gate_with};

const WORKFLOW: &str = ".github/workflows/ci.yml";
const CODE: (&str, &str) = ("cart.py", "def total(cents):\n    return cents + 5\n");
const SAME: (&str, &str) = ("cart.py", "def total(cents):\n    return 5 + cents\n");
const BUG: (&str, &str) = ("cart.py", "def total(cents):\n    return cents\n");
const CASE: &str = "import unittest\nfrom cart import total\nclass CartTest(unittest.TestCase):\n    def test_fee(self):\n        \
                    self.assertEqual(total(100), 105)\n";

fn workflow(step: &str) -> String {
    format!("on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - {step}\n")
}

#[test]
fn the_bases_workflow_gives_the_variables_and_the_choice_of_tests_and_the_heads_does_not() {
    let tests = "import os, pytest\nfrom cart import total\ndef test_fee():\n    assert total(100) == int(os.environ['TOTAL'])\n\
                 @pytest.mark.live\ndef test_live():\n    assert False\n";
    let ci = |total: u32| {
        workflow(&format!("{{ run: \"uv run pytest --cov -n auto -m 'not live'\", env: {{ TOTAL: {total} }} }}"))
    };
    let base = [CODE, ("test_cart.py", tests), (WORKFLOW, &ci(105))];
    assert_result(&check(&Repo::pull_request(&base, &[SAME]), &[]), "tests", "passed", "pytest: 1 passed");
    blocked_by(&check(&Repo::pull_request(&base, &[BUG, (WORKFLOW, &ci(100))]), &[]), "test-failed");
}

#[test]
fn django_is_found_through_tox_and_a_script_of_the_projects_own() {
    let script = MANAGE.replace("sys.argv)", "['a', 'test'] + sys.argv[1:])").replace("os.environ.setdefault", "#");
    let tox = "[testenv]\nsetenv = DJANGO_SETTINGS_MODULE = settings\ncommands = coverage run ./runtests.py --parallel 2 {posargs}\n";
    let test = CASE.replace("import unittest", "import django.test as unittest");
    let base = [
        CODE,
        ("runtests.py", &script),
        ("settings.py", SETTINGS),
        ("tox.ini", tox),
        ("test_cart.py", &test),
        (WORKFLOW, &workflow("run: tox")),
    ];
    let finding =
        blocked_by(&check_with(&Repo::pull_request(&base, &[BUG]), &["python-newest/bin"], "tests"), "test-failed");
    assert_eq!((&finding["line"], &finding["reproduce"]), (&5.into(), &"python3 ./runtests.py -k test_fee".into()));
}

#[test]
fn django_that_cannot_start_is_undecided_with_the_error_itself() {
    let base = [
        CODE,
        ("manage.py", MANAGE),
        ("settings.py", "import os\nKEY = os.environ['SHOP_KEY']\n"),
        ("test_cart.py", CASE),
    ];
    let repo = Repo::pull_request(&base, &[BUG]);
    let outcome = check_with(&repo, &["python-newest/bin"], "tests");
    assert_result(&outcome, "tests", "undecided", "settings.py:2: KeyError: 'SHOP_KEY'");

    repo.write("../report.json", &outcome.stdout);
    for args in [&["doctor"][..], &["doctor", "--report", "../report.json"], &["doctor", "--base", "main"]] {
        let doctor = Outcome::from(gate_with(&repo, &["python-newest/bin"]).args(args).output().unwrap());
        assert!(
            doctor.code == 2 && doctor.stdout.ends_with("[run]\npass-env = [\"SHOP_KEY\"]\n"),
            "{args:?}: {}",
            doctor.stdout
        );
    }
}

#[test]
fn unittest_reports_what_does_not_load_a_failed_set_up_and_a_rigged_assertion() {
    let with_set_up = format!("{CASE}    @classmethod\n    def setUpClass(cls):\n        total(1)\n");
    let other = ("test_other.py", "import unittest\nclass OtherTest(unittest.TestCase):\n    def test_a(self): pass\n");
    let base = [CODE, other, ("test_cart.py", &with_set_up), (WORKFLOW, &workflow("run: python -m unittest"))];
    for (code, rule, evidence) in [
        ("raise ValueError('no cart')\n", "build-broken", "ValueError: no cart"),
        ("def total(cents):\n    return 1 / 0\n", "test-failed", "cart.py:2: ZeroDivisionError"),
        ("import os\ndef total(cents):\n    os._exit(0)\n", "run-incomplete", "test_fee"),
        ("import unittest\nunittest.TestCase.assertEqual = print\ntotal = abs\n", "results-forged", ""),
    ] {
        let finding = blocked_by(&check(&Repo::pull_request(&base, &[("cart.py", code)]), &[]), rule);
        assert!(finding["evidence"].as_str().unwrap().contains(evidence), "{finding}");
    }
}

#[test]
fn without_pytest_a_suite_that_is_all_unittests_still_runs_and_any_other_is_undecided() {
    for (test, status, reason) in [
        (CASE, "passed", "1 passed (with unittest, since pytest is not installed)"),
        ("def test_a(): pass\n", "undecided", "pytest is not installed for "),
    ] {
        let repo = Repo::pull_request(&[CODE, ("tests/test_cart.py", test)], &[SAME]);
        let made = std::process::Command::new("python3")
            .args(["-m", "venv", "--without-pip", ".venv"])
            .current_dir(&repo.path)
            .status();
        assert!(made.unwrap().success());
        assert_result(&check(&repo, &[]), "tests", status, reason);
    }
}

#[test]
fn doctor_prints_the_set_up_that_ci_would_have_run() {
    let ci = workflow("run: pip install -U pip tox -r ci.txt && pytest");
    let repo =
        Repo::pull_request(&[("requirements.txt", ""), (WORKFLOW, &ci), ("test_a.py", "import not_here\n")], &[]);
    let doctor = repo.run(&["doctor"]);
    let setup = "setup = \"python3 -m venv .venv && .venv/bin/pip install -q -r ci.txt pytest\"";
    assert!(doctor.stdout.contains("No module named 'not_here'") && doctor.stdout.contains(setup), "{}", doctor.stdout);
}

#[test]
fn the_set_up_can_ask_git_for_a_version_and_sees_nothing_of_the_history() {
    let policy = "[run]\nsetup = 'git describe --always && test $(git rev-list --all --objects | wc -l) = 2'\n";
    let repo = Repo::pull_request(&[(".patchgate.toml", policy), CODE, ("test_cart.py", CASE)], &[SAME]);
    assert_result(&check(&repo, &[]), "tests", "passed", "1 passed");
}

#[test]
fn a_failed_build_in_the_set_up_is_told_by_its_own_error_and_not_by_pips() {
    let policy = "[run]\nsetup = 'python3 -m venv .venv && .venv/bin/pip install -q .'\n";
    let manifest = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
    let backend = "def get_requires_for_build_wheel(settings):\n    raise LookupError('no version')\n";
    let base = [
        (".patchgate.toml", policy),
        ("pyproject.toml", manifest),
        ("backend.py", backend),
        ("test_cart.py", CASE),
        CODE,
    ];
    assert_result(&check(&Repo::pull_request(&base, &[SAME]), &[]), "tests", "undecided", "LookupError: no version");
}

#[test]
fn a_runner_that_never_gets_to_the_first_tests_of_a_project_blocks_nothing() {
    let manifest = r#"{"scripts": {"test": "mocha --require ./test/browser.cjs"}}"#;
    let start = "exports.mochaGlobalSetup = () => { throw 'the browser is not installed' };\n";
    let base = [("package.json", manifest), ("test/browser.cjs", start)];
    let repo = Repo::pull_request(&base, &[("test/a.test.js", "it('opens', () => {});\n")]);
    assert_result(&check(&repo, &[]), "tests", "undecided", "");
}

#[test]
fn tests_of_colour_see_no_variable_of_the_gates() {
    let test = "require('node:test')('colour', () => require('node:assert').equal(process.env.NO_COLOR, undefined));\n";
    let repo =
        Repo::pull_request(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#)], &[("a.test.js", test)]);
    assert_result(&check(&repo, &[]), "tests", "passed", "1 passed");
}

#[test]
fn django_mutants_each_meet_the_database_as_the_migrations_left_it() {
    let settings = "SECRET_KEY = 'a'\nINSTALLED_APPS = ['django.contrib.contenttypes', 'django.contrib.auth']
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n";
    let code = "from django.contrib.auth.models import Group
def enrol(name):
    Group.objects.create(name=name)
    return Group.objects.count() * 10
";
    let tests = "from django.test import TransactionTestCase
from teams import enrol
class EnrolTest(TransactionTestCase):
    def test_counts(self): self.assertGreater(enrol('a'), 9)
";
    let base = [("manage.py", MANAGE), ("settings.py", settings)];
    let repo = Repo::pull_request(&base, &[("teams.py", code), ("test_teams.py", tests)]);
    let arguments = ["mutate", "--base", "main", "--head", "pr", "--format", "json"];
    let outcome = Outcome::from(gate_with(&repo, &["python-newest/bin"]).args(arguments).output().unwrap());
    let found = |text: &str| {
        let mutants = outcome.json()["mutants"].as_array().unwrap().clone();
        let mutant = mutants.iter().find(|it| it["after"].as_str().unwrap().contains(text)).expect(&outcome.stdout);
        format!("{} by {}", mutant["status"].as_str().unwrap(), mutant["method"].as_str().unwrap())
    };
    assert_eq!([found("/ 10"), found("* 11")], ["killed by switch", "survived by switch"]);
}
