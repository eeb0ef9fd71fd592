//! What a subject is now, according to GitHub, and the first judgement of it.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::auth::Scope;
use super::event::MERGE_QUEUE_PREFIX;
use super::judge::{self, Stage};
use super::mirror::{self, Mirror};
use super::queue::{self, Setback};
use super::store::judgements::{Brief, Judgement};
use super::store::subjects::{Row, Subject};
use super::{App, random_id};
use crate::error::Error;
use crate::github::client::Client;
use crate::github::{model, record};

/// After this many failed looks, the pull request is told that its code cannot be fetched.
const QUIET_FAILURES: i64 = 2;

#[derive(Debug, Clone, Deserialize)]
pub struct Repository {
    pub id: i64,
    pub full_name: String,
    pub clone_url: String,
    pub default_branch: String,
    #[serde(default)]
    pub private: bool,
    #[serde(default)]
    pub archived: bool,
    /// Pull requests count too.
    pub open_issues_count: Option<u64>,
    /// In kilobytes.
    #[serde(default)]
    size: u64,
}

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    state: String,
    body: Option<String>,
    updated_at: String,
    /// A list leaves it out.
    #[serde(default)]
    comments: u64,
    head: Commit,
    base: Base,
}

#[derive(Deserialize)]
pub struct Commit {
    pub sha: String,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    name: String,
    repo: Repository,
}

#[derive(Deserialize)]
pub struct Reference {
    #[serde(rename = "ref")]
    pub name: String,
    pub object: Commit,
}

impl PullRequest {
    /// Changes with every push, retargeting and comment.
    pub fn mark(&self) -> String {
        format!("{} {} {}", self.head.sha, self.base.name, self.updated_at)
    }
}

/// An open pull request or merge group.
pub struct Live {
    pub repository: Repository,
    pub number: u64,
    pub head: String,
    pub base_branch: String,
    /// The commit or ref to judge against. A pull request's own `base.sha` can trail its branch.
    base: String,
    description: Option<String>,
    pub comments: u64,
    /// What a sweep compares. Empty if another change within the same second could still go unnoticed.
    pub mark: String,
}

/// None if it is closed or gone.
pub async fn live(client: &Client, row: &Row) -> Result<Option<Live>, Setback> {
    let found = match row.subject.pull_number() {
        Some(number) => pull_request(client, &row.subject, number).await,
        None => merge_group(client, row).await,
    };
    match found {
        Err(error) if error.is(404) || error.is(410) => Ok(None),
        // Another repository may have taken over the name.
        found => Ok(found?.filter(|live| live.repository.id == row.subject.repository_id)),
    }
}

type Found = crate::github::client::ApiResult<Option<Live>>;

async fn pull_request(client: &Client, subject: &Subject, number: u64) -> Found {
    let asked_at = jiff::Timestamp::now().as_second();
    let pull: PullRequest = client.get(&format!("/repos/{}/pulls/{number}", subject.repository)).await?;
    let is_settled = pull.updated_at.parse::<jiff::Timestamp>().is_ok_and(|it| it.as_second() < asked_at - 1);
    let mark = if is_settled { pull.mark() } else { String::new() };
    Ok((pull.state == "open").then(|| Live {
        repository: pull.base.repo,
        number,
        head: pull.head.sha,
        base: format!("refs/heads/{}", pull.base.name),
        base_branch: pull.base.name,
        description: pull.body,
        comments: pull.comments,
        mark,
    }))
}

