//! Finding commits and trees in a repository, without writing to it.

use git2::{Oid, Repository};

use super::Repo;
use crate::error::{Error, Explain, Result};

pub const REPAIR: &str = "Run `git fsck`. In a partial clone, fetch again without `--filter`.";

pub fn commit(repo: &Repo, revision: &str) -> Result<Oid> {
    let found = repo.revparse_single(revision).and_then(|object| object.peel_to_commit()).map(|commit| commit.id());
    let ask_git = || repo.git().id(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
    found.or_else(|error| ask_git().map_err(|_| error)).map_err(|error| {
        let remedy = if repo.is_empty().unwrap_or(false) {
            "The repository has no commits. Commit the base first.".to_owned()
        } else if repo.is_shallow() {
            "This is a shallow clone. Run `git fetch --unshallow`, and fetch the branch.".to_owned()
        } else if repo.revparse_single(&format!("origin/{revision}")).is_ok() {
            format!("Did you mean `origin/{revision}`?")
        } else {
            "Name a branch, tag or commit that this repository has, or fetch it first.".to_owned()
        };
        Error::new(format!("unknown revision `{revision}`: {}", error.message()), remedy)
    })
}

pub fn tree_of(repo: &Repository, commit: Oid) -> Result<Oid> {
    let tree = repo.find_commit(commit).and_then(|commit| commit.tree());
    tree.map(|tree| tree.id()).explain(format_args!("read the files of commit {commit}"), REPAIR)
}

/// The remote's default branch if it is known, else the first usual name that exists.
pub fn default_branch(repo: &Repository) -> Result<String> {
    let configured = repo.config().and_then(|config| config.get_string("init.defaultBranch")).ok();
    let usual = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop"];
    let mut candidates = usual.into_iter().map(str::to_owned).chain(configured);
    candidates.find(|name| repo.revparse_single(name).is_ok()).ok_or_else(|| {
        Error::new(
            "cannot tell which branch is the default",
            "Commit or fetch the base, and name it with `--base REV`.",
        )
    })
}

/// There are several where each side has merged something of the other.
pub fn merge_bases(repo: &Repository, base: Oid, head: Oid) -> Result<Vec<Oid>> {
    // The usual case needs no walk, which is slow in a long history.
    if base == head || repo.find_commit(head).is_ok_and(|head| head.parent_ids().any(|parent| parent == base)) {
        return Ok(vec![base]);
    }
    repo.merge_bases(base, head).map(|all| all.to_vec()).map_err(|error| {
        let remedy = if repo.is_shallow() {
            "This is a shallow clone. Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
        } else {
            "Choose a `--base` that shares history with the head."
        };
        Error::new(format!("no merge base between {base} and {head}: {}", error.message()), remedy)
    })
}

/// In a partial clone, lets git fetch the files in which the commits differ from the head, as `git diff` would.
/// What it cannot get is reported by the check that needs it.
pub fn fetch_promised(repo: &Repo, head: Oid, others: impl Iterator<Item = Oid>) {
    let has_promisor = |config: git2::Config| {
        config
            .entries(Some(r"^remote\..*\.promisor$|^extensions\.partialclone$"))
            .is_ok_and(|mut it| it.next().is_some())
    };
    if !repo.config().is_ok_and(has_promisor) {
        return;
    }
    for other in others.collect::<std::collections::BTreeSet<_>>() {
        if let Err(error) = repo.git().run(&["diff-tree", "-r", "--shortstat", &other.to_string(), &head.to_string()]) {
            tracing::warn!("cannot fetch what this partial clone lacks: {error}");
        }
    }
}
