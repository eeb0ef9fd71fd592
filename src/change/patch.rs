//! A patch file as the head of a change.

use std::path::Path;

use git2::{Diff, Repository};

use super::{Ends, open};
use crate::error::{Explain, Result};

pub fn ends(repo: &Repository, base: Option<&str>, patch: &Path) -> Result<Ends> {
    let base = open::commit(repo, base.unwrap_or("HEAD"))?;
    let base_tree = open::tree_of(repo, base)?;
    let bytes = std::fs::read(patch).explain(format_args!("read {}", patch.display()), "Check the path.")?;
    let apply =
        || repo.apply_to_tree(&repo.find_tree(base_tree)?, &Diff::from_buffer(&bytes)?, None)?.write_tree_to(repo);
    let new_tree = apply().explain("apply the patch", "Make the patch against the base.")?;
    Ok(Ends { base, head: base, fork_point: base, base_tree, old_tree: base_tree, new_tree })
}
