//! Assertions that a stronger one, a duplicate or their parts answer for.

use std::rc::Rc;

use super::delta::is_written_alike;
use super::matching::{Matcher, Offer, Wanted};
use super::mutes::new_mute;
use super::strength::covers;
use super::{Comparison, Version, mocks};
use crate::change::Side;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{FileFacts, caps};

/// How many tests are tried as a duplicate although they do not spell out the claim's data.
const MAX_UNLIKELY: usize = 40;

/// The head's tests in one file, and for a removed test in the nearest files that name its subject.
pub(super) struct Neighbours {
    tests: Vec<Version>,
    /// The tests that use each name.
    by_name: Map<String, Vec<usize>>,
}

impl Neighbours {
    fn of(comparison: &Comparison<'_>, path: &str, called: &[&str], looks_around: bool) -> Self {
        let mut files = Vec::from_iter(comparison.facts(Side::New, path));
        if looks_around || files.is_empty() {
            let nearest = super::tests_mentioning(&comparison.sources, Side::New, path, called);
            // The touched tests of changed files have answered already, each for one assertion.
            let is_untouched = |file: &Rc<FileFacts>| comparison.sources.change.file(Side::New, &file.path).is_none();
            let is_alone = files.is_empty();
            files.extend(nearest.into_iter().filter(|file| is_alone || is_untouched(file)));
        }
        let all = files.iter().flat_map(|file| file.tests.iter().map(|test| Version::new(Side::New, file, test)));
        let (tests, mut by_name) = (all.collect::<Vec<_>>(), Map::<String, Vec<usize>>::default());
        for (position, version) in tests.iter().enumerate() {
            for name in version.test.function.names().collect::<Set<_>>() {
                by_name.entry(name.to_owned()).or_default().push(position);
            }
        }
        Self { tests, by_name }
    }
}

impl<'a> Matcher<'a> {
    /// A stronger assertion, or a duplicate, answers for any number of weaker ones.
    pub(super) fn is_covered(&mut self, wanted: &Wanted<'a>) -> bool {
        let own = self.own_offers(wanted.pair);
        let is_live = |offer: &usize| new_mute(wanted.assertion, self.offers[*offer].assertion).is_none();
        let is_cover = |offer: &usize| {
            if let Some(&at) = self.precursors.get(offer) {
                return self.was_redundant(wanted, &self.kept[at].0);
            }
            let Offer { assertion, is_spent, .. } = &self.offers[*offer];
            let is_unchanged_test = own.contains(offer)
                && (wanted.assertion.row.is_none() || wanted.claim.subject.literals().next().is_some());
            let is_other_moment =
                *is_spent && assertion.claim.subject == wanted.claim.subject && !self.has_same_setup(wanted, *offer);
            !is_other_moment
                && covers(&assertion.claim, &wanted.claim)
                && (is_unchanged_test || self.is_transferable(wanted, *offer) && !self.is_loosened_in_place(wanted))
        };
        let nearby: Vec<usize> = self
            .bounded(wanted, caps::CANDIDATES, own.clone())
            .chain(self.offers_about(wanted))
            .filter(is_live)
            .collect();
        let Some(offer) = nearby.iter().copied().find(is_cover) else {
            return self.is_covered_in_parts(wanted, &nearby) || self.still_runs(wanted);
        };
        // A check of presence rides on a stronger one without using it up.
        let is_about_it = self.offers[offer].assertion.claim.subject == wanted.claim.subject || own.contains(&offer);
        let new = &self.offers[offer].assertion.claim;
        let is_its_own = |it: &Assertion| it.claim.relation == new.relation && it.claim.subject == new.subject;
        let has_a_precursor = new.relation != wanted.claim.relation
            && wanted.test.behaviour(self.comparison).assertions.iter().any(is_its_own);
        self.offers[offer].is_spent |= is_about_it && !wanted.claim.says_it_exists() && !has_a_precursor;
        true
    }

    /// An exact value is as good as exact values for each of its parts.
    fn is_covered_in_parts(&self, wanted: &Wanted<'_>, nearby: &[usize]) -> bool {
        let Claim { subject, expected, .. } = &wanted.claim;
        let new = nearby.iter().filter(|offer| !self.precursors.contains_key(offer));
        let claims = new.map(|&offer| &self.offers[offer].assertion.claim);
        let parts: Vec<&Claim> = claims
            .filter(|it| {
                it.subject != *subject && it.subject.contains(subject) && (it.is_exact() || it.is(Relation::Near))
            })
            .collect();
        let values = expected
            .children
            .iter()
            .skip(usize::from(expected.kind == Kind::Call))
            .map(|it| if it.kind == Kind::Pair { it.child(1) } else { it });
        let is_pinned = |value: &Node| {
            parts.iter().any(|it| {
                it.expected == *value || (value.size > 1 && value.literals().any(|literal| *literal == it.expected))
            })
        };
        let is_nothing =
            expected.size == 1 && matches!(expected.kind, Kind::List | Kind::Record) || expected.is(Kind::Text, "");
        let is_counted = || parts.iter().any(|it| it.subject.is_op(Op::Len) && it.expected.is(Kind::Number, "0"));
        let is_container = matches!(expected.kind, Kind::List | Kind::Record | Kind::Call)
            && expected.size > 2
            && values.clone().next().is_some();
        (wanted.claim.is(Relation::Equal) || wanted.claim.is(Relation::Subset))
            && (is_nothing && is_counted() || is_container && values.into_iter().all(is_pinned))
    }

