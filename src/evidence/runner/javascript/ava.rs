//! AVA, through its TAP. That names no file: it starts each title with a short form of the file's path.

use serde_json::Value;

use super::reports::Reader;
use super::tap_format::{self, Point};
use super::{Hook, JavaScript, Output, Trials, imported_canary};
use crate::change::Role;
use crate::config::PathPolicy;
use crate::config::run::RunnerKind;
use crate::facts::Language;
use crate::facts::settings::scalar;
use crate::model::results::{Ending, Failure, Outcome, SuiteRun};

const SEPARATOR: &str = " › ";

pub static AVA: JavaScript = JavaScript {
    kind: RunnerKind::Ava,
    usual: &["ava"],
    programs: &["ava"],
    // Anywhere else it writes the snapshots that are missing.
    steady: |_, _, job| job.env("CI", "true"),
    reporting: |_, job| Ok(job.args(["--tap", "--no-fail-fast"])),
    read,
    canary: |name, text| imported_canary("ava", name, text, "(t) => { t.is(2, 3); }"),
    serial: "--serial",
    by_path: None,
    by_name: None,
    trials: Trials { options: &[], bail: Some("--fail-fast"), hook: Hook::Everywhere, takes_single_files: false },
};

/// A file that may hold tests.
struct Candidate {
    path: String,
    text: String,
    /// Its path as AVA shortens it, of which a title has the last parts.
    parts: Vec<String>,
}

fn read(output: &Output<'_>) -> Option<SuiteRun> {
    let ((points, planned), mut reader) = (tap_format::parse(output.stdout)?, Reader::new(output));
    let (candidates, mut crash) = (candidates(output), None);
    let has_one_file = output.files.is_some_and(|files| files.len() == 1);
    for point in &points {
        if point.has_failed() && point.details.is_null() {
            // A remark of AVA's own, such as that a file exited or ran out of time.
            let named = candidates.iter().filter(|it| point.title.contains(output.project.local(&it.path)));
            let path = named.max_by_key(|it| it.path.len()).map_or("", |it| &it.path);
            reader.add_broken(path, &crash.take().unwrap_or(point.title.clone()));
        } else if is_crash(point) {
            crash = Some(format!("{}\nat {}", point.title, point.detail("at")));
        } else {
            let (path, title) = locate(&candidates, &point.title, has_one_file);
            let outcome = match &point.excuse {
                Some(reason) => Outcome::Skipped(reason.clone()),
                None if point.is_ok => Outcome::Passed,
                None => Outcome::Failed(failure(&reader, point)),
            };
            reader.add_test(path, vec![title], None, outcome);
        }
    }
    crash.iter().for_each(|error| reader.add_broken("", error));
    // It writes its plan last.
    if planned.is_none() {
        reader.run.ending = Ending::Early { path: String::new(), detail: "ava did not finish".to_owned() };
    }
    (!points.is_empty()).then_some(reader.run)
}

/// An error outside any test has its own first line for a title.
fn is_crash(point: &Point) -> bool {
    let (name, message) = (point.detail("name"), point.detail("message"));
    let first_word = message.split_whitespace().next().unwrap_or_default();
    point.has_failed()
        && !name.is_empty()
        && point.title.starts_with(&name)
        && point.title.contains(&format!(": {first_word}"))
}

fn candidates(output: &Output<'_>) -> Vec<Candidate> {
    let paths = output.files.map_or_else(|| output.workspace.files_in(&output.project.root), <[_]>::to_vec);
    let candidate = |path: String| {
        let text = output.workspace.read(&path)?;
        let is_test =
            text.contains("'ava'") || text.contains("\"ava\"") || Role::of(&path, &PathPolicy::default()) == Role::Test;
        let mut parts: Vec<String> = path.split('/').filter(|part| *part != "__tests__").map(str::to_owned).collect();
        let name = parts.pop()?.replacen(".spec.", ".", 1).replacen(".test.", ".", 1);
        parts.push(name.strip_prefix("test-").unwrap_or(&name).rsplit_once('.')?.0.to_owned());
        (is_test || output.files.is_some()).then_some(Candidate { path, text, parts })
    };
    paths.into_iter().filter(|path| Language::of(path) == Some(Language::JavaScript)).filter_map(candidate).collect()
}

/// The file, and the title without it. Where one file runs alone, titles have no such start.
fn locate<'c>(candidates: &'c [Candidate], title: &str, has_one_file: bool) -> (&'c str, String) {
    let pieces: Vec<&str> = title.split(SEPARATOR).collect();
    let fit = |it: &'c Candidate| {
        let starts_with_it =
            |length: &usize| it.parts.len() >= *length && it.parts[it.parts.len() - length..] == pieces[..*length];
        let length = (1..pieces.len()).rev().find(starts_with_it).filter(|_| !has_one_file).unwrap_or(0);
        let title = pieces[length..].join(SEPARATOR);
        ((length, it.text.contains(&title), super::DECLARES_TESTS.is_match(&it.text)), it.path.as_str(), title)
    };
    let is_possible =
        |it: &&Candidate| pieces.len() == 1 || it.parts.last().is_some_and(|name| pieces.contains(&name.as_str()));
    let best = |all: &mut dyn Iterator<Item = &'c Candidate>| all.map(fit).max_by_key(|(rank, ..)| *rank);
    let found = best(&mut candidates.iter().filter(is_possible)).or_else(|| best(&mut candidates.iter()));
    found.map_or(("", title.to_owned()), |(_, path, title)| (path, title))
}

fn failure(reader: &Reader<'_>, point: &Point) -> Failure {
    let shown = ["details", "values"].iter().filter_map(|key| point.details[key].as_object()).flatten();
    let shown: Vec<(&String, String)> = shown.map(|(label, value): (_, &Value)| (label, scalar(value))).collect();
    let difference = shown.iter().find(|(label, _)| label.starts_with("Difference"));
    let (actual, expected) = difference.map(|(_, diff)| tap_format::sides_of(diff)).unwrap_or_default();
    let values: Vec<String> =
        shown.iter().map(|(_, value)| value.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    // AVA wraps what a test throws in an error of its own.
    let kind = if point.details["assertion"].is_null() { "Error" } else { "AssertionError" };
    let said = format!("{kind}: {} {}\nat {}", point.detail("message"), values.join("\n"), point.detail("at"));
    reader.failure(&said).comparing(&expected, &actual)
}
