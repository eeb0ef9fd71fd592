//! Pairs tests and assertions across the diff, and works out which changes a test reaches.

mod cause;
mod counterpart;
mod cover;
mod data_rows;
mod delta;
mod dependents;
mod edits;
mod fate;
mod gone;
mod inputs;
mod interface;
mod ledger;
mod matching;
mod meaning;
mod mocks;
mod mutes;
mod outdated;
mod pairing;
mod production;
mod reach;
mod redundancy;
mod removal;
mod rewriting;
pub mod snapshots;
mod strength;
mod terms;
mod touched;
mod untraced;
mod version;
mod weakening;
mod wrappers;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use crate::change::{Change, ChangedFile, Role, Side, limits};
use crate::config::Policy;
use crate::facts::{FileFacts, Language, Sources, Symbol, Test};
use crate::model::replay::Interface;
use crate::model::{TestEdit, TestId};
pub use cause::Cause;
pub use dependents::tests_mentioning;
pub use fate::{Difference, Doubt, Effect};
pub use ledger::{Ledger, Unread};
pub use mocks::{replaces_subject, subject_calls};
pub use pairing::Pair;
pub use production::Production;
pub use version::Version;
pub use weakening::Weakening;

const MAX_TESTS: usize = 100_000;
/// Nodes evaluated for all tests together.
const MAX_COST: usize = 50_000_000;

impl TestId {
    pub fn of(file: &FileFacts, test: &Test) -> Self {
        Self {
            path: file.path.clone(),
            suite: test.suite.clone(),
            name: test.name.clone(),
            line: file.line_of(test.span.start),
        }
    }
}

/// A production symbol whose meaning changed. `old` is absent for a new one, `new` for a removed one.
#[derive(Debug, Clone)]
pub struct SymbolChange {
    pub path: String,
    pub old: Option<Symbol>,
    pub new: Option<Symbol>,
}

/// Each part is worked out when it is first asked for.
pub struct Comparison<'a> {
    pub sources: Sources<'a>,
    production: OnceCell<Production>,
    pairs: OnceCell<Vec<Pair>>,
    differences: OnceCell<Vec<Difference>>,
    rewrites: OnceCell<Vec<snapshots::Rewrite>>,
    gone: OnceCell<gone::Gone>,
    interface: OnceCell<Interface>,
    ledger: OnceCell<Ledger>,
    causes: cause::Causes,
    /// The support files whose users were too many to compare them all.
    sampled: RefCell<Vec<String>>,
}

impl<'a> Comparison<'a> {
    pub fn new(change: &'a Change, policy: &'a Policy) -> Self {
        let sources = Sources::new(change, &policy.tamper.assertions);
        sources.preload(change.files.iter().filter(|file| is_read(change, file)));
        let (production, pairs, differences, rewrites, gone, interface, ledger, causes, sampled) = Default::default();
        Self { sources, production, pairs, differences, rewrites, gone, interface, ledger, causes, sampled }
    }

    pub fn role(&self, file: &ChangedFile) -> Role {
        let has_tests = |side| self.sources.side_of(file, side).is_some_and(|facts| !facts.test_regions.is_empty());
        let is_rust = file.role == Role::Production
            && Language::of(&file.path) == Some(Language::Rust)
            && is_read(self.sources.change, file);
        if is_rust && (has_tests(Side::Old) || has_tests(Side::New)) { Role::Mixed } else { file.role }
    }

    pub fn is_read(&self, file: &ChangedFile) -> bool {
        is_read(self.sources.change, file)
    }

    /// Any file of either tree, parsed on demand and cached.
    pub fn facts(&self, side: Side, path: &str) -> Option<Rc<FileFacts>> {
        self.sources.facts(side, path)
    }

    pub fn tests_in(&self, side: Side, path: &str) -> Vec<TestId> {
        let Some(file) = self.facts(side, path) else { return Vec::new() };
        file.tests.iter().filter(|test| !test.is_doctest()).map(|test| TestId::of(&file, test)).collect()
    }

    pub fn production(&self) -> &Production {
        self.production.get_or_init(|| Production::new(&self.sources))
    }

