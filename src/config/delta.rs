//! The `[delta]` table of the policy.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DeltaPolicy {
    /// The engine of SQL that shows no sign of its own.
    pub dialect: Option<DialectName>,
    /// Files whose SQL is for Delta, whatever it looks like.
    pub paths: Globs,
    /// Files whose SQL is for another engine, and is not checked.
    pub other_paths: Globs,
    /// The most tables that may lie downstream of an altered one without a maintainer's approval.
    pub max_downstream: usize,
    /// Lineage exports in the repository: dbt manifests, or CSV or JSON from Unity Catalog.
    pub lineage: Vec<String>,
}

impl Default for DeltaPolicy {
    fn default() -> Self {
        Self {
            dialect: None,
            paths: Globs::default(),
            other_paths: Globs::default(),
            max_downstream: 3,
            lineage: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DialectName {
    /// Delta Lake on Apache Spark
    Delta,
    /// Delta Lake on Databricks
    Databricks,
    /// Not Spark
    #[value(skip)]
    Other,
}
