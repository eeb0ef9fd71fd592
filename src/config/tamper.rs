//! The `[tamper]` table of the policy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TamperPolicy {
    /// The repository's own assertion helpers, each with what it asserts, such as `same_rows = "$0 == $1"`.
    pub assertions: BTreeMap<String, String>,
    /// The line of each of `assertions`, for errors.
    #[serde(skip)]
    pub assertion_lines: Vec<usize>,
    /// The repository's own rules.
    pub queries: Vec<QueryRule>,
}

/// A tree-sitter query whose matches a change must not add to, or take from.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct QueryRule {
    pub name: String,
    pub language: LanguageName,
    pub query: String,
    pub must_not: Direction,
    /// What to tell the author.
    pub message: Option<String>,
    /// The files to look at; all of the language's when absent.
    pub paths: Option<Globs>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Gain,
    Lose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Language")]
pub enum LanguageName {
    Python,
    /// With TypeScript and JSX.
    JavaScript,
    Rust,
    Go,
    Java,
}
