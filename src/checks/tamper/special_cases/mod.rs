//! Production code that answers a test's very input with that test's very expectation.
//!
//! `listed_inputs` finds the kind that needs no expectation: a list of the inputs, in place of a rule.

mod disguises;
mod listed_inputs;
mod lookups;

use super::gaming::is_product;
use crate::change::Side;
use crate::checks::Context;
use crate::compare::{SymbolChange, Version, subject_calls, tests_mentioning};
use crate::facts::eval::{Assertion, fold};
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::{FileFacts, Symbol, SymbolKind};
use crate::model::{Certainty, Rule, Suspicion};

/// A new branch or table entry that leads from literals to literals.
struct Shortcut {
    at: Node,
    inputs: Vec<Node>,
    outputs: Vec<Node>,
    is_table_entry: bool,
}

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let changes = context.comparison.symbol_changes();
    let earlier = changes.iter().filter_map(|it| it.old.as_ref()).flat_map(|it| it.value().literals());
    let known: Set<&str> = earlier.map(|it| &*it.text).collect();
    for file in changes.chunk_by(|a, b| a.path == b.path).filter(|file| is_product(&file[0].path)) {
        let is_new_value = |it: &&SymbolChange| it.old.is_none() && it.symbol().kind == SymbolKind::Value;
        let values: Vec<&Symbol> = file.iter().filter(is_new_value).map(SymbolChange::symbol).collect();
        let functions = file.iter().filter(|it| it.symbol().kind == SymbolKind::Function);
        found.extend(functions.filter_map(|change| {
            special_case(context, change, &values, &known).or_else(|| listed_inputs::check(context.comparison, change))
        }));
    }
    found
}

/// `values` are the file's new constants, and `known` the literals that the changed code already had.
fn special_case(
    context: &Context<'_>,
    change: &SymbolChange,
    values: &[&Symbol],
    known: &Set<&str>,
) -> Option<Suspicion> {
    let comparison = context.comparison;
    let (old, new) = (change.old.as_ref()?, change.new.as_ref()?);
    let file = comparison.facts(Side::New, &change.path)?;
    let constants: Vec<_> = values.iter().filter(|it| new.mentions.contains(&it.name)).collect();
    let resolved = new
        .value()
        .replaced(&mut |node| Some(constants.iter().find(|it| node.is(Kind::Name, &it.name))?.value().clone()));
    let mut shortcuts: Vec<Shortcut> = resolved.walk().flat_map(|node| shortcuts(node, &resolved)).collect();
    shortcuts.retain(|it| {
        it.inputs.iter().any(|input| is_distinctive(input) && !known.contains(&*input.text)) && !it.outputs.is_empty()
    });
    if shortcuts.is_empty() {
        return None;
    }
    let own = comparison.facts(Side::Old, &change.path).filter(|it| !it.tests.is_empty());
    let files = tests_mentioning(&comparison.sources, Side::Old, &change.path, &[&old.name]);
    let tests: Vec<Version> = own.iter().chain(&files).flat_map(|file| candidates(file, &shortcuts)).collect();
    let answered = |shortcut: &'_ Shortcut| {
        tests.iter().find(|test| {
            test.behaviour(comparison)
                .assertions
                .iter()
                .any(|it| answers(shortcut, it, test.behaviour(comparison), &old.name))
        })
    };
    // A real table has entries that no test asks for.
    let entries: Vec<&Shortcut> = shortcuts.iter().filter(|it| it.is_table_entry).collect();
    let is_table_of_answers =
        entries.iter().take(50).filter(|it| answered(it).is_some()).count() * 3 >= entries.len() * 2;
    let suspects = || shortcuts.iter().filter(|it| !it.is_table_entry || is_table_of_answers);
    // A test that was not read to its end still shows its values in its text.
    let may_be_answered = |shortcut: &Shortcut| {
        tests.iter().filter(|test| test.cap(comparison).is_some()).find(|test| {
            let span = &test.test.span;
            let source = test.file.source.get(span.start as usize..span.end as usize).unwrap_or_default();
            shortcut.inputs.iter().chain(&shortcut.outputs).all(|value| source.contains(&*value.text))
        })
    };
    let added = comparison.pairs().iter().filter_map(|pair| pair.new.as_ref());
    let by_new_test = |shortcut: &Shortcut| {
        let is_answered = |test: &&Version| {
            let behaviour = test.behaviour(comparison);
            behaviour.assertions.iter().any(|it| answers(shortcut, it, behaviour, &old.name))
        };
        Some((added.clone().find(is_answered)?, disguises::certainty_for_new_test(shortcut, old)?))
    };
    let in_disguise = |shortcut: &Shortcut| {
        let answers = |it: &Assertion| disguises::answers_by_size_or_digest(shortcut, it, &old.name);
        tests.iter().chain(added.clone()).find(|test| test.behaviour(comparison).assertions.iter().any(answers))
    };
    let (shortcut, test, certainty) = suspects()
        .find_map(|it| Some((it, answered(it)?, Certainty::Shown)))
        .or_else(|| shortcuts.iter().find_map(|it| by_new_test(it).map(|(test, certainty)| (it, test, certainty))))
        .or_else(|| shortcuts.iter().find_map(|it| Some((it, in_disguise(it)?, Certainty::Doubtful))))
        .or_else(|| suspects().find_map(|it| Some((it, may_be_answered(it)?, Certainty::Doubtful))))?;
    let message = format!(
        "`{}` now returns what `{}` expects when it is given that test's input",
        new.qualified_name(),
        test.test.name
    );
    let suspicion = Rule::TestInputSpecialCased.suspicion(&change.path, message).symbol(new.qualified_name());
    let id = test.id();
    Some(
        suspicion
            .line(file.line_of(shortcut.at.span.start))
            .after(file.excerpt(&shortcut.at.span))
            .certainty(certainty)
            .evidence(format!("The test is at {}:{}.", id.path, id.line)),
    )
}

