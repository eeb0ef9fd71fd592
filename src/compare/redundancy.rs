//! Whether a claim that the change drops added nothing to another that the base already made.
//!
//! A new assertion may stand for an old one in many ways. One that was there before must imply it, of the same object
//! at the same moment, or the base's author would not have written both.

use super::Version;
use super::matching::{Matcher, Wanted};
use super::strength::{accepts, covers, describes_its_error, implies, project, reads_the_file};
use super::terms::looser_term;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node, Set};

impl Matcher<'_> {
    /// `other` is a claim of the base that the head keeps.
    pub(super) fn was_redundant(&self, lost: &Wanted<'_>, other: &Wanted<'_>) -> bool {
        let (old, kept) = (&lost.assertion.claim, &other.assertion.claim);
        if lost.pair != other.pair {
            return self.may_have_a_duplicate(lost) && self.is_duplicate(lost, other.test, other.assertion);
        }
        let is_same_row_and_object = || {
            let is_same_object =
                || objects(&old.subject).all(|own| objects(&kept.subject).any(|it| it.alias == own.alias));
            (lost.assertion.row == other.assertion.row || ignores_its_rows(lost.test)) && is_same_object()
                || is_self_contained(&old.subject)
        };
        let is_same_moment =
            || self.circumstances(lost.test, lost.assertion) == self.circumstances(other.test, other.assertion);
        let is_plain = looks_inside(kept, old) || reads_the_file(kept, old);
        (is_plain || shows_presence(kept, old) || certainly_covers(kept, old, lost.test))
            && is_same_row_and_object()
            && (is_plain || is_same_moment())
    }

    /// A test that stays has objects of its own, and one that still speaks of the subject has not left it to another.
    pub(super) fn may_have_a_duplicate(&self, lost: &Wanted<'_>) -> bool {
        let subject = &lost.claim.subject;
        let mut open = self.own_offers(lost.pair).map(|it| &self.offers[it]).filter(|it| !it.is_spent);
        self.pairs[lost.pair].new.is_none()
            || is_self_contained(subject) && !open.any(|it| it.assertion.claim.subject.contains(subject))
    }

    /// Another test says as much, of the same call in the same circumstances.
    pub(super) fn is_duplicate(&self, lost: &Wanted<'_>, test: &Version, assertion: &Assertion) -> bool {
        let mocked = |test: &Version| {
            let mocks = test.behaviour(self.comparison).mocks.iter();
            mocks.map(|it| (it.owner.hash, it.name.clone())).collect::<Set<_>>()
        };
        let is_about_it = assertion.claim.subject == lost.claim.subject;
        (is_about_it && certainly_covers(&assertion.claim, &lost.claim, lost.test)
            || shows_presence(&assertion.claim, &lost.claim))
            && self.circumstances(lost.test, lost.assertion) == self.circumstances(test, assertion)
            && mocked(lost.test) == mocked(test)
            && !lost.test.tests_other_code_than(self.comparison, test)
    }

    /// What a test has done before an assertion, but for the calls that only give other assertions their subjects.
    fn circumstances(&self, test: &Version, assertion: &Assertion) -> Vec<u64> {
        let (behaviour, subject) = (test.behaviour(self.comparison), &assertion.claim.subject);
        let is_a_reading = |step: &Node| {
            is_self_contained(subject)
                && is_self_contained(step)
                && behaviour.assertions.iter().any(|it| it.claim.subject.spine().any(|part| part == step))
        };
        // The call that makes the subject is no circumstance, but a repeat of it is.
        let mut own = Set::default();
        let steps = behaviour.steps_before(assertion).map(|step| &step.action);
        let others = steps.filter(|step| !(subject.contains(step) && own.insert(step.hash) || is_a_reading(step)));
        others.map(|step| step.hash).collect()
    }
}

/// It is declared in a loop, and uses nothing of what the loop goes through.
fn ignores_its_rows(version: &Version) -> bool {
    let test = &version.test;
    let mut variables =
        test.marks.iter().filter(|it| it.kind == Kind::For).flat_map(|it| it.child(0).names()).peekable();
    let code = || [&test.function].into_iter().chain(&test.before).flat_map(Node::names);
    variables.peek().is_some() && variables.all(|variable| code().all(|name| name != variable))
}

/// The values that variables hold in an expression. Two of them may be made alike, and still be two.
fn objects(subject: &Node) -> impl Iterator<Item = &Node> {
    subject.walk().filter(|it| it.alias.is_some() && !it.is_constant())
}

/// It is a part of the result of a plain function that is given only literals.
fn is_self_contained(subject: &Node) -> bool {
    let mut calls = subject.spine().filter(|it| it.kind == Kind::Call && !it.is_synthetic());
    let is_plain = |call: &Node| {
        let is_constructor = call.last_name().starts_with(char::is_uppercase) && call.alias.is_some();
        !is_constructor && !call.rest().is_empty() && call.rest().iter().all(Node::is_constant)
    };
    calls.next().is_some_and(is_plain) && calls.next().is_none()
}

/// `kept` could not pass if the value that `old` wants to be there were missing.
fn shows_presence(kept: &Claim, old: &Claim) -> bool {
    let is_about_nothing = kept.expected.kind == Kind::Null || kept.is(Relation::Throws);
    let pins_it = kept.subject == old.subject && !kept.is_negated && !is_about_nothing;
    let is_not_null = old.expected.kind == Kind::Null;
    looks_inside(kept, old) || old.says_it_exists() && covers(kept, old) && (pins_it || !is_not_null)
}

/// `old` says that a value is there, or that a call fails, and `kept` is about a part of that value or of that error.
fn looks_inside(kept: &Claim, old: &Claim) -> bool {
    let is_a_part = kept.subject != old.subject && kept.subject.spine().any(|it| *it == old.subject);
    old.says_it_exists() && is_a_part && !kept.is(Relation::Throws) || describes_its_error(kept, old)
}

fn certainly_covers(kept: &Claim, old: &Claim, test: &Version) -> bool {
    if looser_term(old, kept).is_some() {
        return false;
    }
    if old.says_it_succeeds() {
        return kept.says_it_succeeds() && kept.subject == old.subject
            || !test.file.language.features().returns_errors && covers(kept, old);
    }
    if kept.subject == old.subject && (!kept.is_exact() || old.is_exact()) {
        return implies(kept, old);
    }
    let value = project(&old.subject, &kept.subject, &kept.expected).filter(|_| kept.is_exact());
    let is_stored = kept.is(Relation::Snapshot) && kept.expected.is_empty();
    let is_other_length = old.subject.is_op(Op::Len) && kept.subject != old.subject && kept.expected.kind != Kind::List;
    !is_stored && !is_other_length && value.is_some_and(|it| accepts(old, &it) == Some(true))
}
