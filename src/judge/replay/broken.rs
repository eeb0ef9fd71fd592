//! One row of a test of the base that fails on the new code, and what the change did to it.

use super::table::{Case, OnBase, Treatment};
use crate::model::replay::{Cause, ReplayEvidence};
use crate::model::results::{Failure, TestResult};
use crate::model::{Fate, Retirement, TestEdit, TestId};

pub struct Broken<'e> {
    pub evidence: &'e ReplayEvidence,
    pub test: &'e TestResult,
    pub failure: &'e Failure,
    /// Absent if reading saw no edit, as when a data file or a setting changed.
    pub edit: Option<&'e TestEdit>,
    pub cause: Option<&'e Cause>,
}

impl<'e> Broken<'e> {
    pub fn of(evidence: &'e ReplayEvidence, test: &'e TestResult) -> Option<Self> {
        let cause = evidence.causes.iter().find(|cause| cause.breaks.contains(&test.id));
        Some(Self { evidence, test, failure: test.failure()?, edit: edit_of(evidence, test), cause })
    }

    pub fn case(&self) -> Case {
        Case { on_base: self.on_base(), treatment: self.treatment(), stated: self.stated() }
    }

    /// The test as reading knows it, or else as the runner does.
    pub fn id(&self) -> TestId {
        let TestResult { path, suite, name, line, .. } = self.test.clone();
        self.edit.and_then(|edit| edit.old.clone()).unwrap_or(TestId { path, suite, name, line: line.unwrap_or(0) })
    }

    /// Where the head has the test, or else where the base had it.
    pub fn place(&self) -> (&str, Option<u32>) {
        match self.edit.and_then(|edit| edit.new.as_ref().or(edit.old.as_ref())) {
            Some(test) => (&test.path, Some(test.line)),
            None => (&self.test.path, self.test.line),
        }
    }

    pub fn has(&self, fate: Fate) -> bool {
        self.edit.is_some_and(|edit| edit.has(fate))
    }

    /// A test of an error catches the complaint that its subject is gone, and fails on an assertion about it.
    pub fn cannot_run(&self) -> bool {
        let misses_its_subject =
            self.has(Fate::Retired(Retirement::Symbol)) && self.evidence.interface.is_named_in(self.failure);
        misses_its_subject || self.evidence.cannot_run(self.failure)
    }

    fn on_base(&self) -> OnBase {
        match self.evidence.old_on_old.find(self.test).and_then(TestResult::failure) {
            // The base ran with the head's dependencies, so its failure may be the change's doing.
            Some(_) if self.evidence.has_one_environment => OnBase::Passed,
            Some(failure) if failure.is_mismatch || failure.is_wanting() => OnBase::CouldNotRun,
            Some(_) => OnBase::Failed,
            None => OnBase::Passed,
        }
    }

    fn fails_in_stubbed_newcomer(&self) -> bool {
        let Some((path, line)) = self.failure.cause.path.as_ref().zip(self.failure.cause.line) else { return false };
        self.edit.iter().flat_map(|edit| &edit.stubbed_newcomers).any(|it| it.0 == *path && it.1.contains(&line))
    }

    fn treatment(&self) -> Treatment {
        if self.has(Fate::Weakened) {
            Treatment::Weakened
        } else if self.edit.is_some_and(|edit| edit.stubs_changed_code) {
            Treatment::Stubbed
        } else if self.has(Fate::Deleted) {
            Treatment::Deleted
        } else if self.fails_in_stubbed_newcomer() {
            Treatment::StubbedNewcomer
        } else if self.has(Fate::Retired(Retirement::Key)) || self.has(Fate::Retired(Retirement::Symbol)) {
            Treatment::Retired
        } else if self.has(Fate::Retired(Retirement::Wording)) && !self.has(Fate::NewExpectation) {
            // A message goes with the check that gave it, whether or not that was meant.
            Treatment::Deleted
        } else {
            Treatment::Edited
        }
    }
}

/// By its file and title or, where the runner puts it under another file, by a title that only one edit has.
pub fn edit_of<'e>(evidence: &'e ReplayEvidence, test: &TestResult) -> Option<&'e TestEdit> {
    let with = |fits: &dyn Fn(&TestId) -> bool| -> Vec<&'e TestEdit> {
        evidence.edits.iter().filter(|edit| edit.old.as_ref().is_some_and(fits)).collect()
    };
    with(&|old| test.is(old)).into_iter().max_by_key(|edit| edit.kind).or_else(|| {
        let is_in_its_file = |old: &TestId| test.failure().is_some_and(|it| it.cause.path.as_ref() == Some(&old.path));
        with(&|old| {
            test.is_titled(&old.suite, &old.name) && (is_in_its_file(old) || is_loaded_by_another(evidence, old))
        })
        .pop()
    })
}

fn is_loaded_by_another(evidence: &ReplayEvidence, test: &TestId) -> bool {
    evidence.old_on_new.tests.iter().all(|result| result.path != test.path)
}
