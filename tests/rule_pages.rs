//! The examples on each rule's page are its tests.
//!
//! An example starts at a heading `### Blocks: …`, `### Warns: …`, `### Notes: …` or `### Passes: …`, with
//! ` when run` before the colon if code must run. Its files are fenced blocks marked `<language> <side>:<path>`.

mod support;

use support::Case;

fn examples(rule: &str, page: &str) -> Vec<(String, Case)> {
    let mut examples: Vec<(String, Case)> = Vec::new();
    let (mut fence, mut is_file) = (None, false);
    for line in page.lines() {
        if fence == Some(line) {
            fence = None;
        } else if fence.is_some() {
            if let Some((_, _, text)) =
                examples.last_mut().and_then(|(_, case)| case.files.last_mut()).filter(|_| is_file)
            {
                text.push_str(line);
                text.push('\n');
            }
        } else if let Some((outcome, _)) = line.strip_prefix("### ").and_then(|title| title.split_once(':')) {
            examples.push((outcome.to_owned(), Case { name: format!("{rule}: {line}"), ..Case::default() }));
        } else if line.starts_with("```") {
            fence = Some(&line[..line.len() - line.trim_start_matches('`').len()]);
            let file = line.split_once(' ').and_then(|(_, file)| file.split_once(':'));
            is_file = file.is_some();
            if let (Some((side, path)), Some((_, case))) = (file, examples.last_mut()) {
                case.files.push((side.to_owned(), path.to_owned(), String::new()));
            }
        }
    }
    examples
}

fn problem_with(rule: &str, expected: &str, case: &Case) -> Option<String> {
    let (expected, args) = expected.strip_suffix(" when run").map_or((expected, &["--no-run"][..]), |it| (it, &[]));
    let outcome = case.check(args);
    let reports = |severity| outcome.rules(severity).iter().any(|found| found == rule);
    let is_right = match expected {
        "Blocks" => outcome.code == 1 && reports("block"),
        "Warns" => outcome.code == 0 && reports("warn"),
        "Notes" => outcome.code == 0 && reports("note"),
        "Passes" => outcome.code == 0 && !reports("warn") && !reports("note"),
        _ => false,
    };
    (!is_right).then(|| format!("{}\n{}{}", case.name, outcome.stdout, outcome.stderr))
}

#[test]
fn every_example_gets_the_outcome_that_its_heading_states() {
    let mut problems = Vec::new();
    let mut tried = 0;
    for entry in std::fs::read_dir(format!("{}/rules", support::ROOT)).unwrap() {
        let path = entry.unwrap().path();
        let Some(rule) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".md") else { continue };
        for (expected, case) in examples(rule, &std::fs::read_to_string(&path).unwrap()) {
            problems.extend(problem_with(rule, &expected, &case));
            tried += 1;
        }
    }
    assert!(tried > 0, "no page has an example");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
