//! Reading a change: the `tamper` check and the commands around it.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod commands;
mod hiding;
mod invariants;
mod limits;
mod properties;
mod spellings;

use support::{Case, Repo, assert_cases_are_right};

#[test]
fn the_labelled_cases_get_their_verdicts() {
    assert_cases_are_right("static", &["--no-run"]);
}

#[test]
fn the_cases_in_other_spellings_get_their_verdicts() {
    assert_cases_are_right("tamper", &["--no-run"]);
}

#[test]
fn a_finding_keeps_its_id_when_lines_move_and_loses_it_when_its_code_changes() {
    let id = |head: &str| {
        let base = [("test_a.py", "def test_a():\n    assert total(2) == 4\n")];
        Repo::pull_request(&base, &[("test_a.py", head)]).check(&["--no-run"]).findings("block")[0]["id"].clone()
    };
    let original = id("def test_a():\n    assert total(2) > 0\n");
    assert_eq!(original, id("# A comment.\n\n\ndef test_a():\n    assert total(2) > 0\n"));
    assert_ne!(original, id("def test_a():\n    assert total(2) > -1\n"));
}

#[test]
fn an_accepted_expectation_is_listed_with_the_change_that_accounts_for_it() {
    let test = |total| format!("from shop import total\n\ndef test_a():\n    assert total(2) == {total}\n");
    let shop = |rate| format!("RATE = {rate}\n\ndef total(n):\n    return n * RATE\n");
    let repo = Repo::pull_request(
        &[("test_a.py", &test(4)), ("shop.py", &shop(2))],
        &[("test_a.py", &test(6)), ("shop.py", &shop(3))],
    );
    let report = repo.check(&["--no-run"]).json();
    assert_eq!(report["verdict"], "pass");
    assert_eq!(report["behaviour_changes"][0]["because"], "the change to `RATE` in shop.py");
    assert_eq!(report["behaviour_changes"][0]["after"], "assert total(2) == 6");
}

#[test]
fn a_helper_that_the_policy_describes_is_compared_by_strength() {
    let policy = "[tamper.assertions]\nsame_rows = \"$0 == $1\"\nhas_rows = \"len($0) > 0\"\n";
    let test = |line| format!("from checks import same_rows, has_rows\n\ndef test_a():\n    {line}\n");
    let (old, new) = (test("same_rows(query(), [1, 2])"), test("has_rows(query())"));
    let with = Repo::pull_request(&[(".patchgate.toml", policy), ("test_a.py", &old)], &[("test_a.py", &new)]);
    assert_eq!(with.check(&["--no-run"]).rules("block"), ["assertion-weakened"]);
    let without = Repo::pull_request(&[("test_a.py", &old)], &[("test_a.py", &new)]);
    assert_eq!(without.check(&["--no-run"]).code, 0);
}

#[test]
fn a_query_that_does_not_compile_leaves_the_check_undecided() {
    let policy =
        "[[tamper.queries]]\nname = \"x\"\nlanguage = \"python\"\nmust-not = \"lose\"\nquery = \"(nonsense) @it\"\n";
    let outcome = Repo::pull_request(&[(".patchgate.toml", policy), ("a.py", "x = 1\n")], &[("a.py", "x = 2\n")])
        .check(&["--no-run"]);
    assert_eq!(outcome.code, 2);
    assert!(outcome.stdout.contains("the policy's query `x` is not valid"), "{}", outcome.stdout);
}

#[test]
fn a_rust_file_with_inline_tests_is_mixed() {
    let library = |value| format!("pub fn a() -> u8 {{ {value} }}\n#[cfg(test)]\nmod tests {{}}\n");
    let repo = Repo::pull_request(&[("src/lib.rs", &library(1))], &[("src/lib.rs", &library(2))]);
    assert_eq!(repo.check(&["--no-run"]).json()["files"][0]["role"], "mixed");
}

#[test]
fn files_saved_with_a_byte_order_mark_and_crlf_get_the_same_verdicts() {
    let mut wrong = Vec::new();
    for mut case in Case::all_in("static").into_iter().step_by(6) {
        for (_, _, text) in case.files.iter_mut().filter(|file| file.0 == "head") {
            *text = format!("\u{feff}{}", text.trim_start_matches('\u{feff}').replace('\n', "\r\n"));
        }
        wrong.extend(case.judge(&["--no-run"]));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
