//! A patch file as the head of a change.

pub mod apply;
pub mod journal;
mod repair;

use std::path::Path;
use std::process::{Command, Stdio};

use git2::{Odb, Oid, Repository};

use super::{Content, Ends, open};
use crate::error::{Error, Explain, Result};

const SCRATCH: &str = "Check that the temporary folder can be written, and that `git` is on PATH.";

pub fn ends(repo: &Repository, base: Option<&str>, patch: &Path) -> Result<Ends> {
    let base = open::commit(repo, base.unwrap_or("HEAD"))?;
    let base_tree = open::tree_of(repo, base)?;
    let bytes = std::fs::read(patch).explain(format_args!("read {}", patch.display()), "Check the path.")?;
    let new_tree = patched_tree(repo, base_tree, &bytes)?;
    Ok(Ends { base, head: base, fork_point: base, base_tree, old_tree: base_tree, new_tree })
}

/// Git applies the patch in a scratch repository that borrows the objects. libgit2 would refuse plain
/// unified diffs, and hunks whose line numbers are off.
fn patched_tree(repo: &Repository, base_tree: Oid, patch: &[u8]) -> Result<Oid> {
    let Content::Text(text) = Content::decode(patch) else {
        return Err(Error::new("the patch is not text, or is over 16 MiB", "Commit the change and pass `--head`."));
    };
    if text.trim().is_empty() {
        return Err(Error::new(
            "the patch is empty",
            "`git diff` leaves out staged and untracked files; try `git diff HEAD`.",
        ));
    }
    let strip = strip_level(&text)?;
    let scratch = Scratch::beside(repo).explain("prepare a place for the patch", SCRATCH)?;
    let tree = base_tree.to_string();
    scratch.git(&["read-tree", &tree]).explain("read the base", SCRATCH)?;

    // As it is first, since line ends can be part of a change. Then as an editor or a shell may have saved it.
    let decoded = format!("{}\n", text.strip_suffix('\n').unwrap_or(&text));
    let recounted = repair::recount(&text);
    let readings = if recounted.had_overflow {
        vec![recounted.text.as_bytes()]
    } else if patch.starts_with(b"\xef\xbb\xbf") || has_crlf_headers(patch) {
        vec![decoded.as_bytes(), patch, recounted.text.as_bytes()]
    } else {
        vec![patch, decoded.as_bytes(), recounted.text.as_bytes()]
    };
    let attempt = |bytes: &[u8]| {
        std::fs::write(scratch.0.path().join("change.patch"), bytes)?;
        scratch.git(&["apply", "--cached", "--whitespace=nowarn", strip, "change.patch"]).map(drop)
    };
    let mut outcome = attempt(readings[0]);
    for bytes in &readings[1..] {
        outcome = outcome.or_else(|_| attempt(bytes));
    }
    outcome.explain(
        "apply the patch to the base",
        "Give a unified diff against the base (`git diff HEAD`), with paths from the repository's root. \
         `--base REV` names another base.",
    )?;

    let patched = scratch.git(&["write-tree"]).explain("record the patched files", SCRATCH)?;
    let import = || {
        let (written, objects) = (Odb::new()?, repo.odb()?);
        std::fs::remove_file(scratch.0.path().join(ALTERNATES)).map_err(|it| git2::Error::from_str(&it.to_string()))?;
        written.add_disk_alternate(&scratch.0.path().join("objects").to_string_lossy())?;
        let mut ids = Vec::new();
        written.foreach(|id| {
            ids.push(*id);
            true
        })?;
        for id in ids {
            let object = written.read(id)?;
            objects.write(object.kind(), object.data())?;
        }
        Oid::from_str(patched.trim())
    };
    import().explain("read the patched files", SCRATCH)
}

/// Git ends its own headers with a bare line feed, whatever the files use.
fn has_crlf_headers(patch: &[u8]) -> bool {
    patch.split(|&byte| byte == b'\n').find(|line| line.starts_with(b"+++ ")).is_some_and(|line| line.ends_with(b"\r"))
}

/// Whether the paths carry a prefix such as `a/`. Refuses those that leave the repository.
fn strip_level(patch: &str) -> Result<&'static str> {
    let mut has_prefix = false;
    let mut has_bare_name = false;
    let lines: Vec<&str> = patch.lines().collect();
    for lines in lines.windows(3).filter(|lines| lines[2].starts_with("@@")) {
        let (Some(old), Some(new)) = (lines[0].strip_prefix("--- "), lines[1].strip_prefix("+++ ")) else { continue };
        let names = [old, new].map(|name| name.split('\t').next().unwrap_or(name).trim_matches('"'));
        let real: Vec<&str> = names.into_iter().filter(|&name| name != "/dev/null").collect();
        if let Some(name) =
            real.iter().find(|name| name.starts_with('/') || name.split(['/', '\\']).any(|it| it == ".."))
        {
            return Err(Error::new(
                format!("the patch names `{name}`, which is outside the repository"),
                "Give paths from the repository's root.",
            ));
        }
        match real[..] {
            [old, new] if old.split('/').next() != new.split('/').next() && old.contains('/') => has_prefix = true,
            [only] if only.starts_with("a/") || only.starts_with("b/") => {}
            _ => has_bare_name = true,
        }
    }
    Ok(if has_bare_name && !has_prefix { "-p0" } else { "-p1" })
}

const ALTERNATES: &str = "objects/info/alternates";

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn beside(repo: &Repository) -> std::io::Result<Self> {
        let folder = tempfile::tempdir()?;
        for part in ["objects/info", "refs"] {
            std::fs::create_dir_all(folder.path().join(part))?;
        }
        std::fs::write(folder.path().join("HEAD"), "ref: refs/heads/main\n")?;
        let objects = std::path::absolute(repo.commondir().join("objects"))?;
        std::fs::write(folder.path().join(ALTERNATES), objects.as_os_str().as_encoded_bytes())?;
        Ok(Self(folder))
    }

    fn git(&self, args: &[&str]) -> std::io::Result<String> {
        let mut git = Command::new("git");
        // Inside a git hook these name the user's own index and objects.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
            git.env_remove(name);
        }
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", self.0.path().join("no-config"));
        let done =
            git.args(["--bare", "--git-dir=."]).args(args).current_dir(self.0.path()).stdin(Stdio::null()).output()?;
        if done.status.success() {
            return Ok(String::from_utf8_lossy(&done.stdout).into_owned());
        }
        let errors = String::from_utf8_lossy(&done.stderr);
        let reason =
            errors.lines().take(4).map(|line| line.trim_start_matches("error: ")).collect::<Vec<_>>().join("; ");
        Err(std::io::Error::other(
            reason.replace(" (allow with \"--allow-empty\")", "").replace("in index", "in the base"),
        ))
    }
}
