//! The events on which code runs: a pull request, and a merge group.

use super::checkout::Checkout;
use super::{Job, Outcome, reuse, stopping, vouched_record};
use crate::change::Source;
use crate::error::{Error, Result};
use crate::github::model::{NAME, PullRequest, queued_pull_request};
use crate::github::posted;
use crate::github::record::{self, Record};
use crate::github::settings::Settings;
use crate::github::thread::{Delivery, Thread, state_of};
use crate::model::review::Advisory;
use crate::model::{Check, Progress, Report};
use crate::pipeline;
use crate::report::markdown::headline;
use crate::request::run::Cancel;

const PUSH_LAG_SECONDS: u32 = 10;

pub fn pull_request(job: &Job<'_>) -> Result<Outcome> {
    let Job { workflow, runtime, .. } = job;
    let started = jiff::Timestamp::now().as_millisecond();
    let announced: PullRequest = workflow.field("/pull_request")?;
    if workflow.event["action"] == "closed" {
        return Ok(Outcome::default());
    }
    let mut thread = job.thread(announced.number, Settings::strictest());
    // A job that is run again gets its first payload, so the base and the description are read anew.
    let pull = runtime.block_on(current(job, &thread))?;
    if pull.head.sha != announced.head.sha {
        return Err(superseded());
    }
    let default_branch: String = workflow.field("/repository/default_branch")?;
    let context = runtime.block_on(status_context(&thread, &pull, &default_branch))?;
    let previous = runtime.block_on(vouched_record(&thread))?.map(|(record, _)| record);
    let cancel = stopping::watch(job, &thread, &pull);
    let can_write = runtime.block_on(announce(job, &thread, &pull, &context))?;
    let delivery = Delivery { comment: can_write, answers: false, status: Some(context) };

    let source = Checkout(workflow).tip(&pull.base.name, Some(&pull.base.sha)).and_then(|base| {
        let is_default = pull.base.name == default_branch;
        let policy = if is_default { base.clone() } else { Checkout(workflow).tip(&default_branch, None)? };
        prepare(job, &mut thread, &base, &pull.head.sha, &policy)
    });
    let record_of = |report: Report, early: Option<&Record>| {
        let mut record = Record::new(report, &pull.base.name, started, previous.as_ref());
        record.claims = record::claims_in(&pull);
        record.inherit(early);
        record.set_report_only(job.options.report_only);
        record
    };
    let mut early = None;
    let mut on_reading = |report: &Report| {
        // With nothing to say and no older verdict to take down, a comment would be only a notification.
        if can_write && (previous.is_some() || report.blocking().next().is_some()) {
            let mut record = record_of(report.clone(), None);
            match runtime.block_on(thread.publish(&mut record, &delivery)) {
                Ok(_) => early = Some(record),
                Err(error) => tracing::warn!("cannot post the early verdict: {error}"),
            }
        }
    };
    let report = match runtime.block_on(reuse::standing_verdict(job, &thread, &pull, previous.as_ref(), can_write)) {
        Some(report) => Ok(report),
        None => source.and_then(|source| check(job, source, pull.body.clone(), Some(cancel.clone()), &mut on_reading)),
    };
    let report = report.unwrap_or_else(|error| failed(&pull.base.sha, &pull.head.sha, &error));
    let mut record = record_of(report, early.as_ref());
    // What a stopped run found is no verdict, and a later edit of the title must not take it for one.
    let published = if cancel.is_cancelled() {
        Err(stopping::stopped())
    } else {
        runtime.block_on(thread.publish(&mut record, &delivery)).map_err(Error::from)
    };
    let (is_in_comment, failure) = match published {
        Ok(published) => (can_write && !published.is_silenced, published.superseded.then(superseded)),
        Err(error) => {
            runtime.block_on(stopping::leave_nothing_pending(&thread, &pull, workflow.run_url()));
            (false, Some(error))
        }
    };
    let annotations = if is_in_comment || failure.is_some() { Vec::new() } else { posted::as_annotations(&record) };
    Ok(Outcome { has_status: can_write && failure.is_none(), annotations, failure, report: Some(record.report) })
}

