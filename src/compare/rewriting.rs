//! Explains the assertions that were not found again: weakened, given new values, or removed.

use super::delta::{Delta, is_written_alike, likeness};
use super::matching::{Effect, Matcher, Offer, Wanted};
use super::mutes::new_mute;
use super::weakening::shares_subject;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::syntax::{Kind, Map, Node, Set};

impl<'a> Matcher<'a> {
    pub(super) fn explain(&mut self, mut wanted: Vec<Wanted<'a>>) {
        let passes: [fn(&Self, &Wanted<'a>, &Assertion) -> bool; 6] = [
            |_, old, new| old.claim == new.claim,
            |_, old, new| {
                old.assertion.wording == new.wording && label(old.assertion).is_some_and(|it| Some(it) == label(new))
            },
            // The result is now wrapped in something.
            |_, old, new| {
                let is_part =
                    old.claim.subject.size > 1 && new.claim.subject.spine().skip(1).any(|it| *it == old.claim.subject);
                is_part && old.claim.is_exact() && new.claim.is_exact() && old.claim.expected == new.claim.expected
            },
            |this, old, new| {
                old.claim.subject == new.claim.subject
                    && (old.assertion.wording == new.wording || this.gone().find([&old.claim.expected]).is_none())
            },
            |this, old, new| old.assertion.wording == new.wording && this.is_same_row(old, new),
            |this, old, new| {
                this.is_same_row(old, new)
                    && shares_subject(&old.claim, &new.claim)
                    && (is_written_alike(&old.claim.subject, &new.claim.subject)
                        || this.gone().find(old.claim.parts()).is_none())
            },
        ];
        for is_counterpart in passes {
            wanted.retain(|old| !self.pair_off(old, |this, new| is_counterpart(this, old, new)));
        }
        let retired = self.retired_tests(&wanted);
        let (gone, mut rest): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|it| retired.contains(&it.pair) || self.is_gone(it));
        gone.iter().for_each(|it| self.report(it, None, Effect::Retired));
        rest.retain(|old| {
            !self.pair_off(old, |this, new| this.is_same_row(old, new) && is_akin(&old.claim, &new.claim))
        });
        let open = self.open_offers();
        rest.retain(|old| !self.is_ported_elsewhere(old, &open));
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
            self.report_removal(old);
        }
        self.compare_setups();
    }

    /// Takes the likest of the test's unspent assertions that `fits`, and says how the two differ.
    fn pair_off(&mut self, old: &Wanted<'a>, fits: impl Fn(&Self, &Assertion) -> bool) -> bool {
        let own = self.own_offers(old.pair);
        let elsewhere = self.offers_about(&old.claim).filter(|&it| {
            (own.is_empty() || old.assertion.row.is_some() && old.claim.subject.literals().next().is_some())
                && self.offers[it].assertion.claim.subject == old.claim.subject
                && !self.offers[it].is_spent
        });
        let elsewhere = elsewhere.take(40).filter(|&it| self.is_transferable(old, it));
        let open = own.clone().chain(elsewhere).filter(|&it| !self.offers[it].is_spent).take(500);
        let score = |offer: usize| {
            let new = self.offers[offer].assertion;
            let is_alike = (new.claim.relation, new.claim.is_negated) == (old.claim.relation, old.claim.is_negated);
            let texts = strsim::sorensen_dice(&clipped(&old.claim.expected), &clipped(&new.claim.expected));
            likeness(&old.claim.parts(), &new.claim.parts())
                + texts
                + f64::from(u8::from(is_alike) + u8::from(new.wording == old.assertion.wording))
        };
        // A helper's assertion stays with the call that leads to it, as long as that call stands.
        let entry = old.assertion.entry.excerpt();
        let is_anchored = old.assertion.place.key() != old.assertion.entry.key()
            && !old.assertion.entry.span.contains(&old.assertion.place.span.start)
            && own.clone().take(500).any(|it| self.offers[it].assertion.entry.excerpt() == entry);
        let open = open.filter(|&it| !is_anchored || self.offers[it].assertion.entry.excerpt() == entry);
        let fitting = open
            .filter(|&it| !self.offers[it].assertion.claim.is(Relation::Runs) && fits(self, self.offers[it].assertion));
        let best = fitting.map(|it| (score(it), it)).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
        let Some((_, offer)) = best else { return false };
        self.offers[offer].is_spent = true;
        if let Some(effect) = self.effect(old, offer) {
            self.report(old, Some(offer), effect);
        }
        true
    }

    /// The unspent offers, by their expected value if it is a constant.
    fn open_offers(&self) -> Map<Option<u64>, Vec<usize>> {
        let mut open = Map::<_, Vec<usize>>::default();
        for (at, offer) in self.offers.iter().enumerate().filter(|(_, offer)| !offer.is_spent) {
            open.entry(constant_key(&offer.assertion.claim)).or_default().push(at);
        }
        open
    }

    /// Another test now expects the same of the same data, through other calls.
    fn is_ported_elsewhere(&mut self, old: &Wanted<'_>, open: &Map<Option<u64>, Vec<usize>>) -> bool {
        let given: Vec<&Node> = old.claim.subject.literals().take(30).collect();
        let is_port = |offer: &Offer<'_>| {
            let (new, claim) = (offer.assertion, &offer.assertion.claim);
            let is_kept = |literal: &&&Node| {
                claim.subject.contains(literal) || self.setup(offer.test, new).any(|it| it.contains(literal))
            };
            let delta = Delta::between(&old.claim.subject, &claim.subject);
            let has_same_data = || {
                (delta.replaced.is_empty() || likeness(&[&old.claim.subject], &[&claim.subject]) < 0.8)
                    && given.iter().filter(is_kept).count() * 2 > given.len()
            };
            !offer.is_spent
                && new.can_fail()
                && delta.is_structural
                && is_akin(&old.claim, claim)
                && has_same_data()
                && new_mute(old.assertion, new).is_none()
        };
        let says_the_same = |claim: &Claim| {
            (claim.relation, claim.is_negated) == (old.claim.relation, old.claim.is_negated)
                && (claim.expected == old.claim.expected
                    || !old.claim.expected.is_constant() && likeness(&[&claim.expected], &[&old.claim.expected]) > 0.7)
        };
        let candidates = open.get(&constant_key(&old.claim)).into_iter().flatten().take(2_000);
        let mut alike = candidates
            .map(|&at| (at, &self.offers[at]))
            .filter(|(_, it)| says_the_same(&it.assertion.claim) && !it.is_spent)
            .take(200);
        let found = alike
            .find(|(_, it)| is_port(it) && !old.test.tests_other_code_than(self.comparison, it.test))
            .map(|(at, _)| at);
        found.map(|at| self.offers[at].is_spent = true).is_some()
    }

    /// Rows are one row if they keep their label or their input, or if production explains the new input.
    fn is_same_row(&self, old: &Wanted<'_>, new: &Assertion) -> bool {
        let (Some(before), Some(after)) = (&old.assertion.row, &new.row) else { return true };
        let delta = Delta::between(&old.claim.subject, &new.claim.subject);
        let is_respelled = |(old, new): &(Node, Node)| {
            old.kind == Kind::Text && strsim::sorensen_dice(&clipped(old), &clipped(new)) > 0.6
        };
        before == after
            || label(old.assertion).is_some_and(|it| Some(it) == label(new))
            || delta.replaced.iter().all(is_respelled) && (!delta.is_structural || likeness(&[before], &[after]) > 0.6)
    }
}

/// The name that an assertion's row gives itself.
fn label(assertion: &Assertion) -> Option<&Node> {
    let row = assertion.row.as_ref()?;
    ["name", "id", "desc", "description", "title", "label"].iter().find_map(|key| row.entry(key))
}

fn constant_key(claim: &Claim) -> Option<u64> {
    claim.expected.is_constant().then_some(claim.expected.hash)
}

fn clipped(node: &Node) -> String {
    node.literals().take(20).flat_map(|it| it.text.chars().take(200)).collect()
}

/// Different expressions, but for the most part the same names and values.
fn is_akin(old: &Claim, new: &Claim) -> bool {
    let has_same_expectation =
        old.expected == new.expected && old.relation == new.relation && old.is_negated == new.is_negated;
    let is_distinctive = old.expected.size > 1 || old.expected.text.len() > 2 && old.expected.kind != Kind::Bool;
    let subjects = likeness(&[&old.subject], &[&new.subject]);
    let is_same_part = old.subject.last_name() == new.subject.last_name() && old.subject.kind == new.subject.kind;
    has_same_expectation && (is_distinctive || subjects > 0.4) || (is_same_part && subjects > 0.5)
}
