use crate::statements::sql;

const HEAD: &str = "MERGE INTO a.t t USING a.s s ON t.id = s.id WHEN MATCHED THEN UPDATE SET a =";

fn assert_undecided(name: &str, text: String, reason: &str) {
    let outcome = sql(&[(name, text)], &[]);
    assert_eq!(outcome.code, 2, "{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.json()["checks"][0]["reason"].as_str().unwrap().contains(reason), "{}", outcome.stdout);
}

#[test]
fn deep_nesting_is_undecided() {
    for (open, close) in
        [("(", ")"), ("f(", ")"), ("CASE WHEN a THEN ", " END"), ("NOT ", ""), ("a = ", ""), ("x -> ", "")]
    {
        assert_undecided("a.sql", format!("{HEAD} {}1{}", open.repeat(5000), close.repeat(5000)), "nested");
    }
    assert_undecided("a.py", format!("spark.sql({}'a'{})", "f(".repeat(5000), ")".repeat(5000)), "nested");
    assert_eq!(sql(&[("a.sql", format!("{HEAD} {}1{}", "(".repeat(60), ")".repeat(60)))], &[]).code, 0);
}

#[test]
fn great_size_is_undecided() {
    assert_undecided("a.sql", format!("{HEAD} 1{}", "+1".repeat(100_000)), "tokens");
    assert_undecided("a.sql", " ".repeat(17 << 20), "16 MiB");
    assert_undecided("a.py", format!("spark = '{}'", "a".repeat(2 << 20)), "2 MiB");
    assert_undecided("a.py", format!("q = 'MERGE INTO '\n{}spark.sql(q)", "q = q + q\n".repeat(60)), "steps");
    let tables: String = (0..600).map(|number| format!(", t{number}")).collect();
    assert_undecided("a.sql", format!("INSERT OVERWRITE a SELECT * FROM b{tables}"), "tables");
}

#[test]
fn long_chains_are_not_deep() {
    let pieces = " + ', b = 1'".repeat(3000).replace(", b = 1", " || 1");
    let calls = ".withColumn('a', lit(1))".repeat(3000);
    let outcome =
        sql(&[("a.py", format!("df = spark.table('a'){calls}\nspark.sql('{HEAD} 1'{pieces} + ' s.b = 1')"))], &[]);
    assert_eq!(outcome.rules("block"), ["merge-stray-in-set"]);
}
