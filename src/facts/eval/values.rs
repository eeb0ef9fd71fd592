//! Evaluating expressions and assignments.

use super::folding::cap_on_joining;
use super::{Evaluator, Kind, Node, Step, fold, truth};
use crate::facts::form::Hole;
use crate::facts::op::{Op, Placeholder};
use crate::facts::{GapKind, Origin, caps};

/// What vocabularies call the object through which a test asserts.
pub(super) const TEST_HANDLE: &str = "t";

impl Evaluator<'_> {
    pub(super) fn value(&mut self, node: &Node) -> Node {
        if !self.spend_fuel() || !self.fits(self.depth, caps::EVALUATION_DEPTH) {
            return Node::standing_for(node, Kind::Other, "…");
        }
        self.depth += 1;
        let value = stacker::maybe_grow(128 << 10, 2 << 20, || self.value_of(node));
        self.depth -= 1;
        let size =
            if matches!(value.kind, Kind::List | Kind::Record) { caps::COLLECTION_SIZE } else { caps::VALUE_SIZE };
        if !self.fits(value.depth.into(), caps::VALUE_DEPTH) || !self.fits(value.size as usize, size) {
            Node::standing_for(&value, Kind::Other, "…")
        } else if self.is_setting_up && value.kind == Kind::Call && node.kind == Kind::Call && !value.has_closure {
            self.sources.fixtures.borrow_mut().entry((node.hash, node.span.start, value.hash)).or_insert(value).clone()
        } else {
            value
        }
    }

    pub(super) fn values(&mut self, nodes: &[Node]) -> Vec<Node> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            let value = self.value(node);
            let is_spread =
                value.kind == Kind::Other && ["splat", "spread", "variadic"].iter().any(|it| value.text.contains(it));
            match value.child(0).kind {
                Kind::List | Kind::Record if is_spread => values.extend(value.child(0).children.iter().cloned()),
                _ => values.push(value),
            }
        }
        values
    }

    fn value_of(&mut self, node: &Node) -> Node {
        match node.kind {
            Kind::Empty | Kind::Text | Kind::Bool | Kind::Null | Kind::Regex | Kind::Type | Kind::Closure => {
                node.clone()
            }
            Kind::Name => self.look_up(&node.text),
            Kind::Member => self.member(node),
            Kind::Call => self.call(node),
            Kind::Macro => self.macro_call(node),
            Kind::Lambda => self.close_over(node, ""),
            Kind::Await => self.awaiting(true, |this| this.value(node.child(0))),
            Kind::Assign => self.assign(node),
            Kind::Other if *node.text == *"yield" => {
                let yielded = self.value(node.child(0));
                self.returned.get_or_insert(yielded).clone()
            }
            Kind::If if node.child(1).kind != Kind::Block => {
                let condition = self.value(node.child(0));
                match truth(&condition) {
                    Some(known) => self.value(node.child(if known { 1 } else { 2 })),
                    None => node.with_children([vec![condition], self.values(node.rest())].concat()),
                }
            }
            Kind::Binary if *node.text == *"let" => {
                let subject = self.value(node.child(0));
                node.with_children(vec![subject.clone(), self.pattern(node.child(1), &subject)])
            }
            Kind::Block
            | Kind::If
            | Kind::For
            | Kind::While
            | Kind::Try
            | Kind::With
            | Kind::Match
            | Kind::Return
            | Kind::Throw
            | Kind::Jump
            | Kind::Define => self.control(node),
            _ => {
                let children = self.values(&node.children);
                self.store_callbacks(&children);
                self.found.unwrapped.extend(children.first().filter(|_| node.is(Kind::Unary, "?")).cloned());
                let node = node.with_children(children);
                if let Some(cap) = cap_on_joining(&node) {
                    self.stop_at(GapKind::Cap(cap));
                }
                fold(&node)
            }
        }
    }

    pub(super) fn awaiting<T>(&mut self, is_awaiting: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_awaiting, is_awaiting);
        let result = work(self);
        self.is_awaiting = outer;
        result
    }

    fn member(&mut self, node: &Node) -> Node {
        if self.assert_property(node) {
            return Node::default();
        }
        if let Some(value) = self.module_member(node) {
            return value;
        }
        let object = self.value(node.child(0));
        let is_property = self.language.features().has_computed_properties;
        match self.vocabulary.clone().idiom("_", &node.text).filter(|form| is_property && !form.uses(Hole::Position(0)))
        {
            Some(form) if object.entry(&node.text).is_none() => form.apply(&object, &[]),
            _ => self.field_of(&object, &node.text),
        }
    }

    /// `module.name` for a module of the repository.
    pub(super) fn module_member(&mut self, member: &Node) -> Option<Node> {
        let origin = self.module_origin(member)?;
        Some(self.value_from(origin, &member.text))
    }

    pub(super) fn field_of(&mut self, object: &Node, name: &str) -> Node {
        let field = Node::new(Kind::Member, name, vec![object.clone()]);
        if let Some(assigned) = self.assigned.get(&field.hash) {
            return assigned.clone().aliased(name);
        }
        match (object.kind, object.entry(name)) {
            (Kind::Record, Some(entry))
                if self.row.is_some()
                    || self.language.features().records_are_plain_data
                    || entry.kind == Kind::Closure =>
            {
                entry.clone().aliased(name)
            }
            (Kind::Record, None) => self
                .row
                .as_ref()
                .and_then(|row| self.language.conventions().omitted_field(row, object))
                .unwrap_or(field),
            (Kind::List, _) if name == "length" => Node::number(object.children.len() as f64),
            (Kind::List, _) => {
                name.parse().ok().and_then(|at: usize| object.children.get(at).cloned()).unwrap_or(field)
            }
            (Kind::Name, _) if matches!(&*object.text, "self" | "this" | "cls") => {
                self.in_scopes(name).unwrap_or(field)
            }
            // A helper object's field is taken to be the argument of that name.
            (Kind::Call, _) if self.helper_depth > 0 => object
                .rest()
                .iter()
                .find(|it| it.is(Kind::Name, name) || it.alias.as_deref() == Some(name))
                .cloned()
                .unwrap_or(field),
            _ => field,
        }
    }

    fn assign(&mut self, node: &Node) -> Node {
        let (target, operator) = (node.child(0), &*node.text);
        let mut value = self.value(node.child(1));
        if !matches!(operator, "let" | "=") {
            value = Node::binary(operator, self.value(target), value);
        }
        if value.kind == Kind::Call {
            let names = || target.children.iter().chain([target]);
            let drops_error = self.language.features().underscore_discards_errors
                && names().rfind(|it| it.kind == Kind::Name).is_some_and(|it| *it.text == *"_");
            if drops_error {
                self.found.discarded.push(Step {
                    action: value.clone(),
                    place: self.statement.0.clone(),
                    previous: None,
                    is_conditional: false,
                });
            }
            self.step(value.clone());
        }
        if target.kind == Kind::Name && operator != "let" && !self.here().locals.contains_key(&target.text) {
            let is_captured = value.kind == Kind::Name && !self.is_setting_up;
            let value = if is_captured {
                Op::Changed.of([value.clone()])
            } else {
                self.guarded_value(&target.text, value.clone())
            };
            self.assigned.insert(target.hash, value);
        } else {
            self.bind(target, value.clone());
        }
        if self.language.features().assignment_has_value { value } else { Node::default() }
    }

    /// A variable that changes out of sight has no known value, and an `err` is its call's error.
    fn guarded_value(&self, name: &str, value: Node) -> Node {
        if self.language.features().returns_errors
            && is_error_name(name)
            && value.kind == Kind::Call
            && !value.is_op(Op::Error)
            && !makes_error(&value)
        {
            return Op::Error.of([value]);
        }
        let is_known = value.is_literal()
            || matches!(value.placeholder(), Some(Placeholder::Argument(_)))
            || value.kind == Kind::List
            || value.is(Kind::Record, "");
        match value.kind {
            Kind::Empty => Node::name(name),
            _ if is_blank_double(&value) => Op::Double.of([Node::name(name)]),
            _ if is_known && self.here().volatile.contains(name) => Op::Changed.of([value]),
            _ => value,
        }
    }

    pub(super) fn bind(&mut self, pattern: &Node, value: Node) {
        match pattern.kind {
            Kind::Name => {
                let value = self.guarded_value(&pattern.text, value);
                self.frames[self.frame].locals.insert(pattern.text.clone(), value);
            }
            Kind::Parameter if self.language.conventions().declares_test_handle(pattern) => {
                self.bind(pattern.child(0), Node::name(TEST_HANDLE));
            }
            Kind::Parameter => {
                let is_missing = value.is_empty() || value.is(Kind::Null, "undefined");
                let value =
                    if is_missing && !pattern.child(1).is_empty() { self.value(pattern.child(1)) } else { value };
                self.bind(pattern.child(0), value);
            }
            Kind::List => {
                let is_result = self.language.features().returns_errors && value.kind == Kind::Call;
                for (position, part) in pattern.children.iter().enumerate() {
                    let is_last = position > 0 && position + 1 == pattern.children.len();
                    if is_result && is_last && self.here().checked_as_errors.contains(&part.text) {
                        self.bind(part, Op::Error.of([value.clone()]));
                        continue;
                    }
                    let is_whole = value.is_empty() || (is_result && (position == 0 || is_error_name(&part.text)));
                    let item = Node::new(Kind::Index, "", vec![value.clone(), Node::number(position as f64)]);
                    self.bind(part, if is_whole { value.clone() } else { fold(&item) });
                }
            }
            Kind::Record => {
                for entry in pattern.children.iter().filter(|entry| entry.kind == Kind::Pair) {
                    let field =
                        if value.is_empty() { value.clone() } else { self.field_of(&value, &entry.child(0).text) };
                    self.bind(entry.child(1), field);
                }
            }
            Kind::Call if pattern.is_call_to("Err") => self.bind(pattern.child(1), Op::Error.of([value])),
            Kind::Call => pattern.rest().iter().for_each(|part| self.bind(part, value.clone())),
            Kind::Other if pattern.children.len() == 1 => self.bind(pattern.child(0), value),
            Kind::Member | Kind::Index => self.assign_field(pattern, value),
            _ => {}
        }
    }

    fn assign_field(&mut self, target: &Node, value: Node) {
        if let Some(Origin::Production(module, name)) = self.module_origin(target) {
            if is_double(&value) || self.is_made_by_tests(&value) {
                self.mock(Node::text(module.path()), &name);
            }
            return self.step(Node::new(Kind::Assign, "=", vec![Node::name(&name), value]));
        }
        let (object, rest) = (self.value(target.child(0)), self.values(target.rest()));
        let field = fold(&target.with_children([vec![object.clone()], rest].concat()));
        if is_double(&value) {
            self.mock(object.clone(), &field.text);
        }
        self.store_callbacks(std::slice::from_ref(&value));
        // Only the test's own fields are read back: any call may change those of other objects.
        if object.kind == Kind::Name
            && (matches!(&*object.text, "self" | "this" | "cls") || self.is_setting_up)
            && !value.is_literal()
        {
            let is_container = (value.kind == Kind::List || value.is(Kind::Record, "")) && value.children.is_empty();
            self.assigned.insert(field.hash, if is_container { Op::Changed.of([value]) } else { value });
        } else {
            self.step(Node::new(Kind::Assign, "=", vec![field, value]));
        }
    }

    /// An instance of a class that the tests define.
    fn is_made_by_tests(&self, value: &Node) -> bool {
        let (file, class) = (&self.here().file, value.child(0));
        let is_test_side = |name: &str| {
            file.symbol(name).is_some_and(|it| it.is_test_code)
                || self.here().locals.contains_key(name)
                || matches!(self.sources.origin(self.side, file, name), Origin::Support(..))
        };
        value.kind == Kind::Call && class.kind == Kind::Name && is_test_side(&class.text)
    }

    /// Binds a pattern's variables, and gives it as a value in which they match anything.
    pub(super) fn pattern(&mut self, pattern: &Node, subject: &Node) -> Node {
        if !self.language.features().has_patterns {
            return self.value(pattern);
        }
        let is_variable = |it: &Node| it.kind == Kind::Name && !it.text.starts_with(char::is_uppercase);
        if is_variable(pattern) || !pattern.children.is_empty() && pattern.kind != Kind::Member {
            self.bind(pattern, subject.clone());
        }
        let open = pattern.replaced(&mut |it| match it.kind {
            Kind::Member => Some(it.clone()),
            _ => is_variable(it).then(|| Op::Anything.of([])),
        });
        self.value(&open)
    }
}

/// Only its type would tell an error from another value. Without types, the name that linters insist on has to.
pub(super) fn is_error_name(name: &str) -> bool {
    let name = name.trim_start_matches('_').trim_end_matches(|it: char| it.is_ascii_digit());
    matches!(name, "err" | "error") || (name.ends_with("Err") && !name.starts_with("want") && !name.starts_with("exp"))
}

fn is_double(value: &Node) -> bool {
    let is_from_library = matches!(value.last_name(), "Mock" | "MagicMock" | "AsyncMock" | "fn" | "stub");
    value.kind == Kind::Closure || is_from_library || value.op() == Some(Op::Double)
}

/// Such doubles are all alike, so each is known by the variable that holds it.
pub(super) fn is_blank_double(value: &Node) -> bool {
    value.kind == Kind::Call
        && value.children.len() == 1
        && matches!(value.last_name(), "fn" | "Mock" | "MagicMock" | "AsyncMock" | "spy" | "stub")
}

fn makes_error(call: &Node) -> bool {
    let package = call.child(0).child(0).last_name();
    (call.is_call_to("Errorf") || call.is_call_to("New") && package.contains("err")) && call.child(1).kind == Kind::Text
}
