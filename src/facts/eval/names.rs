//! What a name stands for: a variable, a definition around the test, or something imported.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::{Callable, Evaluator, FileFacts, Kind, Node, Set, Side, Sources, hash_of};
use crate::facts::Origin;
use crate::facts::modules::Lookup;
use crate::facts::op::{Op, is_reserved};
use crate::facts::sources::Class;

impl Evaluator<'_> {
    pub(super) fn look_up(&mut self, name: &str) -> Node {
        if is_reserved(name) {
            return Node::name(name);
        }
        if let Some(value) = self.here().locals.get(name).or_else(|| self.assigned.get(&Node::name(name).hash)) {
            let keeps_alias = value.alias.is_some() && self.helper_depth > 0;
            return if keeps_alias || value.kind == Kind::Name { value.clone() } else { value.clone().aliased(name) };
        }
        if let Some(value) = self.in_scopes(name) {
            return value;
        }
        let origin = self.sources.origin(self.side, &self.here().file, name);
        self.value_from(origin, name)
    }

    pub(super) fn value_from(&mut self, origin: Origin, name: &str) -> Node {
        match origin {
            Origin::Support(file, name) => {
                let scopes = self.scopes_of(&file, &name);
                self.defined_in(&file, &scopes, &name, None).unwrap_or_else(|| Node::name(&name))
            }
            Origin::Production(_, name) => Node::name(&name),
            Origin::External(module, Some(name)) if self.language.features().imports_are_qualified => {
                let idiom = self.vocabulary.idiom(&module, &name).filter(|form| form.is_constant());
                idiom.map_or_else(|| Node::name(&name), |form| form.apply(&Node::default(), &[]))
            }
            Origin::External(_, Some(name)) => Node::name(&name),
            Origin::External(module, None) if self.language.features().imports_are_qualified => Node::name(&module),
            _ => Node::name(name),
        }
    }

    /// The blocks in which a file's definition of `name` sees other names.
    pub(super) fn scopes_of(&self, file: &FileFacts, name: &str) -> Vec<Node> {
        let classes = file.root.children.iter().filter(|it| it.kind == Kind::Define && it.child(1).kind == Kind::Class);
        let holder = classes.map(|class| class.child(1).child(1)).find(|body| self.defines(body, name));
        [&file.root]
            .into_iter()
            .chain(holder.filter(|_| file.language.features().functions_live_in_classes))
            .cloned()
            .collect()
    }

    fn defines(&self, scope: &Node, name: &str) -> bool {
        self.places_of(scope, name).is_some()
    }

    /// Which of a scope's statements define `name`. Each test of a long class asks for the same names again.
    fn places_of(&self, scope: &Node, name: &str) -> Option<Rc<[usize]>> {
        let find = || {
            let places = (0..scope.children.len()).filter(|&at| is_definition_of(scope.child(at), name));
            Some(places.collect::<Rc<[usize]>>()).filter(|places| !places.is_empty())
        };
        let key = (scope.hash, FxBuildHasher.hash_one(name));
        self.sources.defined.borrow_mut().entry(key).or_insert_with(find).clone()
    }

    pub(super) fn is_local(&self, name: &str) -> bool {
        let Some(frame) = self.frames.get(self.frame) else { return false };
        frame.locals.contains_key(name) || frame.scopes.iter().any(|scope| self.defines(scope, name))
    }

    pub(super) fn in_scopes(&mut self, name: &str) -> Option<Node> {
        self.overload(name, None)
    }

    /// The definition of `name` around this code, or in a base class, that takes this many arguments.
    pub(super) fn overload(&mut self, name: &str, argument_count: Option<usize>) -> Option<Node> {
        let (file, scopes) = (self.file(), self.here().scopes.clone());
        self.defined_in(&file, &scopes, name, argument_count).or_else(|| {
            let bases =
                file.language.features().tests_inherit_helpers.then(|| base_classes(self.sources, self.side, &file))?;
            let base = bases.iter().find(|(_, body)| self.defines(body, name))?.clone();
            self.defined_in(&base.0, &[base.0.root.clone(), base.1], name, argument_count)
        })
    }

    pub(super) fn defined_in(
        &mut self,
        file: &Rc<FileFacts>,
        scopes: &[Node],
        name: &str,
        argument_count: Option<usize>,
    ) -> Option<Node> {
        let (level, places) = (0..scopes.len()).rev().find_map(|at| Some((at, self.places_of(&scopes[at], name)?)))?;
        let mut definitions = places.iter().map(|&at| scopes[level].child(at));
        let fits = |it: &&Node| argument_count.is_some_and(|count| it.child(1).child(0).children.len() == count);
        let definition = definitions.clone().find(fits).or(definitions.next_back())?;
        let (value, at) = (definition.child(1), definition.span.start as usize);
        let is_production = !file.is_test_file && !file.test_regions.iter().any(|region| region.contains(&at));
        if is_production
            || value.is_empty()
            || matches!(value.kind, Kind::Class | Kind::Type)
            || self.active.contains(&definition.hash)
        {
            return Some(Node::name(name));
        }
        if value.kind == Kind::Lambda || value.is(Kind::Other, "macro_rules") {
            let (function, scopes) = (value.clone(), scopes.to_vec());
            return Some(self.callable(Callable {
                name: name.into(),
                function,
                file: file.clone(),
                scopes,
                frame: None,
                has_run: false,
            }));
        }
        self.note_unread(file, &definition.span);
        self.found.read.insert(definition.hash);
        let outer = self.enter(file, scopes[..=level].to_vec());
        self.active.push(definition.hash);
        let was_setting_up = std::mem::replace(&mut self.is_setting_up, true);
        let mut value = self.value(value);
        if definition.kind == Kind::Assign && matches!(definition.child(0).kind, Kind::List | Kind::Record) {
            self.bind(definition.child(0), value);
            value = self.look_up(name);
        }
        self.is_setting_up = was_setting_up;
        self.active.pop();
        self.frame = outer;
        if super::values::is_blank_double(&value) {
            value = Op::Double.of([Node::name(name)]);
        }
        let may_be_state = value.is_literal() || value.size == 1 && value.is_constant();
        let is_assigned_again = may_be_state && {
            let find = || scopes[level].walk().any(|it| changes(it, name) && it.span != definition.span);
            *self.sources.reassigned.borrow_mut().entry((scopes[level].hash, hash_of(name))).or_insert_with(find)
        };
        Some(if is_assigned_again { Op::Changed.of([value]) } else { value }.aliased(name))
    }

    /// Where `module.name` comes from, if `module` is one of the repository's.
    pub(super) fn module_origin(&self, member: &Node) -> Option<Origin> {
        let (qualifier, file) = (member.child(0), &self.here().file);
        if member.kind != Kind::Member || !qualifier.spine().all(|it| matches!(it.kind, Kind::Member | Kind::Name)) {
            return None;
        }
        let mut segments: Vec<&str> = qualifier.spine().map(|it| &*it.text).collect();
        segments.reverse();
        let root = *segments.first()?;
        if self.here().locals.contains_key(root) || matches!(root, "self" | "this" | "t") {
            return None;
        }
        let lookup = Lookup { sources: self.sources, side: self.side, file };
        let module = self.language.conventions().module_of_qualifier(lookup, &segments)?;
        Some(self.sources.member(self.side, &module, &member.text))
    }
}

