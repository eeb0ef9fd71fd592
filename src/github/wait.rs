//! Waiting for the gate's final verdict on a pull request's current head.

use std::time::Duration;

use super::client::Client;
use super::model::{ACTIONS_APP, ACTIONS_LOGIN, CheckRun, Comment, CommitStatus, PullRequest};
use super::record::{self, Record};
use super::thread::Thread;
use super::{hidden, posted};
use crate::error::{Error, Result};
use crate::model::{Report, Verdict};
use crate::report::sarif::uri;

const MAX_INTERVAL: Duration = Duration::from_secs(30);

pub struct Patience {
    pub timeout: Duration,
    /// The first pause between polls. It grows by half each time.
    pub interval: Duration,
}

enum Poll {
    Ready(Box<Report>),
    Waiting(&'static str),
}

/// An empty `thread.login` accepts GitHub Actions and any installed App that runs a check of the gate's name.
/// `is_stale` knows a head that a push has already replaced.
pub async fn for_verdict(thread: &Thread, patience: &Patience, is_stale: impl Fn(&str) -> bool) -> Result<Report> {
    let began = tokio::time::Instant::now();
    let (mut interval, mut state) = (patience.interval, "GitHub has not answered");
    loop {
        // Even with no time to wait, there is time to ask once.
        let left = patience.timeout.saturating_sub(began.elapsed()).max(Duration::from_secs(10));
        match tokio::time::timeout(left, poll(thread, &is_stale)).await {
            Ok(Ok(Poll::Ready(report))) => return Ok(*report),
            Ok(Ok(Poll::Waiting(why))) if why != state => {
                tracing::info!("Waiting: {why}.");
                state = why;
            }
            Ok(Err(error)) => return Err(error),
            Ok(Ok(Poll::Waiting(_))) | Err(_) => {}
        }
        let left = patience.timeout.saturating_sub(began.elapsed());
        if left.is_zero() {
            return Err(Error::new(
                format!("no verdict on pull request {} after {} s: {state}", thread.number, patience.timeout.as_secs()),
                "Raise `--timeout`. Check that the gate is installed, and that no conflict or approval holds up its run.",
            ));
        }
        tokio::time::sleep(interval.min(left)).await;
        interval = interval.saturating_add(interval / 2).min(MAX_INTERVAL.max(patience.interval));
    }
}

async fn poll(thread: &Thread, is_stale: &impl Fn(&str) -> bool) -> Result<Poll> {
    let pull = thread.pull().await?;
    if is_stale(&pull.head.sha) {
        return Ok(Poll::Waiting("GitHub has not seen the last push"));
    }
    let accepts = |login: &str| thread.login.is_empty() || thread.login.eq_ignore_ascii_case(login);
    let login = if thread.login.is_empty() { ACTIONS_LOGIN } else { &thread.login };
    let status = posted::statuses(&thread.client, &thread.repo, &pull.head.sha, &pull.base.name, login).await?;
    let runs = match posted::check_runs(&thread.client, &thread.repo, &pull.head.sha).await {
        Err(error) if error.is(403) => return poll_without_checks(thread, &pull, status.first(), login).await,
        runs => runs?,
    };
    let job = runs.iter().find(|run| run.app() == ACTIONS_APP);
    let apps: Vec<&CheckRun> = runs.iter().filter(|it| it.is_of_gate_app() && accepts(&app_login(it))).collect();

    let mut records = Vec::new();
    match (status.first(), job) {
        (Some(status), _) if has_verdict(status) => records.push(vouched_by(status, thread, login).await?),
        (_, Some(job)) if job.is_completed() && (!status.is_empty() || apps.is_empty()) => {
            let record = posted::in_job(&thread.client, &thread.repo, job).await?;
            let has_passed = matches!(job.conclusion.as_deref(), Some("success" | "skipped" | "neutral"));
            if record.is_none() && !(has_passed && status.is_empty()) {
                return Err(no_verdict());
            }
            records.push(record);
        }
        (Some(status), None) if status.state != "pending" => return Err(no_verdict()),
        (None, None) => {}
        (None, Some(_)) if !apps.is_empty() => {}
        _ => return Ok(Poll::Waiting("the gate is running")),
    }
    for run in apps {
        if !run.is_completed() {
            return Ok(Poll::Waiting("the gate is running"));
        }
        let texts = [&run.output.summary, &run.output.text];
        let is_vouched = |seal: &str| texts.into_iter().flatten().any(|text| text.contains(seal));
        let comment = posted::in_comments(&thread.comments().await?, &app_login(run));
        records.push(comment.filter(|(_, seal)| is_vouched(seal)).map(|(record, _)| record));
    }
    conclude(thread, &pull, records).await
}

/// A fine-grained token may not read checks. The Action's status and comment need none, but every other verdict does.
async fn poll_without_checks(
    thread: &Thread,
    pull: &PullRequest,
    status: Option<&CommitStatus>,
    login: &str,
) -> Result<Poll> {
    let is_from_app = |comment: &Comment| {
        let is_accepted = thread.login.is_empty() || comment.is_by(&thread.login);
        let is_verdict = hidden::find(record::KIND, &comment.body).is_some();
        is_verdict && is_accepted && !comment.is_by_person() && !comment.is_by(ACTIONS_LOGIN)
    };
    let has_app = thread.login.is_empty() || status.is_none();
    if (has_app && thread.comments().await?.iter().any(is_from_app))
        || (status.is_none() && pull.is_from_fork(&thread.repo))
    {
        return Err(Error::new(
            "the verdict is in a check run, which this token may not read",
            "Use the token of `gh auth login`, a classic token, or an App's with `checks: read`.",
        ));
    }
    match status {
        Some(status) if has_verdict(status) => {
            conclude(thread, pull, vec![vouched_by(status, thread, login).await?]).await
        }
        Some(status) if status.state != "pending" => Err(no_verdict()),
        Some(_) => Ok(Poll::Waiting("the gate is running")),
        None => conclude(thread, pull, Vec::new()).await,
    }
}

fn has_verdict(status: &CommitStatus) -> bool {
    status.state != "pending" && posted::is_sealed(status)
}

async fn vouched_by(status: &CommitStatus, thread: &Thread, login: &str) -> Result<Option<Record>> {
    let comment = posted::in_comments(&thread.comments().await?, login);
    Ok(comment.filter(|(_, seal)| posted::vouches(status, seal)).map(|(record, _)| record))
}

fn no_verdict() -> Error {
    Error::new(
        "the gate's job ended without a verdict that can be read here",
        "Read its log, then comment `/patchgate recheck`.",
    )
}

/// Where both the Action and an App judge, both must have finished, and the worse verdict counts.
async fn conclude(thread: &Thread, pull: &PullRequest, records: Vec<Option<Record>>) -> Result<Poll> {
    let current = |record: Option<Record>| record.filter(|it| it.is_for(pull) && it.report.is_final);
    let Some(records) = records.into_iter().map(current).collect::<Option<Vec<Record>>>() else {
        return Ok(Poll::Waiting("what is posted is not the gate's own verdict on this head and base"));
    };
    let badness = |it: &Record| (it.report.verdict == Verdict::Block, it.report.verdict == Verdict::Undecided);
    match records.into_iter().max_by_key(badness) {
        Some(record) if record.is_for(&thread.pull().await?) => Ok(Poll::Ready(Box::new(record.report))),
        None if pull.state == "closed" => {
            Err(Error::new("the pull request was closed without a verdict", "Reopen it."))
        }
        _ => Ok(Poll::Waiting("the gate has not started on this commit")),
    }
}

fn app_login(run: &CheckRun) -> String {
    format!("{}[bot]", run.app())
}

/// The open pull request from `owner`'s branch.
pub async fn pull_request_from(client: &Client, repo: &str, owner: &str, branch: &str) -> Result<u64> {
    let path = format!("/repos/{repo}/pulls?state=open&head={}", uri(&format!("{owner}:{branch}")));
    match client.list::<PullRequest>(&path).await?.as_slice() {
        [pull] => Ok(pull.number),
        [] => {
            Err(Error::new(format!("{repo} has no open pull request from `{branch}`"), "Open one, or give its number."))
        }
        _ => Err(Error::new(format!("{repo} has several pull requests from `{branch}`"), "Give the number of one.")),
    }
}
