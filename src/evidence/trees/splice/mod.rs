//! Trees that take their production code from one side of a change and their tests from the other.

mod graft;
pub mod prune;
mod settings;

use super::layout::Layout;
use crate::change::path::{ancestors, extension, join};
use crate::change::{Change, is_code};
use crate::error::Result;

const PACKAGE_MANIFESTS: &[&str] = &["Cargo.toml", "go.mod", "package.json"];
/// Ways to skip that no runner has a switch for, each with what undoes it.
const SKIPS: &[(&str, &str, &str)] = &[
    ("py", "self.skipTest(", "str("),
    ("py", "skipIf(", "skipIf(False and "),
    ("py", "skipUnless(", "skipUnless(True or "),
    ("go", ".Skip(", ".Log("),
    ("go", ".Skipf(", ".Logf("),
    ("go", ".SkipNow(", ".Log("),
    ("java", "assumeTrue(", "assumeTrue(true || "),
    ("java", "assumeFalse(", "assumeFalse(false && "),
    ("js", ".skipIf(", ".skipIf(false && "),
    ("js", ".runIf(", ".runIf(true || "),
    ("js", "test.skip", "test"),
    ("js", "it.skip", "it"),
    ("js", "describe.skip", "describe"),
    ("js", "this.skip(", "String("),
    ("js", " t.skip(", " String("),
    ("js", " skip:", " skipped:"),
    ("js", "{skip:", "{skipped:"),
];

/// `code`, with the tests, support files and runner settings of `tests`, and none of its own.
pub fn splice<'r>(change: &Change, code: &Layout<'r>, tests: &Layout<'r>) -> Result<Layout<'r>> {
    let mut spliced = code.clone();
    for path in code.differences(tests) {
        let manifests = ancestors(&path).flat_map(|at| PACKAGE_MANIFESTS.iter().map(move |name| join(at, name)));
        let package = manifests.into_iter().find(|manifest| code.has(manifest) || tests.has(manifest));
        // Half of a package that only one side has would stop the rest from building.
        if package.is_some_and(|manifest| manifest.contains('/') && code.has(&manifest) != tests.has(&manifest)) {
            continue;
        }
        if change.role_of(&path).is_test_side() || settings::is_runner_file(&path) {
            spliced.take(tests, &path);
        } else if let Some(own) = code.text(&path) {
            let other = tests.text(&path);
            let mixed = match extension(&path) {
                "rs" => graft::graft(&own, other.as_deref()),
                _ => settings::mix(&path, &own, other.as_deref().unwrap_or_default()),
            };
            if let Some(mixed) = mixed.filter(|mixed| *mixed != own) {
                spliced.set(&path, mixed)?;
            }
        }
    }
    Ok(spliced)
}

/// Undoes the skips in the test-side code under `folder`, to learn what a silenced test would have said.
pub fn unskip(change: &Change, layout: &mut Layout<'_>, folder: &str) -> Result<()> {
    let is_test_code = |path: &&str| is_code(path) && change.role_of(path).is_test_side();
    for path in layout.paths_in(folder).filter(is_test_code).map(str::to_owned).collect::<Vec<_>>() {
        let Some(text) = layout.text(&path) else { continue };
        let is_javascript = crate::facts::Language::of(&path) == Some(crate::facts::Language::JavaScript);
        let kind = if is_javascript { "js" } else { extension(&path) };
        let undo = |text: String, (_, skip, undone): &(&str, &str, &str)| {
            let mut parts = text.split(skip);
            let first = parts.next().unwrap_or_default().to_owned();
            // `it.skip` is also how `it.skipIf` starts.
            parts.fold(first, |done, part| done + if part.starts_with("If(") { skip } else { undone } + part)
        };
        let undone = SKIPS.iter().filter(|(language, ..)| *language == kind).fold(text.clone(), undo);
        if undone != text {
            layout.set(&path, undone)?;
        }
    }
    Ok(())
}
