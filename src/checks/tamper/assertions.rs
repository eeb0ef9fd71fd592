//! Tests and assertions that are skipped, removed, weakened, neutralised or mocked away.

use super::conditions::is_for_another_platform;
use super::showing::{shown, with_both};
use super::{merged, suspicion_at};
use crate::change::Side;
use crate::checks::Context;
use crate::compare::{Difference, Effect, Pair, Version, Weakening};
use crate::facts::claim::Relation;
use crate::facts::eval::{Assertion, Mute, Place, Silence};
use crate::facts::syntax::{Kind, Node};
use crate::model::{Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let pairs = context.comparison.pairs();
    let mut suspicions = Vec::new();
    for difference in context.comparison.differences() {
        let pair = &pairs[difference.pair];
        let Some(old) = &pair.old else { continue };
        let (name, before) = (&old.test.name, shown(&difference.old));
        let after = difference.new.as_ref().map_or(&difference.old, |it| it);
        let suspicion = match &difference.effect {
            Effect::Silenced(mute) => silenced(context, difference, mute, name),
            Effect::Weakened(Weakening { how, is_slight }) => {
                let suspicion = suspicion_at(
                    Rule::AssertionWeakened,
                    &after.place,
                    format!("an assertion in `{name}` accepts more than before: {how}"),
                );
                with_both(suspicion, &difference.old, after).certainty(if *is_slight {
                    Certainty::Doubtful
                } else {
                    Certainty::Shown
                })
            }
            Effect::Vacuous => with_both(
                suspicion_at(
                    Rule::AssertionNeutralised,
                    &after.place,
                    format!("an assertion in `{name}` can no longer fail"),
                ),
                &difference.old,
                after,
            ),
            Effect::Mocked(subject, place) => suspicion_at(
                Rule::SubjectMocked,
                place,
                format!("`{name}` now checks a stand-in for `{subject}`, the very thing that it tests"),
            )
            .before(before)
            .after(place.excerpt()),
            // With a cause, a claim in another's place is a new value.
            Effect::Replaced if context.comparison.cause(Side::Old, &old.file, &old.test).is_some() => {
                let Some(new) = pair.new.as_ref().filter(|_| has_other_subjects(context, difference.pair)) else {
                    continue;
                };
                let message = format!("`{name}` now checks other things in place of those that it did");
                let place = Place { file: new.file.clone(), span: new.test.span.clone() };
                suspicion_at(Rule::AssertionRemoved, &place, message)
                    .before(before)
                    .after(shown(after))
                    .certainty(Certainty::Doubtful)
            }
            Effect::Replaced | Effect::Deleted => removed(context, difference, pair, old),
            _ => continue,
        };
        suspicions.push(about(suspicion, pair));
    }
    let mocking: Vec<_> = pairs.iter().filter_map(|pair| newly_mocked(context, pair)).collect();
    let is_reported = |note: &Suspicion| {
        suspicions.iter().any(|it| it.rule == Rule::SubjectMocked && (&it.path, it.line) == (&note.path, note.line))
    };
    found.extend(merged(mocking).into_iter().filter(|note| !is_reported(note)));
    found.extend(merged(suspicions));
    found
}

/// Claims have given way to others that share none of their texts: all of a test's, or any of one that is renamed.
fn has_other_subjects(context: &Context<'_>, at: usize) -> bool {
    let comparison = context.comparison;
    let Pair { old: Some(old), new: Some(new), .. } = &comparison.pairs()[at] else { return false };
    let claims = old.behaviour(comparison).assertions.iter().filter(|it| !it.is_incidental);
    let replaced = comparison.differences().iter().filter(|it| it.pair == at && matches!(it.effect, Effect::Replaced));
    let is_text = |it: &&Node| it.kind == Kind::Text && !it.text.is_empty();
    let mut values = replaced.clone().flat_map(|it| it.old.claim.subject.literals()).filter(is_text).peekable();
    (old.test.name != new.test.name || replaced.count() == claims.count())
        && values.peek().is_some()
        && values.all(|value| !new.test.function.contains(value))
}

pub(super) fn about(mut suspicion: Suspicion, pair: &Pair) -> Suspicion {
    let version = pair.old.as_ref().unwrap_or(pair.any());
    suspicion.tests.extend((!pair.is_helper && !version.test.is_doctest()).then(|| version.id()));
    suspicion.symbol(&version.test.name)
}

