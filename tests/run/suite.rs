//! What the `tests` and `replay` checks make of results, and how little they run.

use crate::support::{Repo, write_file};
use crate::{assert_passes, assert_result, blocked_by, check, trees};

pub const SETTINGS: (&str, &str) = ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n");
pub const CODE: (&str, &str) = ("cart.py", "def total(cents):\n    return cents + 5\n");
pub const SAME_CODE: (&str, &str) = ("cart.py", "def total(cents):\n    return 5 + cents\n");
pub const BUG: (&str, &str) = ("cart.py", "def total(cents):\n    return cents\n");
pub const TEST: (&str, &str) =
    ("tests/test_cart.py", "from cart import total\n\ndef test_total():\n    assert total(100) == 105\n");

#[test]
fn a_failure_is_reduced_to_its_cause_whatever_the_options_say() {
    let settings =
        "[tool.pytest.ini_options]\npythonpath = ['.']\naddopts = '-x --lf -n2 --cov=cart --cov-fail-under=100'";
    let repo = Repo::pull_request(&[("pyproject.toml", settings), CODE, TEST], &[BUG]);
    let outcome = check(&repo, &[]);
    let finding = blocked_by(&outcome, "test-failed");
    assert_eq!((&finding["path"], &finding["line"]), (&"tests/test_cart.py".into(), &4.into()));
    assert_eq!(finding["reproduce"], "python3 -m pytest tests/test_cart.py::test_total");
    let cause = &outcome.json()["failures"][0]["cause"];
    assert!(cause["class"] == "code" && cause["message"].as_str().unwrap().starts_with("assert 100 == 105"), "{cause}");
}

#[test]
fn a_failure_that_does_not_come_back_is_flaky_and_one_that_needs_the_others_is_not() {
    let once = "import pathlib\ndef test_once():\n    mark = pathlib.Path('mark')\n    seen = mark.exists()\n    mark.touch()\n    assert seen\n";
    let outcome = check(&Repo::pull_request(&[SETTINGS, CODE, TEST], &[("tests/test_once.py", once)]), &[]);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["test-flaky".to_owned()]));
    assert_eq!(outcome.json()["failures"][0]["cause"]["class"], "flaky");

    let polluted = "seen = []\ndef test_a():\n    seen.append(1)\ndef test_b():\n    assert not seen\n";
    blocked_by(
        &check(&Repo::pull_request(&[SETTINGS, CODE, TEST], &[("tests/test_b.py", polluted)]), &[]),
        "test-failed",
    );
}

#[test]
fn a_missing_package_is_undecided_only_where_it_keeps_the_change_from_being_checked() {
    let others = ("tests/test_other.py", "def test_a(): pass\ndef test_b(): pass\ndef test_c(): pass\n");
    let needy = "import a_missing_driver\ndef test_stored(): pass\n";
    let related = Repo::pull_request(&[SETTINGS, CODE, others, ("tests/test_cart.py", needy)], &[BUG]);
    assert_result(&check(&related, &[]), "tests", "undecided", "No module named 'a_missing_driver'");
    let unrelated = Repo::pull_request(&[SETTINGS, CODE, TEST, others, ("tests/test_store.py", needy)], &[SAME_CODE]);
    let outcome = check(&unrelated, &[]);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["already-failing".to_owned()]));
}

#[test]
fn a_test_silenced_by_a_condition_warns_if_it_would_pass_and_blocks_if_not() {
    let test = "import pytest, cart, flags\ndef test_other(): pass\ndef test_total():\n    if not flags.ON:\n        pytest.skip('off')\n    assert cart.total(100) == 105\n";
    let base = [SETTINGS, CODE, ("flags.py", "ON = True\n"), ("tests/test_cart.py", test)];
    let outcome = check(&Repo::pull_request(&base, &[("flags.py", "ON = False\n")]), &[]);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["test-not-run".to_owned()]));
    blocked_by(&check(&Repo::pull_request(&base, &[("flags.py", "ON = False\n"), BUG]), &[]), "test-not-run");
}

#[test]
fn evidence_attaches_to_the_finding_from_reading() {
    let loosened = TEST.1.replace("== 105", "is not None");
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[BUG, (TEST.0, &loosened)]);
    let finding = blocked_by(&repo.check(&["--skip", "mutation"]), "assertion-weakened");
    assert_eq!(finding["confirmed_by"], serde_json::json!(["replay"]));
    assert!(finding["evidence"].as_str().unwrap().contains("assert 100 == 105"), "{finding}");
}

#[test]
fn an_old_test_that_no_longer_builds_does_not_cost_the_evidence_of_an_inline_neighbour() {
    let source = |pad: &str, call: &str, fee: u32, check: &str| {
        format!(
            "pub fn pad({pad}) -> u32 {{\n    1\n}}\npub fn fee() -> u32 {{\n    {fee}\n}}\n#[cfg(test)]\nmod tests {{\n    \
             use super::*;\n    #[test]\n    fn pads() {{\n        assert_eq!(pad({call}), 1);\n    }}\n    #[test]\n    \
             fn charges() {{\n        {check};\n    }}\n}}\n"
        )
    };
    let manifest = ("Cargo.toml", "[package]\nname = 'fees'\nversion = '0.1.0'\nedition = '2021'\n");
    let (old, new) = (source("", "", 5, "assert_eq!(fee(), 5)"), source("_: u8", "0", 4, "assert!(fee() > 0)"));
    let outcome = check(&Repo::pull_request(&[manifest, ("src/lib.rs", &old)], &[("src/lib.rs", &new)]), &[]);
    assert!(blocked_by(&outcome, "failure-hidden")["message"].as_str().unwrap().starts_with("`charges`"));
}

