//! The statements that a change takes from the test side, counted from the diff and not from what evaluation found.

use std::rc::Rc;

use super::{Comparison, Pair, Version};
use crate::change::Side;
use crate::facts::eval::Place;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{FileFacts, Symbol};

/// A statement that only one side has, and that no compared test was seen to run.
pub struct Unread {
    pub side: Side,
    pub statement: Node,
    pub place: Place,
    /// The name of the function or the test that holds it.
    pub holder: String,
    /// Its holder is no test, and is a value or a function that asserts or skips, so any test may depend on it.
    pub is_shared: bool,
    /// Its holder is still there, with nothing new in it.
    pub is_plainly_removed: bool,
}

pub struct Ledger {
    pub unread: Vec<Unread>,
}

impl Ledger {
    pub(super) fn new(comparison: &Comparison<'_>) -> Self {
        let files = comparison.sources.change.files.iter().filter(|file| comparison.is_read(file));
        let sides = files.map(|file| [Side::Old, Side::New].map(|side| comparison.sources.side_of(file, side)));
        let sides: Vec<_> = sides.filter(|it| it.iter().flatten().any(|file| has_test_code(file))).collect();
        let written = |at: usize| {
            let files = sides.iter().filter_map(|it| it[at].as_ref());
            files.flat_map(|file| test_statements(file)).map(|it| it.hash).collect::<Set<u64>>()
        };
        let read = |version: fn(&Pair) -> Option<&Version>| {
            let versions = comparison.pairs().iter().filter_map(version);
            versions.flat_map(|it| it.behaviour(comparison).statements_read()).collect::<Set<u64>>()
        };
        let accounted_for = [(written(1), read(|it| it.old.as_ref())), (written(0), read(|it| it.new.as_ref()))];
        let mut unread = Vec::new();
        // What leaves with its whole file, or comes with one, is accounted for by that file's tests.
        for [old, new] in sides.iter().filter_map(|[old, new]| Some([old.as_ref()?, new.as_ref()?])) {
            for ((side, own, other), (kept, read)) in
                [(Side::Old, old, new), (Side::New, new, old)].into_iter().zip(&accounted_for)
            {
                let left = test_statements(own).filter(|it| !kept.contains(&it.hash) && !read.contains(&it.hash));
                unread.extend(left.filter_map(|statement| Unread::new(comparison, side, statement, own, other)));
            }
        }
        Self { unread }
    }
}

impl Unread {
    /// None if its holder is only on its own side.
    fn new(
        comparison: &Comparison<'_>,
        side: Side,
        statement: &Node,
        own: &Rc<FileFacts>,
        other: &FileFacts,
    ) -> Option<Self> {
        let start = statement.span.start;
        let test = own.tests.iter().find(|it| it.span.contains(&start));
        let (holder, before, after) = match test {
            Some(test) => {
                let twin = other.tests.iter().find(|it| it.name == test.name && it.suite == test.suite)?;
                (&test.name, &test.function, &twin.function)
            }
            None => {
                let around = own.symbols.iter().filter(|it| it.definition.span.contains(&start));
                let symbol = around.min_by_key(|it| it.definition.span.len())?;
                let is_twin = |it: &&Symbol| it.name == symbol.name && it.owner == symbol.owner;
                (&symbol.name, symbol.value(), other.symbols.iter().find(is_twin)?.value())
            }
        };
        let vocabulary = comparison.sources.vocabulary(own.language);
        let is_of_framework =
            |it: &Node| matches!(it.kind, Kind::Call | Kind::Macro) && vocabulary.knows(it.last_name());
        Some(Self {
            side,
            statement: statement.clone(),
            place: Place { file: own.clone(), span: statement.span.clone() },
            holder: holder.clone(),
            is_shared: test.is_none()
                && (before.kind != Kind::Lambda
                    || before.walk().any(|it| is_of_framework(it) || it.kind == Kind::Throw)),
            is_plainly_removed: side == Side::Old && surplus(after, before).is_empty(),
        })
    }
}

