//! The `[behaviour-changes]` table of the policy.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::BehaviourMode;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BehaviourPolicy {
    /// What a behaviour change needs, whoever made it.
    pub mode: BehaviourMode,
    /// The same for an agent's work. The stricter of the two holds.
    pub agents: BehaviourMode,
}
