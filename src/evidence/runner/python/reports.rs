//! Reads the events that our plug-ins for pytest and unittest write.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::change::path::join;
use crate::evidence::plan::project::Project;
use crate::evidence::runner::diagnosis::{self, pattern};
use crate::evidence::runner::events;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::{Broken, Ending, Outcome, SuiteRun, TestResult};

static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^(?:E\s+File ")?(\S+?\.\w+)(?::|", line )(\d+)"#));

pub fn after_file(id: &str) -> &str {
    id.split_once("::").map_or("", |(_, rest)| rest)
}

/// The repository's own lines in a traceback, outermost first.
pub fn frames(workspace: &Workspace, project: &Project, trace: &str) -> Vec<(String, u32)> {
    let place = |found: regex::Captures<'_>| {
        diagnosis::place_in(workspace, &project.root, &format!("{}:{}", &found[1], &found[2]))
    };
    FRAME.captures_iter(trace).filter_map(place).collect()
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Event {
    event: String,
    id: String,
    ids: Vec<String>,
    line: Option<u32>,
    message: String,
    trace: String,
    expected: String,
    actual: String,
}

/// Whether the runner got as far as our plug-in, and what they reported.
pub fn read(workspace: &Workspace, project: &Project, events: &str) -> (bool, SuiteRun) {
    let mut reader = Reader { workspace, project, root: project.root.clone(), run: SuiteRun::default() };
    (reader.read(events), reader.run)
}

/// The installed modules that the run had loaded when it ended.
pub fn imported_files(events: &str) -> Vec<String> {
    let lines = events.lines().filter(|line| line.starts_with(r#"{"event": "imported""#));
    lines.filter_map(|line| serde_json::from_str::<Event>(line).ok()).flat_map(|event| event.ids).collect()
}

struct Reader<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
    /// The folder that the ids start from.
    root: String,
    run: SuiteRun,
}

impl Reader<'_> {
    /// Whether the runner got as far as our plug-in.
    fn read(&mut self, report: &str) -> bool {
        let (mut has_started, mut has_finished, mut foreign) = (false, false, None);
        let (mut collected, mut positions) = (Vec::new(), HashMap::<String, usize>::new());
        let (events, ending) = events::parse_lines::<Event>(report);
        self.run.ending = ending;
        for event in events {
            let outcome = match event.event.as_str() {
                "passed" => Outcome::Passed,
                "skipped" => Outcome::Skipped(event.message),
                "failed" => {
                    let place = frames(self.workspace, self.project, &event.trace).pop();
                    Outcome::Failed(diagnosis::failure(&event.message, place).comparing(&event.expected, &event.actual))
                }
                other => {
                    match other {
                        "started" => {
                            has_started = true;
                            self.root = self.workspace.relative("", &event.id).unwrap_or_default();
                        }
                        "finished" => has_finished = true,
                        "collected" => collected.extend(event.ids),
                        "foreign" => foreign = Some(event.id),
                        "broken" => self.add_broken(&event),
                        _ => {}
                    }
                    continue;
                }
            };
            // Set-up, subtests and tear-down report under one id, and any failure among them is the test's.
            match positions.get(&event.id).and_then(|&index| self.run.tests.get_mut(index)) {
                Some(earlier) if earlier.failure().is_none() => earlier.outcome = outcome,
                Some(_) => {}
                None => {
                    let result = self.result(&event.id, event.line, outcome);
                    positions.insert(event.id, self.run.tests.len());
                    self.run.tests.push(result);
                }
            }
        }
        let runner = self.project.runner.name();
        let missing: Vec<&String> = collected.iter().filter(|id| !positions.contains_key(*id)).collect();
        if let Some(first) = missing.first().map(|id| self.result(id, None, Outcome::Passed)) {
            let detail = format!("{runner} ended at {}, before it had run all that it collected", first.id);
            self.run.ending = Ending::Early { path: first.path, detail };
        } else if !has_finished {
            self.run.ending = Ending::Early { path: String::new(), detail: format!("{runner} did not finish") };
        } else if let Some(loaded) = foreign {
            self.run.ending = Ending::Unable(format!(
                "the tests import {loaded}, not the changed code. Install the project with `pip install -e`"
            ));
        }
        has_started
    }

    fn add_broken(&mut self, event: &Event) {
        let path = join(&self.root, event.id.split("::").next().unwrap_or_default());
        let mut frames = frames(self.workspace, self.project, &event.trace);
        let line = frames.iter().find(|(file, _)| *file == path).map(|(_, line)| *line);
        let failure = diagnosis::unbuildable(diagnosis::failure(&event.message, frames.pop()).cause);
        if !self.run.broken.iter().any(|broken| broken.path == path) {
            self.run.broken.push(Broken { path, line, failure });
        }
    }

    fn result(&self, id: &str, line: Option<u32>, outcome: Outcome) -> TestResult {
        let path = join(&self.root, id.split("::").next().unwrap_or_default());
        let without_row = after_file(id).split('[').next().unwrap_or_default();
        let mut suite: Vec<String> = without_row.split("::").map(str::to_owned).collect();
        let name = suite.pop().unwrap_or_default();
        TestResult { id: format!("{path}::{}", after_file(id)), path, suite, name, line, outcome, written: None }
    }
}