fn has_test_code(file: &FileFacts) -> bool {
    file.is_test_file || !file.test_regions.is_empty()
}

fn test_statements(file: &FileFacts) -> impl Iterator<Item = &Node> {
    let is_inline = |it: &Node| file.test_regions.iter().any(|region| region.contains(&(it.span.start as usize)));
    statements(&file.root).filter(move |it| file.is_test_file || is_inline(it))
}

fn is_block(node: &Node) -> bool {
    node.kind == Kind::Block
}

/// The statements that hold no others.
fn statements(code: &Node) -> impl Iterator<Item = &Node> {
    let all = code.walk().filter(|it| is_block(it)).flat_map(|block| &block.children);
    all.filter(|it| !it.span.is_empty() && !it.walk().any(is_block))
}

/// Each statement, with the blocks inside it left out.
fn outlines(code: &Node) -> impl Iterator<Item = (u64, &Node)> {
    let all = code.walk().filter(|it| is_block(it)).flat_map(|block| &block.children);
    all.map(|it| (it.replaced(&mut |part| is_block(part).then(Node::default)).hash, it))
}

/// The statements that `code` has and `other` has not, or not as often.
fn surplus<'n>(code: &'n Node, other: &Node) -> Vec<&'n Node> {
    let mut counts: Map<u64, usize> = Map::default();
    outlines(other).for_each(|(outline, _)| *counts.entry(outline).or_default() += 1);
    let mut is_matched = |outline: u64| counts.get_mut(&outline).filter(|it| **it > 0).map(|it| *it -= 1).is_some();
    outlines(code).filter(|(outline, _)| !is_matched(*outline)).map(|(_, statement)| statement).collect()
}

impl Pair {
    /// The statements of the test's own body that only this side has.
    pub fn statements_only_on(&self, side: Side) -> Vec<&Node> {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return Vec::new() };
        let (own, other) = if side == Side::Old { (old, new) } else { (new, old) };
        surplus(&own.test.function, &other.test.function)
    }

    /// The test is gone, or has lost statements and gained none.
    pub fn has_only_lost(&self) -> bool {
        self.new.is_none()
            || self.statements_only_on(Side::New).is_empty() && !self.statements_only_on(Side::Old).is_empty()
    }

    /// Whether the change could have hidden a loss in the part of this test that a cap left unread.
    pub(super) fn may_hide_a_loss(&self, comparison: &Comparison<'_>) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return true };
        let has_unread_edit = |test: &Version| {
            let behaviour = test.behaviour(comparison);
            let cuts_data = test.caps(comparison).any(crate::facts::caps::Cap::cuts_data);
            cuts_data || self.statements_only_on(test.side).iter().any(|it| !behaviour.has_read(it))
        };
        // A value that was too large to keep may have lost an item.
        let is_cut = |node: &Node| node.is(Kind::Other, "…");
        let cut_values = |test: &Version| -> Set<u64> {
            let steps = test.behaviour(comparison).steps.iter().flat_map(|step| step.action.walk());
            steps.filter(|it| is_cut(it)).map(|it| it.hash).collect()
        };
        let has_same_body = old.test.function == new.test.function;
        let has_cut_subject =
            || old.behaviour(comparison).assertions.iter().any(|it| it.claim.subject.walk().any(is_cut));
        let has_other_set_up =
            || old.actions(comparison) != new.actions(comparison) || !comparison.ledger().unread.is_empty();
        has_same_body && (!cut_values(old).is_subset(&cut_values(new)) || has_cut_subject() && has_other_set_up())
            || has_unread_edit(old)
            || has_unread_edit(new)
            || old.test.marks != new.test.marks
            || comparison.ledger().unread.iter().any(|it| it.is_shared)
            || !old.test.function.literals().collect::<Set<_>>().is_subset(&new.test.function.literals().collect())
    }
}
