//! The `[github]` table of the policy.
#![cfg_attr(not(feature = "github"), allow(dead_code, reason = "every build accepts the same policy"))]

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GithubPolicy {
    /// Whose pull requests can be blocked. The others get the same report, as advice.
    pub gate: Gated,
    /// The least role in the repository that may override.
    pub override_role: RepositoryRole,
    /// Lets authors override findings on their own pull requests. The repository's owner always can.
    pub author_may_override: bool,
    /// Logins of agents, besides the well-known ones.
    pub agent_logins: Vec<String>,
    /// Prefixes of agents' branches, besides the well-known ones.
    pub agent_branches: Vec<String>,
    /// Text that marks a commit message or a description as an agent's, besides the well-known trailers.
    pub agent_trailers: Vec<String>,
    /// Labels that mark a pull request as an agent's, besides `agent`.
    pub agent_labels: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Gated {
    #[default]
    All,
    Agents,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RepositoryRole {
    #[default]
    Write,
    Maintain,
    Admin,
}

impl RepositoryRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Maintain => "maintain",
            Self::Admin => "admin",
        }
    }
}
