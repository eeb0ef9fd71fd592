//! How an assertion differs from the one that took its place.

use super::Version;
use super::delta::{Delta, is_variant, is_written_alike};
use super::fate::{Doubt, Effect};
use super::inputs::{changed_value, is_direct};
use super::matching::{Matcher, Offer, Wanted};
use super::mocks::subject_calls;
use super::mutes::new_mute;
use super::strength::{implies, rank};
use super::terms::{self, looser_term};
use super::weakening::{Weakening, has_both_sides, is_lossy, shares_subject, weakens};
use super::wrappers::{around_both_sides, layers, needs_items, newly_walked};
use crate::change::Side;
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::fold;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Word;
use crate::facts::{FileFacts, GapKind, Origin, Symbol, Target, identifiers};
use crate::model::Retirement;

impl Matcher<'_> {
    pub(super) fn effect(&self, wanted: &Wanted<'_>, offer: usize) -> Option<Effect> {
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
        if let Some(name) = unknown_matcher(old, new) {
            return Some(Effect::Untraced(Doubt::Gap(GapKind::UnknownMatcher(name))));
        }
        if let Some(term) =
            looser_term(old, new).filter(|term| !self.names_a_new_field(term) && !is_lossy(&old.subject))
        {
            return Some(weakened(terms::describe(term)));
        }
        if let Some(wrapper) = around_both_sides(old, new) {
            return self.effect_of_wrapper(&wrapper, test);
        }
        if let Some(collection) = newly_walked(old, new) {
            let mut claims = self.own_offers(wanted.pair).map(|it| &self.offers[it].assertion.claim);
            if !claims.any(|it| needs_items(it, collection)) {
                return Some(weakened("it is now under a loop that may be empty".to_owned()));
            }
        }
        if has_both_sides(old, new) && new.subject != old.subject {
            return Some(Effect::Untraced(Doubt::OpaqueCode));
        }
        let (says_as_much, inputs) = (implies(new, &restated), Delta::between(&old.subject, &new.subject));
        let loosened = match shares_subject(old, new) {
            true if says_as_much && is_written_alike(&old.subject, &new.subject) => None,
            true => weakens(old, new),
            false => weakens(&restated, new).filter(|_| !says_as_much && !inputs.is_structural),
        };
        if let Some(weakening) = loosened {
            // Another name and other data may well make another test.
            if wanted.test.test.name != test.test.name && !old.subject.literals().all(|it| new.subject.contains(it)) {
                return Some(Effect::Untraced(Doubt::OtherTest));
            }
            return Some(self.unless_gone(wanted, new, weakening));
        }
        let expects_otherwise = !says_as_much && self.expects_otherwise(wanted, new, &test.file);
        let is_echoed = expects_otherwise && is_echo(&inputs, &old.expected, &new.expected);
        if self.is_harder(wanted, &inputs) {
            return Some(Effect::Untraced(Doubt::GrownInput));
        }
        if expects_otherwise && !is_echoed {
            return Some(Effect::Expectation);
        }
        let places = (wanted.assertion.place.clone(), assertion.place.clone());
        match changed_value(&inputs) {
            Some(_) if self.follows_moves(&inputs) || leaves_out_zeros(&inputs, &test.file) => None,
            Some(values) => {
                let is_outdated =
                    || self.gone_from(wanted, [&values.0]).is_some_and(|(kind, _)| kind > Retirement::Wording);
                let is_direct = is_direct(old, &values.0)
                    && !is_echoed
                    && !is_outdated()
                    && !is_reworded(wanted.test, test, &values);
                Some(Effect::Input { is_direct, values, places })
            }
            None => self.doubt_about_form(wanted, offer, says_as_much).map(|doubt| {
                let is_accounted_for = || self.comparison.cause(test.side, &test.file, &test.test).is_some();
                let has_other_shape = is_written_alike(&old.subject, &new.subject)
                    && old.relation == new.relation
                    && old.expected != new.expected
                    && (is_spelled_out(&new.expected) || has_other_items(&old.expected, &new.expected));
                if has_other_shape && is_accounted_for() { Effect::Expectation } else { Effect::Untraced(doubt) }
            }),
        }
    }

    /// Any function of both sides can only make them more alike.
    fn effect_of_wrapper(&self, wrapper: &Node, test: &Version) -> Option<Effect> {
        let vocabulary = self.comparison.sources.vocabulary(test.file.language);
        let is_from_tests = |layer: &Node| {
            let name = &layer.child(0).text;
            test.file.symbol(name).is_some_and(|it| it.is_test_code)
                || matches!(self.comparison.sources.origin(test.side, &test.file, name), Origin::Support(..))
        };
        let loses =
            |layer: &&Node| is_lossy(layer) || matches!(layer.kind, Kind::Member | Kind::Index) || is_from_tests(layer);
        let keeps_all = |layer: &Node| vocabulary.is(Word::Lossless, layer.last_name());
        match layers(wrapper).find(loses).map(Node::last_name) {
            Some("") => Some(weakened("it now compares only a part of each side".to_owned())),
            Some(name) => Some(weakened(format!("both sides now go through `{}`", name.trim_start_matches('@')))),
            None => (!layers(wrapper).all(keeps_all)).then_some(Effect::Untraced(Doubt::OtherForm)),
        }
    }

    /// A field that the change adds was not compared before either.
    fn names_a_new_field(&self, term: &Node) -> bool {
        let files = &self.comparison.production().files;
        let has = |side: usize, name: &str| {
            files.iter().filter_map(|it| it[side].as_ref()).any(|file| identifiers(&file.source).any(|it| it == name))
        };
        let name = term.child(1).text.rsplit('.').next().filter(|_| term.kind == Kind::Call);
        name.is_some_and(|name| has(1, name) && !has(0, name))
    }

    /// The input keeps all that it held and has more, the test checks more, and no code that it reaches has changed.
    fn is_harder(&self, wanted: &Wanted<'_>, inputs: &Delta) -> bool {
        let has_grown = |(old, new): &(Node, Node)| match old.kind {
            Kind::Text => !old.text.is_empty() && is_subsequence(&old.text, &new.text),
            Kind::List | Kind::Record => {
                !old.children.is_empty() && old.children.iter().all(|it| new.children.contains(it))
            }
            _ => false,
        };
        let (comparison, old) = (self.comparison, wanted.test);
        inputs.is_of_data()
            && inputs.dropped.is_empty()
            && inputs.replaced.iter().all(has_grown)
            && wanted.assertion.row.is_none()
            && self.own_offers(wanted.pair).len() > old.behaviour(comparison).assertions.len()
            && comparison.cause(old.side, &old.file, &old.test).is_none()
    }

    /// Each new value is the new path of a file that moved unchanged, or the new name of a renamed constant.
    pub(super) fn follows_moves(&self, delta: &Delta) -> bool {
        let production = self.comparison.production();
        let is_moved = |old: &str, new: &str| {
            let (old, new) = (old.trim_start_matches(['.', '/']), new.trim_start_matches(['.', '/']));
            let is_path = old.contains('.') && new.contains('.');
            is_path && production.moves.iter().any(|(from, to)| from.ends_with(old) && to.ends_with(new))
        };
        let follows = |(old, new): &(Node, Node)| match old.kind {
            Kind::Text => is_moved(&old.text, &new.text),
            _ => production.renames.get(&*old.text).is_some_and(|name| **name == *new.text),
        };
        delta.dropped.is_empty() && delta.replaced.iter().all(follows)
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
        if is_same_kind && self.gone_from(wanted, lost).is_some() {
            Effect::Expectation
        } else {
            Effect::Weakened(weakening)
        }
    }

    /// A value that is only spelled another way, or that cannot be told, is no new expectation.
    fn expects_otherwise(&self, wanted: &Wanted<'_>, new: &Claim, file: &FileFacts) -> bool {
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
            it.walk()
                .any(|part| part.kind == Kind::Call && old.subject.spine().any(|own| own.child(0) == part.child(0)))
                && !it.is_constant()
                && !matches!(it.kind, Kind::List | Kind::Record)
                && !it.last_name().starts_with(char::is_uppercase)
        };
        if is_reading(&before) && is_written_alike(&old.expected, &new.expected) {
            return false;
        }
        let is_from_new_fake = is_returned_by_a_fake(&after, file) && !is_returned_by_a_fake(&after, &wanted.test.file);
        if old.subject.is_op(Op::Message) && is_from_new_fake || delta.is_of_data() && self.follows_moves(&delta) {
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
    fn with_constants(&self, side: Side, file: &FileFacts, expected: &Node) -> Node {
        let sources = &self.comparison.sources;
        expected.replaced(&mut |node| {
            let name = Some(&*node.text).filter(|it| node.kind == Kind::Name && !it.contains(char::is_lowercase))?;
            let Origin::Production(Target::File(path), _) = sources.origin(side, file, name) else { return None };
            Some(fold(sources.facts(Side::Old, &path)?.symbol(name)?.value())).filter(Node::is_literal)
        })
    }
}

