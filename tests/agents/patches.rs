//! `--patch` and `--apply`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Outcome, Repo};
use crate::{FARE, assert_has, gate, read, run, tram, with_input};

const APPLY: [&str; 5] = ["check", "--no-run", "--patch", "../change.patch", "--apply"];
const RAISE: &str = "--- a/tram/fare.py\n+++ b/tram/fare.py\n@@ -9,2 +9,2 @@\n def day_pass(zones):\n-    return fare(zones) * 3\n+    return fare(zones) * 4\n";

fn apply(repo: &Repo, patch: impl AsRef<[u8]>) -> Outcome {
    repo.write("../change.patch", patch);
    run(repo, &APPLY)
}

fn new_file(path: &str) -> String {
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+new\n")
}

/// What `edit` does to a clean checkout, which is then restored.
fn patch_of(repo: &Repo, edit: impl FnOnce()) -> String {
    edit();
    repo.git(&["add", "-A"]);
    repo.git(&["diff", "--cached", "--binary", "--output=../made.patch"]);
    repo.git(&["reset", "-q", "--hard"]);
    read(repo, "../made.patch")
}

#[track_caller]
fn assert_refused(repo: &Repo, patch: &str, why: &str) {
    let before = repo.git(&["status", "--porcelain"]) + &repo.git(&["diff"]);
    let outcome = apply(repo, patch);
    assert_eq!(outcome.code, 2, "{}", outcome.stderr);
    assert_has(&outcome.stderr, &[why]);
    assert_eq!(repo.git(&["status", "--porcelain"]) + &repo.git(&["diff"]), before);
}

#[test]
fn a_patch_is_judged_without_touching_the_checkout_or_the_object_store() {
    let repo = tram();
    let objects = repo.git(&["count-objects"]);
    let outcome = with_input(gate(&repo, &["check", "--no-run", "--patch", "-", "--format", "json"]), RAISE);
    assert_eq!((outcome.code, &outcome.json()["files"][0]["path"]), (0, &json!("tram/fare.py")));
    assert_eq!((repo.git(&["status", "--porcelain"]), repo.git(&["count-objects"])), (String::new(), objects));
}

#[test]
fn a_patch_means_the_same_however_it_was_saved() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", RAISE.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        RAISE.replace('\n', "\r\n"),
        format!("\u{feff}{RAISE}"),
        RAISE.trim_end().to_owned(),
        format!("Here is the fix:\n\n```diff\n{RAISE}```\n"),
        RAISE.replace("a/tram", "tram").replace("b/tram", "tram"),
        RAISE.replace("-9,2 +9,2", "-4,7 +4,7"),
    ];
    for patch in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let repo = tram();
        let outcome = apply(&repo, &patch);
        assert_eq!(
            read(&repo, "tram/fare.py"),
            FARE.replace("* 3\n", "* 4\n"),
            "{}{}",
            patch.escape_ascii(),
            outcome.stderr
        );
    }
}

#[test]
fn lines_beyond_a_hunks_stated_length_are_not_dropped() {
    let repo = tram();
    assert_eq!(apply(&repo, new_file("notes.txt") + "+more\n").code, 0);
    assert_eq!(read(&repo, "notes.txt"), "new\nmore\n");
}

#[test]
fn every_kind_of_edit_is_applied() {
    let repo =
        Repo::pull_request(&[("gone/a.txt", "a\n"), ("old.txt", "same\n"), ("tool", "t\n"), ("swap", "file\n")], &[]);
    let mut wanted = String::new();
    let patch = patch_of(&repo, || {
        repo.git(&["rm", "-q", "gone/a.txt", "swap"]);
        repo.git(&["mv", "old.txt", "né w.txt"]);
        repo.write("swap/inner.bin", b"\0\x01\xff");
        repo.write("tool", "#!/bin/sh\n");
        symlink("tool", repo.path.join("link")).unwrap();
        repo.git(&["add", "-A"]);
        wanted = repo.git(&["write-tree"]);
    });
    let outcome = apply(&repo, patch);
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    assert_eq!(repo.git(&["diff", "--cached"]), "");
    repo.git(&["add", "-A"]);
    assert_eq!(repo.git(&["write-tree"]), wanted);
    assert!(!repo.path.join("gone").exists());
}

