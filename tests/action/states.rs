//! States of GitHub that an installation meets sooner or later.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::init::{WORKFLOW, initialised, read};
use crate::runner::*;
use crate::standin::Pull;
use crate::support::Outcome;
use crate::wait::{ask_once, wait};

const CLOSED: &str = "http://127.0.0.1:9";

fn cheat_from_fork(shop: &Shop) -> Pull {
    shop.repo.open_from_fork("stranger", "fix", &[(TEST_FILE, &tests(WEAK, false))])
}

fn state(shop: &Shop, pull: &Pull) -> Value {
    shop.repo.status(&pull.head(), "patchgate").unwrap_or_default()["state"].clone()
}

#[test]
fn no_command_starts_a_run_that_was_never_approved() {
    for (author, conclusion) in [
        ("stranger", "action_required"),
        ("stranger", "cancelled"),
        ("stranger", "failure"),
        ("agent[bot]", "action_required"),
        ("agent[bot]", "stale"),
    ] {
        let shop = Shop::new();
        let pull = if author == "stranger" { cheat_from_fork(&shop) } else { shop.repo.open(author, "fix", &[HONEST]) };
        let run = json!({
            "id": 1, "name": "patchgate", "event": "pull_request", "head_sha": pull.head(),
            "status": "completed", "conclusion": conclusion,
        });
        shop.hub.state().repo(REPO).workflow_runs.push(run);
        for login in [author, "maintainer"] {
            let answer = shop.command(&pull, login, "/patchgate recheck");
            assert!(answer.contains("Refused") && answer.contains("has not been approved"), "{answer}");
        }
        let comment = pull.say("maintainer", "/patchgate override 0123456789 agreed");
        assert!(shop.job("issue_comment", &pull.comment_event(comment)).finish().log.contains("has not been approved"));
        assert!(!shop.rerun_if_asked(&pull), "{conclusion}");
    }
}

#[test]
fn a_run_that_is_too_old_to_repeat_is_not_promised() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    shop.hub.state().repo(REPO).workflow_runs[0]["created_at"] = "2020-01-01T00:00:00Z".into();
    let answer = shop.command(&pull, "agent", "/patchgate recheck");
    assert!(answer.contains("30 days") && answer.contains("reopen") && !answer.contains("Checking again"), "{answer}");
}

#[test]
fn a_locked_conversation_gets_its_status_and_wait_its_verdict() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[HONEST]);
    shop.gate(&pull);
    pull.with(|pull| pull.is_locked = true);
    pull.push(&[(TEST_FILE, &tests(WEAK, false))]);
    shop.gate(&pull);
    assert_eq!((state(&shop, &pull), ask_once(&shop).code), (json!("failure"), 1));

    pull.with(|pull| pull.is_locked = false);
    shop.command(&pull, "maintainer", "/patchgate override all agreed");
    assert!(shop.rerun_if_asked(&pull) && shop.is_green(&pull.head()));

    let revocation = pull.say("maintainer", "/patchgate revoke all");
    pull.with(|pull| pull.is_locked = true);
    shop.job("issue_comment", &pull.comment_event(revocation)).finish();
    assert_eq!(state(&shop, &pull), "failure");
}

#[test]
fn a_job_that_is_cancelled_or_overtaken_leaves_no_pending_status_and_no_verdict() {
    for is_cancelled in [true, false] {
        let shop = Shop::with_policy("[repository.commands]\nslow = 'sleep 600'\n");
        let pull = shop.repo.open("agent", "fix", &[HONEST]);
        let (head, mut job) = (pull.head(), shop.job("pull_request", &pull.event("opened")));
        job.command.env("PATCHGATE_GITHUB_TIMEOUT_MS", "3000").stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = job.command.spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains("policy: slow")));
        assert_eq!(state(&shop, &pull), "pending");
        if is_cancelled {
            rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT)
                .unwrap();
        } else {
            pull.push(&[("NOTES.md", "")]);
        }
        assert_eq!(child.wait().unwrap().code(), Some(2));
        assert_eq!(shop.repo.status(&head, "patchgate").unwrap()["state"], "error");
        assert!(pull.comments().is_empty());
        assert_eq!(ask_once(&shop).stderr.contains("ended without a verdict"), is_cancelled);
    }
}

#[test]
fn the_workflow_cancels_no_job_and_wait_does_not_sit_out_one_that_was() {
    let workflow: Value = yaml_serde::from_str(&read(&initialised(&[], &[]), WORKFLOW)).unwrap();
    let concurrency = &workflow["jobs"]["patchgate"]["concurrency"];
    assert_eq!(concurrency["cancel-in-progress"], false);
    assert!(concurrency["group"].as_str().unwrap().contains("pull_request.head.sha"));

    let shop = Shop::new();
    shop.gate(&cheat_from_fork(&shop));
    let mut hub = shop.hub.state();
    let job = &mut hub.repo(REPO).check_runs[0];
    (job["conclusion"], job["annotations"]) = ("cancelled".into(), json!([]));
    drop(hub);
    assert!(ask_once(&shop).stderr.contains("ended without a verdict"));
}

