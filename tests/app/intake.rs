//! Starting, registering, and what `/webhook` takes and refuses.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::gate::{Database, Gate, conclusion, installed, sign};
use crate::github;
use crate::process::{Process, agent, eventually, get, signal};
use crate::shop;
use crate::support::Outcome;

on_both_databases!(a_refused_delivery_is_not_stored_and_a_repeated_one_is_recognised);

fn a_refused_delivery_is_not_stored_and_a_repeated_one_is_recognised(database: Database) {
    let mut gate = Gate::new(database);
    gate.start();
    let pull = shop::create(&gate, "acme/shop", shop::READ_ONLY).open("agent", "fix", shop::HONEST);
    let body = installed(pull.event("opened"));
    let post = |signature: Option<String>| {
        let request = agent().post(format!("{}/webhook", gate.server().url));
        let request = request.header("x-github-event", "pull_request").header("x-github-delivery", "one");
        let request = signature.into_iter().fold(request, |request, it| request.header("x-hub-signature-256", it));
        request.send(&body).unwrap().status().as_u16()
    };
    assert_eq!(post(None), 401);
    assert_eq!(post(Some(sign("another secret", &body))), 401);
    assert_eq!(post(Some(sign(github::WEBHOOK_SECRET, "another body"))), 401);
    assert_eq!(post_oversized(&gate, false), "413");
    assert_eq!(post_oversized(&gate, true), "413");
    assert_eq!(gate.post("pull_request", "one", "payload=%7B%7D"), 400);
    assert_eq!(gate.post("pull_request", "", &body), 400);
    assert_eq!(gate.post("star", "one", &body), 200);
    assert!(gate.server().is_idle());
    assert_eq!(conclusion(&pull), "absent");

    // Had any of those been stored, this would count as a repetition.
    assert_eq!(gate.post("pull_request", "one", &body), 202);
    gate.settle();
    gate.assert_ends(&pull, "success");
    let calls = gate.hub.state().log.len();
    assert_eq!(gate.post("pull_request", "one", &body), 200);
    gate.settle();
    assert_eq!(gate.hub.state().log.len(), calls);
    for (outcome, count) in [("unsigned", 3.0), ("oversized", 2.0), ("ignored", 1.0), ("repeated", 1.0)] {
        assert_eq!(gate.metric(&format!("deliveries_total{{outcome=\"{outcome}\"}}")), count, "{outcome}");
    }
    assert_eq!(gate.metric("verdicts_total{verdict=\"pass\"}"), 1.0);
}

/// By hand, since a client library gives up when the server answers before it has read everything.
fn post_oversized(gate: &Gate, is_chunked: bool) -> String {
    let size = (25 << 20) + 1;
    let mut stream = std::net::TcpStream::connect(gate.server().url.trim_start_matches("http://")).unwrap();
    let head = "POST /webhook HTTP/1.1\r\nhost: gate\r\nx-github-delivery: one\r\nx-hub-signature-256: sha256=00";
    if is_chunked {
        write!(stream, "{head}\r\ntransfer-encoding: chunked\r\n\r\n{size:x}\r\n{}", " ".repeat(size)).unwrap();
    } else {
        write!(stream, "{head}\r\ncontent-length: {size}\r\n\r\n").unwrap();
    }
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[test]
fn it_refuses_to_start_and_says_what_is_wrong() {
    let gate = Gate::new(Database::Sqlite);
    let refusal = |command: &str, unset: &[&str], set: &[(&str, &str)]| {
        let mut command = gate.command(&[command, "--listen", "127.0.0.1:0"]);
        for name in unset {
            command.env_remove(name);
        }
        let outcome = Outcome::from(command.envs(set.iter().copied()).output().unwrap());
        assert!(outcome.code == 2 && !outcome.stderr.contains("s3cret"), "{}", outcome.stderr);
        outcome.stderr
    };
    let said = refusal("serve", &["PATCHGATE_WEBHOOK_SECRET", "PATCHGATE_APP_ID"], &[]);
    assert!(said.contains("without PATCHGATE_APP_ID, PATCHGATE_WEBHOOK_SECRET\n"), "{said}");
    assert!(refusal("serve", &[], &[("PATCHGATE_WEBHOOK_SECRET", "")]).contains("without PATCHGATE_WEBHOOK_SECRET"));
    assert!(refusal("serve", &[], &[("PATCHGATE_PRIVATE_KEY_FILE", "/dev/null")]).contains("not an RSA key"));
    assert!(refusal("serve", &[], &[("PATCHGATE_PRIVATE_KEY_FILE", "s3cret")]).contains("path of the .pem file"));
    assert!(refusal("serve", &[], &[("PATCHGATE_HOLDOUT_DIR", "hidden")]).contains("not the absolute path"));
    assert!(refusal("serve", &[], &[("PATCHGATE_DATABASE_URL", "mysql://a:s3cret@127.0.0.1")]).contains("neither"));
    let mounts = [("PATCHGATE_ALLOW_MOUNTS", gate.folder.path().to_str().unwrap())];
    assert!(refusal("serve", &[], &mounts).contains("a pull request's code could read"));
    assert!(refusal("serve", &[], &[("PATCHGATE_HOLDOUT_DIR", "/usr/share")]).contains("could read /usr/share"));
    assert!(refusal("worker", &[], &[]).contains("a worker needs the PostgreSQL database"));
}

#[test]
fn a_key_that_github_does_not_know_is_reported_and_sigterm_stops_the_server() {
    let mut gate = Gate::new(Database::Sqlite);
    std::fs::write(gate.path("key.pem"), github::new_key()).unwrap();
    gate.launch();
    eventually("the log blames the key", || gate.logged().contains("Check the App's id and key"));
    let server = &mut gate.server.as_mut().unwrap().child;
    signal(server, rustix::process::Signal::TERM);
    assert!(server.wait().unwrap().success());
}

#[test]
fn setup_registers_an_app_that_then_serves_with_no_variables() {
    let mut gate = Gate::new(Database::Sqlite);
    let args = ["serve", "--setup", "--public-url", "https://gate.invalid/", "--org", "acme"];
    let mut setup = Process::start(gate.command_without_credentials(&args), &gate.log);
    let (root, state) = setup.url.split_once("/?state=").unwrap();
    let page = get(&setup.url).1;
    assert!(page.contains(&format!("action=\"{}/organizations/acme/settings/apps/new?state={state}\"", gate.hub.url)));
    let manifest = page.split("value=\"").nth(1).unwrap().split('"').next().unwrap();
    let manifest: Value = serde_json::from_str(&html_escape::decode_html_entities(manifest)).unwrap();
    assert_eq!(manifest["hook_attributes"]["url"], "https://gate.invalid/webhook");
    assert_eq!(manifest["default_permissions"]["contents"], "read");

    let come_back = |code: &str, state: &str| {
        get(&format!("{}?code={code}&state={state}", manifest["redirect_url"].as_str().unwrap())).0
    };
    assert_eq!(get(root).0, 403);
    assert_eq!(come_back(github::MANIFEST_CODE, "wrong"), 403);
    assert_eq!(come_back("expired", state), 502);
    assert_eq!(come_back(github::MANIFEST_CODE, state), 200);
    assert!(setup.child.wait().unwrap().success());
    let mode = |name| gate.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("data"), mode("data/credentials.json")), (0o700, 0o600));
    assert!(Outcome::from(gate.command_without_credentials(&args).output().unwrap()).stderr.contains("already holds"));

    gate.server = Some(Process::start(gate.command_without_credentials(&["serve"]), &gate.log));
    let pull = shop::create(&gate, "acme/shop", shop::READ_ONLY).open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "success");
}
