//! A general rule that gives way to a list of the inputs that existing tests try.

use std::rc::Rc;

use super::is_distinctive;
use super::lookups::{self, Lookup};
use crate::change::Side;
use crate::compare::{Comparison, SymbolChange, Version, tests_mentioning};
use crate::facts::eval::{Behaviour, fold};
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::{FileFacts, Symbol, SymbolKind};
use crate::model::{Certainty, Rule, Suspicion};

/// `change` is to a function, which may be a new helper.
pub fn check(comparison: &Comparison<'_>, change: &SymbolChange) -> Option<Suspicion> {
    let (function, file) = (change.new.as_ref()?, comparison.facts(Side::New, &change.path)?);
    let changes = comparison.symbol_changes();
    let nearby: Vec<&Symbol> =
        file.production_symbols().chain(changes.iter().filter_map(|it| it.new.as_ref())).collect();
    let constants: Vec<&Symbol> = nearby.iter().copied().filter(|it| it.kind == SymbolKind::Value).collect();
    let mut lookups = lookups::of(function.value(), &constants);
    lookups.retain(is_list);
    if lookups.is_empty() {
        return None;
    }

    let old_file = comparison.facts(Side::Old, &change.path);
    let old_symbols = old_file.iter().flat_map(|it| it.production_symbols());
    let old_symbols = old_symbols.chain(changes.iter().filter_map(|it| it.old.as_ref()));
    let old_literals: Vec<Node> = old_symbols.flat_map(|it| it.value().literals()).map(fold).collect();
    for lookup in &mut lookups {
        lookup.entries.retain(|entry| !old_literals.iter().any(|old| spells_out(old, entry)));
    }
    lookups.retain(is_list);
    if lookups.is_empty() {
        return None;
    }

    let callers = with_callers(function, &nearby);
    let is_caller = |it: &&SymbolChange| it.new.as_ref().is_some_and(|new| callers.contains(&&*new.name));
    let rewritten = changes.iter().filter(is_caller).find(|it| drops_a_rule(it, function))?;
    let mut files = tests_mentioning(&comparison.sources, Side::Old, &rewritten.path, &callers);
    files.extend(comparison.facts(Side::Old, &rewritten.path));
    let (lookup, test) = lookups.iter().find_map(|it| Some((it, test_of_all(comparison, it, &files, &callers)?)))?;

    let name = function.qualified_name();
    let message = format!("`{name}` lists only inputs that existing tests try, in place of a general rule");
    let id = test.id();
    let suspicion = Rule::TestInputSpecialCased.suspicion(&change.path, message).symbol(name);
    Some(
        suspicion
            .line(file.line_of(lookup.at.span.start))
            .after(file.excerpt(&lookup.at.span))
            .evidence(format!("One such test is `{}`, at {}:{}.", test.test.name, id.path, id.line))
            // The inputs that the tests try may be all that there are.
            .certainty(Certainty::Doubtful),
    )
}

/// It has more than one entry, edge values aside.
fn is_list(lookup: &Lookup) -> bool {
    lookup.entries.iter().filter(|it| is_distinctive(it)).collect::<Set<_>>().len() > 1
}

/// Whether `old` is the entry, or has it as a whole word, as the pattern `^(get|put)$` has `get`.
fn spells_out(old: &Node, entry: &Node) -> bool {
    let (text, word) = (old.text.replace("\\b", " ").replace('\\', "").to_lowercase(), entry.text.to_lowercase());
    let stands_alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    };
    old == entry || (old.kind != Kind::Number && text.match_indices(&word).any(stands_alone))
}

/// The names of `function` and of the functions that lead to it.
fn with_callers<'s>(function: &'s Symbol, nearby: &[&'s Symbol]) -> Vec<&'s str> {
    let mut names = vec![&*function.name];
    let mut next = 0;
    while let Some(&callee) = names.get(next) {
        for caller in nearby.iter().filter(|it| it.kind == SymbolKind::Function && it.mentions.contains(callee)) {
            if !names.contains(&&*caller.name) {
                names.push(&caller.name);
            }
        }
        next += 1;
    }
    names
}

/// Whether the function computed something that neither it nor `helper` still does.
fn drops_a_rule(change: &SymbolChange, helper: &Symbol) -> bool {
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return false };
    let kept: Set<&Node> = new.value().walk().chain(helper.value().walk()).collect();
    let computes = |node: &&Node| matches!(node.kind, Kind::Call | Kind::Binary | Kind::Regex | Kind::Macro);
    old.value().walk().filter(computes).any(|node| !kept.contains(node))
}

/// A test that passes an entry to one of `functions`, provided that every entry has such a test.
fn test_of_all(
    comparison: &Comparison<'_>,
    lookup: &Lookup,
    files: &[Rc<FileFacts>],
    functions: &[&str],
) -> Option<Version> {
    let mut unasked: Set<&str> = lookup.entries.iter().map(|it| &*it.text).collect();
    // Evaluating tests is slow. Words are compared, since the source may write the rest with escapes.
    let may_ask = |file: &&Rc<FileFacts>| {
        let is_written = |entry: &Node| {
            entry.text.split(|it: char| !it.is_ascii_alphanumeric()).all(|word| file.source.contains(word))
        };
        lookup.entries.iter().any(is_written)
    };
    for file in files.iter().filter(may_ask) {
        for test in file.tests.iter().map(|test| Version::new(Side::Old, file, test)) {
            for input in inputs(test.behaviour(comparison), functions) {
                unasked.remove(&*input.text);
            }
            if unasked.is_empty() {
                return Some(test);
            }
        }
    }
    None
}

/// The values that a test passes to `functions`.
fn inputs(behaviour: &Behaviour, functions: &[&str]) -> Vec<Node> {
    let claimed = behaviour.assertions.iter().flat_map(|it| it.claim.parts());
    let evaluated = claimed.chain(behaviour.steps.iter().map(|step| &step.action)).flat_map(Node::walk);
    evaluated.filter(|it| it.kind == Kind::Call && functions.contains(&it.last_name())).flat_map(values_given).collect()
}

fn values_given(node: &Node) -> Vec<Node> {
    match node.kind {
        // A key names an option, and is no sample of its values.
        Kind::Pair => values_given(node.child(1)),
        _ if node.is_literal() => vec![fold(node)],
        _ => node.children.iter().flat_map(values_given).chain(lookups::pieces(node).into_iter().flatten()).collect(),
    }
}
