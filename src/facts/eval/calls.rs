//! Evaluating a call: an assertion, a helper, an idiom, or code under test.

use super::functions::is_named_like_a_check;
use super::values::is_error_name;
use super::{Evaluator, Extent, Kind, Language, Node, Place, Silence};
use crate::facts::discover::as_condition;
use crate::facts::form::{Form, Hole};
use crate::facts::op::{Op, Placeholder};

/// Adapters that do nothing until something consumes them.
const LAZY: &[&str] = &["map", "filter", "inspect", "peek", "filter_map", "flat_map"];
const PRINTS: &[&str] = &["print", "println", "printf", "Println", "Printf", "log", "debug"];

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Node) -> Node {
        let (callee, name) = (call.child(0), call.child(0).last_name());
        if callee.is_synthetic() {
            let effect = call.with_children(self.values(&call.children));
            if call.is_op(Op::Assert) {
                self.perform(effect.child(1), call);
            }
            return effect;
        }
        if self.language == Language::Rust && matches!(name, "cfg" | "cfg!") {
            // A model checker's build is not the one that is judged.
            let condition = as_condition(call.child(1))
                .replaced(&mut |it| it.is_placeholder(Placeholder::BuildFlag("loom")).then(|| Node::bool(false)));
            return self.value(&condition);
        }
        let is_shadowed = callee.kind == Kind::Name && self.is_local(name.trim_end_matches('!')) && name != "assert";
        if !is_shadowed && self.assert_chain(call) {
            return Node::default();
        }
        let (qualifier, name) = self.spelling(callee);
        let vocabulary = self.vocabulary.clone();
        if let Some(form) = vocabulary.call(&qualifier, &name).filter(|_| !is_shadowed && self.is_framework(callee)) {
            return self.known_call(form, call, &Node::default());
        }
        let (function, receiver) = self.callee(callee, call.rest().len());
        let mut arguments = if name == "matches!" {
            let subject = self.value(call.child(1));
            vec![subject.clone(), self.pattern(call.child(2), &subject)]
        } else {
            self.awaiting(self.is_awaiting && function.kind != Kind::Closure, |this| this.values(call.rest()))
        };
        if let Some(helper) = self.callable_of(&function).map(|it| it.name.clone()) {
            self.store_callbacks(&arguments);
            return self.call_helper(&helper, &function, receiver.as_ref(), &arguments, call);
        }
        let fits = |form: &&Form| {
            form.uses(Hole::All)
                || form.uses(Hole::Position(0))
                || form.is_constant()
                || arguments.is_empty()
                || name == "expect"
        };
        if name == "macro"
            && let Some(given) = arguments.first()
        {
            return given.entry("exec").unwrap_or(given).clone();
        }
        let takes_callback = arguments.iter().any(|it| it.kind == Kind::Closure);
        if let Some(form) = vocabulary.idiom(&qualifier, &name).filter(fits).filter(|_| !takes_callback) {
            let receiver = receiver.unwrap_or_default();
            if matches!(&*name, "unwrap" | "expect") && call.span == self.statement.0.span {
                self.perform(&Op::Throws.of([receiver.clone()]).negated(), call);
            }
            return form.apply(&receiver, &arguments);
        }
        if let Some(stubbed) =
            receiver.as_ref().filter(|it| it.is_call_to("when") && it.child(0).child(0).last_name().starts_with("do"))
        {
            self.mock(stubbed.child(1).clone(), &name);
        }
        let is_check = name.trim_start_matches('_').starts_with("assert") && name != "assert" && !arguments.is_empty();
        if is_check && (call.span == self.statement.0.span || self.is_awaiting) {
            self.run_callbacks(&function, &mut arguments, &name);
            let rest = Node::list(arguments.iter().skip(1).cloned().collect());
            self.perform(&Op::Custom.of([arguments[0].clone(), rest, Node::text(&name)]), call);
            return Node::default();
        }
        if self.language == Language::Go
            && name == "append"
            && arguments.first().is_some_and(|it| it.kind == Kind::List)
        {
            return Node::list([&arguments[0].children[..], &arguments[1..]].concat());
        }
        self.unknown_call(call, function, arguments)
    }

    /// What precedes a callee's name, and the name, as a vocabulary would spell them.
    pub(super) fn spelling(&self, callee: &Node) -> (String, String) {
        let file = &self.here().file;
        let module_name = |module: &str| {
            let module = module.trim_start_matches("node:").trim_end_matches("/strict");
            module.rsplit(['/', '.', ':']).next().unwrap_or_default().to_owned()
        };
        if callee.kind == Kind::Member {
            let qualifier = callee.child(0).last_name();
            let imported = file.import(qualifier).filter(|_| callee.child(0).kind == Kind::Name);
            let qualifier = match imported {
                Some(import) if self.language == Language::Python || import.module.contains("assert") => {
                    import.name.clone().unwrap_or_else(|| module_name(&import.module))
                }
                _ if qualifier.is_empty() => "?".to_owned(),
                _ => qualifier.to_owned(),
            };
            return (qualifier, callee.text.to_string());
        }
        match file.import(&callee.text).and_then(|import| Some((module_name(&import.module), import.name.clone()?))) {
            Some((module, name))
                if self.vocabulary.call(&module, &name).or(self.vocabulary.idiom(&module, &name)).is_some() =>
            {
                (module, name)
            }
            Some((_, name)) => (String::new(), name),
            None => (String::new(), callee.text.to_string()),
        }
    }

    /// Go's short receivers, such as `s` and `b`, are as often the code under test.
    fn is_framework(&self, callee: &Node) -> bool {
        let held = self.here().locals.get(callee.child(0).last_name()).filter(|_| self.language == Language::Go);
        held.is_none_or(|value| {
            value.kind == Kind::Name || value.names().any(|it| matches!(it, "assert" | "require" | "is" | "T"))
        })
    }

    /// `body` is the last thing done inside a `with`, for a form that wraps it.
    pub(super) fn known_call(&mut self, form: &Form, call: &Node, body: &Node) -> Node {
        let callee = call.child(0);
        let receiver = if form.inspects_receiver() { self.value(callee.child(0)) } else { Node::default() };
        let mut written = call.rest();
        let is_handle = |it: &Node| {
            matches!(it.last_name(), "t" | "T" | "tb" | "b" | "tt" | "st" | "c" | "ct") && written.len() > 1
        };
        let is_message = |it: &Node| {
            it.walk().take(4).any(|it| it.kind == Kind::Text) && matches!(it.kind, Kind::Text | Kind::Binary)
        };
        let drops_first = match (self.language, written.first()) {
            (Language::Go, Some(first)) => is_handle(first),
            (Language::Java, Some(first)) => {
                let is_junit4 = self
                    .here()
                    .file
                    .imports
                    .iter()
                    .any(|it| it.module.starts_with("org.junit.As") || it.module.starts_with("junit."));
                is_junit4 && is_message(first) && written.len() > 1 + usize::from(form.uses(Hole::Position(1)))
            }
            _ => false,
        };
        written = &written[usize::from(drops_first)..];
        if form.calls(Op::Fail) {
            written = &[];
        }
        let mut arguments = self.values(written);
        if form.calls(Op::Throws) || form.calls(Op::Nothing) {
            self.run_callbacks(&Node::default(), &mut arguments, "");
        }
        if !body.is_empty() {
            arguments.push(Node::new(Kind::Pair, "", vec![Node::text("body"), body.clone()]));
        }
        if form.mocks_first_argument()
            && let (Some(first), Some(target)) = (arguments.first_mut(), written.first())
        {
            *first = self.mocked_module(target).unwrap_or(first.clone());
        }
        let mut effect = form.apply(&receiver, &arguments);
        // Chai's third argument is the error's message, where Node's is one for the reader.
        if effect.is_op(Op::Throws)
            && arguments.len() == 3
            && self.here().file.imports.iter().any(|it| it.module == "chai")
        {
            effect = Op::Throws.of(arguments.clone());
        }
        self.perform(&effect, call);
        match effect.op() {
            Some(Op::Throws) => Op::Error.of([effect.child(1).clone()]),
            Some(Op::Mock) => Op::Double.of([effect.child(1).clone(), effect.child(2).clone()]),
            Some(Op::Stub) => receiver,
            _ => Node::default(),
        }
    }

    /// What is called, and on what.
    fn callee(&mut self, callee: &Node, argument_count: usize) -> (Node, Option<Node>) {
        if callee.kind == Kind::Name && !self.here().locals.contains_key(&callee.text) {
            let name = callee.text.trim_end_matches('!');
            let function = self.overload(name, Some(argument_count)).unwrap_or_else(|| self.look_up(name));
            return (
                if function.kind == Kind::Name && name != &*callee.text { callee.clone() } else { function },
                None,
            );
        }
        if callee.kind != Kind::Member {
            return (self.value(callee), None);
        }
        if let Some(function) = self.module_member(callee) {
            return (function, None);
        }
        let receiver = self.value(callee.child(0));
        let is_own = matches!(&*receiver.text, "self" | "this" | "cls") || receiver.kind == Kind::Record;
        let own = is_own.then(|| self.field_of(&receiver, &callee.text)).filter(|it| it.kind == Kind::Closure);
        let method = own.or_else(|| self.helper_method(&receiver, &callee.text));
        (method.unwrap_or_else(|| callee.with_children(vec![receiver.clone()])), Some(receiver))
    }

    /// A helper that makes a value checks only its own work, unless its name says otherwise.
    fn call_helper(
        &mut self,
        name: &str,
        function: &Node,
        receiver: Option<&Node>,
        arguments: &[Node],
        call: &Node,
    ) -> Node {
        let is_statement = call.span == self.statement.0.span
            || self.is_awaiting
            || self.language == Language::Rust && self.statement.0.span.end <= call.span.end + 7;
        let is_for_value = !is_statement && !name.is_empty() && !is_named_like_a_check(name);
        let sets_up = [
            "setup", "set_up", "create", "make", "new", "write", "init", "start", "wait", "must", "add", "seed",
            "prepare", "clean",
        ]
        .iter()
        .any(|word| name.trim_start_matches('_').to_lowercase().starts_with(word));
        let was_setting_up = self.is_setting_up;
        self.is_setting_up |= is_for_value || sets_up;
        let value = self.invoke(function, receiver, arguments);
        self.is_setting_up = was_setting_up;
        value.unwrap_or_else(|| if is_statement { Node::default() } else { Node::call(name, arguments.to_vec()) })
    }

    fn unknown_call(&mut self, call: &Node, function: Node, mut arguments: Vec<Node>) -> Node {
        let (name, receiver) = (call.last_name(), function.child(0));
        if matches!(name, "forEach" | "for_each")
            && let Some(body) = arguments.first().filter(|it| it.kind == Kind::Closure)
        {
            let rows = self.rows_of(receiver, "");
            self.unroll(rows, |this, row| drop(this.invoke(body, None, &[row])));
            return Node::default();
        }
        let statement = self.statement.0.clone();
        let is_last = call.span.end + 1 >= statement.span.end;
        let has_callback = arguments.iter().any(|it| it.kind == Kind::Closure);
        let place = self.place(call);
        self.within(Extent::Block, |this| {
            if has_callback && name == "catch_unwind" && this.is_discarded(call) {
                this.mute(Silence::Swallowed, Node::bool(true), place, Extent::Block);
            } else if has_callback
                && is_last
                && LAZY.contains(&name)
                && this.language != Language::JavaScript
                && this.is_discarded(call)
            {
                this.mute(Silence::Guarded, Node::bool(true), place, Extent::Block);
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

    fn is_discarded(&self, call: &Node) -> bool {
        let Place { file, span } = &self.statement.0;
        let before = file.source.get(span.start as usize..call.span.start as usize).unwrap_or("?");
        call.span.end + 1 >= span.end && (before.is_empty() || before.starts_with("let _"))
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
            let is_callback = is_error_name(&parameters.child(0).child(0).text) || matches!(name, "then" | "catch");
            let passed = |(position, parameter): (usize, &Node)| match position {
                0 if name == "catch" || (is_callback && name != "then") => Op::Error.of([result.clone()]),
                0 | 1 if is_callback => result.clone(),
                _ if is_callback => Node::new(Kind::Index, "", vec![result.clone(), Node::number(position as f64)]),
                _ if matches!(&*parameter.child(0).text, "t" | "st" | "tt" | "b" | "done") => Node::default(),
                _ => Placeholder::Argument(position).node(),
            };
            let passed: Vec<Node> = parameters.children.iter().enumerate().map(passed).collect();
            let is_subtest = matches!(name, "Run" | "test" | "it" | "subTest");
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
