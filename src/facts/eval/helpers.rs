//! Whether a helper's assertions are what a test is for, or only guard its set-up.
//!
//! The helper's name has no say in it. What counts is how it is called and what it claims.

use super::{Claim, Evaluator, Kind, Node};
use crate::facts::op::Op;

impl Evaluator<'_> {
    pub(super) fn call_helper(
        &mut self,
        name: &str,
        function: &Node,
        receiver: Option<&Node>,
        arguments: &[Node],
        call: &Node,
    ) -> Node {
        let is_statement = self.is_statement(call);
        let is_for_value = !is_statement && !name.is_empty() && self.gives_value(function);
        let (was_setting_up, from) = (self.is_setting_up, self.found.assertions.len());
        self.is_setting_up |= is_for_value;
        let value = self.invoke(function, receiver, arguments);
        self.is_setting_up = was_setting_up;
        if !was_setting_up && !name.is_empty() {
            self.sort_assertions(from, is_for_value, arguments);
        }
        // A collection that the helper fills in ways that were not followed is known only by how it was made.
        let is_filled = |it: &Node| it.is_op(Op::Changed) && it.child(1).size == 1 && !arguments.is_empty();
        let value = value.filter(|it| !is_filled(it));
        let is_unused = is_statement || self.is_awaiting;
        value.unwrap_or_else(|| if is_unused { Node::default() } else { Node::call(name, arguments.to_vec()) })
    }

    /// Whether the current statement does nothing with a call but wait for it and pass its failure on.
    fn is_statement(&self, call: &Node) -> bool {
        let mut layers = std::iter::successors(Some(&self.statement.1), |node| match node.kind {
            Kind::Await | Kind::Return => Some(node.child(0)),
            Kind::Unary if *node.text == *"?" => Some(node.child(0)),
            Kind::Call if matches!(node.last_name(), "unwrap" | "expect") => Some(node.child(0).child(0)),
            _ => None,
        });
        layers.any(|it| it == call || it.kind == Kind::Macro && call.is_call_to(&it.text))
    }

    fn gives_value(&self, function: &Node) -> bool {
        let returns = |it: &Node| it.kind == Kind::Return && !it.child(0).is_empty() || it.is(Kind::Other, "yield");
        self.language.features().returns_last_expression
            || self.callable_of(function).is_some_and(|it| it.function.walk().any(returns))
    }

    /// Sorts the assertions that a helper has just made into checks and guards.
    fn sort_assertions(&mut self, from: usize, is_for_value: bool, arguments: &[Node]) {
        let given: Vec<&Node> =
            arguments.iter().map(|it| if it.kind == Kind::Pair { it.child(1) } else { it }).collect();
        let made = &mut self.found.assertions[from..];
        let only_runs_code = made.iter().all(|it| it.claim.says_it_succeeds() && !examines(&it.claim, &given));
        if !is_for_value && !only_runs_code {
            return;
        }
        for (index, assertion) in (from..).zip(made) {
            let claim = &assertion.claim;
            let is_check = !claim.says_it_succeeds() && (examines(claim, &given) || expects(claim, &given));
            assertion.is_incidental = !is_check;
            self.guards.extend((!is_check).then_some(index));
        }
    }

    /// Set-up comes before what it sets up, so a guard that no check follows is a check itself.
    pub(super) fn promote_last_guards(&mut self, from: usize) {
        let assertions = &mut self.found.assertions;
        let last_check = assertions[from..].iter().rposition(|it| !it.is_incidental);
        let unfollowed = from + last_check.map_or(0, |at| at + 1);
        for index in self.guards.extract_if(.., |index| *index >= from).filter(|&index| index >= unfollowed) {
            assertions[index].is_incidental = false;
        }
    }
}

/// The claim is about something that the caller handed over, or about a part of it.
fn examines(claim: &Claim, given: &[&Node]) -> bool {
    let is_given = |part: &Node| given.iter().any(|it| *it == part || it.is_op(Op::Error) && it.child(1) == part);
    // What lies behind a call is the helper's own work.
    let is_own_work = |part: &Node| part.kind == Kind::Call && !part.is_synthetic();
    claim.subject.spine().find(|part| is_given(part) || is_own_work(part)).is_some_and(is_given)
}

/// The caller said what to expect.
fn expects(claim: &Claim, given: &[&Node]) -> bool {
    given.iter().any(|it| !it.is_empty() && claim.expected.contains(it))
}
