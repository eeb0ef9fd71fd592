//! Ending a run before it has a verdict, without leaving its status pending.

use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::Job;
use crate::error::Error;
use crate::github::model::PullRequest;
use crate::github::thread::Thread;
use crate::request::run::Cancel;

const SIGNAL_POLL: Duration = Duration::from_millis(100);
const NO_VERDICT: &str = "The run ended without a verdict. See its log, then comment /patchgate recheck";

/// Gives what is cancelled when the job is, or when a push replaces its commit.
pub fn watch(job: &Job<'_>, thread: &Thread, pull: &PullRequest) -> Cancel {
    let cancel = Cancel::default();
    // The runner sends both when a job is cancelled or runs out of time. The second ends the process.
    for signal in [SIGINT, SIGTERM] {
        let registered = flag::register_conditional_default(signal, cancel.flag());
        if let Err(error) = registered.and_then(|_| flag::register(signal, cancel.flag())) {
            tracing::warn!("cannot watch for the job's cancellation: {error}");
        }
    }
    job.runtime.spawn(stop_on_push(thread.clone(), pull.head.sha.clone(), cancel.clone()));
    job.runtime.spawn(report_stop(thread.clone(), pull.clone(), job.workflow.run_url(), cancel.clone()));
    cancel
}

/// The workflow cancels no run, since a cancelled job can stay the required check of its commit.
async fn stop_on_push(thread: Thread, head: String, cancel: Cancel) {
    loop {
        tokio::time::sleep(thread.client.timeout() * 2).await;
        if thread.pull().await.is_ok_and(|pull| pull.head.sha != head) {
            return cancel.cancel();
        }
    }
}

/// Only seconds are left, and fetching or reading may take longer to stop.
async fn report_stop(thread: Thread, pull: PullRequest, run_url: Option<String>, cancel: Cancel) {
    while !cancel.is_cancelled() {
        tokio::time::sleep(SIGNAL_POLL).await;
    }
    leave_nothing_pending(&thread, &pull, run_url).await;
}

pub fn stopped() -> Error {
    Error::new(
        "the run was stopped before it had a verdict",
        "Unless a push has replaced this commit, comment `/patchgate recheck`.",
    )
}

/// A verdict that another run has posted meanwhile stands.
pub async fn leave_nothing_pending(thread: &Thread, pull: &PullRequest, run_url: Option<String>) {
    let conclude = async {
        match thread.statuses(&pull.head.sha, &pull.base.name).await?.first().filter(|it| it.state == "pending") {
            Some(status) => thread.set_status(&pull.head.sha, &status.context, "error", NO_VERDICT, run_url).await,
            None => Ok(()),
        }
    };
    if let Err(error) = conclude.await {
        tracing::warn!("cannot take back the pending status: {error}");
    }
}
