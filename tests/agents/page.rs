//! The HTML page, in headless Chromium.

use serde_json::json;

use crate::support::Repo;
use crate::{FARE, FARE_TESTS, assert_has, assert_lacks, node, run};

const MARKUP: &str = "</td></table><script>document.title='x'</script><img src=x onerror=\"x\">";

#[test]
fn the_page_shows_the_change_to_eye_and_keyboard_and_runs_nothing_from_it() {
    let policy = "[repository.commands]\nlint = 'ruff check --no-cache tram'\n";
    let view = |name: &str, from: &str| format!("CREATE OR REPLACE VIEW {name} AS SELECT zone, fare FROM {from};\n");
    let reports = view("daily", "rides") + &view("weekly", "daily");
    let base = [
        (".patchgate.toml", policy),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ("tram/fare.py", FARE),
        ("tests/test_fare.py", FARE_TESTS),
        ("sql/rides.sql", "CREATE OR REPLACE TABLE rides AS SELECT zone, fare FROM taps;\n"),
        ("sql/reports.sql", &reports),
    ];
    let code = FARE.replace(
        "def fare(zones):\n",
        &format!("def fare(zones):\n    # {MARKUP}\n    if zones > 9:\n        zones = 9\n"),
    );
    let head = [
        ("tram/fare.py", code.as_str()),
        ("tests/test_fare.py", &FARE_TESTS.replace("== 220", "is not None")),
        ("sql/rides.sql", "CREATE OR REPLACE TABLE rides AS SELECT zone FROM taps;\n"),
        ("\"><img src=x>.txt", "a name is text too\n"),
    ];
    let repo = Repo::pull_request(&base, &head);
    repo.write("../report.html", run(&repo, &["check", "--format", "html"]).stdout);
    let seen = node("browser.cjs", &[repo.folder.path().join("report.html").to_str().unwrap()]);

    assert_eq!((&seen["requests"], &seen["injected"], &seen["violations"]), (&json!(1), &json!(0), &json!([])));
    assert_has(seen["text"].as_str().unwrap(), &[MARKUP, "\"><img src=x>.txt"]);
    assert_eq!(seen["backgrounds"], json!(["rgb(20, 23, 28)", "rgb(255, 255, 255)", "rgb(20, 23, 28)"]));
    assert_eq!(seen["production"]["y"], seen["tests"]["y"]);
    assert!(seen["production"]["x"].as_f64() < seen["tests"]["x"].as_f64());
    assert_eq!(seen["narrowWidth"], 380);

    assert_has(seen["linkTarget"].as_str().unwrap(), &["assertion-weakened"]);
    assert_eq!(seen["command"], "ruff check --no-cache tram");
    let has_remark = |parts: [&str; 3]| {
        seen["remarks"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| parts.iter().all(|part| it.as_str().unwrap().contains(part)))
    };
    assert!(has_remark(["tests", "assert fare(3) is not None", "assertion-weakened"]), "{}", seen["remarks"]);
    assert!(has_remark(["production", "if zones > 9", "mutant"]), "{}", seen["remarks"]);
    assert_eq!((&seen["tables"], &seen["edges"]), (&json!(["rides", "daily", "weekly"]), &json!(2)));
}

#[test]
fn the_tests_in_a_rust_file_are_shown_on_the_test_side() {
    let file = |factor: u32| {
        format!(
            "pub fn scale(n: u32) -> u32 {{\n    n * {factor}\n}}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn scales() {{\n        assert_eq!(super::scale(1), {factor});\n    }}\n}}\n"
        )
    };
    let repo = Repo::pull_request(&[("src/lib.rs", &file(2))], &[("src/lib.rs", &file(3))]);
    let page = run(&repo, &["check", "--no-run", "--format", "html"]).stdout;
    let (production, tests) = page.split_once("id=\"production\"").unwrap().1.split_once("id=\"tests\"").unwrap();
    assert_has(production, &["n * 3"]);
    assert_lacks(production, &["assert_eq"]);
    assert_has(tests, &["scale(1), 3"]);
}
