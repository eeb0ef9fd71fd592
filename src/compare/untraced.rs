//! Claims that may live on in code whose meaning is not known.

use super::counterpart::leaves_out_zeros;
use super::delta::{Delta, is_written_alike};
use super::fate::{Doubt, Effect};
use super::matching::{Matcher, Offer, Wanted};
use super::mocks::subject_calls;
use super::mutes::new_mute;
use super::{Pair, Version};
use crate::change::{ChangedFile, Side};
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
        let row = self.candidates(old, open).find(|&offer| self.is_row_without_zeros(old, offer));
        if let Some(row) = row {
            self.offers[row].is_spent = true;
            return true;
        }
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

    /// The same claim, from a row that leaves out the fields whose value is the default.
    fn is_row_without_zeros(&self, old: &Wanted<'_>, offer: usize) -> bool {
        let Offer { assertion, test, .. } = self.offers[offer];
        let (before, after) = (&old.claim, &assertion.claim);
        let deltas =
            [Delta::between(&before.subject, &after.subject), Delta::between(&before.expected, &after.expected)];
        assertion.row.is_some()
            && (before.relation, before.is_negated) == (after.relation, after.is_negated)
            && deltas.iter().any(Delta::is_of_data)
            && deltas.iter().all(|it| !it.is_structural && leaves_out_zeros(it, &test.file))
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
        let steps = || test.behaviour(self.comparison).steps_before(assertion);
        let is_given = |value: &Node| after.subject.contains(value) || steps().any(|it| it.action.contains(value));
        let is_said = |value: &Node| after.parts().iter().any(|part| part.contains(value));
        // The rows of one table are many, and all of one shape.
        if !before.expected.literals().all(is_said) || !Delta::between(&before.subject, &after.subject).is_structural {
            return false;
        }
        // With no value to go by, the assertion must be about the very same thing.
        let is_tied = before.subject.literals().next().is_some() && data_of(before).any(is_telling)
            || is_said(&before.subject)
            || self.own_offers(old.pair).contains(&offer)
                && before.expected == after.expected
                && is_telling(&before.expected);
        is_tied && before.subject.literals().all(|it| is_given(it) || is_said(it) && doubt_about(after).is_some())
    }

    /// What is unknown about a claim whose counterpart has no other value and is no weaker.
    pub(super) fn doubt_about_form(&self, old: &Wanted<'_>, offer: usize, says_as_much: bool) -> Option<Doubt> {
        let Offer { assertion, test, .. } = self.offers[offer];
        let (before, after) = (&old.claim, &assertion.claim);
        let has_lost_a_text = || {
            let mut texts = old.test.test.function.literals().filter(|it| it.kind == Kind::Text);
            texts.any(|text| !test.file.root.contains(text))
        };
        // The file of a stored snapshot has a finding of its own.
        let was_stored = before.is(Relation::Snapshot) && before.expected.is_empty() && after.is_exact();
        let keeps_expectation = says_as_much || was_stored || values_of(&before.expected) == values_of(&after.expected);
        let keeps_subject = before.subject == after.subject || is_respelled(&before.subject, &after.subject);
        if keeps_expectation && (keeps_subject || self.follows_interface(before)) {
            None
        } else if old.assertion.wording == assertion.wording
            || keeps_expectation
                && (is_written_alike(&before.subject, &after.subject) || is_given_more(&before.subject, &after.subject))
        {
            Some(if old.test.test.name != test.test.name && has_lost_a_text() {
                Doubt::OtherTest
            } else {
                Doubt::OtherSetup
            })
        } else {
            Some(Doubt::OtherForm)
        }
    }

    /// It uses something that the change removes, renames, moves or gives other parameters, so it had to be rewritten.
    fn follows_interface(&self, claim: &Claim) -> bool {
        self.comparison.is_outdated(&claim.subject)
    }

    /// Why a claim that nothing was seen to answer for may still be checked.
    pub(super) fn opaque_successor(&self, old: &Wanted<'a>, open: &OpenOffers) -> Option<(Option<usize>, Doubt)> {
        let calls = subject_calls(&old.claim);
        let calls_it =
            |node: &Node| calls.first().is_some_and(|call| node.names().any(|name| name == call.last_name()));
        let may_check_it = |offer: usize| {
            let new = &self.offers[offer].assertion.claim;
            let subject = &old.claim.subject;
            let counted = if subject.is_op(Op::Len) && new.is_exact() { subject.child(1) } else { subject };
            let is_about_it = new.parts().iter().any(|part| part.contains(counted));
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
        // The same error is now asked of the call itself, and not of something that wraps its result.
        let unwrapped = || {
            let is_it = |offer: &usize| {
                let new = &self.offers[*offer].assertion.claim;
                let is_inside = old.claim.subject.walk().skip(1).any(|it| *it == new.subject);
                new.is(Relation::Throws) && is_telling(&new.expected) && new.expected == old.claim.expected && is_inside
            };
            let mut new = self.own_offers(old.pair).filter(|offer| !self.precursors.contains_key(offer));
            new.find(is_it).map(|offer| (Some(offer), Doubt::OtherForm))
        };
        self.candidates(old, open)
            .find_map(may_check_it)
            .or_else(in_its_place)
            .or_else(unwrapped)
            .or_else(|| self.table_in_its_place(old))
            .or_else(|| Some((None, unread()?)))
    }

    /// A new assertion over rows that are not known, where the head still has a table with the claim's values in it.
    fn table_in_its_place(&self, old: &Wanted<'_>) -> Option<(Option<usize>, Doubt)> {
        let is_walking = |offer: &Offer<'_>| {
            !offer.is_spent
                && offer.assertion.can_fail()
                && offer.assertion.claim.subject.walk().any(|it| it.is_op(Op::Each))
        };
        let walker =
            self.bounded(old, caps::CANDIDATES, self.offers.iter().enumerate().filter(|it| is_walking(it.1))).next()?.0;
        let values: Vec<&Node> = match &old.assertion.row {
            Some(row) => row.literals().collect(),
            None => data_of(&old.claim).filter(|it| is_telling(it)).collect(),
        };
        let is_unrolled = |row: &Node| self.offers.iter().any(|it| it.assertion.row.as_ref() == Some(row));
        let is_its_row = |it: &Node| {
            matches!(it.kind, Kind::List | Kind::Record)
                && it.children.iter().all(|cell| cell.kind != Kind::Record)
                && values.iter().all(|value| it.children.iter().any(|cell| cell == *value || cell.child(1) == *value))
                && !is_unrolled(it)
        };
        let (sources, own) = (&self.comparison.sources, &old.test.file.root);
        let is_fresh = |statement: &&Node| !own.children.contains(statement);
        let holds_it = |file: &ChangedFile| match sources.side_of(file, Side::New) {
            Some(code) => code.root.children.iter().filter(is_fresh).flat_map(Node::walk).any(is_its_row),
            None => file.old_entry.is_none() && values.iter().all(|value| file.new_text().contains(&*value.text)),
        };
        let is_enough = old
            .assertion
            .row
            .as_ref()
            .map_or(old.claim.subject.literals().next().is_some() && values.len() > 1, |row| !is_unrolled(row));
        let mut files = sources.change.files.iter().filter(|it| it.role.is_test_side());
        (is_enough && !values.is_empty() && files.any(holds_it)).then_some((Some(walker), Doubt::OpaqueCode))
    }

    /// A new statement that is handed the claim's subject, or a place near it where reading stopped.
    fn unread_part(
        &self,
        old: &Wanted<'_>,
        pair: &Pair,
        is_own: bool,
        calls_it: &dyn Fn(&Node) -> bool,
    ) -> Option<Doubt> {
        // A test that gained nothing checks nothing anew, unless it is this one and its helpers have changed.
        let has_gained = || if is_own { !pair.has_only_lost() } else { !pair.statements_only_on(Side::New).is_empty() };
        let new = pair.new.as_ref().filter(|_| pair.old.is_none() || has_gained())?;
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
        let takes_subject = |step: &Node| {
            claim.subject.spine().any(|part| part.size > 1 && step.rest().contains(part))
                || step.rest().contains(&claim.subject)
        };
        let takes_expectation =
            |step: &Node| step.rest().iter().any(|it| !claim.subject.contains(it) && it.contains(&claim.expected));
        !claim.expected.is_empty()
            && steps
                .filter(|step| !earlier.contains(&step.hash))
                .any(|step| takes_subject(step) && takes_expectation(step))
    }
}

