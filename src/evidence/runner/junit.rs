//! Any command that writes JUnit XML, with Maven and Gradle detected.

use std::path::PathBuf;

use super::{Order, Runner, junit_report, unreported};
use crate::change::path::{ancestors, extension, file_name, folder, join, stem};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::{Exit, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::{Ending, SuiteRun, TestResult};

const MAVEN: &str = "mvn --batch-mode --offline -Dmaven.test.failure.ignore=true \
                     -Dmaven.repo.local=\"${MAVEN_USER_HOME:-$HOME/.m2}/repository\" test";
const GRADLE: &str = "gradle --offline --no-daemon --continue test";
const BUILD_FILES: &[(&str, &str)] = &[("pom.xml", MAVEN), ("build.gradle", GRADLE), ("build.gradle.kts", GRADLE)];

pub struct Junit;

/// The outermost build, which runs its modules.
pub fn detect(layout: &Layout<'_>) -> Vec<Project> {
    let command_at = |at: &str| BUILD_FILES.iter().find(|(name, _)| layout.has(&join(at, name))).map(|it| it.1);
    let is_build = |path: &&str| BUILD_FILES.iter().any(|(name, _)| *name == file_name(path));
    let outermost = |path| ancestors(path).filter_map(|at| Some((at, command_at(at)?))).last();
    let builds: std::collections::BTreeMap<&str, &str> =
        layout.paths().filter(is_build).filter_map(outermost).collect();
    let tested = builds.into_iter().filter(|(root, _)| layout.paths_in(root).any(|path| path.contains("src/test/")));
    let project_of = |(root, command): (&str, &str)| Project {
        command: ["sh", "-c", command].map(str::to_owned).into(),
        ..Project::new(root, RunnerKind::Junit)
    };
    tested.map(project_of).collect()
}

impl Runner for Junit {
    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        if project.command.is_empty() {
            return Ok(SuiteRun::unable("a `junit` project needs a `command` in the policy"));
        }
        let sources = workspace.files_in(&project.root);
        // A report that is there before the run was not written by it.
        reports_in(workspace, project).iter().for_each(|path| workspace.remove(path));
        let canary = order.canary.as_ref().and_then(|name| Some((name, java_canary(workspace, &sources, name)?)));
        if let Some((_, (path, text))) = &canary {
            workspace.write(path, text)?;
        }
        let mut job = order.job(project, &[]).merge_output();
        if let Some(script) = job.words.last_mut().filter(|_| !project.args.is_empty()) {
            *script = format!("{script} {}", shell_line(&project.args));
        }
        let finished = workspace.run(&job)?;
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

    fn reproduce(&self, project: &Project, _: Option<&TestResult>) -> String {
        let script = project.command.last().map_or("", String::as_str);
        format!("{script} {}", shell_line(&project.args)).trim_end().to_owned()
    }

    fn installed_at(&self, session: &Session<'_>, _: &Project) -> Result<Vec<PathBuf>> {
        Ok(session.host()?.tools.path.clone())
    }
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