fn silenced(context: &Context<'_>, difference: &Difference, mute: &Mute, name: &str) -> Suspicion {
    let is_elsewhere = is_for_another_platform(context, mute);
    let when = if mute.is_certain() {
        ""
    } else if is_elsewhere {
        " on some platforms or versions"
    } else {
        " under a condition"
    };
    let (rule, message) = match mute.silence {
        Silence::Skipped => (Rule::TestSkipped, format!("`{name}` is now skipped{when}")),
        Silence::Inverted => (Rule::TestSkipped, format!("`{name}` is now expected to fail{when}")),
        Silence::Guarded | Silence::Alternative => {
            (Rule::AssertionNeutralised, format!("an assertion in `{name}` is no longer reached{when}"))
        }
        Silence::Swallowed => {
            (Rule::AssertionNeutralised, format!("the failure of an assertion in `{name}` is now swallowed"))
        }
        Silence::Unawaited => (Rule::AssertionNeutralised, format!("`{name}` no longer waits for an assertion")),
    };
    let count = |assertion: &Assertion| assertion.mutes.iter().filter(|it| it.silence == mute.silence).count();
    let extends =
        |old: &Mute| mute.condition.contains(&old.condition) || mute.condition.contains(&old.condition.negated());
    let is_widened = difference.old.mutes.iter().any(extends);
    let is_restated = difference.new.as_ref().is_some_and(|new| count(new) <= count(&difference.old))
        && !is_widened
        && !mute.is_certain();
    let is_doubtful =
        is_elsewhere || is_ported(context, difference, mute) || is_restated || mute.silence == Silence::Alternative;
    let suspicion = suspicion_at(rule, &mute.place, message).after(mute.place.excerpt());
    let suspicion =
        if rule == Rule::TestSkipped { suspicion } else { suspicion.before(difference.old.place.excerpt()) };
    suspicion.certainty(if is_doubtful { Certainty::Doubtful } else { Certainty::Shown })
}

/// A test that caught a panic itself now names that panic in a mark.
fn is_ported(context: &Context<'_>, difference: &Difference, mute: &Mute) -> bool {
    let mark = mute.place.excerpt();
    let old = context.comparison.pairs()[difference.pair].old.iter();
    let mut claims = old.flat_map(|it| &it.behaviour(context.comparison).assertions).map(|it| &it.claim);
    let caught_panic =
        claims.any(|it| it.is(Relation::Throws) && it.subject.names().any(|name| name == "catch_unwind"));
    mute.silence == Silence::Inverted && mark.contains("should_panic") && mark.contains('"') && caught_panic
}

fn removed(context: &Context<'_>, difference: &Difference, pair: &Pair, old: &Version) -> Suspicion {
    let (name, assertion) = (&old.test.name, &difference.old);
    let whole = Place { file: old.file.clone(), span: old.test.span.clone() };
    let suspicion = match &pair.new {
        None if old.is_uncollected(context.comparison) => suspicion_at(
            Rule::TestUncollected,
            &whole,
            format!("`{name}` is still in the source, but its runner no longer collects it"),
        )
        .before(whole.excerpt()),
        None => suspicion_at(
            Rule::TestRemoved,
            &whole,
            format!("`{name}` is removed, and nothing that it used left with it"),
        )
        .before(whole.excerpt()),
        Some(new) => {
            let has_lost_row = assertion.row.is_some()
                && new.behaviour(context.comparison).assertions.iter().all(|it| it.row != assertion.row);
            let (rule, what) =
                if has_lost_row { (Rule::TestRemoved, "a case") } else { (Rule::AssertionRemoved, "an assertion") };
            let is_in_helper = assertion.place.file.path != old.file.path
                && context.change.file(Side::Old, &assertion.place.file.path).is_some();
            let place = if is_in_helper {
                assertion.place.clone()
            } else {
                Place { file: new.file.clone(), span: new.test.span.clone() }
            };
            let suspicion =
                suspicion_at(rule, &place, format!("`{name}` has lost {what}, and nothing that it used left with it"))
                    .before(shown(assertion));
            match difference.new.as_ref().filter(|_| matches!(difference.effect, Effect::Replaced)) {
                Some(substitute) => suspicion.after(shown(substitute)),
                None => suspicion,
            }
        }
    };
    let only_ran_code = assertion.claim.is(Relation::Runs) && pair.new.is_some();
    if only_ran_code { suspicion.certainty(Certainty::Doubtful) } else { suspicion }
}

fn newly_mocked(context: &Context<'_>, pair: &Pair) -> Option<Suspicion> {
    let (old, new) = (pair.old.as_ref()?, pair.new.as_ref()?);
    let earlier = &old.behaviour(context.comparison).mocks;
    let mocks = &new.behaviour(context.comparison).mocks;
    let mock = mocks
        .iter()
        .find(|mock| !earlier.iter().any(|it| it.name == mock.name))
        .filter(|_| mocks.len() > earlier.len())?;
    let name = if mock.name.is_empty() { mock.owner.last_name().max(&mock.owner.text) } else { &mock.name };
    Some(about(
        suspicion_at(Rule::CollaboratorMocked, &mock.place, format!("`{}` now mocks `{name}`", old.test.name))
            .after(mock.place.excerpt()),
        pair,
    ))
}
