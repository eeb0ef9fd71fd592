//! What a repository's settings say about its SQL: the policy, `.sqlfluff` and dbt.

use std::cell::RefCell;
use std::collections::HashMap;

use super::dialect::{Dialect, Setting};
use super::document::Document;
use super::flow::{Naming, Table, Write};
use super::{is_host, may_matter};
use crate::change::path::{ancestors, is_within, join, stem};
use crate::config::delta::DeltaPolicy;

const DBT_PROJECT: &str = "dbt_project.yml";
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

#[derive(Clone, Default)]
struct Folder {
    dialect: Option<Dialect>,
    /// Present in the root of a dbt project.
    model_folders: Option<Vec<String>>,
}

pub struct Project<'a> {
    policy: &'a DeltaPolicy,
    forced: Option<Dialect>,
    read: ReadFile<'a>,
    folders: RefCell<HashMap<String, Folder>>,
}

impl<'a> Project<'a> {
    pub fn new(policy: &'a DeltaPolicy, forced: Option<Dialect>, read: ReadFile<'a>) -> Self {
        Self { policy, forced, read, folders: RefCell::default() }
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
            of_tools: ancestors(path).find_map(|folder| self.folder(folder).dialect),
            is_in_foreign_folder: lower.split('/').any(is_named_for_engine),
            default,
        }
    }

    /// The document's writes, with its query as one if the file is a dbt model.
    pub fn writes(&self, path: &str, document: &Document) -> Vec<Write> {
        let is_model = || {
            let mut folders = ancestors(path).filter_map(|folder| self.folder(folder).model_folders).flatten();
            folders.any(|folder| is_within(path, &folder))
        };
        let table = Table { parts: vec![stem(path).to_lowercase()], naming: Naming::DbtModel };
        let model = document.model.as_ref().filter(|_| is_model()).map(|model| Write { table, ..model.clone() });
        document.writes.iter().cloned().chain(model).collect()
    }

    fn folder(&self, folder: &str) -> Folder {
        self.folders.borrow_mut().entry(folder.to_owned()).or_insert_with(|| self.inspect(folder)).clone()
    }

    fn inspect(&self, folder: &str) -> Folder {
        let read = |name: &str| (self.read)(&join(folder, name));
        let linted = read(".sqlfluff").and_then(|text| value_of(&text, "dialect", '=').and_then(|name| engine(&name)));
        let Some(project) = read(DBT_PROJECT) else { return Folder { dialect: linted, model_folders: None } };
        let profiled = || engine(&value_of(&read("profiles.yml")?, "type", ':')?);
        let installed = || {
            let files = [folder, ""].into_iter().flat_map(|it| DEPENDENCY_FILES.iter().map(move |name| join(it, name)));
            files.filter_map(|path| (self.read)(&path)).find_map(|text| adapter(&text))
        };
        let settings: Option<yaml_serde::Value> = yaml_serde::from_str(&project).ok();
        let listed = |key: &str, default: &str| {
            let list = settings.as_ref().and_then(|it| it.get(key)?.as_sequence());
            let names = list.map_or(vec![default], |list| list.iter().filter_map(|it| it.as_str()).collect());
            names.into_iter().map(|name| join(folder, name)).collect::<Vec<_>>()
        };
        let model_folders = Some([listed("model-paths", "models"), listed("snapshot-paths", "snapshots")].concat());
        Folder { dialect: linted.or_else(profiled).or_else(installed), model_folders }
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
    let policy = DeltaPolicy::default();
    let project = Project::new(&policy, None, read);
    let has_bundle =
        files.iter().any(|path| matches!(crate::change::path::file_name(path), "databricks.yml" | "databricks.yaml"));
    let mut found = None;
    for path in files.iter().filter(|path| is_host(path)) {
        let Some(text) = read(path).filter(|text| may_matter(path, text)) else { continue };
        let setting = project.setting(path);
        for write in project.writes(path, &Document::read(path, &text)) {
            match setting.dialect(write.clues) {
                Dialect::Databricks => return Some("databricks"),
                Dialect::Delta => found = Some("delta"),
                Dialect::Other | Dialect::Unknown => {}
            }
        }
    }
    if has_bundle { Some("databricks") } else { found }
}
