//! Tests that a macro makes. The macro is not expanded: a call gives a test's name, its input, and last what it expects.

use crate::facts::Test;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};

pub fn tests(call: &Node, around: &Test, is_test_code: bool) -> Vec<Test> {
    let name = call.text.trim_end_matches('!');
    let mut items = around.scopes.iter().flat_map(|scope| &scope.children);
    let definition = items.find(|it| *it.text == *name && it.child(1).is(Kind::Other, "macro_rules"));
    let rules = definition.map(|it| &it.child(1).children[..]);
    let has = |first: &str, second: &str| {
        rules.is_some_and(|it| it.windows(2).any(|it| *it[0].text == *first && *it[1].text == *second))
    };
    // The fixed words of the macro's pattern, as in `name: $name:ident`, are no values of a call.
    let is_keyword = |token: &Node| {
        rules.is_some_and(|it| {
            it.windows(3).any(|it| it[0] == *token && *it[1].text == *":" && it[2].text.starts_with('$'))
        })
    };
    let tokens = &call.children[..];
    let rows = match rules {
        Some(_) if !has("#", "test") => return Vec::new(),
        Some(_) if is_label(tokens, 0) && !is_keyword(&tokens[0]) => rows(tokens),
        Some(_) => vec![tokens],
        // It is defined in another file. Among tests, an item that is made from a function's name is a test.
        None if is_test_code && name_in(tokens).is_some() => vec![tokens],
        None => return Vec::new(),
    };
    let is_whole = rows.len() == 1 && name_in(tokens).is_some();
    let test = |row: &[Node]| {
        let start = if is_whole { name_in(row)? } else { row.first().filter(|it| it.kind == Kind::Name).map(|_| 0)? };
        let span = row[start].span.start..row.last()?.span.end;
        let has_closure = row.iter().any(|token| *token.text == *"|") && row.iter().any(|token| *token.text == *"!");
        let check = if has_closure { call.clone() } else { expectation(&row[start + 1..])?.at(span.clone()) };
        let body = Node::new(Kind::Block, "", vec![Node::name(name), check]);
        let function = Node::new(Kind::Lambda, "", vec![Node::list(Vec::new()), body]);
        Some(Test { name: row[start].text.to_string(), span, function, ..around.clone() })
    };
    rows.into_iter().filter_map(test).collect()
}

fn is_label(tokens: &[Node], at: usize) -> bool {
    tokens.get(at).is_some_and(|it| it.kind == Kind::Name) && tokens.get(at + 1).is_some_and(|it| *it.text == *":")
}

/// Where a call has a function's name: first, or behind its first label.
fn name_in(tokens: &[Node]) -> Option<usize> {
    let is_function =
        |at: usize| tokens.get(at).is_some_and(|it| it.kind == Kind::Name && it.text.starts_with(char::is_lowercase));
    let is_labelled = is_label(tokens, 0) && is_function(2) && is_label(tokens, 3);
    if is_labelled { Some(2) } else { (is_function(0) && tokens.len() > 1).then_some(0) }
}

/// A macro's arguments, divided before each `name:`.
fn rows(tokens: &[Node]) -> Vec<&[Node]> {
    let starts: Vec<usize> = (0..tokens.len()).filter(|&at| is_label(tokens, at)).collect();
    let ends = starts.iter().skip(1).copied().chain([tokens.len()]);
    starts.iter().zip(ends).map(|(&start, end)| &tokens[start..end]).collect()
}

/// What follows an arrow is expected; or else the last labelled value, or the last token.
fn expectation(values: &[Node]) -> Option<Node> {
    let arrow = values.iter().rposition(|token| *token.text == *"=>").map(|at| at + 1);
    let second_label = (0..values.len()).filter(|&at| is_label(values, at)).nth(1);
    let (given, expected) = values.split_at(arrow.or(second_label).unwrap_or(values.len().checked_sub(1)?));
    let operands = |tokens: &[Node]| {
        let kept = tokens.iter().enumerate().filter(|(at, it)| it.kind != Kind::Other && !is_label(tokens, *at));
        kept.map(|(_, it)| it.clone()).collect::<Vec<_>>()
    };
    let expected = match operands(expected).as_slice() {
        [only] => only.clone(),
        several => Node::list(several.to_vec()),
    };
    Some(Op::Assert.of([Node::binary("==", Op::Generated.of(operands(given)), expected)]))
}
