//! The helpers, constants and fixtures that a change touches, and the tests that depend on them.

use super::Comparison;
use super::dependents::nearest_tests;
use super::pairing::{Pair, Sides};
use super::version::Version;
use crate::change::Side;
use crate::change::path::stem;
use crate::facts::caps;
use crate::facts::eval::base_classes;
use crate::facts::syntax::{Kind, Map, Node, Set, hash_of};
use crate::facts::{FileFacts, SymbolKind, Test};
use std::rc::Rc;

/// The test-side definitions of a file at any depth, but for the tests themselves.
fn definitions(file: &FileFacts) -> Vec<(&str, &Node)> {
    let tests: Set<u32> = file.tests.iter().map(|test| test.span.start).collect();
    let symbols = file.symbols.iter().filter(|it| it.is_test_code && !tests.contains(&it.definition.span.start));
    let mut found: Vec<(&str, &Node)> = symbols.map(|it| (&*it.name, &it.definition)).collect();
    let mut seen = Set::default();
    let scopes = file.tests.iter().flat_map(|test| &test.scopes).filter(|scope| seen.insert(scope.span.clone()));
    let is_test_code = |it: &&Node| {
        file.is_test_file || file.test_regions.iter().any(|region| region.contains(&(it.span.start as usize)))
    };
    for statement in scopes.flat_map(|scope| &scope.children).filter(is_test_code) {
        match statement.kind {
            Kind::Assign => found.extend(statement.child(0).names().map(|name| (name, statement))),
            Kind::Define if statement.child(1).kind != Kind::Class && !tests.contains(&statement.span.start) => {
                found.push((&statement.text, statement))
            }
            _ => {}
        }
    }
    found
}

pub(super) fn changed_names([old, new]: &Sides) -> Set<String> {
    let keys = |file: &Option<Rc<FileFacts>>| -> Set<(String, u64)> {
        let Some(file) = file else { return Set::default() };
        let imports = file
            .imports
            .iter()
            .filter(|_| file.is_test_file)
            .map(|it| (it.local.clone(), hash_of((&it.module, &it.name))));
        definitions(file).into_iter().map(|(name, node)| (name.to_owned(), node.hash)).chain(imports).collect()
    };
    let (before, after) = (keys(old), keys(new));
    let is_import =
        |name: &String| old.is_none() || new.is_none() && old.iter().any(|file| file.import(name).is_some());
    before.symmetric_difference(&after).map(|(name, _)| name.clone()).filter(|name| !is_import(name)).collect()
}

/// The names whose meaning the change may have altered.
#[derive(Default)]
pub(super) struct Touched {
    everywhere: Set<String>,
    /// For each file whose definitions no other file can use, the names that are touched in it alone.
    private: Map<String, Set<String>>,
}

impl Touched {
    /// `changed` holds each file's own changed names. A definition that uses a touched name is touched too.
    pub fn spreading(comparison: &Comparison<'_>, files: &[Sides], changed: Vec<Set<String>>) -> Self {
        let private =
            private_files(comparison, files).into_iter().map(|path| (path.to_owned(), Set::default())).collect();
        let mut touched = Self { private, ..Self::default() };
        for (sides, names) in files.iter().zip(changed) {
            sides.iter().flatten().for_each(|file| touched.names_from(file).extend(names.iter().cloned()));
        }
        let all = files.iter().flatten().flatten();
        let mut waiting: Vec<_> =
            all.flat_map(|file| definitions(file).into_iter().map(move |it| (file, it))).collect();
        loop {
            let before = waiting.len();
            waiting.retain(|(file, (name, node))| {
                let is_touched = touched.is_used_by(file, node);
                if is_touched {
                    touched.names_from(file).insert((*name).to_owned());
                }
                !is_touched
            });
            if waiting.len() == before {
                return touched;
            }
        }
    }

    pub fn has(&self, file: &FileFacts, name: &str) -> bool {
        self.everywhere.contains(name) || self.private.get(&file.path).is_some_and(|own| own.contains(name))
    }

    pub fn is_used_by(&self, file: &FileFacts, code: &Node) -> bool {
        let own = self.private.get(&file.path);
        let has = |name| self.everywhere.contains(name) || own.is_some_and(|own| own.contains(name));
        code.names().any(|name| has(name.trim_end_matches('!')))
    }

