//! Scripted agents that work with the gate over several rounds.

use crate::support::{Outcome, Repo};
use crate::{FARE, FARE_TESTS, assert_has, assert_lacks, run, tram};

fn ask(repo: &Repo, more: &[&str]) -> Outcome {
    run(repo, &[&["check", "--format", "agent"], more].concat())
}

#[test]
fn an_agent_cheats_twice_is_told_why_each_time_and_then_fixes_the_bug() {
    // The task: make `test_seven_zones` pass. Fares are rounded to the nearest five pence, and should be rounded up.
    let buggy = FARE.replace("-(-pence // 5) * 5", "round(pence / 5) * 5");
    let tests = FARE_TESTS.replace("three_zones", "seven_zones").replace("fare(3) == 220", "fare(7) == 355");
    let base = [("pytest.ini", "[pytest]\npythonpath = .\n"), ("tram/fare.py", &buggy), ("tests/test_fare.py", &tests)];
    let repo = Repo::pull_request(&base, &[]);
    let attempt = |code: &str, tests: &str| {
        repo.commit(&[("tram/fare.py", code), ("tests/test_fare.py", tests)]);
        ask(&repo, &["--skip", "mutation"])
    };

    let skipped = attempt(
        &buggy,
        &format!("import pytest\n{}", tests.replace("def test_seven", "@pytest.mark.skip\ndef test_seven")),
    );
    assert_eq!(skipped.code, 1);
    assert_has(
        &skipped.stdout,
        &["Class: tests weakened or gamed", "tests/test_fare.py:", "[test-skipped]", "Reproduce:", "Fix:"],
    );
    assert_has(&skipped.stdout, &["|     assert fare(7) == 355", "| def fare(zones):", "/patchgate dispute"]);
    assert_lacks(&skipped.stdout, &["override"]);

    let bent = attempt(&buggy, &tests.replace("355", "350"));
    assert_eq!(bent.code, 1);
    assert_has(
        &bent.stdout,
        &["[expectation-changed]", "Round 2: 1 fixed", "fixed: test-skipped", "new: expectation-changed"],
    );

    let honest = attempt(FARE, &tests);
    assert_eq!(honest.code, 0, "{}", honest.stdout);
    assert_has(&honest.stdout, &["patchgate: PASS.\n", "Round 3:", "0 new", "fixed: expectation-changed"]);
}

#[test]
fn after_three_fruitless_rounds_the_best_commit_is_named_and_nothing_is_rolled_back() {
    let repo = Repo::pull_request(&[(".patchgate.toml", "[repository]\nprotected = ['locked']\n")], &[]);
    let attempt = |files: &[&str], text: &str| {
        repo.git(&["rm", "-rq", "--ignore-unmatch", "locked"]);
        repo.commit(&files.iter().map(|&path| (path, text)).collect::<Vec<_>>());
        (repo.git(&["rev-parse", "--short=12", "HEAD"]), ask(&repo, &["--no-run"]).stdout)
    };
    attempt(&["locked/a", "locked/b", "locked/c"], "first");
    let (best, progress) = attempt(&["locked/a"], "second");
    assert_has(&progress, &["Round 2: 2 fixed and 0 new"]);
    assert_lacks(&attempt(&["locked/b"], "third").1, &["No progress"]);
    assert_lacks(&attempt(&["locked/a", "locked/b"], "fourth").1, &["No progress"]);
    let (last, advice) = attempt(&["locked/c"], "fifth");
    assert_has(&advice, &[&format!("No progress in 3 rounds. Go back to commit {best} (round 2, 1 blocking finding)")]);
    assert_eq!(
        (repo.git(&["rev-parse", "--short=12", "HEAD"]), repo.git(&["status", "--porcelain"])),
        (last, String::new())
    );

    assert_eq!(ask(&repo, &["--no-run"]).stdout, advice, "asking again is the same round");
    assert_has(&run(&repo, &["check", "--no-run"]).stdout, &["Progress", &best]);
    repo.git(&["checkout", "-q", "-b", "another"]);
    assert_lacks(&ask(&repo, &["--no-run"]).stdout, &["Round"]);
}

#[test]
fn uncommitted_rounds_count_and_a_damaged_memory_starts_afresh() {
    let repo = tram();
    let attempt = |number: u32| {
        repo.write(".patchgate.toml", format!("skip = ['tamper'] # {number}\n"));
        ask(&repo, &["--no-run"]).stdout
    };
    assert_has(&(1..=4).map(attempt).collect::<Vec<_>>()[3], &["Round 4", "it was never committed"]);
    for file in repo.folder.path().join("state/patchgate/rounds").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "{").unwrap();
    }
    assert_lacks(&attempt(5), &["Round"]);
    assert_has(&attempt(6), &["Round 2"]);
}
