//! The options of an assertion that leave something out of its comparison, and the names of matchers for properties.

use crate::facts::claim::Claim;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};

/// A term that leaves out of `new` what `old` compared.
pub(super) fn looser_term<'c>(old: &'c Claim, new: &'c Claim) -> Option<&'c Node> {
    let asks_for_more = |term: &Node| term.is(Kind::Unary, "!");
    let added = new.terms.iter().filter(|term| !asks_for_more(term) && !old.terms.contains(term));
    // What an option asks for means nothing to an assertion of another kind.
    let is_same_kind = old.relation == new.relation;
    let dropped = old.terms.iter().filter(|term| is_same_kind && asks_for_more(term) && !new.terms.contains(term));
    added.chain(dropped).next()
}

pub(super) fn describe(term: &Node) -> String {
    match term.kind {
        Kind::Unary => format!("it no longer has `{}`", term.child(0)),
        _ => format!("it now compares less, through `{term}`"),
    }
}

/// A matcher such as `hasYear` and a getter such as `getYear()`, on one object.
pub(super) fn read_one_property(first: &Node, second: &Node) -> bool {
    let is_matcher = first.is_op(Op::Property) || second.is_op(Op::Property);
    is_matcher && property(first).is_some_and(|it| Some(it) == property(second))
}

/// The object, and the property's name without the verbs that matchers and getters put before it.
fn property(subject: &Node) -> Option<(&Node, String)> {
    const VERBS: &[&str] = &["tohave", "tobe", "isnot", "hasno", "have", "get", "has", "is", "to", "be"];
    let (object, name) = match subject.kind {
        Kind::Call if subject.is_op(Op::Property) => (subject.child(1), subject.child(2)),
        Kind::Call if subject.rest().is_empty() && subject.child(0).kind == Kind::Member => {
            (subject.child(0).child(0), subject.child(0))
        }
        Kind::Member => (subject.child(0), subject),
        _ => return None,
    };
    let starts_a_word = |at: usize| name.text.get(at..).is_some_and(|it| it.starts_with(char::is_uppercase));
    let lower = name.text.to_lowercase();
    let verb = VERBS.iter().find(|verb| lower.starts_with(*verb) && starts_a_word(verb.len()));
    Some((object, lower.get(verb.map_or(0, |it| it.len())..)?.to_owned()))
}
