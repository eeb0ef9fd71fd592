//! From an import to its file.

use crate::change::Side;
use crate::change::path::{ancestors, file_name, folder, join};
use crate::facts::Sources;

const SCRIPT_EXTENSIONS: &[&str] = &["ts", "js", "tsx", "jsx", "mjs", "cjs", "mts", "cts", "json", "vue", "svelte"];

fn script_at(sources: &Sources<'_>, side: Side, path: &str) -> Option<String> {
    let bare =
        path.rsplit_once('.').filter(|(_, extension)| SCRIPT_EXTENSIONS.contains(extension)).map_or(path, |it| it.0);
    let among = |folder: &str, name: &str| {
        let entries = sources.list(side, folder);
        let is_match = |path: &&str| {
            file_name(path)
                .strip_prefix(name)
                .and_then(|it| it.strip_prefix('.'))
                .is_some_and(|it| SCRIPT_EXTENSIONS.contains(&it))
        };
        entries.iter().map(|entry| entry.path.as_str()).find(is_match).map(str::to_owned)
    };
    let main = || {
        let manifest: serde_json::Value =
            serde_json::from_str(sources.change.tree(side).content(&join(path, "package.json")).text()?).ok()?;
        let main = join(path, manifest["main"].as_str()?);
        sources.first_file(side, [format!("{main}.js"), main])
    };
    let file = sources.first_file(side, [path.to_owned()]).or_else(|| among(folder(bare), file_name(bare)));
    file.or_else(|| among(path, "index")).or_else(|| among(&join(path, "src"), "index")).or_else(main)
}

pub fn resolve(sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<String> {
    if module.starts_with('.') {
        return script_at(sources, side, &join(folder(from), module));
    }
    // An alias, or a package of the workspace.
    let is_alias = module.starts_with(['@', '~', '#', '$']);
    let rest = if is_alias { module.split_once('/').map_or(module.get(1..)?, |(_, rest)| rest) } else { module };
    let places: &[&str] = if is_alias {
        &["src", "", "packages", "lib", "app"]
    } else if rest.contains('/') {
        &["", "packages", "src"]
    } else {
        &["packages"]
    };
    let roots = ancestors(from).flat_map(|root| places.iter().map(move |place| join(root, place)));
    roots
        .filter(|root| sources.entry(side, root).is_some())
        .find_map(|root| script_at(sources, side, &join(&root, rest)))
}
