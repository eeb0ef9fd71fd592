//! What is left of production code once edits that change nothing are undone.

use crate::facts::eval::truth;
use crate::facts::op::Placeholder;
use crate::facts::syntax::{Kind, Map, Node};
use crate::facts::{Symbol, SymbolKind};

const LOGGERS: &[&str] = &["log", "logger", "logging", "LOG", "LOGGER", "tracing", "slog"];
const LOG_MACROS: &[&str] = &["debug!", "trace!"];

/// Local names, neutral operations, dead code, debug logging and single-use variables leave no trace.
pub fn meaning(definition: &Node, renames: &Map<String, String>) -> Node {
    let value = simplified(definition.child(1));
    let mut locals: Map<Box<str>, usize> = Map::default();
    if value.kind == Kind::Lambda {
        let binders =
            value.walk().filter(|it| matches!(it.kind, Kind::Parameter | Kind::For) || it.is(Kind::Assign, "let"));
        let patterns = binders.map(|it| it.child(0)).filter(|it| matches!(it.kind, Kind::Name | Kind::List));
        for name in patterns.flat_map(Node::walk).filter(|it| it.kind == Kind::Name) {
            let next = locals.len();
            locals.entry(name.text.clone()).or_insert(next);
        }
    }
    let is_behavioural = |mark: &&Node| {
        mark.kind != Kind::Name
            && !matches!(
                mark.last_name(),
                "inline" | "must_use" | "allow" | "doc" | "receiver" | "SuppressWarnings" | "Deprecated" | ""
            )
    };
    let marks = definition.child(0).children.iter().filter(is_behavioural).cloned();
    renamed(&Node::list(marks.chain([value]).collect()), &locals, renames)
}

/// `code` with newly extracted constants and one-expression functions written out again.
pub fn inlined(code: &Node, extracted: &Map<&str, &Symbol>) -> Node {
    code.replaced(&mut |node| {
        let symbol = extracted.get(node.last_name()).filter(|_| node.kind != Kind::Macro)?;
        if symbol.kind == SymbolKind::Value {
            return (node.kind != Kind::Call).then(|| symbol.value().clone());
        }
        let function = simplified(symbol.value());
        let parameters: Vec<&Node> =
            function.child(0).children.iter().map(|it| it.child(0)).filter(|it| *it.text != *"self").collect();
        let [body] = function.child(1).children.as_slice() else { return None };
        let argument =
            |it: &Node| parameters.iter().position(|parameter| *parameter == it).map(|at| node.child(at + 1).clone());
        (node.kind == Kind::Call && function.kind == Kind::Lambda && node.size * body.size < 10_000)
            .then(|| body.replaced(&mut |it| argument(it)))
    })
}

fn renamed(node: &Node, locals: &Map<Box<str>, usize>, renames: &Map<String, String>) -> Node {
    node.replaced(&mut |it| match (it.kind, locals.get(&it.text), renames.get(&*it.text)) {
        (Kind::Name, Some(number), _) => Some(Placeholder::Local(*number).node()),
        (Kind::Name | Kind::Member | Kind::Record, _, Some(name)) => {
            Some(Node::new(it.kind, name, it.children.iter().map(|child| renamed(child, locals, renames)).collect()))
        }
        _ => None,
    })
}

pub fn with_renames(node: &Node, renames: &Map<String, String>) -> Node {
    if renames.is_empty() { node.clone() } else { renamed(node, &Map::default(), renames) }
}

fn simplified(node: &Node) -> Node {
    if node.children.is_empty() {
        return node.clone();
    }
    let node = node.with_children(node.children.iter().map(simplified).collect());
    let (left, right) = (node.child(0), node.child(1));
    let is = |operand: &Node, digits| operand.is(Kind::Number, digits);
    match (node.kind, &*node.text) {
        (Kind::Binary, "+" | "-" | "|" | "<<") if is(right, "0") || right.is(Kind::Text, "") => left.clone(),
        (Kind::Binary, "*" | "/" | "**") if is(right, "1") => left.clone(),
        (Kind::Binary, "+") if is(left, "0") || left.is(Kind::Text, "") => right.clone(),
        (Kind::Binary, "*") if is(left, "1") => right.clone(),
        (Kind::Binary, "&&") if right.is(Kind::Bool, "true") => left.clone(),
        (Kind::Binary, "||") if right.is(Kind::Bool, "false") => left.clone(),
        (Kind::Binary, "*" | "==" | "!=") if left.is_literal() && !right.is_literal() => {
            node.with_children(vec![right.clone(), left.clone()])
        }
        (Kind::Binary, ">") => Node::binary("<", right.clone(), left.clone()),
        (Kind::Binary, ">=") => Node::binary("<=", right.clone(), left.clone()),
        (Kind::If, _) if truth(left).is_some() => node.child(if truth(left) == Some(true) { 1 } else { 2 }).clone(),
        (Kind::Assign, "+=" | "-=") if is(right, "0") => Node::default(),
        (Kind::Assign, "let" | "=") if left == right => Node::default(),
        (Kind::Assign, "let") if !right.is_empty() => node.with_children(vec![left.clone(), right.clone()]),
        (Kind::Lambda, _) => node.with_children(vec![left.clone(), without_idle_variables(right)]),
        (Kind::Block, _) => {
            let flat = node
                .children
                .iter()
                .flat_map(|it| if it.kind == Kind::Block { &it.children[..] } else { std::slice::from_ref(it) });
            let mut statements: Vec<Node> = flat.filter(|it| !it.is_empty() && !is_debug_log(it)).cloned().collect();
            statements.truncate(
                statements
                    .iter()
                    .position(|it| matches!(it.kind, Kind::Return | Kind::Throw))
                    .map_or(usize::MAX, |at| at + 1),
            );
            if statements.is_empty() { Node::default() } else { Node::new(Kind::Block, "", statements) }
        }
        _ => node,
    }
}

fn is_debug_log(statement: &Node) -> bool {
    let is_debug = matches!(statement.last_name(), "debug" | "trace" | "Debug" | "Debugf");
    LOG_MACROS.contains(&statement.last_name()) && statement.size < 6
        || (statement.kind == Kind::Call
            && is_debug
            && statement.size < 8
            && statement.child(0).names().any(|it| LOGGERS.contains(&it) || it == "console"))
}

/// Drops variables that nothing reads, and writes one that the next statement alone reads in its place.
fn without_idle_variables(body: &Node) -> Node {
    let mut uses: Map<&str, usize> = Map::default();
    body.walk().filter(|it| it.kind == Kind::Name).for_each(|it| *uses.entry(&it.text).or_default() += 1);
    let has_hidden_uses = body.walk().any(|it| it.kind == Kind::Macro);
    let mut kept: Vec<Node> = Vec::new();
    for statement in body.children.iter().rev() {
        let (target, value) = (statement.child(0), statement.child(1));
        let count = uses.get(&*target.text).filter(|_| statement.is(Kind::Assign, "let") && target.kind == Kind::Name);
        match (count, kept.last_mut()) {
            (Some(1), _) if !has_hidden_uses && !value.walk().any(|it| matches!(it.kind, Kind::Call | Kind::Await)) => {
            }
            (Some(2), Some(next)) if next.contains(target) && next.depth + value.depth < 200 => {
                *next = next.replaced(&mut |it| (it == target).then(|| value.clone()))
            }
            _ => kept.push(statement.clone()),
        }
    }
    // Rust's last expression is what the function returns.
    if let Some(last) = kept.first_mut().filter(|last| last.kind == Kind::Return) {
        *last = last.child(0).clone();
    }
    kept.reverse();
    Node::new(Kind::Block, "", kept)
}
