//! Finds what became of each of the base's assertions. Each of the head's can answer for one of them.

use std::cell::RefCell;

use super::fate::{Difference, Doubt, Effect};
use super::gone::Retired;
use super::meaning::with_renames;
use super::mutes::new_mute;
use super::outdated::is_only_in_lasting_helpers;
use super::strength::rank;
use super::{Comparison, Pair, Version, mocks};
use crate::change::Side;
use crate::facts::GapKind;
use crate::facts::caps::{self, Cap};
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::{Assertion, Place, Silence};
use crate::facts::op::Placeholder;
use crate::facts::syntax::{Kind, Map, Node, Set};

/// One of the base's assertions, with production's renames applied to its claim.
pub(super) struct Wanted<'a> {
    pub pair: usize,
    pub test: &'a Version,
    pub assertion: &'a Assertion,
    pub claim: Claim,
}

pub(super) struct Offer<'a> {
    pub test: &'a Version,
    pub assertion: &'a Assertion,
    pub is_spent: bool,
}

pub(super) struct Matcher<'a> {
    pub comparison: &'a Comparison<'a>,
    pub pairs: &'a [Pair],
    pub offers: Vec<Offer<'a>>,
    /// The offers of each pair, once they are gathered.
    ranges: Map<usize, std::ops::Range<usize>>,
    /// The offers of each pair by the hash of their claim, the last first. Spent ones may have been dropped.
    by_claim: Map<(usize, u64), Vec<usize>>,
    pub by_subject: Map<u64, Vec<usize>>,
    /// The pairs for whose claims a search stopped at a cap.
    cut_short: RefCell<Map<usize, Cap>>,
    pub found: Vec<Difference>,
    /// Assertions that were found again as they were, whose set-up is still to be compared.
    pub kept: Vec<(Wanted<'a>, usize)>,
    /// For each offer that the base made too, its position in `kept`.
    pub precursors: Map<usize, usize>,
}

pub fn differences(comparison: &Comparison<'_>) -> Vec<Difference> {
    let (offers, ranges, by_claim, by_subject, cut_short, found, kept, precursors) = Default::default();
    let mut matcher = Matcher {
        comparison,
        pairs: comparison.pairs(),
        offers,
        ranges,
        by_claim,
        by_subject,
        cut_short,
        found,
        kept,
        precursors,
    };
    let mut wanted = matcher.wanted();
    wanted.iter().for_each(|it| tracing::debug!(target: "patchgate::facts", "{}: {}", it.test.test.name, it.claim));
    wanted = matcher.settle(wanted, |this, it| {
        this.own_alike(it).find(|&offer| this.is_same(it, offer) && this.has_same_setup(it, offer))
    });
    wanted = matcher.settle(wanted, |this, it| {
        this.own_alike(it).find(|&offer| this.is_same(it, offer) && it.assertion.row.is_none())
    });
    wanted.retain(|it| !matcher.is_switched_off(it));
    if !wanted.is_empty() {
        (0..matcher.pairs.len()).for_each(|pair| matcher.gather(pair));
    }
    wanted = matcher.settle(wanted, |this, it| {
        let has_moved = |offer: &usize| this.is_same(it, *offer) && this.is_transferable(it, *offer);
        this.offers_about(it).find(has_moved).filter(|_| !this.is_loosened_in_place(it))
    });
    wanted.retain(|it| !matcher.is_covered(it));
    let mut untouched = Map::default();
    wanted.retain(|it| !matcher.has_untouched_duplicate(it, &mut untouched));
    for it in &wanted {
        let unspent = matcher.own_offers(it.pair).map(|offer| &matcher.offers[offer]).filter(|offer| !offer.is_spent);
        tracing::trace!(
            "{}: lost {}; unspent: {}",
            it.test.test.name,
            it.claim,
            unspent.take(6).map(|it| it.assertion.claim.to_string()).collect::<Vec<_>>().join("; ")
        );
    }
    matcher.explain(wanted);
    matcher.with_gaps()
}