/// Both are lists or records, and somewhere one has more items than the other.
fn has_other_items(old: &Node, new: &Node) -> bool {
    let are_containers = old.kind == new.kind && matches!(old.kind, Kind::List | Kind::Record | Kind::Pair);
    let mut items = old.children.iter().zip(&new.children);
    are_containers && (old.children.len() != new.children.len() || items.any(|(old, new)| has_other_items(old, new)))
}

fn is_subsequence(short: &str, long: &str) -> bool {
    let mut rest = long.chars();
    short.chars().all(|wanted| rest.any(|it| it == wanted))
}

fn weakened(how: String) -> Effect {
    Effect::Weakened(Weakening { how, is_slight: false })
}

/// The name of a matcher of unknown strength that one claim has and the other lacks.
fn unknown_matcher(old: &Claim, new: &Claim) -> Option<String> {
    let is_same_matcher = old.relation == new.relation && old.detail == new.detail;
    let unknown = [new, old].into_iter().find(|it| it.relation == Relation::Custom && !is_same_matcher)?;
    Some(unknown.detail.text.to_string())
}

/// It holds values, and no variable or template.
fn is_spelled_out(node: &Node) -> bool {
    let is_variable =
        |it: &Node| it.kind == Kind::Name && it.text.starts_with(char::is_lowercase) || it.kind == Kind::Template;
    node.literals().next().is_some() && !node.walk().any(is_variable)
}

