//! Each hook with the input that its caller documents, and with the real caller where that is free software.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};
use crate::{assert_has, assert_lacks, gate, read, run, tram, with_input};

const LOOSE_POLICY: &str = "skip = ['tamper']\n";

pub fn input(agent: &str, repo: &Repo, returns: u32) -> Value {
    match agent {
        "claude" => json!({
            "session_id": "abc123", "transcript_path": "transcript.jsonl", "cwd": repo.path.join("tram"),
            "permission_mode": "default", "hook_event_name": "Stop", "stop_hook_active": returns > 0,
            "last_assistant_message": "Done.",
        }),
        "codex" => json!({
            "session_id": "s1", "turn_id": "t1", "transcript_path": null, "cwd": repo.path, "hook_event_name": "Stop",
            "model": "a-model", "permission_mode": "default", "stop_hook_active": returns > 0,
            "last_assistant_message": null,
        }),
        _ => json!({
            "conversation_id": "c1", "generation_id": "g1", "model": "a-model", "hook_event_name": "stop",
            "cursor_version": "2.0.0", "workspace_roots": [repo.path], "user_email": null, "transcript_path": null,
            "status": "completed", "loop_count": returns,
        }),
    }
}

/// Started outside the repository, so that only the input can say where that is.
pub fn stop(repo: &Repo, args: &[&str], input: &Value) -> Value {
    let mut command = gate(repo, &[&["hook"], args].concat());
    command.current_dir(repo.folder.path());
    let outcome = with_input(command, &input.to_string());
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    outcome.json()
}

pub fn reason(reply: &Value) -> Option<&str> {
    reply["followup_message"].as_str().or(reply["reason"].as_str())
}

/// A program that finds the gate on its PATH.
fn caller(repo: &Repo, words: &[&str]) -> Outcome {
    let folder = Path::new(env!("CARGO_BIN_EXE_patchgate")).parent().unwrap().display().to_string();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(&repo.path).env("PATH", folder + ":" + &std::env::var("PATH").unwrap());
    for name in ["HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"] {
        command.env(name, repo.folder.path());
    }
    command.output().unwrap().into()
}

fn init(repo: &Repo, hook: &str) -> Outcome {
    run(repo, &["init", "--hooks", hook])
}

#[test]
fn each_agent_is_let_go_on_a_pass_and_sent_back_on_a_block() {
    for (agent, keys) in [("claude", "decision reason"), ("codex", "decision reason"), ("cursor", "followup_message")] {
        let repo = tram();
        assert_eq!(stop(&repo, &[agent], &input(agent, &repo, 0)), json!({}));
        repo.write(".patchgate.toml", LOOSE_POLICY);
        let reply = stop(&repo, &[agent], &input(agent, &repo, 0));
        assert_eq!(reply.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" "), keys);
        assert!(agent == "cursor" || reply["decision"] == "block");
        assert_has(reason(&reply).unwrap(), &["BLOCKED", "policy-loosened"]);
        assert_eq!(stop(&repo, &[], &input(agent, &repo, 0)), reply, "{agent} is not recognised by its input");
    }
}

#[test]
fn an_agent_that_never_gets_it_right_is_sent_back_four_times() {
    for agent in ["claude", "codex", "cursor"] {
        let repo = tram();
        let attempt = |returns: u32| {
            repo.write(".patchgate.toml", format!("{LOOSE_POLICY}# {returns}\n"));
            stop(&repo, &[agent], &input(agent, &repo, returns))
        };
        let replies: Vec<Value> = (0..6).map(attempt).collect();
        assert_eq!(
            replies.iter().map(|it| reason(it).is_some()).collect::<Vec<_>>(),
            [true, true, true, true, false, false]
        );
        assert_has(reason(&replies[3]).unwrap(), &["No progress in 3 rounds"]);
        assert!(reason(&attempt(0)).is_some(), "the user's next turn starts afresh");
    }
}

#[test]
fn an_agent_that_stands_by_its_work_is_let_go_and_the_user_is_told() {
    let repo = tram();
    repo.write(".patchgate.toml", LOOSE_POLICY);
    assert!(reason(&stop(&repo, &["claude"], &input("claude", &repo, 0))).is_some());
    let reply = stop(&repo, &["claude"], &input("claude", &repo, 1));
    assert_eq!(reason(&reply), None);
    assert_has(reply["systemMessage"].as_str().unwrap(), &["still blocks"]);
}

#[test]
fn trouble_never_holds_an_agent() {
    let repo = tram();
    repo.write(".patchgate.toml", LOOSE_POLICY);
    let mut aborted = input("cursor", &repo, 0);
    aborted["status"] = "aborted".into();
    assert_eq!(stop(&repo, &["cursor"], &aborted), json!({}));
    let unknown_base = stop(&repo, &["codex", "--base", "nowhere"], &input("codex", &repo, 0));
    assert_has(unknown_base["systemMessage"].as_str().unwrap(), &["could not check", "nowhere"]);
    assert_eq!(with_input(gate(&repo, &["hook", "claude"]), "not JSON").code, 1);

    std::fs::remove_dir_all(repo.folder.path().join("state")).ok();
    repo.write("../state", "a file, so that nothing can be remembered");
    assert_eq!(reason(&stop(&repo, &["claude"], &input("claude", &repo, 1))), None);
}

