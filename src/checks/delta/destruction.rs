//! Writes that destroy rows which the base kept, or that stop matching them.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::catalog::{Catalog, Entry, Origin};
use super::file::File;
use super::tables::ChangedTable;
use crate::delta::write::{Mode, Write};
use crate::model::{Certainty, Rule, Suspicion};

/// How often a statement that empties a table runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Occasion {
    FirstRun,
    SomeRuns,
    EveryRun,
}

/// A new write, the old one that it took the place of or that kept the rows, and what is wrong.
struct Loss<'t> {
    rule: Rule,
    new: &'t Entry,
    old: &'t Entry,
    message: String,
    certainty: Certainty,
}

pub fn find(changed: &ChangedTable, catalog: &Catalog<'_>, files: &[File<'_>]) -> Option<Suspicion> {
    let loss = unlimited(changed)
        .or_else(|| wiped(changed, catalog))
        .or_else(|| widened(changed))
        .or_else(|| partly_replaced(changed))
        .or_else(|| appended(changed, catalog))?;
    let certainty = if changed.is_in_lake { loss.certainty } else { Certainty::Doubtful };
    let mut suspicion = loss.rule.suspicion("", loss.message).symbol(changed.table.to_string()).certainty(certainty);
    suspicion = suspicion.before(loss.old.write.code.to_string()).after(loss.new.write.code.to_string());
    if let Origin::Unchanged(path) = &loss.old.origin {
        suspicion = suspicion.evidence(format!("{path} adds to the rows that are there."));
    }
    // An approval is for these rows, and not for whatever the statement writes later.
    Some(
        files
            .get(loss.new.file()?)?
            .place(suspicion.bound_to(loss.new.write.meaning().to_string()), loss.new.write.code.at),
    )
}

fn number(entries: &[Rc<Entry>], is_counted: impl Fn(&Write) -> bool) -> usize {
    entries.iter().filter(|entry| is_counted(&entry.write)).count()
}

impl ChangedTable {
    /// A write of this kind that the head has gained, on balance.
    fn gained(&self, is_such: impl Fn(&Write) -> bool) -> Option<&Entry> {
        surplus(&self.new, &self.old, is_such)
    }

    fn lost(&self, is_such: impl Fn(&Write) -> bool) -> Option<&Entry> {
        surplus(&self.old, &self.new, is_such)
    }
}

fn surplus<'e>(own: &'e [Rc<Entry>], other: &[Rc<Entry>], is_such: impl Fn(&Write) -> bool) -> Option<&'e Entry> {
    let is_on_both = |entry: &&Rc<Entry>| other.iter().any(|it| it.write.fingerprint() == entry.write.fingerprint());
    let candidates = own.iter().filter(|entry| is_such(&entry.write));
    candidates.min_by_key(is_on_both).filter(|_| number(own, &is_such) > number(other, &is_such)).map(|entry| &**entry)
}

/// `all` are the table's writes on the same side.
fn occasion(wipe: &Entry, all: &[Rc<Entry>]) -> Option<Occasion> {
    // The test for the table may stand around the other branch only, which then returns.
    let asks_existence =
        |it: &Rc<Entry>| it.origin == wipe.origin && it.write.accumulates() && it.write.branch.asks_existence;
    let creates =
        wipe.write.mode == Mode::Overwrite && (wipe.write.branch.asks_existence || all.iter().any(asks_existence));
    let is_conditional =
        wipe.write.renderings != u8::MAX || wipe.write.branch.is_conditional && !wipe.write.branch.asks_existence;
    wipe.write.wipes().then_some(match (creates, is_conditional) {
        (true, _) => Occasion::FirstRun,
        (false, true) => Occasion::SomeRuns,
        (false, false) => Occasion::EveryRun,
    })
}

/// Whether the write adds to the rows of earlier runs, which its own job does not clear first.
fn keeps_rows(entry: &Entry, all: &[Rc<Entry>]) -> bool {
    let clears = |wipe: &Rc<Entry>| {
        let runs_with_it = occasion(wipe, all) == Some(Occasion::EveryRun)
            || (wipe.write.wipes()
                && wipe.write.branch.is_conditional
                && entry.write.branch.path.starts_with(&wipe.write.branch.path));
        wipe.origin == entry.origin && runs_with_it
    };
    entry.write.accumulates() && !all.iter().any(clears)
}

