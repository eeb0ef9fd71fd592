//! CHECK, NOT NULL, contracts and a pipeline's expectations that are gone or forgive more.

use std::rc::Rc;

use super::catalog::Entry;
use super::file::File;
use super::tables::ChangedTable;
use crate::delta::guard::{Force, Guard, implies};
use crate::delta::merge::{Expr, Form};
use crate::delta::write::{Definition, Mode};
use crate::model::{Certainty, Rule, Suspicion};

type Held<'t> = (&'t Entry, &'t Guard);

/// `all` are every table that the change touches, since a guard may move with a table that is renamed.
pub fn find(changed: &ChangedTable, all: &[ChangedTable], files: &[File<'_>]) -> Vec<Suspicion> {
    let is_retired = changed.others.is_empty() && changed.new.iter().all(|entry| entry.write.mode == Mode::Drop);
    if !changed.is_in_lake || is_retired {
        return Vec::new();
    }
    let (before, after, elsewhere) = (in_force(&changed.old), in_force(&changed.new), in_force(&changed.others));
    let is_new = |(_, lifted): &Held<'_>| {
        !guards(&changed.old).any(|(_, old)| old.force == Force::Lifted && old.title() == lifted.title())
    };
    let lifted: Vec<Held<'_>> = guards(&changed.new).filter(|it| it.1.force == Force::Lifted).filter(is_new).collect();
    let mut found = Vec::new();
    let mut report = |entry: &Entry, at: Option<usize>, suspicion: Suspicion| {
        let suspicion = suspicion.symbol(changed.table.to_string());
        found.extend(entry.file().and_then(|index| files.get(index)).map(|file| match at {
            Some(at) => file.place(suspicion, at),
            None => Suspicion { path: file.location(0).0.to_owned(), ..suspicion },
        }));
    };
    for &(entry, old) in &before {
        let has_lost_contract =
            !after.iter().any(|(_, it)| it.is_contract()) && before.iter().any(|(_, it)| it.is_contract());
        let is_kept = is_covered(old, &[after.as_slice(), &elsewhere].concat()) || has_lost_subject(old, changed);
        if is_kept || (has_lost_contract && !old.is_contract()) {
            continue;
        }
        let successor = successor(old, &after, &before);
        let mut suspicion = weakening(old, successor.map(|it| it.1), changed);
        if successor.is_none() && may_have_moved(old, changed, all) {
            suspicion = suspicion.certainty(Certainty::Doubtful);
        }
        let own = changed.new.iter().find(|it| it.file() == entry.file()).map(|it| it.write.code.at);
        report(successor.map_or(entry, |it| it.0), successor.map(|it| it.1.code.at).or(own), suspicion);
    }
    for (entry, lifting) in lifted {
        let is_same = |(_, it): &&Held<'_>| it.title() == lifting.title();
        // What is added after it is lifted takes its place.
        let again =
            after.iter().filter(|(own, it)| own.file() == entry.file() && it.code.at > lifting.code.at).find(is_same);
        let suspicion = match (elsewhere.iter().chain(&before).find(is_same), again) {
            (Some((_, old)), _) if is_covered(old, again.copied().as_slice()) => continue,
            (Some(_), Some(_)) if before.iter().any(|it| is_same(&it)) => continue,
            (Some((_, old)), _) => weakening(old, again.map(|it| it.1), changed),
            (None, Some(_)) => continue,
            (None, None) => {
                let message = format!("`{}` is dropped from {}", lifting.title(), changed.table);
                Rule::GuardWeakened.suspicion("", message).certainty(Certainty::Doubtful)
            }
        };
        report(entry, Some(lifting.code.at), suspicion.after(again.map_or(lifting, |it| it.1).code.to_string()));
    }
    found
}

fn guards(entries: &[Rc<Entry>]) -> impl Iterator<Item = Held<'_>> {
    entries.iter().flat_map(|entry| entry.write.guards.iter().map(move |guard| (&**entry, guard)))
}

