//! Lineage by column.

use crate::support::{Outcome, Repo};
use crate::writes::Files;

const ORDERS: &str = "CREATE OR REPLACE TABLE s.orders AS SELECT id, net, note FROM b.orders WHERE id > 0";

fn check(others: Files<'_>, path: &str, old: &str, new: &str) -> Outcome {
    Repo::pull_request(&[others, &[(path, old)]].concat(), &[(path, new)]).check(&["--no-run", "--only", "delta"])
}

fn paths(others: Files<'_>, path: &str, old: &str, new: &str) -> Vec<String> {
    let report = check(others, path, old, new).json();
    let paths = report["lineage"]["altered"][0]["paths"].as_array().cloned().unwrap_or_default();
    paths.iter().map(|path| path.as_str().unwrap().to_owned()).collect()
}

fn doubled(others: Files<'_>) -> Vec<String> {
    paths(others, "orders.sql", ORDERS, &ORDERS.replace("net,", "net * 2 AS net,"))
}

#[test]
fn only_the_tables_that_use_an_altered_column_count() {
    let marts = [
        (
            "a.sql",
            "CREATE TABLE g.a AS WITH o AS (SELECT id, net AS n FROM s.orders) SELECT id, sum(n) AS total FROM o GROUP BY 1",
        ),
        ("b.sql", "CREATE TABLE g.b AS SELECT id, note FROM s.orders"),
        ("c.sql", "CREATE TABLE g.c AS SELECT id FROM g.a"),
        ("d.sql", "CREATE TABLE g.d AS SELECT id FROM g.a WHERE total > 9"),
        ("e.py", "spark.table('g.d').select('id').write.saveAsTable('g.e')"),
        ("f.py", "spark.table('s.orders').drop('net').write.saveAsTable('g.f')"),
    ];
    assert_eq!(
        doubled(&marts),
        [
            "s.orders.net → g.a.total",
            "s.orders.net → g.a.total → rows of g.d",
            "s.orders.net → g.a.total → rows of g.d → rows of g.e",
        ]
    );
    assert_eq!(paths(&marts, "orders.sql", ORDERS, &ORDERS.replace("> 0", "> 1")).len(), marts.len());
}

#[test]
fn a_table_whose_columns_cannot_be_followed_counts_and_says_so() {
    let job = [("a.py", "tidy(spark.table('s.orders')).write.saveAsTable('g.a')")];
    assert_eq!(doubled(&job), ["s.orders.net → rows of g.a, counted because the columns could not be followed"]);
}

#[test]
fn an_added_column_affects_nothing_in_any_spelling() {
    let reader = [("a.sql", "CREATE OR REPLACE TABLE g.a AS SELECT * FROM s.orders")];
    let star = "CREATE OR REPLACE TABLE s.orders AS SELECT * FROM b.orders";
    let merge = "MERGE INTO s.orders t USING b.orders s ON t.id = s.id WHEN MATCHED THEN UPDATE SET a = s.a \
        WHEN NOT MATCHED THEN INSERT (id, a) VALUES (s.id, s.a)";
    let wider = merge.replace("a = s.a", "a = s.a, b = s.b").replace(" a)", " a, b)").replace("s.a)", "s.a, s.b)");
    let frame = "spark.table('b.orders').write.mode('overwrite').saveAsTable('s.orders')";
    for (path, old, new) in [
        ("o.sql", star, star.replace('*', "*, 1 AS one")),
        ("o.sql", merge, wider),
        ("o.sql", ORDERS, format!("{ORDERS}; ALTER TABLE s.orders ADD COLUMN z INT")),
        ("o.py", frame, frame.replace(".write", ".withColumn('one', lit(1)).write")),
    ] {
        assert_eq!(paths(&reader, path, old, &new), [""; 0], "{new}");
    }
    let named = [("a.sql", "CREATE OR REPLACE TABLE g.a AS SELECT one FROM s.orders")];
    let replaced = frame.replace(".write", ".withColumn('one', lit(1)).write");
    assert_eq!(paths(&named, "o.py", frame, &replaced), ["s.orders.one → g.a.one"]);
}

