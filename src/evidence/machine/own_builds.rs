//! A project's own build serves every tree that differs only in files which the build did not read.
//!
//! The file system says which those are, by their times of access.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, FileTimes, Metadata};
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::change::path::on_disk;
use crate::evidence::trees::effects::{Effects, Snapshot};
use crate::evidence::trees::layout::Files;

/// The builds of one session, by their folder and script.
#[derive(Default)]
pub struct OwnBuilds(BTreeMap<(String, String), Vec<Finished>>);

struct Finished {
    sources: Files,
    unread: BTreeSet<String>,
    effects: Effects,
}

/// A build that is about to start in a tree where nothing has happened yet.
pub struct Watched<'t> {
    root: &'t Path,
    sources: Files,
    before: Snapshot,
}

impl<'t> Watched<'t> {
    pub fn start(root: &'t Path, sources: Files) -> io::Result<Self> {
        for file in sources.keys().map(|path| root.join(on_disk(path))) {
            if file.symlink_metadata()?.is_file() {
                File::open(file)?.set_times(FileTimes::new().set_accessed(UNIX_EPOCH))?;
            }
        }
        Ok(Self { root, sources, before: Snapshot::of(root)? })
    }

    fn unread(&self) -> BTreeSet<String> {
        let with_time = |path: &String| {
            let found = self.before.unchanged(self.root, &on_disk(path)).filter(Metadata::is_file)?;
            Some((path.clone(), found.accessed().ok()?))
        };
        let (unread, read): (Vec<_>, Vec<_>) =
            self.sources.keys().filter_map(with_time).partition(|(_, accessed)| *accessed == UNIX_EPOCH);
        // A file system that keeps no such times would make every file seem unread.
        unread.into_iter().map(|(path, _)| path).filter(|_| !read.is_empty()).collect()
    }
}

impl OwnBuilds {
    pub fn keep(&mut self, folder: &str, script: &str, build: Watched<'_>, store: &Path) -> io::Result<()> {
        // Copying the effects reads them.
        let unread = build.unread();
        let finished = Finished { unread, effects: build.before.effects(build.root, store)?, sources: build.sources };
        self.0.entry((folder.to_owned(), script.to_owned())).or_default().push(finished);
        Ok(())
    }

    pub fn serving(&self, folder: &str, script: &str, sources: &Files) -> Option<&Effects> {
        let all = self.0.get(&(folder.to_owned(), script.to_owned()))?;
        let serves = |build: &&Finished| {
            let is_harmless = |path: &String| match build.sources.get(path) {
                Some(own) => sources.get(path) == Some(own) || build.unread.contains(path),
                // Only a build that had the file can tell.
                None => all.iter().any(|other| other.unread.contains(path)),
            };
            build.sources.keys().chain(sources.keys()).all(is_harmless)
        };
        all.iter().find(serves).map(|build| &build.effects)
    }
}
