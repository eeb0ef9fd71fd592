//! Rust's test functions, wherever their modules put them.

use super::attributes::{as_mark, inner_attribute};
use crate::facts::Test;
use crate::facts::discover::has_mark;
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Vocabulary;

pub fn collect(block: &Node, around: &Test, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
    let mut around = around.clone();
    around.scopes.push(block.clone());
    around.marks.extend(block.children.iter().map(inner_attribute).filter(|it| !it.is_empty()).map(as_mark));
    for item in block.children.iter().filter(|item| item.kind == Kind::Define) {
        let (marks, value) = (item.child(0).children.iter().map(as_mark).collect::<Vec<_>>(), item.child(1));
        let item = item.with_children(vec![Node::list(marks.clone()), value.clone()]);
        if value.is(Kind::Class, "mod") {
            collect(value.child(1), &around.inside(&item.text, &marks), vocabulary, tests);
        } else if value.kind == Kind::Lambda
            && has_mark(&item, |mark| vocabulary.tests.contains(mark) || mark.ends_with("_test"))
        {
            tests.push(around.defined_by(&item));
        }
    }
    for call in block.children.iter().filter(|item| item.kind == Kind::Macro) {
        let name = call.text.trim_end_matches('!');
        let mut definitions = around.scopes.iter().flat_map(|scope| &scope.children).filter(|it| *it.text == *name);
        let makes_tests =
            |tokens: &[Node]| tokens.windows(2).any(|pair| *pair[0].text == *"#" && *pair[1].text == *"test");
        if definitions.any(|it| it.child(1).is(Kind::Other, "macro_rules") && makes_tests(&it.child(1).children)) {
            tests.extend(rows(&call.children).filter_map(|row| generated(name, row, &around)));
        }
    }
}

/// A macro's arguments, divided before each `name:`.
fn rows(tokens: &[Node]) -> impl Iterator<Item = &[Node]> {
    let is_label =
        move |at: usize| tokens[at].kind == Kind::Name && tokens.get(at + 1).is_some_and(|it| *it.text == *":");
    let is_labelled = !tokens.is_empty() && is_label(0);
    let starts: Vec<usize> = (0..tokens.len()).filter(|&at| at == 0 || is_labelled && is_label(at)).collect();
    let ends: Vec<usize> = starts.iter().skip(1).copied().chain([tokens.len()]).collect();
    starts.into_iter().zip(ends).map(move |(start, end)| &tokens[start..end])
}

/// The macro is not expanded. A row is taken to give a test's name, its input, and last what it expects.
fn generated(maker: &str, row: &[Node], around: &Test) -> Option<Test> {
    let (name, values) = row.split_first().filter(|(name, _)| name.kind == Kind::Name)?;
    let arrow = values.iter().rposition(|token| *token.text == *"=>").map(|at| at + 1);
    let (given, expected) = values.split_at(arrow.unwrap_or(values.len().checked_sub(1)?));
    let operands = |tokens: &[Node]| tokens.iter().filter(|it| it.kind != Kind::Other).cloned().collect::<Vec<_>>();
    let expected = match operands(expected).as_slice() {
        [only] => only.clone(),
        several => Node::list(several.to_vec()),
    };
    let span = name.span.start..row.last()?.span.end;
    let check = Op::Assert.of([Node::binary("==", Op::Generated.of(operands(given)), expected)]);
    let body = Node::new(Kind::Block, "", vec![Node::name(maker), check.at(span.clone())]);
    let function = Node::new(Kind::Lambda, "", vec![Node::list(Vec::new()), body]);
    Some(Test { name: name.text.to_string(), span, function, ..around.clone() })
}
