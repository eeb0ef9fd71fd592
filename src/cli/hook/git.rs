//! Git's pre-push hook, and the pre-commit.com framework.

use std::process::ExitCode;

use super::Args;
use crate::change::{Head, Repo, open};
use crate::cli::{check, output};
use crate::error::{Error, Result};
use crate::model::{BehaviourMode, Severity, Verdict};
use crate::report::Format;

/// Each line of the input is `<local ref> <local commit> <remote ref> <remote commit>`.
pub fn before_push(args: &Args, input: &str) -> Result<ExitCode> {
    let repo = Repo::open(".".as_ref())?;
    let mut verdicts = Vec::new();
    for line in input.lines().filter(|line| !line.trim().is_empty()) {
        let [.., local, target, remote] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(Error::new(format!("`{line}` is not pre-push input"), "Let `git push` call this hook."));
        };
        let is_absent = |commit: &str| commit.bytes().all(|digit| digit == b'0');
        if is_absent(local) || !target.starts_with("refs/heads/") {
            continue;
        }
        // With no remote-tracking default branch, the local one would be compared with itself.
        let default = open::default_branch(&repo).ok();
        let is_default = default.is_some_and(|name| target.strip_prefix("refs/heads/") == Some(&name));
        let base = (is_default && !is_absent(remote)).then(|| remote.to_owned());
        verdicts.push(judge(args, Head::Revision(local.to_owned()), base)?);
    }
    Ok(verdicts.into_iter().find(|&verdict| verdict != Verdict::Pass).unwrap_or(Verdict::Pass).exit_code())
}

pub fn before_commit(args: &Args) -> Result<ExitCode> {
    // The framework sets this at its pre-push stage, and for `run --to-ref`.
    if let Ok(revision) = std::env::var("PRE_COMMIT_TO_REF") {
        return judge(args, Head::Revision(revision), None).map(Verdict::exit_code);
    }
    let repo = Repo::open(".".as_ref())?;
    if repo.head().is_err() {
        tracing::info!("patchgate: a first commit has no base to be compared with.");
        return Ok(ExitCode::SUCCESS);
    }
    let commit = repo.staged_commit()?;
    // The commit has no message yet, and no pull request, so nothing could declare or approve a change.
    let mut args = args.clone();
    args.behaviour.mode.get_or_insert(BehaviourMode::List);
    judge(&args, Head::Revision(commit.to_string()), None).map(Verdict::exit_code)
}

/// Silent when there is nothing to say, as git hooks are.
fn judge(args: &Args, head: Head, base: Option<String>) -> Result<Verdict> {
    let mut request = args.request(".".into(), head);
    request.source.base = request.source.base.or(base);
    let report = check::judge(&request)?;
    if report.verdict != Verdict::Pass || report.findings_of(Severity::Warn).next().is_some() {
        output::deliver(&report, Format::Text)?;
    }
    Ok(report.verdict)
}
