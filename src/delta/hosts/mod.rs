//! The files that SQL lives in: scripts, templates, notebooks and source code.

mod code;
mod jupyter;
mod notebook;
mod template;

use super::dialect::Clues;
use super::document::Reader;
use super::flow::{Flow, Mode, Table, Write, digest};
use super::merge::Code;
use super::sql::{self, Standing};
use super::text::Text;
use crate::change::path::{extension, file_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    Sql,
    Code(code::Language),
}

struct Cell {
    language: Language,
    text: Text,
}

/// Lower-case words, one of which any code that reads or writes a table has.
const SIGNS: &[&str] = &[
    "spark",
    "deltatable",
    "deltalake",
    "_delta(",
    "merge into",
    "when matched",
    "when not matched",
    "whenmatched",
    "whennotmatched",
    "_matched_",
    "saveastable",
    "insertinto(",
    ".writeto(",
    ".writestream",
    "replacewhere",
    "insert overwrite",
    "import dlt",
    "dbt.ref",
    "dbt.source",
    "%sql",
    ".write.mode(",
    ".write.format(",
    "notebook source",
];

fn language_of(path: &str) -> Option<Language> {
    let name = file_name(path).to_lowercase();
    let name = [".j2", ".jinja", ".jinja2", ".tmpl"]
        .iter()
        .find_map(|it| name.strip_suffix(it))
        .filter(|it| it.ends_with(".sql"))
        .unwrap_or(&name);
    match extension(name) {
        "sql" | "hql" | "sparksql" | "dbsql" => Some(Language::Sql),
        "py" | "ipynb" => Some(Language::Code(code::Language::Python)),
        "scala" | "sc" => Some(Language::Code(code::Language::Scala)),
        "java" => Some(Language::Code(code::Language::Java)),
        _ => None,
    }
}

pub fn is_host(path: &str) -> bool {
    language_of(path).is_some()
}

/// A quick test that spares other source code from being parsed.
pub fn may_matter(path: &str, text: &str) -> bool {
    match language_of(path) {
        Some(Language::Code(_)) => {
            let lower = text.to_ascii_lowercase();
            SIGNS.iter().any(|sign| lower.contains(sign))
                || (lower.contains("merge") && lower.contains("matched") && lower.contains("using"))
        }
        other => other.is_some(),
    }
}

pub fn read(path: &str, text: &str, reader: &mut Reader) {
    let Some(language) = language_of(path) else { return };
    let file = Text::of_file(text);
    let cells = if extension(path).eq_ignore_ascii_case("ipynb") {
        jupyter::cells(&file).or_else(|| {
            reader.unread(0, Clues::default(), "the notebook is not valid JSON in Jupyter's format 4");
            Some(Vec::new())
        })
    } else {
        notebook::cells(&file, language)
    };
    let lower = text.to_ascii_lowercase();
    let is_on_databricks =
        ["databricks notebook source", "vnd.databricks", "dbutils."].iter().any(|it| lower.contains(it));
    let is_near_spark = is_on_databricks || (language != Language::Sql && lower.contains("spark"));
    let clues = Clues { is_on_databricks, is_near_spark, ..Clues::default() };
    // JupySQL and Fabric's warehouse notebooks send their SQL cells to other engines.
    let has_other_kernel =
        ["load_ext sql\n", "load_ext sql\\n", "load_ext sql\"", "sqldatawarehouse"].iter().any(|it| lower.contains(it));
    let is_sent_to_spark = cells.is_some() && !has_other_kernel;
    let is_near_spark = is_near_spark && !has_other_kernel;
    let mut program = code::Program::new(clues, &lower);
    for cell in cells.unwrap_or_else(|| vec![Cell { language, text: file }]) {
        match cell.language {
            Language::Sql => script(&cell.text, Clues { is_sent_to_spark, is_near_spark, ..clues }, reader),
            Language::Code(language) => program.run(language, &cell.text, reader),
        }
    }
    program.finish(reader);
}

fn script(text: &Text, clues: Clues, reader: &mut Reader) {
    let rendered = template::render(text, clues, reader);
    let (rows, clues) = sql::read(&rendered.text, clues, Standing::Script, reader);
    // A model whose whole body is a macro call has no query to read.
    let Some(mut rows) = rows.or_else(|| (!rendered.refs.is_empty()).then(|| sql::fragment(rendered.text.as_str())))
    else {
        return;
    };
    rows.reads.extend(rendered.refs);
    rows.meaning = digest("", [rows.meaning, rendered.settings]);
    let start = text.as_str().len() - text.as_str().trim_start().len();
    add_model(rows, Code::new("", text.host(start)), clues, rendered.is_ephemeral, reader);
}

/// Every rendering adds to the one model.
fn add_model(mut rows: Flow, code: Code, clues: Clues, is_ephemeral: bool, reader: &mut Reader) {
    if let Some(earlier) = &reader.document.model {
        rows.absorb(&earlier.flow);
        rows.meaning = digest("", [earlier.flow.meaning, rows.meaning]);
    }
    reader.document.model =
        Some(Write { clues, is_ephemeral, ..Write::new(Table::default(), Mode::Define, rows, code) });
}
