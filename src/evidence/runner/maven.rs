//! Maven, with Surefire's reports.

use std::path::PathBuf;

use super::{Order, Runner, junit, jvm};
use crate::change::path::{join, stem};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{Call, Recipe};
use crate::evidence::sandbox::shell_line;
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::results::{SuiteRun, TestResult};

const OPTIONS: &[&str] = &[
    "--batch-mode",
    "-Dmaven.test.failure.ignore=true",
    "-Dsurefire.skipAfterFailureCount=0",
    // A module may hold none of the selected tests.
    "-Dsurefire.failIfNoSpecifiedTests=false",
    "-DfailIfNoTests=false",
    // The sandbox lacks the user's settings, and Maven would not use what it downloaded through their mirror.
    "-Daether.enhancedLocalRepository.trackingFilename=untracked",
];

pub struct Maven;

impl Runner for Maven {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Maven
    }

    fn language(&self) -> Option<Language> {
        None
    }

    fn detect(&self, layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
        jvm::detect(self, jvm::MAVEN_BUILDS, layout, recipe)
    }

    fn is_started_by(&self, call: &Call) -> bool {
        jvm::is_test_call(call, &["mvn", "mvnw"], &["test", "package", "verify", "install"])
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let needs_wrapper = workspace.has(&join(&project.root, "mvnw")) && !workspace.has_program("mvn");
        let downloads =
            workspace.variable("MAVEN_USER_HOME").map(|home| format!("-Dmaven.repo.local={home}/repository"));
        let mut job = order
            .job(project, &[if needs_wrapper { "./mvnw" } else { "mvn" }])
            .args(OPTIONS.iter().copied())
            .args((!workspace.policy().network).then_some("--offline"))
            .args(downloads)
            .args(&project.args);
        if let Some(selected) = jvm::selected(order) {
            if selected.is_empty() {
                return Ok(SuiteRun::default());
            }
            // The stars take in nested classes and rows.
            let pattern = |(class, method): (&str, Option<&str>)| {
                method.map_or(format!("{class}*"), |it| format!("{class}*#{it}*"))
            };
            job = job.args([format!("-Dtest={}", selected.into_iter().map(pattern).collect::<Vec<_>>().join(","))]);
        }
        junit::run(workspace, project, order, job.args(["test"]))
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let choice = test.filter(|it| !it.path.is_empty()).map(|it| format!("-Dtest={}#{}", stem(&it.path), it.name));
        shell_line(
            &[project.job_words(&["mvn"]), project.args.clone(), Vec::from_iter(choice), vec!["test".to_owned()]]
                .concat(),
        )
    }

    fn installed_at(&self, session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>> {
        junit::Junit.installed_at(session, project)
    }
}
