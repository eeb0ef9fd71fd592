//! What the default branch's policy says about pull requests and their comments.

use base64::Engine;
use serde::Deserialize;

use super::client::{ApiResult, Client};
use crate::change::Content;
use crate::config::github::{GithubPolicy, RepositoryRole};
use crate::config::{HumanLanguage, POLICY_FILE};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub github: GithubPolicy,
    pub language: HumanLanguage,
}

impl Settings {
    /// A broken policy leaves every verdict undecided, so somebody must still be able to let its repair in.
    /// If these keys are unreadable too, that is an administrator, whom no policy excludes.
    pub fn of(policy_file: &Content) -> Self {
        match policy_file.policy() {
            Ok(policy) => Self { github: policy.github, language: policy.language },
            Err(_) => policy_file.text().and_then(|text| toml::from_str(text).ok()).unwrap_or_else(Self::strictest),
        }
    }

    pub fn strictest() -> Self {
        let github = GithubPolicy { override_role: RepositoryRole::Admin, ..GithubPolicy::default() };
        Self { github, ..Self::default() }
    }

    pub async fn fetch(client: &Client, repo: &str) -> ApiResult<Self> {
        let file: serde_json::Value = match client.get(&format!("/repos/{repo}/contents/{POLICY_FILE}")).await {
            Err(error) if error.is(404) => return Ok(Self::default()),
            reply => reply?,
        };
        let encoded = file["content"].as_str().filter(|_| file["encoding"] == "base64");
        let bytes = encoded.and_then(|text| base64::prelude::BASE64_STANDARD.decode(text.replace('\n', "")).ok());
        Ok(Self::of(&bytes.map_or(Content::Missing, |bytes| Content::decode(&bytes))))
    }
}
