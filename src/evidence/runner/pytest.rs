//! pytest, and unittest through it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::diagnosis::{self, pattern};
use super::{Order, Runner, Selection, events, python_packages, unreported};
use crate::change::path::{ancestors, extension, file_name, folder, is_within, join, stem};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::{Exit, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::files;
use crate::evidence::trees::installed::site_packages;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::{Broken, Ending, Outcome, SuiteRun, TestResult};

const PLUGIN: &str = include_str!("plugins/patchgate_pytest.py");
const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini"];
const USUAL: &[&str] = &["python3", "-m", "pytest"];

static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^(?:E\s+File ")?(\S+?\.\w+)(?::|", line )(\d+)"#));

pub struct Pytest;

fn is_test_file(path: &str) -> bool {
    let stem = stem(path);
    extension(path) == "py" && (stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests")
}

pub fn detect(layout: &Layout<'_>) -> Vec<Project> {
    let is_root = |folder: &&str| {
        MANIFESTS.iter().any(|name| layout.has(&join(folder, name)))
            && !crate::evidence::plan::project::is_sample(folder)
    };
    let is_configured = |path: &&str| {
        MANIFESTS.contains(&file_name(path))
            && layout
                .text(path)
                .is_some_and(|text| ["python_files", "testpaths", "--doctest-"].iter().any(|key| text.contains(key)))
    };
    let evidence = layout.paths().filter(|path| is_test_file(path) || is_configured(path));
    let evidence = evidence.filter(|path| !crate::evidence::plan::project::is_foreign(folder(path)));
    let roots: BTreeSet<&str> = evidence.map(|path| ancestors(path).find(is_root).unwrap_or("")).collect();
    let project_at = |root: &&str| {
        let mut project = Project::new(root, RunnerKind::Pytest);
        let nested = roots.iter().filter(|other| *other != root && is_within(other, root));
        project.args = nested.map(|other| format!("--ignore={}", project.local(other))).collect();
        project
    };
    roots.iter().map(project_at).collect()
}

impl Runner for Pytest {
    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let inside = |path: &str| workspace.inside(path);
        let tests = match &order.selection {
            Selection::Tests(tests) => Some(tests.iter().map(|it| inside(&it.path) + "::" + after_file(&it.id))),
            _ => None,
        };
        let changed = order.near.iter().filter(|path| extension(path) == "py" && !is_test_file(path));
        let instructions = json!({
            "results": workspace.exchange_inside("pytest/results"),
            "tree": inside(""),
            "files": order.files().map(|files| files.into_iter().map(inside).collect::<Vec<_>>()),
            "tests": tests.map(Iterator::collect::<Vec<_>>),
            "changed": changed.map(|path| inside(path)).collect::<Vec<_>>(),
            "canary": order.canary,
            "overrides_skips": order.overrides_skips,
            "serial": workspace.policy().serial,
        });
        workspace.give("pytest/order.json", instructions.to_string())?;
        workspace.give("pytest/patchgate_pytest.py", PLUGIN)?;
        let mut job = order
            .job(project, USUAL)
            .args(["-p", "patchgate_pytest"])
            .args(&project.args)
            .args(["--maxfail=0", "--continue-on-collection-errors", "--tb=short", "--color=no"])
            .env("PYTHONPATH", import_path(workspace, project))
            // Rows that come from a set must have the same ids on both sides.
            .env("PYTHONHASHSEED", "0")
            .merge_output();
        if let Selection::Added(files) = &order.selection {
            job = job.args(files.iter().filter(|path| is_test_file(path)).map(|path| inside(path)));
        }
        let finished = workspace.run(&job)?;
        let events = workspace.take("pytest/results").unwrap_or_default();
        let (has_started, mut run) = read(workspace, project, &events);
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        } else if finished.stdout.contains("No module named pytest") && !has_started {
            run = SuiteRun::unable("pytest is not installed. Activate the project's virtualenv, or set `run.setup`");
        } else if finished.stdout.contains("'minversion' requires pytest") && run.tests.is_empty() {
            run = SuiteRun::unable("pytest is older than the project's `minversion`. Upgrade it, or set `run.setup`");
        } else if !has_started || (run.tests.is_empty() && matches!(finished.exit, Exit::Code(3 | 4))) {
            run = unreported(workspace, project, &finished);
            for broken in &mut run.broken {
                if let Some(reason) = finished.stdout.lines().rev().find_map(|line| line.strip_prefix("E ")) {
                    let place = frames(workspace, project, &finished.stdout).pop();
                    broken.failure = diagnosis::unbuildable(diagnosis::failure(reason, place).cause);
                }
            }
        }
        if let Some(name) = order.canary.as_ref().filter(|name| events.contains(*name) || !events.contains(PLANTED)) {
            run.extract_canary(name);
        }
        Ok(run)
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let id = test.map(|test| project.local(&test.id).to_owned());
        shell_line(&[project.job_words(USUAL), project.args.clone(), id.into_iter().collect()].concat())
    }

    fn installed_at(&self, session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>> {
        let (host, installed) = (session.host()?, &session.environment()?.installed);
        let own = installed.virtualenv_for(&project.root).map(|path| installed.source.join(path));
        let outside = || host.outside_virtualenv(&project.root).cloned();
        let on_path = || Some(host.tools.which("python3")?.parent()?.parent()?.to_owned());
        let Some(prefix) = own.or_else(outside).or_else(on_path) else { return Ok(Vec::new()) };
        // A version manager's shim stands for whichever installation it chooses.
        let prefixes = files::list(&prefix.join("versions")).into_iter().chain([prefix]);
        let extensions = installed.generated.iter().map(|path| installed.source.join(path));
        Ok(prefixes.flat_map(|prefix| site_packages(&prefix)).chain(extensions).collect())
    }

    fn shared_dependencies(&self, layout: &Layout<'_>, project: &Project) -> String {
        python_packages::wanted(layout, project)
    }

    fn stale_dependencies(&self, session: &Session<'_>, project: &Project) -> Result<Option<String>> {
        python_packages::stale(session, project, &self.installed_at(session, project)?)
    }
}

/// The plug-in has been through collection, so a canary that is absent had no module to stand in.
const PLANTED: &str = "\"collected\"";

/// A `src` layout comes first, so that a copy which was installed without `-e` is not the one tested.
pub fn import_path(workspace: &Workspace, project: &Project) -> String {
    let source = join(&project.root, "src");
    let is_package = |folder: &Path| workspace.has(&format!("{source}/{}/__init__.py", files::name(folder)));
    let has_packages = !workspace.has(&join(&source, "__init__.py"))
        && files::list(&workspace.root().join(&source)).iter().any(|folder| is_package(folder));
    let own = workspace.policy().env.get("PYTHONPATH").cloned();
    let folders = [Some(workspace.exchange_inside("pytest")), own, has_packages.then(|| workspace.inside(&source))];
    folders.into_iter().flatten().collect::<Vec<_>>().join(":")
}

fn after_file(id: &str) -> &str {
    id.split_once("::").map_or("", |(_, rest)| rest)
}

/// The repository's own lines in a traceback, outermost first.
fn frames(workspace: &Workspace, project: &Project, trace: &str) -> Vec<(String, u32)> {
    let place = |found: regex::Captures<'_>| {
        diagnosis::place_in(workspace, &project.root, &format!("{}:{}", &found[1], &found[2]))
    };
    FRAME.captures_iter(trace).filter_map(place).collect()
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Event {
    event: String,
    id: String,
    ids: Vec<String>,
    line: Option<u32>,
    message: String,
    trace: String,
    expected: String,
    actual: String,
}

/// Whether pytest got as far as its plug-ins, and what they reported.
pub(super) fn read(workspace: &Workspace, project: &Project, events: &str) -> (bool, SuiteRun) {
    let mut reader = Reader { workspace, project, root: project.root.clone(), run: SuiteRun::default() };
    (reader.read(events), reader.run)
}

struct Reader<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
    /// The folder that pytest's ids start from.
    root: String,
    run: SuiteRun,
}

