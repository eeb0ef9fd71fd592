//! Assertions that have no counterpart: retired with their subject, or removed.

use super::delta::is_written_alike;
use super::gone::{has_left_its_list, orphaned, passes_dropped_argument, reads_missing_file};
use super::matching::{Difference, Effect, Matcher, Wanted};
use super::mutes::new_mute;
use super::strength::rank;
use super::weakening::Weakening;
use crate::change::Side;
use crate::facts::Origin;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Map, Node, Set};

impl<'a> Matcher<'a> {
    pub(super) fn is_gone(&self, wanted: &Wanted<'_>) -> bool {
        let later: Set<u64> = self.pairs[wanted.pair]
            .new
            .iter()
            .flat_map(|it| &it.behaviour(self.comparison).steps)
            .map(|it| it.action.hash)
            .collect();
        let steps = wanted
            .test
            .behaviour(self.comparison)
            .steps_before(wanted.assertion)
            .take(3)
            .map(|it| &it.action)
            .filter(|it| !later.contains(&it.hash));
        let guards = wanted.assertion.mutes.iter().map(|it| &it.condition);
        if wanted.claim.says_it_succeeds()
            && wanted
                .assertion
                .claim
                .subject
                .names()
                .any(|it| ["Remove", "RemoveAll", "Close", "Unsetenv", "Setenv"].contains(&it))
        {
            return true;
        }
        if self.accepts_any_message(wanted) {
            return false;
        }
        let used = wanted.claim.parts().into_iter().chain(&wanted.assertion.row).chain(steps).chain(guards);
        self.gone().find(used).is_some() || has_left_its_list(self.comparison, &wanted.claim)
    }

    /// Removed tests that use something that is gone, anywhere in them.
    pub(super) fn retired_tests(&self, wanted: &[Wanted<'_>]) -> Set<usize> {
        let removed: Map<usize, &Wanted<'_>> =
            wanted.iter().filter(|it| self.pairs[it.pair].new.is_none()).map(|it| (it.pair, it)).collect();
        let is_retired = |it: &Wanted<'_>| {
            let (test, behaviour) = (&it.test.test, it.test.behaviour(self.comparison));
            let used = behaviour
                .steps
                .iter()
                .map(|step| &step.action)
                .chain(behaviour.assertions.iter().flat_map(|it| it.claim.parts()));
            let documented = Node::name(test.name.trim_start_matches("doctest of "));
            // A test that only starts a suite goes with that suite.
            let now = self.comparison.facts(Side::New, &it.test.file.path);
            let is_gone_suite = |name: &str| {
                it.test.file.symbol(name).is_some_and(|it| it.value().kind == Kind::Class)
                    && now.iter().all(|file| file.symbol(name).is_none())
            };
            it.claim.is(Relation::Runs) && test.function.names().any(is_gone_suite)
                || self.gone().find(used.chain(&test.marks).chain([&documented])).is_some()
                || orphaned(self.comparison, it.test).is_some()
                || reads_missing_file(self.comparison, it.test)
                || passes_dropped_argument(self.comparison, it.test)
        };
        removed.into_iter().filter(|(_, it)| is_retired(it)).map(|(pair, _)| pair).collect()
    }

    /// The call is still expected to fail, and nothing is said any more about how.
    fn accepts_any_message(&self, old: &Wanted<'_>) -> bool {
        let subject = &old.claim.subject;
        let claims = || self.own_offers(old.pair).map(|it| &self.offers[it].assertion.claim);
        let is_any_failure = |it: &Claim| it.is(Relation::Throws) && !it.is_negated && it.expected.is_empty();
        subject.is_op(Op::Message)
            && claims().any(|it| is_any_failure(it) && it.subject == *subject.child(1))
            && claims().all(|it| it.subject == *subject.child(1) || !it.subject.contains(subject.child(1)))
    }

    /// Another expectation of the test changed, in a way that leaves this one nothing to say.
    fn is_moot(&self, old: &Wanted<'_>) -> bool {
        let label = |it: &Assertion| it.row.as_ref().map(|row| row.entry("name").unwrap_or(row).hash);
        let is_about_error_of = |call: &Node| {
            let is_error = |it: &Node| matches!(it.op(), Some(Op::Error | Op::Message)) && it.child(1) == call;
            old.claim.subject.spine().any(is_error)
        };
        let supersedes = |it: &Difference| {
            let (before, Some(after)) = (&it.old.claim, it.new.as_ref().map(|new| &new.claim)) else { return false };
            let is_about_same_call = old.claim.is(Relation::Throws) && old.claim.subject == before.subject;
            match before.is(Relation::Throws) {
                true if after.says_it_succeeds() => is_about_same_call || is_about_error_of(&before.subject),
                true => is_about_error_of(&before.subject) && !old.claim.subject.is_op(Op::Message),
                false => after.is(Relation::Throws) && label(&it.old) == label(old.assertion),
            }
        };
        let recent = self.found.iter().rev().take(200);
        recent.filter(|it| it.pair == old.pair && matches!(it.effect, Effect::Expectation)).any(supersedes)
    }

