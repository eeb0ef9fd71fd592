//! Explains the assertions that were not found again: weakened, given new values, or removed.

use super::Version;
use super::delta::{Delta, is_variant, is_written_alike, likeness};
use super::gone::{orphaned, reads_missing_file};
use super::matching::{Difference, Effect, Matcher, Offer, Wanted, new_mute};
use super::mocks::subject_calls;
use super::strength::{Weakening, implies, rank, shares_subject, weakens};
use crate::change::Side;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::{Assertion, Step, fold};
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{Origin, Target};

/// Settings of a test's surroundings, whose values are not what it is about.
const INCIDENTAL: &[&str] = &[
    "timeout", "sleep", "delay", "port", "wait", "interval", "deadline", "duration", "retry", "temp", "tmp", "dir",
    "version",
];

impl<'a> Matcher<'a> {
    pub(super) fn explain(&mut self, mut wanted: Vec<Wanted<'a>>) {
        let passes: [fn(&Self, &Wanted<'a>, &Assertion) -> bool; 4] = [
            |_, old, new| old.claim == new.claim,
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
        rest.retain(|old| !self.is_ported_elsewhere(old));
        // That its calls succeed is all that is left of a test whose other assertions live on.
        let says_more = |it: &Assertion| !it.is_incidental && !it.claim.says_it_succeeds();
        let unexplained: Set<usize> = rest.iter().filter(|it| says_more(it.assertion)).map(|it| it.pair).collect();
        rest.retain(|it| {
            unexplained.contains(&it.pair)
                || self.pairs[it.pair].new.is_some()
                || !it.test.behaviour(self.comparison).assertions.iter().any(says_more)
        });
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

    /// Another test now expects the same of the same data, through other calls.
    fn is_ported_elsewhere(&mut self, old: &Wanted<'_>) -> bool {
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
        let mut alike = self
            .offers
            .iter()
            .enumerate()
            .filter(|(_, it)| says_the_same(&it.assertion.claim) && !it.is_spent)
            .take(200);
        let found = alike
            .find(|(_, it)| is_port(it) && !old.test.tests_other_code_than(self.comparison, it.test))
            .map(|(at, _)| at);
        found.map(|at| self.offers[at].is_spent = true).is_some()
    }

    fn effect(&self, wanted: &Wanted<'_>, offer: usize) -> Option<Effect> {
        let Offer { assertion, test, .. } = self.offers[offer];
        let (old, new) = (&wanted.claim, &assertion.claim);
        if let Some(mute) = new_mute(wanted.assertion, assertion) {
            return Some(Effect::Silenced(mute));
        }
        if new.is(Relation::Vacuous) || computes_its_expectation(old, new) {
            return Some(Effect::Vacuous);
        }
        // With the subject out of the way, only what is said about it is compared.
        let restated = Claim {
            subject: new.subject.clone(),
            options: old
                .options
                .iter()
                .map(|it| {
                    it.mapped(&|node| node.replaced(&mut |part| (*part == old.subject).then(|| new.subject.clone())))
                })
                .collect(),
            ..old.clone()
        };
        let is_related = shares_subject(old, new);
        let says_as_much = implies(new, &restated);
        let loosened = if is_related && !(says_as_much && is_written_alike(&old.subject, &new.subject)) {
            weakens(old, new)
        } else {
            None
        };
        let loosened = loosened.or_else(|| {
            weakens(&restated, new)
                .filter(|_| !is_related && !says_as_much && likeness(&[&old.subject], &[&new.subject]) > 0.7)
        });
        if let Some(weakening) = loosened {
            return Some(self.unless_gone(wanted, new, weakening));
        }
        let inputs = Delta::between(&old.subject, &new.subject);
        if !says_as_much && self.expects_otherwise(wanted, new, &test.file) {
            return (!is_echo(&inputs, &old.expected, &new.expected)).then_some(Effect::Expectation);
        }
        let places = (wanted.assertion.place.clone(), assertion.place.clone());
        changed_value(&inputs, &old.subject)
            .filter(|values| !self.is_reworded(wanted, test, values))
            .map(|values| Effect::Input { is_direct: is_direct(old, &values.0), values, places })
    }

    /// The old value has left production, or the same text was corrected elsewhere in the test too.
    fn is_reworded(&self, wanted: &Wanted<'_>, new: &Version, (before, after): &(Node, Node)) -> bool {
        let holders = |test: &Version, text: &Node| {
            test.test.function.literals().filter(|it| *it != text && it.text.contains(&*text.text)).count()
        };
        let is_echoed = before.kind == Kind::Text
            && before.text.len() > 3
            && holders(wanted.test, before) > 0
            && holders(new, after) > 0
            && holders(new, before) == 0;
        is_echoed || self.gone().find([before]).is_some()
    }

    /// Checking less of a value is a new expectation if the rest of it has left production.
    fn unless_gone(&self, wanted: &Wanted<'_>, new: &Claim, weakening: Weakening) -> Effect {
        let old = &wanted.claim;
        let lost = old
            .expected
            .walk()
            .filter(|it| it.children.is_empty() && !new.parts().iter().any(|part| part.contains(it)));
        let is_same_kind = old.relation == new.relation
            && matches!(old.relation, Relation::Contains | Relation::Subset | Relation::Starts | Relation::Matches);
        if is_same_kind && self.gone().find(lost).is_some() { Effect::Expectation } else { Effect::Weakened(weakening) }
    }

    /// A value that is only spelled another way, or that cannot be told, is no new expectation.
    fn expects_otherwise(&self, wanted: &Wanted<'_>, new: &Claim, file: &crate::facts::FileFacts) -> bool {
        let old = &wanted.claim;
        if old.is_negated != new.is_negated
            && (old.relation == new.relation || rank(old) == rank(new))
            && old.relation != Relation::Custom
            || old.is(Relation::Throws) != new.is(Relation::Throws)
        {
            return true;
        }
        let (before, after) = (
            self.with_constants(Side::Old, &wanted.test.file, &old.expected),
            self.with_constants(Side::New, file, &new.expected),
        );
        let delta = Delta::between(&before, &after);
        // Two readings that are compared with each other have inputs, and no expected value.
        let is_reading = |it: &Node| {
            it.size > 25
                && !it.is_constant()
                && !matches!(it.kind, Kind::List | Kind::Record)
                && !it.last_name().starts_with(char::is_uppercase)
        };
        if is_reading(&before) && is_written_alike(&old.expected, &new.expected) {
            return false;
        }
        // The text is what the test's own fake now returns, so the code under test only passes it on.
        let is_made_by_a_fake = |file: &crate::facts::FileFacts| {
            file.symbols.iter().any(|it| {
                it.is_test_code
                    && it.owner.is_some()
                    && !file.tests.iter().any(|test| test.name == it.name)
                    && !it.name.contains("assert")
                    && it.value().walk().any(|it| it.kind == Kind::Return && it.contains(&after))
            })
        };
        if after.kind == Kind::Text
            && after.text.len() > 5
            && old.subject.is_call_to("@message")
            && is_made_by_a_fake(file)
            && !is_made_by_a_fake(&wanted.test.file)
        {
            return false;
        }
        if old.is(Relation::Either) || new.is(Relation::Either) {
            return old.options.len() == new.options.len()
                && old
                    .options
                    .iter()
                    .zip(&new.options)
                    .any(|(a, b)| Delta::between(&a.expected, &b.expected).is_of_data());
        }
        let values = |node: &Node| -> Vec<Box<str>> {
            node.walk().filter(|it| it.is_literal() || is_variant(it)).map(|it| it.text.clone()).collect()
        };
        let (old_values, new_values) = (values(&before), values(&after));
        let is_spelled_out = |node: &Node| {
            node.literals().next().is_some()
                && !node.walk().any(|it| {
                    it.kind == Kind::Name && it.text.starts_with(char::is_lowercase) || it.kind == Kind::Template
                })
        };
        let has_other_values = is_spelled_out(&before)
            && is_spelled_out(&after)
            && old_values.iter().any(|it| !new_values.contains(it))
            && new_values.iter().any(|it| !old_values.contains(it));
        let has_flipped = old.relation != new.relation
            && old.expected.is_constant()
            && super::strength::accepts(new, &old.expected) == Some(false);
        delta.is_of_data()
            || (has_other_values && old.relation == new.relation)
            || has_flipped
            || (before.is_constant() && after.is_constant() && before != after && old.relation == new.relation)
    }

    /// Production constants in an expectation are replaced by their values, where those are literals.
    fn with_constants(&self, side: Side, file: &crate::facts::FileFacts, expected: &Node) -> Node {
        let sources = &self.comparison.sources;
        expected.replaced(&mut |node| {
            let name = Some(&*node.text).filter(|it| node.kind == Kind::Name && !it.contains(char::is_lowercase))?;
            let Origin::Production(Target::File(path), _) = sources.origin(side, file, name) else { return None };
            Some(fold(sources.facts(Side::Old, &path)?.symbol(name)?.value())).filter(Node::is_literal)
        })
    }

    /// Rows are one row if they keep their label or their input, or if production explains the new input.
    fn is_same_row(&self, old: &Wanted<'_>, new: &Assertion) -> bool {
        let (Some(before), Some(after)) = (&old.assertion.row, &new.row) else { return true };
        let label = |row: &Node| {
            ["name", "id", "desc", "description", "title", "label"].iter().find_map(|key| row.entry(key)).cloned()
        };
        let delta = Delta::between(&old.claim.subject, &new.claim.subject);
        let is_respelled = |(old, new): &(Node, Node)| {
            old.kind == Kind::Text && strsim::sorensen_dice(&clipped(old), &clipped(new)) > 0.6
        };
        before == after
            || label(before).is_some_and(|it| Some(it) == label(after))
            || delta.replaced.iter().all(is_respelled) && (!delta.is_structural || likeness(&[before], &[after]) > 0.6)
    }

    fn is_gone(&self, wanted: &Wanted<'_>) -> bool {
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
        self.gone()
            .find(wanted.claim.parts().into_iter().chain(&wanted.assertion.row).chain(steps).chain(guards))
            .is_some()
    }

    /// Removed tests that use something that is gone, anywhere in them.
    fn retired_tests(&self, wanted: &[Wanted<'_>]) -> Set<usize> {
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
        };
        removed.into_iter().filter(|(_, it)| is_retired(it)).map(|(pair, _)| pair).collect()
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

    fn report_removal(&mut self, old: &Wanted<'a>) {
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
        // What was said about an error is moot once another one is expected.
        let is_about = |call: &Node| {
            old.claim.subject.spine().any(|it| matches!(it.last_name(), "@error" | "@message") && it.child(1) == call)
        };
        let has_new_error = |it: &&Difference| {
            it.pair == old.pair
                && matches!(it.effect, Effect::Expectation)
                && it.old.claim.is(Relation::Throws)
                && is_about(&it.old.claim.subject)
        };
        if self.found.iter().rev().take(200).any(|it| has_new_error(&it)) && !old.claim.subject.is_call_to("@message") {
            return;
        }
        // Nor is a result to be checked once the call is expected to fail.
        let label = |it: &Assertion| it.row.as_ref().map(|row| row.entry("name").unwrap_or(row).hash);
        let now_fails = |it: &Difference| {
            it.new.as_ref().is_some_and(|new| new.claim.is(Relation::Throws)) && !it.old.claim.is(Relation::Throws)
        };
        let is_flipped = |it: &Difference| {
            it.pair == old.pair
                && matches!(it.effect, Effect::Expectation)
                && label(&it.old) == label(old.assertion)
                && now_fails(it)
        };
        if self.found.iter().rev().take(200).any(is_flipped) || self.is_about_scaffolding(old) {
            return;
        }
        let is_message = old.claim.subject.is_call_to("@message");
        if let Some(error) = own.clone().find(|&it| {
            is_message
                && claim_of(it).is(Relation::Throws)
                && is_written_alike(&claim_of(it).subject, old.claim.subject.child(1))
        }) {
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

    /// An assertion that stands as it did may still be reached with other data.
    fn compare_setups(&mut self) {
        let mut seen = Set::default();
        for (wanted, offer) in std::mem::take(&mut self.kept) {
            let Offer { test, assertion, .. } = self.offers[offer];
            let before: Vec<&Step> = wanted.test.behaviour(self.comparison).steps_before(wanted.assertion).collect();
            let after: Vec<&Step> = test.behaviour(self.comparison).steps_before(assertion).collect();
            if after.len() > before.len()
                && !before.iter().any(|it| writes_expectation(&it.action, &wanted.claim))
                && after.iter().any(|it| writes_expectation(&it.action, &wanted.claim) && !it.is_conditional)
            {
                self.report(&wanted, Some(offer), Effect::Vacuous);
            }
            if before.len() != after.len() || self.pairs[wanted.pair].is_helper {
                continue;
            }
            let objects: Vec<&Node> = wanted.claim.subject.spine().filter(|it| it.alias.is_some()).collect();
            for (old, new) in before.into_iter().zip(after).filter(|(old, new)| old.action != new.action) {
                let acts_on_subject = objects.iter().any(|object| old.action.child(0).contains(object));
                let values = changed_value(&Delta::between(&old.action, &new.action), &old.action);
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

/// The step writes the result to the file that the expectation is read from.
fn writes_expectation(step: &Node, claim: &Claim) -> bool {
    let is_path = |it: &Node| {
        it.kind == Kind::Text && it.text.contains('.') && claim.expected.size > 1 && claim.expected.contains(it)
    };
    step.last_name().to_lowercase().starts_with("write")
        && step.contains(&claim.subject)
        && step.literals().any(is_path)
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

/// The expectation now comes from the function that the test is about.
fn computes_its_expectation(old: &Claim, new: &Claim) -> bool {
    let is_repeated =
        |claim: &Claim| subject_calls(claim).first().is_some_and(|call| claim.expected.contains(call) && call.size > 2);
    new.is_exact() && is_repeated(new) && !is_repeated(old) && !old.expected.contains(&new.expected)
}

/// The same word was swapped in the input and in the expectation, which changes nothing.
fn is_echo(inputs: &Delta, before: &Node, after: &Node) -> bool {
    let swapped = before.replaced(&mut |node| {
        let swap = |text: String, (old, new): &(Node, Node)| {
            if old.kind == Kind::Text && old.text.len() > 1 { text.replace(&*old.text, &new.text) } else { text }
        };
        (node.kind == Kind::Text).then(|| Node::text(&inputs.replaced.iter().fold(node.text.to_string(), swap)))
    });
    let extends = |old: &Node, new: &Node| old.kind == Kind::Text && new.text.contains(&*old.text);
    let is_extended = extends(before, after) && inputs.replaced.iter().all(|(old, new)| extends(old, new));
    !inputs.replaced.is_empty() && (swapped == *after || is_extended)
}

fn changed_value(delta: &Delta, whole: &Node) -> Option<(Node, Node)> {
    let is_incidental = |value: &Node| {
        let is_setting = |name: &str| INCIDENTAL.iter().any(|word| name.to_lowercase().contains(word));
        let holds = |it: &&Node| it.children.contains(value);
        value.alias.as_deref().is_some_and(is_setting)
            || whole.walk().filter(holds).any(|it| {
                is_setting(it.last_name())
                    || it.kind == Kind::Pair && is_setting(&it.child(0).text)
                    || it.kind == Kind::Binary
            })
    };
    let dropped = delta.dropped.iter().map(|item| (item.clone(), Node::default()));
    delta.replaced.iter().cloned().chain(dropped).find(|(old, _)| !is_incidental(old)).filter(|_| delta.is_of_data())
}

/// The value is an argument of a call that the claim is about, and not of the set-up behind it.
fn is_direct(claim: &Claim, value: &Node) -> bool {
    fn holds(node: &Node, value: &Node) -> bool {
        let is_data = matches!(node.kind, Kind::List | Kind::Record | Kind::Pair)
            || node.kind == Kind::Call
                && (node.alias.is_none()
                    || node.last_name().starts_with(char::is_uppercase)
                    || node.is_call_to("@changed"));
        node == value || is_data && node.children.iter().any(|child| holds(child, value))
    }
    // One field among dozens is set-up, and not what the test is about.
    let is_small =
        |call: &Node| call.rest().iter().flat_map(Node::walk).filter(|it| it.kind == Kind::Pair).count() <= 12;
    subject_calls(claim)
        .iter()
        .take(2)
        .any(|call| is_small(call) && call.rest().iter().any(|argument| holds(argument, value)))
}
