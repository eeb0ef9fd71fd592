//! How a claim accepts more than the one that it replaces.

use super::delta::is_written_alike;
use super::strength::{accepts, has_grown, is_broad, is_wider, project, rank, refines, tolerance, wildcards};
use super::wrappers::{around_both_sides, newly_walked};
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::fold;
use crate::facts::op::Op;
use crate::facts::patterns;
use crate::facts::syntax::{Kind, Node};

/// Functions whose result says less than their argument.
const LOSSY: &[&str] = &[
    "sorted",
    "sort",
    "toSorted",
    "set",
    "Set",
    "HashSet",
    "round",
    "floor",
    "ceil",
    "trunc",
    "toFixed",
    "Round",
    "lower",
    "upper",
    "casefold",
    "toLowerCase",
    "toUpperCase",
    "ToLower",
    "to_lowercase",
    "strip",
    "trim",
    "TrimSpace",
    "type",
    "keys",
    "slice",
    "substring",
    "replace",
    "replaceAll",
    "ReplaceAll",
    "int",
    "Fields",
    "split",
    "sum",
    "first",
    "take",
    "count",
    "drop",
    "select",
    "limit",
    "head",
    "distinct",
    "filter",
];

pub(super) fn is_lossy(node: &Node) -> bool {
    matches!(node.op(), Some(Op::Len | Op::Abs | Op::Truthy)) || LOSSY.contains(&node.last_name())
}

pub struct Weakening {
    pub how: String,
    /// It is looser on paper, but is a common way to write the same check.
    pub is_slight: bool,
}

fn weakening(how: impl Into<String>) -> Option<Weakening> {
    Some(Weakening { how: how.into(), is_slight: false })
}

fn slight(how: &str) -> Option<Weakening> {
    Some(Weakening { how: how.to_owned(), is_slight: true })
}

/// The same thing is checked, or one of the two checks a part or a digest of what the other does.
pub fn shares_subject(old: &Claim, new: &Claim) -> bool {
    let inside = |outer: &Node, inner: &Node| inner.size > 1 && unwrapped(outer).any(|it| is_written_alike(inner, it));
    is_written_alike(&old.subject, &new.subject)
        || inside(&new.subject, &old.subject)
        || inside(&old.subject, &new.subject)
        || new.options.iter().any(|it| shares_subject(old, it))
        || has_both_sides(old, new)
        || around_both_sides(old, new).is_some()
        || newly_walked(old, new).is_some()
}

/// Both sides of an equality now go to one function.
pub fn has_both_sides(old: &Claim, new: &Claim) -> bool {
    let is_given =
        |side: &Node| new.subject.rest().contains(side) || new.subject == *side || new.expected.children.contains(side);
    old.is_exact() && old.subject.size > 1 && is_given(&old.subject) && is_given(&old.expected)
}

/// A subject, then what it is a part or a digest of, down to the call that made it.
fn unwrapped(subject: &Node) -> impl Iterator<Item = &Node> {
    std::iter::successors(Some(subject), |node| match node.kind {
        _ if node.alias.is_some() && node.kind == Kind::Call && !is_lossy(node) => None,
        Kind::Call if node.child(0).kind == Kind::Member && node.child(0).child(0).size > 1 => {
            Some(node.child(0).child(0))
        }
        Kind::Call if node.is_synthetic() || is_lossy(node) => node.children.get(1),
        Kind::Member | Kind::Index | Kind::Unary => node.children.first(),
        Kind::List if node.children.len() == 1 => node.children.first(),
        Kind::Other if node.text.contains("spread") => node.children.first(),
        _ => None,
    })
}

