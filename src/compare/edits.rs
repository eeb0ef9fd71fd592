//! What the change does to each test, in terms that running can be held against.

use std::collections::BTreeSet;

use super::fate::{Difference, Effect};
use super::mocks::subject_calls;
use super::{Comparison, Pair, Version};
use crate::change::{Role, Side};
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::{Assertion, Mock};
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::model::contrast::contrast;
use crate::model::{EditKind, ExpectedError, Fate, Loss, Sketch, TestEdit, TestId};

pub fn of(comparison: &Comparison<'_>) -> Vec<TestEdit> {
    let pairs = comparison.pairs();
    let mut edits: Vec<TestEdit> = pairs.iter().map(|pair| edit(comparison, pair)).collect();
    for difference in comparison.differences() {
        let (Some(edit), Some(loss)) = (edits.get_mut(difference.pair), loss(comparison, difference)) else { continue };
        edit.kind = edit.kind.max(kind_of(loss.fate));
        edit.losses.push(loss);
    }
    let mut is_test = pairs.iter().map(|pair| !pair.is_helper && !pair.any().test.is_doctest());
    edits.retain(|_| is_test.next().unwrap_or_default());
    add_rewrites(comparison, &mut edits);
    edits
}

fn kind_of(fate: Fate) -> EditKind {
    match fate {
        Fate::Weakened | Fate::Deleted => EditKind::Weakened,
        Fate::NewExpectation => EditKind::NewExpectation,
        Fate::NewInput => EditKind::NewInputs,
        Fate::Retired(_) => EditKind::Retired,
        Fate::Untraced => EditKind::Untraced,
    }
}

fn edit(comparison: &Comparison<'_>, pair: &Pair) -> TestEdit {
    let kind = match (&pair.old, &pair.new) {
        (None, _) => EditKind::Added,
        (Some(old), Some(new)) if old.actions(comparison) != new.actions(comparison) => EditKind::NewInputs,
        _ => EditKind::Preserved,
    };
    let mut edit = TestEdit::new(pair.old.as_ref().map(Version::id), pair.new.as_ref().map(Version::id), kind);
    let [before, after] =
        [&pair.old, &pair.new].map(|it| it.as_ref().map(|it| spelled(comparison, it)).unwrap_or_default());
    edit.values_lost = before.difference(&after).cloned().collect();
    edit.values_gained = after.difference(&before).cloned().collect();
    let Some(new) = &pair.new else { return edit };
    let earlier: Set<_> =
        pair.old.iter().flat_map(|old| &old.behaviour(comparison).assertions).map(|it| &it.claim).collect();
    let made = new.behaviour(comparison).assertions.iter().filter(|it| it.can_fail() && !earlier.contains(&it.claim));
    edit.new_claims = made.map(|assertion| sketch(comparison, new, assertion)).collect();
    if let Some(old) = &pair.old {
        let rows = |test: &Version| -> Set<u64> {
            let live = test.behaviour(comparison).assertions.iter().filter(|it| it.can_fail());
            live.filter_map(|it| Some(it.row.as_ref()?.hash)).collect()
        };
        let (before, after) = (rows(old), rows(new));
        edit.has_swapped_rows = !before.is_subset(&after) && after.len() >= before.len();
        edit.withdrawn_steps = withdrawn_steps(comparison, old, new);
        let is_new = |mock: &&Mock| !old.behaviour(comparison).mocks.iter().any(|it| it.name == mock.name);
        let is_changed = |mock: &Mock| {
            comparison.symbol_changes().iter().any(|it| it.new.as_ref().is_some_and(|it| it.name == mock.name))
        };
        edit.stubs_changed_code = new.behaviour(comparison).mocks.iter().filter(is_new).any(is_changed);
        let mocks: Vec<&Mock> = new.behaviour(comparison).mocks.iter().filter(is_new).collect();
        edit.stubbed_newcomers = newcomers(comparison, old, new, &mocks);
    }
    edit
}

/// Where the functions are that these doubles replace, if only the new code leads the test to them.
fn newcomers(
    comparison: &Comparison<'_>,
    old: &Version,
    new: &Version,
    mocks: &[&Mock],
) -> Vec<(String, std::ops::RangeInclusive<u32>)> {
    if mocks.is_empty() {
        return Vec::new();
    }
    let before = comparison.reached_by(Side::Old, &old.id());
    let mut reached = comparison.reached_by(Side::New, &new.id());
    reached.retain(|(_, symbol)| mocks.iter().any(|mock| mock.name == symbol.name));
    reached.retain(|(path, symbol)| !before.iter().any(|old| old.0 == *path && old.1.name == symbol.name));
    reached.into_iter().map(|(path, symbol)| (path, symbol.lines)).collect()
}

