//! What a repository's settings say about its SQL: the policy, `.sqlfluff` and dbt.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::dbt::{Dbt, Files, Model, PROJECT_FILE};
use super::dialect::{Dialect, Setting};
use super::document::Document;
use super::{is_host, may_matter};
use crate::change::Content;
use crate::change::path::{ancestors, join};
use crate::config::delta::DeltaPolicy;

const DEPENDENCY_FILES: &[&str] =
    &["requirements.txt", "pyproject.toml", "Pipfile", "setup.py", "build.sbt", "pom.xml"];
const FOREIGN_ENGINES: &[&str] = &[
    "snowflake",
    "oracle",
    "plsql",
    "sqlserver",
    "sql_server",
    "mssql",
    "tsql",
    "postgres",
    "postgresql",
    "bigquery",
    "redshift",
    "teradata",
    "db2",
    "trino",
    "athena",
    "duckdb",
    "mysql",
    "sqlite",
    "clickhouse",
];

pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Files that can be read and not listed.
pub struct Unlisted<'a>(pub ReadFile<'a>);

impl Files for Unlisted<'_> {
    fn text(&self, path: &str) -> Option<Rc<str>> {
        self.0(path).map(Rc::from)
    }

    fn list(&self, _: &str) -> Vec<(String, bool)> {
        Vec::new()
    }
}

/// The files under a folder.
pub struct OnDisk<'a>(pub &'a std::path::Path);

impl Files for OnDisk<'_> {
    fn text(&self, path: &str) -> Option<Rc<str>> {
        Content::decode(&std::fs::read(self.0.join(path)).ok()?).text().map(Rc::from)
    }

    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        let entries = std::fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        let describe =
            |it: std::fs::DirEntry| Some((join(folder, it.file_name().to_str()?), it.file_type().ok()?.is_dir()));
        let mut listed: Vec<_> = entries.filter_map(describe).collect();
        listed.sort();
        listed
    }
}

pub struct Project<'a> {
    pub dbt: Dbt<'a>,
    policy: &'a DeltaPolicy,
    forced: Option<Dialect>,
    read: ReadFile<'a>,
    /// What the tools' settings in each folder say.
    dialects: RefCell<HashMap<String, Option<Dialect>>>,
}

impl<'a> Project<'a> {
    /// `read` gives the settings that choose a dialect, and `files` the rest.
    pub fn new(policy: &'a DeltaPolicy, forced: Option<Dialect>, read: ReadFile<'a>, files: &'a dyn Files) -> Self {
        Self { dbt: Dbt::new(files), policy, forced, read, dialects: RefCell::default() }
    }

    pub fn leaves_out(&self, path: &str) -> bool {
        self.forced.is_none() && self.policy.other_paths.matches(path)
    }

    pub fn setting(&self, path: &str) -> Setting {
        let default = self.policy.dialect.map(Dialect::from);
        let by_glob = if self.policy.other_paths.matches(path) {
            Some(Dialect::Other)
        } else {
            self.policy.paths.matches(path).then(|| default.filter(|it| it.is_spark()).unwrap_or(Dialect::Delta))
        };
        let lower = path.to_lowercase();
        Setting {
            forced: self.forced.or(by_glob),
            of_tools: ancestors(path).find_map(|folder| self.dialect_in(folder)),
            is_in_foreign_folder: lower.split('/').any(is_named_for_engine),
            default,
        }
    }

    pub fn document(&self, path: &str, text: &str) -> Document {
        Document::read_model(path, text, &self.dbt.model(path).unwrap_or_else(|| Model::at(path)))
    }

    fn dialect_in(&self, folder: &str) -> Option<Dialect> {
        *self.dialects.borrow_mut().entry(folder.to_owned()).or_insert_with(|| self.inspect(folder))
    }

    fn inspect(&self, folder: &str) -> Option<Dialect> {
        let read = |name: &str| (self.read)(&join(folder, name));
        let linted = read(".sqlfluff").and_then(|text| value_of(&text, "dialect", '=').and_then(|name| engine(&name)));
        if read(PROJECT_FILE).is_none() {
            return linted;
        }
        let profiled = || engine(&value_of(&read("profiles.yml")?, "type", ':')?);
        let installed = || {
            let files = [folder, ""].into_iter().flat_map(|it| DEPENDENCY_FILES.iter().map(move |name| join(it, name)));
            files.filter_map(|path| (self.read)(&path)).find_map(|text| adapter(&text))
        };
        linted.or_else(profiled).or_else(installed)
    }
}

/// `oracle` and `oracle_sql` hold Oracle's code. `oracle_orders` may be a Spark job that loads from it.
fn is_named_for_engine(folder: &str) -> bool {
    let words: Vec<&str> =
        folder.split(['_', '-']).filter(|word| !["models", "macros", "sql", "scripts", "dbt"].contains(word)).collect();
    FOREIGN_ENGINES.contains(&folder) || matches!(words.as_slice(), [only] if FOREIGN_ENGINES.contains(only))
}

fn value_of(text: &str, key: &str, separator: char) -> Option<String> {
    let (_, value) = text.lines().filter_map(|line| line.split_once(separator)).find(|(name, _)| name.trim() == key)?;
    Some(value.split_whitespace().next()?.trim_matches(['"', '\'']).to_lowercase())
}

fn engine(name: &str) -> Option<Dialect> {
    match name {
        "databricks" => Some(Dialect::Databricks),
        "spark" | "sparksql" | "fabricspark" | "glue" => Some(Dialect::Delta),
        _ => (FOREIGN_ENGINES.contains(&name) || matches!(name, "fabric" | "synapse")).then_some(Dialect::Other),
    }
}

/// Absent if adapters for several kinds of engine are installed.
fn adapter(dependencies: &str) -> Option<Dialect> {
    let names =
        dependencies.split("dbt-").skip(1).filter_map(|rest| rest.split(|it: char| !it.is_alphanumeric()).next());
    let engines: Vec<Dialect> = names.filter_map(engine).collect();
    let first = *engines.first()?;
    engines.iter().all(|it| it.is_spark() == first.is_spark()).then_some(first)
}

/// The value for the policy's `dialect`, if the repository has Spark or Delta code.
pub fn detect_dialect(files: &[String], read: ReadFile<'_>) -> Option<&'static str> {
    let (policy, unlisted) = (DeltaPolicy::default(), Unlisted(read));
    let project = Project::new(&policy, None, read, &unlisted);
    let has_bundle =
        files.iter().any(|path| matches!(crate::change::path::file_name(path), "databricks.yml" | "databricks.yaml"));
    let mut found = None;
    for path in files.iter().filter(|path| is_host(path)) {
        let Some(text) = read(path).filter(|text| may_matter(path, text)) else { continue };
        let setting = project.setting(path);
        for write in project.document(path, &text).writes {
            match setting.dialect(write.clues) {
                Dialect::Databricks => return Some("databricks"),
                Dialect::Delta => found = Some("delta"),
                Dialect::Other | Dialect::Unknown => {}
            }
        }
    }
    if has_bundle { Some("databricks") } else { found }
}
