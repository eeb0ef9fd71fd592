//! The user's installed dependencies are reused, and the code under test is still the temporary tree's.

use std::path::PathBuf;
use std::process::Command;

use crate::suite::{BUG, CODE, SAME_CODE, SETTINGS, TEST};
use crate::support::{Repo, write_file};
use crate::{assert_passes, assert_result, blocked_by, check};

/// Creates `.venv`, which borrows pytest from the tests' own, and gives its `site-packages`.
fn virtualenv(repo: &Repo) -> PathBuf {
    let script = "import venv, pytest, pathlib; venv.create('.venv', symlinks=True); print(pathlib.Path(pytest.__file__).parents[1])";
    let tools = Command::new("python3").args(["-c", script]).current_dir(&repo.path).output().unwrap().stdout;
    let packages =
        repo.path.join(".venv/lib").read_dir().unwrap().next().unwrap().unwrap().path().join("site-packages");
    write_file(&packages.join("tools.pth"), &tools);
    packages
}

fn packaged(code: (&str, &'static str)) -> (&'static str, &'static str) {
    ("lib/cart/__init__.py", code.1)
}

#[test]
fn an_editable_install_leads_to_the_head_whatever_is_checked_out() {
    let test = format!("import cart._version\n{}", TEST.1);
    let repo = Repo::pull_request(&[packaged(CODE), (TEST.0, &test)], &[packaged(BUG)]);
    repo.git(&["checkout", "-q", "main"]);
    repo.write("lib/cart/_version.py", "");
    write_file(&virtualenv(&repo).join("cart.pth"), repo.path.join("lib").to_str().unwrap().as_bytes());
    blocked_by(&check(&repo, &[]), "test-failed");
}

#[test]
fn an_installed_copy_is_not_taken_for_the_changed_code() {
    let repo = Repo::pull_request(&[packaged(CODE), TEST], &[packaged(BUG)]);
    write_file(&virtualenv(&repo).join("cart/__init__.py"), CODE.1.as_bytes());
    assert_result(&check(&repo, &[]), "tests", "undecided", "pip install -e");
}

#[test]
fn a_poetry_environment_is_found_by_its_editable_install() {
    let repo = Repo::pull_request(
        &[("pyproject.toml", ""), CODE, (TEST.0, "import only_here\ndef test_a(): pass\n")],
        &[SAME_CODE],
    );
    let packages = virtualenv(&repo);
    write_file(&packages.join("cart.pth"), repo.path.to_str().unwrap().as_bytes());
    write_file(&packages.join("only_here.py"), b"");
    let store = repo.folder.path().join("virtualenvs");
    std::fs::create_dir(&store).unwrap();
    std::fs::rename(repo.path.join(".venv"), store.join("cart-x-py3")).unwrap();
    let mut gate = crate::support::patchgate();
    gate.args(["check", "--base", "main", "--format", "json"])
        .args(crate::RUNNING)
        .env("POETRY_VIRTUALENVS_PATH", store);
    assert_result(&gate.current_dir(&repo.path).output().unwrap().into(), "tests", "passed", "1 passed");
}

#[test]
fn a_dependency_bump_that_changes_an_expectation_passes_once_it_is_installed() {
    let manifest = |version: u32| format!("[project]\ndependencies = ['rates>={version}']\n{}", SETTINGS.1);
    let code = ("cart.py", "import rates\n\ndef total(cents):\n    return cents + rates.FEE\n");
    let head = [("pyproject.toml", &*manifest(2)), (TEST.0, &TEST.1.replace("105", "106"))];
    let repo = Repo::pull_request(&[("pyproject.toml", &manifest(1)), code, TEST], &head);
    let packages = virtualenv(&repo);
    write_file(&packages.join("rates-1.0.dist-info/METADATA"), b"");
    assert_result(&check(&repo, &[]), "tests", "undecided", "the head asks for rates>=2, and 1.0 is installed");

    std::fs::rename(packages.join("rates-1.0.dist-info"), packages.join("rates-2.0.dist-info")).unwrap();
    write_file(&packages.join("rates.py"), b"FEE = 6\n");
    assert_passes(&repo.check(&["--skip", "mutation"]));
}

#[test]
fn an_extension_built_from_other_sources_is_undecided() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST, ("fast.c", "int a;")], &[("fast.c", "int b;")]);
    repo.git(&["checkout", "-q", "main"]);
    repo.write("fast.so", "");
    assert_result(&check(&repo, &[]), "tests", "undecided", "not built from the head's fast.c");
}

