//! Which tests a replay runs.

use std::collections::BTreeSet;

use crate::change::{Role, Side};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::runner::Selection;
use crate::evidence::suite::Suite;
use crate::evidence::trees::layout::Layout;
use crate::facts::Language;
use crate::model::{EditKind, TestEdit};

/// The files whose tests the change touches. Any test could use a helper, a data file or a setting.
pub fn selection(suite: &Suite<'_, '_>, side: Side, swapped: &[String], edits: &[TestEdit]) -> Result<Selection> {
    let context = suite.session.context;
    let holds_tests = |path: &String| {
        let is_inline = Language::of(path) == Some(Language::Rust) && context.change.role_of(path) == Role::Production;
        is_inline || [Side::Old, Side::New].into_iter().any(|side| !context.comparison.tests_in(side, path).is_empty())
    };
    if !swapped.iter().all(holds_tests) {
        return Ok(Selection::All);
    }
    let touched = edits.iter().filter_map(|edit| if side == Side::Old { &edit.old } else { &edit.new }.as_ref());
    let paths: BTreeSet<&String> = touched.map(|test| &test.path).chain(swapped).collect();
    let layout = if side == Side::Old { suite.session.base()? } else { suite.session.head()? };
    // All of a Go package's test files are one program, so a new one bears on the old ones.
    let is_there = |path: &&String| layout.has(path) || suite.project.runner == RunnerKind::Go;
    Ok(Selection::Files(paths.into_iter().filter(is_there).cloned().collect()))
}

/// If the change only adds whole test functions, the head's own run was the base's tests on the new code.
pub fn only_adds_tests(
    suite: &Suite<'_, '_>,
    swapped: &[String],
    old: &Layout<'_>,
    edits: &[TestEdit],
) -> Result<bool> {
    let (comparison, head) = (suite.session.context.comparison, suite.session.head()?);
    let is_addition = |path: &String| {
        let (Some(facts), Some(text)) = (comparison.facts(Side::New, path), head.text(path)) else { return false };
        let is_added = |symbol: &&crate::facts::Symbol| {
            edits.iter().filter_map(|edit| edit.new.as_ref()).any(|it| it.path == *path && it.name == symbol.name)
        };
        let added: Vec<_> = facts.symbols.iter().filter(is_added).map(|symbol| &symbol.lines).collect();
        let is_kept = |(number, line): &(u32, &str)| {
            !added.iter().any(|lines| lines.contains(number)) && !matches!(line.trim(), "" | "#[test]")
        };
        let rest: String = (1..).zip(text.lines()).filter(is_kept).map(|(_, line)| format!("{line}\n")).collect();
        let before = old.text(path).unwrap_or_default();
        let before: String =
            before.lines().filter(|it| !matches!(it.trim(), "" | "#[test]")).map(|it| format!("{it}\n")).collect();
        before == rest
    };
    // Only where a replay costs a build. Elsewhere it is cheap, and a new test can patch what the old ones use.
    Ok(suite.project.language() == Some(Language::Rust)
        && suite.session.head_run(suite.project).is_some()
        && edits.iter().all(|edit| edit.kind == EditKind::Added)
        && swapped.iter().all(is_addition))
}
