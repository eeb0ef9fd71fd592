//! Tries a repository's tests as the gate would run them, and says how it went. `doctor` and `init` share it.

use std::path::PathBuf;

use super::output;
use crate::change::Change;
use crate::checks::Context;
use crate::compare::Comparison;
use crate::config::Policy;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::runner::{self, Order, Selection};
use crate::evidence::session::Session;
use crate::evidence::suite::Suite;
use crate::evidence::{explain, plan};
use crate::facts::Language;
use crate::model::Check;
use crate::model::results::{Canary, Ending, SuiteRun};
use crate::model::words::{count, printable};
use crate::request::Request;

const MAX_SHOWN: usize = 5;
pub const NO_RUNNER: &str = "no test runner was detected";

pub fn in_session<T>(request: &Request, change: &Change, policy: &Policy, work: impl FnOnce(&Session<'_>) -> T) -> T {
    let comparison = Comparison::new(change, policy);
    let context = Context { request, change, policy, comparison: &comparison };
    work(&Session::new(&context))
}

/// Shows each project, and unless the request says otherwise tries it. Gives what would leave a verdict undecided.
pub fn try_projects(session: &Session<'_>) -> Result<Vec<String>> {
    let (projects, changed) = (session.projects()?, plan::changed_paths(session)?);
    let mut problems = Vec::from_iter(projects.is_empty().then(|| NO_RUNNER.to_owned()));
    problems.iter().try_for_each(|problem| say("problem", problem))?;
    for project in projects {
        describe(session, project)?;
        if !session.context.request.no_run {
            let problem = try_out(&Suite::new(session, project, &changed)).unwrap_or_else(|it| Some(explain(&it)));
            problem.iter().try_for_each(|problem| say("  problem", problem))?;
            problems.extend(problem);
        }
    }
    Ok(problems)
}

pub fn say(label: &str, text: &str) -> Result<()> {
    output::print(&format!("{label:<13}{}\n", printable(text.lines().next().unwrap_or_default())))
}

fn describe(session: &Session<'_>, project: &Project) -> Result<()> {
    output::print("\n")?;
    say("project", &project.name())?;
    project
        .prerequisites
        .iter()
        .try_for_each(|it| say("  needs", &format!("{}, built with {}", it.folder, it.script)))?;
    project.env.iter().try_for_each(|(name, value)| say("  variable", &format!("{name}={value}")))?;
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
    let troubles: Vec<_> = broken.chain(failures).take(MAX_SHOWN).collect();
    let first =
        troubles.first().and_then(|(_, failure)| failure.cause.message.lines().next()).unwrap_or_default().to_owned();
    for (name, failure) in troubles {
        say("  fails", &format!("{name} ({}): {}", failure.cause.class.name(), failure.cause.message))?;
    }
    Ok(match run.ending {
        Ending::Unable(why) => Some(why),
        Ending::Early { detail, .. } => Some(detail),
        Ending::Stopped(cap) => {
            Some(format!("the suite {}. Raise `run.limits.{}`", cap.describe(&suite.session.host()?.caps), cap.key()))
        }
        Ending::Complete if run.canary == Canary::Survived => Some("a planted failing test passes".to_owned()),
        Ending::Complete if !run.broken.is_empty() => {
            Some(format!("{} in building or loading; the first: {first}", count(run.broken.len(), "error")))
        }
        Ending::Complete if run.tests.is_empty() && suite.project.language() == Some(Language::Rust) => None,
        Ending::Complete if passed + failed == 0 => Some("no test ran".to_owned()),
        Ending::Complete if passed <= failed * 2 => {
            Some(format!("too few tests pass for a verdict to mean much: {first}"))
        }
        Ending::Complete => None,
    })
}
