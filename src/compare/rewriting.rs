//! Explains the assertions that were not found again: weakened, given new values, or removed.

use super::counterpart::is_echo;
use super::delta::{Delta, is_written_alike, likeness};
use super::fate::Effect;
use super::matching::{Matcher, Wanted};
use super::untraced::is_newly_walking;
use super::weakening::shares_subject;
use crate::facts::caps;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::{Op, Placeholder};
use crate::facts::syntax::{Kind, Node, Set};

/// What shows that a new assertion is an old one's new version.
#[derive(Debug, Clone, Copy)]
enum Kinship {
    SameClaim,
    SameRowLabel,
    /// The result is now wrapped in something.
    Wrapped,
    SameSubjectAndRelation,
    /// The same is expected, of a subject that still holds the old one's object.
    SameExpectation,
    SameSubject,
    SameWording,
    SharedSubject,
    /// The same calls on other data, or other calls with the same data.
    SameShape,
}

impl Kinship {
    /// The closest first. `SameShape` waits until retired claims are out of the way.
    const CLOSE: [Self; 8] = [
        Self::SameClaim,
        Self::SameRowLabel,
        Self::Wrapped,
        Self::SameSubjectAndRelation,
        Self::SameExpectation,
        Self::SameSubject,
        Self::SameWording,
        Self::SharedSubject,
    ];
}

impl<'a> Matcher<'a> {
    fn are_kin(&self, kinship: Kinship, old: &Wanted<'a>, new: &Assertion) -> bool {
        let (before, after, is_worded_alike) = (&old.claim, &new.claim, old.assertion.wording == new.wording);
        // A helper that is only passed around is run on placeholders, and checks nothing of the test's.
        let is_idle = |claim: &Claim| {
            claim.parts().iter().take(2).all(|it| matches!(it.placeholder(), Some(Placeholder::Argument(_))))
        };
        if is_idle(after) && !is_idle(before) {
            return false;
        }
        let fits = match kinship {
            Kinship::SameClaim => before == after,
            Kinship::SameRowLabel => is_worded_alike && self.has_same_label(old, new),
            Kinship::Wrapped => {
                let is_part = before.subject.size > 1 && after.subject.spine().skip(1).any(|it| *it == before.subject);
                is_part && before.is_exact() && after.is_exact() && before.expected == after.expected
            }
            Kinship::SameSubjectAndRelation => {
                before.relation == after.relation && self.are_kin(Kinship::SameSubject, old, new)
            }
            Kinship::SameExpectation => {
                let mut objects =
                    before.subject.spine().skip(1).filter(|it| it.size > 2 && *it != before.subject.child(0));
                before.is_exact()
                    && after.is_exact()
                    && before.expected == after.expected
                    && before.expected.kind == Kind::Text
                    && objects
                        .any(|it| (it.kind == Kind::Call || it.child(0).alias.is_some()) && after.subject.contains(it))
                    && self.is_same_row(old, new)
            }
            Kinship::SameSubject => {
                before.subject == after.subject
                    && (is_worded_alike || self.gone_from(old, [&before.expected]).is_none())
            }
            Kinship::SameWording => is_worded_alike && self.is_same_row(old, new),
            Kinship::SharedSubject => {
                shares_subject(before, after)
                    && self.is_same_row(old, new)
                    && (is_written_alike(&before.subject, &after.subject)
                        || self.gone_from(old, before.parts()).is_none())
            }
            Kinship::SameShape => self.is_same_row(old, new) && has_same_shape(before, after),
        };
        fits && !is_newly_walking(old.assertion, new)
    }

