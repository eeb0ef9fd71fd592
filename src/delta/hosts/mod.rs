//! The files that SQL lives in: scripts, templates, notebooks and source code.

mod code;
mod jupyter;
mod notebook;
pub mod outline;
pub mod template;

use std::sync::LazyLock;

use regex::Regex;

use super::dbt::Model;
use super::dialect::Clues;
use super::document::Reader;
use super::sql::{self, Standing};
use super::text::Text;
use crate::change::path::{extension, file_name, folder};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    Sql,
    Code(code::Language),
    /// One that is not read, such as R or a shell.
    Other,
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
    "from dlt ",
    "@dlt.",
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

/// By its path alone. Synapse saves its notebooks as `notebook/<name>.json`.
pub fn is_host(path: &str) -> bool {
    language_of(path).is_some()
        || (extension(path).eq_ignore_ascii_case("json") && folder(path).to_lowercase().contains("notebook"))
}

/// Whether the file is meant to be a notebook in JSON, even a broken one.
pub fn is_notebook(path: &str, text: &str) -> bool {
    let has_cells = || text.contains("\"cell_type\"") && text.contains("\"cells\"") && text.contains("\"nbformat\"");
    extension(path).eq_ignore_ascii_case("ipynb") || (extension(path).eq_ignore_ascii_case("json") && has_cells())
}

fn has_signs_of_tables(text: &str) -> bool {
    static ANY_SIGN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let signs: Vec<String> = SIGNS.iter().map(|sign| regex::escape(sign)).collect();
        Regex::new(&format!(r"(?i-u){}|merge(\s|\\[nr])+(into|with)", signs.join("|"))).ok()
    });
    ANY_SIGN.as_ref().is_none_or(|pattern| pattern.is_match(text))
}

/// A quick test that spares other source code from being parsed.
pub fn may_matter(path: &str, text: &str) -> bool {
    match language_of(path) {
        _ if text.trim().is_empty() => false,
        _ if is_notebook(path, text) => true,
        Some(Language::Code(_)) => has_signs_of_tables(text),
        other => other.is_some(),
    }
}

/// Where a file of a kind that is not read holds a whole MERGE, and what that shows of its engine.
pub fn merge_in_other_file(text: &str) -> Option<(usize, Clues)> {
    static STATEMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let space = r"(?:\s|\\[nrt])+";
        let clause = format!("when{space}(?:not{space})?matched[^;]*?then{space}(?:update|insert|delete)");
        Regex::new(&format!("(?i)merge{space}(?:into|with{space}schema){space}[^;]*?using[^;]*?{clause}")).ok()
    });
    let found = STATEMENT.as_ref()?.find(text)?;
    Some((found.start(), Clues::default().with_markers(found.as_str(), &sql::lexer::tokens(found.as_str()))))
}

/// Absent for a file that is not a notebook.
fn cells_of(path: &str, text: &str) -> Option<Vec<Cell>> {
    let file = Text::of_file(text);
    if is_notebook(path, text) { jupyter::cells(&file) } else { notebook::cells(&file, language_of(path)?) }
}

/// Whether an SQL cell only shows rows, and so changes neither a table nor the session.
fn is_inert(cell: &str) -> bool {
    static VERB: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let verbs = "insert|merge|create|replace|update|delete|truncate|drop|alter|use|set|copy|vacuum|into|execute";
        Regex::new(&format!(r"(?i-u)\b(?:{verbs})\b")).ok()
    });
    VERB.as_ref().is_some_and(|verb| !verb.is_match(cell))
}

/// A file, split and parsed once for all its renderings.
pub struct Host {
    cells: Vec<(Cell, Option<code::Parsed>)>,
    /// For its SQL cells, and for its code.
    clues: (Clues, Clues),
    drivers: code::Drivers,
}

impl Host {
    pub fn open(path: &str, text: &str, reader: &mut Reader) -> Option<Self> {
        let is_json = is_notebook(path, text);
        let language = language_of(path).or(is_json.then_some(Language::Other)).filter(|_| !text.trim().is_empty())?;
        let mut cells = cells_of(path, text);
        cells
            .iter_mut()
            .for_each(|cells| cells.retain(|it| it.language != Language::Sql || !is_inert(it.text.as_str())));
        if is_json && cells.is_none() {
            reader.unread(0, Clues::default(), "the notebook is not valid JSON in Jupyter's format 4");
            return None;
        }
        let lower = text.to_ascii_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let is_on_databricks = says(&["databricks notebook source", "vnd.databricks", "dbutils."]);
        let is_near_spark = is_on_databricks || (language != Language::Sql && says(&["spark"]));
        let clues = Clues { is_on_databricks, is_near_spark, ..Clues::default() };
        // JupySQL, Fabric's warehouse notebooks and SQL Server's kernel send their SQL cells to other engines.
        let is_sent_to_spark = cells.is_some()
            && !says(&[
                "load_ext sql\n",
                "load_ext sql\\n",
                "load_ext sql\"",
                "sqldatawarehouse",
                "\"azdata_cell_guid\"",
            ]);
        let for_sql =
            Clues { is_sent_to_spark, is_near_spark: is_near_spark && (is_sent_to_spark || cells.is_none()), ..clues };
        let has_tables = !is_json
            || has_signs_of_tables(text)
            || cells.iter().flatten().any(|it| has_signs_of_tables(it.text.as_str()));
        let parse = |cell: Cell| match cell.language {
            Language::Code(language) if has_tables => {
                let parsed = code::parse(language, &cell.text, clues, reader);
                (cell, parsed)
            }
            _ => (cell, None),
        };
        let cells = cells
            .unwrap_or_else(|| vec![Cell { language, text: Text::of_file(text) }])
            .into_iter()
            .map(parse)
            .collect();
        Some(Self { cells, clues: (for_sql, clues), drivers: code::Drivers::imported_by(&lower) })
    }

    pub fn read(&self, model: &Model, reader: &mut Reader) {
        let mut program = code::Program::new(self.clues.1, self.drivers);
        for (cell, parsed) in &self.cells {
            match (cell.language, parsed) {
                (Language::Sql, _) => script(&cell.text, model, self.clues.0, reader),
                (Language::Other, _) => reader.sight_merges(&cell.text, self.clues.1),
                (Language::Code(_), parsed) => parsed.iter().for_each(|parsed| program.run(parsed, reader)),
            }
        }
        program.finish(reader);
    }
}

fn script(text: &Text, model: &Model, clues: Clues, reader: &mut Reader) {
    let scope = template::Scope { this: model.is_in_project.then_some(&model.table), macros: model.macros.as_deref() };
    let rendered = template::render(text, scope, clues, reader);
    let (rows, clues) = sql::read(&rendered.text, clues, Standing::Script, reader);
    // A model whose whole body is a call to a package's macro has no query to read.
    let is_model = !rendered.refs.is_empty() || !rendered.config.is_empty();
    let Some(mut rows) = rows.or_else(|| is_model.then(|| sql::fragment(rendered.text.as_str()))) else { return };
    rows.reads.extend(rendered.refs);
    rows.restrict(rendered.unknowns);
    let start = text.as_str().len() - text.as_str().trim_start().len();
    reader.add_query(rows, rendered.config, text.host(start), clues);
}
