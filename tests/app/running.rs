//! The checks that execute code: hidden tests, the sandbox, cancelling and taking turns.

use crate::gate::{Database, Gate, check, comment, conclusion, record, result_of};
use crate::process::eventually;
use crate::shop;
use crate::standin::Pull;
use crate::support::write_file;

const HIDDEN: &str = "from shop import total\n\n\ndef test_refunds_canary():\n    assert total([100, -30]) == 70\n";
const BREAKS_REFUNDS: &[(&str, &str)] = &[("shop.py", "def total(prices):\n    return sum(map(abs, prices))\n")];

on_both_databases!(a_fork_gets_the_hidden_tests_but_cannot_probe_them, a_newer_push_cancels_the_older_run);

fn reason(pull: &Pull, check: &str) -> String {
    let result = result_of(pull, check);
    format!("{}: {}", result["status"].as_str().unwrap(), result["reason"].as_str().unwrap())
}

fn a_fork_gets_the_hidden_tests_but_cannot_probe_them(database: Database) {
    let mut gate = Gate::new(database);
    gate.set("PATCHGATE_HOLDOUT_RUNS", 2);
    if database == Database::Sqlite {
        write_file(&gate.path("hidden/acme/shop/test_hidden.py"), HIDDEN.as_bytes());
        gate.set("PATCHGATE_HOLDOUT_DIR", gate.path("hidden").display());
    } else {
        gate.hub.create_repo("acme/patchgate-holdout", &[("shop/test_hidden.py", HIDDEN)]);
    }
    gate.start();
    let repo = shop::create(&gate, "acme/shop", shop::RUN_TESTS);
    let pull = repo.open_from_fork("agent", "fix", BREAKS_REFUNDS);
    assert_eq!(gate.after(&pull, "opened"), "failure");
    assert!(reason(&pull, "tests").starts_with("passed"), "{}", comment(&pull));
    assert!(reason(&pull, "holdout").starts_with("failed"), "{}", comment(&pull));
    assert!(!format!("{}{}", comment(&pull), check(&repo, &pull.head())).contains("canary"));
    assert!(gate.logged().contains("test_refunds_canary"));

    pull.push(shop::HONEST);
    assert_eq!(gate.after(&pull, "synchronize"), "success");
    assert!(reason(&pull, "holdout").starts_with("passed"));

    pull.with(|pull| pull.is_closed = true);
    gate.after(&pull, "closed");
    pull.with(|pull| pull.is_closed = false);
    assert_eq!(gate.after(&pull, "reopened"), "failure");
    assert!(reason(&pull, "holdout").starts_with("undecided: this pull request has used all its runs"));
    gate.say(&pull, "maintainer", "/patchgate override holdout read by hand");
    gate.assert_ends(&pull, "success");
    assert_eq!(gate.metric("running_seconds_count"), 3.0);
}

#[test]
fn hidden_tests_belong_to_one_repository_and_must_be_private() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.hub.create_repo("acme/patchgate-holdout", &[("shop/test_hidden.py", HIDDEN)]);
    gate.start();
    let policy = "skip = ['tests', 'replay', 'mutation']\n";
    for name in ["acme/other", "rival/shop"] {
        let pull = shop::create(&gate, name, policy).open("agent", "fix", BREAKS_REFUNDS);
        assert_eq!(gate.after(&pull, "opened"), "success");
        assert!(reason(&pull, "holdout").starts_with("skipped"));
    }
    gate.app(|app| app.public.insert("acme/patchgate-holdout".into()));
    let pull = shop::create(&gate, "acme/shop", policy).open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "failure");
    assert!(reason(&pull, "holdout").contains("is public"));
}

fn a_newer_push_cancels_the_older_run(database: Database) {
    let mut gate = Gate::new(database);
    gate.start();
    let repo = shop::create(&gate, "acme/shop", &shop::held_policy(&gate));
    let pull = repo.open("agent", "fix", &[shop::CHEAT, shop::HOLD].concat());
    gate.deliver("pull_request", pull.event("opened"));
    let old = pull.head();
    eventually("what reading found shows", || check(&repo, &old)["annotations"][0]["path"] == "test_shop.py");
    eventually("the run has begun", || is_waiting(&gate));
    assert_eq!((conclusion(&pull).as_str(), &record(&pull)["final"]), ("in_progress", &false.into()));

    pull.with(|pull| pull.head = repo.git(&["rev-parse", "main"]));
    pull.push(shop::HONEST);
    assert_eq!(gate.after(&pull, "synchronize"), "success");
    eventually("the old run's processes are gone", || !is_waiting(&gate));
    assert_eq!(check(&repo, &old)["conclusion"], "cancelled");
    assert_eq!(gate.metric("cancelled_runs_total"), 1.0);
    gate.assert_ends(&pull, "success");
}

/// Whether a command of `shop::held_policy` is running for this gate.
pub fn is_waiting(gate: &Gate) -> bool {
    let marker = format!("{}/go", gate.path("shared").display());
    let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.any(|it| std::fs::read_to_string(it.path().join("cmdline")).is_ok_and(|line| line.contains(&marker)))
}

#[test]
fn a_busy_repository_does_not_starve_another() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let busy = shop::create(&gate, "acme/busy", &shop::held_policy(&gate));
    let mut pulls: Vec<Pull> =
        (0..4).map(|n| busy.open("agent", &format!("fix-{n}"), &[("hold", &n.to_string())])).collect();
    pulls.push(shop::create(&gate, "acme/quiet", &shop::held_policy(&gate)).open("agent", "fix", shop::HONEST));
    for pull in &pulls {
        gate.deliver("pull_request", pull.event("opened"));
        eventually("it has been read", || !pull.comments().is_empty() && is_waiting(&gate));
    }
    shop::release(&gate);
    gate.settle();
    let log = gate.logged();
    let starts: Vec<&str> = log.lines().filter(|line| line.contains(": running head=")).collect();
    assert!(starts.len() == 5 && starts[1].contains("acme/quiet"), "{starts:#?}");
}

#[test]
fn no_code_runs_without_a_sandbox_or_with_more_than_the_operator_allows() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    for (name, loosening) in [("network", "network = true"), ("secret", "pass-env = ['PATCHGATE_WEBHOOK_SECRET']")] {
        let repo = shop::create(&gate, &format!("acme/{name}"), &format!("{}[run]\n{loosening}\n", shop::RUN_TESTS));
        let pull = repo.open("agent", "fix", shop::HONEST);
        assert_eq!(gate.after(&pull, "opened"), "failure");
        assert!(reason(&pull, "tests").starts_with("undecided"), "{}", reason(&pull, "tests"));
    }

    gate.kill_all();
    let tools = gate.path("tools");
    write_file(&tools.join("bwrap"), b"#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n");
    gate.set("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
    gate.start();
    assert!(gate.logged().contains("no code will run here"));
    let repo = shop::create(&gate, "acme/shop", &format!("{}[run]\nsandbox = 'off'\n", shop::RUN_TESTS));
    let pull = repo.open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "failure");
    assert!(reason(&pull, "tamper").starts_with("passed"));
    let tests = reason(&pull, "tests");
    assert!(tests.starts_with("undecided") && tests.contains("a sandbox is required"), "{tests}");
}
