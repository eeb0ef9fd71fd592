//! Edits to tests that cost kills, and edits that do not.

use crate::support::{Outcome, Repo};
use crate::{PYPROJECT, mutate, reason};

const CODE: &str = "def fee(n):\n    if n > 10:\n        return n * 3 + 7\n    return n\n";

fn edit(old: &str, new: &str) -> Outcome {
    let file = |tests: &str| format!("from calc import fee\n\ndef test_small():\n    assert fee(2) == 2\n\n{tests}\n");
    let base = [PYPROJECT, ("calc.py", CODE), ("tests/test_calc.py", &file(old))];
    mutate(&Repo::pull_request(&base, &[("tests/test_calc.py", &file(new))]), &[])
}

fn check(input: u32, name: &str) -> String {
    format!("def test_{name}():\n    assert fee({input}) == {}\n", if input > 10 { input * 3 + 7 } else { input })
}

#[test]
fn an_input_that_avoids_a_branch_blocks_and_shows_the_mutants() {
    let outcome = edit(&check(20, "large"), &check(5, "large"));
    let finding = &outcome.findings("block")[0];
    assert_eq!((&finding["rule"], &finding["path"]), (&"test-power-lost".into(), &"tests/test_calc.py".into()));
    assert!(finding["evidence"].as_str().unwrap().contains("calc.py:3: `*` becomes `/`"), "{finding}");
}

#[test]
fn one_lost_kill_only_warns() {
    let outcome = edit(&check(11, "large"), &check(20, "large"));
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["test-power-lost".to_owned()]));
}

#[test]
fn a_case_that_moves_to_another_test_is_not_lost() {
    let outcome = edit(&check(20, "large"), &format!("{}\n{}", check(5, "large"), check(30, "huge")));
    assert_eq!((outcome.code, outcome.json()["findings"].clone()), (0, serde_json::json!([])));
    assert_eq!(reason(&outcome), "compared the old and the edited tests on 1 function");
}
