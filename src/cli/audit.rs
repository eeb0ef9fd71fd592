//! `patchgate audit`: the static checks over a repository's own history.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use rayon::prelude::*;

use super::output;
use crate::change::{Head, Repo, Source, open};
use crate::error::{Error, Explain, Result};
use crate::model::words::{count, printable};
use crate::model::{Finding, SCHEMA_VERSION, Severity, Status, Verdict};
use crate::progress::Meter;
use crate::request::Request;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// The newest commit to look at. Its policy judges all of them
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// How many commits to look at, along first parents
    #[arg(long, value_name = "N", default_value_t = 100)]
    last: usize,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(serde::Serialize)]
struct Audited {
    commit: String,
    subject: String,
    verdict: Verdict,
    /// Why it is undecided.
    reason: Option<String>,
    findings: Vec<Finding>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let commits = history(&args)?;
    tracing::info!("Reading {}", count(commits.len(), "commit"));
    let meter = Meter::start("audit", Some(commits.len()));
    let audited = commits.into_par_iter().map(|(commit, subject)| audit(&args, commit, subject));
    let audited: Vec<Audited> = audited.inspect(|_| meter.advance()).collect();
    drop(meter);
    output::print(&match args.format {
        Format::Text => text(&audited),
        Format::Json => format!("{:#}\n", serde_json::json!({ "schema": SCHEMA_VERSION, "commits": audited })),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn history(args: &Args) -> Result<Vec<(String, String)>> {
    let repo = Repo::open(&args.repo)?;
    let tip = repo
        .find_commit(open::commit(&repo, &args.head)?)
        .explain("read the history", "Fetch the repository again.")?;
    let all =
        std::iter::successors(Some(tip), |commit| commit.parent(0).ok()).filter(|commit| commit.parent(0).is_ok());
    let subject =
        |commit: &git2::Commit<'_>| String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned();
    let commits: Vec<_> = all.take(args.last).map(|commit| (commit.id().to_string(), subject(&commit))).collect();
    if commits.is_empty() {
        return Err(Error::new(
            "there is no commit with a parent to look at",
            "In a shallow clone, run `git fetch --unshallow`.",
        ));
    }
    Ok(commits)
}

fn audit(args: &Args, commit: String, subject: String) -> Audited {
    let (base, head) = (Some(format!("{commit}^")), Head::Revision(commit.clone()));
    let source = Source { repo: args.repo.clone(), base, head, policy_from: Some(args.head.clone()) };
    match crate::pipeline::check(&Request { source, no_run: true, ..Request::default() }) {
        Ok(mut report) => {
            report.findings.retain(|finding| finding.severity > Severity::Note);
            let reason = report.checks.into_iter().find(|check| check.status == Status::Undecided).map(|it| it.reason);
            Audited { commit, subject, verdict: report.verdict, reason, findings: report.findings }
        }
        Err(error) => {
            Audited { commit, subject, verdict: Verdict::Undecided, reason: Some(error.cause), findings: Vec::new() }
        }
    }
}

fn text(audited: &[Audited]) -> String {
    let line = |text: &str| printable(text).replace('\n', " ");
    let mut by_rule: BTreeMap<_, Vec<(&Audited, &Finding)>> = BTreeMap::new();
    for (commit, finding) in audited.iter().flat_map(|commit| commit.findings.iter().map(move |it| (commit, it))) {
        let hits = by_rule.entry((std::cmp::Reverse(finding.severity), finding.rule.name())).or_default();
        if hits.last().is_none_or(|last| last.0.commit != commit.commit) {
            hits.push((commit, finding));
        }
    }
    let mut out = String::new();
    for ((severity, rule), hits) in &by_rule {
        let verb = if severity.0 == Severity::Block { "blocks" } else { "warns on" };
        let _ = writeln!(out, "{rule} {verb} {}", count(hits.len(), "commit"));
        for (commit, finding) in hits.iter().filter(|_| severity.0 == Severity::Block) {
            let _ = writeln!(
                out,
                "  {:.10}  {}\n              {}: {}",
                commit.commit,
                line(&commit.subject),
                line(&finding.location()),
                line(&finding.message)
            );
        }
    }
    let with = |verdict| audited.iter().filter(move |commit| commit.verdict == verdict);
    for commit in with(Verdict::Undecided) {
        let _ =
            writeln!(out, "undecided {:.10}: {}", commit.commit, line(commit.reason.as_deref().unwrap_or_default()));
    }
    let warned = with(Verdict::Pass).filter(|commit| !commit.findings.is_empty()).count();
    let (blocked, undecided) = (with(Verdict::Block).count(), with(Verdict::Undecided).count());
    let gap = if out.is_empty() { "" } else { "\n" };
    let _ = writeln!(
        out,
        "{gap}Of {}: {blocked} blocked, {warned} passed with a warning, {undecided} undecided.",
        count(audited.len(), "commit")
    );
    if let Some(Audited { commit, .. }) = with(Verdict::Block).next() {
        let _ = writeln!(out, "To see one in full: patchgate check --no-run --base {commit:.10}^ --head {commit:.10}");
    }
    out
}
