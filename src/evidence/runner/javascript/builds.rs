//! The packages that must be built before a project's tests can import them.
//!
//! Built files are never lent from the checkout, since they could hide a bug.

use std::collections::BTreeSet;

use serde_json::Value;

use super::scripts::{manifest, runs_tests};
use crate::change::Role;
use crate::change::path::{ancestors, file_name, folder, is_within, join};
use crate::config::PathPolicy;
use crate::evidence::plan::project::{Prerequisite, Project, is_foreign};
use crate::evidence::plan::recipe::Recipe;
use crate::evidence::sandbox::shell_line;
use crate::evidence::trees::layout::Layout;
use crate::facts::Language;

/// The scripts that make a package's files, the likeliest first.
const BUILDS: &[&str] = &["build", "compile", "prepare", "prepack", "generate"];
/// Words with which a script starts others in the members of a workspace.
const SPANNING: &[&str] =
    &["turbo", "lerna", "nx", "workspaces", "--workspaces", "-ws", "--recursive", "--filter", "-F"];

pub fn is_workspace(layout: &Layout<'_>, root: &str) -> bool {
    layout.has(&join(root, "pnpm-workspace.yaml")) || !manifest(layout, root)["workspaces"].is_null()
}

pub fn is_build(script: &str) -> bool {
    BUILDS.iter().any(|name| script.starts_with(name)) && !script.contains("test")
}

pub fn spans_packages(script: &str) -> bool {
    let mut words = script.split_whitespace().map(|word| word.split('=').next().unwrap_or(word));
    words.any(|word| SPANNING.contains(&word) || word == "-r" && script.contains("pnpm"))
}

/// As a package manager would run it.
pub fn with_hooks(scripts: &Value, name: &str) -> Option<String> {
    scripts[name].as_str()?;
    let parts = ["pre", "", "post"].map(|hook| scripts[format!("{hook}{name}")].as_str());
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" && "))
}

struct Package<'l> {
    folder: &'l str,
    manifest: Value,
}

impl Package<'_> {
    fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or_default()
    }

    /// The files that it offers to those who import or run it, and that are not in the repository.
    fn unbuilt_entries(&self, layout: &Layout<'_>) -> Vec<String> {
        let (mut pending, mut entries) =
            (Vec::from(["exports", "main", "bin"].map(|key| &self.manifest[key])), Vec::new());
        while let Some(value) = pending.pop() {
            match value {
                Value::String(path) if !path.contains(".d.") => entries.push(join(self.folder, path)),
                Value::Object(conditions) => pending.extend(conditions.values()),
                _ => {}
            }
        }
        let is_there = |path: &String| {
            let start = path.split_once('*').map_or(path.as_str(), |(start, _)| folder(start));
            layout.paths_in(start).next().is_some() || layout.has(&format!("{path}.js"))
        };
        entries.into_iter().filter(|path| !is_there(path)).collect()
    }

    fn build(&self) -> Option<String> {
        BUILDS.iter().find_map(|name| with_hooks(&self.manifest["scripts"], name)).filter(|it| !spans_packages(it))
    }

    fn depends_on(&self, other: &Self, kinds: &[&str]) -> bool {
        kinds.iter().any(|kind| !self.manifest[kind][other.name()].is_null())
    }
}

pub fn add(layout: &Layout<'_>, recipe: &Recipe, projects: &mut [Project]) {
    if projects.is_empty() {
        return;
    }
    let folders =
        layout.paths().filter(|path| file_name(path) == "package.json").map(folder).filter(|it| !is_foreign(it));
    let packages: Vec<Package<'_>> =
        folders.map(|folder| Package { folder, manifest: manifest(layout, folder) }).collect();
    for project in projects {
        let own_manifest = join(&project.root, "package.json");
        let workspace = ancestors(&own_manifest).find(|at| is_workspace(layout, at));
        let is_wanted = |package: &&Package<'_>| {
            let is_built_on_install = package.manifest["scripts"]["prepare"].is_string();
            !package.unbuilt_entries(layout).is_empty()
                && (is_built_on_install || ci_builds(layout, recipe, workspace.unwrap_or_default()))
        };
        let members = workspace.map(|_| members_used_by(layout, project, &packages)).unwrap_or_default();
        let mut inner = Vec::new();
        for (member, script) in members.into_iter().filter(is_wanted).filter_map(|it| Some((it, it.build()?))) {
            if is_within(member.folder, &project.root) {
                let at = shell_line(&[format!("./{}", project.local(member.folder))]);
                inner.push(format!("(cd {at} && export PATH=\"$PWD/node_modules/.bin:$PATH\" && {script})"));
            } else {
                project.prerequisites.push(Prerequisite { folder: member.folder.to_owned(), script });
            }
        }
        let own = packages.iter().find(|it| it.folder == project.root).filter(|it| tests_its_output(layout, it));
        inner.extend(project.build.take().or_else(|| own?.build()));
        project.build = (!inner.is_empty()).then(|| inner.join(" && "));
    }
}

