//! The tables that a change reaches, drawn from left to right by their distance from it.

use std::collections::HashMap;
use std::fmt::Write;

use super::escape;
use crate::model::lineage::LineageSection;
use crate::model::words::shortened;

const WIDTH: usize = 240;
const HEIGHT: usize = 32;
const COLUMN: usize = WIDTH + 70;
const ROW: usize = HEIGHT + 14;
const MAX_ROWS: usize = 40;
const MAX_NAME_CHARS: usize = 28;

pub fn render(lineage: &LineageSection) -> String {
    let columns = lineage.columns();
    let Some(rows) = columns.iter().map(|column| column.len().min(MAX_ROWS)).max() else { return String::new() };
    let (mut corners, mut boxes, mut edges) = (HashMap::new(), String::new(), String::new());
    for (distance, column) in columns.iter().enumerate() {
        for (row, &table) in column.iter().take(MAX_ROWS).enumerate() {
            let (x, y) = (distance * COLUMN + 2, row * ROW + 2);
            corners.insert(table, (x, y));
            let _ = write!(
                boxes,
                r#"<g class="{}" transform="translate({x} {y})"><title>{}</title><rect width="{WIDTH}" height="{HEIGHT}" rx="4"/><text x="10" y="21">{}</text></g>"#,
                if distance == 0 { "altered" } else { "reached" },
                escape(table),
                escape(&shortened(table, MAX_NAME_CHARS)),
            );
        }
    }
    for edge in lineage.edges() {
        let (Some(from), Some(to)) = (corners.get(edge.from.as_str()), corners.get(edge.to.as_str())) else { continue };
        let (x1, y1, y2) = (from.0 + WIDTH, from.1 + HEIGHT / 2, to.1 + HEIGHT / 2);
        // An edge that does not lead to the right curves back into its table's right side.
        let (x2, bend) = if to.0 > from.0 { (to.0, to.0 - 35) } else { (to.0 + WIDTH, to.0 + WIDTH + 35) };
        let _ = write!(
            edges,
            r#"<path class="edge" d="M{x1} {y1}C{} {y1} {bend} {y2} {x2} {y2}" marker-end="url(#tip)"/>"#,
            x1 + 35
        );
    }
    format!(
        r#"<div class="graph" tabindex="0" role="img" aria-label="The tables downstream of the change, as listed below"><svg width="{}" height="{}"><marker id="tip" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>{edges}{boxes}</svg></div>"#,
        columns.len() * COLUMN,
        rows * ROW,
    )
}
