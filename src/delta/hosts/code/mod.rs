//! Source code that builds SQL, DataFrames and MERGE builders. It is followed statement by statement, and never run.

mod builder;
mod calls;
mod columns;
mod evaluate;
mod frames;
mod pipelines;
mod strings;
mod syntax;
mod value;
mod writers;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use super::template;
use crate::delta::MAX_CODE_BYTES;
use crate::delta::dialect::Clues;
use crate::delta::document::{Limit, Reader};
use crate::delta::flow::{Flow, is_constant};
use crate::delta::sql::{self, Standing};
use crate::delta::text::{Text, mentions};
use syntax::{Function, Lowering, Node};
use value::{Machine, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Scala,
    Java,
}

const FOREIGN_DRIVERS: &[&str] = &[
    "pyodbc",
    "pymssql",
    "psycopg",
    "asyncpg",
    "oracledb",
    "cx_oracle",
    "snowflake",
    "bigquery",
    "duckdb",
    "java.sql",
    "redshift",
    "teradata",
    "trino",
    "jdbctemplate",
    "mssql",
];
const SPARK_DRIVERS: &[&str] =
    &["databricks.sql", "databricks import sql", "databricks.sdk", "databrickssql", "pyhive"];
const FIRST_WORDS: &[&str] = &["merge", "with", "insert", "create", "--", "/*"];

/// The database clients that a file imports.
#[derive(Clone, Copy)]
pub struct Drivers {
    has_foreign: bool,
    has_spark: bool,
}

impl Drivers {
    /// `lower` is the whole file in lower case.
    pub fn imported_by(lower: &str) -> Self {
        let imports: String = lower.lines().filter(|line| line.contains("import ")).collect();
        let has = |drivers: &[&str]| drivers.iter().any(|driver| imports.contains(driver));
        Self { has_foreign: has(FOREIGN_DRIVERS), has_spark: has(SPARK_DRIVERS) || lower.contains("databricks://") }
    }

    fn are_only_foreign(self) -> bool {
        self.has_foreign && !self.has_spark
    }
}

/// The code of one file or cell.
pub struct Parsed {
    language: Language,
    node: Node,
    used_names: HashSet<String>,
}

/// Absent if it is past a limit.
pub fn parse(language: Language, source: &Text, clues: Clues, reader: &mut Reader) -> Option<Parsed> {
    if source.len() > MAX_CODE_BYTES {
        reader.exceed(Limit::Code, source.host(0));
        return None;
    }
    let Some(tree) = syntax_tree(language, source.as_str()) else {
        reader.exceed(Limit::Work, source.host(0));
        return None;
    };
    if let Some(at) = broken_merge(tree.root_node(), source) {
        reader.unread(source.host(at), clues, "the code around a MERGE has syntax that patchgate cannot read");
    }
    let mut used_names = HashSet::new();
    let mut lowering = Lowering { language, source, used: &mut used_names, depth: 0, too_deep_at: None };
    let node = lowering.lower(tree.root_node());
    if let Some(at) = lowering.too_deep_at {
        reader.exceed(Limit::Depth, at);
        return None;
    }
    Some(Parsed { language, node, used_names })
}

/// One file, or all the code cells of one notebook.
pub struct Program {
    language: Language,
    clues: Clues,
    drivers: Drivers,
    machine: Machine,
    /// The module's variables, then those of each call under way.
    frames: Vec<Frame>,
    functions: HashMap<String, Rc<Function>>,
    /// The settings of a dbt Python model.
    config: template::Config,
    used_names: HashSet<String>,
    /// The functions that have been followed, by their place.
    followed: HashSet<usize>,
    builders: BTreeMap<usize, builder::Builder>,
    /// Strings that start like a statement, by where they start.
    candidates: BTreeMap<usize, Rc<Text>>,
    depth: usize,
}

