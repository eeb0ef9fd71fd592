//! Test runners: each finds its projects, starts them, and reads their per-test results.

pub mod cargo;
pub mod diagnosis;
mod events;
#[cfg(test)]
mod fuzz;
pub mod go;
mod gradle;
pub mod javascript;
mod junit;
pub mod junit_report;
mod jvm;
mod libtest;
mod maven;
mod nextest;
pub mod python;
mod values;

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::machine::builds::Build;
use super::plan::project::Project;
use super::plan::recipe::{Call, Recipe};
use super::sandbox::{Exit, Finished, Job};
use super::session::Session;
use super::trees::layout::Layout;
use super::trees::workspace::Workspace;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::facts::Language;
use crate::model::results::{Broken, Ending, SuiteRun, TestResult};
use crate::model::{Check, TestId};

pub static RUNNERS: &[&dyn Runner] = &[
    &python::pytest::Pytest,
    &python::unittest::UNITTEST,
    &python::unittest::DJANGO,
    &cargo::Cargo,
    &nextest::Nextest,
    &javascript::jest::JEST,
    &javascript::vitest::VITEST,
    &javascript::mocha::MOCHA,
    &javascript::node::NODE,
    &javascript::bun::BUN,
    &javascript::ava::AVA,
    &javascript::tap::TAP,
    &go::Go,
    &maven::Maven,
    &gradle::Gradle,
    &junit::Junit,
];

/// Which tests to run. A runner may run more than it is asked to, but never fewer.
#[derive(Debug, Clone, Default)]
pub enum Selection {
    /// The project's own choice.
    #[default]
    All,
    /// Those in these files, given from the repository's root. One that holds no tests, or is absent, is ignored.
    Files(Vec<String>),
    /// Like `Files`, even if the project's own list of files leaves them out. For hidden tests.
    Added(Vec<String>),
    /// These, from an earlier run on any tree.
    Tests(Vec<TestResult>),
    /// These tests of the source, each with all its rows.
    Written(Vec<TestId>),
}

#[derive(Debug, Clone)]
pub struct Order {
    pub check: Check,
    pub selection: Selection,
    /// Plant a failing test with this name.
    pub canary: Option<String>,
    /// The changed files. A canary near them costs no extra build.
    pub near: Vec<String>,
    /// Run skipped tests too, where the runner can.
    pub overrides_skips: bool,
    /// A limit below the policy's.
    pub timeout: Option<std::time::Duration>,
}

impl Order {
    pub fn new(check: Check, selection: Selection) -> Self {
        Self { check, selection, canary: None, near: Vec::new(), overrides_skips: false, timeout: None }
    }

    /// The name is random, so that nothing can be written to expect it.
    pub fn with_canary(self, near: &[String]) -> Self {
        let name = std::iter::repeat_with(fastrand::lowercase).take(14).collect();
        Self { canary: Some(name), near: near.to_vec(), ..self }
    }

    /// The same order for all tests of the selected files.
    pub fn for_whole_files(&self) -> Self {
        let files = self.files().map(|files| Selection::Files(files.into_iter().map(str::to_owned).collect()));
        Self { selection: files.unwrap_or_default(), ..self.clone() }
    }

    /// The job that starts the project's runner for this order.
    fn job(&self, project: &Project, usual: &[&str]) -> Job {
        Job { timeout: self.timeout, ..project.job(self.check, usual) }
    }

    /// The files that hold the selected tests. `None` for all.
    pub fn files(&self) -> Option<Vec<&str>> {
        let mut files: Vec<&str> = match &self.selection {
            Selection::All => return None,
            Selection::Files(files) | Selection::Added(files) => files.iter().map(String::as_str).collect(),
            Selection::Tests(tests) => tests.iter().map(|test| test.path.as_str()).collect(),
            Selection::Written(tests) => tests.iter().map(|test| test.path.as_str()).collect(),
        };
        files.sort_unstable();
        files.dedup();
        Some(files)
    }

    /// The file and the name in the source of each selected test. `None` where whole files are selected.
    fn names(&self) -> Option<BTreeSet<(&str, &str)>> {
        match &self.selection {
            Selection::Tests(tests) => Some(tests.iter().map(|it| (it.path.as_str(), it.name.as_str())).collect()),
            Selection::Written(tests) => Some(tests.iter().map(|it| (it.path.as_str(), it.name.as_str())).collect()),
            _ => None,
        }
    }
}

pub trait Runner: Sync {
    fn kind(&self) -> RunnerKind;

    /// `None` for a command that could be testing anything.
    fn language(&self) -> Option<Language>;

