//! A patch file as the head of a change.

pub mod apply;
pub mod journal;
mod repair;

use std::path::Path;

use git2::Oid;

use super::{Content, Ends, Repo, annex, open};
use crate::error::{Error, Explain, Result};

pub fn ends(repo: &Repo, base: Option<&str>, patch: &Path) -> Result<Ends> {
    let base = open::commit(repo, base.unwrap_or("HEAD"))?;
    let base_tree = open::tree_of(repo, base)?;
    let bytes = std::fs::read(patch).explain(format_args!("read {}", patch.display()), "Check the path.")?;
    let new_tree = patched_tree(repo, base_tree, &bytes)?;
    Ok(Ends { base, head: base, fork_point: base, base_tree, old_tree: base_tree, new_tree })
}

/// Git applies the patch in the annex. libgit2 would refuse plain unified diffs, and hunks whose line numbers are off.
fn patched_tree(repo: &Repo, base_tree: Oid, patch: &[u8]) -> Result<Oid> {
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
    let annex = repo.annex()?;
    annex.git().run(&["read-tree", &base_tree.to_string()]).explain("read the base", annex::REMEDY)?;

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
    let attempt =
        |bytes: &[u8]| annex.git().input(bytes)?.run(&["apply", "--cached", "--whitespace=nowarn", strip]).map(drop);
    let mut outcome = attempt(readings[0]);
    for bytes in &readings[1..] {
        outcome = outcome.or_else(|_| attempt(bytes));
    }
    let in_our_words =
        |said: String| said.replace(" (allow with \"--allow-empty\")", "").replace("in index", "in the base");
    outcome.map_err(|error| in_our_words(error.to_string())).explain(
        "apply the patch to the base",
        "Give a unified diff against the base (`git diff HEAD`), with paths from the repository's root. \
         `--base REV` names another base.",
    )?;
    annex.git().id(&["write-tree", "--missing-ok"]).explain("record the patched files", annex::REMEDY)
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
