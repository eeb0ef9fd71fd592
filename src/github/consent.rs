//! Holding a verdict's behaviour changes against the pull request as it is now, without judging it again.

use super::abridge;
use super::client::ApiResult;
use super::model::PullRequest;
use super::thread::Thread;
use crate::judge::consent::with_declarations;
use crate::model::{Report, Statement};

/// A stored report that has lost some of its behaviour changes stays as it is: only a new run can bring them back.
pub async fn apply(thread: &Thread, pull: &PullRequest, report: &Report, is_agent: bool) -> ApiResult<Report> {
    let Some(whole) = open_to_declarations(report) else { return Ok(report.clone()) };
    let commits = thread.commits().await?;
    let messages = commits.iter().map(|it| {
        Statement::commit(it["sha"].as_str().unwrap_or_default(), it["commit"]["message"].as_str().unwrap_or_default())
    });
    let statements: Vec<Statement> =
        pull.body.iter().map(|text| Statement::description(text)).chain(messages).collect();
    Ok(with_declarations(whole, report.behaviour_terms.mode_for(is_agent), &statements))
}

/// It has behaviour changes, and holds all that is needed to apply them.
pub fn can_follow_description(report: &Report) -> bool {
    open_to_declarations(report).is_some()
}

fn open_to_declarations(report: &Report) -> Option<Report> {
    let has_every_change = !report.behaviour_changes.is_empty() && report.review.omitted_changes == 0;
    has_every_change.then(|| abridge::without_group_of_changes(report)).flatten()
}
