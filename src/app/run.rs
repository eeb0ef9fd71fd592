//! The job that runs a change's code. It stores its report, and leaves posting to a look.

use std::time::{Duration, Instant};

use super::holdout::{self, Holdout};
use super::judge::{self, Stage};
use super::mirror::{self, Mirror};
use super::queue::{self, Setback};
use super::store::judgements::Judgement;
use super::store::subjects::Subject;
use super::{App, random_id, reading};
use crate::error::{Error, Result};
use crate::evidence::explain;
use crate::judge::amend::with_progress;
use crate::model::{Check, Progress, Report, Status};

/// A change that keeps taking its worker down must not be handed from one to the next for ever.
const MAX_STARTS: i64 = 5;
/// With the delays between them, about half an hour.
const MAX_FAILURES: i64 = 11;

pub async fn perform(app: &App, subject: &Subject, id: &str, failures: i64) -> Result<()> {
    let judgement = app.store.judgement_of(subject).await?;
    let Some(judgement) = judgement.filter(|it| it.id == id && !it.report.is_final) else { return Ok(()) };
    let (lease, term) = (random_id(), queue::lease_term(app));
    let hold = || app.store.hold_judgement(id, &lease, term);
    let outcome = if hold().await? {
        queue::while_leased(app, hold, run(app, subject, &judgement)).await?
    } else {
        Some(Err(Setback::Wait(app.settings.heartbeat())))
    };
    let Some(outcome) = outcome else {
        tracing::info!(head = judgement.brief.head, "cancelled: it is out of date");
        app.metrics.cancelled.inc();
        return Ok(());
    };
    let mut transaction = app.store.begin().await?;
    match outcome {
        Ok((report, used_holdout)) => transaction.finish_judgement(subject, id, &report, used_holdout).await?,
        Err(Setback::Failed(error)) if failures >= MAX_FAILURES => {
            let report = cut_short(&judgement, &Error::new(error.cause, judge::REMEDY));
            transaction.finish_judgement(subject, id, &report, false).await?;
        }
        Err(setback) => {
            let delay = setback.delay(app, subject.installation, failures);
            transaction.release_judgement(id, &lease).await?;
            transaction.queue_run(subject, id, delay, failures + setback.weight()).await?;
        }
    }
    transaction.commit().await
}

/// Gives the final report, and whether hidden tests ran.
async fn run(app: &App, subject: &Subject, judgement: &Judgement) -> Result<(Report, bool), Setback> {
    let mirror = Mirror::new(app.disk.repository(subject.repository_id).await?);
    mirror.guard(run_from(&mirror, app, subject, judgement), |(report, _)| mirror::is_whole(report)).await
}

async fn run_from(
    mirror: &Mirror,
    app: &App,
    subject: &Subject,
    judgement: &Judgement,
) -> Result<(Report, bool), Setback> {
    let (started, brief) = (Instant::now(), &judgement.brief);
    let commits = [brief.head.as_str(), &brief.base, &brief.policy_from];
    if !mirror.has(&commits) {
        reading::fetch(app, subject, mirror, &brief.clone_url, commits).await?;
    }
    let scratch = app.disk.scratch().await?;
    let holdout = if brief.policy_file().policy().is_ok_and(|policy| policy.skip.contains(&Check::Holdout)) {
        Holdout::None
    } else {
        holdout::prepare(app, subject, &scratch.0.path).await?
    };
    if app.store.count_start(&judgement.id).await? > MAX_STARTS {
        let error = Error::new(format!("the run broke off {MAX_STARTS} times"), judge::REMEDY);
        return Ok((cut_short(judgement, &error), false));
    }
    tracing::info!(head = brief.head, "running");
    let folder = if let Holdout::Ready(folder) = &holdout { Some(folder.clone()) } else { None };
    let has_holdout = folder.is_some();
    let judged = judge::judge(&app.settings, mirror, &scratch.0.path, brief, Stage::Run { holdout: folder }).await;
    app.metrics.running.observe(started.elapsed().as_secs_f64());
    let mut report = judged.unwrap_or_else(|error| {
        tracing::error!(cause = error.cause, "the run broke down");
        cut_short(judgement, &error)
    });
    let has_run = |check| report.result_of(check).is_some_and(|result| result.status != Status::Skipped);
    let used_holdout = has_holdout && has_run(Check::Holdout);
    if let Holdout::Withheld(why) = holdout {
        report = with_progress(report, Check::Holdout, &Progress::Stuck(why));
    }
    Ok((report, used_holdout))
}

/// What reading found, with all that was left to run undecided.
pub fn cut_short(judgement: &Judgement, error: &Error) -> Report {
    let mut report = Report { is_final: true, ..judgement.report.clone() };
    let has_commands = judgement.brief.policy_file().policy().is_ok_and(|it| !it.repository.commands.is_empty());
    for result in &judgement.report.checks {
        let was_left = result.name.runs_code() || (result.name == Check::Policy && has_commands);
        if was_left && result.status != Status::Skipped {
            report = with_progress(report, result.name, &Progress::Stuck(explain(error)));
        }
    }
    report
}

impl App {
    /// A judgement that is older than this and unfinished never will be: no runner is taking jobs.
    pub(super) fn longest_judgement(&self) -> Duration {
        Duration::from_secs(self.settings.run_seconds + 6 * 3600)
    }
}
