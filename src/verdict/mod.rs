//! The report: what was checked, what was found, and the verdict that follows.

mod finding;
pub mod guidance;
pub mod lineage;
pub mod mutation;
pub mod review;
pub mod run;

use std::cmp::Reverse;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::change::{FileStatus, Role};
pub use finding::{Finding, Severity};

pub const SCHEMA_VERSION: u32 = 1;
const MAX_FINDINGS: usize = 10_000;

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileSummary {
    pub path: String,
    pub role: Role,
    pub status: FileStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    pub added: u32,
    pub removed: u32,
}

/// A changed expectation that a production change accounts for. It is what a reviewer must read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BehaviourChange {
    pub path: String,
    pub line: Option<u32>,
    /// The test's name, or the snapshot's.
    pub test: String,
    pub before: String,
    pub after: String,
    /// The change that was accepted as its cause.
    pub because: String,
    pub confirmed_by: Vec<Check>,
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

    /// The check finished. Whether it passed or failed follows from its findings.
    pub fn completed(&mut self, check: Check, what: impl Into<String>) {
        self.record(check, Status::Passed, what.into());
    }

    /// The check is switched off or has nothing to check.
    pub fn skipped(&mut self, check: Check, why: impl Into<String>) {
        self.record(check, Status::Skipped, why.into());
    }

    /// The check was wanted and could not finish.
    pub fn undecided(&mut self, check: Check, why: impl Into<String>) {
        self.record(check, Status::Undecided, why.into());
    }

    pub fn result_of(&self, check: Check) -> Option<&CheckResult> {
        self.checks.iter().find(|result| result.name == check)
    }

    pub fn findings_of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }

    fn record(&mut self, name: Check, status: Status, reason: String) {
        self.checks.retain(|result| result.name != name);
        let incomplete = status == Status::Undecided;
        self.checks.push(CheckResult { name, status, reason, overridden: None, incomplete });
        self.checks.sort_by_key(|result| result.name);
    }

    /// Orders the findings, gives the new ones their ids, and decides.
    pub fn seal(&mut self) {
        self.findings.sort_by_cached_key(|it| (it.path.clone(), it.line, it.rule.clone()));
        let mut occurrences: HashMap<String, usize> = HashMap::new();
        for finding in &mut self.findings {
            let occurrence = occurrences.entry(finding.compute_fingerprint(0)).or_default();
            if finding.fingerprint.is_empty() {
                finding.fingerprint = finding.compute_fingerprint(*occurrence);
                finding.id = finding.fingerprint.chars().take(10).collect();
            }
            *occurrence += 1;
        }
        self.findings.sort_by_key(|finding| (Reverse(finding.severity), finding.confirmed_by.is_empty()));
        self.drop_excess_findings();
        self.decide();
    }

    /// Nobody can read or override what is left out, so its check stays undecided. Notes ask for neither.
    fn drop_excess_findings(&mut self) {
        let dropped = self.findings.split_off(self.findings.len().min(MAX_FINDINGS));
        for result in &mut self.checks {
            let own: Vec<&Finding> = dropped.iter().filter(|finding| finding.check == result.name).collect();
            if !own.is_empty() {
                result.reason += &format!("; {} more findings do not fit in the report. Split the change.", own.len());
                result.incomplete |= own.iter().any(|finding| finding.severity > Severity::Note);
            }
        }
    }

    /// Derives each check's status and the verdict. Call it again after applying overrides.
    pub fn decide(&mut self) {
        for result in self.checks.iter_mut().filter(|result| result.status != Status::Skipped) {
            let is_involved = |it: &Finding| it.check == result.name || it.confirmed_by.contains(&result.name);
            result.status = if self.findings.iter().any(|finding| finding.blocks() && is_involved(finding)) {
                Status::Failed
            } else if result.incomplete {
                Status::Undecided
            } else {
                Status::Passed
            };
        }
        self.verdict = if self.findings.iter().any(Finding::blocks) {
            Verdict::Block
        } else if self.checks.iter().any(|result| result.incomplete && result.overridden.is_none()) {
            Verdict::Undecided
        } else {
            Verdict::Pass
        };
    }
}

#[cfg(test)]
mod tests;