/// The test-side classes that this file's classes extend, each with its body.
pub fn base_classes(sources: &Sources<'_>, side: Side, file: &Rc<FileFacts>) -> Rc<[Class]> {
    let find = || {
        let (mut found, mut files, mut visited) = (Vec::new(), VecDeque::from([file.clone()]), Set::default());
        while let Some(file) = files.pop_front() {
            let classes = file.symbols.iter().map(|it| it.value()).filter(|it| it.kind == Kind::Class);
            let bases = classes.flat_map(|class| class.child(0).names());
            for base in bases.filter(|base| visited.insert((file.path.clone(), (*base).to_owned()))) {
                if let Some(class) = class_body(&sources.origin(side, &file, base)) {
                    files.push_back(class.0.clone());
                    found.push(class);
                }
            }
        }
        found.into()
    };
    sources.base_classes.borrow_mut().entry((side, file.path.clone())).or_insert_with(find).clone()
}

fn changes(node: &Node, name: &str) -> bool {
    match node.kind {
        Kind::Assign => {
            node.child(0).spine().any(|it| it.is(Kind::Name, name))
                && (*node.text != *"let" || node.child(0).kind != Kind::Name)
        }
        Kind::Call => {
            node.child(0).kind == Kind::Member
                && node.child(0).child(0).is(Kind::Name, name)
                && matches!(node.last_name(), "push" | "append" | "add")
        }
        _ => false,
    }
}

pub(super) fn class_body(origin: &Origin) -> Option<Class> {
    let Origin::Support(file, name) = origin else { return None };
    let class = definitions_in(&file.root, name).map(|it| it.child(1)).find(|it| it.kind == Kind::Class)?;
    Some((file.clone(), class.child(1).clone()))
}

pub(super) fn definitions_in<'n>(scope: &'n Node, name: &'n str) -> impl Iterator<Item = &'n Node> {
    scope.children.iter().filter(move |it| is_definition_of(it, name))
}

fn is_definition_of(it: &Node, name: &str) -> bool {
    match it.kind {
        Kind::Define => *it.text == *name && !it.child(0).child(0).is_call_to("receiver"),
        Kind::Assign if it.child(0).kind == Kind::Member => {
            let (target, is_whole_module) = (it.child(0), *it.child(0).text == *"exports");
            if is_whole_module {
                name == "default"
            } else {
                *target.text == *name && target.child(0).last_name() == "exports"
            }
        }
        Kind::Assign => {
            *it.text == *"let"
                && it.child(0).kind != Kind::Index
                && it.child(0).walk().any(|it| it.is(Kind::Name, name))
        }
        _ => false,
    }
}
