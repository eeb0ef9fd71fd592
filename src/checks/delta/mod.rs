//! Is each changed Delta MERGE well formed and safe? How far does a changed table reach?

mod drift;
pub mod file;
mod reach;
mod refusals;
mod repository;
mod traps;

use std::collections::{HashMap, HashSet};

use crate::change::{ChangedFile, Role, Side};
use crate::delta::flow::Table;
use crate::delta::problem::Fault;
use crate::delta::project::Project;
use crate::delta::{is_host, may_matter};
use crate::pipeline::Context;
use crate::report::count;
use crate::rule::Rule;
use crate::verdict::{Check, Finding, Report, Severity};
use file::File;
use repository::Repository;

rules! {
    HEADER = "merge-header", Delta, Block;
    MISSING_AND = "merge-missing-and", Delta, Block;
    BROKEN_CONDITION = "merge-broken-condition", Delta, Block;
    STRAY_IN_SET = "merge-stray-in-set", Delta, Block;
    FOREIGN_TAIL = "merge-foreign-tail", Delta, Block;
    ACTION_FOR_CLAUSE = "merge-action-for-clause", Delta, Block;
    CLAUSE_ORDER = "merge-clause-order", Delta, Block;
    NO_WHEN = "merge-no-when", Delta, Block;
    UNCONDITIONAL_NOT_LAST = "merge-unconditional-not-last", Delta, Block;
    INSERT_SHAPE = "merge-insert-shape", Delta, Block;
    INSERT_COUNT = "merge-insert-count", Delta, Block;
    ALIAS_COLUMNS = "merge-alias-columns", Delta, Block;
    LEXICAL = "merge-lexical", Delta, Block;
    BUILDER_ARGUMENT = "merge-builder-argument", Delta, Block;
    DUPLICATE_SET = "merge-duplicate-set", Delta, Block;
    DUPLICATE_INSERT = "merge-duplicate-insert", Delta, Block;
    NESTED_INSERT = "merge-nested-insert", Delta, Block;
    SUBQUERY_IN_CONDITION = "merge-subquery-in-condition", Delta, Block;
    AGGREGATE_OR_WINDOW = "merge-aggregate-or-window", Delta, Block;
    NONDETERMINISTIC_CONDITION = "merge-nondeterministic-condition", Delta, Block;
    WRONG_SIDE = "merge-wrong-side", Delta, Block;
    SET_SOURCE_COLUMN = "merge-set-source-column", Delta, Block;
    ON_UNLINKED = "merge-on-unlinked", Delta, Warn;
    SELF_COMPARISON = "merge-self-comparison", Delta, Warn;
    OR_ESCAPES_KEY = "merge-or-escapes-key", Delta, Warn;
    AND_IN_SET = "merge-and-in-set", Delta, Warn;
    BY_SOURCE_UNSCOPED = "merge-by-source-unscoped", Delta, Warn;
    NULL_COMPARISON = "merge-null-comparison", Delta, Warn;
    FILTER_IN_ON = "merge-filter-in-on", Delta, Warn;
    SELF_ASSIGNMENT = "merge-self-assignment", Delta, Warn;
    UNREACHABLE_CLAUSE = "merge-unreachable-clause", Delta, Warn;
    SWAPPED_VALUES = "merge-swapped-values", Delta, Warn;
    KEY_NOT_INSERTED = "merge-key-not-inserted", Delta, Warn;
    NOT_EXECUTED = "merge-not-executed", Delta, Warn;
    NOT_CHECKED = "merge-not-checked", Delta, Warn;
    KEY_LOST = "merge-key-lost", Delta, Warn;
    CONDITION_LOST = "merge-condition-lost", Delta, Warn;
    DEDUP_LOST = "merge-dedup-lost", Delta, Warn;
    DELETE_ADDED = "merge-delete-added", Delta, Warn;
    SCHEMA_EVOLUTION_ADDED = "schema-evolution-added", Delta, Warn;
    OVERWRITE_WIDENED = "overwrite-widened", Delta, Warn;
    LINEAGE_WIDE = "lineage-wide", Delta, Block;
}

