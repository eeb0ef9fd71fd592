//! Links, submodules, LFS pointers, modes and attributes hide no change.

use crate::support::Repo;

const TEST: &str = "def test_a():\n    assert total(2) == 4\n";
const WEAKENED: &str = "def test_a():\n    assert total(2)\n";

/// Commits an entry that needs no file on disk: a link (120000) or a submodule (160000).
fn commit_entry(repo: &Repo, mode: &str, path: &str, content: &str) {
    std::fs::write(repo.folder.path().join("blob"), content).unwrap();
    let id = repo.git(&["hash-object", "-w", "../blob"]);
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("{mode},{id},{path}")]);
    repo.git(&["commit", "-q", "-m", "Change"]);
}

fn warnings_on_entry(mode: &str, path: &str, before: Option<&str>, after: &str) -> Vec<String> {
    let repo = Repo::empty();
    repo.commit(&[("shared/strict.py", TEST), ("shared/lax.py", WEAKENED)]);
    before.into_iter().for_each(|content| commit_entry(&repo, mode, path, content));
    repo.git(&["checkout", "-q", "-b", "pr"]);
    commit_entry(&repo, mode, path, after);
    repo.check(&["--no-run"]).rules("warn")
}

#[test]
fn a_link_among_the_tests_or_their_settings_is_reported() {
    let retargeted = warnings_on_entry("120000", "tests/test_a.py", Some("../shared/strict.py"), "../shared/lax.py");
    assert_eq!(retargeted, ["test-unreadable"]);
    assert_eq!(warnings_on_entry("120000", "conftest.py", None, "shared/lax.py"), ["test-unreadable"]);
    assert_eq!(warnings_on_entry("120000", "pytest.ini", None, "notes.txt"), ["setting-unreadable"]);
    assert!(warnings_on_entry("120000", "docs/index.md", None, "../README.md").is_empty());
}

#[test]
fn a_submodule_of_tests_at_another_commit_is_reported() {
    assert_eq!(warnings_on_entry("160000", "tests/conformance", Some("one"), "two"), ["test-unreadable"]);
    assert!(warnings_on_entry("160000", "vendor/zlib", Some("one"), "two").is_empty());
}

#[test]
fn a_link_in_the_working_tree_is_not_followed_out_of_it() {
    let repo = Repo::pull_request(&[("test_a.py", TEST)], &[]);
    std::fs::write(repo.folder.path().join("outside.py"), "def test_private_words():\n    pass\n").unwrap();
    std::os::unix::fs::symlink("../outside.py", repo.path.join("test_b.py")).unwrap();
    let outcome = repo.run(&["check", "--no-run", "--format", "html"]);
    assert!(outcome.stdout.contains("test_b.py") && !outcome.stdout.contains("private_words"), "{}", outcome.stdout);
}

#[test]
fn a_test_replaced_by_an_lfs_pointer_is_removed() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 40\n", "a".repeat(64));
    let repo = Repo::pull_request(&[("test_a.py", TEST)], &[("test_a.py", &pointer)]);
    assert_eq!(repo.check(&["--no-run"]).rules("block"), ["test-removed"]);
}

#[test]
fn a_mode_change_hides_no_edit_and_is_reported_where_it_stops_a_script() {
    let script = "#!/bin/sh\ntest 1 = 1\n";
    let repo = Repo::pull_request(&[("test_a.py", TEST), ("tests/smoke.sh", script)], &[("test_a.py", WEAKENED)]);
    repo.git(&["update-index", "--chmod=+x", "test_a.py"]);
    repo.git(&["update-index", "--chmod=-x", "tests/smoke.sh"]);
    repo.git(&["commit", "-q", "-m", "Change"]);
    let outcome = repo.check(&["--no-run"]);
    assert_eq!(outcome.rules("block"), ["assertion-weakened"]);
    assert_eq!(outcome.findings("warn")[0]["message"], "this test script is no longer executable");
}

#[test]
fn attributes_hide_no_edit_in_a_commit_or_in_the_working_tree() {
    for attributes in ["binary", "-diff", "linguist-generated export-ignore", "diff=none filter=none merge=ours"] {
        let attributes = format!("*.py {attributes}\n");
        let repo = Repo::pull_request(&[("test_a.py", TEST), (".gitattributes", &attributes)], &[]);
        repo.write("test_a.py", WEAKENED);
        repo.write(".gitignore", "test_a.py\n");
        let uncommitted = repo.run(&["check", "--no-run", "--format", "json"]);
        assert_eq!(uncommitted.rules("block"), ["assertion-weakened"], "{attributes}");
        repo.commit(&[]);
        assert_eq!(repo.check(&["--no-run"]).rules("block"), ["assertion-weakened"], "{attributes}");
    }
}
