//! What the base's tests did on the head's code, and the head's tests on the base's.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::results::{SuiteRun, TestResult};
use super::run::FailureClass;
use super::{TestEdit, TestId};

/// Tests, each with the paths and names of the changed symbols that it reaches.
pub type Reach = Vec<(TestId, BTreeSet<(String, String)>)>;

pub struct ReplayEvidence {
    pub edits: Vec<TestEdit>,
    pub head: Option<Rc<SuiteRun>>,
    pub old_on_new: SuiteRun,
    /// At least the tests that fail in `old_on_new`.
    pub old_on_old: SuiteRun,
    /// Absent if it was not needed, or would be no evidence.
    pub new_on_old: Option<SuiteRun>,
    /// Of the base's failing tests, and of the head's.
    pub reach: [Reach; 2],
    pub has_one_environment: bool,
    /// Existing production code changed in meaning.
    pub changes_behaviour: bool,
}

impl ReplayEvidence {
    /// The old tests that fail on the new code for what it does, and that the head's own run does not report.
    pub fn telling_failures(&self) -> impl Iterator<Item = &TestResult> {
        self.old_on_new.tests.iter().filter(|test| {
            let is_reported =
                self.head.as_ref().and_then(|head| head.get(&test.id)).is_some_and(|it| it.failure().is_some());
            !is_reported
                && test.failure().is_some_and(|it| !it.is_mismatch && it.cause.class != FailureClass::Environment)
        })
    }
}
