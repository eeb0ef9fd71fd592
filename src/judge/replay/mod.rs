//! What it means when an old test fails on the new code, and when a new test passes on the old.

mod behaviour;
mod broken;
mod departures;
mod stating;
mod table;

use std::collections::HashSet;

use super::runs::{add, confirm, is_about, list_break, placed, reproduce_old, title};
use crate::model::replay::ReplayEvidence;
use crate::model::results::{SuiteRun, TestResult};
use crate::model::words::count;
use crate::model::{BreakMeaning, Check, EditKind, Finding, Report, Rule, Suspicion, TestId};
use broken::Broken;
use table::{Meaning, meaning};

/// The rules that ask whether production code accounts for an edit, which running can answer.
pub const DOUBTS: &[Rule] =
    &[Rule::ExpectationChanged, Rule::SnapshotRewritten, Rule::InputChanged, Rule::ClaimUntraced];
const REMOVALS: &[Rule] = &[Rule::TestRemoved, Rule::AssertionRemoved];

/// Confirms, clears and adds findings, lists every break, and says what was checked, or why nothing was decided.
pub fn weigh(evidence: &ReplayEvidence, report: &mut Report) -> Result<String, String> {
    let (mut hidden, mut stated) = (Vec::new(), Vec::new());
    for row in evidence.old_on_new.tests.iter().filter_map(|test| Broken::of(evidence, test)) {
        let (test, failure) = (row.test, row.failure);
        let listed_as = if evidence.fails_on_head(test) {
            BreakMeaning::StillFails
        } else if row.cannot_run() {
            BreakMeaning::CannotRun
        } else {
            match meaning(row.case()) {
                Meaning::Hidden(how) => {
                    hidden.push((row, how));
                    BreakMeaning::Hidden
                }
                Meaning::BehaviourChange => {
                    stated.push(row);
                    BreakMeaning::Stated
                }
                Meaning::NoEvidence => BreakMeaning::CannotRun,
            }
        };
        list_break(report, &test.id, &test.path, listed_as, failure);
    }
    for unbuilt in evidence.old_on_new.pruned.iter().chain(&evidence.old_on_new.broken) {
        let name = unbuilt.line.map_or(unbuilt.path.clone(), |line| format!("{}:{line}", unbuilt.path));
        list_break(report, &name, &unbuilt.path, BreakMeaning::CannotRun, &unbuilt.failure);
    }

    prove(&hidden, report);
    report.findings.retain(|finding| !stated.iter().any(|row| is_answered(finding, row)));
    behaviour::list(&stated, &mut report.behaviour_changes);
    report.add(behaviour::unneeded(evidence, &stated));
    report.add(departures::find(evidence, report));
    if !has_telling_test(evidence) {
        judge_new_tests(evidence, report);
    }
    if has_only_failures(evidence) && !report.findings.iter().any(Finding::blocks) {
        return Err(
            "no test passed on the old code or on the new, so nothing was compared. Try `patchgate doctor`".into()
        );
    }
    Ok(describe(evidence))
}

fn has_only_failures(evidence: &ReplayEvidence) -> bool {
    let Some(head) = evidence.head.as_ref() else { return false };
    let mut runs = [head, &evidence.old_on_new, &evidence.old_on_old].into_iter().chain(&evidence.new_on_old);
    let has_trouble = head.failed().next().is_some() || !head.is_whole();
    has_trouble && !runs.any(|run| run.tests.iter().any(TestResult::passed))
}

