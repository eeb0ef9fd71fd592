//! The job that brings one pull request or merge group up to date. No other writes to GitHub.

use std::time::Duration;

use super::auth::Scope;
use super::check_run::{CheckRuns, Content};
use super::queue::{self, Setback};
use super::reading::{self, Live};
use super::store::judgements::{Brief, Judgement};
use super::store::subjects::{Row, Standing, Subject};
use super::{App, history, judge, random_id};
use crate::error::{Error, Result};
use crate::github::client::Client;
use crate::github::record::Record;
use crate::github::settings::Settings;
use crate::github::thread::{Delivery, Thread};
use crate::model::Report;

/// When reading takes longer than this, a check in progress is shown meanwhile.
const SLOW_READING: Duration = Duration::from_secs(3);

pub async fn perform(app: &App, subject: &Subject) -> Result<()> {
    let (lease, term) = (random_id(), queue::lease_term(app));
    let Some(row) = app.store.claim_subject(subject, &lease, term).await? else {
        // The holder may have read GitHub before whatever this job was queued for, or may be dead.
        let mut transaction = app.store.begin().await?;
        transaction.queue_look(subject, Duration::from_millis(1)).await?;
        return transaction.commit().await;
    };
    let renew = || app.store.renew_subject(subject, &lease, term);
    let Some(outcome) = queue::while_leased(app, renew, look(app, &row)).await? else { return Ok(()) };
    let mut transaction = app.store.begin().await?;
    match outcome {
        Ok(mark) => transaction.release_subject(subject, &lease, &mark, 0).await?,
        Err(setback) => {
            let delay = setback.delay(app, row.subject.installation, row.failures);
            transaction.release_subject(subject, &lease, "", row.failures + setback.weight()).await?;
            transaction.request_look_again(&row.subject, delay).await?;
        }
    }
    transaction.commit().await
}

struct Look<'a> {
    app: &'a App,
    row: &'a Row,
    client: Client,
    live: Live,
    checks: CheckRuns<'a>,
}

/// Gives the mark of the state that has been dealt with.
async fn look(app: &App, row: &Row) -> Result<String, Setback> {
    let subject = &row.subject;
    if let Some(client) = app.github.client(subject.installation, Scope::Post(subject.repository_id)).await? {
        let live = reading::live(&client, row).await?;
        let mut checks = CheckRuns::new(app, client.clone(), row, live.as_ref());
        if let Some(live) = live {
            return Look { app, row, client, live, checks }.bring_up_to_date().await;
        }
        checks.cancel_except("").await?;
    }
    let mut transaction = app.store.begin().await?;
    transaction.close(subject).await?;
    transaction.commit().await?;
    Ok(String::new())
}

