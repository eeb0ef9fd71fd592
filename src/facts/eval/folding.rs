//! Operations on values that are known.

use super::{Kind, Node};
use crate::facts::caps::{self, Cap};
use crate::facts::op::Op;

/// Whether a condition holds, if that is known.
pub fn truth(condition: &Node) -> Option<bool> {
    let (left, right) = (condition.child(0), condition.child(1));
    match (condition.kind, &*condition.text) {
        (Kind::Bool, value) => Some(value == "true"),
        (Kind::Null, _) => Some(false),
        (Kind::Number, value) => Some(value != "0"),
        (Kind::Text, value) => Some(!value.is_empty()),
        (Kind::Closure, _) => Some(true),
        (Kind::Unary, "!") => truth(left).map(|it| !it),
        (Kind::Binary, operator @ ("&&" | "||")) => {
            let (deciding, known) = (operator == "||", [truth(left), truth(right)]);
            if known.contains(&Some(deciding)) { Some(deciding) } else { known[0].and(known[1]) }
        }
        (Kind::Binary, "==" | "===") => sameness(left, right),
        (Kind::Binary, "!=" | "!==") => sameness(left, right).map(|it| !it),
        (Kind::Binary, "in") if left.kind == Kind::Text && right.kind == Kind::Record => {
            right.entry(&left.text).map(|_| true)
        }
        (Kind::Binary, "<") => Some(left.as_number()? < right.as_number()?),
        (Kind::Binary, "<=") => Some(left.as_number()? <= right.as_number()?),
        (Kind::Binary, ">") => Some(left.as_number()? > right.as_number()?),
        (Kind::Binary, ">=") => Some(left.as_number()? >= right.as_number()?),
        (Kind::Call, _) if condition.is_op(Op::Truthy) && right.kind == Kind::Bool => truth(right),
        _ => None,
    }
}

fn sameness(left: &Node, right: &Node) -> Option<bool> {
    let is_made = |it: &Node| matches!(it.kind, Kind::List | Kind::Record | Kind::Closure);
    match (left.kind, right.kind) {
        // Go leaves out a row's zero values, which read as null.
        (Kind::Null, _) if right.is_literal() => truth(right).map(|it| !it),
        (_, Kind::Null) if left.is_literal() => truth(left).map(|it| !it),
        (Kind::Null, _) | (_, Kind::Null) if is_made(left) || is_made(right) => Some(false),
        _ => (left.is_literal() && right.is_literal()).then(|| left == right),
    }
}

/// A simpler node of the same value, when the children are already as simple as they get.
pub fn fold(node: &Node) -> Node {
    let (left, right) = (node.child(0), node.child(1));
    let folded = match (node.kind, &*node.text) {
        _ if cap_on_joining(node).is_some() => None,
        (Kind::Number, digits) => digits
            .strip_suffix(".0")
            .map(|whole| Node::leaf(Kind::Number, whole))
            .or_else(|| digits.contains('e').then(|| node.as_number().map(Node::number)).flatten()),
        (Kind::Unary, "-") => left.as_number().map(|value| Node::number(0.0 - value)),
        (Kind::Unary, "&" | "*" | "?" | "+") | (Kind::Cast, _) => Some(left.clone()),
        (Kind::Binary, "+") if left.kind == Kind::Text && right.kind == Kind::Text => {
            Some(Node::text(&[&*left.text, &*right.text].concat()))
        }
        (Kind::Binary, "+") if left.kind == Kind::List && right.kind == Kind::List => {
            Some(Node::list([left.children.clone(), right.children.clone()].concat()))
        }
        (Kind::Binary, operator @ ("&&" | "||")) => match (truth(left), truth(right)) {
            (Some(known), _) => Some(if known == (operator == "||") { left } else { right }.clone()),
            (_, Some(known))
                if known != (operator == "||") && right.kind != Kind::Text && right.kind != Kind::Number =>
            {
                Some(left.clone())
            }
            _ => None,
        },
        (Kind::Binary, operator) => {
            left.as_number().zip(right.as_number()).and_then(|(a, b)| arithmetic(operator, a, b)).map(Node::number)
        }
        (Kind::Template, _) if node.children.iter().all(|it| matches!(it.kind, Kind::Text | Kind::Number)) => {
            Some(Node::text(&node.children.iter().map(|piece| &*piece.text).collect::<String>()))
        }
        (Kind::Record, _) => {
            let mut entries = node.children.clone();
            // A later entry replaces an earlier one, as after a spread.
            entries.reverse();
            entries.sort_by(|a, b| a.child(0).text.cmp(&b.child(0).text));
            entries.dedup_by(|a, b| a.kind == Kind::Pair && a.child(0) == b.child(0));
            Some(node.with_children(entries))
        }
        (Kind::Index, _) => element(left, right),
        (Kind::Call, _) if node.is_op(Op::Pattern) => {
            Some(if right.kind == Kind::Text { Node::leaf(Kind::Regex, &right.text) } else { right.clone() })
        }
        (Kind::Call, _)
            if node.is_op(Op::Len) && right.kind == Kind::List && right.is_constant() && !right.children.is_empty() =>
        {
            Some(Node::number(right.children.len() as f64))
        }
        _ => None,
    };
    folded.unwrap_or_else(|| node.clone())
}

/// The cap that keeps `fold` from joining this node's texts or lists.
pub(super) fn cap_on_joining(node: &Node) -> Option<Cap> {
    if node.kind != Kind::Template && !node.is(Kind::Binary, "+") {
        return None;
    }
    let (size, cap) = if node.children.iter().all(|it| it.kind == Kind::List) {
        (node.size as usize, caps::JOINED_LIST_SIZE)
    } else {
        let texts = node.children.iter().filter(|it| it.kind == Kind::Text);
        (texts.map(|it| it.text.len()).sum(), caps::JOINED_TEXT_LENGTH)
    };
    (size > cap.limit()).then_some(cap)
}

fn arithmetic(operator: &str, left: f64, right: f64) -> Option<f64> {
    let value = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "**" => left.powf(right),
        _ => return None,
    };
    // Rounded, so that 0.5 * 10 ** -2 is 0.005.
    format!("{value:.14e}").parse().ok().filter(|value: &f64| value.is_finite() && value.abs() < 1e15)
}

fn element(container: &Node, index: &Node) -> Option<Node> {
    let position = |bound: &Node| {
        let (value, length) = (bound.as_number()?, container.children.len() as f64);
        Some(if value < 0.0 { length + value } else { value }.clamp(0.0, length) as usize)
    };
    match (container.kind, index.kind) {
        (Kind::List, Kind::Number) => container.children.get(position(index)?).cloned(),
        (Kind::List, Kind::Other) if index.children.len() == 2 && *index.text != *"..=" => {
            let bound =
                |at: usize, default| if index.child(at).is_empty() { Some(default) } else { position(index.child(at)) };
            Some(Node::list(container.children.get(bound(0, 0)?..bound(1, container.children.len())?)?.to_vec()))
        }
        (Kind::Record, Kind::Text) => container.entry(&index.text).cloned(),
        (_, Kind::Text) => Some(Node::new(Kind::Member, &index.text, vec![container.clone()])),
        _ => None,
    }
}
