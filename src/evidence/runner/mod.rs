//! Test runners: each finds its projects, starts them, and reads their per-test results.

pub mod cargo;
pub mod diagnosis;
mod events;
#[cfg(test)]
mod fuzz;
pub mod go;
pub mod javascript;
mod javascript_reports;
mod junit;
pub mod junit_report;
mod libtest;
mod node_packages;
pub mod pytest;
mod python_packages;
mod scripts;
mod values;

use std::path::PathBuf;

use super::machine::builds::Build;
use super::plan::project::Project;
use super::sandbox::{Exit, Finished, Job};
use super::session::Session;
use super::trees::layout::Layout;
use super::trees::workspace::Workspace;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::model::Check;
use crate::model::results::{Broken, Ending, SuiteRun, TestResult};

pub static DETECTORS: &[fn(&Layout<'_>) -> Vec<Project>] =
    &[pytest::detect, cargo::detect, scripts::detect, go::detect, junit::detect];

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
        };
        files.sort_unstable();
        files.dedup();
        Some(files)
    }
}

pub trait Runner {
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
    match kind {
        RunnerKind::Pytest => &pytest::Pytest,
        RunnerKind::Cargo => &cargo::Cargo,
        RunnerKind::Jest | RunnerKind::Vitest | RunnerKind::Node | RunnerKind::Mocha => &javascript::JavaScript,
        RunnerKind::Go => &go::Go,
        RunnerKind::Junit => &junit::Junit,
    }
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

/// Runs the project's build command, if it has one, and then its tests.
pub fn run(workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
    let started = std::time::Instant::now();
    if !workspace.has(&project.root) {
        return Ok(SuiteRun::default());
    }
    if let Some(script) = &project.build {
        let job = Job::shell(order.check, "build", script).folder(&project.root).merge_output();
        let finished = workspace.run(&job)?;
        if !finished.succeeded() {
            return Ok(unreported(workspace, project, &finished));
        }
    }
    let mut run = of(project.runner).run(workspace, project, order)?;
    run.make_ids_unique();
    run.millis = started.elapsed().as_millis() as u64;
    Ok(run)
}
