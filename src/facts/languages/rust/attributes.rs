//! What attributes say about whether code is compiled, and whether it is test code.

use crate::facts::discover::skip_mark;
use crate::facts::op::Placeholder;
use crate::facts::syntax::{Kind, Node};

pub fn inner_attribute(statement: &Node) -> &Node {
    if statement.is(Kind::Other, "inner attribute") { statement.child(0) } else { statement.child(usize::MAX) }
}

/// `#[cfg(test)]`, alone or with further conditions.
pub fn is_test_only(mark: &Node) -> bool {
    fn needs_test(condition: &Node) -> bool {
        condition.is(Kind::Name, "test") || (condition.is_call_to("all") && condition.rest().iter().any(needs_test))
    }
    mark.is_call_to("cfg") && needs_test(mark.child(1))
}

/// Conditional compilation becomes a skip.
pub fn as_mark(attribute: &Node) -> Node {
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
        let operands: Vec<Node> = predicate.rest().iter().map(as_condition).collect();
        Node::joined(operator, &operands).unwrap_or(Node::bool(neutral))
    };
    match (predicate.kind, predicate.last_name()) {
        (Kind::Name, "test" | "debug_assertions") => Node::bool(true),
        (Kind::Call, "all") => joined("&&", true),
        (Kind::Call, "any") => joined("||", false),
        (Kind::Call, "not") => as_condition(predicate.child(1)).negated(),
        (Kind::Pair | Kind::Assign, _) => {
            Node::binary("==", Placeholder::BuildFlag(&predicate.child(0).text).node(), predicate.child(1).clone())
        }
        (Kind::Name, name) => Placeholder::BuildFlag(name).node(),
        _ => predicate.clone(),
    }
}