    /// A test without assertions, or a check that a call succeeds, is kept as long as the call is made and its failure is not thrown away.
    fn still_runs(&self, wanted: &Wanted<'_>) -> bool {
        let pair = &self.pairs[wanted.pair];
        let runs = |offer: usize| new_mute(wanted.assertion, self.offers[offer].assertion).is_none();
        match &pair.new {
            Some(_) if wanted.claim.is(Relation::Runs) => self.own_offers(wanted.pair).any(runs),
            None if wanted.claim.is(Relation::Runs) => {
                wanted.claim.subject.children.first().is_none_or(|last| self.by_subject.contains_key(&last.hash))
            }
            Some(new) if wanted.claim.says_it_exists() => {
                let is_unwrapped =
                    |test: &Version| test.behaviour(self.comparison).unwrapped.contains(&wanted.claim.subject);
                is_unwrapped(new) && self.own_offers(wanted.pair).any(runs)
            }
            Some(new) if wanted.claim.says_it_succeeds() => {
                let is_dropped = self.drops_failure(wanted, new);
                let is_inverted = |offer: usize| {
                    self.offers[offer].assertion.claim.is(Relation::Throws)
                        && !self.offers[offer].is_spent
                        && self.offers[offer].assertion.claim.subject == wanted.claim.subject
                };
                !is_dropped && self.own_offers(wanted.pair).any(runs) && !self.own_offers(wanted.pair).any(is_inverted)
            }
            _ => false,
        }
    }

    /// The test still makes the call, and nothing in it would notice if that failed.
    fn drops_failure(&self, wanted: &Wanted<'_>, new: &Version) -> bool {
        let (behaviour, call) = (new.behaviour(self.comparison), &wanted.claim.subject);
        let is_it = |other: &Node| is_written_alike(other, call) || other.last_name() == call.last_name();
        let notices = |it: &Assertion| it.claim.relation == Relation::Throws && it.claim.subject == *call;
        let is_unheeded = new.file.language.features().errors_are_values
            && behaviour.steps.iter().any(|step| step.action == *call)
            && !behaviour.unwrapped.iter().any(is_it)
            && !behaviour.assertions.iter().any(notices);
        is_unheeded || behaviour.discarded.iter().any(|it| is_written_alike(&it.action, call))
    }

    /// The same check in a test that the change leaves alone.
    pub(super) fn has_untouched_duplicate(
        &self,
        wanted: &Wanted<'_>,
        cache: &mut Map<(String, bool), Neighbours>,
    ) -> bool {
        let called: Vec<&str> = mocks::subject_calls(&wanted.claim).iter().map(|call| call.last_name()).collect();
        let (path, is_removed) = (&wanted.test.file.path, self.pairs[wanted.pair].new.is_none());
        if !self.may_have_a_duplicate(wanted) {
            return false;
        }
        let Neighbours { tests, by_name } = cache
            .entry((path.clone(), is_removed))
            .or_insert_with(|| Neighbours::of(self.comparison, path, &called, is_removed));
        let own = self.pairs[wanted.pair].new.as_ref().map(|it| it.test.span.start);
        let callers = called.first().and_then(|name| by_name.get(*name)).into_iter().flatten().map(|&at| &tests[at]);
        // Only a test with the same data can be a duplicate, which spares evaluating most of the others.
        let spelled: Vec<&Node> =
            wanted.claim.subject.literals().filter(|it| wanted.test.test.function.contains(it)).collect();
        let has_data = |it: &&Version| {
            spelled
                .iter()
                .all(|value| it.test.function.contains(value) || it.test.marks.iter().any(|mark| mark.contains(value)))
        };
        let (likely, unlikely): (Vec<_>, Vec<_>) =
            callers.filter(|it| Some(it.test.span.start) != own).partition(has_data);
        self.bounded(wanted, caps::DUPLICATES, likely.into_iter()).chain(unlikely.into_iter().take(MAX_UNLIKELY)).any(
            |test| {
                let is_duplicate = |it: &Assertion| {
                    it.claim.subject == wanted.claim.subject
                        && new_mute(wanted.assertion, it).is_none()
                        && self.is_duplicate(wanted, test, it)
                };
                test.behaviour(self.comparison).assertions.iter().any(is_duplicate)
            },
        )
    }
}
