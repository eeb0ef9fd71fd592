//! How far the columns and rows that a change alters reach.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::catalog::{Catalog, Entry, Origin};
use super::file::File;
use super::repository::Interest;
use super::tables::ChangedTable;
use crate::change::Side;
use crate::checks::Context;
use crate::delta::flow::{Table, digest};
use crate::delta::lineage::{Effect, alteration, export};
use crate::delta::write::Write;
use crate::model::lineage::{AlteredTable, Edge, Lineage};
use crate::model::words::count;
use crate::model::{Certainty, Rule, Suspicion};

const MAX_SHOWN_PATHS: usize = 12;

#[derive(Default)]
pub struct Reach {
    pub suspicion: Option<Suspicion>,
    pub lineage: Option<Lineage>,
}

/// One altered table, and what has been found to depend on what is altered in it.
struct Spread<'t> {
    start: &'t ChangedTable,
    /// It may be that no row changes.
    only_joins: bool,
    effects: BTreeMap<Table, Effect>,
    /// The affected tables, nearest first.
    downstream: Vec<Table>,
    edges: BTreeSet<Edge>,
    /// Those whose readers are still to be asked, each with the table that stands for it if it is ephemeral.
    frontier: BTreeMap<Table, Table>,
}

/// An effect on its way from one table into a write that reads it.
struct Passage {
    from: Table,
    shown_from: Table,
    reader: Rc<Entry>,
    effect: Effect,
}

/// Fails if a lineage export cannot be read.
pub fn check(
    context: &Context<'_>,
    catalog: &mut Catalog<'_>,
    tables: &[ChangedTable],
    (old, new): (&[File<'_>], &[File<'_>]),
) -> Result<Reach, String> {
    let altered: Vec<&ChangedTable> =
        tables.iter().filter(|it| it.table.is_known() && meanings(&it.old) != meanings(&it.new)).collect();
    if !altered.is_empty() {
        exported(context)?.into_iter().for_each(|write| catalog.add(write, Origin::Export));
    }
    let mut spreads: Vec<Spread<'_>> = altered.into_iter().filter_map(|table| Spread::from(table, catalog)).collect();
    // All go a step at a time, so that the repository is searched once for each distance.
    while spreads.iter().any(|spread| !spread.frontier.is_empty()) {
        let passages: Vec<Vec<Passage>> = spreads.iter_mut().map(|spread| spread.leave(catalog)).collect();
        catalog.look_up(Interest::Readers, passages.iter().flatten().map(|passage| &passage.reader.write.table));
        for (spread, passages) in spreads.iter_mut().zip(passages) {
            passages.into_iter().for_each(|passage| spread.arrive(passage, catalog));
        }
    }
    spreads.retain(|spread| !spread.downstream.is_empty());
    let altered: Vec<AlteredTable> = spreads.iter().map(|spread| spread.describe(old, new)).collect();
    let suspicion = suspicion(&spreads, &altered, context.policy.delta.max_downstream);
    let edges: BTreeSet<Edge> = spreads.into_iter().flat_map(|spread| spread.edges).collect();
    Ok(Reach {
        suspicion,
        lineage: (!altered.is_empty()).then(|| Lineage { altered, edges: edges.into_iter().collect() }),
    })
}

fn meanings(entries: &[Rc<Entry>]) -> BTreeSet<u64> {
    entries.iter().map(|entry| entry.write.meaning()).collect()
}

impl<'t> Spread<'t> {
    fn from(start: &'t ChangedTable, catalog: &Catalog<'_>) -> Option<Self> {
        let (table, readers) = (catalog.resolve(&start.table), catalog.readers(&start.table, Side::Old));
        // Nothing can depend yet on a table that the change brings in.
        let is_new = start.old.is_empty() && start.others.is_empty() && readers.is_empty();
        if is_new || !catalog.is_in_lake(&table) {
            return None;
        }
        let is_read = |name: &str| {
            readers.iter().any(|it| it.write.flow.shape().uses_column(name, |it| catalog.are_one(it, &table)))
        };
        let writes = |entries: &'t [Rc<Entry>]| entries.iter().map(|entry| &entry.write).collect::<Vec<_>>();
        let alteration = alteration::between(&writes(&start.old), &writes(&start.new), is_read);
        let effect = alteration.effect.arriving_at(&table);
        effect.trail()?;
        let frontier = [(table.clone(), table.clone())].into();
        Some(Self {
            start,
            only_joins: !alteration.is_certain,
            effects: [(table, effect)].into(),
            downstream: Vec::new(),
            edges: BTreeSet::new(),
            frontier,
        })
    }

    fn leave(&mut self, catalog: &Catalog<'_>) -> Vec<Passage> {
        let mut passages = Vec::new();
        for (from, shown_from) in std::mem::take(&mut self.frontier) {
            let Some(effect) = self.effects.get(&from) else { continue };
            for reader in catalog.readers(&from, Side::New).into_iter().filter(|it| it.write.table.is_known()) {
                let effect = effect.through(&reader.write, |table| catalog.are_one(table, &from));
                if effect.trail().is_some() {
                    passages.push(Passage { from: from.clone(), shown_from: shown_from.clone(), reader, effect });
                }
            }
        }
        passages
    }