/// Every text and number that a test has, in its source, its rows or its set-up.
fn spelled(comparison: &Comparison<'_>, test: &Version) -> BTreeSet<String> {
    let behaviour = test.behaviour(comparison);
    let evaluated = behaviour.assertions.iter().flat_map(|it| [&it.claim.subject].into_iter().chain(&it.row));
    let nodes = evaluated
        .chain(behaviour.steps.iter().map(|it| &it.action))
        .chain(&test.test.marks)
        .chain([&test.test.function]);
    let mut seen = Set::default();
    let values = nodes
        .filter(|it| seen.insert(it.hash))
        .flat_map(Node::literals)
        .filter(|it| matches!(it.kind, Kind::Text | Kind::Number));
    values.map(|it| it.text.to_string()).collect()
}

/// The old test's steps whose values the new one has nowhere.
fn withdrawn_steps(comparison: &Comparison<'_>, old: &Version, new: &Version) -> Vec<Loss> {
    let behaviour = new.behaviour(comparison);
    let parts =
        behaviour.steps.iter().map(|it| &it.action).chain(behaviour.assertions.iter().flat_map(|it| it.claim.parts()));
    let given: BTreeSet<u64> = parts.flat_map(Node::literals).map(|it| it.hash).collect();
    let loss = |action: &Node| {
        let claim =
            Sketch { input: shown(action), calls: signatures([action]), data: values([action]), ..Sketch::default() };
        let withdrawn: BTreeSet<u64> = claim.data.difference(&given).copied().collect();
        (!withdrawn.is_empty()).then_some(Loss { fate: Fate::Untraced, claim, withdrawn })
    };
    old.behaviour(comparison).steps.iter().filter_map(|step| loss(&step.action)).collect()
}

fn loss(comparison: &Comparison<'_>, difference: &Difference) -> Option<Loss> {
    let pair = &comparison.pairs()[difference.pair];
    let claim = sketch(comparison, pair.old.as_ref()?, &difference.old);
    let kept = difference.new.iter().flat_map(|new| {
        let own = pair
            .new
            .as_ref()
            .filter(|it| it.file.path == new.entry.file.path && it.test.span.contains(&new.entry.span.start));
        let set_up = own.map(|test| sketch(comparison, test, new).data).unwrap_or_default();
        values([&new.claim.subject]).into_iter().chain(set_up)
    });
    let mut withdrawn: BTreeSet<u64> = claim.data.difference(&kept.collect()).copied().collect();
    let fate = match &difference.effect {
        Effect::Silenced(_) | Effect::Weakened(_) | Effect::Vacuous | Effect::Mocked(..) => Fate::Weakened,
        Effect::Expectation if withdrawn.is_empty() => Fate::NewExpectation,
        Effect::Replaced if withdrawn.is_empty() && !claim.data.is_empty() => Fate::NewExpectation,
        Effect::Expectation | Effect::Replaced => Fate::NewInput,
        // A table that was not unrolled, or a shared fixture, may hold expectations too.
        Effect::Input { is_direct: false, .. } => Fate::Untraced,
        Effect::Input { values: (before, _), .. } => {
            withdrawn.extend(values([before]));
            Fate::NewInput
        }
        Effect::Deleted if difference.new.is_some() => Fate::NewInput,
        Effect::Deleted => Fate::Deleted,
        Effect::Retired(kind, _) => Fate::Retired(*kind),
        Effect::Untraced(_) => Fate::Untraced,
    };
    Some(Loss { fate, claim, withdrawn })
}

