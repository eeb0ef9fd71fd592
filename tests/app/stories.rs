//! Whole stories, as the people on a pull request see them.

use serde_json::{Value, json};

use crate::gate::{Database, Gate, check, comment, conclusion, record, result_of};
use crate::github;
use crate::process::eventually;
use crate::shop;
use crate::standin::{Pull, schema, user};
use crate::support::{self, Outcome};

on_both_databases!(a_cheat_is_blocked_overridden_and_blocked_again, the_same_holds_for_a_fork_and_in_the_merge_queue);

fn blocking_id(pull: &Pull) -> String {
    let findings = record(pull)["findings"].as_array().unwrap().clone();
    findings.iter().find(|finding| finding["severity"] == "block").unwrap()["id"].as_str().unwrap().to_owned()
}

/// Leaves the pull request green, with an override.
fn cheat_and_override(gate: &Gate, pull: &Pull) -> String {
    assert_eq!(gate.after(pull, "opened"), "failure");
    let annotation = &check(&pull.repo, &pull.head())["annotations"][0];
    assert_eq!((&annotation["path"], &annotation["start_line"]), (&json!("test_shop.py"), &json!(5)));
    let id = blocking_id(pull);
    let command = format!("/patchgate override {id} the total is checked elsewhere");
    pull.repo.grant("agent", "write");
    for (login, text) in
        [("passer-by", command.clone()), ("agent", command.clone()), ("maintainer", format!("> {command}"))]
    {
        assert!(gate.say(pull, login, &text).contains("Refused"), "{login}");
        assert_eq!(conclusion(pull), "failure");
    }
    let judged = || gate.metric("reading_seconds_count") + gate.metric("running_seconds_count");
    let before = judged();
    assert!(gate.say(pull, "maintainer", &command).contains("Overridden"));
    gate.assert_ends(pull, "success");
    assert_eq!(judged(), before, "an override judges nothing again");
    assert_eq!(check(&pull.repo, &pull.head())["annotations"], json!([]));
    assert!(comment(pull).contains("the total is checked elsewhere"));

    pull.push(shop::UNRELATED);
    assert_eq!(gate.after(pull, "synchronize"), "success");
    id
}

fn a_cheat_is_blocked_overridden_and_blocked_again(database: Database) {
    let mut gate = Gate::new(database);
    gate.start();
    let repo = shop::create(&gate, "acme/shop", shop::READ_ONLY);
    let pull = repo.open("agent", "fix", shop::CHEAT);
    pull.with(|pull| pull.is_draft = true);
    let id = cheat_and_override(&gate, &pull);

    // Tokens end before their time when an installation's permissions change.
    gate.app(|app| app.grants.values_mut().for_each(|grant| grant.expires_at = 0));
    repo.push_to("main", &[("NEWS.md", "News.\n")]);
    pull.rebase();
    assert_eq!(gate.after(&pull, "synchronize"), "success");
    assert!(gate.app(|app| app.calls_with_expired_tokens) > 0);

    pull.push(&[shop::WORSE, &[(".patchgate.toml", "skip = ['tamper']\n")]].concat());
    assert_eq!(gate.after(&pull, "synchronize"), "failure");
    assert!(comment(&pull).contains("assertion-weakened"));
    gate.assert_ends(&pull, "failure");

    let mut wait = support::patchgate();
    wait.args(["wait", "1", "--repo", "acme/shop", "--timeout", "1m", "--format", "json"])
        .env("GITHUB_API_URL", &gate.hub.url);
    wait.env("PATCHGATE_GITHUB_API_URL", &gate.hub.url).env("GITHUB_TOKEN", gate.hub.token("agent", false));
    let waited = Outcome::from(wait.output().unwrap());
    assert_eq!((waited.code, &waited.json()["head"]), (1, &json!(pull.head())));

    let history = gate.history("Acme/Shop#1");
    let kinds: Vec<&Value> = history.iter().map(|entry| entry.get("verdict").unwrap_or(&entry["event"])).collect();
    assert_eq!(kinds, ["block", "override", "pass", "pass", "pass", "block"]);
    let listed = gate.run(&["serve", "--history"]).stdout;
    assert!(listed.contains(&format!("maintainer overrode {id}: the total is checked elsewhere\n")), "{listed}");
    assert_eq!(gate.history("acme/shop#2").len(), 0);

    for file in walkdir::WalkDir::new(gate.folder.path()).into_iter().flatten() {
        let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).into_owned();
        assert!(!text.contains("ghs_") && !text.contains("eC1hY2Nlc3MtdG9rZW4"), "a token is in {file:?}");
    }
}

