//! Functions as values, and entering a test's helpers.

use super::names::{class_body, definitions_in};
use super::{Callable, Evaluator, Extent, Kind, Node, hash_of};
use crate::facts::caps;

use crate::facts::op::Placeholder;

const CHECK_WORDS: &[&str] = &[
    "assert", "check", "verify", "expect", "should", "ensure", "validate", "compare", "test", "same", "equal", "match",
    "confirm",
];

pub fn is_named_like_a_check(name: &str) -> bool {
    let name = name.trim_start_matches('_').to_lowercase();
    CHECK_WORDS.iter().any(|word| name.starts_with(word) || (name.contains(word) && *word != "test"))
}

impl Evaluator<'_> {
    pub(super) fn callable(&mut self, callable: Callable) -> Node {
        let value = Node::standing_for(&callable.function, Kind::Closure, &self.callables.len().to_string());
        self.callables.push(callable);
        value
    }

    pub(super) fn close_over(&mut self, function: &Node, name: &str) -> Node {
        let (file, frame) = (self.file(), Some(self.frame));
        self.callable(Callable {
            name: name.into(),
            function: function.clone(),
            file,
            scopes: Vec::new(),
            frame,
            has_run: false,
        })
    }

    pub(super) fn callable_of(&self, value: &Node) -> Option<&Callable> {
        self.callables.get(index_of(value)?)
    }

    pub(super) fn store_callbacks(&mut self, values: &[Node]) {
        self.stored.extend(values.iter().filter_map(index_of));
    }

    /// Runs the callbacks that were stored since `from` and that nothing was seen to call.
    pub(super) fn run_stored_callbacks(&mut self, from: usize) {
        for index in self.stored.split_off(from.min(self.stored.len())) {
            if self.callables.get(index).is_some_and(|it| !it.has_run && it.frame.is_some()) {
                self.within(Extent::Test, |this| {
                    this.invoke(&Node::leaf(Kind::Closure, &index.to_string()), None, &[])
                });
            }
        }
    }

    /// Gives what the function returns or, failing that, the last thing that it did.
    pub(super) fn invoke(&mut self, closure: &Node, receiver: Option<&Node>, arguments: &[Node]) -> Option<Node> {
        let callable = self.callables.get_mut(index_of(closure)?)?;
        callable.has_run = true;
        let Callable { name, mut function, file, scopes, frame, .. } = callable.clone();
        // One rule of a macro may call another.
        let identity =
            if function.kind == Kind::Lambda { function.hash } else { function.hash ^ arguments.len() as u64 };
        if self.active.contains(&identity)
            || !self.fits(self.active.len(), caps::CALL_DEPTH)
            || (frame.is_none() && !self.fits(self.helper_depth + 1, caps::HELPER_DEPTH))
        {
            return None;
        }
        self.active.push(identity);
        self.note_unread(&file, &function.span);
        if function.kind != Kind::Lambda {
            let source = file.source.get(function.span.start as usize..function.span.end as usize).unwrap_or_default();
            let span = function.span.clone();
            function = self
                .language
                .conventions()
                .macro_as_function(source, arguments.len())
                .map(|it| respanned(&it, &span))
                .map_err(|why| self.stop_at(why))
                .unwrap_or_default();
        }
        let outer = match frame {
            Some(frame) => std::mem::replace(&mut self.frame, frame),
            None => self.enter(&file, scopes),
        };
        let is_helper = !name.is_empty();
        let shadowed: Vec<_> = function
            .child(0)
            .names()
            .filter_map(|it| self.here().locals.get_key_value(it))
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect();
        let (outer_return, statement, trail) = (self.returned.take(), self.statement.clone(), self.trail);
        self.helper_depth += usize::from(is_helper);
        if frame.is_none() {
            self.survey_variables(function.child(1));
        }
        self.bind_arguments(&function, receiver, arguments);
        let last = self.within(Extent::Function, |this| this.value(function.child(1)));
        self.helper_depth -= usize::from(is_helper);
        self.frames[self.frame].locals.extend(shadowed);
        (self.frame, self.statement) = (outer, statement);
        self.active.pop();
        let returned = std::mem::replace(&mut self.returned, outer_return).filter(|it| !it.is_empty());
        let tail = Some(last).filter(|it| self.language.features().returns_last_expression && !it.is_empty());
        let value = returned.or(tail).filter(|it| !it.is_placeholder(Placeholder::Unknown));
        value.or_else(|| (!is_helper && self.trail != trail).then(|| self.last_step()))
    }

    fn bind_arguments(&mut self, function: &Node, receiver: Option<&Node>, arguments: &[Node]) {
        let mut positional = arguments.iter().filter(|argument| argument.kind != Kind::Pair);
        if let Some(receiver) = receiver.filter(|_| self.language.features().has_implicit_this) {
            self.bind(&Node::name("this"), receiver.clone());
        }
        for parameter in &function.child(0).children {
            let pattern = parameter.child(0);
            let named = arguments.iter().find(|it| it.kind == Kind::Pair && it.child(0).text == pattern.text);
            let value = if matches!(&*pattern.text, "self" | "cls") {
                receiver.cloned()
            } else if *parameter.text == *"rest" || matches!(&*pattern.text, "list_splat_pattern" | "rest_pattern") {
                Some(Node::list(positional.by_ref().cloned().collect()))
            } else if *pattern.text == *"dictionary_splat_pattern" {
                Some(Node::new(
                    Kind::Record,
                    "",
                    arguments.iter().filter(|it| it.kind == Kind::Pair).cloned().collect(),
                ))
            } else {
                named.map(|pair| pair.child(1)).or_else(|| positional.next()).cloned()
            };
            self.bind(parameter, value.unwrap_or_default());
        }
    }

    /// A method of a class that the tests define, such as a page object.
    pub(super) fn helper_method(&mut self, receiver: &Node, name: &str) -> Option<Node> {
        let file = self.file();
        let class =
            receiver.spine().last().map(|root| root.text.clone()).filter(|it| it.starts_with(char::is_uppercase));
        let holder = class.and_then(|class| {
            let own =
                definitions_in(&file.root, &class).find(|it| it.child(1).kind == Kind::Class && file.is_test_file);
            own.map(|it| (file.clone(), it.child(1).child(1).clone()))
                .or_else(|| class_body(&self.sources.origin(self.side, &file, &class)))
        });
        let checks = |function: &Node| function.names().any(|it| self.vocabulary.knows(it) || it.starts_with("assert"));
        let (file, scopes, definition) = match holder {
            Some((file, body)) if receiver.spine().count() <= 3 && self.language.features().has_classes => {
                let definition = definitions_in(&body, name).next()?.clone();
                (file.clone(), vec![file.root.clone(), body], definition)
            }
            _ => self.found.files.iter().find_map(|file| {
                let method =
                    file.symbols.iter().filter(|it| it.name == name && it.owner.is_some() && it.is_test_code).find(
                        |it| checks(it.value()) && !file.tests.iter().any(|test| test.span == it.definition.span),
                    )?;
                Some((file.clone(), self.scopes_of(file, name), method.definition.clone()))
            })?,
        };
        let function = Some(definition.child(1).clone()).filter(|it| it.kind == Kind::Lambda)?;
        Some(self.callable(Callable { name: name.into(), function, file, scopes, frame: None, has_run: false }))
    }

    pub(super) fn macro_call(&mut self, node: &Node) -> Node {
        let file = self.file();
        let source = file.source.get(node.span.start as usize..node.span.end as usize).unwrap_or_default();
        let conventions = self.language.conventions();
        if conventions.is_printing_macro(&node.text) {
            return node.clone();
        }
        let expand = || conventions.expand_macro(source).map(|call| respanned(&call, &node.span));
        let expanded =
            self.sources.macros.borrow_mut().entry(hash_of((source, &node.span))).or_insert_with(expand).clone();
        match expanded {
            Ok(call) => self.value(&call),
            Err(why) => {
                self.stop_at(why);
                node.clone()
            }
        }
    }
}

fn index_of(value: &Node) -> Option<usize> {
    (value.kind == Kind::Closure).then(|| value.text.parse().ok()).flatten()
}

/// Code that was parsed on its own points at the whole of where it came from.
pub(super) fn respanned(node: &Node, span: &std::ops::Range<u32>) -> Node {
    Node::spanning(
        node.kind,
        &node.text,
        node.children.iter().map(|child| respanned(child, span)).collect(),
        span.clone(),
    )
}
