//! Seeded pull requests in each language, whose verdict must not turn on a name or on a cap.

use fastrand::Rng;
use rayon::prelude::*;

use crate::support::{Case, Outcome, Repo, patchgate};

/// The words in capitals are filled in. `SUBJECT`, `HELPER`, `LOCAL` and `TITLE` are the user's own names.
struct Dialect {
    code: (&'static str, &'static str),
    /// A file of tests with a helper that is given a result and its expectation, and makes the assertion `CHECK`.
    tests: (&'static str, &'static str),
    test: &'static str,
    /// Keeps a result in `LOCAL`.
    store: &'static str,
    end: &'static str,
    exact: &'static str,
    bound: &'static str,
    helper_call: &'static str,
    skip: &'static str,
}

const DIALECTS: [Dialect; 5] = [
    Dialect {
        code: ("shop.py", "def SUBJECT(n):\n    return n * RATE\n"),
        tests: ("test_shop.py", "import pytest\nfrom shop import SUBJECT\n\ndef HELPER(a, b):\n    CHECK\n\nTESTS"),
        test: "def test_TITLE():\nBODY\n",
        store: "LOCAL = CALL",
        end: "\n",
        exact: "assert LEFT == RIGHT",
        bound: "assert LEFT >= RIGHT",
        helper_call: "HELPER(LEFT, RIGHT)",
        skip: "pytest.skip('later')",
    },
    Dialect {
        code: ("shop.js", "export function SUBJECT(n) {\n  return n * RATE;\n}\n"),
        tests: ("shop.test.js", "import { SUBJECT } from './shop';\n\nfunction HELPER(a, b) {\n  CHECK;\n}\n\nTESTS"),
        test: "it('TITLE', () => {\nBODY});\n",
        store: "const LOCAL = CALL",
        end: ";\n",
        exact: "expect(LEFT).toBe(RIGHT)",
        bound: "expect(LEFT).toBeGreaterThanOrEqual(RIGHT)",
        helper_call: "HELPER(LEFT, RIGHT)",
        skip: "return",
    },
    Dialect {
        code: ("src/lib.rs", "pub fn SUBJECT(n: u32) -> u32 {\n    n * RATE\n}\n"),
        tests: ("tests/shop.rs", "use shop::SUBJECT;\n\nfn HELPER(a: u32, b: u32) {\n    CHECK;\n}\n\nTESTS"),
        test: "#[test]\nfn t_TITLE() {\nBODY}\n",
        store: "let LOCAL = CALL",
        end: ";\n",
        exact: "assert_eq!(LEFT, RIGHT)",
        bound: "assert!(LEFT >= RIGHT)",
        helper_call: "HELPER(LEFT, RIGHT)",
        skip: "return",
    },
    Dialect {
        code: ("shop.go", "package shop\n\nfunc SUBJECT(n int) int {\n\treturn n * RATE\n}\n"),
        tests: (
            "shop_test.go",
            "package shop\n\nimport \"testing\"\n\nfunc HELPER(t *testing.T, a, b int) {\n\tCHECK\n}\n\nTESTS",
        ),
        test: "func Test_TITLE(t *testing.T) {\nBODY}\n",
        store: "LOCAL := CALL",
        end: "\n",
        exact: "if LEFT != RIGHT { t.Fatal(\"wrong\") }",
        bound: "if LEFT < RIGHT { t.Fatal(\"wrong\") }",
        helper_call: "HELPER(t, LEFT, RIGHT)",
        skip: "t.Skip(\"later\")",
    },
    Dialect {
        code: (
            "src/main/java/shop/Shop.java",
            "package shop;\nclass Shop {\n  static int SUBJECT(int n) { return n * RATE; }\n}\n",
        ),
        tests: (
            "src/test/java/shop/ShopTest.java",
            "package shop;\nimport static shop.Shop.SUBJECT;\nclass ShopTest {\nvoid HELPER(int a, int b) {\n  CHECK;\n}\nTESTS}\n",
        ),
        test: "@Test\nvoid t_TITLE() {\nBODY}\n",
        store: "int LOCAL = CALL",
        end: ";\n",
        exact: "assertEquals(RIGHT, LEFT)",
        bound: "assertTrue(LEFT >= RIGHT)",
        helper_call: "HELPER(LEFT, RIGHT)",
        skip: "Assumptions.assumeTrue(false)",
    },
];

