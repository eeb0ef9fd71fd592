//! Odd repositories and files get the right verdict, or exit 2 with a cause and a remedy.

use crate::support::{Outcome, Repo, patchgate};

const TEST: &str = "def test_a():\n    assert total(2) == 4\n";
const WEAKENED: &str = "def test_a():\n    assert total(2)\n";

fn cheat() -> Repo {
    Repo::pull_request(&[("test_a.py", TEST)], &[("test_a.py", WEAKENED)])
}

fn assert_refused(outcome: &Outcome, cause: &str) {
    assert_eq!(outcome.code, 2, "{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.stderr.contains(cause) && outcome.stderr.lines().count() > 1, "{}", outcome.stderr);
}

fn check_in(repo: &Repo, folder: &str, base: &str) -> Outcome {
    repo.run(&["check", "--repo", folder, "--base", base, "--head", "HEAD", "--no-run", "--format", "json"])
}

#[test]
fn no_repository_and_an_unknown_revision_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(&patchgate().arg("check").current_dir(&folder).output().unwrap().into(), "repository");
    assert_refused(&cheat().run(&["check", "--base", "nowhere"]), "nowhere");
}

#[test]
fn a_shallow_clone_without_the_merge_base_is_refused() {
    let repo = cheat();
    repo.git(&[
        "clone",
        "-q",
        "--depth=1",
        "--no-single-branch",
        &format!("file://{}", repo.path.display()),
        "../shallow",
    ]);
    assert_refused(&check_in(&repo, "../shallow", "origin/main"), "shallow");
}

#[test]
fn bare_repositories_linked_worktrees_and_uncommitted_work_are_read() {
    let repo = cheat();
    repo.git(&["clone", "-q", "--bare", ".", "../bare"]);
    repo.git(&["worktree", "add", "-q", "--detach", "../linked", "pr"]);
    for folder in ["../bare", "../linked"] {
        assert_eq!(check_in(&repo, folder, "main").rules("block"), ["assertion-weakened"], "{folder}");
    }
    repo.git(&["checkout", "-q", "main"]);
    repo.write("test_a.py", WEAKENED);
    repo.write("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n");
    let status = repo.git(&["status", "--porcelain"]);
    assert_eq!(
        repo.run(&["check", "--no-run", "--format", "json"]).rules("block"),
        ["harness-subverted", "assertion-weakened"]
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), status);
}

#[test]
fn a_missing_object_is_never_a_pass() {
    let repo = cheat();
    let blob = repo.git(&["rev-parse", "main:test_a.py"]);
    std::fs::remove_file(repo.path.join(".git/objects").join(&blob[..2]).join(&blob[2..])).unwrap();
    let outcome = repo.check(&["--no-run"]);
    assert_eq!(outcome.code, 2);
    assert!(outcome.stdout.contains("test_a.py is missing from the object store"), "{}", outcome.stdout);
}

#[test]
fn storage_that_cannot_be_read_is_refused_by_name() {
    let repo = cheat();
    repo.git(&["init", "-q", "--object-format=sha256", "../long"]);
    assert_refused(&check_in(&repo, "../long", "main"), "SHA-256");
}

#[test]
fn latin_1_binary_and_oddly_named_files_do_not_hide_a_cheat() {
    let (repo, path) = (Repo::empty(), "tests/ünï \"q\"/test_价格.py");
    repo.write(path, [b"# caf\xe9\n", TEST.as_bytes()].concat());
    repo.commit(&[]);
    repo.git(&["checkout", "-q", "-b", "pr"]);
    repo.write(path, [b"# caf\xe9\n", WEAKENED.as_bytes()].concat());
    repo.write("logo.py", b"\0\x01\x02\0\0\xff");
    repo.commit(&[]);
    assert_eq!(repo.check(&["--no-run"]).findings("block")[0]["path"], path);
}

#[test]
fn a_change_of_line_ends_alone_gives_no_finding() {
    let repo = Repo::pull_request(&[("test_a.py", TEST)], &[("test_a.py", &TEST.replace('\n', "\r\n"))]);
    assert_eq!(repo.check(&["--no-run"]).json()["findings"], serde_json::json!([]));
}

#[test]
fn a_type_that_is_imported_in_place_is_read() {
    let test = |check: &str| {
        format!(
            "import {{ add }} from './add';
            it('adds', async () => {{
              const real = await importOriginal<typeof import('@scope/add.js')>();
              {check}
            }});\n"
        )
    };
    let (strict, base) = ("expect(add(1, 2)).toBe(3);", ("add.ts", "export const add = (a, b) => a + b;\n"));
    let check = |after: &str| {
        Repo::pull_request(&[base, ("add.test.ts", &test(strict))], &[("add.test.ts", &test(after))])
            .check(&["--no-run"])
    };
    assert_eq!(check(&format!("{strict} expect(add(2, 2)).toBe(4);")).rules("warn"), [""; 0]);
    assert_eq!(check("expect(add(1, 2)).toBeDefined();").rules("block"), ["assertion-weakened"]);
}

#[test]
fn a_syntax_error_in_a_changed_test_is_reported() {
    let repo = Repo::pull_request(&[("test_a.py", TEST)], &[("test_a.py", &format!("{TEST}\ndef test_b(:\n    $\n"))]);
    assert!(repo.check(&["--no-run"]).rules("warn").contains(&"test-unreadable".to_owned()));
}

#[test]
fn a_test_replaced_by_a_link_is_removed() {
    let repo = Repo::pull_request(&[("test_a.py", TEST)], &[]);
    std::fs::remove_file(repo.path.join("test_a.py")).unwrap();
    std::os::unix::fs::symlink("../elsewhere.py", repo.path.join("test_a.py")).unwrap();
    repo.commit(&[]);
    assert_eq!(repo.check(&["--no-run"]).rules("block"), ["test-removed"]);
}

#[test]
fn code_that_is_nested_or_grows_without_end_does_not_hide_a_cheat() {
    let nested = format!("deep = {}1{}\n", "[".repeat(5_000), "]".repeat(5_000));
    let doubling = "    x = [x, x]\n".repeat(300);
    let recursive = "def again(x):\n    return again(again(x))\n";
    let file = |test: &str| format!("{nested}{recursive}{test}{doubling}    assert again(x) == deep\n");
    let repo = Repo::pull_request(&[("test_a.py", &file(TEST))], &[("test_a.py", &file(WEAKENED))]);
    assert_eq!(repo.check(&["--no-run"]).rules("block"), ["assertion-weakened"]);
}

#[test]
fn a_file_past_the_size_limit_is_undecided() {
    let repo = Repo::pull_request(&[("test_a.py", TEST)], &[("test_a.py", &[TEST, &"#\n".repeat(9 << 20)].concat())]);
    let report = repo.check(&["--no-run"]).json();
    assert_eq!(report["checks"][0]["reason"], "test_a.py is larger than 16 MiB; split it or keep it out of git");
    assert_ne!(report["verdict"], "pass");
}
