//! One thing that a check found, and its identity.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Check, review::Override};
use crate::compare::TestId;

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
    pub rule: String,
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
    bound_to: String,
}

impl Finding {
    pub fn new(
        check: Check,
        rule: &str,
        severity: Severity,
        path: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            id: String::new(),
            fingerprint: String::new(),
            check,
            rule: rule.to_owned(),
            severity,
            path: path.into(),
            line: None,
            column: None,
            symbol: None,
            message: message.into(),
            before: None,
            after: None,
            remedy: String::new(),
            evidence: None,
            reproduce: None,
            confirmed_by: Vec::new(),
            overridden: None,
            tests: Vec::new(),
            bound_to: String::new(),
        }
    }

    pub fn line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn symbol(self, symbol: impl Into<String>) -> Self {
        Self { symbol: Some(symbol.into()), ..self }
    }

    pub fn before(self, code: impl Into<String>) -> Self {
        Self { before: Some(code.into()), ..self }
    }

    pub fn after(self, code: impl Into<String>) -> Self {
        Self { after: Some(code.into()), ..self }
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub fn evidence(self, evidence: impl Into<String>) -> Self {
        Self { evidence: Some(evidence.into()), ..self }
    }

    /// Makes the identity depend on more than what is shown, such as the head's tree for a finding about a run.
    pub fn bound_to(mut self, content: impl AsRef<str>) -> Self {
        self.bound_to.push_str(content.as_ref());
        self
    }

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
    pub(super) fn compute_fingerprint(&self, occurrence: usize) -> String {
        let mut hash = Sha256::new();
        let occurrence = occurrence.to_string();
        let parts = [&self.rule, &self.path, &self.bound_to, &occurrence].map(String::as_str);
        let optional = [&self.symbol, &self.before, &self.after].map(|part| part.as_deref().unwrap_or_default());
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
