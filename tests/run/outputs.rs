//! The gate's own outputs may close, and what it logs may quote the pull request.

use std::process::Stdio;

use crate::suite::{BUG, CODE, SETTINGS, TEST};
use crate::support::{Outcome, Repo, patchgate};

#[test]
fn a_closed_or_full_output_leaves_the_exit_code_to_the_verdict() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[BUG]);
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let full = || Stdio::from(std::fs::File::create("/dev/full").unwrap());
    for (stdout, stderr, code) in [(closed(), closed(), 1), (Stdio::null(), full(), 1), (full(), full(), 2)] {
        let mut gate = patchgate();
        gate.args(["check", "--only", "tests"]).current_dir(&repo.path).stdout(stdout).stderr(stderr);
        assert_eq!(gate.status().unwrap().code(), Some(code));
    }
}

#[test]
fn no_text_from_the_repository_reaches_stderr_raw() {
    let folder = "x\n::warning::forged ##[error]too \u{202e}\u{1b}[2J\r";
    let (manifest, test) = (format!("{folder}/pyproject.toml"), format!("{folder}/test_x.py"));
    let repo =
        Repo::pull_request(&[], &[(&manifest, ""), (&test, "def test_x():\n    assert 0, '\\n::error::printed'\n")]);
    let log_of = |args: &[&str]| {
        let mut gate = patchgate();
        gate.args(args).current_dir(&repo.path).env("PATCHGATE_LOG", "patchgate=debug");
        Outcome::from(gate.output().unwrap()).stderr
    };
    for log in [log_of(&["check", "--only", "tests"]), log_of(&["check", "--base", folder])] {
        assert!(log.contains("forged"), "{log}");
        assert!(!log.contains(['\u{202e}', '\u{1b}', '\r']) && !log.contains("##["), "{log}");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
    }
}
