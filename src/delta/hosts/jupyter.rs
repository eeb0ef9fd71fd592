//! The code cells of a notebook in JSON, with their places in it: Jupyter's format, alone or within Synapse's.

use serde::Deserialize;
use serde_json::Value;

use super::notebook::{cell, language_named};
use super::{Cell, Language, code};
use crate::delta::text::Text;

#[derive(Deserialize)]
struct Notebook {
    cells: Option<Vec<Entry>>,
    #[serde(default)]
    metadata: Value,
    /// Synapse keeps the notebook here.
    properties: Option<Box<Notebook>>,
}

#[derive(Deserialize)]
struct Entry {
    cell_type: String,
    #[serde(default)]
    metadata: Value,
}

const LANGUAGE_KEYS: &[&str] = &[
    "/application~1vnd.databricks.v1+notebook/language",
    "/microsoft/language",
    "/vscode/languageId",
    "/language_info/name",
    "/kernelspec/language",
    "/language",
];

/// Absent if the file is not such a notebook.
pub fn cells(file: &Text) -> Option<Vec<Cell>> {
    let parse = |json: &str| serde_json::from_str::<Notebook>(json).ok();
    let outer = parse(file.as_str()).or_else(|| parse(&with_finite_numbers(file.as_str())))?;
    let (notebook, depth) = match outer.properties {
        Some(inner) if outer.cells.is_none() => (*inner, 2),
        _ => (outer, 1),
    };
    let language =
        |metadata: &Value| LANGUAGE_KEYS.iter().find_map(|key| language_named(metadata.pointer(key)?.as_str()?));
    let default = language(&notebook.metadata).unwrap_or(Language::Code(code::Language::Python));
    let entries =
        notebook.cells.as_ref()?.iter().zip(sources(file, depth)).filter(|(entry, _)| entry.cell_type == "code");
    Some(entries.filter_map(|(entry, source)| cell(&source, language(&entry.metadata).unwrap_or(default))).collect())
}

/// Python writes and reads these in JSON, so Jupyter opens a notebook that has them. Strings are read from the original.
fn with_finite_numbers(json: &str) -> String {
    json.replace("NaN", "0").replace("Infinity", "0")
}

/// Each cell's source. The JSON is known to be valid; it is scanned again only because serde gives no offsets.
fn sources(file: &Text, notebook_depth: usize) -> Vec<Text> {
    let cell_depth = notebook_depth + 2;
    let bytes = file.as_str().as_bytes();
    let (mut sources, mut depth, mut index) = (Vec::<Text>::new(), 0_usize, 0);
    let (mut in_cells, mut in_source, mut last_string) = (false, false, "");
    while index < bytes.len() {
        index += 1;
        match bytes[index - 1] {
            b'"' => {
                let start = index;
                while index < bytes.len() && bytes[index] != b'"' {
                    index += if bytes[index] == b'\\' { 2 } else { 1 };
                }
                last_string = file.get(start..index);
                if let Some(source) = sources.last_mut().filter(|_| in_source) {
                    source.append(&file.part(start..index).unescaped());
                }
                index += 1;
            }
            b':' if depth <= notebook_depth => in_cells = depth == notebook_depth && last_string == "cells",
            b':' if depth == cell_depth => in_source = in_cells && last_string == "source",
            b',' if depth == cell_depth => in_source = false,
            b'{' | b'[' => {
                depth += 1;
                sources.extend((in_cells && depth == cell_depth).then(Text::default));
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                in_source &= depth > cell_depth;
            }
            _ => {}
        }
    }
    sources
}
