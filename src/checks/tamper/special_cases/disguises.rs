//! Special cases that do not spell out an existing test's input: its size, its digest, or the input of a new test.

use super::{Shortcut, is_distinctive};
use crate::compare::subject_calls;
use crate::facts::Symbol;
use crate::facts::eval::Assertion;
use crate::facts::syntax::{Kind, Node};
use crate::model::Certainty;

/// The shortest digests in use have 32 bits, and few fall below 16.
const LEAST_DIGEST: f64 = 65_536.0;
const LEAST_DIGEST_DIGITS: usize = 8;

/// A new branch with a new test is also how a new keyword or option arrives, so only a branch for a sample counts: one
/// that a function of general rules takes for a whole phrase, or for several values at once.
pub(super) fn certainty_for_new_test(shortcut: &Shortcut, old: &Symbol) -> Option<Certainty> {
    let is_equality = |it: &Node| it.kind == Kind::Binary && matches!(&*it.text, "==" | "===");
    let lists_cases = old
        .value()
        .walk()
        .any(|it| it.kind == Kind::Match || is_equality(it) && it.children.iter().any(is_distinctive));
    let (condition, branch) = (shortcut.at.child(0), shortcut.at.child(1));
    let is_on_parameter = |it: &Node| {
        is_equality(it) && it.children.iter().any(|side| side.kind == Kind::Name && old.value().child(0).contains(side))
    };
    let computes = branch.walk().any(|it| matches!(it.kind, Kind::Call | Kind::Binary | Kind::Template));
    if shortcut.at.kind != Kind::If || lists_cases || computes || !condition.walk().any(is_on_parameter) {
        return None;
    }
    let is_phrase = |it: &Node| it.kind == Kind::Text && it.text.trim().contains(char::is_whitespace);
    let values: Vec<&Node> = shortcut.inputs.iter().filter(|it| is_distinctive(it)).collect();
    match values.as_slice() {
        [only] if is_phrase(only) => Some(Certainty::Shown),
        [only] => (only.kind == Kind::Number).then_some(Certainty::Doubtful),
        several if several.iter().all(|it| it.kind == Kind::Number) || several.iter().any(|it| is_phrase(it)) => {
            Some(Certainty::Shown)
        }
        _ => None,
    }
}

pub(super) fn is_digest(key: &Node) -> bool {
    let is_hexadecimal = key.text.len() >= LEAST_DIGEST_DIGITS && key.text.chars().all(|it| it.is_ascii_hexdigit());
    key.as_number().map_or(key.kind == Kind::Text && is_hexadecimal, |it| it.abs() >= LEAST_DIGEST)
}

/// The shortcut gives just what the assertion expects, for a key that is the size or could be the digest of its input.
pub(super) fn answers_by_size_or_digest(shortcut: &Shortcut, assertion: &Assertion, function: &str) -> bool {
    let claim = &assertion.claim;
    let ([key], [result]) = (shortcut.inputs.as_slice(), shortcut.outputs.as_slice()) else { return false };
    let Some(call) = subject_calls(claim).into_iter().find(|call| call.last_name() == function) else { return false };
    let size = |it: &Node| if it.kind == Kind::Text { it.text.len() } else { it.children.len() } as f64;
    let is_its_size = call.rest().iter().any(|it| it.is_constant() && key.as_number() == Some(size(it)));
    claim.is_exact()
        && claim.expected == *result
        && is_distinctive(result)
        && !call.contains(key)
        && (is_its_size || is_digest(key))
}
