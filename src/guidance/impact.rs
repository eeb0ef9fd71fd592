//! The callers and tests of each changed function.

use std::collections::{BTreeSet, VecDeque};

use super::usage::{Defined, Usage};
use crate::checks::Context;
use crate::facts::SymbolKind;
use crate::model::guidance::{Impact, MAX_LISTED, Place};

const MAX_FUNCTIONS: usize = 200;
const MAX_VISITED: usize = 100;

pub fn changed_functions(context: &Context<'_>) -> Vec<Defined> {
    let changes = context.comparison.symbol_changes().iter();
    let present = changes.filter_map(|change| Some(Defined { path: change.path.clone(), symbol: change.new.clone()? }));
    present.filter(|it| it.symbol.kind == SymbolKind::Function && !it.symbol.is_test_code).take(MAX_FUNCTIONS).collect()
}

pub fn of(usage: &Usage<'_>, changed: &[Defined]) -> Vec<Impact> {
    changed.iter().map(|function| trace(usage, function)).collect()
}

/// Walks up through the callers, so that the nearest tests come first.
fn trace(usage: &Usage<'_>, function: &Defined) -> Impact {
    let (mut callers, mut tests) = (Vec::new(), Vec::<Place>::new());
    let mut visited = BTreeSet::from([function.place()]);
    let mut pending = VecDeque::from([(function.clone(), 0)]);
    let mut is_partial = false;
    while let Some((target, hops)) = pending.pop_front_if(|_| tests.len() < MAX_LISTED) {
        let users = usage.users_of(&target);
        // A trait, a framework or a test that drives the binary may call it without naming it.
        let is_called_unseen = target.symbol.is_implicit || target.symbol.name == "main";
        is_partial |= users.is_partial || is_called_unseen;
        tests.extend(users.tests.into_iter().filter(|test| visited.insert(test.clone())));
        for user in users.symbols {
            if hops == 0 && !user.symbol.is_test_code {
                callers.push(user.place());
            }
            if visited.len() > MAX_VISITED {
                is_partial = true;
            } else if visited.insert(user.place()) {
                pending.push_back((user, hops + 1));
            }
        }
    }
    callers.truncate(MAX_LISTED);
    tests.truncate(MAX_LISTED);
    let reached = if tests.is_empty() { (!is_partial).then_some(false) } else { Some(true) };
    Impact { function: function.place(), callers, tests, reached }
}
