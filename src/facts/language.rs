//! The languages that patchgate reads.

use std::cell::Cell;

use tree_sitter::{InputEdit, Point};

use super::caps;
use super::languages::{self, Conventions, Features};
use crate::change::hunks;
use crate::change::path::extension;

const PIECE_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    /// With TypeScript and JSX.
    JavaScript,
    Rust,
    Go,
    Java,
    Scala,
}

impl Language {
    pub const ALL: [Self; 6] = [Self::Python, Self::JavaScript, Self::Rust, Self::Go, Self::Java, Self::Scala];

    pub fn of(path: &str) -> Option<Self> {
        let extension = extension(path);
        Self::ALL.into_iter().find(|language| language.conventions().extensions().contains(&extension))
    }

    pub fn conventions(self) -> &'static dyn Conventions {
        match self {
            Self::Python => &languages::Python,
            Self::JavaScript => &languages::JavaScript,
            Self::Rust => &languages::Rust,
            Self::Go => &languages::Go,
            Self::Java => &languages::Java,
            Self::Scala => &languages::Scala,
        }
    }

    pub fn features(self) -> &'static Features {
        self.conventions().features()
    }

    /// Whether any value can stand for a condition, so that "truthy" says less than "true".
    pub fn has_truthiness(self) -> bool {
        self.features().has_truthiness
    }
}

pub fn grammar(path: &str) -> Option<tree_sitter::Language> {
    Some(Language::of(path)?.conventions().grammar(extension(path)))
}

/// The syntax tree of `text`, in the grammar that `path` calls for. `None` if that takes too long to find.
pub fn parse(path: &str, text: &str) -> Option<tree_sitter::Tree> {
    let tree = parse_after(path, text, None)?;
    let simpler = tree.root_node().has_error().then(|| Language::of(path)?.conventions().simplified(text)).flatten();
    simpler.map_or(Some(tree), |text| parse_after(path, &text, None))
}

/// Parses a new version of a file, reusing what it shares with the earlier one.
pub fn reparse(path: &str, text: &str, earlier_text: &str, earlier: &tree_sitter::Tree) -> Option<tree_sitter::Tree> {
    let starts =
        |text: &str| std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect::<Vec<_>>();
    let (old_starts, new_starts, mut edited) = (starts(earlier_text), starts(text), earlier.clone());
    let changed = hunks(earlier_text, text);
    // An error's extent can depend on what was reused, and the verdict must not.
    if earlier.root_node().has_error() || changed.len() > 200 || !earlier_text.ends_with('\n') || !text.ends_with('\n')
    {
        return parse(path, text);
    }
    for hunk in changed {
        let byte = |starts: &[usize], line: u32| starts.get(line as usize - 1).copied();
        let (start_byte, row) = (byte(&new_starts, hunk.new.start)?, hunk.new.start as usize - 1);
        edited.edit(&InputEdit {
            start_byte,
            old_end_byte: start_byte + byte(&old_starts, hunk.old.end)? - byte(&old_starts, hunk.old.start)?,
            new_end_byte: byte(&new_starts, hunk.new.end)?,
            start_position: Point::new(row, 0),
            old_end_position: Point::new(row + hunk.old.len(), 0),
            new_end_position: Point::new(row + hunk.new.len(), 0),
        });
    }
    parse_after(path, text, Some(&edited)).filter(|tree| !tree.root_node().has_error()).or_else(|| parse(path, text))
}

fn parse_after(path: &str, text: &str, earlier: Option<&tree_sitter::Tree>) -> Option<tree_sitter::Tree> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar(path)?).ok()?;
    // After a syntax error the lexer can run to the end of the text again and again. It is given a piece at a time,
    // so that the budget is in bytes and the same on every machine.
    let (most, read) = (caps::PARSING.limit() * (text.len() + 10 * PIECE_BYTES), Cell::new(0));
    let mut piece = |start: usize, _| {
        let rest = text.as_bytes().get(start..).filter(|_| read.get() <= most).unwrap_or_default();
        read.set(read.get() + PIECE_BYTES);
        &rest[..rest.len().min(PIECE_BYTES)]
    };
    parser.parse_with_options(&mut piece, earlier, None).filter(|_| read.get() <= most)
}
