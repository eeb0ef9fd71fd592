//! What a build did to a temporary tree, so that another tree can have the same without building.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files;

/// A tree's entries at one moment, each with what tells that it has been written to since.
pub struct Snapshot(BTreeMap<PathBuf, Stamp>);

#[derive(PartialEq)]
enum Stamp {
    Folder,
    File { bytes: u64, changed: (i64, i64) },
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        if found.is_dir() {
            Self::Folder
        } else {
            Self::File { bytes: found.len(), changed: (found.ctime(), found.ctime_nsec()) }
        }
    }
}

impl Snapshot {
    pub fn of(root: &Path) -> io::Result<Self> {
        let mut stamps = BTreeMap::new();
        for entry in WalkDir::new(root).min_depth(1) {
            let entry = entry?;
            let path = entry.path().strip_prefix(root).map_err(io::Error::other)?;
            stamps.insert(path.to_owned(), Stamp::of(&entry.path().symlink_metadata()?));
        }
        Ok(Self(stamps))
    }

    /// The entry's metadata, if nothing has written to it since.
    pub fn unchanged(&self, root: &Path, path: &Path) -> Option<Metadata> {
        let found = files::beneath(root, path).ok()?.symlink_metadata().ok()?;
        (self.0.get(path) == Some(&Stamp::of(&found))).then_some(found)
    }

    /// Copies all that has been written in `root` since this snapshot to a new folder in `store`.
    pub fn effects(&self, root: &Path, store: &Path) -> io::Result<Effects> {
        let (now, kept) = (Self::of(root)?, tempfile::tempdir_in(store)?);
        let is_new = |(path, stamp): &(&PathBuf, &Stamp)| self.0.get(*path) != Some(*stamp);
        let written: Vec<PathBuf> = now.0.iter().filter(is_new).map(|(path, _)| path.clone()).collect();
        written.iter().try_for_each(|path| copy_entry(&root.join(path), &kept.path().join(path)))?;
        let removed = self.0.keys().filter(|path| !now.0.contains_key(*path)).cloned().collect();
        Ok(Effects { kept: kept.keep(), written, removed })
    }
}

pub struct Effects {
    kept: PathBuf,
    /// Each folder comes before what it holds.
    written: Vec<PathBuf>,
    removed: Vec<PathBuf>,
}

impl Effects {
    pub fn apply(&self, root: &Path) -> io::Result<()> {
        for path in &self.removed {
            files::remove(&files::beneath(root, path)?);
        }
        self.written.iter().try_for_each(|path| copy_entry(&self.kept.join(path), &files::beneath(root, path)?))
    }
}

/// A folder is copied without what it holds.
fn copy_entry(from: &Path, to: &Path) -> io::Result<()> {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
    if is_folder(from) && is_folder(to) {
        return Ok(());
    }
    files::remove(to);
    if is_folder(from) { fs::create_dir_all(to) } else { files::copy(from, to, &|_| true) }
}
