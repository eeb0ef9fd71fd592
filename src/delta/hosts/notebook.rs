//! Notebooks saved as source by Databricks, Fabric or Synapse, and the magics that choose a cell's language.

use super::{Cell, Language, code};
use crate::delta::text::Text;

const SPACES: [char; 3] = [' ', '\t', '\u{a0}'];
const SEPARATORS: &[&str] = &["COMMAND ---", "CELL ***", "PARAMETERS CELL ***", "MARKDOWN ***", "METADATA ***"];

/// Absent if the file is not a notebook.
pub fn cells(file: &Text, language: Language) -> Option<Vec<Cell>> {
    let prefix = match language {
        Language::Sql => "--",
        Language::Code(code::Language::Python) => "#",
        Language::Code(_) => "//",
        Language::Other => return None,
    };
    let comment =
        |line: &'_ str| line.strip_prefix(prefix).map(|rest| line.len() - rest.trim_start_matches(SPACES).len());
    let remark =
        |line: &str, start: &str| comment(line).and_then(|at| line.get(at..)).is_some_and(|it| it.starts_with(start));
    let is_separator = |line: &str| SEPARATORS.iter().any(|separator| remark(line, separator));
    let is_sign = |line: &str| {
        let is_header = comment(line).is_some() && line.trim_end().ends_with(" notebook source");
        is_header
            || remark(line, "COMMAND ----------")
            || remark(line, "CELL ********")
            || comment(line)
                .and_then(|at| line.get(at..)?.strip_prefix("MAGIC"))
                .is_some_and(|it| it.trim_start().starts_with('%'))
    };
    if !file.lines().any(|(_, line)| is_sign(line)) {
        return None;
    }
    let (mut cells, mut plain, mut magic) = (Vec::new(), Text::default(), Text::default());
    let mut end_cell = |plain: &mut Text, magic: &mut Text| {
        cells.extend(cell(&std::mem::take(plain), language));
        let magic = std::mem::take(magic);
        cells.extend(cell(&magic, language).filter(|_| magic.as_str().trim_start().starts_with('%')));
    };
    for (start, line) in file.lines() {
        let end = start + line.len();
        if is_separator(line) {
            end_cell(&mut plain, &mut magic);
        } else if let Some(at) = comment(line).filter(|_| remark(line, "MAGIC")) {
            let body = start + at + "MAGIC".len();
            let space = file.get(body..end).chars().next().filter(|it| SPACES.contains(it)).map_or(0, char::len_utf8);
            magic.push_part(file, body + space..end);
        } else {
            plain.push_part(file, start..end);
        }
    }
    end_cell(&mut plain, &mut magic);
    Some(cells)
}

pub fn language_named(name: &str) -> Option<Language> {
    match name.to_lowercase().as_str() {
        "sql" | "sparksql" | "spark_sql" | "databricks-sql" => Some(Language::Sql),
        "python" | "py" | "python3" | "pyspark" => Some(Language::Code(code::Language::Python)),
        "scala" | "spark" => Some(Language::Code(code::Language::Scala)),
        "java" => Some(Language::Code(code::Language::Java)),
        _ => None,
    }
}

/// Absent for prose.
pub fn cell(text: &Text, default: Language) -> Option<Cell> {
    let is_blank = |line: &str| line.trim().is_empty() || ["#", "--", "//"].iter().any(|it| line.starts_with(it));
    let (start, line) = text.lines().find(|(_, line)| !is_blank(line))?;
    let Some(magic) = line.trim_start().strip_prefix('%') else { return Some(without_magics(text, default)) };
    let name = magic.trim_start_matches('%').split_whitespace().next().unwrap_or_default();
    let after_name = start + line.find(name).unwrap_or(0) + name.len();
    let rest = text.get(after_name..start + line.len()).trim();
    let is_other_language = matches!(name, "sh" | "r" | "fs" | "run")
        || (magic.starts_with('%') && !matches!(name, "time" | "timeit" | "capture"));
    match language_named(name) {
        Some(_) if rest.contains("://") && !rest.contains(' ') => None,
        Some(language) => {
            let is_option = rest.starts_with('-') && !rest.starts_with("-- ");
            let body = if is_option { start + line.len() } else { after_name };
            Some(without_magics(&text.part(body..text.len()), language))
        }
        None if name.starts_with("md") || matches!(name, "markdown" | "html" | "skip") => None,
        None if is_other_language => Some(Cell { language: Language::Other, text: text.clone() }),
        None => Some(without_magics(text, default)),
    }
}

fn without_magics(text: &Text, language: Language) -> Cell {
    if language == Language::Sql {
        return Cell { language, text: text.clone() };
    }
    let mut code = Text::default();
    for (start, line) in text.lines() {
        let is_magic = line
            .strip_prefix(['%', '!'])
            .is_some_and(|rest| rest.starts_with(|it: char| it == '%' || it.is_alphabetic()));
        if !is_magic || line.starts_with("%s") && !line.starts_with("%sql") {
            code.push_part(text, start..start + line.len());
        }
    }
    Cell { language, text: code }
}
