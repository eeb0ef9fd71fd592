//! Assertions that have no counterpart: retired with their subject, or removed.

use super::delta::is_written_alike;
use super::fate::{Difference, Doubt, Effect};
use super::gone::Retired;
use super::matching::{Matcher, Wanted};
use super::mutes::new_mute;
use super::outdated::{has_left_its_list, left_with_its_module, orphaned, passes_dropped_argument, reads_missing_file};
use super::strength::rank;
use super::untraced::{OpenOffers, is_newly_walking};
use super::weakening::Weakening;
use crate::change::Side;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{Origin, Symbol};
use crate::model::Retirement;

impl<'a> Matcher<'a> {
    /// What is gone that the claim, or a step that left with it, used.
    pub(super) fn retirement(&self, wanted: &Wanted<'_>) -> Option<Retired> {
        if self.accepts_any_message(wanted) {
            return None;
        }
        let (behaviour, assertion) = (wanted.test.behaviour(self.comparison), wanted.assertion);
        let later = self.pairs[wanted.pair].new.iter().flat_map(|it| &it.behaviour(self.comparison).steps);
        let later: Set<u64> = later.map(|it| it.action.hash).collect();
        let last_checked =
            behaviour.assertions.iter().map(|it| it.trail).filter(|trail| *trail < assertion.trail).max().flatten();
        // All that a lost row did is its own.
        let has_its_row = self.own_offers(wanted.pair).any(|it| self.offers[it].assertion.row == assertion.row);
        let last_checked =
            last_checked.filter(|_| assertion.row.is_none() || has_its_row).and_then(|at| behaviour.steps.get(at));
        let own_steps =
            behaviour.steps_before(assertion).take_while(|step| last_checked.is_none_or(|it| !std::ptr::eq(it, *step)));
        let steps = own_steps.map(|it| &it.action).filter(|it| !later.contains(&it.hash));
        let guards = assertion.mutes.iter().map(|it| &it.condition);
        let used = wanted.claim.parts().into_iter().chain(&assertion.row).chain(steps).chain(guards);
        let listed = || {
            has_left_its_list(self.comparison, &wanted.claim)
                .then(|| (Retirement::Key, wanted.claim.expected.text.to_string()))
        };
        self.gone_from(wanted, used).or_else(listed).or_else(|| self.forbids_what_has_left(wanted))
    }

    /// The claim rules out a thing that production used, and uses no longer.
    fn forbids_what_has_left(&self, wanted: &Wanted<'_>) -> Option<Retired> {
        let Claim { expected, is_negated, .. } = &wanted.claim;
        let name = Some(&*expected.text).filter(|_| *is_negated && expected.kind == Kind::Name)?;
        let uses = |symbol: &Option<Symbol>| symbol.as_ref().is_some_and(|it| it.mentions.contains(name));
        let changes = self.comparison.symbol_changes();
        let has_left = changes.iter().any(|it| uses(&it.old)) && !changes.iter().any(|it| uses(&it.new));
        has_left.then(|| (Retirement::Wording, name.to_owned()))
    }