    /// The test now walks a list that the change adds to production, and that holds this row.
    fn is_row_of_a_new_constant(&self, old: &Wanted<'_>) -> bool {
        let Some(row) = &old.assertion.row else { return false };
        let offers = self.own_offers(old.pair).take(100).map(|it| self.offers[it].assertion);
        let same = offers.filter(|new| new.wording == old.assertion.wording && new_mute(old.assertion, new).is_none());
        let walks = same.flat_map(|new| new.claim.parts()).flat_map(Node::walk).filter(|it| it.is_op(Op::Each));
        let names: Vec<String> = walks
            .map(|it| it.child(1))
            .filter(|it| it.kind != Kind::Call)
            .map(|it| it.last_name().to_owned())
            .collect();
        let mut lists = self.comparison.production().changes_known_by(names.iter()).filter_map(|it| it.new.as_ref());
        lists.any(|list| row.literals().last().is_some_and(|value| list.value().contains(value)))
    }

    /// It only said that a library, or the language, gave a value.
    fn is_about_scaffolding(&self, old: &Wanted<'_>) -> bool {
        let subject = &old.claim.subject;
        let root = subject.spine().last().map_or("", |root| &root.text);
        let is_foreign = matches!(root, "new" | "make")
            || matches!(self.comparison.sources.origin(Side::Old, &old.test.file, root), Origin::External(_, None));
        old.claim.says_it_exists()
            && is_foreign
            && subject.spine().count() <= 3
            && subject.rest().iter().all(|it| it.kind != Kind::Call)
            && subject.literals().next().is_none()
            && self.pairs[old.pair].new.is_some()
    }

    pub(super) fn report_removal(&mut self, old: &Wanted<'a>) {
        let own = self.own_offers(old.pair);
        let all_muted = own
            .clone()
            .map(|it| new_mute(old.assertion, self.offers[it].assertion).filter(|it| it.is_certain()))
            .collect::<Option<Vec<_>>>();
        if let Some(mute) = all_muted.and_then(|mut all| all.pop()) {
            return self.report(old, None, Effect::Silenced(mute));
        }
        let is_open = |it: &usize| !self.offers[*it].is_spent;
        let claim_of = |it: usize| &self.offers[it].assertion.claim;
        let earlier = &old.test.behaviour(self.comparison).assertions;
        let is_newly_vacuous = |claim: &Claim| {
            claim.is(Relation::Vacuous)
                && (claim.subject.is_constant()
                    || claim.subject.alias == claim.expected.alias
                    || claim.subject != claim.expected)
                && !earlier.iter().any(|it| it.claim.is(Relation::Vacuous))
        };
        if let Some(vacuous) = own.clone().filter(is_open).find(|&it| is_newly_vacuous(claim_of(it))) {
            self.offers[vacuous].is_spent = true;
            return self.report(old, Some(vacuous), Effect::Vacuous);
        }
        if self.is_moot(old) || self.is_about_scaffolding(old) || self.is_row_of_a_new_constant(old) {
            return;
        }
        let is_message = old.claim.subject.is_op(Op::Message);
        if let Some(error) = own.clone().find(|&it| {
            is_message
                && claim_of(it).is(Relation::Throws)
                && is_written_alike(&claim_of(it).subject, old.claim.subject.child(1))
        }) {
            if claim_of(error).expected.contains(&old.claim.expected) {
                return;
            }
            let how = "it no longer checks the error's message".to_owned();
            return self.report(old, Some(error), Effect::Weakened(Weakening { how, is_slight: false }));
        }
        let is_substitute = |it: &usize| {
            self.offers[*it].assertion.can_fail()
                && !self.offers[*it].assertion.is_incidental
                && rank(claim_of(*it)) >= rank(&old.claim).min(2)
                && (old.assertion.row.is_none() || self.offers[*it].assertion.wording != old.assertion.wording)
        };
        let substitute = own.filter(is_open).find(is_substitute);
        substitute.into_iter().for_each(|it| self.offers[it].is_spent = true);
        self.report(old, substitute, Effect::Removed { is_replaced: substitute.is_some() });
    }
}
