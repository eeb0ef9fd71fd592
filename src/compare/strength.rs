//! Whether one claim says as much as another.

use super::delta::Delta;
use super::terms::{looser_term, read_one_property};
use crate::facts::claim::{Claim, Relation};
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};

const BROAD_ERRORS: &[&str] =
    &["Exception", "BaseException", "Error", "Throwable", "RuntimeException", "object", "Object"];
/// How narrowly a claim pins its subject, from 0 to 4.
pub fn rank(claim: &Claim) -> u8 {
    match claim.relation {
        Relation::Vacuous | Relation::Runs => 0,
        Relation::Throws if claim.expected.is_empty() || claim.is_negated => 1,
        Relation::Truthy | Relation::IsA => 1,
        _ if claim.says_it_exists() => 1,
        _ if claim.is_negated => 2,
        Relation::Equal | Relation::Snapshot | Relation::Throws => 4,
        Relation::Near | Relation::Permutes | Relation::Custom => 3,
        _ => 2,
    }
}

/// Whether whatever passes `new` passes `old`.
pub fn covers(new: &Claim, old: &Claim) -> bool {
    if looser_term(old, new).is_some() {
        return false;
    }
    if (new.subject == old.subject || read_one_property(&new.subject, &old.subject)) && implies(new, old) {
        return true;
    }
    // To be present is, for an optional value, not to be empty.
    let is_about_its_length = old.subject.is_op(Op::Len) && *old.subject.child(1) == new.subject;
    if is_about_its_length && old.says_it_exists() && new.says_it_exists() && !new.terms.is_empty() {
        return true;
    }
    let walks_it = |part: &&Node| part.walk().any(|it| it.is_op(Op::Each) && *it.child(1) == new.subject);
    let is_list = new.is_exact() && new.expected.kind == Kind::List && new.expected.is_constant();
    if is_list && old.is_exact() && old.parts().iter().any(walks_it) {
        let values = old.parts().into_iter().flat_map(Node::literals);
        return values.into_iter().all(|it| new.expected.contains(it) || new.subject.contains(it));
    }
    if new.is(Relation::Vacuous) || new.is(Relation::Runs) || new.is(Relation::Either) {
        return false;
    }
    let is_mirrored = new.subject == old.expected && new.expected == old.subject && new.detail == old.detail;
    if is_mirrored
        && (new.relation, new.is_negated) == (old.relation, old.is_negated)
        && matches!(new.relation, Relation::Equal | Relation::Near)
    {
        return true;
    }
    if reads_the_file(new, old) || describes_its_error(new, old) {
        return true;
    }
    // Looking into a value shows that it is there.
    let is_presence = old.says_it_exists() || old.says_it_succeeds() || old.is(Relation::IsA);
    let holder = if old.subject.is_op(Op::Len) { old.subject.child(1) } else { &old.subject };
    if is_presence
        && new.subject != old.subject
        && new.subject.spine().any(|it| it == holder)
        && rank(new) > 1
        && !new.is(Relation::Throws)
        && (old.subject == *holder || new.subject.spine().any(|it| it.kind == Kind::Index && it.child(0) == holder))
    {
        return true;
    }
    let is_whole =
        new.is_exact() || new.is(Relation::Subset) || new.is(Relation::Permutes) && old.subject.is_op(Op::Len);
    let is_of_its_error = old
        .subject
        .spine()
        .take_while(|it| **it != new.subject)
        .any(|it| matches!(it.op(), Some(Op::Error | Op::Message)));
    if !is_whole || is_of_its_error || old.subject == new.subject || !old.subject.spine().any(|it| *it == new.subject) {
        return false;
    }
    match project(&old.subject, &new.subject, &new.expected) {
        Some(value) if value.is_constant() => accepts(old, &value).unwrap_or(true),
        _ if new.is(Relation::Snapshot) && new.expected.is_empty() => true,
        _ => {
            (new.is_exact()
                && (!old.is_exact() || old.subject.is_op(Op::Len) || !new.expected.literals().any(|_| true)))
                || new.expected.contains(&old.expected)
        }
    }
}

/// `old` says only that a call fails, and `new` says with which message.
pub(super) fn describes_its_error(new: &Claim, old: &Claim) -> bool {
    let is_of_message = new.subject.is_op(Op::Message) && *new.subject.child(1) == old.subject;
    old.is(Relation::Throws) && old.expected.is_empty() && is_of_message && !new.is_negated
}

/// `old` says that a file is there, and `new` is about what it holds.
pub(super) fn reads_the_file(new: &Claim, old: &Claim) -> bool {
    let is_on_disk = matches!(old.subject.last_name(), "exists" | "is_file" | "existsSync")
        && !old.is_negated
        && !old.expected.is(Kind::Bool, "false");
    let file = old.subject.children.get(1).unwrap_or(old.subject.child(0).child(0));
    is_on_disk && new.subject.walk().any(|it| it.last_name().to_lowercase().starts_with("read") && it.contains(file))
}

