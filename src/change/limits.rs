//! The most that one change may hold. Past a limit, every check is undecided.

use std::collections::HashMap;

use git2::{ObjectType, Oid, Repository};

use super::{ChangedFile, Content};

const MAX_PATHS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 1 << 30;
/// Parsed, source takes some thirty times its size.
const MAX_SOURCE_BYTES: usize = 128 << 20;

/// Counts the files and folders that differ, before git is asked to list them: a tree of a few hundred bytes can
/// name billions.
pub fn check_paths(repo: &Repository, old: Oid, new: Oid) -> Result<(), String> {
    let children = |id: Option<Oid>| -> HashMap<Vec<u8>, (Oid, bool)> {
        let Some(tree) = id.and_then(|id| repo.find_tree(id).ok()) else { return HashMap::new() };
        tree.iter().map(|it| (it.name_bytes().to_vec(), (it.id(), it.kind() == Some(ObjectType::Tree)))).collect()
    };
    let as_folder = |entry: Option<(Oid, bool)>| entry.and_then(|(id, is_folder)| is_folder.then_some(id));
    let (mut pending, mut count) = (vec![(Some(old), Some(new))], 0);
    while let Some((old, new)) = pending.pop() {
        let mut before = children(old);
        let mut pairs: Vec<_> = children(new).into_iter().map(|(name, it)| (before.remove(&name), Some(it))).collect();
        pairs.extend(before.into_values().map(|it| (Some(it), None)));
        for (old, new) in pairs.into_iter().filter(|(old, new)| old != new) {
            count += 1;
            pending.extend(Some((as_folder(old), as_folder(new))).filter(|folders| *folders != (None, None)));
        }
        if count > MAX_PATHS {
            return Err(excess("100,000 files and folders"));
        }
    }
    Ok(())
}

/// The text that has been read so far, of both sides together.
#[derive(Default)]
pub struct Tally {
    text: usize,
    source: usize,
}

impl Tally {
    pub fn add(&mut self, file: ChangedFile) -> Result<ChangedFile, String> {
        let size: usize = [&file.old, &file.new].into_iter().filter_map(Content::text).map(str::len).sum();
        self.text += size;
        self.source += if super::is_code(&file.path) { size } else { 0 };
        if self.source > MAX_SOURCE_BYTES {
            Err(excess("128 MiB of source"))
        } else if self.text > MAX_TEXT_BYTES {
            Err(excess("1 GiB of text"))
        } else {
            Ok(file)
        }
    }
}

pub fn excess(limit: &str) -> String {
    format!("the change touches more than {limit}. Split it, or check that `--base` is its target.")
}
