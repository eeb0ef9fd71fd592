//! Which events on a pull request are no reason to run its tests again.

use super::Job;
use crate::github::consent;
use crate::github::locate::variable;
use crate::github::model::PullRequest;
use crate::github::posted;
use crate::github::record::{Record, claims_in};
use crate::github::thread::Thread;
use crate::model::Report;

#[derive(PartialEq)]
enum Edit {
    /// A new title or label.
    Cosmetic,
    Description,
}

/// The stored verdict, if this event leaves it standing. `in_comment` is the record in the gate's comment.
pub async fn standing_verdict(
    job: &Job<'_>,
    thread: &Thread,
    pull: &PullRequest,
    in_comment: Option<&Record>,
    can_write: bool,
) -> Option<Report> {
    let is_first_attempt = variable("GITHUB_RUN_ATTEMPT").is_none_or(|attempt| attempt == "1");
    let edit = edit_of(job).filter(|_| is_first_attempt)?;
    let record = if can_write { in_comment.cloned() } else { in_earlier_job(thread, pull).await }?;
    let Record { report, .. } = &record;
    let is_current = record.is_for(pull) && report.is_final;
    // Any edit may stand for a new description too, since the job for an earlier one may have left the queue.
    let makes_same_claims = record.claims == claims_in(pull);
    let is_enough = if report.count_of_changes() > 0 {
        consent::can_follow_description(report)
    } else {
        edit == Edit::Cosmetic && !report.review.abridged
    };
    (is_current && makes_same_claims && is_enough).then_some(record.report)
}

fn edit_of(job: &Job<'_>) -> Option<Edit> {
    let event = &job.workflow.event;
    let changes_only =
        |fields: &[&str]| event["changes"].as_object().is_some_and(|it| it.keys().all(|key| fields.contains(&&**key)));
    match event["action"].as_str()? {
        "edited" if changes_only(&["title"]) => Some(Edit::Cosmetic),
        "edited" if changes_only(&["title", "body"]) => Some(Edit::Description),
        "labeled" | "unlabeled" if event["changes"].is_null() => Some(Edit::Cosmetic),
        _ => None,
    }
}

/// A workflow without `checks: read` cannot see it, which costs only a new run.
async fn in_earlier_job(thread: &Thread, pull: &PullRequest) -> Option<Record> {
    let found = posted::in_last_finished_job(&thread.client, &thread.repo, &pull.head.sha).await;
    found.inspect_err(|error| tracing::info!("cannot read the earlier job's verdict: {error}")).ok()?
}
