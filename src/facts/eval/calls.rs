//! Evaluating a call: an assertion, a helper, an idiom, or code under test.

use super::values::TEST_HANDLE;
use super::{Evaluator, Kind, Node};
use crate::facts::Origin;
use crate::facts::form::{Form, Hole};
use crate::facts::op::Op;
use crate::facts::vocabulary::on_terms;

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
        if let Some(condition) = self.language.conventions().build_condition(call) {
            return self.value(&condition);
        }
        let is_shadowed = callee.kind == Kind::Name && self.is_local(name.trim_end_matches('!')) && name != "assert";
        if let Some(subject) = self.assert_chainer(call).or_else(|| self.assert_response(call)) {
            return subject;
        }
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
                || matches!(&*name, "expect" | "expect_err" | "ok_or")
        };
        if name == "macro"
            && let Some(given) = arguments.first()
        {
            return given.entry("exec").unwrap_or(given).clone();
        }
        // `Ok(())` holds no value, and says only that something succeeds.
        if name == "Ok" && call.child(1).kind == Kind::List && call.child(1).children.is_empty() {
            return call.clone();
        }
        let takes_callback = arguments.iter().any(|it| it.kind == Kind::Closure);
        if let Some(form) = vocabulary.idiom(&qualifier, &name).filter(fits).filter(|_| !takes_callback) {
            let receiver = receiver.unwrap_or_default();
            if matches!(&*name, "unwrap_err" | "expect_err") && call.span == self.statement.0.span {
                self.perform(&Op::Throws.of([receiver.clone()]), call);
            }
            if matches!(&*name, "unwrap" | "expect") {
                self.found.unwrapped.push(receiver.clone());
                if call.span == self.statement.0.span {
                    self.perform(&Op::Throws.of([receiver.clone()]).negated(), call);
                }
            }
            return on_terms(
                form.apply(&receiver, &arguments),
                &vocabulary.terms(arguments.get(2..).unwrap_or_default()),
            );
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
        if let Some(value) = self.language.conventions().built_in(&name, &arguments) {
            return value;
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
                Some(import) if self.language.features().imports_are_qualified || import.module.contains("assert") => {
                    import.name.clone().unwrap_or_else(|| module_name(&import.module))
                }
                Some(import)
                    if import.name.is_none()
                        && self.vocabulary.call(&module_name(&import.module), &callee.text).is_some() =>
                {
                    module_name(&import.module)
                }
                Some(_) if self.vocabulary.openers.contains(&self.outside_name(qualifier)) => {
                    self.outside_name(qualifier)
                }
                _ if self.is_bound_to_test(callee.child(0)) => "assert".to_owned(),
                _ if self.is_test_handle(callee.child(0)) => TEST_HANDLE.to_owned(),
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

    /// What an imported name is called in the library that it comes from, through any file that passes it on.
    pub(super) fn outside_name(&self, name: &str) -> String {
        let file = &self.here().file;
        match file.import(name).map(|_| self.sources.origin(self.side, file, name)) {
            Some(Origin::External(_, Some(own))) => own,
            _ => name.to_owned(),
        }
    }

    /// A variable that holds assertions which were made for this test, as by testify's `require.New(t)`.
    fn is_bound_to_test(&self, name: &Node) -> bool {
        let held = self.here().locals.get(&name.text).filter(|_| name.kind == Kind::Name);
        let is_from_library = |call: &Node| {
            let package = self.here().file.import(call.child(0).child(0).last_name());
            package.is_some_and(|it| {
                self.vocabulary.call(it.module.rsplit('/').next().unwrap_or_default(), "Equal").is_some()
            })
        };
        held.is_some_and(|it| it.is_call_to("New") && it.rest() == [Node::name(TEST_HANDLE)] && is_from_library(it))
    }

    fn is_test_handle(&self, name: &Node) -> bool {
        name.kind == Kind::Name && self.here().locals.get(&name.text).is_some_and(|it| it.is(Kind::Name, TEST_HANDLE))
    }

    /// A variable that is spelled like a framework's handle may hold something else.
    fn is_framework(&self, callee: &Node) -> bool {
        let held = self.here().locals.get(callee.child(0).last_name());
        self.is_bound_to_test(callee.child(0))
            || held.is_none_or(|value| self.language.conventions().may_be_test_handle(value))
    }

    /// `body` is the last thing done inside a `with`, for a form that wraps it.
    pub(super) fn known_call(&mut self, form: &Form, call: &Node, body: &Node) -> Node {
        let callee = call.child(0);
        // A manager that is kept for later, as in a row, asserts only when a `with` enters it.
        let is_kept = form.uses(Hole::Named("body")) && body.is_empty() && call.span != self.statement.0.span;
        if is_kept && call.rest().iter().filter(|it| it.kind != Kind::Pair).count() == 1 {
            return call.clone();
        }
        let receiver = if form.inspects_receiver() { self.value(callee.child(0)) } else { Node::default() };
        let with_handle = |it: &Node| if self.is_test_handle(it) { Node::name(TEST_HANDLE) } else { it.clone() };
        let written: Vec<Node> = call.rest().iter().map(with_handle).collect();
        let mut written = self.language.conventions().operands(&self.here().file, form, &written);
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
        let terms = if form.asserts() && !form.calls(Op::Throws) {
            self.vocabulary.terms(arguments.get(2..).unwrap_or_default())
        } else {
            Vec::new()
        };
        self.perform(&on_terms(effect.clone(), &terms), call);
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
}
