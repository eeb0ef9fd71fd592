//! The behaviour changes that running shows: the input, both results, and the edit that causes them.

use super::broken::Broken;
use crate::judge::runs::title;
use crate::model::contrast::contrast;
use crate::model::replay::{Cause, ReplayEvidence};
use crate::model::results::TestResult;
use crate::model::{BehaviourChange, Check, EditKind, Rule, Suspicion};

/// One entry for each row. What reading listed for these tests lends its source, and stays if no row takes it.
pub fn list(rows: &[Broken<'_>], changes: &mut Vec<BehaviourChange>) {
    let is_about = |change: &BehaviourChange, row: &Broken<'_>| {
        change.tests.contains(&row.id()) || change.tests.iter().any(|it| row.test.is(it))
    };
    let mut read: Vec<BehaviourChange> =
        changes.extract_if(.., |it| rows.iter().any(|row| is_about(it, row))).collect();
    let mut shown = Vec::new();
    for row in rows {
        let own = read.iter().enumerate().filter(|(_, change)| is_about(change, row));
        let best = own.rev().max_by_key(|(_, change)| (agreement(change, row), !change.is_of_input)).map(|(at, _)| at);
        shown.push(entry(row, best.map(|at| read.remove(at))));
    }
    // A run stops at a test's first failure, and reading saw the others.
    for change in read.into_iter().filter(|change| !change.is_of_input) {
        let edit = rows.iter().find(|row| is_about(&change, row)).and_then(|row| Some(row.cause?.edit.clone()));
        shown.push(BehaviourChange { edit, confirmed_by: vec![Check::Replay], ..change });
    }
    changes.splice(0..0, shown);
}

/// How many words of the failure and of the row's name are in what reading listed.
fn agreement(change: &BehaviourChange, row: &Broken<'_>) -> usize {
    let values = row.failure.values.iter().flat_map(|it| [&*it.expected, &it.actual]);
    let said = values.chain([&*row.failure.cause.message, row.test.row()]).flat_map(words);
    let listed: Vec<&str> =
        [&change.before, &change.after].into_iter().chain(&change.input).flat_map(|it| words(it)).collect();
    said.collect::<std::collections::BTreeSet<_>>().into_iter().filter(|word| listed.contains(word)).count()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| it.is_whitespace() || "\"'`,()[]{}".contains(it)).filter(|word| !word.is_empty())
}

fn entry(row: &Broken<'_>, read: Option<BehaviourChange>) -> BehaviourChange {
    let (path, line) = row.place();
    let said = &row.failure.cause.message;
    let mut change = read.unwrap_or_else(|| BehaviourChange {
        path: path.to_owned(),
        line,
        test: title(row.test),
        because: format!("its old version fails on the new code ({})", said.lines().next().unwrap_or_default()),
        tests: vec![row.id()],
        ..BehaviourChange::default()
    });
    let known: Vec<&str> = [&*change.before, row.test.row(), said].into_iter().flat_map(words).collect();
    let inputs =
        row.edit.iter().flat_map(|edit| &edit.losses).map(|loss| &loss.claim.input).filter(|it| !it.is_empty());
    if row.test.written.is_some() {
        change.test = title(row.test);
    }
    let likeliest = inputs.rev().max_by_key(|input| words(input).filter(|word| known.contains(word)).count()).cloned();
    let statement = || row.evidence.statements.get(&row.test.id).map(|it| contrast(it, it).0);
    change.input = change.input.or(likeliest).or_else(statement);
    match &row.failure.values {
        Some(values) => {
            (change.old_result, change.new_result) = (Some(values.expected.clone()), Some(values.actual.clone()))
        }
        None if change.is_of_input || change.new_result.is_none() => change.new_result = Some(said.clone()),
        None => {}
    }
    BehaviourChange {
        edit: row.cause.map(|it| it.edit.clone()),
        confirmed_by: vec![Check::Replay],
        is_of_input: false,
        ..change
    }
}

/// One warning for each edit that changes behaviour, and without which every test that the change adds still passes.
pub fn unneeded(evidence: &ReplayEvidence, rows: &[Broken<'_>]) -> Vec<Suspicion> {
    let warning = |cause: &Cause| {
        let row = rows.iter().find(|row| cause.breaks.contains(&row.test.id))?;
        let ((path, line), edit) = (row.place(), &cause.edit);
        let message = format!(
            "the edit at {}:{} changes what `{}` gets, and the new tests pass without it",
            edit.path,
            edit.line,
            title(row.test)
        );
        let suspicion = Rule::BehaviourChangeUnneeded.suspicion(path, message).symbol(&edit.path);
        Some(Suspicion { line, ..suspicion.before(&edit.before).after(&edit.after) })
    };
    evidence.causes.iter().filter(|cause| is_unneeded(evidence, cause)).filter_map(warning).collect()
}

fn is_unneeded(evidence: &ReplayEvidence, cause: &Cause) -> bool {
    let added = evidence.edits.iter().filter(|edit| edit.kind == EditKind::Added).filter_map(|edit| edit.new.as_ref());
    let head = || evidence.head.iter().flat_map(|head| &head.tests).filter(|row| row.passed());
    let mut rows = added.flat_map(|test| head().filter(|row| row.is(test))).peekable();
    rows.peek().is_some() && rows.all(|row| cause.without_it.find(row).is_some_and(TestResult::passed))
}
