//! Tests that use a part of the interface that is no longer there.

use std::rc::Rc;

use super::matching::Wanted;
use super::{Comparison, SymbolChange, Version};
use crate::change::Side;
use crate::change::path::folder;
use crate::facts::claim::{Claim, Relation};
use crate::facts::op::is_reserved;
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::{FileFacts, Origin, Symbol, SymbolKind, Target, identifiers};

/// The test calls an overload that is removed, or sets a flag that the function no longer has.
pub fn passes_dropped_argument(comparison: &Comparison<'_>, test: &Version) -> bool {
    let parameters = |symbol: &Symbol| -> Vec<Box<str>> {
        let names = symbol.value().child(0).children.iter().map(|it| it.child(0).text.clone());
        names.filter(|name| !matches!(&**name, "self" | "cls")).collect()
    };
    let is_outdated = |call: &Node, change: &SymbolChange| {
        let Some(old) = &change.old else { return false };
        let Some(new) = &change.new else {
            let takes_them = |symbol: &Symbol| symbol.name == old.name && parameters(symbol).len() == call.rest().len();
            let remaining =
                comparison.facts(Side::New, &change.path).filter(|it| it.language.features().functions_live_in_classes);
            return takes_them(old) && remaining.is_some_and(|file| !file.symbols.iter().any(takes_them));
        };
        let (before, after) = (parameters(old), parameters(new));
        let is_dropped = |name| after.len() < before.len() && !after.contains(name);
        before.iter().zip(call.rest()).any(|(name, argument)| is_dropped(name) && argument.is(Kind::Bool, "true"))
    };
    test.test.function.walk().filter(|it| it.kind == Kind::Call).any(|call| {
        let name = call.last_name().to_owned();
        comparison.production().changes_known_by([&name].into_iter()).any(|change| is_outdated(call, change))
    })
}

/// The claim is that a named list holds a value, and the change takes that value out of a list of that name.
pub fn has_left_its_list(comparison: &Comparison<'_>, claim: &Claim) -> bool {
    let name = claim.subject.last_name();
    if !claim.is(Relation::Contains) || claim.is_negated || !claim.expected.is_literal() || name.is_empty() {
        return false;
    }
    let is_holder = |it: &&Node| {
        let is_named = *it.text == *name || *it.child(0).text == *name;
        is_named && it.child(1).kind == Kind::List && it.child(1).children.contains(&claim.expected)
    };
    let holders = |symbol: &Option<Symbol>| symbol.iter().flat_map(|it| it.definition.walk()).filter(is_holder).count();
    let names: Vec<String> = claim.subject.names().map(str::to_owned).collect();
    comparison.production().changes_known_by(names.iter()).any(|change| holders(&change.new) < holders(&change.old))
}

/// The test reads a file of the repository that neither tree has.
pub fn reads_missing_file(comparison: &Comparison<'_>, test: &Version) -> bool {
    let (sources, function) = (&comparison.sources, &test.test.function);
    let starts_at_root = function.literals().any(|it| *it.text == *"CARGO_MANIFEST_DIR")
        || function.names().any(|it| matches!(it, "__file__" | "__dirname"));
    let is_missing = |path: &str| {
        let has_folder = path.contains('/')
            && path.contains('.')
            && !path.starts_with('.')
            && sources.entry(Side::Old, folder(path)).is_some();
        has_folder && [Side::Old, Side::New].iter().all(|&side| sources.entry(side, path).is_none())
    };
    starts_at_root && function.literals().any(|it| it.kind == Kind::Text && is_missing(&it.text))
}

