//! Is each changed write to a lakehouse table well formed and safe? How far does what it alters reach?

mod catalog;
mod clauses;
mod dbt_tests;
mod destruction;
mod drift;
pub mod file;
#[cfg(test)]
mod fuzz;
mod guards;
mod names;
mod reach;
mod refusals;
mod repository;
mod streams;
mod subjects;
mod tables;
mod traps;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Context;
use crate::change::{Role, Side};
use crate::delta::dialect::Dialect;
use crate::delta::flow::Table;
use crate::delta::merge_in_other_file;
use crate::delta::problem::Fault;
use crate::delta::project::Project;
use crate::delta::text::Positions;
use crate::delta::write::{Definition, Write};
use crate::model::words::count;
use crate::model::{Examination, Progress, Rule, Suspicion};
use catalog::Catalog;
use file::File;
use names::Schema;
use repository::{Interest, Repository};
use subjects::{Subject, changed_files};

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
        Fault::NotChecked | Fault::Unread => Rule::MergeNotChecked,
        Fault::SourceSyntax => Rule::MergeSourceSyntax,
        Fault::UnknownAlias => Rule::MergeUnknownAlias,
        Fault::UnknownColumn => Rule::ColumnUnknown,
        Fault::FeedIncomplete => Rule::FeedIncomplete,
        Fault::ShortRetention => Rule::VacuumShort,
    }
}

