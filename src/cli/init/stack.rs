//! The projects in a repository, and the command that installs each one's dependencies.

use std::collections::BTreeSet;

use crate::change::path::{folder, join};

const MAX_DEPTH: usize = 2;
const NOT_PROJECTS: &[&str] =
    &["doc", "docs", "example", "examples", "fixtures", "node_modules", "test", "testdata", "tests", "vendor"];
const TEST_GROUPS: &[&str] = &["test", "tests", "testing", "dev"];
const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
];

pub struct Project {
    pub stack: &'static str,
    pub folder: String,
    pub setup: String,
    /// The command and the reports of a runner that the gate does not detect by itself.
    pub junit: Option<(&'static str, &'static str)>,
}

/// The files of one folder.
struct Folder<'a> {
    path: &'a str,
    all: &'a BTreeSet<&'a str>,
    read: &'a dyn Fn(&str) -> Option<String>,
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.all.contains(join(self.path, name).as_str())
    }

    fn project(&self, stack: &'static str, setup: impl Into<String>) -> Project {
        Project { stack, folder: self.path.to_owned(), setup: setup.into(), junit: None }
    }
}

/// A project inside another of its stack is taken for a member of that one's workspace.
pub fn detect(paths: &[String], read: &dyn Fn(&str) -> Option<String>) -> Vec<Project> {
    let all: BTreeSet<&str> = paths.iter().map(String::as_str).collect();
    let may_hold_project = |path: &&str| {
        path.split('/').count() <= MAX_DEPTH
            && path.split('/').all(|it| !it.starts_with('.') && !NOT_PROJECTS.contains(&it))
    };
    let folders: BTreeSet<&str> = all.iter().map(|path| folder(path)).chain([""]).filter(may_hold_project).collect();
    let mut projects: Vec<Project> = Vec::new();
    for path in folders {
        let folder = Folder { path, all: &all, read };
        for found in [python, node, rust, go, jvm].into_iter().filter_map(|detect| detect(&folder)) {
            let holds = |outer: &Project| outer.folder.is_empty() || path.starts_with(&format!("{}/", outer.folder));
            if !projects.iter().any(|outer| outer.stack == found.stack && holds(outer)) {
                projects.push(found);
            }
        }
    }
    let is_python_test = |path: &&str| path.ends_with(".py") && path.contains("test");
    if projects.is_empty() && all.iter().any(is_python_test) {
        projects.push(python_project(&Folder { path: "", all: &all, read }));
    }
    projects
}

fn python(folder: &Folder<'_>) -> Option<Project> {
    let marks = ["pyproject.toml", "setup.py", "pytest.ini", "tox.ini", "requirements.txt"];
    marks.iter().any(|name| folder.has(name)).then(|| python_project(folder))
}

fn python_project(folder: &Folder<'_>) -> Project {
    let text = (folder.read)(&join(folder.path, "pyproject.toml")).unwrap_or_default();
    let manifest = toml::Value::Table(toml::from_str(&text).unwrap_or_default());
    let group_in =
        |table: Option<&toml::Value>| TEST_GROUPS.iter().find(|name| table.is_some_and(|it| it.get(name).is_some()));
    let extra = group_in(manifest.get("project").and_then(|project| project.get("optional-dependencies")));
    let group = group_in(manifest.get("dependency-groups"));
    let option = |flag: &str, name: Option<&&str>| name.map(|name| format!(" --{flag} {name}")).unwrap_or_default();
    let pip = ".venv/bin/pip install -q";
    let install = if folder.has("uv.lock") {
        format!("{pip} uv pytest && .venv/bin/uv sync -q --inexact{}{}", option("extra", extra), option("group", group))
    } else if folder.has("poetry.lock") {
        let poetry = "$HOME/poetry/bin";
        format!(
            "{pip} pytest && python3 -m venv $HOME/poetry && {poetry}/pip install -q poetry && {poetry}/poetry install -q"
        )
    } else {
        let upgrade = if group.is_some() { format!("{pip} -U pip && ") } else { String::new() };
        let is_package =
            folder.has("setup.py") || ["project", "build-system"].iter().any(|it| manifest.get(it).is_some());
        let package = match extra {
            Some(extra) => format!(" -e '.[{extra}]'"),
            None if is_package => " -e .".to_owned(),
            None => String::new(),
        };
        let lists: String = REQUIREMENTS.iter().filter(|it| folder.has(it)).map(|it| format!(" -r {it}")).collect();
        format!("{upgrade}{pip} pytest{package}{}{lists}", option("group", group))
    };
    folder.project("Python", format!("python3 -m venv .venv && {install}"))
}

fn node(folder: &Folder<'_>) -> Option<Project> {
    let by_lock = [
        ("pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile"),
        (".yarnrc.yml", "npx --yes corepack yarn install --immutable"),
        ("yarn.lock", "npx --yes yarn install --frozen-lockfile"),
        ("package-lock.json", "npm ci"),
    ];
    let setup = by_lock.iter().find(|(lock, _)| folder.has(lock)).map_or("npm install", |(_, setup)| setup);
    folder.has("package.json").then(|| folder.project("Node", setup))
}

fn rust(folder: &Folder<'_>) -> Option<Project> {
    folder.has("Cargo.toml").then(|| folder.project("Rust", "cargo fetch"))
}

fn go(folder: &Folder<'_>) -> Option<Project> {
    (folder.has("go.mod") || folder.has("go.work")).then(|| folder.project("Go", "go mod download"))
}

/// Both tools fetch their test plug-ins only when they run tests, so the set-up runs them once.
fn jvm(folder: &Folder<'_>) -> Option<Project> {
    const GRADLE_REPORTS: &str = "**/build/test-results/**/*.xml";
    let (stack, setup, junit) = if folder.has("pom.xml") {
        let junit = ("mvn -B -o test -Dmaven.test.failure.ignore", "**/target/surefire-reports/TEST-*.xml");
        ("Maven", "mvn -B -q test -Dmaven.test.failure.ignore", junit)
    } else if folder.has("gradlew") {
        let setup = "./gradlew --no-daemon testClasses && { ./gradlew --no-daemon test || true; }";
        ("Gradle", setup, ("./gradlew --no-daemon --offline cleanTest test --continue", GRADLE_REPORTS))
    } else {
        return None;
    };
    Some(Project { junit: Some(junit), ..folder.project(stack, setup) })
}
