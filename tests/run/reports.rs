//! Nothing in a runner's report or in a policy is lost on the way.

use crate::suite::{CODE, SAME_CODE, SETTINGS, TEST};
use crate::support::{Repo, write_file};
use crate::{assert_result, blocked_by, check};

const PASSING: &str = "<testcase classname='tests.test_cart' name='test_total'/>";

#[test]
fn a_supplied_report_is_read_in_its_encoding_and_an_error_on_its_suite_is_undecided() {
    let repo = Repo::pull_request(&[SETTINGS, CODE, TEST], &[SAME_CODE]);
    let judge = |xml: &[u8]| {
        write_file(&repo.folder.path().join("ci.xml"), xml);
        check(&repo, &["--results", "../ci.xml"])
    };
    let xml = |encoding: &str| {
        format!("<?xml version='1.0' encoding='{encoding}'?><testsuite name='café'>{PASSING}</testsuite>")
    };
    let utf16: Vec<u8> = format!("\u{feff}{}", xml("UTF-16")).encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [&encoding_rs::WINDOWS_1252.encode(&xml("ISO-8859-1")).0[..], &utf16] {
        assert_result(&judge(bytes), "tests", "passed", "1 passed");
    }
    let crashed = format!("<testsuite errors='1'>{PASSING}<error message='in the teardown'/></testsuite>");
    assert_result(&judge(crashed.as_bytes()), "tests", "undecided", "in the teardown");
}

#[test]
fn a_report_is_found_wherever_the_policy_says_and_an_error_on_its_suite_counts() {
    for folder in [".reports", "node_modules/.cache"] {
        let command = format!("mkdir -p {folder} && cp canned {folder}/all.xml");
        let policy =
            format!("[[run.project]]\nrunner = 'junit'\ncommand = '{command}'\nreports = ['{folder}/*.xml']\n");
        let whole = format!("<testsuite>{PASSING}</testsuite>");
        let repo = Repo::pull_request(&[(".patchgate.toml", &policy), CODE, ("canned", &whole)], &[SAME_CODE]);
        assert_result(&check(&repo, &[]), "tests", "passed", "1 passed");
        repo.commit(&[("canned", &format!("<testsuite>{PASSING}<error message='crashed'/></testsuite>"))]);
        blocked_by(&check(&repo, &[]), "build-broken");
    }
}

#[test]
fn a_failure_is_reported_even_if_its_name_or_message_is_not_text() {
    let python = ("tests/test_odd.py", "def test_odd():\n    raise ValueError(chr(0xd800))\n");
    blocked_by(&check(&Repo::pull_request(&[SETTINGS, CODE, TEST], &[python]), &[]), "test-failed");
    let manifest = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let passing = "const test = require('node:test');\ntest('a', () => {});\n";
    let odd = format!("{passing}test('b', () => {{ throw new Error('\\ud800'); }});\n");
    blocked_by(
        &check(&Repo::pull_request(&[manifest, ("a.test.js", passing)], &[("a.test.js", &odd)]), &[]),
        "test-failed",
    );
}

#[test]
fn sql_does_not_go_on_without_a_policy_that_it_cannot_read() {
    let repo = Repo::empty();
    repo.write("load.sql", "SELECT 1;\n");
    assert_eq!(repo.run(&["sql", "load.sql"]).code, 0);
    repo.write(".patchgate.toml", b"\0\x01\x02");
    let outcome = repo.run(&["sql", "load.sql"]);
    assert!(outcome.code == 2 && outcome.stderr.contains(".patchgate.toml is not"), "{}", outcome.stderr);
}