    pub fn symbol_changes(&self) -> &[SymbolChange] {
        &self.production().changes
    }

    /// Every test that the change touches, with its counterpart.
    pub fn pairs(&self) -> &[Pair] {
        self.pairs.get_or_init(|| pairing::pairs(self))
    }

    /// The limit that the touched tests are past.
    pub fn excess(&self) -> Option<String> {
        if self.pairs().len() > MAX_TESTS {
            return Some(limits::excess("100,000 tests"));
        }
        let (mut versions, mut cost) = (self.pairs().iter().flat_map(|pair| pair.old.iter().chain(&pair.new)), 0);
        let is_too_costly = versions.any(|version| {
            cost += version.behaviour(self).cost;
            cost > MAX_COST
        });
        is_too_costly.then(|| limits::excess("50 million steps of test code, with its tables unrolled"))
    }

    /// The support files whose users were too many to compare them all.
    pub fn sampled(&self) -> Vec<String> {
        self.pairs();
        self.sampled.borrow().clone()
    }

    /// What the base's tests checked and the head's do not, or not in the same way.
    pub fn differences(&self) -> &[Difference] {
        self.differences.get_or_init(|| matching::differences(self))
    }

    pub fn rewrites(&self) -> &[snapshots::Rewrite] {
        self.rewrites.get_or_init(|| snapshots::rewrites(self))
    }

    pub fn test_edits(&self) -> Vec<TestEdit> {
        edits::of(self)
    }

    pub fn interface(&self) -> &Interface {
        self.interface.get_or_init(|| interface::of(self))
    }

    /// The statements that the change takes from the test side or adds to it, and that no test was seen to run.
    pub fn ledger(&self) -> &Ledger {
        self.ledger.get_or_init(|| Ledger::new(self))
    }

    /// Whether code uses something that the change removes, renames or gives other parameters.
    pub fn is_outdated(&self, code: &crate::facts::syntax::Node) -> bool {
        code.names().any(|name| self.interface().changed.contains(name))
    }

    fn gone(&self) -> &gone::Gone {
        self.gone.get_or_init(|| gone::Gone::new(self))
    }

    /// Whether a test reaches a production symbol of this name, or has a reach that is not known.
    fn may_reach(&self, test: &Version, symbol: &str) -> bool {
        self.causes.may_reach(self, test, symbol)
    }

    /// The production symbols that a test reaches through imports and calls, each with its path.
    pub fn reached_by(&self, side: Side, test: &TestId) -> Vec<(String, Symbol)> {
        let Some(file) = self.facts(side, &test.path) else { return Vec::new() };
        let found = file.tests.iter().find(|it| it.name == test.name && it.suite == test.suite);
        found.map(|test| reach::symbols(self, side, &file, test)).unwrap_or_default()
    }

    /// The change in production that accounts for what this test now expects, if there is one.
    pub fn cause(&self, side: Side, file: &Rc<FileFacts>, test: &Test) -> Option<Rc<Cause>> {
        self.causes.find(self, side, file, test)
    }
}

/// Whether a changed file is parsed. What is copied in or made by a tool only counts as changed.
fn is_read(change: &Change, file: &ChangedFile) -> bool {
    let is_foreign =
        file.path.split('/').any(|part| matches!(part, "vendor" | "node_modules" | "third_party" | "dist"));
    let is_huge = |text: &str| text.len() > 1 << 20 || text.len() > 2_000 * (text.lines().count() + 10);
    // Only the base can say that a tool makes a file, since a comment of the author's exempts nothing.
    let is_marked =
        file.old_text().lines().take(3).any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"));
    let is_generated = is_marked || is_huge(if file.old_entry.is_some() { file.old_text() } else { file.new_text() });
    let was_test = file.path_on(Side::Old).is_some_and(|path| change.role_of(path) == Role::Test);
    let is_test = was_test || file.role == Role::Test || file.old_text().contains("#[test]");
    let is_unedited = file.old.text().is_some() && file.old == file.new && file.role == Role::Production && !is_test;
    !is_unedited && (is_test || !(is_foreign || is_generated))
}