    fn arrive(&mut self, Passage { from, shown_from, reader, effect }: Passage, catalog: &Catalog<'_>) {
        let table = catalog.resolve(&reader.write.table);
        // The repository's own code says which columns are read, and an export does not.
        let is_in_code = |it: &Rc<Entry>| it.origin != Origin::Export && catalog.reads(&it.write, &from);
        let is_superseded =
            reader.origin == Origin::Export && catalog.writers(&table, Side::New).iter().any(is_in_code);
        if is_superseded {
            return;
        }
        let is_counted = !reader.write.is_ephemeral && table != from && !catalog.are_one(&table, &self.start.table);
        if is_counted {
            self.edges.insert(Edge { from: shown_from.to_string(), to: table.to_string() });
            self.downstream.extend((!self.downstream.contains(&table)).then(|| table.clone()));
        }
        if self.effects.entry(table.clone()).or_default().absorb(effect.arriving_at(&table)) {
            self.frontier.insert(table.clone(), if reader.write.is_ephemeral { shown_from } else { table });
        }
    }

    /// The write that the head has and the base does not, if there is one.
    fn added(&self) -> Option<&Entry> {
        let before = meanings(&self.start.old);
        let added = self.start.new.iter().filter(|entry| !before.contains(&entry.write.meaning()));
        added.min_by_key(|entry| entry.write.flow.reads.is_empty()).map(|entry| &**entry)
    }

    fn removed(&self) -> Option<&Entry> {
        let after = meanings(&self.start.new);
        self.start.old.iter().find(|entry| !after.contains(&entry.write.meaning())).map(|entry| &**entry)
    }

    /// A writer that is gone from its file may have moved to code that cannot be followed.
    fn is_certain(&self) -> bool {
        let still_writes = |removed: &Entry| self.start.new.iter().any(|entry| entry.file() == removed.file());
        !self.only_joins && (self.added().is_some() || self.removed().is_some_and(still_writes))
    }

    fn describe(&self, old: &[File<'_>], new: &[File<'_>]) -> AlteredTable {
        let added = self.added().and_then(|entry| Some(new.get(entry.file()?)?.location(entry.write.code.at)));
        let removed = || Some((old.get(self.removed()?.file()?)?.location(0).0, None));
        let (path, position) = added.or_else(removed).unwrap_or_default();
        let path_to =
            |table| self.effects.get(table).and_then(Effect::trail).map(ToString::to_string).unwrap_or_default();
        AlteredTable {
            table: self.start.table.to_string(),
            path: path.to_owned(),
            line: position.map(|(line, _)| line),
            downstream: self.downstream.iter().map(Table::to_string).collect(),
            paths: self.downstream.iter().map(path_to).collect(),
        }
    }
}

/// One for the whole change, at the table that reaches furthest.
fn suspicion(spreads: &[Spread<'_>], altered: &[AlteredTable], limit: usize) -> Option<Suspicion> {
    let affected = |only_certain: bool| {
        let counted = spreads.iter().filter(|spread| spread.is_certain() || !only_certain);
        counted.flat_map(|spread| &spread.downstream).collect::<BTreeSet<_>>().len()
    };
    let (number, is_certain) = (affected(false), affected(true) > limit);
    let mut ranked: Vec<(&Spread<'_>, &AlteredTable)> = spreads.iter().zip(altered).collect();
    ranked.sort_by_key(|(spread, _)| (is_certain && !spread.is_certain(), std::cmp::Reverse(spread.downstream.len())));
    let &(spread, widest) = ranked.first().filter(|_| number > limit)?;
    let verb = if spread.added().is_some() { "alters what is written to" } else { "removes a write to" };
    let others =
        if ranked.len() > 1 { format!(" and {}", count(ranked.len() - 1, "other table")) } else { String::new() };
    let message = format!(
        "the change {verb} {}{others}, which affects {}; the limit is {limit}",
        widest.table,
        count(number, "table")
    );
    let mut seen = BTreeSet::new();
    let paths = ranked.iter().flat_map(|(_, table)| table.downstream.iter().zip(&table.paths));
    let mut lines: Vec<String> =
        paths.filter(|(table, _)| seen.insert(*table)).take(MAX_SHOWN_PATHS).map(|(_, path)| path.clone()).collect();
    lines.extend(
        (number > lines.len()).then(|| format!("The JSON report has the paths to the other {}.", number - lines.len())),
    );
    lines.extend(
        spread.only_joins.then(|| "The rows change only if a left join finds several matches for one.".to_owned()),
    );
    let written = digest("", spreads.iter().flat_map(|spread| meanings(&spread.start.new))).to_string();
    let suspicion = Rule::LineageWide.suspicion(&widest.path, message).symbol(&widest.table).evidence(lines.join("\n"));
    let certainty = if is_certain { Certainty::Shown } else { Certainty::Doubtful };
    Some(Suspicion { line: widest.line, ..suspicion.bound_to(written).certainty(certainty) })
}

/// Exports are read from the base, like the policy that names them.
fn exported(context: &Context<'_>) -> Result<Vec<Write>, String> {
    let tree = context.change.tree_with_id(context.change.ends.base_tree);
    let mut writes = Vec::new();
    for path in &context.policy.delta.lineage {
        let content = tree.content(path.trim_start_matches("./"));
        let missing = content
            .obstacle()
            .unwrap_or("is not a text file on the base; commit it, or correct `lineage` under [delta]");
        let text = content.text().ok_or_else(|| format!("the lineage export {path} {missing}"))?;
        writes.extend(export::read(text).map_err(|why| format!("the lineage export {path} cannot be read: {why}"))?);
    }
    Ok(writes)
}
