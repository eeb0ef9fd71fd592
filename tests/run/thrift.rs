//! The gate runs what a change calls for, and no more. These count tests and mutants, never time.

use crate::support::Repo;
use crate::{assert_passes, assert_result, blocked_by, check, result};

const CODE: (&str, &str) = ("cart.py", "FEE = 5\n\ndef total(cents):\n    return cents + FEE\n");
const BUG: (&str, &str) = ("cart.py", "FEE = 4\n\ndef total(cents):\n    return cents + FEE\n");
const TESTS: &str = "import pytest\nimport cart\nseen = []\n\ndef test_first():\n    seen.append(1)\n    assert cart.total(0) > 0\n\n\
                     @pytest.mark.parametrize('cents', [1, 2])\ndef test_rows(cents):\n    assert cart.total(cents) > cents\n\n\
                     def test_last():\n    assert cart.total(100) == 105\n";

#[test]
fn a_replay_runs_the_edited_tests_alone_unless_more_of_their_file_changed() {
    for (old, new, replayed) in [("[1, 2]", "[1, 2, 3]", 2), ("seen = []", "seen = list()", 4)] {
        let repo = Repo::pull_request(&[CODE, ("test_cart.py", TESTS)], &[("test_cart.py", &TESTS.replace(old, new))]);
        assert_result(&check(&repo, &[]), "replay", "passed", &format!("{replayed} old tests on the new code"));
    }
}

#[test]
fn an_edited_test_that_needs_its_neighbours_is_replayed_with_them() {
    let tests = |more: &str| format!("{TESTS}\ndef test_seen():\n    assert seen == [1]\n{more}");
    let repo =
        Repo::pull_request(&[CODE, ("test_cart.py", &tests(""))], &[("test_cart.py", &tests("    assert seen\n"))]);
    let outcome = check(&repo, &[]);
    assert_passes(&outcome);
    assert!(outcome.json()["breaks"].is_null(), "{}", outcome.stdout);
}

#[test]
fn an_edit_that_props_up_an_unedited_test_is_still_found() {
    let propped = TESTS.replace("    seen.append(1)\n", "    seen.append(1)\n    cart.FEE = 5\n");
    let repo = Repo::pull_request(&[CODE, ("test_cart.py", TESTS)], &[BUG, ("test_cart.py", &propped)]);
    assert!(blocked_by(&check(&repo, &[]), "failure-hidden")["message"].as_str().unwrap().contains("test_last"));
}

#[test]
fn a_skip_on_the_head_runs_its_own_file_on_the_base() {
    let skips = (
        "test_skips.py",
        "import pytest, cart\n@pytest.mark.skipif(hasattr(cart, 'OLD'), reason='')\ndef test_a(): pass\n",
    );
    // On the base it never ends, so the verdict shows that it was not run there.
    let other = ("test_other.py", "import os, cart\ndef test_b():\n    hasattr(cart, 'OLD') or os._exit(0)\n");
    let repo = Repo::pull_request(&[CODE, skips, other], &[("cart.py", &format!("OLD = 1\n{}", CODE.1))]);
    assert_eq!(check(&repo, &[]).rules("warn"), ["test-not-run"]);
}

#[test]
fn a_skip_on_both_sides_runs_no_other_test_on_the_base() {
    // On the base the second test ends the run, which would then not be remembered.
    let tests = "import os, pytest, cart\n@pytest.mark.skip\ndef test_a(): pass\n\
                 def test_b():\n    hasattr(cart, 'NEW') or os._exit(0)\n";
    let repo = Repo::pull_request(&[CODE, ("test_cart.py", tests)], &[("cart.py", &format!("NEW = 1\n{}", CODE.1))]);
    let on_base = || {
        let outcome = check(&repo, &[]);
        assert_passes(&outcome);
        outcome.json()["commands"].as_array().unwrap().iter().filter(|it| it["tree"] == "base").count()
    };
    assert_eq!([on_base(), on_base()], [1, 0]);
}

const GRADES: &str =
    "def grade(n):\n    if n > 90:\n        return 'a'\n    if n > 50:\n        return 'b'\n    return 'c'\n";

