//! Gradle, through the project's wrapper where it has one.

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

/// `--tests` would fail in each module that holds none of them, and a task that is up to date would report nothing.
const SETTINGS: &str = "gradle.projectsEvaluated {
    rootProject.allprojects {
        tasks.withType(Test).configureEach {
            ignoreFailures = true
            failFast = false
            outputs.upToDateWhen { false }
            outputs.cacheIf { false }
            filter.failOnNoMatchingTests = false
            def selection = filter
            System.getenv('PATCHGATE_TESTS').tokenize(',').each { selection.includeTestsMatching(it) }
        }
    }
}
";

pub struct Gradle;

impl Runner for Gradle {
    fn kind(&self) -> RunnerKind {
        RunnerKind::Gradle
    }

    fn language(&self) -> Option<Language> {
        None
    }

    fn detect(&self, layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
        let wrapped = |project: Project| match layout.has(&join(&project.root, "gradlew")) {
            true => Project { command: vec!["./gradlew".to_owned()], ..project },
            false => project,
        };
        jvm::detect(self, jvm::GRADLE_BUILDS, layout, recipe).into_iter().map(wrapped).collect()
    }

    fn is_started_by(&self, call: &Call) -> bool {
        jvm::is_test_call(call, &["gradle", "gradlew"], &["test", "check", "build"])
    }

    fn run(&self, workspace: &Workspace, project: &Project, order: &Order) -> Result<SuiteRun> {
        let selected = jvm::selected(order);
        if selected.as_ref().is_some_and(|selected| selected.is_empty()) {
            return Ok(SuiteRun::default());
        }
        // The stars take in packages, nested classes and rows.
        let pattern = |(class, method): (&str, Option<&str>)| {
            method.map_or(format!("*{class}*"), |it| format!("*{class}*.{it}*"))
        };
        let patterns: Vec<String> = selected.into_iter().flatten().map(pattern).collect();
        let settings = workspace.give("gradle/settings.init.gradle", SETTINGS)?;
        let job = order
            .job(project, &["gradle"])
            .args([
                "--no-daemon",
                "--console=plain",
                "--continue",
                "--no-configuration-cache",
                "--init-script",
                &settings,
            ])
            .args((!workspace.policy().network).then_some("--offline"))
            .args(&project.args)
            .args(["test"]);
        junit::run(workspace, project, order, job.env("PATCHGATE_TESTS", patterns.join(",")))
    }

    fn reproduce(&self, project: &Project, test: Option<&TestResult>) -> String {
        let choice = test.filter(|it| !it.path.is_empty()).map(|it| format!("--tests={}", stem(&it.path)));
        shell_line(
            &[project.job_words(&["gradle"]), project.args.clone(), vec!["test".to_owned()], Vec::from_iter(choice)]
                .concat(),
        )
    }

    fn installed_at(&self, session: &Session<'_>, project: &Project) -> Result<Vec<PathBuf>> {
        junit::Junit.installed_at(session, project)
    }
}
