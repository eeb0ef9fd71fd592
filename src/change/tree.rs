//! Reading one side of a change.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use git2::{ObjectType, Oid, Repository};

use super::content::{Content, MAX_FILE_BYTES};

pub const MODE_SYMLINK: i32 = 0o120_000;
pub const MODE_SUBMODULE: i32 = 0o160_000;

#[derive(Clone, Copy)]
pub struct Tree<'r> {
    pub(super) repo: &'r Repository,
    pub(super) reading: &'r Reading,
    pub id: Oid,
}

/// What the trees of one change share.
#[derive(Default)]
pub(super) struct Reading {
    pub unreadable: RefCell<BTreeSet<String>>,
    /// Each folder's entries, by name. libgit2 would parse a large folder again for every path through it.
    folders: RefCell<HashMap<Oid, Rc<[Entry]>>>,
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
        let mut entry = Entry { path: String::new(), id: self.id, mode: 0o040_000, is_folder: true };
        for name in path.split_terminator('/') {
            let Some(children) = self.named_children(Some(entry).filter(|it| it.is_folder)?.id) else {
                self.note_unreadable(path, &Content::Missing);
                return None;
            };
            entry = children[children.binary_search_by(|it| it.path.as_str().cmp(name)).ok()?].clone();
        }
        Some(Entry { path: path.to_owned(), ..entry })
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
            _ if self.size_of(entry.id).is_some_and(|size| size > MAX_FILE_BYTES) => Content::TooLarge,
            mode => match self.repo.find_blob(entry.id) {
                Err(_) => Content::Missing,
                Ok(blob) if mode == MODE_SYMLINK => Content::Symlink(String::from_utf8_lossy(blob.content()).into()),
                Ok(blob) => Content::decode(blob.content()),
            },
        }
    }

    /// A file that is there but cannot be read is recorded, and leaves the check that asked undecided.
    pub fn text(&self, path: &str) -> Option<Rc<str>> {
        match self.content(path) {
            Content::Text(text) => Some(text),
            other => {
                self.note_unreadable(path, &other);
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

    fn note_unreadable(&self, path: &str, content: &Content) {
        self.reading.unreadable.borrow_mut().extend(content.obstacle().map(|obstacle| format!("{path} {obstacle}")));
    }

    fn size_of(&self, blob: Oid) -> Option<usize> {
        Some(self.repo.odb().ok()?.read_header(blob).ok()?.0)
    }

    fn children(&self, folder: &Entry) -> Vec<Entry> {
        let Some(children) = self.named_children(folder.id) else {
            self.note_unreadable(&format!("{}/", folder.path), &Content::Missing);
            return Vec::new();
        };
        children.iter().map(|child| Entry { path: super::path::join(&folder.path, &child.path), ..*child }).collect()
    }

    /// A folder's entries in order, each with its name for a path.
    fn named_children(&self, folder: Oid) -> Option<Rc<[Entry]>> {
        if let Some(known) = self.reading.folders.borrow().get(&folder) {
            return Some(known.clone());
        }
        let entry_of = |child: git2::TreeEntry<'_>| Entry {
            path: super::path::spelled(child.name_bytes()),
            id: child.id(),
            mode: child.filemode(),
            is_folder: child.kind() == Some(ObjectType::Tree),
        };
        let mut children: Vec<Entry> = self.repo.find_tree(folder).ok()?.iter().map(entry_of).collect();
        children.sort_by(|a, b| a.path.cmp(&b.path));
        Some(self.reading.folders.borrow_mut().entry(folder).or_insert(children.into()).clone())
    }
}
