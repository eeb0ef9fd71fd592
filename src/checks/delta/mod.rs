//! Is each changed Delta MERGE well formed and safe? How far does a changed table reach?

mod drift;
pub mod file;
#[cfg(test)]
mod fuzz;
mod reach;
mod refusals;
mod repository;
mod traps;

use super::Context;
use crate::change::{ChangedFile, Role, Side};
use crate::delta::flow::Table;
use crate::delta::problem::Fault;
use crate::delta::project::Project;
use crate::delta::{is_host, may_matter};
use crate::model::words::count;
use crate::model::{Certainty, Examination, Progress, Rule, Suspicion};
use std::collections::{HashMap, HashSet};

use file::File;
use repository::Repository;

fn rule_of(fault: Fault) -> Rule {
    match fault {
        Fault::Header => Rule::MergeHeader,
        Fault::MissingAnd => Rule::MergeMissingAnd,
        Fault::BrokenCondition => Rule::MergeBrokenCondition,
        Fault::StrayInSet => Rule::MergeStrayInSet,
        Fault::ForeignTail => Rule::MergeForeignTail,
        Fault::ActionForClause => Rule::MergeActionForClause,
        Fault::ClauseOrder => Rule::MergeClauseOrder,
        Fault::NoWhen => Rule::MergeNoWhen,
        Fault::UnconditionalNotLast => Rule::MergeUnconditionalNotLast,
        Fault::InsertShape => Rule::MergeInsertShape,
        Fault::InsertCount => Rule::MergeInsertCount,
        Fault::AliasColumns => Rule::MergeAliasColumns,
        Fault::Lexical => Rule::MergeLexical,
        Fault::BuilderArgument => Rule::MergeBuilderArgument,
        Fault::DuplicateSet => Rule::MergeDuplicateSet,
        Fault::DuplicateInsert => Rule::MergeDuplicateInsert,
        Fault::NestedInsert => Rule::MergeNestedInsert,
        Fault::SubqueryInCondition => Rule::MergeSubqueryInCondition,
        Fault::AggregateOrWindow => Rule::MergeAggregateOrWindow,
        Fault::NondeterministicCondition => Rule::MergeNondeterministicCondition,
        Fault::WrongSide => Rule::MergeWrongSide,
        Fault::SetSourceColumn => Rule::MergeSetSourceColumn,
        Fault::OnUnlinked => Rule::MergeOnUnlinked,
        Fault::SelfComparison => Rule::MergeSelfComparison,
        Fault::OrEscapesKey => Rule::MergeOrEscapesKey,
        Fault::AndInSet => Rule::MergeAndInSet,
        Fault::BySourceUnscoped => Rule::MergeBySourceUnscoped,
        Fault::NullComparison => Rule::MergeNullComparison,
        Fault::FilterInOn => Rule::MergeFilterInOn,
        Fault::SelfAssignment => Rule::MergeSelfAssignment,
        Fault::UnreachableClause => Rule::MergeUnreachableClause,
        Fault::SwappedValues => Rule::MergeSwappedValues,
        Fault::KeyNotInserted => Rule::MergeKeyNotInserted,
        Fault::NotExecuted => Rule::MergeNotExecuted,
        Fault::NotChecked => Rule::MergeNotChecked,
    }
}