/// A DELETE or an UPDATE that has lost its WHERE.
fn unlimited(changed: &ChangedTable) -> Option<Loss<'_>> {
    [(Mode::Delete, "DELETE", "empties"), (Mode::Update, "UPDATE", "changes every row of")].into_iter().find_map(
        |(mode, name, verb)| {
            let new = changed.gained(|write| write.mode == mode && write.extent.is_whole())?;
            let old = changed.lost(|write| write.mode == mode && !write.extent.is_whole())?;
            let columns = |entry: &Entry| entry.write.flow.shape().names().map(BTreeSet::from_iter);
            let is_another_statement = columns(old).zip(columns(new)).is_some_and(|(old, new)| old.is_disjoint(&new));
            let message = format!("the {name} has lost its WHERE, and {verb} {}", changed.table);
            (!is_another_statement).then_some(Loss {
                rule: Rule::RowsDestroyed,
                new,
                old,
                message,
                certainty: Certainty::Shown,
            })
        },
    )
}

/// The table is emptied or replaced more often than it was.
fn wiped<'t>(changed: &'t ChangedTable, catalog: &Catalog<'_>) -> Option<Loss<'t>> {
    let (new, when) = added_wipe(changed).filter(|_| changed.is_in_lake)?;
    let write = &new.write;
    let converted = changed.lost(Write::accumulates).filter(|old| keeps_rows(old, &changed.old));
    // A lost `replaceWhere` or partition has a rule of its own.
    if converted.is_some_and(|old| old.write.mode == Mode::Overwrite && write.mode == Mode::Overwrite) {
        return None;
    }
    let rewrites_itself = catalog.reads(write, &changed.table) && write.mode == Mode::Overwrite;
    if rewrites_itself && !write.flow.is_filtered {
        return None;
    }
    let (old, is_certain) = match converted {
        Some(old) => (old, is_certain_conversion(changed, old, new)),
        None if when == Occasion::FirstRun || is_rebuilt_elsewhere(changed) => return None,
        None => {
            let own = changed.old.iter().find(|entry| keeps_rows(entry, &changed.old));
            let keeper = own.or_else(|| changed.others.iter().find(|entry| keeps_rows(entry, &changed.others)))?;
            // A new job that fills the table anew may be a backfill.
            let is_backfill = write.mode == Mode::Overwrite && changed.old.iter().all(|it| it.file() != new.file());
            (&**keeper, when == Occasion::EveryRun && changed.table.is_known() && !is_backfill)
        }
    };
    let verb = match write.mode {
        Mode::Drop => "drops",
        Mode::Delete => "empties",
        _ => "replaces",
    };
    let message = match converted {
        Some(_) if write.is_full_refresh => {
            format!("{} was incremental, and is now rebuilt from its query alone", changed.table)
        }
        Some(old) => format!("{} became a write that {verb} {}", kind(&old.write), changed.table),
        None => format!("the change {verb} {}, whose rows the base keeps from run to run", changed.table),
    };
    let certainty = if is_certain && !rewrites_itself { Certainty::Shown } else { Certainty::Doubtful };
    Some(Loss { rule: Rule::RowsDestroyed, new, old, message, certainty })
}

fn added_wipe(changed: &ChangedTable) -> Option<(&Entry, Occasion)> {
    [Occasion::EveryRun, Occasion::SomeRuns, Occasion::FirstRun].into_iter().find_map(|when| {
        let as_often = |all: &[Rc<Entry>]| all.iter().filter(|entry| occasion(entry, all) >= Some(when)).count();
        let is_old =
            |entry: &&Rc<Entry>| changed.old.iter().any(|old| old.write.fingerprint() == entry.write.fingerprint());
        let wipe = changed.new.iter().filter(|entry| occasion(entry, &changed.new) == Some(when)).min_by_key(is_old)?;
        let was_as_often = |old: &Rc<Entry>| old.file() == wipe.file() && occasion(old, &changed.old) >= Some(when);
        let is_repeat = when == Occasion::EveryRun && changed.old.iter().any(was_as_often);
        (as_often(&changed.new) > as_often(&changed.old) && !is_repeat).then_some((&**wipe, when))
    })
}