/// A name that the test calls and that neither tree defines: its subject left in an earlier change.
pub fn orphaned(comparison: &Comparison<'_>, test: &Version) -> Option<String> {
    let (sources, file) = (&comparison.sources, &test.file);
    let local: Set<&str> = test
        .test
        .function
        .walk()
        .filter(|it| matches!(it.kind, Kind::Assign | Kind::Parameter | Kind::For))
        .flat_map(|it| it.child(0).names())
        .collect();
    let called = test
        .test
        .function
        .walk()
        .filter(|it| it.kind == Kind::Call && it.child(0).kind == Kind::Name)
        .map(Node::last_name);
    let is_missing = |name: &&str| match (sources.origin(Side::Old, file, name), file.import(name)) {
        (Origin::Production(Target::File(path), name), _) if file.language.has_truthiness() => {
            let is_absent = |side| {
                sources
                    .change
                    .tree(side)
                    .text(&path)
                    .is_some_and(|it| !identifiers(&it).any(|word| word == name) && !it.contains(" *"))
            };
            is_absent(Side::Old) && is_absent(Side::New)
        }
        (Origin::External(module, _), _) => module.starts_with('.'),
        (Origin::Unknown, None)
            if file.language.features().folders_are_packages
                && !file.language.features().functions_live_in_classes
                && !file.language.conventions().is_predeclared(name)
                && !file.imports.iter().any(|it| it.local == "*") =>
        {
            let package = Target::Package(folder(&file.path).to_owned());
            [Side::Old, Side::New].iter().all(|&side| {
                [true, false].iter().all(|&tests| sources.files_defining(side, &package, name, tests).is_empty())
            })
        }
        _ => false,
    };
    called
        .filter(|name| !is_reserved(name) && !local.contains(name) && file.symbol(name).is_none())
        .find(is_missing)
        .map(str::to_owned)
}

/// The test lived in a module that is deleted, or uses one as a whole, and nothing of that module turns up elsewhere.
pub fn left_with_its_module(comparison: &Comparison<'_>, test: &Version) -> bool {
    let (sources, file) = (&comparison.sources, &test.file);
    let is_deleted = |path: &str| {
        let has_moved = |symbol: &Symbol| {
            let mut changes = comparison.production().changes_known_by([&symbol.name].into_iter());
            symbol.is_public && !changes.any(|it| it.path == path && it.new.is_none())
        };
        sources.change.file(Side::Old, path).is_some_and(|it| it.new_entry.is_none())
            && comparison.facts(Side::Old, path).is_some_and(|it| {
                !it.is_test_file && it.production_symbols().next().is_some() && !it.production_symbols().any(has_moved)
            })
    };
    let is_from_deleted = |name: &str| match file.import(name).map(|_| sources.origin(Side::Old, file, name)) {
        Some(Origin::Module(module) | Origin::Production(module, _)) => is_deleted(module.path()),
        _ => false,
    };
    let set_up = test.test.before.iter().chain([&test.test.function]);
    is_deleted(&file.path) || set_up.flat_map(Node::names).any(is_from_deleted)
}

/// The test uses something only through helpers that stay, and those have been brought up to date.
pub fn is_only_in_lasting_helpers(comparison: &Comparison<'_>, wanted: &Wanted<'_>, name: &str) -> bool {
    let (test, assertion) = (&wanted.test.test, wanted.assertion);
    let has = |code: &Node| code.walk().any(|it| it.text.contains(name));
    let is_made_by_helper = !test.span.contains(&assertion.place.span.start);
    let is_kept_by_helper = || {
        let now = comparison.facts(Side::New, &assertion.place.file.path);
        now.is_some_and(|file| file.root.contains(&assertion.statement))
    };
    if [&test.function].into_iter().chain(&test.marks).chain(&assertion.row).any(has)
        || is_made_by_helper
            && (comparison.pairs()[wanted.pair].new.is_some() || has(&assertion.statement))
            && !is_kept_by_helper()
    {
        return false;
    }
    let files = wanted.test.behaviour(comparison).files.iter();
    let users = files.flat_map(|file| {
        let is_helper = |it: &&Symbol| it.is_test_code && file.tests.iter().all(|test| test.name != it.name);
        file.symbols.iter().filter(is_helper).filter(|it| has(it.value())).map(move |symbol| (file, symbol))
    });
    let lasts = |(file, symbol): (&Rc<FileFacts>, &Symbol)| {
        let now = comparison.facts(Side::New, &file.path);
        symbol.kind == SymbolKind::Function
            && now.is_some_and(|now| now.symbols.iter().any(|it| it.name == symbol.name))
    };
    users.map(lasts).reduce(|all, next| all && next).unwrap_or(false)
}
