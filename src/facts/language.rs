//! The languages that patchgate reads.

use tree_sitter::{InputEdit, Point};

use crate::change::hunks;
use crate::change::path::extension;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    /// With TypeScript and JSX.
    JavaScript,
    Rust,
    Go,
    Java,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match extension(path) {
            "py" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::JavaScript),
            "rs" => Some(Self::Rust),
            "go" => Some(Self::Go),
            "java" => Some(Self::Java),
            _ => None,
        }
    }

    /// A path whose grammar is this language's.
    pub fn sample_path(self) -> &'static str {
        match self {
            Self::Python => "sample.py",
            Self::JavaScript => "sample.js",
            Self::Rust => "sample.rs",
            Self::Go => "sample.go",
            Self::Java => "Sample.java",
        }
    }

    /// Whether any value can stand for a condition, so that "truthy" says less than "true".
    pub fn has_truthiness(self) -> bool {
        matches!(self, Self::Python | Self::JavaScript)
    }
}

pub fn grammar(path: &str) -> Option<tree_sitter::Language> {
    let grammar = match (Language::of(path)?, extension(path)) {
        (Language::Python, _) => tree_sitter_python::LANGUAGE,
        (Language::JavaScript, "ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        (Language::JavaScript, "tsx") => tree_sitter_typescript::LANGUAGE_TSX,
        (Language::JavaScript, _) => tree_sitter_javascript::LANGUAGE,
        (Language::Rust, _) => tree_sitter_rust::LANGUAGE,
        (Language::Go, _) => tree_sitter_go::LANGUAGE,
        (Language::Java, _) => tree_sitter_java::LANGUAGE,
    };
    Some(grammar.into())
}

/// The syntax tree of `text`, in the grammar that `path` calls for.
pub fn parse(path: &str, text: &str) -> Option<tree_sitter::Tree> {
    parse_after(path, text, None)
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
    parser.parse(text, earlier)
}
