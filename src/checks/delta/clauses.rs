//! What the keys and clauses of one MERGE no longer do: match nulls, prefer the newer row, write a column, keep history.

use std::collections::{BTreeMap, BTreeSet};

use crate::delta::merge::{Clause, Expr, Family, Form, Merge, Party, Verb};
use crate::model::{Rule, Suspicion};

/// Each with a byte of the new statement's file.
pub fn compare(old: &Merge, new: &Merge) -> Vec<(usize, Suspicion)> {
    let mut found: Vec<_> = null_safety(old, new).into_iter().chain(flipped(old, new)).collect();
    match history(old, new) {
        Some(lost) => found.push(lost),
        None if new.is_partial || new.clauses.iter().any(|clause| clause.verb == Verb::Unknown) => {}
        None => found.extend([Verb::Update, Verb::Insert].into_iter().filter_map(|verb| unwritten(old, new, verb))),
    }
    found
}

/// The target's columns that a test of ON holds equal to the source's, each with whether two nulls match.
fn keys(merge: &Merge) -> BTreeMap<&str, (&Expr, bool)> {
    let mut keys = BTreeMap::new();
    for test in merge.on.iter().flat_map(|on| on.split(&Form::And)) {
        let Some(key) = test.split(&Form::Or).into_iter().find(|branch| merge.is_key(branch)) else {
            continue;
        };
        let has_default = key.all().any(
            |it| matches!(&it.form, Form::Call { name, .. } if ["coalesce", "nvl", "ifnull"].contains(&name.as_str())),
        );
        let is_null_safe = test.form != Form::Compare("=") || has_default;
        let own = key.columns().into_iter().filter(|column| merge.party(column) == Some(Party::Target));
        keys.extend(own.filter_map(|column| merge.column_name(column)).map(|name| (name, (test, is_null_safe))));
    }
    keys
}

fn null_safety(old: &Merge, new: &Merge) -> Option<(usize, Suspicion)> {
    let before = keys(old);
    keys(new).into_iter().find_map(|(name, (test, is_null_safe))| {
        let (earlier, _) = before.get(name).filter(|(_, was_null_safe)| *was_null_safe && !is_null_safe)?;
        let message = format!("the key `{name}` is no longer null-safe, so a row where it is null never matches");
        let suspicion = Rule::MergeKeyLost.suspicion("", message).before(earlier.code.to_string());
        Some((test.code.at, suspicion.after(test.code.to_string())))
    })
}

/// A test that one side's value is greater than the other's.
struct Ordering<'m> {
    /// The verb of its clause, if it is not in ON, and the source's and the target's operand.
    subject: (Option<Verb>, u64, u64),
    is_source_greater: bool,
    test: &'m Expr,
}

fn orderings(merge: &Merge) -> Vec<Ordering<'_>> {
    let in_clauses = merge.clauses.iter().filter_map(|clause| Some((Some(clause.verb), clause.condition.as_ref()?)));
    let conditions = merge.on.iter().map(|on| (None, on)).chain(in_clauses);
    let tests = conditions.flat_map(|(verb, condition)| condition.all().map(move |test| (verb, test)));
    let found = tests.filter_map(|(verb, test)| {
        let (Form::Compare(sign @ ("<" | "<=" | ">" | ">=")), [left, right]) = (&test.form, test.parts.as_slice())
        else {
            return None;
        };
        let is_source_left = merge.names(left, Party::Source);
        let (source, target) = if is_source_left { (left, right) } else { (right, left) };
        let subject = (verb, merge.canonical(source), merge.canonical(target));
        (merge.names(source, Party::Source) && merge.names(target, Party::Target)).then(|| Ordering {
            subject,
            is_source_greater: sign.starts_with('>') == is_source_left,
            test,
        })
    });
    found.collect()
}

