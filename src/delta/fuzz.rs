//! Seeded damage to every labelled statement and host file. `FUZZ_SEED` and `FUZZ_ROUNDS` make a longer run.

use fastrand::Rng;

use super::project::Project;
use crate::checks::delta::file::File;
use crate::config::delta::DeltaPolicy;
use crate::verdict::Severity;

const SPLINTERS: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "\"\"\"",
    "`",
    "\\",
    ";",
    ",",
    ".",
    "*",
    "<",
    ">",
    "%",
    "$",
    "\n",
    "é",
    "𝄞",
    "\u{e000}",
    "\u{e001}",
    "\0",
    "/*",
    "--",
    "{{",
    "}}",
    "{% if a %}",
    "{% else %}",
    "{% endset %}",
    "${",
    "%(",
    "\\u",
    "r'",
    " CASE ",
    " WHEN ",
    " MATCHED ",
    " NOT ",
    " MERGE INTO ",
    " WITH a AS (",
    " INTERVAL ",
    "::MAP<",
    "# MAGIC %sql\n",
    ".format(",
    ".execute()",
    " lambda: ",
];

fn cases(folder: &str) -> impl Iterator<Item = String> {
    let files =
        walkdir::WalkDir::new(format!("{}/tests/cases/{folder}", env!("CARGO_MANIFEST_DIR"))).sort_by_file_name();
    files.into_iter().filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok())
}

fn statements() -> Vec<(String, String)> {
    let rows: Vec<serde_json::Value> =
        cases("merge").collect::<String>().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    rows.iter().map(|row| ("a.sql".to_owned(), row["sql"].as_str().unwrap().to_owned())).collect()
}

fn hosts() -> Vec<(String, String)> {
    let file = |part: &str| part.split_once(" --\n").map(|(path, text)| (path.to_owned(), text.to_owned()));
    cases("delta").filter_map(|case| file(case.split("-- head/").nth(1)?)).collect()
}

fn damaged(text: &str, donor: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..6) {
        let span = |text: &str, random: &mut Rng| {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            start..text.floor_char_boundary(start + random.usize(..24))
        };
        let (place, splinter) = (span(&text, random), SPLINTERS[random.usize(..SPLINTERS.len())]);
        match random.u8(..12) {
            0 => text.truncate(place.start),
            1 => text.insert_str(place.start, &splinter.repeat(random.usize(..250))),
            2 => text.insert_str(place.start, &text[place.clone()].repeat(random.usize(..150))),
            3..6 => text.replace_range(place, &donor[span(donor, random)]),
            6..8 => text.replace_range(place, ""),
            _ => text.insert_str(place.start, splinter),
        }
    }
    text
}

fn findings(path: &str, text: &str) -> Vec<crate::verdict::Finding> {
    let policy = DeltaPolicy::default();
    File::read(path, text, &Project::new(&policy, Some(super::dialect::Dialect::Delta), &|_| None)).findings()
}

#[test]
fn damaged_files_never_panic_and_findings_stay_inside_them() {
    let number = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let mut random = Rng::with_seed(number("FUZZ_SEED", 1));
    let corpora = [statements(), hosts()];
    for round in 0..number("FUZZ_ROUNDS", 3000) {
        let corpus = &corpora[round as usize % 2];
        let ((path, text), (_, donor)) = (random.choice(corpus).unwrap(), random.choice(corpus).unwrap());
        let text = damaged(text, donor, &mut random);
        let found = std::panic::catch_unwind(|| findings(path, &text)).unwrap_or_else(|_| panic!("{path}: {text:?}"));
        for finding in found {
            let line = text.split('\n').nth(finding.line.unwrap() as usize - 1);
            assert!(line.is_some_and(|it| finding.column.unwrap() as usize <= it.chars().count() + 1), "{finding:?}");
        }
    }
}

#[test]
fn case_comments_and_layout_never_change_what_blocks() {
    let mut random = Rng::with_seed(2);
    let blocks = |sql: &str| {
        let blocks = findings("a.sql", sql).into_iter().filter(|finding| finding.severity == Severity::Block);
        blocks.map(|finding| finding.rule).collect::<Vec<_>>()
    };
    for (_, sql) in statements() {
        let (mut respelled, mut copied) = (String::new(), 0);
        for token in super::sql::lexer::tokens(&sql) {
            if token.start > copied {
                respelled += random.choice([" ", "\n\t", " /* WHEN MATCHED ' */ ", " -- ; \"\n"]).unwrap();
            }
            let is_keyword = token.is_any(&["merge", "into", "using", "on", "when", "matched", "then", "and", "set"]);
            respelled += &if is_keyword && random.bool() { token.name() } else { token.text.to_owned() };
            copied = token.end();
        }
        assert_eq!(blocks(&sql), blocks(&respelled), "{respelled}");
    }
}

#[test]
fn the_deepest_expression_fits_a_test_thread_s_stack() {
    for opener in ["f(", "(", "CASE WHEN "] {
        let sql = format!("MERGE INTO a USING b ON {}", opener.repeat(1000));
        assert!(super::document::Document::read("a.sql", &sql).exceeded.is_some());
    }
}
