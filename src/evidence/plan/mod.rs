//! Which projects a change calls for.

pub mod project;
pub mod recipe;

use super::session::Session;
use super::trees::layout::Layout;
use crate::change::path::{extension, file_name, folder, is_within, join};
use crate::change::{Role, is_code};
use crate::error::Result;
use crate::facts::Language;
use project::Project;

const MANIFESTS: &[&str] = &["Cargo.toml", "package.json", "pyproject.toml", "go.mod", "requirements.txt"];

/// The paths that differ between the base's tip and what would land, without those that no test can notice.
pub fn changed_paths(session: &Session<'_>) -> Result<Vec<String>> {
    let (context, mut paths) = (session.context, session.base()?.differences(session.head()?));
    paths.retain(|path| {
        let is_named = context.policy.run.project.iter().any(|project| project.depends_on.matches(path));
        let is_housekeeping = [".github", ".circleci", ".buildkite", ".husky", ".gitignore", ".patchgate.toml"]
            .iter()
            .any(|it| is_within(path, it) && !is_code(path));
        is_named || !(is_housekeeping || matches!(context.change.role_of(path), Role::Docs | Role::Other))
    });
    Ok(paths)
}

/// The projects that hold a changed file, and those that depend on a package that does.
pub fn affected<'p>(projects: &'p [Project], head: &Layout<'_>, changed: &[String]) -> Vec<&'p Project> {
    let mut changed = changed.to_vec();
    let mut chosen = vec![false; projects.len()];
    loop {
        let is_affected = |project: &Project| changed.iter().any(|path| affects(projects, head, project, path));
        let Some(index) = (0..projects.len()).find(|&index| !chosen[index] && is_affected(&projects[index])) else {
            return projects.iter().zip(chosen).filter(|(_, is_chosen)| *is_chosen).map(|(it, _)| it).collect();
        };
        chosen[index] = true;
        // From here on the project counts as changed, for those that depend on it.
        let own = MANIFESTS.iter().filter(|name| language_of(name) == projects[index].language());
        changed.extend(
            own.map(|name| join(&projects[index].root, name)).filter(|path| path.contains('/') && head.has(path)),
        );
    }
}

fn affects(projects: &[Project], head: &Layout<'_>, project: &Project, path: &str) -> bool {
    let language = language_of(path);
    let is_foreign = language.is_some() && project.language().is_some_and(|own| Some(own) != language);
    let has_owner =
        projects.iter().any(|it| is_within(path, &it.root) && (language.is_none() || it.language() == language));
    if project.depends_on.matches(path) {
        true
    } else if language.is_none() && is_stray(head, project) && projects.len() > 1 {
        false
    } else if is_within(path, &project.root) {
        let is_extension =
            project.language() == Some(Language::Python) && extension(path) == "rs" && builds_rust(head, project);
        let is_nearer = |it: &Project| it.root.len() > project.root.len() && it.language() == project.language();
        let is_nested = project::owner(projects, path).is_some_and(is_nearer);
        is_extension || !(is_nested || is_foreign && has_owner) || is_nested && depends_on(head, project, path)
    } else {
        // Shared code and settings that are in no project could matter to any.
        !is_foreign && (!has_owner && package_of(head, path).is_none() || depends_on(head, project, path))
    }
}

fn language_of(path: &str) -> Option<Language> {
    match file_name(path) {
        "Cargo.toml" | "Cargo.lock" => Some(Language::Rust),
        "package.json" | "package-lock.json" | "pnpm-lock.yaml" | "yarn.lock" | "bun.lock" => {
            Some(Language::JavaScript)
        }
        "pyproject.toml" | "requirements.txt" | "uv.lock" | "poetry.lock" => Some(Language::Python),
        "go.mod" | "go.sum" => Some(Language::Go),
        _ => Language::of(path),
    }
}

/// A few Python tests with no manifest, as among the scripts of a project in another language.
fn is_stray(head: &Layout<'_>, project: &Project) -> bool {
    let names = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"];
    project.language() == Some(Language::Python)
        && project.command.is_empty()
        && !names.iter().any(|name| head.has(&join(&project.root, name)))
}

fn builds_rust(head: &Layout<'_>, project: &Project) -> bool {
    head.text(&join(&project.root, "pyproject.toml")).is_some_and(|it| it.contains("maturin") || it.contains("-rust"))
}

/// The manifest of the package that holds `path`, unless that is the repository's root.
fn package_of(head: &Layout<'_>, path: &str) -> Option<String> {
    let folders = crate::change::path::ancestors(path).filter(|at| !at.is_empty());
    folders.flat_map(|at| MANIFESTS.iter().map(move |name| join(at, name))).find(|manifest| head.has(manifest))
}

/// Whether one of the project's manifests mentions the package that holds `path`, by its name or its folder.
fn depends_on(head: &Layout<'_>, project: &Project, path: &str) -> bool {
    let Some(package) = package_of(head, path) else {
        // At the root lie the lock files and shared settings of a workspace, or a package that the others use.
        return true;
    };
    let text = head.text(&package).unwrap_or_default();
    let json: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    let declared = text.lines().find_map(|line| line.strip_prefix("name = ").or(line.strip_prefix("module ")));
    let name = json["name"].as_str().or(declared).unwrap_or_default().trim_matches(['"', '\'']);
    let by_folder = format!("/{}", file_name(folder(&package)));
    let is_own = |manifest: &&str| MANIFESTS.contains(&file_name(manifest)) && *manifest != package;
    head.paths_in(&project.root).filter(is_own).filter_map(|manifest| head.text(manifest)).any(|text| {
        let mut words = text.split(|it: char| !it.is_alphanumeric() && !"@/._-".contains(it));
        words.any(|word| !word.is_empty() && (word == name || word.trim_end_matches('/').ends_with(&by_folder)))
    })
}
