//! How far the tables that a change alters reach.

use super::file::File;
use super::repository::Repository;
use crate::checks::Context;
use crate::delta::flow::{Table, Write, digest};
use crate::delta::lineage::{Graph, Names, export};
use crate::model::lineage::{AlteredTable, Edge, Lineage};
use crate::model::words::count;
use crate::model::{Certainty, Rule, Suspicion};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// A write, and whether its file shows that it is for Spark or dbt.
type Sighted<'a> = (&'a Write, bool);

#[derive(Default)]
pub struct Reach {
    pub suspicions: Vec<Suspicion>,
    pub lineage: Option<Lineage>,
    /// Why the tables downstream could not all be found.
    pub obstacle: Option<String>,
}

impl Reach {
    pub fn stuck(why: String) -> Self {
        Self { obstacle: Some(why), ..Self::default() }
    }
}

/// Fails if a lineage export cannot be read.
pub fn check(
    context: &Context<'_>,
    repository: &Repository<'_>,
    old: &[File<'_>],
    new: &[File<'_>],
) -> Result<Reach, String> {
    let meanings = |files| writes_of(files).map(|(_, write)| (&write.table, write.meaning())).collect::<BTreeSet<_>>();
    // An ordinary database's migration must not cost a reading of the whole repository.
    let may_be_in_lake = |(file, write): (&File<'_>, &Write)| {
        let has_schema = write.table.parts.len() > 1 && write.table.parts.first().is_some_and(|it| it != "public");
        write.is_lakehouse || has_schema || file.is_for_spark(write)
    };
    if meanings(old) == meanings(new) || !writes_of(old).chain(writes_of(new)).any(may_be_in_lake) {
        return Ok(Reach::default());
    }
    let unchanged = repository.unchanged();
    let exported = exported(context)?;
    let others = || {
        unchanged
            .writes
            .iter()
            .map(|(write, is_spark)| (write, *is_spark))
            .chain(exported.iter().map(|write| (write, true)))
    };
    let all = |files| others().chain(writes_of(files).map(|(file, write)| (write, file.is_for_spark(write))));
    let tables = all(old).chain(all(new)).flat_map(|(write, _)| write.flow.reads.iter().chain([&write.table]));
    let mut names = Names::new(repository.constants(&tables.flat_map(Table::constants).collect()));
    all(old).chain(all(new)).for_each(|(write, _)| names.add(write));
    let (before, after) = (Graph::new(all(old).map(|it| it.0), &names), Graph::new(all(new).map(|it| it.0), &names));
    let lake_tables = |(write, _): Sighted<'_>| {
        write.flow.reads.iter().chain([&write.table]).map(|it| names.resolve(it)).collect::<Vec<_>>()
    };
    let in_lake: HashSet<Table> = all(new)
        .chain(all(old))
        .filter(|&(write, is_spark)| is_spark || write.is_lakehouse)
        .flat_map(lake_tables)
        .collect();

    let by_table = |files| {
        let mut tables: BTreeMap<Table, BTreeMap<u64, (&File<'_>, &Write)>> = BTreeMap::new();
        for (file, write) in writes_of(files) {
            tables.entry(names.resolve(&write.table)).or_default().entry(write.meaning()).or_insert((file, write));
        }
        tables
    };
    let (old_tables, new_tables, none) = (by_table(old), by_table(new), BTreeMap::new());
    let (mut suspicions, mut altered, mut edges) = (Vec::new(), Vec::new(), BTreeSet::new());
    for table in old_tables.keys().chain(new_tables.keys()).collect::<BTreeSet<_>>() {
        let (was, is) = (old_tables.get(table).unwrap_or(&none), new_tables.get(table).unwrap_or(&none));
        let added = is
            .iter()
            .filter(|(meaning, _)| !was.contains_key(meaning))
            .map(|(_, it)| it)
            .min_by_key(|(_, write)| write.flow.reads.is_empty());
        let removed = || was.iter().find(|(meaning, _)| !is.contains_key(meaning)).map(|(_, it)| it);
        // Nothing can depend yet on a table that the change brings in.
        let Some(&(file, write)) = added.or_else(removed).filter(|_| before.has(table) && in_lake.contains(table))
        else {
            continue;
        };
        let reached = after.edges_from(table);
        let mut seen = HashSet::new();
        let downstream: Vec<String> =
            reached.iter().filter(|(_, to)| seen.insert(*to)).map(|(_, to)| to.to_string()).collect();
        if downstream.is_empty() {
            continue;
        }
        edges.extend(reached.iter().map(|(from, to)| Edge { from: from.to_string(), to: to.to_string() }));
        let (number, limit) = (downstream.len(), context.policy.delta.max_downstream);
        let verb = if added.is_some() { "alters what is written to" } else { "removes a write to" };
        let message =
            format!("the change {verb} {table}, which feeds {}; the limit is {limit}", count(number, "table"));
        let mut suspicion = Rule::LineageWide.suspicion(file.path, message).symbol(table.to_string());
        if added.is_some() {
            suspicion = file.place(suspicion, write.code.at);
        } else {
            // The writer may have moved to code that cannot be followed.
            let still_writes = is.values().any(|(other, _)| other.path == file.path);
            suspicion = suspicion.certainty(if still_writes { Certainty::Shown } else { Certainty::Doubtful });
        }
        let entry =
            AlteredTable { table: table.to_string(), path: file.path.to_owned(), line: suspicion.line, downstream };
        if number > limit {
            let written = digest("", is.keys().copied()).to_string();
            suspicions.push(suspicion.evidence(format!("Downstream: {}.", entry.listing())).bound_to(written));
        }
        altered.push(entry);
    }
    let lineage = (!altered.is_empty()).then(|| Lineage { altered, edges: edges.into_iter().collect() });
    Ok(Reach { suspicions, lineage, obstacle: unchanged.obstacle.clone() })
}

fn writes_of<'a>(files: &'a [File<'a>]) -> impl Iterator<Item = (&'a File<'a>, &'a Write)> {
    files
        .iter()
        .flat_map(|file| file.writes.iter().filter(|write| write.table.is_known()).map(move |write| (file, write)))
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
