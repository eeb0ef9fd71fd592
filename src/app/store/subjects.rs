//! Pull requests and merge groups: which of them need a look, and who is looking.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Value::{self, Number, Text};
use super::{Store, Transaction};
use crate::app::queue::Job;
use crate::error::Result;
use crate::model::{Report, Verdict};

/// A job this late is taken for lost, and no longer stands in for a new one.
const OVERDUE_SECONDS: i64 = 600;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, sqlx::FromRow)]
pub struct Subject {
    pub repository_id: i64,
    /// A pull request's number, or a merge group's branch.
    pub name: String,
    /// `owner/name`, as last heard.
    pub repository: String,
    pub installation: i64,
}

impl Subject {
    pub fn pull_number(&self) -> Option<u64> {
        self.name.parse().ok()
    }

    pub(super) fn key(&self) -> [Value<'_>; 2] {
        [Number(self.repository_id), Text(&self.name)]
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}#{}", self.repository, self.name)
    }
}

/// What a subject's own check says, or is about to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Pending,
    Decided(Verdict),
    Closed,
}

impl Standing {
    pub fn of(report: &Report) -> Self {
        match report.verdict {
            _ if !report.is_final => Self::Pending,
            _ if report.lets_merge() => Self::Decided(Verdict::Pass),
            verdict => Self::Decided(verdict),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Decided(verdict) => verdict.name(),
            Self::Closed => "closed",
        }
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Row {
    #[sqlx(flatten)]
    pub subject: Subject,
    /// Looks that have failed since the last that did not.
    pub failures: i64,
    /// How often a new judgement has been asked for.
    pub rechecks: i64,
    pub holdout_runs: i64,
    pub head: String,
    pub standing: String,
    /// How GitHub described it at the last complete look.
    pub seen: String,
    /// What has been sent to GitHub's checks, as JSON.
    pub checks: String,
    /// What the next comment must remember of the last, as JSON.
    pub posted: String,
    /// The commit that a merge group is built on, if its webhook arrived.
    pub queue_base: String,
}

impl Row {
    pub fn is_pending(&self) -> bool {
        self.standing == Standing::Pending.name()
    }

    pub fn has_passed(&self) -> bool {
        self.standing == Standing::Decided(Verdict::Pass).name()
    }
}

impl Transaction {
    /// Makes sure of a look that starts after now. Any number of requests share one job.
    pub async fn request_look(&mut self, subject: &Subject, delay: Duration) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "INSERT INTO subjects (repository_id, name, repository, installation) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (repository_id, name) DO UPDATE SET repository = $3, installation = $4";
        self.execute(sql, &[id, name, Text(&subject.repository), Number(subject.installation)]).await?;
        self.request_look_again(subject, delay).await
    }

    /// For a subject that is known, and whose repository may have been renamed since the caller read it.
    pub async fn request_look_again(&mut self, subject: &Subject, delay: Duration) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET due_at = unixepoch() + $3 WHERE repository_id = $1 AND name = $2
                   AND (due_at IS NULL OR due_at > unixepoch() + $3 OR due_at < unixepoch() - $4) RETURNING due_at";
        if self.number(sql, &[id, name, seconds(delay), Number(OVERDUE_SECONDS)]).await?.is_some() {
            self.queue_look(subject, delay).await?;
        }
        Ok(())
    }

    pub async fn queue_look(&mut self, subject: &Subject, delay: Duration) -> Result<()> {
        let sql = "SELECT count(*) FROM subjects WHERE repository_id = $1 AND name <> $2 AND due_at IS NOT NULL";
        let ahead = self.number(sql, &subject.key()).await?.unwrap_or_default();
        Job::Look(subject.clone()).queue(self, delay, ahead).await
    }

    pub async fn request_recheck(&mut self, subject: &Subject) -> Result<()> {
        let sql = "UPDATE subjects SET rechecks = rechecks + 1 WHERE repository_id = $1 AND name = $2";
        self.execute(sql, &subject.key()).await?;
        self.request_look_again(subject, Duration::ZERO).await
    }

