//! Any command that writes JUnit XML.

use std::path::PathBuf;

use super::{Order, Runner, junit_report, unreported};
use crate::change::path::{extension, file_name, folder, join, stem};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::{Exit, Job, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{Ending, SuiteRun, TestResult};

pub struct Junit;

impl Runner for Junit {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Junit
    }

    fn language(&self) -> Option<Language> {
        None
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        if project.command.is_empty() {
            return Ok(SuiteRun::unable("a `junit` project needs a `command` in the policy"));
        }
        let mut job = order.job(project, &[]);
        if let Some(script) = job.words.last_mut().filter(|_| !project.args.is_empty()) {
            *script = format!("{script} {}", shell_line(&project.args));
        }
        run(workspace, project, order, job)
    }

    fn reproduce(&self, project: &Project, _: Option<&TestResult>) -> String {
        let script = project.command.last().map_or("", String::as_str);
        format!("{script} {}", shell_line(&project.args)).trim_end().to_owned()
    }

    fn installed_at(&self, session: &Session<'_>, _: &Project) -> Result<Vec<PathBuf>> {
        Ok(session.host()?.tools.path.clone())
    }
}

/// Runs the job, and reads the reports that it writes.
pub fn run(workspace: &Workspace, project: &Project, order: &Order, job: Job) -> Result<SuiteRun> {
    let sources = workspace.files_in(&project.root);
    // A report that is there before the run was not written by it.
    reports_in(workspace, project).iter().for_each(|path| workspace.remove(path));
    let canary = order.canary.as_ref().and_then(|name| Some((name, java_canary(workspace, &sources, name)?)));
    if let Some((_, (path, text))) = &canary {
        workspace.write(path, text)?;
    }
    let finished = workspace.run(&job.merge_output())?;
    let mut run = SuiteRun::default();
    for path in reports_in(workspace, project) {
        let xml = workspace.read_bytes(&path).ok_or_else(|| "it is unreadable or too large".to_owned());
        match xml.and_then(|xml| junit_report::read(&xml, &sources)) {
            Ok(part) => {
                run.tests.extend(part.tests);
                run.broken.extend(part.broken);
            }
            Err(error) => run.ending = Ending::Early { path: String::new(), detail: format!("{path}: {error}") },
        }
    }
    if let Exit::Stopped(cap) = finished.exit {
        run.ending = Ending::Stopped(cap);
    } else if run.is_whole() && (run.tests.is_empty() || (!finished.succeeded() && run.failed().next().is_none())) {
        run = SuiteRun { tests: run.tests, ..unreported(workspace, project, &finished) };
    }
    if let Some((name, (path, _))) = canary {
        workspace.remove(&path);
        run.extract_canary(name);
    }
    Ok(run)
}

/// What the policy names is looked for everywhere.
fn reports_in(workspace: &Workspace, project: &Project) -> Vec<String> {
    let is_named = !project.reports.patterns.is_empty();
    let mut paths = workspace.files_under(&project.root, |name| is_named || name != "node_modules");
    paths.retain(|it| {
        if is_named { project.reports.matches(project.local(it)) } else { is_usual_report(project.local(it)) }
    });
    paths
}

fn is_usual_report(path: &str) -> bool {
    let is_named = file_name(path).starts_with("TEST-") || stem(path).starts_with("junit");
    extension(path) == "xml" && is_named && !path.contains("src/") && !path.starts_with("test")
}

/// A class beside an existing test, for the same version of JUnit.
fn java_canary(workspace: &Workspace, sources: &[String], name: &str) -> Option<(String, String)> {
    sources.iter().filter(|path| path.ends_with("Test.java")).find_map(|path| {
        let text = workspace.read(path)?;
        let mark = ["org.junit.jupiter.api.Test", "org.junit.Test"].into_iter().find(|it| text.contains(it))?;
        let package = text.lines().find(|line| line.starts_with("package ")).unwrap_or_default();
        let test = format!("  @{mark}\n  public void {name}() {{\n    throw new AssertionError();\n  }}\n");
        let class = format!("A{name}Test");
        Some((
            join(folder(path), &format!("{class}.java")),
            format!("{package}\n\npublic class {class} {{\n{test}}}\n"),
        ))
    })
}
