//! Whether a test of the head states the result that a broken test now gets.

use super::broken::Broken;
use super::table::Stated;
use crate::model::results::{Ending, Failure, SuiteRun, TestResult};
use crate::model::{Fate, Loss, Sketch, TestEdit, TestId};

/// Results by which code turns an input down without raising an error.
const REFUSALS: &[&str] = &["None", "null", "nil", "<nil>", "undefined", "False", "false"];

impl<'e> Broken<'e> {
    pub fn stated(&self) -> Stated {
        let telling = || self.evidence.edits.iter().filter(|edit| self.depends_on_the_change(edit));
        if telling().any(|edit| self.is_restated_by(edit)) || self.is_restated_in_place() {
            Stated::ForTheSameInput
        } else if telling().any(|edit| edit.has(Fate::NewExpectation) && self.is_about_the_same_code(edit)) {
            Stated::ForTheSameCode
        } else {
            Stated::No
        }
    }

    /// Whether the head says something new about the input of each claim that it deleted from this test.
    pub fn is_wholly_restated(&self) -> bool {
        let new_claims = || self.evidence.edits.iter().flat_map(|edit| &edit.new_claims);
        let deleted: Vec<&Loss> = self.losses().filter(|loss| loss.fate == Fate::Deleted).collect();
        deleted.len() <= 1 || deleted.iter().all(|loss| new_claims().any(|claim| has_input_of(claim, loss)))
    }

