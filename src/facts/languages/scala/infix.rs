//! Scala's infix sentences, such as `total should not be 0` and `it should "add" in { … }`, as ordinary calls.

use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::op::Op;
use crate::facts::syntax::{Kind, Node};

const SUITE_WORDS: &[&str] = &["should", "must", "can", "when", "which", "-"];

impl Lowerer<'_> {
    pub(super) fn scala_infix(&mut self, node: Syntax<'_>) -> Node {
        let word = self.field_text(node, "operator");
        let block = node.child_by_field_name("right").filter(|it| matches!(it.kind(), "block" | "colon_argument"));
        let left = self.field(node, "left");
        let right = match block {
            Some(block) => self.scala_function(block),
            None => self.field(node, "right"),
        };
        let is_titled = left.spine().chain(left.rest()).any(|it| matches!(it.kind, Kind::Text | Kind::Template));
        match word {
            "in" | "ignore" | "is" if is_titled => self.scala_test(word, &left, right, node),
            _ if block.is_some() && left.kind == Kind::Text && SUITE_WORDS.contains(&word) => {
                self.call(Node::name("describe"), vec![left, right], node)
            }
            "+-" => Op::Approx.of([left, right]).at(self.span(node)),
            "->" => self.make(Kind::Pair, "", vec![left, right], node),
            _ if !word.starts_with(char::is_alphabetic) => self.make(Kind::Binary, word, vec![left, right], node),
            _ => {
                let sentence = self.call(Node::new(Kind::Member, word, vec![left]), vec![right], node);
                let goes_on = node.parent().is_some_and(|it| it.kind() == "infix_expression");
                (!goes_on).then(|| assertion(&sentence)).flatten().map_or(sentence, |it| it.at(self.span(node)))
            }
        }
    }

    fn scala_test(&self, word: &str, title: &Node, body: Node, at: Syntax<'_>) -> Node {
        let is_ignored = word != "in" || title.spine().any(|it| it.is(Kind::Name, "ignore"));
        let text = title.walk().filter(|it| it.kind == Kind::Text).last().cloned().unwrap_or_default();
        let body = if body.kind == Kind::Lambda { body } else { self.lambda(Vec::new(), body, at) };
        self.call(Node::name(if is_ignored { "ignore" } else { "test" }), vec![text, body], at)
    }
}

/// `assertThat(subject).not.matcher(argument)`, for a sentence with `should` or `must` in it.
fn assertion(sentence: &Node) -> Option<Node> {
    let is_verb = |call: &Node| ["should", "must"].iter().any(|it| call.last_name().starts_with(it));
    let mut clauses: Vec<&Node> = sentence.spine().filter(|it| it.kind == Kind::Call).collect();
    clauses.truncate(clauses.iter().position(|it| is_verb(it))? + 1);
    let subject = clauses.last()?.child(0).child(0);
    let (mut words, mut arguments) = (Vec::<String>::new(), Vec::new());
    for clause in clauses.iter().rev() {
        let (word, operand) =
            (clause.last_name().trim_start_matches("should").trim_start_matches("must"), clause.child(1));
        let mut letters = word.chars();
        words.extend(letters.next().map(|first| first.to_lowercase().chain(letters).collect()));
        let takes_a_matcher = is_verb(clause) && matches!(word, "" | "Not");
        arguments = match operand.kind {
            Kind::Name | Kind::Call if takes_a_matcher => {
                words.push(operand.last_name().to_owned());
                operand.rest().to_vec()
            }
            Kind::Binary if takes_a_matcher => {
                words.push(bound_named(&operand.text).to_owned());
                vec![operand.child(1).clone()]
            }
            _ => vec![operand.clone()],
        };
    }
    let mut matcher = words.last()?.clone();
    match arguments.as_slice() {
        [kind] if matcher == "be" && matches!(kind.last_name(), "a" | "an") && kind.kind == Kind::Call => {
            (matcher, arguments) = ("isInstanceOf".to_owned(), kind.rest().to_vec());
        }
        [state]
            if matcher == "be"
                && state.kind == Kind::Name
                && matches!(&*state.text, "empty" | "defined" | "sorted") =>
        {
            (matcher, arguments) = (state.text.to_string(), Vec::new());
        }
        _ => {}
    }
    let expects_none = subject.is(Kind::Name, "noException");
    let opened = Node::call("assertThat", [if expects_none { Node::leaf(Kind::Null, "") } else { subject.clone() }]);
    let is_negated = expects_none || words.iter().any(|it| it == "not");
    let chain = if is_negated { Node::new(Kind::Member, "not", vec![opened]) } else { opened };
    Some(Node::new(Kind::Call, "", [vec![Node::new(Kind::Member, &matcher, vec![chain])], arguments].concat()))
}

fn bound_named(operator: &str) -> &str {
    match operator {
        ">" => "above",
        ">=" => "atLeast",
        "<" => "below",
        "<=" => "atMost",
        other => other,
    }
}
