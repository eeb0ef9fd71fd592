//! The `[tamper]` table of the policy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;
use crate::facts::Language;
use crate::facts::vocabulary::parse_form;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TamperPolicy {
    /// The repository's own assertion helpers, each with what it asserts, such as `same_rows = "$0 == $1"`.
    #[serde(deserialize_with = "forms")]
    pub assertions: BTreeMap<String, String>,
    /// The repository's own rules.
    pub queries: Vec<QueryRule>,
}

/// A tree-sitter query whose matches a change must not add to, or take from.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct QueryRule {
    pub name: String,
    pub language: Language,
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

fn forms<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let forms = BTreeMap::<String, String>::deserialize(deserializer)?;
    for (name, form) in &forms {
        parse_form(form)
            .map_err(|why| serde::de::Error::custom(format!("the meaning of {name} cannot be read: {why}")))?;
    }
    Ok(forms)
}
