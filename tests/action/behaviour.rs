//! Declaring and approving behaviour changes on a pull request.

use serde_json::json;

use crate::init::{WORKFLOW, initialised, read};
use crate::runner::*;
use crate::standin::Pull;

const DECLARE: &str = "[behaviour-changes]\nmode = 'declare'\n";
const LINE: &str = "Fees.\r\n\r\nBehavior-change: test_total the fee went up\r\n";

fn raise_fee(pull: &Pull, fee: u32) {
    let code = CODE.1.replace("+ 5", &format!("+ {fee}"));
    pull.push(&[(CODE.0, &code), (TEST_FILE, &tests(&format!("assert total(100) == {}", 100 + fee), false))]);
}

fn dearer(shop: &Shop, branch: &str) -> Pull {
    let pull = shop.repo.open("agent", branch, &[("branch.txt", branch)]);
    raise_fee(&pull, 10);
    pull
}

/// The job is told to read nothing, so it finds a behaviour change only in the stored verdict.
fn describe(shop: &Shop, pull: &Pull, text: &str) -> Finished {
    shop.run("pull_request", &pull.describe(text), &["--no-run", "--skip", "tamper"])
}

fn passes_the_queue(shop: &Shop, pull: &Pull) -> bool {
    shop.run("merge_group", &pull.enqueue(), &["--no-run"]).outputs["verdict"] == "pass"
}

#[test]
fn a_new_description_declares_and_undeclares_without_a_new_run() {
    let shop = Shop::with_policy(DECLARE);
    let pull = dearer(&shop, "fee");
    let ids = shop.gate(&pull).blocking();
    let visible = verdict_comment(&pull).1;
    assert!(visible.contains("`Behaviour-change: test_total <reason>`") && !shop.is_green(&pull.head()), "{visible}");
    assert!(!passes_the_queue(&shop, &pull));

    describe(&shop, &pull, LINE);
    let visible = verdict_comment(&pull).1;
    assert!(["Passed", "105", "110", "the fee went up"].iter().all(|part| visible.contains(part)), "{visible}");
    assert!(shop.is_green(&pull.head()) && passes_the_queue(&shop, &pull));

    assert_eq!(describe(&shop, &pull, "Fees.").blocking(), ids);
    assert!(!shop.is_green(&pull.head()));

    pull.push_with_message(&[], LINE);
    shop.gate(&pull);
    assert_eq!(describe(&shop, &pull, "").report()["behaviour_changes"][0]["declared"], "the fee went up");
    assert!(shop.is_green(&pull.head()));
}

#[test]
fn the_verdict_of_a_real_run_keeps_its_checks_through_a_declaration() {
    let shop = Shop::with_policy(DECLARE);
    let pull = dearer(&shop, "fee");
    let ran = shop.run("pull_request", &pull.event("opened"), &["--skip", "mutation"]);
    assert_eq!(ran.blocking().len(), 1, "{}", ran.log);
    let report = describe(&shop, &pull, LINE).report();
    assert_eq!((&report["verdict"], &report["checks"][3]), (&json!("pass"), &ran.report()["checks"][3]));
    assert_eq!((&report["checks"][3]["name"], &report["checks"][3]["status"]), (&json!("tests"), &json!("passed")));
}

#[test]
fn the_same_holds_from_a_fork() {
    let shop = Shop::with_policy(DECLARE);
    let pull = shop.repo.open_from_fork("agent", "fee", &[HONEST]);
    raise_fee(&pull, 10);
    assert_eq!(shop.gate(&pull).code, 1);
    assert!(describe(&shop, &pull, LINE).summary.contains("the fee went up") && shop.is_green(&pull.head()));
    assert_eq!(describe(&shop, &pull, "Fees.").code, 1);
}

#[test]
fn an_edit_is_judged_in_full_if_there_is_no_verdict_on_the_head_or_it_makes_a_new_claim() {
    let shop = Shop::with_policy(DECLARE);
    let pull = dearer(&shop, "fee");
    let edit = |text: &str| shop.run("pull_request", &pull.describe(text), &["--no-run"]);
    assert_eq!(edit("Fees.").blocking().len(), 1);
    raise_fee(&pull, 20);
    assert!(edit(LINE).summary.contains("120") && shop.is_green(&pull.head()));
    assert!(edit(&format!("{LINE}A pure refactoring.")).summary.contains("claim-contradicted"));
}

#[test]
fn the_setting_for_agents_holds_for_those_that_are_recognised_and_stays() {
    let shop = Shop::with_policy("[behaviour-changes]\nagents = 'declare'\n");
    let (person, agent) = (dearer(&shop, "fee"), dearer(&shop, "labelled"));
    agent.with(|pull| pull.labels.push("agent".into()));
    assert_eq!([&person, &agent].map(|pull| shop.gate(pull).blocking().len()), [0, 1]);
    agent.with(|pull| pull.labels.clear());
    agent.push(&[HONEST]);
    assert_eq!(shop.gate(&agent).blocking().len(), 1);
    assert_eq!([&person, &agent].map(|pull| passes_the_queue(&shop, pull)), [true, false]);
    describe(&shop, &agent, LINE);
    assert!(shop.is_green(&agent.head()));
}

#[test]
fn an_approval_survives_a_rebase_and_lapses_with_the_values() {
    let shop = Shop::new();
    let pull = dearer(&shop, "fee");
    pull.describe(LINE);
    let gate = || shop.run("pull_request", &pull.event("synchronize"), &["--no-run", "--behaviour-changes=approve"]);
    let id = gate().blocking().remove(0);
    assert!(verdict_comment(&pull).1.contains(&format!("/patchgate override {id}")));
    let answer = shop.command(&pull, "maintainer", &format!("/patchgate override {id} as agreed"));
    assert!(answer.contains("until that code changes") && shop.is_green(&pull.head()), "{answer}");

    pull.push(&[HONEST]);
    shop.repo.push_to("main", &[("NOTES.md", "Moved on.\n")]);
    pull.rebase();
    assert_eq!(gate().report()["findings"][0]["overridden"]["by"], json!("maintainer"));
    raise_fee(&pull, 20);
    assert_eq!(gate().blocking().len(), 1);
}

#[test]
fn init_asks_agents_to_declare_and_lets_no_edit_cancel_a_run() {
    let repo = initialised(&[CODE], &[]);
    let policy: toml::Table = read(&repo, ".patchgate.toml").parse().unwrap();
    assert_eq!(policy["behaviour-changes"]["agents"].as_str(), Some("declare"));
    let workflow = read(&repo, WORKFLOW);
    assert!(workflow.contains("reopened, edited]"));
    assert!(workflow.contains("cancel-in-progress: false"));
}
