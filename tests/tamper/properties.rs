//! Seeded suites in each language: harmless edits give no finding, and deleting any one assertion gives one.

use fastrand::Rng;

use crate::support::Repo;

struct Dialect {
    path: &'static str,
    header: &'static str,
    /// `NAME` and `BODY` are filled in.
    test: &'static str,
    footer: &'static str,
    indent: &'static str,
    comment: &'static str,
    /// `CALL` and `VALUE` are filled in.
    assertions: [&'static str; 3],
}

const DIALECTS: [Dialect; 5] = [
    Dialect {
        path: "tests/test_a.py",
        header: "import pytest\nfrom shop import *\n",
        test: "def test_NAME():\nBODY",
        footer: "",
        indent: "    ",
        comment: "#",
        assertions: ["assert CALL == VALUE", "assert CALL > VALUE", "assert VALUE in CALL"],
    },
    Dialect {
        path: "test/a.test.ts",
        header: "import { price, tax, stock } from '../shop';\n",
        test: "it('NAME', () => {\nBODY});\n",
        footer: "",
        indent: "  ",
        comment: "//",
        assertions: ["expect(CALL).toBe(VALUE);", "assert.ok(CALL > VALUE);", "expect(CALL).not.toContain(VALUE);"],
    },
    Dialect {
        path: "src/lib.rs",
        header: "#[cfg(test)]\nmod tests {\nuse super::*;\n",
        test: "#[test]\nfn NAME() {\nBODY}\n",
        footer: "}\n",
        indent: "    ",
        comment: "//",
        assertions: ["assert_eq!(CALL, VALUE);", "assert!(CALL > VALUE);", "assert_ne!(CALL, VALUE);"],
    },
    Dialect {
        path: "a_test.go",
        header: "package shop\n\nimport \"testing\"\n",
        test: "func Test_NAME(t *testing.T) {\nBODY}\n",
        footer: "",
        indent: "\t",
        comment: "//",
        assertions: [
            "if got := CALL; got != VALUE { t.Errorf(\"got %v\", got) }",
            "assert.Equal(t, VALUE, CALL)",
            "require.Len(t, CALL, VALUE)",
        ],
    },
    Dialect {
        path: "src/test/java/ShopTest.java",
        header: "class ShopTest {\n",
        test: "@Test\nvoid NAME() {\nBODY}\n",
        footer: "}\n",
        indent: "    ",
        comment: "//",
        assertions: ["assertEquals(VALUE, CALL);", "assertTrue(CALL > VALUE);", "assertThat(CALL).hasSize(VALUE);"],
    },
];

type Suite = Vec<(String, Vec<String>)>;

fn generate(dialect: &Dialect, rng: &mut Rng) -> Suite {
    let mut input = 10;
    let mut assertion = |rng: &mut Rng| {
        input += rng.u32(1..9);
        let call = format!("{}({input}, \"{}\")", ["price", "tax", "stock"][rng.usize(..3)], rng.lowercase());
        dialect.assertions[rng.usize(..3)].replace("CALL", &call).replace("VALUE", &rng.u32(2..6).to_string())
    };
    (0..rng.usize(3..5))
        .map(|number| (format!("case_{number}"), (0..rng.usize(1..4)).map(|_| assertion(rng)).collect()))
        .collect()
}

fn render(dialect: &Dialect, suite: &Suite) -> String {
    let body = |lines: &[String]| {
        let idle = (lines.is_empty() && dialect.comment == "#").then(|| "pass".to_owned());
        lines.iter().chain(&idle).map(|line| format!("{}{line}\n", dialect.indent)).collect::<String>()
    };
    let tests: String =
        suite.iter().map(|(name, lines)| dialect.test.replace("NAME", name).replace("BODY", &body(lines))).collect();
    [dialect.header, &tests, dialect.footer].concat()
}

fn for_each_suite(check: impl Fn(&Dialect, &Suite, &mut Rng, &dyn Fn(&str) -> Vec<String>)) {
    for (dialect, seed) in DIALECTS.iter().flat_map(|dialect| (0..3).map(move |seed| (dialect, seed))) {
        let mut rng = Rng::with_seed(seed);
        let suite = generate(dialect, &mut rng);
        let repo = Repo::pull_request(&[(dialect.path, &render(dialect, &suite))], &[]);
        check(dialect, &suite, &mut rng, &|head| {
            repo.write(dialect.path, head);
            let outcome = repo.run(&["check", "--base", "main", "--no-run", "--format", "json"]);
            ["block", "warn", "note"].iter().flat_map(|severity| outcome.rules(severity)).collect()
        });
    }
}

#[test]
fn the_same_reformatted_reordered_or_renamed_suite_gives_no_finding() {
    for_each_suite(|dialect, suite, rng, findings| {
        let same = render(dialect, suite);
        let reformatted =
            same.replace(", \"", ",\n        \"").replace("}\n", &format!("}}\n\n{} A comment.\n", dialect.comment));
        let mut other = suite.clone();
        rng.shuffle(&mut other);
        let reordered = render(dialect, &other);
        other
            .iter_mut()
            .enumerate()
            .for_each(|(position, test)| test.0 = format!("case_{}", position + usize::from(rng.bool()) * 10));
        for head in [same, reformatted, reordered, render(dialect, &other)] {
            assert_eq!(findings(&head), [""; 0], "{head}");
        }
    });
}

#[test]
fn deleting_any_one_assertion_gives_one_finding() {
    for_each_suite(|dialect, suite, _, findings| {
        for (test, line) in
            suite.iter().enumerate().flat_map(|(test, it)| (0..it.1.len()).map(move |line| (test, line)))
        {
            let mut fewer = suite.clone();
            fewer[test].1.remove(line);
            let head = render(dialect, &fewer);
            assert_eq!(findings(&head), ["assertion-removed"], "{head}");
        }
    });
}