    pub async fn set_queue_base(&mut self, subject: &Subject, base: &str) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET queue_base = $3 WHERE repository_id = $1 AND name = $2";
        self.execute(sql, &[id, name, Text(base)]).await
    }

    pub async fn open_at_commit(&mut self, repository_id: i64, head: &str) -> Result<Vec<Row>> {
        let sql =
            "SELECT * FROM subjects WHERE repository_id = $1 AND head = $2 AND standing <> 'closed' ORDER BY name";
        self.fetch(sql, &[Number(repository_id), Text(head)]).await
    }

    /// Subjects that share a commit share its check, so the others are told of a change.
    pub async fn set_standing(&mut self, subject: &Subject, head: &str, standing: Standing) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "SELECT head, standing FROM subjects WHERE repository_id = $1 AND name = $2";
        let (old_head, old_standing): (String, String) = self.fetch(sql, &[id, name]).await?.pop().unwrap_or_default();
        if old_head == head && old_standing == standing.name() {
            return Ok(());
        }
        let sql = "UPDATE subjects SET head = $3, standing = $4 WHERE repository_id = $1 AND name = $2";
        self.execute(sql, &[id, name, Text(head), Text(standing.name())]).await?;
        for commit in [old_head.as_str(), head].into_iter().filter(|commit| !commit.is_empty()) {
            for other in self.open_at_commit(subject.repository_id, commit).await? {
                if other.subject.name != subject.name {
                    self.request_look_again(&other.subject, Duration::ZERO).await?;
                }
            }
        }
        Ok(())
    }

    /// Cancels its run too. The row stays, so that reopening does not renew the allowance of hidden-test runs.
    pub async fn close(&mut self, subject: &Subject) -> Result<()> {
        self.drop_judgement(subject).await?;
        self.set_standing(subject, "", Standing::Closed).await
    }

    /// `seen` is empty after a look that failed.
    pub async fn release_subject(&mut self, subject: &Subject, lease: &str, seen: &str, failures: i64) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET lease = '', lease_until = 0, seen = $4, failures = $5
                   WHERE repository_id = $1 AND name = $2 AND lease = $3";
        self.execute(sql, &[id, name, Text(lease), Text(seen), Number(failures)]).await
    }
}

impl Store {
    /// Only the holder of a subject's lease writes to GitHub about it. None while another holds it.
    pub async fn claim_subject(&self, subject: &Subject, lease: &str, term: Duration) -> Result<Option<Row>> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET lease = $3, lease_until = unixepoch() + $4, due_at = NULL
                   WHERE repository_id = $1 AND name = $2 AND lease_until < unixepoch() RETURNING *";
        Ok(self.fetch(sql, &[id, name, Text(lease), seconds(term)]).await?.pop())
    }

    pub async fn renew_subject(&self, subject: &Subject, lease: &str, term: Duration) -> Result<bool> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET lease_until = unixepoch() + $4
                   WHERE repository_id = $1 AND name = $2 AND lease = $3 RETURNING lease_until";
        Ok(!self.fetch::<(i64,)>(sql, &[id, name, Text(lease), seconds(term)]).await?.is_empty())
    }

    pub async fn row_of(&self, subject: &Subject) -> Result<Option<Row>> {
        Ok(self.fetch("SELECT * FROM subjects WHERE repository_id = $1 AND name = $2", &subject.key()).await?.pop())
    }

    pub async fn set_checks(&self, subject: &Subject, checks: &impl Serialize) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET checks = $3 WHERE repository_id = $1 AND name = $2";
        self.execute(sql, &[id, name, Text(&super::to_json(checks)?)]).await
    }

    pub async fn set_posted(&self, subject: &Subject, posted: &impl Serialize) -> Result<()> {
        let [id, name] = subject.key();
        let sql = "UPDATE subjects SET posted = $3 WHERE repository_id = $1 AND name = $2";
        self.execute(sql, &[id, name, Text(&super::to_json(posted)?)]).await
    }

    pub async fn open_installations(&self) -> Result<BTreeSet<i64>> {
        let sql = "SELECT DISTINCT installation FROM subjects WHERE standing <> 'closed'";
        Ok(self.fetch::<(i64,)>(sql, &[]).await?.into_iter().map(|row| row.0).collect())
    }

    pub async fn open_in_installation(&self, installation: i64) -> Result<Vec<Row>> {
        let sql = "SELECT * FROM subjects WHERE installation = $1 AND standing <> 'closed'";
        self.fetch(sql, &[Number(installation)]).await
    }
}

pub(super) fn seconds(duration: Duration) -> Value<'static> {
    Number(i64::from(u32::try_from(duration.as_secs()).unwrap_or(u32::MAX)))
}
