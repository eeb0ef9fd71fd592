//! The data folder: a mirror and a cache for each repository, a scratch folder for each job, and a bound on the sum.
//!
//! File locks say what is in use. The kernel drops them when a process dies, so nothing stays claimed after a kill.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::settings::DATA_REMEDY;
use crate::error::{Explain, Result};

#[derive(Clone)]
pub struct Disk {
    root: PathBuf,
    pub limit: u64,
}

/// A folder that nothing will remove while this is held.
pub struct Claim {
    pub path: PathBuf,
    _lock: File,
}

/// A folder that goes when this does.
pub struct Scratch(pub Claim);

impl Disk {
    pub fn new(root: PathBuf, limit_mb: u64) -> Self {
        Self { root, limit: limit_mb << 20 }
    }

    /// By id, so that a repository that takes over another's name does not inherit its cache.
    pub async fn repository(&self, id: i64) -> Result<Claim> {
        claim(self.root.join("repositories").join(id.to_string())).await
    }

    pub async fn scratch(&self) -> Result<Scratch> {
        claim(self.root.join("jobs").join(super::random_id())).await.map(Scratch)
    }

    /// Removes what killed jobs left, then idle repositories, least recently used first, until the rest fit.
    pub fn tidy(&self) {
        for folder in claimed_folders(&self.root.join("jobs")) {
            if remove_if_idle(&folder) {
                let _ = fs::remove_file(lock_of(&folder));
            }
        }
        let last_use = |folder: &Path| fs::metadata(lock_of(folder)).and_then(|it| it.modified()).ok();
        let folders = claimed_folders(&self.root.join("repositories"));
        let mut folders: Vec<_> = folders
            .into_iter()
            .map(|it| (last_use(&it), crate::evidence::trees::files::size_of(&it, &|_| true), it))
            .collect();
        folders.sort();
        let mut total: u64 = folders.iter().map(|it| it.1).sum();
        for (_, size, folder) in folders {
            if total > self.limit && size > 0 && remove_if_idle(&folder) {
                tracing::info!(folder = %folder.display(), megabytes = size >> 20, "removed to stay within the disk limit");
                total -= size;
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // `tidy` gets what a process that is still dying writes after this.
        let folder = self.0.path.clone();
        std::thread::spawn(move || remove(&folder));
    }
}

async fn claim(path: PathBuf) -> Result<Claim> {
    let attempt = async {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let lock = loop {
            let lock = File::options().create(true).append(true).read(true).open(lock_of(&path))?;
            match lock.try_lock_shared() {
                Ok(()) if lock_of(&path).exists() => break lock,
                Ok(()) | Err(fs::TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(50)).await,
                Err(fs::TryLockError::Error(error)) => return Err(error),
            }
        };
        lock.set_modified(SystemTime::now())?;
        fs::create_dir_all(&path)?;
        io::Result::Ok(lock)
    };
    let lock = attempt.await.explain("make a folder for the job", DATA_REMEDY)?;
    Ok(Claim { path, _lock: lock })
}

fn lock_of(folder: &Path) -> PathBuf {
    folder.with_extension("lock")
}

fn claimed_folders(parent: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "lock")).map(|path| path.with_extension("")).collect()
}

fn remove_if_idle(folder: &Path) -> bool {
    let Ok(lock) = File::open(lock_of(folder)) else { return false };
    if lock.try_lock().is_err() {
        return false;
    }
    // Renamed first, so that a kill cannot leave half a mirror under the real name.
    let doomed = folder.with_extension("gone");
    remove(&doomed) && (!folder.exists() || (fs::rename(folder, &doomed).is_ok() && remove(&doomed)))
}

fn remove(folder: &Path) -> bool {
    if fs::remove_dir_all(folder).is_err() {
        #[cfg(unix)]
        open_up(folder);
        let _ = fs::remove_dir_all(folder);
    }
    !folder.exists()
}

/// Tests and package managers leave folders that their owner may not list or write.
#[cfg(unix)]
fn open_up(folder: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        pending.extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_least_recently_used_idle_repository_goes_first() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::new(root.path().to_owned(), 2);
        let mut folders = Vec::new();
        for id in 1..=4 {
            let folder = root.path().join(format!("repositories/{id}"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("pack"), vec![0; 900 << 10]).unwrap();
            File::create(lock_of(&folder)).unwrap();
            folders.push(folder);
        }
        let _in_use = disk.repository(1).await.unwrap();
        for (age, folder) in (0..).zip(&folders) {
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(age);
            File::open(lock_of(folder)).unwrap().set_modified(time).unwrap();
        }
        disk.tidy();
        assert_eq!(folders.iter().map(|it| it.exists()).collect::<Vec<_>>(), [true, false, false, true]);
    }

    #[tokio::test]
    async fn only_the_scratch_folders_of_dead_jobs_are_swept() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::new(root.path().to_owned(), 1);
        let live = disk.scratch().await.unwrap();
        let dead = root.path().join("jobs/dead");
        fs::create_dir_all(dead.join("tree")).unwrap();
        File::create(lock_of(&dead)).unwrap();
        disk.tidy();
        assert!(live.0.path.exists() && !dead.exists() && !lock_of(&dead).exists());
    }
}
