//! Snapshots, golden files and input data that are rewritten with nothing to account for it.

use super::expectations::NO_CAUSE;
use crate::change::path::{folder, stem};
use crate::change::{Role, Side, is_code};
use crate::checks::Context;
use crate::compare::snapshots::Rewrite;
use crate::model::{BehaviourChange, Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    sort_out(context).0
}

pub fn accounted_for(context: &Context<'_>) -> Vec<BehaviourChange> {
    sort_out(context).1
}

fn sort_out(context: &Context<'_>) -> (Vec<Suspicion>, Vec<BehaviourChange>) {
    let mut changes = Vec::new();
    let mut found = Vec::new();
    for rewrite in context.comparison.rewrites() {
        let Rewrite { path, line, name, before, after, cause, is_input, .. } = rewrite;
        match cause {
            Some(_) if *is_input => {}
            Some(cause) => changes.push(BehaviourChange {
                path: path.clone(),
                line: *line,
                test: name.clone(),
                before: before.clone(),
                after: after.clone(),
                because: cause.description.clone(),
                ..BehaviourChange::default()
            }),
            None if rewrite.has_only_grown && (*is_input || has_new_input(context, rewrite)) => {}
            None => {
                let (rule, what) =
                    if *is_input { (Rule::InputChanged, "test data") } else { (Rule::SnapshotRewritten, "snapshot") };
                let verb = if rewrite.is_deleted { "deleted" } else { "rewritten" };
                let content = context.change.file(Side::New, path).map_or("", |file| file.new_text());
                let message = format!(
                    "the {what} `{name}` is {verb}, but {}",
                    NO_CAUSE.replace("it reaches", "its test reaches")
                );
                let mut suspicion =
                    rule.suspicion(path, message).symbol(name).before(before).after(after).bound_to(content);
                (suspicion.line, suspicion.tests) = (*line, rewrite.tests.clone());
                found.push(if is_doubtful(context, rewrite) {
                    suspicion.certainty(Certainty::Doubtful)
                } else {
                    suspicion
                });
            }
        }
    }
    (found, changes)
}

/// Its test, or a file that the test reads, was edited too.
fn has_new_input(context: &Context<'_>, rewrite: &Rewrite) -> bool {
    let is_touched = |path: &str| rewrite.tests.iter().any(|test| test.path == path);
    let is_its_data =
        |path: &str| !is_code(path) && (rewrite.path.contains(stem(path)) || folder(path) == folder(&rewrite.path));
    context
        .change
        .files
        .iter()
        .any(|file| is_touched(&file.path) || (file.role == Role::Test && is_its_data(&file.path)))
}

/// The test's set-up was reworked with it, in ways that reading cannot weigh.
fn is_doubtful(context: &Context<'_>, rewrite: &Rewrite) -> bool {
    let is_reworked = |pair: &&crate::compare::Pair| {
        pair.old.is_some() && pair.new.as_ref().is_some_and(|new| rewrite.tests.contains(&new.id()))
    };
    let filters = |side: &Option<crate::compare::Version>| {
        side.iter()
            .flat_map(|it| &it.behaviour(context.comparison).steps)
            .filter(|step| step.action.last_name().contains("filter") || step.action.last_name().contains("redact"))
            .count()
    };
    let mut reworked = context.comparison.pairs().iter().filter(is_reworked).peekable();
    reworked.peek().is_some()
        && reworked.all(|pair| filters(&pair.new) <= filters(&pair.old))
        && !context.comparison.differences().iter().any(|it| is_reworked(&&context.comparison.pairs()[it.pair]))
}
