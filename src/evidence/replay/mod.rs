//! The `replay` check: the base's tests on the head's code, and the head's tests on the base's.

mod causes;
mod edited;
mod edits;
mod failures;
mod selection;
mod sources;

use super::runner::{Order, Selection};
use super::suite::{Bench, Suite};
use super::trees::splice::splice;
use crate::change::Side;
use crate::change::path::is_within;
use crate::error::{Error, Result};
use crate::facts::Language;
use crate::model::replay::ReplayEvidence;
use crate::model::results::{Ending, SuiteRun, TestResult};
use crate::model::{Check, EditKind};
use selection::{only_adds_tests, selection};

/// `None` if the change leaves the project's tests and their settings as they were.
pub fn gather(suite: &Suite<'_, '_>) -> Result<Option<ReplayEvidence>> {
    let (session, project) = (suite.session, suite.project);
    let (context, base, head) = (session.context, session.base()?, session.head()?);
    let old_tests_on_new_code = splice(context.change, head, base)?;
    let is_ours = |path: &str| {
        let speaks = Language::of(path).zip(project.language()).is_none_or(|(its, ours)| its == ours);
        is_within(path, &project.root) && speaks
    };
    let mut swapped = old_tests_on_new_code.differences(head);
    swapped.retain(|path| is_ours(path));
    if swapped.is_empty() {
        return Ok(None);
    }
    suite.check_dependencies()?;
    let mut edits = context.comparison.test_edits();
    edits.retain(|edit| edit.old.iter().chain(&edit.new).any(|test| is_ours(&test.path)));
    let order = |side| Ok::<_, Error>(Order::new(Check::Replay, selection(suite, side, &swapped, &edits)?));
    let written = |tests| Order::new(Check::Replay, Selection::Written(tests));
    let (has_old_tests, old_tests, new_tests) = match edited::find(suite, &swapped, &edits)? {
        Some(edited) => (!edited.old.is_empty(), written(edited.old), written(edited.new)),
        None => {
            (!only_adds_tests(suite, &swapped, &old_tests_on_new_code, &edits)?, order(Side::Old)?, order(Side::New)?)
        }
    };
    let attribute = |side, run| sources::attribute(context.comparison, side, run);
    let mut evidence = ReplayEvidence {
        has_one_environment: suite.has_one_environment()?,
        head: session.head_run(project).map(|run| attribute(Side::New, (*run).clone())),
        changes_behaviour: (context.comparison.symbol_changes().iter())
            .any(|change| is_ours(&change.path) && change.old.is_some() && change.new.is_some()),
        edits,
        ..ReplayEvidence::default()
    };

    let bench = has_old_tests.then(|| suite.bench("old tests on new code", &old_tests_on_new_code)).transpose()?;
    if let Some(bench) = &bench {
        let run = run_old_tests(suite, bench, &old_tests, &mut evidence.old_on_old)?;
        evidence.old_on_new = attribute(Side::Old, run);
        refuse_unfinished(suite, &evidence)?;
        failures::describe(suite, bench, &mut evidence);
    }
    if evidence.head.is_none() && needs_head(suite, &evidence, &old_tests) {
        evidence.head = Some(attribute(Side::New, suite.bench("head", head)?.run(&new_tests)?));
    }
    let breaks: Vec<TestResult> = evidence.telling_failures().cloned().collect();
    match bench.filter(|_| !breaks.is_empty()) {
        Some(bench) => follow_up(suite, &bench, &breaks, &new_tests, &mut evidence)?,
        None if has_new_tests_to_try(&evidence) => {
            // That a new test does not build on the old code is all there is to know about it.
            evidence.new_on_old = Some(attribute(Side::New, on_old_code(suite)?.run(&new_tests)?));
        }
        None => {}
    }
    Ok(Some(evidence))
}

