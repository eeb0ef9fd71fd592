//! However a checkout is set up, the gate sees in it what git does, and leaves it as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;

use crate::git::paths_in;
use crate::suite::{BUG, CODE, SETTINGS, TEST};
use crate::support::{Outcome, Repo, patchgate, write_file};
use crate::{assert_result, blocked_by, check};

const NOBODY: u32 = 65534;
const FILES: [&str; 8] =
    ["in/a.txt", "in/b.txt", "in/c.big", "in/d.big", "in/deep/e.txt", "out/f.txt", "out/g.txt", "h.txt"];
/// Shell commands, run in a clean checkout. It is at the same path afterwards.
const SET_UPS: &[&str] = &[
    "true",
    "git sparse-checkout set in",
    "git sparse-checkout set --sparse-index in",
    "git sparse-checkout set --no-cone '*.txt' '!/out/'",
    "git config core.splitIndex true && git update-index --split-index",
    "git update-index --index-version 4 && git config feature.manyFiles true && git update-index --untracked-cache",
    "git init -q --separate-git-dir ../store",
    "mv .git ../placed",
    "cd .. && mv repo first && git -C first worktree add -q --detach ../repo",
    "cd .. && mv repo first && git clone -q --ref-format=reftable first repo",
    "cd .. && mv repo first && git clone -q --shared first repo",
    // As Git LFS does, this stores something else than the checkout holds.
    "git config filter.big.clean cksum && echo '*.big filter=big' >.git/info/attributes && \
     git add --renormalize . && git commit -qm Filter",
    "git config core.autocrlf true && git config core.safecrlf true && rm -r in && git checkout -q .",
    "git config core.fileMode false",
    "git update-index --assume-unchanged in/a.txt && git update-index --skip-worktree in/b.txt",
    "echo '*.txt' >.git/info/exclude",
    "git init -q in/nested && echo text >in/nested/file",
];

/// A command in the checkout, which is told of a git folder that lies elsewhere.
fn in_checkout(repo: &Repo, mut command: Command) -> Outcome {
    if repo.folder.path().join("placed").exists() {
        command.env("GIT_DIR", "../placed").env("GIT_WORK_TREE", ".");
    }
    let identity = ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"];
    command.envs(identity.map(|name| (format!("GIT_{name}"), "test"))).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let outcome = Outcome::from(command.current_dir(&repo.path).output().unwrap());
    assert_eq!(outcome.code, 0, "{command:?}: {}{}", outcome.stdout, outcome.stderr);
    outcome
}

fn shell(repo: &Repo, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]);
    in_checkout(repo, shell).stdout
}

fn edit_at_random(repo: &Repo, random: &mut Rng) {
    for name in FILES.into_iter().filter(|name| repo.path.join(name).exists()) {
        let file = repo.path.join(name);
        match random.u8(..7) {
            0 => std::fs::remove_file(file).unwrap(),
            // The same size, and as often as not the same second.
            1 => write_file(&file, &std::fs::read(&file).unwrap().to_ascii_uppercase()),
            2 => std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap(),
            3 => std::fs::rename(&file, file.with_extension("moved")).unwrap(),
            4 => std::fs::remove_file(&file).and_then(|()| symlink("elsewhere", &file)).unwrap(),
            _ => {}
        }
    }
    for name in [&b"in/new.txt"[..], b"out/new.big", b"in/caf\xe9", b"in/caf\xe8", b"in/ignored.log"] {
        if random.bool() {
            write_file(&repo.path.join(OsStr::from_bytes(name)), &[name, b"\n"].concat());
        }
    }
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    files.map(|file| (file.path().to_owned(), std::fs::read(file.path()).unwrap())).collect()
}

fn compare_with_git(seed: usize) {
    let (repo, set_up) = (Repo::empty(), SET_UPS[seed % SET_UPS.len()]);
    FILES.into_iter().for_each(|name| repo.write(name, format!("text of {name}\n")));
    repo.commit(&[(".gitignore", "*.log\n")]);
    shell(&repo, set_up);
    edit_at_random(&repo, &mut Rng::with_seed(seed as u64));

    let before = contents(repo.folder.path());
    let mut gate = patchgate();
    gate.args(["check", "--base", "HEAD", "--no-run", "--format", "json"]);
    let outcome = in_checkout(&repo, gate);
    assert!(before == contents(repo.folder.path()), "{set_up}: the checkout was written to");

    let status = shell(&repo, "git status --porcelain --no-renames --untracked-files=all");
    let changed = status.lines().map(|line| line[3..].trim_matches('"').to_owned()).filter(|it| !it.ends_with('/'));
    assert_eq!(paths_in(&outcome), changed.collect::<BTreeSet<_>>(), "seed {seed}: {set_up}");
    let tree = shell(&repo, "rm -rf in/nested && git -c core.safecrlf=false add --all --sparse && git write-tree");
    assert_eq!(outcome.json()["head_tree"], tree.trim(), "seed {seed}: {set_up}");
}

#[test]
fn uncommitted_work_is_what_git_status_shows_and_git_add_would_stage() {
    (0..SET_UPS.len() * 3).into_par_iter().for_each(compare_with_git);
}

#[test]
fn a_partial_clone_fetches_what_the_change_needs() {
    let repo = Repo::pull_request(&[CODE, TEST], &[(TEST.0, &TEST.1.replace("== 105", "> 0"))]);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    for filter in ["blob:none", "tree:0"] {
        let (source, clone) = (format!("file://{}", repo.path.display()), format!("../{filter}").replace(':', "-"));
        repo.git(&["clone", "-q", &format!("--filter={filter}"), &source, &clone]);
        let outcome = repo.run(&["check", "--repo", &clone, "--base", "origin/main", "--no-run", "--format", "json"]);
        blocked_by(&outcome, "assertion-weakened");
    }
}

