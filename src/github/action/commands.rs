//! A comment's event. This job holds write access, so it reads no checkout and runs nothing of the pull request.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Job, Outcome, vouched_record};
use crate::error::{Error, Result};
use crate::github::answer::{Effect, Receipt};
use crate::github::locate::variable;
use crate::github::model::{ACTIONS_APP, NAME, PullRequest};
use crate::github::posted;
use crate::github::record::Record;
use crate::github::settings::Settings;
use crate::github::thread::{Delivery, Thread};

/// Handles every command that has no answer, since a workflow's concurrency group drops waiting runs.
pub async fn handle(job: &Job<'_>) -> Result<Outcome> {
    let event = &job.workflow.event;
    let texts = [&event["comment"]["body"], &event["changes"]["body"]["from"]];
    let may_matter =
        texts.iter().filter_map(|text| text.as_str()).any(|text| text.to_lowercase().contains("/patchgate"));
    if event["issue"]["pull_request"].is_null() || !may_matter {
        return Ok(Outcome::default());
    }
    let settings = Settings::fetch(&job.client, &job.workflow.repo).await?;
    let thread = job.thread(job.workflow.field("/issue/number")?, settings);
    let pull = thread.pull().await?;
    let status = thread.statuses(&pull.head.sha, &pull.base.name).await?.into_iter().next();
    let posted = vouched_record(&thread).await?.filter(|(record, _)| record.is_for(&pull));

    let mut outcome = Outcome::default();
    let must_run_again = match (posted, status) {
        (Some((mut record, seal)), Some(status)) if record.report.is_final && posted::vouches(&status, &seal) => {
            let delivery = Delivery { comment: true, answers: true, status: Some(status.context) };
            let published = thread.publish(&mut record, &delivery).await?;
            outcome.has_status = !published.superseded;
            outcome.report = Some(record.report);
            published.recheck
        }
        // A run is under way, and will read the answers when it ends.
        (Some((record, _)), _) => thread.answer(Some(&record)).await?,
        (None, _) => match in_job(&thread, &pull).await? {
            Some(mut record) => {
                let was_green = record.report.lets_merge();
                let published = thread.publish(&mut record, &Delivery { answers: true, ..Delivery::default() }).await?;
                let has_turned = record.report.lets_merge() != was_green;
                outcome.report = Some(record.report);
                published.recheck || has_turned
            }
            None => thread.answer(None).await? || changed_an_override(job, &thread).await?,
        },
    };
    if must_run_again {
        outcome.failure = run_again(&thread, &pull).await.err();
    }
    Ok(outcome)
}

async fn in_job(thread: &Thread, pull: &PullRequest) -> Result<Option<Record>> {
    let runs = posted::check_runs(&thread.client, &thread.repo, &pull.head.sha).await?;
    let Some(job) = runs.iter().find(|run| run.app() == ACTIONS_APP) else { return Ok(None) };
    Ok(posted::in_job(&thread.client, &thread.repo, job).await?.filter(|record| record.is_for(pull)))
}

async fn changed_an_override(job: &Job<'_>, thread: &Thread) -> Result<bool> {
    let id: u64 = job.workflow.field("/comment/id")?;
    let comments = thread.comments().await?;
    let receipts = comments.iter().filter_map(|comment| Receipt::read(comment, &thread.login));
    let mut effects = receipts.filter(|receipt| receipt.comment == id).flat_map(|receipt| receipt.effects);
    Ok(effects.any(|effect| matches!(effect, Effect::Override { .. } | Effect::Revoke { .. })))
}

/// A run that is repeated keeps the rights of its `pull_request` event.
async fn run_again(thread: &Thread, pull: &PullRequest) -> Result<()> {
    #[derive(Deserialize)]
    struct Run {
        id: u64,
        name: Option<String>,
        #[serde(default)]
        path: String,
        status: Option<String>,
    }
    let Thread { client, repo, .. } = thread;
    let workflow = variable("GITHUB_WORKFLOW");
    let path = format!("/repos/{repo}/actions/runs?event=pull_request&head_sha={}", pull.head.sha);
    let mut backoff = client.backoff();
    loop {
        let runs: Vec<Run> = client.list_in(&path, "workflow_runs").await?;
        let is_gate = |run: &&Run| run.path.contains(NAME) || (run.name.is_some() && run.name == workflow);
        let Some(run) = runs.iter().filter(is_gate).max_by_key(|run| run.id) else {
            return Err(Error::new(
                "the gate has no run on this commit to repeat",
                "Push, or close and reopen the pull request.",
            ));
        };
        if run.status.as_deref() != Some("completed") {
            tracing::info!("The gate is running, and will read the commands when it ends.");
            return Ok(());
        }
        let rerun = format!("/repos/{repo}/actions/runs/{}/rerun", run.id);
        match client.send::<IgnoredAny>(Method::POST, &rerun, &serde_json::json!({})).await {
            Ok(_) => return Ok(()),
            Err(error) => backoff.wait(error).await?,
        }
    }
}
