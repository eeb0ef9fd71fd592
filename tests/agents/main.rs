//! The policy check, and the ways in which an agent or a person meets the verdict.

#[path = "../support/mod.rs"]
mod support;

mod behaviour;
mod commands;
mod guidance;
mod hooks;
#[cfg(feature = "mcp")]
mod mcp;
mod page;
mod patches;
mod policy;
mod released;
mod stories;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use support::{Outcome, Repo};

const FARE: &str = "\
def round_up(pence):
    return -(-pence // 5) * 5


def fare(zones):
    return round_up(120 + zones * 33)


def day_pass(zones):
    return fare(zones) * 3
";
const FARE_TESTS: &str = "\
from tram.fare import fare


def test_one_zone():
    assert fare(1) == 155


def test_three_zones():
    assert fare(3) == 220
";

/// A small Python project on `main`, with `pr` checked out and level with it.
fn tram() -> Repo {
    let files = [
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ("tram/__init__.py", ""),
        ("tram/fare.py", FARE),
        ("tests/test_fare.py", FARE_TESTS),
    ];
    Repo::pull_request(&files, &[])
}

/// The binary with a memory of its own, so that no other test's rounds are seen.
fn gate(repo: &Repo, args: &[&str]) -> Command {
    let mut command = support::patchgate();
    command.args(args).current_dir(&repo.path).env("XDG_STATE_HOME", repo.folder.path().join("state"));
    command
}

fn run(repo: &Repo, args: &[&str]) -> Outcome {
    gate(repo, args).output().unwrap().into()
}

fn with_input(mut command: Command, input: &str) -> Outcome {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn read(repo: &Repo, path: &str) -> String {
    std::fs::read_to_string(repo.path.join(path)).unwrap()
}

/// Runs a script from this folder, and gives the JSON that it prints.
fn node(script: &str, args: &[&str]) -> serde_json::Value {
    let tools = std::env::var("TEST_TOOLS").expect("run the tests with scripts/test");
    let mut node = Command::new("node");
    node.arg(Path::new(support::ROOT).join("tests/agents").join(script)).args(args);
    Outcome::from(node.env("NODE_PATH", format!("{tools}/node-agents/node_modules")).output().unwrap()).json()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
