//! The helpers, constants and fixtures that a change touches, and the tests that depend on them.

use super::Comparison;
use super::dependents::nearest_tests;
use super::pairing::{Pair, Sides};
use super::version::Version;
use crate::change::Side;
use crate::facts::caps;
use crate::facts::syntax::{Kind, Node, Set, hash_of};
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

/// A definition that uses a touched name is touched too.
pub(super) fn spread(files: &[Sides], touched: &mut Set<String>) {
    let mut waiting: Vec<(&str, &Node)> = files.iter().flatten().flatten().flat_map(|file| definitions(file)).collect();
    loop {
        let before = touched.len();
        waiting.retain(|(name, node)| {
            !(node.names().any(|it| touched.contains(it.trim_end_matches('!'))) && touched.insert((*name).to_owned()))
        });
        if touched.len() == before {
            break;
        }
    }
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
