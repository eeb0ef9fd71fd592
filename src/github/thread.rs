//! One pull request, and bringing what it shows in line with a verdict and the commands given on it.

use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::answer::NoRerun;
use super::client::{ApiError, ApiResult, Client};
use super::ledger::{self, Ledger};
use super::model::{Comment, CommitStatus, PullRequest};
use super::record::{self, Record};
use super::settings::Settings;
use super::{agents, command, consent, hidden, posted};
use crate::config::github::Gated;
use crate::model::review::{Advisory, ReviewSection};
use crate::model::{Report, Verdict};
use crate::report::markdown::escape::clip;
use crate::report::markdown::headline;

/// Well under GitHub's limit on new comments in a minute. The next run answers the rest.
const MAX_ANSWERS: usize = 30;
/// How often to start again because a command arrived while the verdict was being written.
const MAX_ROUNDS: usize = 4;
/// With the seal, this stays under the 140 characters of a status's description.
const MAX_HEADLINE_CHARS: usize = 100;

#[derive(Clone)]
pub struct Thread {
    pub client: Client,
    /// `owner/name`.
    pub repo: String,
    pub number: u64,
    /// The account that the gate posts as.
    pub login: String,
    pub settings: Settings,
    /// Why a `recheck` is to be refused, if it is.
    pub no_rerun: Option<NoRerun>,
}

/// What `publish` writes. With nothing set, it only applies the commands to the record.
#[derive(Debug, Clone, Default)]
pub struct Delivery {
    pub comment: bool,
    pub answers: bool,
    /// The context of a commit status.
    pub status: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Published {
    /// The head or the base has moved, or a later run has posted. The verdict was not written.
    pub superseded: bool,
    /// A `recheck` was accepted.
    pub recheck: bool,
    /// The comment's address.
    pub url: Option<String>,
    /// Goes into the status or the check run, to vouch for the comment.
    pub seal: String,
    /// The conversation takes no comment, so the status or the check run alone has the verdict.
    pub is_silenced: bool,
}

impl Thread {
    pub fn new(client: Client, repo: &str, number: u64, login: &str, settings: Settings) -> Self {
        Self { client, repo: repo.to_owned(), number, login: login.to_owned(), settings, no_rerun: None }
    }

    pub async fn pull(&self) -> ApiResult<PullRequest> {
        self.client.get(&format!("/repos/{}/pulls/{}", self.repo, self.number)).await
    }

    pub async fn comments(&self) -> ApiResult<Vec<Comment>> {
        self.client.list(&format!("/repos/{}/issues/{}/comments", self.repo, self.number)).await
    }

    pub(super) async fn commits(&self) -> ApiResult<Vec<Value>> {
        self.client.list(&format!("/repos/{}/pulls/{}/commits", self.repo, self.number)).await
    }

    /// The gate's statuses on a commit, newest first.
    pub(super) async fn statuses(&self, commit: &str, base_ref: &str) -> ApiResult<Vec<CommitStatus>> {
        posted::statuses(&self.client, &self.repo, commit, base_ref, &self.login).await
    }

    /// For a status that vouches for no comment.
    pub(super) async fn set_status(
        &self,
        commit: &str,
        context: &str,
        state: &str,
        description: &str,
        url: Option<String>,
    ) -> ApiResult<()> {
        let mut backoff = self.client.backoff();
        while let Err(error) = self.post_status(commit, context, state, description, url.as_deref()).await {
            backoff.wait(error).await?;
        }
        Ok(())
    }

    async fn post_status(
        &self,
        commit: &str,
        context: &str,
        state: &str,
        description: &str,
        url: Option<&str>,
    ) -> ApiResult<()> {
        let status = json!({ "state": state, "context": context, "description": description, "target_url": url });
        let path = format!("/repos/{}/statuses/{commit}", self.repo);
        self.client.send::<IgnoredAny>(Method::POST, &path, &status).await.map(drop)
    }

