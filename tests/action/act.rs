//! The real action.yml, in the workflow that `init` writes, under `act`; and the scripts behind it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::init::{WORKFLOW, initialised, read};
use crate::runner::*;
use crate::standin::{ACTIONS, GitHub, Token};
use crate::support::{Outcome, ROOT, write_file};

const SOURCE: &str = "acme/patchgate@v1";

/// Other people's actions cannot be fetched in a test, so each becomes a step that says how it was called.
fn offline_actions(folder: &Path) -> Vec<String> {
    let action = std::fs::read_to_string(Path::new(ROOT).join("action.yml")).unwrap();
    let used = action.lines().filter_map(|line| line.trim().strip_prefix("uses: ")?.split(' ').next());
    let mut flags = Vec::new();
    for (path, commit) in used.filter_map(|it| it.split_once('@')) {
        let step = format!("{{ shell: bash, run: 'echo \"{path} ${{{{ inputs.path }}}}\"' }}");
        let text = format!("name: a\ninputs: {{ path: {{}} }}\nruns: {{ using: composite, steps: [{step}] }}\n");
        write_file(&folder.join(path).join("action.yml"), text.as_bytes());
        let repo = path.split('/').take(2).collect::<Vec<_>>().join("/");
        flags.push(format!("--local-repository={repo}@{commit}={}", folder.join(&repo).display()));
    }
    for file in ["action.yml", "action/find.sh", "action/sandbox.sh", "action/run.sh"] {
        write_file(&folder.join("patchgate").join(file), &std::fs::read(Path::new(ROOT).join(file)).unwrap());
    }
    flags.push(format!("--local-repository={SOURCE}={}", folder.join("patchgate").display()));
    flags
}

