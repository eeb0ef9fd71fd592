//! Tests that ran with the base's data, and that the head no longer has. Reading cannot see one that is generated.

use std::collections::{BTreeMap, HashSet};

use super::broken::edit_of;
use crate::judge::runs::{is_about, title};
use crate::model::replay::ReplayEvidence;
use crate::model::results::{Ending, SuiteRun, TestResult};
use crate::model::words::count;
use crate::model::{Report, Rule, Suspicion};

/// One suspicion for each file. A departure that fails on the new code is a break, and is judged as one.
pub fn find(evidence: &ReplayEvidence, report: &Report) -> Vec<Suspicion> {
    let has_run_as_far = |head: &SuiteRun| {
        head.ending == Ending::Complete
            && head.broken.len() <= evidence.old_on_new.broken.len()
            && head.failed().all(|test| evidence.old_on_new.find(test).is_some_and(|it| !it.passed()))
    };
    let Some(head) = evidence.head.as_ref().filter(|head| has_run_as_far(head)) else {
        return Vec::new();
    };
    let is_accounted_for = |test: &TestResult| {
        let is_reported = |it: &crate::model::Finding| is_about(it, test) || it.symbol.as_ref() == Some(&test.id);
        is_known_to_reading(evidence, test) || report.findings.iter().any(is_reported)
    };
    let mut by_file: BTreeMap<&str, Vec<&TestResult>> = BTreeMap::new();
    for test in absent_from(head, &evidence.old_on_new).filter(|test| test.passed() && !is_accounted_for(test)) {
        by_file.entry(&test.path).or_default().push(test);
    }
    let arrivals: Vec<&TestResult> =
        if by_file.is_empty() { Vec::new() } else { absent_from(&evidence.old_on_new, head).collect() };
    by_file.into_iter().filter_map(|(path, gone)| suspicion(path, &gone, &arrivals)).collect()
}

/// The tests of `run` that `other` has under no name.
fn absent_from<'r>(other: &'r SuiteRun, run: &'r SuiteRun) -> impl Iterator<Item = &'r TestResult> {
    let titles: HashSet<(&str, &str)> = other.tests.iter().map(|it| (&*it.name, it.row())).collect();
    run.tests.iter().filter(move |test| !titles.contains(&(&*test.name, test.row())))
}

/// Reading has given a fate to the claims of every test in a file whose source changed.
fn is_known_to_reading(evidence: &ReplayEvidence, test: &TestResult) -> bool {
    let is_in_edited_file = |edit: &crate::model::TestEdit| edit.old.as_ref().is_some_and(|old| old.path == test.path);
    edit_of(evidence, test).is_some() || evidence.edits.iter().any(is_in_edited_file)
}

fn suspicion(path: &str, gone: &[&TestResult], arrivals: &[&TestResult]) -> Option<Suspicion> {
    let first = gone.first()?;
    let all = if gone.len() > 1 { format!(" ({} in all)", count(gone.len(), "test")) } else { String::new() };
    let suspicion = if arrivals.iter().any(|test| test.path == path) {
        Rule::ClaimUntraced
            .suspicion(path, format!("`{}` ran on the base, and other tests took its place{all}", title(first)))
    } else {
        Rule::TestRemoved.suspicion(path, format!("`{}` ran on the base, and has no successor{all}", title(first)))
    };
    let suspicion = gone.iter().fold(suspicion.symbol(&first.id), |suspicion, test| suspicion.bound_to(&test.id));
    Some(Suspicion { line: first.line, ..suspicion })
}