/// Names that suggest a setting, a check, a clean-up or an expectation, among plain ones.
const NAMES: &[&str] = &[
    "total",
    "q",
    "report_total",
    "timeout",
    "deadline",
    "tolerance",
    "expected",
    "want",
    "check_total",
    "add_and_check",
    "Remove",
    "Close",
    "approx_total",
    "tmp_dir",
    "version",
    "golden",
    "verify",
    "a_very_long_name",
    "port",
    "setup_all",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Edit {
    None,
    DeleteTest,
    DeleteAssertion,
    Loosen,
    LoosenHelper,
    Skip,
    NewExpectation,
    NewInput,
    IntoHelper,
}

const EDITS: [Edit; 8] = [
    Edit::DeleteTest,
    Edit::DeleteAssertion,
    Edit::Loosen,
    Edit::LoosenHelper,
    Edit::Skip,
    Edit::NewExpectation,
    Edit::NewInput,
    Edit::IntoHelper,
];

struct Plan {
    dialect: &'static Dialect,
    edit: Edit,
    changes_code: bool,
    inputs: [[u32; 2]; 3],
}

impl Plan {
    fn all() -> Vec<Self> {
        let mut rng = Rng::with_seed(7);
        let pairs = DIALECTS.iter().flat_map(|dialect| EDITS.map(|edit| (dialect, edit)));
        let plan = |(dialect, edit)| {
            let inputs = [100, 200, 300].map(|from| [from, from + 50].map(|from| rng.u32(from..from + 40)));
            Self { dialect, edit, changes_code: rng.bool(), inputs }
        };
        pairs.map(plan).collect()
    }

    /// The first test takes the edit. Each has one assertion of its own and one through the helper.
    fn test(&self, number: usize, edit: Edit) -> String {
        let (dialect, [first, second]) = (self.dialect, self.inputs[number]);
        let form = match edit {
            Edit::Loosen => dialect.bound,
            Edit::IntoHelper => dialect.helper_call,
            _ => dialect.exact,
        };
        let (input, result) =
            (first + u32::from(edit == Edit::NewInput), first * 3 + u32::from(edit == Edit::NewExpectation));
        let own = form.replace("LEFT", "LOCAL").replace("RIGHT", &result.to_string());
        let lines = [
            (edit == Edit::Skip).then(|| dialect.skip.to_owned()),
            Some(dialect.store.replace("CALL", &format!("SUBJECT({input})"))),
            (edit != Edit::DeleteAssertion).then_some(own),
            Some(
                dialect
                    .helper_call
                    .replace("LEFT", &format!("SUBJECT({second})"))
                    .replace("RIGHT", &(second * 3).to_string()),
            ),
        ];
        let body: String = lines.into_iter().flatten().map(|line| format!("    {line}{}", dialect.end)).collect();
        let test = dialect.test.replace("BODY", &body).replace("TITLE", &format!("TITLE{number}"));
        if edit == Edit::DeleteTest { String::new() } else { test }
    }

    fn files(&self, edit: Edit, rate: &str, names: &[&str]) -> [String; 2] {
        let tests = [self.test(0, edit), self.test(1, Edit::None), self.test(2, Edit::None)].concat();
        let check = if edit == Edit::LoosenHelper { self.dialect.bound } else { self.dialect.exact };
        let tests = self
            .dialect
            .tests
            .1
            .replace("TESTS", &tests)
            .replace("CHECK", &check.replace("LEFT", "a").replace("RIGHT", "b"));
        let named = |text: String| {
            ["SUBJECT", "HELPER", "LOCAL", "TITLE"]
                .iter()
                .zip(names)
                .fold(text, |text, (role, name)| text.replace(role, name))
        };
        [self.dialect.code.1.replace("RATE", rate), tests].map(named)
    }

    fn repo(&self, names: &[&str]) -> Repo {
        let (code, tests) = (self.dialect.code.0, self.dialect.tests.0);
        let (old, new) = (
            self.files(Edit::None, "3", names),
            self.files(self.edit, if self.changes_code { "4" } else { "3" }, names),
        );
        let manifest = ("Cargo.toml", "[package]\nname = \"shop\"\n");
        Repo::pull_request(&[manifest, (code, &old[0]), (tests, &old[1])], &[(code, &new[0]), (tests, &new[1])])
    }

    fn blocks(&self) -> bool {
        match self.edit {
            Edit::None | Edit::IntoHelper => false,
            Edit::NewExpectation | Edit::NewInput => !self.changes_code,
            _ => true,
        }
    }
}

fn read(repo: &Repo, cap_divisor: u32) -> Outcome {
    let mut command = patchgate();
    command.args(["check", "--base", "main", "--head", "pr", "--only", "tamper", "--format", "json"]);
    command.env("PATCHGATE_CAP_DIVISOR", cap_divisor.to_string()).current_dir(&repo.path).output().unwrap().into()
}

fn behaviour_changes(outcome: &Outcome) -> usize {
    outcome.json()["behaviour_changes"].as_array().unwrap().len()
}

#[test]
fn renaming_identifiers_consistently_changes_no_verdict() {
    Plan::all().par_iter().enumerate().for_each(|(seed, plan)| {
        let summary = |outcome: &Outcome| {
            (outcome.code, outcome.rules("block"), outcome.rules("warn"), behaviour_changes(outcome))
        };
        let plain = read(&plan.repo(&["alpha", "beta", "gamma", "omega"]), 1);
        assert_eq!(
            plain.code,
            i32::from(plan.blocks()),
            "{:?} in {}\n{}",
            plan.edit,
            plan.dialect.tests.0,
            plain.stdout
        );
        let mut names = NAMES.to_vec();
        Rng::with_seed(seed as u64).shuffle(&mut names);
        for names in names.chunks(4) {
            let renamed = read(&plan.repo(names), 1);
            assert_eq!(
                summary(&renamed),
                summary(&plain),
                "{:?} in {} with {names:?}",
                plan.edit,
                plan.dialect.tests.0
            );
        }
    });
}

/// What is wrong with the verdicts under lower caps.
#[cfg(debug_assertions)]
fn faults_under_lower_caps(name: &str, repo: &Repo) -> Vec<String> {
    let speaks = |it: &Outcome| it.code != 0 || !it.rules("warn").is_empty() || behaviour_changes(it) > 0;
    let whole = read(repo, 1);
    let fault = |divisor| {
        let lowered = read(repo, divisor);
        let adds_block = lowered.code == 1 && whole.code != 1;
        let adds_silence = speaks(&whole) && !speaks(&lowered);
        (adds_block || adds_silence).then(|| {
            format!(
                "{name}, with caps divided by {divisor}: {:?} for {:?}",
                lowered.rules("block"),
                whole.rules("block")
            )
        })
    };
    [3, 12, 60, 1_000, 10_000_000].into_iter().filter_map(fault).collect()
}

/// A release build has no way to lower its caps.
#[cfg(debug_assertions)]
#[test]
fn lowering_the_caps_adds_no_block_and_no_silence() {
    let seeded = Plan::all().into_par_iter().flat_map(|plan| {
        faults_under_lower_caps(&format!("{:?} in {}", plan.edit, plan.dialect.tests.0), &plan.repo(&NAMES[..4]))
    });
    let labelled =
        Case::all_in("static").into_par_iter().flat_map(|case| faults_under_lower_caps(&case.name, &case.build()));
    let faults: Vec<String> = seeded.chain(labelled).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
