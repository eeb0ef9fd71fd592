//! Who may give which command.

use std::collections::HashMap;

use serde::Deserialize;

use super::answer::Refusal;
use super::client::ApiResult;
use super::command::Command;
use super::model::{Comment, PullRequest};
use super::thread::Thread;
use crate::config::github::RepositoryRole;
use crate::report::sarif::uri;

pub struct Authority<'a> {
    thread: &'a Thread,
    pull: &'a PullRequest,
    roles: HashMap<String, Option<RepositoryRole>>,
}

impl<'a> Authority<'a> {
    pub fn new(thread: &'a Thread, pull: &'a PullRequest) -> Self {
        Self { thread, pull, roles: HashMap::new() }
    }

    pub async fn objection(&mut self, comment: &Comment, command: &Command) -> ApiResult<Option<Refusal>> {
        match command {
            Command::Override(..) => self.objection_to_override(comment).await,
            _ if comment.is_edited() => Ok(Some(Refusal::Edited)),
            Command::Dispute(..) => self.objection_to_speaking(comment).await,
            Command::Recheck => {
                Ok(self.objection_to_speaking(comment).await?.or(self.thread.no_rerun.map(Refusal::NoRerun)))
            }
            _ => self.lacks(comment, RepositoryRole::Write).await,
        }
    }

    /// For the commands that unblock nothing, and that are how an agent speaks up.
    async fn objection_to_speaking(&mut self, comment: &Comment) -> ApiResult<Option<Refusal>> {
        if comment.is_by(self.pull.author()) { Ok(None) } else { self.lacks(comment, RepositoryRole::Write).await }
    }

    pub async fn objection_to_override(&mut self, comment: &Comment) -> ApiResult<Option<Refusal>> {
        let policy = &self.thread.settings.github;
        let is_owner = self.thread.repo.split('/').next().is_some_and(|owner| comment.is_by(owner));
        if !comment.is_by_person() {
            Ok(Some(Refusal::Bot))
        } else if comment.performed_via_github_app.is_some() {
            Ok(Some(Refusal::ViaApp))
        } else if comment.is_edited() {
            Ok(Some(Refusal::Edited))
        } else if comment.is_by(self.pull.author()) && !is_owner && !policy.author_may_override {
            Ok(Some(Refusal::OwnPullRequest))
        } else {
            self.lacks(comment, policy.override_role).await
        }
    }

    async fn lacks(&mut self, comment: &Comment, needed: RepositoryRole) -> ApiResult<Option<Refusal>> {
        if !comment.is_by_person() {
            return Ok(Some(Refusal::Bot));
        }
        let login = comment.author();
        let role = match self.roles.get(login) {
            Some(&role) => role,
            None => role_of(self.thread, login).await?,
        };
        self.roles.insert(login.to_owned(), role);
        Ok((role < Some(needed)).then_some(Refusal::Role(needed)))
    }
}

/// The role as it is now. A comment's `author_association` says nothing about permission.
async fn role_of(thread: &Thread, login: &str) -> ApiResult<Option<RepositoryRole>> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
        role_name: Option<String>,
    }
    let path = format!("/repos/{}/collaborators/{}/permission", thread.repo, uri(login));
    let access: Access = match thread.client.get(&path).await {
        Err(error) if error.is(404) => return Ok(None),
        reply => reply?,
    };
    Ok(match (access.permission.as_str(), access.role_name.as_deref()) {
        ("admin", _) => Some(RepositoryRole::Admin),
        ("maintain", _) | ("write", Some("maintain")) => Some(RepositoryRole::Maintain),
        ("write", _) => Some(RepositoryRole::Write),
        _ => None,
    })
}
