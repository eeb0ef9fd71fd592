//! A temporary bare repository that borrows the user's objects, so that git can work without writing to theirs.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{fs, io};

use super::git::{self, Git};

pub const REMEDY: &str = "Check that the temporary folder can be written, and that `git` is on PATH.";

pub struct Annex {
    folder: tempfile::TempDir,
    /// Removes the folder when its input closes, which it does even if the gate is killed.
    janitor: Child,
}

impl Annex {
    /// `opened_at` is where git finds the repository. `common` is its git folder, or for a linked worktree the main one.
    pub fn beside(opened_at: &Path, common: &Path) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("patchgate-git-").permissions(private).tempdir()?;
        let (root, common) = (folder.path(), std::path::absolute(common)?);
        for part in ["objects/info", "objects/pack", "refs"] {
            fs::create_dir_all(root.join(part))?;
        }
        fs::write(root.join("HEAD"), "ref: refs/heads/main\n")?;
        let mut alternates = fs::File::create(root.join("objects/info/alternates"))?;
        for objects in git::object_folders(opened_at, &common) {
            alternates.write_all(&[std::path::absolute(objects)?.as_os_str().as_bytes(), b"\n"].concat())?;
        }
        for borrowed in ["shallow", "lfs"].into_iter().filter(|name| common.join(name).exists()) {
            symlink(common.join(borrowed), root.join(borrowed))?;
        }
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", "read -r _; rm -rf -- \"$0\""]).arg(root).process_group(0);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { folder, janitor })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn objects(&self) -> PathBuf {
        self.path().join("objects")
    }

    pub fn git(&self) -> Git {
        Git::unconfigured(self.path())
    }
}

impl Drop for Annex {
    fn drop(&mut self) {
        let _ = self.janitor.kill();
        let _ = self.janitor.wait();
    }
}
