//! The part of a report that tells what was run.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Check;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunnerKind {
    Pytest,
    Cargo,
    Jest,
    Vitest,
    /// `node --test`.
    Node,
    Mocha,
    Go,
    /// Any command that writes JUnit XML.
    Junit,
    Unittest,
    /// Django's own runner, however it is started.
    Django,
    /// `cargo nextest`.
    Nextest,
    /// `bun test`.
    Bun,
    Ava,
    Tap,
    Maven,
    Gradle,
}

impl RunnerKind {
    /// As the policy and the report spell it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunSection {
    /// Absent when nothing was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Isolation>,
    /// The head's suites.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<SuiteSummary>,
    /// What failed on the head, new failures first. Never a hidden test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<FailureRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_tests: Option<HiddenCounts>,
    /// Every command, in the order in which they started, but for those that ran hidden tests.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandRecord>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Isolation {
    pub enabled: bool,
    /// The sandbox's name, or why there was none.
    pub detail: String,
    /// The tests had the network.
    pub network: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuiteSummary {
    pub root: String,
    pub runner: RunnerKind,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// False when the results came from `--results`.
    pub witnessed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FailureClass {
    /// Production code does not build, raises, or gives a wrong answer.
    Code,
    /// The test does not build, or fails in its own set-up.
    Test,
    /// A package, a program, a service or the network is missing.
    Environment,
    /// It comes and goes.
    Flaky,
}

impl FailureClass {
    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Test => "test",
            Self::Environment => "environment",
            Self::Flaky => "flaky",
        }
    }
}

/// The first compiler error, or the failing assertion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RootCause {
    pub class: FailureClass,
    /// A few lines at most.
    pub message: String,
    /// From the repository's root.
    pub path: Option<String>,
    pub line: Option<u32>,
}

impl std::fmt::Display for RootCause {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(out, "{path}:{line}: {}", self.message),
            (Some(path), None) => write!(out, "{path}: {}", self.message),
            _ => out.write_str(&self.message),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailureRecord {
    /// The runner's name for the test. Absent for a build error.
    pub test: Option<String>,
    /// The file that holds the test, or that does not build.
    pub test_path: String,
    pub cause: RootCause,
    pub fails_on_base: bool,
    pub reproduce: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HiddenCounts {
    pub total: usize,
    pub failed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandRecord {
    pub check: Check,
    /// What it was for.
    pub label: String,
    /// Which temporary tree it ran in, such as `head` or `old tests on new code`.
    pub tree: String,
    /// As a shell would take it.
    pub command: String,
    /// From the repository's root.
    pub folder: String,
    /// The variables that the gate set for this command alone.
    pub env: BTreeMap<String, String>,
    /// Since the gate began to run things.
    pub started_ms: u64,
    pub duration_ms: u64,
    /// Absent when the gate stopped it.
    pub exit_code: Option<i32>,
    /// The cap that it hit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
}

impl RunSection {
    /// Plain lines for the text and Markdown reports.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match &self.sandbox {
            Some(Isolation { enabled: false, detail, .. }) => {
                lines.push(format!("The code ran without a sandbox: {detail}."));
            }
            Some(Isolation { network: true, .. }) => lines.push("The tests had the network, by policy.".to_owned()),
            _ => {}
        }
        if self.suites.iter().any(|suite| !suite.witnessed) {
            lines.push("The head's test results were supplied; the gate did not witness that run.".to_owned());
        }
        lines
    }
}
