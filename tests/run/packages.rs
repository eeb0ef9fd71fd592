//! Installed packages, workspaces that need a build, and toolchains.

use std::process::Command;

use crate::runners::install_node_tools;
use crate::support::{Outcome, Repo};
use crate::{CHECK, assert_passes, assert_result, blocked_by, check, check_with, gate_with, init_with, tools};

#[test]
fn an_installed_package_keeps_its_real_path() {
    let test = "const test = require('node:test'), assert = require('assert');\ntest('resolves', () => {\n  \
                assert.equal(require.resolve('mocha/package.json'), `${__dirname}/node_modules/mocha/package.json`);\n  \
                require('fs').mkdirSync('node_modules/.cache');\n  assert.throws(() => require('fs').mkdirSync('node_modules/mocha/a'));\n});\n";
    let repo = Repo::pull_request(
        &[("package.json", r#"{"scripts": {"test": "node --test a.test.js"}}"#)],
        &[("a.test.js", test)],
    );
    install_node_tools(&repo);
    assert_result(&check(&repo, &[]), "tests", "passed", "1 passed");
}

#[test]
fn a_workspace_is_built_first_and_once_for_the_trees_that_share_its_code() {
    let test = |claim: &str| {
        format!(
            "const test = require('node:test'), assert = require('assert');\nconst total = require('./cart');\ntest('adds', () => {{ {claim}; }});\n"
        )
    };
    let base = [
        ("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "turbo run test"}}"#),
        (
            "packages/fees/package.json",
            r#"{"name": "fees", "main": "dist/index.js", "scripts": {"build": "mkdir dist && cp fee.js dist/index.js"}}"#,
        ),
        ("packages/fees/fee.js", "module.exports = 5;\n"),
        (
            "packages/cart/package.json",
            r#"{"name": "cart", "dependencies": {"fees": "*"}, "scripts": {"test": "node --test"}}"#,
        ),
        ("packages/cart/cart.js", "module.exports = (cents) => cents + require('fees');\n"),
        ("packages/cart/cart.test.js", &test("assert.equal(total(100), 105)")),
    ];
    let repo = Repo::pull_request(&base, &[("packages/cart/cart.test.js", &test("assert.equal(total(200), 205)"))]);
    repo.git(&["checkout", "-q", "-b", "bug", "main"]);
    repo.commit(&[("packages/fees/fee.js", "module.exports = 4;\n")]);
    // What the checkout has built would hide the bug.
    repo.write("packages/fees/dist/index.js", "module.exports = 5;\n");
    std::fs::create_dir(repo.path.join("node_modules")).unwrap();
    std::os::unix::fs::symlink("../packages/fees", repo.path.join("node_modules/fees")).unwrap();

    let outcome = check(&repo, &[]);
    assert_passes(&outcome);
    let commands = outcome.json()["commands"].as_array().unwrap().clone();
    let labels: Vec<&str> = commands.iter().map(|it| it["label"].as_str().unwrap()).collect();
    assert_eq!(labels, ["build packages/fees", "node in packages/cart", "node in packages/cart"]);
    blocked_by(
        &repo.run(&["check", "--base", "main", "--head", "bug", "--format", "json", "--only", "tests"]),
        "test-failed",
    );
}

/// Its one dependency is a runner of its own that lies in the repository, so no registry is needed.
fn plug_and_play() -> Repo {
    let base = [
        (
            "package.json",
            r#"{"scripts": {"build": "copier", "test": "yarn build && node --test"}, "dependencies": {"copier": "file:./vendor/copier"}}"#,
        ),
        (
            ".yarnrc.yml",
            "nodeLinker: pnp\nenableTelemetry: false\nenableGlobalCache: false\nenableImmutableInstalls: false\n",
        ),
        ("yarn.lock", ""),
        ("vendor/copier/package.json", r#"{"name": "copier", "version": "1.0.0", "bin": "bin.js", "main": "fee.js"}"#),
        ("vendor/copier/bin.js", "require('fs').copyFileSync('cart.js', 'built.js');\n"),
        ("vendor/copier/fee.js", "module.exports = 5;\n"),
        ("cart.js", "module.exports = (cents) => cents + require('copier');\n"),
        (
            "cart.test.js",
            "require('node:test')('adds', () => { require('assert').equal(require('./built')(100), 105); });\n",
        ),
    ];
    Repo::pull_request(&base, &[("cart.js", "module.exports = (cents) => cents - require('copier');\n")])
}

#[test]
fn yarns_plug_and_play_is_lent_or_installed_by_the_set_up() {
    let yarn = tools().join("node-newest/node_modules/@yarnpkg/cli-dist/bin/yarn.js");
    let (lent, set_up) = (plug_and_play(), plug_and_play());
    let mut install = Command::new("node");
    let installed = Outcome::from(
        install.arg(&yarn).arg("install").env("HOME", lent.folder.path()).current_dir(&lent.path).output().unwrap(),
    );
    assert_eq!(installed.code, 0, "{}", installed.stdout);

    set_up.git(&["checkout", "-q", "main"]);
    let policy = format!(
        "[run]\nmounts = [{yarn:?}]\nsetup = 'YARN_ENABLE_GLOBAL_CACHE=true node {} install'\n",
        yarn.display()
    );
    set_up.commit(&[(".patchgate.toml", &policy)]);
    for repo in [lent, set_up] {
        assert!(blocked_by(&check(&repo, &[]), "test-failed")["evidence"].as_str().unwrap().contains("95"));
    }
}

#[test]
fn a_pinned_rust_toolchain_that_is_missing_is_named_and_the_set_up_can_install_it() {
    let base = [
        ("Cargo.toml", "[package]\nname = 'fees'\nversion = '0.1.0'\nedition = '2021'\n"),
        ("rust-toolchain.toml", "[toolchain]\nchannel = 'pinned'\n"),
        (
            "src/lib.rs",
            "#[test]\nfn runs() {\n    assert!(std::env::var(\"RUSTUP_TOOLCHAIN\").unwrap().contains(\"pinned\"));\n}\n",
        ),
    ];
    let repo = Repo::pull_request(&base, &[("src/main.rs", "fn main() {}\n")]);
    let gate = || {
        Outcome::from(
            gate_with(&repo, &[])
                .env_remove("RUSTUP_TOOLCHAIN")
                .args(CHECK)
                .args(["--only", "tests"])
                .output()
                .unwrap(),
        )
    };
    assert_result(&gate(), "tests", "undecided", "pins Rust pinned, and `rustup toolchain install`");

    let sysroot = Outcome::from(Command::new("rustc").args(["--print", "sysroot"]).output().unwrap()).stdout;
    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[(
        ".patchgate.toml",
        &format!("[run]\nsetup = 'cd /tmp && rustup toolchain link pinned {}'\n", sysroot.trim()),
    )]);
    assert_result(&gate(), "tests", "passed", "1 passed");
}

#[test]
fn a_program_that_the_set_up_installs_in_its_home_is_on_the_path_of_the_tests() {
    let test = "import subprocess\ndef test_tool():\n    assert subprocess.check_output('tool') == b'ours\\n'\n";
    let policy = "[run]\nsetup = 'mkdir -p ~/.local/bin && cp tool ~/.local/bin'\n";
    let repo =
        Repo::pull_request(&[(".patchgate.toml", policy), ("tool", "#!/bin/sh\necho ours\n")], &[("test_a.py", test)]);
    assert_result(&check(&repo, &[]), "tests", "passed", "1 passed");
}

#[test]
fn npm_can_still_write_to_its_cache_after_a_set_up_that_used_it() {
    let manifest = r#"{"name": "a", "version": "1.0.0", "scripts": {"build": "npm pack", "test": "npm run build && node --test"}}"#;
    let base = [("package.json", manifest), (".patchgate.toml", "[run]\nsetup = 'npm pack && rm a-1.0.0.tgz'\n")];
    let test = "require('node:test')('is packed', () => { require('fs').statSync('a-1.0.0.tgz') });\n";
    assert_result(&check(&Repo::pull_request(&base, &[("a.test.js", test)]), &[]), "tests", "passed", "1 passed");
}

#[test]
fn a_build_that_fails_on_both_sides_in_different_places_is_undecided() {
    let manifest = r#"{"scripts": {"build": "node build.js", "test": "npm run build && node --test"}}"#;
    let build = "console.log(require('./a.js') + ': error TS2742:\\n  no such type'); process.exit(1);\n";
    let test = "require('node:test')('passes', () => {});\n";
    let base = [
        ("package.json", manifest),
        ("build.js", build),
        ("a.test.js", test),
        ("a.js", "module.exports = 'build.js(1,1)';\n"),
    ];
    let outcome = check(&Repo::pull_request(&base, &[("a.js", "module.exports = 'a.js(1,1)';\n")]), &[]);
    assert_result(&outcome, "tests", "undecided", "error TS2742: no such type");
    assert_eq!(outcome.rules("block"), [""; 0]);
}

#[test]
fn init_advises_a_required_check_only_after_the_tests_have_worked() {
    let manifest = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    for (needed, works) in [("assert", true), ("not-declared", false)] {
        let test = format!("require('{needed}');\nrequire('node:test')('loads', () => {{}});\n");
        let repo = Repo::pull_request(&[manifest, ("a.test.js", &test)], &[("a.js", "module.exports = 1;\n")]);
        let said = init_with(&repo, &[]);
        let workflow = std::fs::read_to_string(repo.path.join(".github/workflows/patchgate.yml")).unwrap();
        assert_eq!(
            (said.contains("require the status check"), workflow.contains("report-only: true")),
            (works, !works),
            "{said}"
        );
        assert_eq!(
            said.contains("do not work here yet") && said.contains("Cannot find module 'not-declared'"),
            !works,
            "{said}"
        );
        assert_eq!(check_with(&repo, &[], "tests").code, if works { 0 } else { 2 });
    }
}

#[test]
fn a_plain_script_beside_a_runner_is_named_as_not_run() {
    let base = [
        ("package.json", r#"{"scripts": {"test": "node --test a.test.js && node smoke.js"}}"#),
        ("smoke.js", "require('./a.js');\n"),
        ("a.test.js", "require('node:test')('passes', () => {});\n"),
    ];
    let outcome = check(&Repo::pull_request(&base, &[("a.js", "module.exports = 1;\n")]), &[]);
    assert_result(&outcome, "tests", "passed", "`node smoke.js` in its test script was not run");
}

/// The trees that are built for a bug and the weakened test that hides it. Each must still give its own result.
fn trees_built(build: &str) -> Vec<String> {
    let manifest =
        format!(r#"{{"scripts": {{"build": "{build}", "test": "npm run build && node --test test/fee.test.js"}}}}"#);
    let test = |claim: &str| {
        format!(
            "const assert = require('assert'), fee = require('../dist/fee.js');\n\
             require('node:test')('is five', () => {{ {claim}; }});\n\
             require('node:test')('is tidy', () => assert.throws(() => require('../dist/stale.js')));\n"
        )
    };
    let base = [
        ("package.json", &*manifest),
        ("fee.js", "module.exports = 5;\n"),
        // What is committed here would hide the bug, and fail the second test.
        ("dist/fee.js", "module.exports = 5;\n"),
        ("dist/stale.js", ""),
        ("test/fee.test.js", &test("assert.equal(fee, 5)")),
    ];
    let head = [("fee.js", "module.exports = 4;\n"), ("test/fee.test.js", &*test("assert.ok(fee > 0)"))];
    let outcome = check(&Repo::pull_request(&base, &head), &[]);
    assert_result(&outcome, "tests", "passed", "2 passed");
    let breaks = outcome.json()["breaks"].to_string();
    assert!(breaks.contains("is five") && !breaks.contains("is tidy"), "{}", outcome.stdout);
    let commands = outcome.json()["commands"].as_array().unwrap().clone();
    commands.iter().filter(|it| it["label"] == "build").map(|it| it["tree"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_build_serves_the_trees_that_differ_only_in_what_it_did_not_read() {
    let build = "cp fee.js dist && rm -f dist/stale.js";
    let (old_tests, new_tests) = ("old tests on new code", "new tests on old code");
    // The last is for the search that undoes the edit in place.
    assert_eq!(trees_built(build), ["head", "base", old_tests]);
    let with_tests = trees_built(&format!("{build} && cp test/* dist"));
    assert_eq!(with_tests, ["head", "base", old_tests, new_tests, old_tests]);
}
