//! The tables whose writes differ between the base and the head.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::catalog::{Catalog, Entry, Origin};
use super::file::File;
use super::repository::Interest;
use crate::change::Side;
use crate::delta::flow::Table;
use crate::delta::write::Write;

pub struct ChangedTable {
    pub table: Table,
    /// Its writes in the changed files, on each side.
    pub old: Vec<Rc<Entry>>,
    pub new: Vec<Rc<Entry>>,
    /// Its writes in other files. They are complete if the change clears the table or touches its guards.
    pub others: Vec<Rc<Entry>>,
    pub is_in_lake: bool,
}

pub fn changed(catalog: &mut Catalog<'_>, old: &[File<'_>], new: &[File<'_>]) -> Vec<ChangedTable> {
    let (before, after) = (statements(old), statements(new));
    let differing =
        before.iter().chain(&after).filter(|(key, _)| before.contains_key(*key) != after.contains_key(*key));
    let differing: Vec<(usize, &Write)> = differing.map(|(key, write)| (key.0, *write)).collect();
    // An ordinary database's migration must not cost a search of the repository.
    let searched =
        || differing.iter().map(|(_, write)| write).filter(|it| it.may_be_in_lake() || has_schema(&it.table));
    catalog.look_up(Interest::Readers, searched().map(|write| &write.table));
    let needs_other_writers = |write: &&&Write| write.wipes() || !write.guards.is_empty() || !write.may_be_in_lake();
    catalog.look_up(Interest::Writers, searched().filter(needs_other_writers).map(|write| &write.table));
    // A variable names one table only within its file.
    let identity =
        |(file, write): &(usize, &Write)| (catalog.resolve(&write.table), (!write.table.is_known()).then_some(*file));
    let describe = |(table, file): (Table, Option<usize>)| {
        let writers =
            |side| catalog.writers(&table, side).into_iter().filter(move |it| file.is_none() || it.file() == file);
        let (old, mut others): (Vec<_>, Vec<_>) = writers(Side::Old).partition(|entry| entry.file().is_some());
        let new: Vec<_> = writers(Side::New).filter(|entry| entry.file().is_some()).collect();
        others.retain(|entry| entry.origin != Origin::Export);
        let is_in_lake = match file {
            Some(_) => old.iter().chain(&new).any(|entry| entry.write.may_be_in_lake()),
            None => catalog.is_in_lake(&table),
        };
        ChangedTable { table, old, new, others, is_in_lake }
    };
    differing.iter().map(identity).collect::<BTreeSet<_>>().into_iter().map(describe).collect()
}

/// Each write by its file and by all that a rule compares.
fn statements<'f>(files: &'f [File<'_>]) -> BTreeMap<(usize, &'f Table, u64), &'f Write> {
    let writes = files.iter().enumerate().flat_map(|(index, file)| file.writes.iter().map(move |write| (index, write)));
    writes.map(|(index, write)| ((index, &write.table, write.fingerprint()), write)).collect()
}

fn has_schema(table: &Table) -> bool {
    table.parts.len() > 1 && table.parts.first().is_some_and(|schema| schema != "public")
}
