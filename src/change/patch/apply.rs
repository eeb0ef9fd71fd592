//! What applying a patch would do to the working tree, worked out before anything is written.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{DiffFile, DiffOptions, FileMode, MergeFileInput, Repository};

use super::journal::{Journal, State, Step};
use crate::change::path::{ancestors, folder};
use crate::change::{Repo, open};
use crate::error::{Error, Explain, Result};

/// `judged_tree` is the tree that passed. Nothing else is ever applied.
pub fn plan(repo: &Repo, base: Option<&str>, patch: &Path, judged_tree: &str) -> Result<Journal> {
    let ends = super::ends(repo, base, patch)?;
    if ends.new_tree.to_string() != judged_tree {
        return Err(refusal("the patch or its base changed while it was being judged", "Run the command again."));
    }
    let root = repo.workdir().ok_or_else(|| refusal("a bare repository has no working tree", "Use a checkout."))?;
    let compare = || {
        let (old, new) = (repo.find_tree(ends.old_tree)?, repo.find_tree(ends.new_tree)?);
        repo.diff_tree_to_tree(Some(&old), Some(&new), Some(DiffOptions::new().include_typechange(true)))
    };
    let diff = compare().explain("compare the base with the patch", open::REPAIR)?;
    // Removals go first, since a file may make way for a folder.
    let mut deltas: Vec<_> = diff.deltas().collect();
    deltas.sort_by_key(|delta| delta.new_file().exists());

    let (mut steps, mut removed) = (Vec::new(), BTreeSet::new());
    for delta in deltas {
        let path = delta.new_file().path_bytes().and_then(|path| str::from_utf8(path).ok());
        let path = path.ok_or_else(|| refusal("a path in the patch is not UTF-8", "Apply it with `git apply`."))?;
        let (base, patched) = (stored(repo, &delta.old_file(), path)?, stored(repo, &delta.new_file(), path)?);
        if let State::Link(target) = &patched
            && leaves_repository(root, path, target)
        {
            return Err(refusal(
                format!("the link {path} points outside the repository"),
                "Leave it out of the patch.",
            ));
        }
        let current = current(root, path, &removed)?;
        let merged = merge(&base, &current, patched).ok_or_else(|| conflict(path))?;
        if merged == State::Absent {
            removed.insert(path.to_owned());
        }
        if merged != current {
            steps.push(Step { path: path.to_owned(), old: current, new: merged });
        }
    }
    Ok(Journal::new(root, steps))
}

fn refusal(cause: impl Into<String>, remedy: &str) -> Error {
    Error::new(format!("nothing was applied: {}", cause.into()), remedy)
}

fn conflict(path: &str) -> Error {
    refusal(
        format!("the patch conflicts with the working tree in {path}"),
        "Commit that work, and make the patch again.",
    )
}

fn stored(repo: &Repository, file: &DiffFile<'_>, path: &str) -> Result<State> {
    if !file.exists() {
        return Ok(State::Absent);
    }
    if file.mode() == FileMode::Commit {
        return Err(refusal(format!("{path} is a submodule"), "Apply the patch with `git apply --index`."));
    }
    let bytes = repo.find_blob(file.id()).explain(format_args!("read {path}"), open::REPAIR)?.content().to_vec();
    Ok(match file.mode() {
        FileMode::Link => State::Link(String::from_utf8_lossy(&bytes).into_owned()),
        mode => State::File { bytes, is_executable: mode == FileMode::BlobExecutable },
    })
}

/// What is at `path` once the `removed` files are gone.
fn current(root: &Path, path: &str, removed: &BTreeSet<String>) -> Result<State> {
    if ancestors(path).any(|parent| removed.contains(parent)) {
        return Ok(State::Absent);
    }
    for parent in ancestors(path).filter(|parent| !parent.is_empty()) {
        match root.join(parent).symlink_metadata() {
            Ok(found) if found.is_symlink() => {
                let cause = format!("{path} is behind the link {parent}, and may be outside the repository");
                return Err(refusal(cause, "Name the file by its real path."));
            }
            Ok(found) if !found.is_dir() => return Err(conflict(parent)),
            _ => {}
        }
    }
    let place = root.join(path);
    if place.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let is_leaving = |entry: walkdir::DirEntry| {
            entry.file_type().is_dir() || removed.iter().any(|gone| root.join(gone) == entry.path())
        };
        let is_emptied = walkdir::WalkDir::new(&place).into_iter().all(|entry| entry.is_ok_and(is_leaving));
        return if is_emptied { Ok(State::Absent) } else { Err(conflict(path)) };
    }
    State::read(&place).explain(format_args!("read {path}"), "Nothing was applied. Check the file's permissions.")
}

fn leaves_repository(root: &Path, link: &str, target: &str) -> bool {
    // `..` after a name could climb out of another link, so it is accepted only at the start.
    let parts: Vec<&str> = target.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let climbs = parts.iter().take_while(|&&part| part == "..").count();
    let resolved = root.join(folder(link)).join(target).canonicalize().ok().zip(root.canonicalize().ok());
    Path::new(target).has_root()
        || climbs >= ancestors(link).count()
        || parts[climbs..].iter().any(|&part| part == ".." || part.eq_ignore_ascii_case(".git"))
        || resolved.is_some_and(|(target, root)| !target.starts_with(root))
}

/// The patch's change on top of the user's, or `None` if they conflict.
fn merge(base: &State, current: &State, patched: State) -> Option<State> {
    if current == base || *current == patched {
        return Some(patched);
    }
    let (State::File { bytes: base, is_executable: was_executable }, State::File { bytes: ours, is_executable }) =
        (base, current)
    else {
        return None;
    };
    // A checkout with `core.autocrlf` differs from the base on every line.
    let is_converted = !base.contains(&b'\r') && ours.contains(&b'\r') && !ours.contains(&0);
    let ours = if is_converted { without_carriage_returns(ours) } else { ours.clone() };
    let State::File { bytes: theirs, is_executable: will_be_executable } = &patched else {
        return (ours == *base).then_some(patched);
    };
    let mut bytes = if ours == *base { theirs.clone() } else { merge_lines(base, &ours, theirs)? };
    if is_converted {
        bytes = without_carriage_returns(&bytes).split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    }
    let is_executable = if was_executable == will_be_executable { *is_executable } else { *will_be_executable };
    Some(State::File { bytes, is_executable })
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [base, ours, theirs].map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let merged = git2::merge_file(&base, &ours, &theirs, None).ok()?;
    merged.is_automergeable().then(|| merged.content().to_vec())
}

fn without_carriage_returns(bytes: &[u8]) -> Vec<u8> {
    let is_line_end = |index: usize| bytes[index..].starts_with(b"\r\n");
    bytes.iter().enumerate().filter(|&(index, _)| !is_line_end(index)).map(|(_, &byte)| byte).collect()
}
