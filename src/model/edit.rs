//! What reading found a change to do to each test.

/// A test as its source names it. Rows of a table share one id.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TestId {
    pub path: String,
    /// The classes, `describe` titles or modules around it within the file, outermost first.
    pub suite: Vec<String>,
    pub name: String,
    pub line: u32,
}

/// In rising order of suspicion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditKind {
    Added,
    /// Moved, renamed, reformatted or strengthened.
    Preserved,
    /// Only inputs or set-up changed.
    NewInputs,
    /// An exact expectation or a snapshot has a new value.
    NewExpectation,
    /// Gone, or a part of it is, together with what it tested.
    Retired,
    /// Removed, skipped, neutralised or loosened, while its subject remains.
    Weakened,
}

/// A test that the change touches, directly or through a helper, a constant or a snapshot.
#[derive(Debug, Clone)]
pub struct TestEdit {
    pub old: Option<TestId>,
    pub new: Option<TestId>,
    pub kind: EditKind,
}