pub fn check(context: &Context<'_>) -> Examination {
    let matters = |file: &&ChangedFile| {
        let is_unreadable = is_host(&file.path) && file.new.obstacle().is_some();
        is_unreadable || may_matter(&file.path, file.new_text()) || may_matter(old_path(file), file.old_text())
    };
    let mut changed: Vec<&ChangedFile> = context
        .change
        .files
        .iter()
        .filter(|it| it.role != Role::Snapshot && !context.policy.delta.other_paths.matches(&it.path))
        .filter(matters)
        .collect();
    if changed.is_empty() {
        return Examination::of(Progress::Idle("no SQL or Spark code changed".to_owned()));
    }
    changed.sort_by_key(|file| file.role == Role::Test);
    // Settings come from the base, so that a pull request cannot relabel its SQL. A new project has only its own.
    let (base, head) = (context.change.tree_with_id(context.change.ends.base_tree), context.change.tree(Side::New));
    let read = |path: &str| {
        let is_new_folder = || !base.has(crate::change::path::folder(path));
        base.text(path).or_else(|| is_new_folder().then(|| head.text(path))?).map(|text| text.to_string())
    };
    let project = Project::new(&context.policy.delta, None, &read);
    let old: Vec<File<'_>> = changed.iter().map(|it| File::read(old_path(it), it.old_text(), &project)).collect();
    let mut new: Vec<File<'_>> = changed.iter().map(|it| File::read(&it.path, it.new_text(), &project)).collect();
    let repository = Repository::new(context.change, &project);
    for (new, old) in new.iter_mut().zip(&old) {
        let was_spark: HashSet<&Table> =
            old.document.merges.iter().filter(|it| it.clues.has_spark_syntax).map(|it| &it.target).collect();
        new.settle_dialects(|table| was_spark.contains(table), |table| repository.creates_with_spark(table));
    }

    let production = changed.iter().filter(|file| file.role != Role::Test).count();
    let suspicions = new.iter().enumerate().flat_map(|(index, file)| {
        // A test may hold a broken statement on purpose.
        file.suspicions()
            .into_iter()
            .map(move |it| if index < production { it } else { it.certainty(Certainty::Doubtful) })
    });
    let mut suspicions = introduced(old.iter().flat_map(File::suspicions).collect(), suspicions.collect());
    let (old_jobs, new_jobs) = (old.get(..production).unwrap_or_default(), new.get(..production).unwrap_or_default());
    suspicions.extend(drift::find(old_jobs, new_jobs));
    let reach = reach::check(context, &repository, old_jobs, new_jobs).unwrap_or_else(reach::Reach::stuck);
    suspicions.extend(reach.suspicions);

    let unreadable = changed.iter().find_map(|file| Some(format!("{} {}", file.path, file.new.obstacle()?)));
    let has_writes = old.iter().chain(&new).any(|file| !file.writes.is_empty() || !file.document.merges.is_empty());
    let progress = match unreadable.or_else(|| new.iter().find_map(File::obstacle)).or(reach.obstacle) {
        Some(obstacle) => Progress::Stuck(obstacle),
        None if has_writes => Progress::Done(summary(new.iter().map(File::tally), new.len())),
        None => Progress::Idle("no changed file writes to a table".to_owned()),
    };
    Examination { suspicions, lineage: reach.lineage, ..Examination::of(progress) }
}

/// The new suspicions that no old one accounts for, even if its statement moved or its table was renamed.
fn introduced(mut old: Vec<Suspicion>, mut new: Vec<Suspicion>) -> Vec<Suspicion> {
    for by_table in [true, false] {
        let identity = |it: &Suspicion| {
            (it.rule, it.message.to_lowercase(), if by_table { it.symbol.clone() } else { Some(it.path.clone()) })
        };
        let mut known: HashMap<_, Vec<Suspicion>> = HashMap::new();
        for suspicion in old {
            known.entry(identity(&suspicion)).or_default().push(suspicion);
        }
        new.retain(|suspicion| known.get_mut(&identity(suspicion)).and_then(Vec::pop).is_none());
        old = known.into_values().flatten().collect();
    }
    new
}

fn old_path(file: &ChangedFile) -> &str {
    file.path_on(Side::Old).unwrap_or(&file.path)
}

/// From each file's `tally`.
pub fn summary(tallies: impl Iterator<Item = (usize, usize)>, files: usize) -> String {
    let (checked, foreign) = tallies.fold((0, 0), |sum, tally| (sum.0 + tally.0, sum.1 + tally.1));
    let others = if foreign > 0 { format!("; {foreign} for other engines, not checked") } else { String::new() };
    format!("{} in {}{others}", count(checked, "MERGE statement"), count(files, "file"))
}
