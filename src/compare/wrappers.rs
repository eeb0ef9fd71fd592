//! Assertions that keep their two sides, and put them through a function or under a loop.

use crate::facts::claim::{Claim, Relation};
use crate::facts::op::{Op, Placeholder};
use crate::facts::syntax::{Kind, Node};

/// What `new` now does to both sides of a comparison, with a placeholder for the side.
pub(super) fn around_both_sides(old: &Claim, new: &Claim) -> Option<Node> {
    let compares = |claim: &Claim| claim.is(Relation::Equal) || claim.is(Relation::Near);
    let around = |whole: &Node, side: &Node| {
        let is_inside = whole != side && whole.contains(side);
        is_inside.then(|| whole.replaced(&mut |it| (it == side).then(|| Placeholder::Unknown.node())))
    };
    let of = |subject: &Node, expected: &Node| {
        around(subject, &old.subject).filter(|wrapper| around(expected, &old.expected).as_ref() == Some(wrapper))
    };
    let is_comparable = compares(old) && compares(new);
    is_comparable.then(|| of(&new.subject, &new.expected).or_else(|| of(&new.expected, &new.subject))).flatten()
}

/// The calls and members that a side passes through, outermost first.
pub(super) fn layers(wrapper: &Node) -> impl Iterator<Item = &Node> {
    let holds_side = |node: &Node| node.walk().any(|it| it.is_placeholder(Placeholder::Unknown));
    let inward = std::iter::successors(Some(wrapper), move |node| {
        let next = node.children.iter().find(|it| holds_side(it))?;
        // A method's name belongs to its call.
        Some(if node.kind == Kind::Call && next == node.child(0) && next.kind == Kind::Member {
            next.child(0)
        } else {
            next
        })
    });
    inward.filter(|it| !it.children.is_empty())
}

/// The collection of which `old` checks one item, and `new` each that there may be.
pub(super) fn newly_walked<'c>(old: &Claim, new: &'c Claim) -> Option<&'c Node> {
    let each = new.subject.spine().find(|it| it.is_op(Op::Each) && !old.subject.contains(it))?;
    let is_an_item = |it: &Node| it.kind == Kind::Index && it.child(0) == each.child(1);
    let walked = old.subject.replaced(&mut |it| is_an_item(it).then(|| each.clone()));
    (walked == new.subject).then(|| each.child(1))
}

/// Whether a claim fails if the collection is empty.
pub(super) fn needs_items(claim: &Claim, collection: &Node) -> bool {
    let is_indexed = claim.subject.spine().any(|it| it.kind == Kind::Index && it.child(0) == collection);
    let is_counted = claim.subject.is_op(Op::Len) && claim.subject.child(1) == collection;
    let has_a_floor =
        claim.says_it_exists() && claim.expected.kind != Kind::Null || claim.is_exact() || claim.is(Relation::Above);
    is_indexed || (is_counted || claim.subject == *collection) && has_a_floor
}
