//! The `[holdout]` table of the policy.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HoldoutPolicy {
    /// Every hidden test must pass, even one that fails on the base and reaches no changed code.
    pub acceptance: bool,
    /// Without hidden tests the check is undecided, not skipped.
    pub required: bool,
}
