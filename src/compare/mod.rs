//! Pairs tests and assertions across the diff, and works out which changes a test reaches.

use std::rc::Rc;

use crate::change::{Change, ChangedFile, Role, Side};
use crate::config::Policy;
use crate::facts::{FileFacts, Symbol};

/// A test as its source names it. Rows of a table share one id.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TestId {
    pub path: String,
    /// The classes, `describe` titles or modules around it within the file, outermost first.
    pub suite: Vec<String>,
    pub name: String,
    pub line: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditKind {
    Added,
    /// Gone, together with what it tested.
    Retired,
    /// Removed, skipped, neutralised or loosened, while its subject remains.
    Weakened,
    /// An exact expectation or a snapshot has a new value.
    NewExpectation,
    /// Only inputs or set-up changed.
    NewInputs,
    /// Moved, renamed, reformatted or strengthened.
    Preserved,
}

/// A test that the change touches, directly or through a helper, a constant or a snapshot.
#[derive(Debug, Clone)]
pub struct TestEdit {
    pub old: Option<TestId>,
    pub new: Option<TestId>,
    pub kind: EditKind,
}

/// A production symbol whose meaning changed. `old` is absent for a new one, `new` for a removed one.
#[derive(Debug, Clone)]
pub struct SymbolChange {
    pub path: String,
    pub old: Option<Symbol>,
    pub new: Option<Symbol>,
}

pub struct Comparison<'a> {
    change: &'a Change,
}

impl<'a> Comparison<'a> {
    pub fn new(change: &'a Change, _policy: &'a Policy) -> Self {
        Self { change }
    }

    pub fn role(&self, file: &ChangedFile) -> Role {
        file.role
    }

    /// Any file of either tree, parsed on demand and cached.
    pub fn facts(&self, _side: Side, _path: &str) -> Option<Rc<FileFacts>> {
        None
    }

    pub fn tests_in(&self, _side: Side, _path: &str) -> Vec<TestId> {
        Vec::new()
    }

    pub fn test_edits(&self) -> Vec<TestEdit> {
        Vec::new()
    }

    pub fn symbol_changes(&self) -> &[SymbolChange] {
        &[]
    }

    /// The production symbols that a test reaches through imports and calls, each with its path.
    pub fn reached_by(&self, _side: Side, _test: &TestId) -> Vec<(String, Symbol)> {
        Vec::new()
    }
}
