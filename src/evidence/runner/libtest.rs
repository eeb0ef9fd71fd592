//! Reads `cargo test`: cargo's JSON messages, then the text of each test program. Stable Rust has no other report.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::diagnosis::{self, pattern};
use crate::change::path::{file_name, folder, join};
use crate::evidence::plan::project::Project;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::{Broken, Ending, Failure, Outcome, SuiteRun, TestResult};

const DOCTESTS: &str = "doc";

static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?:     Running .*\((\S.*)\)|   Doc-tests \S+)$"));
static ANNOUNCED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^running (\d+) tests?$"));
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)test ([\w:#]+|\S+ - .*?\(line \d+\))(?: - [a-z ]+)? \.\.\. (?:ignored(?:, (.*))?()$)?")
});
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed;.*$"));
static PANIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"panicked at (\S+:\d+):\d+:\n"));

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: String,
    pub doctest: bool,
}

pub fn is_doctest(test: &TestResult) -> bool {
    test.id.split(' ').next() == Some(DOCTESTS)
}

/// The name that the harness knows. An id is the crate's root, a space, and this.
pub fn full_name(test: &TestResult) -> &str {
    test.id.rsplit(' ').next().unwrap_or_default()
}

/// An id ends with `#NAME@VERSION`, or with `/NAME#VERSION` where the folder has the package's name.
fn package_name(id: &str) -> String {
    let (folder, fragment) = id.rsplit_once('#').unwrap_or((id, ""));
    fragment.split_once('@').map_or(file_name(folder), |(name, _)| name).to_owned()
}

pub struct Reader<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
    /// Crate roots, by the file name of their test program.
    roots: HashMap<String, String>,
    /// Crate roots, by their package, their name and their kind, as nextest knows them.
    targets: HashMap<[String; 3], String>,
    with_harness: HashSet<String>,
    has_doctests: bool,
}

impl<'a> Reader<'a> {
    pub fn new(workspace: &'a Workspace, project: &'a Project) -> Self {
        let (roots, targets, with_harness) = Default::default();
        Self { workspace, project, roots, targets, with_harness, has_doctests: false }
    }

    pub fn has_run(&self, root: &str) -> bool {
        self.with_harness.contains(root)
    }