/// A test that fails when it runs alone may only miss its neighbours. Unless it passes alone on the old code, which
/// `on_old_code` then holds, its whole file runs.
fn run_old_tests(suite: &Suite<'_, '_>, bench: &Bench, order: &Order, on_old_code: &mut SuiteRun) -> Result<SuiteRun> {
    let may_prune = |path: &str| suite.is_test_file(path);
    let run = bench.run_steadily(order, &may_prune)?;
    if !matches!(order.selection, Selection::Written(_)) || run.failed().next().is_none() {
        return Ok(run);
    }
    let alone = suite.bench("base", suite.session.base()?)?.run(order)?;
    if run.failed().all(|test| alone.find(test).is_some_and(TestResult::passed)) {
        *on_old_code = alone;
        return Ok(run);
    }
    Ok(SuiteRun { pruned: run.pruned, ..bench.run_steadily(&order.for_whole_files(), &may_prune)? })
}

/// Without the `tests` check, the head runs only if an old test failed, or if data that tests are made from changed.
fn needs_head(suite: &Suite<'_, '_>, evidence: &ReplayEvidence, old_tests: &Order) -> bool {
    let is_too_slow = suite.session.context.request.run.results.is_some();
    evidence.old_on_new.failed().next().is_some() || matches!(old_tests.selection, Selection::All) && !is_too_slow
}

fn has_new_tests_to_try(evidence: &ReplayEvidence) -> bool {
    let adds_tests = evidence.edits.iter().any(|edit| edit.kind == EditKind::Added);
    adds_tests && evidence.changes_behaviour && !evidence.has_one_environment
}

fn on_old_code(suite: &Suite<'_, '_>) -> Result<Bench> {
    let session = suite.session;
    suite.bench("new tests on old code", &splice(session.context.change, session.base()?, session.head()?)?)
}

/// Finds out what the broken tests did on the base, what their successors do there, and which edits break them.
fn follow_up(
    suite: &Suite<'_, '_>,
    bench: &Bench,
    breaks: &[TestResult],
    new_tests: &Order,
    evidence: &mut ReplayEvidence,
) -> Result<()> {
    let change = suite.session.context.change;
    if suite.changed.iter().all(|path| change.role_of(path).is_test_side()) {
        // The old code is the new code.
        evidence.old_on_old = evidence.old_on_new.clone();
        evidence.new_on_old = evidence.head.clone();
        return Ok(());
    }
    if evidence.old_on_old.tests.is_empty() {
        evidence.old_on_old = suite.base_for(Check::Replay, breaks)?;
    }
    let passed_before = |test: &&TestResult| evidence.old_on_old.find(test).is_some_and(TestResult::passed);
    let regressions: Vec<TestResult> = breaks.iter().filter(passed_before).cloned().collect();
    // With the head's dependencies on both sides, only a test that passes on the old code says anything about it.
    if !evidence.has_one_environment || !regressions.is_empty() {
        evidence.new_on_old = Some(failures::run_new_tests(suite, &on_old_code(suite)?, new_tests)?);
    }
    let broken = failures::reach(suite, Side::Old, breaks.iter().map(|test| &test.path));
    evidence.causes = causes::find(suite, bench, regressions, &broken, new_tests, evidence.old_on_new.millis)?;
    let edited = evidence.edits.iter().filter_map(|edit| Some(&edit.new.as_ref()?.path));
    evidence.reach = [broken, failures::reach(suite, Side::New, edited)];
    Ok(())
}

fn refuse_unfinished(suite: &Suite<'_, '_>, evidence: &ReplayEvidence) -> Result<()> {
    let what = match &evidence.old_on_new.ending {
        Ending::Complete => return Ok(()),
        // The change replaced the runner that they need.
        Ending::Unable(_) if evidence.has_one_environment => return Ok(()),
        Ending::Unable(why) => format!("cannot run: {why}"),
        Ending::Early { detail, .. } => format!("did not finish: {detail}"),
        Ending::Stopped(cap) => cap.describe(&suite.session.host()?.caps),
    };
    Err(Error::new(format!("on the new code, the base's tests {what}"), "`patchgate doctor` shows how they are run."))
}
