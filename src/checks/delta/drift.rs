//! What a MERGE or an overwrite lost or gained between the base and the head.

use super::file::File;
use crate::delta::flow::Table;
use crate::delta::merge::{Clause, Expr, Form, Merge, Party, Verb};
use crate::delta::write::{Mode, Write};
use crate::model::{Rule, Suspicion};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The most old statements that a new one is compared with.
const MAX_CANDIDATES: usize = 200;

/// How alike two statements in different files must be to count as one that moved.
const MOVED: usize = 2;

/// A statement, and the index of its file among the changed ones.
type Placed<'a, T> = (usize, &'a T);

/// `old[i]` and `new[i]` are the two sides of one changed file.
pub fn find(old: &[File<'_>], new: &[File<'_>]) -> Vec<Suspicion> {
    fn gather<'a, T>(files: &'a [File<'_>], of: impl Fn(&'a File<'_>) -> Vec<&'a T>) -> Vec<Placed<'a, T>> {
        files.iter().enumerate().flat_map(|(index, file)| of(file).into_iter().map(move |it| (index, it))).collect()
    }
    let mut found: Vec<(usize, usize, Suspicion)> = Vec::new();
    let likeness = |a: &Merge, b: &Merge| {
        let on = |merge: &Merge| merge.on.as_ref().map(|on| merge.canonical(on));
        [a.source.meaning == b.source.meaning, a.source.reads == b.source.reads, on(a) == on(b)]
            .into_iter()
            .filter(|it| *it)
            .count()
    };
    for (before, (index, after)) in
        pair(gather(old, |it| it.merges()), gather(new, |it| it.merges()), |it| (&it.target, it.meaning()), likeness)
    {
        let suspicions = before.map(|before| compare_merges(before, after)).unwrap_or_default();
        found.extend(
            suspicions.into_iter().map(|(at, suspicion)| (index, at, suspicion.symbol(after.target.to_string()))),
        );
    }
    let writes = |files| {
        gather(files, |file| {
            file.writes
                .iter()
                .filter(|it| matches!(it.mode, Mode::Append | Mode::Overwrite | Mode::Create | Mode::CreateIfAbsent))
                .collect()
        })
    };
    let likeness = |a: &Write, b: &Write| {
        MOVED * usize::from(a.flow.reads == b.flow.reads) + usize::from(is_overwrite(a) == is_overwrite(b))
    };
    for (before, (index, after)) in pair(writes(old), writes(new), |it| (&it.table, it.meaning()), likeness) {
        let suspicions = compare_writes(before, after).into_iter();
        found.extend(
            suspicions
                .map(|it| (index, after.code.at, it.symbol(after.table.to_string()).after(after.code.to_string()))),
        );
    }
    let settings = |files| gather(files, |file| file.document.evolution_settings.iter().collect());
    for (index, code) in settings(new)
        .into_iter()
        .filter(|&(index, _)| old.get(index).is_some_and(|it| it.document.evolution_settings.is_empty()))
    {
        if settings(new).len() > settings(old).len() {
            let suspicion =
                Rule::SchemaEvolutionAdded.suspicion("", "schema evolution is turned on for the whole session");
            found.push((index, code.at, suspicion.after(code.to_string())));
        }
    }
    let mut seen = HashSet::new();
    found.retain(|(index, at, suspicion)| seen.insert((*index, *at, suspicion.rule, suspicion.before.clone())));
    let place = |(index, at, suspicion): (usize, usize, Suspicion)| Some(new.get(index)?.place(suspicion, at));
    found.into_iter().filter_map(place).collect()
}

fn is_overwrite(write: &Write) -> bool {
    write.mode == Mode::Overwrite
}

