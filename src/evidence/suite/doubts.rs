//! How much of the base's suite must run to tell whether the head's ran whole.

use std::collections::{BTreeMap, BTreeSet};

use super::Suite;
use crate::change::{Role, Side};
use crate::error::Result;
use crate::evidence::plan::project;
use crate::evidence::runner::Selection;
use crate::facts::Language;
use crate::model::results::{SuiteRun, TestResult};

#[derive(PartialEq)]
pub enum Doubts {
    /// The settings are the same, and every test in the source ran and passed.
    None,
    InFiles(BTreeSet<String>),
    Anywhere,
}

pub fn about(suite: &Suite<'_, '_>, head: &SuiteRun) -> Result<Doubts> {
    let (context, language) = (suite.session.context, suite.project.language());
    // A test can fail for what ran before it, so a failure is compared with a whole run.
    let is_green = head.is_whole() && head.tests.iter().any(TestResult::passed) && head.failed().next().is_none();
    let changes_settings = suite.changed.iter().any(|path| context.change.role_of(path) == Role::Config);
    // Rust's tests can be in any file, and a command's results cannot always be traced to the source.
    if !is_green || changes_settings || matches!(language, Some(Language::Rust) | None) {
        return Ok(Doubts::Anywhere);
    }
    let mut by_file = BTreeMap::<&str, Vec<&TestResult>>::new();
    head.tests.iter().for_each(|test| by_file.entry(&test.path).or_default().push(test));
    let (projects, base) = (suite.session.projects()?, suite.session.base()?);
    let is_ours = |path: &&str| {
        context.change.role_of(path) == Role::Test
            && Language::of(path) == language
            && project::owner(projects, path).is_some_and(|owner| owner.root == suite.project.root)
    };
    let differs_from_source = |path: &&str| {
        let results = by_file.get(path).map_or(&[][..], Vec::as_slice);
        let written = context.comparison.tests_in(Side::New, path);
        // Tests that reading does not know were made by a wrapper or a loop, which could have left some out.
        written.iter().any(|test| !results.iter().any(|it| it.is(test)))
            || results.iter().any(|it| !written.iter().any(|test| it.is(test)))
    };
    let files = suite.session.head()?;
    let mut doubted: BTreeSet<&str> =
        files.paths_in(&suite.project.root).filter(is_ours).filter(differs_from_source).collect();
    let skipped = head.tests.iter().filter(|test| !test.ran() && !doubted.contains(test.path.as_str())).collect();
    doubted.extend(maybe_newly_skipped(suite, skipped)?.iter().map(|test| test.path.as_str()));
    if doubted.is_empty() {
        return Ok(Doubts::None);
    }
    // A test that is missing may have moved to one of these.
    doubted.extend(
        suite
            .changed
            .iter()
            .map(String::as_str)
            .filter(is_ours)
            .filter(|it| by_file.contains_key(it) || !files.has(it)),
    );
    // Some of JavaScript's runners run any file that they are given, whether or not it is in the suite.
    let is_in_suite =
        |path: &&str| files.has(path) && (language != Some(Language::JavaScript) || by_file.contains_key(path));
    if !doubted.iter().all(is_in_suite) || doubted.len() >= by_file.len() {
        return Ok(Doubts::Anywhere);
    }
    let is_only_new = doubted.iter().all(|path| !base.has(path));
    Ok(if is_only_new { Doubts::None } else { Doubts::InFiles(doubted.into_iter().map(str::to_owned).collect()) })
}

/// Those that the base does not skip too. Where a runner can be given single tests, asking costs little.
fn maybe_newly_skipped<'t>(suite: &Suite<'_, '_>, mut skipped: Vec<&'t TestResult>) -> Result<Vec<&'t TestResult>> {
    if !skipped.is_empty() && suite.project.language() == Some(Language::Python) {
        let on_base = suite.part_of_base(Selection::Tests(skipped.iter().copied().cloned().collect()))?;
        skipped.retain(|test| on_base.get(&test.id).is_none_or(TestResult::ran));
    }
    Ok(skipped)
}

/// All tests of these files, as far as the base has them.
pub fn selection(suite: &Suite<'_, '_>, head: &SuiteRun, files: &BTreeSet<String>) -> Selection {
    let is_wanted = |path: &String| files.contains(path) && suite.session.base().is_ok_and(|base| base.has(path));
    match suite.project.language() {
        // Those runners run the whole file of a test, even one that does not look as if it held any.
        Some(Language::JavaScript) => {
            Selection::Tests(head.tests.iter().filter(|it| is_wanted(&it.path)).cloned().collect())
        }
        _ => Selection::Files(files.iter().filter(|path| is_wanted(path)).cloned().collect()),
    }
}