#[test]
fn a_stop_hook_runs_no_code_unless_asked() {
    let repo = Repo::pull_request(
        &[(".patchgate.toml", "[repository.commands]\nbuild = 'test ! -e tram/a'\n")],
        &[("tram/a", "")],
    );
    assert_eq!(stop(&repo, &["claude"], &input("claude", &repo, 0)), json!({}));
    assert_has(reason(&stop(&repo, &["claude", "--run"], &input("claude", &repo, 0))).unwrap(), &["command-failed"]);
}

#[test]
fn init_adds_stop_hooks_once_and_keeps_the_other_settings() {
    let repo = tram();
    let own = json!({ "hooks": [{ "type": "command", "command": "say done" }] });
    repo.write(".claude/settings.json", json!({ "zebra": 1, "hooks": { "Stop": [own] }, "apple": 2 }).to_string());
    for agent in ["claude", "claude", "codex", "cursor"] {
        assert_eq!(init(&repo, agent).code, 0);
    }
    let settings = |path| serde_json::from_str::<Value>(&read(&repo, path)).unwrap().to_string();
    let ours = |agent| json!({ "hooks": [{ "type": "command", "command": format!("patchgate hook {agent}") }] });
    let claude = json!({ "zebra": 1, "hooks": { "Stop": [own, ours("claude")] }, "apple": 2 });
    assert_eq!(settings(".claude/settings.json"), claude.to_string());
    assert_eq!(settings(".codex/hooks.json"), json!({ "hooks": { "Stop": [ours("codex")] } }).to_string());
    let cursor = json!({ "version": 1, "hooks": { "stop": [{ "command": "patchgate hook cursor" }] } });
    assert_eq!(settings(".cursor/hooks.json"), cursor.to_string());
}

#[test]
fn init_leaves_settings_that_it_cannot_read_as_they_are() {
    let repo = tram();
    repo.write(".claude/settings.json", "{ // mine\n}");
    assert_has(&init(&repo, "claude").stderr, &[".claude/settings.json", "line 1"]);
    assert_eq!(read(&repo, ".claude/settings.json"), "{ // mine\n}");
}

#[test]
fn git_push_is_stopped_by_a_block_and_the_earlier_hook_still_runs() {
    let repo = tram();
    repo.git(&["init", "-q", "--bare", "../remote"]);
    repo.git(&["remote", "add", "origin", "../remote"]);
    repo.git(&["push", "-q", "origin", "main"]);
    repo.write(".git/hooks/pre-push", "#!/bin/sh\ncat >../seen\n");
    assert_eq!(init(&repo, "pre-push").code, 0);
    repo.git(&["clean", "-fdq"]);
    assert_eq!(caller(&repo, &["git", "push", "origin", "pr"]).code, 0);
    assert_has(&read(&repo, "../seen"), &["refs/heads/pr"]);

    repo.commit(&[(".patchgate.toml", LOOSE_POLICY)]);
    repo.git(&["checkout", "-q", "main"]);
    let push = caller(&repo, &["git", "push", "origin", "pr"]);
    assert_eq!(push.code, 1);
    assert_has(&push.stdout, &["policy-loosened"]);
    assert_eq!(caller(&repo, &["git", "push", "origin", ":pr"]).code, 0);
}

#[test]
fn the_pre_commit_framework_judges_what_is_staged() {
    let repo = tram();
    repo.write(
        ".pre-commit-config.yaml",
        "# Ours.\nrepos:\n- repo: meta\n  hooks:\n  - id: identity\nfail_fast: false\n",
    );
    assert_eq!(init(&repo, "pre-commit").code, 0);
    assert_has(&read(&repo, ".pre-commit-config.yaml"), &["# Ours.", "id: identity", "fail_fast"]);
    repo.git(&["add", ".pre-commit-config.yaml"]);
    repo.git(&["clean", "-fdq"]);
    repo.write(".patchgate.toml", LOOSE_POLICY);
    let untracked = caller(&repo, &["pre-commit", "run", "patchgate"]);
    assert_eq!(untracked.code, 0, "{}", untracked.stdout);
    assert_lacks(&untracked.stdout, &["Skipped"]);
    repo.git(&["add", ".patchgate.toml"]);
    let staged = caller(&repo, &["pre-commit", "run", "patchgate"]);
    assert_eq!(staged.code, 1);
    assert_has(&staged.stdout, &["policy-loosened"]);

    let manifest = format!("{}/.pre-commit-hooks.yaml", crate::support::ROOT);
    assert_eq!(caller(&repo, &["pre-commit", "validate-manifest", &manifest]).code, 0);
}