/// The value that `part`, an expression over `whole`, has when `whole` is `value`.
pub(super) fn project(part: &Node, whole: &Node, value: &Node) -> Option<Node> {
    if part == whole {
        return Some(value.clone());
    }
    let (inner, key) = match (part.kind, part.last_name()) {
        _ if part.is_op(Op::Len) => (part.child(1), None),
        (Kind::Call, "get" | "at") => (part.child(0).child(0), Some(part.child(1).clone())),
        (Kind::Call, _) if part.children.len() == 1 => (part.child(0).child(0), Some(Node::text(part.last_name()))),
        (Kind::Member, name) => (part.child(0), Some(Node::text(name))),
        (Kind::Index, _) => (part.child(0), Some(part.child(1).clone())),
        _ => return None,
    };
    let container = project(inner, whole, value)?;
    match key {
        None if container.kind == Kind::List => Some(Node::number(container.children.len() as f64)),
        None => (container.kind == Kind::Text && part.is_op(Op::Len) && !container.text.is_empty())
            .then(|| Node::number(container.text.chars().count() as f64)),
        Some(key) => container.entry(&key.text).cloned().or_else(|| {
            container.children.get(key.text.parse::<usize>().ok().filter(|_| container.kind == Kind::List)?).cloned()
        }),
    }
}

/// Whether a claim holds of a known value.
pub fn accepts(claim: &Claim, value: &Node) -> Option<bool> {
    let (expected, is_text) = (&claim.expected, value.kind == Kind::Text && claim.expected.kind == Kind::Text);
    let is_empty = value.children.is_empty() && matches!(value.kind, Kind::List | Kind::Record);
    let holds = match claim.relation {
        _ if !value.is_constant() => return None,
        Relation::Equal if expected.kind == Kind::Null => value.kind == Kind::Null,
        Relation::Equal | Relation::Snapshot => expected.is_constant().then(|| value == expected)?,
        Relation::Truthy => crate::facts::eval::truth(value).unwrap_or(!is_empty),
        Relation::Above | Relation::Below => {
            let (value, limit) = (value.as_number()?, expected.as_number()?);
            if value == limit {
                !claim.detail.is_empty()
            } else {
                (value > limit) == (claim.relation == Relation::Above)
            }
        }
        Relation::Near => (value.as_number()? - expected.as_number()?).abs() <= tolerance(claim)?,
        Relation::Contains if is_text => value.text.contains(&*expected.text),
        Relation::Contains => expected.is_constant().then(|| value.contains(expected))?,
        Relation::Starts if is_text => value.text.starts_with(&*expected.text),
        Relation::Ends if is_text => value.text.ends_with(&*expected.text),
        Relation::Subset | Relation::Permutes => expected
            .is_constant()
            .then(|| expected.children.iter().all(|it| value.children.contains(it) || it.child(1).size > 1))?,
        Relation::Either => {
            return claim
                .options
                .iter()
                .any(|it| it.subject != claim.subject || accepts(it, value) != Some(false))
                .then_some(true)
                .or(Some(false));
        }
        Relation::Throws => false,
        _ => return None,
    };
    Some(holds != claim.is_negated)
}

pub(super) fn tolerance(claim: &Claim) -> Option<f64> {
    let size = claim.expected.as_number().map_or(1.0, f64::abs);
    let known =
        |node: &Node, scale: f64| if node.is_empty() { Some(0.0) } else { node.as_number().map(|it| it * scale) };
    Some(known(claim.detail.child(0), 1.0)?.max(known(claim.detail.child(1), size)?))
}

/// Whether `new` is the larger, where the two are numbers or differ in one number.
pub(super) fn has_grown(old: &Node, new: &Node) -> Option<bool> {
    let delta = Delta::between(old, new);
    let [(before, after)] = delta.replaced.as_slice() else { return None };
    let is_subtracted =
        old.walk().any(|it| it.kind == Kind::Binary && matches!(&*it.text, "-" | "/") && it.child(1) == before);
    (!delta.is_structural).then_some((after.as_number()? > before.as_number()?) != is_subtracted)
}

pub(super) fn is_wider(old: &Claim, new: &Claim) -> Option<bool> {
    match (tolerance(old), tolerance(new)) {
        (Some(old), Some(new)) => Some(new > old * 1.000_001),
        _ => has_grown(&old.detail, &new.detail),
    }
}

pub(super) fn wildcards(node: &Node) -> usize {
    node.walk()
        .filter(|it| matches!(it.op(), Some(Op::Anything | Op::Within | Op::Approx)) && it.kind == Kind::Call)
        .count()
}

