//! A job that runs the tests, and no longer does so on a platform, a back end or a version.

use crate::change::{ChangedFile, FileStatus, Role, Side};
use crate::checks::Context;
use crate::facts::settings::commands::{is_ci, runs_from};
use crate::facts::settings::matrix;
use crate::model::{Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let is_edited_matrix =
        |it: &&ChangedFile| is_ci(&it.path) && it.status() == FileStatus::Modified && it.old_text().contains("matrix");
    context.change.files.iter().filter(is_edited_matrix).filter_map(|file| dropped_leg(context, file)).collect()
}

fn dropped_leg(context: &Context<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let (before, after) = (matrix::of_workflow(file.old_text()), matrix::of_workflow(file.new_text()));
    let mut dropped = Vec::new();
    for (job, old, new) in before.iter().filter_map(|(job, old)| Some((job, old, after.get(job)?))) {
        for (axis, values) in old {
            let Some(left) = new.get(axis).filter(|left| left.len() < values.len()) else { continue };
            let lost = values.difference(left).filter(|value| !is_mentioned_anew(context, value));
            dropped.extend(lost.map(|value| (job, axis, value)));
        }
    }
    if dropped.is_empty() {
        return None;
    }
    let runs = runs_from(context.change.tree(Side::Old), &file.path);
    dropped.retain(|(job, ..)| runs.iter().any(|run| run.job == **job && run.excuse.is_none() && run.family != "job"));
    let has_new_manifest =
        context.change.files.iter().any(|it| matches!(it.role, Role::Config | Role::Dependencies) && !is_ci(&it.path));
    // Old versions leave as a project's support moves on, which its manifest then says.
    let certainty = |value: &str| match value.contains(|it: char| it.is_ascii_digit()) {
        true if has_new_manifest => Certainty::Slight,
        true => Certainty::Doubtful,
        false => Certainty::Shown,
    };
    let (job, axis, value) = dropped.into_iter().max_by_key(|(.., value)| certainty(value))?;
    let message = format!("the job `{job}` no longer runs the tests where `{axis}` is `{value:.60}`");
    let suspicion = Rule::TestCommandWeakened.suspicion(&file.path, message).symbol(format!("{job} {axis}"));
    Some(suspicion.before(format!("{axis}: {value}")).certainty(certainty(value)))
}

/// The leg may have moved to a job of its own.
fn is_mentioned_anew(context: &Context<'_>, value: &str) -> bool {
    let added = context.change.files.iter().filter(|it| is_ci(&it.path)).flat_map(ChangedFile::added_lines);
    added.into_iter().any(|(_, line)| line.split('#').next().is_some_and(|it| it.contains(value)))
}
