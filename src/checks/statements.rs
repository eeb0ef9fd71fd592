//! What the author wrote about the change: its description and its commit messages.

use super::Context;
use crate::model::Statement;

const MAX_COMMITS: usize = 50;

pub fn of(context: &Context<'_>) -> Vec<Statement> {
    let description = context.request.task.description.iter();
    let mut statements: Vec<_> = description
        .map(|text| Statement { source: "the description".to_owned(), text: without_comments(text) })
        .collect();
    let (repo, ends) = (&context.change.repo, context.change.ends);
    let mut next = repo.find_commit(ends.head).ok();
    // A merge may bring in the base's commits, whose claims are not about this change.
    while let Some(commit) = next.filter(|it| it.id() != ends.fork_point && it.parent_count() == 1) {
        if statements.len() > MAX_COMMITS {
            break;
        }
        let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
        statements.push(Statement { source: format!("commit {:.7}", commit.id().to_string()), text: message });
        next = commit.parent(0).ok();
    }
    statements
}

/// A template's instructions are not the author's words.
fn without_comments(text: &str) -> String {
    let mut parts = text.split("<!--");
    let first = parts.next().unwrap_or_default();
    std::iter::once(first).chain(parts.filter_map(|part| Some(part.split_once("-->")?.1))).collect()
}
