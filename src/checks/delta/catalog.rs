//! The writes that touch each table, on the base and on the head. A table is looked up when a question needs it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::file::File;
use super::repository::{Interest, Repository};
use crate::change::Side;
use crate::delta::flow::Table;
use crate::delta::lineage::Names;
use crate::delta::may_matter;
use crate::delta::project::Project;
use crate::delta::text::{literal_pieces, words};
use crate::delta::write::Write;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// By its index among the changed files.
    Changed(Side, usize),
    Unchanged(Rc<str>),
    Export,
}

pub struct Entry {
    pub write: Write,
    pub origin: Origin,
}

impl Entry {
    fn is_on(&self, side: Side) -> bool {
        !matches!(self.origin, Origin::Changed(own, _) if own != side)
    }

    /// The index of its file among the changed ones.
    pub fn file(&self) -> Option<usize> {
        if let Origin::Changed(_, index) = self.origin { Some(index) } else { None }
    }
}

pub struct Catalog<'a> {
    repository: &'a Repository<'a>,
    project: &'a Project<'a>,
    names: Names,
    resolved: RefCell<HashMap<Table, Table>>,
    /// Each write, under the own name of each table that it reads or writes.
    by_leaf: HashMap<String, Vec<Rc<Entry>>>,
    /// The paths that need no more reading.
    read: HashSet<String>,
    asked: HashSet<(Interest, String)>,
    obstacle: Option<String>,
}

impl<'a> Catalog<'a> {
    pub fn new(repository: &'a Repository<'a>, project: &'a Project<'a>, old: &[File<'_>], new: &[File<'_>]) -> Self {
        let mut catalog = Self {
            repository,
            project,
            names: Names::default(),
            resolved: RefCell::default(),
            by_leaf: HashMap::new(),
            read: new.iter().map(|file| file.path.to_owned()).collect(),
            asked: HashSet::new(),
            obstacle: None,
        };
        for (side, files) in [(Side::Old, old), (Side::New, new)] {
            for (index, file) in files.iter().enumerate() {
                file.writes.iter().for_each(|write| catalog.add(write.clone(), Origin::Changed(side, index)));
            }
        }
        catalog
    }

    pub fn add(&mut self, write: Write, origin: Origin) {
        let entry = Rc::new(Entry { write, origin });
        let tables = || entry.write.flow.reads.iter().chain([&entry.write.table]);
        for name in tables().flat_map(Table::constants) {
            self.repository.constant(name).into_iter().for_each(|value| self.names.define(name, value));
        }
        self.names.add(&entry.write);
        self.resolved.get_mut().clear();
        for leaf in tables().map(|table| self.names.leaf(table)).collect::<BTreeSet<_>>() {
            self.by_leaf.entry(leaf).or_default().push(entry.clone());
        }
    }

    /// Reads the files that may read or write these tables. Until then, only the changed files are known to.
    pub fn look_up<'t>(&mut self, interest: Interest, tables: impl IntoIterator<Item = &'t Table>) {
        let known = tables.into_iter().filter(|table| table.is_known());
        let mut words: BTreeSet<String> = known.filter_map(|table| search_word(&self.names.leaf(table))).collect();
        words.retain(|word| self.asked.insert((interest, word.clone())));
        if words.is_empty() {
            return;
        }
        tracing::trace!(?words, "searching for tables");
        let repository = self.repository;
        for source in repository.mentioning(&words, interest, |source| !self.read.contains(&source.path)) {
            self.read.insert(source.path.clone());
            if may_matter(&source.path, &source.text) {
                tracing::trace!(path = source.path, "reading for lineage");
                let file = File::read(&source.path, &source.text, self.project);
                self.obstacle = self.obstacle.take().or(file.obstacle());
                let origin = Origin::Unchanged(source.path.as_str().into());
                file.writes.into_iter().for_each(|write| self.add(write, origin.clone()));
            }
        }
    }

    /// Why a table that was looked up may have more writers or readers than are known.
    pub fn obstacle(&self) -> Option<String> {
        self.repository.obstacle().filter(|_| !self.asked.is_empty()).or_else(|| self.obstacle.clone())
    }

    /// The fullest spelling of the table.
    pub fn resolve(&self, table: &Table) -> Table {
        self.resolved.borrow_mut().entry(table.clone()).or_insert_with(|| self.names.resolve(table)).clone()
    }

    pub fn are_one(&self, a: &Table, b: &Table) -> bool {
        let may_be_one = a.leaf() == b.leaf() || a.leaf().contains('{') || b.leaf().contains('{');
        may_be_one && (a == b || self.resolve(a) == self.resolve(b))
    }

    pub fn writers(&self, table: &Table, side: Side) -> Vec<Rc<Entry>> {
        self.touching(table, side).filter(|entry| self.are_one(&entry.write.table, table)).cloned().collect()
    }

    pub fn readers(&self, table: &Table, side: Side) -> Vec<Rc<Entry>> {
        self.touching(table, side).filter(|entry| self.reads(&entry.write, table)).cloned().collect()
    }

    pub fn reads(&self, write: &Write, table: &Table) -> bool {
        write.flow.reads.iter().any(|read| self.are_one(read, table))
    }

    /// Whether anything that touches the table shows that it is no ordinary database's.
    pub fn is_in_lake(&self, table: &Table) -> bool {
        let on = |side| [self.writers(table, side), self.readers(table, side)].concat();
        [Side::Old, Side::New].into_iter().flat_map(on).any(|entry| entry.write.may_be_in_lake())
    }

    fn touching(&self, table: &Table, side: Side) -> impl Iterator<Item = &Rc<Entry>> {
        self.by_leaf.get(&self.names.leaf(table)).into_iter().flatten().filter(move |entry| entry.is_on(side))
    }
}

/// The longest word that every spelling of the name has. For a name that is all a constant, that is the constant.
fn search_word(leaf: &str) -> Option<String> {
    let literal = literal_pieces(leaf);
    let longest = |text: &str| words(text).max_by_key(|word| word.len()).map(str::to_owned);
    longest(&literal.collect::<Vec<_>>().join(" ")).or_else(|| longest(leaf))
}
