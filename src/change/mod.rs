//! A pull request as two git trees, and the files that differ between them.

mod annex;
mod checkout;
mod content;
mod ends;
mod git;
pub mod limits;
pub mod open;
pub mod patch;
pub mod path;
mod repo;
mod role;
mod tree;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::PathBuf;

use git2::{Delta, DiffFindOptions, DiffOptions, Oid};

use crate::config::{POLICY_FILE, PathPolicy, Policy};
use crate::error::{Error, Explain, Result};
pub use crate::model::FileStatus;
pub use content::{Content, Hunk, hunks, line_after};
pub use ends::Ends;
pub use repo::{Repo, ignore_unreadable_settings};
pub use role::{Role, is_code};
pub use tree::{Entry, MODE_SUBMODULE, MODE_SYMLINK, Tree};

/// Where a change comes from.
#[derive(Debug, Clone, Default)]
pub struct Source {
    pub repo: PathBuf,
    /// The default branch when absent.
    pub base: Option<String>,
    pub head: Head,
    /// The revision whose policy applies; the base when absent.
    pub policy_from: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub enum Head {
    #[default]
    WorkingTree,
    Revision(String),
    Patch(PathBuf),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Old,
    New,
}

#[derive(Debug)]
pub struct ChangedFile {
    /// In the head, or in the base if the file was deleted.
    pub path: String,
    pub old_entry: Option<Entry>,
    pub new_entry: Option<Entry>,
    pub old: Content,
    pub new: Content,
    /// By path alone. `Comparison::role` also knows `Mixed`.
    pub role: Role,
    hunks: OnceCell<Vec<Hunk>>,
}

impl ChangedFile {
    pub fn status(&self) -> FileStatus {
        match (&self.old_entry, &self.new_entry) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            (Some(old), Some(new)) if old.path != new.path => FileStatus::Renamed,
            _ => FileStatus::Modified,
        }
    }

    pub fn path_on(&self, side: Side) -> Option<&str> {
        let entry = if side == Side::Old { &self.old_entry } else { &self.new_entry };
        entry.as_ref().map(|entry| entry.path.as_str())
    }

    /// Empty when the file is absent or is not text.
    pub fn old_text(&self) -> &str {
        self.old.text().unwrap_or_default()
    }

    pub fn new_text(&self) -> &str {
        self.new.text().unwrap_or_default()
    }

    pub fn hunks(&self) -> &[Hunk] {
        self.hunks.get_or_init(|| hunks(self.old_text(), self.new_text()))
    }

    /// The head's lines that the base does not have, with their numbers.
    pub fn added_lines(&self) -> Vec<(u32, &str)> {
        let lines: Vec<&str> = self.new_text().lines().collect();
        let numbers = self.hunks().iter().flat_map(|hunk| hunk.new.clone());
        numbers.filter_map(|number| Some((number, *lines.get(number as usize - 1)?))).collect()
    }

    /// Nothing differs but its line ends or its encoding.
    pub fn is_only_respelled(&self) -> bool {
        let place = |entry: &Option<Entry>| entry.as_ref().map(|entry| (entry.path.clone(), entry.mode));
        self.old.text().is_some() && self.old == self.new && place(&self.old_entry) == place(&self.new_entry)
    }

    /// Why the file cannot be compared, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        self.new.obstacle().or(self.old.obstacle()).map(|obstacle| format!("{} {obstacle}", self.path))
    }
}

pub struct Change {
    pub repo: Repo,
    pub ends: Ends,
    pub files: Vec<ChangedFile>,
    /// The limit that the change is past. Its files are then not read.
    pub excess: Option<String>,
    /// Where each side's paths are in `files`.
    positions: HashMap<(Side, String), usize>,
    paths: PathPolicy,
    reading: tree::Reading,
    landing: OnceCell<Result<Option<Oid>>>,
}

impl Content {
    /// The policy that a file with this content sets. Every front end reads it through here.
    pub fn policy(&self) -> Result<Policy> {
        match self {
            Self::Absent => Ok(Policy::default()),
            Self::Text(text) => Policy::parse(text),
            _ => Err(Error::new(
                format!("{POLICY_FILE} is not a readable text file"),
                "Commit it on the base as a regular UTF-8 file, not a link, and fetch the base in full.",
            )),
        }
    }
}

impl Repo {
    pub fn policy_file(&self, revision: &str) -> Result<Content> {
        let id = open::tree_of(self, open::commit(self, revision)?)?;
        Ok(Tree { repo: self, reading: &tree::Reading::default(), id }.content(POLICY_FILE))
    }
}