fn in_force(entries: &[Rc<Entry>]) -> Vec<Held<'_>> {
    guards(entries).filter(|(_, guard)| guard.force != Force::Lifted).collect()
}

/// Whether each of its tests follows from a guard that is as strict.
fn is_covered(old: &Guard, others: &[Held<'_>]) -> bool {
    let as_strict = || others.iter().filter(|(_, guard)| guard.force >= old.force);
    old.condition
        .split(&Form::And)
        .into_iter()
        .all(|test| as_strict().any(|(_, guard)| implies(&guard.condition, test)))
}

/// The guard of the same name or condition, or else a new one on the same columns.
fn successor<'t>(old: &Guard, after: &[Held<'t>], before: &[Held<'_>]) -> Option<Held<'t>> {
    let find = |fits: &dyn Fn(&Guard) -> bool| after.iter().copied().find(|(_, guard)| fits(guard));
    let is_new = |guard: &Guard| !before.iter().any(|(_, it)| it.title() == guard.title());
    find(&|guard| !old.name.is_empty() && guard.name == old.name)
        .or_else(|| find(&|guard| implies(&guard.condition, &old.condition)))
        .or_else(|| {
            find(&|guard| is_new(guard) && !old.name.is_empty() && columns(&guard.condition) == columns(&old.condition))
        })
}

fn columns(condition: &Expr) -> std::collections::BTreeSet<&str> {
    condition.columns().into_iter().filter_map(|column| Some(column.column()?.first()?.as_str())).collect()
}

/// Whether the table no longer has a column that the guard tests.
fn has_lost_subject(old: &Guard, changed: &ChangedTable) -> bool {
    let lacks = |name: &str, entries: &[Rc<Entry>]| {
        entries.iter().any(|entry| match &entry.write.definition {
            Definition::Columns(names) => !names.iter().any(|it| **it == *name),
            Definition::Edit { dropped, .. } => dropped.iter().any(|it| **it == *name),
            _ => entry
                .write
                .flow
                .shape()
                .names()
                .is_some_and(|all| entry.write.mode == Mode::Derive && !all.iter().any(|it| **it == *name)),
        })
    };
    columns(&old.condition).into_iter().any(|name| lacks(name, &changed.new) && !lacks(name, &changed.old))
}

/// Whether it may now be in a set that is only known at run time, or on a table that the change brings in.
fn may_have_moved(old: &Guard, changed: &ChangedTable, all: &[ChangedTable]) -> bool {
    let is_hidden = in_force(&changed.new).iter().any(|(_, guard)| guard.is_opaque() && guard.force >= old.force);
    let has_gained =
        |other: &ChangedTable| is_covered(old, &in_force(&other.new)) && !is_covered(old, &in_force(&other.old));
    !old.is_contract() && (is_hidden || all.iter().any(has_gained))
}

fn weakening(old: &Guard, new: Option<&Guard>, changed: &ChangedTable) -> Suspicion {
    let subject = format!("`{}` on {}", old.title(), changed.table);
    let (message, is_certain) = match new {
        None if old.is_contract() => (format!("the contract of {} is no longer enforced", changed.table), true),
        None => (format!("{subject} is removed"), true),
        Some(new) if new.force < old.force => (
            format!(
                "a row that breaks {subject} {} now, where before it {}",
                new.force.effect(),
                old.force.past_effect()
            ),
            true,
        ),
        Some(new) if implies(&old.condition, &new.condition) => {
            (format!("{subject} accepts more rows than it did"), true)
        }
        Some(_) => (format!("{subject} has another condition, which may accept more rows"), false),
    };
    let suspicion = Rule::GuardWeakened.suspicion("", message).before(old.code.to_string());
    let suspicion = Suspicion { after: new.map(|new| new.code.to_string()), ..suspicion };
    suspicion.certainty(if is_certain { Certainty::Shown } else { Certainty::Doubtful })
}
