//! The `[repository]` table of the policy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RepositoryPolicy {
    /// Paths that no change may touch without a maintainer.
    pub protected: Globs,
    /// Lines added and removed above which a change is reported as large.
    pub max_changed_lines: usize,
    /// Shell commands, by name, that must not start to fail.
    pub commands: BTreeMap<String, String>,
}

impl Default for RepositoryPolicy {
    fn default() -> Self {
        Self { protected: Globs::default(), max_changed_lines: 1000, commands: BTreeMap::new() }
    }
}