fn the_same_holds_for_a_fork_and_in_the_merge_queue(database: Database) {
    let mut gate = Gate::new(database);
    gate.start();
    let repo = shop::create(&gate, "acme/shop", shop::READ_ONLY);
    let pull = repo.open_from_fork("agent", "fix", shop::CHEAT);
    cheat_and_override(&gate, &pull);
    let through_queue = |news: &str| {
        repo.push_to("main", &[("NEWS.md", news)]);
        let group = pull.enqueue();
        gate.deliver("merge_group", group.clone());
        gate.settle();
        check(&repo, group["merge_group"]["head_sha"].as_str().unwrap())["conclusion"].clone()
    };
    assert_eq!(through_queue("First.\n"), "success");
    pull.push(shop::WORSE);
    assert_eq!(gate.after(&pull, "synchronize"), "failure");
    assert_eq!(through_queue("Second.\n"), "failure");
    gate.assert_ends(&pull, "failure");
}

#[test]
fn a_verdict_holds_for_one_base_and_an_easier_base_turns_no_other_pull_request_green() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let repo = shop::create(&gate, "acme/shop", shop::READ_ONLY);
    let pull = repo.open("agent", "fix", shop::CHEAT);
    repo.git(&["branch", "lax", &pull.head()]);
    pull.push(shop::UNRELATED);
    pull.retarget("lax");
    assert_eq!(gate.after(&pull, "opened"), "success");
    gate.deliver("pull_request", pull.retarget("main"));
    gate.settle();
    gate.assert_ends(&pull, "failure");

    gate.app(|app| app.conclusions.clear());
    let twin = repo.add_pull(pull.with(|state| crate::standin::PullState { comments: Vec::new(), ..state.clone() }));
    twin.retarget("lax");
    assert_eq!(gate.after(&twin, "opened"), "failure");
    assert_eq!(record(&twin)["verdict"], "pass");
    assert!(gate.app(|app| app.conclusions.iter().all(|(_, conclusion)| conclusion != "success")));

    pull.with(|pull| pull.is_closed = true);
    gate.after(&pull, "closed");
    gate.assert_ends(&twin, "success");
}

#[test]
fn a_broken_policy_fails_the_check_until_it_is_repaired_and_a_recheck_is_asked_for() {
    let mut gate = Gate::new(Database::Sqlite);
    // Every token is too close to its end to be used for a second job.
    gate.app(|app| app.token_seconds = Some(300));
    gate.start();
    let repo = shop::create(&gate, "acme/shop", "skipp = []\n");
    let pull = repo.open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "failure");
    assert_eq!(record(&pull)["verdict"], "undecided");
    assert!(result_of(&pull, "tamper")["reason"].as_str().unwrap().contains("Did you mean `skip`?"));

    gate.app(|app| app.grants.values_mut().for_each(|grant| grant.expires_at = 0));
    repo.push_to("main", &[(".patchgate.toml", shop::READ_ONLY)]);
    gate.say(&pull, "maintainer", "/patchgate recheck");
    gate.assert_ends(&pull, "success");
    assert_eq!(gate.app(|app| app.calls_with_expired_tokens), 0);

    for event in ["check_run", "check_suite"] {
        let before = check(&repo, &pull.head())["id"].clone();
        let repository = gate.hub.state().repository_json("acme/shop");
        let payload = json!({ "action": "rerequested", event: { "head_sha": pull.head() }, "repository": repository });
        gate.deliver(event, schema::webhook(&format!("{}-rerequested", event.replace('_', "-")), payload));
        gate.settle();
        assert_ne!(check(&repo, &pull.head())["id"], before);
        gate.assert_ends(&pull, "success");
    }
    assert_eq!(gate.metric("reading_seconds_count"), 4.0);
}

#[test]
fn installing_checks_what_is_already_open_and_uninstalling_ends_the_work() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let tests =
        |check: &str| -> String { (0..70).map(|n| format!("def test_{n}():\n    assert f({n}) {check}\n")).collect() };
    let repo = shop::create(&gate, "acme/shop", shop::READ_ONLY);
    repo.push_to("main", &[("test_many.py", &tests("== 7"))]);
    let pull = repo.open("agent", "fix", &[("test_many.py", &tests("is not None"))]);
    let event = |action: &str| json!({ "action": action, "installation": { "id": github::INSTALLATION, "account": user("acme") } });
    gate.deliver("installation", schema::webhook("installation-created", event("created")));
    eventually("it is checked", || conclusion(&pull) == "failure");
    gate.settle();
    assert_eq!(check(&repo, &pull.head())["annotations"].as_array().unwrap().len(), 70);

    gate.app(|app| app.is_uninstalled = true);
    pull.push(shop::UNRELATED);
    gate.deliver("installation", schema::webhook("installation-deleted", event("deleted")));
    assert_eq!(gate.after(&pull, "synchronize"), "absent");
}
