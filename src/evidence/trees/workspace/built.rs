//! Which builds of a temporary tree are still true to its sources.

use crate::change::path::is_within;

#[derive(Default)]
pub struct Built(Vec<Entry>);

struct Entry {
    folder: String,
    script: String,
    /// A folder whose files the build does not read.
    unaffected_by: Option<String>,
}

impl Built {
    pub fn is_fresh(&self, folder: &str, script: &str) -> bool {
        self.0.iter().any(|entry| entry.folder == folder && entry.script == script)
    }

    pub fn note(&mut self, folder: &str, script: &str, unaffected_by: Option<&str>) {
        let (folder, script) = (folder.to_owned(), script.to_owned());
        self.0.push(Entry { folder, script, unaffected_by: unaffected_by.map(str::to_owned) });
    }

    pub fn note_edit(&mut self, path: &str) {
        self.0.retain(|entry| entry.unaffected_by.as_ref().is_some_and(|folder| is_within(path, folder)));
    }
}
