//! What the App stores may be damaged, its clients may be slow, and its network may have a proxy.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::gate::{Database, Gate, conclusion, result_of};
use crate::process::{Process, eventually};
use crate::shop;
use crate::standin::Pull;

on_both_databases!(a_judgement_that_cannot_be_read_is_made_afresh);

/// A pull request that has passed, with a policy whose command needs every file.
fn passed(gate: &mut Gate) -> Pull {
    gate.start();
    let pull = shop::create(gate, "acme/shop", &shop::held_policy(gate)).open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "success");
    pull
}

fn a_judgement_that_cannot_be_read_is_made_afresh(database: Database) {
    let mut gate = Gate::new(database);
    let pull = passed(&mut gate);
    gate.execute("UPDATE judgements SET report = '{';");
    pull.push(shop::CHEAT);
    assert_eq!(gate.after(&pull, "synchronize"), "failure");
    gate.execute("UPDATE judgements SET brief = '[]'; UPDATE subjects SET posted = '{', checks = '{';");
    gate.say(&pull, "maintainer", "/patchgate dispute all the sum varies");
    gate.settle();
    gate.assert_ends(&pull, "failure");
}

fn rewrite_each(folder: &Path, extension: &str, change: fn(&mut Vec<u8>)) {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == extension)).collect();
    assert!(!files.is_empty());
    for file in files {
        let mut bytes = std::fs::read(&file).unwrap();
        change(&mut bytes);
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
        std::fs::write(file, bytes).unwrap();
    }
}

#[test]
fn a_damaged_mirror_is_fetched_anew() {
    fn packs(mirror: &Path, extension: &str, change: fn(&mut Vec<u8>)) {
        rewrite_each(&mirror.join("objects/pack"), extension, change);
    }
    let needing_a_new_mirror: [fn(&Path); 3] = [
        // The last object of a pack is a file's content, which a fetch does not read.
        |mirror| packs(mirror, "pack", |bytes| *bytes.iter_mut().nth_back(25).unwrap() ^= 0xff),
        |mirror| std::fs::remove_file(mirror.join("HEAD")).unwrap(),
        |mirror| std::fs::write(mirror.join("config"), "[\0").unwrap(),
    ];
    // Some versions of git pass over a pack that does not open, and fetch its objects again by themselves.
    let losing_a_pack: [fn(&Path); 2] =
        [|mirror| packs(mirror, "pack", |bytes| bytes.truncate(100)), |mirror| packs(mirror, "idx", Vec::clear)];
    let mut gate = Gate::new(Database::Sqlite);
    let pull = passed(&mut gate);
    let id = gate.hub.state().repo("acme/shop").id;
    for (index, damage) in needing_a_new_mirror.iter().chain(&losing_a_pack).enumerate() {
        damage(&gate.path(&format!("data/repositories/{id}/mirror.git")));
        pull.push(&[("NOTES.md", &index.to_string())]);
        assert_eq!(gate.after(&pull, "synchronize"), "success", "damage {index}");
        if index < needing_a_new_mirror.len() {
            assert_eq!(gate.logged().matches("was damaged").count(), index + 1);
        }
    }
}

