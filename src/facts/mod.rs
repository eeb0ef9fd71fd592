//! What one file holds: its symbols, its tests, and what each test checks.

pub mod caps;
pub mod claim;
mod discover;
pub mod eval;
pub mod form;
mod gap;
pub mod language;
mod languages;
mod lower;
mod modules;
pub mod op;
mod origin;
pub mod patterns;
pub mod settings;
mod sources;
mod symbols;
pub mod syntax;
mod test_calls;
pub mod vocabulary;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

pub use gap::{Gap, GapKind};
pub use language::Language;
pub use lower::identifiers;
pub use modules::Target;
pub use origin::Origin;
pub use sources::Sources;
use syntax::Node;
use vocabulary::Vocabulary;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Type,
    Value,
}

/// A function, method, type or constant that a file defines.
#[derive(Debug, Clone)]
pub struct Symbol {
    pub name: String,
    /// The class, `impl` type or receiver that it belongs to.
    pub owner: Option<String>,
    pub kind: SymbolKind,
    pub lines: RangeInclusive<u32>,
    /// Its source up to its body, on one line.
    pub signature: String,
    pub is_public: bool,
    /// It is a test, or exists for tests: in a test file or under `#[cfg(test)]`.
    pub is_test_code: bool,
    /// It runs without being named: a constructor, an operator, a trait's method, a registered handler.
    pub is_implicit: bool,
    /// Every name that its definition uses.
    pub mentions: BTreeSet<String>,
    /// A `Define`. A type's leaves out its methods, which are symbols of their own.
    pub definition: Node,
}

impl Symbol {
    pub fn value(&self) -> &Node {
        self.definition.child(1)
    }

    pub fn marks(&self) -> &[Node] {
        &self.definition.child(0).children
    }

    pub fn qualified_name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// The name that it gets here: `*` for all of a module's names, and empty for none.
    pub local: String,
    pub module: String,
    /// Absent when the module itself is imported.
    pub name: Option<String>,
}

/// A test that its runner would collect.
#[derive(Debug, Clone, Default)]
pub struct Test {
    pub name: String,
    pub suite: Vec<String>,
    pub span: Range<u32>,
    pub function: Node,
    /// Its decorators, attributes and modifiers, and those of what surrounds it.
    pub marks: Vec<Node>,
    /// The blocks around it, outermost first, in which names are looked up.
    pub scopes: Vec<Node>,
    /// Statements and hooks that run before it.
    pub before: Vec<Node>,
}

#[derive(Debug)]
pub struct FileFacts {
    pub path: String,
    pub language: Language,
    pub source: Box<str>,
    pub root: Node,
    pub imports: Vec<Import>,
    pub symbols: Vec<Symbol>,
    /// The statements that run when the file is loaded.
    pub loose_statements: Vec<Node>,
    pub tests: Vec<Test>,
    pub is_test_file: bool,
    /// Byte ranges of the decoded text that hold tests which live beside production code, with their attributes.
    pub test_regions: Vec<Range<usize>>,
    /// Byte ranges that the grammar rejected, or that lie beyond a cap.
    pub unread: Vec<Range<u32>>,
    /// The reason for each of those.
    why_unread: Vec<GapKind>,
    line_starts: Vec<u32>,
}

impl FileFacts {
    fn read(path: &str, source: &str, tree: &tree_sitter::Tree, is_test_file: bool, vocabulary: &Vocabulary) -> Self {
        let lowered = lower::file(vocabulary.language, tree, source);
        let breaks = source.match_indices('\n').map(|(position, _)| position as u32 + 1);
        let (unread, why_unread) = lowered.unread.into_iter().unzip();
        let mut facts = Self {
            path: path.to_owned(),
            language: vocabulary.language,
            source: source.into(),
            root: lowered.root,
            imports: lowered.imports,
            symbols: Vec::new(),
            loose_statements: Vec::new(),
            tests: Vec::new(),
            is_test_file,
            test_regions: Vec::new(),
            unread,
            why_unread,
            line_starts: std::iter::once(0).chain(breaks).collect(),
        };
        symbols::collect(&mut facts, vocabulary);
        facts.tests = facts.language.conventions().tests(&facts, vocabulary);
        facts
    }

    /// A file that the parser gave up on is one gap from end to end.
    fn of(
        path: &str,
        source: &str,
        tree: Option<&tree_sitter::Tree>,
        is_test_file: bool,
        vocabulary: &Vocabulary,
    ) -> Option<Self> {
        if let Some(tree) = tree {
            return Some(Self::read(path, source, tree, is_test_file, vocabulary));
        }
        let mut facts = Self::read(path, source, &language::parse(path, "")?, is_test_file, vocabulary);
        facts.unread.push(0..source.len() as u32);
        facts.why_unread.push(GapKind::Cap(caps::PARSING));
        Some(facts)
    }

    /// Where reading stopped within a span, and why.
    pub fn unread_in(&self, span: &Range<u32>) -> impl Iterator<Item = (u32, &GapKind)> {
        let all = self.unread.iter().zip(&self.why_unread);
        all.filter(|(it, _)| it.start < span.end && span.start < it.end)
            .map(|(it, why)| (it.start.max(span.start), why))
    }

    pub fn line_of(&self, byte: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= byte) as u32
    }

    pub fn lines_of(&self, span: &Range<u32>) -> RangeInclusive<u32> {
        self.line_of(span.start)..=self.line_of(span.end.saturating_sub(1).max(span.start))
    }

    /// The source of a span, without the indentation that its lines share, and cut to a few lines.
    pub fn excerpt(&self, span: &Range<u32>) -> String {
        const MAX_LINES: usize = 8;
        let text = self.source.get(span.start as usize..span.end as usize).unwrap_or_default();
        let line_start = self.line_starts.get(self.line_of(span.start) as usize - 1).copied().unwrap_or(0);
        let line = self.source.get(line_start as usize..).unwrap_or_default();
        let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let mut lines: Vec<String> = Vec::new();
        for line in text.lines().take(MAX_LINES + 1) {
            let line = if lines.len() == MAX_LINES { "…" } else { line.strip_prefix(indentation).unwrap_or(line) };
            lines.push(line.chars().take(300).collect());
        }
        lines.join("\n")
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().rev().find(|symbol| symbol.name == name && symbol.owner.is_none())
    }

    pub fn import(&self, local: &str) -> Option<&Import> {
        self.imports.iter().rev().find(|import| import.local == local)
    }

    pub fn production_symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| !symbol.is_test_code)
    }
}
