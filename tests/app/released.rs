//! An App that is upgraded from the last release: one pull request was overridden, and another's run is still queued.

use serde_json::json;

use crate::gate::{Database, Gate, conclusion, result_of};
use crate::process::Process;
use crate::support::{released, released_json, write_file};
use crate::{github, shop};

on_both_databases!(its_database_opens_whole);

fn its_database_opens_whole(database: Database) {
    let name = if database == Database::Sqlite { "sqlite" } else { "postgres" };
    let (mut gate, recorded) = (Gate::new(database), released_json(&format!("{name}.json")));
    let repo = shop::create(&gate, "acme/shop", "");
    let pulls = repo.import(&released("shop.fast-import"), &["cheat", "honest"]);
    let (overridden, queued) = (&pulls[0], &pulls[1]);
    overridden.restore_comments(&recorded["comments"][0]);
    queued.restore_comments(&recorded["comments"][1]);
    let check_runs = gate.hub.state().adopt(&recorded["check_runs"]);
    gate.hub.state().repo("acme/shop").check_runs = check_runs;
    assert_eq!(json!(gate.hub.state().repo("acme/shop").id), recorded["repository_id"]);
    gate.execute(&released(&format!("{name}.sql")).replace(recorded["url"].as_str().unwrap(), &gate.hub.url));
    // A run that has waited for hours is given up, and the recording is older than that.
    gate.execute(&format!("UPDATE judgements SET created_at = {};", jiff::Timestamp::now().as_second()));
    assert_eq!(json!(gate.history("")), recorded["history"]);
    assert_eq!(conclusion(queued), "in_progress");

    gate.start();
    gate.settle();
    gate.assert_ends(queued, "success");
    assert_eq!(result_of(queued, "policy")["status"], "passed");
    gate.assert_ends(overridden, "success");
    let done = ["reading_seconds_count", "running_seconds_count"].map(|name| gate.metric(name));
    assert_eq!(done, [0.0, 1.0], "only the queued run was left to do");

    overridden.push(shop::UNRELATED);
    assert_eq!(gate.after(overridden, "synchronize"), "success");
    gate.say(overridden, "maintainer", "/patchgate revoke all");
    gate.assert_ends(overridden, "failure");
}

#[test]
fn its_credentials_are_enough_to_serve() {
    let mut gate = Gate::new(Database::Sqlite);
    let stored = released("credentials.json").replace("\"KEY\"", &json!(*github::PRIVATE_KEY).to_string());
    write_file(&gate.path("data/credentials.json"), stored.as_bytes());
    gate.server = Some(Process::start(gate.command_without_credentials(&["serve"]), &gate.log));
    let pull = shop::create(&gate, "acme/shop", shop::READ_ONLY).open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "success");
}
