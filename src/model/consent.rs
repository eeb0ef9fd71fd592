//! What a behaviour change needs before it may merge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Rule, Severity};

/// From the most lenient to the strictest.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum BehaviourMode {
    /// Show each first in the verdict
    #[default]
    List,
    /// Block each until the description or a commit message declares it
    Declare,
    /// Block each until a maintainer overrides it
    Approve,
}

/// What the policy asks of behaviour changes. A report carries it, so that a stored verdict can follow a new description.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BehaviourTerms {
    /// The mode that this verdict is under.
    pub mode: BehaviourMode,
    /// The policy's mode for agents.
    pub agents: BehaviourMode,
    /// The severity of `behaviour-undeclared`, or null if the rule is off.
    pub undeclared: Option<Severity>,
    /// The same for `behaviour-unapproved`.
    pub unapproved: Option<Severity>,
}

impl Default for BehaviourTerms {
    fn default() -> Self {
        Self {
            mode: BehaviourMode::List,
            agents: BehaviourMode::List,
            undeclared: Some(Rule::BehaviourUndeclared.severity()),
            unapproved: Some(Rule::BehaviourUnapproved.severity()),
        }
    }
}

impl BehaviourTerms {
    pub fn mode_for(self, is_agent: bool) -> BehaviourMode {
        if is_agent { self.mode.max(self.agents) } else { self.mode }
    }

    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Rule {
    /// Its findings stand for behaviour changes that lack what the mode asks for.
    pub fn asks_for_consent(self) -> bool {
        matches!(self, Self::BehaviourUndeclared | Self::BehaviourUnapproved)
    }
}
