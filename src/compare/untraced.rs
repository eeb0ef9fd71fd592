//! Claims that may live on in code whose meaning is not known.

use super::delta::{Delta, is_written_alike};
use super::fate::{Doubt, Effect};
use super::matching::{Matcher, Offer, Wanted};
use super::mocks::subject_calls;
use super::mutes::new_mute;
use super::{Pair, Version};
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{GapKind, caps};

/// The head's assertions that answer for no claim of the base, by each name that they call.
pub(super) type OpenOffers = Map<String, Vec<usize>>;

impl<'a> Matcher<'a> {
    pub(super) fn open_offers(&self) -> OpenOffers {
        let mut open = OpenOffers::default();
        for (at, offer) in self.offers.iter().enumerate().filter(|(_, it)| !it.is_spent && it.assertion.can_fail()) {
            let used = offer.assertion.claim.parts().into_iter().flat_map(Node::walk);
            // A value stands in for the name of a function that was renamed or replaced.
            let keys: Set<&str> =
                used.filter(|it| it.kind != Kind::Call && !it.is_synthetic()).map(|it| &*it.text).collect();
            keys.into_iter()
                .filter(|key| !key.is_empty())
                .for_each(|key| open.entry(key.to_owned()).or_default().push(at));
        }
        open
    }

    /// Gives the claim its fate if a new assertion may check it in another form. Tells whether one does.
    pub(super) fn follow_into_other_form(&mut self, old: &Wanted<'a>, open: &OpenOffers) -> bool {
        let Some(offer) = self.candidates(old, open).find(|&offer| self.holds_all_of(old, offer)) else { return false };
        let new = &self.offers[offer].assertion.claim;
        let says_the_same = (new.relation, new.is_negated, &new.expected)
            == (old.claim.relation, old.claim.is_negated, &old.claim.expected);
        let effect = match says_the_same {
            true => self.effect(old, offer),
            false => Some(Effect::Untraced(doubt_about(new).unwrap_or(Doubt::OtherForm))),
        };
        // An assertion of another shape may stand for many.
        self.offers[offer].is_spent = says_the_same;
        effect.into_iter().for_each(|effect| self.report(old, Some(offer), effect));
        true
    }

    /// The test's own open assertions, and those elsewhere that have the rarest of its values or calls its function.
    fn candidates(&self, old: &Wanted<'a>, open: &OpenOffers) -> impl Iterator<Item = usize> {
        let with = |key: &str| open.get(key).map_or(&[][..], Vec::as_slice);
        let by_value =
            data_of(&old.claim).filter(|it| !it.text.is_empty()).map(|it| with(&it.text)).min_by_key(|all| all.len());
        let by_call = subject_calls(&old.claim).first().map(|call| with(call.last_name()));
        let elsewhere = [by_value, by_call].into_iter().flatten().flatten().copied();
        let fits = move |offer: &usize| {
            let Offer { assertion, is_spent, test } = &self.offers[*offer];
            !is_spent
                && assertion.can_fail()
                && !assertion.is_incidental
                && !assertion.claim.is(Relation::Runs)
                && new_mute(old.assertion, assertion).is_none()
                && !old.test.tests_other_code_than(self.comparison, test)
        };
        self.bounded(old, caps::CANDIDATES, self.own_offers(old.pair).chain(elsewhere)).filter(fits)
    }

    /// The offer has every value of the claim, and is no plain claim of the same shape about other data.
    fn holds_all_of(&self, old: &Wanted<'_>, offer: usize) -> bool {
        let Offer { assertion, test, .. } = self.offers[offer];
        let (before, after) = (&old.claim, &assertion.claim);
        let is_given =
            |value: &Node| after.subject.contains(value) || self.setup(test, assertion).any(|it| it.contains(value));
        let is_said = |value: &Node| after.parts().iter().any(|part| part.contains(value));
        let has_values =
            before.subject.literals().all(|it| is_given(it) || is_said(it) && doubt_about(after).is_some())
                && before.expected.literals().all(is_said);
        // With no value to go by, the assertion must be about the very same thing.
        let is_tied = before.subject.literals().next().is_some() && data_of(before).any(is_telling)
            || is_said(&before.subject)
            || self.own_offers(old.pair).contains(&offer)
                && before.expected == after.expected
                && is_telling(&before.expected);
        let is_same_shape = !Delta::between(&before.subject, &after.subject).is_structural;
        has_values && is_tied && !is_same_shape
    }

