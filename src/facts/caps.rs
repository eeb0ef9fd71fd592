//! Every limit on how much is read.
//!
//! Limits keep a hostile or generated file from taking all the time or memory. Code that stops at one must leave a
//! [`Gap`](super::Gap), or a weakened check could hide just beyond it.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cap {
    standard: usize,
    /// What is counted, in the plural.
    unit: &'static str,
}

// Syntax.
pub const PARSING: Cap = Cap::new(200, "passes of the parser over one file");
/// Anything deeper is compared as text.
pub const SYNTAX_DEPTH: Cap = Cap::new(160, "levels of nested syntax");
pub const ELSE_BRANCHES: Cap = Cap::new(60, "branches of one `if`");
pub const IMPORT_LENGTH: Cap = Cap::new(1_000, "characters in the path of an import");
pub const ALIASES: Cap = Cap::new(16, "aliases of the function that declares a test");

// Evaluation.
/// For one test.
pub const FUEL: Cap = Cap::new(2_000_000, "steps of evaluation");
pub const EVALUATION_DEPTH: Cap = Cap::new(400, "levels of evaluation");
pub const HELPER_DEPTH: Cap = Cap::new(5, "helpers within helpers");
/// Helpers, callbacks and constants together.
pub const CALL_DEPTH: Cap = Cap::new(40, "calls within calls");
pub const MARKS: Cap = Cap::new(5_000, "marks on one test");
pub const TABLES: Cap = Cap::new(15, "tables on one test");
pub const ROWS: Cap = Cap::new(5_000, "rows of a table");
pub const TURNS: Cap = Cap::new(200, "turns of a loop");
pub const ARMS: Cap = Cap::new(64, "arms of a match");
pub const CONTEXT_MANAGERS: Cap = Cap::new(63, "items of one `with`");
pub const MUTES: Cap = Cap::new(64, "conditions around an assertion");
pub const STEPS: Cap = Cap::new(200, "statements of set-up");
pub const ALTERNATIVES: Cap = Cap::new(16, "alternatives in one condition");

// Values, which could otherwise feed on themselves and grow without bound.
pub const VALUE_DEPTH: Cap = Cap::new(120, "levels in one value");
pub const VALUE_SIZE: Cap = Cap::new(4_000, "parts in one value");
pub const COLLECTION_SIZE: Cap = Cap::new(200_000, "parts in one list or record");
pub const JOINED_LIST_SIZE: Cap = Cap::new(20_000, "parts in lists that are joined");
pub const JOINED_TEXT_LENGTH: Cap = Cap::new(65_536, "characters in texts that are joined");

// Comparison.
pub const CANDIDATES: Cap = Cap::new(2_000, "assertions that could answer for one");
pub const COUNTERPARTS: Cap = Cap::new(500, "assertions that could be another's new version");
pub const DUPLICATES: Cap = Cap::new(2_000, "other tests of the same function and data");
pub const SUCCESSORS: Cap = Cap::new(300, "new tests that could be an old one's new version");
pub const DEPENDENTS: Cap = Cap::new(5, "unchanged files of tests that use a changed helper");
/// Past these two, any production change gets the benefit of the doubt, and is listed for the reviewer.
pub const REACHED_FILES: Cap = Cap::new(12, "files that a test reaches");
pub const TRACED_FILES: Cap = Cap::new(200, "changed data files or manifests");

// Settings, which belong to no test. A cap here makes their file unreadable.
pub const SETTINGS_DEPTH: Cap = Cap::new(100, "levels of nested settings");
pub const SCRIPTS: Cap = Cap::new(500, "scripts that one file leads to");
pub const SCRIPT_DEPTH: Cap = Cap::new(12, "scripts within scripts");
pub const COMMANDS: Cap = Cap::new(2_000, "commands in one script");
pub const MAKE_VARIABLES: Cap = Cap::new(200, "variables in a Makefile");
pub const MAKE_VALUE_LENGTH: Cap = Cap::new(500, "characters in a variable of a Makefile");
pub const MAKEFILE_LENGTH: Cap = Cap::new(1_048_576, "characters in an expanded Makefile");

impl Cap {
    const fn new(standard: usize, unit: &'static str) -> Self {
        Self { standard, unit }
    }

    /// The most that is read, which is at least one.
    pub fn limit(self) -> usize {
        (self.standard / divisor()).max(1)
    }

    /// Whether it leaves data unread inside a statement that was itself read.
    pub fn cuts_data(self) -> bool {
        [FUEL, MARKS, TABLES, ROWS, TURNS, ARMS, COLLECTION_SIZE, SYNTAX_DEPTH, ALIASES].contains(&self)
    }
}

impl std::fmt::Display for Cap {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "the limit of {} {}", self.limit(), self.unit)
    }
}

/// Lets a test reach every cap with small inputs. A release ignores it, so that no environment changes a verdict.
#[cfg(debug_assertions)]
fn divisor() -> usize {
    static DIVISOR: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        std::env::var("PATCHGATE_CAP_DIVISOR").ok().and_then(|it| it.parse().ok()).unwrap_or(1).max(1)
    });
    *DIVISOR
}

#[cfg(not(debug_assertions))]
fn divisor() -> usize {
    1
}
