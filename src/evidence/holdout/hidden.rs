//! Reads the hidden tests, and tells which of them are about the changed code.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use git2::Repository;

use crate::change::{Role, Side};
use crate::error::{Error, Explain, Result};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::facts::Language;
use crate::facts::language::parse;

const REMEDY: &str = "Give `--holdout` a folder or a git repository that mirrors this repository's paths.";
const LEFT_OUT: &[&str] = &[".git", "__pycache__", ".pytest_cache", "node_modules", ".DS_Store"];
/// How far from a changed function its callers are followed.
const MAX_HOPS: usize = 4;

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
    let files = match Repository::open(&real) {
        Ok(repo) if repo.is_bare() || revision.is_some() => from_git(&repo, revision.unwrap_or("HEAD")),
        Err(_) if revision.is_some() => None,
        _ => from_folder(&real),
    };
    let failed = |what: &str| Error::new(format!("{} {what}", source.display()), REMEDY);
    let files = files.ok_or_else(|| failed("cannot be read in full, or lacks that revision"))?;
    if files.is_empty() { Err(failed("holds no hidden tests")) } else { Ok(files) }
}

fn from_folder(root: &Path) -> Option<Vec<HiddenFile>> {
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries
        .filter_entry(|it| it.depth() == 0 || !LEFT_OUT.contains(&crate::evidence::trees::files::name(it.path())))
    {
        let entry = entry.ok()?;
        if entry.depth() > 0 && entry.path().is_file() {
            files.push(HiddenFile {
                path: entry.path().strip_prefix(root).ok()?.to_string_lossy().into_owned(),
                content: std::fs::read(entry.path()).ok()?,
                is_executable: entry.path().metadata().ok()?.permissions().mode() & 0o100 != 0,
            });
        }
    }
    Some(files)
}

fn from_git(repo: &Repository, revision: &str) -> Option<Vec<HiddenFile>> {
    let tree = repo.revparse_single(revision).ok()?.peel_to_tree().ok()?;
    let file_at = |path: &str| {
        let entry = tree.get_path(Path::new(path)).ok()?;
        let content = repo.find_blob(entry.id()).ok()?.content().to_vec();
        Some(HiddenFile { path: path.to_owned(), content, is_executable: entry.filemode() & 0o100 != 0 })
    };
    Layout::of(repo, tree.id()).ok()?.paths().map(file_at).collect()
}

/// The names of the changed symbols, and of the production symbols that lead to them.
pub fn names_of_the_change(session: &Session<'_>, folder: &str) -> Result<BTreeSet<String>> {
    let (context, head) = (session.context, session.head()?);
    let changed = context.comparison.symbol_changes().iter().flat_map(|change| change.old.iter().chain(&change.new));
    // A constructor or an operator is used through its type.
    let name_of = |symbol: &crate::facts::Symbol| match &symbol.owner {
        Some(owner) if symbol.name.starts_with("__") || symbol.name == "constructor" => owner.clone(),
        _ => symbol.name.clone(),
    };
    let mut names: BTreeSet<String> = changed.map(name_of).collect();
    let is_source = |path: &&str| Language::of(path).is_some() && context.change.role_of(path) == Role::Production;
    let sources: Vec<_> = head.paths_in(folder).filter(is_source).filter_map(|it| Some((it, head.text(it)?))).collect();
    for _ in 0..MAX_HOPS {
        let mentioning = sources.iter().filter(|(_, text)| names.iter().any(|name| text.contains(name.as_str())));
        let facts: Vec<_> = mentioning.filter_map(|(path, _)| context.comparison.facts(Side::New, path)).collect();
        let symbols = facts.iter().flat_map(|facts| &facts.symbols);
        let is_caller = |it: &&crate::facts::Symbol| {
            !it.is_test_code && it.kind != crate::facts::SymbolKind::Type && !it.mentions.is_disjoint(&names)
        };
        let callers: Vec<String> = symbols.filter(is_caller).map(name_of).collect();
        names.extend(callers);
    }
    Ok(names)
}

/// Whether the test called `test`, or a helper in its file that it uses, mentions one of `names`.
/// If the test cannot be found, the whole file stands for it.
pub fn mentions(path: &str, text: &str, test: &str, names: &BTreeSet<String>) -> bool {
    let words_of = |text: &str| -> BTreeSet<String> {
        text.split(|it: char| !it.is_alphanumeric() && it != '_').map(str::to_owned).collect()
    };
    let tree = parse(path, text);
    let definition = |marks: &[String]| {
        let at = marks.iter().find_map(|mark| Some(text.find(mark.as_str())? + mark.len() - 1))?;
        let mut around =
            std::iter::successors(tree.as_ref()?.root_node().descendant_for_byte_range(at, at), |it| it.parent());
        let is_definition = |kind: &str| {
            ["function_", "method_decl", "call_expression", "lexical_"].iter().any(|it| kind.starts_with(it))
        };
        around.find(|node| is_definition(node.kind())).and_then(|node| text.get(node.byte_range()))
    };
    let defining = |name: &str| ["def", "fn", "func", "void", "function"].map(|keyword| format!("{keyword} {name}("));
    let titled = ['\'', '"', '`'].map(|quote| format!("({quote}{test}{quote}"));
    let Some(body) = definition(&[&defining(test)[..], &titled].concat()) else {
        return !words_of(text).is_disjoint(names);
    };
    let used = words_of(body);
    let mut helpers =
        used.iter().filter_map(|word| definition(&[&defining(word)[..], &[format!("const {word} ")]].concat()));
    !used.is_disjoint(names) || helpers.any(|helper| !words_of(helper).is_disjoint(names))
}

#[cfg(test)]
mod tests {
    use super::mentions;

    #[test]
    fn a_test_reaches_what_it_or_its_helper_names_and_not_what_its_neighbour_does() {
        let text = "from a import f, g\ndef help():\n    f()\ndef test_a():\n    help()\ndef test_b():\n    g()\n";
        let changed = ["f".to_owned()].into();
        assert!(mentions("t.py", text, "test_a", &changed));
        assert!(!mentions("t.py", text, "test_b", &changed));
        assert!(!mentions("t.js", "const {f} = a;\ntest('b', () => g());\ntest('a', () => f());", "b", &changed));
    }
}
