//! Code that this platform or these features leave out is not scored. Code that is built and unreached is.

use std::collections::BTreeSet;

use crate::support::{Outcome, Repo};
use crate::{mutant, mutants, mutate, reason};

const GO_MOD: (&str, &str) = ("go.mod", "module subject\n\ngo 1.21\n");
const TESTED: &str = "pub fn twice(n: u8) -> u8 { n * 2 }\n#[test]\nfn doubles() { assert_eq!(twice(7), 14); }\n";

fn manifest(name: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n[features]\nextra = []\n")
}

fn assert_built(outcome: &Outcome, expected: &[(&str, bool)]) {
    for (text, is_built) in expected {
        assert_eq!(mutant(outcome, text)["not_built"], !is_built, "{text}\n{}", outcome.stderr);
    }
}

fn unreached_functions(outcome: &Outcome) -> BTreeSet<String> {
    let findings = outcome.json()["findings"].as_array().unwrap().clone();
    let unreached = findings.iter().filter(|it| it["rule"] == "lines-unreached");
    unreached.map(|it| it["message"].as_str().unwrap().split('`').nth(1).unwrap_or_default().to_owned()).collect()
}

fn probe_builds(outcome: &Outcome) -> usize {
    outcome.json()["commands"].as_array().unwrap().iter().filter(|it| it.to_string().contains("--no-run")).count()
}

