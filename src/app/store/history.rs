//! The audit trail: each verdict that was posted, and each command that was accepted.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Value::{Number, Text};
use super::subjects::Subject;
use super::{Store, Transaction, from_json, to_json};
use crate::error::Result;
use crate::model::Verdict;

const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub schema: u32,
    pub time: String,
    pub repository: String,
    /// A pull request's number, or a merge group's branch.
    pub subject: String,
    pub head: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Verdict { verdict: Verdict, base: String, blocking: Vec<Item>, overridden: Vec<Item>, undecided: Vec<String> },
    Override(Command),
    Revoke(Command),
    Dispute(Command),
    Recheck(Command),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Command {
    pub by: String,
    pub comment: u64,
    /// Findings' ids and checks' names.
    pub targets: Vec<String>,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub rule: String,
    pub path: String,
}

impl Transaction {
    /// `occasion` tells this event from the subject's others, so that a repeated job adds nothing. True if it is new.
    pub async fn add_history(&mut self, subject: &Subject, head: &str, occasion: &str, event: Event) -> Result<bool> {
        let now = jiff::Timestamp::now();
        let entry = Entry {
            schema: SCHEMA,
            time: now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            repository: subject.repository.clone(),
            subject: subject.name.clone(),
            head: head.to_owned(),
            event,
        };
        let id = hex::encode(Sha256::digest(format!("{} {} {occasion}", subject.repository_id, subject.name)));
        let (repository, entry) = (subject.repository.to_lowercase(), to_json(&entry)?);
        let values = [Text(&id), Number(now.as_microsecond()), Text(&repository), Text(&subject.name), Text(&entry)];
        let sql = "INSERT INTO history VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING at_micros";
        Ok(self.number(sql, &values).await?.is_some())
    }

    /// Whether this differs from the subject's last verdict, which it then replaces.
    pub async fn is_new_verdict(&mut self, subject: &Subject, verdict: &str) -> Result<bool> {
        let [id, name] = subject.key();
        let digest = hex::encode(Sha256::digest(verdict));
        let sql = "UPDATE subjects SET recorded = $3 WHERE repository_id = $1 AND name = $2 AND recorded <> $3
                   RETURNING repository_id";
        Ok(self.number(sql, &[id, name, Text(&digest)]).await?.is_some())
    }
}

impl Store {
    /// The last entries, oldest first. An empty repository or name matches all.
    pub async fn history(&self, repository: &str, name: &str, last: u32) -> Result<Vec<Entry>> {
        let sql = "SELECT entry FROM history WHERE ($1 = '' OR repository = $1) AND ($2 = '' OR name = $2)
                   ORDER BY at_micros DESC LIMIT $3";
        let rows: Vec<(String,)> =
            self.fetch(sql, &[Text(&repository.to_lowercase()), Text(name), Number(last.into())]).await?;
        rows.iter().rev().map(|row| from_json(&row.0)).collect()
    }
}
