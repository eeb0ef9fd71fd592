//! The code cells of an `.ipynb` file, with their places in its JSON.

use serde::Deserialize;
use serde_json::Value;

use super::notebook::{cell, language_named};
use super::{Cell, Language, code};
use crate::delta::text::Text;

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Entry>,
    #[serde(default)]
    metadata: Value,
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

pub fn cells(file: &Text) -> Option<Vec<Cell>> {
    let notebook: Notebook = serde_json::from_str(file.as_str()).ok()?;
    let language =
        |metadata: &Value| LANGUAGE_KEYS.iter().find_map(|key| language_named(metadata.pointer(key)?.as_str()?));
    let default = language(&notebook.metadata).unwrap_or(Language::Code(code::Language::Python));
    let entries = notebook.cells.iter().zip(sources(file)).filter(|(entry, _)| entry.cell_type == "code");
    Some(entries.filter_map(|(entry, source)| cell(&source, language(&entry.metadata).unwrap_or(default))).collect())
}

/// Each cell's source. The JSON is known to be valid; it is scanned again only because serde gives no offsets.
fn sources(file: &Text) -> Vec<Text> {
    const CELL_DEPTH: usize = 3;
    let bytes = file.as_str().as_bytes();
    let (mut sources, mut depth, mut index) = (Vec::<Text>::new(), 0_usize, 0);
    let (mut in_cells, mut in_source, mut last_string) = (false, false, "");
    while let Some(&byte) = bytes.get(index) {
        index += 1;
        match byte {
            b'"' => {
                let start = index;
                while let Some(&byte) = bytes.get(index).filter(|&&byte| byte != b'"') {
                    index += if byte == b'\\' { 2 } else { 1 };
                }
                last_string = file.get(start..index);
                if let Some(source) = sources.last_mut().filter(|_| in_source) {
                    source.append(&file.part(start..index).unescaped());
                }
                index += 1;
            }
            b':' if depth == 1 => in_cells = last_string == "cells",
            b':' if depth == CELL_DEPTH => in_source = in_cells && last_string == "source",
            b',' if depth == CELL_DEPTH => in_source = false,
            b'{' | b'[' => {
                depth += 1;
                sources.extend((in_cells && depth == CELL_DEPTH).then(Text::default));
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                in_source &= depth > CELL_DEPTH;
            }
            _ => {}
        }
    }
    sources
}
