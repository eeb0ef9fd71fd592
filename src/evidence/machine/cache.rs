//! What is kept between runs: the base's results and its builds. No sandbox shows this folder, and nothing
//! that a pull request has run on is ever put in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::evidence::trees::files;

/// The version of everything stored here.
const FORMAT: &str = "v2";
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// Failing to store or load costs only time, so nothing here returns an error.
pub struct Cache {
    folder: Option<PathBuf>,
    is_chosen: bool,
}

impl Cache {
    pub fn open(chosen: Option<&Path>, git_folder: &Path) -> Self {
        let default = || {
            let all = dirs::cache_dir()?.join("patchgate/repositories");
            expire(&all);
            Some(all.join(key(&[&git_folder.to_string_lossy()])))
        };
        let create = |folder: PathBuf| {
            fs::create_dir_all(folder.join(FORMAT)).ok()?;
            touch(&folder);
            Some(folder.join(FORMAT))
        };
        Self { folder: chosen.map(Path::to_owned).or_else(default).and_then(create), is_chosen: chosen.is_some() }
    }

    /// A folder for one kind of thing. Entries that have not been touched for two weeks go.
    pub fn folder(&self, kind: &str) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?.join(kind);
        expire(&folder);
        fs::create_dir_all(&folder).ok().map(|()| folder)
    }

    /// For what depends on a toolchain alone. Repositories share it, unless each was given a folder of its own.
    pub fn toolchains(&self) -> Option<PathBuf> {
        let shared = Self { folder: dirs::cache_dir().map(|it| it.join("patchgate").join(FORMAT)), is_chosen: false };
        if self.is_chosen { self } else { &shared }.folder("toolchains")
    }

    pub fn load<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.as_ref()?.join(kind).join(key)).ok()?).ok()
    }

    pub fn store<T: Serialize>(&self, kind: &str, key: &str, value: &T) {
        let store = || {
            let folder = self.folder(kind)?;
            let file = tempfile::NamedTempFile::new_in(&folder).ok()?;
            fs::write(file.path(), serde_json::to_vec(value).ok()?).ok()?;
            file.persist(folder.join(key)).ok()
        };
        if store().is_none() {
            tracing::debug!("cannot store {kind} in the cache");
        }
    }
}

/// A file name that stands for `parts`.
pub fn key(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part);
        hash.update(b"\0");
    }
    hex::encode(&hash.finalize()[..16])
}

pub fn touch(path: &Path) {
    let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

fn expire(folder: &Path) {
    let age = |path: &PathBuf| path.symlink_metadata().ok()?.modified().ok()?.elapsed().ok();
    files::list(folder).iter().filter(|path| age(path) > Some(KEPT_FOR)).for_each(|path| files::remove(path));
}
