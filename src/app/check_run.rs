//! The check that a repository makes required.
//!
//! GitHub passes `neutral` and `skipped`, so neither is ever used. Annotations cannot be taken back and a completed
//! run cannot be reopened, so where either is called for, a new run takes the old one's place.

use std::collections::BTreeSet;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::App;
use super::queue::Setback;
use super::reading::Live;
use super::store::subjects::Row;
use crate::github::client::Client;
use crate::github::model::{NAME, PULL_REQUEST_MARK};
use crate::model::{Report, Severity};
use crate::report::github::{Annotation, annotations};
use crate::report::markdown::escape::clip;
use crate::report::markdown::{headline, render_within};

const SUMMARY_BYTES: usize = 60_000;
const TITLE_CHARS: usize = 200;
const ANNOTATIONS_PER_REQUEST: usize = 50;
const REPLACED: &str = "Replaced by a later check of this commit";
const MAX_ANNOTATIONS: usize = 200;

pub struct Content {
    /// None while in progress.
    conclusion: Option<&'static str>,
    title: String,
    summary: String,
    details_url: Option<String>,
    annotations: Vec<Value>,
}

impl Content {
    pub fn reading() -> Self {
        let (title, summary) = ("Reading the change".to_owned(), "The first findings will show here.".to_owned());
        Self { conclusion: None, title, summary, details_url: None, annotations: Vec::new() }
    }

    /// The seal vouches for the comment, which anybody with write access could edit.
    pub fn of(report: &Report, seal: &str, details_url: Option<String>) -> Self {
        let placed = annotations(report).into_iter().filter(|annotation| !annotation.path.is_empty());
        Self {
            conclusion: report.is_final.then(|| if report.lets_merge() { "success" } else { "failure" }),
            title: clip(&headline(report), TITLE_CHARS),
            summary: format!("{}\n<!-- {seal} -->", render_within(report, SUMMARY_BYTES)),
            details_url,
            annotations: placed.take(MAX_ANNOTATIONS).map(to_github).collect(),
        }
    }

    fn request(&self, annotations: &[&Value]) -> Value {
        let mut request = json!({
            "status": if self.conclusion.is_some() { "completed" } else { "in_progress" },
            "output": { "title": self.title, "summary": self.summary, "annotations": annotations },
        });
        for (key, value) in [("conclusion", self.conclusion), ("details_url", self.details_url.as_deref())] {
            if let Some(value) = value {
                request[key] = value.into();
            }
        }
        request
    }
}

fn to_github(Annotation { path, line, severity, title, message }: Annotation) -> Value {
    let level = match severity {
        Severity::Block => "failure",
        Severity::Warn => "warning",
        Severity::Note => "notice",
    };
    let line = line.unwrap_or(1).max(1);
    json!({ "path": path, "start_line": line, "end_line": line, "annotation_level": level, "title": title, "message": message })
}

/// What has been sent. Where it is missing or disagrees with GitHub, a new run is made.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, tag = "format", rename = "checks-1")]
struct Sent {
    /// The commits on which a run may be in progress. Noted before the run is made, in case of a kill.
    unfinished: BTreeSet<String>,
    run: u64,
    annotations: Vec<String>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    external_id: Option<String>,
    conclusion: Option<String>,
    #[serde(default)]
    output: Output,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    summary: Option<String>,
    annotations_count: usize,
}

pub struct CheckRuns<'a> {
    app: &'a App,
    client: Client,
    row: &'a Row,
    repository: String,
    sent: Sent,
}

impl<'a> CheckRuns<'a> {
    pub fn new(app: &'a App, client: Client, row: &'a Row, live: Option<&Live>) -> Self {
        let repository = live.map_or(&row.subject.repository, |live| &live.repository.full_name).clone();
        Self { app, client, row, repository, sent: serde_json::from_str(&row.checks).unwrap_or_default() }
    }

