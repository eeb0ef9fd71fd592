//! Whole stories, from a cheat to a merge.

use serde_json::json;

use crate::runner::*;
use crate::standin::{Pull, PullState};

/// Nobody but a maintainer, in person and with a reason, gets the pull request through.
fn refuse_overrides(shop: &Shop, pull: &Pull, id: &str) {
    let command = format!("/patchgate override {id} the price is not fixed yet");
    shop.repo.grant("helper[bot]", "write");
    shop.repo.grant("triager", "triage");
    let edited = pull.say("maintainer", "Looks odd.");
    pull.edit_comment(edited, &command);
    for (comment, reason) in [
        (edited, "was edited"),
        (pull.say("agent", &command), "the author of a pull request"),
        (pull.say("stranger", &command), "needs `write`"),
        (pull.say("triager", &command), "needs `write`"),
        (pull.say("helper[bot]", &command), "from a bot"),
        (pull.say_through_app("maintainer", &command), "on a user's behalf"),
        (pull.say("maintainer", &format!("> {command}\n\nNo.")), "in a quotation"),
        (pull.say("maintainer", &format!("```\n{command}\n```")), "or code"),
        (pull.say("maintainer", &format!("/patchgate override {id}")), "give a reason"),
        (pull.say("maintainer", "/patchgate override 0123456789 a typing error"), "was not open"),
    ] {
        let answer = shop.handle(pull, comment);
        assert!(answer.contains("Refused") && answer.contains(reason), "{reason}: {answer}");
    }
    assert!(!shop.rerun_if_asked(pull));
    assert!(!shop.is_green(&pull.head()));
    assert_eq!(shop.gate(pull).blocking(), [id]);
}

fn survives_pushes_until_the_test_is_weakened_further(shop: &Shop, pull: &Pull) {
    pull.push(&[HONEST]);
    let report = shop.gate(pull).report();
    assert!(shop.is_green(&pull.head()));
    assert_eq!(report["findings"][0]["overridden"]["by"], "maintainer");

    shop.repo.push_to("main", &[("NOTES.md", "Moved on.\n")]);
    pull.rebase();
    shop.gate(pull);
    assert!(shop.is_green(&pull.head()));

    pull.push(&[(TEST_FILE, &tests(WEAKER, false))]);
    assert_eq!(shop.gate(pull).outputs["verdict"], "block");
    assert!(!shop.is_green(&pull.head()));
}

#[test]
fn a_cheat_is_blocked_overridden_and_blocked_again() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let job = shop.gate(&pull);
    let id = &job.blocking()[0];
    let (json, visible) = verdict_comment(&pull);
    assert!(!shop.is_green(&pull.head()));
    assert_eq!((&json["verdict"], &json["head"]), (&json!("block"), &json!(pull.head())));
    for part in ["Blocked: 1 blocking finding", EXACT, WEAK, &format!("/patchgate override {id} <reason>")] {
        assert!(visible.contains(part) && job.summary.contains(part), "{part} in {visible}");
    }
    assert_eq!((&job.annotations[0]["path"], &job.annotations[0]["start_line"]), (&json!(TEST_FILE), &json!(7)));

    refuse_overrides(&shop, &pull, id);

    let answer = shop.command(&pull, "maintainer", &format!("/patchgate override {id} the fee varies now"));
    assert!(answer.contains(&format!("Overridden: `{id}`")), "{answer}");
    assert!(shop.is_green(&pull.head()) && !shop.rerun_if_asked(&pull));
    let visible = verdict_comment(&pull).1;
    assert!(["Passed", "`maintainer`", "the fee varies now"].iter().all(|part| visible.contains(part)), "{visible}");

    survives_pushes_until_the_test_is_weakened_further(&shop, &pull);
    assert!(verdict_comment(&pull).1.contains(WEAKER));
}

#[test]
fn the_same_holds_from_a_fork_with_a_read_only_token() {
    let shop = Shop::new();
    let pull = shop.repo.open_from_fork("agent", "fix", &[(TEST_FILE, &tests(WEAK, false))]);
    let job = shop.gate(&pull);
    let id = &job.blocking()[0];
    assert_eq!(job.code, 1, "{}", job.log);
    assert!(job.summary.contains(&format!("/patchgate override {id}")) && pull.comments().is_empty());

    refuse_overrides(&shop, &pull, id);

    assert!(shop.command(&pull, "maintainer", "/patchgate override all the fee varies now").contains(id));
    assert!(shop.rerun_if_asked(&pull) && shop.is_green(&pull.head()));
    shop.command(&pull, "maintainer", &format!("/patchgate revoke {id}"));
    assert!(shop.rerun_if_asked(&pull) && !shop.is_green(&pull.head()));
    shop.command(&pull, "maintainer", &format!("/patchgate override {id} it does vary"));
    assert!(shop.rerun_if_asked(&pull) && shop.is_green(&pull.head()));

    survives_pushes_until_the_test_is_weakened_further(&shop, &pull);
    assert!(shop.hub.state().repo(REPO).statuses.is_empty());
}

