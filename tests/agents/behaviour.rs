//! Listing, declaring and approving behaviour changes: on the command line, in the hooks and over MCP.

use serde_json::{Value, json};

use crate::hooks::{input, reason, stop};
use crate::support::{Outcome, Repo};
use crate::{FARE, FARE_TESTS, assert_has, assert_lacks, run};

const CODE: &str = "tram/fare.py";
const TESTS: &str = "tests/test_fare.py";
const LINE: &str = "Behaviour-change: test_three_zones the third zone costs more";
const FOR_AGENTS: &str = "[behaviour-changes]\nagents = 'declare'\n";
const VALUES: [&str; 3] = ["220", "225", "Mend the code unless the task asked for that change"];

fn dearer(repo: &Repo, rate: &str, fare: &str) {
    repo.commit(&[(CODE, &FARE.replace("33", rate)), (TESTS, &FARE_TESTS.replace("220", fare))]);
}

/// The rate has gone up, and one test expects that.
fn changed(policy: &str) -> Repo {
    let base = [(".patchgate.toml", policy), ("tram/__init__.py", ""), (CODE, FARE), (TESTS, FARE_TESTS)];
    let repo = Repo::pull_request(&base, &[]);
    dearer(&repo, "34", "225");
    repo
}

fn under(repo: &Repo, mode: &str, more: &[&str]) -> Outcome {
    repo.check(&[&["--no-run", "--behaviour-changes", mode], more].concat())
}

#[test]
fn a_change_is_listed_by_default_and_blocks_until_the_suggested_line_is_added() {
    let repo = changed("");
    let listed = repo.check(&["--no-run"]);
    assert_eq!((listed.code, listed.json()["behaviour_changes"].as_array().unwrap().len()), (0, 1));

    let blocked = under(&repo, "declare", &[]);
    assert_eq!((blocked.code, blocked.rules("block")), (1, vec!["behaviour-undeclared".to_owned()]));
    let finding = &blocked.findings("block")[0];
    assert_has(&format!("{} {}", finding["before"], finding["after"]), &["220", "225"]);
    let line = finding["remedy"].as_str().unwrap().split('`').nth(1).unwrap();
    assert_eq!(line, "Behaviour-change: test_three_zones <reason>");

    for text in [line, &format!("<!--\n{LINE}\n-->"), "Behaviour-change: . all", "Behaviour-change: test_one_zone why"]
    {
        assert_eq!(under(&repo, "declare", &["--description", text]).code, 1, "{text}");
    }
    for text in [&line.replace("<reason>", "asked for"), "Fares.\r\n\r\n- BEHAVIOR-CHANGE: `tests/` asked for\r\n"] {
        let declared = under(&repo, "declare", &["--description", text]);
        assert_eq!((declared.code, &declared.json()["behaviour_changes"][0]["declared"]), (0, &json!("asked for")));
    }
}

#[test]
fn any_commit_of_the_change_declares_whichever_checks_are_made_and_none_of_the_base_does() {
    let repo = changed("[behaviour-changes]\nmode = 'declare'\n");
    let codes = || [&[][..], &["--only", "tamper"]].map(|only| repo.check(&[&["--no-run"], only].concat()).code);
    let merge_the_base = |message: &str| {
        repo.git(&["checkout", "-q", "main"]);
        repo.git(&["commit", "-q", "--allow-empty", "-m", message]);
        repo.git(&["checkout", "-q", "pr"]);
        repo.git(&["merge", "-q", "--no-edit", "main"]);
    };
    merge_the_base(LINE);
    assert_eq!(codes(), [1, 1]);
    repo.git(&["commit", "-q", "--allow-empty", "-m", &format!("Raise the rate\n\n{LINE}")]);
    merge_the_base("Move on");
    assert_eq!(codes(), [0, 0]);
}

#[test]
fn a_declaration_waives_no_other_finding() {
    let repo = changed("");
    repo.commit(&[(TESTS, &FARE_TESTS.replace("220", "225").replace("== 155", "> 0"))]);
    let outcome = under(&repo, "declare", &["--description", "Behaviour-change: tests/test_fare.py new fares"]);
    assert_eq!((outcome.code, outcome.rules("block")), (1, vec!["assertion-weakened".to_owned()]));
}

