//! Whether `node_modules` holds what the head asks for.

use std::collections::{BTreeMap, BTreeSet};

use semver::{Version, VersionReq};
use serde_json::Value;

use super::scripts::manifest;
use crate::change::path::{ancestors, file_name, folder, join};
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::layout::Layout;

pub fn wanted(layout: &Layout<'_>, project: &Project) -> String {
    let at = join(&project.root, "package.json");
    let locks = ancestors(&at).flat_map(|it| {
        ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"].map(|name| layout.id_of(&join(it, name)))
    });
    format!("{:?}", (declared(layout, project), locked(layout, project), locks.collect::<Vec<_>>()))
}

/// Only what the change itself asks for is held against the installation.
pub fn stale(session: &Session<'_>, project: &Project) -> Result<Option<String>> {
    let (base, head, installed) = (session.base()?, session.head()?, &session.environment()?.installed);
    if installed.generated.iter().any(|path| file_name(path) == ".pnp.cjs") || head.has(".pnp.cjs") {
        // Plug'n'Play itself refuses an import of what was not installed.
        let is_current = |lock: &String| files::read(&installed.source, lock) == head.text(lock);
        let stale = head.differences(base).into_iter().find(|path| file_name(path) == "yarn.lock" && !is_current(path));
        return Ok(stale.map(|lock| format!("the packages were not installed from the head's {lock}")));
    }
    let version_at = |package: &str| installed.node_version(package).map(|version| version.to_string());
    for (manifest, name, range) in declared(head, project).difference(&declared(base, project)) {
        match ancestors(manifest).find_map(|at| version_at(&join(at, &format!("node_modules/{name}")))) {
            _ if range.contains([':', '/']) => {}
            // Most tools for development have no part in the tests, and an import tells if one has.
            None if super::scripts::manifest(head, folder(manifest))["dependencies"][name].is_null() => {}
            None => return Ok(Some(format!("the head asks for {name} {range}, which is not installed"))),
            Some(has) if !satisfies(&has, range) => {
                return Ok(Some(format!("the head asks for {name} {range}, and {has} is installed")));
            }
            Some(_) => {}
        }
    }
    let old = locked(base, project);
    for (package, version) in locked(head, project) {
        if let Some(has) = version_at(&package).filter(|has| *has != version && old.get(&package) == Some(has)) {
            return Ok(Some(format!("the head locks {} {version}, and {has} is installed", file_name(&package))));
        }
    }
    Ok(None)
}

/// Each manifest of the project with the names and ranges in it.
fn declared(layout: &Layout<'_>, project: &Project) -> BTreeSet<(String, String, String)> {
    let is_own = |path: &&str| {
        file_name(path) == "package.json" && !crate::evidence::plan::project::is_sample(project.local(folder(path)))
    };
    let mut found = BTreeSet::new();
    for path in layout.paths_in(&project.root).filter(is_own) {
        let manifest = manifest(layout, folder(path));
        let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest[key].as_object());
        let entry =
            |(name, range): (&String, &Value)| Some((path.to_owned(), name.clone(), range.as_str()?.to_owned()));
        found.extend(lists.flatten().filter_map(entry));
    }
    found
}

/// Versions by the folder that each is installed in, from npm's nearest lock file.
fn locked(layout: &Layout<'_>, project: &Project) -> BTreeMap<String, String> {
    let at = join(&project.root, "package.json");
    let lock = ancestors(&at).find_map(|root| Some((root, layout.text(&join(root, "package-lock.json"))?)));
    let Some((root, text)) = lock else { return BTreeMap::new() };
    let lock: Value = serde_json::from_str(&text).unwrap_or_default();
    let packages =
        lock["packages"].as_object().into_iter().flatten().filter(|(path, _)| path.contains("node_modules/"));
    packages.filter_map(|(path, package)| Some((join(root, path), package["version"].as_str()?.to_owned()))).collect()
}

/// A range that cannot be read is taken as met.
fn satisfies(version: &str, range: &str) -> bool {
    let Ok(version) = version.parse::<Version>() else { return true };
    range.split("||").any(|choice| {
        // A bare version is exact for npm.
        let bound =
            |it: &str| if it.starts_with(|it: char| it.is_ascii_digit()) { format!("={it}") } else { it.to_owned() };
        let bounds: Vec<String> = choice.split_whitespace().map(bound).collect();
        VersionReq::parse(&bounds.join(",")).ok().is_none_or(|it| it.matches(&version) || !version.pre.is_empty())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_held_against_npm_ranges() {
        for range in ["^2.1.0", "2.4.1", "~2.4", ">=1 <3", "^1 || ^2", "*", "2.x", "latest"] {
            assert!(super::satisfies("2.4.1", range), "{range}");
        }
        for range in ["^3.0.0", "2.4.0", "~2.3.0", ">=1 <2"] {
            assert!(!super::satisfies("2.4.1", range), "{range}");
        }
    }
}
