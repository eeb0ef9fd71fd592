//! Snapshots, golden files and input data that are rewritten with nothing to account for it.

use super::expectations::NO_CAUSE;
use super::{INPUT_CHANGED, SNAPSHOT_REWRITTEN};
use crate::change::path::{folder, stem};
use crate::change::{Role, Side, is_code};
use crate::compare::snapshots::Rewrite;
use crate::pipeline::Context;
use crate::verdict::{BehaviourChange, Report, Severity};

pub fn check(context: &Context<'_>, report: &mut Report) {
    for rewrite in context.comparison.rewrites() {
        let Rewrite { path, line, name, before, after, cause, is_input, .. } = rewrite;
        match cause {
            Some(_) if *is_input => {}
            Some(cause) => report.behaviour_changes.push(BehaviourChange {
                path: path.clone(),
                line: *line,
                test: name.clone(),
                before: before.clone(),
                after: after.clone(),
                because: cause.description.clone(),
                confirmed_by: Vec::new(),
            }),
            None if rewrite.has_only_grown && (*is_input || has_new_input(context, rewrite)) => {}
            None => {
                let (rule, what) =
                    if *is_input { (&INPUT_CHANGED, "test data") } else { (&SNAPSHOT_REWRITTEN, "snapshot") };
                let verb = if rewrite.is_deleted { "deleted" } else { "rewritten" };
                let content = context.change.file(Side::New, path).map_or("", |file| file.new_text());
                let message = format!(
                    "the {what} `{name}` is {verb}, but {}",
                    NO_CAUSE.replace("it reaches", "its test reaches")
                );
                let mut finding =
                    rule.finding(path, message).symbol(name).before(before).after(after).bound_to(content);
                (finding.line, finding.tests) = (*line, rewrite.tests.clone());
                report.findings.push(if is_doubtful(context, rewrite) {
                    finding.severity(Severity::Warn)
                } else {
                    finding
                });
            }
        }
    }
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