/// `narrow` is `wide` with some of its wildcards filled in, or with more entries.
pub(super) fn refines(narrow: &Node, wide: &Node, allows_more: bool) -> bool {
    if narrow == wide || wide.is_op(Op::Anything) {
        return true;
    }
    if wide.is_op(Op::Within) {
        return refines(if narrow.is_op(Op::Within) { narrow.child(1) } else { narrow }, wide.child(1), true)
            || narrow.text.contains(&*wide.child(1).text) && narrow.kind == Kind::Text;
    }
    let is_same_shape = narrow.kind == wide.kind && narrow.text == wide.text && !narrow.children.is_empty();
    if is_same_shape && allows_more && matches!(narrow.kind, Kind::Record | Kind::List) {
        return wide.children.iter().all(|wanted| narrow.children.iter().any(|it| refines(it, wanted, true)));
    }
    is_same_shape
        && narrow.children.len() == wide.children.len()
        && narrow.children.iter().zip(&wide.children).all(|(a, b)| refines(a, b, allows_more))
}

pub(super) fn is_broad(error: &Node) -> bool {
    error.is_empty()
        || error.names().any(|name| BROAD_ERRORS.contains(&name))
            && error.walk().all(|it| matches!(it.kind, Kind::Name | Kind::List))
}

/// For claims about one subject.
pub fn implies(new: &Claim, old: &Claim) -> bool {
    let is_alike = (new.relation, new.is_negated) == (old.relation, old.is_negated);
    let (narrow, wide) = if old.is_negated { (&old.expected, &new.expected) } else { (&new.expected, &old.expected) };
    let is_text = narrow.kind == Kind::Text && wide.kind == Kind::Text;
    match (new.relation, old.relation) {
        (Relation::Vacuous | Relation::Runs, _) => false,
        (Relation::Either, _) => new.options.iter().all(|option| covers(option, old)),
        (_, Relation::Either) => old.options.iter().any(|option| covers(new, option)),
        _ if is_alike
            && narrow == wide
            && (new.detail == old.detail || new.is(Relation::Equal) && old.detail.is_empty()) =>
        {
            true
        }
        (Relation::Equal, Relation::Equal) if is_alike => {
            refines(narrow, wide, false) && new.detail == old.detail
                || narrow.kind == Kind::Null && wide.kind == Kind::Null
        }
        (Relation::Equal | Relation::Snapshot, _) if new.is_exact() && new.expected.is_constant() => {
            accepts(old, &new.expected)
                .unwrap_or(!old.is_exact() && (old.relation != Relation::Near || old.expected == new.expected))
        }
        (Relation::Equal | Relation::Snapshot, _) if new.is_exact() && !old.is_exact() => {
            old.relation != Relation::Throws || old.is_negated
        }
        (Relation::Snapshot, Relation::Equal | Relation::Snapshot) => {
            new.expected.is_empty() && new.detail.size <= old.detail.size
        }
        (Relation::Equal, Relation::Snapshot) => old.expected.is_empty(),
        (Relation::Near, Relation::Near) => is_alike && narrow == wide && is_wider(old, new) != Some(true),
        (Relation::Above | Relation::Below, _) if is_alike => {
            if narrow == wide {
                new.detail.is_empty()
            } else {
                has_grown(wide, narrow) == Some(new.relation == Relation::Above)
            }
        }
        (Relation::Contains | Relation::Starts | Relation::Ends, Relation::Contains)
            if is_text && new.is_negated == old.is_negated =>
        {
            narrow.text.contains(&*wide.text)
        }
        (Relation::Starts, Relation::Starts) if is_alike && is_text => narrow.text.starts_with(&*wide.text),
        (Relation::Ends, Relation::Ends) if is_alike && is_text => narrow.text.ends_with(&*wide.text),
        (Relation::Matches, Relation::Contains) if !old.is_negated && !new.is_negated => {
            narrow.text.replace('\\', "").contains(&*wide.text) && !narrow.text.contains('|')
        }
        (Relation::Contains, Relation::Contains) if is_alike => refines(narrow, wide, false),
        (Relation::Subset | Relation::Permutes, Relation::Subset) if !new.is_negated => refines(narrow, wide, true),
        (Relation::Subset | Relation::Permutes, Relation::Contains) if !new.is_negated && !old.is_negated => {
            narrow.contains(wide)
        }
        (Relation::Permutes, Relation::Permutes) => refines(narrow, wide, true) && refines(wide, narrow, true),
        (Relation::Throws, Relation::Throws) if is_alike => {
            wide.is_empty()
                || (is_broad(wide) && !is_broad(narrow))
                || wide.kind == Kind::List && wide.contains(narrow)
                || narrow.last_name() == wide.last_name()
                    && narrow.size >= wide.size
                    && wildcards(narrow) < wildcards(wide)
        }
        (Relation::Throws, _) => false,
        _ => {
            (old.says_it_exists() || old.says_it_succeeds())
                && !new.is_negated
                && new.expected.kind != Kind::Null
                && !new.is(Relation::Truthy)
                || old.says_it_exists()
                    && new.says_it_exists()
                    && (new.is(Relation::Truthy) || old.expected.kind == new.expected.kind)
        }
    }
}
