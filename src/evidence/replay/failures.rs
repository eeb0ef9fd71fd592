//! What the sources add to the failures of the base's tests.

use std::collections::BTreeSet;

use crate::change::{Role, Side, line_after};
use crate::error::Result;
use crate::evidence::runner::Order;
use crate::evidence::suite::{Bench, Suite};
use crate::facts::Language;
use crate::model::TestId;
use crate::model::replay::{Reach, ReplayEvidence};
use crate::model::results::{Failure, Outcome, SuiteRun, Values};

/// Beyond this many tests, reach counts as unknown.
const MAX_TRACED: usize = 500;

pub fn describe(suite: &Suite<'_, '_>, bench: &Bench, evidence: &mut ReplayEvidence) {
    if evidence.old_on_new.failed().next().is_none() {
        return;
    }
    let context = suite.session.context;
    evidence.interface = context.comparison.interface().clone();
    let holds_tests =
        |file: &&crate::change::ChangedFile| file.role.is_test_side() || context.comparison.role(file) == Role::Mixed;
    let added = context.change.files.iter().filter(holds_tests).flat_map(|file| file.added_lines());
    evidence.added_test_text = added.flat_map(|(_, line)| [line, "\n"]).collect();

    // These say only which value was on the left.
    let names_no_side = matches!(suite.project.language(), Some(Language::Python | Language::Rust));
    for test in &mut evidence.old_on_new.tests {
        let Outcome::Failed(failure) = &mut test.outcome else { continue };
        let source = bench.read(&test.path).unwrap_or_default();
        let line = failure.cause.line.filter(|_| failure.cause.path.as_ref() == Some(&test.path));
        let statement = line.and_then(|line| source.lines().nth(line.checked_sub(1)? as usize)).unwrap_or_default();
        failure.values = failure
            .values
            .take()
            .map(|values| if names_no_side { oriented(values, &[statement, &source]) } else { values });
        if !statement.is_empty() {
            evidence.statements.insert(test.id.clone(), statement.trim().to_owned());
        }
    }
}

/// People write the expected value on either side. It is the one that the test spells out.
fn oriented(values: Values, nearest_first: &[&str]) -> Values {
    let spells = |source: &str, value: &str| source.contains(value.trim_matches(['"', '\'', '…']));
    let sides = nearest_first.iter().map(|source| (spells(source, &values.expected), spells(source, &values.actual)));
    match sides.into_iter().find(|(expected, actual)| *expected || *actual) {
        Some((false, true)) if !values.actual.trim_matches(['"', '\'']).is_empty() => values.swapped(),
        _ => values,
    }
}

/// The changed symbols that each test in these files reaches.
pub fn reach<'p>(suite: &Suite<'_, '_>, side: Side, paths: impl Iterator<Item = &'p String>) -> Reach {
    let comparison = suite.session.context.comparison;
    let symbols = comparison
        .symbol_changes()
        .iter()
        .flat_map(|it| it.old.iter().chain(&it.new).map(|symbol| (&it.path, &symbol.name)));
    let changed: BTreeSet<(&String, &String)> = symbols.collect();
    let tests = paths.collect::<BTreeSet<_>>().into_iter().flat_map(|path| comparison.tests_in(side, path));
    let with_reach = |test: TestId| {
        let reached = comparison.reached_by(side, &test).into_iter().map(|(path, symbol)| (path, symbol.name));
        (test, reached.filter(|(path, name)| changed.contains(&(path, name))).collect())
    };
    tests.take(MAX_TRACED).map(with_reach).collect()
}

/// Runs the head's tests on other code, and places their failures in the head's own files. Those differ where a file
/// holds both code and tests.
pub fn run_new_tests(suite: &Suite<'_, '_>, bench: &Bench, order: &Order) -> Result<SuiteRun> {
    let mut run = bench.run_what_builds(order, &|path| suite.is_test_file(path))?;
    let head = suite.session.context.change.tree(Side::New);
    for test in &mut run.tests {
        let Outcome::Failed(Failure { cause, .. }) = &mut test.outcome else { continue };
        let texts = cause.path.as_ref().and_then(|path| bench.read(path).zip(head.text(path)));
        cause.line = cause.line.map(|line| texts.map_or(line, |(ran, own)| line_after(&ran, &own, line)));
    }
    Ok(super::sources::attribute(suite.session.context.comparison, Side::New, run))
}