impl Look<'_> {
    async fn bring_up_to_date(mut self) -> Result<String, Setback> {
        let stored = self.app.store.judgement_of(&self.row.subject).await?;
        let (judgement, obstacle) = match stored.filter(|it| self.live.is_judged_by(&it.brief, self.row)) {
            Some(judgement) if !judgement.brief.is_stopgap => (self.unless_overdue(judgement).await?, None),
            stopgap => self.judge_anew(stopgap).await?,
        };
        let (report, content) = if self.row.subject.pull_number().is_some() {
            self.post_comment(&judgement).await?
        } else {
            let report = self.thread(None).await?.carry_into_queue(&judgement.report).await?;
            let content = Content::of(&report, "", None);
            (report, content)
        };
        self.checks.cancel_except(&self.live.head).await?;
        self.post_check(&judgement, &report, &content).await?;
        obstacle.map_or(Ok(self.live.mark), |error| Err(error.into()))
    }

    async fn judge_anew(&mut self, stopgap: Option<Judgement>) -> Result<(Judgement, Option<Error>), Setback> {
        let subject = &self.row.subject;
        if stopgap.is_none() {
            let mut transaction = self.app.store.begin().await?;
            transaction.drop_judgement(subject).await?;
            transaction.set_standing(subject, &self.live.head, Standing::Pending).await?;
            transaction.commit().await?;
        }
        // Without this, a commit that was green on another base would stay so while it is read again.
        let delay = if self.row.head == self.live.head { Duration::ZERO } else { SLOW_READING };
        let mut reading = std::pin::pin!(reading::first_judgement(self.app, self.row, &self.live));
        let (judgement, obstacle) = match tokio::time::timeout(delay, &mut reading).await {
            Ok(read) => read?,
            Err(_) if stopgap.is_some() => reading.await?,
            Err(_) => {
                let content = Content::reading();
                let (read, shown) = tokio::join!(reading, self.checks.show(&self.live.head, &content));
                shown.and(read)?
            }
        };
        if let Some(stopgap) = stopgap.filter(|_| obstacle.is_some()) {
            return Ok((stopgap, obstacle));
        }
        let mut transaction = self.app.store.begin().await?;
        transaction.start_judgement(subject, &judgement).await?;
        transaction.commit().await?;
        Ok((judgement, obstacle))
    }

    async fn unless_overdue(&self, mut judgement: Judgement) -> Result<Judgement> {
        if !judgement.report.is_final && judgement.age > self.app.longest_judgement() {
            let error = Error::new("no worker has finished this run", judge::REMEDY);
            judgement.report = super::run::cut_short(&judgement, &error);
            let mut transaction = self.app.store.begin().await?;
            transaction.finish_judgement(&self.row.subject, &judgement.id, &judgement.report, false).await?;
            transaction.commit().await?;
        }
        Ok(judgement)
    }

    /// Answers commands, and gives the report with its overrides applied.
    async fn post_comment(&self, judgement: &Judgement) -> Result<(Report, Content), Setback> {
        let previous: Option<Posted> = serde_json::from_str(&self.row.posted).ok();
        let may_have_commands = self.live.comments > u64::from(previous.is_some());
        // Who may override is decided by the policy as it is now.
        let is_policy_known = !may_have_commands && !judgement.brief.is_stopgap;
        let thread = self.thread(is_policy_known.then_some(&judgement.brief)).await?;
        let started = match &previous {
            Some(previous) if previous.judgement == judgement.id => previous.record.started,
            // Later than the one before, whichever machine's clock that was taken from.
            other => jiff::Timestamp::now().as_millisecond().max(other.as_ref().map_or(0, |it| it.record.started + 1)),
        };
        let earlier = previous.as_ref().map(|previous| &previous.record);
        let mut record = Record::new(judgement.report.clone(), &self.live.base_branch, started, earlier);
        let delivery = Delivery { comment: true, answers: true, ..Delivery::default() };
        let published = thread.publish(&mut record, &delivery).await?;
        if published.superseded {
            // Nothing of this attempt is kept, so the next starts later than whatever it met.
            let previous = previous.map(|previous| Posted { judgement: String::new(), ..previous });
            self.app.store.set_posted(&self.row.subject, &previous).await?;
            return Err(Setback::Wait(Duration::from_millis(1)));
        }
        let report = std::mem::take(&mut record.report);
        self.app.store.set_posted(&self.row.subject, &Posted { judgement: judgement.id.clone(), record }).await?;
        if may_have_commands || published.recheck {
            history::record_commands(self.app, &self.row.subject, &self.live.head, &thread).await?;
        }
        let content = Content::of(&report, &published.seal, published.url);
        Ok((report, content))
    }

    async fn post_check(&mut self, judgement: &Judgement, report: &Report, content: &Content) -> Result<(), Setback> {
        let (subject, head) = (&self.row.subject, &self.live.head);
        let mut transaction = self.app.store.begin().await?;
        transaction.set_standing(subject, head, Standing::of(report)).await?;
        let is_news = report.is_final && history::record_verdict(&mut transaction, subject, judgement, report).await?;
        let mut rivals = transaction.open_at_commit(subject.repository_id, head).await?;
        transaction.commit().await?;
        if is_news {
            tracing::info!(head, verdict = report.verdict.name(), "decided");
            self.app.metrics.verdict(report.verdict.name());
        }
        // A check belongs to a commit, so a pass against an easier base would also turn another pull request green.
        rivals.retain(|other| other.subject.name != subject.name && !other.has_passed());
        if rivals.is_empty() || !report.lets_merge() {
            return self.checks.show(head, content).await;
        }
        self.checks.cancel_except("").await?;
        let mut transaction = self.app.store.begin().await?;
        for rival in rivals {
            transaction.request_look_again(&rival.subject, Duration::ZERO).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn thread(&self, brief: Option<&Brief>) -> Result<Thread, Setback> {
        let repo = self.live.repository.full_name.clone();
        let settings = match brief {
            Some(brief) => Settings::of(&brief.policy_file()),
            None => Settings::fetch(&self.client, &repo).await?,
        };
        Ok(Thread::new(self.client.clone(), &repo, self.live.number, self.app.github.login().await?, settings))
    }
}

/// The last record that was posted, without its report. The comment's own copy can be edited, so it is never read back.
#[derive(serde::Serialize, serde::Deserialize)]
struct Posted {
    judgement: String,
    record: Record,
}
