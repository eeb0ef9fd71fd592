//! A pull request that the last release has commented on, and on which a maintainer has overridden every finding.

use serde_json::Value;

use crate::runner::*;
use crate::standin::Pull;
use crate::support::{ROOT, released, released_json};
use crate::wait::ask_once;

fn as_it_was_left() -> (Shop, Pull) {
    let (shop, recorded) = (Shop::new(), released_json("action.json"));
    let pull = shop.repo.import(&released("shop.fast-import"), &["cheat"]).remove(0);
    pull.restore_comments(&recorded["comments"]);
    let status = (pull.head(), recorded["status"].clone());
    shop.hub.state().repo(REPO).statuses.push(status);
    (shop, pull)
}

/// Each finding that would block, and the override that stands against it.
fn overrides(report: &Value) -> Vec<(&Value, &Value)> {
    let blocks = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "block");
    blocks.map(|finding| (&finding["fingerprint"], &finding["overridden"])).collect()
}

#[test]
fn its_overrides_hold_for_wait_for_a_new_run_and_after_a_push() {
    let (shop, pull) = as_it_was_left();
    let (before, comments) = (verdict_comment(&pull).0, pull.comments().len());
    assert_eq!(overrides(&before).iter().filter(|(_, given)| given.is_object()).count(), 3);
    let waited = ask_once(&shop);
    assert_eq!((waited.code, overrides(&waited.json())), (0, overrides(&before)));

    assert_eq!(overrides(&shop.gate(&pull).report()), overrides(&before));
    pull.push(&[HONEST]);
    let report = shop.gate(&pull).report();
    assert_eq!(overrides(&report), overrides(&before));
    assert_eq!(report["round"]["number"], 2);
    assert!(shop.is_green(&pull.head()) && pull.comments().len() == comments);
}

#[test]
fn a_command_turns_its_verdict_without_a_run() {
    let (shop, pull) = as_it_was_left();
    shop.command(&pull, "maintainer", "/patchgate revoke all");
    let (record, shown) = verdict_comment(&pull);
    assert!(record["verdict"] == "block" && shown.contains("the sum varies"), "{shown}");
    assert!(!shop.is_green(&pull.head()) && !shop.rerun_if_asked(&pull));
}

#[test]
fn the_action_has_its_inputs_with_their_defaults_and_its_outputs() {
    let parse = |text: String| yaml_serde::from_str::<Value>(&text).unwrap();
    let today = parse(std::fs::read_to_string(format!("{ROOT}/action.yml")).unwrap());
    for (section, entries) in parse(released("action-interface.yml")).as_object().unwrap() {
        for (name, entry) in entries.as_object().unwrap() {
            let own = &today[section][name];
            assert!(own.is_object() && own["default"] == entry["default"], "{section}: {name}");
        }
    }
}