/// Each value is one that a row's field has when it is left out.
pub(super) fn leaves_out_zeros(inputs: &Delta, file: &FileFacts) -> bool {
    let is_zero = |it: &Node| {
        it.kind == Kind::Null || it.is(Kind::Bool, "false") || it.is(Kind::Number, "0") || it.is(Kind::Text, "")
    };
    let is_left_out =
        |(old, new): &(Node, Node)| is_zero(old) && is_zero(new) && [old.kind, new.kind].contains(&Kind::Null);
    !file.language.has_truthiness() && inputs.dropped.is_empty() && inputs.replaced.iter().all(is_left_out)
}

/// The same text was corrected elsewhere in the test too.
fn is_reworded(old: &Version, new: &Version, (before, after): &(Node, Node)) -> bool {
    let is_held = |test: &Version, text: &Node| {
        test.test.function.literals().any(|it| it != text && it.text.contains(&*text.text))
    };
    before.kind == Kind::Text && is_held(old, before) && is_held(new, after) && !is_held(new, before)
}

/// The expectation now comes from the function that the test is about.
fn computes_its_expectation(old: &Claim, new: &Claim) -> bool {
    let is_repeated =
        |claim: &Claim| subject_calls(claim).first().is_some_and(|call| claim.expected.contains(call) && call.size > 2);
    new.is_exact() && is_repeated(new) && !is_repeated(old) && !old.expected.contains(&new.expected)
}

/// The same word was swapped in the input and in the expectation, which changes nothing.
pub(super) fn is_echo(inputs: &Delta, before: &Node, after: &Node) -> bool {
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

/// The text comes from a double that the tests define, so the code under test only passes it on.
fn is_returned_by_a_fake(text: &Node, file: &FileFacts) -> bool {
    let is_double = |it: &&Symbol| {
        let is_test = file.tests.iter().any(|test| test.name == it.name);
        it.is_test_code && it.owner.is_some() && !is_test
    };
    let mut returns = file.symbols.iter().filter(is_double).flat_map(|it| it.value().walk());
    text.kind == Kind::Text && returns.any(|it| it.kind == Kind::Return && it.contains(text))
}
