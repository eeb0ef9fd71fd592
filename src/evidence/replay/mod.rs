//! The `replay` check: the base's tests on the head's code, and the head's tests on the base's.

use std::collections::BTreeSet;

use super::runner::{Order, Selection};
use super::suite::Suite;
use super::trees::layout::Layout;
use super::trees::splice::splice;
use crate::change::path::is_within;
use crate::change::{Role, Side};
use crate::config::run::RunnerKind;
use crate::error::{Error, Result};
use crate::facts::Language;
use crate::model::replay::{Reach, ReplayEvidence};
use crate::model::results::{Ending, SuiteRun, TestResult};
use crate::model::{Check, EditKind, TestEdit, TestId};

/// Beyond this many tests, reach counts as unknown.
const MAX_TRACED: usize = 500;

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
    let mut evidence = ReplayEvidence {
        has_one_environment: suite.has_one_environment()?,
        head: session.head_run(project),
        old_on_new: SuiteRun::default(),
        old_on_old: SuiteRun::default(),
        new_on_old: None,
        changes_behaviour: (context.comparison.symbol_changes().iter())
            .any(|change| is_ours(&change.path) && change.old.is_some() && change.new.is_some()),
        edits,
        reach: Default::default(),
    };
    let has_new_code = suite.changed.iter().any(|path| !context.change.role_of(path).is_test_side());
    let is_test_file = |path: &str| suite.is_test_file(path);

    if !only_adds_tests(suite, &swapped, &old_tests_on_new_code, &evidence.edits)? {
        let order = Order::new(Check::Replay, selection(suite, Side::Old, &swapped, &evidence.edits)?);
        let bench = suite.bench("old tests on new code", &old_tests_on_new_code)?;
        evidence.old_on_new = bench.run_steadily(&order, &is_test_file)?;
    }
    refuse_unfinished(suite, &evidence)?;
    let failed: Vec<TestResult> = evidence.telling_failures().cloned().collect();
    if !failed.is_empty() {
        evidence.old_on_old =
            if has_new_code { suite.base_for(Check::Replay, &failed)? } else { evidence.old_on_new.clone() };
    }
    let adds_tests = evidence.edits.iter().any(|edit| edit.kind == EditKind::Added);
    // With the head's dependencies on both sides, only a test that passes on the old code says anything about it.
    let is_comparable = |test: &TestResult| {
        !evidence.has_one_environment || evidence.old_on_old.get(&test.id).is_some_and(TestResult::passed)
    };
    if failed.iter().any(is_comparable) || adds_tests && evidence.changes_behaviour && !evidence.has_one_environment {
        let order = Order::new(Check::Replay, selection(suite, Side::New, &swapped, &evidence.edits)?);
        let bench = suite.bench("new tests on old code", &splice(context.change, base, head)?)?;
        // That a new test does not build on the old code is all there is to know about it.
        let run = if failed.is_empty() { bench.run(&order) } else { bench.run_what_builds(&order, &is_test_file) };
        evidence.new_on_old = Some(run?);
    }
    if !failed.is_empty() {
        let on_old = evidence.new_on_old.iter().flat_map(SuiteRun::failed).map(|test| &test.path);
        let edited = evidence.edits.iter().filter_map(|edit| Some(&edit.new.as_ref()?.path));
        evidence.reach = [
            reach(suite, Side::Old, failed.iter().map(|test| &test.path)),
            reach(suite, Side::New, on_old.chain(edited)),
        ];
    }
    Ok(Some(evidence))
}

/// The changed symbols that each test in these files reaches.
fn reach<'p>(suite: &Suite<'_, '_>, side: Side, paths: impl Iterator<Item = &'p String>) -> Reach {
    let comparison = suite.session.context.comparison;
    let symbols = comparison
        .symbol_changes()
        .iter()
        .flat_map(|it| it.old.iter().chain(&it.new).map(|symbol| (&it.path, &symbol.name)));
    let changed: BTreeSet<(&String, &String)> = symbols.collect();
    let tests = paths.collect::<BTreeSet<_>>().into_iter().flat_map(|path| comparison.tests_in(side, path));
    let with_reach = |test: TestId| {
        let reached = comparison.reached_by(side, &test).into_iter().map(|(path, symbol)| (path, symbol.name));
        (test, reached.filter(|(path, name)| changed.contains(&(path, name))).collect())
    };
    tests.take(MAX_TRACED).map(with_reach).collect()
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

/// The files whose tests the change touches. Any test could use a helper, a data file or a setting.
fn selection(suite: &Suite<'_, '_>, side: Side, swapped: &[String], edits: &[TestEdit]) -> Result<Selection> {
    let context = suite.session.context;
    let holds_tests = |path: &String| {
        let is_inline = Language::of(path) == Some(Language::Rust) && context.change.role_of(path) == Role::Production;
        is_inline || [Side::Old, Side::New].into_iter().any(|side| !context.comparison.tests_in(side, path).is_empty())
    };
    if !swapped.iter().all(holds_tests) {
        return Ok(Selection::All);
    }
    let touched = edits.iter().filter_map(|edit| if side == Side::Old { &edit.old } else { &edit.new }.as_ref());
    let paths: BTreeSet<&String> = touched.map(|test| &test.path).chain(swapped).collect();
    let layout = if side == Side::Old { suite.session.base()? } else { suite.session.head()? };
    // All of a Go package's test files are one program, so a new one bears on the old ones.
    let is_there = |path: &&String| layout.has(path) || suite.project.runner == RunnerKind::Go;
    Ok(Selection::Files(paths.into_iter().filter(is_there).cloned().collect()))
}

/// If the change only adds whole test functions, the head's own run was the base's tests on the new code.
fn only_adds_tests(suite: &Suite<'_, '_>, swapped: &[String], old: &Layout<'_>, edits: &[TestEdit]) -> Result<bool> {
    let (comparison, head) = (suite.session.context.comparison, suite.session.head()?);
    let is_addition = |path: &String| {
        let (Some(facts), Some(text)) = (comparison.facts(Side::New, path), head.text(path)) else { return false };
        let is_added = |symbol: &&crate::facts::Symbol| {
            edits.iter().filter_map(|edit| edit.new.as_ref()).any(|it| it.path == *path && it.name == symbol.name)
        };
        let added: Vec<_> = facts.symbols.iter().filter(is_added).map(|symbol| &symbol.lines).collect();
        let is_kept = |(number, line): &(u32, &str)| {
            !added.iter().any(|lines| lines.contains(number)) && !matches!(line.trim(), "" | "#[test]")
        };
        let rest: String = (1..).zip(text.lines()).filter(is_kept).map(|(_, line)| format!("{line}\n")).collect();
        let before = old.text(path).unwrap_or_default();
        let before: String =
            before.lines().filter(|it| !matches!(it.trim(), "" | "#[test]")).map(|it| format!("{it}\n")).collect();
        before == rest
    };
    // Only where a replay costs a build. Elsewhere it is cheap, and a new test can patch what the old ones use.
    Ok(suite.project.runner == RunnerKind::Cargo
        && suite.session.head_run(suite.project).is_some()
        && edits.iter().all(|edit| edit.kind == EditKind::Added)
        && swapped.iter().all(is_addition))
}