    /// Makes the App's newest run on the commit say this, and leaves no other of this subject's in progress.
    pub async fn show(&mut self, head: &str, content: &Content) -> Result<(), Setback> {
        let external_id = format!("{}{}", self.prefix(), self.row.rechecks);
        let wanted: Vec<String> = content.annotations.iter().map(digest).collect();
        let mut runs = self.list(head).await?;
        let current = runs.pop_if(|run| {
            run.id == self.sent.run
                && run.external_id.as_ref() == Some(&external_id)
                && run.conclusion.as_deref().is_none_or(|conclusion| Some(conclusion) == content.conclusion)
                && run.output.annotations_count == self.sent.annotations.len()
                && self.sent.annotations.iter().all(|sent| wanted.contains(sent))
        });
        // GitHub can take the run that ended last for the newest, so the others end before a verdict is given.
        if content.conclusion.is_some() {
            self.cancel(&runs, REPLACED).await?;
        }
        if current.is_none() {
            (self.sent.run, self.sent.annotations) = (0, Vec::new());
        }
        if content.conclusion.is_none() && self.sent.unfinished.insert(head.to_owned()) {
            self.save().await?;
        }
        let missing = content.annotations.iter().filter(|it| !self.sent.annotations.contains(&digest(it)));
        let missing: Vec<&Value> = missing.collect();
        let is_shown = current.is_some_and(|run| {
            run.conclusion.as_deref() == content.conclusion && run.output.summary.as_ref() == Some(&content.summary)
        });
        let mut batches: Vec<&[&Value]> = missing.chunks(ANNOTATIONS_PER_REQUEST).collect();
        if batches.is_empty() && !is_shown {
            batches.push(&[]);
        }
        for batch in batches {
            let mut request = content.request(batch);
            if self.sent.run == 0 {
                request["name"] = NAME.into();
                request["head_sha"] = head.into();
                request["external_id"] = external_id.as_str().into();
                let path = format!("/repos/{}/check-runs", self.repository);
                self.sent.run = self.client.send::<Run>(Method::POST, &path, &request).await?.id;
            } else {
                self.update(self.sent.run, &request).await?;
            }
            self.sent.annotations.extend(batch.iter().map(|it| digest(it)));
        }
        if content.conclusion.is_some() {
            self.sent.unfinished.remove(head);
        } else {
            // Only now, or the commit's newest check would be a cancelled one for a moment.
            self.cancel(&runs, REPLACED).await?;
        }
        self.save().await
    }

    /// Ends the runs in progress on every other commit.
    pub async fn cancel_except(&mut self, head: &str) -> Result<(), Setback> {
        for commit in self.sent.unfinished.clone().into_iter().filter(|commit| commit != head) {
            self.cancel(&self.list(&commit).await?, "This check is no longer needed").await?;
            self.sent.unfinished.remove(&commit);
            self.save().await?;
        }
        Ok(())
    }

    /// Oldest first.
    async fn list(&self, commit: &str) -> Result<Vec<Run>, Setback> {
        let (repository, app) = (&self.repository, self.app.github.app_id);
        let path = format!("/repos/{repository}/commits/{commit}/check-runs?check_name={NAME}&app_id={app}&filter=all");
        let mut runs: Vec<Run> = match self.client.list_in(&path, "check_runs").await {
            // The commit, or the whole repository, is gone.
            Err(error) if error.is(404) || error.is(422) => Vec::new(),
            runs => runs?,
        };
        runs.sort_by_key(|run| run.id);
        Ok(runs)
    }

    async fn cancel(&self, runs: &[Run], title: &str) -> Result<(), Setback> {
        let is_ours = |run: &Run| run.external_id.as_ref().is_some_and(|id| id.starts_with(&self.prefix()));
        for run in runs {
            if run.conclusion.is_none() && is_ours(run) {
                let output = json!({ "title": title, "summary": "The newest check has the verdict." });
                self.update(run.id, &json!({ "status": "completed", "conclusion": "cancelled", "output": output }))
                    .await?;
            }
        }
        Ok(())
    }

    async fn update(&self, run: u64, request: &Value) -> Result<(), Setback> {
        let path = format!("/repos/{}/check-runs/{run}", self.repository);
        self.client.send::<serde::de::IgnoredAny>(Method::PATCH, &path, request).await?;
        Ok(())
    }

    fn prefix(&self) -> String {
        self.row
            .subject
            .pull_number()
            .map_or_else(|| "queue:".to_owned(), |number| format!("{PULL_REQUEST_MARK}{number}:"))
    }

    async fn save(&self) -> Result<(), Setback> {
        Ok(self.app.store.set_checks(&self.row.subject, &self.sent).await?)
    }
}

fn digest(annotation: &Value) -> String {
    hex::encode(Sha256::digest(annotation.to_string())).chars().take(16).collect()
}
