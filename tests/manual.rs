//! The manual's examples are tried, and its links lead somewhere.

mod support;

use std::path::{Path, PathBuf};

use support::{Outcome, ROOT, Repo, patchgate};

fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["docs", "rules"].map(|folder| std::fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let markdown = paths.chain([Path::new(ROOT).join("README.md")]).filter(|it| it.to_str().unwrap().ends_with(".md"));
    markdown.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'t>(text: &'t str, language: &str) -> Vec<&'t str> {
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[test]
fn every_policy_is_accepted() {
    let pages = pages();
    let policies: Vec<_> = pages.iter().flat_map(|(_, text)| blocks(text, "toml")).collect();
    assert!(policies.len() >= 5);
    for policy in policies {
        let outcome = Repo::pull_request(&[(".patchgate.toml", policy)], &[("a.py", "x = 1\n")]).check(&["--no-run"]);
        assert_ne!(outcome.code, 2, "{policy}{}{}", outcome.stdout, outcome.stderr);
    }
}

#[test]
fn every_json_example_parses() {
    for (path, text) in pages() {
        for json in blocks(&text, "json") {
            assert!(serde_json::from_str::<serde_json::Value>(json).is_ok(), "{}: {json}", path.display());
        }
    }
}

#[test]
fn the_output_in_the_readme_is_what_the_demo_prints() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let printed = Outcome::from(patchgate().arg("demo").output().unwrap()).stdout;
    let shown = blocks(include_str!("../README.md"), "text")[0];
    for line in shown.lines() {
        assert!(words(&printed).contains(&words(line)), "{line}\n{printed}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        kept.replace(|it: char| !it.is_alphanumeric() && it != '-', "")
    };
    for (page, text) in pages() {
        let prose: String = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        let targets = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("http")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let path = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let linked = std::fs::read_to_string(&path).unwrap_or_default();
            let has_heading = linked.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(path.exists() && (heading.is_empty() || has_heading), "{}: {target}", page.display());
        }
    }
}
