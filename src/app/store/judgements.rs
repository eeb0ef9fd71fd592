//! The current judgement of each subject: what is judged, and the report so far.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Value::{Number, Text};
use super::subjects::{Subject, seconds};
use super::{Store, Transaction, from_json, to_json};
use crate::app::queue::Job;
use crate::change::Content;
use crate::error::Result;
use crate::model::Report;

/// Everything that a worker on another machine needs to judge the same change.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "format", rename = "brief-1")]
pub struct Brief {
    pub clone_url: String,
    pub head: String,
    pub base_branch: String,
    pub base: String,
    /// The default branch's tip.
    pub policy_from: String,
    /// The text of the policy there, so that a comment needs no fetch.
    pub policy: String,
    /// There is a policy file, and it is a link or is not text.
    #[serde(default)]
    pub is_policy_unreadable: bool,
    pub description: Option<String>,
    /// The requests for a new judgement that this one answers.
    pub rechecks: i64,
    /// The code could not be fetched. The report says so, and the next look tries again.
    pub is_stopgap: bool,
}

impl Brief {
    pub fn set_policy_file(&mut self, file: &Content) {
        self.policy = file.text().unwrap_or_default().to_owned();
        self.is_policy_unreadable = !matches!(file, Content::Absent | Content::Text(_));
    }

    pub fn policy_file(&self) -> Content {
        if self.is_policy_unreadable { Content::Missing } else { Content::Text(self.policy.as_str().into()) }
    }
}

#[derive(Debug, Clone)]
pub struct Judgement {
    pub id: String,
    pub brief: Brief,
    /// Without overrides, which are read from the comments at each look.
    pub report: Report,
    pub age: Duration,
}

impl Transaction {
    /// Its run stops at its next heartbeat.
    pub async fn drop_judgement(&mut self, subject: &Subject) -> Result<()> {
        self.execute("DELETE FROM judgements WHERE repository_id = $1 AND name = $2", &subject.key()).await
    }

    /// Replaces the subject's judgement, and queues a new run if the report is not final.
    pub async fn start_judgement(&mut self, subject: &Subject, judgement: &Judgement) -> Result<()> {
        let [repository, name] = subject.key();
        self.drop_judgement(subject).await?;
        let (brief, report) = (to_json(&judgement.brief)?, to_json(&judgement.report)?);
        let finished = Number(judgement.report.is_final.into());
        let sql = "INSERT INTO judgements (id, repository_id, name, brief, report, finished, created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, unixepoch())";
        self.execute(sql, &[Text(&judgement.id), repository, name, Text(&brief), Text(&report), finished]).await?;
        if !judgement.report.is_final {
            self.queue_run(subject, &judgement.id, Duration::ZERO, 0).await?;
        }
        Ok(())
    }

    pub async fn queue_run(&mut self, subject: &Subject, id: &str, delay: Duration, failures: i64) -> Result<()> {
        let sql = "SELECT count(*) FROM judgements WHERE repository_id = $1 AND name <> $2 AND finished = 0";
        let ahead = self.number(sql, &subject.key()).await?.unwrap_or_default();
        Job::Run { subject: subject.clone(), judgement: id.to_owned(), failures }.queue(self, delay, ahead).await
    }

    /// Keeps the final report and asks for it to be posted, unless the judgement has been replaced or finished.
    pub async fn finish_judgement(
        &mut self,
        subject: &Subject,
        id: &str,
        report: &Report,
        used_holdout: bool,
    ) -> Result<()> {
        let sql = "UPDATE judgements SET report = $2, finished = 1 WHERE id = $1 AND finished = 0 RETURNING finished";
        if self.number(sql, &[Text(id), Text(&to_json(report)?)]).await?.is_none() {
            return Ok(());
        }
        let [repository, name] = subject.key();
        let sql = "UPDATE subjects SET holdout_runs = holdout_runs + $3 WHERE repository_id = $1 AND name = $2";
        self.execute(sql, &[repository, name, Number(used_holdout.into())]).await?;
        self.request_look_again(subject, Duration::ZERO).await
    }

    pub async fn release_judgement(&mut self, id: &str, lease: &str) -> Result<()> {
        let sql = "UPDATE judgements SET lease = '', lease_until = 0 WHERE id = $1 AND lease = $2";
        self.execute(sql, &[Text(id), Text(lease)]).await
    }
}

impl Store {
    /// One that cannot be read is dropped, and a look is asked for, which judges afresh.
    pub async fn judgement_of(&self, subject: &Subject) -> Result<Option<Judgement>> {
        let sql =
            "SELECT id, brief, report, unixepoch() - created_at FROM judgements WHERE repository_id = $1 AND name = $2";
        let row: Option<(String, String, String, i64)> = self.fetch(sql, &subject.key()).await?.pop();
        let Some((id, brief, report, age)) = row else { return Ok(None) };
        let age = Duration::from_secs(age.try_into().unwrap_or_default());
        let error = match from_json(&brief).and_then(|brief| Ok((brief, from_json(&report)?))) {
            Ok((brief, report)) => return Ok(Some(Judgement { id, brief, report, age })),
            Err(error) => error,
        };
        tracing::warn!(cause = error.cause, remedy = error.remedy, "judging afresh");
        let mut transaction = self.begin().await?;
        transaction.execute("DELETE FROM judgements WHERE id = $1", &[Text(&id)]).await?;
        transaction.request_look_again(subject, Duration::ZERO).await?;
        transaction.commit().await.map(|()| None)
    }

    /// Takes or renews the right to run it. False once it is replaced, finished or another's.
    pub async fn hold_judgement(&self, id: &str, lease: &str, term: Duration) -> Result<bool> {
        let sql = "UPDATE judgements SET lease = $2, lease_until = unixepoch() + $3
                   WHERE id = $1 AND finished = 0 AND (lease = $2 OR lease_until < unixepoch()) RETURNING starts";
        Ok(!self.fetch::<(i64,)>(sql, &[Text(id), Text(lease), seconds(term)]).await?.is_empty())
    }

    /// How often its code has been started, this time included.
    pub async fn count_start(&self, id: &str) -> Result<i64> {
        let sql = "UPDATE judgements SET starts = starts + 1 WHERE id = $1 RETURNING starts";
        Ok(self.fetch::<(i64,)>(sql, &[Text(id)]).await?.pop().map_or(0, |row| row.0))
    }
}
