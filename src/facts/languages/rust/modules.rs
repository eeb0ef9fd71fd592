//! From a path to the file of its module.

use crate::change::Side;
use crate::change::path::{ancestors, folder, join, stem};
use crate::facts::Sources;

/// The deepest file along a path, which may go on into an inline module or a type.
pub fn resolve(sources: &Sources<'_>, side: Side, from: &str, path: &str) -> Option<String> {
    let package = ancestors(from).find(|root| sources.is_file(side, &join(root, "Cargo.toml"))).unwrap_or_default();
    let root_of =
        |package: &str| sources.first_file(side, ["src/lib.rs", "src/main.rs"].map(|root| join(package, root)));
    let child = |parent: &str, name: &str| {
        let is_root = matches!(stem(parent), "mod" | "lib" | "main") || folder(parent) == join(package, "tests");
        let inside = if is_root { folder(parent) } else { parent.trim_end_matches(".rs") };
        sources.first_file(side, [join(inside, &format!("{name}.rs")), join(inside, &format!("{name}/mod.rs"))])
    };
    let parent = |file: &str| {
        let inside = if stem(file) == "mod" { folder(folder(file)) } else { folder(file) };
        sources.first_file(
            side,
            ["mod.rs", "lib.rs", "main.rs"].map(|it| join(inside, it)).into_iter().chain([format!("{inside}.rs")]),
        )
    };
    let mut segments = path.split("::");
    let mut file = match segments.next()? {
        "crate" if from.starts_with(&join(package, "src")) => root_of(package)?,
        "crate" => {
            ancestors(from).find_map(|it| sources.first_file(side, [join(it, "main.rs")])).unwrap_or(from.to_owned())
        }
        "self" => from.to_owned(),
        "super" => parent(from).unwrap_or(from.to_owned()),
        "std" | "core" | "alloc" => return None,
        name => child(from, name).or_else(|| root_of(&package_named(sources, side, package, name)?))?,
    };
    for segment in segments {
        match if segment == "super" { parent(&file) } else { child(&file, segment) } {
            Some(next) => file = next,
            None => break,
        }
    }
    Some(file)
}

fn package_named(sources: &Sources<'_>, side: Side, own: &str, name: &str) -> Option<String> {
    let manifest =
        |root: &str| toml::from_str::<toml::Value>(&sources.change.tree(side).text(&join(root, "Cargo.toml"))?).ok();
    let is_wanted = |key: &str| key.replace('-', "_") == name;
    let own_manifest = manifest(own)?;
    if ["package", "lib"]
        .iter()
        .any(|table| own_manifest.get(table).and_then(|it| it.get("name")?.as_str()).is_some_and(is_wanted))
    {
        return Some(own.to_owned());
    }
    // A dependency is imported under its key, whatever its package is called.
    let declared = |root: &str, holder: &toml::Value| {
        let tables = ["dependencies", "dev-dependencies"].iter().filter_map(|it| holder.get(it)?.as_table());
        let (_, dependency) = tables.flatten().find(|(key, _)| is_wanted(key))?;
        Some(join(root, dependency.get("path")?.as_str()?))
    };
    let inherited = || ancestors(&join(own, "src")).find_map(|root| declared(root, manifest(root)?.get("workspace")?));
    if let Some(path) = declared(own, &own_manifest).or_else(inherited) {
        return Some(path);
    }
    let spellings = [name.to_owned(), name.replace('_', "-"), name.rsplit('_').next()?.to_owned()];
    let places =
        [folder(own), own, "crates"].into_iter().flat_map(|parent| spellings.iter().map(move |it| join(parent, it)));
    places.into_iter().find(|place| sources.is_file(side, &join(place, "Cargo.toml")))
}