impl Change {
    /// Reads the change, and the policy that judges it.
    pub fn open(source: &Source) -> Result<(Self, Policy)> {
        let repo = Repo::open(&source.repo)?;
        let ends = Ends::find(&repo, source)?;
        let policy = repo.policy_file(source.policy_from.as_ref().unwrap_or(&ends.base.to_string()))?.policy()?;
        let (files, excess, positions, paths, reading, landing) = Default::default();
        let mut change = Self { repo, ends, files, excess, positions, paths, reading, landing };
        change.paths = policy.paths.clone();
        match change.diff_within_limits(ends.old_tree, ends.new_tree)? {
            Ok(files) => change.files = files,
            Err(excess) => change.excess = Some(excess),
        }
        for (position, file) in change.files.iter().enumerate() {
            let key = |side| Some(((side, file.path_on(side)?.to_owned()), position));
            change.positions.extend([Side::Old, Side::New].into_iter().filter_map(key));
        }
        Ok((change, policy))
    }

    /// The changed file that has this path on this side.
    pub fn file(&self, side: Side, path: &str) -> Option<&ChangedFile> {
        self.files.get(*self.positions.get(&(side, path.to_owned()))?)
    }

    /// The merge base's tree, or the head's. Findings are about the step from one to the other.
    pub fn tree(&self, side: Side) -> Tree<'_> {
        self.tree_with_id(if side == Side::Old { self.ends.old_tree } else { self.ends.new_tree })
    }

    pub fn tree_with_id(&self, id: Oid) -> Tree<'_> {
        Tree { repo: &self.repo, reading: &self.reading, id }
    }

    /// The head merged into the base's tip, which is what lands. `None` if they conflict.
    pub fn merged_tree(&self) -> Result<Option<Tree<'_>>> {
        let landing = self.landing.get_or_init(|| self.ends.landing(&self.repo)).clone()?;
        Ok(landing.map(|id| self.tree_with_id(id)))
    }

    pub fn role_of(&self, path: &str) -> Role {
        Role::of(path, &self.paths)
    }

    /// The files that `Tree::text` was asked for and could not read since the last call, each with the reason.
    pub fn take_unreadable(&self) -> Vec<String> {
        self.reading.unreadable.take().into_iter().collect()
    }

    /// The files that differ between two trees, with renames followed.
    pub fn diff(&self, old: Oid, new: Oid) -> Result<Vec<ChangedFile>> {
        self.diff_within_limits(old, new)?.map_err(|excess| Error::new(excess.trim_end_matches('.'), ""))
    }

    fn diff_within_limits(&self, old: Oid, new: Oid) -> Result<Result<Vec<ChangedFile>, String>> {
        if let Err(excess) = limits::check_paths(&self.repo, old, new) {
            return Ok(Err(excess));
        }
        let compare = || {
            let (old, new) = (self.repo.find_tree(old)?, self.repo.find_tree(new)?);
            let mut options = DiffOptions::new();
            self.repo.diff_tree_to_tree(
                Some(&old),
                Some(&new),
                Some(options.include_typechange(true).skip_binary_check(true)),
            )
        };
        let mut diff = compare().explain("compare the base with the head", open::REPAIR)?;
        if diff.find_similar(Some(DiffFindOptions::new().renames(true).rename_limit(200))).is_err() {
            // A blob is missing. The file that needs it is reported; the others can still be compared.
            diff = compare().explain("compare the base with the head", open::REPAIR)?;
        }
        let tree = self.tree_with_id(new);
        let entry_of = |file: git2::DiffFile<'_>| Entry {
            path: path::spelled(file.path_bytes().unwrap_or_default()),
            id: file.id(),
            mode: file.mode().into(),
            is_folder: false,
        };
        let content_of = |entry: &Option<Entry>| entry.as_ref().map_or(Content::Absent, |entry| tree.content_of(entry));
        let file_of = |delta: git2::DiffDelta<'_>| {
            let old_entry = (delta.status() != Delta::Added).then(|| entry_of(delta.old_file()));
            let new_entry = (delta.status() != Delta::Deleted).then(|| entry_of(delta.new_file()));
            let path = new_entry.as_ref().or(old_entry.as_ref()).map(|entry| entry.path.clone()).unwrap_or_default();
            let (old, new) = (content_of(&old_entry), content_of(&new_entry));
            ChangedFile { role: self.role_of(&path), path, old_entry, new_entry, old, new, hunks: OnceCell::new() }
        };
        let mut tally = limits::Tally::default();
        Ok(diff.deltas().map(|delta| tally.add(file_of(delta))).collect())
    }
}
