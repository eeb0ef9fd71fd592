//! The projects in a repository, and the commands that may install each one's dependencies.

mod node;
mod python;

use std::collections::BTreeSet;

use crate::change::path::{folder, is_within, join};
use crate::evidence::plan::recipe::{Call, Recipe, Routine};
use crate::evidence::runner::RUNNERS;
use crate::facts::Language;

const MAX_DEPTH: usize = 2;
const NOT_PROJECTS: &[&str] =
    &["doc", "docs", "example", "examples", "fixtures", "node_modules", "test", "testdata", "tests", "vendor"];

pub struct Project<'r> {
    pub stack: &'static str,
    pub folder: String,
    /// The job or task that tests it.
    pub routine: Option<&'r Routine>,
    /// How that installs, if it says.
    learned: Option<String>,
    /// How projects with such files usually do.
    usual: String,
}

/// The files of one folder.
struct Folder<'a, 'r> {
    path: &'a str,
    all: &'a BTreeSet<&'a str>,
    read: &'a dyn Fn(&str) -> Option<String>,
    recipe: &'r Recipe,
}

impl<'r> Folder<'_, 'r> {
    fn has(&self, name: &str) -> bool {
        self.all.contains(join(self.path, name).as_str())
    }

    fn text(&self, name: &str) -> String {
        (self.read)(&join(self.path, name)).unwrap_or_default()
    }

    /// Of those that test this folder in this language, the one that needs the least from elsewhere.
    fn routine(&self, language: Option<Language>) -> Option<&'r Routine> {
        let is_test = |call: &Call| {
            is_within(&call.folder, self.path)
                && RUNNERS.iter().any(|it| it.language() == language && it.is_started_by(call))
        };
        let own = self.recipe.routines.iter().filter(|routine| routine.calls.iter().any(is_test));
        own.min_by_key(|routine| (!routine.is_workflow, super::steps::needs_own_job(routine)))
    }

    /// What its routine runs here.
    fn calls(&self, language: Language) -> impl Iterator<Item = &'r Call> {
        self.routine(Some(language)).into_iter().flat_map(|it| &it.calls).filter(|call| call.folder == self.path)
    }

    fn project(&self, stack: &'static str, language: Option<Language>, usual: impl Into<String>) -> Project<'r> {
        Project {
            stack,
            folder: self.path.to_owned(),
            routine: self.routine(language),
            learned: None,
            usual: usual.into(),
        }
    }
}

/// A project inside another of its stack is taken for a member of that one's workspace.
pub fn projects<'r>(paths: &[String], read: &dyn Fn(&str) -> Option<String>, recipe: &'r Recipe) -> Vec<Project<'r>> {
    let all: BTreeSet<&str> = paths.iter().map(String::as_str).collect();
    let may_hold_project = |path: &&str| {
        path.split('/').count() <= MAX_DEPTH
            && path.split('/').all(|it| !it.starts_with('.') && !NOT_PROJECTS.contains(&it))
    };
    let folders: BTreeSet<&str> = all.iter().map(|path| folder(path)).chain([""]).filter(may_hold_project).collect();
    let mut projects: Vec<Project<'r>> = Vec::new();
    for path in folders {
        let folder = Folder { path, all: &all, read, recipe };
        for found in [python::detect, node::detect, rust, go, jvm].into_iter().filter_map(|detect| detect(&folder)) {
            let holds =
                |outer: &Project<'_>| outer.folder.is_empty() || path.starts_with(&format!("{}/", outer.folder));
            if !projects.iter().any(|outer| outer.stack == found.stack && holds(outer)) {
                projects.push(found);
            }
        }
    }
    let is_python_test = |path: &&str| path.ends_with(".py") && path.contains("test");
    if projects.is_empty() && all.iter().any(is_python_test) {
        projects.push(python::project(&Folder { path: "", all: &all, read, recipe }));
    }
    projects
}

/// Commands for `run.setup`, the likeliest to work first.
pub fn candidates(projects: &[Project<'_>]) -> Vec<String> {
    let for_all = |prefers_learned: bool| {
        let in_folder = |project: &Project<'_>| {
            let script = project.learned.as_ref().filter(|_| prefers_learned).unwrap_or(&project.usual);
            match shlex::try_quote(&project.folder).ok()? {
                _ if project.folder.is_empty() => Some(script.clone()),
                folder => Some(format!("(cd ./{folder} && {script})")),
            }
        };
        projects.iter().filter_map(in_folder).collect::<Vec<_>>().join(" && ")
    };
    let mut scripts = vec![for_all(true), for_all(false)];
    scripts.dedup();
    scripts.retain(|script| !script.is_empty());
    scripts
}

fn rust<'r>(folder: &Folder<'_, 'r>) -> Option<Project<'r>> {
    folder.has("Cargo.toml").then(|| folder.project("Rust", Some(Language::Rust), "cargo fetch"))
}

fn go<'r>(folder: &Folder<'_, 'r>) -> Option<Project<'r>> {
    (folder.has("go.mod") || folder.has("go.work")).then(|| folder.project("Go", Some(Language::Go), "go mod download"))
}

/// Both tools fetch their test plug-ins only when they run tests, so the set-up runs them once.
fn jvm<'r>(folder: &Folder<'_, 'r>) -> Option<Project<'r>> {
    if folder.has("pom.xml") {
        return Some(folder.project("Maven", None, "mvn -B -q test -Dmaven.test.failure.ignore"));
    }
    let gradle = if folder.has("gradlew") { "./gradlew --no-daemon" } else { "gradle --no-daemon" };
    let is_build = ["gradlew", "build.gradle", "build.gradle.kts"].iter().any(|name| folder.has(name));
    is_build.then(|| folder.project("Gradle", None, format!("{gradle} testClasses && {{ {gradle} test || true; }}")))
}
