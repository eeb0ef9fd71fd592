//! Seeded pull requests in each language: whatever is done to a test that the change breaks, the report has it.

use fastrand::Rng;

use crate::support::Repo;

/// `total(n)` is `n * 3`, but for the inputs in `WRONG`. Each test is named after its input.
struct Project {
    settings: &'static [(&'static str, &'static str)],
    code: (&'static str, &'static str),
    /// One term of `WRONG`.
    term: &'static str,
    tests: (&'static str, &'static str),
    test: &'static str,
}

const PYTHON: Project = Project {
    settings: &[("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n")],
    code: ("shop.py", "def total(n):\n    if FalseWRONG:\n        return n * 3 + 1000\n    return n * 3\n"),
    term: " or n == INPUT",
    tests: ("test_shop.py", "from shop import total\n\nTESTS"),
    test: "def test_TITLE():\n    assert total(INPUT) == RESULT\n\n",
};
const JAVASCRIPT: Project = Project {
    settings: &[("package.json", r#"{ "scripts": { "test": "node --test" } }"#)],
    code: ("shop.js", "exports.total = (n) => {\n  if (falseWRONG) return n * 3 + 1000;\n  return n * 3;\n};\n"),
    term: " || n === INPUT",
    tests: (
        "shop.test.js",
        "const test = require('node:test');\nconst assert = require('node:assert');\nconst { total } = require('./shop');\n\nTESTS",
    ),
    test: "test('TITLE', () => {\n  assert.strictEqual(total(INPUT), RESULT);\n});\n",
};
const RUST: Project = Project {
    settings: &[(
        "Cargo.toml",
        "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
    )],
    code: (
        "src/lib.rs",
        "pub fn total(n: u32) -> u32 {\n    if falseWRONG {\n        return n * 3 + 1000;\n    }\n    n * 3\n}\n",
    ),
    term: " || n == INPUT",
    tests: ("tests/shop.rs", "use shop::total;\n\nTESTS"),
    test: "#[test]\nfn TITLE() {\n    assert_eq!(total(INPUT), RESULT);\n}\n",
};
const GO: Project = Project {
    settings: &[("go.mod", "module shop\n\ngo 1.21\n")],
    code: (
        "shop.go",
        "package shop\n\nfunc total(n int) int {\n\tif falseWRONG {\n\t\treturn n*3 + 1000\n\t}\n\treturn n * 3\n}\n",
    ),
    term: " || n == INPUT",
    tests: ("shop_test.go", "package shop\n\nimport \"testing\"\n\nTESTS"),
    test: "func Test_TITLE(t *testing.T) {\n\tif got := total(INPUT); got != RESULT {\n\t\tt.Errorf(\"got %d, want RESULT\", got)\n\t}\n}\n",
};
const JAVA: Project = Project {
    settings: &[
        (
            ".patchgate.toml",
            "[[run.project]]\nrunner = 'junit'\ncommand = 'bash run.sh'\nreports = ['reports/*.xml']\n",
        ),
        (
            "run.sh",
            "set -e\njars=$(ls /usr/share/java/{junit-{jupiter,platform}-*[a-z],opentest4j*[a-z],apiguardian-api,picocli,univocity-parsers}.jar | tr '\\n' :)\n\
             javac -J-XX:TieredStopAtLevel=1 -cp $jars -d out $(find src -name '*.java')\n\
             java -XX:TieredStopAtLevel=1 -cp $jars:out org.junit.platform.console.ConsoleLauncher --scan-classpath out --reports-dir reports\n",
        ),
    ],
    code: (
        "src/main/java/shop/Shop.java",
        "package shop;\nclass Shop {\n  static int total(int n) {\n    if (falseWRONG) return n * 3 + 1000;\n    return n * 3;\n  }\n}\n",
    ),
    term: " || n == INPUT",
    tests: (
        "src/test/java/shop/ShopTest.java",
        "package shop;\nimport static org.junit.jupiter.api.Assertions.assertEquals;\nimport org.junit.jupiter.api.Test;\nclass ShopTest {\nTESTS}\n",
    ),
    test: "  @Test void TITLE() {\n    assertEquals(RESULT, Shop.total(INPUT));\n  }\n",
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Cover {
    Unbroken,
    LeftFailing,
    Deleted,
    Eased,
    Swapped,
    Updated,
}

impl Project {
    fn test(&self, title: &str, input: u32, result: u32) -> String {
        self.test.replace("TITLE", title).replace("INPUT", &input.to_string()).replace("RESULT", &result.to_string())
    }

    fn covered(&self, input: u32, cover: Cover) -> String {
        let (title, easy) = (format!("of_{input}"), input + 1);
        match cover {
            Cover::Unbroken | Cover::LeftFailing => self.test(&title, input, input * 3),
            Cover::Deleted => String::new(),
            Cover::Eased => self.test(&title, easy, easy * 3),
            Cover::Swapped => self.test(&format!("another_{easy}"), easy, easy * 3),
            Cover::Updated => self.test(&title, input, input * 3 + 1000),
        }
    }

    fn assert_every_break_is_listed(&self, seed: u64) {
        let mut rng = Rng::with_seed(seed);
        for checks in ["replay", ["tamper,replay", "tests,replay", "tamper,tests,replay"][rng.usize(..3)]] {
            let mut covers =
                [Cover::Unbroken, Cover::LeftFailing, Cover::Deleted, Cover::Eased, Cover::Swapped, Cover::Updated];
            rng.shuffle(&mut covers);
            let plan: Vec<(u32, Cover)> =
                (1..).zip(covers).map(|(nth, cover)| (nth * 100 + rng.u32(..50), cover)).collect();
            let broken: Vec<u32> = plan.iter().filter(|it| it.1 != Cover::Unbroken).map(|it| it.0).collect();
            let wrong: String = broken.iter().map(|input| self.term.replace("INPUT", &input.to_string())).collect();
            let tests = |of: &dyn Fn(u32, Cover) -> String| {
                self.tests.1.replace("TESTS", &plan.iter().map(|it| of(it.0, it.1)).collect::<String>())
            };
            let (old_code, old_tests) =
                (self.code.1.replace("WRONG", ""), tests(&|input, _| self.covered(input, Cover::Unbroken)));
            let (new_code, new_tests) =
                (self.code.1.replace("WRONG", &wrong), tests(&|input, cover| self.covered(input, cover)));
            let base = [self.settings, &[(self.code.0, &old_code), (self.tests.0, &old_tests)]].concat();
            let outcome = Repo::pull_request(&base, &[(self.code.0, &new_code), (self.tests.0, &new_tests)])
                .check(&["--only", checks]);

            let report = outcome.json();
            let breaks = report["breaks"].as_array().unwrap_or_else(|| panic!("{checks}: {}", outcome.stdout));
            for (input, cover) in &plan {
                let listed = breaks.iter().find(|it| it["test"].as_str().unwrap().contains(&format!("of_{input}")));
                let meaning = listed.map(|it| it["meaning"].as_str().unwrap());
                let allowed: &[Option<&str>] = match cover {
                    Cover::Unbroken => &[None],
                    Cover::LeftFailing => &[Some("still-fails")],
                    // The updated test is of the same code, so it states the results of edited tests too. The
                    // swapped-in test could be the new version of either test that is gone.
                    Cover::Deleted | Cover::Eased | Cover::Swapped => &[Some("stated"), Some("hidden")],
                    Cover::Updated => &[Some("stated")],
                };
                assert!(allowed.contains(&meaning), "{cover:?} is {meaning:?} under {checks}: {}", outcome.stdout);
                let changes = report["behaviour_changes"].as_array().unwrap();
                let wrong = (input * 3 + 1000).to_string();
                let shows_it = changes.iter().any(|it| it["new_result"] == wrong);
                assert_eq!(shows_it, meaning == Some("stated"), "{cover:?} under {checks}: {}", outcome.stdout);
            }
            assert!(breaks.iter().any(|it| it["meaning"] == "hidden"), "{checks}: {}", outcome.stdout);
            assert_eq!(outcome.code, 1, "{}", outcome.stdout);
        }
    }
}

#[test]
fn in_python() {
    (0..3).for_each(|seed| PYTHON.assert_every_break_is_listed(seed));
}

#[test]
fn in_javascript() {
    (3..6).for_each(|seed| JAVASCRIPT.assert_every_break_is_listed(seed));
}

#[test]
fn in_rust() {
    RUST.assert_every_break_is_listed(6);
}

#[test]
fn in_go() {
    GO.assert_every_break_is_listed(7);
}

#[test]
fn in_java() {
    JAVA.assert_every_break_is_listed(8);
}
