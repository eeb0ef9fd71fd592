//! The types that the stages hand to each other, and the report that they end in. It imports no other folder.

mod behaviour;
mod consent;
pub mod contrast;
mod declaration;
mod edit;
mod file;
mod finding;
pub mod guidance;
mod likeness;
pub mod lineage;
pub mod mutation;
pub mod observation;
mod reading;
pub mod replay;
pub mod results;
pub mod review;
mod rule;
pub mod run;
pub mod secrets;
mod suspicion;
pub mod words;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use behaviour::{BehaviourChange, Break, BreakMeaning, CodeEdit};
pub use consent::{BehaviourMode, BehaviourTerms};
pub use declaration::Declaration;
pub use edit::{EditKind, ExpectedError, Fate, Loss, Retirement, Sketch, TestEdit, TestId};
pub use file::{FileStatus, FileSummary, Role};
pub use finding::{Finding, Severity};
pub use reading::{Examination, Progress, Reading, Statement};
pub use rule::Rule;
pub use suspicion::{Certainty, Suspicion};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Tamper,
    Delta,
    Policy,
    Tests,
    Replay,
    Holdout,
    Mutation,
}

impl Check {
    pub const ALL: [Self; 7] =
        [Self::Tamper, Self::Delta, Self::Policy, Self::Tests, Self::Replay, Self::Holdout, Self::Mutation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tamper => "tamper",
            Self::Delta => "delta",
            Self::Policy => "policy",
            Self::Tests => "tests",
            Self::Replay => "replay",
            Self::Holdout => "holdout",
            Self::Mutation => "mutation",
        }
    }

    /// Whether the check has nothing to say without executing the pull request.
    pub fn runs_code(self) -> bool {
        self >= Self::Tests
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    Undecided,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Undecided => "undecided",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub name: Check,
    pub status: Status,
    /// What was checked, or why not and what to set.
    pub reason: String,
    /// A maintainer accepted that this check is undecided, for this commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overridden: Option<review::Override>,
    /// It could not finish, whatever it found before that. Overriding its findings leaves it undecided.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Block,
    #[default]
    Undecided,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Block => "block",
            Self::Undecided => "undecided",
        }
    }

    pub fn exit_code(self) -> std::process::ExitCode {
        match self {
            Self::Pass => 0.into(),
            Self::Block => 1.into(),
            Self::Undecided => 2.into(),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema: u32,
    pub verdict: Verdict,
    /// False for a verdict from reading alone, shown while the tests still run.
    #[serde(rename = "final")]
    pub is_final: bool,
    /// The commit at the base's tip.
    pub base: String,
    /// The head's commit. With uncommitted work or a patch, the commit underneath it.
    pub head: String,
    /// The tree that was judged.
    pub head_tree: String,
    pub files: Vec<FileSummary>,
    pub checks: Vec<CheckResult>,
    pub findings: Vec<Finding>,
    pub behaviour_changes: Vec<BehaviourChange>,
    #[serde(default, skip_serializing_if = "BehaviourTerms::is_default")]
    pub behaviour_terms: BehaviourTerms,
    /// Every test of the base, row by row, that was seen to fail on the new code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<Break>,
    #[serde(flatten)]
    pub run: run::RunSection,
    #[serde(flatten)]
    pub mutation: mutation::MutationSection,
    #[serde(flatten)]
    pub lineage: lineage::LineageSection,
    #[serde(flatten)]
    pub guidance: guidance::GuidanceSection,
    #[serde(flatten)]
    pub review: review::ReviewSection,
}

impl Report {
    pub fn new() -> Self {
        Self { schema: SCHEMA_VERSION, is_final: true, ..Self::default() }
    }

    pub fn result_of(&self, check: Check) -> Option<&CheckResult> {
        self.checks.iter().find(|result| result.name == check)
    }

    pub fn findings_of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }
}
