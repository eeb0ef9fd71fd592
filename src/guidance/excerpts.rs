//! The least code that an agent needs to act on the first blocking finding.

use std::collections::BTreeSet;

use super::usage::{Defined, Usage, WIDELY_USED};
use crate::change::Side;
use crate::checks::Context;
use crate::facts::SymbolKind;
use crate::model::guidance::{Excerpt, ExcerptKind, Place};
use crate::model::secrets::mask;
use crate::model::{Check, Finding, Report, TestId};

const MAX_FUNCTIONS: usize = 2;
const MAX_SIGNATURES: usize = 12;

pub fn for_first_block(context: &Context<'_>, usage: &Usage<'_>, changed: &[Defined], report: &Report) -> Vec<Excerpt> {
    let Some(finding) = report.root_cause().filter(|it| it.check != Check::Holdout) else {
        return Vec::new();
    };
    let test = test_of(context, finding);
    let mut excerpts = Vec::new();
    if let Some((side, test)) = &test {
        let kind = if *side == Side::Old { ExcerptKind::BaseTest } else { ExcerptKind::Test };
        let place = Place { path: test.path.clone(), line: test.line, name: test.name.clone() };
        excerpts.extend(last_line_of(context, *side, test).and_then(|last| whole(context, *side, kind, place, last)));
    }
    let functions = subjects(context, changed, finding, test.as_ref());
    let mut shown: BTreeSet<Place> = functions.iter().map(Defined::place).collect();
    excerpts.extend(
        functions
            .iter()
            .filter_map(|it| whole(context, Side::New, ExcerptKind::Function, it.place(), *it.symbol.lines.end())),
    );

    let callers = |of: &Defined| -> Vec<Defined> {
        usage.users_of(of).symbols.into_iter().filter(|it| !it.symbol.is_test_code).collect()
    };
    let mut ring: Vec<_> = functions
        .iter()
        .flat_map(|it| [ExcerptKind::Caller, ExcerptKind::Callee].map(|kind| (kind, it.clone())))
        .collect();
    for hop in 1..=2 {
        let mut next = Vec::new();
        for (kind, from) in ring.iter().filter(|(_, from)| hop == 1 || callers(from).len() <= WIDELY_USED) {
            let found = if *kind == ExcerptKind::Caller { callers(from) } else { usage.callees_of(from) };
            next.extend(
                found.into_iter().filter(|it| shown.insert(it.place())).take(MAX_SIGNATURES / 2).map(|it| (*kind, it)),
            );
        }
        next.truncate(MAX_SIGNATURES);
        let signature = |(kind, it): &(ExcerptKind, Defined)| Excerpt {
            kind: *kind,
            place: it.place(),
            code: mask(&it.symbol.signature).into_owned(),
        };
        excerpts.extend(next.iter().map(signature));
        ring = next;
    }
    excerpts
}

/// A weakened test is shown as the base has it, since that is what must pass.
fn test_of(context: &Context<'_>, finding: &Finding) -> Option<(Side, TestId)> {
    if let Some(test) = finding.tests.first().filter(|_| finding.check != Check::Tests) {
        return Some((Side::Old, test.clone()));
    }
    let line = finding.line?;
    let tests = context.comparison.tests_in(Side::New, &finding.path);
    let test = tests.into_iter().filter(|test| test.line <= line).max_by_key(|test| test.line)?;
    (line <= last_line_of(context, Side::New, &test)?).then_some((Side::New, test))
}

fn last_line_of(context: &Context<'_>, side: Side, test: &TestId) -> Option<u32> {
    let facts = context.comparison.facts(side, &test.path)?;
    let found = facts.tests.iter().find(|it| TestId::of(&facts, it) == *test)?;
    Some(facts.line_of(found.span.end.saturating_sub(1)))
}

/// The changed functions that the test reaches; if it reaches none, the function that it calls.
fn subjects(
    context: &Context<'_>,
    changed: &[Defined],
    finding: &Finding,
    test: Option<&(Side, TestId)>,
) -> Vec<Defined> {
    let Some((side, test)) = test else {
        let holds_finding =
            |it: &&Defined| it.path == finding.path && finding.line.is_some_and(|line| it.symbol.lines.contains(&line));
        return changed.iter().filter(holds_finding).take(1).cloned().collect();
    };
    let reached = context.comparison.reached_by(*side, test);
    let is_reached =
        |it: &&Defined| reached.iter().any(|(path, symbol)| *path == it.path && symbol.name == it.symbol.name);
    let subjects: Vec<Defined> = changed.iter().filter(is_reached).take(MAX_FUNCTIONS).cloned().collect();
    if !subjects.is_empty() {
        return subjects;
    }
    let in_head = reached.iter().filter(|(_, it)| it.kind == SymbolKind::Function).find_map(|(path, old)| {
        let facts = context.comparison.facts(Side::New, path)?;
        let symbol = facts.symbols.iter().find(|it| it.name == old.name && it.owner == old.owner)?.clone();
        Some(Defined { path: path.clone(), symbol })
    });
    in_head.into_iter().collect()
}

fn whole(context: &Context<'_>, side: Side, kind: ExcerptKind, place: Place, last_line: u32) -> Option<Excerpt> {
    let text = context.change.tree(side).text(&place.path)?;
    let text = mask(&text);
    let lines = text.lines().take(last_line as usize).skip(place.line.saturating_sub(1) as usize);
    let code = lines.collect::<Vec<_>>().join("\n");
    Some(Excerpt { kind, place, code: code.trim_end().to_owned() })
}
