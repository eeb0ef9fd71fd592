//! Running the gate's job again. A run that is repeated keeps the rights of its `pull_request` event.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::github::answer::NoRerun;
use crate::github::client::ApiResult;
use crate::github::locate::variable;
use crate::github::model::{ACTIONS_APP, NAME, PullRequest};
use crate::github::posted;
use crate::github::thread::Thread;

/// How GitHub words a lack of permission. It answers with the same status for a run that it will not repeat.
const NOT_PERMITTED: &str = "not accessible";

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: Option<String>,
    #[serde(default)]
    path: String,
    status: Option<String>,
    conclusion: Option<String>,
}

impl Run {
    /// Such a run counts as completed, and repeating it could skip the approval.
    fn awaits_approval(&self) -> bool {
        [&self.status, &self.conclusion].into_iter().any(|state| state.as_deref() == Some("action_required"))
    }

    fn is_under_way(&self) -> bool {
        self.status.as_deref() != Some("completed") && !self.awaits_approval()
    }
}

enum Prospect {
    Repeat(u64),
    UnderWay,
    Impossible(NoRerun),
}

async fn prospect(thread: &Thread, pull: &PullRequest) -> ApiResult<Prospect> {
    let Thread { client, repo, .. } = thread;
    let path = format!("/repos/{repo}/actions/runs?event=pull_request&head_sha={}", pull.head.sha);
    let mut runs: Vec<Run> = client.list_in(&path, "workflow_runs").await?;
    let workflow = variable("GITHUB_WORKFLOW");
    runs.retain(|run| run.path.contains(NAME) || (run.name.is_some() && run.name == workflow));
    Ok(match runs.iter().max_by_key(|run| run.id) {
        None => Prospect::Impossible(NoRerun::NoRun),
        Some(run) if run.awaits_approval() => Prospect::Impossible(NoRerun::Unapproved),
        Some(_) if runs.iter().any(Run::is_under_way) => Prospect::UnderWay,
        Some(run) if !was_let_run(thread, pull, run).await? => Prospect::Impossible(NoRerun::Unapproved),
        Some(run) => Prospect::Repeat(run.id),
    })
}

/// A run that was cancelled or went stale while it awaited approval never had a job, and posted no status.
async fn was_let_run(thread: &Thread, pull: &PullRequest, run: &Run) -> ApiResult<bool> {
    let is_by_person = pull.user.as_ref().is_some_and(|user| user.kind == "User");
    let may_need_approval = pull.is_from_fork(&thread.repo) || !is_by_person;
    if run.conclusion.as_deref() == Some("success") || !may_need_approval {
        return Ok(true);
    }
    let checks = posted::check_runs(&thread.client, &thread.repo, &pull.head.sha).await?;
    let has_job = checks.iter().any(|check| check.app() == ACTIONS_APP);
    Ok(has_job || !thread.statuses(&pull.head.sha, &pull.base.name).await?.is_empty())
}

/// Has the gate run again, unless it is running. Gives the reason if it cannot.
pub async fn start(thread: &Thread, pull: &PullRequest) -> ApiResult<Option<NoRerun>> {
    let (mut backoff, mut was_refused) = (thread.client.backoff(), false);
    loop {
        let id = match prospect(thread, pull).await? {
            Prospect::Repeat(_) if was_refused => return Ok(Some(NoRerun::Spent)),
            Prospect::Repeat(id) => id,
            Prospect::Impossible(why) => return Ok(Some(why)),
            Prospect::UnderWay => {
                tracing::info!("The gate is running, and will read the commands when it ends.");
                return Ok(None);
            }
        };
        let path = format!("/repos/{}/actions/runs/{id}/rerun", thread.repo);
        match thread.client.send::<IgnoredAny>(Method::POST, &path, &serde_json::json!({})).await {
            Ok(_) => return Ok(None),
            // Somebody else may just have started it, which the next look shows.
            Err(error) if error.is(403) && !error.message.contains(NOT_PERMITTED) => was_refused = true,
            Err(error) => backoff.wait(error).await?,
        }
    }
}
