//! Reads Jest's report and those of our reporters, and builds the results of every JavaScript runner.

use serde::Deserialize;

use super::{DECLARES_TESTS, Output};
use crate::change::path::file_name;
use crate::evidence::plan::project::Project;
use crate::evidence::runner::{diagnosis, events, values};
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::{Broken, Ending, Failure, Outcome, SuiteRun, TestResult};

/// Jest's format, which Vitest writes too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    message: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct JestTest {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
    location: Option<Location>,
}

#[derive(Deserialize)]
struct Location {
    line: u32,
}

/// A line from our reporters for Mocha and Node.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    event: String,
    file: String,
    /// Node reports a file that yielded no tests as one test.
    is_file: bool,
    titles: Vec<String>,
    line: Option<u32>,
    message: String,
    output: String,
    expected: String,
    actual: String,
}

pub fn of_jest(output: &Output<'_>) -> Option<SuiteRun> {
    let mut reader = Reader::new(output);
    events::parse::<JestReport>(output.report).ok()?.test_results.into_iter().for_each(|it| reader.add_file(it));
    add_printed_values(&mut reader.run, output.stdout);
    // Vitest fails a run for these, and leaves them out of its report.
    if let Some((_, errors)) = output.stdout.split_once("⎯ Unhandled Errors ⎯") {
        let error = errors.rsplit("⎯\n").nth(1).unwrap_or(errors);
        let cause = diagnosis::of_output(output.workspace, &output.project.root, error);
        let path = cause.path.clone().unwrap_or_default();
        reader.run.broken.push(Broken {
            path,
            line: None,
            failure: Failure { cause, is_mismatch: false, values: None },
        });
    }
    Some(reader.run)
}

pub fn of_plugin(output: &Output<'_>) -> Option<SuiteRun> {
    let (mut reader, Output { report, project, .. }) = (Reader::new(output), output);
    let (events, ending) = events::parse_lines::<Event>(report);
    reader.run.ending = ending;
    if !events.iter().any(|event| event.event == "finished") {
        let path = reader.path_of(&events.last()?.file);
        reader.run.ending = Ending::Early { path, detail: format!("{} did not finish", project.runner.name()) };
    }
    events.into_iter().for_each(|event| reader.add_event(event));
    Some(reader.run)
}

/// Vitest leaves the values out of its report, and prints them under the titles of the tests that fail alike.
fn add_printed_values(run: &mut SuiteRun, output: &str) {
    for section in output.split("⎯\n") {
        let titles: Vec<&str> = section.lines().filter_map(|line| line.strip_prefix(" FAIL ")).collect();
        let Some(values) = titles.first().and_then(|_| values::read(section)) else { continue };
        for test in &mut run.tests {
            let title = test.id.split_once(" > ").map_or("", |(_, title)| title);
            let is_its_own = |line: &&str| {
                line.split_once(" > ")
                    .is_some_and(|(file, rest)| rest == title && file.ends_with(file_name(&test.path)))
            };
            if let Outcome::Failed(failure) = &mut test.outcome
                && titles.iter().any(is_its_own)
            {
                failure.values = Some(values.clone());
            }
        }
    }
}

pub struct Reader<'a> {
    pub workspace: &'a Workspace,
    project: &'a Project,
    pub run: SuiteRun,
}

impl<'a> Reader<'a> {
    pub fn new(output: &Output<'a>) -> Self {
        Self { workspace: output.workspace, project: output.project, run: SuiteRun::default() }
    }

    fn add_file(&mut self, file: JestFile) {
        let path = self.path_of(&file.name);
        if file.status == "failed" && !file.assertion_results.iter().any(|test| test.status == "failed") {
            self.add_broken(&path, file.message.trim_start().trim_start_matches("● Test suite failed to run"));
        }
        for test in file.assertion_results {
            let outcome = match test.status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed(self.failure(&test.failure_messages.unwrap_or_default().join("\n"))),
                _ => Outcome::Skipped(String::new()),
            };
            let titles = test.ancestor_titles.into_iter().filter(|it| !it.is_empty()).chain([test.title]).collect();
            self.add_test(&path, titles, test.location.map(|it| it.line), outcome);
        }
    }

    fn add_event(&mut self, event: Event) {
        let path = self.path_of(&event.file);
        let outcome = match event.event.as_str() {
            "passed" => Outcome::Passed,
            "skipped" => Outcome::Skipped(event.message.clone()),
            "failed" => {
                let failure = self.failure(if event.output.is_empty() { &event.message } else { &event.output });
                Outcome::Failed(failure.comparing(&event.expected, &event.actual))
            }
            _ => return,
        };
        if !event.is_file {
            return self.add_test(&path, event.titles, event.line, outcome);
        }
        let text = self.workspace.read(&path).unwrap_or_default();
        let declares_tests = DECLARES_TESTS.find_iter(&text).any(|found| found.as_str() != "node:test");
        if outcome != Outcome::Passed && DECLARES_TESTS.is_match(&text) {
            self.add_broken(&path, if event.output.is_empty() { &event.message } else { &event.output });
        } else if declares_tests && text.lines().any(|line| line.starts_with("test(") || line.starts_with("describe("))
        {
            let detail = format!("{path} exited without reporting its tests, which Node counts as a pass");
            self.run.ending = Ending::Early { path, detail };
        } else if outcome != Outcome::Passed || text.contains("assert") && !DECLARES_TESTS.is_match(&text) {
            // A plain script of assertions. Node also runs helpers, which are no tests.
            self.add_test(&path, vec![file_name(&path).to_owned()], None, outcome);
        }
    }

    pub fn add_test(&mut self, path: &str, mut suite: Vec<String>, line: Option<u32>, outcome: Outcome) {
        let id = format!("{path} > {}", suite.join(" > "));
        let name = suite.pop().unwrap_or_default();
        self.run.tests.push(TestResult { id, path: path.to_owned(), suite, name, line, outcome, written: None });
    }

    pub fn add_broken(&mut self, path: &str, output: &str) {
        let cause = self.failure(output).cause;
        let line = cause.line.filter(|_| cause.path.as_deref() == Some(path));
        self.run.broken.push(Broken { path: path.to_owned(), line, failure: diagnosis::unbuildable(cause) });
    }

    pub fn failure(&self, stack: &str) -> Failure {
        let place = diagnosis::place_in(self.workspace, &self.project.root, stack);
        let lines: Vec<&str> = stack.lines().take_while(|line| !line.trim_start().starts_with("at ")).collect();
        // An uncaught error is printed after the source line that raised it.
        let is_error = |line: &&str| line.split([':', ' ']).next().is_some_and(|word| word.ends_with("Error"));
        let message = lines[lines.iter().position(is_error).unwrap_or(0)..].join("\n");
        diagnosis::failure(&message.replace(&format!("{}/", self.workspace.inside("")), "./"), place)
    }

    pub fn path_of(&self, printed: &str) -> String {
        self.workspace.relative(&self.project.root, printed).unwrap_or_default()
    }
}
