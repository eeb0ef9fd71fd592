//! What a command covers, how long it lasts, and who may give it.

use crate::runner::*;
use crate::standin::Pull;

/// Any command makes the gate look at all the comments again.
fn is_green_on_review(shop: &Shop, pull: &Pull) -> bool {
    shop.command(pull, "stranger", "/patchgate help");
    shop.is_green(&pull.head())
}

#[test]
fn all_never_covers_a_finding_that_was_posted_after_it() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let first = shop.gate(&pull).blocking();
    // The push and its run both overtake the comment's own job.
    let comment = pull.say("maintainer", "/patchgate override all I have read this");
    pull.push(&[(TEST_FILE, &tests(WEAK, true))]);
    let second = shop.gate(&pull).blocking();
    assert!(second.len() == 1 && second != first, "{second:?}");

    let answer = shop.handle(&pull, comment);
    assert!(answer.contains(&first[0]) && !answer.contains(&second[0]), "{answer}");
    pull.delete_comment(pull.comments().last().unwrap()["id"].as_u64().unwrap());
    assert!(!shop.handle(&pull, comment).contains(&second[0]));
    assert!(!shop.is_green(&pull.head()));
}

#[test]
fn all_before_any_verdict_covers_nothing() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let comment = pull.say("maintainer", "/patchgate override all whatever comes");
    shop.gate(&pull);
    assert!(shop.handle(&pull, comment).contains("only what was posted before"));
    assert!(!shop.is_green(&pull.head()));
}

#[test]
fn an_override_lapses_with_its_comment_or_its_writers_permission() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let text = format!("/patchgate override {} agreed", shop.gate(&pull).blocking()[0]);
    let endings: [&dyn Fn(u64); 4] = [
        &|id| pull.edit_comment(id, &format!("{text}, said nobody")),
        &|id| pull.delete_comment(id),
        &|_| assert!(shop.command(&pull, "agent", "/patchgate revoke all").contains("Revoked")),
        &|_| shop.repo.grant("maintainer", "read"),
    ];
    for (index, end) in endings.iter().enumerate() {
        let comment = pull.say("maintainer", &text);
        shop.handle(&pull, comment);
        assert!(shop.is_green(&pull.head()), "{index}");
        end(comment);
        assert!(!is_green_on_review(&shop, &pull), "{index}");
    }
}

#[test]
fn the_policy_sets_who_may_override() {
    for (policy, login, role, is_accepted) in [
        ("override-role = 'maintain'", "maintainer", "write", false),
        ("override-role = 'maintain'", "maintainer", "maintain", true),
        ("override-role = 'admin'", "maintainer", "maintain", false),
        ("", "agent", "admin", false),
        ("author-may-override = true", "agent", "write", true),
        ("author-may-override = true", "agent", "read", false),
    ] {
        let shop = Shop::with_policy(&format!("[github]\n{policy}\n"));
        shop.repo.grant(login, role);
        let pull = shop.cheat();
        shop.gate(&pull);
        shop.command(&pull, login, "/patchgate override all agreed");
        assert_eq!(shop.is_green(&pull.head()), is_accepted, "{policy}: {login} as {role}");
    }
}

#[test]
fn the_owner_may_override_on_their_own_pull_request() {
    let shop = Shop::new();
    let pull = shop.repo.open("acme", "fix", &[(TEST_FILE, &tests(WEAK, false))]);
    shop.gate(&pull);
    shop.command(&pull, "acme", "/patchgate override all it is my shop");
    assert!(shop.is_green(&pull.head()));
}

#[test]
fn a_dispute_shows_in_the_verdict_and_unblocks_nothing() {
    let shop = Shop::new();
    let pull = shop.repo.open("robot[bot]", "fix", &[(TEST_FILE, &tests(WEAK, false))]);
    let id = shop.gate(&pull).blocking().remove(0);
    assert!(shop.command(&pull, "stranger", &format!("/patchgate dispute {id} me too")).contains("Refused"));
    shop.command(&pull, "robot[bot]", &format!("/patchgate dispute {id} the fee varies, ask @team"));
    let (json, visible) = verdict_comment(&pull);
    assert!(visible.contains("Disputed by `robot[bot]`") && visible.contains("the fee varies"), "{visible}");
    assert!(!visible.contains("@team") && !visible.contains("me too"), "{visible}");
    assert_eq!(json["disputes"][0]["id"], id);
    assert!(!shop.is_green(&pull.head()));
}

#[test]
fn recheck_runs_the_job_again_once() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    shop.command(&pull, "stranger", "/patchgate recheck");
    assert!(!shop.rerun_if_asked(&pull));
    let comment = pull.say("agent", "/patchgate recheck");
    shop.handle(&pull, comment);
    assert!(shop.rerun_if_asked(&pull));
    shop.handle(&pull, comment);
    assert!(!shop.rerun_if_asked(&pull));
}

