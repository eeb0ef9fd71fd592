use serde_json::Value;

use crate::support::{Outcome, ROOT, patchgate, write_file};

/// `patchgate sql` on a new folder that holds these files.
pub fn sql<N: AsRef<str>, T: AsRef<[u8]>>(files: &[(N, T)], args: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        write_file(&folder.path().join(name.as_ref()), content.as_ref());
    }
    patchgate().args(["sql", ".", "--format", "json"]).args(args).current_dir(folder.path()).output().unwrap().into()
}

pub fn labelled() -> Vec<Value> {
    let mut files: Vec<_> =
        std::fs::read_dir(format!("{ROOT}/tests/cases/merge")).unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    let text: String = files.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_labelled_statement_gets_its_verdict_and_its_error_class() {
    let rows = labelled();
    let name = |row: &Value| format!("{}.sql", row["id"].as_str().unwrap());
    let files: Vec<_> = rows.iter().map(|row| (name(row), row["sql"].as_str().unwrap())).collect();
    let outcome = sql(&files, &["--dialect", "delta"]);
    let (blocks, warnings) = (outcome.findings("block"), outcome.findings("warn"));
    let mut wrong = Vec::new();
    for row in &rows {
        let own = |all: &[Value]| all.iter().filter(|it| it["path"] == name(row)).cloned().collect::<Vec<_>>();
        let (blocks, warnings) = (own(&blocks), own(&warnings));
        let class = row["error_class"].as_str().unwrap_or_default();
        let is_right = match row["expect"].as_str().unwrap() {
            "reject" => blocks.iter().any(|it| it["evidence"].as_str().unwrap().contains(class)),
            "suspect" => blocks.is_empty() && warnings.iter().any(|it| it["rule"] != "merge-not-checked"),
            _ => blocks.is_empty() && warnings.is_empty(),
        };
        wrong.extend((!is_right).then(|| format!("{row}\n  {blocks:?}\n  {warnings:?}")));
    }
    assert!(rows.len() >= 160 && wrong.is_empty(), "{}", wrong.join("\n"));
}