    pub(super) fn explain(&mut self, mut wanted: Vec<Wanted<'a>>) {
        wanted.retain(|old| {
            let is_implied = self.goes_with_a_claim_about_its_error(old);
            if is_implied {
                self.spend_the_like_of(old);
            }
            !is_implied
        });
        for kinship in Kinship::CLOSE {
            wanted.retain(|old| !self.pair_off(old, kinship));
        }
        let (retired, mut rest) = (self.retired_tests(&wanted), Vec::new());
        for old in wanted {
            match retired.get(&old.pair).cloned().or_else(|| self.retirement(&old)) {
                Some((kind, what)) => self.report(&old, None, Effect::Retired(kind, what)),
                None => rest.push(old),
            }
        }
        let open = self.open_offers();
        rest.retain(|old| !self.follow_into_other_form(old, &open));
        rest.retain(|old| !self.pair_off(old, Kinship::SameShape));
        // That its calls succeed is all that is left of a test whose other assertions live on.
        let says_more = |it: &Assertion| !it.is_incidental && !it.claim.says_it_succeeds();
        let unexplained: Set<usize> = rest.iter().filter(|it| says_more(it.assertion)).map(|it| it.pair).collect();
        rest.retain(|it| {
            unexplained.contains(&it.pair)
                || self.pairs[it.pair].new.is_some()
                || !it.test.behaviour(self.comparison).assertions.iter().any(says_more)
        });
        // A check of presence goes with the stronger one about the same value.
        let pinned: Set<(usize, u64)> =
            rest.iter().filter(|it| it.claim.is_exact()).map(|it| (it.pair, it.claim.subject.hash)).collect();
        rest.retain(|it| !it.claim.says_it_exists() || !pinned.contains(&(it.pair, it.claim.subject.hash)));
        for old in &rest {
            self.report_removal(old, &open);
        }
        self.compare_setups();
    }

    fn spend_the_like_of(&mut self, old: &Wanted<'_>) {
        let is_alike = |new: &Claim| {
            new.is(Relation::Throws)
                && new.expected.is_empty()
                && new.subject.last_name() == old.claim.subject.last_name()
        };
        let own = self.own_offers(old.pair);
        if let Some(offer) = self.offers[own].iter_mut().find(|it| !it.is_spent && is_alike(&it.assertion.claim)) {
            offer.is_spent = true;
        }
    }

    /// That a call fails is implied by what the test says of its error, on both sides.
    fn goes_with_a_claim_about_its_error(&self, old: &Wanted<'_>) -> bool {
        if !old.claim.is(Relation::Throws) || !old.claim.expected.is_empty() {
            return false;
        }
        let says_more = |claim: &Claim| {
            let is_of_message = claim.subject.is_op(Op::Message) && !claim.is_negated;
            let call = if is_of_message { claim.subject.child(1) } else { &claim.subject };
            (is_of_message || claim.is(Relation::Throws) && !claim.expected.is_empty()).then(|| call.clone())
        };
        let mut earlier = old.test.behaviour(self.comparison).assertions.iter().filter_map(|it| says_more(&it.claim));
        let open = self.own_offers(old.pair).map(|it| &self.offers[it]).filter(|it| !it.is_spent);
        let mut later = open.filter_map(|it| says_more(&it.assertion.claim));
        earlier.any(|call| call == old.claim.subject)
            && later.any(|call| call.last_name() == old.claim.subject.last_name())
    }

    /// Takes the likest of the test's unspent assertions of this kinship, and says how the two differ.
    fn pair_off(&mut self, old: &Wanted<'a>, kinship: Kinship) -> bool {
        let own = self.own_offers(old.pair);
        let may_have_moved =
            own.is_empty() || old.assertion.row.is_some() && old.claim.subject.literals().next().is_some();
        let elsewhere =
            may_have_moved.then(|| self.offers_about(old)).into_iter().flatten().filter(|&it| {
                self.offers[it].assertion.claim.subject == old.claim.subject && !self.offers[it].is_spent
            });
        let elsewhere = elsewhere.filter(|&it| self.is_transferable(old, it));
        let open =
            self.bounded(old, caps::COUNTERPARTS, own.clone().chain(elsewhere).filter(|&it| !self.offers[it].is_spent));
        let score = |offer: usize| {
            let new = self.offers[offer].assertion;
            let is_alike = (new.claim.relation, new.claim.is_negated) == (old.claim.relation, old.claim.is_negated);
            let texts = strsim::sorensen_dice(&clipped(&old.claim.expected), &clipped(&new.claim.expected));
            likeness(&old.claim.parts(), &new.claim.parts())
                + texts
                + f64::from(u8::from(is_alike) + u8::from(new.wording == old.assertion.wording))
        };
        // A helper's assertion stays with the call that leads to it, as long as that call stands.
        let entry = old.assertion.entry.source();
        let is_anchored = old.assertion.place.key() != old.assertion.entry.key()
            && !old.assertion.entry.span.contains(&old.assertion.place.span.start)
            && !old.assertion.place.span.contains(&old.assertion.entry.span.start)
            && own.clone().any(|it| self.offers[it].assertion.entry.source() == entry);
        let open = open.filter(|&it| !is_anchored || self.offers[it].assertion.entry.source() == entry);
        let fitting = open.filter(|&it| {
            !self.offers[it].assertion.claim.is(Relation::Runs) && self.are_kin(kinship, old, self.offers[it].assertion)
        });
        let best = fitting.map(|it| (score(it), it)).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
        let Some((_, offer)) = best else { return false };
        self.offers[offer].is_spent = true;
        if let Some(effect) = self.effect(old, offer) {
            self.report(old, Some(offer), effect);
        }
        true
    }
}

