//! The user's repository. libgit2 reads its objects; where libgit2 cannot open it, git says what and where it is.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Config, ConfigLevel, ErrorCode, Repository, RepositoryOpenFlags};

use super::annex::{self, Annex};
use super::git::{self, Git};
use super::open::REPAIR;
use crate::error::{Error, Explain, Result};

/// Objects that are written through it stay in memory.
pub struct Repo {
    objects: Repository,
    /// Where it was looked for. Git starts there too, and so applies its own rules on ownership.
    folder: PathBuf,
    git_folder: PathBuf,
    common_folder: PathBuf,
    annex: OnceCell<Annex>,
    /// What `objects` is opened on, if not on the repository itself.
    _likeness: Option<Annex>,
}

impl Deref for Repo {
    type Target = Repository;

    fn deref(&self) -> &Repository {
        &self.objects
    }
}

/// Git goes on without settings in a home folder that it may not enter, and libgit2 opens no repository at all.
/// Call this before any thread is started.
#[expect(unsafe_code, reason = "libgit2 has no other way to leave out a settings file")]
pub fn ignore_unreadable_settings() {
    if Config::open_default().is_err() {
        for level in [ConfigLevel::Global, ConfigLevel::XDG, ConfigLevel::System] {
            // SAFETY: this changes libgit2's global state, which no other thread can be using yet.
            let _ = unsafe { git2::opts::set_search_path(level, "") };
        }
    }
}

impl Repo {
    /// The repository that holds `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        // Hashing every object again on each read doubles the cost of reading.
        git2::opts::strict_hash_verification(false);
        let repo = if git::is_placed_by_variables(folder) {
            Self::through_git(folder).map_err(|error| refusal(folder, None, &error))?
        } else {
            match Repository::open_ext(folder, RepositoryOpenFlags::CROSS_FS, std::iter::empty::<&OsStr>()) {
                Ok(objects) => Self::direct(folder, objects),
                Err(first) => Self::through_git(folder).map_err(|error| refusal(folder, Some(&first), &error))?,
            }
        };
        let in_memory = repo.odb().and_then(|objects| objects.add_new_mempack_backend(1000).map(drop));
        in_memory.explain("open the object store", REPAIR)?;
        Ok(repo)
    }

    /// The repository whose root is `folder`, and never one that merely holds it.
    pub fn rooted_at(folder: &Path) -> Option<Self> {
        let (repo, root) = (Self::open(folder).ok()?, folder.canonicalize().ok()?);
        let is_root = |path: &Path| path.canonicalize().is_ok_and(|real| real == root);
        (is_root(repo.path()) || repo.workdir().is_some_and(is_root)).then_some(repo)
    }

    fn direct(folder: &Path, objects: Repository) -> Self {
        let (git_folder, common_folder) = (objects.path().to_owned(), objects.commondir().to_owned());
        Self { objects, folder: folder.to_owned(), git_folder, common_folder, annex: OnceCell::new(), _likeness: None }
    }

    /// Opens a likeness that has the repository's objects, settings and refs in the plainest form.
    fn through_git(folder: &Path) -> io::Result<Self> {
        let git = || Git::in_folder(folder);
        let place = |what| git().path(&["rev-parse", "--path-format=absolute", what]);
        let (git_folder, common_folder) = (place("--git-dir")?, place("--git-common-dir")?);
        if git().line(&["rev-parse", "--show-object-format"])? != "sha1" {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "its objects are named by SHA-256"));
        }
        let likeness = Annex::beside(folder, &common_folder)?;
        let file = |name| likeness.path().join(name);
        std::os::unix::fs::symlink(common_folder.join("config"), file("borrowed"))?;
        fs::write(file("config"), "[include]\npath = borrowed\n[core]\nrepositoryformatversion = 0\nbare = true\n")?;
        fs::write(file("packed-refs"), git().run(&["for-each-ref", "--format=%(objectname) %(refname)"])?)?;
        let head = match git().run(&["symbolic-ref", "HEAD"]) {
            Ok(branch) => [b"ref: ", &branch[..]].concat(),
            Err(_) => git().run(&["rev-parse", "HEAD"])?,
        };
        fs::write(file("HEAD"), head)?;
        let objects = Repository::open(likeness.path()).map_err(io::Error::other)?;
        if let Ok(root) = place("--show-toplevel") {
            objects.set_workdir(&root, false).map_err(io::Error::other)?;
        }
        let (folder, annex) = (folder.to_owned(), OnceCell::new());
        Ok(Self { objects, folder, git_folder, common_folder, annex, _likeness: Some(likeness) })
    }

    /// The git folder of this worktree.
    pub fn path(&self) -> &Path {
        &self.git_folder
    }

    /// The git folder that all worktrees share.
    pub fn commondir(&self) -> &Path {
        &self.common_folder
    }

    /// What another process of the gate opens to get the same repository.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn git(&self) -> Git {
        Git::in_folder(&self.folder)
    }

    /// Where git puts the objects that it makes for the gate. They can be read through this handle.
    pub(super) fn annex(&self) -> Result<&Annex> {
        if let Some(annex) = self.annex.get() {
            return Ok(annex);
        }
        let annex =
            Annex::beside(&self.folder, &self.common_folder).explain("make a temporary repository", annex::REMEDY)?;
        let lend = self.odb().and_then(|objects| objects.add_disk_alternate(&annex.objects().to_string_lossy()));
        lend.explain("open a temporary repository", annex::REMEDY)?;
        Ok(self.annex.get_or_init(|| annex))
    }
}

/// `first` is libgit2's complaint, which is all there is where git is not installed.
fn refusal(folder: &Path, first: Option<&git2::Error>, last: &io::Error) -> Error {
    let cause =
        first.filter(|_| last.kind() == io::ErrorKind::NotFound).map_or(last.to_string(), |it| it.message().into());
    let remedy = if last.kind() == io::ErrorKind::Unsupported {
        "patchgate cannot read SHA-256 repositories. Check a SHA-1 copy, made with `git fast-export`."
    } else if first.is_some_and(|error| error.code() == ErrorCode::Owner) {
        "Another user owns it. Add it to `safe.directory` in your git configuration."
    } else {
        "Run patchgate inside a git repository, or name one with `--repo DIR`."
    };
    Error::new(format!("cannot open a git repository at {}: {cause}", folder.display()), remedy)
}
