//! `bun test`. Its JUnit report has the results, and before version 1.3 only its output has the errors.

use std::collections::HashMap;

use roxmltree::Node;

use super::reports::Reader;
use super::{Hook, JavaScript, Output, RESULTS, Trials};
use crate::config::run::RunnerKind;
use crate::model::results::{Outcome, SuiteRun};

const UNHANDLED: &str = "# Unhandled error between tests";
/// The report's stand-in for such an error.
const UNHANDLED_CASE: &str = "(unhandled error)";
const RULE: &str = "-------------------------------";

pub static BUN: JavaScript = JavaScript {
    kind: RunnerKind::Bun,
    usual: &["bun", "test"],
    programs: &[],
    // Anywhere else it writes the snapshots that are missing.
    steady: |_, _, job| job.env("CI", "true"),
    reporting: |workspace, job| {
        let report = workspace.exchange_inside(RESULTS);
        Ok(job.args(["--reporter=junit", &format!("--reporter-outfile={report}")]))
    },
    read,
    canary: |name, _| {
        Some(format!("require('bun:test').test('{name}', () => {{ require('bun:test').expect(2).toBe(3); }});"))
    },
    serial: "--max-concurrency=1",
    by_path: None,
    by_name: Some("--test-name-pattern"),
    trials: Trials { options: &[], bail: Some("--bail"), hook: Hook::Option("--preload"), takes_single_files: false },
};

fn read(output: &Output<'_>) -> Option<SuiteRun> {
    let mut reader = Reader::new(output);
    let printed = read_errors(&mut reader, output.stderr);
    let Ok(report) = crate::xml::parse(output.report) else {
        let has_ended = output.stderr.lines().any(|line| line.starts_with("Ran "));
        return (has_ended && !reader.run.broken.is_empty()).then_some(reader.run);
    };
    for case in
        report.descendants().filter(|it| it.has_tag_name("testcase") && it.attribute("name") != Some(UNHANDLED_CASE))
    {
        let (path, titles) = (reader.path_of(case.attribute("file").unwrap_or_default()), titles_of(case));
        let outcome =
            match case.first_element_child().filter(|it| it.has_tag_name("failure") || it.has_tag_name("skipped")) {
                Some(skipped) if skipped.has_tag_name("skipped") => Outcome::Skipped(String::new()),
                Some(failure) => {
                    let said = || printed.get(&(path.clone(), titles.join(" > "))).map(String::as_str);
                    Outcome::Failed(
                        reader.failure(failure.text().or_else(said).or(failure.attribute("type")).unwrap_or_default()),
                    )
                }
                None => Outcome::Passed,
            };
        reader.add_test(&path, titles, case.attribute("line").and_then(|line| line.parse().ok()), outcome);
    }
    Some(reader.run)
}

/// Newer versions nest their suites. Older ones list them in the class's name, innermost first and escaped twice.
fn titles_of(case: Node<'_, '_>) -> Vec<String> {
    let name = |node: Node<'_, '_>| node.attribute("name").unwrap_or_default().to_owned();
    let mut suites: Vec<String> = case.ancestors().filter(|it| it.has_tag_name("testsuite")).map(name).collect();
    suites.pop();
    if suites.is_empty() {
        let class = html_escape::decode_html_entities(case.attribute("classname").unwrap_or_default());
        suites = class.split(" > ").filter(|title| !title.is_empty()).map(str::to_owned).collect();
    }
    suites.into_iter().rev().chain([name(case)]).collect()
}

/// Adds the files that did not load, and gives the error of each failing test by its file and titles.
fn read_errors(reader: &mut Reader<'_>, printed: &str) -> HashMap<(String, String), String> {
    let (mut errors, mut path, mut since) = (HashMap::new(), String::new(), Vec::<&str>::new());
    let from_error = |lines: &[&str]| {
        let is_error = |line: &&str| line.split(':').next().is_some_and(|word| word.to_lowercase().ends_with("error"));
        let error = lines[lines.iter().position(is_error).unwrap_or(0)..].join("\n");
        error.strip_prefix("error: ").map_or(error.clone(), |rest| format!("Error: {rest}"))
    };
    for line in printed.lines() {
        let heading = line.strip_suffix(':').map(|file| reader.path_of(file.trim_start_matches("::group::")));
        if let Some(file) = heading.filter(|file| file.contains('.') && reader.workspace.has(file)) {
            (path, since) = (file, Vec::new());
        } else if let Some(titles) = line.strip_prefix("(fail) ") {
            let titles = titles.rsplit_once(" [").filter(|_| titles.ends_with("s]")).map_or(titles, |it| it.0);
            errors.insert((path.clone(), titles.to_owned()), from_error(&std::mem::take(&mut since)));
        } else if line == RULE && since.first() == Some(&UNHANDLED) && since.len() > 1 {
            reader.add_broken(&path, &from_error(&std::mem::take(&mut since)[1..]));
        } else if line == UNHANDLED || ["(pass) ", "(skip) ", "(todo) "].iter().any(|it| line.starts_with(it)) {
            since = Vec::from_iter((line == UNHANDLED).then_some(line));
        } else if line != RULE {
            since.push(line);
        }
    }
    errors
}
