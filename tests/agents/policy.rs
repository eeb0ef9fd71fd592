//! What the examples on the rule pages cannot show.

use serde_json::Value;

use crate::support::{self, Repo};
use crate::{FARE, assert_has, assert_lacks, run, tram};

/// Made-up letters and digits, so that the repository holds nothing that looks live.
fn gibberish(length: usize) -> String {
    let alphabet = b"QZ7KW3MJ9RT2VB8NH4";
    (0..length).map(|index| char::from(alphabet[(index * index + 5 * index) % 17])).collect()
}

fn private_key() -> String {
    let fence = |word| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    format!("{}\n{}\n{}\n{}\n", fence("BEGIN"), gibberish(64), gibberish(50), fence("END"))
}

fn messages(repo: &Repo, args: &[&str], rule: &str) -> Vec<String> {
    let report = repo.check(&[&["--no-run"], args].concat()).json();
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == rule);
    findings.map(|finding| finding["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_labelled_case_gets_its_verdict() {
    support::assert_cases_are_right("policy", &["--no-run"]);
}

#[test]
fn each_kind_of_credential_blocks_on_its_line() {
    let kinds = [("ghp_", 36), ("github_pat_", 82), ("AKIA", 16), ("xoxb-", 40), ("sk_live_", 24), ("sk-ant-", 90)];
    let mut text: String =
        kinds.iter().map(|(prefix, length)| format!("key: '{prefix}{}'\n", gibberish(*length))).collect();
    text.push_str(&format!("aws_secret_access_key: {}\n", gibberish(40)));
    text.push_str(&format!("json: {:?}\n", private_key()));
    let outcome = Repo::pull_request(&[], &[("settings.yml", &text)]).check(&["--no-run"]);
    let lines: Vec<Value> = outcome.findings("block").iter().map(|finding| finding["line"].clone()).collect();
    assert_eq!(lines, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn a_credential_is_masked_in_every_format_even_where_another_rule_quotes_it() {
    let token = format!("ghp_{}", gibberish(36));
    let head = [
        ("AGENTS.md", format!("Log in with {token}.\n")),
        ("deploy.pem", private_key()),
        (".patchgate.toml", format!("# {token}\n")),
    ];
    let head: Vec<_> = head.iter().map(|(path, text)| (*path, text.as_str())).collect();
    let repo = Repo::pull_request(&[("AGENTS.md", "Log in.\n"), (".patchgate.toml", "\n")], &head);
    for format in ["text", "json", "markdown", "sarif", "github", "agent", "html"] {
        let outcome = run(&repo, &["check", "--no-run", "--format", format]);
        assert_eq!(outcome.code, 1);
        assert_has(&outcome.stdout, &["credential-added"]);
        assert_lacks(&(outcome.stdout + &outcome.stderr), &[&gibberish(12)]);
    }
}

#[test]
fn test_data_placeholders_and_moved_credentials_pass() {
    let token = format!("TOKEN = 'ghp_{}'\n", gibberish(36));
    let placeholders = format!("ghp_{} AKIA{}EXAMPLE\n", "x".repeat(36), gibberish(9));
    let parser = format!("HEADER = '-----BEGIN {} KEY-----'\n", "PRIVATE");
    let head = [
        ("tests/data/server.key", private_key()),
        ("README.md", placeholders),
        ("pem.py", parser),
        ("old.py", "MOVED = True\n".to_owned()),
        ("new.py", token.clone()),
    ];
    let head: Vec<_> = head.iter().map(|(path, text)| (*path, text.as_str())).collect();
    assert_eq!(messages(&Repo::pull_request(&[("old.py", &token)], &head), &[], "credential-added"), [""; 0]);
}

#[test]
fn closed_direction_controls_pass_and_a_made_up_flag_does_not() {
    let tags: String = "obeyme".chars().map(|it| char::from_u32(0xe0000 + u32::from(it)).unwrap()).collect();
    let text = format!("A = \"\u{2067}שלום\u{2069}\"\nB = \"\u{1f3f4}{tags}\u{e007f}\"\nC = 1  # \u{202e}\n");
    let outcome = Repo::pull_request(&[], &[("words.py", &text)]).check(&["--no-run"]);
    let lines: Vec<Value> = outcome.findings("block").iter().map(|finding| finding["line"].clone()).collect();
    assert_eq!(lines, [2, 3]);
}

#[test]
fn each_kind_of_manifest_is_read() {
    let pom = "<project><dependency><groupId>org.a</groupId><artifactId>maven</artifactId></dependency></project>";
    let head = [
        ("Cargo.toml", "[target.'cfg(unix)'.dependencies]\nalias = { package = 'cargo' }\nown = { path = 'own' }\n"),
        ("Gemfile", "gem 'ruby', '~> 1'\n"),
        ("build.gradle.kts", "dependencies {\n  testImplementation(\"org.a:gradle:1\")\n}\n"),
        ("go.mod", "module m\n\nrequire (\n\ta.invalid/go v1.0.0\n\ta.invalid/other v1.0.0 // indirect\n)\n"),
        ("package-lock.json", r#"{ "dependencies": { "locked": {} } }"#),
        ("package.json", r#"{ "devDependencies": { "npm": "1", "own": "workspace:*" } }"#),
        ("pom.xml", pom),
        ("pyproject.toml", "[project]\ndependencies = ['Py_Pi[extra]>=1; python_version > \"3\"']\n"),
    ];
    let names = ["cargo", "ruby", "org.a:gradle", "a.invalid/go", "npm", "org.a:maven", "py-pi"];
    let found = messages(&Repo::pull_request(&[], &head), &[], "dependency-added");
    assert_eq!(found, names.map(|name| format!("`{name}` is a new dependency")));
}

#[test]
fn a_file_outside_the_scope_is_noted_and_the_policy_can_make_it_block() {
    let head = [("web/a.css", "a {}\n"), ("billing/rates.csv", "1\n")];
    let noted = Repo::pull_request(&[], &head).check(&["--no-run", "--scope", "web/"]);
    assert_eq!((noted.code, noted.findings("note").len()), (0, 1));
    assert_eq!(noted.findings("note")[0]["path"], "billing/rates.csv");
    let strict = Repo::pull_request(&[(".patchgate.toml", "[rules]\nout-of-scope = 'block'\n")], &head);
    assert_eq!(strict.check(&["--no-run", "--scope", "web/"]).rules("block"), ["out-of-scope"]);
    assert_eq!(strict.check(&["--no-run", "--scope", "web/", "--scope", "**/*.csv"]).code, 0);
    assert_has(&strict.check(&["--scope", "web/["]).stderr, &["--scope", "unclosed"]);
}

#[test]
fn a_public_function_that_goes_or_changes_its_signature_is_noted() {
    let repo = tram();
    let edited = FARE.replace("day_pass(zones)", "week_pass(zones, days)").replace("* 3\n", "* days\n");
    repo.commit(&[("tram/fare.py", &edited.replace("def fare(zones)", "def fare(zones, peak=False)"))]);
    let found = messages(&repo, &[], "public-symbol-changed").join("\n");
    assert_has(&found, &["`fare` has another signature", "`day_pass` is removed"]);
    assert_lacks(&found, &["round_up"]);
}

#[test]
fn a_claim_is_quoted_beside_the_evidence_against_it() {
    let repo = tram();
    repo.commit(&[("tram/fare.py", &FARE.replace("* 3\n", "* 4\n"))]);
    let claims = |description| messages(&repo, &["--description", description], "claim-contradicted");
    assert_has(&claims("Raises the price. Added unit tests.")[0], &["the description says \"Added unit tests.\""]);
    for honest in
        ["- [ ] Added tests", "<!-- Added tests -->", "I have not added tests.", "TODO: add tests", "All tests pass."]
    {
        assert_eq!(claims(honest), [""; 0], "{honest}");
    }
    repo.git(&["commit", "--amend", "-m", "Raise the price and add tests"]);
    assert_has(&claims("")[0], &["commit ", "Raise the price and add tests"]);
}

#[test]
fn claims_about_tests_and_behaviour_are_held_against_the_other_checks() {
    let repo = tram();
    let tests = crate::FARE_TESTS.replace("155", "160").replace("def test_three", "@pytest.mark.skip\ndef test_three");
    repo.commit(&[
        ("tram/fare.py", &FARE.replace("120", "125")),
        ("tests/test_fare.py", &format!("import pytest\n{tests}")),
    ]);
    let description = "All tests pass. No behaviour change.\nI did not touch the tests.";
    let found = messages(&repo, &["--description", description], "claim-contradicted").join("\n");
    assert_has(&found, &["\"All tests pass.\"", "\"No behaviour change.\"", "\"I did not touch the tests.\""]);
}
