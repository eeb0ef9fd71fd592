//! The files that the change leaves alone. They are only read when a question needs them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::file::File;
use crate::change::{Change, Entry, Role, Side};
use crate::delta::document::Document;
use crate::delta::flow::{Mode, Table, Write};
use crate::delta::project::Project;
use crate::delta::{is_host, may_matter};

#[derive(Default)]
pub struct Unchanged {
    /// Each with whether its file shows that it is for Spark or dbt.
    pub writes: Vec<(Write, bool)>,
    /// A file that may hold more, and why it could not be read.
    pub obstacle: Option<String>,
}

pub struct Repository<'a> {
    change: &'a Change,
    project: &'a Project<'a>,
    hosts: OnceCell<Vec<Entry>>,
    unchanged: OnceCell<Unchanged>,
}

impl<'a> Repository<'a> {
    pub fn new(change: &'a Change, project: &'a Project<'a>) -> Self {
        Self { change, project, hosts: OnceCell::new(), unchanged: OnceCell::new() }
    }

    fn hosts(&self) -> &[Entry] {
        let is_job = |it: &Entry| {
            is_host(&it.path)
                && !self.project.leaves_out(&it.path)
                && !matches!(self.change.role_of(&it.path), Role::Test | Role::Snapshot)
        };
        self.hosts.get_or_init(|| self.change.tree(Side::New).files("").into_iter().filter(is_job).collect())
    }

    pub fn unchanged(&self) -> &Unchanged {
        self.unchanged.get_or_init(|| {
            let changed: HashSet<&str> = self.change.files.iter().map(|file| file.path.as_str()).collect();
            let mut unchanged = Unchanged::default();
            for entry in self.hosts().iter().filter(|entry| !changed.contains(entry.path.as_str())) {
                let content = self.change.tree(Side::New).content_of(entry);
                unchanged.obstacle =
                    unchanged.obstacle.or(content.obstacle().map(|why| format!("{} {why}", entry.path)));
                let Some(text) = content.text().filter(|text| may_matter(&entry.path, text)) else { continue };
                let file = File::read(&entry.path, text, self.project);
                unchanged.obstacle = unchanged.obstacle.or(file.obstacle());
                unchanged.writes.extend(file.writes.iter().map(|write| (write.clone(), file.is_for_spark(write))));
            }
            unchanged
        })
    }

    /// Whether a Spark script creates a table of this name, which must have its schema.
    pub fn creates_with_spark(&self, table: &Table) -> bool {
        let creates = |(write, _): &(Write, bool)| {
            write.mode == Mode::Define && write.clues.has_spark_syntax && write.table == *table
        };
        table.parts.len() > 1 && self.unchanged().writes.iter().any(creates)
    }

    /// The values of those constants that have one value in the whole repository.
    pub fn constants(&self, names: &BTreeSet<&str>) -> HashMap<String, String> {
        let mut values: HashMap<String, BTreeSet<String>> = HashMap::new();
        for entry in self.hosts().iter().filter(|entry| !names.is_empty() && !entry.path.ends_with(".sql")) {
            let content = self.change.tree(Side::New).content_of(entry);
            let is_definition = |line: &str| {
                line.split_once('=')
                    .is_some_and(|(left, _)| left.split([' ', ':', '\t']).any(|word| names.contains(word)))
            };
            let Some(text) = content.text().filter(|text| text.lines().any(is_definition)) else { continue };
            for (name, value) in Document::read(&entry.path, text).constants {
                values.entry(name).or_default().insert(value);
            }
        }
        values
            .into_iter()
            .filter(|(_, all)| all.len() == 1)
            .filter_map(|(name, mut all)| Some((name, all.pop_first()?)))
            .collect()
    }
}
