//! What running a change showed. Nothing here says what it means.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::mutation::{MutantResult, Totals};
use super::replay::ReplayEvidence;
use super::results::{Canary, Outcome, SuiteRun, TestResult};
use super::run::{CommandRecord, Isolation, RootCause, RunnerKind};
use super::{Progress, TestEdit};

/// Each check's part is absent if it was not run, so the default is a verdict from reading alone.
#[derive(Default, Serialize, Deserialize)]
pub struct Observations {
    /// For each of the policy's named commands, how it failed or why it could not run.
    pub commands: Vec<Result<Option<FailedCommand>, String>>,
    pub tests: Option<PerProject<SuiteEvidence>>,
    pub replay: Option<PerProject<ReplayEvidence>>,
    pub holdout: Option<Result<HoldoutEvidence, Progress>>,
    pub mutation: Option<MutationEvidence>,
    pub sandbox: Option<Isolation>,
    pub log: Vec<CommandRecord>,
}

#[derive(Serialize, Deserialize)]
pub struct PerProject<T> {
    /// Each project's name, with its evidence or the reason why there is none.
    pub projects: Vec<(String, Result<T, String>)>,
    /// Why there may be no project to run.
    pub idle: String,
    /// What keeps the check from finishing, whatever the projects show.
    pub obstacle: Option<String>,
}

impl<T> PerProject<T> {
    pub fn stuck(why: String) -> Self {
        Self { projects: Vec::new(), idle: String::new(), obstacle: Some(why) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FailedCommand {
    pub name: String,
    pub script: String,
    pub cause: RootCause,
    pub on_base: OnBase,
}

/// What a command that fails on the head does on the base.
#[derive(Serialize, Deserialize)]
pub enum OnBase {
    Passes,
    LacksThisError,
    FailsAlike,
}

#[derive(Serialize, Deserialize)]
pub struct SuiteEvidence {
    pub root: String,
    pub runner: RunnerKind,
    pub head: SuiteRun,
    /// Absent if no comparison needed it.
    pub base: Option<SuiteRun>,
    /// A second run on the base, of the tests that fail there and fail otherwise on the head.
    pub base_again: SuiteRun,
    pub base_canary: Canary,
    pub flaky: HashSet<String>,
    pub silenced: Vec<Silenced>,
    /// The files that are known to test the changed code.
    pub related_files: BTreeSet<String>,
    /// The base ran with the head's dependencies, so its failures excuse nothing.
    pub has_one_environment: bool,
    pub changes_manifests: bool,
    pub is_witnessed: bool,
    /// The command that runs the whole suite.
    pub command: String,
    /// The command that runs each failing test, by its id.
    pub commands: HashMap<String, String>,
    /// Completes "the suite …" if the head's run was stopped at a cap.
    pub excess: String,
    pub command_seconds: u64,
}

impl SuiteEvidence {
    /// The failures that the base does not excuse.
    pub fn new_failures(&self) -> Vec<&TestResult> {
        self.head.failed().filter(|test| !self.fails_on_base(test)).collect()
    }

    /// A failure on the base excuses only the same failure.
    pub fn fails_on_base(&self, test: &TestResult) -> bool {
        let Some(old) = self.red_on_base(test) else { return false };
        let again = self.base_again.find(old).and_then(TestResult::failure);
        test.failure().zip(old.failure()).is_some_and(|(now, before)| now.is_same_as(before, again))
    }

    /// The base's result for this test of the head, if that is a failure which the change cannot have caused.
    pub fn red_on_base(&self, test: &TestResult) -> Option<&TestResult> {
        let base = self.base.as_ref()?;
        let moved = || base.failed().find(|old| old.name == test.name && self.head.get(&old.id).is_none());
        let counts = |old: &&TestResult| old.failure().is_some_and(|it| !self.has_one_environment || it.is_wanting());
        base.get(&test.id).or_else(moved).filter(counts)
    }
}

/// A test that ran on the base, is still in the source, and no longer runs.
#[derive(Serialize, Deserialize)]
pub struct Silenced {
    pub test: TestResult,
    /// In the head.
    pub path: String,
    pub line: Option<u32>,
    /// The runner's reason, if it reported a skip.
    pub skipped: Option<String>,
    pub has_condition: bool,
    /// What it does on the new code when it is made to run, if it can be.
    pub forced: Option<Outcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HiddenFate {
    Passed,
    /// It fails on the head and not on the base.
    Regressed,
    KeptFromRunning,
    /// It fails on both sides, and reaches the changed code or fails in another way now.
    StillFails,
    /// It fails alike on both sides, and does not.
    FailsElsewhere,
    /// It fails on both sides for want of a package or a service.
    Wanting,
    /// Neither side runs it: it is skipped, is not collected, or is in a file with a syntax error.
    NotRun,
}

#[derive(Serialize, Deserialize)]
pub struct HiddenTest {
    pub id: String,
    pub fate: HiddenFate,
}

#[derive(Default, Serialize, Deserialize)]
pub struct HoldoutEvidence {
    pub tests: Vec<HiddenTest>,
    /// A planted failing test was reported as failing on the base, and not on the head.
    pub is_forged: bool,
    pub cannot_run: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MutationEvidence {
    /// The settings, and the number of possible mutants.
    pub totals: Totals,
    /// The sampled mutants of the changed lines.
    pub results: Vec<MutantResult>,
    /// The text of each mutated file, if the mutants are to be listed.
    pub sources: Option<BTreeMap<String, String>>,
    /// Mutants are placed in the head merged with the base. This is each one's line in the head itself.
    pub lines_in_head: HashMap<String, HashMap<u32, u32>>,
    /// Changed files that were not mutated, each with the reason.
    pub unmutated: Vec<(String, String)>,
    /// A changed file that belongs to no project.
    pub ownerless: Option<String>,
    pub has_projects: bool,
    /// The number of unchanged functions on which the old and the edited tests were to be compared.
    pub subjects: usize,
    pub power: Vec<Power>,
    /// Why the old and the edited tests were not fully compared.
    pub power_gaps: Vec<String>,
    /// Why outcomes cannot be believed, or why there are none.
    pub doubts: Vec<String>,
    pub flaky: BTreeSet<String>,
    /// Where a slower way had to be taken.
    pub remarks: BTreeSet<String>,
    /// What stopped the check.
    pub obstacle: Option<String>,
}

/// What the two suites detect in one unchanged function that edited tests reach.
#[derive(Serialize, Deserialize)]
pub struct Power {
    pub edits: Vec<TestEdit>,
    /// Detected by the base's tests alone.
    pub lost: Vec<MutantResult>,
    /// Detected by the head's tests.
    pub detected: usize,
    /// Detected by the head's tests alone.
    pub gained: usize,
    /// Those tests also reach changed production code, which may be why they now come here differently.
    pub is_near_change: bool,
}
