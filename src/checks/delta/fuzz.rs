//! Seeded damage to every labelled statement and host file.

use fastrand::Rng;

use super::file::File;
use crate::config::delta::DeltaPolicy;
use crate::delta::project::{Project, Unlisted};
use crate::fuzz::{self, cases};
use crate::model::{Certainty, Severity};

fn statements() -> Vec<(String, String)> {
    let rows: Vec<serde_json::Value> =
        cases("merge").collect::<String>().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    rows.iter().map(|row| ("a.sql".to_owned(), row["sql"].as_str().unwrap().to_owned())).collect()
}

fn hosts() -> Vec<(String, String)> {
    let file = |part: &str| part.split_once(" --\n").map(|(path, text)| (path.to_owned(), text.to_owned()));
    cases("delta").chain(cases("lakehouse")).filter_map(|case| file(case.split("-- head/").nth(1)?)).collect()
}

fn findings(path: &str, text: &str) -> Vec<crate::model::Suspicion> {
    let policy = DeltaPolicy::default();
    let project = Project::new(&policy, Some(crate::delta::dialect::Dialect::Delta), &|_| None, &Unlisted(&|_| None));
    File::read(path, text, &project).with_own_schemas().suspicions()
}

#[test]
fn damaged_files_never_panic_and_findings_stay_inside_them() {
    let check = |path: &str, text: &str| {
        let found = findings(path, text);
        for finding in found {
            let line = text.split('\n').nth(finding.line.unwrap() as usize - 1);
            assert!(line.is_some_and(|it| finding.column.unwrap() as usize <= it.chars().count() + 1), "{finding:?}");
        }
    };
    fuzz::each_damaged(&statements(), 1500, check);
    fuzz::each_damaged(&hosts(), 1500, check);
}

#[test]
fn case_comments_and_layout_never_change_what_blocks() {
    let mut random = Rng::with_seed(2);
    let blocks = |sql: &str| {
        let blocks = findings("a.sql", sql)
            .into_iter()
            .filter(|finding| finding.certainty == Certainty::Shown && finding.rule.severity() == Severity::Block);
        blocks.map(|finding| finding.rule).collect::<Vec<_>>()
    };
    for (_, sql) in statements() {
        let (mut respelled, mut copied) = (String::new(), 0);
        for token in crate::delta::sql::lexer::tokens(&sql) {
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
        assert!(crate::delta::document::Document::read("a.sql", &sql).exceeded.is_some());
    }
}