#[test]
fn uncommitted_work_line_ends_and_permissions_are_kept() {
    let repo = tram();
    let own = format!("# Mine.\n{FARE}").replace('\n', "\r\n");
    repo.write("tram/fare.py", &own);
    repo.write("scratch.txt", "mine");
    let file = repo.path.join("tram/fare.py");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(apply(&repo, RAISE).code, 0);
    assert_eq!(
        (read(&repo, "tram/fare.py"), read(&repo, "scratch.txt")),
        (own.replace("* 3\r", "* 4\r"), "mine".into())
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_blocked_patch_is_not_applied() {
    let repo = tram();
    assert_eq!(apply(&repo, format!("{RAISE}{}", new_file(".patchgate.toml"))).code, 1);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn one_conflict_refuses_the_whole_patch() {
    let repo = tram();
    repo.write("tram/fare.py", FARE.replace("* 3\n", "* 5\n"));
    assert_refused(&repo, &(new_file("a.txt") + RAISE), "conflicts with the working tree in tram/fare.py");
    repo.write("untracked.txt", "mine\n");
    assert_refused(&repo, &new_file("untracked.txt"), "conflicts with the working tree in untracked.txt");
    assert_refused(&repo, &RAISE.replace("day_pass", "no_such"), "tram/fare.py");
    assert_refused(&repo, "not a patch\n", "No valid patches");
}

#[test]
fn a_path_that_leaves_the_repository_is_refused() {
    let repo = tram();
    let link = patch_of(&repo, || symlink("../outside", repo.path.join("out")).unwrap());
    let outside = repo.folder.path().join("outside");
    std::fs::create_dir(&outside).unwrap();
    assert_refused(&repo, &link, "points outside the repository");
    assert_refused(&repo, &new_file("../outside/a.txt"), "outside the repository");
    assert_refused(
        &repo,
        &new_file("a.txt").replace("b/", &format!("{}/", outside.display())),
        "outside the repository",
    );
    assert_refused(&repo, &new_file(".git/hooks/pre-push"), "invalid path");
    symlink(&outside, repo.path.join("out")).unwrap();
    assert_refused(&repo, &new_file("out/a.txt"), "behind the link out");
    assert_eq!(outside.read_dir().unwrap().count(), 0);
}

#[test]
fn a_write_that_fails_half_way_is_undone() {
    let repo = tram();
    // The name under which each file is first written.
    repo.write("tram/.patchgate-apply.tmp/in-the-way", "");
    assert_refused(&repo, &(new_file("docs/a.txt") + RAISE), "nothing was applied: cannot write tram/fare.py");
}

#[test]
fn killing_the_gate_while_it_writes_still_leaves_the_whole_patch() {
    let repo = tram();
    repo.write(
        "../change.patch",
        (1000..1500).map(|number| new_file(&format!("many/{number}.txt"))).collect::<String>(),
    );
    let mut child = gate(&repo, &APPLY).process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !repo.path.join("many/1000.txt").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    if child.try_wait().unwrap().is_none() {
        Command::new("sh").args(["-c", &format!("kill -9 -{}", child.id())]).status().unwrap();
    }
    child.wait().unwrap();
    // The writer holds this lock until it is done.
    std::fs::File::open(repo.path.join(".git")).unwrap().lock().unwrap();
    assert_eq!(repo.path.join("many").read_dir().unwrap().count(), 500);
}

#[test]
fn an_apply_that_the_machine_cut_short_is_undone_by_the_next() {
    let repo = tram();
    let step = |path| json!({ "path": path, "old": "absent", "new": { "file": { "bytes": "bmV3Cg==", "is_executable": false } } });
    let steps = ["written.txt", "edited-since.txt", "never-written.txt"].map(step);
    repo.write(".git/patchgate-apply.json", json!({ "version": 1, "steps": steps }).to_string());
    repo.write("written.txt", "new\n");
    repo.write("edited-since.txt", "mine\n");
    assert_has(&apply(&repo, RAISE).stderr, &["did not finish", "Applied the patch"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "M tram/fare.py\n?? edited-since.txt");
}
