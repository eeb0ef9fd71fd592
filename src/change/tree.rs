//! Reading one side of a change.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use git2::{ObjectType, Oid, Repository};

use super::content::{Content, MAX_FILE_BYTES};

pub const MODE_SYMLINK: i32 = 0o120_000;
pub const MODE_SUBMODULE: i32 = 0o160_000;

#[derive(Clone, Copy)]
pub struct Tree<'r> {
    pub(super) repo: &'r Repository,
    pub(super) unreadable: &'r RefCell<BTreeSet<String>>,
    pub id: Oid,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub id: Oid,
    pub mode: i32,
    pub is_folder: bool,
}

impl Tree<'_> {
    pub fn entry(&self, path: &str) -> Option<Entry> {
        if path.is_empty() {
            return Some(Entry { path: String::new(), id: self.id, mode: 0o040_000, is_folder: true });
        }
        let entry = self.repo.find_tree(self.id).ok()?.get_path(Path::new(path)).ok()?;
        let is_folder = entry.kind() == Some(ObjectType::Tree);
        Some(Entry { path: path.to_owned(), id: entry.id(), mode: entry.filemode(), is_folder })
    }

    pub fn has(&self, path: &str) -> bool {
        self.entry(path).is_some()
    }

    pub fn content(&self, path: &str) -> Content {
        self.entry(path).map_or(Content::Absent, |entry| self.content_of(&entry))
    }

    pub fn content_of(&self, entry: &Entry) -> Content {
        match entry.mode {
            _ if entry.is_folder => Content::Absent,
            MODE_SUBMODULE => Content::Submodule,
            mode => match self.repo.find_blob(entry.id) {
                Err(_) => Content::Missing,
                Ok(blob) if blob.size() > MAX_FILE_BYTES => Content::TooLarge,
                Ok(blob) if mode == MODE_SYMLINK => Content::Symlink(String::from_utf8_lossy(blob.content()).into()),
                Ok(blob) => Content::decode(blob.content()),
            },
        }
    }

    /// A file that is there but cannot be read is recorded, and leaves the check that asked undecided.
    pub fn text(&self, path: &str) -> Option<std::rc::Rc<str>> {
        match self.content(path) {
            Content::Text(text) => Some(text),
            other => {
                if let Some(obstacle) = other.obstacle() {
                    self.unreadable.borrow_mut().insert(format!("{path} {obstacle}"));
                }
                None
            }
        }
    }

    /// The files and folders directly in `folder`, which is `""` for the root.
    pub fn list(&self, folder: &str) -> Vec<Entry> {
        self.entry(folder).filter(|entry| entry.is_folder).map_or_else(Vec::new, |entry| self.children(&entry))
    }

    /// Every file under `folder`, in order of path. Its cost follows the repository, not the diff.
    pub fn files(&self, folder: &str) -> Vec<Entry> {
        let (mut files, mut pending) = (Vec::new(), self.list(folder));
        while let Some(entry) = pending.pop() {
            if entry.is_folder {
                pending.extend(self.children(&entry));
            } else {
                files.push(entry);
            }
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        files
    }

    fn children(&self, folder: &Entry) -> Vec<Entry> {
        let Ok(tree) = self.repo.find_tree(folder.id) else {
            let obstacle = Content::Missing.obstacle().unwrap_or_default();
            self.unreadable.borrow_mut().insert(format!("{}/ {obstacle}", folder.path));
            return Vec::new();
        };
        let entry_of = |child: git2::TreeEntry<'_>| Entry {
            path: super::path::join(&folder.path, &String::from_utf8_lossy(child.name_bytes())),
            id: child.id(),
            mode: child.filemode(),
            is_folder: child.kind() == Some(ObjectType::Tree),
        };
        tree.iter().map(entry_of).collect()
    }
}
