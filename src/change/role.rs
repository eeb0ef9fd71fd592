//! What a file is for, judged by its path.

use super::path::{extension, file_name, folder, stem};
use crate::config::PathPolicy;
pub use crate::model::Role;

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "spec",
    "specs",
    "testdata",
    "test-data",
    "test_data",
    "__mocks__",
    "__fixtures__",
    "e2e",
    "cypress",
    "testFixtures",
    "integrationTest",
    "androidTest",
    "testutil",
    "testutils",
    "test-utils",
    "test_utils",
    "testhelpers",
    "integration_tests",
    "integration-tests",
    "unit_tests",
    "proptest-regressions",
];
const SNAPSHOT_FOLDERS: &[&str] = &["__snapshots__", "__image_snapshots__", "__file_snapshots__", "tap-snapshots"];
const SNAPSHOT_WORDS: &[&str] = &["snapshot", "golden", "expected", "baseline", "cassette", "approved"];
const SNAPSHOT_EXTENSIONS: &[&str] = &["snap", "ambr", "golden", "snapshot"];
const TEST_OUTPUT_EXTENSIONS: &[&str] = &["stderr", "stdout", "out", "want"];
const LOCK_FILES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "bun.lockb"];
const CONFIG_FILES: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "pytest.ini",
    "pytest.toml",
    "noxfile.py",
    "go.mod",
    "go.work",
    "pom.xml",
    "Makefile",
    "makefile",
    "GNUmakefile",
    "justfile",
    "Justfile",
    "Taskfile.yml",
    "Taskfile.yaml",
    "codecov.yml",
    "codecov.yaml",
    "Jenkinsfile",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "dbt_project.yml",
    "pnpm-workspace.yaml",
    "junit-platform.properties",
    "Pipfile",
    "gradle.properties",
    "Dockerfile",
    "tarpaulin.toml",
    "rust-toolchain.toml",
    "Gemfile",
    "nextest.toml",
];
const CONFIG_FOLDERS: &[&str] = &[".github", ".circleci", ".ci", ".cargo", ".config", ".mvn", ".buildkite", ".husky"];
const DOC_EXTENSIONS: &[&str] = &["md", "mdx", "rst", "adoc", "markdown"];
const DOC_STEMS: &[&str] = &[
    "README",
    "LICENSE",
    "LICENCE",
    "COPYING",
    "NOTICE",
    "AUTHORS",
    "CONTRIBUTORS",
    "CHANGELOG",
    "CHANGES",
    "HISTORY",
    "NEWS",
    "TODO",
];
const MEDIA_EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "gif", "svg", "ico", "webp", "pdf", "mp4", "woff", "woff2"];
const CODE_EXTENSIONS: &[&str] = &[
    "py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "rs", "go", "java", "kt", "scala", "groovy",
    "rb", "php", "cs", "fs", "swift", "c", "h", "cc", "cpp", "hpp", "m", "dart", "ex", "exs", "erl", "hs", "clj",
    "lua", "pl", "r", "jl", "zig", "sh", "bash", "bats", "vue", "svelte",
];

impl Role {
    /// `Mixed` takes the file's syntax, so it is never the answer here.
    pub fn of(path: &str, policy: &PathPolicy) -> Self {
        let chosen =
            [(&policy.snapshots, Self::Snapshot), (&policy.tests, Self::Test), (&policy.production, Self::Production)];
        chosen.into_iter().find(|(globs, _)| globs.matches(path)).map_or_else(|| by_convention(path), |(_, role)| role)
    }

    pub fn is_test_side(self) -> bool {
        matches!(self, Self::Test | Self::Snapshot)
    }
}

/// Whether the file is source code in any language, not only in one that patchgate reads.
pub fn is_code(path: &str) -> bool {
    CODE_EXTENSIONS.contains(&extension(path))
}

fn by_convention(path: &str) -> Role {
    let (name, extension) = (file_name(path), extension(path));
    let folders = || folder(path).split('/');
    let in_tests = in_test_folder(path);
    if is_snapshot(path, in_tests) {
        Role::Snapshot
    } else if has_test_name(path) {
        Role::Test
    } else if extension == "lock" || LOCK_FILES.contains(&name) || is_requirements(path) {
        Role::Dependencies
    } else if is_config(name) && !folders().any(|part| part == "testdata" || part.contains("fixture")) {
        Role::Config
    } else if DOC_STEMS.contains(&stem(path).to_uppercase().as_str()) && !is_code(path) {
        Role::Docs
    } else if in_tests && !(DOC_EXTENSIONS.contains(&extension) && folder(path).split('/').count() < 2) {
        Role::Test
    } else if DOC_EXTENSIONS.contains(&extension)
        || (!is_code(path) && matches!(folders().next(), Some("docs" | "doc")))
    {
        Role::Docs
    } else if folders().any(|part| CONFIG_FOLDERS.contains(&part)) || name.starts_with('.') {
        Role::Config
    } else if MEDIA_EXTENSIONS.contains(&extension) || (path.starts_with('.') && !is_code(path)) {
        Role::Other
    } else {
        Role::Production
    }
}

