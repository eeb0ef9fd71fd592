//! What the uses of a variable show: that it changes in ways that evaluation does not follow, or that it is an error.

use super::{Evaluator, Kind, Node, Set};
use crate::facts::op::Op;

impl Evaluator<'_> {
    /// Notes how a function's body uses its variables, before it is run.
    pub(super) fn survey_variables(&mut self, body: &Node) {
        self.find_volatile_variables(body);
        if self.language.features().returns_errors {
            self.find_errors(body);
        }
    }

    fn find_errors(&mut self, body: &Node) {
        let is_about_errors = |call: &Node| {
            let (qualifier, name) = (call.child(0).child(0).last_name(), call.last_name());
            let form = self.vocabulary.call(qualifier, name).or(self.vocabulary.idiom(qualifier, name));
            form.is_some_and(|form| form.calls(Op::Error))
        };
        let checks = body.walk().filter(|it| match it.kind {
            Kind::Binary => it.children.iter().any(|side| side.kind == Kind::Null),
            Kind::Call => is_about_errors(it),
            _ => false,
        });
        let operands = checks.flat_map(|check| &check.children).filter(|it| it.kind == Kind::Name);
        let names: Vec<_> = operands.map(|it| it.text.clone()).collect();
        self.frames[self.frame].checked_as_errors.extend(names);
    }

    fn find_volatile_variables(&mut self, body: &Node) {
        let mut found = Vec::new();
        let mut declared = Set::default();
        for node in body.walk() {
            let target = node.child(0);
            match node.kind {
                Kind::Assign if *node.text == *"let" && target.kind == Kind::Name => {
                    // Without declarations, only an assignment in a nested block may or may not happen.
                    let is_nested = !body.children.iter().any(|statement| statement.span == node.span);
                    let is_repeated =
                        !declared.insert(&*target.text) && is_nested && self.language.features().assignment_declares;
                    let is_empty =
                        matches!(node.child(1).kind, Kind::List | Kind::Record) && node.child(1).children.is_empty();
                    let is_filled = || {
                        body.walk().any(|it| {
                            it.kind == Kind::Call
                                && !self.vocabulary.knows(it.last_name())
                                && it.rest().contains(target)
                        })
                    };
                    found.extend((is_repeated || (is_empty && is_filled())).then_some(target));
                }
                Kind::Assign if target.kind == Kind::List => {
                    found.extend(target.children.iter().filter(|_| *node.text != *"let"))
                }
                Kind::Assign
                    if *node.text == *"="
                        && target.kind == Kind::Name
                        && body.children.iter().any(|it| it.span == node.span) => {}
                Kind::Assign => found.extend(target.spine().last()),
                Kind::Unary if *node.text == *"&" => found.push(target),
                Kind::Call if target.kind == Kind::Member && is_mutator(&target.text) => {
                    found.extend(target.spine().last())
                }
                _ => {}
            }
        }
        let names: Vec<_> = found.into_iter().filter(|it| it.kind == Kind::Name).map(|it| it.text.clone()).collect();
        self.frames[self.frame].volatile.extend(names);
    }
}

fn is_mutator(method: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "push", "append", "add", "insert", "extend", "set", "put", "remove", "pop", "sort", "clear", "update",
        "delete", "write", "shift", "splice", "reverse",
    ];
    PREFIXES.iter().any(|prefix| method.to_lowercase().starts_with(prefix))
}