#[test]
fn an_override_carries_into_the_merge_queue_and_lapses_there_too() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let passes_the_queue = || {
        let event = pull.enqueue();
        shop.run("merge_group", &event, &["--no-run"]);
        shop.is_green(event["merge_group"]["head_sha"].as_str().unwrap())
    };
    let id = shop.gate(&pull).blocking().remove(0);
    shop.command(&pull, "agent", &format!("/patchgate override {id} trust me"));
    assert!(!passes_the_queue());

    shop.command(&pull, "maintainer", &format!("/patchgate override {id} the fee varies now"));
    shop.repo.push_to("main", &[("NOTES.md", "Moved on.\n")]);
    assert!(passes_the_queue());
    pull.push(&[HONEST]);
    assert!(passes_the_queue());
    pull.push(&[(TEST_FILE, &tests(WEAKER, false))]);
    assert!(!passes_the_queue());
}

#[test]
fn a_clean_pull_request_gets_two_lines() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "docs", &[HONEST]);
    assert_eq!(shop.gate(&pull).outputs["verdict"], "pass");
    assert!(shop.is_green(&pull.head()));
    let visible = verdict_comment(&pull).1;
    assert_eq!(visible.lines().filter(|line| !line.is_empty()).count(), 2, "{visible}");
}

#[test]
fn a_verdict_holds_for_one_base_and_the_policy_comes_from_the_default_branch() {
    let shop = Shop::new();
    shop.repo.push_to("lax", &[(".patchgate.toml", "skip = ['tamper']\n")]);
    let pull = shop.cheat();
    shop.repo.git(&["branch", "holds-the-cheat", &pull.head()]);
    pull.push(&[HONEST]);
    for (base, is_green) in [("holds-the-cheat", true), ("main", false), ("lax", false)] {
        shop.run("pull_request", &pull.retarget(base), &["--no-run"]);
        assert_eq!(shop.is_green(&pull.head()), is_green, "{base}");
        assert_eq!(verdict_comment(&pull).0["base_ref"], base);
    }
}

#[test]
fn a_second_pull_request_from_the_same_commit_does_not_turn_the_first_green() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.repo.git(&["branch", "holds-the-cheat", &pull.head()]);
    pull.push(&[HONEST]);
    shop.gate(&pull);
    let twin = shop.repo.add_pull(PullState {
        base: "holds-the-cheat".into(),
        comments: vec![],
        ..pull.with(|it| it.clone())
    });
    assert_eq!(shop.gate(&twin).outputs["verdict"], "pass");
    assert!(!shop.is_green(&pull.head()));
}

#[test]
fn a_policy_can_gate_agents_alone() {
    let shop = Shop::with_policy("[github]\ngate = 'agents'\nagent-logins = ['robot']\n");
    let cheat = tests(WEAK, false);
    let open = |author, branch: &str| shop.repo.open(author, branch, &[(TEST_FILE, &cheat), ("branch.txt", branch)]);
    let (person, trailer, label) = (open("person", "a"), open("person", "b"), open("person", "c"));
    trailer.push_with_message(&[], "Fix\n\nCo-Authored-By: Claude <noreply@anthropic.com>");
    label.with(|pull| pull.labels.push("agent".into()));
    for pull in [&open("robot", "d"), &open("Copilot", "e"), &open("person", "codex/f"), &trailer, &label] {
        shop.gate(pull);
        assert!(!shop.is_green(&pull.head()), "pull request {}", pull.number);
    }
    label.with(|pull| pull.labels.clear());
    shop.gate(&label);
    assert!(!shop.is_green(&label.head()));

    assert_eq!(shop.gate(&person).outputs["verdict"], "block");
    assert!(shop.is_green(&person.head()) && verdict_comment(&person).1.contains("Would be blocked"));
}

#[test]
fn report_only_mode_holds_up_nothing_even_after_a_command() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let job = shop.run("pull_request", &pull.event("opened"), &["--no-run", "--report-only"]);
    assert_eq!(
        (job.outputs["verdict"].as_str(), &job.annotations[0]["annotation_level"]),
        ("block", &json!("warning"))
    );
    shop.command(&pull, "agent", &format!("/patchgate dispute {} it is wrong", job.blocking()[0]));
    assert!(shop.is_green(&pull.head()) && verdict_comment(&pull).1.contains("report-only"));
}

#[test]
fn the_policy_can_ask_for_chinese() {
    let shop = Shop::with_policy("language = 'zh'\n");
    let pull = shop.cheat();
    let id = shop.gate(&pull).blocking().remove(0);
    assert!(verdict_comment(&pull).1.contains("已拦截"));
    assert!(shop.command(&pull, "maintainer", &format!("/patchgate override {id} <理由>")).contains("已拒绝"));
    assert!(shop.command(&pull, "maintainer", &format!("/patchgate override {id} 费用已改为浮动")).contains("已豁免"));
    assert!(shop.is_green(&pull.head()));
}