#[derive(Default)]
struct Frame {
    variables: HashMap<String, Value>,
    defined: Vec<Rc<Function>>,
    returned: Option<Value>,
    function_at: Option<usize>,
}

impl Program {
    pub fn new(clues: Clues, drivers: Drivers) -> Self {
        Self {
            language: Language::Python,
            clues: Clues { is_on_databricks: clues.is_on_databricks || drivers.has_spark, ..clues },
            drivers,
            machine: Machine::default(),
            frames: vec![Frame::default()],
            functions: HashMap::new(),
            config: template::Config::new(),
            used_names: HashSet::new(),
            followed: HashSet::new(),
            builders: BTreeMap::new(),
            candidates: BTreeMap::new(),
            depth: 0,
        }
    }

    pub fn run(&mut self, parsed: &Parsed, reader: &mut Reader) {
        self.language = parsed.language;
        self.used_names.extend(parsed.used_names.iter().cloned());
        let last = self.evaluate(&parsed.node, reader);
        self.discard(&last);
    }

    pub fn finish(mut self, reader: &mut Reader) {
        self.follow_definitions(reader);
        self.report_builders(reader);
        for (name, value) in self.frames.iter().flat_map(|frame| &frame.variables).filter(|(name, _)| is_constant(name))
        {
            let value = value.as_str().filter(|value| !value.contains(char::is_whitespace));
            reader.document.constants.extend(value.map(|value| (name.clone(), value.to_owned())));
        }
        let clues = self.clues_of_loose_strings();
        for text in std::mem::take(&mut self.candidates).into_values() {
            self.send(&text, clues, Standing::Candidate, reader);
        }
        if self.machine.is_exhausted() {
            reader.exceed(Limit::Work, 0);
        }
    }

    /// For a string that is not seen to reach an engine.
    fn clues_of_loose_strings(&self) -> Clues {
        let is_foreign = self.drivers.are_only_foreign();
        let is_near_spark = !is_foreign && (self.clues.is_near_spark || self.drivers.has_spark);
        Clues { has_foreign_syntax: is_foreign && !self.clues.is_near_spark, is_near_spark, ..self.clues }
    }

    fn send(&mut self, text: &Text, clues: Clues, standing: Standing, reader: &mut Reader) -> Option<Flow> {
        self.machine.spend(4 * text.len())?;
        let rendered = template::render(&strings::with_open_fields(text), template::Scope::default(), clues, reader);
        sql::read(&rendered.text, clues, standing, reader).0
    }

    /// Notes a string that is kept or passed on, in case it reaches an engine somewhere else.
    fn keep(&mut self, value: &Value) {
        match value {
            Value::Text(text) => {
                let trimmed = text.as_str().trim_start();
                let starts =
                    |word: &&str| trimmed.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
                if FIRST_WORDS.iter().any(starts) {
                    self.candidates.insert(text.host(text.len() - trimmed.len()), text.clone());
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.keep(item)),
            Value::Map(pairs) => pairs.iter().for_each(|(_, item)| self.keep(item)),
            _ => {}
        }
    }
}

/// Absent if it takes too long, which is counted in the parser's own steps so that the verdict repeats.
fn syntax_tree(language: Language, text: &str) -> Option<tree_sitter::Tree> {
    const MAX_HUNDREDS_OF_STEPS: usize = 30_000;
    let grammar = match language {
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Scala => tree_sitter_scala::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
    };
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    let mut left = 0..MAX_HUNDREDS_OF_STEPS;
    let mut progress =
        |_: &tree_sitter::ParseState| left.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let options = tree_sitter::ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(), None, Some(options))
}

/// Where a syntax error takes in the text of a MERGE.
fn broken_merge(root: tree_sitter::Node<'_>, source: &Text) -> Option<usize> {
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if node.is_error() {
            if mentions(source.get(node.byte_range()), "matched") {
                return Some(node.start_byte());
            }
        } else if node.has_error() {
            pending.extend(node.children(&mut node.walk()));
        }
    }
    None
}
