//! The checks that run tests, with real runners in the real sandbox.

mod breaks;
mod checkouts;
mod environments;
mod every_break;
mod git;
mod hidden;
mod jvm;
mod learning;
mod outputs;
mod packages;
mod red;
mod reports;
mod runners;
mod sandbox;
mod suite;
#[path = "../support/mod.rs"]
mod support;
mod thrift;
mod versions;

use rayon::prelude::*;
use serde_json::Value;
use support::{Case, Outcome, Repo};

const RUNNING: [&str; 2] = ["--only", "tests,replay,holdout"];

fn check(repo: &Repo, more: &[&str]) -> Outcome {
    repo.check(&[&RUNNING, more].concat())
}

fn tools() -> std::path::PathBuf {
    std::env::var_os("TEST_TOOLS").expect("run the tests with scripts/test").into()
}

/// The gate, with these folders of the tests' tools first on PATH.
fn gate_with(repo: &Repo, folders: &[&str]) -> std::process::Command {
    let own = std::env::var_os("PATH").unwrap();
    let path = folders.iter().map(|folder| tools().join(folder)).chain(std::env::split_paths(&own));
    let mut gate = support::patchgate();
    gate.env("PATH", std::env::join_paths(path).unwrap()).current_dir(&repo.path);
    gate
}

const CHECK: [&str; 7] = ["check", "--base", "main", "--head", "pr", "--format", "json"];

fn check_with(repo: &Repo, folders: &[&str], checks: &str) -> Outcome {
    gate_with(repo, folders).args(CHECK).args(["--only", checks]).output().unwrap().into()
}

/// Commits the policy and the workflow that `init` writes on `main`, and merges that into `pr`. Gives what it said.
fn init_with(repo: &Repo, folders: &[&str]) -> String {
    repo.git(&["checkout", "-q", "main"]);
    let outcome = Outcome::from(gate_with(repo, folders).arg("init").output().unwrap());
    repo.commit(&[]);
    repo.git(&["checkout", "-q", "pr"]);
    repo.git(&["merge", "-q", "--no-edit", "main"]);
    outcome.stdout + &outcome.stderr
}

/// A check's status and reason.
fn result(outcome: &Outcome, check: &str) -> String {
    let report = outcome.json();
    let result = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == check).unwrap();
    format!("{}: {}", result["status"].as_str().unwrap(), result["reason"].as_str().unwrap())
}

#[track_caller]
fn assert_result(outcome: &Outcome, check: &str, status: &str, reason: &str) {
    let found = result(outcome, check);
    assert!(found.starts_with(status) && found.contains(reason), "{found}\n{}", outcome.stdout);
}

/// The one blocking finding.
#[track_caller]
fn blocked_by(outcome: &Outcome, rule: &str) -> Value {
    assert_eq!(outcome.rules("block"), [rule], "{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.code, 1);
    outcome.findings("block").remove(0)
}

#[track_caller]
fn assert_passes(outcome: &Outcome) {
    assert_eq!(outcome.code, 0, "{}{}", outcome.stdout, outcome.stderr);
}

/// The temporary trees in which commands ran, in order.
fn trees(outcome: &Outcome) -> Vec<String> {
    let commands = outcome.json()["commands"].as_array().cloned().unwrap_or_default();
    commands.iter().map(|it| it["tree"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_labelled_case_gets_its_verdict() {
    let mut cases = Case::all_in("run");
    cases.retain(|case| case.headers.get("check").is_none_or(|checks| checks != "mutation"));
    let wrong: Vec<String> = cases.par_iter().filter_map(|case| case.judge(&["--skip", "mutation"])).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
