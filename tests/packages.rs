//! The wheel, npm's packages and the pre-commit hook, each installed where there is no Rust.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Outcome, ROOT, Repo, write_file};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CHECK: [&str; 4] = ["check", "--base", "main", "--no-run"];

fn cheat() -> Repo {
    Repo::pull_request(
        &[("test_a.py", "def test_a():\n    assert total(1) == 2\n")],
        &[("test_a.py", "def test_a():\n    assert total(1)\n")],
    )
}

/// With a home of its own, and a PATH on which there is no cargo.
fn clean(program: impl AsRef<std::ffi::OsStr>, repo: &Repo) -> Command {
    let own = std::env::var_os("PATH").unwrap();
    let path = std::env::split_paths(&own).filter(|folder| !folder.join("cargo").exists());
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("HOME", repo.folder.path())
        .current_dir(&repo.path);
    command
}

#[track_caller]
fn run(command: &mut Command, code: i32) -> Outcome {
    let outcome = Outcome::from(command.output().unwrap());
    assert_eq!(outcome.code, code, "{command:?}: {}{}", outcome.stdout, outcome.stderr);
    outcome
}

/// The real pyproject.toml, on a crate that stands in for the minutes of a release build and starts the real binary.
fn wheel(folder: &Path) -> PathBuf {
    let manifest = std::fs::read_to_string(Path::new(ROOT).join("Cargo.toml")).unwrap();
    let main = format!(
        "use std::os::unix::process::CommandExt;\nfn main() {{ panic!(\"{{}}\", std::process::Command::new({:?}).args(std::env::args().skip(1)).exec()) }}\n",
        env!("CARGO_BIN_EXE_patchgate")
    );
    let source = folder.join("source");
    write_file(&source.join("Cargo.toml"), manifest.split("\n[features]").next().unwrap().as_bytes());
    write_file(&source.join("src/main.rs"), main.as_bytes());
    for name in ["pyproject.toml", "README.md"] {
        std::fs::copy(Path::new(ROOT).join(name), source.join(name)).unwrap();
    }
    let in_source = |program: &str, args: &[&str]| {
        run(Command::new(program).args(args).env_remove("CARGO_TARGET_DIR").current_dir(&source), 0)
    };
    in_source("cargo", &["generate-lockfile", "--offline"]);
    in_source("maturin", &["build", "--offline", "--out", "../dist"]);
    folder.join("dist").read_dir().unwrap().next().unwrap().unwrap().path()
}

#[test]
fn the_wheel_serves_pip_uvx_and_the_pre_commit_hook() {
    let repo = cheat();
    let (folder, wheel) = (repo.folder.path(), wheel(repo.folder.path()));
    run(
        clean("python3", &repo).args(["-m", "pip", "install", "--no-index", "--target", "../installed"]).arg(&wheel),
        0,
    );
    assert!(
        run(clean(folder.join("installed/bin/patchgate"), &repo).args(CHECK), 1).stdout.contains("assertion-weakened")
    );
    run(clean("uvx", &repo).args(["--offline", "--from"]).arg(&wheel).arg("patchgate").args(CHECK), 1);

    let hooks = Repo::empty();
    let own = ["Cargo.toml", ".pre-commit-hooks.yaml", "packaging/pre-commit"];
    own.iter().for_each(|name| hooks.write(name, std::fs::read(Path::new(ROOT).join(name)).unwrap()));
    hooks.commit(&[]);
    let release = hooks.path.join(format!("releases/expanded_assets/v{VERSION}"));
    write_file(&release.join(wheel.file_name().unwrap()), &std::fs::read(&wheel).unwrap());
    repo.git(&["reset", "-q", "--soft", "main"]);
    let settings = format!(
        "repos: [{{ repo: {:?}, rev: {}, hooks: [{{ id: patchgate }}] }}]",
        hooks.path,
        hooks.git(&["rev-parse", "HEAD"])
    );
    write_file(&folder.join("hooks.yaml"), settings.as_bytes());
    let hook = run(clean("pre-commit", &repo).args(["run", "--config", "../hooks.yaml"]), 1);
    assert!(hook.stdout.contains("assertion-weakened"), "{}", hook.stdout);
}

#[test]
fn npx_starts_the_binary_of_this_platform_and_says_when_it_is_missing() {
    let (repo, processor) = (cheat(), if cfg!(target_arch = "aarch64") { "ARM64" } else { "X64" });
    let binary = repo.folder.path().join(format!("patchgate-Linux-{processor}"));
    // Packing the binary under test would take long, for its size.
    write_file(&binary, format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_patchgate")).as_bytes());
    run(clean(Path::new(ROOT).join("packaging/npm/pack.py"), &repo).arg("../dist").arg(&binary), 0);
    let install = |name: &str| {
        let package = repo.folder.path().join(format!("dist/{name}-{VERSION}.tgz"));
        run(clean("npm", &repo).args(["install", "--offline", "--no-audit", "--prefix", ".."]).arg(package), 0)
    };
    let npx = |code| run(clean("npx", &repo).args(["--offline", "patchgate"]).args(CHECK), code);
    install("patchgate");
    assert!(npx(2).stderr.contains("is not installed"));
    install(&format!("patchgate-linux-{}", processor.to_lowercase()));
    assert!(npx(1).stdout.contains("assertion-weakened"));
}
