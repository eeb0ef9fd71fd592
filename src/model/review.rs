//! The part of a report that people add on a pull request: overrides and disputes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Check, CheckResult, Finding, Report, Rule};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HumanLanguage {
    #[default]
    En,
    Zh,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReviewSection {
    /// The language of the Markdown report.
    #[serde(skip_serializing_if = "is_default")]
    pub language: HumanLanguage,
    /// Why this verdict does not hold up the merge, whatever it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advisory: Option<Advisory>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Dispute>,
    /// Details were left out to fit a comment. The verdict is that of the whole report.
    #[serde(skip_serializing_if = "is_default")]
    pub abridged: bool,
    /// The behaviour changes that were left out for that reason.
    #[serde(skip_serializing_if = "is_default")]
    pub omitted_changes: usize,
    /// The same for the breaks that still fail or cannot run.
    #[serde(skip_serializing_if = "is_default")]
    pub omitted_breaks: usize,
}

impl ReviewSection {
    pub fn in_language(language: HumanLanguage) -> Self {
        Self { language, ..Self::default() }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Advisory {
    ReportOnly,
    /// The policy gates only agents' pull requests, and this is not recognised as one.
    NotAnAgent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Override {
    pub by: String,
    pub reason: String,
    /// The comment that gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// The author says that a finding is wrong. It unblocks nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dispute {
    /// The finding's id.
    pub id: String,
    pub by: String,
    pub reason: String,
}

impl Report {
    /// Whether the required check is green.
    #[cfg(feature = "github")]
    pub fn lets_merge(&self) -> bool {
        self.is_final && (self.verdict == super::Verdict::Pass || self.review.advisory.is_some())
    }

    pub fn count_of_changes(&self) -> usize {
        self.behaviour_changes.len() + self.review.omitted_changes
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocks())
    }

    /// A broken build explains the failures after it, and a visible failure says more than a hidden one.
    pub fn root_cause(&self) -> Option<&Finding> {
        self.blocking().min_by_key(|finding| match finding.check {
            Check::Policy if finding.rule == Rule::CredentialAdded => 0,
            Check::Policy if finding.rule.asks_for_consent() => 7,
            Check::Tamper => 1,
            Check::Policy if finding.rule == Rule::CommandFailed => 2,
            Check::Tests | Check::Replay => 3,
            Check::Policy | Check::Delta => 4,
            Check::Mutation => 5,
            Check::Holdout => 6,
        })
    }

    /// The checks that could not finish and that nobody has accepted.
    pub fn unfinished(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|result| result.incomplete && result.overridden.is_none())
    }
}
