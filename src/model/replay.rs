//! What the base's tests did on the head's code, and the head's tests on the base's.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::results::{Failure, SuiteRun, TestResult};
use super::{CodeEdit, TestEdit, TestId};

/// Tests, each with the paths and names of the changed symbols that it reaches.
pub type Reach = Vec<(TestId, BTreeSet<(String, String)>)>;

#[derive(Default, Serialize, Deserialize)]
pub struct ReplayEvidence {
    pub edits: Vec<TestEdit>,
    /// At least the touched tests. Absent if no comparison needed it.
    pub head: Option<SuiteRun>,
    pub old_on_new: SuiteRun,
    /// At least the tests that fail in `old_on_new`.
    pub old_on_old: SuiteRun,
    /// Absent if it was not needed, or would be no evidence.
    pub new_on_old: Option<SuiteRun>,
    pub causes: Vec<Cause>,
    /// The statement at which each of the base's tests fails, by the test's id.
    pub statements: BTreeMap<String, String>,
    /// Of the base's failing tests, and of the head's.
    pub reach: [Reach; 2],
    pub interface: Interface,
    /// The lines that the change adds to tests and their data.
    pub added_test_text: String,
    pub has_one_environment: bool,
    /// Existing production code changed in meaning.
    pub changes_behaviour: bool,
}

/// A production edit without which some of the base's tests pass again.
#[derive(Serialize, Deserialize)]
pub struct Cause {
    pub edit: CodeEdit,
    /// The ids of those tests.
    pub breaks: BTreeSet<String>,
    /// The head's touched tests, on the head's code without that edit.
    pub without_it: SuiteRun,
}

/// The names by which a failure can show that a test no longer fits the code.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Interface {
    /// What was removed, renamed or moved, or takes other parameters.
    pub changed: BTreeSet<String>,
    /// What changed code now asks of the objects that it is given, which an old double may lack.
    pub demanded: BTreeSet<String>,
}

/// What runners call a value that is not there.
const NOTHING: &[&str] = &["NoneType", "undefined", "null"];

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !matches!(it, '_' | '$'))
}

impl Interface {
    pub fn is_named_in(&self, failure: &Failure) -> bool {
        let texts = failure.values.iter().map(|it| &it.actual).chain([&failure.cause.message]);
        texts.flat_map(|text| names_in(text)).any(|name| self.changed.contains(name))
    }

    /// Whether the failure is about the way in which the test calls its subject, and not about a result. The kind of
    /// error alone does not show that, since a wrong result raises the same kinds.
    pub fn explains(&self, failure: &Failure) -> bool {
        let words = || names_in(&failure.cause.message);
        let got_nothing = words().any(|word| NOTHING.contains(&word));
        let is_named = |word: &str| self.changed.contains(word) || !got_nothing && self.demanded.contains(word);
        let is_quoted = |text: &String| text.trim().contains(' ') && failure.cause.message.contains(text);
        failure.is_mismatch && (words().any(is_named) || self.demanded.iter().any(is_quoted))
    }
}

impl ReplayEvidence {
    pub fn cannot_run(&self, failure: &Failure) -> bool {
        failure.is_wanting() || self.interface.explains(failure)
    }

    pub fn fails_on_head(&self, test: &TestResult) -> bool {
        self.head.as_ref().and_then(|head| head.find(test)).is_some_and(|it| it.failure().is_some())
    }

    /// The old tests that fail on the new code for what it does, and that the head's own run does not report.
    pub fn telling_failures(&self) -> impl Iterator<Item = &TestResult> {
        let is_telling = |test: &&TestResult| test.failure().is_some_and(|it| !self.cannot_run(it));
        self.old_on_new.failed().filter(is_telling).filter(|test| !self.fails_on_head(test))
    }

    /// Whether the base's version of a test ran on the new code, and passed in every row.
    pub fn still_passes(&self, test: &TestId) -> bool {
        let rows = || self.old_on_new.tests.iter().filter(|result| result.is(test));
        rows().any(TestResult::passed) && rows().all(|row| row.failure().is_none())
    }
}
