//! Data flows one way through `src/`, and only the judge and the pipeline write to a report.

use std::path::Path;

use regex::Regex;

/// A folder imports only those before it.
const LAYERS: &[&str] = &[
    "error", "xml", "yaml", "model", "progress", "config", "change", "request", "facts", "compare", "delta", "checks",
    "evidence", "judge", "guidance", "report", "pipeline", "github", "app", "cli",
];
/// The crate's roots, and what is compiled for tests alone.
const OUTSIDE: &[&str] = &["lib", "main", "fuzz", "schemas"];

struct Source {
    path: String,
    layer: String,
    /// Without its tests and comments.
    code: String,
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let layer = name.split(['/', '.']).next().unwrap().to_owned();
        let is_test = name.ends_with("/tests.rs") || name.ends_with("/fuzz.rs");
        if name.ends_with(".rs") && !is_test && !OUTSIDE.contains(&layer.as_str()) {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
            found.push(Source { path: name, layer, code });
        }
    }
    assert!(found.len() > 100);
    found
}

/// The layers that a file names: by a path from the crate's root, or by climbing out of its own folder.
fn imports(source: &Source) -> Vec<String> {
    let depth = source.path.trim_end_matches("/mod.rs").split('/').count();
    let path = Regex::new(&format!(r"(?:[^$\w\x22]crate::|[^:](?:super::){{{depth}}})(\w+|\{{[^;]*)")).unwrap();
    let word = Regex::new(r"(?:^\{?|,)\s*(\w+)").unwrap();
    let named = path.captures_iter(&source.code).map(|found| found[1].to_owned());
    let words = named.flat_map(|list| word.captures_iter(&list).map(|it| it[1].to_owned()).collect::<Vec<_>>());
    words.filter(|word| LAYERS.contains(&word.as_str()) && *word != source.layer).collect()
}

fn offenders(offends: impl Fn(&Source) -> bool) -> Vec<String> {
    sources().into_iter().filter(offends).map(|source| source.path).collect()
}

fn rank(layer: &str) -> usize {
    LAYERS.iter().position(|it| *it == layer).unwrap_or_else(|| panic!("give `{layer}` its place among the layers"))
}

#[test]
fn no_folder_imports_one_below_it() {
    let imports_from_below = |source: &Source| {
        let own = rank(&source.layer);
        imports(source).iter().any(|layer| rank(layer) > own)
    };
    assert_eq!(offenders(imports_from_below), [""; 0]);
}

#[test]
fn imports_are_seen_in_each_spelling() {
    let seen =
        |path: &str, code: &str| imports(&Source { path: path.into(), layer: "facts".into(), code: code.into() });
    assert_eq!(seen("facts/a.rs", "use crate::judge::finding;"), ["judge"]);
    assert_eq!(seen("facts/a.rs", "use crate::{checks, report};"), ["checks", "report"]);
    assert_eq!(seen("facts/a.rs", "use super::super::cli;"), ["cli"]);
    assert_eq!(seen("facts/mod.rs", "f(super::cli::main())"), ["cli"]);
}

#[test]
fn the_model_imports_nothing_and_the_judge_only_the_model_and_the_policy() {
    let imports_more = |source: &Source| match source.layer.as_str() {
        "model" => !imports(source).is_empty(),
        "judge" => imports(source).iter().any(|layer| rank(layer) > rank("config")),
        _ => false,
    };
    assert_eq!(offenders(imports_more), [""; 0]);
}

#[test]
fn reading_and_running_never_see_a_report_or_a_finding() {
    let names = Regex::new(r"\b(Report|Finding)\b").unwrap();
    let is_upstream = |source: &Source| (rank("config")..rank("judge")).contains(&rank(&source.layer));
    assert_eq!(offenders(|source| is_upstream(source) && names.is_match(&source.code)), [""; 0]);
}

#[test]
fn only_the_judge_sets_a_severity_or_is_lent_a_report_to_change() {
    let writes = Regex::new(r"&mut Report\b|\.(severity|verdict) = ").unwrap();
    assert_eq!(offenders(|source| source.layer != "judge" && writes.is_match(&source.code)), [""; 0]);
}