    /// Whether there was a compiler's error or a test program to report.
    pub fn read(&mut self, output: &str, run: &mut SuiteRun) -> bool {
        let headings: Vec<regex::Captures<'_>> = HEADING.captures_iter(output).collect();
        let start_of = |index: usize| headings.get(index).map_or(output.len(), |it| it.get_match().start());
        for line in output[..start_of(0)].lines().filter(|line| line.starts_with('{')) {
            self.read_message(&serde_json::from_str(line).unwrap_or_default(), run);
        }
        // A test that itself runs cargo prints headings of programs that are not ours.
        let root_of = |heading: &regex::Captures<'_>| match heading.get(1) {
            Some(program) => self.roots.get(file_name(program.as_str())).cloned(),
            None => Some(DOCTESTS.to_owned()),
        };
        let programs = headings.iter().enumerate().filter_map(|(index, it)| Some((start_of(index), root_of(it)?)));
        let programs: Vec<(usize, String)> = programs.collect();
        for (index, (start, root)) in programs.iter().enumerate() {
            let end = programs.get(index + 1).map_or(output.len(), |(next, _)| *next);
            self.read_program(root, &output[*start..end], run);
        }
        !programs.is_empty() || !run.broken.is_empty()
    }

    /// Whether a library that was built for its tests may have doctests.
    pub fn has_doctests(&self) -> bool {
        self.has_doctests
    }

    /// Reads cargo's messages, and nextest's events after them.
    pub fn read_nextest(&mut self, output: &str, run: &mut SuiteRun) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        // A test's name has its package and program, and only the program's own event has the kind.
        let (mut programs, mut results) = (HashMap::new(), BTreeMap::new());
        for message in output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            if let Some(program) = message.get("nextest") {
                let key = ["crate", "test_binary", "kind"].map(|field| text(&program[field]));
                programs.extend(self.targets.get(&key).map(|root| (format!("{}::{}", key[0], key[1]), root.clone())));
            }
            self.read_message(&message, run);
            let name = text(&message["name"]);
            let Some((program, name)) = name.split_once('$') else { continue };
            let root = programs.get(program).cloned().unwrap_or_default();
            let outcome = match message["event"].as_str() {
                Some("ok") => Outcome::Passed,
                // Of an ignored test it may report only the start.
                Some("ignored" | "started") => Outcome::Skipped(String::new()),
                Some("failed") => Outcome::Failed(self.failure_in(&text(&message["stdout"]))),
                _ => continue,
            };
            let result = self.result(&root, name, outcome);
            results.insert(result.id.clone(), result);
            self.with_harness.insert(root);
        }
        run.tests.extend(results.into_values());
    }

    fn read_message(&mut self, message: &Value, run: &mut SuiteRun) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let root = self.workspace.relative("", &text(&message["target"]["src_path"]));
        if let (Some(program), Some(root)) = (message["executable"].as_str(), &root) {
            self.roots.insert(file_name(program).to_owned(), root.clone());
            let (target, kind) = (&message["target"], text(&message["target"]["kind"][0]));
            let kind = if kind.ends_with("lib") { "lib".to_owned() } else { kind };
            self.targets
                .insert([package_name(&text(&message["package_id"])), text(&target["name"]), kind], root.clone());
            self.has_doctests |= target["doctest"] == true;
        }
        let error = &message["message"];
        let mut spans = error["spans"].as_array().into_iter().flatten();
        let Some(span) = spans.find(|span| span["is_primary"] == true).filter(|_| error["level"] == "error") else {
            return;
        };
        // Within a macro, the place that matters is its outermost use.
        let uses = std::iter::successors(Some(span), |span| span.get("expansion")?.get("span"));
        let place_of = |span: &Value| {
            let place = format!("{}:{}", text(&span["file_name"]), span["line_start"]);
            diagnosis::place_in(self.workspace, &self.project.root, &place)
        };
        let place = uses.filter_map(place_of).last();
        let code = error["code"]["code"].as_str().map(|code| format!("[{code}]")).unwrap_or_default();
        let words = format!("error{code}: {}\n{}", text(&error["message"]), text(&span["label"]));
        let (path, line) = place.clone().unzip();
        let failure = diagnosis::unbuildable(diagnosis::failure(&words, place).cause);
        let broken = Broken { path: path.or(root).unwrap_or_default(), line, failure };
        if !run.broken.contains(&broken) {
            run.broken.push(broken);
        }
    }

    fn read_program(&mut self, root: &str, text: &str, run: &mut SuiteRun) {
        if !ANNOUNCED.is_match(text) {
            // A program without the harness is one test, judged by its exit status.
            let has_failed = text.contains("\nerror: test failed") || text.contains("\nerror: doctest failed");
            let cause = || diagnosis::of_output(self.workspace, &self.project.root, text);
            let outcome = if has_failed {
                Outcome::Failed(Failure { cause: cause(), is_mismatch: false, values: None })
            } else {
                Outcome::Passed
            };
            return run.tests.push(self.result(root, "main", outcome));
        }
        self.with_harness.insert(root.to_owned());
        let mut rest = text;
        while let Some(announced) = ANNOUNCED.captures(rest) {
            let body = &rest[announced.get_match().end()..];
            // A failing test's output can hold another summary, and the harness's own is the last. Doctests
            // come in two batches, each with its own.
            let mut summaries = SUMMARY.find_iter(body);
            let Some(summary) = (if root == DOCTESTS { summaries.next() } else { summaries.last() }) else {
                let how = body
                    .lines()
                    .find_map(|line| line.rsplit_once("` (signal: "))
                    .map(|(_, it)| it.trim_end_matches(')'));
                let how = how.map_or("exited".to_owned(), |signal| format!("died of signal {signal}"));
                let detail =
                    format!("the test program of {root} {how} before its {} tests had finished", &announced[1]);
                let path = if root == DOCTESTS { String::new() } else { root.to_owned() };
                run.ending = Ending::Early { path, detail };
                return;
            };
            self.read_batch(root, &body[..summary.start()], run);
            rest = &body[summary.end()..];
        }
    }

    /// Other output can break into a result's line, so failures are taken from the list at the end.
    fn read_batch(&self, root: &str, text: &str, run: &mut SuiteRun) {
        let (progress, details) = text.split_once("\nfailures:\n").unwrap_or((text, ""));
        let list = details.rsplit("\nfailures:\n").next().unwrap_or_default();
        let failed: Vec<&str> = list.lines().filter_map(|line| line.strip_prefix("    ")).collect();
        let mut seen: HashSet<&str> = failed.iter().copied().collect();
        let mut outcomes: Vec<(&str, Outcome)> =
            failed.iter().map(|name| (*name, Outcome::Failed(self.failure(name, details)))).collect();
        for found in RESULT.captures_iter(progress) {
            let Some(name) = found.get(1).map(|it| it.as_str()).filter(|name| seen.insert(name)) else { continue };
            let reason = found.get(3).map(|_| found.get(2).map_or("", |it| it.as_str()).to_owned());
            outcomes.push((name, reason.map_or(Outcome::Passed, Outcome::Skipped)));
        }
        let mut results: Vec<TestResult> = outcomes.into_iter().map(|(name, it)| self.result(root, name, it)).collect();
        results.sort_by(|a, b| (&a.id, a.line).cmp(&(&b.id, b.line)));
        run.tests.extend(results);
    }

    fn failure(&self, name: &str, details: &str) -> Failure {
        let output = details.split_once(&format!("---- {name} stdout ----\n")).map_or("", |(_, rest)| rest);
        let output = ["\n---- ", "\nfailures:\n"].iter().fold(output, |it, end| it.split(end).next().unwrap_or(it));
        self.failure_in(output)
    }

    fn failure_in(&self, output: &str) -> Failure {
        if let Some(panic) = PANIC.captures(output) {
            let said = output[panic.get_match().end()..].split("\nnote: run with").next().unwrap_or_default();
            return diagnosis::failure(said, diagnosis::place_in(self.workspace, &self.project.root, &panic[1]));
        }
        let cause = diagnosis::of_output(self.workspace, &self.project.root, output);
        Failure { cause, is_mismatch: output.contains("Couldn't compile the test"), values: None }
    }

    fn result(&self, root: &str, name: &str, outcome: Outcome) -> TestResult {
        if let Some((file, rest)) = name.split_once(" - ") {
            let (item, line) = rest.rsplit_once("(line ").unwrap_or((rest, ""));
            let path = self.workspace.relative(&self.project.root, file).unwrap_or_default();
            let (name, line) = (item.trim().to_owned(), line.trim_end_matches(')').parse().ok());
            return TestResult {
                written: None,
                id: format!("{DOCTESTS} {path} {name}"),
                path,
                suite: Vec::new(),
                name,
                line,
                outcome,
            };
        }
        let mut suite: Vec<String> = name.split("::").map(|part| part.trim_start_matches("r#").to_owned()).collect();
        let function = suite.pop().unwrap_or_default();
        let (mut path, mut modules) = (root.to_owned(), folder(root).to_owned());
        while let Some(module) = suite.first() {
            modules = join(&modules, module);
            let Some(file) =
                [format!("{modules}.rs"), join(&modules, "mod.rs")].into_iter().find(|it| self.workspace.has(it))
            else {
                break;
            };
            path = file;
            suite.remove(0);
        }
        TestResult { id: format!("{root} {name}"), path, suite, name: function, line: None, outcome, written: None }
    }
}
