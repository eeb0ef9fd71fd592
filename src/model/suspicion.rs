//! What a check has to say against a change, before it is judged.

use super::{Rule, TestId};

/// How much of its rule's case a suspicion makes. The judge turns this into a severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It fits the rule on paper, and is almost always harmless.
    Slight,
    /// There is an honest reading of it.
    Doubtful,
    Shown,
}

/// The fields mean what those of a `Finding` do.
#[derive(Debug, Clone, PartialEq)]
pub struct Suspicion {
    pub rule: Rule,
    pub certainty: Certainty,
    pub path: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub symbol: Option<String>,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// What to show in place of `before` and `after`, if those were cut short of where they differ.
    pub contrasted: Option<(String, String)>,
    pub remedy: String,
    pub evidence: Option<String>,
    pub reproduce: Option<String>,
    pub tests: Vec<TestId>,
    pub bound_to: String,
}

impl Rule {
    /// A suspicion that is shown, with the remedy from this rule's page.
    pub fn suspicion(self, path: impl Into<String>, message: impl Into<String>) -> Suspicion {
        Suspicion {
            rule: self,
            certainty: Certainty::Shown,
            path: path.into(),
            line: None,
            column: None,
            symbol: None,
            message: message.into(),
            before: None,
            after: None,
            contrasted: None,
            remedy: self.remedy(),
            evidence: None,
            reproduce: None,
            tests: Vec::new(),
            bound_to: String::new(),
        }
    }
}

impl Suspicion {
    pub fn line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn certainty(self, certainty: Certainty) -> Self {
        Self { certainty, ..self }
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

    /// Makes the identity depend on more than what is shown, such as the head's tree for what is found in a run.
    pub fn bound_to(mut self, content: impl AsRef<str>) -> Self {
        self.bound_to.push_str(content.as_ref());
        self
    }
}
