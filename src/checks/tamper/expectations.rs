//! New expected values and inputs, which only a change in the code that the test reaches accounts for.

use super::assertions::{about, with_both};
use super::{EXPECTATION_CHANGED, INPUT_CHANGED, finding_at, merged};
use crate::change::Side;
use crate::compare::Effect;
use crate::facts::syntax::Set;
use crate::pipeline::Context;
use crate::verdict::{BehaviourChange, Report, Severity};

pub const NO_CAUSE: &str = "no production code, data or dependency that it reaches changed in meaning";

pub fn check(context: &Context<'_>, report: &mut Report) {
    let comparison = context.comparison;
    let (mut findings, mut listed, mut inputs) = (Vec::new(), Set::default(), Set::default());
    for difference in comparison.differences() {
        let (pair, Some(new)) = (&comparison.pairs()[difference.pair], &difference.new) else { continue };
        let name = &pair.any().test.name;
        let finding = match &difference.effect {
            _ if pair.is_helper => continue,
            Effect::Expectation | Effect::Removed { is_replaced: true } => with_both(
                finding_at(
                    &EXPECTATION_CHANGED,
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
                let finding = finding_at(&INPUT_CHANGED, &places.1, format!("`{name}` {what}, but {NO_CAUSE}"));
                let is_in_step = places.0.key() != difference.old.place.key();
                let finding = if is_in_step {
                    finding.before(places.0.excerpt()).after(places.1.excerpt())
                } else {
                    with_both(finding, &difference.old, new)
                };
                finding.severity(if *is_direct { Severity::Block } else { Severity::Note })
            }
            _ => continue,
        };
        let mut versions = [(Side::New, &pair.new), (Side::Old, &pair.old)]
            .into_iter()
            .filter_map(|(side, it)| Some((side, it.as_ref()?)));
        match (versions.find_map(|(side, it)| comparison.cause(side, &it.file, &it.test)), &difference.effect) {
            (None, Effect::Removed { .. }) | (Some(_), Effect::Input { .. }) => {}
            (None, Effect::Input { values, .. }) if !inputs.insert((difference.pair, values.0.hash)) => {}
            (None, _) => findings.push(about(finding, pair)),
            (Some(cause), _)
                if listed.insert((new.entry.file.path.clone(), new.entry.span.start, new.place.span.start)) =>
            {
                report.behaviour_changes.push(BehaviourChange {
                    path: new.entry.file.path.clone(),
                    line: Some(new.entry.line()),
                    test: name.clone(),
                    before: finding.before.unwrap_or_default(),
                    after: finding.after.unwrap_or_default(),
                    because: cause.description.clone(),
                    confirmed_by: Vec::new(),
                })
            }
            (Some(_), _) => {}
        }
    }
    report.findings.extend(merged(findings));
}
