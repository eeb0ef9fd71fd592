//! What one file holds: tests, assertions, skips, mocks and symbols.

pub mod language;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

pub use language::Language;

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
    /// Every name that its definition uses.
    pub mentions: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct FileFacts {
    pub symbols: Vec<Symbol>,
    /// Byte ranges of the decoded text that hold Rust's inline tests, with their attributes.
    pub test_regions: Vec<Range<usize>>,
}
