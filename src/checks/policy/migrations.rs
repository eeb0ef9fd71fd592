//! Database migrations: new ones, and edits to those that may already have run.

use super::{Edit, about_file, at_first_hunk, is_test_data};
use crate::change::path::{extension, file_name, folder};
use crate::change::{FileStatus, Side, is_code};
use crate::checks::Context;
use crate::model::{Rule, Suspicion};

const FOLDERS: &[&str] = &["migrations", "migration", "migrate", "alembic", "changelog", "evolutions"];

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let suspicion = |Edit { file, .. }: &Edit<'_>| {
        let path = file.path_on(Side::Old).unwrap_or(&file.path);
        if !is_migration(path) || file.role.is_test_side() || is_test_data(file) {
            return None;
        }
        let verb = match file.status() {
            FileStatus::Added => return Some(about_file(Rule::MigrationAdded, file, "a migration is added")),
            FileStatus::Deleted => "removed",
            _ if statements(file.old_text()) != statements(file.new_text()) => "edited",
            _ if file_name(path) != file_name(&file.path) => "renamed",
            _ => return None,
        };
        Some(at_first_hunk(about_file(Rule::MigrationEdited, file, format!("an existing migration is {verb}")), file))
    };
    edits.iter().filter_map(suspicion).collect()
}

/// A numbered step, as opposed to the code that runs the steps.
fn is_migration(path: &str) -> bool {
    let name = file_name(path);
    let is_numbered = |name: &str| name.trim_start_matches(['V', 'm']).starts_with(|it: char| it.is_ascii_digit());
    if extension(path) == "sql" && name.starts_with('V') && name.contains("__") && is_numbered(name) {
        return true;
    }
    let is_script = is_code(path) || matches!(extension(path), "sql" | "xml" | "cql");
    let parent = file_name(folder(path));
    is_script
        && folder(path).split('/').any(|part| FOLDERS.iter().any(|name| part.eq_ignore_ascii_case(name)))
        && (is_numbered(name) || is_numbered(parent) || (parent == "versions" && name != "__init__.py"))
}

/// The text without what a formatter or a comment changes.
fn statements(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !["--", "#", "//"].iter().any(|it| line.starts_with(it)));
    let characters = lines.flat_map(str::chars).filter(|it| !it.is_whitespace());
    let code: String = characters.map(|it| if it == '\'' { '"' } else { it }).collect();
    code.replace(",)", ")").replace(",]", "]").replace(",}", "}")
}
