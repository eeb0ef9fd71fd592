//! `patchgate mutate` and the `mutation` check, with real runners.

mod answers;
mod lost_power;
mod not_built;
mod reports;
#[path = "../support/mod.rs"]
mod support;
mod trust;

use serde_json::Value;
use support::{Outcome, Repo};

const PYPROJECT: (&str, &str) = ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n");

fn tools() -> std::path::PathBuf {
    std::env::var_os("TEST_TOOLS").expect("run the tests through scripts/test").into()
}

fn mutate(repo: &Repo, more: &[&str]) -> Outcome {
    repo.run(&[&["mutate", "--base", "main", "--head", "pr", "--format", "json"], more].concat())
}

fn mutants(outcome: &Outcome) -> Vec<Value> {
    outcome.json()["mutants"].as_array().expect("mutants").clone()
}

/// The mutant whose line, once mutated, holds `text`.
fn mutant(outcome: &Outcome, text: &str) -> Value {
    let found = mutants(outcome).into_iter().find(|it| it["after"].as_str().unwrap().contains(text));
    found.unwrap_or_else(|| panic!("no mutant has `{text}`:\n{}{}", outcome.stdout, outcome.stderr))
}

fn reason(outcome: &Outcome) -> String {
    outcome.json()["checks"][0]["reason"].as_str().unwrap().to_owned()
}

/// A pull request that adds `calc.py` and its tests.
fn python(code: &str, tests: &str) -> Repo {
    let tests = format!("from calc import *\n{tests}");
    Repo::pull_request(&[PYPROJECT], &[("calc.py", code), ("tests/test_calc.py", &tests)])
}
