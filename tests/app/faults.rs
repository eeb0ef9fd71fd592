//! Whatever breaks, each open pull request ends with one comment and the right conclusion on its newest commit.

use crate::gate::{Database, Gate, check, conclusion, installed, record};
use crate::process::eventually;
use crate::running::is_waiting;
use crate::shop;
use crate::standin::{Fault, Pull};

on_both_databases!(
    a_kill_at_any_stage_loses_nothing,
    github_failing_or_limiting_only_delays_the_verdict,
    deliveries_may_be_doubled_reordered_or_lost,
);

/// Each in a repository of its own, so that a fault can be aimed at it. Every second one cheats.
fn open_pulls(gate: &Gate, count: usize, policy: &str) -> Vec<(Pull, &'static str)> {
    let open = |index: usize| {
        let (files, expected) =
            if index.is_multiple_of(2) { (shop::CHEAT, "failure") } else { (shop::HONEST, "success") };
        (shop::create(gate, &format!("acme/shop{index}"), policy).open("agent", "fix", files), expected)
    };
    (0..count).map(open).collect()
}

fn assert_all_end(gate: &Gate, pulls: &[(Pull, &str)]) {
    gate.settle();
    for (pull, expected) in pulls {
        gate.assert_ends(pull, expected);
    }
}

fn a_kill_at_any_stage_loses_nothing(database: Database) {
    let stages = [
        ("GET", "/pulls/1", Fault::Hang),
        ("POST", ".git/git-upload-pack", Fault::Hang),
        ("POST", "/issues/1/comments", Fault::Hang),
        ("POST", "/issues/1/comments", Fault::HangAfter),
        ("POST", "/check-runs", Fault::HangAfter),
        ("PATCH", "/issues/comments", Fault::HangAfter),
        ("PATCH", "/check-runs", Fault::Hang),
        ("PATCH", "/check-runs", Fault::HangAfter),
    ];
    let mut gate = Gate::new(database);
    gate.set("PATCHGATE_READERS", 12);
    gate.set("PATCHGATE_RUNNERS", 2);
    gate.start();
    let mut pulls = open_pulls(&gate, stages.len() + 3, &shop::held_policy(&gate));
    let [(running, _), (overridden, _), (acknowledged, _)] = pulls.last_chunk().unwrap().clone();
    gate.after(&overridden, "opened");
    running.push(shop::HOLD);
    for ((pull, _), (method, path, fault)) in pulls.iter().zip(stages) {
        gate.hub.fail(method, &format!("{}{path}", pull.repo.name), fault, 1);
        gate.deliver("pull_request", pull.event("opened"));
    }
    overridden.push(shop::CHEAT);
    gate.deliver("pull_request", overridden.event("synchronize"));
    eventually("one is blocked", || conclusion(&overridden) == "failure");
    gate.hub.fail("POST", &format!("{}/issues/1/comments", overridden.repo.name), Fault::HangAfter, 1);
    gate.deliver(
        "issue_comment",
        overridden.comment_event(overridden.say("maintainer", "/patchgate override all agreed")),
    );
    eventually("each job is at its stage", || gate.hub.state().faults.is_empty());
    gate.deliver("pull_request", running.event("opened"));
    eventually("a run is under way", || is_waiting(&gate));
    gate.deliver("pull_request", acknowledged.event("opened"));

    gate.kill_all();
    eventually("no process of the run is left", || !is_waiting(&gate));
    shop::release(&gate);
    // The sweep at start would cover for a job that the queue had lost.
    gate.hub.fail("GET", "/app/installations", Fault::Status(404), 1000);
    gate.launch();
    pulls[stages.len() + 1].1 = "success";
    assert_all_end(&gate, &pulls);
    assert_eq!(overridden.comments().len(), 3, "the verdict, the command and one answer");
    assert_eq!(gate.history("").iter().filter(|entry| entry["event"] == "override").count(), 1);
}

#[test]
fn the_other_worker_takes_over_from_a_killed_one_and_both_outlive_a_database_crash() {
    let mut gate = Gate::new(Database::Postgres);
    gate.set("PATCHGATE_SWEEP_SECONDS", 2);
    gate.start();
    let repo = shop::create(&gate, "acme/shop", &shop::held_policy(&gate));
    let held = [repo.open("agent", "one", &[("hold", "1")]), repo.open("agent", "two", &[("hold", "2")])];
    eventually("both workers are running", || gate.logged().matches(": running head=").count() >= 2);
    gate.workers.pop();

    gate.postgres.as_mut().unwrap().crash();
    let unheard = repo.open("agent", "three", shop::CHEAT);
    let (health, delivery) = std::thread::scope(|scope| {
        let health = scope.spawn(|| gate.server().get("/healthz").0);
        let delivery = gate.post("pull_request", "unheard", &installed(unheard.event("opened")));
        (health.join().unwrap(), delivery)
    });
    assert_eq!((health, delivery), (503, 503));
    gate.postgres.as_mut().unwrap().resume();
    shop::release(&gate);
    eventually("the sweep finds the lost one", || conclusion(&unheard) == "failure");
    let [one, two] = held;
    assert_all_end(&gate, &[(one, "success"), (two, "success"), (unheard, "failure")]);
    assert_eq!(gate.server().get("/healthz").0, 200);
}

