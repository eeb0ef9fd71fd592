//! The part of a report that lists mutants.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::words::count;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct MutationSection {
    /// Absent when no changed line has a mutant.
    #[serde(default, rename = "mutation", skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    /// Each sampled mutant of a changed line. Only `mutate` lists them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Vec<MutantResult>>,
    /// The text of each file in `mutants`, so that shards can be merged without the repository.
    #[serde(default, rename = "mutated_sources", skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    /// The mutants of the changed lines, before sampling.
    pub possible: usize,
    pub tried: usize,
    /// Killed or hung.
    pub detected: usize,
    pub survived: usize,
    pub unreached: usize,
    /// Those of `unreached` whose code is not compiled for this platform or these features.
    #[serde(default)]
    pub not_built: usize,
    pub unviable: usize,
    /// Detected, as a percentage of the tried mutants that build.
    pub score: Option<f64>,
    /// The score below which the change is blocked.
    pub min_score: Option<f64>,
    /// The most findings about survivors, and about unreached lines.
    pub max_reported: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

/// One of `count` parts of the sample, numbered from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// A test failed.
    Killed,
    /// A test ran away with time or memory. It counts as a kill.
    Hung,
    /// Tests ran it, and passed.
    Survived,
    /// No test runs it.
    Unreached,
    /// It does not build.
    Unviable,
    /// Time ran out, or the tests could not be run.
    #[default]
    Untried,
}

impl Fate {
    pub fn is_detected(self) -> bool {
        matches!(self, Self::Killed | Self::Hung)
    }

    pub fn is_undetected(self) -> bool {
        matches!(self, Self::Survived | Self::Unreached)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    Negation,
    Logical,
    Comparison,
    Arithmetic,
    ReturnValue,
    StatementDeletion,
    MatchArm,
    MatchGuard,
    StructField,
    Constant,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Turned on in a build that holds every mutant.
    #[default]
    Switch,
    /// Written into the file, for a build and a run of its own.
    Rewrite,
}

/// Lines and columns count from 1, and columns count characters.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MutantResult {
    /// The same for as long as its function is.
    pub id: String,
    pub path: String,
    #[serde(flatten)]
    pub start: Position,
    /// Just after the replaced text.
    pub end: Position,
    /// Empty outside any function.
    pub function: String,
    pub operator: Operator,
    pub description: String,
    pub replacement: String,
    /// The line as it is, and as the mutant has it.
    pub before: String,
    pub after: String,
    pub status: Fate,
    /// It is unreached because its code is not compiled for this platform or these features. It is not scored.
    #[serde(default)]
    pub not_built: bool,
    pub method: Method,
    pub killed_by: Option<String>,
    /// The first few of the tests that run it. Unknown after a rewrite.
    pub reached_by: Vec<String>,
    pub reaching_tests: usize,
}

impl MutantResult {
    /// It is in the build, and no test fails for it.
    pub fn is_missed(&self) -> bool {
        self.status.is_undetected() && !self.not_built
    }

    pub fn is_scored(&self) -> bool {
        self.status.is_detected() || self.is_missed()
    }
}

impl Totals {
    /// These settings, with the counts of `mutants`.
    pub fn counting(self, mutants: &[MutantResult]) -> Self {
        let with = |fate: Fate| mutants.iter().filter(|mutant| mutant.status == fate).count();
        let detected = with(Fate::Killed) + with(Fate::Hung);
        let (survived, unreached, unviable) = (with(Fate::Survived), with(Fate::Unreached), with(Fate::Unviable));
        let not_built = mutants.iter().filter(|mutant| mutant.not_built).count();
        let scored = mutants.iter().filter(|mutant| mutant.is_scored()).count();
        let score = (scored > 0).then(|| 100.0 * detected as f64 / scored as f64);
        let tried = detected + survived + unreached + unviable;
        Self { tried, detected, survived, unreached, not_built, unviable, score, ..self }
    }

    /// "tried 30 of 41 mutants: 27 detected, 3 survived; score 90%".
    pub fn sentence(&self) -> String {
        let tallies = [
            (self.detected, "detected"),
            (self.survived, "survived"),
            (self.unreached.saturating_sub(self.not_built), "reached by no test"),
            (self.not_built, "not built for this platform or these features"),
            (self.unviable, "did not build"),
        ];
        let parts: Vec<String> = tallies.iter().filter(|it| it.0 > 0).map(|(n, what)| format!("{n} {what}")).collect();
        let shard = self.shard.map(|it| format!("shard {}/{} ", it.index, it.count)).unwrap_or_default();
        let score = self.score.map(|score| format!("; score {}%", score.floor())).unwrap_or_default();
        let colon = if parts.is_empty() { "" } else { ": " };
        format!("{shard}tried {} of {}{colon}{}{score}", self.tried, count(self.possible, "mutant"), parts.join(", "))
    }
}

impl MutationSection {
    /// Plain lines for the text, Markdown and HTML reports: one for each file, when the mutants are listed.
    /// The totals are in the check's reason, and survivors are findings.
    pub fn summary(&self) -> Vec<String> {
        let mut files: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for mutant in self.mutants.iter().flatten() {
            let (detected, viable) = files.entry(&mutant.path).or_default();
            *detected += usize::from(mutant.status.is_detected());
            *viable += usize::from(mutant.is_scored());
        }
        let tested = files.iter().filter(|(_, (_, viable))| *viable > 0);
        tested.map(|(path, (detected, viable))| format!("{path}  {detected} of {viable} detected")).collect()
    }
}
