//! The tests that a change edits, where the rest of their files is as it was. The head's own run has tried that rest.

use std::collections::BTreeSet;

use crate::change::{Role, Side};
use crate::error::Result;
use crate::evidence::suite::Suite;
use crate::facts::syntax::Kind;
use crate::facts::{FileFacts, Language, Test};
use crate::model::{TestEdit, TestId};

pub struct Edited {
    pub old: Vec<TestId>,
    pub new: Vec<TestId>,
}

/// `None` if whole files must run. `swapped` are the files that differ on the test side.
pub fn find(suite: &Suite<'_, '_>, swapped: &[String], edits: &[TestEdit]) -> Result<Option<Edited>> {
    let (context, base, head) = (suite.session.context, suite.session.base()?, suite.session.head()?);
    // Any test that fails on the head may be a break, and every break is listed.
    let is_green =
        suite.session.head_run(suite.project).is_some_and(|run| run.is_whole() && run.failed().next().is_none());
    // In Rust it is the build that costs.
    if !is_green || suite.project.language() == Some(Language::Rust) || edits.iter().any(|it| it.stubs_changed_code) {
        return Ok(None);
    }
    let mut edited = Edited { old: Vec::new(), new: Vec::new() };
    for path in swapped {
        let facts = |side, text: Option<String>| {
            context.comparison.facts(side, path).filter(|it| text.as_deref() == Some(&it.source))
        };
        let sides = facts(Side::Old, base.text(path)).zip(facts(Side::New, head.text(path)));
        let Some((old, new)) = sides.filter(|_| context.change.role_of(path) == Role::Test) else { return Ok(None) };
        let (gone, come) = (differing(&old, &new), differing(&new, &old));
        let can_be_named =
            gone.iter().all(|it| has_plain_name(&old, it)) && come.iter().all(|it| has_plain_name(&new, it));
        if !can_be_named || rest_of(&old, &gone) != rest_of(&new, &come) || come.iter().any(|it| writes_to_objects(it))
        {
            return Ok(None);
        }
        edited.old.extend(gone.iter().map(|test| TestId::of(&old, test)));
        edited.new.extend(come.iter().map(|test| TestId::of(&new, test)));
    }
    // Reading also follows a test into another that it calls.
    let has_all = edits.iter().flat_map(|edit| &edit.old).all(|test| edited.old.contains(test));
    Ok((has_all && !edited.new.is_empty()).then_some(edited))
}

fn text_of<'f>(file: &'f FileFacts, test: &Test) -> &'f str {
    file.source.get(test.span.start as usize..test.span.end as usize).unwrap_or_default()
}

/// The tests of `file` that `other` does not have, letter for letter.
fn differing<'f>(file: &'f FileFacts, other: &FileFacts) -> Vec<&'f Test> {
    let known: BTreeSet<_> = other.tests.iter().map(|test| (&test.suite, text_of(other, test))).collect();
    file.tests.iter().filter(|test| !known.contains(&(&test.suite, text_of(file, test)))).collect()
}

/// The lines outside these tests that hold anything.
fn rest_of(file: &FileFacts, tests: &[&Test]) -> Vec<String> {
    let mut spans: Vec<_> = tests.iter().map(|test| test.span.start as usize..test.span.end as usize).collect();
    spans.sort_by_key(|span| span.start);
    let (mut rest, mut next) = (String::new(), 0);
    for span in spans {
        rest += file.source.get(next..span.start).unwrap_or_default();
        next = next.max(span.end);
    }
    rest += file.source.get(next..).unwrap_or_default();
    rest.lines().filter(|line| !matches!(line.trim(), "" | ";")).map(str::to_owned).collect()
}

/// A title that is made from data is known only once it runs.
fn has_plain_name(file: &FileFacts, test: &Test) -> bool {
    let is_quoted =
        || ['\'', '"'].iter().any(|quote| text_of(file, test).contains(&format!("{quote}{}{quote}", test.name)));
    !test.is_doctest()
        && (!file.language.features().titles_are_values || is_quoted() && !test.name.contains(['$', '%']))
}

/// What it writes may outlast it, and be the only reason why an unedited test passes on the head.
fn writes_to_objects(test: &Test) -> bool {
    let mut pending = vec![&test.function];
    while let Some(node) = pending.pop() {
        if node.kind == Kind::Assign && matches!(node.child(0).kind, Kind::Member | Kind::Index) {
            return true;
        }
        pending.extend(&node.children);
    }
    false
}
