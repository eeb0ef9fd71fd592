//! `patchgate doctor`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::change::{Change, Head, Repo, Side, Source};
use crate::checks::Context;
use crate::compare::Comparison;
use crate::config::POLICY_FILE;
use crate::config::run::SandboxMode;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::runner::{self, Order, Selection};
use crate::evidence::session::Session;
use crate::evidence::suite::Suite;
use crate::evidence::{explain, plan};
use crate::model::results::{Canary, Ending, SuiteRun};
use crate::model::words::{count, printable};
use crate::model::{Check, Verdict};
use crate::request::Request;

const MAX_SHOWN: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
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
    let head = if is_bare { Head::Revision("HEAD".to_owned()) } else { Head::WorkingTree };
    let source = Source { repo: args.repo, base: Some("HEAD".to_owned()), head, policy_from: None };
    let mut request = Request { source, ..Request::default() };
    request.run.sandbox = args.sandbox;
    let (change, mut policy) = Change::open(&request.source)?;
    let is_edited = change.files.iter().any(|file| file.path == POLICY_FILE);
    if args.uncommitted_policy {
        policy = change.tree(Side::New).content(POLICY_FILE).policy()?;
    }
    let comparison = Comparison::new(&change, &policy);
    let context = Context { request: &request, change: &change, policy: &policy, comparison: &comparison };
    let session = Session::new(&context);

    let which = match (is_edited, args.uncommitted_policy) {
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
    let (projects, changed) = (session.projects()?, plan::changed_paths(&session)?);
    let mut is_ready = !projects.is_empty();
    if projects.is_empty() {
        say("problem", "no test runner was detected. Add a `[[run.project]]`; docs/running.md has examples")?;
    }
    for project in projects {
        describe(&session, project)?;
        if !args.no_run {
            let problem = try_out(&Suite::new(&session, project, &changed)).unwrap_or_else(|it| Some(explain(&it)));
            problem.iter().try_for_each(|problem| say("  problem", problem))?;
            is_ready &= problem.is_none();
        }
    }
    Ok(if is_ready { Verdict::Pass } else { Verdict::Undecided }.exit_code())
}

fn say(label: &str, text: &str) -> Result<()> {
    output::print(&format!("{label:<13}{}\n", printable(text.lines().next().unwrap_or_default())))
}

fn describe(session: &Session<'_>, project: &Project) -> Result<()> {
    output::print("\n")?;
    say("project", &project.name())?;
    project.build.iter().try_for_each(|build| say("  build", build))?;
    say("  command", &runner::of(project.runner).reproduce(project, None))?;
    if let Some(setup) = &session.context.policy.run.setup {
        say("  set-up", setup)?;
    } else {
        let places = runner::of(project.runner).installed_at(session, project)?;
        let is_telling = |place: &&PathBuf| place.is_dir() || place.parent().is_some_and(|it| it.ends_with("bin"));
        for place in places.iter().filter(is_telling).take(2).filter(|_| project.language().is_some()) {
            say("  uses", &place.to_string_lossy())?;
        }
    }
    Ok(())
}

/// What would leave a verdict undecided, if anything.
fn try_out(suite: &Suite<'_, '_>) -> Result<Option<String>> {
    suite.check_dependencies()?;
    let order = Order::new(Check::Tests, Selection::All).with_canary(suite.changed);
    let run: SuiteRun = suite.bench("working tree", suite.session.head()?)?.run(&order)?;
    let (passed, failed) = (run.tests.iter().filter(|test| test.passed()).count(), run.failed().count());
    let (skipped, seconds) = (run.tests.len() - passed - failed, run.millis as f64 / 1000.0);
    say("  result", &format!("{passed} passed, {failed} failed, {skipped} skipped in {seconds:.1} s"))?;
    let broken = run.broken.iter().map(|broken| (broken.path.as_str(), &broken.failure));
    let failures = run.tests.iter().filter_map(|test| Some((test.id.as_str(), test.failure()?)));
    for (name, failure) in broken.chain(failures).take(MAX_SHOWN) {
        say("  fails", &format!("{name} ({}): {}", failure.cause.class.name(), failure.cause.message))?;
    }
    Ok(match run.ending {
        Ending::Unable(why) => Some(why),
        Ending::Early { detail, .. } => Some(detail),
        Ending::Stopped(cap) => {
            Some(format!("the suite {}. Raise `run.limits.{}`", cap.describe(&suite.session.host()?.caps), cap.key()))
        }
        Ending::Complete if run.canary == Canary::Survived => Some("a planted failing test passes".to_owned()),
        Ending::Complete if !run.broken.is_empty() => Some(format!("{} in building", count(run.broken.len(), "error"))),
        Ending::Complete if passed <= failed * 2 => Some("too few tests pass for a verdict to mean much".to_owned()),
        Ending::Complete => None,
    })
}
