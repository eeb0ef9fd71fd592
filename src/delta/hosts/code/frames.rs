//! DataFrames: where their rows come from, and what is done to them.

use super::Program;
use super::syntax::Link;
use super::value::{Arguments, Step, Value};
use crate::delta::document::Reader;
use crate::delta::flow::{Flow, digest};
use crate::delta::hosts::template::named_relation;
use crate::delta::merge::Code;
use crate::delta::sql::CLOCKS;
use crate::delta::text::{Text, without_variable_names};

/// These leave the rows as they are.
const NEUTRAL: &[&str] = &[
    "cache",
    "persist",
    "repartition",
    "hint",
    "checkpoint",
    "localCheckpoint",
    "read",
    "readStream",
    "write",
    "writeStream",
    "sparkSession",
];
const DEDUPLICATING: &[&str] = &[
    "dropDuplicates",
    "drop_duplicates",
    "dropDuplicatesWithinWatermark",
    "distinct",
    "groupBy",
    "groupby",
    "group_by",
    "unique",
];
pub const FILE_FORMATS: &[&str] = &["parquet", "json", "csv", "orc", "delta"];
const EXISTENCE_TESTS: &[&str] = &["tableExists", "isDeltaTable", "is_deltatable", "exists"];

impl Program {
    pub(super) fn frame_step(
        &mut self,
        receiver: Value,
        link: &Link,
        arguments: Arguments,
        reader: &mut Reader,
    ) -> Value {
        let (name, first) = (link.name.as_str(), arguments.positional(0));
        if let (Some(other), true) = (first, self.machine.step(&receiver).is_some_and(|step| step.column.is_some()))
            && matches!(name, "equalTo" | "eqNullSafe" | "notEqual" | "and" | "or" | "gt" | "lt" | "geq" | "leq")
        {
            return self.operate(name, &[(link.at, receiver), (link.at, other.clone())]);
        }
        let flow = self
            .rows_read(&receiver, name, &arguments, reader)
            .unwrap_or_else(|| self.rows_after(&receiver, name, &arguments));
        let column = match first {
            Some(Value::Text(text)) if matches!(name, "expr" | "col" | "column") => {
                let is_plain = name == "expr"
                    || text.as_str().chars().all(|it| !it.is_ascii() || it.is_alphanumeric() || "_.`".contains(it));
                is_plain.then(|| Text::clone(text))
            }
            _ => None,
        };
        if name.starts_with("create") && name.ends_with("TempView") || name == "registerTempTable" {
            let view = first.map(|it| self.machine.table(it, false)).unwrap_or_default();
            reader.session.views.insert(view.last().to_owned(), self.machine.flow(&receiver));
        }
        if let ("set" | "config" | "setConf", Some(key), Some(value)) =
            (name, first.and_then(Value::as_str), arguments.positional(1))
        {
            let value = value.as_str().unwrap_or_default();
            reader.configure(key, value, &Code::new(&format!("{key} = {value}"), link.at));
        }
        let (name, is_call) = (link.name.clone(), link.arguments.is_some());
        let step = Step { receiver, name, arguments, is_call, at: link.at, flow, column, builder: None };
        self.writer_step(&step, reader);
        self.pipeline_step(&step, reader);
        let value = self.machine.push(step);
        self.builder_step(&value, reader);
        value
    }

    fn rows_read(&mut self, receiver: &Value, name: &str, arguments: &Arguments, reader: &Reader) -> Option<Flow> {
        let from = |word: &str| self.machine.comes_from(receiver, word);
        let (index, is_path) = match name {
            "table" if !from("dlt") => (0, false),
            "read" | "read_stream" | "readStream" if from("dlt") => (0, false),
            "forName" | "forPath" => (usize::from(arguments.0.len() > 1), name == "forPath"),
            "DeltaTable" | "read_delta" | "scan_delta" => (0, true),
            _ if (name == "load" || FILE_FORMATS.contains(&name)) && from("read") => (0, true),
            "ref" | "source" if from("dbt") => {
                let names = arguments.0.iter().filter_map(|(_, it)| it.as_str().map(str::to_owned)).collect();
                return named_relation(name, names).map(Flow::of_table);
            }
            _ => return None,
        };
        let (_, given) = arguments.0.get(index)?;
        Some(reader.session.read(self.machine.table(given, is_path)))
    }

    fn rows_after(&self, receiver: &Value, name: &str, arguments: &Arguments) -> Flow {
        match (name, arguments.positional(0)) {
            ("lit", Some(Value::Text(text))) => {
                return Flow { meaning: digest(&without_variable_names(text.as_str()), []), ..Flow::default() };
            }
            ("broadcast", Some(rows)) => return self.machine.flow(rows),
            ("coalesce", Some(Value::Atom(_))) | ("toDF", None) => return self.machine.flow(receiver),
            _ if NEUTRAL.contains(&name) => return self.machine.flow(receiver),
            _ => {}
        }
        let label = if name == "where" { "filter" } else { name };
        let mut flow =
            self.machine.combined(label, [receiver].into_iter().chain(arguments.0.iter().map(|(_, value)| value)));
        let keeps_first = arguments.positional(0).is_some_and(|test| self.machine.flow(test).keeps_first);
        flow.is_distinct |= DEDUPLICATING.contains(&name);
        flow.is_ranked |= matches!(name, "row_number" | "rank" | "dense_rank");
        flow.is_filtered |= name == "limit" || (label == "filter" && !(flow.is_ranked && keeps_first));
        flow.ranks_descending |= name.starts_with("desc") || arguments.named("ascending").is_some();
        flow.is_recent_only |= label == "filter" && arguments.0.iter().any(|(_, test)| self.reads_clock(test));
        flow.asks_existence |= EXISTENCE_TESTS.contains(&name);
        flow.with_shape(self.shape_after(receiver, label, arguments))
    }

    fn reads_clock(&self, value: &Value) -> bool {
        self.mentions(value).words.iter().any(|word| CLOCKS.contains(&word.as_str()))
    }
}
