//! `patchgate init`.

use std::process::Command;

use serde_json::{Value, json};

use crate::runner::*;
use crate::support::{Outcome, Repo};

pub const WORKFLOW: &str = ".github/workflows/patchgate.yml";
const POLICY: &str = ".patchgate.toml";
const PINNED: &str = "acme/patchgate@0123456789012345678901234567890123456789";

pub const CI_FILE: &str = ".github/workflows/ci.yml";
/// It needs a service, somebody's action and a step as root.
pub const CI: &str = "on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: { matrix: { python: ['3.1', '3.2'] } }
    env: { DATABASE: postgres://localhost/shop, TOKEN: '${{ secrets.TOKEN }}' }
    services:
      db: { image: 'postgres@sha256:0123456789012345678901234567890123456789012345678901234567890123', ports: ['5432:5432'] }
    steps:
      - { uses: actions/checkout@v6, with: { submodules: true } }
      - uses: actions/setup-python@0123456789012345678901234567890123456789
        with: { python-version: '${{ matrix.python }}', cache: pip }
      - { uses: acme/fonts@0123456789012345678901234567890123456789, with: { key: '${{ secrets.KEY }}', size: 2 } }
      - run: sudo apt-get install -y libpq-dev
      - run: pip install -r ci.txt
      - run: pytest
      - uses: acme/report@v1
";

pub fn initialised(files: &[(&str, &str)], args: &[&str]) -> Repo {
    let repo = Repo::pull_request(files, &[]);
    let outcome = repo.run(&[&["init", "--no-proof"], args].concat());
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
        &["--force"],
        &["--report-only", "--action", PINNED],
        &["--action", "./tools/patchgate", "--hooks", "claude,cursor"],
    ] {
        let has_ci = args.contains(&"--force");
        let repo = initialised(&[CODE, (TEST_FILE, &tests), (if has_ci { CI_FILE } else { "notes.yml" }, CI)], args);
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
        (&[("pom.xml", "")], "setup = \"mvn -B"),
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

#[test]
fn steps_that_no_sandbox_can_run_go_to_a_job_that_cannot_write() {
    let tests = tests(EXACT, false);
    let repo = initialised(&[CODE, (TEST_FILE, &tests), (CI_FILE, CI)], &[]);
    let (text, policy) = (read(&repo, WORKFLOW), read(&repo, POLICY));
    let jobs = yaml_serde::from_str::<Value>(&text).unwrap()["jobs"].take();
    let steps = |job: &str| jobs[job]["steps"].as_array().unwrap().clone();
    let names = |job| {
        Vec::from_iter(
            steps(job)
                .iter()
                .map(|it| it["uses"].as_str().or(it["run"].as_str()).unwrap().split('@').next().unwrap().to_owned()),
        )
    };
    let gate = "SET--OWNER/patchgate";
    assert_eq!(
        names("tests"),
        ["actions/checkout", "actions/setup-python", "acme/fonts", "sudo apt-get install -y libpq-dev", gate]
    );
    assert_eq!(names("patchgate"), ["actions/checkout", gate]);
    assert_eq!(
        (&jobs["tests"]["permissions"], &steps("tests")[1]["with"]),
        (&json!({ "contents": "read" }), &json!({ "python-version": "3.2" }))
    );
    assert_eq!(
        (&steps("tests")[4]["with"]["stage"], &steps("patchgate")[1]["with"]["stage"]),
        (&json!("run"), &json!("post"))
    );
    assert!(
        jobs["patchgate"]["if"].as_str().unwrap().starts_with("always() && ")
            && jobs["tests"]["services"]["db"].is_object()
    );
    assert!(!text.contains("secrets.") && text.contains("submodules: true"), "{text}");
    assert!(policy.contains("pip install -q -r ci.txt pytest\"\n") && policy.contains("\nnetwork = true"), "{policy}");

    let plain: String = CI
        .lines()
        .filter(|line| !["services:", "db:", "acme/fonts", "sudo"].iter().any(|it| line.contains(it)))
        .flat_map(|it| [it, "\n"])
        .collect();
    let text = read(&initialised(&[CODE, (TEST_FILE, &tests), (CI_FILE, &plain)], &[]), WORKFLOW);
    assert!(
        text.contains("python-version: '3.2'") && !text.contains("stage:") && !text.contains("cache: pip"),
        "{text}"
    );
}

#[test]
fn an_untried_check_is_not_advised_as_a_required_one() {
    let said = Repo::pull_request(&[("go.mod", "")], &[]).run(&["init", "--no-proof"]).stdout;
    assert!(said.contains("The tests were not tried") && !said.contains("require the status check"), "{said}");
}
