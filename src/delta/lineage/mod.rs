//! Which tables are built from which.

pub mod alteration;
mod effect;
pub mod export;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::flow::{Naming, Table};
use super::text::may_fill;
use super::write::Write;
pub use effect::Effect;

/// Decides which spellings name one table: `orders`, `silver.orders`, `{catalog}.silver.orders`.
#[derive(Default)]
pub struct Names {
    by_leaf: BTreeMap<String, BTreeSet<Table>>,
    /// One statement writes the first and reads the second, so they differ.
    distinct: BTreeSet<(Table, Table)>,
    constants: HashMap<String, String>,
}

/// From the table outwards. A part that is one hole could be anything.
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

fn detail(table: &Table) -> (usize, usize, usize) {
    let qualifiers = qualifiers(table);
    let known = || qualifiers.iter().flatten();
    (known().count(), known().filter(|part| !part.contains('{')).count(), qualifiers.len())
}

impl Names {
    pub fn define(&mut self, constant: &str, value: &str) {
        self.constants.insert(constant.to_owned(), value.to_owned());
    }

    /// The table's own name, which all its spellings share.
    pub fn leaf(&self, table: &Table) -> String {
        table.with_constants(&self.constants).leaf().to_owned()
    }

    pub fn add(&mut self, write: &Write) {
        let target = write.table.with_constants(&self.constants);
        for table in write.flow.reads.iter().chain([&write.table]).filter(|table| table.is_known()) {
            let table = table.with_constants(&self.constants);
            if table != target && table.leaf() == target.leaf() {
                self.distinct.extend([(target.clone(), table.clone()), (table.clone(), target.clone())]);
            }
            self.by_leaf.entry(table.leaf().to_owned()).or_default().insert(table);
        }
    }

    fn may_be_one(&self, a: &Table, b: &Table) -> bool {
        let kinds_agree = match (a.naming, b.naming) {
            (Naming::DbtModel, Naming::DbtSource) | (Naming::DbtSource, Naming::DbtModel) => false,
            (a, b) => (a == Naming::Path) == (b == Naming::Path),
        };
        let agree =
            |(a, b): (Option<&str>, Option<&str>)| a.zip(b).is_none_or(|(a, b)| may_fill(a, b) || may_fill(b, a));
        kinds_agree
            && qualifiers(a).into_iter().zip(qualifiers(b)).all(agree)
            && !self.distinct.contains(&(a.clone(), b.clone()))
    }

    /// The fullest spelling of the table. A short name that could be several tables stays apart from them all.
    pub fn resolve(&self, table: &Table) -> Table {
        const MAX_SPELLINGS: usize = 100;
        let table = &table.with_constants(&self.constants);
        // `lake{suffix}` is taken for `lake`, even beside `lake_dev`.
        let plain = table.without_affixes();
        let table = if self.by_leaf.get(table.leaf()).is_some_and(|all| all.contains(&plain)) { &plain } else { table };
        let others = self.by_leaf.get(table.leaf()).into_iter().flatten().take(MAX_SPELLINGS);
        let fuller: Vec<&Table> =
            others.filter(|it| detail(it) >= detail(table) && self.may_be_one(table, it)).collect();
        let fullest = fuller.iter().max_by_key(|it| (detail(it), **it));
        let is_clear = |fullest: &&&Table| fuller.iter().all(|other| self.may_be_one(fullest, other));
        fullest.filter(is_clear).map_or_else(|| table.clone(), |it| Table::clone(it))
    }
}