    fn losses(&self) -> impl Iterator<Item = &'e Loss> {
        self.edit.into_iter().flat_map(|edit| edit.losses.iter().chain(&edit.withdrawn_steps))
    }

    /// The head's rows of a test that pass there, and not without the change.
    fn telling_rows(&self, is_its_row: impl Fn(&TestResult) -> bool) -> impl Iterator<Item = &'e TestResult> {
        let rows = self.evidence.head.iter().flat_map(|head| &head.tests).filter(move |row| is_its_row(row));
        rows.filter(|row| {
            row.passed() && !self.runs_without_the_change().any(|run| run.find(row).is_some_and(TestResult::passed))
        })
    }

    /// The head's tests without the edit that breaks this one, and on all of the old code.
    fn runs_without_the_change(&self) -> impl Iterator<Item = &'e SuiteRun> {
        let evidence = self.evidence;
        let has_old_environment =
            !evidence.has_one_environment || evidence.old_on_old.find(self.test).is_some_and(TestResult::passed);
        let on_old_code = evidence.new_on_old.iter().filter(move |_| has_old_environment);
        self.cause
            .map(|cause| &cause.without_it)
            .into_iter()
            .chain(on_old_code)
            .filter(|run| !matches!(run.ending, Ending::Unable(_)))
    }

    fn rows_of(&self, edit: &'e TestEdit) -> impl Iterator<Item = &'e TestResult> {
        let is_under_its_file =
            |test: &TestId| self.evidence.head.iter().flat_map(|it| &it.tests).any(|row| row.path == test.path);
        let by_title = edit.new.as_ref().is_some_and(|test| !is_under_its_file(test));
        self.telling_rows(move |row| {
            edit.new.as_ref().is_some_and(|test| row.is(test) || by_title && row.is_titled(&test.suite, &test.name))
        })
    }

    fn depends_on_the_change(&self, edit: &'e TestEdit) -> bool {
        self.rows_of(edit).next().is_some()
    }

    fn failure_without_the_change(&self, row: &TestResult) -> Option<&'e Failure> {
        self.runs_without_the_change().find_map(|run| run.find(row)?.failure())
    }

    fn is_restated_by(&self, edit: &'e TestEdit) -> bool {
        let has_its_input = |claim: &Sketch| self.losses().any(|loss| has_input_of(claim, loss));
        let expects_its_error = |claim: &Sketch| {
            self.now_gets_error_of(claim) && self.rows_of(edit).any(|row| self.is_error_new(row, claim))
        };
        edit.new_claims.iter().any(|claim| has_its_input(claim) || expects_its_error(claim))
            || self.rows_of(edit).any(|row| self.now_gets_refusal_of(row))
            || self.gave_its_values_to(edit)
    }

    /// Where claims cannot be compared, the values that left the broken test must all have arrived in the other.
    fn gave_its_values_to(&self, other: &TestEdit) -> bool {
        let Some(own) = self.edit else { return false };
        let is_understood = !own.losses.is_empty()
            && own.losses.iter().all(|loss| loss.claim.is_understood)
            && other.new_claims.iter().all(|claim| claim.is_understood);
        let was_expected = |value: &&String| {
            self.failure.values.as_ref().is_some_and(|it| it.expected.trim_matches(['"', '\'']) == *value)
        };
        let mut inputs = own.values_lost.iter().filter(|value| !was_expected(value)).peekable();
        !is_understood && inputs.peek().is_some() && inputs.all(|value| other.values_gained.contains(value))
    }

    fn now_gets_error_of(&self, claim: &Sketch) -> bool {
        let Some(error) = &claim.error else { return false };
        if error.signs.is_empty() {
            return self.failure.values.is_none() || self.losses().any(|loss| loss.claim.expects_success);
        }
        error.signs.iter().any(|sign| self.failure.cause.message.contains(sign))
    }

    /// A test of a feature often checks that some input is still refused, as it always was. So it must be the claim
    /// about the error that fails without the change. Only a message is telling enough where that cannot be seen.
    fn is_error_new(&self, row: &TestResult, claim: &Sketch) -> bool {
        let fails_there = |failure: &Failure| claim.is_at(&failure.cause);
        let has_message = claim.error.as_ref().is_some_and(|error| error.has_message);
        let shares_a_call =
            |loss: &Loss| loss.claim.calls.iter().any(|old| claim.calls.iter().any(|new| new.0 == old.0));
        match (self.cause.and_then(|cause| cause.without_it.find(row)?.failure()), self.failure_without_the_change(row))
        {
            (Some(without_the_edit), _) => fails_there(without_the_edit),
            (None, Some(on_old_code)) => has_message || fails_there(on_old_code),
            (None, None) => has_message || self.losses().any(shares_a_call),
        }
    }

    /// Without the very edit that breaks this test, `row` fails for want of the refusal that this one now gets.
    fn now_gets_refusal_of(&self, row: &TestResult) -> bool {
        let its = self.cause.and_then(|cause| cause.without_it.find(row)?.failure()?.values.as_ref());
        let ours = self.failure.values.as_ref().filter(|values| REFUSALS.contains(&&*values.actual));
        its.zip(ours).is_some_and(|(its, ours)| its.expected == ours.actual)
    }

    /// The test itself now needs the new result, which running can show where reading cannot.
    fn is_restated_in_place(&self) -> bool {
        let (test, new) = (self.test, self.edit.and_then(|edit| edit.new.as_ref()));
        let same_row = self.evidence.head.as_ref().and_then(|head| head.find(test));
        let succeeds = |row: &TestResult| match same_row {
            Some(same) => row.id == same.id,
            None => row.function() == test.function() || new.is_some_and(|new| row.is(new)),
        };
        let is_eased = self.has(Fate::NewInput) || self.has(Fate::Deleted);
        self.telling_rows(succeeds)
            .any(|row| if is_eased { self.is_mirrored_by(row) } else { !self.is_about_another_result(row) })
    }

    /// Without the change, `row` gets what the broken test expects and expects what that now gets. Any two truth
    /// values would.
    fn is_mirrored_by(&self, row: &TestResult) -> bool {
        let its = self.failure_without_the_change(row).and_then(|failure| failure.values.as_ref());
        let ours = self.failure.values.as_ref().filter(|it| !["true", "false"].contains(&&*it.actual.to_lowercase()));
        its.zip(ours).is_some_and(|(its, ours)| *its == ours.swapped())
    }

    /// A check of something else, in the same test, is what fails without the change.
    fn is_about_another_result(&self, row: &TestResult) -> bool {
        let its = self.failure_without_the_change(row).and_then(|failure| failure.values.as_ref());
        let Some((its, ours)) = its.zip(self.failure.values.as_ref()) else { return false };
        let is_spelled_out = self.evidence.added_test_text.contains(ours.actual.trim_matches(['"', '\'', '…']));
        *its != ours.swapped() && its != ours && !is_spelled_out
    }

    /// Where either's reach is unknown, it gets the benefit of the doubt.
    fn is_about_the_same_code(&self, edit: &TestEdit) -> bool {
        let [old, new] = &self.evidence.reach;
        let old = old.iter().find(|(it, _)| self.test.is(it));
        let new = new.iter().find(|(it, _)| edit.new.as_ref() == Some(it));
        old.zip(new).is_none_or(|((_, old), (_, new))| old.is_empty() || new.is_empty() || !old.is_disjoint(new))
    }
}

/// The same call, with no further argument or option, is given what the broken test was.
fn has_input_of(claim: &Sketch, loss: &Loss) -> bool {
    let (old, new) = (&loss.claim.calls, &claim.calls);
    let is_same_call = old.is_empty() == new.is_empty() && (old.is_subset(new) || new.is_subset(old));
    let has_data = if loss.withdrawn.is_empty() {
        claim.input == loss.claim.input && claim.data == loss.claim.data
    } else {
        loss.withdrawn.is_subset(&claim.data)
    };
    is_same_call && has_data
}
