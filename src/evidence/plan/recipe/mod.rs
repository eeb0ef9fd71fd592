//! What a repository's own CI says about installing, building and testing it. It is always read from the base.
//!
//! Nothing is executed. Workflows, Makefiles, tox and the like are followed down to the programs that they start.

mod call;
mod expression;
mod make;
mod matrix;
mod nox;
mod tasks;
#[cfg(test)]
mod tests;
mod tox;
mod workflow;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::config::run::RunPolicy;
use crate::evidence::trees::layout::Layout;
pub use call::Call;

pub type Variables = BTreeMap<String, String>;

/// What people type where no workflow that can be read runs the tests.
const USUAL_TASKS: &[&str] = &["tox", "nox", "make test", "just test"];
/// Variables of the runner, of its output and of compilers. The gate has its own.
const NOT_FOR_TESTS: &[&str] = &[
    "GITHUB_",
    "RUNNER_",
    "PATCHGATE_",
    "CARGO_",
    "RUST",
    "PIP_",
    "UV_",
    "TOX",
    "NOX",
    "COVERAGE_",
    "LD_",
    "PYTEST_",
    "FORCE_COLOR",
    "PY_COLORS",
    "CLICOLOR",
    "VIRTUAL_ENV",
    "PYTHONWARNINGS",
    "PYTHONDONTWRITEBYTECODE",
];

#[derive(Debug, Default)]
pub struct Recipe {
    /// Those that run tests. A workflow's come first.
    pub routines: Vec<Routine>,
}

/// One leg of a workflow's job, or one task of a task runner.
#[derive(Debug, Default)]
pub struct Routine {
    /// Where it is written, for the user.
    pub source: String,
    pub is_workflow: bool,
    /// The job's service containers.
    pub services: Value,
    /// The gate does not provide those services.
    lacks_services: bool,
    pub env: Variables,
    /// The steps that come before the tests, with what is known filled in.
    pub preparation: Vec<Value>,
    pub calls: Vec<Call>,
}

/// The versions that this machine has, such as `3.12` and `22`. A matrix that offers one is read with it.
#[derive(Debug, Default)]
pub struct Versions {
    pub python: Option<String>,
    pub node: Option<String>,
}

impl Versions {
    /// Asks the programs on PATH, so it is for commands that a user runs in their own checkout.
    pub fn installed() -> Self {
        let ask = |program: &str, parts: usize| {
            let said = std::process::Command::new(program).arg("--version").output().ok()?.stdout;
            let said = String::from_utf8_lossy(&said);
            let number = said.trim().trim_start_matches(|it: char| !it.is_ascii_digit());
            Some(number.split('.').take(parts).collect::<Vec<_>>().join(".")).filter(|it| !it.is_empty())
        };
        Self { python: ask("python3", 2), node: ask("node", 1) }
    }
}

impl Recipe {
    pub fn read(layout: &Layout<'_>, versions: &Versions) -> Self {
        let reader = tasks::Reader { layout, versions };
        let mut routines = workflow::routines(&reader);
        for task in USUAL_TASKS {
            let calls = reader.calls(task, "", &Variables::new());
            routines.push(Routine { source: format!("`{task}`"), calls, ..Routine::default() });
        }
        routines.retain(Routine::runs_tests);
        Self { routines }
    }

    /// Without what the gate would not honour: variables that the policy sets, and those that lead to services which
    /// it does not provide.
    pub fn under(mut self, policy: &RunPolicy) -> Self {
        let has_services = policy.network || policy.services.is_some();
        for routine in &mut self.routines {
            let is_usable = routine.services.is_null() || has_services;
            routine.lacks_services = !is_usable;
            let is_free = |name: &String| !policy.env.contains_key(name) && !policy.pass_env.contains(name);
            routine.calls.iter_mut().for_each(|call| call.env.retain(|name, _| is_usable && is_free(name)));
        }
        self
    }

    /// The wanted calls of the workflows, or else those of the first task that has any. A job that needs services which
    /// are not here counts only if nothing else does.
    pub fn calls(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<&Call> {
        let usable = self.calls_of(|routine| !routine.lacks_services, &is_wanted);
        if usable.is_empty() { self.calls_of(|_| true, &is_wanted) } else { usable }
    }

    fn calls_of(&self, is_meant: impl Fn(&Routine) -> bool, is_wanted: impl Fn(&Call) -> bool) -> Vec<&Call> {
        let mut found = Vec::new();
        for routine in self.routines.iter().filter(|routine| is_meant(routine)) {
            if routine.is_workflow || found.is_empty() {
                found.extend(routine.calls.iter().filter(|call| is_wanted(call)));
            }
        }
        found
    }
}

impl Routine {
    fn runs_tests(&self) -> bool {
        self.calls.iter().any(Call::runs_tests)
    }
}

/// The variables that all of these calls are given alike.
pub fn shared_variables(calls: &[&Call]) -> Vec<(String, String)> {
    let is_shared = |(name, value): &(&String, &String)| calls.iter().all(|call| call.env.get(*name) == Some(value));
    let is_for_tests = |(name, value): &(&String, &String)| {
        let is_the_gates = matches!(name.as_str(), "PATH" | "HOME" | "TMPDIR");
        !is_the_gates && !value.contains('$') && !NOT_FOR_TESTS.iter().any(|prefix| name.starts_with(prefix))
    };
    let all = calls.first().into_iter().flat_map(|call| &call.env);
    all.filter(is_shared).filter(is_for_tests).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The arguments that `pick` takes from each call, if all agree. Where they differ, each runs only a part of the suite.
pub fn agreed_arguments(calls: &[&Call], pick: impl Fn(&Call) -> Vec<String>) -> Vec<String> {
    let mut picked: Vec<Vec<String>> = calls.iter().map(|call| pick(call)).collect();
    picked.dedup();
    if picked.len() == 1 { picked.remove(0) } else { Vec::new() }
}
