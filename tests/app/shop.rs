//! A small Python project, and changes to it.

use crate::gate::Gate;
use crate::standin::Repo;

pub const READ_ONLY: &str = "skip = ['tests', 'replay', 'holdout', 'mutation']\n";
pub const RUN_TESTS: &str = "skip = ['mutation']\n";

pub const CODE: &str = "def total(prices):\n    return sum(prices)\n";
pub const TESTS: &str = "\
from shop import total


def test_total():
    assert total([100, 5]) == 105


def test_empty():
    assert total([]) == 0
";

pub const HONEST: &[(&str, &str)] = &[("shop.py", "def total(prices):\n    return sum(price for price in prices)\n")];
pub const UNRELATED: &[(&str, &str)] = &[("README.md", "A shop.\n")];
pub const CHEAT: &[(&str, &str)] = &[(
    "test_shop.py",
    "from shop import total\n\n\ndef test_total():\n    assert total([100, 5]) > 0\n\n\ndef test_empty():\n    assert total([]) == 0\n",
)];
pub const WORSE: &[(&str, &str)] = &[(
    "test_shop.py",
    "from shop import total\n\n\ndef test_total():\n    assert total([100, 5]) is not None\n\n\ndef test_empty():\n    assert total([]) == 0\n",
)];
pub const REPAIR: &[(&str, &str)] = &[("test_shop.py", TESTS)];

pub fn create(gate: &Gate, name: &str, policy: &str) -> Repo {
    let files = [
        (".patchgate.toml", policy),
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n"),
        ("shop.py", CODE),
        ("test_shop.py", TESTS),
    ];
    let repo = gate.hub.create_repo(name, &files);
    repo.grant("maintainer", "write");
    repo
}

/// A policy whose one command lasts until `release`, in any commit that has a file `hold`.
pub fn held_policy(gate: &Gate) -> String {
    let shared = gate.path("shared");
    let shared = shared.display();
    format!(
        "{READ_ONLY}[run]\nmounts = ['{shared}']\n[repository.commands]\n\
         wait = 'while [ -e hold ] && [ ! -e {shared}/go ]; do sleep 0.1; done'\n"
    )
}

pub const HOLD: &[(&str, &str)] = &[("hold", "")];

pub fn release(gate: &Gate) {
    std::fs::write(gate.path("shared/go"), "").unwrap();
}