#[test]
fn a_workspace_link_leads_to_the_head_and_a_stale_package_is_undecided() {
    let app = |range: &str| {
        format!(r#"{{"scripts": {{"test": "node --test"}}, "dependencies": {{"@shop/cart": "*", "fee": "{range}"}}}}"#)
    };
    let test = "require('node:test')('adds', () => require('assert').equal(require('@shop/cart').total(100), 105));\n";
    let base = [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/cart/package.json", r#"{"name": "@shop/cart"}"#),
        ("packages/cart/index.js", "exports.total = (cents) => cents + require('fee');\n"),
        ("packages/app/package.json", &app("^1.0.0")),
        ("packages/app/app.test.js", test),
    ];
    let repo = Repo::pull_request(&base, &[("packages/cart/index.js", "exports.total = (cents) => cents;\n")]);
    repo.git(&["checkout", "-q", "-b", "bump", "main"]);
    repo.commit(&[("packages/app/package.json", &app("^2.0.0"))]);
    repo.write("node_modules/fee/package.json", r#"{"version": "1.0.0"}"#);
    repo.write("node_modules/fee/index.js", "module.exports = 5;");
    std::fs::create_dir(repo.path.join("node_modules/@shop")).unwrap();
    std::os::unix::fs::symlink("../../packages/cart", repo.path.join("node_modules/@shop/cart")).unwrap();
    for sandbox in ["required", "off"] {
        let finding = blocked_by(&check(&repo, &["--sandbox", sandbox]), "test-failed");
        assert_eq!(finding["message"], "`adds` passes on the base and now fails");
    }
    let bumped = repo.run(&["check", "--base", "main", "--head", "bump", "--only", "tests", "--format", "json"]);
    assert_result(&bumped, "tests", "undecided", "fee ^2.0.0, and 1.0.0 is installed");
}

#[test]
fn a_submodule_is_there_at_each_sides_own_commit() {
    let library = Repo::pull_request(&[CODE], &[BUG]);
    let repo = Repo::pull_request(&[("pytest.ini", "[pytest]\npythonpath = shared\n"), TEST], &[]);
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        "-b",
        "main",
        library.path.to_str().unwrap(),
        "shared",
    ]);
    repo.commit(&[]);
    repo.git(&["checkout", "-q", "-B", "pr"]);
    repo.git(&["-C", "shared", "checkout", "-q", "origin/pr"]);
    repo.commit(&[]);
    assert_eq!(
        blocked_by(&check(&repo, &[]), "test-failed")["message"],
        "`test_total` passes on the base and now fails"
    );
}

#[test]
fn a_runner_older_than_the_head_asks_for_is_undecided() {
    let base = [("test_a.py", "def test_a():\n    assert True\n")];
    let repo = Repo::pull_request(&base, &[("pytest.ini", "[pytest]\nminversion = 99\n")]);
    let outcome = repo.check(&["--only", "tests"]);
    assert_result(&outcome, "tests", "undecided", "older than the project's `minversion`");
}

#[test]
fn packages_without_bytecode_are_compiled_for_later_trees_by_python_alone() {
    let test = "import os, sys, cart, quiet, noisy\n\ndef test_total():\n    assert cart.total(100) == 105\n\
                \x20   assert os.path.exists(quiet.__cached__) and not os.path.exists(noisy.__cached__)\n\
                \x20   assert not os.access(quiet.__cached__, os.W_OK)\n";
    // It would take the place of Python's own, if the tree were on the path.
    let impostor = ("compileall.py", "");
    let repo = Repo::pull_request(&[CODE, impostor, (TEST.0, test)], &[BUG]);
    let packages = virtualenv(&repo);
    write_file(&packages.join("quiet/__init__.py"), b"A = 1\n");
    write_file(&packages.join("noisy/__init__.py"), b"A = 1\nB = A is 1\n");

    let report = check(&repo, &[]).json();
    let on_base = report["commands"].as_array().unwrap().iter().filter(|it| it["tree"] == "base");
    assert_eq!(on_base.map(|it| it["exit_code"].as_i64()).collect::<Vec<_>>(), [Some(0)], "{report}");
    assert!(!packages.join("quiet/__pycache__").exists());
}
