//! Makes the three checks that run tests: plan, gather, reconcile.

use super::session::Session;
use super::suite::Suite;
use super::{explain, head, holdout, plan, project, replay};
use crate::change::{Role, is_code};
use crate::error::{Error, Result};
use crate::facts::Language;
use crate::reconcile;
use crate::verdict::{Check, Report};

const CHECKS: [Check; 3] = [Check::Tests, Check::Replay, Check::Holdout];
const NOTHING_TO_RUN: &str = "the change touches nothing that tests run";

pub fn check(session: &Session<'_>, report: &mut Report) {
    let context = session.context;
    if !CHECKS.into_iter().any(|check| context.wants(check)) {
        return;
    }
    if let Err(error) = check_all(session, report) {
        let has_input = |check: &Check| *check != Check::Holdout || context.request.run.holdout.is_some();
        for check in CHECKS.into_iter().filter(|check| context.wants(*check)).filter(has_input) {
            report.undecided(check, explain(&error));
        }
    }
}

fn check_all(session: &Session<'_>, report: &mut Report) -> Result<()> {
    let context = session.context;
    let source = context.request.run.holdout.as_deref().filter(|_| context.wants(Check::Holdout));
    if context.wants(Check::Holdout) && source.is_none() {
        if context.policy.holdout.required {
            report
                .undecided(Check::Holdout, "the policy requires hidden tests, and none were given. Pass `--holdout`.");
        } else {
            report.skipped(Check::Holdout, "no hidden tests were given");
        }
    }
    let changed = plan::changed_paths(session)?;
    let projects = session.projects()?;
    let affected = plan::affected(projects, session.head()?, &changed);
    let suites: Vec<Suite<'_, '_>> = affected.into_iter().map(|it| Suite::new(session, it, &changed)).collect();

    if context.wants(Check::Tests) {
        let judge = |suite: &Suite<'_, '_>, report: &mut Report| {
            let evidence = head::gather(suite)?;
            if evidence.has_no_tests() {
                return Ok(None);
            }
            Ok(Some(reconcile::suite::reconcile(&evidence, report).map_err(|why| Error::new(why, ""))?))
        };
        let idle = if changed.is_empty() { NOTHING_TO_RUN } else { "no project with tests is affected" };
        each_suite(Check::Tests, &suites, idle, report, judge);
        if let Some(why) = untested(session, &changed)? {
            report.undecided(Check::Tests, why);
        }
    }
    if context.wants(Check::Replay) {
        let judge = |suite: &Suite<'_, '_>, report: &mut Report| {
            Ok(replay::gather(suite)?.map(|evidence| reconcile::replay::reconcile(&evidence, report)))
        };
        each_suite(Check::Replay, &suites, "no test that can be run was changed", report, judge);
    }
    if let Some(source) = source {
        match holdout::gather(session, source, &changed) {
            Ok(None) => report.skipped(Check::Holdout, "the change touches nothing that the hidden tests run"),
            Ok(Some(evidence)) => match reconcile::holdout::reconcile(&evidence, &context.policy.holdout, report) {
                Ok(what) => report.completed(Check::Holdout, what),
                Err(why) => report.undecided(Check::Holdout, format!("{why}.")),
            },
            Err(error) => report.undecided(Check::Holdout, explain(&error)),
        }
    }
    Ok(())
}

/// Every project is judged, even after one that cannot be.
fn each_suite(
    check: Check,
    suites: &[Suite<'_, '_>],
    idle: &str,
    report: &mut Report,
    judge: impl Fn(&Suite<'_, '_>, &mut Report) -> Result<Option<String>>,
) {
    let (mut done, mut stuck) = (Vec::new(), Vec::new());
    for suite in suites {
        match judge(suite, report) {
            Ok(what) => done.extend(what.map(|what| format!("{}: {what}", suite.project.name()))),
            Err(error) => stuck.push(format!("{}: {}", suite.project.name(), explain(&error))),
        }
    }
    if !stuck.is_empty() {
        report.undecided(check, stuck.join(" "));
    } else if done.is_empty() {
        report.skipped(check, idle);
    } else {
        report.completed(check, done.join("; "));
    }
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
