//! The part of a report that helps with the next attempt: impact, context and rounds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::words::count;

/// The most callers, and the most tests, in one `Impact`.
pub const MAX_LISTED: usize = 25;
const MAX_NAMED: usize = 3;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GuidanceSection {
    /// Each changed function, with its callers and tests.
    #[serde(default)]
    pub impact: Vec<Impact>,
    /// The code that an agent needs for the first blocking finding, most important first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<Excerpt>,
    /// How this verdict compares with the earlier ones on its branch or pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<Round>,
    #[serde(skip)]
    pub diffs: Vec<FileDiff>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    #[serde(flatten)]
    pub function: Place,
    pub callers: Vec<Place>,
    /// Tests that call it, or call what calls it.
    pub tests: Vec<Place>,
    /// Whether a test reaches it. Null when none was found and the search was partial.
    pub reached: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ExcerptKind {
    Test,
    /// The test as the base has it.
    BaseTest,
    Function,
    Caller,
    Callee,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub kind: ExcerptKind,
    #[serde(flatten)]
    pub place: Place,
    /// Whole for a test or a function; the signature for a caller or a callee.
    pub code: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Round {
    /// From 1. Judging the same files again is the same round.
    pub number: u32,
    /// Blocking findings of the last round that are gone.
    pub fixed: Vec<String>,
    /// Blocking findings that the last round did not have.
    pub new: Vec<String>,
    /// Rounds since the best one.
    pub without_progress: u32,
    /// After three rounds with no progress, where to go back to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

#[derive(Debug, Clone)]
pub struct FileDiff {
    pub path: String,
    /// Empty for a file that is not text.
    pub lines: Vec<DiffLine>,
    /// Changed lines left out for size.
    pub omitted: usize,
}

#[derive(Debug, Clone)]
pub struct DiffLine {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: String,
    /// It is part of the tests that a production file holds.
    pub is_inline_test: bool,
}

impl GuidanceSection {
    /// Plain lines for the text and Markdown reports.
    pub fn summary(&self) -> Vec<String> {
        [self.round.as_ref().map(Round::summary).unwrap_or_default(), self.impact_summary()].concat()
    }

    /// Functions that no test reaches come first.
    pub fn impact_summary(&self) -> Vec<String> {
        let mut known: Vec<&Impact> =
            self.impact.iter().filter(|it| it.reached.is_some() || !it.callers.is_empty()).collect();
        known.sort_by_key(|impact| impact.reached != Some(false));
        known.into_iter().map(Impact::summary).collect()
    }
}

impl Impact {
    pub fn summary(&self) -> String {
        let Place { path, line, name } = &self.function;
        let tests = match self.reached {
            Some(true) => format!("tested by {}", names(self.tests.iter().map(|it| &it.name))),
            Some(false) => "no test reaches it".to_owned(),
            None => "no test found, though one may reach it".to_owned(),
        };
        let callers = names(self.callers.iter().map(|it| &it.name));
        let callers = if callers.is_empty() { callers } else { format!("; called by {callers}") };
        format!("{path}:{line}  {name}: {tests}{callers}")
    }
}

impl Round {
    pub fn summary(&self) -> Vec<String> {
        if self.number == 1 {
            return Vec::new();
        }
        let tally = format!("{} fixed and {} new", self.fixed.len(), self.new.len());
        let mut lines = vec![format!("Round {}: {tally} since the last", self.number)];
        lines.extend(self.advice.clone());
        for (label, findings) in [("fixed", &self.fixed), ("new", &self.new)] {
            lines.extend(findings.iter().take(MAX_NAMED).map(|finding| format!("{label}: {finding}")));
            if findings.len() > MAX_NAMED {
                lines.push(format!("{label}: {}", count(findings.len() - MAX_NAMED, "other finding")));
            }
        }
        lines
    }
}

fn names<'a>(all: impl ExactSizeIterator<Item = &'a String>) -> String {
    let total = all.len();
    let named = all.take(MAX_NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
    match total {
        0..=MAX_NAMED => named,
        MAX_LISTED.. => format!("{named} and many more"),
        _ => format!("{named} and {} more", total - MAX_NAMED),
    }
}
