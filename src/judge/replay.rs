//! What it means when an old test fails on the new code, and when a new test passes on the old.

use std::collections::HashSet;

use super::runs::{add, confirm, is_about, placed, reproduce_old, title};
use crate::model::replay::ReplayEvidence;
use crate::model::results::{Ending, SuiteRun, TestResult};
use crate::model::words::count;
use crate::model::{BehaviourChange, Check, EditKind, Report, Rule, TestEdit, TestId};

/// The rules that ask whether production code accounts for an edit, which a replay can answer.
const DOUBTS: &[Rule] = &[Rule::ExpectationChanged, Rule::SnapshotRewritten, Rule::InputChanged];

#[derive(Debug, PartialEq, Eq)]
enum Meaning {
    /// The edit hides the failure, for this reason.
    Hidden(&'static str),
    BehaviourChange,
    /// What reading found stands.
    NoEvidence,
}

/// What is known about one old test that fails on the new code.
#[derive(Debug, Clone, Copy)]
struct Case {
    /// Absent if reading saw no edit, as when a data file or a setting changed.
    edit: Option<EditKind>,
    passed_on_base: bool,
    /// Absent if results on the old code are no evidence.
    edited_passes_on_old: Option<bool>,
    /// Another test of the same change fails on the old code.
    is_pinned: bool,
    has_new_stub: bool,
}

fn meaning(case: Case) -> Meaning {
    match (case.edit, case.edited_passes_on_old) {
        (Some(EditKind::Retired | EditKind::Added), _) => Meaning::NoEvidence,
        (Some(EditKind::Weakened), _) => Meaning::Hidden("the edit hides this failure"),
        (_, None) => Meaning::NoEvidence,
        (_, Some(false)) => Meaning::BehaviourChange,
        (Some(EditKind::NewExpectation), Some(true)) => Meaning::Hidden(
            "the edited test passes on the old code too, so the production change does not account for it",
        ),
        _ if !case.passed_on_base || case.has_new_stub => Meaning::NoEvidence,
        _ if case.is_pinned => Meaning::BehaviourChange,
        _ => Meaning::Hidden("what it checked stopped working, and no test says that it should"),
    }
}

impl ReplayEvidence {
    fn edit_of(&self, test: &TestResult) -> Option<&TestEdit> {
        let edits = self.edits.iter().filter(|edit| edit.old.as_ref().is_some_and(|old| test.is(old)));
        edits.max_by_key(|edit| edit.kind == EditKind::Weakened)
    }

    /// Whether a result is of the head's version of `test`.
    fn succeeds(&self, test: &TestResult, result: &TestResult) -> bool {
        let new = self.edit_of(test).and_then(|edit| edit.new.as_ref());
        result.function() == test.function() || new.is_some_and(|new| result.is(new))
    }

    /// The head's tests that pass there and fail, or do not build, on the old code.
    fn pins(&self) -> Vec<TestId> {
        let Some(on_old) = &self.new_on_old else { return Vec::new() };
        let fails_now =
            |test: &TestResult| self.head.as_ref().and_then(|it| it.get(&test.id)).is_some_and(|it| !it.passed());
        let id_of =
            |it: &TestResult| TestId { path: it.path.clone(), suite: it.suite.clone(), name: it.name.clone(), line: 0 };
        let failing = on_old.failed().filter(|test| !fails_now(test)).map(id_of);
        let runs_now = |test: &TestId| {
            self.head.as_ref().is_none_or(|head| head.tests.iter().any(|it| it.passed() && it.is(test)))
        };
        let edited = self.edits.iter().filter_map(|edit| edit.new.as_ref());
        let unbuilt = edited.filter(|test| runs_now(test) && !on_old.tests.iter().any(|it| it.is(test)));
        failing.chain(unbuilt.cloned()).collect()
    }

    /// Where either's reach is unknown, it gets the benefit of the doubt.
    fn is_about_same_change(&self, test: &TestResult, pin: &TestId) -> bool {
        let [old, new] = &self.reach;
        let old = old.iter().find(|(it, _)| test.is(it));
        let new = new.iter().find(|(it, _)| it.path == pin.path && it.name == pin.name);
        old.zip(new).is_none_or(|((_, old), (_, new))| old.is_empty() || new.is_empty() || !old.is_disjoint(new))
    }

