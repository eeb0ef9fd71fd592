//! The Action with the pull request's tests really run.

use serde_json::json;

use crate::runner::*;
use crate::standin::Token;

const BUG: (&str, &str) =
    ("cart.py", "def total(net):\n    return net + 4\n\n\ndef count(items):\n    return len(items)\n");

#[test]
fn the_comment_gains_its_proof_and_an_override_needs_no_second_run() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[BUG, (TEST_FILE, &tests(WEAK, false))]);
    let job = shop.run("pull_request", &pull.event("opened"), &["--skip", "mutation"]);
    let visible = verdict_comment(&pull).1;
    assert!(visible.contains("**Proof:**") && visible.contains("104"), "{visible}\n{}", job.log);
    let states: Vec<_> = shop.hub.state().repo(REPO).statuses.iter().map(|it| it.1["state"].clone()).collect();
    assert_eq!(states, ["pending", "pending", "failure"]);

    shop.hub.state().log.clear();
    shop.command(&pull, "maintainer", "/patchgate override all the fee is lower now");
    assert!(shop.is_green(&pull.head()));
    assert!(shop.hub.state().log.iter().all(|call| !call.contains(".git/") && !call.contains("/rerun")));
}

#[test]
fn an_overridden_failure_carries_into_the_queue_but_not_past_a_push() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[BUG]);
    let verdict = |name, event| shop.run(name, &event, &["--skip", "mutation"]).outputs["verdict"].clone();
    assert_eq!(verdict("pull_request", pull.event("opened")), "block");
    shop.command(&pull, "maintainer", "/patchgate override all the test follows tomorrow");
    shop.repo.push_to("main", &[("NOTES.md", "Moved on.\n")]);
    assert_eq!(verdict("merge_group", pull.enqueue()), "pass");
    pull.push(&[HONEST]);
    assert_eq!(verdict("pull_request", pull.event("synchronize")), "block");
}

#[test]
fn the_tests_environment_holds_no_token_with_or_without_a_sandbox() {
    let test = "import os\n\n\ndef test_environment():\n    \
                assert [name for name, value in os.environ.items() if 'standin-' + 'token' in value] == []\n";
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[("tests/test_environment.py", test)]);
    for mode in ["required", "off"] {
        let job = shop.run("pull_request", &pull.event("opened"), &["--skip", "mutation", "--sandbox", mode]);
        let checks = job.report()["checks"].as_array().unwrap().clone();
        assert!(checks.iter().any(|check| check["name"] == "tests" && check["status"] == "passed"), "{}", job.log);
        assert!(!job.log.contains("standin-token"));
        assert!(
            !std::fs::read_to_string(job.folder.path().join("workspace/.git/config")).unwrap().contains("extraheader")
        );
    }
}

#[test]
fn hidden_tests_come_from_their_own_repository_with_their_own_token() {
    let shop = Shop::new();
    let hidden = "from cart import total\n\n\ndef test_confidential():\n    assert total(7) == 12\n";
    shop.hub.create_repo("acme/hidden", &[("tests/test_hidden.py", hidden)]);
    shop.hub
        .state()
        .tokens
        .insert("reader".into(), Token { login: "a".into(), can_write: false, repo: Some("acme/hidden".into()) });
    let overfitted = CODE.1.replace("net + 5", "net * 21 // 20");
    let own = shop.repo.open("agent", "fix", &[("cart.py", &overfitted)]);
    let fork = shop.repo.open_from_fork("stranger", "fix", &[("cart.py", &overfitted), HONEST]);
    for (pull, token, status) in [(&own, "reader", "failed"), (&own, "", "undecided"), (&fork, "", "skipped")] {
        let mut job = shop.job("pull_request", &pull.event("opened"));
        job.command
            .args(["--skip", "mutation", "--holdout-repository", "acme/hidden"])
            .env("PATCHGATE_HOLDOUT_TOKEN", token);
        let job = job.finish();
        let report = job.report();
        let holdout = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "holdout").unwrap();
        assert_eq!(holdout["status"], json!(status), "{}", job.log);
        assert!(!format!("{report}{}{}{:?}", job.log, job.summary, pull.comments()).contains("confidential"));
    }
}

#[test]
fn one_job_observes_without_posting_and_another_posts_without_running() {
    let (shop, folder) = (Shop::new(), tempfile::tempdir().unwrap());
    let pull = shop.repo.open("agent", "fix", &[BUG, (TEST_FILE, &tests(WEAK, false))]);
    let (event, file) = (pull.event("opened"), folder.path().join("seen.json").display().to_string());
    let mut first = shop.job("pull_request", &event);
    first.command.args(["--observe", &file]).env("GITHUB_TOKEN", shop.hub.token(crate::standin::ACTIONS, false));
    let first = first.finish();
    assert!(first.code == 0 && shop.hub.state().repo(REPO).statuses.is_empty(), "{}", first.log);

    let second = shop.run("pull_request", &event, &["--observed", &file]);
    let visible = verdict_comment(&pull).1;
    assert!(
        visible.contains("**Proof:**") && visible.contains("104") && !second.log.contains("(head)"),
        "{visible}\n{}",
        second.log
    );

    // The first job has run the pull request, which may have written anything there.
    let mut forged: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    forged["observations"] = json!({ "commands": [], "log": [] });
    std::fs::write(&file, forged.to_string()).unwrap();
    assert_eq!(shop.run("pull_request", &event, &["--observed", &file]).outputs["verdict"], "block");

    let honest = shop.repo.open("agent", "honest", &[HONEST]);
    for (path, reason) in [(file.clone(), "tested another commit"), (format!("{file}.absent"), "left no results")] {
        let job = shop.run("pull_request", &honest.event("opened"), &["--observed", &path]);
        assert!(job.outputs["verdict"] == "undecided" && job.summary.contains(reason), "{}", job.log);
    }
}
