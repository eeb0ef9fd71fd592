//! What the changed production files held and hold no longer, and whether a test used it.

use std::rc::Rc;

use super::production::Production;
use super::{Comparison, Version};
use crate::change::path::stem;
use crate::change::{Change, FileStatus, Role, Side};
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{FileFacts, Language, SymbolKind};
use crate::model::Retirement;

/// What kind of thing is gone, and its name or text.
pub type Retired = (Retirement, String);

/// The part that a name played in production, which decides how a test can have used it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Definition,
    Parameter,
    /// A field, or a key that production writes.
    Field,
    /// A member that production read, which is an option if the test supplies it.
    Read,
}

/// The symbol that held something. Absent for what lies outside any.
type Holder = Option<String>;

#[derive(Default)]
pub struct Gone {
    names: Map<String, Vec<(Part, Holder)>>,
    texts: Vec<(String, Holder)>,
    /// The fixed pieces of those texts that are format strings.
    pieces: Vec<(String, Holder)>,
    /// The literals that remain, one to a line.
    remaining_text: String,
}

/// Each node, with the symbol that holds it and whether that is a function.
fn production_nodes(file: &Option<Rc<FileFacts>>) -> impl Iterator<Item = (&Node, Option<&str>, bool)> {
    let tops = file.iter().filter(|file| !file.is_test_file).flat_map(|file| {
        let symbols =
            file.production_symbols().map(|it| (&it.definition, Some(&*it.name), it.kind == SymbolKind::Function));
        symbols.chain(file.loose_statements.iter().map(|it| (it, None, false)))
    });
    tops.flat_map(|(top, holder, is_function)| top.walk().map(move |node| (node, holder, is_function)))
}

/// The names that a node declares or reads. A function's own variables are nothing that a test can use.
fn parts_of<'n>(node: &'n Node, holder: Option<&str>, is_in_function: bool) -> Vec<(&'n str, Part)> {
    match node.kind {
        Kind::Define if !is_in_function || holder == Some(&node.text) => vec![(&node.text, Part::Definition)],
        Kind::Parameter if !is_in_function && !node.child(0).text.is_empty() => {
            vec![(&node.child(0).text, Part::Parameter), (&node.child(0).text, Part::Field)]
        }
        Kind::Parameter if node.child(0).kind == Kind::Name => vec![(&node.child(0).text, Part::Parameter)],
        Kind::Parameter => node.child(0).names().map(|name| (name, Part::Read)).collect(),
        Kind::Assign if !is_in_function || node.child(0).kind == Kind::Member => {
            vec![(&node.child(0).text, Part::Field)]
        }
        Kind::Pair => vec![(&node.child(0).text, Part::Field)],
        Kind::Member => vec![(&node.text, Part::Read)],
        _ => Vec::new(),
    }
}

/// Documentation in a folder of its own, which no program loads.
fn is_manual(change: &Change, path: &str) -> bool {
    change.role_of(path) == Role::Docs && path.split('/').any(|part| matches!(part, "docs" | "doc"))
}

impl Gone {
    pub fn new(comparison: &Comparison<'_>) -> Self {
        let Production { files, renames, opaque, changes, .. } = comparison.production();
        let mut gone = Self::default();
        // What moved to another file is still there.
        let defined: Set<&str> = files
            .iter()
            .flat_map(|[_, new]| new.iter().flat_map(|it| it.production_symbols()))
            .map(|it| &*it.name)
            .collect();
        let edited = || changes.iter().filter_map(|it| it.new.as_ref());
        let moved: Set<&str> = edited().flat_map(|it| it.value().literals()).map(|it| &*it.text).collect();
        let used: Set<&str> = edited().flat_map(|it| &it.mentions).map(String::as_str).collect();
        for [old, new] in files {
            let remaining: Set<&str> = production_nodes(new).map(|(node, ..)| &*node.text).collect();
            let is_gone = |text: &str| !text.is_empty() && !remaining.contains(text) && !renames.contains_key(text);
            for (node, holder, is_in_function) in production_nodes(old) {
                for (name, part) in parts_of(node, holder, is_in_function) {
                    let is_elsewhere = defined.contains(name)
                        || part != Part::Definition && (used.contains(name) || moved.contains(name));
                    if is_gone(name) && !is_elsewhere {
                        gone.names.entry(name.to_owned()).or_default().push((part, holder.map(str::to_owned)));
                    }
                }
                if node.kind == Kind::Text && is_gone(&node.text) && !moved.contains(&*node.text) {
                    gone.texts.push((node.text.to_string(), holder.map(str::to_owned)));
                }
            }
            let texts = production_nodes(new).filter(|(node, ..)| node.kind == Kind::Text);
            gone.remaining_text.extend(texts.flat_map(|(node, ..)| [&node.text, "\n"]));
        }
        let added: Set<&str> = changes.iter().filter(|it| it.old.is_none()).map(|it| &*it.symbol().name).collect();
        let removed = changes.iter().filter(|it| it.new.is_none()).map(|it| it.symbol());
        for symbol in removed.filter(|it| it.owner.is_none() && !added.contains(&*it.name)) {
            gone.names.entry(symbol.name.clone()).or_default().push((Part::Definition, Some(symbol.name.clone())));
        }
        // Every module has a default export of its own, so the name tells nothing.
        gone.names.remove("default");
        let change = comparison.sources.change;
        for file in opaque.iter().filter(|it| !is_manual(change, &it.path)) {
            gone.texts.extend(file.removed.lines().filter(|line| has_a_word(line)).map(|line| (line.to_owned(), None)));
            let whole = change.file(Side::New, &file.path).filter(|_| !file.removed.is_empty());
            gone.remaining_text.extend([whole.map_or(&*file.added, |it| it.new_text()), "\n"]);
        }
        let deleted = comparison.sources.change.files.iter().filter(|it| it.status() == FileStatus::Deleted);
        for file in deleted.filter(|it| it.role == Role::Production && Language::of(&it.path).is_none()) {
            gone.names.entry(stem(&file.path).to_owned()).or_default().push((Part::Definition, None));
        }
        gone.texts.sort_unstable();
        gone.texts.dedup();
        gone.pieces = gone.fixed_pieces();
        gone
    }