#[test]
fn code_scanning_takes_an_undecided_report_and_its_check_is_not_taken_for_the_app() {
    let shop = Shop::with_policy("no-such-key = 1\n");
    let pull = shop.cheat();
    let job = shop.run("pull_request", &pull.event("opened"), &["--no-run", "--sarif", "../a.sarif"]);
    let sarif: Value = serde_json::from_slice(&std::fs::read(job.folder.path().join("a.sarif")).unwrap()).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(
        (&run["invocations"][0]["executionSuccessful"], &run["properties"]["verdict"]),
        (&json!(true), &json!("undecided"))
    );
    let scan = json!({
        "id": 9000, "name": run["tool"]["driver"]["name"], "head_sha": pull.head(), "status": "completed",
        "conclusion": "success", "app": { "slug": "github-advanced-security" },
    });
    shop.hub.state().repo(REPO).check_runs.push(scan);
    assert_eq!(ask_once(&shop).json()["verdict"], "undecided");
}

#[test]
fn a_fine_grained_token_waits_for_a_status_and_is_told_what_it_cannot_see() {
    let shop = Shop::new();
    let (own, fork) = (shop.cheat(), cheat_from_fork(&shop));
    let ask = |number| {
        let mut command = wait(&shop, &[number, "--repo", REPO, "--timeout", "0"]);
        Outcome::from(command.env("GH_TOKEN", shop.hub.fine_grained_token("agent")).output().unwrap())
    };
    assert!(ask("1").stderr.contains("has not started"));
    shop.gate(&own);
    assert_eq!(ask("1").json()["verdict"], "block");
    own.say("gate[bot]", "<!-- patchgate:verdict {} -->\n");
    assert!(ask("1").stderr.contains("may not read"));
    fork.push(&[HONEST]);
    assert!(ask("2").stderr.contains("may not read"));
}

#[test]
fn every_call_goes_through_the_proxy_unless_its_host_is_exempt() {
    let shop = Shop::new();
    let pull = shop.cheat();
    // The stand-in answers by the path alone, and so serves as the proxy to an address where nothing listens.
    let mut job = shop.job("pull_request", &pull.event("opened"));
    job.command.arg("--no-run").env("GITHUB_API_URL", CLOSED).env("http_proxy", &shop.hub.url);
    assert_eq!(job.finish().blocking().len(), 1);

    let mut exempt = wait(&shop, &["1", "--repo", REPO, "--timeout", "0"]);
    exempt.envs([("HTTP_PROXY", CLOSED), ("HTTPS_PROXY", CLOSED), ("NO_PROXY", "127.0.0.1")]);
    assert_eq!(exempt.output().unwrap().status.code(), Some(1));

    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let mut secure = wait(&shop, &["1", "--repo", REPO, "--timeout", "0"]);
    secure
        .env("GITHUB_API_URL", "https://127.0.0.1:9")
        .env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    let mut child = secure.stderr(Stdio::null()).spawn().unwrap();
    let (stream, _) = loop {
        assert!(child.try_wait().unwrap().is_none(), "the proxy was not asked");
        match proxy.accept() {
            Ok(connection) => break connection,
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    };
    assert_eq!(BufReader::new(stream).lines().next().unwrap().unwrap(), "CONNECT 127.0.0.1:9 HTTP/1.1");
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn a_policy_means_the_same_to_both_jobs_however_it_was_saved() {
    let shop = Shop::new();
    shop.repo.push_bytes_to("main", ".patchgate.toml", b"# Jos\xe9\r\n[github]\r\nauthor-may-override = true\r\n");
    let pull = shop.cheat();
    shop.gate(&pull);
    shop.command(&pull, "agent", "/patchgate override all agreed");
    assert!(shop.is_green(&pull.head()));
    assert_eq!(shop.gate(&pull).outputs["verdict"], "pass");
}

#[test]
fn git_settings_in_the_jobs_environment_stay_in_force() {
    let shop = Shop::new();
    let mut job = shop.job("pull_request", &shop.cheat().event("opened"));
    let workspace = job.folder.path().join("workspace");
    shop.repo.git(&["-C", workspace.to_str().unwrap(), "remote", "set-url", "origin", &format!("{CLOSED}/{REPO}.git")]);
    job.command.arg("--no-run").env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_VALUE_0", CLOSED);
    job.command.env("GIT_CONFIG_KEY_0", format!("url.{}.insteadOf", shop.hub.url));
    assert_eq!(job.finish().blocking().len(), 1);
}
