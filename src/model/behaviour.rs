//! The parts of a report that tell how the code's behaviour changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Check, TestId};

/// A changed expectation that a production change accounts for. It is what a reviewer must read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BehaviourChange {
    pub path: String,
    pub line: Option<u32>,
    /// The test's name, or the snapshot's.
    pub test: String,
    /// The test's source on each side, cut where the two differ. Empty if reading saw no edit.
    pub before: String,
    pub after: String,
    /// The change that was accepted as its cause.
    pub because: String,
    pub confirmed_by: Vec<Check>,
    /// The call whose result changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// What the base's test expects, cut where it differs from `new_result`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_result: Option<String>,
    /// What the new code gives or, if nothing ran, what the head's test expects. Where the runner does not tell the two
    /// results apart, this is its whole message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_result: Option<String>,
    /// The production edit without which the base's test passes again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<CodeEdit>,
    /// A hash of the test and its values, and not of its line or its cause.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fingerprint: String,
    /// The reason that the author gives in a `Behaviour-change:` line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<String>,
    /// The id of the finding that asks for its declaration or approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// The base's tests that it is about.
    #[serde(skip)]
    pub tests: Vec<TestId>,
    /// Hashed into the fingerprint, so that a change beyond where the texts were cut gives another.
    #[serde(skip)]
    pub bound_to: String,
    /// Only what the test gives its subject changed.
    #[serde(skip)]
    pub is_of_input: bool,
}

impl BehaviourChange {
    pub fn location(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// Neighbouring changed lines of production code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CodeEdit {
    pub path: String,
    pub line: u32,
    pub before: String,
    pub after: String,
}

impl CodeEdit {
    pub fn location(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }
}

/// A test of the base that fails on the new code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Break {
    /// The runner's name for the test, or the path of a file that does not load.
    pub test: String,
    pub path: String,
    pub meaning: BreakMeaning,
    /// The first lines of its failure.
    pub failure: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BreakMeaning {
    /// The change to the tests hides it. A finding says how.
    Hidden,
    /// It fails in the head's own suite too.
    StillFails,
    /// A test states the new result. It is among the behaviour changes.
    Stated,
    /// It cannot build, import or call its subject, or lacks a service, so it says nothing about behaviour.
    CannotRun,
}

impl BreakMeaning {
    /// A break of any other meaning is in the verdict as a finding or a behaviour change.
    pub fn is_listed_apart(self) -> bool {
        matches!(self, Self::StillFails | Self::CannotRun)
    }
}
