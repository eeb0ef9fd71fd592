//! The few fields of GitHub's objects that the gate reads, in replies and in webhook payloads alike.
//! A value that GitHub adds later does not make a reply unreadable.

use serde::Deserialize;

/// The name of the status, of the workflow's job and of the App's check run: what a repository makes required.
pub const NAME: &str = "patchgate";
/// The App behind every workflow's jobs and `GITHUB_TOKEN`.
pub const ACTIONS_APP: &str = "github-actions";
pub const ACTIONS_LOGIN: &str = "github-actions[bot]";
/// How the `external_id` of the App's check on a pull request begins.
pub const PULL_REQUEST_MARK: &str = "pr:";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Repository {
    pub full_name: String,
    pub default_branch: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
    /// Absent when a fork has been deleted.
    pub repo: Option<Repository>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    #[serde(default)]
    pub state: String,
    pub user: Option<User>,
    pub body: Option<String>,
    pub head: Branch,
    pub base: Branch,
    #[serde(default)]
    pub labels: Vec<Label>,
}

impl PullRequest {
    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }

    pub fn is_from_fork(&self, repo: &str) -> bool {
        self.head.repo.as_ref().is_none_or(|head| !head.full_name.eq_ignore_ascii_case(repo))
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub user: Option<User>,
    #[serde(default)]
    pub body: String,
    pub html_url: Option<String>,
    pub created_at: String,
    pub updated_at: String,
    pub performed_via_github_app: Option<serde::de::IgnoredAny>,
}

impl Comment {
    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }

    pub fn is_by(&self, login: &str) -> bool {
        !login.is_empty() && self.author().eq_ignore_ascii_case(login)
    }

    pub fn is_by_person(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.kind == "User")
    }

    pub fn is_edited(&self) -> bool {
        self.created_at != self.updated_at
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct CommitStatus {
    pub context: String,
    pub state: String,
    pub description: Option<String>,
    pub creator: Option<User>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct CheckRun {
    pub id: u64,
    pub status: String,
    pub conclusion: Option<String>,
    pub app: Option<App>,
    external_id: Option<String>,
    #[serde(default)]
    pub output: CheckOutput,
}

impl CheckRun {
    pub fn app(&self) -> &str {
        self.app.as_ref().map_or("", |app| &app.slug)
    }

    /// Whether the gate's App made it. Code scanning names a check after the tool that wrote the SARIF, too.
    pub fn is_of_gate_app(&self) -> bool {
        let is_marked = self.external_id.as_ref().is_some_and(|id| id.starts_with(PULL_REQUEST_MARK));
        let has_seal = self.output.summary.as_ref().is_some_and(|summary| summary.contains("<!-- ["));
        self.app() != ACTIONS_APP && (is_marked || has_seal)
    }

    pub fn is_completed(&self) -> bool {
        self.status == "completed"
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct App {
    #[serde(default)]
    pub slug: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct CheckOutput {
    pub summary: Option<String>,
    pub text: Option<String>,
}

/// A merge group names its pull request only in its ref: `gh-readonly-queue/<base>/pr-<number>-<sha>`.
pub fn queued_pull_request(head_ref: &str) -> Option<u64> {
    head_ref.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
}
