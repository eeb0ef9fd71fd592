//! `patchgate doctor`.

mod mending;

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use super::trial::{self, say};
use crate::change::{Change, Head, Repo, Side, Source};
use crate::config::POLICY_FILE;
use crate::config::run::SandboxMode;
use crate::error::Result;
use crate::evidence::session::Session;
use crate::model::words::printable;
use crate::model::{Report, Verdict};
use crate::request::Request;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Judge the change against this base, and explain each check that is undecided
    #[arg(long, value_name = "REV", conflicts_with_all = ["no_run", "uncommitted_policy"])]
    base: Option<String>,
    /// That change [default: the working tree]
    #[arg(long, value_name = "REV", requires = "base")]
    head: Option<String>,
    /// Explain the undecided checks of a report that `--format json` printed, and run nothing
    #[arg(long, value_name = "FILE", conflicts_with = "base")]
    report: Option<PathBuf>,
    /// Only show what was detected
    #[arg(long)]
    no_run: bool,
    /// Try the working tree's policy, not the committed one
    #[arg(long)]
    uncommitted_policy: bool,
    /// Whether code may run without a sandbox [default: the policy's choice, or auto]
    #[arg(long, value_enum, value_name = "MODE", env = "PATCHGATE_SANDBOX")]
    sandbox: Option<SandboxMode>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let is_bare = Repo::open(&args.repo)?.is_bare();
    let head = args.head.clone().or(is_bare.then(|| "HEAD".to_owned())).map_or(Head::WorkingTree, Head::Revision);
    let base = args.base.clone().or(Some("HEAD".to_owned()));
    let source = Source { repo: args.repo.clone(), base, head, policy_from: None };
    let mut request = Request { source, no_run: args.no_run, ..Request::default() };
    request.run.sandbox = args.sandbox;
    let report = match (&args.report, &args.base) {
        (Some(file), _) => Some(output::read_report(file, "Give the output of `patchgate check --format json`.")?),
        (None, Some(_)) => Some(crate::pipeline::check(&request)?),
        (None, None) => None,
    };
    let (change, mut policy) = Change::open(&request.source)?;
    if args.uncommitted_policy {
        policy = change.tree(Side::New).content(POLICY_FILE).policy()?;
    }
    trial::in_session(&request, &change, &policy, |session| {
        let problems = report.as_ref().map_or_else(|| examine(session, args.uncommitted_policy), explain)?;
        if let Some(policy) = mending::policy(session, &problems)? {
            output::print(&printable(&format!("\nThis in {POLICY_FILE} may mend it:\n\n{policy}")))?;
        }
        Ok(if problems.is_empty() { Verdict::Pass } else { Verdict::Undecided }.exit_code())
    })
}

/// Shows the policy and the sandbox, and tries each project.
fn examine(session: &Session<'_>, uses_uncommitted_policy: bool) -> Result<Vec<String>> {
    let change = session.context.change;
    let is_edited = change.files.iter().any(|file| file.path == POLICY_FILE);
    let which = match (is_edited, uses_uncommitted_policy) {
        (true, true) => "the working tree's",
        (true, false) => "the committed one; pass --uncommitted-policy to try your edits",
        _ if change.tree(Side::Old).has(POLICY_FILE) => POLICY_FILE,
        _ => "none; the defaults apply",
    };
    say("policy", which)?;
    let isolation = session.host()?.isolation();
    say("sandbox", &if isolation.enabled { isolation.detail } else { format!("none: {}", isolation.detail) })?;
    for path in session.head()?.missing_submodules() {
        say("submodule", &format!("{path} is not checked out; run `git submodule update --init --recursive`"))?;
    }
    if let Some(routine) = session.recipe()?.routines.first() {
        say("learned from", &routine.source)?;
    }
    trial::try_projects(session)
}

fn explain(report: &Report) -> Result<Vec<String>> {
    let mut reasons: Vec<String> = Vec::new();
    for check in report.unfinished() {
        say(
            check.name.name(),
            if reasons.contains(&check.reason) { "undecided for the same reason" } else { &check.reason },
        )?;
        reasons.push(check.reason.clone());
    }
    if reasons.is_empty() {
        say("verdict", &format!("{}; no check is undecided", report.verdict.name()))?;
    }
    Ok(reasons)
}
