//! New expected values and inputs, which only a change in the code that the test reaches accounts for.

use super::assertions::{about, with_both};
use super::{merged, suspicion_at};
use crate::change::Side;
use crate::checks::Context;
use crate::compare::Effect;
use crate::facts::syntax::Set;
use crate::model::{BehaviourChange, Certainty, Rule, Suspicion};

pub const NO_CAUSE: &str = "no production code, data or dependency that it reaches changed in meaning";

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    sort_out(context).0
}

pub fn accounted_for(context: &Context<'_>) -> Vec<BehaviourChange> {
    sort_out(context).1
}

fn sort_out(context: &Context<'_>) -> (Vec<Suspicion>, Vec<BehaviourChange>) {
    let mut changes = Vec::new();
    let comparison = context.comparison;
    let (mut suspicions, mut listed, mut inputs) = (Vec::new(), Set::default(), Set::default());
    for difference in comparison.differences() {
        let (pair, Some(new)) = (&comparison.pairs()[difference.pair], &difference.new) else { continue };
        let name = &pair.any().test.name;
        let suspicion = match &difference.effect {
            _ if pair.is_helper => continue,
            Effect::Expectation | Effect::Removed { is_replaced: true } => with_both(
                suspicion_at(
                    Rule::ExpectationChanged,
                    &new.place,
                    format!("`{name}` expects something else, but {NO_CAUSE}"),
                ),
                &difference.old,
                new,
            ),
            Effect::Input { values: (before, after), places, is_direct } => {
                let what = if after.is_empty() {
                    format!("no longer gives its subject {:.60}", before.to_string())
                } else {
                    format!("gives its subject {:.60} in place of {:.60}", after.to_string(), before.to_string())
                };
                let suspicion = suspicion_at(Rule::InputChanged, &places.1, format!("`{name}` {what}, but {NO_CAUSE}"));
                let is_in_step = places.0.key() != difference.old.place.key();
                let suspicion = if is_in_step {
                    suspicion.before(places.0.excerpt()).after(places.1.excerpt())
                } else {
                    with_both(suspicion, &difference.old, new)
                };
                suspicion.certainty(if *is_direct { Certainty::Shown } else { Certainty::Slight })
            }
            _ => continue,
        };
        let mut versions = [(Side::New, &pair.new), (Side::Old, &pair.old)]
            .into_iter()
            .filter_map(|(side, it)| Some((side, it.as_ref()?)));
        match (versions.find_map(|(side, it)| comparison.cause(side, &it.file, &it.test)), &difference.effect) {
            (None, Effect::Removed { .. }) | (Some(_), Effect::Input { .. }) => {}
            (None, Effect::Input { values, .. }) if !inputs.insert((difference.pair, values.0.hash)) => {}
            (None, _) => suspicions.push(about(suspicion, pair)),
            (Some(cause), _)
                if listed.insert((new.entry.file.path.clone(), new.entry.span.start, new.place.span.start)) =>
            {
                changes.push(BehaviourChange {
                    path: new.entry.file.path.clone(),
                    line: Some(new.entry.line()),
                    test: name.clone(),
                    before: suspicion.before.unwrap_or_default(),
                    after: suspicion.after.unwrap_or_default(),
                    because: cause.description.clone(),
                    ..BehaviourChange::default()
                })
            }
            (Some(_), _) => {}
        }
    }
    (merged(suspicions), changes)
}