pub fn merge_group(job: &Job<'_>) -> Result<Outcome> {
    let Job { workflow, runtime, .. } = job;
    if workflow.event["action"] == "destroyed" {
        return Ok(Outcome::default());
    }
    let field = |name| workflow.field::<String>(&format!("/merge_group/{name}"));
    let (base, head) = (field("base_sha")?, field("head_sha")?);
    let number = queued_pull_request(&field("head_ref")?);
    let default_branch: String = workflow.field("/repository/default_branch")?;
    let mut thread = job.thread(number.unwrap_or_default(), Settings::strictest());

    let policy = Checkout(workflow).tip(&default_branch, None);
    let source = policy.and_then(|policy| prepare(job, &mut thread, &base, &head, &policy));
    let report = source.and_then(|source| check(job, source, None, None, &mut |_| {}));
    let mut report = report.unwrap_or_else(|error| failed(&base, &head, &error));
    report.review.advisory = job.options.report_only.then_some(Advisory::ReportOnly);
    let delivered = runtime.block_on(async {
        if number.is_some() {
            report = thread.carry_into_queue(&report).await?;
        }
        thread.set_status(&head, NAME, state_of(&report), &headline(&report), workflow.run_url()).await
    });
    let failure = delivered.err().map(Error::from);
    Ok(Outcome { report: Some(report), has_status: failure.is_none(), failure, ..Outcome::default() })
}

fn superseded() -> Error {
    Error::new("the pull request has changed since this run began, so nothing was posted", "See the newer run.")
}

fn failed(base: &str, head: &str, error: &Error) -> Report {
    tracing::error!("{error}");
    record::failure(base, head, error)
}

/// The pull request as it is now. The API can trail the event by a moment.
async fn current(job: &Job<'_>, thread: &Thread) -> Result<PullRequest> {
    for _ in 0..PUSH_LAG_SECONDS {
        let pull = thread.pull().await?;
        if job.workflow.event["before"] != pull.head.sha {
            return Ok(pull);
        }
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    Ok(thread.pull().await?)
}

/// A status belongs to a commit, not to a pull request. A second pull request from the same commit, into a
/// branch that already holds the cheat, must not turn the first one green.
async fn status_context(thread: &Thread, pull: &PullRequest, default_branch: &str) -> Result<String> {
    if pull.base.name == default_branch {
        return Ok(NAME.to_owned());
    }
    let path = format!("/repos/{}/commits/{}/pulls", thread.repo, pull.head.sha);
    let others: Vec<PullRequest> = match thread.client.list(&path).await {
        Err(error) if error.is(404) || error.is(422) => Vec::new(),
        reply => reply?,
    };
    let speaks_first = |other: &PullRequest| other.base.name == default_branch || other.number < pull.number;
    let has_twin = others.iter().any(|it| it.state == "open" && it.head.sha == pull.head.sha && speaks_first(it));
    Ok(if has_twin { posted::context_for_base(&pull.base.name) } else { NAME.to_owned() })
}

/// Takes back an earlier verdict on this commit, and finds out whether the token can write.
async fn announce(job: &Job<'_>, thread: &Thread, pull: &PullRequest, context: &str) -> Result<bool> {
    let may_be_read_only = pull.is_from_fork(&thread.repo) || pull.author() == "dependabot[bot]";
    match thread.set_status(&pull.head.sha, context, "pending", "Checking", job.workflow.run_url()).await {
        Ok(()) => Ok(true),
        Err(error) if error.is(403) && may_be_read_only => {
            tracing::info!("The token is read-only, so this job's result and summary carry the verdict.");
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

fn prepare(job: &Job<'_>, thread: &mut Thread, base: &str, head: &str, policy: &str) -> Result<Source> {
    let source = Checkout(job.workflow).source(base, head, policy)?;
    thread.settings = Checkout(job.workflow).settings(policy);
    Ok(source)
}

fn check(
    job: &Job<'_>,
    source: Source,
    description: Option<String>,
    cancel: Option<Cancel>,
    on_reading: &mut dyn FnMut(&Report),
) -> Result<Report> {
    let mut request = crate::request::Request { source, ..job.options.request.clone() };
    (request.task.description, request.run.cancel) = (description, cancel);
    let wanted = job.options.holdout_repository.as_deref().filter(|_| !request.no_run);
    let hidden_tests = wanted.map(|repo| Checkout(job.workflow).hidden_tests(repo)).transpose()?;
    if let Some(Some(folder)) = &hidden_tests {
        request.run.holdout = Some(folder.path().to_owned());
    }
    let mut report = pipeline::check_in_stages(&request, on_reading)?;
    if let Some(None) = hidden_tests {
        let pull = job.workflow.field::<PullRequest>("/pull_request").ok();
        let progress =
            if pull.is_some_and(|pull| pull.is_from_fork(&job.workflow.repo) || pull.author() == "dependabot[bot]") {
                Progress::Idle("this pull request gets no secrets, so the hidden tests cannot be fetched".to_owned())
            } else {
                Progress::Stuck("`holdout-repository` is set but `holdout-token` is empty; set that secret".to_owned())
            };
        report = crate::judge::amend::with_progress(report, Check::Holdout, &progress);
    }
    Ok(report)
}
