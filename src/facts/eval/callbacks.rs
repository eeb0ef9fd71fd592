//! Calls of code that is not entered, and the callbacks that it is given.

use super::values::is_error_name;
use super::{Evaluator, Extent, Kind, Node, Silence};
use crate::facts::op::{Op, Placeholder};
use crate::facts::vocabulary::Word;

/// Adapters that do nothing until something consumes them.
const LAZY: &[&str] = &["map", "filter", "inspect", "peek", "filter_map", "flat_map"];
const PRINTS: &[&str] = &["print", "println", "printf", "Println", "Printf", "log", "debug"];

impl Evaluator<'_> {
    pub(super) fn unknown_call(&mut self, call: &Node, function: Node, mut arguments: Vec<Node>) -> Node {
        let (name, receiver) = (call.last_name(), function.child(0));
        if matches!(name, "forEach" | "for_each")
            && let Some(body) = arguments.first().filter(|it| it.kind == Kind::Closure)
        {
            let rows = self.rows_of(receiver, "");
            self.unroll(rows, |this, row| drop(this.invoke(body, None, &[row])));
            return Node::default();
        }
        let statement = self.statement.0.clone();

        let has_callback = arguments.iter().any(|it| it.kind == Kind::Closure);
        let place = self.place(call);
        self.within(Extent::Block, |this| {
            if has_callback && name == "catch_unwind" && this.is_discarded(call) {
                this.mute(Silence::Swallowed, Node::bool(true), place, Extent::Block);
            } else if has_callback
                && LAZY.contains(&name)
                && this.language.features().has_lazy_iterators
                && this.is_discarded(call)
            {
                this.mute(Silence::Guarded, Node::bool(true), place, Extent::Block);
            } else if this.loses_failures(call, &arguments) {
                // Not certain, since a thread that dies often makes its test hang or fail later.
                this.mute(Silence::Unawaited, Node::name("detached"), place, Extent::Block);
                let named = arguments.iter().filter(|it| it.kind == Kind::Pair && it.child(1).kind == Kind::Closure);
                named.for_each(|it| drop(this.invoke(it.child(1), None, &[])));
            } else if has_callback {
                this.mute_by_options(name, &arguments, call);
            }
            this.run_callbacks(&function, &mut arguments, name);
        });
        match name {
            "then" | "finally" | "catch" if has_callback => {
                arguments.first().filter(|_| name == "then").unwrap_or(receiver).clone()
            }
            "Run" | "test" | "step" | "subTest" if has_callback => Node::default(),
            _ if PRINTS.contains(&name) && call.span == statement.span => Node::default(),
            _ => call.with_children([vec![function], arguments].concat()),
        }
    }

    /// Whether a call runs a function in a thread, or in a task whose result is thrown away.
    fn loses_failures(&self, call: &Node, arguments: &[Node]) -> bool {
        let is = |word| self.vocabulary.is(word, call.last_name());
        arguments.iter().any(|it| it.has_closure) && (is(Word::Thread) || is(Word::Task) && self.is_discarded(call))
    }

    /// A leading underscore is how the language itself says that a variable is not used.
    fn is_discarded(&self, call: &Node) -> bool {
        let statement = &self.statement.1;
        let is_unused = statement.is(Kind::Assign, "let") && statement.child(0).text.starts_with('_');
        call == if is_unused { statement.child(1) } else { statement }
    }

    /// A subtest's options, such as `{ skip: true }`, and modifiers, such as `t.test.skip`.
    fn mute_by_options(&mut self, name: &str, arguments: &[Node], call: &Node) {
        let options = arguments
            .iter()
            .filter(|it| it.kind == Kind::Record && matches!(name, "test" | "it"))
            .flat_map(|it| &it.children);
        let mut marks: Vec<Node> =
            options.map(|option| Node::call(&option.child(0).text, [option.child(1).clone()])).collect();
        marks.extend(
            (name == "skip" && matches!(call.child(0).child(0).last_name(), "test" | "it" | "step"))
                .then(|| Node::call(name, [])),
        );
        for mark in marks.iter().filter(|mark| matches!(mark.last_name(), "skip" | "todo")) {
            let condition = mark.children.get(1).cloned().unwrap_or(Node::bool(true));
            self.mute(Silence::Skipped, condition, self.place(call), Extent::Block);
        }
    }

    /// Runs the functions among a call's arguments, and puts what each gives in its place.
    pub(super) fn run_callbacks(&mut self, function: &Node, arguments: &mut [Node], name: &str) {
        let plain = arguments.iter().filter(|it| it.kind != Kind::Closure).cloned();
        let result = match name {
            "then" | "catch" => function.child(0).clone(),
            _ => Node::new(Kind::Call, "", std::iter::once(function.clone()).chain(plain).collect()),
        };
        for argument in arguments.iter_mut().filter(|it| it.kind == Kind::Closure) {
            let Some(parameters) = self.callable_of(argument).map(|it| it.function.child(0).clone()) else { continue };
            let is_subtest = matches!(name, "Run" | "test" | "it" | "subTest");
            let is_callback = is_error_name(&parameters.child(0).child(0).text) || matches!(name, "then" | "catch");
            let passed = |position: usize| match position {
                0 if name == "catch" || (is_callback && name != "then") => Op::Error.of([result.clone()]),
                0 | 1 if is_callback => result.clone(),
                _ if is_callback => Node::new(Kind::Index, "", vec![result.clone(), Node::number(position as f64)]),
                0 if is_subtest => Node::default(),
                _ => Placeholder::Argument(position).node(),
            };
            let passed: Vec<Node> = (0..parameters.children.len()).map(passed).collect();

            let trail = self.trail;
            let value = self.within(if is_subtest { Extent::Test } else { Extent::Block }, |this| {
                if is_subtest {
                    this.run_or_note(|this| drop(this.invoke(argument, None, &passed)));
                    None
                } else {
                    this.invoke(argument, None, &passed)
                }
            });
            self.trail = if is_subtest { trail } else { self.trail };
            *argument = value.unwrap_or_else(|| Node::leaf(Kind::Other, "function"));
        }
    }
}