/// Each new statement that the base does not have, with the old one that it most likely was.
fn pair<'a, T>(
    old: Vec<Placed<'a, T>>,
    mut new: Vec<Placed<'a, T>>,
    identity: impl Fn(&'a T) -> (&'a Table, u64),
    likeness: impl Fn(&T, &T) -> usize,
) -> Vec<(Option<&'a T>, Placed<'a, T>)> {
    let key = |item| {
        let (table, meaning) = identity(item);
        (if table.is_known() { table.last() } else { "" }, meaning)
    };
    let mut by_table: HashMap<&str, Vec<(u64, Placed<'a, T>)>> = HashMap::new();
    for placed in old {
        let (table, meaning) = key(placed.1);
        by_table.entry(table).or_default().push((meaning, placed));
    }
    new.retain(|&(_, item)| {
        let (table, meaning) = key(item);
        let candidates = by_table.entry(table).or_default();
        candidates.iter().position(|it| it.0 == meaning).map(|index| candidates.remove(index)).is_none()
    });
    let partner = |placed: Placed<'a, T>| {
        let (file, item) = placed;
        let (table, _) = key(item);
        // A target that became a variable, or stopped being one, is only looked for in its own file.
        let groups = by_table.iter().filter(|(name, _)| **name == table || name.is_empty() || table.is_empty());
        let candidates = groups.flat_map(|(name, group)| {
            group.iter().enumerate().take(MAX_CANDIDATES).map(move |(index, it)| (*name, index, it.1))
        });
        let fits = candidates.filter(|&(name, _, (own, other))| {
            own == file || (name == table && !table.is_empty() && likeness(other, item) >= MOVED)
        });
        let score = |&(name, index, (own, other)): &(&'a str, usize, Placed<'a, T>)| {
            (
                name == table,
                identity(other).0 == identity(item).0,
                own == file,
                likeness(other, item),
                std::cmp::Reverse((index, name)),
            )
        };
        let best = fits.max_by_key(score).map(|(name, index, _)| (name, index));
        (best.and_then(|(name, index)| Some(by_table.get_mut(name)?.remove(index).1.1)), placed)
    };
    new.into_iter().map(partner).collect()
}

fn compare_merges(old: &Merge, new: &Merge) -> Vec<(usize, Suspicion)> {
    let mut found = super::clauses::compare(old, new);
    if let (Some(before), Some(after)) = (&old.on, &new.on) {
        found.extend(lost_tests((old, before), (new, after)).into_iter().map(|test| {
            let suspicion =
                Rule::MergeKeyLost.suspicion("", format!("`{}` has left ON, so more rows match", test.code));
            (after.code.at, suspicion.before(before.code.to_string()).after(after.code.to_string()))
        }));
    }
    for clause in new.clauses.iter().take(MAX_CANDIDATES) {
        let is_like = |other: &&Clause| (other.family, other.verb) == (clause.family, clause.verb);
        let earlier: Vec<&Clause> = old.clauses.iter().filter(is_like).collect();
        let tests = |merge: &Merge, clause: &Clause| -> BTreeSet<u64> {
            clause.condition.iter().flat_map(|it| it.split(&Form::And)).map(|it| merge.canonical(it)).collect()
        };
        let own = tests(new, clause);
        if earlier.iter().take(MAX_CANDIDATES).any(|it| tests(old, it) == own) {
            continue;
        }
        let is_extra = new.clauses.iter().filter(is_like).count() > earlier.len();
        if clause.verb == Verb::Delete && is_extra && !(old.is_partial && earlier.is_empty() && old.problems.is_empty())
        {
            let suspicion = Rule::MergeDeleteAdded
                .suspicion("", format!("the MERGE now deletes rows {}", clause.family.keywords()));
            found.push((clause.code.at, suspicion.after(clause.code.to_string())));
        }
        let in_on: BTreeSet<u64> =
            new.on.iter().flat_map(|on| on.split(&Form::And)).map(|it| new.canonical(it)).collect();
        let is_weaker = |it: &&&Clause| own.is_subset(&tests(old, it)) && !tests(old, it).is_subset(&(&own | &in_on));
        let stricter =
            earlier.iter().take(MAX_CANDIDATES).find(is_weaker).filter(|_| !is_extra || clause.verb != Verb::Delete);
        if let Some((before, condition)) = stricter.and_then(|it| Some((it, it.condition.as_ref()?))) {
            let extent = if own.is_empty() { "its condition" } else { "part of its condition" };
            let suspicion = Rule::MergeConditionLost
                .suspicion("", format!("{} has lost {extent}, `{}`", clause.family.keywords(), condition.code));
            found.push((clause.code.at, suspicion.before(before.code.to_string()).after(clause.code.to_string())));
        }
    }
    if old.source.is_deduplicated() && !new.source.is_deduplicated() && new.on.is_some() {
        found.push((
            new.code.at,
            Rule::MergeDedupLost.suspicion("", "the source is no longer de-duplicated").after(new.code.to_string()),
        ));
    }
    if new.evolves_schema && !old.evolves_schema {
        found.push((
            new.code.at,
            Rule::SchemaEvolutionAdded
                .suspicion("", "the MERGE may now change the table's schema")
                .after(new.code.to_string()),
        ));
    }
    found
}

