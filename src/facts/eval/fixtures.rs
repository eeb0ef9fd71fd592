//! What runs before a test's body: hooks and fixtures.

use std::rc::Rc;

use super::names::definitions_in;
use super::rows::Table;
use super::{Evaluator, Extent, FileFacts, Kind, Node, Test};
use crate::facts::op::Op;

impl Evaluator<'_> {
    pub(super) fn set_up(&mut self, file: &Rc<FileFacts>, test: &Test, function: &Node, tables: &[Table]) {
        self.is_setting_up = true;
        let conventions = self.language.conventions();
        let shared: Vec<Rc<FileFacts>> = conventions
            .shared_fixture_files(&file.path)
            .iter()
            .filter_map(|path| self.sources.facts(self.side, path))
            .collect();
        for holder in &shared {
            for fixture in holder.root.children.iter().filter(|it| conventions.is_automatic_fixture(it)) {
                self.fixture(&fixture.text, &shared);
            }
        }
        for hook in &test.before {
            let body = match hook.kind {
                Kind::Define if conventions.is_automatic_fixture(hook) => {
                    self.fixture(&hook.text, &shared);
                    continue;
                }
                Kind::Define => hook.child(1).child(1).clone(),
                Kind::Lambda => hook.child(1).clone(),
                _ => Node::new(Kind::Block, "", vec![hook.clone()]),
            };
            let entry = self.entry.clone();
            self.within(Extent::Function, |this| this.value(&body));
            (self.returned, self.entry) = (None, entry);
        }
        let used = test.marks.iter().filter(|mark| mark.is_call_to("usefixtures")).flat_map(Node::rest);
        for parameter in function.child(0).children.iter().map(|it| it.child(0)).chain(used) {
            let is_column = tables.iter().any(|(pattern, _)| pattern.contains(parameter));
            let has_fixtures = self.language.features().parameters_are_fixtures && !is_column;
            let value = has_fixtures.then(|| self.fixture(&parameter.text, &shared)).flatten();
            self.bind(parameter, value.unwrap_or_default());
            self.has_completion_callback |= !is_column && is_callback(parameter, function.child(1));
        }
        for handle in function.child(0).children.iter().filter(|it| conventions.declares_test_handle(it)) {
            self.bind(handle, Node::default());
        }
        self.is_setting_up = false;
    }

    fn fixture(&mut self, name: &str, shared: &[Rc<FileFacts>]) -> Option<Node> {
        let key = Node::leaf(Kind::Parameter, name).hash;
        if let Some(known) = self.assigned.get(&key) {
            return Some(known.clone());
        }
        self.assigned.insert(key, Node::name(name));
        let closure = self.in_scopes(name).or_else(|| {
            let holder = shared.iter().find(|it| definitions_in(&it.root, name).next().is_some())?;
            self.defined_in(holder, std::slice::from_ref(&holder.root), name, None)
        })?;
        let parameters = self.callable_of(&closure)?.function.child(0).clone();
        let wanted = parameters.children.iter().map(|it| it.child(0)).filter(|it| *it.text != *"self");
        let arguments: Vec<Node> = wanted.map(|it| self.fixture(&it.text, shared).unwrap_or_default()).collect();
        let value = self.invoke(&closure, None, &arguments)?;
        let value = if value.size == 1 && matches!(value.kind, Kind::List | Kind::Record) {
            Op::Changed.of([value])
        } else {
            value
        };
        self.assigned.insert(key, value.clone());
        Some(value)
    }
}

/// A parameter that is called or passed on, and is not an object with assertions of its own.
fn is_callback(parameter: &Node, body: &Node) -> bool {
    let is_used_as_object = |it: &Node| it.kind == Kind::Member && it.child(0) == parameter && *it.text != *"fail";
    parameter.kind == Kind::Name && body.contains(parameter) && !body.walk().any(is_used_as_object)
}
