//! A comment's event. This job holds write access, so it reads no checkout and runs nothing of the pull request.

use super::{Job, Outcome, rerun, vouched_record};
use crate::error::{Error, Result};
use crate::github::answer::{Effect, NoRerun, Receipt};
use crate::github::ledger::Ledger;
use crate::github::model::{ACTIONS_APP, PullRequest};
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
    let mut thread = job.thread(job.workflow.field("/issue/number")?, settings);
    let pull = thread.pull().await?;
    // The run is started first, so that the answer never promises one that GitHub refuses.
    let is_asked = Ledger::read(&thread, &pull, &thread.comments().await?, None).await?.owes_a_run();
    if is_asked {
        thread.no_rerun = rerun::start(&thread, &pull).await?;
    }
    let status = thread.statuses(&pull.head.sha, &pull.base.name).await?.into_iter().next();
    let posted = vouched_record(&thread).await?.filter(|(record, _)| record.is_for(&pull));
    // The last run could not comment, so what the comment says is older than the status.
    let is_outdated = status.as_ref().is_some_and(|it| it.state != "pending" && !posted::is_sealed(it));
    let posted = posted.filter(|_| !is_outdated);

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
    let is_started = is_asked && thread.no_rerun.is_none();
    if must_run_again && !is_started {
        let refusal = rerun::start(&thread, &pull).await.map(|why| why.map(NoRerun::in_english));
        outcome.failure =
            refusal.map_or_else(|it| Some(it.into()), |it| it.map(|(cause, remedy)| Error::new(cause, remedy)));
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