#[test]
fn names_that_are_not_utf_8_are_kept_apart_and_laid_as_they_are() {
    let repo = Repo::empty();
    let write = |name: &[u8], text: &str| write_file(&repo.path.join(OsStr::from_bytes(name)), text.as_bytes());
    write(b"data/caf\xe9", "1");
    write(b"data/caf\xe8", "2");
    let reads = "def test_data():\n    assert open(b'data/caf\\xe9').read() + open(b'data/caf\\xe8').read() == '12'\n";
    repo.commit(&[SETTINGS, CODE, TEST, ("tests/test_data.py", reads)]);
    repo.git(&["checkout", "-q", "-b", "pr"]);
    repo.commit(&[crate::suite::SAME_CODE]);
    assert_result(&check(&repo, &[]), "tests", "passed", "2 passed");
    repo.commit(&[BUG]);
    blocked_by(&check(&repo, &[]), "test-failed");
}

/// Only root can give a folder away. For anybody else the checkout stays their own.
#[test]
fn another_users_checkout_is_opened_exactly_when_git_opens_it() {
    let repo = Repo::pull_request(&[CODE], &[BUG]);
    let (folder, home) = (repo.folder.path(), repo.folder.path().join("home"));
    let is_root = folder.metadata().unwrap().uid() == 0;
    if is_root {
        shell(&repo, &format!("chown -R {NOBODY} ."));
    }
    write_file(&home.join("more"), b"[safe]\ndirectory = *\n");
    for (settings, variables) in [
        (String::new(), &[][..]),
        (format!("[safe]\ndirectory = {}/*\n", folder.display()), &[]),
        ("[safe]\ndirectory = ~/../repo\n".to_owned(), &[]),
        ("[include]\npath = more\n".to_owned(), &[]),
        ("[safe]\ndirectory = *\ndirectory =\n".to_owned(), &[]),
        (String::new(), &[("GIT_CONFIG_PARAMETERS", "'safe.directory=*'")]),
        (
            String::new(),
            &[("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", "*")],
        ),
    ] {
        write_file(&home.join(".gitconfig"), settings.as_bytes());
        let works = |command: &mut Command| {
            command.env("HOME", &home).env_remove("GIT_CONFIG_GLOBAL").envs(variables.iter().copied());
            command.current_dir(&repo.path).output().unwrap().status.success()
        };
        let by_git = works(Command::new("git").arg("status"));
        assert_eq!(works(patchgate().args(["check", "--no-run"])), by_git, "{settings}{variables:?}");
    }

    let binary = folder.join("patchgate");
    shell(&repo, &format!("cp {} ../patchgate && chmod 755 .. && chmod 0 ../home", env!("CARGO_BIN_EXE_patchgate")));
    let mut homeless = Command::new(binary);
    homeless
        .args(["check", "--no-run"])
        .current_dir(&repo.path)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", &home);
    if is_root {
        homeless.uid(NOBODY).gid(NOBODY);
    }
    crate::assert_passes(&homeless.output().unwrap().into());
    std::fs::set_permissions(home, PermissionsExt::from_mode(0o700)).unwrap();
}

#[test]
fn a_submodule_that_is_not_checked_out_is_not_filled_from_the_repository_around_it() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[crate::suite::SAME_CODE]);
    let link = format!("160000,{},vendor", repo.git(&["rev-parse", "main"]));
    std::fs::create_dir(repo.path.join("vendor")).unwrap();
    repo.git(&["update-index", "--add", "--cacheinfo", &link]);
    repo.git(&["commit", "-q", "-m", "Link"]);
    assert_result(&check(&repo, &[]), "tests", "undecided", "submodule vendor is not here");
}

#[test]
fn with_nowhere_to_write_a_plain_checkout_is_read_and_a_sparse_one_is_refused() {
    let repo = Repo::pull_request(&[CODE, TEST, ("other/test_more.py", TEST.1)], &[]);
    repo.write(TEST.0, TEST.1.replace("== 105", "> 0"));
    let judge = || {
        let mut gate = patchgate();
        gate.args(["check", "--no-run", "--format", "json"]).current_dir(&repo.path).env("TMPDIR", "/nonexistent");
        Outcome::from(gate.output().unwrap())
    };
    assert_eq!(judge().rules("block"), ["assertion-weakened"]);
    repo.git(&["sparse-checkout", "set", "tests"]);
    let outcome = judge();
    assert!(outcome.code == 2 && outcome.stderr.contains("temporary folder"), "{}", outcome.stderr);
}

#[test]
fn a_push_is_judged_in_a_servers_hook_before_git_has_taken_its_objects() {
    let repo = Repo::pull_request(&[CODE, TEST], &[(TEST.0, &TEST.1.replace("== 105", "> 0"))]);
    repo.git(&["clone", "-q", "--bare", "--no-local", "--single-branch", "--branch", "main", ".", "../server"]);
    let gate = env!("CARGO_BIN_EXE_patchgate");
    let hook = format!(
        "#!/bin/sh\nread -r _ new _\n{gate} check --no-run --base main --head $new --format json >../seen\ntrue\n"
    );
    repo.write("../server/hooks/pre-receive", hook);
    repo.git(&["push", "-q", "../server", "pr"]);
    assert!(std::fs::read_to_string(repo.folder.path().join("seen")).unwrap().contains("assertion-weakened"));
}