fn flipped(old: &Merge, new: &Merge) -> Option<(usize, Suspicion)> {
    let report = |before: &Expr, after: &Expr| {
        let message = format!("`{}` has become `{}`, so the other row wins", before.code, after.code);
        (
            after.code.at,
            Rule::MergeGuardFlipped
                .suspicion("", message)
                .before(before.code.to_string())
                .after(after.code.to_string()),
        )
    };
    let (before, after) = (orderings(old), orderings(new));
    let is_absent = |all: &[Ordering<'_>], one: &Ordering<'_>| {
        !all.iter().any(|it| (it.subject, it.is_source_greater) == (one.subject, one.is_source_greater))
    };
    for gained in after.iter().filter(|it| is_absent(&before, it)) {
        if let Some(lost) = before.iter().find(|it| it.subject == gained.subject && is_absent(&after, it)) {
            return Some(report(lost.test, gained.test));
        }
    }
    if let (Some(before), Some(after)) = (&old.sequence, &new.sequence) {
        let negates = |a: &Expr, b: &Expr| {
            a.code.as_str().trim().strip_prefix('-').is_some_and(|it| it.trim() == b.code.as_str().trim())
        };
        return (negates(before, after) || negates(after, before)).then(|| report(before, after));
    }
    let keeps_one = |merge: &Merge| merge.source.is_ranked && merge.source.is_deduplicated();
    (keeps_one(old) && keeps_one(new) && old.source.ranks_descending && !new.source.ranks_descending).then(|| {
        let message = "the source keeps the lowest row of each key, where it kept the highest";
        (new.code.at, Rule::MergeGuardFlipped.suspicion("", message).after(new.code.to_string()))
    })
}

fn updates(merge: &Merge) -> impl Iterator<Item = &Clause> {
    merge.clauses.iter().filter(|clause| (clause.family, clause.verb) == (Family::Matched, Verb::Update))
}

/// Whether an update takes a row out of those that the statement matches, as the closing of a version does.
fn closes_versions(merge: &Merge) -> bool {
    updates(merge).any(|clause| {
        let tests = merge.on.iter().chain(&clause.condition).flat_map(|it| it.split(&Form::And));
        let of_target = tests.filter(|test| !merge.names(test, Party::Source)).flat_map(Expr::columns);
        let tested: Vec<&str> = of_target.filter_map(|column| merge.column_name(column)).collect();
        let closes = clause.columns.iter().any(|it| merge.column_name(it).is_some_and(|name| tested.contains(&name)));
        closes && !copies_source(merge, clause)
    })
}

fn copies_source(merge: &Merge, clause: &Clause) -> bool {
    let is_copy = |(column, value): (&Expr, &Expr)| {
        merge.party(value) == Some(Party::Source) && merge.path(column) == merge.path(value)
    };
    clause.is_star || clause.assignments().any(is_copy)
}

fn history(old: &Merge, new: &Merge) -> Option<(usize, Suspicion)> {
    let overwrites = |merge: &Merge| updates(merge).any(|clause| copies_source(merge, clause));
    let stops_declaring = old.keeps_history && !new.keeps_history && !new.is_partial && !closes_versions(new);
    let stops_closing =
        closes_versions(old) && !overwrites(old) && !closes_versions(new) && overwrites(new) && !new.keeps_history;
    (stops_declaring || stops_closing).then(|| {
        let message = format!("{} kept each version of a row, and now keeps only the latest", new.target);
        (new.code.at, Rule::MergeHistoryLost.suspicion("", message).after(new.code.to_string()))
    })
}

/// A clause that is gone, or columns that no clause of its kind writes any more.
fn unwritten(old: &Merge, new: &Merge, verb: Verb) -> Option<(usize, Suspicion)> {
    fn clauses(merge: &Merge, verb: Verb) -> Vec<&Clause> {
        merge.clauses.iter().filter(|clause| clause.verb == verb && clause.family != Family::BySource).collect()
    }
    let (before, after) = (clauses(old, verb), clauses(new, verb));
    let (earlier, done) = (before.first()?, if verb == Verb::Update { "updated" } else { "inserted" });
    let Some(later) = after.first() else {
        let message = format!("{} is gone, so no row is {done}", earlier.family.keywords());
        let suspicion = Rule::MergeWriteLost.suspicion("", message).before(earlier.code.to_string());
        return (!new.clauses.is_empty()).then_some((new.code.at, suspicion));
    };
    let lists = |merge: &Merge, clause: &Clause, name: &str| {
        clause.columns.iter().any(|it| merge.column_name(it) == Some(name))
    };
    let writes = |merge: &Merge, all: &[&Clause], name: &str| {
        all.iter().any(|clause| lists(merge, clause, name) != clause.is_star)
    };
    // The value may go to a column that has another name now.
    let is_renamed = |name: &str| {
        let own = before
            .iter()
            .flat_map(|clause| clause.assignments())
            .filter(|(column, _)| old.column_name(column) == Some(name));
        let values: Vec<u64> = own.map(|(_, value)| old.canonical(value)).collect();
        let is_new = |column: &Expr| new.column_name(column).is_some_and(|name| !writes(old, &before, name));
        after
            .iter()
            .flat_map(|clause| clause.assignments())
            .any(|(column, value)| is_new(column) && values.contains(&new.canonical(value)))
    };
    let named = |merge, all: &[&'_ Clause]| -> BTreeSet<String> {
        all.iter()
            .flat_map(|clause| &clause.columns)
            .filter_map(|it| Merge::column_name(merge, it))
            .map(str::to_owned)
            .collect()
    };
    let is_key = |name: &str| verb == Verb::Update && new.keys().contains(&name);
    let is_lost =
        |name: &String| writes(old, &before, name) && !writes(new, &after, name) && !is_key(name) && !is_renamed(name);
    let mut candidates = &named(old, &before) | &named(new, &after);
    if before.iter().any(|clause| clause.is_star) && !after.iter().any(|clause| clause.is_star) {
        // What `*` stood for shows in the source, or in a list of columns to insert.
        let selected = new.source.shape().names().unwrap_or_default();
        candidates.extend(selected.iter().map(ToString::to_string).chain(named(new, &clauses(new, Verb::Insert))));
    }
    let lost: Vec<String> = candidates.into_iter().filter(is_lost).collect();
    // A column under an alias that is not declared has a finding of its own.
    let is_unresolved = |column: &Expr| {
        new.path(column).is_some_and(|path| path.len() > 1 && path.first() == old.target_alias.as_ref())
    };
    (!lost.is_empty()
        && !after.iter().flat_map(|clause| &clause.columns).any(is_unresolved)
        && !after.iter().any(|clause| clause.has_open_list()))
    .then(|| {
        let message =
            format!("`{}` {} no longer {done}", lost.join("`, `"), if lost.len() == 1 { "is" } else { "are" });
        (
            later.code.at,
            Rule::MergeWriteLost.suspicion("", message).before(earlier.code.to_string()).after(later.code.to_string()),
        )
    })
}
