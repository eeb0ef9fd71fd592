use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

const WRITER: &str = "INSERT OVERWRITE silver.orders SELECT * FROM bronze.orders WHERE amount > 0";

fn change(others: &[(&str, &str)], limit: &str) -> Outcome {
    let base = [others, &[("orders.sql", WRITER)]].concat();
    Repo::pull_request(&base, &[("orders.sql", &WRITER.replace('0', limit))]).check(&["--no-run", "--only", "delta"])
}

fn built(edges: &[(&str, &str)]) -> String {
    edges.iter().map(|(from, to)| format!("CREATE OR REPLACE TABLE {to} AS SELECT * FROM {from};\n")).collect()
}

fn downstream(outcome: &Outcome) -> Value {
    outcome.json()["lineage"]["altered"][0]["downstream"].clone()
}

#[test]
fn a_cycle_or_a_diamond_counts_each_table_once() {
    let marts =
        built(&[("silver.orders", "g.a"), ("silver.orders", "g.b"), ("g.a, g.b", "g.c"), ("g.c", "silver.orders")]);
    let outcome = change(&[("marts.sql", &marts)], "1");
    assert_eq!((outcome.code, downstream(&outcome)), (0, json!(["g.a", "g.b", "g.c"])));
    assert_eq!(outcome.json()["lineage"]["edges"].as_array().unwrap().len(), 4);
}

#[test]
fn a_table_of_the_same_name_in_another_schema_is_another_table() {
    let marts = built(&[("bronze.orders", "g.a"), ("orders", "g.b")]) + "USE silver;\n" + &built(&[("orders", "g.c")]);
    assert_eq!(downstream(&change(&[("marts.sql", &marts)], "1")), json!(["g.c"]));
}

#[test]
fn an_approval_is_bound_to_what_is_written() {
    let marts = built(&[("silver.orders", "g.a"), ("g.a", "g.b"), ("g.b", "g.c"), ("g.c", "g.d")]);
    let id = |limit| change(&[("marts.sql", &marts)], limit).findings("block")[0]["id"].clone();
    assert_eq!(id("1"), id(" 1 -- one"));
    assert_ne!(id("1"), id("2"));
}

#[test]
fn a_new_pipeline_has_nobody_downstream_yet() {
    let marts = built(&[("silver.orders", "g.a"), ("g.a", "g.b"), ("g.b", "g.c"), ("g.c", "g.d")]);
    let repo = Repo::pull_request(&[("README.md", "")], &[("orders.sql", WRITER), ("marts.sql", &marts)]);
    assert_eq!(repo.check(&["--no-run", "--only", "delta"]).code, 0);
}

#[test]
fn exports_are_read_as_people_save_them_or_leave_the_check_undecided() {
    let with = |export: &str| change(&[(".patchgate.toml", "[delta]\nlineage = ['edges']"), ("edges", export)], "1");
    for export in [
        "Lineage of May\r\n\r\nTarget Table Full Name;Source Table Full Name\r\n\"g.a\"; silver.orders\r\nnull;g.a\r\n",
        "[{\"source_table_full_name\": \"silver.orders\", \"target_table_full_name\": \"g.a\"}]",
        "{\"source\": \"silver.orders\", \"target\": \"g.a\"}\n{\"source\": \"g.a\", \"target\": null}\n",
    ] {
        assert_eq!(downstream(&with(export)), json!(["g.a"]), "{export}");
    }
    for export in ["from,to\nsilver.orders,g.a\n", "source_id,target_id\n1,2\n", "{\"nodes\": 1}", "[1,"] {
        assert_eq!(with(export).code, 2, "{export}");
    }
}

#[test]
fn a_change_with_no_such_code_is_skipped() {
    let repo = Repo::pull_request(&[("orders.sql", WRITER)], &[("app.py", "def merge(a, b):\n    return a | b\n")]);
    let report = repo.check(&["--no-run", "--only", "delta"]).json();
    assert_eq!((&report["checks"][1]["status"], &report["lineage"]), (&json!("skipped"), &Value::Null));
}

#[test]
fn every_report_for_people_shows_the_tables() {
    let base = [("orders.sql", WRITER), ("marts.sql", &built(&[("silver.orders", "gold.takings")]))];
    let repo = Repo::pull_request(&base, &[("orders.sql", &WRITER.replace('0', "1"))]);
    let shown = |format| repo.run(&["check", "--base", "main", "--no-run", "--format", format]).stdout;
    assert!(
        shown("markdown")
            .contains("mermaid\nflowchart LR\n  t0[\"silver.orders\"]:::altered\n  t1[\"gold.takings\"]\n  t0 --> t1")
    );
    assert!(shown("text").contains("silver.orders feeds 1 table: gold.takings"));
    assert!(shown("html").contains("gold.takings"));
}
