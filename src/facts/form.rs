//! What a framework's call means, as an expression with holes for its receiver and arguments.

use std::sync::OnceLock;

use super::lower;
use super::op::Op;
use super::syntax::{Kind, Node};

pub struct Form {
    source: String,
    /// The name that it is the meaning of.
    name: String,
    /// Parsed on first use: a run meets few of the forms that there are.
    parsed: OnceLock<Node>,
}

/// A part of a call that a form refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hole<'a> {
    /// `$`
    Receiver,
    /// `$0`, `$1`
    Position(usize),
    /// `$all`: the arguments as a list.
    All,
    /// `$matcher`: the name that was called.
    Matcher,
    /// `$name`: a named argument.
    Named(&'a str),
}

impl<'a> Hole<'a> {
    fn of(node: &'a Node) -> Option<Self> {
        let name = node.text.strip_prefix('$').filter(|_| node.kind == Kind::Name)?;
        Some(match name {
            "" => Self::Receiver,
            "all" => Self::All,
            "matcher" => Self::Matcher,
            _ => name.parse().map_or(Self::Named(name), Self::Position),
        })
    }
}

/// A form's tree, in which each function that it names has become an operation.
pub fn parse_form(source: &str) -> Result<Node, String> {
    let parsed = lower::form(source).ok_or("it is not an expression")?;
    let mut unknown = None;
    let form = parsed.replaced(&mut |node| {
        if node.kind != Kind::Name || Hole::of(node).is_some() {
            return None;
        }
        let op = Op::IN_FORMS.iter().find(|op| *op.name() == *node.text);
        if op.is_none() {
            let known: Vec<&str> = Op::IN_FORMS.iter().map(|op| op.name()).collect();
            unknown = Some(format!("`{}` is not one of {}", node.text, known.join(", ")));
        }
        op.map(|op| op.node())
    });
    unknown.map_or(Ok(form), Err)
}

impl Form {
    pub(super) fn new(name: &str, source: &str) -> Self {
        Self { name: name.to_owned(), source: source.to_owned(), parsed: OnceLock::new() }
    }

    fn tree(&self) -> &Node {
        self.parsed.get_or_init(|| parse_form(&self.source).unwrap_or_default())
    }

    pub fn calls(&self, op: Op) -> bool {
        self.tree().walk().any(|node| node.is_op(op))
    }

    pub fn uses(&self, hole: Hole<'_>) -> bool {
        self.tree().walk().any(|node| Hole::of(node) == Some(hole))
    }

    /// Whether it means the same whatever it is given.
    pub fn is_constant(&self) -> bool {
        self.tree().walk().all(|node| Hole::of(node).is_none())
    }

    /// Whether it asks something of its receiver, as `calls($)` and `$.success` do.
    pub fn inspects_receiver(&self) -> bool {
        let lookups = self.tree().walk().filter(|node| matches!(node.kind, Kind::Call | Kind::Member));
        lookups.filter_map(|node| node.children.last()).any(|operand| Hole::of(operand) == Some(Hole::Receiver))
    }

    /// Whether a call of it makes a claim.
    pub fn asserts(&self) -> bool {
        let effects = [Op::Nothing, Op::Mock, Op::Stub, Op::Skip, Op::Invert, Op::Exit, Op::Swallow];
        !effects.into_iter().any(|op| self.calls(op))
    }

    pub fn mocks_first_argument(&self) -> bool {
        self.tree().walk().any(|node| node.is_op(Op::Mock) && Hole::of(node.child(1)) == Some(Hole::Position(0)))
    }

    /// The form with its holes filled. One that has no value is left empty.
    pub fn apply(&self, receiver: &Node, arguments: &[Node]) -> Node {
        let positional = || arguments.iter().filter(|argument| argument.kind != Kind::Pair);
        let named = |key: &str| {
            arguments.iter().find(|it| it.kind == Kind::Pair && *it.child(0).text == *key).map(|it| it.child(1))
        };
        fill(self.tree(), &|hole| match hole {
            Hole::Receiver => receiver.clone(),
            Hole::All => Node::list(arguments.to_vec()),
            Hole::Matcher => Node::text(&self.name),
            Hole::Position(position) => positional().nth(position).cloned().unwrap_or_default(),
            Hole::Named(key) => named(key).cloned().unwrap_or_default(),
        })
    }
}

fn fill(form: &Node, value_of: &dyn Fn(Hole<'_>) -> Node) -> Node {
    if let Some(hole) = Hole::of(form) {
        return value_of(hole);
    }
    let children: Vec<Node> = form.children.iter().map(|child| fill(child, value_of)).collect();
    match children.as_slice() {
        [first, second] if form.is(Kind::Binary, "??") => (if first.is_empty() { second } else { first }).clone(),
        [test, then, otherwise] if form.kind == Kind::If => (if test.is_empty() { otherwise } else { then }).clone(),
        _ => super::eval::fold(&Node::new(form.kind, &form.text, children)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_that_names_an_unknown_function_is_refused() {
        assert!(parse_form("equals($0, $1)").unwrap_err().starts_with("`equals` is not one of"));
    }

    #[test]
    fn a_word_in_a_text_is_neither_a_call_nor_a_hole() {
        let form = Form::new("check", "$1 == 'throws $0'");
        assert!(!form.calls(Op::Throws) && !form.uses(Hole::Position(0)) && form.uses(Hole::Position(1)));
    }
}
