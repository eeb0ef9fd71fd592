use crate::gate::*;
use crate::process::*;
use crate::support::*;
on_both_databases!(record_it);
fn record_it(database: Database) {
    let mut gate = Gate::new(database);
    let repo = crate::shop::create(&gate, "acme/shop", "");
    let pulls = repo.import(&released("shop.fast-import"), &["cheat", "honest"]);
    pulls[1].with(|it| it.is_closed = true);
    gate.set("PATCHGATE_LOG", "patchgate=info");
    gate.start();
    assert_eq!(gate.after(&pulls[0], "opened"), "failure");
    gate.say(&pulls[0], "maintainer", "/patchgate override all the tests follow tomorrow");
    gate.assert_ends(&pulls[0], "success");
    gate.kill_all();
    gate.set("PATCHGATE_RUNNERS", 0);
    gate.start();
    pulls[1].with(|it| it.is_closed = false);
    gate.deliver("pull_request", pulls[1].event("opened"));
    eventually("read", || !pulls[1].comments().is_empty() && conclusion(&pulls[1]) == "in_progress");
    std::thread::sleep(std::time::Duration::from_secs(3));
    gate.kill_all();
    let (name, mut dump) = match &gate.postgres {
        Some(pg) => {
            let mut c = pg.client("pg_dump");
            c.args(["--inserts", "--no-owner"]);
            ("postgres", c)
        }
        None => {
            let mut c = std::process::Command::new("python3");
            c.args(["-c", "import sqlite3,sys; print('\\n'.join(sqlite3.connect(sys.argv[1]).iterdump()))"])
                .arg(gate.path("data/patchgate.db"));
            ("sqlite", c)
        }
    };
    std::fs::write(format!("{ROOT}/tests/released/{name}.sql"), dump.output().unwrap().stdout).unwrap();
    let all = serde_json::json!({"url": gate.hub.url, "comments": [pulls[0].comments(), pulls[1].comments()], "history": gate.history("")});
    std::fs::write(format!("{ROOT}/tests/released/{name}.json"), format!("{all:#}\n")).unwrap();
}
#[test]
fn record_credentials() {
    let gate = Gate::new(Database::Sqlite);
    let mut command = gate.command(&["serve", "--setup", "--public-url", "https://gate.invalid/"]);
    command
        .env_remove("PATCHGATE_APP_ID")
        .env_remove("PATCHGATE_PRIVATE_KEY_FILE")
        .env_remove("PATCHGATE_WEBHOOK_SECRET");
    let mut setup = Process::start(command, &gate.log);
    let (_, state) = setup.url.split_once("/?state=").unwrap();
    let page = get(&setup.url).1;
    let manifest = page.split("value=\"").nth(1).unwrap().split('"').next().unwrap();
    let manifest: serde_json::Value = serde_json::from_str(&html_escape::decode_html_entities(manifest)).unwrap();
    get(&format!("{}?code={}&state={state}", manifest["redirect_url"].as_str().unwrap(), crate::github::MANIFEST_CODE));
    setup.child.wait().unwrap();
    let text = std::fs::read_to_string(gate.path("data/credentials.json")).unwrap();
    std::fs::write(
        format!("{ROOT}/tests/released/credentials.json"),
        text.replace(&crate::github::PRIVATE_KEY.replace('\n', "\\n"), "KEY") + "\n",
    )
    .unwrap();
}