#[test]
fn idle_and_slow_clients_are_dropped_and_keep_no_webhook_out() {
    let mut gate = Gate::new(Database::Sqlite);
    let server = gate.command(&["serve"]);
    let mut limited = Command::new("prlimit");
    limited.arg("--nofile=128:128").arg(server.get_program()).args(server.get_args());
    for (name, value) in server.get_envs() {
        match value {
            Some(value) => limited.env(name, value),
            None => limited.env_remove(name),
        };
    }
    gate.server = Some(Process::start(limited, &gate.log));
    let half_a_body = "POST /webhook HTTP/1.1\r\nx-hub-signature-256: 0\r\ncontent-length: 9\r\n\r\n{";
    let connect = |start: &str| {
        let mut stream = TcpStream::connect(gate.server().url.trim_start_matches("http://")).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let _crowd: Vec<TcpStream> = [half_a_body, ""].into_iter().cycle().take(150).map(connect).collect();
    let pull = shop::create(&gate, "acme/shop", shop::READ_ONLY).open("agent", "fix", shop::HONEST);
    gate.deliver("pull_request", pull.event("opened"));
    eventually("it is judged", || conclusion(&pull) == "success");

    for mut stream in ["", "POST /webhook HTTP/1.1\r\nhost", "GET /healthz HTTP/1.1\r\n\r\n"].map(connect) {
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        stream.read_to_end(&mut Vec::new()).expect("the server closes it");
    }
}

#[test]
fn a_policy_means_the_same_however_it_was_saved() {
    let policy = format!("# José\r\n{}[github]\r\ngate = 'agents'\r\n", shop::READ_ONLY);
    let utf16: Vec<u8> = format!("\u{feff}{policy}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    for (index, bytes) in [encoding_rs::WINDOWS_1252.encode(&policy).0.into_owned(), utf16].iter().enumerate() {
        let repo = shop::create(&gate, &format!("acme/shop{index}"), "");
        repo.push_bytes_to("main", ".patchgate.toml", bytes);
        let pull = repo.open("person", "fix", shop::CHEAT);
        assert_eq!(gate.after(&pull, "opened"), "success");
        assert_eq!(result_of(&pull, "tests")["status"], "skipped");
        // With a command to answer, the policy is read through the API.
        gate.say(&pull, "maintainer", "/patchgate help");
        assert_eq!(conclusion(&pull), "success");
    }
}

#[test]
fn the_api_and_git_are_reached_through_a_proxy() {
    const CLOSED: &str = "http://127.0.0.1:9";
    let mut gate = Gate::new(Database::Sqlite);
    // The stand-in answers by the path alone, and so serves as the proxy to an address where nothing listens.
    gate.hub.state().url = CLOSED.to_owned();
    gate.set("PATCHGATE_GITHUB_API_URL", CLOSED);
    gate.set("http_proxy", gate.hub.url.clone());
    passed(&mut gate);
}

#[test]
fn hidden_tests_behind_a_link_or_in_a_submodule_are_neither_followed_nor_passed_over() {
    let mut gate = Gate::new(Database::Sqlite);
    std::fs::write(gate.path("test_private.py"), "def test_a(): pass\n").unwrap();
    let target = gate.path("test_private.py").display().to_string();
    let link = |path: &str| format!("M 120000 inline {path}\ndata {}\n{target}\n", target.len());
    let submodule = format!("M 160000 {} third/more\n", "1".repeat(40));
    let entries = [link("first/test_link.py"), link("second"), submodule].concat();
    let stream = format!("commit refs/heads/main\ncommitter a <a@example.invalid> 1 +0000\ndata 0\n{entries}");
    gate.hub.create_repo("acme/patchgate-holdout", &[]).import(&stream, &[]);
    gate.start();
    for name in ["first", "second", "third"] {
        let repo = shop::create(&gate, &format!("acme/{name}"), "skip = ['tests', 'replay', 'mutation']");
        let pull = repo.open("agent", "fix", shop::HONEST);
        assert_eq!(gate.after(&pull, "opened"), "failure");
        assert!(result_of(&pull, "holdout")["reason"].as_str().unwrap().contains(&format!("out of `{name}`")));
    }
}

#[test]
fn a_policy_that_is_not_text_takes_an_administrator_to_override() {
    let mut gate = Gate::new(Database::Sqlite);
    gate.start();
    let repo = shop::create(&gate, "acme/shop", "");
    repo.push_bytes_to("main", ".patchgate.toml", b"\0\x01\x02");
    repo.grant("owner", "admin");
    let pull = repo.open("agent", "fix", shop::HONEST);
    assert_eq!(gate.after(&pull, "opened"), "failure");
    for (login, expected) in [("maintainer", "failure"), ("owner", "success")] {
        gate.say(&pull, login, "/patchgate override all the policy is mended next");
        assert_eq!(conclusion(&pull), expected, "{login}");
    }
}
