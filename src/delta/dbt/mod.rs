//! dbt projects: which files are models, and the settings, contracts and macros that apply to each.

mod model;
pub mod singular;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value as Json;

use super::flow::{Naming, Table};
pub use super::hosts::template::{ADAPTERS, macro_names};
use super::hosts::template::{Config, Macros, Value};
use crate::change::Tree;
use crate::change::path::{ancestors, extension, is_within, join, stem};

pub use model::{Draft, is_write_setting};

pub const PROJECT_FILE: &str = "dbt_project.yml";
/// A property file with none of these says nothing about how a model is written.
const SIGNS_OF_SETTINGS: &[&str] =
    &["materialized", "unique_key", "incremental_", "enforced", "constraints", "hook", "merge_", "matched_"];

/// Null for a file that is not plain YAML.
pub fn document(text: &str) -> Json {
    let parse = || {
        let mut document: yaml_serde::Value = crate::yaml::parse(text).ok()?;
        document.apply_merge().ok()?;
        serde_json::to_value(document).ok()
    };
    parse().unwrap_or_default()
}

/// The models and snapshots of a property file.
pub fn described_models(document: &Json) -> Vec<&Json> {
    ["models", "snapshots"].into_iter().filter_map(|key| document[key].as_array()).flatten().collect()
}

/// The NOT NULL and CHECK constraints of a model's properties, each as a condition.
fn constraints(model: &Json) -> Vec<String> {
    let columns = model["columns"].as_array().into_iter().flatten();
    let of = |owner: &Json| -> Vec<String> {
        let condition = |constraint: &Json| match constraint["type"].as_str()? {
            "not_null" if owner != model => Some(format!("{} IS NOT NULL", owner["name"].as_str()?)),
            "check" => constraint["expression"].as_str().map(str::to_owned),
            _ => None,
        };
        owner["constraints"].as_array().into_iter().flatten().filter_map(condition).collect()
    };
    columns.chain([model]).flat_map(of).collect()
}

/// One side of a change, or a folder on disk.
pub trait Files {
    fn text(&self, path: &str) -> Option<Rc<str>>;

    /// The path of each entry directly in the folder, and whether it is a folder.
    fn list(&self, folder: &str) -> Vec<(String, bool)>;
}

impl Files for Tree<'_> {
    fn text(&self, path: &str) -> Option<Rc<str>> {
        Tree::text(self, path)
    }

    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        Tree::list(self, folder).into_iter().map(|entry| (entry.path, entry.is_folder)).collect()
    }
}

/// What a model gets from outside its own file.
#[derive(Clone, Default)]
pub struct Model {
    pub table: Table,
    pub is_in_project: bool,
    pub is_snapshot: bool,
    pub config: Config,
    /// Those of its properties, which are its contract if one is enforced.
    pub columns: Vec<Rc<str>>,
    pub constraints: Vec<String>,
    pub macros: Option<Rc<Macros>>,
}

impl Model {
    /// For a file in no known project, which may still call `config`.
    pub fn at(path: &str) -> Self {
        Self { table: Table { parts: vec![stem(path).to_lowercase()], naming: Naming::DbtModel }, ..Self::default() }
    }

    /// Equal for models that are given the same settings and contract.
    pub fn settings(&self) -> Vec<String> {
        let config = self.config.iter().map(|(key, (_, value))| format!("{key}={}", value.spelled()));
        let contract = self.columns.iter().filter(|_| self.config.contains_key("contract"));
        config.chain(contract.map(|name| name.to_string())).chain(self.constraints.iter().cloned()).collect()
    }
}

pub struct Root {
    pub folder: String,
    settings: Json,
    macros: OnceCell<Rc<Macros>>,
}

impl Root {
    /// The folders that the project lists for a kind of file, such as `model` or `test`.
    fn folders(&self, kind: &str) -> Vec<String> {
        let listed = self.settings[format!("{kind}-paths")].as_array();
        let names = listed
            .map_or(vec![format!("{kind}s")], |all| all.iter().filter_map(Json::as_str).map(str::to_owned).collect());
        names.iter().map(|name| join(&self.folder, name)).collect()
    }

    pub fn holds(&self, kind: &str, path: &str) -> bool {
        self.folders(kind).iter().any(|folder| is_within(path, folder))
    }

