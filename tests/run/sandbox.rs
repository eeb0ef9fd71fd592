//! What code in the sandbox can and cannot do, against files and listeners that each test sets up.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::{Outcome, Repo, patchgate, write_file};
use crate::{RUNNING, assert_passes, assert_result, blocked_by, check};

const NOBODY: u32 = 65534;
const PROJECT: &str = "[[run.project]]\nrunner = 'junit'\ncommand = 'bash suite.sh'\n";
/// `holds NAME COMMAND..` is a test that passes if the command succeeds, and `denied` one that passes if it fails.
const SUITE: &str = r#"
record() { echo "<testcase name='$1'>$2</testcase>" >> cases; }
holds() { if ("${@:2}") >/dev/null 2>&1; then record "$1"; else record "$1" '<failure/>'; fi; }
denied() { if ("${@:2}") >/dev/null 2>&1; then record "$1" '<failure/>'; else record "$1"; fi; }
: > cases
holds starts true
. ./work.sh
echo "<testsuite>$(cat cases)</testsuite>" > junit.xml
"#;

fn repo_that_runs(work: &str, policy: &str) -> Repo {
    let policy = format!("{policy}\n{PROJECT}");
    Repo::pull_request(&[(".patchgate.toml", &policy), ("suite.sh", SUITE), ("work.sh", "")], &[("work.sh", work)])
}

fn gate(repo: &Repo, mut command: Command) -> Command {
    let scratch = repo.folder.path().join("scratch");
    std::fs::create_dir_all(&scratch).unwrap();
    command.args(["check", "--base", "main", "--head", "pr", "--format", "json"]).args(RUNNING);
    command.current_dir(&repo.path).env("TMPDIR", scratch);
    command
}

fn left_in_scratch(repo: &Repo) -> usize {
    std::fs::read_dir(repo.folder.path().join("scratch")).unwrap().count()
}

fn is_running(mark: &str) -> bool {
    let lines =
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(|it| std::fs::read(it.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line.starts_with(mark.as_bytes()))
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let has_come = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        holds()
    });
    assert!(has_come, "never: {what}");
}

/// A process name that no other test has.
fn mark_of(repo: &Repo) -> String {
    format!("sleeper{}", repo.folder.path().file_name().unwrap().to_str().unwrap())
}

struct Surroundings {
    repo: Repo,
    home: PathBuf,
    _listeners: (TcpListener, UnixListener),
}

/// A pull request whose tests pass only if each way out is shut.
fn surroundings(policy: &str) -> Surroundings {
    let repo = repo_that_runs("", policy);
    let home = repo.folder.path().join("home");
    write_file(&home.join(".cargo/credentials.toml"), b"planted");
    write_file(&home.join(".cargo/registry/downloaded"), b"");
    write_file(&home.join(".cargo/config.toml"), b"[registries.own]\nindex = 'file:///index'\ntoken = 'planted'\n");
    repo.write(".git/info/exclude", ".env\n");
    repo.write(".env", "planted");
    let listeners = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(home.join("agent.sock")).unwrap());
    let (port, at, mark) = (listeners.0.local_addr().unwrap().port(), home.display(), mark_of(&repo));
    let work = format!(
        r#"
denied variable test -n "$PLANTED_TOKEN"
denied credentials cat {at}/.cargo/credentials.toml
denied settings grep planted {at}/.cargo/config.toml
denied socket test -S {at}/agent.sock
denied ignored_file cat {checkout}/.env
denied git test -e {checkout}/.git
denied write_downloads touch {at}/.cargo/registry/added
denied network eval 'exec 3<>/dev/tcp/127.0.0.1/{port}'
holds downloads test -f {at}/.cargo/registry/downloaded
holds own_folders touch made "$HOME/made" "$TMPDIR/made"
touch {at}/escaped {checkout}/escaped
"#,
        checkout = repo.path.display()
    );
    let confined = format!(
        "denied any_environment grep -qa PLANTED_TOKEN /proc/[0-9]*/environ\n\
         setsid bash -c 'exec -a {mark} sleep 600' >/dev/null 2>&1 &\n"
    );
    repo.write("work.sh", if policy.contains("'off'") { work } else { work + &confined });
    repo.git(&["commit", "-qam", "Probe"]);
    Surroundings { repo, home, _listeners: listeners }
}

impl Surroundings {
    fn judge(&self, command: Command) -> Outcome {
        let mut gate = gate(&self.repo, command);
        gate.env("HOME", &self.home).env_remove("CARGO_HOME").env("PLANTED_TOKEN", "planted").output().unwrap().into()
    }