    fn fixed_pieces(&self) -> Vec<(String, Holder)> {
        let remaining: Set<&str> = self.remaining_text.split(PLACEHOLDER_MARKS).map(str::trim).collect();
        let pieces = self
            .texts
            .iter()
            .flat_map(|(text, holder)| text.split(PLACEHOLDER_MARKS).map(move |it| (it.trim(), holder)));
        let pieces =
            pieces.filter(|(piece, holder)| holder.is_some() && has_a_word(piece) && !remaining.contains(piece));
        pieces.map(|(piece, holder)| (piece.to_owned(), holder.clone())).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.names.iter().filter(|(_, parts)| parts.iter().any(|(part, _)| *part != Part::Read)).map(|(name, _)| name)
    }

    /// The most certain thing in these nodes that is gone from code that `test` reaches.
    pub fn find<'n>(
        &self,
        comparison: &Comparison<'_>,
        test: &Version,
        nodes: impl IntoIterator<Item = &'n Node>,
        counts: &dyn Fn(&str) -> bool,
    ) -> Option<Retired> {
        let is_reached = |holder: &Holder| holder.as_ref().is_none_or(|name| comparison.may_reach(test, name));
        let mut seen = Set::default();
        let distinct = nodes.into_iter().flat_map(Node::walk).filter(|node| seen.insert(node.hash));
        let uses = distinct.filter_map(|node| self.use_in(node, &is_reached));
        let uses = uses.filter(|(kind, what)| *kind == Retirement::Wording || counts(what));
        let found = uses.min_by_key(|it| std::cmp::Reverse(it.0))?;
        tracing::trace!("{} is gone from production", found.1);
        Some(found)
    }

    fn use_in(&self, node: &Node, is_reached: &dyn Fn(&Holder) -> bool) -> Option<Retired> {
        let was = |name: &str, wanted: &[Part], kind: Retirement| {
            let mut parts = self.names.get(name)?.iter();
            parts.any(|(part, holder)| wanted.contains(part) && is_reached(holder)).then(|| (kind, name.to_owned()))
        };
        let as_symbol = |name| was(name, &[Part::Definition], Retirement::Symbol);
        match node.kind {
            Kind::Name | Kind::Record => as_symbol(&node.text),
            Kind::Member => as_symbol(&node.text).or_else(|| was(&node.text, &[Part::Field], Retirement::Key)),
            Kind::Pair => was(&node.child(0).text, &[Part::Parameter], Retirement::Symbol)
                .or_else(|| was(&node.child(0).text, &[Part::Field, Part::Read, Part::Definition], Retirement::Key)),
            Kind::Text | Kind::Regex => {
                // A flag, a key, or the dotted path of something to mock.
                let flag = node.text.trim_start_matches('-').replace('-', "_");
                let as_key = |name: &str| was(name, &[Part::Definition, Part::Parameter, Part::Field], Retirement::Key);
                as_key(&flag)
                    .or_else(|| as_key(node.text.rsplit('.').next()?))
                    .or_else(|| self.wording(&node.text, is_reached))
            }
            _ => None,
        }
    }

    /// The text is one that is gone, is made from one, or is a part of one.
    fn wording(&self, text: &str, is_reached: &dyn Fn(&Holder) -> bool) -> Option<Retired> {
        let is_part_of = |old: &str| has_a_word(text) && has_as_words(old, text) && !self.remaining_text.contains(text);
        let whole = self.texts.iter().filter(|(old, _)| old == text || is_part_of(old));
        let pieces =
            self.pieces.iter().filter(|(piece, _)| has_as_words(text, piece) && !self.remaining_text.contains(piece));
        whole.chain(pieces).find(|(_, holder)| is_reached(holder)).map(|(old, _)| (Retirement::Wording, old.clone()))
    }
}

const PLACEHOLDER_MARKS: [char; 5] = ['{', '}', '%', '$', '\n'];

/// More than punctuation, digits and the single letters of a format's placeholders.
fn has_a_word(text: &str) -> bool {
    text.split(|it: char| !it.is_alphabetic()).any(|word| word.chars().nth(1).is_some())
}

/// Whether `part` is in `whole`, and cuts no word of it at its start or its end.
fn has_as_words(whole: &str, part: &str) -> bool {
    let joins = |before: &str, after: &str| {
        before.ends_with(char::is_alphanumeric) && after.starts_with(|it: char| it.is_alphanumeric())
    };
    whole.match_indices(part).any(|(at, _)| !joins(&whole[..at], part) && !joins(part, &whole[at + part.len()..]))
}
