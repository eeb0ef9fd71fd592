//! Lineage that a tool exported: a dbt manifest, or rows of Unity Catalog's `table_lineage` as CSV or JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::delta::flow::{Flow, Naming, Table};
use crate::delta::merge::Code;
use crate::delta::write::{Mode, Write};

const COLUMNS: &str = "it needs the columns source_table_full_name and target_table_full_name";

#[derive(Deserialize)]
struct Manifest {
    nodes: BTreeMap<String, Node>,
    #[serde(default)]
    sources: BTreeMap<String, Node>,
}

#[derive(Deserialize)]
struct Node {
    name: String,
    resource_type: Option<String>,
    source_name: Option<String>,
    schema: Option<String>,
    alias: Option<String>,
    identifier: Option<String>,
    #[serde(default)]
    config: Value,
    #[serde(default)]
    depends_on: Dependencies,
}

#[derive(Default, Deserialize)]
struct Dependencies {
    #[serde(default)]
    nodes: Vec<String>,
}

/// Each edge as a write. The error says what is wrong with the file.
pub fn read(text: &str) -> Result<Vec<Write>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return edges(csv_rows(text)?);
    }
    if let Ok(manifest) = serde_json::from_str::<Manifest>(text) {
        return Ok(manifest.writes());
    }
    let mut rows = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let value = value.map_err(|error| format!("it is not valid JSON: {error}"))?;
        for row in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            let cell =
                |(key, value): (&String, &Value)| (key.to_lowercase(), value.as_str().unwrap_or_default().to_owned());
            rows.push(row.as_object().ok_or(COLUMNS)?.iter().map(cell).collect());
        }
    }
    edges(rows)
}

type Row = BTreeMap<String, String>;

fn csv_rows(text: &str) -> Result<Vec<Row>, String> {
    let is_header = |line: &str| ["source", "target"].iter().all(|word| line.to_lowercase().contains(word));
    let title: usize = text.split_inclusive('\n').take_while(|line| !is_header(line)).map(str::len).sum();
    let table = text.get(title..).filter(|table| !table.is_empty()).ok_or(COLUMNS)?;
    let header = table.lines().next().unwrap_or_default();
    let delimiter = [b'\t', b';', b'|'].into_iter().find(|&it| header.contains(char::from(it))).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(table.as_bytes());
    let describe = |error: csv::Error| format!("it is not valid CSV: {error}");
    let names: Vec<String> =
        reader.headers().map_err(describe)?.iter().map(|name| name.to_lowercase().replace(' ', "_")).collect();
    let row = |record: csv::StringRecord| {
        names.iter().cloned().zip(record.iter().chain(std::iter::repeat("")).map(str::to_owned)).collect()
    };
    reader.records().map(|record| record.map(row).map_err(describe)).collect()
}

fn edges(rows: Vec<Row>) -> Result<Vec<Write>, String> {
    let keys = |side: &str| ["_table_full_name", "_table", "", "_path"].map(|suffix| format!("{side}{suffix}"));
    let (sources, targets) = (keys("source"), keys("target"));
    let has = |keys: &[String]| rows.iter().any(|row| keys.iter().any(|key| row.contains_key(key)));
    if !(rows.is_empty() || (has(&sources) && has(&targets))) {
        return Err(COLUMNS.to_owned());
    }
    let table = |row: &Row, keys: &[String]| {
        let name =
            keys.iter().filter_map(|key| row.get(key)).find(|it| !it.is_empty() && !it.eq_ignore_ascii_case("null"))?;
        Some(if name.contains('/') { Table::at_path(name) } else { Table::named(name) })
    };
    Ok(rows.iter().filter_map(|row| Some(edge([table(row, &sources)?], table(row, &targets)?, false))).collect())
}

fn edge(sources: impl IntoIterator<Item = Table>, target: Table, is_ephemeral: bool) -> Write {
    let flow = Flow { reads: sources.into_iter().collect(), ..Flow::default() };
    Write { is_ephemeral, ..Write::new(target, Mode::Derive, flow, Code::default()) }
}

impl Node {
    fn table(&self) -> Table {
        let name = self.alias.as_ref().or(self.identifier.as_ref()).unwrap_or(&self.name);
        let naming = if self.source_name.is_some() { Naming::DbtSource } else { Naming::DbtModel };
        Table { parts: self.schema.iter().chain([name]).map(|part| part.to_lowercase()).collect(), naming }
    }
}

impl Manifest {
    fn writes(&self) -> Vec<Write> {
        let mut writes = Vec::new();
        for node in self
            .nodes
            .values()
            .filter(|it| it.resource_type.as_deref().is_none_or(|it| matches!(it, "model" | "snapshot")))
        {
            let parents = node.depends_on.nodes.iter().filter_map(|id| self.nodes.get(id).or(self.sources.get(id)));
            writes.push(edge(parents.map(Node::table), node.table(), node.config["materialized"] == "ephemeral"));
        }
        writes
    }
}