fn in_test_folder(path: &str) -> bool {
    // Below `src/main`, a folder named `test` or `spec` is a package of the product.
    let outer = path.split_once("src/main/").map_or(folder(path), |(outer, _)| outer);
    outer.split('/').any(|part| {
        TEST_FOLDERS.contains(&part) || part.ends_with("_tests__") || part.ends_with(".Tests") || part == "Tests"
    })
}

fn is_snapshot(path: &str, in_tests: bool) -> bool {
    let extension = extension(path);
    if SNAPSHOT_EXTENSIONS.contains(&extension) || folder(path).split('/').any(|part| SNAPSHOT_FOLDERS.contains(&part))
    {
        return true;
    }
    let lower = path.to_lowercase();
    let in_snapshots = folder(&lower).ends_with("-snapshots");
    let is_output =
        TEST_OUTPUT_EXTENSIONS.contains(&extension) || SNAPSHOT_WORDS.iter().any(|word| lower.contains(word));
    // A script that a program writes is recorded like any other output.
    let is_recorded_script =
        matches!(extension, "bash" | "sh" | "zsh" | "ps1") && file_name(folder(path)) == "snapshots";
    (!is_code(path) || is_recorded_script) && (in_snapshots || (in_tests && is_output))
}

fn has_test_name(path: &str) -> bool {
    let (name, stem) = (file_name(path), stem(path));
    let ends_with_any = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    match extension(path) {
        // Inside a package, `test.py` is as often a command or a test client.
        "py" if path == "test.py" => true,
        "py" => stem.starts_with("test_") || stem.ends_with("_test") || matches!(stem, "conftest" | "tests"),
        "go" => stem.ends_with("_test"),
        "rs" => matches!(stem, "tests" | "test") || ends_with_any(&["_tests", "_test"]),
        "java" | "kt" | "scala" | "groovy" | "cs" | "swift" | "php" => {
            !path.contains("src/main/") && ends_with_any(&["Test", "Tests", "IT", "Spec"])
        }
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
            let is_marked = |part| matches!(part, "test" | "spec" | "cy" | "test-d" | "e2e" | "e2e-spec" | "tst");
            let is_setup = matches!(stem, "jest" | "vitest") && name.contains(".setup.") || stem == "setupTests";
            name.split('.').skip(1).any(is_marked) || stem == "test" || ends_with_any(&["_test", "-test"]) || is_setup
        }
        "bats" => true,
        _ => is_code(path) && (stem.starts_with("test_") || ends_with_any(&["_test", "_spec", "_unittest"])),
    }
}

fn is_requirements(path: &str) -> bool {
    matches!(extension(path), "txt" | "in") && (path.contains("requirements") || stem(path) == "constraints")
}

fn is_config(name: &str) -> bool {
    CONFIG_FILES.contains(&name)
        || name.contains(".config.")
        || name.contains(".gradle")
        || name.ends_with(".mk")
        || name.starts_with("tsconfig")
        || name.starts_with("karma.conf")
        || name.starts_with("vitest.workspace")
        || name.starts_with(".mocharc")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conventions_give_each_path_its_role() {
        let expected = [
            ("src/cart.py", Role::Production),
            ("src/main/java/a/spec/LoadTest.java", Role::Production),
            ("data/rates.json", Role::Production),
            ("pkg/cart_test.go", Role::Test),
            ("web/cart.spec.tsx", Role::Test),
            ("tests/data/input.csv", Role::Test),
            ("tests/test_snapshot.py", Role::Test),
            ("test.py", Role::Test),
            ("src/shop/test.py", Role::Production),
            ("tests/snapshots/completion.bash", Role::Snapshot),
            ("src/snapshots/a__b.snap", Role::Snapshot),
            ("testdata/report.golden", Role::Snapshot),
            ("tests/expected/report.txt", Role::Snapshot),
            ("jest.config.js", Role::Config),
            (".github/workflows/ci.yml", Role::Config),
            ("Cargo.lock", Role::Dependencies),
            ("AUTHORS", Role::Docs),
            ("tests/README.md", Role::Docs),
        ];
        for (path, role) in expected {
            assert_eq!(Role::of(path, &PathPolicy::default()), role, "{path}");
        }
    }
}
