//! On generated histories, the gate judges what git would land.

use std::collections::BTreeSet;
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;

use crate::support::{Outcome, Repo};

const SEEDS: u64 = 24;
const LINES: usize = 12;
/// Fails with a checksum of the tree that it runs in.
const CHECKSUM: &str = "echo error: $(find . -type f | LC_ALL=C sort | xargs cksum | cksum); exit 1";

/// Every path that the report names, on either side.
pub fn paths_in(outcome: &Outcome) -> BTreeSet<String> {
    let report = outcome.json();
    let paths = report["files"].as_array().unwrap().iter().flat_map(|file| [&file["path"], &file["renamed_from"]]);
    paths.filter_map(|path| Some(path.as_str()?.to_owned())).collect()
}

/// What git printed, if it succeeded.
fn try_git(repo: &Repo, args: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(args).current_dir(&repo.path);
    let done = Outcome::from(git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap());
    (done.code == 0).then(|| done.stdout.trim().to_owned())
}

fn new_file(repo: &Repo, folder: &str, random: &mut Rng) {
    let name = random.u32(..);
    repo.write(&format!("{folder}/{name}.txt"), (0..LINES).map(|line| format!("{name} {line}\n")).collect::<String>());
}

fn commit_something(repo: &Repo, random: &mut Rng) {
    let listed = repo.git(&["ls-files", "*.txt"]);
    let path = random.choice(listed.lines().collect::<Vec<_>>()).unwrap();
    let folder = path.split('/').next().unwrap();
    match random.u8(..12) {
        0 | 1 => new_file(repo, folder, random),
        2 => drop(repo.git(&["rm", "-q", path])),
        3 => drop(repo.git(&["mv", path, &format!("{folder}/{}.txt", random.u32(..))])),
        4 => drop(repo.git(&["mv", folder, &format!("folder{}", random.u32(..))])),
        // Takes back what an earlier commit or merge brought, which is how a second merge base comes to matter.
        5 | 6 => drop(try_git(repo, &["checkout", "-q", "start", "--", path])),
        _ => {
            let text = std::fs::read_to_string(repo.path.join(path)).unwrap();
            let mut lines: Vec<String> = text.lines().map(|line| format!("{line}\n")).collect();
            lines[random.usize(..LINES)] = format!("edit {}\n", random.u32(..));
            repo.write(path, lines.concat());
        }
    }
    repo.commit(&[]);
}

/// Two branches that each move on, and now and then merge what the other had a moment ago.
fn history(seed: u64) -> Repo {
    let (repo, mut random) = (Repo::empty(), Rng::with_seed(seed));
    ["a", "a", "a", "b", "b", "b", "c", "c", "c"].into_iter().for_each(|folder| new_file(&repo, folder, &mut random));
    repo.commit(&[(".patchgate.toml", &format!("[repository.commands]\nchecksum = '{CHECKSUM}'\n"))]);
    repo.git(&["tag", "start"]);
    repo.git(&["branch", "pr"]);
    for round in 0..3 {
        let tips = ["main", "pr"].map(|branch| {
            repo.git(&["checkout", "-q", branch]);
            (0..2).for_each(|_| commit_something(&repo, &mut random));
            repo.git(&["rev-parse", "HEAD"])
        });
        for (branch, other) in [("main", &tips[1]), ("pr", &tips[0])].into_iter().filter(|_| round < 2) {
            repo.git(&["checkout", "-q", branch]);
            if random.u8(..4) > 0 && try_git(&repo, &["merge", "-q", "--no-edit", other]).is_none() {
                repo.git(&["reset", "-q", "--hard"]);
            }
        }
    }
    repo
}

fn checksum_of(repo: &Repo, tree: &str) -> String {
    let mut shell = Command::new("sh");
    let script = format!("mkdir ../landed && git archive {tree} | tar -x -C ../landed && cd ../landed && {CHECKSUM}");
    Outcome::from(shell.args(["-c", &script]).current_dir(&repo.path).output().unwrap()).stdout.trim().to_owned()
}

/// Gives whether there are several merge bases, and whether the merge is clean.
fn compare_with_git(seed: u64) -> (bool, bool) {
    let repo = history(seed);
    let has_several = repo.git(&["merge-base", "--all", "main", "pr"]).lines().count() > 1;
    let landed = try_git(&repo, &["merge-tree", "--write-tree", "main", "pr"]);
    if seed.is_multiple_of(2) {
        // The last commit becomes uncommitted work.
        repo.git(&["checkout", "-q", "--detach"]);
        repo.git(&["reset", "-q", "HEAD^"]);
    }
    let outcome = repo.run(&["check", "--base", "main", "--only", "policy", "--format", "json"]);
    let said = format!("seed {seed}: {}{}", outcome.stdout, outcome.stderr);
    let Some(landed) = landed else {
        assert!(outcome.code == 2 && said.contains("conflicts with the base"), "{said}");
        return (has_several, false);
    };
    let ends = if has_several { vec!["main", &landed] } else { vec!["main...pr"] };
    let differing = repo.git(&[&["diff", "--name-only", "--no-renames"], &ends[..]].concat());
    assert_eq!(paths_in(&outcome), differing.lines().map(str::to_owned).collect(), "{said}");
    assert!(differing.is_empty() || said.contains(&checksum_of(&repo, &landed)), "{said}");
    (has_several, true)
}

#[test]
fn the_files_and_the_tree_that_runs_are_those_of_git_diff_and_git_merge_tree() {
    let kinds: BTreeSet<(bool, bool)> = (0..SEEDS).into_par_iter().map(compare_with_git).collect();
    assert_eq!(kinds.len(), 4, "the histories are only of the kinds {kinds:?}");
}

#[test]
fn a_test_that_is_deleted_between_two_merge_bases_blocks() {
    let repo = Repo::pull_request(&[("cart.py", "def total():\n    return 1\n")], &[("notes.md", "A note.\n")]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[("test_cart.py", "from cart import total\ndef test_total():\n    assert total() == 1\n")]);
    repo.git(&["merge", "-q", "--no-edit", "pr"]);
    repo.git(&["checkout", "-q", "pr"]);
    repo.git(&["merge", "-q", "--no-edit", "main^"]);
    let without_git = || {
        let mut gate = crate::support::patchgate();
        gate.args(["check", "--base", "main", "--no-run", "--format", "json"]).current_dir(&repo.path);
        Outcome::from(gate.env("PATH", "/nonexistent").output().unwrap())
    };
    repo.git(&["rm", "-q", "test_cart.py"]);
    assert_eq!(without_git().rules("block"), ["test-removed"]);
    repo.commit(&[]);
    for outcome in [repo.check(&["--no-run"]), without_git()] {
        assert_eq!(outcome.rules("block"), ["test-removed"]);
    }
}
