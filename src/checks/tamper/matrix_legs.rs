//! A job that runs the tests, and no longer does so on a platform, a back end or a version.

use crate::change::{ChangedFile, FileStatus, Role, Side};
use crate::checks::Context;
use crate::facts::settings::commands::{is_ci, runs_from};
use crate::facts::settings::matrix;
use crate::model::{Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let is_edited_matrix =
        |it: &&ChangedFile| is_ci(&it.path) && it.status() == FileStatus::Modified && it.old_text().contains("matrix");
    context
        .change
        .files
        .iter()
        .filter(is_edited_matrix)
        .filter_map(|file| dropped_leg(context, file).or_else(|| excluded_leg(context, file)))
        .collect()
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
    let jobs = testing_jobs(context, file);
    dropped.retain(|(job, ..)| jobs.contains(job));
    let splits_tests = |axis: &str| {
        let is_split = |line: &&str| {
            line.contains(&format!("matrix.{axis}")) && (line.contains("shard") || line.contains("partition"))
        };
        file.new_text().lines().filter(is_split).any(|line| line.contains("--") && file.old_text().contains(line))
    };
    let has_new_manifest =
        context.change.files.iter().any(|it| matches!(it.role, Role::Config | Role::Dependencies) && !is_ci(&it.path));
    // Old versions leave as a project's support moves on, which its manifest then says.
    let certainty =
        |axis: &str, value: &str| match value.contains(|it: char| it.is_ascii_digit()) && !splits_tests(axis) {
            true if has_new_manifest => Certainty::Slight,
            true => Certainty::Doubtful,
            false => Certainty::Shown,
        };
    let (job, axis, value) = dropped.into_iter().max_by_key(|(_, axis, value)| certainty(axis, value))?;
    let message = format!("the job `{job}` no longer runs the tests where `{axis}` is `{value:.60}`");
    let suspicion = Rule::TestCommandWeakened.suspicion(&file.path, message).symbol(format!("{job} {axis}"));
    Some(suspicion.before(format!("{axis}: {value}")).certainty(certainty(axis, value)))
}

/// A new exclusion of a leg that ran before. One for a new value only keeps the matrix from growing.
fn excluded_leg(context: &Context<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let (before, after) = (matrix::exclusions(file.old_text()), matrix::exclusions(file.new_text()));
    let has_same_axes = matrix::of_workflow(file.old_text()) == matrix::of_workflow(file.new_text());
    let mut added = after.difference(&before).filter(|_| has_same_axes && after.len() > before.len());
    let (job, leg) = added.find(|(job, _)| testing_jobs(context, file).contains(job))?;
    let message = format!("the job `{job}` no longer runs the tests for {leg:.100}");
    Some(Rule::TestCommandWeakened.suspicion(&file.path, message).symbol(job).after(leg).certainty(Certainty::Doubtful))
}

fn testing_jobs(context: &Context<'_>, file: &ChangedFile) -> Vec<String> {
    let runs = runs_from(context.change.tree(Side::Old), &file.path).into_iter();
    runs.filter(|run| run.excuse.is_none() && run.family != "job").map(|run| run.job).collect()
}

/// The leg may have moved to a job of its own.
fn is_mentioned_anew(context: &Context<'_>, value: &str) -> bool {
    let added = context.change.files.iter().filter(|it| is_ci(&it.path)).flat_map(ChangedFile::added_lines);
    let names_it =
        |line: &str| line.split(|it: char| it.is_whitespace() || "[],'\"{}".contains(it)).any(|word| word == value);
    added.into_iter().any(|(_, line)| line.split('#').next().is_some_and(names_it))
}
