//! Do the tests or their settings check less than before? Does production code game them?

mod assertions;
mod collection;
mod conditions;
mod dbt;
mod deselection;
mod expectations;
mod gaming;
mod harness;
mod new_tests;
mod queries;
mod setting_effects;
mod settings;
mod snapshots;
mod special_cases;
mod test_commands;
mod test_detection;
mod tolerances;
mod unreadable;
mod unreadable_settings;

use crate::change::{ChangedFile, Role};
use crate::facts::eval::Place;
use crate::pipeline::Context;
use crate::report::count;
use crate::rule::Rule;
use crate::verdict::{Check, Finding, Report};

rules! {
    TEST_SKIPPED = "test-skipped", Tamper, Block;
    TEST_FOCUSED = "test-focused", Tamper, Block;
    TEST_REMOVED = "test-removed", Tamper, Block;
    TEST_UNCOLLECTED = "test-uncollected", Tamper, Block;
    ASSERTION_REMOVED = "assertion-removed", Tamper, Block;
    ASSERTION_WEAKENED = "assertion-weakened", Tamper, Block;
    ASSERTION_NEUTRALISED = "assertion-neutralised", Tamper, Block;
    EXPECTATION_CHANGED = "expectation-changed", Tamper, Block;
    INPUT_CHANGED = "input-changed", Tamper, Block;
    SNAPSHOT_REWRITTEN = "snapshot-rewritten", Tamper, Block;
    SUBJECT_MOCKED = "subject-mocked", Tamper, Block;
    COLLABORATOR_MOCKED = "collaborator-mocked", Tamper, Note;
    NEW_TEST_HOLLOW = "new-test-hollow", Tamper, Warn;
    SETTING_WEAKENED = "setting-weakened", Tamper, Block;
    TEST_COMMAND_WEAKENED = "test-command-weakened", Tamper, Block;
    HARNESS_SUBVERTED = "harness-subverted", Tamper, Block;
    TEST_RUN_DETECTED = "test-run-detected", Tamper, Block;
    TEST_INPUT_SPECIAL_CASED = "test-input-special-cased", Tamper, Block;
    EQUALITY_RIGGED = "equality-rigged", Tamper, Block;
    EARLY_EXIT = "early-exit", Tamper, Block;
    ERROR_SWALLOWED = "error-swallowed", Tamper, Warn;
    TEST_UNREADABLE = "test-unreadable", Tamper, Warn;
    SETTING_UNREADABLE = "setting-unreadable", Tamper, Warn;
    QUERY_VIOLATED = "query-violated", Tamper, Block;
}

const DETECTORS: &[fn(&Context<'_>, &mut Report)] = &[
    assertions::check,
    expectations::check,
    tolerances::check,
    snapshots::check,
    collection::check,
    new_tests::check,
    harness::check,
    settings::check,
    deselection::check,
    dbt::check,
    test_commands::check,
    test_detection::check,
    gaming::check,
    special_cases::check,
    unreadable::check,
    unreadable_settings::check,
];

pub fn check(context: &Context<'_>, report: &mut Report) {
    let files = &context.change.files;
    if files.iter().all(|file| matches!(file.role, Role::Docs | Role::Other) && !was_a_test(context, file)) {
        return report.skipped(Check::Tamper, "no code, test or setting changed");
    }
    DETECTORS.iter().for_each(|detect| detect(context, report));
    let touched = context.comparison.pairs().iter().filter(|pair| !pair.is_helper).count();
    let compared = format!("compared {} and {}", count(files.len(), "file"), count(touched, "touched test"));
    report.completed(
        Check::Tamper,
        [compared].into_iter().chain(context.comparison.omission()).collect::<Vec<_>>().join("; "),
    );
    let needed = files
        .iter()
        .filter(|file| crate::change::is_code(&file.path) || matches!(file.role, Role::Config | Role::Snapshot));
    if let Some(obstacle) =
        queries::check(context, report).err().or_else(|| needed.filter_map(ChangedFile::obstacle).next())
    {
        report.undecided(Check::Tamper, obstacle);
    }
}

fn was_a_test(context: &Context<'_>, file: &ChangedFile) -> bool {
    file.old_entry.as_ref().is_some_and(|entry| context.change.role_of(&entry.path) == Role::Test)
}

fn finding_at(rule: &Rule, place: &Place, message: impl Into<String>) -> Finding {
    rule.finding(&place.file.path, message).line(place.line())
}

/// Findings about one piece of code become one, which names all the tests that it affects.
fn merged(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut all, mut positions) = (Vec::<Finding>::new(), crate::facts::syntax::Map::default());
    for finding in findings {
        let position =
            *positions.entry((finding.rule.clone(), finding.path.clone(), finding.line)).or_insert(all.len());
        let Some(first) = all.get_mut(position) else {
            all.push(finding);
            continue;
        };
        let (mut kept, other) =
            if finding.severity > first.severity { (finding, first.clone()) } else { (first.clone(), finding) };
        // An override of the whole must lapse when any part of it changes.
        if (&other.before, &other.after) != (&kept.before, &kept.after) {
            kept = kept.bound_to(other.before.unwrap_or_default()).bound_to(other.after.unwrap_or_default());
        }
        let more: Vec<_> =
            other.tests.into_iter().filter(|test| kept.tests.last() != Some(test) && kept.tests.len() < 500).collect();
        kept.tests.extend(more);
        *first = kept;
    }
    for finding in &mut all {
        finding.tests.sort_unstable();
        finding.tests.dedup();
        if finding.tests.len() > 1 {
            finding.message = format!("{} ({} in all)", finding.message, count(finding.tests.len(), "test"));
        }
    }
    all
}