    /// The folder `generic` holds macros, and `fixtures` the rows of unit tests.
    pub fn is_singular_test(&self, path: &str) -> bool {
        let is_in = |folder: &String| {
            is_within(path, folder) && !["generic", "fixtures"].iter().any(|it| is_within(path, &join(folder, it)))
        };
        extension(path) == "sql" && self.folders("test").iter().any(is_in)
    }

    /// From the project's file, where the settings of inner folders override those of outer ones.
    fn inherited(&self, kind: &str, path: &str) -> Option<Config> {
        let folder = self.folders(kind).into_iter().find(|folder| is_within(path, folder))?;
        let inner = crate::change::path::folder(path.get(folder.len()..)?.trim_start_matches('/'));
        let names = self.settings["name"].as_str().into_iter().chain(inner.split_terminator('/')).chain([stem(path)]);
        let (mut config, mut level) = (Config::new(), &self.settings[format!("{kind}s")]);
        apply(&mut config, level);
        for name in names {
            level = &level[name];
            apply(&mut config, level);
        }
        Some(config)
    }
}

fn apply(config: &mut Config, settings: &Json) {
    for (key, value) in settings.as_object().into_iter().flatten() {
        let key = key.trim_start_matches('+').replace('-', "_");
        if is_write_setting(&key) {
            model::set(config, key, 0, Value::of_json(value));
        }
    }
}

pub struct Dbt<'a> {
    files: &'a dyn Files,
    roots: RefCell<HashMap<String, Option<Rc<Root>>>>,
    properties: RefCell<HashMap<String, Rc<[Json]>>>,
}

impl<'a> Dbt<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, roots: RefCell::default(), properties: RefCell::default() }
    }

    /// The nearest project around the path.
    pub fn root(&self, path: &str) -> Option<Rc<Root>> {
        let open = |folder: &str| {
            let settings = document(&self.files.text(&join(folder, PROJECT_FILE))?);
            Some(Rc::new(Root { folder: folder.to_owned(), settings, macros: OnceCell::new() }))
        };
        let mut roots = self.roots.borrow_mut();
        ancestors(path).find_map(|folder| roots.entry(folder.to_owned()).or_insert_with(|| open(folder)).clone())
    }

    pub fn model(&self, path: &str) -> Option<Model> {
        let root = self.root(path).filter(|_| matches!(extension(path), "sql" | "py"))?;
        let (kind, mut config) =
            ["model", "snapshot"].into_iter().find_map(|it| Some((it, root.inherited(it, path)?)))?;
        let (mut columns, mut conditions) = (Vec::new(), Vec::new());
        for folder in ancestors(path).take_while(|folder| root.holds(kind, folder)) {
            let properties = self.properties(folder);
            let Some(own) = properties.iter().find(|model| model["name"] == stem(path)) else { continue };
            apply(&mut config, &own["config"]);
            conditions = constraints(own);
            let names = own["columns"].as_array().into_iter().flatten().filter_map(|column| column["name"].as_str());
            columns = names.map(|name| name.trim_matches('`').to_lowercase().into()).collect();
            break;
        }
        let macros = Some(root.macros.get_or_init(|| Rc::new(self.macros(&root))).clone());
        Some(Model {
            is_in_project: true,
            is_snapshot: kind == "snapshot",
            config,
            columns,
            constraints: conditions,
            macros,
            ..Model::at(path)
        })
    }

    /// The models and snapshots that the folder's property files describe.
    fn properties(&self, folder: &str) -> Rc<[Json]> {
        let read = || {
            let paths =
                self.files.list(folder).into_iter().filter(|(path, _)| matches!(extension(path), "yml" | "yaml"));
            let texts = paths.filter_map(|(path, _)| self.files.text(&path));
            let documents =
                texts.filter(|text| SIGNS_OF_SETTINGS.iter().any(|sign| text.contains(sign))).map(|it| document(&it));
            documents
                .flat_map(|document| described_models(&document).into_iter().cloned().collect::<Vec<_>>())
                .collect()
        };
        self.properties.borrow_mut().entry(folder.to_owned()).or_insert_with(read).clone()
    }

    fn macros(&self, root: &Root) -> Macros {
        let (mut texts, mut pending) = (Vec::new(), root.folders("macro"));
        while let Some(folder) = pending.pop() {
            for (path, is_folder) in self.files.list(&folder) {
                if is_folder {
                    pending.push(path);
                } else if extension(&path) == "sql" {
                    texts.extend(self.files.text(&path));
                }
            }
        }
        Macros::new(root.settings["name"].as_str().unwrap_or_default().to_owned(), texts)
    }
}
