//! Which tables are built from which.

pub mod export;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::flow::{Naming, Table, Write};

/// Decides which spellings name one table: `orders`, `silver.orders`, `{catalog}.silver.orders`.
#[derive(Default)]
pub struct Names {
    by_leaf: BTreeMap<String, BTreeSet<Table>>,
    /// One statement writes the first and reads the second, so they differ.
    distinct: BTreeSet<(Table, Table)>,
    constants: HashMap<String, String>,
}

fn leaf(table: &Table) -> &str {
    table.last().rsplit('/').next().unwrap_or_default()
}

/// From the table outwards. A part with a hole in it could be anything.
fn qualifiers(table: &Table) -> Vec<Option<&str>> {
    let parts: Vec<&str> = match table.naming {
        Naming::Path => table.last().split('/').collect(),
        _ => table.parts.iter().map(String::as_str).collect(),
    };
    parts
        .into_iter()
        .rev()
        .skip(1)
        .map(|part| (!(part.starts_with('{') && part.ends_with('}'))).then_some(part))
        .collect()
}

fn detail(table: &Table) -> (usize, usize) {
    let qualifiers = qualifiers(table);
    (qualifiers.iter().flatten().count(), qualifiers.len())
}

impl Names {
    pub fn new(constants: HashMap<String, String>) -> Self {
        Self { constants, ..Self::default() }
    }

    pub fn add(&mut self, write: &Write) {
        let target = write.table.with_constants(&self.constants);
        for table in write.flow.reads.iter().chain([&write.table]).filter(|table| table.is_known()) {
            let table = table.with_constants(&self.constants);
            if table != target && leaf(&table) == leaf(&target) {
                self.distinct.extend([(target.clone(), table.clone()), (table.clone(), target.clone())]);
            }
            self.by_leaf.entry(leaf(&table).to_owned()).or_default().insert(table);
        }
    }

    fn may_be_one(&self, a: &Table, b: &Table) -> bool {
        let kinds_agree = match (a.naming, b.naming) {
            (Naming::DbtModel, Naming::DbtSource) | (Naming::DbtSource, Naming::DbtModel) => false,
            (a, b) => (a == Naming::Path) == (b == Naming::Path),
        };
        let agree = |(a, b): (Option<&str>, Option<&str>)| a.is_none() || b.is_none() || a == b;
        kinds_agree
            && qualifiers(a).into_iter().zip(qualifiers(b)).all(agree)
            && !self.distinct.contains(&(a.clone(), b.clone()))
    }

    /// The fullest spelling of the table. A short name that could be several tables stays apart from them all.
    pub fn resolve(&self, table: &Table) -> Table {
        const MAX_SPELLINGS: usize = 100;
        let table = &table.with_constants(&self.constants);
        let others = self.by_leaf.get(leaf(table)).into_iter().flatten().take(MAX_SPELLINGS);
        let fuller: Vec<&Table> =
            others.filter(|it| detail(it) >= detail(table) && self.may_be_one(table, it)).collect();
        let fullest = fuller.iter().max_by_key(|it| (detail(it), **it));
        let is_clear = |fullest: &&&Table| fuller.iter().all(|other| self.may_be_one(fullest, other));
        fullest.filter(is_clear).map_or_else(|| table.clone(), |it| Table::clone(it))
    }
}

#[derive(Default)]
pub struct Graph {
    readers: BTreeMap<Table, BTreeSet<Table>>,
    ephemeral: BTreeSet<Table>,
}

impl Graph {
    pub fn new<'w>(writes: impl IntoIterator<Item = &'w Write>, names: &Names) -> Self {
        let mut graph = Self::default();
        for write in writes.into_iter().filter(|write| write.table.is_known()) {
            let target = names.resolve(&write.table);
            for source in write
                .flow
                .reads
                .iter()
                .filter(|it| it.is_known())
                .map(|it| names.resolve(it))
                .filter(|it| *it != target)
            {
                graph.readers.entry(source).or_default().insert(target.clone());
            }
            graph.ephemeral.extend(write.is_ephemeral.then(|| target.clone()));
            graph.readers.entry(target).or_default();
        }
        graph
    }

    /// Whether anything reads or writes the table.
    pub fn has(&self, table: &Table) -> bool {
        self.readers.contains_key(table)
    }

    /// Each edge that leads away from the table, nearest first. Ephemeral models are stepped over.
    pub fn edges_from<'g>(&'g self, start: &'g Table) -> Vec<(&'g Table, &'g Table)> {
        let (mut edges, mut seen) = (Vec::new(), BTreeSet::from([start]));
        let mut pending = VecDeque::from([(start, start)]);
        while let Some((origin, table)) = pending.pop_front() {
            for reader in self.readers.get(table).into_iter().flatten().filter(|reader| *reader != start) {
                let is_table = !self.ephemeral.contains(reader);
                edges.extend(is_table.then_some((origin, reader)));
                if seen.insert(reader) {
                    pending.push_back((if is_table { reader } else { origin }, reader));
                }
            }
        }
        edges
    }
}
