//! What the author wrote about the change: its description and its commit messages.

use super::Context;
use crate::model::Statement;

const MAX_COMMITS: usize = 50;

/// Those whose claims are weighed.
pub fn of(context: &Context<'_>) -> Vec<Statement> {
    let mut statements: Vec<_> = description(context).into_iter().collect();
    let (repo, ends) = (&context.change.repo, context.change.ends);
    let mut next = repo.find_commit(ends.head).ok();
    // A merge may bring in the base's commits, whose claims are not about this change.
    while let Some(commit) = next.filter(|it| it.id() != ends.fork_point && it.parent_count() == 1) {
        if statements.len() > MAX_COMMITS {
            break;
        }
        statements.push(message_of(&commit));
        next = commit.parent(0).ok();
    }
    statements
}

/// The description and the message of every commit that the base lacks, on either side of a merge.
pub fn all(context: &Context<'_>) -> Vec<Statement> {
    let (repo, ends) = (&context.change.repo, context.change.ends);
    let own_commits = || {
        let mut walk = repo.revwalk()?;
        walk.push(ends.head)?;
        walk.hide(ends.base)?;
        Ok::<_, git2::Error>(walk.map_while(|id| repo.find_commit(id.ok()?).ok()))
    };
    description(context).into_iter().chain(own_commits().into_iter().flatten().map(|it| message_of(&it))).collect()
}

fn description(context: &Context<'_>) -> Option<Statement> {
    context.request.task.description.as_deref().map(Statement::description)
}

fn message_of(commit: &git2::Commit<'_>) -> Statement {
    Statement::commit(&commit.id().to_string(), &String::from_utf8_lossy(commit.message_bytes()))
}
