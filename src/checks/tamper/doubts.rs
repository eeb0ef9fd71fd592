//! Claims that could not be followed, and claims that left with no more than an option, a key or a message.

use std::ops::Range;

use super::assertions::about;
use super::showing::{shown, with_both};
use super::{merged_by, suspicion_at};
use crate::change::path::{file_name, folder};
use crate::change::{ChangedFile, FileStatus, Role, Side, is_code};
use crate::checks::Context;
use crate::compare::{Difference, Doubt, Effect};
use crate::facts::{GapKind, caps};
use crate::model::{Certainty, Retirement, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let of_claims = context.comparison.differences().iter().filter_map(|difference| of_claim(context, difference));
    // One rewrite of a file's tests is one thing to review.
    let mut found = merged_by(of_claims.collect(), |it| (it.rule, it.path.clone(), it.certainty == Certainty::Slight));
    found.extend(unread_files(context));
    found.extend(context.change.files.iter().filter_map(|file| data_of_unread_test(context, file)));
    let has_unread_edit =
        |path: &String| context.comparison.ledger().unread.iter().any(|it| it.is_shared && it.place.file.path == *path);
    found.extend(context.comparison.sampled().into_iter().filter(has_unread_edit).map(|path| {
        let message =
            format!("not every test that uses this file was compared: reading stopped at {}", caps::DEPENDENTS);
        Rule::ClaimUntraced.suspicion(path, message)
    }));
    found
}

fn of_claim(context: &Context<'_>, difference: &Difference) -> Option<Suspicion> {
    let pair = &context.comparison.pairs()[difference.pair];
    let (name, old) = (&pair.old.as_ref()?.test.name, &difference.old);
    let suspicion = match (&difference.effect, &difference.new) {
        (Effect::Untraced(doubt), new) => {
            let message = format!("an assertion of `{name}` could not be followed: {doubt}");
            let suspicion = suspicion_at(Rule::ClaimUntraced, &new.as_ref().unwrap_or(old).entry, message);
            let suspicion = match new {
                Some(new) => with_both(suspicion, old, new),
                None => suspicion.before(shown(old)),
            };
            suspicion.certainty(if *doubt == Doubt::OtherSetup { Certainty::Slight } else { Certainty::Shown })
        }
        (Effect::Retired(Retirement::Key | Retirement::Wording, what), _) => {
            let message =
                format!("`{name}` has lost a check together with `{what:.60}`, though the code that it calls remains");
            suspicion_at(Rule::ClaimRetired, &old.entry, message).before(shown(old))
        }
        _ => return None,
    };
    Some(about(suspicion, pair))
}

/// Whole tests, or code that games them, could lie in a part of a file that was not parsed.
fn unread_files(context: &Context<'_>) -> impl Iterator<Item = Suspicion> {
    let comparison = context.comparison;
    context.change.files.iter().filter(|file| comparison.is_read(file)).filter_map(|file| {
        [Side::New, Side::Old].into_iter().find_map(|side| {
            let facts = comparison.sources.side_of(file, side)?;
            let is_changed = |span: &&Range<u32>| {
                let (lines, mut hunks) = (facts.lines_of(span), file.hunks().iter());
                let overlaps = |hunk: &Range<u32>| hunk.start <= *lines.end() + 1 && hunk.end >= *lines.start();
                hunks.any(|hunk| overlaps(if side == Side::Old { &hunk.old } else { &hunk.new }))
            };
            let mut unread = facts.unread.iter().filter(is_changed).flat_map(|span| facts.unread_in(span));
            let (at, gap) = unread.find(|(_, gap)| matches!(gap, GapKind::Cap(_)))?;
            let suspicion =
                Rule::ClaimUntraced.suspicion(&file.path, format!("in this file, reading stopped at {gap}"));
            Some(suspicion.line(facts.line_of(at)).bound_to(file.new_text()))
        })
    })
}

/// Test data that no test was seen to read, beside a test that names its folder and was not read to its end.
fn data_of_unread_test(context: &Context<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let comparison = context.comparison;
    let is_edited_data = file.role == Role::Test && !is_code(&file.path) && file.status() == FileStatus::Modified;
    if !is_edited_data || comparison.rewrites().iter().any(|it| it.path == file.path) {
        return None;
    }
    let (place, tree) = (folder(&file.path), context.change.tree(Side::New));
    let names_it = |path: &str| {
        is_code(path) && tree.text(path).is_some_and(|text| text.contains(&format!("{}\"", file_name(place))))
    };
    let neighbours = comparison.sources.list(Side::New, folder(place));
    let mut readers =
        neighbours.iter().filter(|it| names_it(&it.path)).filter_map(|it| comparison.facts(Side::New, &it.path));
    let gap = readers
        .find_map(|it| Some(it.unread_in(&(0..u32::MAX)).find(|(_, gap)| matches!(gap, GapKind::Cap(_)))?.1.clone()))?;
    let message = format!("in a test that may read this file, reading stopped at {gap}");
    Some(Rule::ClaimUntraced.suspicion(&file.path, message).bound_to(file.new_text()))
}
