//! The languages that patchgate reads.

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
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar(path)?).ok()?;
    parser.parse(text, None)
}