#[test]
fn rust_items_statements_arms_fields_and_modules() {
    let code = r#"
#[cfg(feature = "extra")]
mod gated;
mod inner;
/// Documented.
#[cfg(windows)]
pub const LIMIT: u8 = 9 << 1;
#[cfg(windows)]
pub fn item(n: u8) -> u8 { n & 3 }
#[cfg(not(test))]
pub fn shipped(n: u8) -> u8 { n & 4 }
#[cfg(unix)]
pub fn untested(n: u8) -> u8 { n & 5 }
#[derive(Default)]
pub struct Options { #[cfg(windows)] pub wide: bool, pub size: u8 }
pub fn parts(n: u8) -> Options {
    #[cfg(windows)]
    let n = n & 6;
    let size = match n {
        #[cfg(windows)]
        1 => n & 7,
        _ => n,
    };
    Options {
        #[cfg(windows)] wide: true, size,
        ..Options::default()
    }
}
#[test]
fn sizes() { assert_eq!(parts(2).size, 2); }
"#;
    let head = [
        ("src/lib.rs", code),
        ("src/gated.rs", "pub fn module(n: u8) -> u8 { n & 8 }"),
        ("src/inner.rs", "#![cfg(windows)]\npub fn file(n: u8) -> u8 { n & 9 }"),
    ];
    let repo = Repo::pull_request(&[("Cargo.toml", &manifest("subject")), ("src/lib.rs", "")], &head);
    let outcome = mutate(&repo, &["--max-mutants", "all"]);
    let left_out = ["9 >> 1", "n | 3", "n | 6", "n | 7", "n | 8", "n | 9"].map(|text| (text, false));
    assert_built(&outcome, &left_out);
    assert_built(&outcome, &[("n | 4", true), ("n | 5", true)]);
    assert_eq!(unreached_functions(&outcome), ["shipped", "untested"].map(String::from).into());
    assert!(!outcome.rules("warn").contains(&"mutant-survived".to_owned()), "{}", outcome.stdout);
}

#[test]
fn the_score_is_that_of_the_code_that_is_built_with_the_projects_features() {
    let code = format!("{TESTED}#[cfg(feature = \"extra\")]\npub fn low(n: u8) -> u8 {{ n & 3 }}\n");
    let pull_request = |policy| {
        let base = [("Cargo.toml", &*manifest("subject")), ("src/lib.rs", ""), (".patchgate.toml", policy)];
        Repo::pull_request(&base, &[("src/lib.rs", &code)])
    };
    for more in [&[][..], &["--rewrite"]] {
        let outcome = mutate(&pull_request(""), &[&["--min-mutation-score", "100"], more].concat());
        assert_eq!((outcome.code, outcome.rules("warn").len()), (0, 0), "{}", outcome.stdout);
        assert!(reason(&outcome).contains("4 detected, 4 not built"), "{}", outcome.stdout);
    }
    let with_feature = pull_request("[[run.project]]\nrunner = 'cargo'\nargs = ['--features', 'extra']\n");
    let outcome = mutate(&with_feature, &["--min-mutation-score", "100"]);
    assert_eq!(outcome.rules("block"), ["mutation-score-low"], "{}", outcome.stdout);
}

#[test]
fn a_dependent_crate_and_one_that_the_command_passes_over_still_count() {
    let code = |name: &str, mask: u8| {
        format!(
            "{TESTED}pub fn {name}(n: u8) -> u8 {{ n & {mask} }}\n#[cfg(windows)]\npub fn gated(n: u8) -> u8 {{ {mask} & n }}"
        )
    };
    let base = [
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['lower', 'upper', 'aside']\n"),
        (".patchgate.toml", "[[run.project]]\nrunner = 'cargo'\nargs = ['-p', 'lower', '-p', 'upper']\n"),
        ("lower/Cargo.toml", &manifest("lower")),
        ("upper/Cargo.toml", &(manifest("upper") + "[dependencies]\nlower = { path = '../lower' }\n")),
        ("aside/Cargo.toml", &manifest("aside")),
        ("lower/src/lib.rs", TESTED),
        ("upper/src/lib.rs", TESTED),
        ("aside/src/lib.rs", TESTED),
    ];
    let head = [
        ("lower/src/lib.rs", &*code("lower", 3)),
        ("upper/src/lib.rs", &code("upper", 4)),
        ("aside/src/lib.rs", &code("aside", 5)),
    ];
    let outcome = mutate(&Repo::pull_request(&base, &head), &[]);
    assert_built(&outcome, &[("n | 3", true), ("n | 4", true), ("n | 5", true), ("3 | n", false), ("4 | n", false)]);
}

#[test]
fn only_a_package_with_conditions_is_probed() {
    for (condition, builds) in [("", 0), ("#[cfg(unix)]", 1)] {
        let code = format!("{TESTED}#[cfg(test)]\nmod tests {{}}\n{condition}\npub fn low(n: u8) -> u8 {{ n & 3 }}");
        let base = [("Cargo.toml", &*manifest("subject")), ("src/lib.rs", "")];
        let outcome = mutate(&Repo::pull_request(&base, &[("src/lib.rs", &code)]), &[]);
        assert_eq!(unreached_functions(&outcome), ["low".to_owned()].into());
        assert_eq!(probe_builds(&outcome), builds, "{}", outcome.stdout);
    }
}

#[test]
fn a_change_of_which_nothing_is_built_is_skipped() {
    let code = format!("{TESTED}#[cfg(windows)]\npub fn low(n: u8) -> u8 {{ n & 3 }}");
    let base = [("Cargo.toml", &*manifest("subject")), ("src/lib.rs", TESTED)];
    let outcome = mutate(&Repo::pull_request(&base, &[("src/lib.rs", &code)]), &["--min-mutation-score", "80"]);
    assert!(mutants(&outcome).iter().all(|it| it["not_built"] == true), "{}", outcome.stdout);
    assert_eq!((outcome.code, &outcome.json()["checks"][0]["status"]), (0, &"skipped".into()));
}

#[test]
fn go_file_names_constraints_and_the_projects_tags() {
    let test = "package subject\nimport \"testing\"\nfunc TestSum(t *testing.T) { if Sum(2, 3) != 5 { t.Fail() } }";
    let policy = "[[run.project]]\nrunner = 'go'\nargs = ['-timeout', '5m', '-tags', 'chosen']\n";
    let head = [
        ("sum.go", "package subject\nfunc Sum(a, b int) int { return a + b }"),
        ("sum_test.go", test),
        ("sum_windows.go", "package subject\nconst limit = 10\nfunc Named(c int) int { return c + c }"),
        ("other.go", "//go:build other\n\npackage subject\nfunc Other(d int) int { return d + d }"),
        ("chosen.go", "//go:build chosen\n\npackage subject\nfunc Chosen(e int) int { return e + e }"),
        ("tool.go", "//go:build ignore\n\npackage main\nfunc tool(f int) int { return f + f }"),
        ("only/only_windows.go", "package only\nfunc Only(g int) int { return g + g }"),
    ];
    let outcome = mutate(&Repo::pull_request(&[GO_MOD, (".patchgate.toml", policy)], &head), &[]);
    assert_built(&outcome, &["limit = 11", "c - c", "d - d", "f - f", "g - g"].map(|text| (text, false)));
    assert_built(&outcome, &[("a - b", true), ("e - e", true)]);
    assert_eq!(unreached_functions(&outcome), ["Chosen".to_owned()].into());
    assert_eq!(mutant(&outcome, "a - b")["method"], "switch");
}