impl Reader<'_> {
    /// Whether pytest got as far as its plug-ins.
    fn read(&mut self, report: &str) -> bool {
        let (mut has_started, mut has_finished, mut foreign) = (false, false, None);
        let (mut collected, mut positions) = (Vec::new(), HashMap::<String, usize>::new());
        let (events, ending) = events::parse_lines::<Event>(report);
        self.run.ending = ending;
        for event in events {
            let outcome = match event.event.as_str() {
                "passed" => Outcome::Passed,
                "skipped" => Outcome::Skipped(event.message),
                "failed" => {
                    let place = frames(self.workspace, self.project, &event.trace).pop();
                    Outcome::Failed(diagnosis::failure(&event.message, place).comparing(&event.expected, &event.actual))
                }
                other => {
                    match other {
                        "started" => {
                            has_started = true;
                            self.root = self.workspace.relative("", &event.id).unwrap_or_default();
                        }
                        "finished" => has_finished = true,
                        "collected" => collected = event.ids,
                        "foreign" => foreign = Some(event.id),
                        "broken" => self.add_broken(&event),
                        _ => {}
                    }
                    continue;
                }
            };
            // Set-up, subtests and tear-down report under one id, and any failure among them is the test's.
            match positions.get(&event.id).and_then(|&index| self.run.tests.get_mut(index)) {
                Some(earlier) if earlier.failure().is_none() => earlier.outcome = outcome,
                Some(_) => {}
                None => {
                    let result = self.result(&event.id, event.line, outcome);
                    positions.insert(event.id, self.run.tests.len());
                    self.run.tests.push(result);
                }
            }
        }
        let missing: Vec<&String> = collected.iter().filter(|id| !positions.contains_key(*id)).collect();
        if let Some(first) = missing.first().map(|id| self.result(id, None, Outcome::Passed)) {
            let detail = format!("pytest ended at {}, before it had run all that it collected", first.id);
            self.run.ending = Ending::Early { path: first.path, detail };
        } else if !has_finished {
            self.run.ending = Ending::Early { path: String::new(), detail: "pytest did not finish".to_owned() };
        } else if let Some(loaded) = foreign {
            self.run.ending = Ending::Unable(format!(
                "the tests import {loaded}, not the changed code. Install the project with `pip install -e`"
            ));
        }
        has_started
    }

    fn add_broken(&mut self, event: &Event) {
        let path = join(&self.root, event.id.split("::").next().unwrap_or_default());
        let mut frames = frames(self.workspace, self.project, &event.trace);
        let line = frames.iter().find(|(file, _)| *file == path).map(|(_, line)| *line);
        let failure = diagnosis::unbuildable(diagnosis::failure(&event.message, frames.pop()).cause);
        if !self.run.broken.iter().any(|broken| broken.path == path) {
            self.run.broken.push(Broken { path, line, failure });
        }
    }

    fn result(&self, id: &str, line: Option<u32>, outcome: Outcome) -> TestResult {
        let path = join(&self.root, id.split("::").next().unwrap_or_default());
        let without_row = after_file(id).split('[').next().unwrap_or_default();
        let mut suite: Vec<String> = without_row.split("::").map(str::to_owned).collect();
        let name = suite.pop().unwrap_or_default();
        TestResult { id: format!("{path}::{}", after_file(id)), path, suite, name, line, outcome, written: None }
    }
}
