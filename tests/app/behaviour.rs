//! Declaring and approving behaviour changes, with nothing judged again.

use crate::gate::{Database, Gate, check, comment, conclusion, record};
use crate::process::eventually;
use crate::shop;
use crate::standin::{Pull, Repo};

const LINE: &str = "Behaviour-change: test_total large orders pay a fee";

on_both_databases!(a_description_declares_an_agents_change_and_nothing_is_judged_again);

fn with_fee(repo: &Repo, branch: &str) -> Pull {
    let code = shop::CODE.replace("sum(prices)", "sum(prices) + len(prices)");
    let tests = shop::TESTS.replace("105", "107");
    repo.open("author", branch, &[("shop.py", &code), ("test_shop.py", &tests), ("branch.txt", branch)])
}

fn describe(gate: &Gate, pull: &Pull, text: &str) -> String {
    gate.deliver("pull_request", pull.describe(text));
    gate.settle();
    conclusion(pull)
}

fn a_description_declares_an_agents_change_and_nothing_is_judged_again(database: Database) {
    let mut gate = Gate::new(database);
    gate.start();
    let repo =
        shop::create(&gate, "acme/shop", &format!("{}[behaviour-changes]\nagents = 'declare'\n", shop::READ_ONLY));
    assert_eq!(gate.after(&with_fee(&repo, "fee"), "opened"), "success");
    let pull = with_fee(&repo, "codex/fee");
    assert_eq!(gate.after(&pull, "opened"), "failure");

    let judged = || gate.metric("reading_seconds_count") + gate.metric("running_seconds_count");
    let before = judged();
    assert_eq!(describe(&gate, &pull, LINE), "success");
    assert!(comment(&pull).contains("**Declared:** large orders pay a fee"));
    assert_eq!(check(&repo, &pull.head())["annotations"][0]["annotation_level"], "notice");
    assert_eq!(describe(&gate, &pull, "A fee."), "failure");
    assert!(gate.say(&pull, "maintainer", "/patchgate override all as agreed").contains("Overridden"));
    gate.assert_ends(&pull, "success");
    assert_eq!(judged(), before);
}

#[test]
fn a_declaration_made_during_a_run_counts_when_that_run_ends() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let policy = shop::held_policy(&gate) + "[behaviour-changes]\nmode = 'declare'\n";
    let pull = with_fee(&shop::create(&gate, "acme/shop", &policy), "fee");
    pull.push(shop::HOLD);
    gate.deliver("pull_request", pull.event("opened"));
    eventually("reading has blocked", || !pull.comments().is_empty() && record(&pull)["verdict"] == "block");
    gate.deliver("pull_request", pull.describe(LINE));
    eventually("the reason is shown", || comment(&pull).contains("**Declared:**"));
    assert_eq!(conclusion(&pull), "in_progress");
    shop::release(&gate);
    gate.settle();
    gate.assert_ends(&pull, "success");
    assert_eq!(gate.metric("running_seconds_count"), 1.0);
}