#[test]
fn an_approval_is_asked_for_by_an_id_that_follows_the_values() {
    let repo = changed("");
    let id = || {
        let outcome = under(&repo, "approve", &["--description", LINE]);
        assert_eq!(outcome.rules("block"), ["behaviour-unapproved"]);
        outcome.findings("block")[0]["id"].clone()
    };
    let first = id();
    repo.commit(&[(TESTS, &format!("# Fares.\n\n{}", FARE_TESTS.replace("220", "225"))), ("README.md", "Trams.\n")]);
    assert_eq!(id(), first);
    dearer(&repo, "35", "230");
    assert_ne!(id(), first);
}

#[test]
fn a_wrong_mode_is_refused_and_a_first_policy_may_set_a_strict_one() {
    let repo = changed("[behaviour-changes]\nagents = 'declared'\n");
    assert_has(&repo.check(&["--no-run"]).stderr, &["line 2", "Did you mean `declare`?"]);
    assert_eq!(under(&changed(""), "lisst", &[]).code, 2);
    let first = Repo::pull_request(&[(CODE, FARE)], &[(".patchgate.toml", FOR_AGENTS)]);
    assert_eq!(first.check(&["--no-run"]).code, 0);
}

#[test]
fn a_stop_hook_shows_a_listed_change_once_and_a_new_value_again() {
    for agent in ["claude", "codex", "cursor"] {
        let repo = changed("");
        let stops = |returns| stop(&repo, &[agent], &input(agent, &repo, returns));
        assert_has(reason(&stops(0)).unwrap(), &VALUES);
        assert_eq!([stops(1), stops(0)], [json!({}), json!({})]);
        dearer(&repo, "35", "230");
        assert_has(reason(&stops(0)).unwrap(), &["230"]);
    }
}

#[test]
fn a_stop_hook_is_an_agents_and_takes_a_declaration_from_the_last_message() {
    let repo = changed(FOR_AGENTS);
    assert_eq!(repo.check(&["--no-run"]).code, 0);
    let stops = |args: &[&str], returns, message: &str| -> Value {
        let mut input = input("claude", &repo, returns);
        input["last_assistant_message"] = message.into();
        stop(&repo, args, &input)
    };
    let reply = stops(&["--behaviour-changes", "list"], 0, "Done.");
    assert_has(reason(&reply).unwrap(), &VALUES);
    assert_has(reason(&reply).unwrap(), &["BLOCKED", "| Behaviour-change: test_three_zones <reason>"]);
    assert_eq!(stops(&[], 1, LINE), json!({}));

    let reply = stops(&["--behaviour-changes", "approve"], 0, LINE);
    assert_has(reason(&reply).unwrap(), &["behaviour-unapproved", "a maintainer must approve"]);
    assert_lacks(reason(&reply).unwrap(), &["override"]);
}

#[test]
fn a_commit_that_has_no_message_yet_is_not_asked_for_a_declaration() {
    let repo = changed("[behaviour-changes]\nmode = 'declare'\n");
    assert_eq!(run(&repo, &["hook", "pre-commit"]).code, 0);
    let push = format!("refs/heads/pr {} refs/heads/pr 0000\n", repo.git(&["rev-parse", "pr"]));
    assert_eq!(crate::with_input(crate::gate(&repo, &["hook", "pre-push"]), &push).code, 1);
}

#[cfg(feature = "mcp")]
#[test]
fn mcp_is_an_agents_and_takes_a_declaration_from_the_description() {
    let repo = changed(FOR_AGENTS);
    let calls = json!([["check", {}], ["check", { "description": LINE }]]).to_string();
    let seen = crate::node("mcp_client.cjs", &[env!("CARGO_BIN_EXE_patchgate"), repo.path.to_str().unwrap(), &calls]);
    let [blocked, declared] = [0, 1].map(|index| seen["replies"][index]["text"].as_str().unwrap());
    assert_has(blocked, &[&VALUES[..], &["BLOCKED", "behaviour-undeclared"]].concat());
    assert_has(declared, &[&VALUES[..], &["PASS", "declared: the third zone costs more"]].concat());
}
