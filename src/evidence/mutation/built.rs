//! Bundles and other files that a build makes, and that are committed. Their mutants belong in their source.

use serde_json::Value;

use crate::change::path::{ancestors, file_name, folder, join};
use crate::change::{Change, ChangedFile, Side, Tree};
use crate::facts::Language;

/// Leaves out the built files. One that changes with no source of its kind was edited by hand, and stays.
pub fn sources_among<'f>(change: &Change, files: &'f [ChangedFile]) -> Vec<&'f ChangedFile> {
    // The base tells, so that a change cannot exempt its own code.
    let base = change.tree(Side::Old);
    let is_script = |file: &ChangedFile| Language::of(&file.path) == Some(Language::JavaScript);
    let is_output = |file: &ChangedFile| is_script(file) && is_built(&base, &file.path);
    let has_source = files.iter().any(|file| is_script(file) && !is_output(file));
    files.iter().filter(|file| !(has_source && is_output(file))).collect()
}

fn is_built(base: &Tree<'_>, path: &str) -> bool {
    has_source_map(base, path) || ancestors(path).any(|at| is_output_folder(base, at))
}

fn has_source_map(base: &Tree<'_>, path: &str) -> bool {
    let names_map = |text: &str| text.lines().any(|line| line.starts_with("//# sourceMappingURL="));
    base.has(&format!("{path}.map")) || base.content(path).text().is_some_and(names_map)
}

/// Bundlers write to `dist` beside the manifest unless they are told otherwise.
fn is_output_folder(base: &Tree<'_>, at: &str) -> bool {
    let has_scripts = |text: &str| serde_json::from_str::<Value>(text).is_ok_and(|it| it["scripts"].is_object());
    let is_in_package = || base.content(&join(folder(at), "package.json")).text().is_some_and(has_scripts);
    file_name(at) == "dist" && base.has(at) && is_in_package()
}
