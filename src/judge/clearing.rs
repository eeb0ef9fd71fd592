//! What running settles about an edited test whose old version still passes on the new code.

use super::replay::DOUBTS;
use crate::model::observation::Observations;
use crate::model::{BehaviourChange, Certainty, Finding, Report, Rule, Suspicion, TestId};

pub fn settle(observations: &Observations, report: &mut Report) {
    let replays = || observations.replay.iter().flat_map(|runs| &runs.projects).flat_map(|(_, evidence)| evidence);
    let still_passes = |test: &TestId| replays().any(|evidence| evidence.still_passes(test));
    let all = |tests: &[TestId], holds: &dyn Fn(&TestId) -> bool| !tests.is_empty() && tests.iter().all(holds);
    let is_cleared = |tests: &[TestId]| all(tests, &|test| still_passes(test) && keeps_its_kills(observations, test));

    // A row that gives way to another is a new input, which reading cannot tell from a removal.
    let edits = || observations.mutation.iter().flat_map(|it| &it.power).flat_map(|subject| &subject.edits);
    let has_swapped_rows = |test: &TestId| edits().any(|it| it.old.as_ref() == Some(test) && it.has_swapped_rows);
    let is_a_doubt =
        |it: &Finding| DOUBTS.contains(&it.rule) || it.rule == Rule::TestRemoved && all(&it.tests, &has_swapped_rows);

    report.findings.retain(|it| !(is_a_doubt(it) && it.confirmed_by.is_empty() && is_cleared(&it.tests)));
    let is_no_change = |it: &mut BehaviourChange| it.confirmed_by.is_empty() && all(&it.tests, &still_passes);
    let mut doubts: Vec<BehaviourChange> = report.behaviour_changes.extract_if(.., is_no_change).collect();
    doubts.retain(|change| !is_cleared(&change.tests));
    doubts.dedup_by(|a, b| a.tests == b.tests);
    report.add(doubts.into_iter().map(unaccounted));
}

/// Mutants of the code that it reaches were detected, and the head's suite misses none that the base's detects.
fn keeps_its_kills(observations: &Observations, test: &TestId) -> bool {
    let Some(mutation) = observations.mutation.as_ref().filter(|it| it.power_gaps.is_empty()) else { return false };
    let reached = || mutation.power.iter().filter(|it| it.edits.iter().any(|edit| edit.old.as_ref() == Some(test)));
    reached().any(|subject| subject.detected > 0) && reached().all(|subject| subject.lost.is_empty())
}

/// Reading took the edit for a behaviour change, and running shows that it is none.
fn unaccounted(change: BehaviourChange) -> Suspicion {
    let (rule, what) = match change.is_of_input {
        true => (Rule::InputChanged, "has another input"),
        false => (Rule::ExpectationChanged, "expects something else"),
    };
    let message = format!("`{}` {what}, though its old version still passes on the new code", change.test);
    let suspicion = rule.suspicion(change.path, message).symbol(change.test).before(change.before).after(change.after);
    Suspicion { line: change.line, tests: change.tests, ..suspicion.certainty(Certainty::Doubtful) }
}