/// How `new`, which shares its subject with `old` and does not imply it, accepts more. None if it only accepts other things.
pub fn weakens(old: &Claim, new: &Claim) -> Option<Weakening> {
    let is_same = is_written_alike(&old.subject, &new.subject);
    let is_alike = (new.relation, new.is_negated) == (old.relation, old.is_negated);
    if !is_same && !new.is(Relation::Either) {
        return weakens_by_subject(old, new);
    }
    let (before, after) = (&old.expected, &new.expected);
    match (old.relation, new.relation) {
        (_, Relation::Either) if new.options.len() > old.options.len() => weakening("it now accepts alternatives"),
        _ if forbids_less(old, new) => weakening("it forbids less"),
        (Relation::Near, Relation::Near) if is_wider(old, new) == Some(true) => {
            let is_tiny = tolerance(new).is_some_and(|it| it <= 1.1e-6 * after.as_number().map_or(1.0, f64::abs));
            if is_tiny { slight("its tolerance is a little wider") } else { weakening("its tolerance is wider") }
        }
        (Relation::Equal, Relation::Near)
            if new.detail.child(1).as_number().or(new.detail.child(0).as_number()).is_some_and(|it| it <= 1e-6) =>
        {
            slight("it now allows for rounding")
        }
        (Relation::Above | Relation::Below, _)
            if is_alike && (before == after || has_grown(before, after) == Some(old.relation == Relation::Below)) =>
        {
            weakening("its limit is looser")
        }
        (Relation::Throws, Relation::Throws)
            if is_alike
                && (is_broad(after)
                    || after.kind == Kind::List && after.contains(before)
                    || wildcards(after) > wildcards(before)) =>
        {
            weakening("it accepts more kinds of error")
        }
        (Relation::Throws, _) | (_, Relation::Throws)
            if !new.says_it_succeeds() || old.relation == Relation::Throws =>
        {
            None
        }
        (Relation::IsA, Relation::IsA) if is_alike && (is_broad(after) || after.contains(before)) => {
            weakening("it accepts more types")
        }
        (Relation::Equal, Relation::Equal) if is_alike && before == after => slight("it no longer compares types"),
        (Relation::Snapshot, Relation::Snapshot) if new.detail.size > old.detail.size => {
            weakening("more of the snapshot is masked")
        }
        (Relation::Subset, Relation::Subset) if is_alike && refines(before, after, true) => {
            weakening("it checks fewer entries")
        }
        (
            Relation::Contains | Relation::Starts | Relation::Ends | Relation::Matches,
            Relation::Contains | Relation::Starts | Relation::Ends | Relation::Matches,
        ) if !old.is_negated && !new.is_negated && before.is_literal() => {
            is_looser_text(before, after).then(|| weakening("it matches less of the text")).flatten()
        }
        _ if is_alike && !old.is_negated && has_new_wildcard(before, after) => {
            weakening("a part of it now matches anything")
        }
        _ if rank(new) >= rank(old) => (old.is(Relation::Truthy) && new.expected.kind == Kind::Null && new.is_negated)
            .then(|| slight("it now accepts empty values"))
            .flatten(),
        _ if old.is_exact() && accepts(new, before) == Some(false)
            || old.is_negated != new.is_negated && old.expected == new.expected =>
        {
            None
        }
        (Relation::Equal, Relation::Truthy)
            if new.is_negated && before.children.is_empty() && matches!(before.kind, Kind::List | Kind::Record) =>
        {
            slight("it now accepts any empty value")
        }
        _ => weakening(format!("{} became {}", describe(old), describe(new))),
    }
}

fn weakens_by_subject(old: &Claim, new: &Claim) -> Option<Weakening> {
    let is_digest = |outer: &Claim, inner: &Claim| {
        let mut layers = unwrapped(&outer.subject).take_while(|it| !is_written_alike(it, &inner.subject));
        unwrapped(&outer.subject).any(|it| is_written_alike(it, &inner.subject))
            && layers.any(|it| is_lossy(it) || it.kind == Kind::Index || it.is(Kind::Unary, "typeof"))
    };
    let is_part = old.expected.size > new.expected.size
        && old.expected.contains(&new.expected)
        && new.subject.size > old.subject.size
        && matches!(old.expected.kind, Kind::List | Kind::Record | Kind::Call);
    if old.is(Relation::Throws) && !old.expected.is_empty() && new.subject.is_op(Op::Message) && !new.is_exact() {
        return weakening("a particular error became a piece of its message");
    }
    let whole = unwrapped(&new.subject).find(|it| is_written_alike(it, &old.subject)).unwrap_or(&old.subject);
    let has_flipped = old.is(Relation::Throws)
        || new.is(Relation::Throws)
        || project(&new.subject, whole, &old.expected)
            .is_some_and(|it| old.is_exact() && accepts(new, &fold(&it)) == Some(false));
    // A question answered with true or false pins down little, and the same value taken out of a tuple is the same check.
    let rank = |claim: &Claim| if claim.expected.kind == Kind::Bool { 1 } else { rank(claim) };
    if has_flipped || new.subject.kind == Kind::Index && old.expected == new.expected && old.relation == new.relation {
        None
    } else if rank(old) >= 3 && (is_digest(new, old) || is_part) {
        weakening("it now checks only a part or a digest of the value")
    } else {
        (rank(new) < rank(old) && (rank(new) == 1 || rank(old) == 4 && new.subject.size > old.subject.size))
            .then(|| weakening(format!("{} became {}", describe(old), describe(new))))
            .flatten()
    }
}