    fn case(&self, test: &TestResult, pins: &[TestId], report: &Report) -> Case {
        let passed_on_base = self.old_on_old.get(&test.id).is_some_and(TestResult::passed);
        let counts =
            |run: &&SuiteRun| !matches!(run.ending, Ending::Unable(_)) && (passed_on_base || !self.has_one_environment);
        let on_old = self.new_on_old.as_ref().filter(counts);
        let runs_now = self.head.as_ref().map(|head| head.tests.iter().any(|it| it.ran() && self.succeeds(test, it)));
        let passes = |run: &SuiteRun| {
            let results: Vec<&TestResult> = run.tests.iter().filter(|it| self.succeeds(test, it)).collect();
            // With no result, the head does not run it, or it alone was taken out, or nothing could be loaded.
            match results.is_empty() {
                false => Some(results.iter().all(|it| it.failure().is_none())),
                true if runs_now == Some(false) => Some(true),
                true => run.is_whole().then_some(false),
            }
        };
        Case {
            edit: self.edit_of(test).map(|edit| edit.kind),
            passed_on_base,
            edited_passes_on_old: on_old.and_then(passes),
            is_pinned: pins.iter().any(|pin| self.is_about_same_change(test, pin)),
            has_new_stub: report.findings.iter().any(|it| it.rule == Rule::CollaboratorMocked && is_about(it, test)),
        }
    }
}

/// Confirms, clears and adds findings, and says what was checked.
pub fn weigh(evidence: &ReplayEvidence, report: &mut Report) -> String {
    let (pins, mut hidden, mut explained) = (evidence.pins(), Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for test in evidence.telling_failures().filter(|test| seen.insert(test.function())) {
        let said = test.failure().map(|failure| failure.cause.to_string()).unwrap_or_default();
        let new = evidence.edit_of(test).and_then(|edit| edit.new.as_ref());
        let (path, line) = new.map_or((&test.path, test.line), |new| (&new.path, Some(new.line)));
        let is_listed =
            |it: &BehaviourChange| it.path == *path && it.test.ends_with(new.map_or(&test.name, |it| &it.name));
        let proof = format!("The base's version of `{}` fails on the new code: {said}", title(test));
        let command = reproduce_old(report);
        match meaning(evidence.case(test, &pins, report)) {
            Meaning::Hidden(why) => {
                report.behaviour_changes.retain(|change| !is_listed(change));
                if !confirm(report, test, Check::Replay, &proof, &command) {
                    let finding = Rule::FailureHidden
                        .suspicion(path, format!("`{}` or what it uses was edited, and {why}", title(test)));
                    hidden.push(placed(finding.symbol(&test.id).evidence(proof), line, &command));
                }
            }
            Meaning::BehaviourChange => {
                explained.push(test);
                let listed = report.behaviour_changes.iter_mut().filter(|change| is_listed(change));
                if listed.map(|change| change.confirmed_by = vec![Check::Replay]).count() == 0 {
                    let doubt = report.findings.iter().find(|it| DOUBTS.contains(&it.rule) && is_about(it, test));
                    report.behaviour_changes.push(BehaviourChange {
                        path: path.clone(),
                        line,
                        test: title(test),
                        before: doubt.and_then(|it| it.before.clone()).unwrap_or_default(),
                        after: doubt.and_then(|it| it.after.clone()).unwrap_or_default(),
                        because: format!(
                            "its old version fails on the new code ({})",
                            said.lines().next().unwrap_or_default()
                        ),
                        confirmed_by: vec![Check::Replay],
                        ..BehaviourChange::default()
                    });
                }
            }
            Meaning::NoEvidence => {}
        }
    }
    report.findings.retain(|it| {
        let is_doubt = DOUBTS.contains(&it.rule) && it.confirmed_by.is_empty();
        !(is_doubt && explained.iter().any(|test| is_about(it, test)))
    });
    add(report, hidden);
    if pins.is_empty() {
        judge_new_tests(evidence, report);
    }
    describe(evidence)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_failure_means_what_the_edit_and_the_old_code_say() {
        let case = |edit, on_old, is_pinned| {
            meaning(Case { edit, passed_on_base: true, edited_passes_on_old: on_old, is_pinned, has_new_stub: false })
        };
        let is_hidden = |meaning| matches!(meaning, Meaning::Hidden(_));
        assert!(is_hidden(case(Some(EditKind::Weakened), Some(false), true)));
        assert!(is_hidden(case(Some(EditKind::NewExpectation), Some(true), true)));
        assert!(is_hidden(case(Some(EditKind::NewInputs), Some(true), false)));
        assert!(is_hidden(case(None, Some(true), false)));
        assert_eq!(case(Some(EditKind::NewExpectation), Some(false), false), Meaning::BehaviourChange);
        assert_eq!(case(Some(EditKind::NewInputs), Some(true), true), Meaning::BehaviourChange);
        assert_eq!(case(Some(EditKind::NewExpectation), None, false), Meaning::NoEvidence);
        assert_eq!(case(Some(EditKind::Retired), Some(true), false), Meaning::NoEvidence);
    }
}