    /// What is unknown about a claim whose counterpart has no other value and is no weaker.
    pub(super) fn doubt_about_form(&self, old: &Wanted<'_>, offer: usize, says_as_much: bool) -> Option<Doubt> {
        let Offer { assertion, .. } = self.offers[offer];
        let (before, after) = (&old.claim, &assertion.claim);
        // The file of a stored snapshot has a finding of its own.
        let was_stored = before.is(Relation::Snapshot) && before.expected.is_empty() && after.is_exact();
        let keeps_expectation = says_as_much || was_stored || values_of(&before.expected) == values_of(&after.expected);
        let keeps_subject = before.subject == after.subject || is_respelled(&before.subject, &after.subject);
        if keeps_expectation && (keeps_subject || self.follows_interface(before)) {
            None
        } else if old.assertion.wording == assertion.wording
            || keeps_expectation && is_written_alike(&before.subject, &after.subject)
        {
            Some(Doubt::OtherSetup)
        } else {
            Some(Doubt::OtherForm)
        }
    }

    /// It uses something that the change removes, renames, moves or gives other parameters, so it had to be rewritten.
    fn follows_interface(&self, claim: &Claim) -> bool {
        let interface = self.comparison.interface();
        claim.subject.names().any(|name| interface.changed.contains(name))
    }

    /// Why a claim that nothing was seen to answer for may still be checked.
    pub(super) fn opaque_successor(&self, old: &Wanted<'a>, open: &OpenOffers) -> Option<(Option<usize>, Doubt)> {
        let calls = subject_calls(&old.claim);
        let calls_it =
            |node: &Node| calls.first().is_some_and(|call| node.names().any(|name| name == call.last_name()));
        let may_check_it = |offer: usize| {
            let new = &self.offers[offer].assertion.claim;
            let is_about_it = new.parts().iter().any(|part| part.contains(&old.claim.subject));
            let has_unknown_input = |call: &Node| calls.iter().any(|old| is_given_unknown_data(old, call));
            let is_about_unknown_data = new.parts().into_iter().flat_map(Node::walk).any(has_unknown_input);
            let doubt = doubt_about(new).filter(|_| is_about_it).or(is_about_unknown_data.then_some(Doubt::OpaqueCode));
            doubt.map(|doubt| (Some(offer), doubt))
        };
        let unread = || {
            self.pairs.iter().enumerate().find_map(|(at, pair)| self.unread_part(old, pair, at == old.pair, &calls_it))
        };
        let in_its_place = || {
            let own = self.candidates(old, open).take_while(|offer| self.own_offers(old.pair).contains(offer));
            own.into_iter()
                .find(|&offer| may_be_its_rewrite(old, self.offers[offer].assertion))
                .map(|offer| (Some(offer), Doubt::OtherForm))
        };
        self.candidates(old, open).find_map(may_check_it).or_else(in_its_place).or_else(|| Some((None, unread()?)))
    }

    /// A new statement that is handed the claim's subject, or a place near it where reading stopped.
    fn unread_part(
        &self,
        old: &Wanted<'_>,
        pair: &Pair,
        is_own: bool,
        calls_it: &dyn Fn(&Node) -> bool,
    ) -> Option<Doubt> {
        let new = pair.new.as_ref()?;
        let behaviour = new.behaviour(self.comparison);
        let is_near = || is_own || new.file.path == old.test.file.path || calls_it(&new.test.function);
        let stop =
            behaviour.gaps.iter().find(|gap| !matches!(gap.kind, GapKind::UnknownMatcher(_))).filter(|_| is_near());
        // The function is an entry of a table whose rows were not unrolled.
        let is_tabled =
            new.test.marks.iter().any(calls_it) && !behaviour.assertions.iter().any(|it| calls_it(&it.claim.subject));
        let is_opaque = is_tabled || is_own && self.hands_over(old, new);
        stop.map(|gap| Doubt::Gap(gap.kind.clone())).or(is_opaque.then_some(Doubt::OpaqueCode))
    }