/// The tests of the old ON that held a target column to a key or a range, and have no counterpart in the new one.
fn lost_tests<'m>((old, before): (&Merge, &'m Expr), (new, after): (&Merge, &Expr)) -> Vec<&'m Expr> {
    let columns = |merge: &Merge, test: &Expr| -> Vec<String> {
        let own = test.columns().into_iter().filter(|column| merge.party(column) != Some(Party::Source));
        own.filter_map(|column| Some(merge.path(column)?.join("."))).collect()
    };
    let is_joined = |merge: &Merge, test: &Expr| {
        merge.is_key(test) || (merge.names(test, Party::Target) && merge.names(test, Party::Source))
    };
    let holes = |on: &Expr| on.all().filter(|it| matches!(it.form, Form::Hole(_)) && it.parts.is_empty()).count();
    let (old_tests, new_tests) = (before.split(&Form::And), after.split(&Form::And));
    let is_open = |tests: &[&Expr]| tests.iter().any(|test| matches!(test.form, Form::Hole(_)));
    // The lost tests may now be in the hole.
    if is_open(&new_tests) && !is_open(&old_tests) {
        return Vec::new();
    }
    let held = |merge: &Merge, tests: &[&Expr]| -> HashSet<(String, bool)> {
        tests
            .iter()
            .flat_map(|test| columns(merge, test).into_iter().map(|column| (column, is_joined(merge, test))))
            .collect()
    };
    let (was_held, is_held) = (held(old, &old_tests), held(new, &new_tests));
    let is_lost = |test: &&Expr| {
        let is_key = is_joined(old, test);
        let is_kept = |column: &String| {
            let as_key = (column.clone(), true);
            is_held.contains(&(column.clone(), is_key)) || (is_held.contains(&as_key) && !was_held.contains(&as_key))
        };
        let columns = columns(old, test);
        if columns.is_empty() {
            test.has_hole() && holes(after) < holes(before) && new_tests.len() < old_tests.len()
        } else {
            !columns.iter().any(is_kept)
        }
    };
    old_tests.iter().copied().filter(is_lost).take(8).collect()
}

fn compare_writes(old: Option<&Write>, new: &Write) -> Vec<Suspicion> {
    let mut found = Vec::new();
    found.extend(widening(old, new).map(|message| Rule::OverwriteWidened.suspicion("", message)));
    if new.evolves_schema && old.is_some_and(|old| !old.evolves_schema) {
        found.push(Rule::SchemaEvolutionAdded.suspicion("", "the write may now change the table's schema"));
    }
    found
}

fn widening(old: Option<&Write>, new: &Write) -> Option<String> {
    let (limits, is_to_partition) = (&new.extent.limits, new.extent.is_partition_folder);
    match old.filter(|old| is_overwrite(old)).map(|old| &old.extent) {
        _ if !is_overwrite(new) || new.is_full_refresh => None,
        Some(before) if limits.is_subset(&before.limits) && *limits != before.limits => {
            let lost: Vec<&str> = before.limits.difference(limits).map(String::as_str).collect();
            let extent = if limits.is_empty() { "the whole table" } else { "more of the table" };
            Some(format!("the overwrite is no longer limited by `{}`, so it replaces {extent}", lost.join("`, `")))
        }
        _ if !limits.is_empty() => None,
        Some(before) if before.is_partition_folder => {
            (!is_to_partition).then(|| "the overwrite of one partition's folder now replaces the whole table".into())
        }
        _ => is_to_partition.then(|| "the overwrite targets a partition's folder, with no `replaceWhere`".into()),
    }
}
