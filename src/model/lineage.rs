//! The part of a report that shows which tables a change reaches.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::words::count;

/// GitHub draws larger graphs badly, or not at all.
const MAX_DRAWN_TABLES: usize = 40;
const MAX_DRAWN_EDGES: usize = 120;
const MAX_LISTED_TABLES: usize = 12;
const MAX_LABEL: usize = 80;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LineageSection {
    /// Present when the change alters a table that others are built from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Lineage {
    pub altered: Vec<AlteredTable>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AlteredTable {
    pub table: String,
    /// Where its changed writer is.
    pub path: String,
    pub line: Option<u32>,
    /// Every table that depends on what is altered in it, directly or not, nearest first.
    pub downstream: Vec<String>,
    /// For each of those, the way there from the altered column or rows.
    #[serde(default)]
    pub paths: Vec<String>,
}

/// `to` is built from `from`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    pub from: String,
    pub to: String,
}

impl AlteredTable {
    pub fn listing(&self) -> String {
        let names: Vec<&str> = self.downstream.iter().take(MAX_LISTED_TABLES).map(String::as_str).collect();
        let hidden = self.downstream.len() - names.len();
        names.join(", ") + &if hidden > 0 { format!(" and {hidden} more") } else { String::new() }
    }
}

impl LineageSection {
    fn altered(&self) -> &[AlteredTable] {
        self.lineage.as_ref().map_or(&[], |lineage| &lineage.altered)
    }

    pub fn edges(&self) -> &[Edge] {
        self.lineage.as_ref().map_or(&[], |lineage| &lineage.edges)
    }

    /// Plain lines for the text and Markdown reports.
    pub fn summary(&self) -> Vec<String> {
        let line =
            |it: &AlteredTable| format!("{} feeds {}: {}", it.table, count(it.downstream.len(), "table"), it.listing());
        self.altered().iter().map(line).collect()
    }

    /// The tables by their distance from the change, starting with the altered ones.
    pub fn columns(&self) -> Vec<Vec<&str>> {
        let mut readers: HashMap<&str, Vec<&str>> = HashMap::new();
        for edge in self.edges() {
            readers.entry(&edge.from).or_default().push(&edge.to);
        }
        let mut seen = BTreeSet::new();
        let mut columns = Vec::new();
        let mut column: Vec<&str> =
            self.altered().iter().map(|it| it.table.as_str()).filter(|it| seen.insert(*it)).collect();
        while !column.is_empty() {
            let next = column
                .iter()
                .filter_map(|table| readers.get(table))
                .flatten()
                .copied()
                .filter(|it| seen.insert(*it))
                .collect();
            columns.push(std::mem::replace(&mut column, next));
        }
        columns
    }

    /// The source of a Mermaid graph, with the altered tables drawn bold.
    pub fn mermaid(&self) -> Option<String> {
        let columns = self.columns();
        let (altered, all) = (columns.first()?.len(), columns.concat());
        let drawn = all.get(..all.len().min(MAX_DRAWN_TABLES))?;
        let mut graph = "flowchart LR\n".to_owned();
        for (index, table) in drawn.iter().enumerate() {
            let _ =
                writeln!(graph, "  t{index}[\"{}\"]{}", label(table), if index < altered { ":::altered" } else { "" });
        }
        let place = |table: &str| drawn.iter().position(|it| *it == table);
        for (from, to) in
            self.edges().iter().filter_map(|edge| place(&edge.from).zip(place(&edge.to))).take(MAX_DRAWN_EDGES)
        {
            let _ = writeln!(graph, "  t{from} --> t{to}");
        }
        if all.len() > drawn.len() {
            let _ = writeln!(graph, "  more[\"and {} more\"]", all.len() - drawn.len());
        }
        Some(graph + "  classDef altered stroke-width:3px,font-weight:bold")
    }
}

/// A name comes from the pull request, so all but plain characters are written as Mermaid's entity codes.
fn label(table: &str) -> String {
    let spell = |it: char| {
        if it.is_alphanumeric() || "._/-".contains(it) { it.to_string() } else { format!("#{};", u32::from(it)) }
    };
    table.chars().take(MAX_LABEL).map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section(edges: &[(&str, &str)]) -> LineageSection {
        let downstream = edges.iter().map(|edge| edge.1.to_owned()).collect();
        let altered =
            vec![AlteredTable { table: "a".into(), path: "a.sql".into(), line: None, downstream, paths: Vec::new() }];
        let edges = edges.iter().map(|&(from, to)| Edge { from: from.into(), to: to.into() }).collect();
        LineageSection { lineage: Some(Lineage { altered, edges }) }
    }

    #[test]
    fn columns_follow_distance_and_survive_a_cycle() {
        assert_eq!(
            section(&[("a", "b"), ("b", "c"), ("c", "b"), ("a", "d")]).columns(),
            [&["a"][..], &["b", "d"], &["c"]]
        );
    }

    #[test]
    fn a_name_cannot_leave_its_label() {
        let graph = section(&[("a", "x\"]\n```<b>")]).mermaid().unwrap();
        assert!(graph.contains("t1[\"x#34;#93;#10;#96;#96;#96;#60;b#62;\"]\n  t0 --> t1\n"), "{graph}");
        assert_eq!(LineageSection::default().mermaid(), None);
    }
}
