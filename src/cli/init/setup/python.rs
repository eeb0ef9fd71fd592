//! Installing a Python project into `.venv`.

use super::{Folder, Project};
use crate::evidence::plan::recipe::Call;
use crate::evidence::sandbox::shell_line;
use crate::facts::Language;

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
/// What CI installs to start its tests or to report on them. The gate does both itself.
const TOOLS: &[&str] =
    &["tox", "nox", "pip", "wheel", "virtualenv", "uv", "poetry", "hatch", "codecov", "coveralls", "build", "twine"];
const VIRTUALENV: &str = "python3 -m venv .venv";
const PIP: &str = ".venv/bin/pip install -q";

pub fn detect<'r>(folder: &Folder<'_, 'r>) -> Option<Project<'r>> {
    let marks = ["pyproject.toml", "setup.py", "pytest.ini", "tox.ini", "requirements.txt"];
    marks.iter().any(|name| folder.has(name)).then(|| project(folder))
}

pub fn project<'r>(folder: &Folder<'_, 'r>) -> Project<'r> {
    let manifest = toml::Value::Table(toml::from_str(&folder.text("pyproject.toml")).unwrap_or_default());
    let is_package = folder.has("setup.py") || ["project", "build-system"].iter().any(|it| manifest.get(it).is_some());
    let project = folder.project(
        "Python",
        Some(Language::Python),
        format!("{VIRTUALENV} && {}", usual(folder, &manifest, is_package)),
    );
    Project { learned: learned(folder, is_package).map(|install| format!("{VIRTUALENV} && {install}")), ..project }
}

fn usual(folder: &Folder<'_, '_>, manifest: &toml::Value, is_package: bool) -> String {
    let group_in =
        |table: Option<&toml::Value>| TEST_GROUPS.iter().find(|name| table.is_some_and(|it| it.get(name).is_some()));
    let extra = group_in(manifest.get("project").and_then(|project| project.get("optional-dependencies")));
    let group = group_in(manifest.get("dependency-groups"));
    let option = |flag: &str, name: Option<&&str>| name.map(|name| format!(" --{flag} {name}")).unwrap_or_default();
    if folder.has("uv.lock") {
        format!("{PIP} uv pytest && .venv/bin/uv sync -q --inexact{}{}", option("extra", extra), option("group", group))
    } else if folder.has("poetry.lock") {
        let poetry = "$HOME/poetry/bin";
        format!(
            "{PIP} pytest && python3 -m venv $HOME/poetry && {poetry}/pip install -q poetry && {poetry}/poetry install -q"
        )
    } else {
        let upgrade = if group.is_some() { format!("{PIP} -U pip && ") } else { String::new() };
        let package = match extra {
            Some(extra) => format!(" -e '.[{extra}]'"),
            None if is_package => " -e .".to_owned(),
            None => String::new(),
        };
        let lists: String = REQUIREMENTS.iter().filter(|it| folder.has(it)).map(|it| format!(" -r {it}")).collect();
        format!("{upgrade}{PIP} pytest{package}{}{lists}", option("group", group))
    }
}

fn learned(folder: &Folder<'_, '_>, is_package: bool) -> Option<String> {
    let calls = || folder.calls(Language::Python);
    let by_uv = |call: &&Call| call.after(&["uv", "sync"]).or(call.after(&["uv", "run"])).is_some();
    let by_pip =
        |call: &Call| call.after(&["pip", "install"]).or(call.after(&["uv", "pip", "install"])).map(requirements);
    let mut wanted: Vec<Vec<String>> = Vec::new();
    for requirement in calls().filter_map(by_pip).flatten() {
        wanted.extend((!wanted.contains(&requirement)).then_some(requirement));
    }
    let has_own_list = !wanted.is_empty();
    let needs_pytest =
        calls().any(|call| call.after(&["pytest"]).is_some()) && !wanted.concat().contains(&"pytest".to_owned());
    wanted.extend(needs_pytest.then(|| vec!["pytest".to_owned()]));
    if calls().any(|call| by_uv(&call)) && folder.has("pyproject.toml") {
        let choices =
            |call: &Call| call.options(&["--all-extras", "--all-groups", "--all-packages"], &["--group", "--extra"]);
        let choices: Vec<String> = calls().filter(by_uv).flat_map(choices).collect();
        let pip = if wanted.concat().iter().any(|it| it.starts_with("--group")) {
            format!("{PIP} -U pip && {PIP}")
        } else {
            PIP.to_owned()
        };
        let words = [vec!["uv".to_owned()], wanted.concat()].concat();
        return Some(
            format!("{pip} {} && .venv/bin/uv sync -q --inexact {}", shell_line(&words), shell_line(&choices))
                .trim_end()
                .to_owned(),
        );
    }
    let installs_itself = wanted.iter().any(|words| words.first().is_some_and(|it| it == "-e"));
    wanted.extend((is_package && !installs_itself).then(|| vec!["-e".to_owned(), ".".to_owned()]));
    // Dependency groups need a recent pip.
    let upgrade = if wanted.concat().iter().any(|it| it.starts_with("--group")) {
        format!("{PIP} -U pip && ")
    } else {
        String::new()
    };
    (has_own_list && !folder.has("poetry.lock")).then(|| format!("{upgrade}{PIP} {}", shell_line(&wanted.concat())))
}

/// What the arguments of `pip install` ask for. The repository's own packages become editable, so that the tests see
/// each tree's code.
fn requirements(arguments: &[String]) -> Vec<Vec<String>> {
    let (mut found, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        let name = word.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
        let is_built_here = word.contains('*') && word.contains('/') || word.ends_with(".whl");
        match word.as_str() {
            "-r" | "--requirement" | "-c" | "--constraint" | "--group" => {
                found.extend(words.next().map(|it| vec![word.clone(), it.clone()]))
            }
            "--python" | "-p" | "--index-url" | "-i" | "--find-links" | "-f" | "--upgrade-strategy"
            | "--only-binary" | "--no-binary" => drop(words.next()),
            _ if word.starts_with("--group=") || word.starts_with("-r") => found.push(vec![word.clone()]),
            _ if word.starts_with('.') && !is_built_here => found.push(vec!["-e".to_owned(), word.clone()]),
            _ if word.starts_with('-') || word.is_empty() || is_built_here || TOOLS.contains(&name) => {}
            _ => found.push(vec![word.clone()]),
        }
    }
    found.retain(|words| !words.concat().contains('$'));
    found
}