fn github_failing_or_limiting_only_delays_the_verdict(database: Database) {
    let faults = [
        ("GET", "/pulls/1", Fault::Status(500)),
        ("GET", ".git/info/refs", Fault::Status(502)),
        ("POST", "/issues/1/comments", Fault::StatusAfter(502)),
        ("POST", "/issues/1/comments", Fault::HangAfter),
        ("POST", "/check-runs", Fault::StatusAfter(500)),
        ("POST", "/check-runs", Fault::SecondaryLimit),
        ("GET", "/issues/1/comments", Fault::PrimaryLimit),
    ];
    let mut gate = Gate::new(database);
    gate.set("PATCHGATE_GITHUB_TIMEOUT_MS", 3000);
    gate.start();
    let pulls = open_pulls(&gate, faults.len(), shop::READ_ONLY);
    gate.hub.fail("POST", "/access_tokens", Fault::Status(503), 2);
    for ((pull, _), (method, path, fault)) in pulls.iter().zip(faults) {
        gate.hub.fail(method, &format!("{}{path}", pull.repo.name), fault, 1);
        gate.deliver("pull_request", pull.event("opened"));
    }
    assert_all_end(&gate, &pulls);
    assert_eq!(gate.hub.state().faults, []);
    assert!(gate.metric("rate_limits_total") >= 1.0);
}

#[test]
fn a_conversation_that_takes_no_comment_still_gets_its_check() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let pull = shop::create(&gate, "acme/shop", &shop::held_policy(&gate)).open("agent", "fix", shop::CHEAT);
    gate.hub.fail("POST", "/comments", Fault::Status(403), 1000);
    assert_eq!(gate.after(&pull, "opened"), "failure");
    assert!(check(&pull.repo, &pull.head())["output"]["summary"].as_str().unwrap().contains("assertion-weakened"));
    assert_eq!(pull.comments().len(), 0);
}

#[test]
fn code_that_cannot_be_fetched_fails_the_check_until_it_can() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let pull = shop::create(&gate, "acme/shop", shop::READ_ONLY).open("agent", "fix", shop::HONEST);
    gate.app(|app| app.is_git_down = true);
    gate.deliver("pull_request", pull.event("opened"));
    eventually("the check says so", || conclusion(&pull) == "failure");
    assert_eq!(record(&pull)["verdict"], "undecided");
    assert!(crate::gate::comment(&pull).contains("cannot fetch the code"));
    gate.app(|app| app.is_git_down = false);
    assert_all_end(&gate, &[(pull, "success")]);
}

fn deliveries_may_be_doubled_reordered_or_lost(database: Database) {
    let mut gate = Gate::new(database);
    gate.hub.state().page_size = 2;
    let repo = shop::create(&gate, "acme/shop", shop::READ_ONLY);
    let before_start = repo.open("agent", "early", shop::CHEAT);
    gate.start();
    gate.settle();
    gate.assert_ends(&before_start, "failure");

    let jumbled = repo.open("agent", "jumbled", shop::WORSE);
    let mut events = vec![jumbled.event("opened")];
    jumbled.with(|pull| pull.is_closed = true);
    events.push(jumbled.event("closed"));
    jumbled.with(|pull| pull.is_closed = false);
    for files in [shop::HONEST, shop::REPAIR] {
        jumbled.push(files);
        events.push(jumbled.event("synchronize"));
    }
    for event in events.iter().rev().chain(events.iter().rev()) {
        gate.deliver("pull_request", event.clone());
    }
    gate.settle();
    gate.assert_ends(&jumbled, "success");
    assert_eq!(gate.history("acme/shop#2").len(), 1);

    gate.server = None;
    gate.set("PATCHGATE_SWEEP_SECONDS", 1);
    gate.launch();
    let sweeps = gate.metric("sweeps_total");
    eventually("the sweep at start is over", || gate.metric("sweeps_total") > sweeps);
    let unheard = repo.open("agent", "unheard", &[shop::HONEST, shop::UNRELATED].concat());
    jumbled.push(shop::CHEAT);
    before_start.say("maintainer", "/patchgate override all agreed");
    let group = unheard.enqueue()["merge_group"]["head_sha"].as_str().unwrap().to_owned();
    let pulls = [(before_start, "success"), (jumbled, "failure"), (unheard, "success")];
    eventually("a sweep finds all that was lost", || {
        pulls.iter().all(|(pull, it)| conclusion(pull) == *it) && check(&repo, &group)["conclusion"] == "success"
    });
    assert_all_end(&gate, &pulls);
}
