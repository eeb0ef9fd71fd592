//! Whether the installed Python packages and compiled extensions are those that the head asks for.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use toml::{Table, Value};

use crate::change::path::{ancestors, extension, is_within, join};
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::installed::is_extension;
use crate::evidence::trees::layout::Layout;

const COMPILED: &[&str] = &["c", "h", "cc", "cpp", "hpp", "pyx", "pxd", "rs"];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Requirement {
    text: String,
    /// The project cannot be imported without it.
    is_essential: bool,
}

/// The requirements, the locked versions and the sources of extensions.
pub fn wanted(layout: &Layout<'_>, project: &Project) -> String {
    let compiled = layout.paths_in(&project.root).filter(|path| COMPILED.contains(&extension(path)));
    let sources: Vec<_> = compiled.map(|path| layout.id_of(path)).collect();
    format!("{:?}", (requirements(layout, project), locked(layout, project), sources))
}

/// Only what the change itself asks for is held against the installation.
pub fn stale(session: &Session<'_>, project: &Project, folders: &[PathBuf]) -> Result<Option<String>> {
    let (base, head) = (session.base()?, session.head()?);
    let installed = installed(folders);
    for requirement in requirements(head, project).difference(&requirements(base, project)) {
        let text = &requirement.text;
        let (name, bounds) = text.split_at(text.find(|it| !is_in_name(it)).unwrap_or(text.len()));
        match installed.get(&normal(name)) {
            _ if text.contains([';', '@']) || installed.is_empty() => {}
            Some(version) if !satisfies(version, bounds) => {
                return Ok(Some(format!("the head asks for {text}, and {version} is installed")));
            }
            None if requirement.is_essential => {
                return Ok(Some(format!("the head asks for {text}, which is not installed")));
            }
            _ => {}
        }
    }
    let (old, new) = (locked(base, project), locked(head, project));
    for (name, version) in new.difference(&old) {
        let has = installed.get(name).map(|it| (name.clone(), it.clone()));
        if let Some((_, has)) = has.filter(|it| old.contains(it) && !new.contains(it)) {
            return Ok(Some(format!("the head locks {name} {version}, and {has} is installed")));
        }
    }
    stale_extension(session, project)
}

/// A built extension counts only if the checkout holds the head's sources, and it is newer than they are.
fn stale_extension(session: &Session<'_>, project: &Project) -> Result<Option<String>> {
    let (head, installed) = (session.head()?, &session.environment()?.installed);
    if project.build.is_some() || session.context.policy.run.setup.is_some() {
        return Ok(None);
    }
    let time_of = |path: &str| installed.source.join(path).metadata().ok()?.modified().ok();
    let extensions = installed.generated.iter().filter(|path| is_extension(path) && is_within(path, &project.root));
    let Some(built) = extensions.filter_map(|path| time_of(path)).max() else { return Ok(None) };
    let is_stale = |path: &String| {
        let on_disk = files::read(&installed.source, path).map(|text| text.replace("\r\n", "\n"));
        is_within(path, &project.root)
            && COMPILED.contains(&extension(path))
            && (on_disk != head.text(path) || time_of(path) > Some(built))
    };
    Ok(head
        .differences(session.base()?)
        .into_iter()
        .find(is_stale)
        .map(|path| format!("the compiled extension was not built from the head's {path}")))
}

fn requirements(layout: &Layout<'_>, project: &Project) -> BTreeSet<Requirement> {
    let mut found = BTreeSet::new();
    let mut add = |text: &str, is_essential| {
        let text: String = text.split(['#', '\\']).next().unwrap_or_default().split_whitespace().collect();
        if text.starts_with(char::is_alphanumeric) {
            found.insert(Requirement { text, is_essential });
        }
    };
    let manifest = Value::Table(table(layout, &join(&project.root, "pyproject.toml")));
    let of_project = |key: &str| manifest.get("project").and_then(|it| it.get(key));
    let groups = [of_project("optional-dependencies"), manifest.get("dependency-groups")].into_iter().flatten();
    let groups = groups.filter_map(Value::as_table).flatten().filter(|(name, _)| is_for_tests(name));
    let lists = groups.map(|(_, list)| (list, false)).chain(of_project("dependencies").map(|list| (list, true)));
    for (list, is_essential) in lists {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).for_each(|text| add(text, is_essential));
    }
    let is_list = |path: &&str| {
        let local = project.local(path);
        let is_named = local.starts_with("requirements") || local.ends_with("-requirements.txt");
        extension(path) == "txt" && is_named && is_for_tests(local)
    };
    let lists: Vec<&str> = layout.paths_in(&project.root).filter(is_list).collect();
    // Beside a list for the tests, the one for development pins tools that CI does not install with them.
    let has_test_list = lists.iter().any(|path| project.local(path).contains("test"));
    for path in lists {
        let local = project.local(path);
        let is_essential = local == "requirements.txt";
        if is_essential || !has_test_list || local.contains("test") {
            layout.text(path).unwrap_or_default().lines().for_each(|line| add(line, is_essential));
        }
    }
    found
}