pub fn check(context: &Context<'_>) -> Examination {
    // The dialect comes from the base, so that a pull request cannot relabel its SQL. A new project has only its own.
    let (base, head) = (context.change.tree_with_id(context.change.ends.base_tree), context.change.tree(Side::New));
    let read = |path: &str| {
        let is_new_folder = || !base.has(crate::change::path::folder(path));
        base.text(path).or_else(|| is_new_folder().then(|| head.text(path))?).map(|text| text.to_string())
    };
    let (policy, start) = (&context.policy.delta, context.change.tree(Side::Old));
    let (before, after) = (Project::new(policy, None, &read, &start), Project::new(policy, None, &read, &head));
    let repository = Repository::new(context.change, policy);
    let subjects = subjects::gather(context, &repository, (&before.dbt, &after.dbt));
    let mut suspicions = dbt_tests::find(context, &before.dbt, &after.dbt);
    suspicions.extend(in_other_files(context, &after));
    if subjects.is_empty() && suspicions.is_empty() {
        return Examination::of(Progress::Idle("no SQL or Spark code changed".to_owned()));
    }
    let mut old: Vec<File<'_>> = subjects.iter().map(|it| open(it, it.old_path, it.old_text, &before)).collect();
    let mut new: Vec<File<'_>> = subjects.iter().map(|it| open(it, it.new_path, it.new_text, &after)).collect();
    let jobs = ..subjects.iter().filter(|subject| !subject.is_test).count();
    let mut catalog = Catalog::new(&repository, &after, &old[jobs], &new[jobs]);
    let tables = tables::changed(&mut catalog, &old[jobs], &new[jobs]);
    for (index, (old, new)) in old.iter_mut().zip(&mut new).enumerate() {
        settle_dialects(old, new, &mut catalog);
        if !new.is_test {
            learn_names(index, old, new, &mut catalog);
        }
    }

    let found_in = |files: &[File<'_>]| files.iter().flat_map(File::suspicions).collect();
    suspicions.extend(introduced(found_in(&old), found_in(&new)));
    suspicions.extend(new[jobs].iter().filter(|file| file.cause.is_none()).filter_map(File::unread));
    suspicions.extend(drift::find(&old[jobs], &new[jobs]));
    suspicions.extend(streams::find(&old[jobs], &new[jobs]));
    for table in &tables {
        suspicions.extend(destruction::find(table, &catalog, &new));
        suspicions.extend(guards::find(table, &tables, &new));
    }
    let (reach, bad_export) = match reach::check(context, &mut catalog, &tables, (&old, &new)) {
        Ok(reach) => (reach, None),
        Err(why) => (reach::Reach::default(), Some(why)),
    };
    suspicions.extend(reach.suspicion);

    let mut hosts = changed_files(context).filter(|file| subjects::matters(file));
    let unreadable = hosts.find_map(|file| Some(format!("{} {}", file.path, file.new.obstacle()?)));
    let obstacle = unreadable.or_else(|| new.iter().find_map(File::obstacle)).or(bad_export).or(catalog.obstacle());
    let has_writes = old.iter().chain(&new).any(|file| !file.writes.is_empty() || !file.document.merges.is_empty());
    let progress = match obstacle {
        Some(obstacle) => Progress::Stuck(obstacle),
        None if has_writes || !suspicions.is_empty() => Progress::Done(summary(new.iter().map(File::tally), new.len())),
        None => Progress::Idle("no changed file writes to a table".to_owned()),
    };
    Examination { suspicions, lineage: reach.lineage, ..Examination::of(progress) }
}

fn open<'a>(subject: &Subject<'a>, path: &'a str, text: &'a str, project: &Project<'_>) -> File<'a> {
    let mut file = File::read(path, text, project).with_own_schemas();
    (file.is_test, file.cause) = (subject.is_test, subject.cause);
    file
}

fn settle_dialects(old: &File<'_>, new: &mut File<'_>, catalog: &mut Catalog<'_>) {
    let was_spark: HashSet<&Table> =
        old.document.merges.iter().filter(|it| it.clues.has_spark_syntax).map(|it| &it.target).collect();
    // A name with no schema could be any database's.
    let is_created_by_spark = |table: &Table| {
        catalog.look_up(Interest::Writers, [table].into_iter().filter(|table| table.parts.len() > 1));
        let creates = |write: &Write| {
            !matches!(write.definition, Definition::Nothing) && write.clues.has_spark_syntax && write.table == *table
        };
        table.parts.len() > 1
            && catalog.writers(table, Side::New).iter().any(|it| it.file().is_none() && creates(&it.write))
    };
    new.settle_dialects(|table| was_spark.contains(table), is_created_by_spark);
}

/// Gives both sides of a file the columns that the repository declares for the tables of its MERGE statements.
fn learn_names<'a>(index: usize, old: &mut File<'a>, new: &mut File<'a>, catalog: &mut Catalog<'_>) {
    let meanings = |file: &File<'_>| file.merges().iter().map(|merge| merge.meaning()).collect::<BTreeSet<_>>();
    let aliases = old.document.merges.iter().flat_map(|merge| [&merge.target_alias, &merge.source_alias]);
    new.surroundings.earlier_aliases = aliases.flatten().cloned().collect();
    if meanings(old) == meanings(new) {
        return;
    }
    catalog.look_up(Interest::Writers, &new.merged_tables());
    for (side, file) in [(Side::Old, old), (Side::New, new)] {
        let schema = |table: Table| {
            let writers = catalog.writers(&table, side);
            let own: Vec<&Write> = writers.iter().filter(|it| it.file() == Some(index)).map(|it| &it.write).collect();
            Some((table, Schema::of(&writers.iter().map(|it| &it.write).collect::<Vec<_>>(), &own)?))
        };
        file.surroundings.schemas = file.merged_tables().into_iter().filter_map(schema).collect();
    }
}

/// A MERGE in a changed file of a kind that is not read, such as a job's YAML or a shell script.
fn in_other_files(context: &Context<'_>, project: &Project<'_>) -> Vec<Suspicion> {
    let others =
        changed_files(context).filter(|it| !matches!(it.role, Role::Test | Role::Docs) && !subjects::matters(it));
    let unread = others.filter_map(|file| {
        let (at, clues) = merge_in_other_file(file.new_text())?;
        let suspicion = Rule::MergeNotChecked
            .suspicion(&file.path, "not checked: a MERGE in a kind of file that patchgate does not read");
        let is_foreign = project.setting(&file.path).dialect(clues) == Dialect::Other;
        (!is_foreign).then(|| suspicion.line(Positions::new(file.new_text()).of(at).0))
    });
    unread.collect()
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

/// From each file's `tally`.
pub fn summary(tallies: impl Iterator<Item = (usize, usize)>, files: usize) -> String {
    let (checked, foreign) = tallies.fold((0, 0), |sum, tally| (sum.0 + tally.0, sum.1 + tally.1));
    let others = if foreign > 0 { format!("; {foreign} for other engines, not checked") } else { String::new() };
    format!("{} in {}{others}", count(checked, "MERGE statement"), count(files, "file"))
}
