//! Matchers that are values, as in `assertThat(a, greaterThan(1))` and `Expect(a).To(Equal(1))`.

use super::{Evaluator, Kind, Node};
use crate::facts::op::Op;

impl Evaluator<'_> {
    /// A condition in which each such matcher is replaced by what it says.
    pub(super) fn spelled_out(&self, condition: &Node) -> Node {
        let (subject, given) = (condition.child(1), condition.child(2));
        let each = |operator: &str| {
            let matchers = if given.kind == Kind::List && given.alias.is_none() {
                &given.children[..]
            } else {
                std::slice::from_ref(given)
            };
            let conditions: Vec<Node> = matchers.iter().map(|matcher| self.meeting(subject, matcher)).collect();
            Node::joined(operator, &conditions).unwrap_or(Node::bool(true))
        };
        match (condition.kind, condition.op()) {
            (Kind::Unary | Kind::Binary, _) if matches!(&*condition.text, "!" | "&&" | "||") => {
                condition.with_children(condition.children.iter().map(|part| self.spelled_out(part)).collect())
            }
            (Kind::Call, Some(Op::Meets)) => each("&&"),
            (Kind::Call, Some(Op::MeetsAny)) => each("||"),
            (Kind::Call, Some(Op::Compare)) if given.is(Kind::Text, "~") => {
                Op::Near.of([subject, condition.child(3), condition.child(4)].map(Node::clone))
            }
            (Kind::Call, Some(Op::Compare)) => Node::binary(&given.text, subject.clone(), condition.child(3).clone()),
            _ => condition.clone(),
        }
    }

    /// A value that is no known matcher is one that the subject must equal.
    fn meeting(&self, subject: &Node, matcher: &Node) -> Node {
        let is_named = matches!(matcher.kind, Kind::Call | Kind::Name) && !matcher.is_synthetic();
        match self.vocabulary.predicate(matcher.last_name()).filter(|_| is_named) {
            Some(form) => {
                let condition = self.spelled_out(&form.apply(subject, matcher.rest()));
                crate::facts::vocabulary::on_terms(condition, &self.vocabulary.terms(matcher.rest()))
            }
            None => Node::binary("==", subject.clone(), matcher.clone()),
        }
    }
}