fn rule_of(fault: Fault) -> &'static Rule {
    match fault {
        Fault::Header => &HEADER,
        Fault::MissingAnd => &MISSING_AND,
        Fault::BrokenCondition => &BROKEN_CONDITION,
        Fault::StrayInSet => &STRAY_IN_SET,
        Fault::ForeignTail => &FOREIGN_TAIL,
        Fault::ActionForClause => &ACTION_FOR_CLAUSE,
        Fault::ClauseOrder => &CLAUSE_ORDER,
        Fault::NoWhen => &NO_WHEN,
        Fault::UnconditionalNotLast => &UNCONDITIONAL_NOT_LAST,
        Fault::InsertShape => &INSERT_SHAPE,
        Fault::InsertCount => &INSERT_COUNT,
        Fault::AliasColumns => &ALIAS_COLUMNS,
        Fault::Lexical => &LEXICAL,
        Fault::BuilderArgument => &BUILDER_ARGUMENT,
        Fault::DuplicateSet => &DUPLICATE_SET,
        Fault::DuplicateInsert => &DUPLICATE_INSERT,
        Fault::NestedInsert => &NESTED_INSERT,
        Fault::SubqueryInCondition => &SUBQUERY_IN_CONDITION,
        Fault::AggregateOrWindow => &AGGREGATE_OR_WINDOW,
        Fault::NondeterministicCondition => &NONDETERMINISTIC_CONDITION,
        Fault::WrongSide => &WRONG_SIDE,
        Fault::SetSourceColumn => &SET_SOURCE_COLUMN,
        Fault::OnUnlinked => &ON_UNLINKED,
        Fault::SelfComparison => &SELF_COMPARISON,
        Fault::OrEscapesKey => &OR_ESCAPES_KEY,
        Fault::AndInSet => &AND_IN_SET,
        Fault::BySourceUnscoped => &BY_SOURCE_UNSCOPED,
        Fault::NullComparison => &NULL_COMPARISON,
        Fault::FilterInOn => &FILTER_IN_ON,
        Fault::SelfAssignment => &SELF_ASSIGNMENT,
        Fault::UnreachableClause => &UNREACHABLE_CLAUSE,
        Fault::SwappedValues => &SWAPPED_VALUES,
        Fault::KeyNotInserted => &KEY_NOT_INSERTED,
        Fault::NotExecuted => &NOT_EXECUTED,
        Fault::NotChecked => &NOT_CHECKED,
    }
}

pub fn check(context: &Context<'_>, report: &mut Report) {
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
        return report.skipped(Check::Delta, "no SQL or Spark code changed");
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
    let findings = new.iter().enumerate().flat_map(|(index, file)| {
        // A test may hold a broken statement on purpose.
        file.findings().into_iter().map(move |it| if index < production { it } else { it.severity(Severity::Warn) })
    });
    report.findings.extend(introduced(old.iter().flat_map(File::findings).collect(), findings.collect()));
    let (old_jobs, new_jobs) = (old.get(..production).unwrap_or_default(), new.get(..production).unwrap_or_default());
    report.findings.extend(drift::find(old_jobs, new_jobs));
    let reach = reach::check(context, &repository, old_jobs, new_jobs, report);

    let unreadable = changed.iter().find_map(|file| Some(format!("{} {}", file.path, file.new.obstacle()?)));
    let has_writes = old.iter().chain(&new).any(|file| !file.writes.is_empty() || !file.document.merges.is_empty());
    match unreadable.or_else(|| new.iter().find_map(File::obstacle)).or(reach.err()) {
        Some(obstacle) => report.undecided(Check::Delta, obstacle),
        None if has_writes => report.completed(Check::Delta, summary(new.iter().map(File::tally), new.len())),
        None => report.skipped(Check::Delta, "no changed file writes to a table"),
    }
}

/// The new findings that no old one accounts for, even if its statement moved or its table was renamed.
fn introduced(mut old: Vec<Finding>, mut new: Vec<Finding>) -> Vec<Finding> {
    for by_table in [true, false] {
        let identity = |it: &Finding| {
            (
                it.rule.clone(),
                it.message.to_lowercase(),
                if by_table { it.symbol.clone() } else { Some(it.path.clone()) },
            )
        };
        let mut known: HashMap<_, Vec<Finding>> = HashMap::new();
        for finding in old {
            known.entry(identity(&finding)).or_default().push(finding);
        }
        new.retain(|finding| known.get_mut(&identity(finding)).and_then(Vec::pop).is_none());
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