    /// Applies declarations, commands and gating to the record, and posts it. It can be repeated at any time.
    ///
    /// No write is retried alone: each attempt reads again, so it finds a comment that was made although its
    /// reply was lost, and a verdict that became newer while it waited.
    pub async fn publish(&self, record: &mut Record, delivery: &Delivery) -> ApiResult<Published> {
        let known: Vec<String> = record.posted_after.keys().cloned().collect();
        let (mut published, mut backoff, mut rounds) = (Published::default(), self.client.backoff(), 0);
        loop {
            // What this call posts for the first time comes after every comment that it meets on the way.
            record.posted_after.retain(|key, _| known.contains(key));
            match self.attempt(record, delivery, &mut published).await {
                Ok(is_settled) if is_settled || rounds == MAX_ROUNDS => return Ok(published),
                Ok(_) => rounds += 1,
                Err(error) => backoff.wait(error).await?,
            }
        }
    }

    /// Whether the pull request was left settled, with no command having come in between.
    async fn attempt(&self, record: &mut Record, delivery: &Delivery, published: &mut Published) -> ApiResult<bool> {
        let pull = self.pull().await?;
        let comments = self.comments().await?;
        let newest = comments.iter().map(|comment| comment.id).max().unwrap_or(0);
        record.by_agent = record.by_agent || self.is_by_agent(&pull, &record.report).await?;
        record.report = consent::apply(self, &pull, &record.report, record.by_agent).await?;
        let open: Vec<String> = ledger::open_targets(&record.report).iter().map(ledger::Target::key).collect();
        record.posted_after.retain(|key, _| open.contains(key));
        for key in open {
            record.posted_after.entry(key).or_insert(newest);
        }
        let ledger = Ledger::read(self, &pull, &comments, Some(record)).await?;
        let head = record.report.head.clone();
        record.report = ledger.apply(&record.report, &head);
        self.gate(&mut record.report.review, record.by_agent);
        if record.report.is_final && !record.report.head_tree.is_empty() {
            record.report.guidance.round = Some(record.rounds.record(&record.report, Some(&head)));
        }

        let ours = self.verdict_comments(&comments);
        published.superseded = !record.is_for(&pull) || ours.iter().any(|comment| is_newer(comment, record, &pull));
        if published.superseded {
            return Ok(true);
        }
        let body;
        (body, published.seal) = record.comment();
        let write_comments = async {
            if delivery.answers {
                self.post_answers(&ledger, &mut published.recheck).await?;
            }
            if delivery.comment { self.put_comment(&ours, &body).await } else { Ok(None) }
        };
        (published.url, published.is_silenced) = match write_comments.await {
            // A locked or full conversation must not keep the required check from concluding.
            Err(error) if error.is(403) || error.is(422) => {
                tracing::warn!("cannot comment, so the check alone has the verdict: {error}");
                (None, true)
            }
            written => (written?, false),
        };
        if !delivery.comment {
            return Ok(true);
        }
        if let Some(context) = &delivery.status {
            let seal = if published.is_silenced { "(see the job's summary)" } else { &published.seal };
            let description = format!("{} {seal}", clip(&headline(&record.report), MAX_HEADLINE_CHARS));
            self.post_status(&head, context, state_of(&record.report), &description, published.url.as_deref()).await?;
        }
        let now = self.comments().await?;
        let is_news = |it: &Comment| it.id > newest && !it.is_by(&self.login) && !command::parse(&it.body).is_empty();
        Ok(self.verdict_comments(&now).len() <= 1 && !now.iter().any(is_news))
    }

    /// Answers the commands without posting a verdict. True if a `recheck` was accepted.
    pub async fn answer(&self, record: Option<&Record>) -> ApiResult<bool> {
        let (mut recheck, mut backoff) = (false, self.client.backoff());
        loop {
            let ledger = Ledger::read(self, &self.pull().await?, &self.comments().await?, record).await?;
            match self.post_answers(&ledger, &mut recheck).await {
                Ok(()) => return Ok(recheck),
                Err(error) => backoff.wait(error).await?,
            }
        }
    }

    /// Applies this pull request's declarations, overrides and gating to the report on its merge group.
    pub async fn carry_into_queue(&self, report: &Report) -> ApiResult<Report> {
        let (pull, comments) = (self.pull().await?, self.comments().await?);
        // An edit could only clear this mark, which leaves what can be recognised now.
        let was_agent = self.verdict_comments(&comments).into_iter().filter_map(stored).any(|record| record.by_agent);
        let is_agent = was_agent || self.is_by_agent(&pull, report).await?;
        let report = consent::apply(self, &pull, report, is_agent).await?;
        let mut report = Ledger::read(self, &pull, &comments, None).await?.apply(&report, &pull.head.sha);
        self.gate(&mut report.review, is_agent);
        Ok(report)
    }

