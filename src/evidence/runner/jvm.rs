//! What Maven and Gradle have in common.

use std::collections::BTreeSet;

use super::{Order, Runner};
use crate::change::path::{ancestors, extension, file_name, join, stem};
use crate::evidence::plan::project::Project;
use crate::evidence::plan::recipe::{self, Call, Recipe};
use crate::evidence::trees::layout::Layout;

pub const MAVEN_BUILDS: &[&str] = &["pom.xml"];
pub const GRADLE_BUILDS: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// The outermost builds, which run their modules. Maven has a folder that both tools could build.
pub fn detect(runner: &dyn Runner, own: &[&str], layout: &Layout<'_>, recipe: &Recipe) -> Vec<Project> {
    let all = || MAVEN_BUILDS.iter().chain(GRADLE_BUILDS);
    let build_at = |at: &str| all().find(|name| layout.has(&join(at, name)));
    let builds = layout.paths().filter(|path| all().any(|name| *name == file_name(path)));
    let roots: BTreeSet<&str> =
        builds.filter_map(|path| ancestors(path).filter(|at| build_at(at).is_some()).last()).collect();
    let is_ours = |root: &&str| build_at(root).is_some_and(|name| own.contains(name));
    let has_tests = |root: &&str| layout.paths_in(root).any(|path| path.contains("src/test/"));
    let project_at = |root: &str| {
        let calls = recipe.calls(|call| call.folder == root && runner.is_started_by(call));
        Project { env: recipe::shared_variables(&calls), ..Project::new(root, runner.kind()) }
    };
    roots.into_iter().filter(is_ours).filter(has_tests).map(project_at).collect()
}

/// Whether the call starts one of these programs for a goal that includes the tests.
pub fn is_test_call(call: &Call, programs: &[&str], goals: &[&str]) -> bool {
    let is_goal = |word: &String| goals.contains(&word.rsplit(':').next().unwrap_or(word));
    call.words.first().is_some_and(|program| programs.contains(&file_name(program))) && call.words.iter().any(is_goal)
}

/// The selected classes, each with a method where one is known. `None` for all tests.
pub fn selected(order: &Order) -> Option<BTreeSet<(&str, Option<&str>)>> {
    let is_identifier = |name: &&str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let files = order.files()?;
    // A test that was not traced to its file could be in any.
    let is_class =
        |path: &&str| matches!(extension(path), "java" | "kt" | "scala" | "groovy") && is_identifier(&stem(path));
    if !files.iter().all(is_class) {
        return None;
    }
    Some(match order.names() {
        // A report may give a title in place of the method's name.
        Some(tests) => tests.into_iter().map(|(path, name)| (stem(path), Some(name).filter(is_identifier))).collect(),
        None => files.into_iter().map(|path| (stem(path), None)).collect(),
    })
}
