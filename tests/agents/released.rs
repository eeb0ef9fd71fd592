//! What the last release offered on the command line, and what it left on a developer's machine.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::hooks::{reason, stop};
use crate::support::{ROOT, Repo, released, released_json, write_file};
use crate::{assert_has, read, run, with_input};

const READ: [&str; 4] = ["check", "--no-run", "--format", "json"];

/// With the branch `cheat` checked out.
fn shop() -> Repo {
    let repo = Repo::empty();
    let mut import = Command::new("git");
    import.args(["fast-import", "--quiet"]).current_dir(&repo.path);
    assert_eq!(with_input(import, &released("shop.fast-import")).code, 0);
    repo.git(&["checkout", "-q", "-f", "cheat"]);
    repo
}

/// Puts a file where the release kept it for this key.
fn restore_state(repo: &Repo, kind: &str, key: &str) {
    let name = format!("state/patchgate/{kind}/{:.32}.json", hex::encode(Sha256::digest(key)));
    write_file(&repo.folder.path().join(name), released(&format!("{kind}.json")).as_bytes());
}

#[cfg(all(feature = "app", feature = "mcp"))]
#[test]
fn every_command_has_its_flags_and_variables() {
    let repo = Repo::empty();
    for line in released("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = run(&repo, &[command, "--help"]);
        let words: BTreeSet<&str> = help.stdout.split(|it: char| !it.is_alphanumeric() && !"-_".contains(it)).collect();
        let lost: Vec<&str> = flags.split_whitespace().filter(|flag| !words.contains(flag)).collect();
        assert_eq!((help.code, lost), (0, Vec::new()), "{command}");
    }
}

#[test]
fn every_rule_can_be_explained_and_set() {
    let (names, repo) = (released("rules.txt"), shop());
    for name in names.lines() {
        assert_has(&run(&repo, &["explain", name]).stdout, &[&format!("# {name}\n")]);
    }
    let policy: String = names.lines().map(|name| format!("{name} = 'note'\n")).collect();
    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[(".patchgate.toml", &format!("[rules]\n{policy}"))]);
    let outcome = run(&repo, &[&READ[..], &["--head", "cheat"]].concat());
    assert_eq!((outcome.code, outcome.findings("note").len()), (0, 3), "{}", outcome.stderr);
}

/// Adds a line for each key under `schema`, and for each type, value and default that it has.
fn list_promises(root: &Value, schema: &Value, at: &str, promises: &mut BTreeSet<String>) {
    let many = |value: &Value| match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        one => vec![one.clone()],
    };
    for (key, verb) in [("type", "is of type"), ("enum", "is"), ("const", "is"), ("required", "always has")] {
        promises.extend(many(&schema[key]).iter().map(|value| format!("{at} {verb} {value}")));
    }
    let default = schema.get("default").filter(|default| !default.is_object());
    promises.extend(default.map(|default| format!("{at} is by default {default}")));
    let named = schema["$ref"].as_str().and_then(|pointer| root.pointer(&pointer[1..])).cloned();
    for same in ["anyOf", "oneOf", "allOf"].iter().flat_map(|key| many(&schema[key])).chain(named) {
        list_promises(root, &same, at, promises);
    }
    for inner in ["items", "prefixItems", "additionalProperties"].iter().flat_map(|key| many(&schema[key])) {
        list_promises(root, &inner, &format!("{at}[]"), promises);
    }
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        promises.insert(format!("{at}.{name}"));
        list_promises(root, inner, &format!("{at}.{name}"), promises);
    }
}

/// Another test holds the schemas in the manual to the types.
#[test]
fn the_policy_has_every_key_and_the_report_every_field() {
    for name in ["policy", "report"] {
        let today = std::fs::read(Path::new(ROOT).join(format!("docs/schema/{name}.json"))).unwrap();
        let schemas = [released_json(&format!("{name}.schema.json")), serde_json::from_slice(&today).unwrap()];
        let [before, now] = schemas.map(|schema| {
            let mut promises = BTreeSet::new();
            list_promises(&schema, &schema, name, &mut promises);
            promises
        });
        assert!(before.len() > 100);
        assert_eq!(Vec::from_iter(before.difference(&now)), [""; 0]);
    }
}

#[test]
fn findings_keep_their_ids_and_rounds_go_on() {
    let (repo, before) = (shop(), released_json("report.json"));
    let git_folder = repo.path.join(".git").canonicalize().unwrap();
    restore_state(&repo, "rounds", &format!("{git_folder:?} {:?} (true, [], [], [])", b"refs/heads/cheat"));
    let identities = |report: &Value| -> Vec<Value> {
        let findings = report["findings"].as_array().unwrap().iter();
        findings.map(|it| json!([it["id"], it["fingerprint"], it["rule"], it["severity"], it["path"]])).collect()
    };
    assert_eq!(identities(&run(&repo, &READ).json()), identities(&before));

    repo.write("test_shop.py", read(&repo, "test_shop.py").replace("@pytest.mark.skip\n", ""));
    let round = &run(&repo, &READ).json()["round"];
    assert_eq!(round["number"], before["round"]["number"].as_u64().unwrap() + 1);
    assert_eq!((&round["fixed"], &round["new"]), (&json!(["test-skipped in test_shop.py (test_empty)"]), &json!([])));
}

#[test]
fn an_agent_that_was_sent_back_and_stands_by_its_work_is_let_go() {
    let repo = shop();
    let input = |session| json!({ "session_id": session, "cwd": repo.path, "stop_hook_active": true });
    restore_state(&repo, "hooks", &format!("Some(\"known\") Some({:?})", repo.path));
    assert!(reason(&stop(&repo, &["claude"], &input("known"))).is_none());
    assert!(reason(&stop(&repo, &["claude"], &input("other"))).is_some());
}

#[test]
fn an_apply_that_was_cut_short_is_undone() {
    let repo = shop();
    repo.write("../cut-short.patch", released("apply.patch"));
    repo.git(&["apply", "../cut-short.patch"]);
    repo.write(".git/patchgate-apply.json", released("apply-journal.json"));
    repo.write("../next.patch", "--- /dev/null\n+++ b/next.txt\n@@ -0,0 +1 @@\n+next\n");
    let outcome = run(&repo, &["check", "--no-run", "--patch", "../next.patch", "--apply"]);
    assert_has(&outcome.stderr, &["did not finish", "Applied the patch"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? next.txt");
}
