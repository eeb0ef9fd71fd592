//! The two ends of a change, and what merging it would land.

use git2::Oid;

use super::{Head, Repo, Source, annex, open, patch};
use crate::error::{Error, Explain, Result};

#[derive(Debug, Clone, Copy)]
pub struct Ends {
    /// The commit at the base's tip.
    pub base: Oid,
    /// The head's commit, or the one underneath uncommitted work.
    pub head: Oid,
    /// The merge base, or one of them.
    pub fork_point: Oid,
    pub base_tree: Oid,
    /// The merge base's tree. With several merge bases, the base's own.
    pub old_tree: Oid,
    /// The head's tree. With several merge bases, the tree that would land.
    pub new_tree: Oid,
}

impl Ends {
    pub(super) fn find(repo: &Repo, source: &Source) -> Result<Self> {
        let revision = match &source.head {
            Head::Patch(file) => return patch::ends(repo, source.base.as_deref(), file),
            Head::Revision(revision) => Some(revision.as_str()),
            Head::WorkingTree => None,
        };
        let head = open::commit(repo, revision.unwrap_or("HEAD"))?;
        let base = match &source.base {
            Some(revision) => open::commit(repo, revision)?,
            None => open::commit(repo, &open::default_branch(repo)?)?,
        };
        let fork_points = open::merge_bases(repo, base, head)?;
        let fork_point = fork_points.first().copied().unwrap_or(base);
        open::fetch_promised(repo, head, fork_points.iter().copied().chain([base]));
        let ends = Self {
            base,
            head,
            fork_point,
            base_tree: open::tree_of(repo, base)?,
            old_tree: open::tree_of(repo, fork_point)?,
            new_tree: if revision.is_some() { open::tree_of(repo, head)? } else { repo.working_tree()? },
        };
        if fork_points.len() < 2 {
            return Ok(ends);
        }
        // The step from any one merge base to the head leaves out some of what the merge does.
        let landed = ends.merge(repo)?.ok_or_else(|| {
            Error::new(
                "the head has several merge bases and conflicts with the base, so what would land is not known",
                "Merge the base into the head, or rebase, and resolve the conflict.",
            )
        })?;
        Ok(Self { old_tree: ends.base_tree, new_tree: landed, ..ends })
    }

    /// The head merged into the base's tip. `None` if they conflict.
    pub(super) fn landing(&self, repo: &Repo) -> Result<Option<Oid>> {
        if self.base_tree == self.old_tree { Ok(Some(self.new_tree)) } else { self.merge(repo) }
    }

    fn merge(&self, repo: &Repo) -> Result<Option<Oid>> {
        let annex = repo.annex()?;
        let head = if open::tree_of(repo, self.head)? == self.new_tree {
            self.head
        } else {
            annex.git().commit(self.new_tree, &[self.head]).explain("record the uncommitted work", annex::REMEDY)?
        };
        let (ours, theirs) = (self.base.to_string(), head.to_string());
        let git = annex.git().env("GIT_ATTR_SOURCE", &ours);
        let done = git.output(&["merge-tree", "--write-tree", "--no-messages", &ours, &theirs]).ok();
        let tree = done.as_ref().and_then(|done| str::from_utf8(done.stdout.get(..40)?).ok()?.parse().ok());
        match (done.and_then(|done| done.status.code()), tree) {
            (Some(0), Some(tree)) => Ok(Some(tree)),
            (Some(1), Some(_)) => Ok(None),
            _ => merge_without_git(repo, self.base, head).explain("merge the head into the base", open::REPAIR),
        }
    }
}

/// For a git older than 2.38. libgit2 does not follow a renamed folder, and pairs fewer renamed files.
fn merge_without_git(repo: &Repo, base: Oid, head: Oid) -> Result<Option<Oid>, git2::Error> {
    let mut index = repo.merge_commits(&repo.find_commit(base)?, &repo.find_commit(head)?, None)?;
    if index.has_conflicts() { Ok(None) } else { index.write_tree_to(repo).map(Some) }
}
