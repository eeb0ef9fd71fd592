//! Any command that writes JUnit XML, with Maven and Gradle detected.

use std::path::PathBuf;

use super::{Order, Runner, diagnosis, unreported};
use crate::change::path::{ancestors, extension, file_name, folder, join, stem};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::{Exit, shell_line};
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::{Ending, Outcome, SuiteRun, TestResult};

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
        let is_report = |path: &&String| match project.reports.patterns.is_empty() {
            true => is_usual_report(project.local(path)),
            false => project.reports.matches(project.local(path)),
        };
        let sources = workspace.files_in(&project.root);
        // A report that is there before the run was not written by it.
        sources.iter().filter(is_report).for_each(|path| workspace.remove(path));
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
        for path in workspace.files_in(&project.root).iter().filter(is_report) {
            match parse(&workspace.read(path).unwrap_or_default(), &sources) {
                Ok(tests) => run.tests.extend(tests),
                Err(error) => run.ending = Ending::Early { path: String::new(), detail: format!("{path}: {error}") },
            }
        }
        if let Exit::Stopped(cap) = finished.exit {
            run.ending = Ending::Stopped(cap);
        } else if run.tests.is_empty() || (!finished.succeeded() && run.failed().next().is_none()) {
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

/// `sources` are the files in which the tests are looked for.
pub fn parse(xml: &str, sources: &[String]) -> Result<Vec<TestResult>, String> {
    let document = crate::xml::parse(xml).map_err(|error| format!("it is not XML ({error})"))?;
    if !matches!(document.root_element().tag_name().name(), "testsuites" | "testsuite") {
        return Err("it is not a JUnit report".to_owned());
    }
    let mut located = std::collections::HashMap::new();
    let mut result_of = |case: roxmltree::Node<'_, '_>| {
        let (class, title) =
            (case.attribute("classname").unwrap_or_default(), case.attribute("name").unwrap_or_default());
        let file = case.ancestors().find_map(|node| node.attribute("file")).unwrap_or_default();
        let key = (class.to_owned(), file.to_owned());
        let (path, suite) = located.entry(key).or_insert_with(|| locate(class, file, sources)).clone();
        let child = |names: &[&str]| case.children().find(|node| names.contains(&node.tag_name().name()));
        let outcome = if let Some(failure) = child(&["failure", "error"]) {
            let trace = failure.text().unwrap_or_default();
            let after_file = trace.split_once(&format!("{}:", file_name(&path))).map(|(_, rest)| rest);
            let line = after_file.and_then(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok());
            let message = match (failure.attribute("type"), failure.attribute("message")) {
                (Some(kind), Some(message)) => format!("{}: {message}", kind.rsplit('.').next().unwrap_or(kind)),
                (_, message) => message.unwrap_or(trace).to_owned(),
            };
            Outcome::Failed(diagnosis::failure(
                &message,
                line.filter(|_| !path.is_empty()).map(|it| (path.clone(), it)),
            ))
        } else if let Some(skipped) = child(&["skipped"]) {
            Outcome::Skipped(skipped.attribute("message").or(skipped.text()).unwrap_or_default().trim().to_owned())
        } else {
            Outcome::Passed
        };
        let name = if title.split(['(', '[']).next().is_some_and(|it| it.contains(' ')) {
            title
        } else {
            title.split(['(', '[']).next().unwrap_or(title)
        };
        let id = format!("{class} {title}").trim().to_owned();
        TestResult { id, path, suite, name: name.to_owned(), line: None, outcome, written: None }
    };
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(&mut result_of).collect())
}

/// The file that a class name or a file attribute stands for, and the classes within it.
fn locate(class: &str, file: &str, sources: &[String]) -> (String, Vec<String>) {
    let ends_with =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'));
    let named = [file, class].map(|it| it.trim_start_matches("./"));
    if let Some(path) = sources.iter().find(|path| named.iter().any(|it| ends_with(path, it) || ends_with(it, path))) {
        return (path.clone(), Vec::new());
    }
    let parts: Vec<&str> = class.split(['.', '$']).collect();
    let at_length = |length: usize| {
        let wanted = parts[..length].join("/");
        let is_it = |path: &&String| {
            crate::change::is_code(path) && path.rsplit_once('.').is_some_and(|(bare, _)| ends_with(bare, &wanted))
        };
        let path = sources.iter().find(is_it)?;
        let first_class = if extension(path) == "py" { length } else { length - 1 };
        Some((path.clone(), parts[first_class..].iter().map(|part| (*part).to_owned()).collect()))
    };
    (1..=parts.len()).rev().find_map(at_length).unwrap_or_else(|| (String::new(), vec![class.to_owned()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_traced_to_their_files_and_failing_lines() {
        let xml = r#"<testsuites><testsuite>
            <testcase classname="shop.CartTest$Empty" name="total(int)[2]">
              <failure type="org.opentest4j.AssertionFailedError" message="expected 1">at x(CartTest.java:14)</failure>
            </testcase>
            <testcase classname="tests.test_cart.TestTax" name="test_rate[0]"><skipped message="later"/></testcase>
        </testsuite></testsuites>"#;
        let tests = parse(xml, &["src/test/java/shop/CartTest.java".into(), "tests/test_cart.py".into()]).unwrap();
        assert_eq!(
            tests[0].function(),
            ("src/test/java/shop/CartTest.java", &["CartTest".into(), "Empty".into()][..], "total")
        );
        assert_eq!(tests[0].failure().unwrap().cause.line, Some(14));
        assert_eq!(tests[1].function(), ("tests/test_cart.py", &["TestTax".into()][..], "test_rate"));
        assert_eq!(tests[1].outcome, Outcome::Skipped("later".into()));
    }

    #[test]
    fn other_documents_are_refused() {
        assert!(parse("<project/>", &[]).is_err() && parse("<testsuite>", &[]).is_err());
    }
}