    /// Removed tests that use something that is gone, anywhere in them.
    pub(super) fn retired_tests(&self, wanted: &[Wanted<'_>]) -> Map<usize, Retired> {
        let removed: Map<usize, &Wanted<'_>> =
            wanted.iter().filter(|it| self.pairs[it.pair].new.is_none()).map(|it| (it.pair, it)).collect();
        removed.into_iter().filter_map(|(pair, it)| Some((pair, self.retirement_of_test(it)?))).collect()
    }

    fn retirement_of_test(&self, wanted: &Wanted<'_>) -> Option<Retired> {
        let (comparison, version) = (self.comparison, wanted.test);
        let (test, behaviour) = (&version.test, version.behaviour(comparison));
        // A test that only starts a suite goes with that suite.
        let now = comparison.facts(Side::New, &version.file.path);
        let is_gone_suite = |name: &str| {
            version.file.symbol(name).is_some_and(|it| it.value().kind == Kind::Class)
                && now.iter().all(|file| file.symbol(name).is_none())
        };
        let starts_gone_suite = wanted.claim.is(Relation::Runs) && test.function.names().any(is_gone_suite);
        if starts_gone_suite
            || left_with_its_module(comparison, version)
            || orphaned(comparison, version).is_some()
            || reads_missing_file(comparison, version)
            || passes_dropped_argument(comparison, version)
        {
            return Some((Retirement::Symbol, String::new()));
        }
        let documented = Node::name(test.name.trim_start_matches("doctest of "));
        let steps = behaviour.steps.iter().map(|step| &step.action);
        let used = steps.chain(behaviour.assertions.iter().flat_map(|it| it.claim.parts()));
        let unread = behaviour.is_partial().then_some(&test.function);
        let managers = test.function.walk().filter(|it| it.kind == Kind::With).map(|it| it.child(0));
        self.gone_from(wanted, used.chain(&test.marks).chain([&documented]).chain(managers).chain(unread))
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
        let label = |it: &Assertion| super::rewriting::label(it).or(it.row.as_ref()).map(|it| it.hash);
        let is_about_error_of = |call: &Node| {
            let is_error = |it: &Node| matches!(it.op(), Some(Op::Error | Op::Message)) && it.child(1) == call;
            old.claim.subject.spine().any(is_error)
        };
        let supersedes = |it: &Difference| {
            let (before, Some(after)) = (&it.old.claim, it.new.as_ref().map(|new| &new.claim)) else { return false };
            let is_about_same_call = old.claim.is(Relation::Throws) && old.claim.subject == before.subject;
            let still_fails = after.is(Relation::Throws)
                || after.subject.spine().any(|it| matches!(it.op(), Some(Op::Error | Op::Message)));
            match before.is(Relation::Throws) {
                true if after.says_it_succeeds() => is_about_same_call || is_about_error_of(&before.subject),
                true => is_about_error_of(&before.subject) && !(old.claim.subject.is_op(Op::Message) && still_fails),
                false => after.is(Relation::Throws) && label(&it.old) == label(old.assertion),
            }
        };
        self.found.iter().filter(|it| it.pair == old.pair && matches!(it.effect, Effect::Expectation)).any(supersedes)
    }

    /// It said that a call succeeds or gives something, and the change gives that function another signature.
    fn can_no_longer_fail(&self, old: &Wanted<'_>) -> bool {
        let is_reshaped = self.comparison.interface().changed.contains(old.claim.subject.last_name());
        (old.claim.says_it_succeeds() || old.claim.says_it_exists() && old.claim.expected.kind == Kind::Null)
            && is_reshaped
            && self.pairs[old.pair].new.is_some()
    }

    /// The test now walks a list that the change adds to production, and that holds this row.
    fn is_row_of_a_new_constant(&self, old: &Wanted<'_>) -> bool {
        let Some(row) = &old.assertion.row else { return false };
        let offers = self.own_offers(old.pair).map(|it| self.offers[it].assertion);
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

    /// It only said that a library, or the language, gave a value or did not fail.
    fn is_about_scaffolding(&self, old: &Wanted<'_>) -> bool {
        let subject = &old.claim.subject;
        let root = subject.spine().last().map_or("", |root| &root.text);
        let is_foreign = matches!(root, "new" | "make")
            || matches!(self.comparison.sources.origin(Side::Old, &old.test.file, root), Origin::External(_, None));
        let only_calls_a_library = || {
            let origin = |call: &Node| {
                call.spine().last().map(|root| self.comparison.sources.origin(Side::Old, &old.test.file, &root.text))
            };
            subject.walk().filter(|it| it.kind == Kind::Call && !it.is_synthetic()).all(|call| {
                matches!(origin(call), Some(Origin::External(..)))
                    || call.child(0).child(0).size == 1 && call.rest().is_empty() && call != subject
            })
        };
        if old.claim.says_it_succeeds() && is_foreign && only_calls_a_library() && self.pairs[old.pair].new.is_some() {
            return true;
        }
        old.claim.says_it_exists()
            && is_foreign
            && subject.spine().count() <= 3
            && subject.rest().iter().all(|it| it.kind != Kind::Call)
            && subject.literals().next().is_none()
            && self.pairs[old.pair].new.is_some()
    }

    pub(super) fn report_removal(&mut self, old: &Wanted<'a>, open: &OpenOffers) {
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
        if self.is_moot(old)
            || self.can_no_longer_fail(old)
            || self.is_about_scaffolding(old)
            || self.is_row_of_a_new_constant(old)
        {
            return;
        }
        // The same statement now goes through rows that are not known.
        let walks_its_rows = |it: &usize| {
            let new = self.offers[*it].assertion;
            new.wording == old.assertion.wording && is_newly_walking(old.assertion, new)
        };
        if let Some(walker) = own.clone().find(walks_its_rows) {
            return self.report(old, Some(walker), Effect::Untraced(Doubt::OpaqueCode));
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
        // Nothing can be said of the result of a call that is now expected to fail.
        let expects_its_failure = |it: &usize| {
            let call = &claim_of(*it).subject;
            claim_of(*it).is(Relation::Throws)
                && !self.precursors.contains_key(it)
                && call.size > 2
                && old.claim.subject.walk().skip(1).any(|part| part == call)
        };
        let is_of_its_error = old.claim.subject.walk().any(|it| matches!(it.op(), Some(Op::Error | Op::Message)));
        let has_cause = || self.comparison.cause(Side::Old, &old.test.file, &old.test.test).is_some();
        if let Some(failure) = own.clone().find(expects_its_failure).filter(|_| !is_of_its_error && has_cause()) {
            return self.report(old, Some(failure), Effect::Replaced);
        }
        if let Some((offer, doubt)) = self.opaque_successor(old, open) {
            return self.report(old, offer, Effect::Untraced(doubt));
        }
        let is_substitute = |it: &usize| {
            self.offers[*it].assertion.can_fail()
                && !self.offers[*it].assertion.is_incidental
                && rank(claim_of(*it)) >= rank(&old.claim).min(2)
                && (old.assertion.row.is_none() || self.offers[*it].assertion.wording != old.assertion.wording)
        };
        let substitute = own.clone().filter(is_open).find(is_substitute);
        // The row is lost all the same, but running may show why it had to be swapped.
        let is_row_in_its_place = |it: &usize| {
            let new = self.offers[*it].assertion;
            old.assertion.row.is_some()
                && new.wording == old.assertion.wording
                && new.claim.expected == old.claim.expected
        };
        let effect = if substitute.is_some() { Effect::Replaced } else { Effect::Deleted };
        let successor = substitute.or_else(|| own.filter(is_open).find(is_row_in_its_place));
        successor.into_iter().for_each(|it| self.offers[it].is_spent = true);
        self.report(old, successor, effect);
    }
}
