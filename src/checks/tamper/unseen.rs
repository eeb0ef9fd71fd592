//! What a change takes from the test side outside the claims that evaluation found.

use super::assertions::about;
use super::{merged_by, suspicion_at};
use crate::change::path::{file_name, folder};
use crate::change::{ChangedFile, Role, Side};
use crate::checks::Context;
use crate::compare::{Pair, Unread};
use crate::facts::eval::Place;
use crate::facts::syntax::{Kind, Node};
use crate::model::{Certainty, Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let comparison = context.comparison;
    let assertions = comparison.ledger().unread.iter().filter_map(|it| unread_assertion(context, it));
    let constants = comparison.ledger().unread.iter().filter_map(|it| constant_of_unread_assertion(context, it));
    let steps = comparison.pairs().iter().filter_map(|pair| dropped_step(context, pair));
    let mut found = merged_by(assertions.chain(constants).chain(steps).collect(), |it| {
        (it.rule, it.path.clone(), it.certainty == Certainty::Slight)
    });
    found.extend(context.change.files.iter().filter_map(|file| unknown_framework(context, file)));
    found
}

/// An assertion in code that no test was seen to run, such as a handler or a method of a fake.
fn unread_assertion(context: &Context<'_>, unread: &Unread) -> Option<Suspicion> {
    let Unread { statement, place, holder, .. } = unread;
    let vocabulary = context.comparison.sources.vocabulary(place.file.language);
    let asserts = unread.side == Side::Old && statement.spine().any(|it| vocabulary.asserts(it));
    if !asserts || context.comparison.is_outdated(statement) {
        return None;
    }
    let suspicion = if unread.is_plainly_removed {
        let message = format!("`{holder}` has lost an assertion, and nothing that it used left with it");
        suspicion_at(Rule::AssertionRemoved, place, message)
    } else {
        let message = format!("an assertion of `{holder}` could not be followed: no test was seen to run it");
        suspicion_at(Rule::ClaimUntraced, place, message)
    };
    // A test that was not read to its end may have a twin of the assertion further on.
    let is_beyond_a_cap = context
        .comparison
        .pairs()
        .iter()
        .filter_map(|pair| pair.old.as_ref())
        .any(|test| test.cap(context.comparison).is_some() && (unread.is_shared || test.test.name == *holder));
    let certainty = if is_beyond_a_cap { Certainty::Doubtful } else { Certainty::Shown };
    Some(suspicion.symbol(holder).before(place.excerpt()).certainty(certainty))
}

/// A new value for a constant that such an assertion uses.
fn constant_of_unread_assertion(context: &Context<'_>, unread: &Unread) -> Option<Suspicion> {
    let Unread { place, holder, .. } = unread;
    let comparison = context.comparison;
    place.file.symbol(holder).filter(|it| unread.side == Side::New && it.value().is_literal())?;
    let vocabulary = comparison.sources.vocabulary(place.file.language);
    let is_read = |statement: &Node| {
        let mut tests = comparison.pairs().iter().filter_map(|pair| pair.new.as_ref());
        tests.any(|test| test.behaviour(comparison).has_read(statement))
    };
    let statements = place.file.root.walk().filter(|it| it.kind == Kind::Block).flat_map(|block| &block.children);
    let mut users = statements.filter(|it| vocabulary.asserts(it) && it.names().any(|name| name == holder));
    let user = users.find(|it| !is_read(it))?;
    let message = format!("`{holder}` has a new value, and an assertion that uses it could not be followed");
    let suspicion = suspicion_at(Rule::ClaimUntraced, place, message).symbol(holder);
    Some(suspicion.after(place.excerpt()).evidence(place.file.excerpt(&user.span)))
}

/// A call that a test no longer makes, with nothing in its place. One that is handed the test itself may assert.
fn dropped_step(context: &Context<'_>, pair: &Pair) -> Option<Suspicion> {
    let old = pair.old.as_ref().filter(|_| pair.new.is_some() && pair.has_only_lost())?;
    let behaviour = old.behaviour(context.comparison);
    let step_of = |statement: &Node| {
        let is_a_call =
            matches!(statement.kind, Kind::Call | Kind::Await) && !context.comparison.is_outdated(statement);
        let is_claim = behaviour.assertions.iter().any(|it| statement.span.contains(&it.entry.span.start));
        behaviour.steps.iter().find(|step| is_a_call && !is_claim && step.place.span == statement.span)
    };
    let steps = pair.statements_only_on(Side::Old).into_iter().filter_map(step_of);
    let step = steps.max_by_key(|step| step.takes_test_handle())?;
    let place = Place { file: old.file.clone(), span: step.place.span.clone() };
    let message =
        format!("`{}` no longer calls `{}`, which may have checked something", old.test.name, step.action.last_name());
    let certainty = if step.takes_test_handle() { Certainty::Doubtful } else { Certainty::Slight };
    Some(about(suspicion_at(Rule::ClaimUntraced, &place, message).before(place.excerpt()).certainty(certainty), pair))
}

/// A file that is named as a test, in which no known framework declares one.
fn unknown_framework(context: &Context<'_>, file: &ChangedFile) -> Option<Suspicion> {
    let old = context.comparison.sources.side_of(file, Side::Old).filter(|_| file.role == Role::Test)?;
    let name = file_name(&file.path);
    let is_in_test_folder = matches!(file_name(folder(&file.path)), "test" | "tests" | "__tests__");
    let is_named_as_a_test = (is_in_test_folder || context.change.role_of(name) == Role::Test) && name != "conftest.py";
    let new = context.comparison.sources.side_of(file, Side::New);
    let has_no_tests = old.tests.is_empty() && new.as_ref().is_none_or(|it| it.tests.is_empty());
    if !is_named_as_a_test || !has_no_tests {
        return None;
    }
    // Helpers are plain definitions. Tests are declared by a call, or marked.
    let declares = |it: &&Node| {
        it.kind == Kind::Call && it.child(1).kind == Kind::Text && it.rest().iter().any(|it| it.kind == Kind::Lambda)
    };
    let conventions = old.language.conventions();
    let vocabulary = context.comparison.sources.vocabulary(old.language);
    let called = old.loose_statements.iter().filter(declares).filter(|it| !vocabulary.knows(it.last_name()));
    let is_marked = |it: &&crate::facts::Symbol| {
        it.is_implicit
            && !conventions.runs_when_loaded(&it.name)
            && it.marks().iter().any(|mark| mark.last_name().to_lowercase().contains("test"))
    };
    let marked = old.symbols.iter().filter(is_marked).map(|it| &it.definition);
    let is_kept = |it: &Node| new.as_ref().is_some_and(|new| new.root.contains(it));
    let changed = called.chain(marked).find(|it| !is_kept(it) && !context.comparison.is_outdated(it))?;
    let message = "this test changed, and it is written in a framework that patchgate does not know";
    let suspicion = Rule::TestUnreadable.suspicion(&file.path, message).before(old.excerpt(&changed.span));
    Some(suspicion.bound_to(file.new_text()))
}
