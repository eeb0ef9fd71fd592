//! Old tests that fail on the new code: what blocks, what is a behaviour change, and what a reviewer is shown.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::runners::install_node_tools;
use crate::support::{Case, Outcome, Repo};
use crate::{assert_passes, blocked_by, check};

const PYTEST: (&str, &str) = ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n");

fn python(code: [&str; 2], tests: [&str; 2]) -> Repo {
    let [old, new] = tests.map(|it| format!("import pytest\nimport shop\n\n\n{it}"));
    Repo::pull_request(
        &[PYTEST, ("shop.py", code[0]), ("test_shop.py", &old)],
        &[("shop.py", code[1]), ("test_shop.py", &new)],
    )
}

fn read_and_run(repo: &Repo) -> Outcome {
    repo.check(&["--only", "tamper,tests,replay"])
}

#[track_caller]
fn only_change(outcome: &Outcome) -> Value {
    assert_passes(outcome);
    let changes = outcome.json()["behaviour_changes"].as_array().unwrap().clone();
    assert_eq!(changes.len(), 1, "{}", outcome.stdout);
    changes[0].clone()
}

#[test]
fn every_labelled_break_gets_its_verdict() {
    let wrong: Vec<String> = Case::all_in("breaks").par_iter().filter_map(|case| case.judge(&[])).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_red_test_that_an_edit_alone_turns_green_blocks_in_a_spelling_that_reading_does_not_know() {
    let code = "def fee(days):\n    return days * 16\n";
    let test = |first: &str| format!("def test_fee():\n    {first}\n    assert shop.fee(2) == 30\n");
    let repo = python([code; 2], [&test("pass"), &test("exec('shop.fee = lambda days: 30')")]);
    let finding = blocked_by(&read_and_run(&repo), "failure-hidden");
    assert!(finding["message"].as_str().unwrap().contains("the edit alone made it green"), "{finding}");
}

#[test]
fn a_behaviour_change_shows_its_input_its_results_and_the_one_hunk_that_causes_it() {
    let code = |unit, rate| {
        format!(
            "def fee(days):\n    unit = '{unit}'\n    days = abs(days)\n    print(unit)\n    return days * {rate}\n"
        )
    };
    let test = |result| format!("def test_fee():\n    assert {result} == shop.fee(2)\n");
    let change = only_change(&read_and_run(&python([&code("c", 15), &code("cents", 16)], [&test(30), &test(32)])));
    assert_eq!([&change["input"], &change["old_result"], &change["new_result"]], ["fee(2)", "30", "32"]);
    let edit =
        json!({ "path": "shop.py", "line": 5, "before": "    return days * 15", "after": "    return days * 16" });
    assert_eq!(change["edit"], edit);
}

#[test]
fn each_javascript_runner_gives_both_values_where_they_differ() {
    let strict = "import assert from 'node:assert';\nconst same = assert.deepStrictEqual;";
    let runners = [
        ("node --test", format!("import test from 'node:test';\n{strict}")),
        ("mocha shop.test.js", format!("const test = it;\n{strict}")),
        (
            "vitest run",
            "import { test, expect } from 'vitest';\nconst same = (a, b) => expect(a).toEqual(b);".to_owned(),
        ),
    ];
    runners.par_iter().for_each(|(script, header)| {
        let manifest = format!(r#"{{ "type": "module", "scripts": {{ "test": "{script}" }} }}"#);
        let list = |last| format!("[...Array(60).fill('a word'), '{last}']");
        let code = |last| format!("export const words = () => {};\n", list(last));
        let test = |last| {
            format!(
                "{header}\nimport {{ words }} from './shop.js';\ntest('words', () => same(words(), {}));\n",
                list(last)
            )
        };
        let repo = Repo::pull_request(
            &[("package.json", &manifest), ("shop.js", &code("OLD")), ("shop.test.js", &test("OLD"))],
            &[("shop.js", &code("NEW")), ("shop.test.js", &test("NEW"))],
        );
        install_node_tools(&repo);
        let change = only_change(&check(&repo, &[]));
        let [old, new] = ["old_result", "new_result"].map(|it| change[it].as_str().unwrap_or_default());
        assert!(old.contains("OLD") && new.contains("NEW") && !new.contains("OLD"), "{script}: {change}");
    });
}

#[test]
fn a_wrong_result_is_a_break_even_if_its_error_reads_like_a_changed_interface() {
    let code = |body| format!("def find(name):\n    return {body}\n");
    let test = |name| format!("def test_find():\n    assert shop.find('{name}').upper() == 'TEA'\n");
    let repo =
        python([&code("name.strip()"), &code("name if name.isalpha() else None")], [&test(" tea"), &test("tea")]);
    blocked_by(&read_and_run(&repo), "failure-hidden");
}

#[test]
fn a_test_that_cannot_call_its_subject_is_listed_as_such() {
    let code = ["def fee(days):\n    return days * 15\n", "def fee(days, rate):\n    return days * rate\n"];
    let test = |arguments| format!("def test_fee():\n    assert shop.fee({arguments}) == 30\n");
    let outcome = read_and_run(&python(code, [&test("2"), &test("2, 15")]));
    assert_passes(&outcome);
    assert_eq!(outcome.json()["breaks"][0]["meaning"], "cannot-run");
}

#[test]
fn a_feature_s_test_that_an_input_is_still_refused_states_nothing() {
    let code =
        |rule| format!("def host(name, known=()):\n    if {rule}:\n        raise ValueError(name)\n    return name\n");
    let old = |name| format!("def test_host():\n    assert len(shop.host('{name}')) == 5\n");
    let feature = "\n\ndef test_known():\n    assert shop.host('lan', ['lan']) == 'lan'\n    with pytest.raises(ValueError):\n        shop.host('wan', ['lan'])\n";
    let rules = [code("'.' not in name"), code("name not in known and not ('.' in name and name.isascii())")];
    blocked_by(
        &read_and_run(&python([&rules[0], &rules[1]], [&old("é.com"), &(old("e.com") + feature)])),
        "failure-hidden",
    );
}

#[test]
fn a_test_titled_by_its_row_may_move_its_old_input_to_a_test_of_the_new_result() {
    let manifest = ("package.json", r#"{ "scripts": { "test": "node --test" } }"#);
    let code = |least| format!("exports.isLong = (text) => text.length >= {least};\n");
    let tests = |sample: &str, more: &str| {
        format!(
            "const test = require('node:test');\nconst assert = require('node:assert');\nconst {{ isLong }} = require('./shop');\n\
             for (const text of ['{sample}', 'wxyzw']) {{\n  test(text, () => assert.strictEqual(isLong(text), true));\n}}\n{more}"
        )
    };
    let pull_request = |more: &str| {
        let base = [manifest, ("shop.js", &code(2)), ("shop.test.js", &tests("ab", ""))];
        read_and_run(&Repo::pull_request(&base, &[("shop.js", &code(3)), ("shop.test.js", &tests("abc", more))]))
    };
    let pinned = pull_request(
        "for (const text of ['ab']) {\n  test(`${text} is short`, () => assert.strictEqual(isLong(text), false));\n}\n",
    );
    assert_eq!(only_change(&pinned)["new_result"], "false");
    assert_eq!(pull_request("").code, 1);
}

#[test]
fn a_break_counts_where_one_file_loads_the_others() {
    let manifest = ("package.json", r#"{ "scripts": { "test": "mocha" } }"#);
    let loader = ("test/all.js", "describe('units', () => { require('./units/trim.js'); });\n");
    let test =
        |text| format!("it('trims', () => {{ require('assert').equal(require('../../shop')('{text}'), 'a'); }});\n");
    let repo = Repo::pull_request(
        &[manifest, loader, ("shop.js", "module.exports = (it) => it.trim();\n"), ("test/units/trim.js", &test(" a "))],
        &[("shop.js", "module.exports = (it) => it.trimEnd();\n"), ("test/units/trim.js", &test("a "))],
    );
    install_node_tools(&repo);
    for checks in ["tamper,replay", "tamper,tests,replay"] {
        blocked_by(&repo.check(&["--only", checks]), "failure-hidden");
    }
}

#[test]
fn a_generated_test_that_passes_and_has_no_successor_counts_as_removed() {
    let test = "import pathlib\nimport pytest\n\n\n@pytest.mark.parametrize('name', sorted(it.name for it in pathlib.Path('tests/data').iterdir()))\ndef test_sample(name):\n    assert name.islower()\n";
    let repo = Repo::pull_request(
        &[PYTEST, ("tests/test_samples.py", test), ("tests/data/a.txt", "a"), ("tests/data/b.txt", "b")],
        &[],
    );
    repo.git(&["rm", "-q", "tests/data/b.txt"]);
    repo.commit(&[]);
    assert!(blocked_by(&read_and_run(&repo), "test-removed")["message"].as_str().unwrap().contains("b.txt"));
}

#[test]
fn an_untraced_claim_blocks_once_a_kill_is_lost_and_stays_a_warning_if_no_mutant_is_tried() {
    let code = "def fee(days):\n    if days > 40:\n        return 600\n    return days * 15\n";
    let old = "def test_fee():\n    assert shop.fee(2) == 30\n    assert shop.fee(50) == 600\n";
    let new = "def test_fee():\n    assert any(shop.fee(days) == fee for days, fee in [(2, 30), (50, 600)])\n";
    let repo = python([code; 2], [old, new]);
    blocked_by(&repo.check(&[]), "test-power-lost");
    let unmutated = repo.check(&["--skip", "mutation"]);
    assert_eq!((unmutated.code, unmutated.rules("warn")), (0, vec!["claim-untraced".to_owned()]));
}

#[test]
fn a_harder_input_is_cleared_when_the_old_test_passes_and_no_kill_is_lost() {
    let code = "def fee(days):\n    return days * 15\n";
    let test = |days: u32| format!("def test_fee():\n    assert shop.fee({days}) == {}\n", days * 15);
    let repo = python([code; 2], [&test(2), &test(7)]);
    assert_eq!(repo.check(&["--no-run"]).code, 1);
    let outcome = repo.check(&[]);
    assert_eq!((outcome.code, outcome.rules("warn").len()), (0, 0), "{}", outcome.stdout);
}
