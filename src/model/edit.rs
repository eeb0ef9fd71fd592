//! What reading found a change to do to each test.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A test as its source names it. Rows of a table share one id.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestId {
    pub path: String,
    /// The classes, `describe` titles or modules around it within the file, outermost first.
    pub suite: Vec<String>,
    pub name: String,
    pub line: u32,
}

/// In rising order of suspicion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum EditKind {
    Added,
    /// Moved, renamed, reformatted or strengthened.
    Preserved,
    /// Only inputs or set-up changed.
    NewInputs,
    /// An exact expectation or a snapshot has a new value.
    NewExpectation,
    /// Reading could not follow a part of it.
    Untraced,
    /// Gone, or a part of it is, together with what it tested.
    Retired,
    /// Removed, skipped, neutralised or loosened, while its subject remains.
    Weakened,
}

/// A test that the change touches, directly or through a helper, a constant or a snapshot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestEdit {
    pub old: Option<TestId>,
    pub new: Option<TestId>,
    pub kind: EditKind,
    /// The base's claims that it does not keep.
    pub losses: Vec<Loss>,
    /// The base's steps whose values it no longer has, whether or not a claim is known to depend on them.
    pub withdrawn_steps: Vec<Loss>,
    /// The texts and numbers that only one version has, wherever they stand in it.
    pub values_lost: BTreeSet<String>,
    pub values_gained: BTreeSet<String>,
    /// The head's claims that the base's version does not make.
    pub new_claims: Vec<Sketch>,
    /// It has lost rows of a table, and has gained as many others.
    pub has_swapped_rows: bool,
    /// It now replaces, with a double, production code that the change wrote.
    pub stubs_changed_code: bool,
    /// The paths and lines of the unchanged functions that it now replaces, and that it did not reach before.
    pub stubbed_newcomers: Vec<(String, std::ops::RangeInclusive<u32>)>,
}

impl TestEdit {
    pub fn new(old: Option<TestId>, new: Option<TestId>, kind: EditKind) -> Self {
        Self {
            old,
            new,
            kind,
            losses: Vec::new(),
            withdrawn_steps: Vec::new(),
            values_lost: BTreeSet::new(),
            values_gained: BTreeSet::new(),
            new_claims: Vec::new(),
            has_swapped_rows: false,
            stubs_changed_code: false,
            stubbed_newcomers: Vec::new(),
        }
    }

    /// Whether reading left a question about it that running can answer.
    pub fn is_in_doubt(&self) -> bool {
        self.has_swapped_rows
            || [Fate::Untraced, Fate::NewInput, Fate::NewExpectation].into_iter().any(|fate| self.has(fate))
    }

    pub fn has(&self, fate: Fate) -> bool {
        self.losses.iter().any(|loss| loss.fate == fate)
    }
}

/// What became of a claim of the base that was not kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    /// It accepts more, cannot fail, does not run, or checks a double.
    Weakened,
    Deleted,
    /// Another result is expected of the same input.
    NewExpectation,
    /// Another input is given, whatever is expected of it.
    NewInput,
    Retired(Retirement),
    Untraced,
}

/// What left production together with a claim, from the least certain to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Retirement {
    /// A message or another text.
    Wording,
    /// An option, a key or a field.
    Key,
    /// A function, type, module or parameter.
    Symbol,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loss {
    pub fate: Fate,
    pub claim: Sketch,
    /// The part of the claim's data that the test no longer gives.
    pub withdrawn: BTreeSet<u64>,
}

/// As much of a claim as it takes to compare it with another, without its syntax.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sketch {
    /// Its subject, as source.
    pub input: String,
    /// The calls that it is about, each with the number of its arguments and options.
    pub calls: BTreeSet<(String, usize)>,
    /// The hashes of the literals that those calls are given.
    pub data: BTreeSet<u64>,
    /// The paths and lines at which a runner may report its failure.
    pub places: Vec<(String, std::ops::RangeInclusive<u32>)>,
    pub error: Option<ExpectedError>,
    pub expects_success: bool,
    /// It is a known relation between known values.
    pub is_understood: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExpectedError {
    /// The names and texts by which a failure could tell of it. Empty for any error.
    pub signs: Vec<String>,
    /// It is known by its message, and not only by its kind.
    pub has_message: bool,
}

impl Sketch {
    pub fn is_at(&self, cause: &super::run::RootCause) -> bool {
        let holds = |(path, lines): &(String, std::ops::RangeInclusive<u32>)| {
            cause.path.as_ref() == Some(path) && cause.line.is_some_and(|line| lines.contains(&line))
        };
        self.places.iter().any(holds)
    }
}
