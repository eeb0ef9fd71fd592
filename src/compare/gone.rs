//! Whether what a test checked has left the production code too.

use std::cell::RefCell;
use std::rc::Rc;

use super::production::Production;
use super::{Comparison, SymbolChange, Version};
use crate::change::path::{folder, stem};
use crate::change::{FileStatus, Role, Side};
use crate::facts::claim::{Claim, Relation};
use crate::facts::op::is_reserved;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{FileFacts, Language, Origin, Symbol, Target, identifiers};

/// What the changed production files held and hold no longer.
#[derive(Default)]
pub struct Gone {
    /// Functions, types, fields, parameters and keys.
    names: Set<String>,
    texts: Vec<String>,
    /// The fixed pieces of those texts that are format strings.
    pieces: Vec<String>,
    answers: RefCell<Map<String, bool>>,
    numbers: Set<String>,
    /// The literals that remain, one to a line.
    remaining_text: String,
}

fn production_nodes(file: &Option<Rc<FileFacts>>) -> impl Iterator<Item = &Node> {
    let files = file.iter().filter(|file| !file.is_test_file);
    files
        .flat_map(|file| file.production_symbols().map(|it| &it.definition).chain(&file.loose_statements))
        .flat_map(Node::walk)
}

impl Gone {
    pub fn new(comparison: &Comparison<'_>) -> Self {
        let Production { files, renames, opaque, changes, .. } = comparison.production();
        let mut gone = Self::default();
        let defined: Set<&str> =
            changes.iter().filter_map(|it| it.new.as_ref().filter(|_| it.old.is_none())).map(|it| &*it.name).collect();
        let moved: Set<&str> = changes
            .iter()
            .filter_map(|it| it.new.as_ref())
            .flat_map(|it| it.value().literals())
            .map(|it| &*it.text)
            .collect();
        for [old, new] in files {
            let remaining: Set<&str> = production_nodes(new).map(|it| &*it.text).collect();
            let is_gone = |text: &str| !text.is_empty() && !remaining.contains(text) && !renames.contains_key(text);
            for node in production_nodes(old) {
                let declared = match node.kind {
                    Kind::Define => &node.text,
                    Kind::Parameter | Kind::Assign | Kind::Pair => &node.child(0).text,
                    Kind::Member if node.child(0).last_name() == "self" => &node.text,
                    _ => "",
                };
                if is_gone(declared)
                    && !defined.contains(declared)
                    && !(new.is_none() && moved.contains(declared))
                    && (new.is_some() || node.kind == Kind::Define)
                {
                    gone.names.insert(declared.to_owned());
                }
                match node.kind {
                    _ if !is_gone(&node.text) || moved.contains(&*node.text) => {}
                    Kind::Text => gone.texts.push(node.text.to_string()),
                    Kind::Number if node.text.len() > 2 => drop(gone.numbers.insert(node.text.to_string())),
                    _ => {}
                }
            }
            production_nodes(new)
                .filter(|it| it.kind == Kind::Text)
                .for_each(|it| gone.remaining_text.extend([&it.text, "\n"]));
        }
        // A symbol that moved to another file is still there.
        let still_defined: Set<&str> = files
            .iter()
            .flat_map(|[_, new]| new.iter().flat_map(|it| it.production_symbols()))
            .map(|it| &*it.name)
            .collect();
        gone.names.retain(|name| !still_defined.contains(&**name));
        gone.names.extend(
            changes
                .iter()
                .filter(|it| it.new.is_none() && it.symbol().owner.is_none() && !defined.contains(&*it.symbol().name))
                .map(|it| it.symbol().name.clone()),
        );
        for file in opaque {
            gone.texts.extend(file.removed.lines().take(5_000).map(str::to_owned));
            gone.remaining_text.extend([&file.added, "\n"]);
        }
        let deleted = comparison.sources.change.files.iter().filter(|it| {
            it.status() == FileStatus::Deleted && it.role == Role::Production && Language::of(&it.path).is_none()
        });
        gone.names.extend(deleted.map(|file| stem(&file.path).to_owned()));
        gone.texts.sort_unstable();
        gone.texts.dedup();
        let pieces = gone.texts.iter().flat_map(|text| text.split(['{', '}', '%', '$'])).map(str::trim);
        let pieces = pieces.filter(|piece| piece.len() > 2 && piece.contains(char::is_alphabetic)).take(5_000);
        gone.pieces = pieces.filter(|piece| !gone.remaining_text.contains(piece)).map(str::to_owned).collect();
        gone
    }

    /// The first thing in these nodes that is gone.
    pub fn find<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> Option<String> {
        let is_gone = |node: &&Node| match node.kind {
            Kind::Name | Kind::Member | Kind::Record => self.names.contains(&*node.text),
            Kind::Text | Kind::Regex => self.has_text(&node.text),
            Kind::Number => self.numbers.contains(&*node.text),
            _ => false,
        };
        let found = nodes.into_iter().flat_map(Node::walk).find(is_gone)?;
        tracing::trace!("{found} is gone from production");
        Some(found.text.to_string())
    }

    fn has_text(&self, text: &str) -> bool {
        let as_name = text.trim_start_matches('-').replace('-', "_");
        if self.names.contains(&as_name) || self.names.contains(text.rsplit('.').next().unwrap_or(text)) {
            return true;
        }
        let is_within =
            || text.len() > 3 && self.texts.iter().any(|old| old.contains(text)) && !self.remaining_text.contains(text);
        let find = || {
            self.texts.iter().any(|old| old == text)
                || self.pieces.iter().any(|piece| text.contains(piece))
                || is_within()
        };
        *self.answers.borrow_mut().entry(text.to_owned()).or_insert_with(find)
    }
}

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
            let remaining = comparison.facts(Side::New, &change.path).filter(|it| it.language == Language::Java);
            return takes_them(old) && remaining.is_some_and(|file| !file.symbols.iter().any(takes_them));
        };
        let (before, after) = (parameters(old), parameters(new));
        let is_dropped = |name| after.len() < before.len() && !after.contains(name);
        before.iter().zip(call.rest()).any(|(name, argument)| is_dropped(name) && argument.is(Kind::Bool, "true"))
    };
    test.test.function.walk().filter(|it| it.kind == Kind::Call).take(200).any(|call| {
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
    let names: Vec<String> = claim.subject.names().take(20).map(str::to_owned).collect();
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
    starts_at_root && function.literals().take(100).any(|it| it.kind == Kind::Text && is_missing(&it.text))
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
            if file.language == Language::Go && name.len() > 7 && !file.imports.iter().any(|it| it.local == "*") =>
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
        .take(40)
        .find(is_missing)
        .map(str::to_owned)
}
