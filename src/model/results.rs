//! What a run of a suite reported, test by test.

use serde::{Deserialize, Serialize};

use super::TestId;
use super::run::RootCause;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed(Failure),
    /// Skipped, ignored, to do or expected to fail, with the reason if one was given.
    Skipped(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: RootCause,
    /// It reads as if the test could not build, import or call its subject.
    pub is_mismatch: bool,
    /// The two sides of the comparison that failed, if the runner tells them.
    pub values: Option<Values>,
}

/// Each is cut where it differs from the other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Values {
    pub expected: String,
    pub actual: String,
}

impl Values {
    pub fn new(expected: &str, actual: &str) -> Option<Self> {
        let (expected, actual) = super::contrast::contrast(expected.trim(), actual.trim());
        (expected != actual).then_some(Self { expected, actual })
    }

    pub fn swapped(&self) -> Self {
        Self { expected: self.actual.clone(), actual: self.expected.clone() }
    }
}

impl Failure {
    /// With the values that a runner reports apart from its message, if it reports any.
    pub fn comparing(self, expected: &str, actual: &str) -> Self {
        Self { values: Values::new(expected, actual).or(self.values), ..self }
    }

    /// A package, a program, a service or the network is missing.
    pub fn is_wanting(&self) -> bool {
        self.cause.class == super::run::FailureClass::Environment
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// Unique in the run, the same on both sides, and free of line numbers. Each row of a table has its own.
    pub id: String,
    /// The file that holds it, from the repository's root. Empty if the runner cannot tell.
    pub path: String,
    /// The classes, `describe` titles or modules around it within the file, outermost first.
    pub suite: Vec<String>,
    /// As its source names it, without a row's parameters.
    pub name: String,
    pub line: Option<u32>,
    pub outcome: Outcome,
    /// The test in the source that it comes from, where its title and file do not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written: Option<TestId>,
}

impl TestResult {
    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }

    pub fn ran(&self) -> bool {
        !matches!(self.outcome, Outcome::Skipped(_))
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.outcome {
            Outcome::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// What the rows of one table share.
    pub fn function(&self) -> (&str, &[String], &str) {
        self.written.as_ref().map_or((&self.path, &self.suite, &self.name), |it| (&it.path, &it.suite, &it.name))
    }

    /// What tells this row from the others of its table. Empty if the runner names none.
    pub fn row(&self) -> &str {
        let row = self.id.rsplit_once(self.name.as_str()).map_or("", |(_, row)| row);
        // The number that `make_ids_unique` adds depends on which files ran.
        row.rsplit_once(" #").filter(|(_, number)| number.parse::<usize>().is_ok()).map_or(row, |(row, _)| row)
    }

    /// Whether the two have the same title, whichever file the runner put them under.
    pub fn is_titled(&self, suite: &[String], name: &str) -> bool {
        self.name == name && (self.suite.ends_with(suite) || suite.ends_with(&self.suite))
    }

    /// Whether this is a result of the test that reading found. Macros and subtests add levels to either side.
    pub fn is(&self, test: &TestId) -> bool {
        if let Some(written) = &self.written {
            return (&written.path, &written.suite, &written.name) == (&test.path, &test.suite, &test.name);
        }
        let is_same = self.is_titled(&test.suite, &test.name);
        let is_inside = self.suite.strip_prefix(&test.suite[..]).and_then(<[_]>::first) == Some(&test.name);
        self.path == test.path && (is_same || is_inside)
    }
}

/// A file that did not compile or load. The tests in it have no results.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Broken {
    /// The test file that could not be loaded, or the file with the compiler's error.
    pub path: String,
    /// The line of that file at which it went wrong.
    pub line: Option<u32>,
    pub failure: Failure,
}

/// A limit on what one command may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cap {
    Time,
    Memory,
    Processes,
    Output,
    Disk,
}

impl Cap {
    /// Its key in `[run.limits]`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Time => "command-seconds",
            Self::Memory => "memory-mb",
            Self::Processes => "processes",
            Self::Output => "output-mb",
            Self::Disk => "disk-mb",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// The runner accounted for every test that it could build.
    #[default]
    Complete,
    /// A process ended before its tests did. `path` is the test file that was running, if known.
    Early {
        path: String,
        detail: String,
    },
    Stopped(Cap),
    /// The runner or something that it needs is missing, or it would not test this tree's code. Says what to set.
    Unable(String),
}

/// What became of the planted test that must fail.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Canary {
    #[default]
    NotPlanted,
    Failed,
    /// Reported as passed.
    Survived,
    Missing,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SuiteRun {
    /// Without the canary.
    pub tests: Vec<TestResult>,
    pub broken: Vec<Broken>,
    /// The errors of the parts that were taken out so that the rest could build.
    pub pruned: Vec<Broken>,
    pub ending: Ending,
    pub canary: Canary,
    pub millis: u64,
    /// The processor time of all its commands.
    #[serde(default)]
    pub cpu_seconds: f64,
    /// How it differs from what the project asks for.
    #[serde(default)]
    pub remark: Option<String>,
}

impl SuiteRun {
    pub fn unable(why: impl Into<String>) -> Self {
        Self { ending: Ending::Unable(why.into()), ..Self::default() }
    }

    pub fn failed(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.failure().is_some())
    }

    pub fn get(&self, id: &str) -> Option<&TestResult> {
        self.tests.iter().find(|test| test.id == id)
    }

    /// The result of `test`, which may come from a run that names it otherwise. Where one file loads the others, a
    /// runner puts a test under the loader in a whole run, and under its own file when that runs alone.
    pub fn find(&self, test: &TestResult) -> Option<&TestResult> {
        self.get(&test.id).or_else(|| {
            let mut alike =
                self.tests.iter().filter(|it| it.is_titled(&test.suite, &test.name) && it.row() == test.row());
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// Everything built, and the runner finished.
    pub fn is_whole(&self) -> bool {
        self.ending == Ending::Complete && self.broken.is_empty()
    }

    /// Takes the planted test, whose id holds `name`, out of the results, and notes what became of it.
    pub fn extract_canary(&mut self, name: &str) {
        let planted: Vec<TestResult> = self.tests.extract_if(.., |test| test.id.contains(name)).collect();
        self.canary = if planted.is_empty() {
            Canary::Missing
        } else if planted.iter().any(TestResult::passed) {
            Canary::Survived
        } else if planted.iter().any(TestResult::ran) {
            Canary::Failed
        } else {
            // A filter or a fixture can skip it honestly, and a skip proves nothing either way.
            Canary::NotPlanted
        };
    }

    /// Numbers the tests that share an id, in the order reported.
    pub fn make_ids_unique(&mut self) {
        let mut seen = std::collections::HashMap::<String, usize>::new();
        for test in &mut self.tests {
            let count = seen.entry(test.id.clone()).or_default();
            *count += 1;
            if *count > 1 {
                test.id = format!("{} #{count}", test.id);
            }
        }
    }
}
