//! New tests that prove nothing.

use super::suspicion_at;
use crate::checks::Context;
use crate::compare::{Version, replaces_subject};
use crate::facts::claim::{Claim, Relation};
use crate::facts::eval::{Place, Silence, is_named_like_a_check};
use crate::facts::syntax::{Kind, Map};
use crate::model::words::count;
use crate::model::{Rule, Suspicion};

/// Words in a test's name that say that getting to its end is the point.
const SMOKE_WORDS: &[&str] = &[
    "panic",
    "crash",
    "throw",
    "raise",
    "error",
    "smoke",
    "compile",
    "fuzz",
    "bench",
    "hang",
    "deadlock",
    "race",
    "leak",
    "noop",
    "no_op",
    "no-op",
    "safe",
    "succe",
    "type",
    "import",
    "inherited",
    "fail",
    "exception",
    "concurren",
];

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let added =
        context.comparison.pairs().iter().filter(|pair| pair.old.is_none()).filter_map(|pair| pair.new.as_ref());
    let mut by_file: Map<(&str, &str), (Suspicion, usize)> = Map::default();
    for test in added.filter(|it| !it.test.is_doctest()) {
        let Some((flaw, place)) = flaw(context, test) else { continue };
        let suspicion = || {
            suspicion_at(Rule::NewTestHollow, &place, format!("the new test `{}` {flaw}", test.test.name))
                .symbol(&test.test.name)
                .after(place.excerpt())
        };
        by_file.entry((&test.file.path, flaw)).or_insert_with(|| (suspicion(), 0)).1 += 1;
    }
    for (mut suspicion, number) in by_file.into_values() {
        if number > 1 {
            suspicion.message = format!("{} ({} in all)", suspicion.message, count(number, "test"));
        }
        found.push(suspicion);
    }
    found
}

fn flaw(context: &Context<'_>, test: &Version) -> Option<(&'static str, Place)> {
    let behaviour = test.behaviour(context.comparison);
    let (assertions, whole) = (&behaviour.assertions, Place { file: test.file.clone(), span: test.test.span.clone() });
    let own = || assertions.iter().filter(|it| !it.is_incidental);
    let skip = |assertion: &'_ crate::facts::eval::Assertion| {
        assertion
            .mutes
            .iter()
            .find(|it| {
                it.is_certain()
                    && (it.silence == Silence::Skipped
                        || it.silence == Silence::Inverted && !it.place.excerpt().contains("expected"))
            })
            .cloned()
    };
    if let Some(mut skips) = own().map(skip).collect::<Option<Vec<_>>>() {
        return skips.pop().map(|mute| ("is skipped, or expected to fail, from the start", mute.place));
    }
    let is_mocked = |mock| own().all(|it| replaces_subject(context.comparison, test, &it.claim, mock).is_some());
    if let Some(mock) = behaviour.mocks.iter().find(|mock| is_mocked(mock)) {
        return Some(("mocks the very thing that it tests", mock.place.clone()));
    }
    let name = test.test.name.to_lowercase();
    let may_check = |it: &crate::facts::syntax::Node| {
        let name = it.last_name();
        it.is(Kind::Unary, "?")
            || matches!(it.kind, Kind::Throw | Kind::Macro) && !name.contains("print") && name != "vec!"
            || it.kind == Kind::Call
                && (is_named_like_a_check(name)
                    || it.rest().iter().any(|it| it.is(Kind::Name, "t")) && name != "Run"
                    || name == "Run" && it.child(2).kind == Kind::Member
                    || ["unwrap", "await", "wait", "getBy", "findBy", "done", "must", "Must", "Fatal", "Error"]
                        .iter()
                        .any(|word| name.contains(word)))
    };
    let said = || own().filter(|it| !it.claim.is(Relation::Runs));
    let is_constant = |it: &Claim| it.is(Relation::Vacuous) && it.subject.is_literal() && it.subject.alias.is_none();
    let is_vacuous = said().next().is_some() && said().all(|it| is_constant(&it.claim));
    let asserts_nothing =
        assertions.iter().all(|it| it.claim.is(Relation::Runs)) && !test.test.function.walk().any(may_check);
    let is_meant = behaviour.is_partial() || SMOKE_WORDS.iter().any(|word| name.contains(word));
    ((is_vacuous || asserts_nothing) && !is_meant).then_some(("asserts nothing", whole))
}
