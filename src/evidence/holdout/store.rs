//! Reads the hidden tests from where they are kept: all of them, or none.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::change::Repo;
use crate::change::path::spelled;
use crate::error::{Error, Explain, Result};
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;

const REMEDY: &str = "Give `--holdout` a folder or a git repository that mirrors this repository's paths.";
const LEFT_OUT: &[&str] = &[".git", "__pycache__", ".pytest_cache", "node_modules", ".DS_Store"];
const UNREADABLE: &str = "cannot be read in full: a file in it is unreadable, or a link leads nowhere or in a circle";

pub struct HiddenFile {
    pub path: String,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

/// No error names a hidden file.
pub fn read(session: &Session<'_>, source: &Path) -> Result<Vec<HiddenFile>> {
    let real = source.canonicalize().explain(format!("open the hidden tests in {}", source.display()), REMEDY)?;
    let checkout = session.context.change.repo.workdir().and_then(|folder| folder.canonicalize().ok());
    if let Some(inside) = checkout.and_then(|it| Some(real.strip_prefix(it).ok()?.to_string_lossy().into_owned()))
        && session.head()?.paths_in(&inside).any(|path| path != inside)
    {
        let remedy = "Keep them outside the repository, or in a folder that git ignores.";
        return Err(Error::new("the hidden tests are part of the head's own tree", remedy));
    }
    let revision = session.context.request.run.holdout_rev.as_deref();
    let files = match Repo::rooted_at(&real) {
        Some(repo) if repo.is_bare() || revision.is_some() => from_git(&repo, revision.unwrap_or("HEAD")),
        None if revision.is_some() => Err("is no git repository, and so lacks that revision"),
        _ => from_folder(&real).ok_or(UNREADABLE),
    };
    let files = files.and_then(|files| if files.is_empty() { Err("holds no hidden tests") } else { Ok(files) });
    files.map_err(|what| Error::new(format!("{} {what}", source.display()), REMEDY))
}

/// Links are followed, since the folder is the maintainer's.
fn from_folder(root: &Path) -> Option<Vec<HiddenFile>> {
    let entries = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|it| it.depth() == 0 || !LEFT_OUT.contains(&files::name(it.path()))) {
        let entry = entry.ok()?;
        if entry.depth() > 0 && entry.file_type().is_file() {
            files.push(HiddenFile {
                path: spelled(entry.path().strip_prefix(root).ok()?.as_os_str().as_encoded_bytes()),
                content: std::fs::read(entry.path()).ok()?,
                is_executable: entry.path().metadata().ok()?.permissions().mode() & 0o100 != 0,
            });
        }
    }
    Some(files)
}

fn from_git(repo: &Repo, revision: &str) -> Result<Vec<HiddenFile>, &'static str> {
    let tree = repo.revparse_single(revision).and_then(|it| it.peel_to_tree()).map_err(|_| "lacks that revision")?;
    let layout = Layout::of(repo, tree.id()).map_err(|_| UNREADABLE)?;
    if !layout.missing_submodules().is_empty() {
        return Err("has a submodule that is not checked out");
    }
    let private = std::fs::Permissions::from_mode(0o700);
    let written = tempfile::Builder::new().permissions(private).tempdir().ok();
    let folder =
        written.filter(|it| layout.write_to(it.path()).is_ok()).ok_or("cannot be written to a temporary folder")?;
    if !files::is_self_contained(folder.path()) {
        return Err("has a link that leads nowhere, or out of the repository");
    }
    from_folder(folder.path()).ok_or(UNREADABLE)
}
