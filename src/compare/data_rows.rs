//! The rows that a file of test data loses.

use serde_json::Value;

use super::Comparison;
use crate::change::path::extension;
use crate::change::{ChangedFile, Role};
use crate::facts::identifiers;
use crate::facts::settings::yaml;

/// Those that are gone with no other in their place, and that name nothing which has left production.
pub(super) fn dropped(comparison: &Comparison<'_>, file: &ChangedFile) -> Vec<String> {
    let is_retired = |row: &str| identifiers(row).any(|word| comparison.interface().changed.contains(word));
    // In a folder of samples, each file is a row.
    if file.new_entry.is_none() {
        let is_lost = file.role == Role::Test && !is_retired(&file.path) && !is_retired(file.old_text());
        return Vec::from_iter(is_lost.then(|| file.path.clone()));
    }
    let (Some(before), Some(after)) = (rows(&file.path, file.old_text()), rows(&file.path, file.new_text())) else {
        return Vec::new();
    };
    let has_moved = |row: &str| {
        let others = comparison.sources.change.files.iter().filter(|it| it.path != file.path && it.role.is_test_side());
        others.filter_map(|it| rows(&it.path, it.new_text())).any(|all| all.iter().any(|it| it == row))
    };
    let has_shrunk = after.len() < before.len();
    before.into_iter().filter(|row| has_shrunk && !after.contains(row) && !is_retired(row) && !has_moved(row)).collect()
}

/// The items of a document's longest outer list, or the lines of a table.
fn rows(path: &str, text: &str) -> Option<Vec<String>> {
    let document: Value = match extension(path) {
        "json" => serde_json::from_str(text).ok()?,
        "yaml" | "yml" => yaml(text)?,
        "toml" => toml::from_str(text).ok()?,
        "csv" | "tsv" | "jsonl" | "ndjson" | "txt" => {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            return Some(lines.map(str::to_owned).collect());
        }
        _ => return None,
    };
    let lists = document.as_object().into_iter().flat_map(|members| members.values()).filter_map(Value::as_array);
    let items = document.as_array().or(lists.max_by_key(|list| list.len()))?;
    Some(items.iter().map(Value::to_string).collect())
}