fn is_certain_conversion(changed: &ChangedTable, old: &Entry, new: &Entry) -> bool {
    if new.write.is_full_refresh {
        // dbt expects a model's whole query to give all of its rows again.
        return old.write.is_irreplaceable || (new.write.flow.is_recent_only && !old.write.flow.is_recent_only);
    }
    let is_retired = changed.others.is_empty() && changed.new.iter().all(|entry| entry.write.mode == Mode::Drop);
    !is_retired
}

/// Whether another job fills the table anew on every run.
fn is_rebuilt_elsewhere(changed: &ChangedTable) -> bool {
    let fills =
        |wipe: &Entry| changed.others.iter().any(|it| it.origin == wipe.origin && !it.write.flow.reads.is_empty());
    changed.others.iter().any(|entry| occasion(entry, &changed.others) == Some(Occasion::EveryRun) && fills(entry))
}

/// A DELETE, an UPDATE or a `replaceWhere` that tests only some of the columns that it did.
fn widened(changed: &ChangedTable) -> Option<Loss<'_>> {
    changed.old.iter().filter(|_| changed.is_in_lake).find_map(|old| {
        let (mode, before) = (old.write.mode, old.write.extent.tested.as_ref()?);
        let old = changed.lost(|it| it.mode == mode && it.extent.tested.as_ref() == Some(before))?;
        let tests_less = |tested: &BTreeSet<String>| !tested.is_empty() && tested.is_subset(before) && tested != before;
        let new = changed.gained(|it| it.mode == mode && it.extent.tested.as_ref().is_some_and(tests_less))?;
        let lost: Vec<&str> = before.difference(new.write.extent.tested.as_ref()?).map(String::as_str).collect();
        let message =
            format!("the write no longer tests `{}`, so it may take more rows of {}", lost.join("`, `"), changed.table);
        let rule = if mode == Mode::Overwrite { Rule::OverwriteWidened } else { Rule::RowsDestroyed };
        Some(Loss {
            rule,
            new,
            old,
            message,
            certainty: if mode == Mode::Overwrite { Certainty::Shown } else { Certainty::Doubtful },
        })
    })
}

/// A MERGE that became an overwrite of some partitions, whose other rows it would have kept.
fn partly_replaced(changed: &ChangedTable) -> Option<Loss<'_>> {
    let new = changed.gained(|write| write.mode == Mode::Overwrite && !write.extent.is_whole())?;
    let old = changed.lost(|write| write.mode == Mode::Merge).filter(|old| keeps_rows(old, &changed.old))?;
    let message = format!(
        "a MERGE became a write that replaces a part of {}, with the rows there that it does not bring",
        changed.table
    );
    Some(Loss { rule: Rule::RowsDestroyed, new, old, message, certainty: Certainty::Doubtful })
}

fn appended<'t>(changed: &'t ChangedTable, catalog: &Catalog<'_>) -> Option<Loss<'t>> {
    let new = changed.gained(|write| write.mode == Mode::Append)?;
    let old = changed.lost(|write| write.mode == Mode::Merge && !write.only_updates())?;
    // It may delete the rows that it brings again, or leave out those that are there.
    let deletes_first =
        changed.new.iter().any(|it| it.file() == new.file() && (it.write.mode == Mode::Delete || it.write.wipes()));
    let looks_first = catalog.reads(&new.write, &changed.table) && !catalog.reads(&old.write, &changed.table);
    let message = format!("a MERGE became an append, so {} gets a row again whose key it already has", changed.table);
    (!deletes_first && !looks_first).then_some(Loss {
        rule: Rule::MergeBecameAppend,
        new,
        old,
        message,
        certainty: Certainty::Shown,
    })
}

fn kind(write: &Write) -> &'static str {
    match write.mode {
        Mode::Merge => "a MERGE",
        Mode::Append => "an append",
        _ => "an overwrite of one part",
    }
}
