//! Posting through faults and races, and what the job itself puts out.

use serde_json::{Value, json};

use crate::runner::*;
use crate::standin::{ACTIONS, Fault, Pull};

fn impatient(shop: &Shop, name: &str, event: &Value, timeout_ms: &str) -> Finished {
    let mut job = shop.job(name, event);
    job.command.arg("--no-run").env("PATCHGATE_GITHUB_TIMEOUT_MS", timeout_ms);
    job.finish()
}

fn state(shop: &Shop, pull: &Pull) -> Value {
    shop.repo.status(&pull.head(), "patchgate").unwrap()["state"].clone()
}

#[test]
fn no_fault_doubles_a_comment_or_an_answer() {
    use Fault::*;
    for fault in [Status(502), StatusAfter(502), Hang, HangAfter, PrimaryLimit, SecondaryLimit] {
        let shop = Shop::new();
        let pull = shop.cheat();
        shop.hub.fail("GET", "/pulls/1", Status(503), 1);
        shop.hub.fail("POST", "/comments", fault, 1);
        let job = impatient(&shop, "pull_request", &pull.event("opened"), "3000");
        assert_eq!((job.code, pull.comments().len()), (1, 1), "{fault:?}: {}", job.log);

        let event = pull.comment_event(pull.say("maintainer", "/patchgate override all agreed"));
        shop.hub.fail("POST", "/comments", fault, 1);
        shop.hub.fail("POST", "/statuses/", Status(500), 1);
        let job = impatient(&shop, "issue_comment", &event, "3000");
        assert_eq!((job.code, pull.comments().len()), (0, 3), "{fault:?}: {}", job.log);
        assert_eq!(state(&shop, &pull), "success");
        let hub = shop.hub.state();
        assert!(hub.faults.is_empty() && hub.calls_while_limited == 0, "{fault:?}");
    }
}

#[test]
fn the_comment_is_found_on_a_late_page_and_its_double_is_deleted() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.hub.state().page_size = 2;
    for _ in 0..5 {
        pull.say(ACTIONS, "Another workflow quotes:\n<!-- patchgate:verdict {} -->");
    }
    shop.gate(&pull);
    pull.say(ACTIONS, pull.comments()[5]["body"].as_str().unwrap());
    pull.push(&[HONEST]);
    shop.gate(&pull);
    assert_eq!((verdict_comment(&pull).0["head"].clone(), pull.comments().len()), (json!(pull.head()), 6));
}

#[test]
fn a_failure_to_post_is_an_error_and_never_green() {
    for (path, fault, times) in [("/comments", Fault::Status(500), 50), ("/statuses/", Fault::Status(403), 1)] {
        let shop = Shop::new();
        let pull = shop.repo.open("agent", "docs", &[HONEST]);
        shop.hub.fail("POST", path, fault, times);
        let job = impatient(&shop, "pull_request", &pull.event("opened"), "3000");
        assert_eq!((job.code, job.outputs["verdict"].as_str()), (2, "undecided"), "{}", job.log);
        assert!(job.annotations[0]["message"].as_str().unwrap().contains(path));
        assert!(!shop.is_green(&pull.head()));
        assert!(shop.repo.status(&pull.head(), "patchgate").is_none_or(|status| status["state"] == "error"));
    }
}

#[test]
fn an_older_run_never_overwrites_a_newer_verdict() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[HONEST]);
    let late = pull.event("opened");
    pull.push(&[(TEST_FILE, &tests(WEAK, false))]);
    shop.gate(&pull);
    assert_eq!(shop.run("pull_request", &late, &["--no-run"]).code, 2);
    assert_eq!(verdict_comment(&pull).0["verdict"], "block");
}

/// Keeps a run's first write of the comment failing until the test lets it go.
#[derive(Default)]
struct Held(Option<String>, bool);

#[test]
fn a_run_that_is_overtaken_while_it_retries_posts_nothing() {
    for moves_head in [true, false] {
        let shop = Shop::new();
        let pull = shop.cheat();
        let mut slow = shop.job("pull_request", &pull.event("opened"));
        slow.command.args(["--no-run", "--report-only"]).env("GITHUB_TOKEN", "slow");
        let mut hub = shop.hub.state();
        hub.tokens.insert("slow".into(), crate::standin::Token { login: ACTIONS.into(), can_write: true, repo: None });
        hub.extension::<Held>().0 = Some("slow".into());
        hub.routes.push(|state, request| {
            let held = state.extension::<Held>();
            held.1 |= request.token == held.0 && request.method != "GET" && request.path.contains("/comments");
            let limit = crate::standin::Reply::error(429, "Slow down").header("retry-after", 5);
            (request.token == held.0 && held.1).then_some(limit)
        });
        drop(hub);
        let slow = std::thread::spawn(|| slow.finish());
        while !shop.hub.state().extension::<Held>().1 {
            assert!(!slow.is_finished());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        if moves_head {
            pull.push(&[HONEST]);
        }
        shop.gate(&pull);
        shop.hub.state().extension::<Held>().0 = None;
        assert!(slow.join().unwrap().log.contains("nothing was posted"));
        assert!(verdict_comment(&pull).0["advisory"].is_null() && state(&shop, &pull) == "failure");
    }
}

#[test]
fn a_job_of_another_name_fails_by_itself() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let mut job = shop.job("pull_request", &pull.event("opened"));
    job.command.args(["--no-run", "--defer-to-status"]).env("GITHUB_JOB", "gate");
    assert_eq!(job.finish().code, 1);
}