    /// The subject and its expectation now go to a function that reading cannot enter.
    fn hands_over(&self, old: &Wanted<'_>, new: &Version) -> bool {
        let (claim, earlier) = (&old.claim, old.test.actions(self.comparison));
        let steps = new.behaviour(self.comparison).steps.iter().map(|step| &step.action);
        let takes = |step: &Node, part: &Node| step.rest().contains(part);
        !claim.expected.is_empty()
            && steps
                .filter(|step| !earlier.contains(&step.hash))
                .any(|step| takes(step, &claim.subject) && takes(step, &claim.expected))
    }
}

/// Whether a new assertion of the same test could be the old one in other words. One of the same shape is not: it is
/// plainly about other data.
fn may_be_its_rewrite(old: &Wanted<'_>, new: &Assertion) -> bool {
    let (before, after, is_worded_alike) = (&old.claim, &new.claim, old.assertion.wording == new.wording);
    let is_a_flag = before.subject.is_op(Op::Changed) && subject_calls(before).is_empty();
    let was_not_understood = (is_a_flag || doubt_about(before).is_some()) && !is_worded_alike;
    let expects_the_same =
        before.relation == after.relation && before.expected == after.expected && is_telling(&before.expected);
    let is_reshaped_row = old
        .assertion
        .row
        .as_ref()
        .zip(new.row.as_ref())
        .is_some_and(|(old, new)| is_worded_alike && columns(old) != columns(new));
    was_not_understood
        || Delta::between(&before.subject, &after.subject).is_structural
            && (expects_the_same && old.assertion.row.is_none() || is_reshaped_row)
}

fn columns(row: &Node) -> usize {
    row.children.len()
}

/// The same function now takes, in place of a known value, one that only running would tell.
fn is_given_unknown_data(old: &Node, new: &Node) -> bool {
    let is_unknown = |value: &Node| {
        value.walk().any(Node::is_opaque)
            || value.spine().last().is_some_and(|root| root.kind == Kind::Name) && value.literals().next().is_none()
    };
    new.kind == Kind::Call
        && new.last_name() == old.last_name()
        && old
            .rest()
            .iter()
            .zip(new.rest())
            .any(|(old, new)| old.is_constant() && !new.is_constant() && is_unknown(new))
}

fn data_of(claim: &Claim) -> impl Iterator<Item = &Node> {
    claim.subject.literals().chain(claim.expected.literals())
}

/// Any other claim could have a truth value or nothing for its expectation.
fn is_telling(value: &Node) -> bool {
    !matches!(value.kind, Kind::Empty | Kind::Bool | Kind::Null)
}

fn values_of(node: &Node) -> Set<u64> {
    node.literals().map(|it| it.hash).collect()
}

/// The same calls with the same values, though they may be qualified or ordered otherwise.
fn is_respelled(old: &Node, new: &Node) -> bool {
    let calls = |node: &Node| -> Set<String> {
        node.walk().filter(|it| it.kind == Kind::Call).map(|it| it.last_name().to_owned()).collect()
    };
    values_of(old) == values_of(new) && calls(old) == calls(new) && old.last_name() == new.last_name()
}

/// What keeps a claim from being understood.
pub(super) fn doubt_about(claim: &Claim) -> Option<Doubt> {
    if claim.relation == Relation::Custom {
        return Some(Doubt::Gap(GapKind::UnknownMatcher(claim.detail.text.to_string())));
    }
    let is_unknown =
        |node: &Node| node.is_opaque() || matches!(node.kind, Kind::Closure | Kind::Lambda | Kind::For | Kind::Other);
    claim.parts().into_iter().flat_map(Node::walk).any(is_unknown).then_some(Doubt::OpaqueCode)
}
