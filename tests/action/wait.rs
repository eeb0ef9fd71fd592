//! `patchgate wait`.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::runner::*;
use crate::standin::{ACTIONS, Fault, user};
use crate::support::{self, Outcome, patchgate};

pub fn wait(shop: &Shop, args: &[&str]) -> Command {
    let mut command = patchgate();
    command.arg("wait").args(args).args(["--format", "json", "--interval", "100ms"]).current_dir(&shop.repo.path);
    command.env("GITHUB_API_URL", &shop.hub.url).env("GH_TOKEN", shop.hub.token("agent", false));
    command
}

pub fn ask_once(shop: &Shop) -> Outcome {
    wait(shop, &["1", "--repo", REPO, "--timeout", "0"]).output().unwrap().into()
}

fn assert_no_verdict(shop: &Shop) {
    let outcome = ask_once(shop);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""));
    assert!(outcome.stderr.contains("no verdict on pull request 1"), "{}", outcome.stderr);
}

#[test]
fn it_waits_through_an_older_commits_verdict_and_a_rate_limit() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[HONEST]);
    shop.gate(&pull);
    assert_eq!(ask_once(&shop).code, 0);
    pull.push(&[(TEST_FILE, &tests(WEAK, false))]);
    shop.hub.state().log.clear();
    shop.hub.fail("GET", "/pulls/1", Fault::SecondaryLimit, 1);
    let mut child = wait(&shop, &["1", "-R", REPO]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while shop.hub.state().log.iter().filter(|call| call.ends_with("/check-runs")).count() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    shop.gate(&pull);
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((outcome.code, &outcome.json()["head"]), (1, &json!(pull.head())));
    assert_eq!(shop.hub.state().calls_while_limited, 0);

    shop.command(&pull, "maintainer", "/patchgate override all agreed");
    assert_eq!(ask_once(&shop).code, 0);
}

#[test]
fn it_trusts_no_look_alike_edit_or_verdict_for_another_base() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    let (comment, status) = (pull.comments().remove(0), shop.repo.status(&pull.head(), "patchgate").unwrap());
    let (id, body) = (comment["id"].as_u64().unwrap(), comment["body"].as_str().unwrap());

    pull.edit_comment(id, &body.replace("\"verdict\":\"block\"", "\"verdict\":\"pass\""));
    assert_no_verdict(&shop);
    pull.edit_comment(id, body);
    assert_eq!(ask_once(&shop).code, 1);

    shop.repo.push_to("next", &[HONEST]);
    pull.retarget("next");
    assert_no_verdict(&shop);
    pull.retarget("main");

    // The same comment and status, word for word, from somebody else.
    pull.with(|pull| pull.comments[0]["user"] = user("agent"));
    assert_no_verdict(&shop);
    pull.with(|pull| pull.comments[0]["user"] = user(ACTIONS));
    let mut forged = status;
    forged["creator"] = user("agent");
    shop.hub.state().repo(REPO).statuses = vec![(pull.head(), forged)];
    assert_no_verdict(&shop);
}

#[test]
fn it_reads_a_forks_verdict_from_the_job() {
    let shop = Shop::new();
    let pull = shop.repo.open_from_fork("agent", "fix", &[(TEST_FILE, &tests(WEAK, false))]);
    let report = shop.gate(&pull).report();
    let outcome = ask_once(&shop);
    assert_eq!((outcome.code, &outcome.json()["findings"]), (1, &report["findings"]));

    shop.hub.state().repo(REPO).check_runs[0]["annotations"] = json!([]);
    let outcome = ask_once(&shop);
    assert!(outcome.code == 2 && outcome.stderr.contains("ended without a verdict"), "{}", outcome.stderr);
}

#[test]
fn it_prints_an_undecided_verdict() {
    let shop = Shop::with_policy("no-such-key = 1\n");
    shop.gate(&shop.cheat());
    let outcome = ask_once(&shop);
    assert_eq!((outcome.code, &outcome.json()["verdict"]), (2, &json!("undecided")));
}

#[test]
fn it_finds_the_pull_request_and_the_token_as_gh_does() {
    let shop = Shop::new();
    shop.repo.open("agent", "other", &[HONEST]);
    shop.gate(&shop.repo.open_from_fork("agent", "fix", &[(TEST_FILE, &tests(WEAK, false))]));
    let clone = support::Repo::empty();
    clone.commit(&[]);
    clone.git(&["checkout", "-q", "-b", "fix"]);
    clone.git(&["remote", "add", "origin", &format!("{}/agent/fork.git", shop.hub.url)]);
    clone.git(&["remote", "add", "upstream", &format!("git@127.0.0.1:{REPO}.git")]);
    clone.write(
        "bin/gh",
        format!(
            "#!/bin/sh\n[ \"$*\" = 'auth token --hostname 127.0.0.1' ] && echo {}\n",
            shop.hub.token("agent", false)
        ),
    );
    let url = format!("{}/{REPO}/pull/2/files", shop.hub.url);
    for args in [&[][..], &["#2"], &["agent:fix"], &[&url]] {
        let mut command = wait(&shop, &[args, &["--timeout", "0"]].concat());
        command.current_dir(&clone.path).env_remove("GH_TOKEN").env("PATH", clone.path.join("bin"));
        let outcome = Outcome::from(command.output().unwrap());
        assert_eq!(outcome.code, 1, "{args:?}: {}", outcome.stderr);
    }
}