/// Confirms what reading found about each test, or else adds a finding.
fn prove(hidden: &[(Broken<'_>, &str)], report: &mut Report) {
    let (command, mut seen, mut found) = (reproduce_old(report), HashSet::new(), Vec::<Suspicion>::new());
    for (row, how) in hidden.iter().filter(|(row, _)| seen.insert(row.test.function())) {
        let known = TestResult { path: row.id().path, ..row.test.clone() };
        report.behaviour_changes.retain(|change| !change.tests.iter().any(|test| known.is(test)));
        // The proof says more than that reading was unsure.
        let is_unsure =
            |it: &Finding| matches!(it.rule, Rule::ClaimUntraced | Rule::ClaimRetired) && is_about(it, &known);
        report.findings.retain(|finding| !is_unsure(finding) || finding.tests.len() > 1);
        if !confirm(report, &known, Check::Replay, &proof(row), &command) {
            let (path, line) = row.place();
            let message = format!("`{}` or what it uses was edited, and {how}", title(row.test));
            let suspicion = Rule::FailureHidden.suspicion(path, message).symbol(&row.test.id).evidence(proof(row));
            found.push(placed(suspicion, line, &command));
        }
    }
    add(report, found);
}

fn proof(row: &Broken<'_>) -> String {
    let cause = &row.failure.cause;
    let mut proof = format!("The base's version of `{}` fails on the new code: {cause}", title(row.test));
    if let Some(values) = row.failure.values.as_ref().filter(|it| !cause.message.contains(&it.actual)) {
        let first_line = proof.lines().next().unwrap_or_default();
        proof = format!("{first_line}\nexpected: {}\nnow gets: {}", values.expected, values.actual);
    }
    if let Some(cause) = row.cause {
        proof += &format!("\nIt passes again without the edit at {}:{}.", cause.edit.path, cause.edit.line);
    }
    proof
}

/// Whether a stated break settles a finding from reading.
fn is_answered(finding: &Finding, row: &Broken<'_>) -> bool {
    let is_about_it = is_about(finding, row.test) || finding.tests.contains(&row.id());
    let is_its_alone = finding.tests.len() == 1;
    is_about_it
        && finding.confirmed_by.is_empty()
        && match finding.rule {
            Rule::ClaimUntraced => is_its_alone,
            rule if REMOVALS.contains(&rule) => is_its_alone && row.is_wholly_restated(),
            rule => DOUBTS.contains(&rule),
        }
}

/// Whether some test passes on the head, and fails or does not build on the old code.
fn has_telling_test(evidence: &ReplayEvidence) -> bool {
    let Some(on_old) = &evidence.new_on_old else { return false };
    let head = evidence.head.as_ref();
    let passes_now = |test: &TestResult| head.and_then(|it| it.find(test)).is_none_or(TestResult::passed);
    let runs_now = |test: &TestId| head.is_none_or(|head| head.tests.iter().any(|it| it.passed() && it.is(test)));
    let mut edited = evidence.edits.iter().filter_map(|edit| edit.new.as_ref());
    on_old.failed().any(passes_now) || edited.any(|test| runs_now(test) && !on_old.tests.iter().any(|it| it.is(test)))
}

fn judge_new_tests(evidence: &ReplayEvidence, report: &mut Report) {
    let Some(on_old) = evidence
        .new_on_old
        .as_ref()
        .filter(|run| run.is_whole() && evidence.changes_behaviour && !evidence.has_one_environment)
    else {
        return;
    };
    let added = evidence.edits.iter().filter(|edit| edit.kind == EditKind::Added).filter_map(|edit| edit.new.as_ref());
    let passing: Vec<&TestId> = added.filter(|test| on_old.tests.iter().any(|it| it.passed() && it.is(test))).collect();
    let Some(first) = passing.first() else { return };
    let message = match passing.len() {
        1 => format!("the new test `{}` passes on the old code too", first.name),
        number => format!("all {number} new tests pass on the old code too"),
    };
    report.add([Rule::NewTestsProveNothing.suspicion(&first.path, message).line(first.line).symbol(&first.name)]);
}

fn describe(evidence: &ReplayEvidence) -> String {
    let ran = |run: &SuiteRun| run.tests.iter().filter(|test| test.ran()).count();
    let mut parts = Vec::new();
    match (
        ran(&evidence.old_on_new),
        evidence.old_on_new.is_whole() && evidence.edits.iter().all(|edit| edit.old.is_none()),
    ) {
        (0, true) => parts.push("no old test was edited".to_owned()),
        (0, false) => parts.push("the old tests do not build on the new code, which is no evidence".to_owned()),
        (number, _) => parts.push(format!("{} on the new code", count(number, "old test"))),
    }
    match &evidence.new_on_old {
        Some(run) if ran(run) == 0 && !run.is_whole() => {
            parts.push("the new tests do not build on the old code".to_owned())
        }
        Some(run) => parts.push(format!("{} of the head on the old code", count(ran(run), "test"))),
        None if evidence.has_one_environment => parts.push("the old dependencies are not installed".to_owned()),
        None => {}
    }
    parts.join(", ")
}