async fn merge_group(client: &Client, row: &Row) -> Found {
    let Subject { repository, name, .. } = &row.subject;
    let parts = name.strip_prefix(MERGE_QUEUE_PREFIX).and_then(|rest| rest.rsplit_once('/'));
    let (Some((base_branch, last)), Some(number)) = (parts, model::queued_pull_request(name)) else { return Ok(None) };
    let escape = |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    let path = name.split('/').map(escape).collect::<Vec<_>>().join("/");
    let branch: Reference = client.get(&format!("/repos/{repository}/git/ref/heads/{path}")).await?;
    // When the webhook was lost, the branch's name still ends in the commit that the group was built on.
    let base = if row.queue_base.is_empty() { last.rsplit('-').next().unwrap_or_default() } else { &row.queue_base };
    Ok(Some(Live {
        repository: client.get(&format!("/repos/{repository}")).await?,
        number,
        mark: branch.object.sha.clone(),
        head: branch.object.sha,
        base_branch: base_branch.to_owned(),
        base: base.to_owned(),
        description: None,
        comments: 0,
    }))
}

impl Live {
    /// A verdict holds while the base branch moves on, as GitHub's other checks do.
    pub fn is_judged_by(&self, brief: &Brief, row: &Row) -> bool {
        brief.head == self.head && brief.base_branch == self.base_branch && brief.rechecks == row.rechecks
    }
}

/// Fetches the change and reads it. With it comes the error, if the judgement is only a stopgap.
pub async fn first_judgement(app: &App, row: &Row, live: &Live) -> Result<(Judgement, Option<Error>), Setback> {
    let started = Instant::now();
    let mut brief = Brief {
        clone_url: live.repository.clone_url.clone(),
        head: live.head.clone(),
        base_branch: live.base_branch.clone(),
        base: String::new(),
        policy_from: String::new(),
        policy: String::new(),
        is_policy_unreadable: false,
        description: live.description.clone(),
        rechecks: row.rechecks,
        is_stopgap: false,
    };
    let (report, error) = match fetch_and_read(app, &row.subject, live, &mut brief).await {
        Ok(report) => (report, None),
        Err(Setback::Failed(error)) if row.failures >= QUIET_FAILURES => {
            brief.is_stopgap = true;
            let told = Error::new(error.cause.clone(), "The App keeps trying; its operator has the log.");
            (record::failure(&brief.base, &brief.head, &told), Some(error))
        }
        Err(setback) => return Err(setback),
    };
    app.metrics.reading.observe(started.elapsed().as_secs_f64());
    Ok((Judgement { id: random_id(), brief, report, age: Duration::ZERO }, error))
}

async fn fetch_and_read(
    app: &App,
    subject: &Subject,
    live: &Live,
    brief: &mut Brief,
) -> Result<crate::model::Report, Setback> {
    if live.repository.size.saturating_mul(1024) > app.disk.limit {
        let cause = "the repository is larger than the App's disk limit";
        return Err(Error::new(cause, "Raise PATCHGATE_DISK_MB.").into());
    }
    let mirror = Mirror::new(app.disk.repository(subject.repository_id).await?);
    let default_branch = format!("refs/heads/{}", live.repository.default_branch);
    let wanted = [live.head.as_str(), &live.base, &default_branch];
    let read = async {
        [_, brief.base, brief.policy_from] = fetch(app, subject, &mirror, &brief.clone_url, wanted).await?;
        brief.set_policy_file(&mirror.policy_file(&brief.policy_from)?);
        let scratch = app.disk.scratch().await?;
        Ok(judge::judge(&app.settings, &mirror, &scratch.0.path, brief, Stage::Read).await?)
    };
    mirror.guard(read, mirror::is_whole).await
}

/// With a token that can do nothing but read this repository. A fork's commits are in it too.
pub async fn fetch<const N: usize>(
    app: &App,
    subject: &Subject,
    mirror: &Mirror,
    url: &str,
    wanted: [&str; N],
) -> Result<[String; N], Setback> {
    let token = app.github.token(subject.installation, Scope::Fetch(subject.repository_id)).await?;
    let refused = || Error::new("the App may not read the repository's contents", "Grant it in the App's settings.");
    mirror.fetch(url, &token.ok_or_else(refused)?, wanted, queue::lease_term(app) * 2).await
}
