//! One model of a write: each rule holds for every spelling.

use crate::support::Repo;

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// Each finding of the `delta` check as its severity and its rule.
pub fn findings(base: Files<'_>, head: Files<'_>) -> Vec<String> {
    let outcome = Repo::pull_request(base, head).check(&["--no-run", "--only", "delta"]);
    assert!(outcome.code < 2, "{}{}", outcome.stdout, outcome.stderr);
    let of = |severity| outcome.rules(severity).into_iter().map(move |rule| format!("{severity} {rule}"));
    ["block", "warn"].into_iter().flat_map(of).collect()
}

/// Each row is a file before and after, and its findings joined by commas.
pub fn assert_edits(others: Files<'_>, path: &str, rows: &[(&str, &str, &str)]) {
    let judge = |&(old, new, expected): &(&str, &str, &str)| {
        let found = findings(&[others, &[(path, old)]].concat(), &[(path, new)]).join(", ");
        (found != expected).then(|| format!("{old}\n  became\n{new}\n  expected [{expected}], got [{found}]"))
    };
    let wrong: Vec<String> = rows.iter().filter_map(judge).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

const LAKE: Files<'_> = &[(".patchgate.toml", "[delta]\ndialect = 'databricks'")];
const MERGE: &str =
    "MERGE INTO a.t t USING a.s s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
const BUILDER: &str = "DeltaTable.forName(spark, 'a.t').alias('t').merge(spark.table('a.s').alias('s'), 't.id = s.id')\
    .whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()";
const OVERWRITE: &str = "spark.table('a.s').write.mode('overwrite').saveAsTable('a.t')";
const DESTROYED: &str = "block rows-destroyed";

#[test]
fn every_way_of_keeping_rows_made_any_way_of_replacing_them_blocks() {
    let sql = |statement: &str| format!("spark.sql('{statement}')");
    let keeping = [
        sql(MERGE),
        BUILDER.to_owned(),
        OVERWRITE.replace("overwrite", "append"),
        "import dlt\ndlt.apply_changes(target='a.t', source='a.s', keys=['id'], sequence_by='n')".to_owned(),
    ];
    let replacing = [
        OVERWRITE.to_owned(),
        "spark.table('a.s').writeTo('a.t').createOrReplace()".to_owned(),
        "spark.table('a.s').write.insertInto('a.t', overwrite=True)".to_owned(),
        sql("CREATE OR REPLACE TABLE a.t AS SELECT * FROM a.s"),
        sql("DROP TABLE a.t; CREATE TABLE a.t AS SELECT * FROM a.s"),
        format!("DeltaTable.forName(spark, 'a.t').delete()\n{}", sql("INSERT INTO a.t SELECT * FROM a.s")),
    ];
    let rows: Vec<_> =
        keeping.iter().flat_map(|old| replacing.iter().map(move |new| (&**old, &**new, DESTROYED))).collect();
    assert_edits(&[], "job.py", &rows);
    assert_edits(
        &[],
        "job.py",
        &[(&keeping[0], BUILDER, ""), (&replacing[3], &replacing[4], ""), (OVERWRITE, BUILDER, "")],
    );
}

#[test]
fn an_overwrite_that_only_makes_the_table_is_no_loss() {
    let guarded = format!("if spark.catalog.tableExists('a.t'):\n    {BUILDER}\nelse:\n    {OVERWRITE}");
    let returning = format!(
        "def run():\n    if spark.catalog.tableExists('a.t'):\n        {BUILDER}\n        return\n    {OVERWRITE}"
    );
    let optional = format!("if rebuild:\n    {OVERWRITE}\nelse:\n    {BUILDER}");
    let fallback = format!("try:\n    {BUILDER}\nexcept Exception:\n    {OVERWRITE}");
    assert_edits(
        &[],
        "job.py",
        &[
            (BUILDER, &guarded, ""),
            (BUILDER, &returning, ""),
            (BUILDER, &optional, "warn rows-destroyed"),
            (BUILDER, &fallback, "warn rows-destroyed"),
            (&guarded, OVERWRITE, DESTROYED),
            (&optional, OVERWRITE, DESTROYED),
            (&guarded, &guarded.replace(BUILDER, &OVERWRITE.replace("a.s", "a.u")), DESTROYED),
        ],
    );
}

#[test]
fn a_target_that_is_a_variable_is_followed_within_its_file() {
    let helper = |body: &str| format!("def save(spark, name):\n    {}", body.replace("'a.t'", "name"));
    assert_edits(&[], "job.py", &[(&helper(BUILDER), &helper(OVERWRITE), DESTROYED)]);
}

#[test]
fn a_lost_where_blocks_and_a_shorter_one_warns() {
    let delete = "DELETE FROM a.t WHERE day = :day AND site = 1";
    assert_edits(
        LAKE,
        "job.sql",
        &[
            (delete, "DELETE FROM a.t", DESTROYED),
            (delete, "DELETE FROM a.t WHERE 1 = 1", DESTROYED),
            (delete, "TRUNCATE TABLE a.t", DESTROYED),
            (delete, "DELETE FROM a.t WHERE site = 1", "warn rows-destroyed"),
            (delete, "DELETE FROM a.t WHERE site = 2 AND day < :day", ""),
            ("UPDATE a.t SET x = 0 WHERE id = 1", "UPDATE a.t SET x = 0", DESTROYED),
            ("UPDATE a.t SET x = 0 WHERE id = 1", "UPDATE a.t SET y = 0", ""),
        ],
    );
}

#[test]
fn an_ordinary_database_s_migration_is_not_judged() {
    let seed = [("seed.sql", "INSERT INTO app.users (id) VALUES (1);")];
    assert_edits(
        &seed,
        "up.sql",
        &[
            ("", "DROP TABLE app.users;", ""),
            ("CREATE TABLE app.users (id INT NOT NULL);", "CREATE TABLE app.users (id INT);", ""),
        ],
    );
}

#[test]
fn a_table_that_another_job_rebuilds_may_be_emptied() {
    let jobs = [("a.sql", "CREATE OR REPLACE TABLE a.t AS SELECT * FROM a.s"), ("b.sql", MERGE)];
    assert_edits(&jobs, "c.sql", &[("", "TRUNCATE TABLE a.t", "")]);
    assert_edits(&jobs[1..], "c.sql", &[("", "DROP TABLE IF EXISTS a.t", DESTROYED)]);
}

#[test]
fn a_change_feed_is_compared_as_a_merge_in_either_language() {
    let sql = "APPLY CHANGES INTO t FROM STREAM(s) KEYS (id, site) SEQUENCE BY n STORED AS SCD TYPE 2";
    let python = "from pyspark import pipelines as dp\n\
        dp.create_auto_cdc_flow(target='t', source='s', keys=['id', 'site'], sequence_by='n', stored_as_scd_type=2)";
    assert_edits(
        &[],
        "flow.sql",
        &[
            (sql, &sql.replace(", site", ""), "warn merge-key-lost"),
            (sql, &sql.replace("BY n", "BY -n"), "warn merge-guard-flipped"),
            (sql, &sql.replace("BY n", "BY n COLUMNS * EXCEPT (x)"), "warn merge-write-lost"),
            (sql, &sql.replace("APPLY CHANGES", "CREATE FLOW f AS AUTO CDC"), ""),
        ],
    );
    assert_edits(
        &[],
        "flow.py",
        &[
            (python, &python.replace(", stored_as_scd_type=2", ""), "warn merge-history-lost"),
            (python, &python.replace("sequence_by='n', ", ""), "block feed-incomplete"),
        ],
    );
}

#[test]
fn a_guard_may_be_restated_or_tightened_and_not_loosened() {
    let table = |marks: &str| format!("import dlt\n@dlt.table\n{marks}\ndef t():\n    return dlt.read('s')");
    let old = table("@dlt.expect_or_drop('paid', 'amount > 0')");
    let weakened = "block guard-weakened";
    assert_edits(
        &[],
        "p.py",
        &[
            (&old, &table("@dlt.expect_all_or_fail({'is_paid': '0 < amount', 'known': 'id IS NOT NULL'})"), ""),
            (&old, &old.replace("> 0", "> 5"), ""),
            (&old, &old.replace("> 0", ">= 0"), weakened),
            (&old, &old.replace("> 0", "> 0 OR amount IS NULL"), weakened),
            (&old, &old.replace("amount > 0", "true"), weakened),
            (&old, &old.replace("amount", "total"), "warn guard-weakened"),
            (&old, &table("@dlt.expect_all_or_drop(rules())"), "warn guard-weakened"),
            (&old, "import dlt", ""),
        ],
    );
}

#[test]
fn a_constraint_is_followed_across_migrations() {
    let create =
        "CREATE TABLE a.t (id INT NOT NULL, n INT) USING DELTA; ALTER TABLE a.t ADD CONSTRAINT c CHECK (n > 0)";
    let again =
        |test| format!("ALTER TABLE a.t DROP CONSTRAINT IF EXISTS c; ALTER TABLE a.t ADD CONSTRAINT c CHECK ({test})");
    assert_edits(
        &[("1.sql", create)],
        "2.sql",
        &[
            ("", "ALTER TABLE a.t DROP CONSTRAINT c", "block guard-weakened"),
            ("", "ALTER TABLE a.t ALTER COLUMN id DROP NOT NULL", "block guard-weakened"),
            ("", &again("n > -1"), "block guard-weakened"),
            ("", &again("n > 1"), ""),
        ],
    );
    assert_edits(
        &[],
        "1.sql",
        &[
            (create, &create.replace(" NOT NULL", ""), "block guard-weakened"),
            (create, &create.replace("id INT NOT NULL, ", ""), ""),
        ],
    );
}

#[test]
fn a_changed_file_with_a_merge_that_is_not_read_is_warned_of() {
    let job = format!("tasks:\n  - query: {MERGE}\n");
    assert_edits(&[], "job.yml", &[(&job, &format!("{job}retries: 1"), "warn merge-not-checked")]);
    assert_edits(&[], "README.md", &[("", MERGE, "")]);
}

#[test]
fn an_alias_that_is_not_declared_blocks_wherever_it_stands() {
    let merge = "MERGE INTO a.t t USING a.s s ON t.id = s.id WHEN MATCHED AND s.n > t.n THEN UPDATE SET t.x = s.x \
        WHEN NOT MATCHED THEN INSERT (id, x) VALUES (s.id, s.x)";
    for (declared, other) in [("s.n", "u.n"), ("t.x", "u.x"), ("s.x)", "u.x)"), ("t.id", "u.id")] {
        let found = findings(LAKE, &[("job.sql", &merge.replace(declared, other))]);
        assert_eq!(found.first().map(String::as_str), Some("block merge-unknown-alias"), "{other}");
    }
}
