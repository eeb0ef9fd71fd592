//! `patchgate init`.

use std::process::Command;

use crate::runner::*;
use crate::support::{Outcome, Repo};

pub const WORKFLOW: &str = ".github/workflows/patchgate.yml";
const POLICY: &str = ".patchgate.toml";
const PINNED: &str = "acme/patchgate@0123456789012345678901234567890123456789";

pub fn initialised(files: &[(&str, &str)], args: &[&str]) -> Repo {
    let repo = Repo::pull_request(files, &[]);
    let outcome = repo.run(&[&["init"], args].concat());
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    repo
}

pub fn read(repo: &Repo, path: &str) -> String {
    std::fs::read_to_string(repo.path.join(path)).unwrap()
}

#[test]
fn every_workflow_passes_the_linters_and_the_change_that_installs_it_passes_the_gate() {
    let tests = tests(EXACT, false);
    for args in [
        &[][..],
        &["--static"],
        &["--report-only", "--action", PINNED],
        &["--action", "./tools/patchgate", "--hooks", "claude,cursor"],
    ] {
        let repo = initialised(&[CODE, (TEST_FILE, &tests)], args);
        for (linter, args) in [("actionlint", &[WORKFLOW][..]), ("zizmor", &["--offline", WORKFLOW])] {
            let outcome =
                Outcome::from(Command::new(linter).args(args).current_dir(&repo.path).output().expect(linter));
            assert_eq!(outcome.code, 0, "{linter}: {}{}", outcome.stdout, outcome.stderr);
        }
        repo.commit(&[]);
        let outcome = repo.check(&[]);
        assert_eq!(outcome.code, 0, "{args:?}: {}", outcome.stdout);
    }
}

#[test]
fn the_policy_fits_the_stack_and_is_valid() {
    let extra = "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = ['pytest']\n";
    for (files, expected) in [
        (&[("pyproject.toml", extra)][..], "pytest -e '.[test]'"),
        (&[("pyproject.toml", extra), ("uv.lock", "")], "uv sync -q --inexact --extra test"),
        (
            &[("package.json", "{}"), ("package-lock.json", "{}"), ("packages/a/package.json", "{}")],
            "setup = \"npm ci\"",
        ),
        (&[("Cargo.toml", ""), ("my web/package.json", "{}")], "cargo fetch && (cd ./'my web' && npm install)"),
        (&[("go.mod", ""), ("examples/Cargo.toml", "")], "setup = \"go mod download\""),
        (&[("pom.xml", "")], "\nrunner = \"junit\""),
        (&[("databricks.yml", "bundle: {}\n")], "[delta]\ndialect = \"databricks\""),
        (&[HONEST], "\nskip = [\"tests\""),
    ] {
        let repo = initialised(files, &[]);
        assert!(read(&repo, POLICY).contains(expected), "{expected} in {}", read(&repo, POLICY));
        repo.commit(&[]);
        let outcome = repo.run(&["check", "--base", "pr", "--no-run"]);
        assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    }
}

#[test]
fn the_default_source_belongs_to_the_repositorys_own_owner() {
    for (remote, owner) in
        [("git@github.com:acme/shop.git", "acme"), ("https://example.invalid/acme/shop", "SET--OWNER")]
    {
        let repo = Repo::empty();
        repo.git(&["remote", "add", "origin", remote]);
        let said = repo.run(&["init"]).stdout;
        let source = format!("{owner}/patchgate@v{}", env!("CARGO_PKG_VERSION"));
        assert!(read(&repo, WORKFLOW).contains(&format!("uses: {source} ")));
        assert!(said.contains(&source) && said.contains("require the status check `patchgate`"), "{said}");
    }
    for source in ["a/patchgate@c\nrun: x", "acme/patchgate", "./gate"] {
        assert_eq!(Repo::empty().run(&["init", "--action", source]).code, 2, "{source}");
    }
}

#[test]
fn existing_files_are_kept_unless_forced() {
    let repo = initialised(&[(POLICY, "# ours\n")], &["--no-workflow", "--hooks", "claude"]);
    assert_eq!(read(&repo, POLICY), "# ours\n");
    assert!(read(&repo, ".claude/settings.json").contains("patchgate hook") && !repo.path.join(WORKFLOW).exists());
    repo.run(&["init", "--force"]);
    assert!(read(&repo, POLICY).contains("version = 1"));
}
