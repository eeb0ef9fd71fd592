//! Jobs, and the apalis workers that take them.
//!
//! A job only says where to look. What to do follows from GitHub's present state and the store's, so a job that is
//! repeated, late or out of order does no harm, and stopping a process needs no more care than killing it.

use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::{BoxDynError, Data, TaskBuilder, WorkerBuilder, WorkerBuilderExt, WorkerError};
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::store::subjects::Subject;
use super::store::{Store, Transaction};
use super::{App, look, random_id, run, sweep};
use crate::error::{Error, Explain, Result};
use crate::github::client::ApiError;

/// Seconds of work: reading, commands and posting. Kept apart so that it never waits for a test suite.
pub const READING: &str = "patchgate-read-1";
/// Minutes of work: running a pull request's code.
pub const RUNNING: &str = "patchgate-run-1";

const MISSED_HEARTBEATS: u32 = 3;
const POLL: Duration = Duration::from_millis(250);
const TOP_PRIORITY: usize = 1_000_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "lowercase")]
pub enum Job {
    Look(Subject),
    Run { subject: Subject, judgement: String, failures: i64 },
    Sweep { installation: i64, failures: i64 },
}

/// Why a job has to be tried again.
#[derive(Debug)]
pub enum Setback {
    Failed(Error),
    /// Nothing is wrong, but it cannot go on before this much time has passed.
    Wait(Duration),
    RateLimited(Duration),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        match error.pause() {
            Some(time) => Self::RateLimited(time),
            None if error.is_transient() => Self::Failed(error.into()),
            None => {
                let remedy = "Check the App's id and key, and that it has the permissions that docs/app.md lists.";
                Self::Failed(Error::new(error.message, remedy))
            }
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Setback {
    /// How many failures it counts as.
    pub fn weight(&self) -> i64 {
        matches!(self, Self::Failed(_)).into()
    }

    /// Logs it, and gives the time until the next try.
    pub(super) fn delay(&self, app: &App, installation: i64, earlier_failures: i64) -> Duration {
        match self {
            Self::Wait(time) => *time,
            Self::RateLimited(time) => {
                tracing::warn!(installation, "GitHub's rate limit: pausing for {} s", time.as_secs());
                app.github.pause(installation, *time);
                app.metrics.rate_limits.inc();
                *time
            }
            Self::Failed(error) => {
                app.github.forget_tokens(installation);
                let delay = Duration::from_secs((1 << earlier_failures.clamp(0, 10)).min(600));
                tracing::warn!(cause = error.cause, remedy = error.remedy, "trying again in {} s", delay.as_secs());
                app.metrics.setbacks.inc();
                delay
            }
        }
    }
}

impl Job {
    /// A job ranks below the others by the number that its repository has `ahead` of it, so repositories take turns.
    pub async fn queue(&self, transaction: &mut Transaction, delay: Duration, ahead: i64) -> Result<()> {
        let queue = if matches!(self, Self::Run { .. }) { RUNNING } else { READING };
        let task = TaskBuilder::new(serde_json::to_vec(self).explain("encode a job", "Report this as a bug.")?);
        let task = task.priority(TOP_PRIORITY.saturating_sub(ahead.try_into().unwrap_or_default()));
        // apalis rounds the time down to a second, and a rate limit must not be met early.
        let task = if delay.is_zero() { task } else { task.run_after(delay + Duration::from_secs(1)) };
        transaction.push(queue, task.build()).await
    }

    async fn perform(self, app: Arc<App>) -> Result<()> {
        match self {
            Self::Look(subject) => {
                look::perform(&app, &subject).instrument(tracing::info_span!("look", at = %subject)).await
            }
            Self::Run { subject, judgement, failures } => {
                run::perform(&app, &subject, &judgement, failures)
                    .instrument(tracing::info_span!("run", of = %subject))
                    .await
            }
            Self::Sweep { installation, failures } => {
                let span = tracing::info_span!("sweep", installation);
                sweep::perform(&app, installation, failures).instrument(span).await
            }
        }
    }
}

/// How long a lease lasts without being renewed.
pub fn lease_term(app: &App) -> Duration {
    app.settings.heartbeat() * MISSED_HEARTBEATS
}

/// Does the work for as long as `renew` keeps its lease. None if the lease was lost, and the work dropped.
pub async fn while_leased<T, Renewal: Future<Output = Result<bool>>>(
    app: &App,
    renew: impl Fn() -> Renewal,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let keep = async {
        loop {
            tokio::time::sleep(app.settings.heartbeat().min(Duration::from_secs(2))).await;
            // Work must stop before the lease can pass to another, even if the database does not answer.
            let renewal = tokio::time::timeout(app.settings.heartbeat() * 2, renew()).await;
            if !renewal.explain("renew a lease", "Check the database's load.")?? {
                return Ok(None);
            }
        }
    };
    tokio::select! {
        done = work => Ok(Some(done)),
        lost = keep => lost,
    }
}

/// Takes jobs from one queue for ever. An apalis worker ends at its first database error, so each is replaced.
pub async fn work(app: Arc<App>, queue: &'static str, slots: usize) {
    loop {
        if let Err(error) = work_until_error(&app, queue, slots).await {
            tracing::warn!(queue, %error, "lost the queue; connecting again");
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn work_until_error(app: &Arc<App>, queue: &str, slots: usize) -> Result<(), WorkerError> {
    // Under a new name, so that the jobs of the one before count as orphans and are queued again.
    let builder = WorkerBuilder::new(format!("{queue}-{}", random_id()));
    macro_rules! run_on {
        ($storage:expr, $config:ty) => {{
            // One at a time: a job that was fetched ahead could not be overtaken by a quieter repository's.
            let config = <$config>::default().queue(queue).batch_size(1);
            let config = config.heartbeat_interval(app.settings.heartbeat());
            let storage = $storage.with_config(config.missed_heartbeats(MISSED_HEARTBEATS as usize));
            polled(builder.backend(storage).concurrency(slots).data(app.clone()).build(handle).run())
        }};
    }
    match &app.store {
        Store::Sqlite(pool) => run_on!(SqliteStorage::<Job>::new(pool), apalis_sqlite::Config).await,
        Store::Postgres(pool) => run_on!(PostgresStorage::<Job>::new(pool), apalis_postgres::Config).await,
    }
}

/// A worker asks for a job whenever it is polled. apalis's own `poll_with_interval` loses its wake-up when a tick
/// and an empty fetch fall together, and the worker then sleeps for good if a heartbeat was due as well.
async fn polled<T>(worker: impl Future<Output = T>) -> T {
    let mut worker = std::pin::pin!(worker);
    loop {
        if let Ok(ended) = tokio::time::timeout(POLL, &mut worker).await {
            return ended;
        }
    }
}

/// A job deals with its own setbacks. What is left to apalis to retry is a panic or a database error.
async fn handle(job: Job, app: Data<Arc<App>>) -> Result<(), BoxDynError> {
    // A set aborts its task when dropped, as it is when the worker ends.
    let mut task = JoinSet::new();
    task.spawn(job.perform(Arc::clone(&app)));
    let error: BoxDynError = match task.join_next().await {
        Some(Ok(Err(error))) => error.into(),
        Some(Err(panic)) => panic.into(),
        _ => return Ok(()),
    };
    tracing::warn!(%error, "a job failed");
    app.metrics.setbacks.inc();
    tokio::time::sleep(Duration::from_secs(1)).await;
    Err(error)
}