    /// GitHub is asked only if the policy treats agents differently.
    async fn is_by_agent(&self, pull: &PullRequest, report: &Report) -> ApiResult<bool> {
        let asks_more_of_agents = report.behaviour_terms.agents > report.behaviour_terms.mode;
        let matters = asks_more_of_agents || self.settings.github.gate == Gated::Agents;
        Ok(matters && agents::recognise(self, pull).await?)
    }

    /// Marks the report as advice if the policy does not gate this pull request.
    fn gate(&self, review: &mut ReviewSection, is_agent: bool) {
        review.language = self.settings.language;
        review.advisory.take_if(|advisory| *advisory == Advisory::NotAnAgent);
        if self.settings.github.gate == Gated::Agents && !is_agent {
            review.advisory.get_or_insert(Advisory::NotAnAgent);
        }
    }

    fn verdict_comments<'a>(&self, comments: &'a [Comment]) -> Vec<&'a Comment> {
        let is_ours = |it: &&Comment| it.is_by(&self.login) && hidden::find(record::KIND, &it.body).is_some();
        comments.iter().filter(is_ours).collect()
    }

    async fn post_answers(&self, ledger: &Ledger, recheck: &mut bool) -> ApiResult<()> {
        for (text, promises_run) in ledger.owed.iter().take(MAX_ANSWERS) {
            *recheck |= promises_run;
            self.create_comment(text).await?;
        }
        for &id in &ledger.doubles {
            self.delete_comment(id).await?;
        }
        Ok(())
    }

    async fn put_comment(&self, ours: &[&Comment], body: &str) -> ApiResult<Option<String>> {
        let Some((first, doubles)) = ours.split_first() else { return Ok(self.create_comment(body).await?.html_url) };
        if first.body.trim_end() != body.trim_end() {
            let path = format!("/repos/{}/issues/comments/{}", self.repo, first.id);
            self.client.send::<IgnoredAny>(Method::PATCH, &path, &json!({ "body": body })).await?;
        }
        for double in doubles {
            self.delete_comment(double.id).await?;
        }
        Ok(first.html_url.clone())
    }

    async fn create_comment(&self, body: &str) -> ApiResult<Comment> {
        let path = format!("/repos/{}/issues/{}/comments", self.repo, self.number);
        let comment: Comment = self.client.send(Method::POST, &path, &json!({ "body": body })).await?;
        if comment.is_by(&self.login) {
            return Ok(comment);
        }
        // The gate would never find this comment again, and would add another on every run.
        self.delete_comment(comment.id).await?;
        let (actual, expected) = (comment.author(), &self.login);
        Err(ApiError::permanent(format!("the token posts as {actual}, not as {expected}: set `login` to {actual}")))
    }

    async fn delete_comment(&self, id: u64) -> ApiResult<()> {
        let path = format!("/repos/{}/issues/comments/{id}", self.repo);
        match self.client.send::<IgnoredAny>(Method::DELETE, &path, &Value::Null).await {
            Err(error) if !error.is(404) => Err(error),
            _ => Ok(()),
        }
    }
}

fn stored(comment: &Comment) -> Option<Record> {
    Record::decode(hidden::find(record::KIND, &comment.body)?)
}

/// A time in the future is an edit, and must not keep the gate from posting.
fn is_newer(comment: &Comment, record: &Record, pull: &PullRequest) -> bool {
    let now = jiff::Timestamp::now().as_millisecond();
    stored(comment).is_some_and(|other| {
        let is_later = (other.started, other.report.is_final) > (record.started, record.report.is_final);
        other.is_for(pull) && is_later && other.started <= now
    })
}

pub(super) fn state_of(report: &Report) -> &'static str {
    match report.verdict {
        _ if !report.is_final => "pending",
        _ if report.lets_merge() => "success",
        Verdict::Block => "failure",
        _ => "error",
    }
}
