//! The working tree and the index, as git sees them: with its filters, its sparse patterns and its ignore rules.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use git2::{Index, IndexAddOption, IndexEntryExtendedFlag, Oid};

use super::annex::Annex;
use super::git::{self, Git};
use super::{Repo, path};
use crate::error::{Error, Explain, Result};

const REMEDY: &str = "Check that `git status` works here, or commit the work and pass `--head HEAD`.";
const SETTINGS: [&str; 6] = ["-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.compression=1"];
/// Git streams a larger file, which the gate will not read, and holds a smaller one in memory.
const STREAMING: [&str; 2] = ["-c", "core.bigFileThreshold=16m"];

impl Repo {
    /// The tree that `git add --all` would stage, without repositories that merely lie in the checkout.
    pub fn working_tree(&self) -> Result<Oid> {
        if self.is_bare() {
            return Err(Error::new("a bare repository has no working tree", "Name the head with `--head REV`."));
        }
        let annex = git::require().and_then(|()| self.annex());
        let obstacle = match annex {
            Ok(annex) => return self.stage_in(annex).explain("read the working tree", REMEDY),
            Err(obstacle) => obstacle,
        };
        let Ok(Some(tree)) = self.stage_in_memory() else { return Err(obstacle) };
        tracing::warn!("reading the working tree without git's filters: {}", obstacle.cause);
        Ok(tree)
    }

    fn stage_in(&self, annex: &Annex) -> io::Result<Oid> {
        copy_index(&self.path().join("index"), annex)?;
        let git = || with_index(self.git(), annex).env("GIT_OBJECT_DIRECTORY", annex.objects());
        let writing = |args: &[&'static str]| [&SETTINGS[..], &STREAMING, args].concat();
        let is_sparse = self.path().join("info/sparse-checkout").exists();
        git().run(&writing(if is_sparse { &["add", "--update", "--sparse"] } else { &["add", "--update"] }))?;
        let untracked = git().run(&["ls-files", "-z", "--others", "--exclude-standard", ":/"])?;
        let files = untracked.split_inclusive(|&byte| byte == 0).filter(|name| !name.ends_with(b"/\0"));
        let files: Vec<u8> = files.flatten().copied().collect();
        if !files.is_empty() {
            let add = writing(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
            git().input(&files)?.run(&add)?;
        }
        git().id(&writing(&["write-tree", "--missing-ok"]))
    }

    /// `None` for a sparse checkout, whose other files libgit2 would take for deleted.
    fn stage_in_memory(&self) -> Result<Option<Oid>, git2::Error> {
        let mut index = self.index()?;
        if index.iter().any(|entry| IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree())
        {
            return Ok(None);
        }
        let mut skip_nested_repositories = |path: &Path, _: &[u8]| i32::from(path.to_string_lossy().ends_with('/'));
        index.add_all(["*"], IndexAddOption::DEFAULT, Some(&mut skip_nested_repositories))?;
        index.write_tree().map(Some)
    }

    /// The commit that `git commit` is about to make. No ref names it, so git collects it later.
    pub fn staged_commit(&self) -> Result<Oid> {
        let annex = self.annex()?;
        let record = || {
            copy_index(&self.git().path(&["rev-parse", "--path-format=absolute", "--git-path", "index"])?, annex)?;
            let tree = with_index(self.git(), annex).id(&[&SETTINGS[..], &["write-tree"]].concat())?;
            let commit = |name| self.git().id(&["rev-parse", "--verify", name]);
            let parents: Vec<Oid> = std::iter::once(commit("HEAD")?).chain(commit("MERGE_HEAD").ok()).collect();
            self.git().commit(tree, &parents)
        };
        record().explain("read the staged files", "Resolve any conflicts, and commit again.")
    }

    /// The paths in the index.
    pub fn tracked_paths(&self) -> Result<BTreeSet<String>> {
        match Index::open(&self.path().join("index")) {
            Ok(index) => Ok(index.iter().map(|entry| path::spelled(&entry.path)).collect()),
            Err(_) => self.listed(&["--cached"]),
        }
    }

    /// Tracked files, and untracked ones that are not ignored.
    pub fn visible_paths(&self) -> Result<BTreeSet<String>> {
        self.listed(&["--cached", "--others", "--exclude-standard"])
    }

    fn listed(&self, which: &[&str]) -> Result<BTreeSet<String>> {
        let names = self.git().run(&[&["ls-files", "-z", "--full-name"], which, &[":/"]].concat());
        let names = names.explain("list the files", REMEDY)?;
        Ok(names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path::spelled).collect())
    }
}

fn with_index(git: Git, annex: &Annex) -> Git {
    git.env("GIT_INDEX_FILE", annex.path().join("index"))
}

/// The copy keeps the index's time, by which git knows that a file may have changed in the moment it was written.
fn copy_index(index: &Path, annex: &Annex) -> io::Result<()> {
    let mut original = match File::open(index) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut copy = fs::File::create(annex.path().join("index"))?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}
