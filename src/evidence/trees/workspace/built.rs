//! Building in a temporary tree, and which of its builds are still true to its sources.

use super::{Purpose, Workspace};
use crate::change::path::is_within;
use crate::error::Result;
use crate::evidence::machine::own_builds::Watched;
use crate::evidence::sandbox::{Finished, Job};
use crate::evidence::trees::layout::Files;

pub struct Built {
    entries: Vec<Entry>,
    /// What the tree was made from, for as long as nothing has happened to it.
    untouched: Option<Files>,
}

struct Entry {
    folder: String,
    script: String,
    /// A folder whose files the build does not read.
    unaffected_by: Option<String>,
}

impl Built {
    pub fn new(sources: Files) -> Self {
        Self { entries: Vec::new(), untouched: Some(sources) }
    }

    /// Notes that something happens to the tree. Gives what it was made from, if this is the first thing.
    pub fn touch(&mut self) -> Option<Files> {
        self.untouched.take()
    }

    pub fn is_fresh(&self, folder: &str, script: &str) -> bool {
        self.entries.iter().any(|entry| entry.folder == folder && entry.script == script)
    }

    pub fn note(&mut self, folder: &str, script: &str, unaffected_by: Option<&str>) {
        self.touch();
        let (folder, script) = (folder.to_owned(), script.to_owned());
        self.entries.push(Entry { folder, script, unaffected_by: unaffected_by.map(str::to_owned) });
    }

    pub fn note_edit(&mut self, path: &str) {
        self.entries.retain(|entry| entry.unaffected_by.as_ref().is_some_and(|folder| is_within(path, folder)));
    }
}

impl Workspace {
    /// Runs `script` as `job`, unless another tree's build serves this one. Gives a build that failed.
    pub fn build(&self, job: &Job, script: &str) -> Result<Option<Finished>> {
        // Without the sandbox each tree has a path of its own, which a build may write into its output.
        let may_share = self.purpose == Purpose::Ordinary && self.host.sandbox.is_enabled();
        let mut sources = self.builds().touch().filter(|_| may_share);
        let shared = sources.as_ref().and_then(|sources| {
            self.host.own_builds().serving(&job.folder, script, sources).map(|effects| effects.apply(&self.root))
        });
        match shared {
            Some(Ok(())) => return Ok(None),
            Some(Err(_)) => sources = None,
            None => {}
        }
        let watched = sources.and_then(|sources| Watched::start(&self.root, sources).ok());
        let finished = self.run(job)?;
        if !finished.succeeded() {
            return Ok(Some(finished));
        }
        if let Some(watched) = watched
            && let Err(error) = self.host.own_builds().keep(&job.folder, script, watched, &self.host.scratch.path)
        {
            tracing::debug!("the next tree builds anew: {error}");
        }
        Ok(None)
    }
}