    /// Its projects. Where several runners compete for the same files, the first of them detects for all.
    fn detect(&self, _layout: &Layout<'_>, _recipe: &Recipe) -> Vec<Project> {
        Vec::new()
    }

    /// Whether a command of the repository's CI starts it.
    fn is_started_by(&self, _call: &Call) -> bool {
        false
    }

    fn as_javascript(&self) -> Option<&javascript::JavaScript> {
        None
    }

    /// It can be called again on the same workspace, so it removes its canary.
    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun>;

    /// The command with which a user runs one test, or the whole suite, from the project's folder.
    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String;

    /// The files and folders whose times change when the runner or a dependency is installed anew.
    fn installed_at(&self, session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>>;

    /// The build folder that is worth keeping warm.
    fn build(&self, _session: &Session<'_>, _project: &Project) -> Result<Option<Build>> {
        Ok(None)
    }

    /// What the project asks for in `layout`, as text to compare, if both sides must share one installation of it.
    fn shared_dependencies(&self, _layout: &Layout<'_>, _project: &Project) -> String {
        String::new()
    }

    /// Why what is installed is not what the head asks for.
    fn stale_dependencies(&self, _session: &Session<'_>, _project: &Project) -> Result<Option<String>> {
        Ok(None)
    }
}

pub fn of(kind: RunnerKind) -> &'static dyn Runner {
    RUNNERS.iter().copied().find(|runner| runner.kind() == kind).unwrap_or(&junit::Junit)
}

/// What to make of a runner that ended without a report.
fn unreported(workspace: &Workspace, project: &Project, finished: &Finished) -> SuiteRun {
    let cause = diagnosis::of_output(workspace, &project.root, &finished.output());
    let runner = project.runner.name();
    let ending = match finished.exit {
        Exit::Stopped(cap) => Ending::Stopped(cap),
        Exit::Code(0) => Ending::Early { path: String::new(), detail: format!("{runner} exited with 0 and no report") },
        Exit::Code(126 | 127) => Ending::Unable(format!(
            "{runner} cannot be started ({}). Install it, or set `run.setup`",
            finished.output().lines().rfind(|line| !line.is_empty()).unwrap_or_default()
        )),
        Exit::Code(_) => {
            let (path, line) = (cause.path.clone().unwrap_or_default(), cause.line);
            let broken = vec![Broken { path, line, failure: diagnosis::unbuildable(cause) }];
            return SuiteRun { broken, ..SuiteRun::default() };
        }
    };
    SuiteRun { ending, ..SuiteRun::default() }
}

/// Builds what the project needs, unless that is done and its sources are unchanged. Gives a build that failed.
pub fn build(workspace: &Workspace, project: &Project, check: Check) -> Result<Option<Finished>> {
    let others = project.prerequisites.iter().map(|it| (&it.folder, &it.script, Some(project.root.as_str())));
    for (folder, script, unaffected_by) in others.chain(project.build.iter().map(|it| (&project.root, it, None))) {
        if workspace.builds().is_fresh(folder, script) {
            continue;
        }
        let label = if *folder == project.root { "build".to_owned() } else { format!("build {folder}") };
        if let Some(failed) =
            workspace.build(&Job::shell(check, label, script).folder(folder).merge_output(), script)?
        {
            return Ok(Some(failed));
        }
        workspace.builds().note(folder, script, unaffected_by);
    }
    Ok(None)
}

/// Runs the project's builds, if it has any, and then its tests.
pub fn run(workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
    let (started, cpu_before) = (std::time::Instant::now(), workspace.cpu_seconds());
    if !workspace.has(&project.root) {
        return Ok(SuiteRun::default());
    }
    if let Some(failed) = build(workspace, project, order.check)? {
        return Ok(unreported(workspace, project, &failed));
    }
    let mut run = of(project.runner).run(workspace, project, order)?;
    run.make_ids_unique();
    (run.millis, run.cpu_seconds) = (started.elapsed().as_millis() as u64, workspace.cpu_seconds() - cpu_before);
    Ok(run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_runner_that_a_policy_can_name_is_registered() {
        let schema = serde_json::json!(schemars::schema_for!(RunnerKind));
        let choices = schema["oneOf"].as_array().unwrap().iter();
        let names = choices.flat_map(|it| it["enum"].as_array().cloned().unwrap_or_else(|| vec![it["const"].clone()]));
        let kinds: Vec<(RunnerKind, _)> =
            names.map(|name| (serde_json::from_value(name.clone()).unwrap(), name)).collect();
        assert_eq!(kinds.len(), RUNNERS.len());
        for (kind, name) in kinds {
            assert_eq!((of(kind).kind(), name), (kind, kind.name().into()));
        }
    }
}
