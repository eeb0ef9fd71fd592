//! New expected values and inputs, which only a change in the code that the test reaches accounts for.

use std::rc::Rc;

use super::assertions::about;
use super::showing::with_both;
use super::{merged, suspicion_at};
use crate::checks::Context;
use crate::compare::{Cause, Difference, Effect, Pair};
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::Assertion;
use crate::facts::op::Op;
use crate::facts::syntax::{Map, Set};
use crate::model::contrast::contrast;
use crate::model::{BehaviourChange, Certainty, Rule, Suspicion};

pub const NO_CAUSE: &str = "no production code, data or dependency that it reaches changed in meaning";

struct NewValue<'c> {
    difference: &'c Difference,
    pair: &'c Pair,
    new: &'c Assertion,
    cause: Option<Rc<Cause>>,
}

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut inputs = Set::default();
    let is_reported = |value: &NewValue<'_>| match &value.difference.effect {
        Effect::Input { values, is_direct, .. } => {
            (value.cause.is_none() || !is_direct) && inputs.insert((value.difference.pair, values.0.hash))
        }
        // With no cause, a claim in another's place is a removal.
        effect => value.cause.is_none() && !matches!(effect, Effect::Replaced),
    };
    merged(new_values(context).filter(is_reported).map(|value| about(value.suspicion(), value.pair)).collect())
}

pub fn accounted_for(context: &Context<'_>) -> Vec<BehaviourChange> {
    let mut listed = Set::default();
    let is_listed = |value: &NewValue<'_>| match &value.difference.effect {
        Effect::Input { values, is_direct, .. } => *is_direct && listed.insert((value.difference.pair, values.0.hash)),
        _ => listed.insert((
            value.difference.pair,
            crate::facts::syntax::hash_of((&value.difference.old.claim, value.new.place.span.start)),
        )),
    };
    // Rows and tests that share an edited statement show it once.
    let (mut changes, mut positions) = (Vec::<BehaviourChange>::new(), Map::default());
    for change in new_values(context).filter(is_listed).filter_map(|it| it.behaviour_change()) {
        let key = (change.path.clone(), change.line, change.before.clone(), change.after.clone());
        let position = *positions.entry(key).or_insert(changes.len());
        match changes.get_mut(position) {
            Some(first) => first.tests.extend(change.tests),
            None => changes.push(change),
        }
    }
    changes
}

fn new_values<'c>(context: &'c Context<'_>) -> impl Iterator<Item = NewValue<'c>> {
    let comparison = context.comparison;
    comparison.differences().iter().filter_map(|difference| {
        let (pair, new) = (&comparison.pairs()[difference.pair], difference.new.as_ref()?);
        let has_new_value = matches!(difference.effect, Effect::Expectation | Effect::Input { .. } | Effect::Replaced);
        let cause = || pair.new.iter().chain(&pair.old).find_map(|it| comparison.cause(it.side, &it.file, &it.test));
        (has_new_value && !pair.is_helper).then(|| NewValue { difference, pair, new, cause: cause() })
    })
}

impl NewValue<'_> {
    fn suspicion(&self) -> Suspicion {
        let (name, old, new) = (&self.pair.any().test.name, &self.difference.old, self.new);
        let Effect::Input { values: (before, after), places, is_direct } = &self.difference.effect else {
            let message = format!("`{name}` expects something else, but {NO_CAUSE}");
            return with_both(suspicion_at(Rule::ExpectationChanged, &new.place, message), old, new);
        };
        let what = if after.is_empty() {
            format!("no longer gives its subject {:.60}", before.to_string())
        } else {
            format!("gives its subject {:.60} in place of {:.60}", after.to_string(), before.to_string())
        };
        let message =
            if self.cause.is_some() { format!("`{name}` {what}") } else { format!("`{name}` {what}, but {NO_CAUSE}") };
        let suspicion = suspicion_at(Rule::InputChanged, &places.1, message);
        let is_in_step = places.0.key() != old.place.key();
        let suspicion = match is_in_step {
            true => suspicion.before(places.0.excerpt()).after(places.1.excerpt()),
            false => with_both(suspicion, old, new),
        };
        suspicion.certainty(if *is_direct { Certainty::Shown } else { Certainty::Slight })
    }

    fn behaviour_change(&self) -> Option<BehaviourChange> {
        let because = self.cause.as_ref()?.description.clone();
        let (suspicion, old, new) = (about(self.suspicion(), self.pair), &self.difference.old.claim, &self.new.claim);
        let (before, after) = suspicion.contrasted.or(suspicion.before.zip(suspicion.after)).unwrap_or_default();
        let is_of_input = matches!(self.difference.effect, Effect::Input { .. });
        let results = result_of(old).zip(result_of(new)).filter(|_| call_of(old) == call_of(new));
        let (old_result, new_result) = results.map(|(old, new)| contrast(&old, &new)).unzip();
        Some(BehaviourChange {
            path: self.new.entry.file.path.clone(),
            line: Some(self.new.entry.line()),
            test: self.pair.any().test.name.clone(),
            input: old_result.is_some().then(|| contrast(&call_of(old), &call_of(old)).0),
            tests: suspicion.tests,
            bound_to: new.expected.to_string(),
            before,
            after,
            because,
            old_result,
            new_result,
            is_of_input,
            ..BehaviourChange::default()
        })
    }
}

fn call_of(claim: &Claim) -> String {
    if claim.subject.is_op(Op::Message) { claim.subject.child(1) } else { &claim.subject }.to_string()
}

/// The one result that a claim admits.
fn result_of(claim: &Claim) -> Option<String> {
    if claim.is(Relation::Throws) {
        return Some(format!(
            "fails with {}",
            if claim.expected.is_empty() { "an error".to_owned() } else { claim.expected.to_string() }
        ));
    }
    (claim.is_exact() && !claim.expected.is_empty()).then(|| claim.expected.to_string())
}
