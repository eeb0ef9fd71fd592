//! From an import to the folder of its package, and the names that each file there declares.

use crate::change::Side;
use crate::change::path::{ancestors, join};
use crate::facts::syntax::Set;
use crate::facts::{Sources, identifiers};

pub fn resolve(sources: &Sources<'_>, side: Side, from: &str, package: &str) -> Option<String> {
    let tree = sources.change.tree(side);
    ancestors(from).filter(|root| sources.is_file(side, &join(root, "go.mod"))).find_map(|root| {
        let manifest = tree.text(&join(root, "go.mod"))?;
        let module = manifest.lines().find_map(|line| line.strip_prefix("module "))?.trim();
        let inside = package.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some(join(root, inside)).filter(|folder| sources.entry(side, folder).is_some())
    })
}

/// Found without parsing, since a package may be large: gofmt starts each declaration at the margin.
pub fn declared_names(source: &str) -> Set<String> {
    let (mut names, mut in_group) = (Set::default(), false);
    for line in source.lines() {
        let declared = match line.split_once(' ').filter(|_| !line.starts_with('\t')) {
            Some(("func", rest)) if rest.starts_with('(') => rest.split_once(')').map(|(_, method)| method),
            Some(("func" | "var" | "const" | "type", rest)) => Some(rest),
            _ => in_group.then_some(line),
        };
        in_group = declared == Some("(") || (in_group && line != ")");
        names.extend(declared.and_then(|it| identifiers(it).next()).map(str::to_owned));
    }
    names
}
