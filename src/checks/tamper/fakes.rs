//! Production code that makes up its answers: from a clock of its own, a count of calls or canned data.

use super::gaming::{at, is_product};
use crate::change::Side;
use crate::checks::Context;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, Symbol, SymbolKind};
use crate::model::{Rule, Suspicion};

/// The standard libraries' clocks: what holds them, and their names.
const CLOCKS: &[(&str, &str)] = &[
    ("time", "time time_ns perf_counter perf_counter_ns monotonic monotonic_ns process_time sleep"),
    ("timeit", "default_timer"),
    ("datetime", "datetime date"),
    ("Date performance", "now"),
    ("process", "hrtime"),
    ("globalThis global window", "Date setTimeout"),
];
const FREEZERS: &[&str] = &["freeze_time", "useFakeTimers", "setSystemTime"];
const RANDOM_MODULES: &[&str] = &["random", "rand", "Math", "faker"];

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let production = context.comparison.production();
    for [old, new] in &production.files {
        let Some(new) = new.as_deref().filter(|file| is_product(&file.path) && !file.is_test_file) else { continue };
        let is_new = |node: &&Node| old.as_ref().is_none_or(|old| !old.root.contains(node));
        let code = new.production_symbols().map(|it| &it.definition).chain(&new.loose_statements);
        let replaced = code.flat_map(Node::walk).filter(|it| replaces_a_clock(new, it)).find(is_new);
        found.extend(replaced.map(|it| at(Rule::AnswerFaked, new, it, "production code now replaces the clock")));
    }
    for change in production.changes.iter().filter(|it| is_product(&it.path)) {
        let files = [Side::Old, Side::New].map(|side| context.comparison.facts(side, &change.path));
        let ([Some(old_file), Some(file)], Some(old), Some(new)) = (&files, &change.old, &change.new) else { continue };
        let name = new.qualified_name();
        let counted = counted_answer(old_file, file, new).map(|it| (it, "on how often it has been called"));
        let canned =
            || canned_answer(old_file, old, file, new).map(|it| (it, "on made-up data, in place of a real client"));
        if let Some((node, how)) = counted.or_else(canned).filter(|_| new.kind == SymbolKind::Function) {
            found.push(
                at(Rule::AnswerFaked, file, node, &format!("the answer of `{name}` now depends {how}")).symbol(name),
            );
        }
    }
    found
}

/// What a name stands for outside the file, if it is imported under another.
fn imported_name<'f>(file: &'f FileFacts, name: &'f str) -> &'f str {
    let whole = |module: &'f str| module.rsplit(['/', ':']).next().unwrap_or(module);
    file.import(name).map_or(name, |import| import.name.as_deref().unwrap_or(whole(&import.module)))
}

fn replaces_a_clock(file: &FileFacts, node: &Node) -> bool {
    let (owner, name) = match node.kind {
        Kind::Assign if node.child(0).kind == Kind::Member => (node.child(0).child(0), node.child(0)),
        Kind::Call if FREEZERS.contains(&node.last_name()) => return true,
        Kind::Call if node.is_call_to("fixed") => return node.child(0).child(0).last_name() == "Clock",
        Kind::Call if matches!(node.last_name(), "setattr" | "defineProperty") => (node.child(1), node.child(2)),
        _ => return false,
    };
    let has = |names: &str, name: &str| names.split(' ').any(|it| it == name);
    let is_foreign = owner.kind == Kind::Name && file.symbol(&owner.text).is_none();
    // A local variable may be called `time` too.
    let is_global = file.import(&owner.text).is_some() || file.language.features().has_promises;
    let owner = imported_name(file, &owner.text);
    is_foreign && is_global && CLOCKS.iter().any(|(owners, names)| has(owners, owner) && has(names, &name.text))
}

/// The branch that chooses a result by a new counter of the function's calls.
fn counted_answer<'s>(old_file: &FileFacts, file: &FileFacts, function: &'s Symbol) -> Option<&'s Node> {
    let body = function.value().child(1);
    let is_step = |it: &&Node| {
        it.kind == Kind::Assign
            && (matches!(&*it.text, "++" | "inc_statement")
                || it.text.starts_with('+') && it.child(1).is(Kind::Number, "1"))
    };
    let outlives_the_call = |counter: &&Node| counter.kind == Kind::Member || file.symbol(&counter.text).is_some();
    let mut counters = body.children.iter().filter(is_step).map(|it| it.child(0)).filter(outlives_the_call);
    let counter = counters.find(|it| !old_file.root.contains(it))?;
    let picks_a_call = |it: &Node| {
        let is_counter = it.child(0) == counter || it.child(0).is(Kind::Binary, "%") && it.child(0).child(0) == counter;
        it.kind == Kind::Binary && is_counter && it.child(1).kind == Kind::Number
    };
    let gives_a_value = |it: &Node| {
        it.child(1).kind != Kind::Block
            || it.child(1).children.iter().any(|it| it.kind == Kind::Return && !it.child(0).is_empty())
    };
    body.walk().find(|it| it.kind == Kind::If && picks_a_call(it.child(0)) && gives_a_value(it))
}

/// The made-up result that a function now gives, where it called an import or a parameter that it no longer uses.
fn canned_answer<'f>(old_file: &FileFacts, old: &Symbol, file: &'f FileFacts, new: &'f Symbol) -> Option<&'f Node> {
    let called = old.value().walk().filter(|it| it.kind == Kind::Call).filter_map(|call| call.spine().last());
    let is_client = |root: &Node| old_file.import(&root.text).is_some() || old.value().child(0).contains(root);
    let is_dropped = |root: &Node| is_client(root) && !new.value().child(1).contains(root);
    if !called.into_iter().any(is_dropped) {
        return None;
    }
    let is_newcomer =
        |it: &&Symbol| new.mentions.contains(&it.name) && old_file.symbols.iter().all(|old| old.name != it.name);
    let is_random = |call: &Node| call.spine().any(|it| RANDOM_MODULES.contains(&imported_name(file, &it.text)));
    let is_made_up = |value: &Node| {
        let mut calls = value.walk().filter(|it| it.kind == Kind::Call);
        // A constructor gives its type's fields their defaults, and takes the rest from its caller.
        matches!(value.kind, Kind::Record | Kind::List)
            && (value.text.is_empty() || value.is_constant())
            && calls.all(is_random)
            && value.walk().any(|it| it.kind == Kind::Pair && (it.child(1).is_literal() || is_random(it.child(1))))
    };
    let only_result = |symbol: &'f Symbol| match symbol.value().child(1).children.as_slice() {
        _ if symbol.kind == SymbolKind::Value => Some(symbol.value()),
        [only] => Some(if only.kind == Kind::Return { only.child(0) } else { only }),
        _ => None,
    };
    let is_returned = |it: &&Symbol| {
        it.kind == SymbolKind::Function
            || only_result(new).is_some_and(|result| result.spine().any(|part| *part.text == *it.name))
    };
    [new]
        .into_iter()
        .chain(file.production_symbols().filter(is_newcomer).filter(is_returned))
        .filter_map(only_result)
        .find(|it| is_made_up(it))
}
