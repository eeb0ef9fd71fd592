//! pytest, which runs unittest's tests too.

use std::path::PathBuf;

use super::unittest::UNITTEST;
use super::{Plugin, is_test_file, reports};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{Call, Recipe};
use crate::evidence::runner::{Order, Runner, Selection, diagnosis, unreported};
use crate::evidence::sandbox::{Exit, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{Ending, SuiteRun, TestResult};

const PLUGIN: Plugin =
    Plugin { folder: "pytest", module: "patchgate_pytest.py", source: include_str!("../plugins/patchgate_pytest.py") };
const USUAL: &[&str] = &["python3", "-m", "pytest"];

pub struct Pytest;

impl Runner for Pytest {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Pytest
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Python)
    }

    fn detect(&self, layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
        super::detect::projects(layout, recipe)
    }

    fn is_started_by(&self, call: &Call) -> bool {
        call.after(&["pytest"]).is_some()
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let mut job = order.job(project, USUAL).args(["-p", "patchgate_pytest"]).args(&project.args).args([
            "--maxfail=0",
            "--continue-on-collection-errors",
            "--tb=short",
            "--color=no",
        ]);
        if let Selection::Added(files) = &order.selection {
            job = job.args(files.iter().filter(|path| is_test_file(path)).map(|path| workspace.inside(path)));
        }
        let finished = workspace.run(&PLUGIN.attach(job, workspace, project, order)?)?;
        let events = PLUGIN.events(workspace);
        let (has_started, mut run) = reports::read(workspace, project, &events);
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        } else if let Some((python, _)) =
            finished.stdout.split_once(": No module named pytest").filter(|_| !has_started)
        {
            return without_pytest(workspace, project, order, python.lines().last().unwrap_or_default());
        } else if finished.stdout.contains("'minversion' requires pytest") && run.tests.is_empty() {
            run = SuiteRun::unable("pytest is older than the project's `minversion`. Upgrade it, or set `run.setup`");
        } else if !has_started || (run.tests.is_empty() && matches!(finished.exit, Exit::Code(3 | 4))) {
            run = unreported(workspace, project, &finished);
            for broken in &mut run.broken {
                if let Some(reason) = finished.stdout.lines().rev().find_map(|line| line.strip_prefix("E ")) {
                    let place = reports::frames(workspace, project, &finished.stdout).pop();
                    broken.failure = diagnosis::unbuildable(diagnosis::failure(reason, place).cause);
                }
            }
        }
        super::extract_canary(&mut run, order, &events);
        workspace.compile_installed(order.check, &project.root, &reports::imported_files(&events));
        Ok(run)
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let id = test.map(|test| project.local(&test.id).to_owned());
        shell_line(&[project.job_words(USUAL), project.args.clone(), id.into_iter().collect()].concat())
    }

    fn installed_at(&self, session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>> {
        super::installed_at(session, project)
    }

    fn shared_dependencies(&self, layout: &Layout<'_>, project: &Project) -> String {
        super::packages::wanted(layout, project)
    }

    fn stale_dependencies(&self, session: &Session<'_>, project: &Project) -> Result<Option<String>> {
        super::stale_dependencies(session, project)
    }
}

/// A suite that is all unittest's needs nothing installed.
fn without_pytest(workspace: &Workspace, project: &Project, order: &Order, python: &str) -> Result<SuiteRun> {
    match super::detect::as_unittest(workspace, project) {
        Some(project) => {
            let remark = Some("with unittest, since pytest is not installed".to_owned());
            Ok(SuiteRun { remark, ..UNITTEST.run(workspace, &project, order)? })
        }
        None => Ok(SuiteRun::unable(format!(
            "pytest is not installed for {python}. Install it there, activate another virtualenv, or set `run.setup`"
        ))),
    }
}