/// Whether a new assertion of the same test could be the old one in other words. One of the same shape is not: it is
/// plainly about other data.
fn may_be_its_rewrite(old: &Wanted<'_>, new: &Assertion) -> bool {
    let (before, after, is_worded_alike) = (&old.claim, &new.claim, old.assertion.wording == new.wording);
    let is_a_flag = before.subject.is_op(Op::Changed) && subject_calls(before).is_empty();
    let was_not_understood = (is_a_flag || doubt_about(before).is_some()) && !is_worded_alike;
    let part = |claim: &Claim| {
        let name =
            if claim.subject.kind == Kind::Index { &claim.subject.child(1).text } else { claim.subject.last_name() };
        name.to_lowercase().replace('_', "")
    };
    let is_of_same_part =
        !part(before).is_empty() && part(before) == part(after) && before.subject.kind != after.subject.kind;
    let expects_the_same = (before.relation, before.is_negated, &before.expected)
        == (after.relation, after.is_negated, &after.expected)
        && (is_telling(&before.expected) || is_of_same_part);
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

/// `old` is for one row, and `new` for each of some rows that are not known, so it stands for no single one.
pub(super) fn is_newly_walking(old: &Assertion, new: &Assertion) -> bool {
    let is_walking = |it: &Assertion| it.claim.subject.walk().any(|it| it.is_op(Op::Each));
    old.row.is_some() && is_walking(new) && !is_walking(old)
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

/// The same calls end in the same part, and what they are given keeps all of its values.
fn is_given_more(old: &Node, new: &Node) -> bool {
    let path = |node: &Node| -> Vec<String> {
        node.spine().filter(|it| it.kind != Kind::Call).map(|it| it.text.to_string()).collect()
    };
    path(old) == path(new) && values_of(old).is_subset(&values_of(new))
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
