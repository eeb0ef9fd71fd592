//! The gate as a step of a GitHub Actions workflow.
//!
//! The job and the commit status share one name, so one required check covers both. Where the token can write,
//! the status carries the verdict and an override rewrites it. Where it cannot, as on a fork, the job's own
//! result carries it and an override runs the job again.

mod checkout;
mod commands;
mod judge;
pub mod observe;
mod rerun;
mod reuse;
mod stopping;
pub mod workflow;

use super::client::Client;
use super::record::Record;
use super::settings::Settings;
use super::thread::Thread;
use crate::error::{Error, Result};
use crate::model::Report;
use crate::report::github::Annotation;
use crate::request::Request;
use workflow::Workflow;

pub struct Options {
    /// Everything but the source, which comes from the event.
    pub request: Request,
    /// `owner/name` of a repository of hidden tests.
    pub holdout_repository: Option<String>,
    pub report_only: bool,
    pub login: String,
}

#[derive(Default)]
pub struct Outcome {
    /// Absent when the event called for no verdict.
    pub report: Option<Report>,
    /// A commit status holds the verdict.
    pub has_status: bool,
    /// The record, for a job that could write it nowhere else.
    pub annotations: Vec<Annotation>,
    /// The verdict was reached, but could not be delivered.
    pub failure: Option<Error>,
}

struct Job<'a> {
    workflow: &'a Workflow,
    options: &'a Options,
    runtime: tokio::runtime::Runtime,
    client: Client,
}

impl Job<'_> {
    fn thread(&self, number: u64, settings: Settings) -> Thread {
        Thread::new(self.client.clone(), &self.workflow.repo, number, &self.options.login, settings)
    }
}

pub fn run(workflow: &Workflow, options: &Options) -> Result<Outcome> {
    hide_environment();
    let runtime = super::runtime()?;
    let client = runtime.block_on(async { Client::new(&workflow.api_url, Some(&workflow.token)) })?;
    let job = Job { workflow, options, runtime, client };
    match workflow.event_name.as_str() {
        "pull_request" => judge::pull_request(&job),
        "merge_group" => judge::merge_group(&job),
        "issue_comment" => job.runtime.block_on(commands::handle(&job)),
        other => Err(Error::new(
            format!("patchgate does not run on `{other}` events"),
            "Use `pull_request`, `merge_group` or `issue_comment`. It never runs a pull request's code with the \
             rights of `pull_request_target` or `workflow_run`.",
        )),
    }
}

/// Without a sandbox, the tests are children of this process and could read its token from `/proc`.
fn hide_environment() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable) {
        tracing::warn!("cannot hide the environment from child processes: {error}");
    }
}

/// The gate's comment, if one of its statuses vouches for it.
async fn vouched_record(thread: &Thread) -> Result<Option<(Record, String)>> {
    let Some((record, seal)) = super::posted::in_comments(&thread.comments().await?, &thread.login) else {
        return Ok(None);
    };
    if !checkout::is_commit_id(&record.report.head) {
        return Ok(None);
    }
    let statuses = match thread.statuses(&record.report.head, &record.base_ref).await {
        Err(error) if error.is(404) || error.is(422) => Vec::new(),
        reply => reply?,
    };
    Ok(statuses.iter().any(|status| super::posted::vouches(status, &seal)).then_some((record, seal)))
}