#[test]
fn an_undecided_verdict_is_overridden_for_that_commit_and_its_merge_group_only() {
    let shop = Shop::with_policy("no-such-key = 1\n");
    let pull = shop.repo.open("agent", "docs", &[HONEST]);
    assert_eq!(shop.gate(&pull).outputs["verdict"], "undecided");
    assert_eq!(shop.repo.status(&pull.head(), "patchgate").unwrap()["state"], "error");
    assert!(verdict_comment(&pull).1.contains("no-such-key"));

    shop.command(&pull, "maintainer", "/patchgate override tamper the policy is being repaired");
    assert!(!shop.is_green(&pull.head()));
    shop.command(&pull, "maintainer", "/patchgate override all the policy is being repaired");
    assert!(shop.is_green(&pull.head()));
    assert_eq!(shop.run("merge_group", &pull.enqueue(), &["--no-run"]).outputs["verdict"], "pass");

    pull.push(&[("NOTES.md", "More.\n")]);
    shop.gate(&pull);
    assert!(!shop.is_green(&pull.head()));
}

#[test]
fn an_edited_or_copied_verdict_is_never_made_the_status() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    let comment = pull.comments().remove(0);
    let forged = comment["body"].as_str().unwrap().replace("\"severity\":\"block\"", "\"severity\":\"warn\"");
    pull.say("agent", &forged);
    pull.edit_comment(comment["id"].as_u64().unwrap(), &forged);
    assert!(!is_green_on_review(&shop, &pull));
    shop.gate(&pull);
    assert_eq!(verdict_comment(&pull).0["findings"][0]["severity"], "block");
}

#[test]
fn hundreds_of_findings_fit_a_comment_and_can_be_overridden() {
    let file = |mark: &str| -> String {
        let test = |n| format!("{mark}def test_{}_{n}():\n    assert total({n}) == {}\n\n\n", "long".repeat(20), n + 5);
        format!("import pytest\nfrom cart import total\n\n\n{}", (0..300).map(test).collect::<String>())
    };
    let shop = Shop::new();
    shop.repo.push_to("main", &[(TEST_FILE, &file(""))]);
    let skipped = file("@pytest.mark.skip(reason='<later>')\n");
    for pull in [
        shop.repo.open("agent", "a", &[(TEST_FILE, &skipped)]),
        shop.repo.open_from_fork("agent", "b", &[(TEST_FILE, &skipped), HONEST]),
    ] {
        let ids = shop.gate(&pull).blocking();
        assert_eq!(ids.len(), 300);
        shop.command(&pull, "maintainer", &format!("/patchgate override {} agreed", ids[..30].join(" ")));
        assert!(!shop.rerun_if_asked(&pull) && !shop.is_green(&pull.head()));
        shop.command(&pull, "maintainer", "/patchgate override all agreed");
        shop.rerun_if_asked(&pull);
        assert!(shop.is_green(&pull.head()));
        assert_eq!(shop.gate(&pull).outputs["verdict"], "pass");
    }
}

#[test]
fn an_admin_may_override_and_an_account_that_github_does_not_know_may_not() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    shop.repo.grant("departed", "unknown");
    assert!(shop.command(&pull, "departed", "/patchgate override all agreed").contains("Refused"));
    shop.repo.grant("keeper", "admin");
    shop.command(&pull, "keeper", "/patchgate override all agreed");
    assert!(shop.is_green(&pull.head()));
}

#[test]
fn an_edited_command_is_refused_and_a_malformed_one_is_answered_unless_another_bot_wrote_it() {
    let shop = Shop::new();
    let pull = shop.repo.open("robot[bot]", "fix", &[(TEST_FILE, &tests(WEAK, false))]);
    shop.gate(&pull);
    let comment = pull.say("maintainer", "Looking.");
    pull.edit_comment(comment, "/patchgate recheck");
    assert!(shop.handle(&pull, comment).contains("Refused") && !shop.rerun_if_asked(&pull));
    for (login, answers) in [("maintainer", 1), ("robot[bot]", 1), ("other[bot]", 0)] {
        let comment = pull.say(login, "/patchgate approve");
        let before = pull.comments().len();
        shop.run("issue_comment", &pull.comment_event(comment), &[]);
        assert_eq!(pull.comments().len() - before, answers, "{login}");
    }
}

#[test]
fn a_permission_that_cannot_be_looked_up_is_asked_for_again_and_not_refused() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    let comment = pull.say("maintainer", "/patchgate override all agreed");
    shop.hub.fail("GET", "/permission", crate::standin::Fault::Status(422), 1);
    assert_eq!(shop.job("issue_comment", &pull.comment_event(comment)).finish().code, 2);
    shop.handle(&pull, comment);
    assert!(shop.is_green(&pull.head()));
}

#[test]
fn a_person_s_command_counts_even_under_the_gate_s_own_marker() {
    let shop = Shop::new();
    let pull = shop.cheat();
    shop.gate(&pull);
    shop.command(&pull, "maintainer", "<!-- patchgate:copied -->\n\n/patchgate override all agreed");
    assert!(shop.is_green(&pull.head()));
}