fn act(shop: &Shop, name: &str, event: &Value, inputs: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let workspace = shop.check_out(home, event["pull_request"]["head"]["sha"].as_str().unwrap_or("main"));
    let generated = read(&initialised(&[], &["--static", "--action", SOURCE]), WORKFLOW);
    let mut workflow = String::new();
    for line in generated.lines().filter(|line| !line.contains("no-run: true")) {
        if line.contains(SOURCE) {
            let binary = env!("CARGO_BIN_EXE_patchgate");
            workflow += &format!("      - {{ id: gate, uses: {SOURCE}, with: {{ binary: '{binary}', {inputs} }} }}\n");
            workflow += "      - run: echo \"verdict=${{ steps.gate.outputs.verdict }}\"; ls ${{ steps.gate.outputs.report }}\n";
            workflow += "        if: always()\n";
        } else if !(line.trim() == "with:" && workflow.ends_with("always()\n")) {
            workflow += &format!("{line}\n");
        }
    }
    // act's own checkout leaves out `.git`.
    let checkout = generated.lines().find(|line| line.contains("uses: actions/checkout@")).unwrap();
    let copy = format!("      - run: cp -a '{}/.' .\n        env:\n", workspace.display());
    let workflow = workflow.replace(&format!("{checkout}\n        with:\n"), &copy);
    write_file(&home.join("workflow.yml"), workflow.as_bytes());
    write_file(&home.join("event.json"), event.to_string().as_bytes());
    let is_fork = event["pull_request"]["head"]["repo"]["full_name"].as_str().is_some_and(|home| home != REPO);
    let mut act = Command::new("act");
    act.env_clear().envs(std::env::vars().filter(|(name, _)| name == "PATH")).env("HOME", home).current_dir(workspace);
    act.env("ACT_DISABLE_VERSION_CHECK", "1").env("DOCKER_HOST", format!("unix://{}/no-docker.sock", home.display()));
    act.args([name, "-W", "../workflow.yml", "-e", "../event.json", "-P", "ubuntu-latest=-self-hosted"]);
    act.args(["--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]);
    act.args(["--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]);
    act.args(["-s", &format!("GITHUB_TOKEN={}", shop.hub.token(ACTIONS, !is_fork))]);
    for (name, value) in [("API_URL", shop.hub.url.as_str()), ("SERVER_URL", &shop.hub.url), ("REPOSITORY", REPO)] {
        act.args(["--env", &format!("GITHUB_{name}={value}")]);
    }
    let mut outcome = Outcome::from(act.args(offline_actions(&home.join("actions"))).output().expect("act"));
    outcome.stdout += &outcome.stderr;
    outcome
}

#[test]
fn the_action_blocks_takes_an_override_and_fails_the_job_on_a_fork() {
    let shop = Shop::new();
    let pull = shop.cheat();
    let job = act(&shop, "pull_request", &pull.event("opened"), "no-run: true, artifact: reports");
    for line in ["| verdict=block", "patchgate-report.json", "| actions/upload-artifact"] {
        assert!(job.code == 0 && job.stdout.contains(line), "{line} in {}", job.stdout);
    }
    assert!(!shop.is_green(&pull.head()) && verdict_comment(&pull).1.contains(WEAK));

    let event = pull.comment_event(pull.say("maintainer", "/patchgate override all agreed"));
    let job = act(&shop, "issue_comment", &event, "");
    assert!(job.code == 0 && shop.is_green(&pull.head()), "{}", job.stdout);

    let fork = shop.repo.open_from_fork("stranger", "fix", &[(TEST_FILE, &tests(WEAKER, false))]);
    let job = act(&shop, "pull_request", &fork.event("opened"), "no-run: true");
    assert!(job.code == 1 && job.stdout.contains("| verdict=block"), "{}", job.stdout);
}

#[test]
fn each_stage_of_the_action_hands_on_or_fetches_the_observations() {
    let shop = Shop::new();
    let pull = shop.repo.open("agent", "fix", &[HONEST]);
    let first = act(&shop, "pull_request", &pull.event("opened"), "stage: run, no-run: true");
    assert!(first.code == 0 && first.stdout.contains("| actions/upload-artifact"), "{}", first.stdout);
    assert!(shop.hub.state().repo(REPO).statuses.is_empty());

    // The stand-in for the download fetches nothing.
    let second = act(&shop, "pull_request", &pull.event("opened"), "stage: post");
    assert!(
        second.stdout.contains("| actions/download-artifact") && second.stdout.contains("| verdict=undecided"),
        "{}",
        second.stdout
    );
}

/// find.sh for the action at `reference`, with `home` as the runner's temporary folder and as the server.
fn find_script(home: &Path, reference: &str, pinned_checksum: &str) -> Command {
    let mut script = Command::new("bash");
    script.env_clear().envs(std::env::vars().filter(|(name, _)| name == "PATH"));
    script.arg(Path::new(ROOT).join("action/find.sh")).env("GITHUB_ACTION_PATH", ROOT).env("RUNNER_TEMP", home);
    script.env("GITHUB_SERVER_URL", format!("file://{}", home.display())).env("GITHUB_OUTPUT", home.join("output"));
    script.envs([("BINARY", ""), ("SHA256", pinned_checksum), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
    script.envs([("SOURCE_REPOSITORY", "acme/patchgate"), ("SOURCE_REF", reference)]);
    script
}

/// Runs find.sh against a release in a folder, and gives its outputs too.
fn find(release: &[(&str, &str)], reference: &str, pinned_checksum: &str) -> (Outcome, String, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    for (name, text) in release {
        let path = format!("acme/patchgate/releases/download/v{}/{name}", env!("CARGO_PKG_VERSION"));
        write_file(&home.join(path), text.as_bytes());
    }
    let outcome = find_script(home, reference, pinned_checksum).output().unwrap().into();
    (outcome, std::fs::read_to_string(home.join("output")).unwrap(), folder)
}

#[test]
fn a_private_copy_gets_its_release_with_a_token_that_can_read_it() {
    let hub = GitHub::start();
    hub.create_repo("acme/patchgate", &[]);
    let sums = format!("{}  patchgate-Linux-X64\n", hex::encode(Sha256::digest("binary")));
    let assets = [("COMMIT", "abc\n"), ("SHA256SUMS", &sums), ("patchgate-Linux-X64", "binary")];
    hub.state().repo("acme/patchgate").assets = assets.map(|(name, text)| (name.into(), text.into())).into();
    hub.state().tokens.insert("own".into(), Token { login: ACTIONS.into(), can_write: true, repo: Some(REPO.into()) });
    for (token, binary) in [(hub.token("reader", false), Some("binary")), ("own".to_owned(), None)] {
        let home = tempfile::tempdir().unwrap();
        let mut script = find_script(home.path(), "abc", "");
        script.env("GITHUB_SERVER_URL", &hub.url).env("GITHUB_API_URL", &hub.url).env("GITHUB_TOKEN", token);
        let outcome = Outcome::from(script.output().unwrap());
        let found = std::fs::read_to_string(home.path().join("patchgate-bin/patchgate")).ok();
        assert_eq!((outcome.code, found.as_deref()), (0, binary), "{}", outcome.stderr);
        assert_eq!(outcome.stdout.contains("release-token"), binary.is_none());
    }
}

#[test]
fn a_checksum_holds_for_a_given_binary_too() {
    let home = tempfile::tempdir().unwrap();
    write_file(&home.path().join("given"), b"#!/bin/sh\n");
    let checksum = hex::encode(Sha256::digest("#!/bin/sh\n"));
    for (pinned, code) in
        [(checksum.clone(), 0), (format!("sha256:{}\n", checksum.to_uppercase()), 0), ("12".into(), 2)]
    {
        let done = find_script(home.path(), "abc", &pinned).env("BINARY", home.path().join("given")).output().unwrap();
        assert_eq!(done.status.code(), Some(code), "{pinned}");
    }
}

#[test]
fn a_release_is_used_only_for_its_own_commit_and_with_the_right_checksum() {
    let sums = format!("0000  patchgate-Linux-ARM64\n{}  patchgate-Linux-X64\n", hex::encode(Sha256::digest("binary")));
    let release = |binary| [("COMMIT", "abc\n"), ("SHA256SUMS", sums.as_str()), ("patchgate-Linux-X64", binary)];
    let tag = format!("v{}", env!("CARGO_PKG_VERSION"));
    for (files, reference, pinned, code, is_installed, is_built) in [
        (&release("binary")[..], tag.as_str(), "", 0, true, false),
        (&release("binary"), "abc", "", 0, true, false),
        (&release("binary"), "main", "", 0, false, true),
        (&[], &tag, "", 0, false, true),
        (&release("tampered"), &tag, "", 2, false, false),
        (&release("binary"), &tag, "1234", 2, false, false),
        (&release("binary"), "main", "1234", 2, false, false),
        (&[], &tag, "1234", 2, false, false),
    ] {
        let (outcome, outputs, folder) = find(files, reference, pinned);
        let found =
            (outcome.code, folder.path().join("patchgate-bin/patchgate").exists(), outputs.contains("build-key="));
        assert_eq!(found, (code, is_installed, is_built), "{files:?} at {reference}: {}", outcome.stderr);
    }
}

#[test]
fn the_source_is_built_where_it_lies_and_not_with_the_checkouts_settings() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    for (path, text) in [
        (
            "source/Cargo.toml",
            "[package]\nname = \"patchgate\"\nversion = \"0.1.0\"\nrust-version = \"1.80\"\n[features]\ngithub = []\n",
        ),
        ("source/Cargo.lock", "version = 3\n\n[[package]]\nname = \"patchgate\"\nversion = \"0.1.0\"\n"),
        ("source/src/main.rs", "fn main() { print!(\"{}\", cfg!(feature = \"github\")) }"),
        ("checkout/.cargo/config.toml", "[build]\nrustc-wrapper = \"false\"\n"),
    ] {
        write_file(&home.join(path), text.as_bytes());
    }
    let mut script = Command::new("bash");
    script.arg(Path::new(ROOT).join("action/build.sh")).current_dir(home.join("checkout"));
    script.env("GITHUB_ACTION_PATH", home.join("source")).env("RUNNER_TEMP", home).env("BINARY", home.join("built"));
    let outcome = Outcome::from(script.output().unwrap());
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    assert_eq!(Command::new(home.join("built")).output().unwrap().stdout, b"true");
}
