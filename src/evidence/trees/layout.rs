//! The files that a temporary tree is to hold. It can mix the sides of a change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository};
use sha2::{Digest, Sha256};

use super::files;
use crate::change::path::{ancestors, folder, is_within, join, on_disk, spelled};
use crate::change::{Content, MODE_SUBMODULE, MODE_SYMLINK, Repo};
use crate::error::{Explain, Result};

const MODE_FILE: i32 = 0o100_644;
const MODE_EXECUTABLE: i32 = 0o100_755;
const MAX_SUBMODULE_DEPTH: usize = 8;
const FETCH: &str = "Fetch the base and the head in full, without `--filter`.";
const SPACE: &str = "Free some space, or set TMPDIR.";

/// Each file's blob and mode, by its path.
pub type Files = BTreeMap<String, (Oid, i32)>;

#[derive(Clone)]
pub struct Layout<'r> {
    repo: &'r Repository,
    files: Files,
}

impl<'r> Layout<'r> {
    pub fn empty(repo: &'r Repository) -> Self {
        Self { repo, files: BTreeMap::new() }
    }

    pub fn of(repo: &'r Repository, tree: Oid) -> Result<Self> {
        let mut layout = Self::empty(repo);
        let mut pending = vec![(String::new(), tree)];
        while let Some((parent, id)) = pending.pop() {
            for entry in &repo.find_tree(id).explain(format!("read the folder `{parent}`"), FETCH)? {
                let name = spelled(entry.name_bytes());
                // Git itself refuses to check these out.
                if name.contains('/') || matches!(&*name, "" | "." | "..") || name.eq_ignore_ascii_case(".git") {
                    continue;
                }
                if entry.kind() == Some(ObjectType::Tree) {
                    pending.push((join(&parent, &name), entry.id()));
                } else {
                    layout.files.insert(join(&parent, &name), (entry.id(), entry.filemode()));
                }
            }
        }
        Ok(layout)
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn paths_in<'s>(&'s self, folder: &'s str) -> impl Iterator<Item = &'s str> {
        let from_there = self.files.range(folder.to_owned()..).map(|(path, _)| path.as_str());
        from_there.take_while(move |path| path.starts_with(folder)).filter(move |path| is_within(path, folder))
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Whether a file is at, under or in the way of `path`.
    pub fn occupies(&self, path: &str) -> bool {
        self.paths_in(path).next().is_some() || ancestors(path).any(|folder| self.has(folder))
    }

    pub fn id_of(&self, path: &str) -> Option<Oid> {
        self.files.get(path).map(|(id, _)| *id)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        let (id, _) = self.files.get(path).filter(|(_, mode)| *mode != MODE_SYMLINK)?;
        Content::decode(self.repo.find_blob(*id).ok()?.content()).text().map(str::to_owned)
    }

    /// Keeps the file executable if it was.
    pub fn set(&mut self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let is_executable = self.files.get(path).is_some_and(|(_, mode)| *mode == MODE_EXECUTABLE);
        self.set_with_mode(path, content.as_ref(), is_executable)
    }

    pub fn set_with_mode(&mut self, path: &str, content: &[u8], is_executable: bool) -> Result<()> {
        let id = self.repo.blob(content).explain(format!("hold {path} in memory"), "Free some memory.")?;
        self.insert(path, (id, if is_executable { MODE_EXECUTABLE } else { MODE_FILE }));
        Ok(())
    }

    /// Makes `path` what it is in `other`: present or absent.
    pub fn take(&mut self, other: &Self, path: &str) {
        match other.files.get(path) {
            Some(file) => self.insert(path, *file),
            None => drop(self.files.remove(path)),
        }
    }

    fn insert(&mut self, path: &str, file: (Oid, i32)) {
        let in_the_way: Vec<String> = self.paths_in(path).chain(ancestors(path)).map(str::to_owned).collect();
        for path in in_the_way {
            self.files.remove(&path);
        }
        self.files.insert(path.to_owned(), file);
    }

    /// The paths whose content or mode differs, or that only one side has.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let all: BTreeSet<&String> = self.files.keys().chain(other.files.keys()).collect();
        all.into_iter().filter(|path| self.files.get(*path) != other.files.get(*path)).cloned().collect()
    }

    pub fn fingerprint(&self) -> String {
        self.fingerprint_of(|_| true)
    }

    pub fn fingerprint_of(&self, counts: impl Fn(&str) -> bool) -> String {
        let mut hash = Sha256::new();
        for (path, (id, mode)) in self.files.iter().filter(|(path, _)| counts(path)) {
            hash.update(format!("{mode} {id} {path}\0"));
        }
        hex::encode(hash.finalize())
    }

    /// No filter or attribute is applied, since those could run commands or differ between the sides.
    pub fn write_to(&self, root: &Path) -> Result<()> {
        let mut links = Vec::new();
        self.write_files(root, 0, &mut links)?;
        // Links come last, so that nothing is written through one.
        for (path, target) in links {
            let link = || symlink(target, files::beneath(root, path.strip_prefix(root).unwrap_or(&path))?);
            link().explain(format!("create the link {}", path.display()), SPACE)?;
        }
        Ok(())
    }

    fn write_files(&self, root: &Path, depth: usize, links: &mut Vec<(PathBuf, PathBuf)>) -> Result<()> {
        for folder in self.paths().map(folder).chain([""]).collect::<BTreeSet<_>>() {
            fs::create_dir_all(root.join(on_disk(folder))).explain(format!("create the folder `{folder}`"), SPACE)?;
        }
        for (path, &(id, mode)) in &self.files {
            let target = root.join(on_disk(path));
            if mode == MODE_SUBMODULE {
                match self.submodule(path, id).filter(|_| depth < MAX_SUBMODULE_DEPTH) {
                    Some((repo, tree)) => Layout::of(&repo, tree)?.write_files(&target, depth + 1, links)?,
                    None => fs::create_dir_all(&target).explain(format!("create the folder `{path}`"), SPACE)?,
                }
                continue;
            }
            let blob = self.repo.find_blob(id).explain(format!("read {path}"), FETCH)?;
            if mode == MODE_SYMLINK {
                links.push((target, std::ffi::OsStr::from_bytes(blob.content()).into()));
                continue;
            }
            let large = self.large_file(blob.content());
            let permissions = if mode == MODE_EXECUTABLE { 0o755 } else { 0o644 };
            let file = OpenOptions::new().write(true).create(true).truncate(true).mode(permissions).open(target);
            file.and_then(|mut file| file.write_all(large.as_deref().unwrap_or(blob.content())))
                .explain(format!("write {path} to a temporary tree"), SPACE)?;
        }
        Ok(())
    }

    /// The submodules whose commit the checkout does not hold. They are left empty.
    pub fn missing_submodules(&self) -> Vec<&str> {
        let submodules = self.files.iter().filter(|(_, (_, mode))| *mode == MODE_SUBMODULE);
        submodules.filter(|(path, (id, _))| self.submodule(path, *id).is_none()).map(|it| it.0.as_str()).collect()
    }

    fn submodule(&self, path: &str, commit: Oid) -> Option<(Repo, Oid)> {
        let folder = files::beneath(self.repo.workdir()?, on_disk(path)).ok().filter(|folder| !folder.is_symlink())?;
        let repo = Repo::rooted_at(&folder)?;
        let tree = repo.find_commit(commit).ok()?.tree_id();
        Some((repo, tree))
    }

    /// What a Git LFS pointer stands for, if it has been fetched.
    fn large_file(&self, pointer: &[u8]) -> Option<Vec<u8>> {
        let rest = pointer.strip_prefix(b"version https://git-lfs.github.com/spec/v1\noid sha256:")?;
        let id = std::str::from_utf8(rest.get(..64).filter(|id| id.iter().all(u8::is_ascii_hexdigit))?).ok()?;
        fs::read(self.repo.commondir().join("lfs/objects").join(id.get(..2)?).join(id.get(2..4)?).join(id)).ok()
    }
}
