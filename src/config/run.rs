//! The `[run]` table of the policy.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Globs;
pub use crate::model::run::RunnerKind;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RunPolicy {
    /// A shell command that installs dependencies. It runs once, on the head, with the network.
    pub setup: Option<String>,
    /// A shell command that starts services in the background, inside the sandbox, before each run of tests.
    pub services: Option<String>,
    pub sandbox: SandboxMode,
    /// Tests have the network. Hidden tests never do.
    pub network: bool,
    /// Run one test at a time.
    pub serial: bool,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Variables to pass on from the gate's own environment.
    pub pass_env: Vec<String>,
    /// Absolute paths to show read-only in the sandbox, such as a toolchain or a database's socket.
    pub mounts: Vec<PathBuf>,
    /// Untracked files and folders of the checkout that the tests need, such as generated code.
    pub reuse: Vec<String>,
    pub limits: Caps,
    /// The projects to test. When there are any, nothing is detected.
    pub project: Vec<ProjectPolicy>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SandboxMode {
    /// Use the sandbox if it works, and say so if it does not.
    #[default]
    Auto,
    /// Run nothing without it.
    Required,
    /// Run without it.
    Off,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Caps {
    /// For all commands together.
    pub budget_seconds: u64,
    /// For one command.
    pub command_seconds: u64,
    pub memory_mb: u64,
    /// Processes and threads.
    pub processes: u64,
    pub output_mb: u64,
    /// The size of one temporary tree, with its builds and temporary files.
    pub disk_mb: u64,
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            budget_seconds: 3600,
            command_seconds: 1200,
            memory_mb: 8192,
            processes: 4096,
            output_mb: 64,
            disk_mb: 20_480,
        }
    }
}

impl Caps {
    pub fn within(self, most: Self) -> Self {
        Self {
            budget_seconds: self.budget_seconds.min(most.budget_seconds),
            command_seconds: self.command_seconds.min(most.command_seconds),
            memory_mb: self.memory_mb.min(most.memory_mb),
            processes: self.processes.min(most.processes),
            output_mb: self.output_mb.min(most.output_mb),
            disk_mb: self.disk_mb.min(most.disk_mb),
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProjectPolicy {
    /// Its folder, from the repository's root.
    #[serde(default)]
    pub root: String,
    pub runner: RunnerKind,
    /// What starts the runner, such as `uv run --no-sync pytest`. For `junit`, the whole shell command.
    pub command: Option<String>,
    /// More arguments for the runner, such as features or markers.
    #[serde(default)]
    pub args: Vec<String>,
    /// A shell command that must succeed in each temporary tree before its tests run.
    pub build: Option<String>,
    /// For `junit`: the reports that the command writes, from `root`.
    #[serde(default)]
    pub reports: Globs,
    /// Paths outside `root` whose changes affect the project.
    #[serde(default)]
    pub depends_on: Globs,
}
