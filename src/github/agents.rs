//! Recognising a coding agent's pull request, for a policy that gates only those or asks more of them.

use super::client::ApiResult;
use super::model::PullRequest;
use super::thread::Thread;

const LOGINS: &[&str] = &[
    "copilot",
    "copilot-swe-agent[bot]",
    "chatgpt-codex-connector[bot]",
    "claude[bot]",
    "cursor[bot]",
    "devin-ai-integration[bot]",
    "google-labs-jules[bot]",
];
const BRANCHES: &[&str] = &["copilot/", "codex/", "claude/", "cursor/", "devin/"];
const TRAILERS: &[&str] = &[
    "+copilot@users.noreply.github.com",
    "noreply@anthropic.com",
    "cursoragent@cursor.com",
    "devin-ai-integration[bot]",
    "google-labs-jules[bot]",
    "created automatically by jules",
];
const LABELS: &[&str] = &["agent"];
/// GitHub lists no more of a pull request's commits.
const MAX_LISTED_COMMITS: usize = 250;

pub async fn recognise(thread: &Thread, pull: &PullRequest) -> ApiResult<bool> {
    let policy = &thread.settings.github;
    let matches = |known: &[&str], more: &[String], text: &str, test: fn(&str, &str) -> bool| {
        let text = text.to_lowercase();
        known.iter().copied().chain(more.iter().map(String::as_str)).any(|mark| test(&text, &mark.to_lowercase()))
    };
    let is_marked = |text: &str| matches(TRAILERS, &policy.agent_trailers, text, |text, mark| text.contains(mark));
    if matches(LOGINS, &policy.agent_logins, pull.author(), str::eq)
        || matches(BRANCHES, &policy.agent_branches, &pull.head.name, |name, mark| name.starts_with(mark))
        || pull.labels.iter().any(|label| matches(LABELS, &policy.agent_labels, &label.name, str::eq))
        || pull.body.as_deref().is_some_and(is_marked)
    {
        return Ok(true);
    }
    let commits = thread.commits().await?;
    let mut texts = commits.iter().flat_map(|it| [&it["commit"]["message"], &it["commit"]["author"]["email"]]);
    Ok(commits.len() >= MAX_LISTED_COMMITS || texts.any(|text| text.as_str().is_some_and(is_marked)))
}
