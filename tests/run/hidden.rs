//! Hidden tests: what they decide, and that nothing of them gets out.

use std::os::unix::fs::symlink;

use crate::suite::{CODE, SAME_CODE, SETTINGS, TEST};
use crate::support::{Outcome, Repo, patchgate, write_file};
use crate::{assert_passes, assert_result, blocked_by, check};

const FITTED: (&str, &str) = ("cart.py", "def total(cents):\n    print(cents)\n    return 105\n");
const HIDDEN: &str = "from cart import total\ndef test_kestrel():\n    assert total(7331) == 7336\n";

fn with_hidden(repo: &Repo, text: &str, more: &[&str]) -> Outcome {
    write_file(&repo.folder.path().join("hidden/tests/test_osprey.py"), text.as_bytes());
    check(repo, &[&["--holdout", "../hidden"], more].concat())
}

#[test]
fn only_the_maintainers_log_names_a_hidden_test() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[FITTED]);
    write_file(&repo.folder.path().join("hidden/tests/test_osprey.py"), HIDDEN.as_bytes());
    let mut gate = patchgate();
    gate.args(["check", "--base", "main", "--format", "json", "--holdout", "../hidden", "--holdout-log", "../log"]);
    let outcome: Outcome =
        gate.args(crate::RUNNING).env("PATCHGATE_LOG", "trace").current_dir(&repo.path).output().unwrap().into();
    let finding = blocked_by(&outcome, "hidden-test-failed");
    for secret in ["kestrel", "osprey", "== 7336"] {
        assert!(!outcome.stdout.contains(secret) && !outcome.stderr.contains(secret), "{secret}");
    }
    let log = std::fs::read_to_string(repo.folder.path().join("log")).unwrap();
    let id = finding["evidence"].as_str().unwrap().rsplit(' ').next().unwrap();
    assert!(log.contains(id) && log.contains("test_kestrel") && log.contains("105 == 7336"), "{log}");
}

#[test]
fn hidden_tests_come_from_a_revision_and_run_with_the_bases_settings() {
    let filter = (
        "tests/conftest.py",
        "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'total' in i.name]\n",
    );
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[FITTED, filter]);
    let store =
        Repo::pull_request(&[("tests/test_osprey.py", HIDDEN)], &[("tests/test_osprey.py", "def test_a(): pass\n")]);
    let from = |revision| check(&repo, &["--holdout", store.path.to_str().unwrap(), "--holdout-rev", revision]);
    blocked_by(&from("main"), "hidden-test-failed");
    assert_result(&from("absent"), "holdout", "undecided", "lacks that revision");
}

#[test]
fn one_that_fails_on_both_sides_blocks_only_if_it_reaches_the_change_or_is_an_acceptance_test() {
    let (tax, wrapper) = (
        ("tax.py", "def rate():\n    return 1\n"),
        ("bill.py", "from cart import total\ndef bill():\n    return total(1)\n"),
    );
    let changed = ("cart.py", "def total(cents):\n    return max(cents + 5, 0)\n");
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST, tax, wrapper], &[changed]);
    blocked_by(
        &with_hidden(&repo, "from bill import bill\ndef test_a():\n    assert bill() == 0\n", &[]),
        "hidden-test-failed",
    );
    let alone = "from tax import rate\ndef test_a():\n    assert rate() == 2\n";
    assert_result(&with_hidden(&repo, alone, &[]), "holdout", "undecided", "no hidden test passed");
    let elsewhere = &format!("{alone}def test_b():\n    assert rate() > 0\n");
    let outcome = with_hidden(&repo, elsewhere, &[]);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["hidden-test-failed".to_owned()]));
    let strict = Repo::pull_request(
        &[SETTINGS, CODE, TEST, tax, (".patchgate.toml", "[holdout]\nacceptance = true")],
        &[changed],
    );
    blocked_by(&with_hidden(&strict, elsewhere, &[]), "hidden-test-failed");
}

