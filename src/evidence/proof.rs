//! Plans and makes the runs of the three checks that run tests.

use super::plan::project;
use super::session::Session;
use super::suite::{Suite, head};
use super::{explain, holdout, plan, replay};
use crate::change::{Role, is_code};
use crate::error::Result;
use crate::facts::Language;
use crate::model::observation::{HoldoutEvidence, Observations, PerProject};
use crate::model::{Check, Progress};

const NOTHING_TO_RUN: &str = "the change touches nothing that tests run";

pub fn gather(session: &Session<'_>) -> Observations {
    let context = session.context;
    if ![Check::Tests, Check::Replay, Check::Holdout].into_iter().any(|check| context.wants(check)) {
        return Observations::default();
    }
    gather_all(session).unwrap_or_else(|error| Observations {
        tests: context.wants(Check::Tests).then(|| PerProject::stuck(explain(&error))),
        replay: context.wants(Check::Replay).then(|| PerProject::stuck(explain(&error))),
        holdout: hidden_tests(session, |_| Err(error)),
        ..Observations::default()
    })
}

fn gather_all(session: &Session<'_>) -> Result<Observations> {
    let context = session.context;
    let changed = plan::changed_paths(session)?;
    let affected = plan::affected(session.projects()?, session.head()?, &changed);
    let suites: Vec<Suite<'_, '_>> = affected.into_iter().map(|it| Suite::new(session, it, &changed)).collect();

    let mut observations = Observations::default();
    if context.wants(Check::Tests) {
        let idle = if changed.is_empty() { NOTHING_TO_RUN } else { "no project with tests is affected" };
        let runs = each_suite(&suites, idle, |suite| head::gather(suite).map(Some));
        observations.tests = Some(PerProject { obstacle: untested(session, &changed)?, ..runs });
    }
    if context.wants(Check::Replay) {
        observations.replay = Some(each_suite(&suites, "no test that can be run was changed", replay::gather));
    }
    observations.holdout = hidden_tests(session, |source| holdout::gather(session, source, &changed));
    Ok(observations)
}

/// Every project is run, even after one that cannot be.
fn each_suite<T>(
    suites: &[Suite<'_, '_>],
    idle: &str,
    gather: impl Fn(&Suite<'_, '_>) -> Result<Option<T>>,
) -> PerProject<T> {
    let named =
        |suite: &Suite<'_, '_>| Some((suite.project.name(), gather(suite).map_err(|it| explain(&it)).transpose()?));
    PerProject { projects: suites.iter().filter_map(named).collect(), idle: idle.to_owned(), obstacle: None }
}

fn hidden_tests(
    session: &Session<'_>,
    gather: impl FnOnce(&std::path::Path) -> Result<Option<HoldoutEvidence>>,
) -> Option<Result<HoldoutEvidence, Progress>> {
    let context = session.context;
    if !context.wants(Check::Holdout) {
        return None;
    }
    Some(match context.request.run.holdout.as_deref().map(gather) {
        None if context.policy.holdout.required => {
            Err(Progress::Stuck("the policy requires hidden tests, and none were given. Pass `--holdout`.".to_owned()))
        }
        None => Err(Progress::Idle("no hidden tests were given".to_owned())),
        Some(Ok(None)) => Err(Progress::Idle("the change touches nothing that the hidden tests run".to_owned())),
        Some(Ok(Some(evidence))) => Ok(evidence),
        Some(Err(error)) => Err(Progress::Stuck(explain(&error))),
    })
}

/// Changed code whose language has tests in the repository, and no runner at all.
fn untested(session: &Session<'_>, changed: &[String]) -> Result<Option<String>> {
    let (change, projects, files) = (session.context.change, session.projects()?, session.head()?);
    if !session.context.policy.run.project.is_empty() {
        return Ok(None);
    }
    let is_test = |path: &&str| {
        is_code(path) && change.role_of(path) == Role::Test && !project::is_foreign(crate::change::path::folder(path))
    };
    let has_tests = |path: &str| files.paths().filter(is_test).any(|test| Language::of(test) == Language::of(path));
    let has_runner = |path: &str| match Language::of(path) {
        None => !projects.is_empty(),
        language => projects.iter().any(|it| it.language().is_none() || it.language() == language),
    };
    let is_source = |path: &&String| is_code(path) && !path.ends_with(".sh") && change.role_of(path) != Role::Config;
    Ok(changed.iter().filter(is_source).find(|path| !has_runner(path) && has_tests(path)).map(|path| {
        format!("no test runner was detected for {path}. Add a `[[run.project]]` with a command that writes JUnit XML.")
    }))
}
