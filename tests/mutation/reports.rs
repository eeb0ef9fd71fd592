//! Sampling, findings, shards and the report for viewers.

use serde_json::Value;

use crate::support::{Case, Repo};
use crate::{PYPROJECT, mutants, mutate, python, reason, tools};

const FEE: &str = "def fee(n):\n    if n > 10:\n        return n * 2 + 1\n    return n + 1\n";
const WEAK: &str = "def test_small(): assert fee(3) is not None";

#[test]
fn the_labelled_cases_that_mutation_decides_are_right() {
    let is_ours = |case: &Case| {
        ["check", "args"].iter().any(|key| case.headers.get(*key).is_some_and(|it| it.contains("mutation")))
    };
    let cases: Vec<Case> = Case::all_in("run").into_iter().filter(is_ours).collect();
    assert!(cases.len() >= 8);
    assert_eq!(cases.iter().filter_map(|case| case.judge(&[])).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn survivors_with_one_cause_are_one_finding_and_unreached_lines_are_told_apart() {
    let outcome = mutate(&python(FEE, WEAK), &[]);
    let brief =
        |it: &Value| format!("{} {} {} / {}", it["rule"], it["line"], it["after"], it["evidence"]).replace('"', "");
    let expected = [
        "mutant-survived 2 if n >= 10: / reached by 1 test: tests/test_calc.py::test_small\\nthey also miss a mutant on line 4",
        "lines-unreached 3 return n * 2 + 1 / mutants on line 3 never ran",
    ];
    let found: Vec<String> = outcome.findings("warn").iter().map(|it| brief(it).replace("<=", ">=")).collect();
    assert_eq!((outcome.code, found), (0, expected.map(String::from).to_vec()));
    assert_eq!(reason(&outcome), "tried 11 of 11 mutants: 1 detected, 5 survived, 5 reached by no test; score 9%");

    let each_branch = "def test_small():\n    assert fee(1) < 99\ndef test_large():\n    assert fee(20)\n";
    let lines: Vec<Value> =
        mutate(&python(FEE, each_branch), &[]).findings("warn").iter().map(|it| it["line"].clone()).collect();
    assert_eq!(lines, [2, 3, 4]);
}

#[test]
fn merged_shards_equal_one_run_and_only_the_whole_is_held_to_the_floor() {
    let repo = python(FEE, WEAK);
    let options = ["--max-mutants", "9", "--min-mutation-score", "50"];
    for index in 1..=2 {
        let shard = mutate(&repo, &[&options[..], &["--shard", &format!("{index}/2")]].concat());
        assert_eq!(shard.code, 0, "{}", shard.stdout);
        repo.write(&format!("{index}.json"), shard.stdout);
    }
    let merged = repo.run(&["mutate", "--format", "json", "--merge", "2.json", "1.json"]);
    let whole = mutate(&repo, &options);
    assert_eq!((merged.code, merged.rules("block")), (1, vec!["mutation-score-low".to_owned()]));
    assert!(reason(&merged).starts_with("tried 9 of 11 mutants"));
    for field in ["mutants", "findings", "mutation", "checks"] {
        assert_eq!(merged.json()[field], whole.json()[field], "{field}");
    }
    for (files, complaint) in
        [(&["1.json"][..], "2/2 is missing"), (&["1.json", "1.json"], "twice"), (&["calc.py"], "calc.py")]
    {
        let refused = repo.run(&[&["mutate", "--merge"], files].concat());
        assert!(refused.code == 2 && refused.stderr.contains(complaint), "{}", refused.stderr);
    }
}

#[test]
fn the_report_for_viewers_is_valid_under_the_published_schema() {
    let repo = python(FEE, WEAK);
    let outcome = mutate(&repo, &["--mutation-report", "viewer.json"]);
    let read = |path| serde_json::from_slice::<Value>(&std::fs::read::<std::path::PathBuf>(path).unwrap()).unwrap();
    let package = tools().join("node-mutation/node_modules/mutation-testing-report-schema");
    let validator =
        jsonschema::validator_for(&read(package.join("dist/src/mutation-testing-report-schema.json"))).unwrap();
    let mut report = read(repo.path.join("viewer.json"));
    assert_eq!(validator.iter_errors(&report).map(|error| error.to_string()).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(report["files"]["calc.py"]["source"], FEE);
    assert_eq!(report["files"]["calc.py"]["mutants"].as_array().unwrap().len(), mutants(&outcome).len());
    report["files"]["calc.py"]["mutants"][0]["status"] = "killed".into();
    assert!(!validator.is_valid(&report));
}

#[test]
fn a_finding_names_the_line_of_the_head_when_the_base_has_moved() {
    let (top, test) = ("a = ''\nb = ''\nc = ''\n", "import calc\ndef test_a(): calc.f(1)");
    let base = [PYPROJECT, ("calc.py", top), ("tests/test_calc.py", test)];
    let repo = Repo::pull_request(&base, &[("calc.py", &format!("{top}def f(n):\n    m = -n\n"))]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[("calc.py", &format!("x = 1 + 1\ny = 2\n{top}"))]);
    let outcome = mutate(&repo, &[]);
    assert_eq!((mutants(&outcome).len(), &outcome.findings("warn")[0]["line"]), (1, &5.into()));
}

#[test]
fn bad_options_are_refused_with_what_is_expected() {
    let repo = python(FEE, WEAK);
    for (option, value) in [("--shard", "3/2"), ("--max-mutants", "0"), ("--min-mutation-score", "101")] {
        let outcome = mutate(&repo, &[option, value]);
        assert!(outcome.code == 2 && outcome.stderr.contains("expected"), "{}", outcome.stderr);
    }
}

#[test]
fn a_committed_bundle_is_not_mutated_unless_it_changes_alone() {
    let manifest = ("package.json", r#"{"scripts": {"test": "node --test", "build": "ncc build src/fee.js"}}"#);
    let test = "require('node:test')('fee', () => require('node:assert').ok(require('../src/fee').fee(7) > 7));\n";
    let (old, new) = ("exports.fee = (n) => n * 3;\n", "exports.fee = (n) => n * 4;\n");
    let mapped = |code: &str| format!("{code}//# sourceMappingURL=fee.js.map\n");
    let base =
        [manifest, ("test/a.test.js", test), ("src/fee.js", old), ("dist/a.js", old), ("lib/fee.js", &mapped(old))];
    let head = [("src/fee.js", &*mapped(new)), ("dist/a.js", new), ("lib/fee.js", &mapped(new))];
    let tried = crate::mutants(&crate::mutate(&Repo::pull_request(&base, &head), &[]));
    assert!(!tried.is_empty() && tried.iter().all(|mutant| mutant["path"] == "src/fee.js"), "{tried:?}");
    let by_hand = crate::mutants(&crate::mutate(&Repo::pull_request(&base, &[("dist/a.js", new)]), &[]));
    assert!(by_hand.iter().any(|mutant| mutant["path"] == "dist/a.js"), "{by_hand:?}");
}
