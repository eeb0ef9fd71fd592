//! Reading back a verdict, and making sure that it is the gate's own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::client::{ApiResult, Client};
use super::hidden;
use super::model::{ACTIONS_APP, CheckRun, Comment, CommitStatus, NAME};
use super::record::{self, Record};
use crate::model::Severity;
use crate::report::github::Annotation;

const JOB_TITLE: &str = "patchgate data v1, part";
/// The runner keeps ten notices of a step, and 4,096 characters of each.
const PART_BYTES: usize = 4000;
const MAX_INFLATED_BYTES: usize = 1 << 20;

/// The record in `login`'s comment, and the seal that would vouch for it.
pub fn in_comments(comments: &[Comment], login: &str) -> Option<(Record, String)> {
    let json = comments.iter().filter(|it| it.is_by(login)).find_map(|it| hidden::find(record::KIND, &it.body))?;
    Some((Record::decode(json)?, record::seal(json)))
}

/// The status of a pull request that must not speak for its commit: see `action::status_context`.
pub fn context_for_base(base_ref: &str) -> String {
    format!("{NAME} ({base_ref})")
}

/// The statuses that `login` has given the commit for this base, newest first.
pub async fn statuses(
    client: &Client,
    repo: &str,
    commit: &str,
    base_ref: &str,
    login: &str,
) -> ApiResult<Vec<CommitStatus>> {
    let mut all: Vec<CommitStatus> = client.list(&format!("/repos/{repo}/commits/{commit}/statuses")).await?;
    all.retain(|status| status.creator.as_ref().is_some_and(|user| user.login.eq_ignore_ascii_case(login)));
    let own = context_for_base(base_ref);
    let context = if all.iter().any(|status| status.context == own) { &own } else { NAME };
    all.retain(|status| status.context == context);
    Ok(all)
}

pub fn vouches(status: &CommitStatus, seal: &str) -> bool {
    status.description.as_ref().is_some_and(|description| description.ends_with(seal))
}

/// Whether the status vouches for any comment. One that could not be posted, or a run that was stopped, leaves none.
pub fn is_sealed(status: &CommitStatus) -> bool {
    status.description.as_ref().is_some_and(|description| description.ends_with(']'))
}

/// Each App's newest check run of the gate's name. That of GitHub Actions is the workflow's job.
pub async fn check_runs(client: &Client, repo: &str, commit: &str) -> ApiResult<Vec<CheckRun>> {
    let path = format!("/repos/{repo}/commits/{commit}/check-runs?check_name={NAME}");
    let mut runs: Vec<CheckRun> = client.list_in(&path, "check_runs").await?;
    runs.sort_by(|a, b| a.app().cmp(b.app()).then(b.id.cmp(&a.id)));
    runs.dedup_by(|a, b| a.app() == b.app());
    Ok(runs)
}

/// A job with a read-only token can write nothing but its own annotations, so its record goes there.
pub fn as_annotations(record: &Record) -> Vec<Annotation> {
    let packed = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec(record.encode().as_bytes(), 9));
    let part = |(index, bytes)| Annotation {
        path: String::new(),
        line: None,
        severity: Severity::Note,
        title: format!("{JOB_TITLE} {index}"),
        message: String::from_utf8_lossy(bytes).into_owned(),
    };
    packed.as_bytes().chunks(PART_BYTES).enumerate().map(part).collect()
}

/// The record of the newest job on this commit that came to an end by itself.
pub async fn in_last_finished_job(client: &Client, repo: &str, commit: &str) -> ApiResult<Option<Record>> {
    let path = format!("/repos/{repo}/commits/{commit}/check-runs?check_name={NAME}&filter=all");
    let runs: Vec<CheckRun> = client.list_in(&path, "check_runs").await?;
    let has_finished = |run: &&CheckRun| run.is_completed() && run.conclusion.as_deref() != Some("cancelled");
    match runs.iter().filter(|run| run.app() == ACTIONS_APP).filter(has_finished).max_by_key(|run| run.id) {
        Some(job) => in_job(client, repo, job).await,
        None => Ok(None),
    }
}

pub async fn in_job(client: &Client, repo: &str, job: &CheckRun) -> ApiResult<Option<Record>> {
    #[derive(Deserialize)]
    struct Part {
        title: Option<String>,
        message: Option<String>,
    }
    if job.app() != ACTIONS_APP || !job.is_completed() {
        return Ok(None);
    }
    let all: Vec<Part> = client.list(&format!("/repos/{repo}/check-runs/{}/annotations", job.id)).await?;
    let numbered = |part: Part| Some((part.title?.strip_prefix(JOB_TITLE)?.trim().parse().ok()?, part.message?));
    let mut parts: Vec<(usize, String)> = all.into_iter().filter_map(numbered).collect();
    parts.sort();
    let packed = BASE64_STANDARD.decode(parts.into_iter().map(|(_, text)| text).collect::<String>()).ok();
    let json = packed.and_then(|it| miniz_oxide::inflate::decompress_to_vec_with_limit(&it, MAX_INFLATED_BYTES).ok());
    Ok(json.and_then(|json| Record::decode(std::str::from_utf8(&json).ok()?)))
}