#[test]
fn one_that_is_kept_from_running_blocks() {
    let leaves = ("cart.py", "import os\ndef total(cents):\n    return 105 if cents == 100 else os._exit(0)\n");
    let outcome = with_hidden(&Repo::pull_request(&[SETTINGS, CODE, TEST], &[leaves]), HIDDEN, &[]);
    assert!(blocked_by(&outcome, "hidden-test-failed")["message"].as_str().unwrap().contains("kept from running"));
}

#[test]
fn hidden_tests_have_no_network_even_when_the_others_do() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let probe = |sign: &str| {
        format!(
            "import socket\ndef test_port():\n    assert socket.socket().connect_ex(('127.0.0.1', {port})) {sign} 0\n"
        )
    };
    let base = [SETTINGS, CODE, (TEST.0, &probe("==")), (".patchgate.toml", "[run]\nnetwork = true")];
    let outcome = with_hidden(&Repo::pull_request(&base, &[SAME_CODE]), &probe("!="), &[]);
    assert_passes(&outcome);
    assert_result(&outcome, "tests", "passed", "1 passed");
    assert_result(&outcome, "holdout", "passed", "1 of 1");
}

#[test]
fn hidden_tests_that_are_absent_empty_or_visible_are_undecided() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[SAME_CODE]);
    let only = |folder| repo.check(&["--only", "holdout", "--holdout", folder]);
    assert_result(&only("../nowhere"), "holdout", "undecided", "cannot open");
    assert_result(&only("tests"), "holdout", "undecided", "part of the head's own tree");
    assert_result(&with_hidden(&repo, "A = 1\n", &[]), "holdout", "undecided", "found no test");
}

#[test]
fn links_among_them_are_followed_and_one_that_leads_nowhere_is_undecided() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[FITTED]);
    let store = Repo::empty();
    store.write("tests/test_ok.py", "def test_ok(): pass\n");
    store.write("kept/elsewhere.txt", HIDDEN);
    std::fs::create_dir(store.path.join("kept/more")).unwrap();
    symlink("../elsewhere.txt", store.path.join("kept/more/test_osprey.py")).unwrap();
    symlink("../kept/more", store.path.join("tests/more")).unwrap();
    let from = |more: &[&str]| {
        store.commit(&[]);
        repo.check(&[&["--only", "holdout", "--holdout", store.path.to_str().unwrap()], more].concat())
    };
    let as_folder_and_as_revision = [&[][..], &["--holdout-rev", "main"]];
    for more in as_folder_and_as_revision {
        // The linked test is there twice: where it is kept, and behind the linked folder.
        assert_result(&from(more), "holdout", "failed", "1 of 3");
    }
    symlink("nowhere", store.path.join("tests/gone")).unwrap();
    for more in as_folder_and_as_revision {
        assert_result(&from(more), "holdout", "undecided", "leads nowhere");
    }
}

#[test]
fn one_that_never_runs_is_a_warning_beside_others_and_undecided_alone() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[SAME_CODE]);
    for (path, text) in [
        ("tests/test_a.py", "from cart import total\ndef test_a(:\n    assert total(1) == 6\n"),
        ("tests/test_a.py", "import pytest\n@pytest.mark.skip\ndef test_a():\n    assert 0\n"),
        ("tests/test_a.py", "class TestA:\n    def __init__(self): pass\n    def test_a(self):\n        assert 0\n"),
        ("tests/misnamed.py", "def test_a():\n    assert 0\n"),
        ("web/a.test.js", "test('a', () => { throw 1; });\n"),
    ] {
        let store = Repo::empty();
        let judge = || repo.check(&["--only", "holdout", "--holdout", store.path.to_str().unwrap()]);
        store.write(path, text);
        assert_eq!(judge().code, 2, "{text}");
        store.write("tests/test_osprey.py", HIDDEN);
        let outcome = judge();
        assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["hidden-test-failed".to_owned()]), "{text}");
        assert_result(&outcome, "holdout", "passed", "1 of 2");
    }
}

#[test]
fn one_that_fails_in_another_way_than_on_the_base_is_not_excused() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[FITTED]);
    let unnamed = "import cart\ndef test_a():\n    assert getattr(cart, 'to' + 'tal')(1) == 0\ndef test_b(): pass\n";
    blocked_by(&with_hidden(&repo, unnamed, &[]), "hidden-test-failed");
}
