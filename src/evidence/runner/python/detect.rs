//! Finds Python projects, and which runner each one uses.

use std::collections::BTreeSet;

use super::is_test_file;
use super::pytest::Pytest;
use super::unittest::{DJANGO, UNITTEST};
use crate::change::path::{ancestors, extension, file_name, folder, is_within, join};
use crate::config::run::RunnerKind;
use crate::evidence::plan::project::{Project, is_foreign, is_sample};
use crate::evidence::plan::recipe::{self, Call, Recipe};
use crate::evidence::runner::Runner;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini"];
/// pytest's options that choose tests or say how to load them. Others may need a plug-in that is not installed.
const PYTEST_FLAGS: &[&str] = &["--doctest-modules", "--nomigrations", "--no-migrations"];
const PYTEST_OPTIONS: &[&str] = &[
    "-m",
    "-k",
    "-c",
    "-o",
    "--ignore",
    "--ignore-glob",
    "--deselect",
    "--ds",
    "--import-mode",
    "--doctest-glob",
    "--asyncio-mode",
];
/// Options of unittest and Django that would cut the run short or change its order.
const SPOILERS: &[&str] = &["--parallel", "--failfast", "-f", "--shuffle", "--keepdb", "--pdb"];

pub fn projects(layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
    let is_root = |at: &&str| MANIFESTS.iter().any(|name| layout.has(&join(at, name))) && !is_sample(at);
    let root_of = |path: &str| ancestors(path).find(is_root).unwrap_or("").to_owned();
    let is_configured = |path: &&str| {
        let chooses_tests =
            |text: String| ["python_files", "testpaths", "--doctest-"].iter().any(|it| text.contains(it));
        MANIFESTS.contains(&file_name(path)) && layout.text(path).is_some_and(chooses_tests)
    };
    let evidence = layout.paths().filter(|path| is_test_file(path) || is_configured(path));
    let mut roots: BTreeSet<String> = evidence.filter(|path| !is_foreign(folder(path))).map(root_of).collect();
    let root_of_call = |call: &Call| root_of(&join(&call.folder, "tests"));
    let calls = recipe.calls(|call| runner_of(layout, call).is_some());
    roots.extend(calls.iter().map(|call| root_of_call(call)).filter(|root| is_root(&root.as_str())));

    let project_at = |root: &String| {
        let with = |kind| -> Vec<&Call> {
            calls
                .iter()
                .copied()
                .filter(|call| root_of_call(call) == *root && runner_of(layout, call) == Some(kind))
                .collect()
        };
        let by_pytest = with(RunnerKind::Pytest);
        let by_ci =
            || [RunnerKind::Django, RunnerKind::Unittest].into_iter().find_map(|it| started_by(root, it, &with(it)));
        let other = by_pytest.is_empty().then(|| by_ci().or_else(|| usual_django(layout, root))).flatten();
        other.unwrap_or_else(|| {
            let mut project = pytest_started_by(layout, root, &by_pytest);
            let nested = roots.iter().filter(|other| *other != root && is_within(other, root));
            let ignored: Vec<String> = nested.map(|other| format!("--ignore={}", project.local(other))).collect();
            project.args.extend(ignored);
            project
        })
    };
    roots.iter().map(project_at).collect()
}

fn runner_of(layout: &Layout<'_>, call: &Call) -> Option<RunnerKind> {
    if Pytest.is_started_by(call) {
        return Some(RunnerKind::Pytest);
    }
    let runner = [&DJANGO, &UNITTEST].into_iter().find(|runner| runner.is_started_by(call))?;
    match call.words.get(1).filter(|script| extension(script) == "py") {
        Some(script) => runner_in(&layout.text(&join(&call.folder, script))?),
        None => Some(runner.kind()),
    }
}

/// The runner that a script starts, if its results can be had through unittest.
fn runner_in(script: &str) -> Option<RunnerKind> {
    let known = [("django", RunnerKind::Django), ("unittest", RunnerKind::Unittest)];
    known.into_iter().find(|(module, _)| script.contains(module) && !script.contains("pytest")).map(|(_, kind)| kind)
}

fn pytest_started_by(layout: &Layout<'_>, root: &str, calls: &[&Call]) -> Project {
    let choice = |call: &Call| {
        let options = call.options(PYTEST_FLAGS, PYTEST_OPTIONS);
        let holds_tests = |word: &String| layout.paths_in(&join(root, word)).any(is_test_file);
        let takes_value =
            |word: &String| PYTEST_OPTIONS.contains(&word.as_str()) || word.starts_with("--cov") && !word.contains('=');
        let paths = call.words.windows(2).filter(|pair| !takes_value(&pair[0]) && holds_tests(&pair[1]));
        let paths: Vec<String> = paths.map(|pair| pair[1].clone()).collect();
        if call.folder == root { [options, paths].concat() } else { Vec::new() }
    };
    let (args, env) = (recipe::agreed_arguments(calls, choice), recipe::shared_variables(calls));
    Project { args, env, ..Project::new(root, RunnerKind::Pytest) }
}