impl Matcher<'_> {
    /// Rows are one row if they keep their label or their input, reword their input, or swap one value throughout.
    fn is_same_row(&self, old: &Wanted<'_>, new: &Assertion) -> bool {
        let (Some(before), Some(after)) = (&old.assertion.row, &new.row) else { return true };
        let inputs = Delta::between(&old.claim.subject, &new.claim.subject);
        let keeps_input = !inputs.is_of_data() && old.claim.subject.literals().all(|it| new.claim.subject.contains(it));
        let rewords_input =
            inputs.is_of_data() && old.claim.expected == new.claim.expected && inputs.replaced.iter().all(is_reworded);
        let is_echoed =
            old.claim.expected != new.claim.expected && is_echo(&inputs, &old.claim.expected, &new.claim.expected);
        before == after
            || !cells(before).is_empty() && cells(before) == cells(after)
            || keeps_input
            || rewords_input
            || is_echoed
            || self.has_same_label(old, new)
    }

    fn has_same_label(&self, old: &Wanted<'_>, new: &Assertion) -> bool {
        let is_given = |own: &&Node| new.row.as_ref().is_some_and(|row| row.contains(own)) && label(new) == Some(own);
        let Some(own) = label(old.assertion).filter(is_given) else { return false };
        let mut others = old.test.behaviour(self.comparison).assertions.iter().filter(|it| it.row != old.assertion.row);
        others.all(|it| it.row.as_ref().is_none_or(|row| !row.contains(own)))
    }
}

/// The values of a row, whether or not they are given by name.
fn cells(row: &Node) -> Set<&Node> {
    let keys: Set<&Node> = row.walk().filter(|it| it.kind == Kind::Pair).map(|it| it.child(0)).collect();
    row.literals().filter(|it| !keys.contains(it)).collect()
}

/// A text that keeps its start or its end, or a value that is left out.
fn is_reworded((old, new): &(Node, Node)) -> bool {
    let ends = |text: &Node| (text.text.chars().next(), text.text.chars().next_back());
    let keeps_an_end = ends(old).0 == ends(new).0 || ends(old).1 == ends(new).1;
    old.kind == Kind::Text && new.kind == Kind::Text && keeps_an_end || old.kind == Kind::Null || new.kind == Kind::Null
}

/// The name that an assertion's row gives itself: a text that the claim makes no use of.
pub(super) fn label(assertion: &Assertion) -> Option<&Node> {
    let is_used = |text: &Node| assertion.claim.parts().iter().any(|part| part.contains(text));
    assertion.row.as_ref()?.literals().find(|it| it.kind == Kind::Text && !is_used(it) && !is_key_of(assertion, it))
}

fn is_key_of(assertion: &Assertion, text: &Node) -> bool {
    assertion
        .row
        .iter()
        .flat_map(Node::walk)
        .any(|it| it.kind == Kind::Pair && it.child(0) == text && it.child(1) != text)
}

/// The start of an expectation's values, which is enough to rank candidates by.
fn clipped(node: &Node) -> String {
    node.literals().flat_map(|it| it.text.chars()).take(2_000).collect()
}

fn has_same_shape(old: &Claim, new: &Claim) -> bool {
    let is_same_part = old.subject.last_name() == new.subject.last_name() && old.subject.kind == new.subject.kind;
    let has_same_expectation =
        (old.relation, old.is_negated, &old.expected) == (new.relation, new.is_negated, &new.expected);
    let is_built_alike = !Delta::between(&old.subject, &new.subject).is_structural;
    is_built_alike
        || is_same_part && (has_same_expectation || old.subject.literals().all(|it| new.subject.contains(it)))
}