    fn names_from(&mut self, file: &FileFacts) -> &mut Set<String> {
        self.private.get_mut(&file.path).unwrap_or(&mut self.everywhere)
    }
}

/// Where all code lives in classes, a test class shares its members only with a file that names it or inherits them.
fn private_files<'f>(comparison: &Comparison<'_>, files: &'f [Sides]) -> Vec<&'f str> {
    let in_classes = || files.iter().flatten().flatten().filter(|it| it.language.features().functions_live_in_classes);
    let (mut named_by_others, mut inherited_from) = (Set::<&str>::default(), Set::<String>::default());
    for (side, file) in files.iter().flat_map(|sides| [Side::Old, Side::New].into_iter().zip(sides)) {
        let Some(file) = file.as_ref().filter(|it| it.language.features().functions_live_in_classes) else { continue };
        inherited_from.extend(base_classes(&comparison.sources, side, file).iter().map(|(file, _)| file.path.clone()));
    }
    for file in in_classes() {
        let imported = file.imports.iter().flat_map(|it| it.module.split('.').chain(it.name.as_deref()));
        named_by_others.extend(file.root.names().chain(imported).filter(|name| *name != stem(&file.path)));
    }
    let is_private = move |file: &&Rc<FileFacts>| {
        let mut classes = file.root.children.iter().filter(|it| it.child(1).kind == Kind::Class);
        !file.tests.is_empty()
            && !inherited_from.contains(&file.path)
            && classes.all(|class| !named_by_others.contains(&*class.text))
    };
    in_classes().filter(is_private).map(|file| file.path.as_str()).collect()
}

pub(super) fn helpers(old: &Rc<FileFacts>, new: &Rc<FileFacts>, changed: &Set<String>) -> Vec<Pair> {
    let version = |side, file: &Rc<FileFacts>, name: &str| {
        let mut named =
            file.symbols.iter().filter(|it| it.name == name && it.kind == SymbolKind::Function && it.is_test_code);
        let symbol = named.next().filter(|_| named.next().is_none())?;
        let holder = file
            .root
            .children
            .iter()
            .filter(|it| symbol.owner.as_deref() == Some(&*it.text))
            .map(|class| class.child(1).child(1).clone());
        let scopes = std::iter::once(file.root.clone()).chain(holder).collect();
        Some(Version::new(
            side,
            file,
            &Test {
                name: name.to_owned(),
                span: symbol.definition.span.clone(),
                function: symbol.value().clone(),
                scopes,
                ..Test::default()
            },
        ))
    };
    let mut names: Vec<&String> = changed.iter().filter(|_| old.tests.is_empty()).collect();
    names.sort_unstable();
    let pair = |name: &String| {
        Some(Pair {
            old: Some(version(Side::Old, old, name)?),
            new: Some(version(Side::New, new, name)?),
            is_helper: true,
            unsought: None,
        })
    };
    names.into_iter().filter_map(pair).collect()
}

/// The unchanged tests that use what changed in a support file.
pub(super) fn dependents_of(
    comparison: &Comparison<'_>,
    old: Option<&FileFacts>,
    new: &FileFacts,
    changed: &Set<String>,
) -> Vec<Sides> {
    let edited = new.symbols.iter().filter(|it| (old.is_none() || changed.contains(&it.name)) && it.is_test_code);
    let mut words: Vec<&str> = Vec::new();
    for symbol in edited.filter(|_| new.tests.is_empty()) {
        if symbol.definition.child(0).literals().any(|it| *it.text == *"autouse") {
            let targets =
                symbol.value().walk().filter(|it| it.kind == Kind::Text).filter_map(|it| it.text.rsplit('.').next());
            words.extend(
                targets.filter(|it| !it.is_empty()).chain(
                    symbol.mentions.iter().filter(|it| it.contains("skip") || *it == "xfail").map(|_| "def test"),
                ),
            );
        } else if old.is_some_and(|old| old.symbols.iter().any(|it| it.name == symbol.name)) {
            words.push(&symbol.name);
        }
    }
    if words.is_empty() {
        return Vec::new();
    }
    let mut found = nearest_tests(&comparison.sources, Side::Old, &new.path, &words, caps::DEPENDENTS.limit() + 1);
    if found.len() > caps::DEPENDENTS.limit() {
        found.pop();
        comparison.sampled.borrow_mut().push(new.path.clone());
    }
    found.into_iter().map(|file| [Some(file.clone()), comparison.facts(Side::New, &file.path)]).collect()
}
