//! A verdict for one head on one base, as the gate's comment carries it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::model::PullRequest;
use super::{abridge, hidden};
use crate::error::Error;
use crate::guidance::rounds::History;
use crate::model::review::Advisory;
use crate::model::{Report, Statement};
use crate::report::markdown;

const VERSION: u32 = 1;
pub(super) const KIND: &str = "verdict";
/// The JSON's share of the comment.
const MAX_JSON_BYTES: usize = 30_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// The branch that the verdict holds for.
    pub base_ref: String,
    /// When the run began, in milliseconds since 1970. Of two runs on one commit, the later one stands.
    pub started: i64,
    /// For each finding and undecided check, the id of the newest comment when it was first posted.
    /// Comment ids only grow, so this orders findings and commands without comparing clocks.
    pub posted_after: BTreeMap<String, u64>,
    /// Recognised as an agent's. It stays so when the label or the trailer is taken off.
    #[serde(default)]
    pub by_agent: bool,
    #[serde(default)]
    pub rounds: History,
    /// A digest of the claims in the description that was judged. Empty if it made none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub claims: String,
    #[serde(flatten)]
    pub report: Report,
}

impl Record {
    /// `previous` must be one that the gate itself wrote for this pull request.
    pub fn new(report: Report, base_ref: &str, started: i64, previous: Option<&Self>) -> Self {
        let posted_after = previous.map(|record| record.posted_after.clone()).unwrap_or_default();
        let by_agent = previous.is_some_and(|record| record.by_agent);
        let rounds = previous.map(|record| record.rounds.clone()).unwrap_or_default();
        let (base_ref, claims) = (base_ref.to_owned(), String::new());
        Self { version: VERSION, base_ref, started, posted_after, by_agent, rounds, claims, report }
    }

    /// Takes over what was noted when the same run's early verdict was posted.
    pub fn inherit(&mut self, early: Option<&Self>) {
        let Some(early) = early else { return };
        for (key, &newest) in &early.posted_after {
            self.posted_after.entry(key.clone()).or_insert(newest);
        }
        self.by_agent |= early.by_agent;
    }

    pub fn is_for(&self, pull: &PullRequest) -> bool {
        self.report.head == pull.head.sha && self.base_ref == pull.base.name
    }

    pub(super) fn decode(json: &str) -> Option<Self> {
        serde_json::from_str::<Self>(json).ok().filter(|record| record.version == VERSION)
    }

    pub(super) fn encode(&self) -> String {
        let mut json = String::new();
        for report in abridge::ever_shorter(&self.report) {
            json = hidden::encode(&Self { report, ..self.clone() });
            if json.len() <= MAX_JSON_BYTES {
                break;
            }
        }
        json
    }

    /// The comment's body, and its seal.
    pub(super) fn comment(&self) -> (String, String) {
        let json = self.encode();
        let first_line = hidden::line(KIND, &json);
        let room = markdown::MAX_BYTES.saturating_sub(first_line.len());
        (first_line + &markdown::render_within(&abridge::grouped(&self.report), room), seal(&json))
    }

    pub fn set_report_only(&mut self, is_report_only: bool) {
        self.report.review.advisory = is_report_only.then_some(Advisory::ReportOnly);
    }
}

/// Claims are weighed against evidence that a record does not keep, so a description with other claims is judged anew.
pub fn claims_in(pull: &PullRequest) -> String {
    let description = Statement::description(pull.body.as_deref().unwrap_or_default());
    let claims = crate::judge::claims::made_in(&description.text);
    if claims.is_empty() { String::new() } else { hidden::digest(&claims.join("\n")) }
}

/// Anybody with write access can edit the gate's comment, but not its status or check run, which hold this.
pub(super) fn seal(json: &str) -> String {
    format!("[{}]", hidden::digest(json))
}

/// The report of a run that could not judge at all.
pub fn failure(base: &str, head: &str, error: &Error) -> Report {
    crate::judge::amend::unjudged(base, head, &format!("{}. {}", error.cause.trim_end_matches('.'), error.remedy))
}
