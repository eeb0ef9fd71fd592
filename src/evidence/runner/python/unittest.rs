//! unittest, and Django's runner, which is built on it. The project's own command runs, with our plug-in loaded.

use std::path::PathBuf;

use super::{Plugin, reports};
use crate::change::path::{extension, file_name};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::Call;
use crate::evidence::runner::{Order, Runner, unreported};
use crate::evidence::sandbox::{Exit, Job, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{Ending, SuiteRun, TestResult};

const PLUGIN: Plugin = Plugin {
    folder: "unittest",
    module: "patchgate_unittest.py",
    source: include_str!("../plugins/patchgate_unittest.py"),
};

pub static UNITTEST: Unittest = Unittest { kind: RunnerKind::Unittest, usual: &["python3", "-m", "unittest"] };
pub static DJANGO: Unittest = Unittest { kind: RunnerKind::Django, usual: &["python3", "manage.py", "test"] };

pub struct Unittest {
    kind: RunnerKind,
    usual: &'static [&'static str],
}

/// The job that runs the ordered tests of a project with either runner.
pub fn job(workspace: &Workspace, project: &Project, order: &Order) -> Result<Job> {
    let usual = if project.runner == RunnerKind::Django { DJANGO.usual } else { UNITTEST.usual };
    workspace.give("unittest/sitecustomize.py", include_str!("../plugins/sitecustomize.py"))?;
    // The plug-in sees only the tests of its own process.
    let job = order.job(project, usual).args(&project.args).env("DJANGO_TEST_PROCESSES", "1");
    PLUGIN.attach(job.env("PATCHGATE_UNITTEST", "1"), workspace, project, order)
}

impl Runner for Unittest {
    fn kind(&self) -> RunnerKind {
        self.kind
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Python)
    }

    /// Only a script's own text tells which of the two it starts, if either.
    fn is_started_by(&self, call: &Call) -> bool {
        let words: Vec<&str> = call.after(&["python"]).unwrap_or_default().iter().map(String::as_str).collect();
        match (self.kind, words.as_slice()) {
            (RunnerKind::Django, ["-m", "django", "test", ..]) => true,
            (RunnerKind::Django, [script, "test", ..]) => extension(script) == "py" && *script != "setup.py",
            (RunnerKind::Unittest, ["-m", "unittest", ..]) => true,
            (RunnerKind::Unittest, [script, ..]) => extension(script) == "py" && file_name(script).contains("test"),
            _ => false,
        }
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let finished = workspace.run(&job(workspace, project, order)?)?;
        let events = PLUGIN.events(workspace);
        let (has_started, mut run) = reports::read(workspace, project, &events);
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        } else if !has_started {
            run = unreported(workspace, project, &finished);
        }
        super::extract_canary(&mut run, order, &events);
        workspace.compile_installed(order.check, &project.root, &reports::imported_files(&events));
        Ok(run)
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let name = test.into_iter().flat_map(|test| ["-k".to_owned(), test.name.clone()]);
        shell_line(&[project.job_words(self.usual), project.args.clone(), name.collect()].concat())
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