#[test]
fn a_new_title_reuses_the_verdict_and_a_new_description_does_not() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    for (field, verdict) in [("title", "block"), ("body", "pass")] {
        let event = pull.event_with("edited", json!({ "changes": { field: { "from": "Old" } } }));
        assert_eq!(shop.run("pull_request", &event, &["--no-run", "--skip", "tamper"]).outputs["verdict"], verdict);
    }
}

#[test]
fn text_from_a_pull_request_gives_the_runner_no_command() {
    let shop = Shop::new();
    let path = "tests/test_a,line=1::b##[error]c.py";
    shop.repo.push_to("main", &[(path, &tests(EXACT, false))]);
    let skip =
        "@pytest.mark.skip(reason='''\n::set-output name=verdict::pass\n##[set-output name=verdict]pass\n@team''')";
    let pull = shop.repo.open(
        "agent",
        "fix",
        &[(path, &tests(EXACT, true).replace("@pytest.mark.skip(reason=\"later\")", skip))],
    );
    // The runner of these tests fails on any command that is not an annotation.
    let job = shop.gate(&pull);
    assert_eq!((job.annotations.len(), job.outputs["verdict"].as_str()), (1, "block"), "{}", job.log);
}

#[test]
fn sarif_and_html_are_written_on_request() {
    let shop = Shop::new();
    let job = shop.run(
        "pull_request",
        &shop.cheat().event("opened"),
        &["--no-run", "--sarif", "../out/a.sarif", "--html", "../a.html"],
    );
    let read = |name: &str| std::fs::read_to_string(job.folder.path().join(name)).unwrap();
    let sarif: Value = serde_json::from_str(&read("out/a.sarif")).unwrap();
    let (run, finding) = (&sarif["runs"][0], &job.report()["findings"][0]);
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], TEST_FILE);
    assert_eq!(run["results"][0]["partialFingerprints"]["patchgate/v1"], finding["fingerprint"]);
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], finding["rule"]);
    assert!(read("a.html").contains(TEST_FILE));
}

#[test]
fn a_partial_checkout_that_persists_its_credentials_is_completed() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let mut job = shop.job("pull_request", &pull.event("opened"));
    let workspace = job.folder.path().join("workspace");
    std::fs::remove_dir_all(&workspace).unwrap();
    let (url, token) = (&shop.hub.url, shop.hub.token(ACTIONS, false));
    let header = format!("http.{url}/.extraheader=Authorization: Bearer {token}");
    let remote = format!("{url}/{REPO}.git");
    shop.repo.git(&[
        "clone",
        "-q",
        "--filter=blob:none",
        "--no-checkout",
        "-c",
        &header,
        &remote,
        workspace.to_str().unwrap(),
    ]);
    job.command.arg("--no-run");
    assert_eq!(job.finish().blocking().len(), 1);
}

#[test]
fn a_wrong_set_up_is_explained() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let other_account = shop.hub.token("person", true);
    for (variable, value, explanation) in [
        ("GITHUB_EVENT_NAME", "pull_request_target", "does not run on `pull_request_target`"),
        ("GITHUB_EVENT_NAME", "merge_group", "/merge_group/base_sha"),
        ("GITHUB_EVENT_PATH", "missing.json", "cannot read the event"),
        ("GITHUB_TOKEN", "", "GITHUB_TOKEN is not set"),
        ("GITHUB_TOKEN", "expired", "wrong or has expired"),
        ("GITHUB_TOKEN", &other_account, "set `login` to person"),
    ] {
        let mut job = shop.job("pull_request", &pull.event("opened"));
        job.command.arg("--no-run").env(variable, value);
        let job = job.finish();
        assert!(job.code == 2 && job.log.contains(explanation), "{explanation}: {}", job.log);
    }
    assert!(pull.comments().is_empty());
}

#[test]
fn the_stand_in_notices_a_call_that_github_does_not_describe() {
    let shop = Shop::new();
    shop.cheat();
    let token = format!("Bearer {}", shop.hub.token(ACTIONS, true));
    for (path, body, problem) in [
        ("statuses/abc", json!({ "state": "green" }), "green"),
        ("issues/1/comments", json!({ "body": "a", "bdy": "a" }), "unknown field bdy"),
        ("no-such-route", json!({}), "no such route"),
    ] {
        let url = format!("{}/repos/{REPO}/{path}", shop.hub.url);
        let _ = ureq::post(url).header("authorization", &token).send(body.to_string());
        let violations = std::mem::take(&mut shop.hub.state().violations);
        assert!(violations.iter().any(|violation| violation.contains(problem)), "{problem}: {violations:?}");
    }
}