/// Both say what a text must not hold, and `new` rules out only some of what `old` did.
fn forbids_less(old: &Claim, new: &Claim) -> bool {
    let forbidden = |claim: &Claim| {
        let text = Some(&*claim.expected.text).filter(|_| claim.is_negated)?;
        match (claim.relation, claim.expected.kind) {
            (Relation::Matches, Kind::Regex) => Some(text.to_owned()),
            (Relation::Contains, Kind::Text) => Some(regex::escape(text)),
            (Relation::Starts, Kind::Text) => Some(format!("^{}", regex::escape(text))),
            (Relation::Ends, Kind::Text) => Some(format!("{}$", regex::escape(text))),
            _ => None,
        }
    };
    let (Some(before), Some(after)) = (forbidden(old), forbidden(new)) else { return false };
    patterns::is_within(&after, &before) == Some(true) && patterns::is_within(&before, &after) == Some(false)
}

/// A part that `before` spelled out is left open in `after`. A new entry may be as open as it likes.
fn has_new_wildcard(before: &Node, after: &Node) -> bool {
    if wildcards(after) == 0 || before == after {
        return false;
    }
    if matches!(after.op(), Some(Op::Anything | Op::Within | Op::Approx)) && after.op() != before.op() {
        return !before.is_op(Op::Anything);
    }
    let is_same_entry = |old: &Node, new: &Node| old.kind == Kind::Pair && old.child(0) == new.child(0);
    match after.kind {
        Kind::Record => after.children.iter().any(|new| {
            before.children.iter().any(|old| is_same_entry(old, new) && has_new_wildcard(old.child(1), new.child(1)))
        }),
        _ if before.children.len() == after.children.len() => {
            before.children.iter().zip(&after.children).any(|(old, new)| has_new_wildcard(old, new))
        }
        _ => wildcards(after) > wildcards(before) && after.children.len() < before.children.len(),
    }
}

/// Every fixed piece of `after` is in `before`, and there are fewer of them.
fn is_looser_text(before: &Node, after: &Node) -> bool {
    let fixed = |node: &Node| {
        let bare = ["\\d", "\\w", "\\s", "\\S", "\\b"]
            .iter()
            .fold(node.text.to_string(), |text, class| text.replace(class, "*"));
        if node.kind == Kind::Regex { bare.replace('\\', "") } else { node.text.to_string() }
    };
    let (old, new) = (fixed(before), fixed(after));
    if after.kind != Kind::Regex {
        return old.contains(&new) && after.kind == Kind::Text;
    }
    let pieces = |text: &str| {
        text.split(|it| "^$.*+?()[]{}|".contains(it)).filter(|it| !it.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    let adds_alternatives = new.matches('|').count() > old.matches('|').count();
    let is_shorter = pieces(&new).concat().len() < pieces(&old).concat().len() || old.contains(&new);
    adds_alternatives || (is_shorter && pieces(&new).iter().all(|piece| old.contains(piece) || piece.contains('-')))
}

fn describe(claim: &Claim) -> &'static str {
    match claim.relation {
        _ if claim.says_it_succeeds() => "a check that it does not fail",
        _ if claim.says_it_exists() => "a check that it is there",
        Relation::Truthy => "a check of truthiness",
        Relation::Equal if claim.is_negated => "an inequality",
        Relation::Equal | Relation::Snapshot => "an exact value",
        Relation::Near => "an approximate value",
        Relation::Above | Relation::Below => "a bound",
        Relation::Permutes => "a check in any order",
        Relation::IsA => "a check of its type",
        Relation::Throws => "an expected error",
        Relation::Custom => "a custom check",
        _ => "a partial match",
    }
}
