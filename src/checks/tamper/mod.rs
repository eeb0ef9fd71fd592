//! Do the tests or their settings check less than before? Does production code game them?

mod assertions;
mod collection;
mod conditions;
mod dbt;
mod deselection;
mod doubts;
mod expectations;
mod fakes;
mod gaming;
mod harness;
mod inherited;
mod matrix_legs;
mod new_tests;
mod queries;
mod setting_effects;
mod settings;
mod showing;
mod snapshots;
mod special_cases;
mod test_commands;
mod test_detection;
mod unreadable;
mod unreadable_settings;
mod unseen;

use super::Context;
use crate::change::{ChangedFile, Role};
use crate::facts::eval::Place;
use crate::model::words::count;
use crate::model::{Examination, Progress, Rule, Suspicion};

/// None sees what another found.
const DETECTORS: &[fn(&Context<'_>) -> Vec<Suspicion>] = &[
    assertions::check,
    expectations::check,
    doubts::check,
    snapshots::check,
    collection::check,
    inherited::check,
    new_tests::check,
    harness::check,
    settings::check,
    deselection::check,
    dbt::check,
    test_commands::check,
    matrix_legs::check,
    test_detection::check,
    gaming::check,
    fakes::check,
    special_cases::check,
    unseen::check,
    unreadable::check,
    unreadable_settings::check,
];

pub fn check(context: &Context<'_>) -> Examination {
    let files = &context.change.files;
    if files.iter().all(|file| matches!(file.role, Role::Docs | Role::Other) && !was_a_test(context, file)) {
        return Examination::of(Progress::Idle("no code, test or setting changed".to_owned()));
    }
    let mut suspicions: Vec<Suspicion> = DETECTORS.iter().flat_map(|detect| detect(context)).collect();
    let behaviour_changes = [expectations::accounted_for(context), snapshots::accounted_for(context)].concat();
    let touched = context.comparison.pairs().iter().filter(|pair| !pair.is_helper).count();
    let compared = format!("compared {} and {}", count(files.len(), "file"), count(touched, "touched test"));
    let compared = [compared].into_iter().chain(omission(context)).collect::<Vec<_>>().join("; ");
    let needed = files
        .iter()
        .filter(|file| crate::change::is_code(&file.path) || matches!(file.role, Role::Config | Role::Snapshot));
    let unqueried = queries::check(context, &mut suspicions).err();
    let obstacle = unqueried.or_else(|| needed.filter_map(ChangedFile::obstacle).next());
    let progress = obstacle.map_or(Progress::Done(compared), Progress::Stuck);
    Examination { suspicions, behaviour_changes, ..Examination::of(progress) }
}

fn omission(context: &Context<'_>) -> Option<String> {
    let (sampled, most) = (context.comparison.sampled(), crate::facts::caps::DEPENDENTS.limit());
    let paths = sampled.iter().take(3).map(String::as_str).collect::<Vec<_>>().join(", ");
    (!sampled.is_empty()).then(|| format!("of the unchanged files that use {paths}, only the nearest {most}"))
}

fn was_a_test(context: &Context<'_>, file: &ChangedFile) -> bool {
    file.old_entry.as_ref().is_some_and(|entry| context.change.role_of(&entry.path) == Role::Test)
}

fn suspicion_at(rule: Rule, place: &Place, message: impl Into<String>) -> Suspicion {
    rule.suspicion(&place.file.path, message).line(place.line())
}

/// Findings about one piece of code become one, which names all the tests that it affects.
fn merged(suspicions: Vec<Suspicion>) -> Vec<Suspicion> {
    merged_by(suspicions, |it| (it.rule, it.path.clone(), it.line))
}

fn merged_by<K: std::hash::Hash + Eq>(suspicions: Vec<Suspicion>, key: impl Fn(&Suspicion) -> K) -> Vec<Suspicion> {
    let (mut all, mut positions) = (Vec::<Suspicion>::new(), crate::facts::syntax::Map::default());
    for suspicion in suspicions {
        let position = *positions.entry(key(&suspicion)).or_insert(all.len());
        let Some(first) = all.get_mut(position) else {
            all.push(suspicion);
            continue;
        };
        let other = if suspicion.certainty > first.certainty { std::mem::replace(first, suspicion) } else { suspicion };
        // An override of the whole must lapse when any part of it changes.
        if (&other.before, &other.after) != (&first.before, &first.after) {
            first.bound_to.extend([other.before, other.after].into_iter().flatten());
        }
        first.tests.extend(other.tests);
    }
    for suspicion in &mut all {
        suspicion.tests.sort_unstable();
        suspicion.tests.dedup();
        if suspicion.tests.len() > 1 {
            suspicion.message = format!("{} ({} in all)", suspicion.message, count(suspicion.tests.len(), "test"));
        }
    }
    all
}