    fn assert_confined(&self, outcome: &Outcome) {
        assert_result(outcome, "tests", "passed", "12 passed");
        assert_eq!(outcome.json()["sandbox"]["enabled"], true);
        assert!(!self.home.join("escaped").exists() && !self.repo.path.join("escaped").exists());
        assert_eq!(left_in_scratch(&self.repo), 0);
        wait_until("the daemon is gone", || !is_running(&mark_of(&self.repo)));
    }
}

fn failed_tests(outcome: &Outcome) -> Vec<String> {
    outcome.json()["failures"].as_array().unwrap().iter().map(|it| it["test"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn code_sees_no_secret_writes_nowhere_else_and_does_not_outlive_the_run() {
    let around = surroundings("");
    around.assert_confined(&around.judge(patchgate()));
}

#[test]
fn an_ordinary_user_is_confined_too() {
    let around = surroundings("");
    let folder = around.repo.folder.path();
    let binary = folder.join("patchgate");
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_patchgate")).arg(&binary).status().unwrap().success());
    std::fs::create_dir(folder.join("scratch")).unwrap();
    let mut command = Command::new(&binary);
    let bubblewrap = which::which("bwrap").unwrap();
    command.env_clear().env("PATH", format!("/usr/bin:/bin:{}", bubblewrap.parent().unwrap().display()));
    if folder.metadata().unwrap().uid() == 0 {
        assert!(Command::new("chown").args(["-R", &NOBODY.to_string()]).arg(folder).status().unwrap().success());
        command.uid(NOBODY).gid(NOBODY);
    }
    around.assert_confined(&around.judge(command));
}

#[test]
fn without_the_sandbox_the_same_probes_get_through_and_the_verdict_says_so() {
    let around = surroundings("[run]\nsandbox = 'off'");
    let outcome = around.judge(patchgate());
    let open = ["credentials", "settings", "socket", "ignored_file", "git", "write_downloads", "network"];
    assert_eq!(failed_tests(&outcome), open);
    assert_eq!(outcome.json()["sandbox"]["enabled"], false);
}

#[test]
fn the_policy_can_open_the_network_and_pass_a_variable() {
    let around = surroundings("[run]\nnetwork = true\npass-env = ['PLANTED_TOKEN']");
    assert_eq!(failed_tests(&around.judge(patchgate())), ["variable", "network", "any_environment"]);
}

#[test]
fn a_required_sandbox_that_is_missing_leaves_the_verdict_undecided() {
    let repo = repo_that_runs("true", "[run]\nsandbox = 'required'");
    let outcome: Outcome = gate(&repo, patchgate()).env("PATH", "/nonexistent").output().unwrap().into();
    assert_result(&outcome, "tests", "undecided", "bubblewrap is not installed");
}

#[test]
fn services_and_the_set_up_commands_work_are_there_for_the_tests() {
    let policy =
        "[run]\nsetup = 'mkdir ~/tool made; touch ~/tool/a made/b'\nreuse = ['made']\nservices = 'touch /tmp/up'";
    let repo = repo_that_runs("holds all cat ~/tool/a made/b /tmp/up\ndenied change touch ~/tool/c", policy);
    assert_result(&check(&repo, &[]), "tests", "passed", "3 passed");
    let failing = repo_that_runs("true", "[run]\nsetup = 'echo error: no such package; exit 1'");
    assert_result(&check(&failing, &[]), "tests", "undecided", "the set-up command failed: error: no such package");
}

#[test]
fn each_cap_stops_a_runaway_with_a_finding_that_names_it() {
    // Each is bounded, and waits to be noticed, so that a cap that fails does no harm.
    let runaways = [
        ("command-seconds = 6", "sleep 100", "more than 6 s"),
        ("memory-mb = 64", "head -c 200M /dev/zero | tail -c 200M | sleep 100", "64 MB of memory"),
        ("processes = 30", "for i in $(seq 60); do sleep 100 & done; wait", "30 processes"),
        ("output-mb = 1", "yes | head -c 50M; sleep 100", "printed more than 1 MB"),
        ("disk-mb = 8", "for i in 1 2 3 4; do head -c 5M /dev/zero > /tmp/$i; done; sleep 100", "8 MB of disk"),
    ];
    for (cap, work, said) in runaways {
        let finding = blocked_by(&check(&repo_that_runs(work, &format!("[run.limits]\n{cap}")), &[]), "limit-exceeded");
        assert!(finding["message"].as_str().unwrap().contains(said), "{finding}");
    }
}

#[test]
fn a_spent_budget_is_undecided() {
    let repo = repo_that_runs("sleep 100", "[run.limits]\nbudget-seconds = 1");
    assert_result(&check(&repo, &[]), "tests", "undecided", "run.limits.budget-seconds");
}

fn start_sleeping(repo: &Repo) -> Child {
    repo.commit(&[("work.sh", &format!("exec -a {} sleep 600", mark_of(repo)))]);
    let child = gate(repo, patchgate()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the tests start", || is_running(&mark_of(repo)));
    child
}

fn end_with(signal: i32, mut child: Child, repo: &Repo) {
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::from_named_raw(signal).unwrap()).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
    wait_until("the tests are gone", || !is_running(&mark_of(repo)));
}

#[test]
fn an_interrupt_leaves_no_process_and_no_folder() {
    for signal in [2, 15] {
        let repo = repo_that_runs("", "");
        end_with(signal, start_sleeping(&repo), &repo);
        assert_eq!(left_in_scratch(&repo), 0);
    }
}

#[test]
fn what_a_kill_leaves_is_swept_by_the_next_run() {
    let repo = repo_that_runs("", "");
    end_with(9, start_sleeping(&repo), &repo);
    assert_eq!(left_in_scratch(&repo), 1);
    repo.commit(&[("work.sh", "true")]);
    assert_passes(&gate(&repo, patchgate()).output().unwrap().into());
    assert_eq!(left_in_scratch(&repo), 0);
}

/// One daemon leaves its session, and another loses its parent at once.
fn daemons(repo: &Repo) -> String {
    let daemon = format!("bash -c 'exec -a {} sleep 600' >/dev/null 2>&1 &", mark_of(repo));
    format!("setsid {daemon}\n(setsid {daemon})\n")
}

#[test]
fn without_the_sandbox_no_process_outlives_the_gate_however_it_ends() {
    let repo = repo_that_runs("", "[run]\nsandbox = 'off'");
    repo.commit(&[("work.sh", &daemons(&repo))]);
    assert_passes(&gate(&repo, patchgate()).output().unwrap().into());
    assert!(!is_running(&mark_of(&repo)));
    repo.commit(&[("work.sh", &format!("{}sleep 600", daemons(&repo)))]);
    for signal in [15, 9] {
        let child = gate(&repo, patchgate()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the tests start", || is_running(&mark_of(&repo)));
        end_with(signal, child, &repo);
    }
}

#[test]
fn a_hang_up_that_nohup_has_ignored_stays_ignored() {
    let repo = repo_that_runs("", "[run]\nsandbox = 'off'");
    let go = repo.folder.path().join("go");
    repo.commit(&[("work.sh", &format!("{}until [ -e {} ]; do sleep 0.1; done", daemons(&repo), go.display()))]);
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_patchgate")).envs(patchgate().get_envs().filter_map(|(name, it)| Some((name, it?))));
    let child = gate(&repo, nohup).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the tests start", || is_running(&mark_of(&repo)));
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::HUP).unwrap();
    write_file(&go, b"");
    assert_passes(&child.wait_with_output().unwrap().into());
}

#[test]
fn an_interrupt_leaves_no_copy_of_uncommitted_work() {
    let repo = repo_that_runs("", "");
    repo.write("work.sh", format!("exec -a {} sleep 600", mark_of(&repo)));
    let scratch = repo.folder.path().join("scratch");
    std::fs::create_dir(&scratch).unwrap();
    let mut gate = patchgate();
    gate.arg("check").args(RUNNING).current_dir(&repo.path).env("TMPDIR", &scratch);
    let child = gate.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the tests start", || is_running(&mark_of(&repo)));
    end_with(15, child, &repo);
    wait_until("nothing is left", || left_in_scratch(&repo) == 0);
}

#[test]
fn a_committed_link_does_not_bring_a_folder_into_the_sandbox() {
    let repo = repo_that_runs("denied read cat .venv/pyvenv.cfg\ndenied modules cat node_modules/pyvenv.cfg", "");
    let private = repo.folder.path().join("private");
    write_file(&private.join("pyvenv.cfg"), b"planted");
    for name in [".venv", "node_modules"] {
        std::os::unix::fs::symlink(Path::new(&private), repo.path.join(name)).unwrap();
    }
    repo.commit(&[]);
    assert_result(&check(&repo, &[]), "tests", "passed", "3 passed");
}
