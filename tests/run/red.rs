//! What a failure on the base excuses, and what an environment that does not work decides.

use crate::suite::{BUG, CODE, SAME_CODE, SETTINGS, TEST};
use crate::support::{Outcome, Repo, write_file};
use crate::{assert_result, blocked_by, check, result};

fn assert_only_warns(outcome: &Outcome) {
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["already-failing".to_owned()]), "{}", outcome.stdout);
}

/// The tests of the cart, with one more whose body is given.
fn with_red(body: &str) -> String {
    format!("import random, time\n{}\ndef test_red(tmp_path):\n    {body}\n", TEST.1)
}

#[test]
fn only_the_same_failure_is_excused() {
    let tests = with_red("assert total(1) == 7");
    let changed = ("cart.py", "def total(cents):\n    return cents + 5 if cents > 1 else 0\n");
    let base = [SETTINGS, CODE, (TEST.0, &tests)];
    let finding = blocked_by(&check(&Repo::pull_request(&base, &[changed]), &[]), "test-failed");
    assert!(finding["evidence"].as_str().unwrap().contains("assert 6 == 7"), "{finding}");
    let moved_down = format!("\n\n{tests}");
    assert_only_warns(&check(&Repo::pull_request(&base, &[SAME_CODE, (TEST.0, &moved_down)]), &[]));
}

#[test]
fn a_failure_whose_words_vary_by_themselves_is_still_the_same() {
    for body in
        ["raise TimeoutError(f'no answer at {time.time()}')", "assert object() is None", "assert random.random() == 2"]
    {
        let repo = Repo::pull_request(&[SETTINGS, CODE, (TEST.0, &with_red(body))], &[SAME_CODE]);
        assert_only_warns(&check(&repo, &[]));
    }
}

#[test]
fn a_failure_that_came_from_the_machine_excuses_nothing_later() {
    let machine = tempfile::tempdir().unwrap();
    let full = machine.path().join("full");
    let tests = with_red(&format!("import os; assert not os.path.exists({full:?}) and total(1) > 5"));
    let policy = format!("[run]\nmounts = [{:?}]\n", machine.path());
    let changed = ("cart.py", "def total(cents):\n    return cents + 5 if cents > 1 else 0\n");
    let repo = Repo::pull_request(&[SETTINGS, CODE, (TEST.0, &tests), (".patchgate.toml", &policy)], &[changed]);
    write_file(&full, b"");
    assert_only_warns(&check(&repo, &[]));
    std::fs::remove_file(full).unwrap();
    let finding = blocked_by(&check(&repo, &[]), "test-failed");
    assert!(finding["message"].as_str().unwrap().contains("passes on the base"), "{finding}");
}

#[test]
fn a_supplied_failure_is_excused_although_its_report_words_it_otherwise() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, (TEST.0, &with_red("assert total(1) == 7"))], &[SAME_CODE]);
    let case = |name, inner| format!("<testcase classname='tests.test_cart' name='{name}'>{inner}</testcase>");
    let xml =
        format!("<testsuite>{}{}</testsuite>", case("test_total", ""), case("test_red", "<failure message='Failed'/>"));
    write_file(&repo.folder.path().join("ci.xml"), xml.as_bytes());
    assert_only_warns(&check(&repo, &["--results", "../ci.xml"]));
}

const UNSET: (&str, &str) =
    ("store.py", "class NotSetUp(Exception):\n    pass\n\ndef load(key):\n    raise NotSetUp(key)\n");
const OLD: (&str, &str) = ("tests/test_old.py", "import store\ndef test_old():\n    assert store.load('a') == 1\n");

#[test]
fn a_new_test_or_file_that_fails_as_its_neighbours_do_is_no_evidence() {
    for new in [
        "import store\ndef test_new():\n    assert store.load('b') == 2\n",
        "import store\nB = store.load('b')\ndef test_new(): pass\n",
    ] {
        for working in [&[][..], &[TEST]] {
            let base = [&[SETTINGS, CODE, UNSET, OLD], working].concat();
            let outcome = check(&Repo::pull_request(&base, &[SAME_CODE, ("tests/test_new.py", new)]), &[]);
            assert_eq!(outcome.code, 2, "{}", outcome.stdout);
            assert_result(&outcome, "tests", "undecided", "NotSetUp: b");
            assert!(!working.is_empty() || !result(&outcome, "replay").starts_with("passed"));
        }
    }
}

#[test]
fn a_broken_corner_of_the_suite_excuses_no_other_failure() {
    let base = [SETTINGS, CODE, TEST, UNSET, OLD];
    let wrong = ("tests/test_new.py", "from cart import total\ndef test_new():\n    assert total(1) == 7\n");
    let needs_store = ("cart.py", "import store\ndef total(cents):\n    return cents + store.load('fee')\n");
    for head in [wrong, BUG, needs_store] {
        blocked_by(&check(&Repo::pull_request(&base, &[head]), &[]), "test-failed");
    }
}

#[test]
fn nothing_passes_where_no_test_or_none_of_the_changed_code_passed() {
    let nothing = Repo::pull_request(&[SETTINGS, CODE, UNSET, OLD], &[SAME_CODE]);
    assert_result(&check(&nothing, &[]), "tests", "undecided", "NotSetUp: a");
    let edited = (UNSET.0, &*UNSET.1.replace("(key)\n", "(str(key))\n"));
    let unchecked = Repo::pull_request(&[SETTINGS, CODE, TEST, UNSET, OLD], &[edited]);
    assert_result(&check(&unchecked, &[]), "tests", "undecided", "the tests of the changed code fail on both sides");
}
