//! Runs the tests against switched mutants, from inside the sandbox.
//!
//! A sandbox costs more to start than most trials take. So the gate starts its own binary there once, with a `Plan`,
//! and reads `Results` back.

#[cfg(target_os = "linux")]
mod allowance;
#[cfg(target_os = "linux")]
mod commands;
#[cfg(target_os = "linux")]
mod forks;
#[cfg(target_os = "linux")]
mod native;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod resident;
pub mod trace;
#[cfg(target_os = "linux")]
mod trials;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::mutant::Outcome;

pub const PLAN_FILE: &str = "plan.json";
pub const RESULTS_FILE: &str = "results.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub tests: Tests,
    /// The numbers of the switches to try, the most wanted first.
    pub mutants: Vec<usize>,
    /// Those that `cpu_seconds` does not limit.
    pub owed: Vec<usize>,
    pub jobs: usize,
    /// No trial starts after this long.
    pub seconds: f64,
    /// Trials are stopped once they have used this much processor time, and a share of what the suite's first run did.
    pub cpu_seconds: Option<f64>,
    pub share_of_suite: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Tests {
    /// The test binaries that `record` kept in a folder.
    Binaries {
        folder: PathBuf,
        harness: Harness,
    },
    Forks(ForkingTests),
    Commands(CommandTests),
}

/// A Python runner that collects its tests once, and forks for each trial.
#[derive(Debug, Serialize, Deserialize)]
pub struct ForkingTests {
    pub command: Vec<String>,
    pub mutated: Vec<PathBuf>,
    pub afresh: Afresh,
}

/// How the tests are collected anew, for a mutant that runs at import.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Afresh {
    ByFork,
    /// The project's own script may start further Pythons before one loads the tests.
    ByCommand,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Harness {
    Libtest,
    Doctest,
    Go,
}

/// A runner that is given files, and answers with its exit code.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CommandTests {
    /// Runs the whole suite, and tells the switches which test is running.
    pub survey: Vec<String>,
    /// Runs the whole suite up to its first failure.
    pub all: Vec<String>,
    /// The same for the files that are appended.
    pub some: Vec<String>,
    /// Starts a runner that stays loaded. Empty if there is none.
    pub resident: Vec<String>,
    /// `some` takes one file at a time.
    pub one_by_one: bool,
    /// The files to try first.
    pub likeliest: Vec<String>,
    /// The option that chooses tests by a pattern.
    pub name_option: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub outcomes: BTreeMap<usize, Outcome>,
    pub passing: usize,
    /// Tests that fail with every switch off, and so can kill nothing.
    pub failing: usize,
    pub flaky: Vec<String>,
    /// What the trials used, less their share of the suite's first run.
    pub cpu_seconds_charged: f64,
    /// Where a slower way had to be taken.
    pub remark: Option<String>,
    /// Why the switched code could not be tested. Rewriting may still work.
    pub obstacle: Option<String>,
    /// Why no result can be believed.
    pub doubt: Option<String>,
}

/// A test binary, as cargo, rustdoc or go would have started it.
#[derive(Debug, Serialize, Deserialize)]
struct Recording {
    name: String,
    program: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
    environment: BTreeMap<String, String>,
}

/// The entry point inside the sandbox: `run FOLDER`, or `record FOLDER PROGRAM ARGUMENT..`.
pub fn main(arguments: &[String]) -> io::Result<()> {
    match arguments {
        [verb, folder, program, rest @ ..] if verb == "record" => record(Path::new(folder), Path::new(program), rest),
        #[cfg(target_os = "linux")]
        [verb, folder] if verb == "run" => {
            let folder = Path::new(folder);
            let plan: Plan = serde_json::from_slice(&std::fs::read(folder.join(PLAN_FILE))?)?;
            let results = trials::run(&plan, folder)
                .unwrap_or_else(|error| Results { obstacle: Some(error.to_string()), ..Results::default() });
            std::fs::write(folder.join(RESULTS_FILE), serde_json::to_vec(&results)?)
        }
        _ => Err(io::Error::other("unknown arguments")),
    }
}

/// Stands in for a test binary, and keeps it with its environment to be run later.
fn record(folder: &Path, program: &Path, arguments: &[String]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let own = tempfile::Builder::new().tempdir_in(folder)?.keep();
    let mut environment: BTreeMap<String, String> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut program = std::path::absolute(program)?;
    // Cargo's binaries stay, and find their neighbours by their own path. Rustdoc's and go's are about to be deleted.
    if !program.parent().is_some_and(|folder| folder.ends_with("deps")) {
        let kept = own.join(&name);
        std::fs::hard_link(&program, &kept).or_else(|_| std::fs::copy(&program, &kept).map(drop))?;
        for value in environment.values_mut().filter(|value| Path::new(value) == program) {
            *value = kept.display().to_string();
        }
        program = kept;
    }
    let recording =
        Recording { name, program, arguments: arguments.to_vec(), folder: std::env::current_dir()?, environment };
    std::fs::write(own.join("recording.json"), serde_json::to_vec(&recording)?)
}
