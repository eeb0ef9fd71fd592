//! Named commands, with a real linter in the sandbox.

use crate::assert_has;
use crate::support::{Outcome, Repo};

const LINT: &str = "[repository.commands]\nlint = 'ruff check --no-cache --output-format concise .'\n";

fn judge(policy: &str, base: &str, head: &str) -> Outcome {
    Repo::pull_request(&[(".patchgate.toml", policy), ("a.py", base)], &[("a.py", head)]).check(&["--only", "policy"])
}

#[test]
fn a_new_failure_blocks_with_its_first_error() {
    let outcome = judge(LINT, "A = 1\n", "A = 1\nB = missing\nC = absent\n");
    let finding = &outcome.findings("block")[0];
    assert_eq!(
        (&finding["rule"], &finding["path"], &finding["line"]),
        (&"command-failed".into(), &"a.py".into(), &2.into())
    );
    assert!(finding["evidence"].as_str().unwrap().starts_with("a.py:2:5: F821"), "{finding}");
    assert_has(finding["reproduce"].as_str().unwrap(), &["ruff check"]);
}

#[test]
fn the_base_is_run_only_when_the_head_fails() {
    let outcome = judge(LINT, "A = missing\n", "A = 1\n");
    assert_eq!((outcome.code, outcome.json()["commands"].as_array().unwrap().len()), (0, 1));
}

#[test]
fn an_error_that_the_base_has_only_warns_even_if_it_moved() {
    let outcome = judge(LINT, "A = missing\nB = absent\n", "Z = 0\nA = missing\n");
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["command-failed".to_owned()]));
}

#[test]
fn an_old_error_does_not_hide_a_new_one() {
    let outcome = judge(LINT, "A = missing\n", "A = missing\nB = absent\n");
    assert_eq!(outcome.findings("block")[0]["line"], 2);
}

#[test]
fn a_missing_program_is_undecided() {
    let outcome = judge("[repository.commands]\nlint = 'no-such-linter'\n", "A = 1\n", "A = 2\n");
    assert_eq!(outcome.code, 2);
    assert_has(&outcome.stdout, &["the `lint` command cannot run here"]);
}

#[test]
fn commands_leave_the_checkout_alone_and_do_not_run_when_running_is_off() {
    let policy = "[repository.commands]\nformat = 'echo changed > a.py; test ! -e b.py'\n";
    let repo = Repo::pull_request(&[(".patchgate.toml", policy), ("a.py", "A = 1\n")], &[("b.py", "B = 1\n")]);
    assert_eq!(repo.check(&["--only", "policy"]).code, 1);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    let unrun = repo.check(&["--no-run"]);
    assert_eq!(unrun.code, 0);
    assert_has(&unrun.stdout, &["1 named command not run"]);
}
