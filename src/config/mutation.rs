//! The `[mutation]` table of the policy.

use std::num::{NonZeroU64, NonZeroUsize};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Globs;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MutationPolicy {
    /// How many mutants of the changed lines to try: a number, or "all".
    pub max_mutants: MutantLimit,
    /// Block when the tests detect less than this percentage of the mutants.
    pub min_score: Option<Percentage>,
    /// The most findings about survivors, and about unreached lines.
    pub max_reported: usize,
    /// Seconds after which no more mutants are started: 600, or no limit when all mutants are asked for.
    pub time_budget: Option<NonZeroU64>,
    /// Files that are never mutated.
    pub exclude: Globs,
    /// More functions whose calls nobody should test, beside logging and metrics.
    pub skip_calls: Vec<String>,
    /// Whether to look for kills that edited tests have lost.
    pub lost_power: bool,
}

impl Default for MutationPolicy {
    fn default() -> Self {
        Self {
            max_mutants: MutantLimit(30),
            min_score: None,
            max_reported: 10,
            time_budget: None,
            exclude: Globs::default(),
            skip_calls: Vec::new(),
            lost_power: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenLimit")]
#[schemars(with = "WrittenLimit")]
pub struct MutantLimit(pub usize);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number from 1, or \"all\"")]
enum WrittenLimit {
    Number(NonZeroUsize),
    Word(String),
}

impl MutantLimit {
    pub const ALL: Self = Self(usize::MAX);
}

impl FromStr for MutantLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<NonZeroUsize>() {
            Ok(number) => Ok(Self(number.get())),
            Err(_) if text == "all" => Ok(Self::ALL),
            Err(_) => Err("expected a number from 1, or \"all\""),
        }
    }
}

impl TryFrom<WrittenLimit> for MutantLimit {
    type Error = &'static str;

    fn try_from(written: WrittenLimit) -> Result<Self, Self::Error> {
        match written {
            WrittenLimit::Number(number) => Ok(Self(number.get())),
            WrittenLimit::Word(word) => word.parse(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Percentage(pub f64);

impl TryFrom<f64> for Percentage {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        (0.0..=100.0).contains(&number).then_some(Self(number)).ok_or("expected a percentage from 0 to 100".into())
    }
}