/// Where CI runs the tests without a build, they reach the sources in some other way.
fn ci_builds(layout: &Layout<'_>, recipe: &Recipe, workspace: &str) -> bool {
    let mut routines = recipe.routines.iter().filter(|it| it.calls.iter().any(runs_tests)).peekable();
    let is_unknown = routines.peek().is_none();
    let names_build = |text: &str| ["build", "compile", "tsc"].iter().any(|word| text.contains(word));
    let scripts = manifest(layout, workspace)["scripts"].take();
    let tasks = ["turbo.json", "nx.json"].map(|name| layout.text(&join(workspace, name)).unwrap_or_default());
    let waits_for_build = |text: &String| {
        let tasks: Value = serde_json::from_str(text).unwrap_or_default();
        ["tasks", "pipeline", "targetDefaults"]
            .iter()
            .any(|key| names_build(&tasks[key]["test"]["dependsOn"].to_string()))
    };
    is_unknown
        || routines.flat_map(|it| &it.calls).any(|call| names_build(&call.words.join(" ")))
        || ["pretest", "test", "prepare", "postinstall"].iter().any(|name| names_build(&scripts[name].to_string()))
        || tasks.iter().any(waits_for_build)
}

/// The members that the project's code imports, each after those that it needs.
fn members_used_by<'p, 'l>(
    layout: &Layout<'_>,
    project: &Project,
    packages: &'p [Package<'l>],
) -> Vec<&'p Package<'l>> {
    let inside: Vec<&Package<'_>> = packages.iter().filter(|it| is_within(it.folder, &project.root)).collect();
    let is_declared = |member: &&Package<'_>| {
        inside.iter().any(|own| own.depends_on(member, &["dependencies", "devDependencies", "peerDependencies"]))
    };
    let is_imported = |member: &&Package<'_>| {
        let own = sources_in(layout, &project.root)
            .filter(|path| !is_within(path, member.folder) || member.folder.is_empty());
        own.filter_map(|path| layout.text(path)).any(|text| imports(&text, member.name()))
    };
    let (mut seen, mut ordered) = (BTreeSet::from([project.root.as_str()]), Vec::new());
    let mut pending: Vec<(&Package<'_>, bool)> =
        packages.iter().rev().filter(is_declared).filter(is_imported).map(|it| (it, false)).collect();
    while let Some((member, has_its_needs)) = pending.pop() {
        if has_its_needs {
            ordered.push(member);
        } else if seen.insert(member.folder) {
            pending.push((member, true));
            pending.extend(packages.iter().filter(|it| member.depends_on(it, &["dependencies"])).map(|it| (it, false)));
        }
    }
    ordered
}

/// Whether a test imports the package as its users do, or names the folder that its build fills.
fn tests_its_output(layout: &Layout<'_>, package: &Package<'_>) -> bool {
    let entries = package.unbuilt_entries(layout);
    let is_unbuilt = |at: &&str| layout.paths_in(at).next().is_none();
    let outputs: BTreeSet<&str> =
        entries.iter().filter_map(|it| ancestors(it).take_while(is_unbuilt).last()).map(file_name).collect();
    let uses_output = |path: &str| {
        let text = layout.text(path).unwrap_or_default();
        let to_package = vec![".."; path.matches('/').count() - package.folder.split_terminator('/').count()].join("/");
        let names_package =
            ["", "/"].iter().any(|end| is_quoted(&text, &format!("{to_package}{end}")) && !to_package.is_empty());
        let by_name = package.manifest["exports"].is_object() && imports(&text, package.name());
        names_package || by_name || outputs.iter().any(|output| imports(&text, &format!("{to_package}/{output}")))
    };
    let is_test = |path: &&str| Role::of(path, &PathPolicy::default()) == Role::Test && !path.contains("types");
    !entries.is_empty() && sources_in(layout, package.folder).filter(is_test).any(uses_output)
}

fn sources_in<'l>(layout: &'l Layout<'_>, root: &'l str) -> impl Iterator<Item = &'l str> {
    layout.paths_in(root).filter(|path| Language::of(path) == Some(Language::JavaScript) && !is_foreign(folder(path)))
}

/// The module, or a file inside it.
fn imports(text: &str, module: &str) -> bool {
    is_quoted(text, module) || ['\'', '"'].iter().any(|quote| text.contains(&format!("{quote}{module}/")))
}

fn is_quoted(text: &str, module: &str) -> bool {
    let starts = ["from ", "require(", "import(", "import "];
    starts.iter().any(|start| ['\'', '"'].iter().any(|quote| text.contains(&format!("{start}{quote}{module}{quote}"))))
}
