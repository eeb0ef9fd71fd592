//! What a webhook asks for. Only names are taken from it: the state may be stale, so it is read again from GitHub.

use serde::Deserialize;

use super::store::subjects::Subject;

pub const MERGE_QUEUE_PREFIX: &str = "gh-readonly-queue/";

#[derive(Debug, PartialEq)]
pub enum Intent {
    Look(Subject),
    /// A merge group, and the commit that it is built on.
    Queued(Subject, String),
    /// Judge again whatever is open at this commit.
    Recheck {
        installation: i64,
        repository_id: i64,
        head: String,
    },
    Sweep {
        installation: i64,
    },
}

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    installation: Option<Id>,
    repository: Option<Repository>,
    sender: Option<User>,
    pull_request: Option<PullRequest>,
    issue: Option<Issue>,
    comment: Option<Comment>,
    #[serde(alias = "check_suite")]
    check_run: Option<Check>,
    merge_group: Option<MergeGroup>,
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

#[derive(Deserialize)]
struct Repository {
    id: i64,
    full_name: String,
}

#[derive(Deserialize, PartialEq)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
struct PullRequest {
    number: u64,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
    user: Option<User>,
    performed_via_github_app: Option<Id>,
}

#[derive(Deserialize)]
struct Check {
    head_sha: String,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_ref: String,
    base_sha: String,
}

const EVENTS: [&str; 7] = [
    "pull_request",
    "issue_comment",
    "check_run",
    "check_suite",
    "merge_group",
    "installation",
    "installation_repositories",
];

const PULL_REQUEST_ACTIONS: [&str; 8] =
    ["opened", "synchronize", "reopened", "ready_for_review", "closed", "edited", "labeled", "unlabeled"];

/// None for an event that is no business of the gate's.
pub fn interpret(event: &str, body: &[u8], app_id: i64) -> serde_json::Result<Option<Intent>> {
    if !EVENTS.contains(&event) {
        return Ok(None);
    }
    Ok(serde_json::from_slice::<Payload>(body)?.intent(event, app_id))
}

impl Payload {
    fn intent(&self, event: &str, app_id: i64) -> Option<Intent> {
        let installation = self.installation.as_ref()?.id;
        if event.starts_with("installation") {
            return Some(Intent::Sweep { installation });
        }
        let Repository { id: repository_id, full_name } = self.repository.as_ref()?;
        let name = match (event, self.action.as_str()) {
            ("pull_request", action) if PULL_REQUEST_ACTIONS.contains(&action) => {
                self.pull_request.as_ref()?.number.to_string()
            }
            ("issue_comment", _) if self.comment_matters(app_id) => {
                self.issue.as_ref().filter(|issue| issue.pull_request.is_some())?.number.to_string()
            }
            ("merge_group", "checks_requested" | "destroyed") => {
                let branch = self.merge_group.as_ref()?.head_ref.trim_start_matches("refs/heads/");
                branch.starts_with(MERGE_QUEUE_PREFIX).then(|| branch.to_owned())?
            }
            ("check_run" | "check_suite", "rerequested") => {
                let head = self.check_run.as_ref()?.head_sha.clone();
                return Some(Intent::Recheck { installation, repository_id: *repository_id, head });
            }
            _ => return None,
        };
        let subject = Subject { repository_id: *repository_id, name, repository: full_name.clone(), installation };
        Some(match &self.merge_group {
            Some(group) => Intent::Queued(subject, group.base_sha.clone()),
            None => Intent::Look(subject),
        })
    }

    /// An edit or a deletion may have taken a command away, or spoiled the gate's own comment.
    fn comment_matters(&self, app_id: i64) -> bool {
        let Some(comment) = &self.comment else { return false };
        let is_own_doing = comment.performed_via_github_app.as_ref().is_some_and(|app| app.id == app_id)
            && self.sender == comment.user
            && self.sender.as_ref().is_some_and(|sender| sender.kind.as_deref() == Some("Bot"));
        let may_be_command = comment.body.as_ref().is_some_and(|body| body.to_lowercase().contains("/patchgate"));
        !is_own_doing && (may_be_command || self.action != "created")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn intent(event: &str, mut payload: Value) -> Option<Intent> {
        payload["installation"] = json!({"id": 3});
        payload["repository"] = json!({"id": 9, "full_name": "acme/shop"});
        interpret(event, payload.to_string().as_bytes(), 42).unwrap()
    }

    fn comment(action: &str, body: &str, sender: &str) -> Option<Intent> {
        let user = |login: &str| json!({"login": login, "type": if login.ends_with(']') { "Bot" } else { "User" }});
        let comment = json!({"body": body, "user": user("gate[bot]"), "performed_via_github_app": {"id": 42}});
        let issue = json!({"number": 7, "pull_request": {}});
        intent("issue_comment", json!({"action": action, "issue": issue, "comment": comment, "sender": user(sender)}))
    }

    #[test]
    fn the_gate_does_not_wake_itself_but_notices_when_its_comment_is_touched() {
        assert_eq!(comment("created", "/patchgate override 1", "gate[bot]"), None);
        assert_eq!(comment("edited", "/patchgate override 1", "gate[bot]"), None);
        assert!(comment("edited", "All is well", "writer").is_some());
        assert!(comment("deleted", "Blocked", "writer").is_some());
    }

    #[test]
    fn chatter_plain_issues_and_unknown_actions_are_ignored() {
        assert_eq!(comment("created", "Thanks", "writer"), None);
        let on_issue = json!({"action": "created", "issue": {"number": 7}, "comment": {"body": "/patchgate recheck"}});
        assert_eq!(intent("issue_comment", on_issue), None);
        assert_eq!(intent("pull_request", json!({"action": "levitated", "pull_request": {"number": 7}})), None);
    }

    #[test]
    fn a_rerun_of_the_check_or_its_suite_names_the_commit() {
        for event in ["check_run", "check_suite"] {
            let found = intent(event, json!({"action": "rerequested", event: {"head_sha": "abc"}}));
            assert_eq!(found, Some(Intent::Recheck { installation: 3, repository_id: 9, head: "abc".into() }));
        }
    }
}