impl<'a> Matcher<'a> {
    /// The most certain thing in these nodes that left the production code which the test reaches.
    pub fn gone_from<'n>(&self, wanted: &Wanted<'_>, nodes: impl IntoIterator<Item = &'n Node>) -> Option<Retired> {
        let counts = |name: &str| !is_only_in_lasting_helpers(self.comparison, wanted, name);
        self.comparison.gone().find(self.comparison, wanted.test, nodes, &counts)
    }

    /// No more than `cap` of the items. Asking for one more leaves the claim's test with a gap.
    pub fn bounded<T>(&self, wanted: &Wanted<'_>, cap: Cap, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let pair = wanted.pair;
        items.enumerate().map_while(move |(position, item)| {
            if position == cap.limit() {
                self.cut_short.borrow_mut().insert(pair, cap);
            }
            (position < cap.limit()).then_some(item)
        })
    }

    /// Where a cap was hit, what seemed lost may lie beyond it, and what seemed kept may not be all.
    fn with_gaps(mut self) -> Vec<Difference> {
        let cut_short = self.cut_short.take();
        let mut capped = cut_short.clone();
        for (index, pair) in self.pairs.iter().enumerate().filter(|(_, pair)| pair.old.is_some()) {
            let read = pair.old.iter().chain(&pair.new).find_map(|version| version.cap(self.comparison));
            capped.extend(read.or(pair.unsought).map(|cap| (index, cap)));
        }
        let untraced = |cap: Cap| Effect::Untraced(Doubt::Gap(GapKind::Cap(cap)));
        let mut unreported = capped.clone();
        for difference in &mut self.found {
            let Some(&cap) = capped.get(&difference.pair) else { continue };
            let pair = &self.pairs[difference.pair];
            let was_sought = !cut_short.contains_key(&difference.pair) && pair.unsought.is_none();
            let is_plain_removal = matches!(difference.effect, Effect::Deleted)
                && pair.has_only_lost()
                && (pair.new.is_none() || pair.statements_only_on(Side::Old).contains(&&difference.old.statement));
            let is_plain = is_plain_removal || difference.is_in_plain_sight() && pair.stops_alike(self.comparison);
            let stands = difference.effect.needs_no_more_reading() || was_sought && is_plain;
            if !stands {
                difference.effect = untraced(cap);
                unreported.remove(&difference.pair);
            }
        }
        let mut unreported: Vec<(usize, Cap)> = unreported.into_iter().collect();
        unreported.retain(|(at, _)| cut_short.contains_key(at) || self.pairs[*at].may_hide_a_loss(self.comparison));
        unreported.sort_by_key(|(pair, _)| *pair);
        for (pair, cap) in unreported {
            let old = self.pairs[pair].old.as_ref().map(Version::as_one_claim);
            self.found.extend(old.map(|old| Difference { pair, old, new: None, effect: untraced(cap) }));
        }
        self.found
    }

    pub fn report(&mut self, wanted: &Wanted<'_>, offer: Option<usize>, effect: Effect) {
        let new = offer.map(|offer| self.offers[offer].assertion.clone());
        self.found.push(Difference { pair: wanted.pair, old: wanted.assertion.clone(), new, effect });
    }

    /// The base's assertions that could fail, but for those of tests that are now silenced or mocked as a whole.
    pub(super) fn wanted(&mut self) -> Vec<Wanted<'a>> {
        let (comparison, mut all) = (self.comparison, Vec::new());
        for (index, pair) in self.pairs.iter().enumerate() {
            let Some(test) = &pair.old else { continue };
            self.gather(index);
            let live = test.behaviour(comparison).assertions.iter().filter(|it| {
                it.can_fail() && !it.is_incidental && !is_patience(&it.claim) && !is_about_the_build(&it.claim)
            });
            self.spend_idle_offers(index, test);
            let is_wanted = |it: &&Assertion| {
                !it.claim.is(Relation::Runs) || !(pair.is_helper || test.test.is_doctest() && pair.new.is_none())
            };
            // A helper checks what it is given. Any other claim of its own guards its set-up.
            let parameters: Set<&str> = test
                .test
                .function
                .child(0)
                .children
                .iter()
                .map(|it| &*it.child(0).text)
                .filter(|it| !matches!(*it, "self" | "cls"))
                .collect();
            let is_a_check = |it: &&Assertion| {
                !pair.is_helper
                    || it
                        .claim
                        .subject
                        .spine()
                        .chain(it.claim.subject.rest())
                        .any(|part| part.kind == Kind::Name && parameters.contains(&*part.text))
            };
            let renamed = |assertion: &'a Assertion| {
                let claim = assertion.claim.mapped(&|node| with_renames(node, &comparison.production().renames));
                Wanted { pair: index, test, assertion, claim }
            };
            let wanted: Vec<Wanted<'a>> = live.filter(is_wanted).filter(is_a_check).map(renamed).collect();
            match pair.new.as_ref().and_then(|new| self.replacement(test, new, &wanted)) {
                Some((at, effect)) => self.report(&wanted[at], None, effect),
                None => all.extend(wanted),
            }
        }
        all
    }

    /// An assertion that could not fail on the base either stands for nothing else.
    fn spend_idle_offers(&mut self, pair: usize, old: &Version) {
        let assertions = &old.behaviour(self.comparison).assertions;
        for idle in assertions.iter().filter(|it| !it.can_fail() || it.is_incidental) {
            let range = self.own_offers(pair);
            // A guard counts as a check once the checks that followed it are gone.
            let is_promoted =
                |new: &Assertion| idle.is_incidental && !new.is_incidental && new.statement == idle.statement;
            let is_wanted = || assertions.iter().any(|it| it.can_fail() && !it.is_incidental && it.claim == idle.claim);
            let is_idle =
                |new: &Assertion| if idle.can_fail() { is_promoted(new) && !is_wanted() } else { !new.can_fail() };
            let mut offers = self.offers[range].iter_mut().filter(|offer| !offer.is_spent && is_idle(offer.assertion));
            if let Some(same) = offers.find(|offer| offer.assertion.claim == idle.claim) {
                same.is_spent = true;
            }
        }
    }

    fn replacement(&self, old: &Version, new: &Version, wanted: &[Wanted<'_>]) -> Option<(usize, Effect)> {
        let comparison = self.comparison;
        let earlier = &old.behaviour(comparison).mocks;
        let added = new.behaviour(comparison).mocks.iter().filter(|mock| {
            !earlier.iter().any(|it| it.name == mock.name && (it.owner == mock.owner || !it.name.is_empty()))
        });
        for mock in added {
            let replaced = wanted
                .iter()
                .enumerate()
                .find_map(|(at, it)| Some((at, mocks::replaces_subject(comparison, new, &it.claim, mock)?)));
            if let Some((at, name)) = replaced {
                return Some((at, Effect::Mocked(name, mock.place.clone())));
            }
        }
        let (at, name) = mocks::reimplemented(comparison, old, new, wanted.iter().map(|it| &it.claim))?;
        let span = new.file.symbol(&name).map_or(new.test.span.clone(), |it| it.definition.span.clone());
        Some((at, Effect::Mocked(name, Place { file: new.file.clone(), span })))
    }

    fn gather(&mut self, pair: usize) {
        let Some(test) = self.pairs[pair].new.as_ref().filter(|_| !self.ranges.contains_key(&pair)) else { return };
        let start = self.offers.len();
        for assertion in &test.behaviour(self.comparison).assertions {
            let claim = &assertion.claim;
            let keys = claim.subject.spine().chain([&claim.expected]).filter(|it| it.size > 1 || **it == claim.subject);
            for key in keys.filter(|_| !self.pairs[pair].is_helper) {
                self.by_subject.entry(key.hash).or_default().push(self.offers.len());
            }
            self.offers.push(Offer { test, assertion, is_spent: false });
        }
        for offer in (start..self.offers.len()).rev() {
            self.by_claim.entry((pair, key_of(&self.offers[offer].assertion.claim))).or_default().push(offer);
        }
        self.ranges.insert(pair, start..self.offers.len());
    }

    pub fn own_offers(&self, pair: usize) -> std::ops::Range<usize> {
        self.ranges.get(&pair).cloned().unwrap_or_default()
    }

    /// The offers of its own test that may make the same claim, in order.
    fn own_alike(&self, wanted: &Wanted<'_>) -> impl Iterator<Item = usize> {
        self.by_claim.get(&(wanted.pair, key_of(&wanted.claim))).into_iter().flatten().rev().copied()
    }

    /// Offers anywhere in the change whose subject is this claim's, holds it or is a part of it.
    pub fn offers_about(&self, wanted: &Wanted<'_>) -> impl Iterator<Item = usize> {
        let subject = &wanted.claim.subject;
        let keys = subject.spine().filter(move |it| it.size > 1 || *it == subject);
        self.bounded(wanted, caps::CANDIDATES, keys.filter_map(|key| self.by_subject.get(&key.hash)).flatten().copied())
    }

    fn settle(
        &mut self,
        wanted: Vec<Wanted<'a>>,
        find: impl Fn(&Self, &Wanted<'a>) -> Option<usize>,
    ) -> Vec<Wanted<'a>> {
        let mut left = Vec::new();
        for it in wanted {
            match find(self, &it) {
                Some(offer) => {
                    self.offers[offer].is_spent = true;
                    if let Some(alike) = self.by_claim.get_mut(&(it.pair, key_of(&it.claim))) {
                        alike.pop_if(|first| *first == offer);
                    }
                    self.precursors.insert(offer, self.kept.len());
                    self.kept.push((it, offer));
                }
                None => left.push(it),
            }
        }
        left
    }

    /// Reports a claim that its own test still makes under a new skip, whatever other tests say.
    fn is_switched_off(&mut self, wanted: &Wanted<'_>) -> bool {
        let skip = |at: usize| {
            let Offer { assertion, is_spent, .. } = self.offers[at];
            let mute =
                (!is_spent && assertion.claim == wanted.claim).then(|| new_mute(wanted.assertion, assertion))??;
            (mute.is_certain() && matches!(mute.silence, Silence::Skipped | Silence::Inverted)).then_some((at, mute))
        };
        let Some((offer, mute)) = self.own_alike(wanted).find_map(skip) else { return false };
        self.offers[offer].is_spent = true;
        self.report(wanted, Some(offer), Effect::Silenced(mute));
        true
    }

    /// Its own test still speaks of its subject, and has nothing new but that weaker statement.
    pub(super) fn is_loosened_in_place(&self, wanted: &Wanted<'_>) -> bool {
        let is_looser = |offer: &Offer<'_>| {
            let new = &offer.assertion.claim;
            !offer.is_spent && new.subject == wanted.claim.subject && rank(new) < rank(&wanted.claim)
        };
        self.offers[self.own_offers(wanted.pair)].iter().any(is_looser)
            && self.pairs[wanted.pair].statements_only_on(Side::New).len() == 1
    }

    fn is_same(&self, wanted: &Wanted<'_>, offer: usize) -> bool {
        let Offer { assertion, is_spent, .. } = &self.offers[offer];
        !is_spent && assertion.claim == wanted.claim && new_mute(wanted.assertion, assertion).is_none()
    }

    pub(super) fn has_same_setup(&self, wanted: &Wanted<'_>, offer: usize) -> bool {
        let Offer { test, assertion, .. } = &self.offers[offer];
        self.setup(wanted.test, wanted.assertion).eq(self.setup(test, assertion))
    }

    pub fn setup<'t>(&self, test: &'t Version, assertion: &'t Assertion) -> impl Iterator<Item = &'t Node> {
        test.behaviour(self.comparison)
            .steps_before(assertion)
            .map(|step| &step.action)
            .filter(|it| !assertion.claim.subject.contains(it))
    }

    /// Another test answers for an assertion only if it tests the same code, and gives it the same data.
    pub fn is_transferable(&self, wanted: &Wanted<'_>, offer: usize) -> bool {
        let Offer { test, assertion, .. } = &self.offers[offer];
        self.transfers(wanted, test, assertion, self.offers[offer].is_spent)
    }

    /// A duplicate, which was there before, must have all of the data and not only the subject's own.
    pub(super) fn transfers(
        &self,
        wanted: &Wanted<'_>,
        test: &Version,
        assertion: &Assertion,
        is_duplicate: bool,
    ) -> bool {
        let objects: Vec<&Node> =
            wanted.assertion.claim.subject.walk().filter(|it| it.alias.is_some() && !it.is_literal()).collect();
        let acts_on_subject = |step: &&Node| {
            is_duplicate || objects.iter().any(|object| step.child(0).contains(object) || step.rest().contains(object))
        };
        let given: Set<u64> = self
            .setup(test, assertion)
            .chain([&assertion.claim.subject])
            .flat_map(Node::literals)
            .map(|it| it.hash)
            .collect();
        let has_data = self
            .setup(wanted.test, wanted.assertion)
            .filter(acts_on_subject)
            .flat_map(Node::literals)
            .all(|it| given.contains(&it.hash));
        has_data && !wanted.test.tests_other_code_than(self.comparison, test)
    }
}

fn key_of(claim: &Claim) -> u64 {
    claim.subject.hash ^ claim.expected.hash.rotate_left(1)
}

/// A reading of a clock against an earlier one says how patient the test is, and nothing about the code.
fn is_patience(claim: &Claim) -> bool {
    let is_reading = claim.subject.kind == Kind::Call && claim.subject.rest().is_empty();
    claim.is(Relation::Below)
        && is_reading
        && claim.expected != claim.subject
        && claim.expected.contains(&claim.subject)
}

fn is_about_the_build(claim: &Claim) -> bool {
    matches!(claim.subject.placeholder(), Some(Placeholder::BuildFlag(_)))
}
