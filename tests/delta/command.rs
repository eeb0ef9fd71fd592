use crate::statements::sql;
use crate::support::Repo;

const HEAD: &str = "MERGE INTO a.t t USING a.s s ON t.id = s.id";

#[test]
fn a_finding_points_into_the_host_and_shows_the_corrected_clause() {
    let clause = "WHEN MATCHED s.née > 0 THEN DELETE";
    let cell =
        serde_json::json!({"cells": [{"source": ["%%sql\n", format!("{HEAD}\n\t{clause}")], "cell_type": "code"}]});
    let files = [
        ("a.sql", format!("SELECT 'é';\n{HEAD} /* é */ {clause}")),
        ("b.py", format!("spark.sql(f'{HEAD} AND t.d = {{day}}\\n'\n  '\\t\\u0020{clause}')")),
        ("c.scala", format!("spark.sql(s\"\"\"{HEAD}\n   |{clause}\"\"\".stripMargin)")),
        ("d.py", format!("# Databricks notebook source\n# MAGIC %sql {HEAD}\n# MAGIC   {clause}")),
        ("e.ipynb", format!("{cell:#}")),
        ("f.sql", format!("{{% if x %}}SELECT 1;{{% endif %}}{{{{ config() }}}}{HEAD} {{# é #}} {clause}")),
    ];
    let findings = sql(&files, &[]).findings("block");
    assert_eq!(findings.len(), files.len());
    for (finding, (name, text)) in findings.iter().zip(&files) {
        let line = text.lines().nth(finding["line"].as_u64().unwrap() as usize - 1).unwrap();
        let rest: String = line.chars().skip(finding["column"].as_u64().unwrap() as usize - 1).collect();
        assert!(finding["path"] == *name && rest.starts_with("s.née > 0"), "{finding}");
        assert!(finding["remedy"].as_str().unwrap().ends_with("\nWHEN MATCHED AND s.née > 0 THEN"), "{finding}");
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = format!("\u{feff}-- Databricks notebook source\r\n{HEAD}\r\nWHEN MATCHED s.a THEN DELETE\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let findings = sql(&[("A.SQL", utf16), ("b.sql", text.into_bytes())], &[]).findings("block");
    assert_eq!(
        findings.iter().map(|it| (it["line"].clone(), it["column"].clone())).collect::<Vec<_>>(),
        vec![(3.into(), 14.into()); 2]
    );
}

#[test]
fn the_policy_chooses_dialects_and_severities() {
    let subquery = format!("{HEAD} WHEN MATCHED AND s.id IN (SELECT 1) THEN UPDATE SET *");
    let with = |policy: &str| sql(&[(".patchgate.toml", policy), ("jobs/a.sql", &subquery)], &[]);
    assert_eq!(with("[delta]\ndialect = 'delta'").rules("block"), ["merge-subquery-in-condition"]);
    assert_eq!(with("[delta]\ndialect = 'databricks'").rules("warn"), ["merge-subquery-in-condition"]);
    assert_eq!(with("[rules]\nmerge-subquery-in-condition = 'note'").rules("note"), ["merge-subquery-in-condition"]);
    assert_eq!(with("[delta]\nother-paths = ['jobs']").json()["checks"][0]["status"], "skipped");
}

#[test]
fn a_pull_request_cannot_relabel_its_sql() {
    let broken = format!("{HEAD} WHEN NOT MATCHED THEN INSERT * WHEN MATCHED THEN DELETE");
    let repo =
        Repo::pull_request(&[("jobs/a.sql", "")], &[("jobs/a.sql", &broken), ("jobs/.sqlfluff", "dialect = tsql")]);
    assert!(repo.check(&["--no-run", "--only", "delta"]).rules("block").contains(&"merge-clause-order".to_owned()));
}

#[test]
fn what_cannot_be_read_is_said() {
    assert_eq!(sql(&[("a.ipynb", "{\"cells\": [\"%sql MERGE INTO")], &[]).rules("warn"), ["merge-not-checked"]);
    assert_eq!(sql(&[("a.sql", format!("SELECT 'a;\n{HEAD}"))], &[]).rules("warn"), ["merge-not-checked"]);
    assert_eq!(sql(&[("a.sql", b"\0\0\xff\0")], &[]).code, 2);
    let missing = sql(&[("a.sql", "")], &["nowhere.sql"]);
    assert!(missing.code == 2 && missing.stderr.contains("nowhere.sql"), "{}", missing.stderr);
}

#[test]
fn a_notebook_with_no_break_spaces_is_still_read() {
    let text = format!("# Databricks notebook source\n# MAGIC %sql\n# MAGIC {HEAD} WHEN MATCHED s.a THEN DELETE");
    assert_eq!(sql(&[("a.py", text.replace(' ', "\u{a0}"))], &[]).rules("block"), ["merge-missing-and"]);
}

#[test]
fn a_broken_statement_in_a_test_file_only_warns() {
    let broken = format!("{HEAD} WHEN MATCHED s.a THEN DELETE");
    let outcome = sql(&[("tests/a.sql", &broken)], &[]);
    assert_eq!((outcome.code, outcome.rules("warn")), (0, vec!["merge-missing-and".to_owned()]));
}

#[test]
fn a_synapse_notebook_is_read() {
    let cell = serde_json::json!({"cell_type": "code", "source": ["%%sql\r\n", format!("{HEAD} WHEN MATCHED s.a THEN DELETE")]});
    let notebook = serde_json::json!({"name": "load", "properties": {"nbformat": 4, "cells": [cell]}});
    assert_eq!(
        sql(&[("workspace/notebook/load.json", format!("{notebook:#}"))], &[]).rules("block"),
        ["merge-missing-and"]
    );
}

#[test]
fn a_builder_that_a_branch_returns_is_not_taken_for_unfinished() {
    let builder = "t.merge(s, \"t.id = s.id\")";
    let code = format!(
        "def build(t: DeltaTable, s: DataFrame) = {{\n  if (all) {{\n    {builder}.whenMatched.updateAll()\n  }} else {{\n    \
         {builder}.whenNotMatched.insertAll()\n  }}\n}}"
    );
    let outcome = sql(&[("A.scala", code)], &[]);
    assert!(outcome.rules("warn").is_empty() && outcome.stdout.contains("2 MERGE statements"), "{}", outcome.stdout);
}

#[test]
fn a_filter_that_picks_the_target_s_own_shard_scopes_the_delete() {
    let warnings = |target: &str, filter: &str| {
        let merge = format!(
            "MERGE INTO {target} t USING (SELECT id FROM a.s WHERE {filter}) s ON t.id = s.id \
             WHEN NOT MATCHED BY SOURCE THEN DELETE"
        );
        sql(&[("a.py", format!("spark.sql(f'{merge}')"))], &[]).rules("warn").len()
    };
    assert_eq!(warnings("a.t_{n}", "id IS NOT NULL AND pmod(id, 8) = {n}"), 0);
    assert_eq!((warnings("a.t", "pmod(id, 8) = {n}"), warnings("a.t", "paid IS NOT NULL")), (1, 1));
}