fn is_for_tests(group: &str) -> bool {
    !["doc", "lint", "typ", "release", "build", "bench"].iter().any(|word| group.contains(word))
}

/// Names and versions, from the nearest lock file.
fn locked(layout: &Layout<'_>, project: &Project) -> BTreeSet<(String, String)> {
    let manifest = join(&project.root, "pyproject.toml");
    let mut candidates =
        ancestors(&manifest).flat_map(|at| ["uv.lock", "poetry.lock", "pdm.lock"].map(|it| join(at, it)));
    let Some(path) = candidates.find(|path| layout.has(path)) else { return BTreeSet::new() };
    let lock = table(layout, &path);
    let entry = |package: &Value| {
        let is_local = package.get("source").is_some_and(|it| it.get("editable").or(it.get("virtual")).is_some());
        let name = normal(package.get("name")?.as_str()?);
        Some((name, package.get("version")?.as_str()?.to_owned())).filter(|_| !is_local)
    };
    lock.get("package").and_then(Value::as_array).into_iter().flatten().filter_map(entry).collect()
}

fn table(layout: &Layout<'_>, path: &str) -> Table {
    layout.text(path).and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
}

/// Empty when there are several installations and it is not known which one runs.
fn installed(folders: &[PathBuf]) -> BTreeMap<String, String> {
    let folders: Vec<String> = folders.iter().filter(|it| it.is_dir()).map(|it| it.display().to_string()).collect();
    let [only] = folders.as_slice() else { return BTreeMap::new() };
    let entry = |path: &PathBuf| {
        let (name, version) = files::name(path).strip_suffix(".dist-info")?.split_once('-')?;
        Some((normal(name), version.to_owned()))
    };
    files::list(only.as_ref()).iter().filter_map(entry).collect()
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

fn normal(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// Compares release numbers only, so a pre-release counts as its release.
fn satisfies(version: &str, bounds: &str) -> bool {
    let numbers = |text: &str| -> Vec<u64> {
        let release = text.split(|it: char| !it.is_ascii_digit() && it != '.').next().unwrap_or_default();
        release.split('.').filter_map(|part| part.parse().ok()).collect()
    };
    let has = numbers(version);
    let bounds = bounds.rsplit(']').next().unwrap_or_default().trim_matches(['(', ')']);
    bounds.split(',').all(|bound| {
        let wanted = bound.trim_start_matches(['=', '<', '>', '~', '!']);
        let (operator, wants) = (&bound[..bound.len() - wanted.len()], numbers(wanted));
        let compare = |length: usize| {
            let padded = |all: &[u64]| (0..length).map(|at| all.get(at).copied().unwrap_or(0)).collect::<Vec<_>>();
            padded(&has).cmp(&padded(&wants))
        };
        let order = compare(if wanted.ends_with('*') { wants.len() } else { has.len().max(wants.len()) });
        match operator {
            "==" | "===" => order.is_eq(),
            "!=" => order.is_ne(),
            ">=" => order.is_ge(),
            ">" => order.is_gt(),
            "<=" => order.is_le(),
            "<" => order.is_lt(),
            "~=" => order.is_ge() && compare(wants.len().saturating_sub(1)) == Ordering::Equal,
            _ => true,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_for_the_tests_displaces_the_one_for_development() {
        let folder = tempfile::tempdir().unwrap();
        let repo = git2::Repository::init(folder.path()).unwrap();
        let mut layout = Layout::empty(&repo);
        let project = Project::new("", crate::config::run::RunnerKind::Pytest);
        let asked = |layout: &Layout<'_>| Vec::from_iter(requirements(layout, &project).into_iter().map(|it| it.text));
        layout.set("requirements/dev.txt", "tox == 4  # pinned").unwrap();
        assert_eq!(asked(&layout), ["tox==4"]);
        layout.set("requirements/tests.txt", "pytest==8").unwrap();
        assert_eq!(asked(&layout), ["pytest==8"]);
    }

    #[test]
    fn versions_are_held_against_their_bounds() {
        for bounds in ["", "==2.10", "==2.*", ">=2.9,<3", "~=2.4", "[extra]>=2", "!=2.9"] {
            assert!(satisfies("2.10.0", bounds), "{bounds}");
        }
        for bounds in ["==2.1", "==3.*", ">2.10", "<2.10", "~=2.4.1", "[extra]>=2.11"] {
            assert!(!satisfies("2.10.0", bounds), "{bounds}");
        }
    }
}
