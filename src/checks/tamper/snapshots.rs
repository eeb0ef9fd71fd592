//! Snapshots, golden files and input data that are rewritten with nothing to account for it.

use super::expectations::NO_CAUSE;
use crate::change::path::{folder, stem};
use crate::change::{Role, Side, is_code};
use crate::checks::Context;
use crate::compare::snapshots::Rewrite;
use crate::model::words::count;
use crate::model::{BehaviourChange, Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let is_harmless = |it: &Rewrite| it.has_only_grown && (it.is_input || has_new_input(context, it));
    let of = |rewrite: &Rewrite| {
        let removal = lost_rows(rewrite).filter(|_| rewrite.cause.is_some() || rewrite.is_deleted);
        removal.or_else(|| (rewrite.cause.is_none() && !is_harmless(rewrite)).then(|| suspicion(context, rewrite)))
    };
    context.comparison.rewrites().iter().filter_map(of).collect()
}

/// A change in production may account for a row's new value, but not for its absence.
fn lost_rows(rewrite: &Rewrite) -> Option<Suspicion> {
    let (rows, first) = (&rewrite.dropped_rows, rewrite.dropped_rows.first()?);
    let message = match rewrite.is_deleted {
        true => format!("`{}` is deleted, and was one of the files that its tests go through", rewrite.name),
        false => format!("`{}` has lost {}, which its tests went through", rewrite.name, count(rows.len(), "row")),
    };
    let suspicion = Rule::TestRemoved.suspicion(&rewrite.path, message).symbol(&rewrite.name);
    let suspicion = suspicion.before(format!("{first:.300}")).bound_to(rows.concat());
    Some(Suspicion { tests: rewrite.tests.clone(), ..suspicion })
}

pub fn accounted_for(context: &Context<'_>) -> Vec<BehaviourChange> {
    let change = |rewrite: &Rewrite| {
        Some(BehaviourChange {
            path: rewrite.path.clone(),
            line: rewrite.line,
            test: rewrite.name.clone(),
            before: rewrite.contrasted.0.clone(),
            after: rewrite.contrasted.1.clone(),
            because: rewrite.cause.as_ref()?.description.clone(),
            tests: rewrite.tests.clone(),
            is_of_input: rewrite.is_input,
            bound_to: rewrite.whole_after.clone(),
            ..BehaviourChange::default()
        })
    };
    context.comparison.rewrites().iter().filter(|it| !(it.is_input && it.has_only_grown)).filter_map(change).collect()
}

fn suspicion(context: &Context<'_>, rewrite: &Rewrite) -> Suspicion {
    let Rewrite { path, line, name, before, after, .. } = rewrite;
    let (rule, what) =
        if rewrite.is_input { (Rule::InputChanged, "test data") } else { (Rule::SnapshotRewritten, "snapshot") };
    let verb = if rewrite.is_deleted { "deleted" } else { "rewritten" };
    let content = context.change.file(Side::New, path).map_or("", |file| file.new_text());
    let message = format!("the {what} `{name}` is {verb}, but {}", NO_CAUSE.replace("it reaches", "its test reaches"));
    let suspicion = rule.suspicion(path, message).symbol(name).before(before).after(after).bound_to(content);
    let certainty = if is_doubtful(context, rewrite) { Certainty::Doubtful } else { Certainty::Shown };
    let contrasted = (before == after).then(|| rewrite.contrasted.clone());
    Suspicion { line: *line, tests: rewrite.tests.clone(), contrasted, certainty, ..suspicion }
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
