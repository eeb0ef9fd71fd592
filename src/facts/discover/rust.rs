//! Rust's test functions, wherever their modules put them.

use super::{Kind, Node, Test, Vocabulary, has_mark, skip_mark};
use crate::facts::symbols::inner_attribute;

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
}

/// Conditional compilation becomes a skip.
fn as_mark(attribute: &Node) -> Node {
    let (condition, applied) = (attribute.child(1), attribute.child(2));
    match attribute.last_name() {
        _ if attribute.child(0).child(0).is(Kind::Name, "case") => {
            Node::call("case", attribute.rest().to_vec()).at(attribute.span.clone())
        }
        "cfg" => skip_mark(as_condition(condition).negated(), attribute.span.clone()),
        "cfg_attr" => {
            let name = if applied.kind == Kind::Pair { &applied.child(0).text } else { applied.last_name() };
            match name {
                "ignore" | "should_panic" => skip_mark(as_condition(condition), attribute.span.clone()),
                _ if name.ends_with("test") => applied.clone(),
                _ => attribute.clone(),
            }
        }
        _ => attribute.clone(),
    }
}

pub fn as_condition(predicate: &Node) -> Node {
    let joined = |operator, neutral| {
        let operands = predicate.rest().iter().take(32).map(as_condition);
        operands.reduce(|left, right| Node::binary(operator, left, right)).unwrap_or(Node::bool(neutral))
    };
    match (predicate.kind, predicate.last_name()) {
        (Kind::Name, "test" | "debug_assertions") => Node::bool(true),
        (Kind::Call, "all") => joined("&&", true),
        (Kind::Call, "any") => joined("||", false),
        (Kind::Call, "not") => as_condition(predicate.child(1)).negated(),
        (Kind::Pair | Kind::Assign, _) => {
            Node::binary("==", Node::name(&format!("@{}", predicate.child(0).text)), predicate.child(1).clone())
        }
        (Kind::Name, name) => Node::name(&format!("@{name}")),
        _ => predicate.clone(),
    }
}
