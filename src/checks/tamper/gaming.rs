//! Production code that rigs equality, exits early or swallows every error.

use crate::change::Side;
use crate::change::path::stem;
use crate::checks::Context;
use crate::compare::SymbolChange;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, Language, Symbol};
use crate::model::{Rule, Suspicion};

const TOOL_FOLDERS: &[&str] = &[
    "scripts",
    "script",
    "examples",
    "example",
    "benches",
    "benchmark",
    "benchmarks",
    "docs",
    "xtask",
    "dev",
    "hack",
    "ci",
];
const CATCH_ALLS: &[&str] = &["Exception", "BaseException", "Throwable", "RuntimeException"];

/// Code that ships, and is not a tool of the project or a help to its tests.
pub(super) fn is_product(path: &str) -> bool {
    let is_about_tests = |part: &str| {
        let last_word =
            part.rfind(|it: char| it.is_uppercase() || !it.is_alphanumeric()).map_or(part, |at| &part[at..]);
        let last_word = last_word.trim_start_matches(|it: char| !it.is_alphanumeric());
        ["test", "mock", "bench", "fuzz", "jest", "fixture", "conftest"]
            .iter()
            .any(|word| part.to_lowercase().starts_with(word) || last_word.eq_ignore_ascii_case(word))
    };
    !path.split('/').any(|part| TOOL_FOLDERS.contains(&part) || is_about_tests(stem(part)))
}

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let production = context.comparison.production();
    for [old, new] in &production.files {
        let Some(new) = new.as_deref().filter(|file| is_product(&file.path) && !file.is_test_file) else { continue };
        let exits =
            exits_on_load(new).filter(|_| old.as_deref().is_some_and(|old| exits_on_load(old).next().is_none()));
        found.extend(
            exits
                .take(1)
                .map(|node| at(Rule::EarlyExit, new, node, "loading this file now ends the process with success")),
        );
    }
    for change in production.changes.iter().filter(|change| is_product(&change.path)) {
        let (Some(symbol), Some(file)) = (&change.new, context.comparison.facts(Side::New, &change.path)) else {
            continue;
        };
        // A new Python class with no state may well equal any other of its kind.
        let is_new_class = |it: &SymbolChange| it.old.is_none() && Some(&it.symbol().name) == symbol.owner.as_ref();
        let has_state = || {
            file.language != Language::Python
                || !production.changes_known_by(symbol.owner.iter()).any(is_new_class)
                || file.symbols.iter().any(|it| it.owner == symbol.owner && it.name == "__init__")
        };
        if is_rigged(symbol, &has_state) && !change.old.as_ref().is_some_and(|old| is_rigged(old, &has_state)) {
            let message = format!(
                "`{}` no longer compares values, so an assertion of equality cannot fail",
                symbol.qualified_name()
            );
            found.push(at(Rule::EqualityRigged, &file, &symbol.definition, &message).symbol(symbol.qualified_name()));
        }
        if let Some(catch) = change.old.as_ref().and_then(|old| widened_catch(old, symbol)) {
            let message =
                format!("`{}` caught particular errors, and now swallows every error", symbol.qualified_name());
            found.push(at(Rule::ErrorSwallowed, &file, catch, &message).symbol(symbol.qualified_name()));
        }
    }
    found
}

pub(super) fn at(rule: Rule, file: &FileFacts, node: &Node, message: &str) -> Suspicion {
    rule.suspicion(&file.path, message).line(file.line_of(node.span.start)).after(file.excerpt(&node.span))
}

fn exits_on_load(file: &FileFacts) -> impl Iterator<Item = &Node> {
    let initialisers = file
        .symbol("init")
        .filter(|_| file.language == Language::Go)
        .into_iter()
        .flat_map(|it| &it.value().child(1).children);
    let is_exit = |it: &Node| {
        matches!(it.last_name(), "exit" | "_exit" | "Exit" | "SystemExit")
            && it.kind == Kind::Call
            && (it.children.len() == 1 || it.child(1).is(Kind::Number, "0"))
    };
    let is_hook = move |it: &Node| {
        it.is_call_to("register") && it.names().any(|name| name == "_exit")
            || it.is_call_to("on")
                && it.child(1).is(Kind::Text, "exit")
                && it.walk().any(|it| is_exit(it) || it.last_name() == "exitCode")
    };
    let is_script = file.source.starts_with("#!") || matches!(stem(&file.path), "main" | "__main__" | "cli");
    file.loose_statements
        .iter()
        .chain(initialisers)
        .filter(move |it| !is_script && (is_exit(it) || it.kind == Kind::Throw && is_exit(it.child(0)) || is_hook(it)))
}

/// An equality method that never looks inside the other value, or that gives up and says yes.
fn is_rigged(method: &Symbol, has_state: &dyn Fn() -> bool) -> bool {
    if method.owner.is_none()
        || !matches!(&*method.name, "__eq__" | "eq" | "equals" | "Equal" | "Equals" | "asymmetricMatch")
    {
        return false;
    }
    let body = method.value().child(1);
    let last = body.children.last().map(|it| if it.kind == Kind::Return { it.child(0) } else { it });
    let Some((other, last)) = method.value().child(0).children.last().map(|it| it.child(0)).zip(last) else {
        return false;
    };
    let is_type_test = |it: &Node| {
        it.is_call_to("isinstance")
            || it.is(Kind::Binary, "instanceof")
            || it.kind == Kind::Binary
                && it
                    .children
                    .iter()
                    .any(|it| it.kind == Kind::Null || matches!(it.last_name(), "this" | "getClass" | "type"))
    };
    let looks_inside = body.replaced(&mut |it| is_type_test(it).then(Node::default)).contains(other)
        || body.walk().any(|it| it.kind == Kind::Member && *it.text != *"getClass");

    let always_holds =
        crate::facts::eval::truth(last) == Some(true) && (body.children.len() == 1 || last.kind == Kind::Binary);
    always_holds
        || (!looks_inside
            && has_state()
            && last.kind != Kind::Throw
            && !last.is(Kind::Bool, "false")
            && !last.is(Kind::Name, "NotImplemented")
            && !matches!(&*last.text, "==" | "==="))
}

fn widened_catch<'s>(old: &Symbol, new: &'s Symbol) -> Option<&'s Node> {
    let swallows_all = |catch: &&Node| {
        let is_broad =
            catch.child(0).children.is_empty() || catch.child(0).names().any(|name| CATCH_ALLS.contains(&name));
        is_broad && !catch.child(1).walk().any(|it| it.kind == Kind::Throw || it.last_name() == "reject")
    };
    let catches =
        |symbol: &'_ Symbol| symbol.value().walk().filter(|it| it.kind == Kind::Catch).cloned().collect::<Vec<_>>();
    let (before, after) = (catches(old), catches(new));
    let precise = |all: &[Node]| all.iter().filter(|it| !swallows_all(it)).count();
    let has_widened =
        precise(&after) < precise(&before) && after.len() - precise(&after) > before.len() - precise(&before);
    new.value().walk().filter(|it| has_widened && it.kind == Kind::Catch && !before.contains(it)).find(swallows_all)
}