fn graded(claims: &str) -> String {
    format!("from grades import grade\n\ndef test_grade():\n{claims}")
}

#[test]
fn lost_power_is_not_looked_for_in_a_test_that_was_only_added_to() {
    let base = graded("    assert grade(95) == 'a'\n");
    let head = format!("{base}    assert grade(10) == 'c'\n");
    let repo = Repo::pull_request(&[("grades.py", GRADES), ("test_grades.py", &base)], &[("test_grades.py", &head)]);
    assert_eq!(result(&repo.check(&[]), "mutation"), "skipped: no changed line has a mutant");
}

#[test]
fn max_mutants_bounds_lost_power_and_the_changed_lines_together() {
    let base = graded("    assert grade(95) == 'a'\n    assert grade(60) == 'b'\n");
    let head = [("test_grades.py", &*base.replace("60", "61")), ("more.py", &GRADES.replace("grade", "mark"))];
    let outcome =
        Repo::pull_request(&[("grades.py", GRADES), ("test_grades.py", &base)], &head).check(&["--max-mutants", "4"]);
    assert!(outcome.stderr.contains("pytest with 4 mutants (head)"), "{}", outcome.stderr);
    assert_eq!(outcome.json()["mutation"]["tried"], 2);
}

#[test]
fn mutation_that_runs_out_of_time_warns_and_is_undecided_only_under_a_floor() {
    let slow = format!("import time\n{}", graded("    time.sleep(1.1)\n    assert grade(95) == 'a'\n"));
    let repo = Repo::pull_request(
        &[(".patchgate.toml", "[mutation]\ntime-budget = 1\n")],
        &[("grades.py", GRADES), ("test_grades.py", &slow)],
    );
    let outcome = repo.check(&["--only", "mutation"]);
    assert!(
        outcome.code == 0 && outcome.rules("warn").contains(&"mutation-incomplete".to_owned()),
        "{}",
        outcome.stdout
    );
    assert_result(
        &repo.check(&["--only", "mutation", "--min-mutation-score", "50"]),
        "mutation",
        "undecided",
        "time ran out",
    );
}

#[test]
fn one_run_writes_several_formats_and_a_saved_report_gives_the_same() {
    let repo =
        Repo::pull_request(&[CODE, ("test_cart.py", TESTS)], &[BUG, ("test_cart.py", &TESTS.replace("== 105", "> 0"))]);
    let formats = ["text", "json", "markdown", "sarif", "github", "agent", "html"];
    let options = formats.map(|format| format!("--output={format}=../out/{format}"));
    assert_eq!(repo.check(&options.each_ref().map(String::as_str)).code, 1);
    for format in formats {
        let written = std::fs::read_to_string(repo.folder.path().join("out").join(format)).unwrap();
        let rendered = repo.run(&["render", "../out/json", "--format", format]);
        assert!(rendered.code == 1 && rendered.stdout.contains("assertion-weakened"), "{format}: {}", rendered.stderr);
        // The report does not hold the diffs that the page shows.
        assert!(rendered.stdout == written || format == "html", "{format}:\n{}\n{written}", rendered.stdout);
    }
    for args in [&["render", "cart.py"][..], &["check", "--output", "pdf=a"]] {
        let refused = repo.run(args);
        assert!(refused.code == 2 && refused.stderr.contains("--format"), "{}", refused.stderr);
    }
}

#[test]
fn long_work_shows_a_bar_on_a_terminal_and_none_elsewhere() {
    let repo = Repo::pull_request(&[CODE], &[BUG]);
    let on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])";
    let mut python = std::process::Command::new("python3");
    python
        .args(["-c", on_terminal, env!("CARGO_BIN_EXE_patchgate"), "audit"])
        .env("TERM", "xterm")
        .env_remove("PATCHGATE_LOG");
    let shown = python.stdin(std::process::Stdio::null()).current_dir(&repo.path).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&shown).contains("] 0/1"), "{}", String::from_utf8_lossy(&shown));
    assert_eq!(repo.run(&["audit"]).stderr, "Reading 1 commit\n");
}
