//! Opening a repository and finding the two ends of a change, without writing to it.

use std::path::Path;

use git2::{ErrorCode, IndexAddOption, Oid, Repository};

use crate::error::{Error, Explain, Result};

pub const REPAIR: &str = "Run `git fsck`. In a partial clone, fetch again without `--filter`.";

pub fn repository(folder: &Path) -> Result<Repository> {
    // Hashing every object again on each read doubles the cost of reading.
    git2::opts::strict_hash_verification(false);
    let repo = Repository::discover(folder).map_err(|error| describe_failure(folder, &error))?;
    // Trees made here (the working tree's, a merge's) stay in memory.
    repo.odb()
        .and_then(|objects| objects.add_new_mempack_backend(1000).map(drop))
        .explain("open the object store", REPAIR)?;
    Ok(repo)
}

fn describe_failure(folder: &Path, error: &git2::Error) -> Error {
    let message = error.message().to_lowercase();
    let remedy = if message.contains("refstorage") || message.contains("reftable") {
        "patchgate cannot read reftable repositories. Run `git refs migrate --ref-format=files`, or check a clone."
    } else if message.contains("object format") || message.contains("objectformat") || message.contains("sha256") {
        "patchgate cannot read SHA-256 repositories. Check a SHA-1 copy, made with `git fast-export`."
    } else if message.contains("partialclone") {
        "patchgate cannot read this partial clone. Clone again without `--filter`."
    } else if error.code() == ErrorCode::Owner {
        "Another user owns it. Add it to `safe.directory` in your git configuration."
    } else {
        "Run patchgate inside a git repository, or name one with `--repo DIR`."
    };
    Error::new(format!("cannot open a git repository at {}: {}", folder.display(), error.message()), remedy)
}

pub fn commit(repo: &Repository, revision: &str) -> Result<Oid> {
    let found = repo.revparse_single(revision).and_then(|object| object.peel_to_commit());
    found.map(|commit| commit.id()).map_err(|error| {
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

pub fn merge_base(repo: &Repository, base: Oid, head: Oid) -> Result<Oid> {
    // The usual case needs no walk, which is slow in a long history.
    if base == head || repo.find_commit(head).is_ok_and(|head| head.parent_ids().any(|parent| parent == base)) {
        return Ok(base);
    }
    repo.merge_base(base, head).map_err(|error| {
        let remedy = if repo.is_shallow() {
            "This is a shallow clone. Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
        } else {
            "Choose a `--base` that shares history with the head."
        };
        Error::new(format!("no merge base between {base} and {head}: {}", error.message()), remedy)
    })
}

/// The working tree with its uncommitted and untracked files. The index on disk is left as it is.
pub fn working_tree(repo: &Repository) -> Result<Oid> {
    if repo.is_bare() {
        return Err(Error::new("a bare repository has no working tree", "Name the head with `--head REV`."));
    }
    let snapshot = || {
        let mut index = repo.index()?;
        let mut skip_nested_repositories = |path: &Path, _: &[u8]| i32::from(path.to_string_lossy().ends_with('/'));
        index.add_all(["*"], IndexAddOption::DEFAULT, Some(&mut skip_nested_repositories))?;
        index.write_tree()
    };
    snapshot().explain("read the working tree", "Commit the work and pass `--head HEAD`.")
}