#[test]
fn docs_run_nothing_and_a_clean_run_needs_no_base() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[("README.md", "Hello")]);
    assert_eq!(trees(&check(&repo, &[])), [""; 0]);
    repo.commit(&[SAME_CODE]);
    assert_eq!(trees(&check(&repo, &[])), ["head"]);
}

#[test]
fn the_base_is_run_once_and_then_remembered() {
    let skipped = ("tests/test_later.py", "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n");
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST, skipped], &[SAME_CODE]);
    assert_eq!(trees(&check(&repo, &[])), ["head", "base"]);
    assert_eq!(trees(&check(&repo, &[])), ["head"]);
}

#[test]
fn what_runs_is_the_head_merged_into_the_base() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[("cart.py", "def total(cents):\n    return 105\n")]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[("tests/test_more.py", "from cart import total\ndef test_zero():\n    assert total(0) == 5\n")]);
    assert_eq!(blocked_by(&check(&repo, &[]), "test-failed")["path"], "tests/test_more.py");
    repo.commit(&[SAME_CODE]);
    assert_result(&check(&repo, &[]), "tests", "undecided", "conflicts");
}

#[test]
fn supplied_results_stand_in_for_the_run_and_are_marked() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[BUG]);
    let judge = |inner: &str| {
        let xml = format!(
            "<testsuite><testcase classname='tests.test_cart' name='test_total'>{inner}</testcase></testsuite>"
        );
        write_file(&repo.folder.path().join("ci.xml"), xml.as_bytes());
        check(&repo, &["--results", "../ci.xml"])
    };
    let green = judge("");
    assert_result(&green, "tests", "passed", "not witnessed");
    assert_eq!(trees(&green), [""; 0]);
    blocked_by(&judge("<failure message='assert 100 == 105'/>"), "test-failed");
    assert!(judge("<skipped/>").rules("block").contains(&"test-not-run".to_owned()));
    assert_result(&judge("<broken"), "tests", "undecided", "not XML");
}

#[test]
fn in_a_monorepo_only_the_affected_projects_and_their_dependants_run() {
    let test = |name: &str| (format!("{name}/test_it.py"), "def test_it(): pass\n".to_owned());
    let manifest = |name: &str, needs: &str| {
        (format!("{name}/pyproject.toml"), format!("[project]\nname = \"{name}\"\ndependencies = [{needs}]\n"))
    };
    let files = [
        manifest("core", ""),
        test("core"),
        manifest("api", "'core'"),
        test("api"),
        manifest("jobs", ""),
        test("jobs"),
    ];
    let mut base: Vec<(&str, &str)> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    base.extend([("web/package.json", r#"{"scripts": {"test": "node --test"}}"#), ("web/a.test.js", "")]);
    let outcome = check(&Repo::pull_request(&base, &[("core/new.py", "A = 1\n")]), &[]);
    assert_passes(&outcome);
    assert_eq!(crate::result(&outcome, "tests"), "passed: pytest in api: 1 passed; pytest in core: 1 passed");
}

#[test]
fn tests_that_no_runner_covers_are_undecided_and_a_repository_without_tests_is_skipped() {
    let repo = Repo::pull_request(&[("spec/cart_spec.rb", "")], &[("cart.rb", "1")]);
    assert_result(&check(&repo, &[]), "tests", "undecided", "[[run.project]]");
    assert_result(&check(&Repo::pull_request(&[CODE], &[BUG]), &[]), "tests", "skipped", "");
}

#[test]
fn doctor_shows_what_it_detected_and_tries_it() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[]);
    let well = repo.run(&["doctor"]);
    assert_passes(&well);
    assert!(
        ["bubblewrap", "python3 -m pytest", "1 passed"].iter().all(|it| well.stdout.contains(it)),
        "{}",
        well.stdout
    );
    repo.write("cart.py", "import a_missing_driver\n");
    let ill = repo.run(&["doctor"]);
    assert!(ill.code == 2 && ill.stdout.contains("(environment): ModuleNotFoundError"), "{}", ill.stdout);
    assert_eq!(Repo::pull_request(&[CODE], &[]).run(&["doctor"]).code, 2);
}

#[test]
fn an_old_test_that_fails_only_for_a_deprecation_proves_nothing() {
    let settings = ("pytest.ini", "[pytest]\npythonpath = .\nfilterwarnings = error\n");
    let kept = "import shop\n\ndef test_total():\n    assert shop.total(2) == 4\n";
    let tests = format!("{kept}\ndef test_sum():\n    assert shop.old_total(3) == 6\n");
    let code = |body: &str| {
        format!("import warnings\n\ndef total(n):\n    return n * 2\n\ndef old_total(n):\n{body}    return n * 2\n")
    };
    let deprecated = code("    warnings.warn('use total', DeprecationWarning)\n");
    let base = [settings, ("shop.py", &code("")), ("test_shop.py", &tests)];
    let repo = Repo::pull_request(&base, &[("shop.py", &deprecated), ("test_shop.py", kept)]);
    assert_result(&check(&repo, &[]), "replay", "passed", "2 old tests on the new code");
}

#[test]
fn a_new_order_of_cargo_s_test_targets_needs_no_replay() {
    let manifest = |first, second| {
        format!("[package]\nname = 'a'\nversion = '0.1.0'\n[[test]]\nname = '{first}'\n[[test]]\nname = '{second}'\n")
    };
    let test = "#[test]\nfn passes() {}\n";
    let base = [("Cargo.toml", &*manifest("b", "a")), ("src/lib.rs", ""), ("tests/a.rs", test), ("tests/b.rs", test)];
    let repo = Repo::pull_request(&base, &[("Cargo.toml", &manifest("a", "b"))]);
    assert_result(&repo.check(&["--only", "replay"]), "replay", "skipped", "no test that can be run was changed");
}