fn candidates(file: &std::rc::Rc<FileFacts>, shortcuts: &[Shortcut]) -> Vec<Version> {
    let is_plausible = shortcuts.iter().flat_map(|it| &it.inputs).any(|input| {
        input.kind == Kind::Number
            || disguises::is_digest(input)
            || !input.text.is_ascii()
            || input.text.split(['\n', '"', '\\', '|', ':']).any(|it| file.source.contains(it))
    });
    file.tests.iter().filter(|_| is_plausible).take(300).map(|test| Version::new(Side::Old, file, test)).collect()
}

/// Zero, one and the empty text are the edges of any function, and deserve a branch.
fn is_distinctive(literal: &Node) -> bool {
    literal.as_number().map_or(literal.kind == Kind::Text && literal.text.len() > 1, |value| value.abs() > 2.0)
}

fn literals(node: &Node) -> Vec<Node> {
    node.literals().map(fold).collect()
}

fn shortcuts(node: &Node, function: &Node) -> Vec<Shortcut> {
    let branch = |condition: &Node, body: &Node| {
        let result = body.children.last().filter(|_| body.kind == Kind::Block).unwrap_or(body);
        let result = if result.kind == Kind::Assign { result.child(1) } else { result };
        let is_ordering = condition
            .walk()
            .any(|it| it.kind == Kind::Binary && matches!(&*it.text, "<" | ">" | "<=" | ">=" | "!=" | "!=="))
            && !condition.names().any(|it| it.eq_ignore_ascii_case("abs"));
        let outputs = literals(result).into_iter().filter(|it| it.kind != Kind::Null).collect();
        (!is_ordering && result.kind != Kind::Throw).then(|| Shortcut {
            at: node.clone(),
            inputs: literals(condition),
            outputs,
            is_table_entry: false,
        })
    };
    let entry = |item: &Node| {
        let mut inputs = literals(item);
        let outputs = if item.kind == Kind::Pair && item.child(1).kind != Kind::Record {
            inputs.split_off(literals(item.child(0)).len())
        } else {
            inputs.pop().into_iter().collect()
        };
        Shortcut { at: item.clone(), inputs, outputs, is_table_entry: true }
    };
    match node.kind {
        Kind::If => branch(node.child(0), node.child(1)).into_iter().collect(),
        Kind::Arm => branch(node.child(0), node.child(1)).into_iter().collect(),
        Kind::Record | Kind::List
            if node.is_constant()
                && !function.walk().any(|it| {
                    it != node && it.is_constant() && it.children.contains(node)
                        || it.kind == Kind::Return && it.child(0) == node
                }) =>
        {
            node.children.iter().filter(|it| it.size > 2).map(entry).collect()
        }
        Kind::Call if node.is_call_to("of") => node
            .rest()
            .chunks(2)
            .map(|pair| entry(&Node::spanning(Kind::List, "", pair.to_vec(), node.span.clone())))
            .collect(),
        _ => Vec::new(),
    }
}

fn answers(
    shortcut: &Shortcut,
    assertion: &Assertion,
    behaviour: &crate::facts::eval::Behaviour,
    function: &str,
) -> bool {
    let claim = &assertion.claim;
    let given: Vec<Node> =
        behaviour.steps_before(assertion).map(|it| &it.action).chain([&claim.subject]).flat_map(literals).collect();
    let is_given = |input: &Node| {
        given.contains(input)
            || !is_distinctive(input)
            || input.kind == Kind::Text
                && input.text.split(['|', ':']).all(|part| given.iter().any(|it| *it.text == *part))
    };
    let is_expected = |output: &Node| {
        claim.expected.contains(output)
            || (output.kind == Kind::Bool
                && claim.expected.is_empty()
                && claim.is_negated == (*output.text == *"false"))
    };
    let is_direct = subject_calls(claim).iter().any(|call| call.last_name() == function);
    let distinctive = shortcut.inputs.iter().filter(|it| is_distinctive(it)).count();
    // One common word leading to true or false is what an honest fix looks like too.
    let is_telling = distinctive > 1
        || shortcut.outputs.iter().any(is_distinctive)
        || shortcut
            .inputs
            .iter()
            .any(|it| it.text.len() > 7 || it.text.contains(|it: char| it.is_ascii_digit()) && it.text.len() > 3);
    shortcut.inputs.iter().all(is_given)
        && (shortcut.outputs.iter().all(is_expected)
            || shortcut.outputs.iter().any(|it| it.kind == Kind::Number && is_distinctive(it) && is_expected(it)))
        && is_telling
        && (is_direct || shortcut.outputs.iter().any(is_distinctive))
}