#[test]
fn a_removed_column_affects_those_that_had_it() {
    let marts = [("a.sql", "CREATE TABLE g.a AS SELECT * FROM s.orders; CREATE TABLE g.b AS SELECT id FROM g.a")];
    assert_eq!(paths(&marts, "o.sql", ORDERS, &ORDERS.replace(", note", "")), ["s.orders.note → g.a.note"]);
}

#[test]
fn a_pull_request_gets_one_finding_for_all_that_it_alters() {
    let copies = |from: &str| {
        format!("CREATE TABLE g.{from}1 AS SELECT * FROM s.{from}; CREATE TABLE g.{from}2 AS SELECT * FROM s.{from};")
    };
    let both = format!("{ORDERS}; {}", ORDERS.replace("orders", "refunds"));
    let outcome =
        check(&[("a.sql", &(copies("orders") + &copies("refunds")))], "o.sql", &both, &both.replace('0', "1"));
    assert_eq!(outcome.rules("block"), ["lineage-wide"]);
    let finding = &outcome.findings("block")[0];
    assert!(finding["message"].as_str().unwrap().contains("and 1 other table, which affects 4 tables"), "{finding}");
    assert!(finding["evidence"].as_str().unwrap().contains("rows of s.refunds → rows of g.refunds2"), "{finding}");
}

#[test]
fn a_reader_is_found_in_every_host_and_through_a_constant() {
    let cell = r#"{"cell_type": "code", "source": ["CREATE TABLE g.NAME AS SELECT net FROM\ns.orders"]}"#;
    let jupyter = format!(r#"{{"cells": [{cell}], "metadata": {{"language_info": {{"name": "sql"}}}}}}"#);
    let synapse = format!(r#"{{"properties": {}}}"#, jupyter.replacen('{', r#"{"nbformat": 4, "#, 1));
    let letters: Vec<String> = "spark.table('s.orders').write.saveAsTable('g.c')".chars().map(String::from).collect();
    let cut = serde_json::json!({"cells": [{"cell_type": "code", "source": letters}]}).to_string();
    let readers = [
        ("c.ipynb", &*cut),
        ("a.ipynb", &*jupyter.replace("NAME", "a")),
        ("names.py", "SOURCE = 's.orders'"),
        ("p.py", "from names import SOURCE\nspark.table(SOURCE).select('net').write.saveAsTable('g.p')"),
        ("workspace/notebook/w.json", &*synapse.replace("NAME", "w")),
    ];
    let mut found = doubled(&readers);
    found.sort();
    assert_eq!(found, ["a", "c", "p", "w"].map(|name| format!("s.orders.net → g.{name}.net")));
}

#[test]
fn a_left_join_that_only_adds_a_column_warns() {
    let readers: String = (0..4).map(|n| format!("CREATE TABLE g.t{n} AS SELECT * FROM s.orders;")).collect();
    let judge = |path, old: &str, new: &str| {
        let outcome = check(&[("a.sql", &readers)], path, old, new);
        (outcome.rules("block").len(), outcome.rules("warn").len())
    };
    let old = "CREATE OR REPLACE TABLE s.orders AS SELECT o.id FROM b.orders o WHERE o.id > 0";
    let new = old.replace("o.id FROM b.orders o", "o.id, c.name FROM b.orders o LEFT JOIN b.shops c ON c.id = o.shop");
    assert_eq!(judge("o.sql", old, &new), (0, 1));
    assert_eq!(judge("o.sql", &old.replace("o.id > 0", "net > 0"), &new.replace("o.id > 0", "net > 0")), (0, 1));
    assert_eq!(judge("o.sql", old, &new.replace("LEFT ", "")), (1, 0));
    assert_eq!(judge("o.sql", old, &format!("{new} AND c.id IS NULL")), (1, 0));
    assert_eq!(judge("o.sql", &new, &new.replace("o.shop", "o.till")), (1, 0));
    let old = "spark.table('b.orders').alias('o').select('o.id').write.mode('overwrite').saveAsTable('s.orders')";
    assert_eq!(judge("o.py", old, &old.replace("'o.id'", "'o.id', col('o.net')")), (0, 0));
    assert_eq!(judge("o.py", old, &old.replace(".write", ".join(spark.table('b.shops'), 'id', 'left').write")), (0, 1));
}
