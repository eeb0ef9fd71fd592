//! The two ends of a change, and what merging it would land.

use git2::Oid;

use super::{Head, Repo, Source, annex, git, open, patch};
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
        let is_committed = open::tree_of(repo, self.head)? == self.new_tree;
        self.merge_with_git(repo, is_committed).or_else(|error| {
            tracing::warn!("merging without git, whose answer may differ where files were renamed: {}", error.cause);
            self.merge_in_memory(repo, is_committed).explain("merge the head into the base", open::REPAIR)
        })
    }

    fn merge_with_git(&self, repo: &Repo, is_committed: bool) -> Result<Option<Oid>> {
        let annex = repo.annex()?;
        let merge = || {
            let head = if is_committed { self.head } else { annex.git().commit(self.new_tree, &[self.head])? };
            let (ours, theirs) = (self.base.to_string(), head.to_string());
            let git = annex.git().env("GIT_ATTR_SOURCE", &ours);
            let done = git.output(&["merge-tree", "--write-tree", "--no-messages", &ours, &theirs])?;
            let tree = String::from_utf8_lossy(&done.stdout).lines().next().and_then(|line| line.parse().ok());
            match (done.status.code(), tree) {
                (Some(0), Some(tree)) => Ok(Some(tree)),
                (Some(1), Some(_)) => Ok(None),
                _ => Err(git::complaint(&done)),
            }
        };
        merge().explain("run `git merge-tree` of git 2.38 or later", annex::REMEDY)
    }

    /// libgit2 does not follow a renamed folder, and pairs fewer renamed files.
    fn merge_in_memory(&self, repo: &Repo, is_committed: bool) -> Result<Option<Oid>, git2::Error> {
        let mut head = repo.find_commit(self.head)?;
        if !is_committed {
            let (author, tree) = (head.committer().to_owned(), repo.find_tree(self.new_tree)?);
            head = repo.find_commit(repo.commit(None, &author, &author, "Uncommitted work", &tree, &[&head])?)?;
        }
        let mut index = repo.merge_commits(&repo.find_commit(self.base)?, &head, None)?;
        if index.has_conflicts() { Ok(None) } else { index.write_tree_to(repo).map(Some) }
    }
}