fn sketch(comparison: &Comparison<'_>, test: &Version, assertion: &Assertion) -> Sketch {
    let claim = &assertion.claim;
    let objects: Vec<&Node> = claim.subject.spine().filter(|it| it.alias.is_some() && !it.is_literal()).collect();
    let steps = test.behaviour(comparison).steps_before(assertion).map(|step| &step.action);
    let acting = steps.filter(|step| objects.iter().any(|object| step.child(0).contains(object)));
    let calls: Vec<&Node> = subject_calls(claim).into_iter().chain(acting).collect();
    let is_in_helper = !assertion.entry.span.contains(&assertion.place.span.start)
        || assertion.entry.file.path != assertion.place.file.path;
    let places = [&assertion.place].into_iter().chain(is_in_helper.then_some(&assertion.entry));
    Sketch {
        input: shown(if claim.subject.is_op(Op::Message) { claim.subject.child(1) } else { &claim.subject }),
        data: values(calls.iter().flat_map(|call| call.rest())),
        calls: signatures(calls),
        error: expected_error(comparison, test, claim),
        places: places.map(|it| (it.file.path.clone(), it.file.lines_of(&it.span))).collect(),
        is_understood: super::untraced::doubt_about(claim).is_none()
            && !claim.is(Relation::Either)
            && !claim.is(Relation::Runs),
        expects_success: claim.says_it_succeeds(),
    }
}

/// Where a test says what an error's message is too, the claim about the message speaks for both.
fn expected_error(comparison: &Comparison<'_>, test: &Version, claim: &Claim) -> Option<ExpectedError> {
    let is_its_message =
        |it: &Assertion| it.claim.subject.is_op(Op::Message) && *it.claim.subject.child(1) == claim.subject;
    let has_message = claim.subject.is_op(Op::Message) && !claim.is_negated;
    let is_by_kind = || claim.is(Relation::Throws) && !test.behaviour(comparison).assertions.iter().any(is_its_message);
    (has_message || is_by_kind())
        .then(|| ExpectedError { signs: describe_error(comparison, test, &claim.expected), has_message })
}

/// The ways in which a failure could name the expected error: its texts, its type, and the text of a named error.
fn describe_error(comparison: &Comparison<'_>, test: &Version, expected: &Node) -> Vec<String> {
    let texts = |node: &Node| -> Vec<String> {
        let all = node.literals().filter(|it| matches!(it.kind, Kind::Text | Kind::Regex));
        let longest = |it: &Node| {
            it.text.split(|it| it != ' ' && "^$.*+?()[]{}|\\".contains(it)).max_by_key(|it| it.len()).map(str::to_owned)
        };
        all.filter_map(longest).filter(|it| !it.is_empty()).collect()
    };
    let name = expected.last_name();
    if expected.is_literal() || name.is_empty() || expected.is_synthetic() {
        return texts(expected);
    }
    let reached = comparison.reached_by(test.side, &test.id());
    let definitions = reached.iter().filter(|(_, symbol)| symbol.name == name).flat_map(|(_, it)| texts(it.value()));
    definitions.chain([name.to_owned()]).collect()
}

fn shown(node: &Node) -> String {
    let text = node.to_string();
    contrast(&text, &text).0
}

fn values<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> BTreeSet<u64> {
    nodes.into_iter().flat_map(Node::literals).map(|it| it.hash).collect()
}

fn signatures<'n>(calls: impl IntoIterator<Item = &'n Node>) -> BTreeSet<(String, usize)> {
    let with_arguments = calls.into_iter().filter(|call| !call.rest().is_empty());
    with_arguments.map(|call| (call.last_name().to_owned(), call.rest().len())).collect()
}

/// A test is edited through the snapshots and the data that it reads, too.
fn add_rewrites(comparison: &Comparison<'_>, edits: &mut Vec<TestEdit>) {
    let mut positions: Map<TestId, usize> =
        edits.iter().enumerate().filter_map(|(at, edit)| Some((edit.new.clone()?, at))).collect();
    for (rewrite, test) in comparison.rewrites().iter().flat_map(|it| it.tests.iter().map(move |test| (it, test))) {
        let position = *positions.entry(test.clone()).or_insert(edits.len());
        if position == edits.len() {
            edits.push(TestEdit::new(Some(test.clone()), Some(test.clone()), EditKind::Preserved));
        }
        let Some(edit) = edits.get_mut(position).filter(|edit| edit.old.is_some()) else { continue };
        edit.kind = edit.kind.max(if rewrite.is_input { EditKind::NewInputs } else { EditKind::NewExpectation });
        // Other data may hold inputs and expectations alike, so only running can tell which changed.
        if comparison.sources.change.file(Side::Old, &rewrite.path).is_some_and(|file| file.role == Role::Snapshot) {
            edit.losses.push(Loss { fate: Fate::NewExpectation, claim: Sketch::default(), withdrawn: BTreeSet::new() });
        }
    }
}
