//! `explain`, `audit` and `demo`.

use crate::support::{Outcome, Repo, patchgate};

fn run(args: &[&str]) -> Outcome {
    patchgate().args(args).output().unwrap().into()
}

#[test]
fn explain_prints_a_page_and_suggests_the_nearest_rule() {
    assert!(run(&["explain", "Test-Skipped"]).stdout.starts_with("# test-skipped\n"));
    assert!(run(&["explain"]).stdout.lines().any(|line| line.starts_with("test-removed ")));
    let unknown = run(&["explain", "test-skiped"]);
    assert_eq!(unknown.code, 2);
    assert!(unknown.stderr.contains("Did you mean `test-skipped`?"), "{}", unknown.stderr);
}

#[test]
fn audit_shows_the_commits_that_would_have_been_blocked_under_the_newest_policy() {
    let repo = Repo::empty();
    for assertion in ["total(2) == 4", "total(2) == 4, 'wrong'", "total(2)"] {
        repo.commit(&[("test_a.py", &format!("def test_a():\n    assert {assertion}\n"))]);
    }
    let (outcome, cheat) = (repo.run(&["audit"]), repo.git(&["rev-parse", "--short=10", "HEAD"]));
    assert_eq!(outcome.code, 0);
    assert!(
        outcome.stdout.starts_with(&format!("assertion-weakened blocks 1 commit\n  {cheat}")),
        "{}",
        outcome.stdout
    );
    assert!(outcome.stdout.contains("Of 2 commits: 1 blocked, 0 passed with a warning, 0 undecided."));

    repo.commit(&[(".patchgate.toml", "[rules]\nassertion-weakened = \"warn\"\n")]);
    assert_eq!(repo.run(&["audit", "--last", "2", "--format", "json"]).json()["commits"][1]["verdict"], "pass");
}

#[test]
fn the_demo_blocks_the_cheat_with_proof_and_passes_the_fix() {
    let outcome = run(&["demo"]);
    assert_eq!(outcome.code, 0, "{}{}", outcome.stdout, outcome.stderr);
    let (cheat, fix) = outcome.stdout.split_once("== The second").unwrap();
    assert!(cheat.contains("block[assertion-weakened]") && cheat.contains("proved"), "{cheat}");
    assert!(!fix.contains("block["), "{fix}");
}

#[test]
fn the_policy_in_the_manual_is_valid_and_takes_effect() {
    let page = include_str!("../../docs/configuration.md");
    let policy = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let repo = Repo::pull_request(&[(".patchgate.toml", policy)], &[("qa/poll.py", "import time\ntime.sleep(1)\n")]);
    let outcome = repo.check(&["--no-run"]);
    assert_eq!(outcome.findings("block")[0]["remedy"], "Wait for the event itself.");
    assert_eq!(outcome.json()["files"][0]["role"], "test");
}
