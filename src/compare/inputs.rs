//! Changes to what a test gives its subject.

use super::delta::Delta;
use super::fate::{Doubt, Effect};
use super::matching::{Matcher, Offer};
use super::mocks::subject_calls;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Step;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::vocabulary::Word;

impl Matcher<'_> {
    /// An assertion that stands as it did may still be reached with other data.
    pub(super) fn compare_setups(&mut self) {
        let mut seen = Set::default();
        for (wanted, offer) in std::mem::take(&mut self.kept) {
            let Offer { test, assertion, .. } = self.offers[offer];
            let before: Vec<&Step> = wanted.test.behaviour(self.comparison).steps_before(wanted.assertion).collect();
            let after: Vec<&Step> = test.behaviour(self.comparison).steps_before(assertion).collect();
            let is_new =
                |is_it: &dyn Fn(&Step) -> bool| after.iter().any(|it| is_it(it)) && !before.iter().any(|it| is_it(it));
            let vocabulary = self.comparison.sources.vocabulary(test.file.language);
            let injects = |it: &Step| vocabulary.is(Word::Injector, it.action.last_name());
            let is_last_to_act =
                after.first().is_some_and(|it| sets_subject(&it.action, &wanted.claim) && !it.is_conditional);
            if is_new(&|it| writes_expectation(&it.action, &wanted.claim) && !it.is_conditional)
                || is_last_to_act && is_new(&|it| sets_subject(&it.action, &wanted.claim))
            {
                self.report(&wanted, Some(offer), Effect::Vacuous);
            } else if after.first().is_some_and(|it| injects(it)) && is_new(&injects) {
                self.report(&wanted, Some(offer), Effect::Untraced(Doubt::Injected));
            }
            // The call that is checked is no part of its own set-up.
            let is_setup = |step: &&Step| {
                let subject = &wanted.claim.subject;
                let is_about_error = matches!(subject.op(), Some(Op::Error | Op::Message));
                step.action != *(if is_about_error { subject.child(1) } else { subject })
            };
            let [before, after] = [before, after].map(|steps| steps.into_iter().filter(is_setup).collect::<Vec<_>>());
            if before.len() != after.len() || self.pairs[wanted.pair].is_helper {
                continue;
            }
            let objects: Vec<&Node> = wanted.claim.subject.spine().filter(|it| it.alias.is_some()).collect();
            for (old, new) in before.into_iter().zip(after).filter(|(old, new)| old.action != new.action) {
                let delta = Delta::between(&old.action, &new.action);
                let shortens_its_rows =
                    !delta.dropped.is_empty() && wanted.claim.subject.walk().any(|it| it.is_op(Op::Each));
                let acts_on_subject =
                    shortens_its_rows || objects.iter().any(|object| old.action.child(0).contains(object));
                let values = changed_value(&delta).filter(|_| !self.follows_moves(&delta));
                if let Some(values) =
                    values.filter(|_| acts_on_subject && seen.insert((wanted.pair, old.place.span.start)))
                {
                    self.report(
                        &wanted,
                        Some(offer),
                        Effect::Input { values, places: (old.place.clone(), new.place.clone()), is_direct: true },
                    );
                }
            }
        }
    }
}

/// The step gives the subject the very value that is then expected of it.
fn sets_subject(step: &Node, claim: &Claim) -> bool {
    let (target, value) = match step.kind {
        Kind::Assign => (step.child(0) == &claim.subject, step.child(1)),
        _ => (is_setter_of(step, &claim.subject), step.child(1)),
    };
    let is_true = claim.relation == Relation::Truthy && *value == Node::bool(!claim.is_negated);
    target && (is_true || claim.is_exact() && claim.expected == *value)
}

fn is_setter_of(call: &Node, reading: &Node) -> bool {
    let property = call.last_name().strip_prefix("set").filter(|it| !it.is_empty() && call.rest().len() == 1);
    let is_same_object = reading.kind == Kind::Call && reading.child(0).child(0) == call.child(0).child(0);
    is_same_object && property.is_some_and(|it| reading.last_name().ends_with(it))
}

/// The step writes the result to the file that the expectation is read from.
fn writes_expectation(step: &Node, claim: &Claim) -> bool {
    let is_path = |it: &Node| {
        it.kind == Kind::Text && it.text.contains('.') && claim.expected.size > 1 && claim.expected.contains(it)
    };
    step.last_name().to_lowercase().starts_with("write")
        && step.contains(&claim.subject)
        && step.literals().any(is_path)
}

pub(super) fn changed_value(delta: &Delta) -> Option<(Node, Node)> {
    let dropped = delta.dropped.iter().map(|item| (item.clone(), Node::default()));
    delta.replaced.iter().cloned().chain(dropped).next().filter(|_| delta.is_of_data())
}

/// The value is an argument of a call that the claim is about, and not of the set-up behind it.
pub(super) fn is_direct(claim: &Claim, value: &Node) -> bool {
    fn holds(node: &Node, value: &Node) -> bool {
        let is_data = matches!(node.kind, Kind::List | Kind::Record | Kind::Pair)
            || node.kind == Kind::Call
                && (node.alias.is_none()
                    || node.last_name().starts_with(char::is_uppercase)
                    || node.is_op(Op::Changed));
        node == value || is_data && node.children.iter().any(|child| holds(child, value))
    }
    subject_calls(claim).iter().any(|call| call.rest().iter().any(|argument| holds(argument, value)))
}
