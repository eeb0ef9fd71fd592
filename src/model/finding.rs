//! One thing that a check found, and its identity.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Rule;
use super::review::Override;
use super::{Check, TestId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warn,
    Block,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warn => "warn",
            Self::Block => "block",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The first ten digits of `fingerprint`.
    pub id: String,
    /// A hash of the rule, the symbol and the code before and after. An override is bound to it.
    pub fingerprint: String,
    pub check: Check,
    #[schemars(with = "String")]
    pub rule: Rule,
    pub severity: Severity,
    /// Empty when the finding is about no one file.
    pub path: String,
    /// In the head's file, from 1; in the base's file when the head has none.
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The test, function, setting or table that the finding is about.
    pub symbol: Option<String>,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub remedy: String,
    pub evidence: Option<String>,
    /// A command that shows the failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    pub confirmed_by: Vec<Check>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overridden: Option<Override>,
    /// The base's tests that the finding is about, so that a replay can confirm or clear it.
    #[serde(skip)]
    pub tests: Vec<TestId>,
    /// Hashed into the identity, but not shown.
    #[serde(skip)]
    pub bound_to: String,
    /// Hashed in place of `before` and `after`, so that how they are cut for display has no bearing on the identity.
    #[serde(skip)]
    pub hashed_code: Option<[Option<String>; 2]>,
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.severity == Severity::Block && self.overridden.is_none()
    }

    /// `path:line`, as editors and terminals link it.
    pub fn location(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }

    /// `occurrence` tells apart findings that are otherwise alike, so that one override never covers two.
    pub fn compute_fingerprint(&self, occurrence: usize) -> String {
        let mut hash = Sha256::new();
        let occurrence = occurrence.to_string();
        let parts = [self.rule.name(), &self.path, &self.bound_to, &occurrence];
        let [before, after] = self.hashed_code.as_ref().map_or([&self.before, &self.after], |it| it.each_ref());
        let optional = [&self.symbol, before, after].map(|part| part.as_deref().unwrap_or_default());
        for part in parts.into_iter().chain(optional) {
            for word in part.split_whitespace() {
                hash.update(word);
                hash.update(b" ");
            }
            hash.update(b"\0");
        }
        hex::encode(hash.finalize())
    }
}