/// Where CI starts it in several ways, the words that they share run the whole suite.
fn started_by(root: &str, kind: RunnerKind, calls: &[&Call]) -> Option<Project> {
    let first = calls.iter().min_by_key(|call| call.words.len())?;
    let is_alike = |call: &&&Call| call.folder == first.folder && call.words.get(1) == first.words.get(1);
    let is_shared = |word: &String| calls.iter().filter(is_alike).all(|call| call.words.contains(word));
    let (mut kept, mut words) = (Vec::new(), first.words.iter().skip(1).peekable());
    while let Some(word) = words.next() {
        let is_option = word.starts_with('-') && !word.contains('=');
        let is_value_lost =
            |next: &&String| is_option && (!is_shared(next) || next.contains('$') || next.starts_with("xmlrunner"));
        if SPOILERS.contains(&word.split('=').next().unwrap_or(word)) {
            words.next_if(|value| is_option && (*value == "auto" || value.parse::<u32>().is_ok()));
        } else if words.next_if(is_value_lost).is_none() && is_shared(word) && !word.contains('$') {
            kept.push(word.clone());
        }
    }
    let project = Project { env: recipe::shared_variables(calls), ..Project::new(root, kind) };
    Some(started_in(&first.folder, kept, project))
}

/// `words` are Python's arguments.
fn started_in(at: &str, words: Vec<String>, project: Project) -> Project {
    let enter = if at == project.root { Vec::new() } else { vec!["env", "-C", project.local(at)] };
    let command = enter.into_iter().chain(["python3"]).map(str::to_owned).chain(words).collect();
    Project { command, ..project }
}

/// Django's runner, where the project has a script that starts it and no word of pytest.
fn usual_django(layout: &Layout<'_>, root: &str) -> Option<Project> {
    let is_near = |path: &&str| [folder(path), folder(folder(path))].contains(&root);
    let near: Vec<&str> = layout.paths_in(root).filter(is_near).collect();
    let names_pytest = |path: &&str| {
        let is_list =
            path.contains("requirements") || MANIFESTS.contains(&file_name(path)) || path.ends_with("Pipfile");
        file_name(path) == "conftest.py" || is_list && layout.text(path).is_some_and(|text| text.contains("pytest"))
    };
    let starts_django = |path: &&&str| {
        matches!(file_name(path), "manage.py" | "runtests.py")
            && !is_foreign(folder(path))
            && layout.text(path).and_then(|text| runner_in(&text)) == Some(RunnerKind::Django)
    };
    let script = near
        .iter()
        .filter(starts_django)
        .min_by_key(|path| (path.matches('/').count(), path.ends_with("manage.py")))?;
    let words = [file_name(script)].into_iter().chain(script.ends_with("manage.py").then_some("test"));
    let project =
        started_in(folder(script), words.map(str::to_owned).collect(), Project::new(root, RunnerKind::Django));
    (!near.iter().any(names_pytest)).then_some(project)
}

/// The same tests with unittest's own runner, if its search would find every one of them.
pub fn as_unittest(workspace: &Workspace, project: &Project) -> Option<Project> {
    let tests: Vec<String> = workspace.files_in(&project.root).into_iter().filter(|path| is_test_file(path)).collect();
    let is_package = |at: &&str| workspace.has(&join(at, "__init__.py"));
    // The search starts in a folder, and enters only packages.
    let start_for =
        |path: &String| ancestors(path).find(|at| *at == project.root || !is_package(at)).map(str::to_owned);
    let start = start_for(tests.first()?)?;
    let is_found = |path: &String| {
        let is_unittests = |text: String| {
            let has_function =
                text.lines().any(|line| line.starts_with("def test") || line.starts_with("async def test"));
            let has_plain_class = text.lines().any(|line| line.starts_with("class Test") && !line.contains('('));
            text.contains("class ") && !text.contains("pytest") && !has_function && !has_plain_class
        };
        file_name(path).starts_with("test")
            && start_for(path).as_ref() == Some(&start)
            && workspace.read(path).is_some_and(is_unittests)
    };
    let args = ["discover".to_owned(), "-s".to_owned(), format!("./{}", project.local(&start))].into();
    let is_plain = project.command.is_empty() && tests.iter().all(is_found);
    is_plain.then(|| Project { runner: RunnerKind::Unittest, args, ..project.clone() })
}
