//! DataFrames: where their rows come from, what is done to them, and where they are written.

use std::collections::BTreeSet;

use super::Program;
use super::syntax::{Function, Link};
use super::value::{Arguments, Step, Value};
use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::{Flow, Mode, Naming, Table, Write, digest, is_partition};
use crate::delta::hosts::add_model;
use crate::delta::merge::Code;
use crate::delta::text::{Text, mentions, shown, without_variable_names};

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
const FILE_FORMATS: &[&str] = &["parquet", "json", "csv", "orc", "delta"];
const WRITERS: &[&str] = &["write", "writeStream", "writeTo"];
const PIPELINE_TABLES: &[&str] = &["table", "materialized_view", "view", "temporary_view"];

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
        if let Some(write) = self.write_of(&step, reader) {
            reader.add_write(Write { clues: Clues { is_sent_to_spark: true, ..self.clues }, ..write });
        }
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
                let mut parts: Vec<String> =
                    arguments.0.iter().filter_map(|(_, it)| Some(it.as_str()?.to_lowercase())).collect();
                parts.drain(..if name == "ref" { parts.len().saturating_sub(1) } else { 0 });
                return Some(Flow::of_table(Table {
                    parts,
                    naming: if name == "ref" { Naming::DbtModel } else { Naming::DbtSource },
                }));
            }
            _ => return None,
        };
        let (_, given) = arguments.0.get(index)?;
        let mut table = self.machine.table(given, is_path);
        if table.parts.len() == 2 && table.parts.first().is_some_and(|it| it == "live") {
            table.parts.remove(0);
        }
        Some(reader.session.read(table))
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
        flow
    }

    fn write_of(&mut self, step: &Step, reader: &Reader) -> Option<Write> {
        let name = step.name.as_str();
        if matches!(name, "write_deltalake" | "write_delta") {
            return self.delta_rs_write(step);
        }
        if matches!(name, "delete" | "update" | "updateExpr") {
            let opened =
                self.machine.history(&step.receiver).find(|step| !matches!(step.name.as_str(), "alias" | "as"))?;
            let is_table = matches!(opened.name.as_str(), "forName" | "forPath" | "DeltaTable");
            let table = opened.flow.reads.first().filter(|_| is_table)?.clone();
            return Some(Write::new(table, Mode::Edit, step.flow.clone(), Code::new(name, step.at)));
        }
        let is_v2 =
            matches!(name, "append" | "overwrite" | "overwritePartitions" | "create" | "replace" | "createOrReplace");
        let is_path = matches!(name, "save" | "start") || FILE_FORMATS.contains(&name);
        if !(is_v2 || is_path || matches!(name, "saveAsTable" | "insertInto" | "toTable" | "table")) {
            return None;
        }
        let start = self.machine.history(&step.receiver).position(|step| WRITERS.contains(&step.name.as_str()))?;
        let chain: Vec<&Step> =
            [step].into_iter().chain(self.machine.history(&step.receiver).take(start + 1)).collect();
        let option = |key: &str| {
            chain.iter().find_map(|step| match (step.name.as_str(), step.arguments.positional(0)) {
                ("option", Some(name)) if name.as_str().is_some_and(|it| it.eq_ignore_ascii_case(key)) => {
                    step.arguments.positional(1)
                }
                ("options", Some(map)) => map.get(key),
                (name, Some(value)) if name == key => Some(value),
                _ => step.arguments.named(key),
            })
        };
        if option("format")
            .and_then(Value::as_str)
            .is_some_and(|it| ["jdbc", "snowflake", "kafka", "console", "noop"].iter().any(|sink| mentions(it, sink)))
        {
            return None;
        }
        let writer = chain.last()?;
        let target = if is_v2 {
            writer.arguments.positional(0)
        } else {
            step.arguments.get(0, if is_path { "path" } else { "name" })
        };
        let target = target.or(option("path")).or(option("tableName"))?.clone();
        let says = |value: Option<&Value>, word: &str| {
            let spelled = value.and_then(|it| it.as_str().or(self.machine.step(it).map(|step| step.name.as_str())));
            spelled.is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        let overwrites = says(option("mode"), "overwrite")
            || says(option("outputMode"), "complete")
            || (name == "insertInto" && step.arguments.get(1, "overwrite").is_some_and(Value::is_true))
            || (is_v2 && !matches!(name, "append" | "create"));
        let predicate = option("replaceWhere").or(step.arguments.positional(0).filter(|_| name == "overwrite"));
        let is_dynamic = option("partitionOverwriteMode")
            .map_or(reader.session.overwrites_dynamically, |it| says(Some(it), "dynamic"));
        let has_open_options = chain.iter().any(|step| {
            step.arguments.is_open()
                || step.name == "options"
                    && matches!(step.arguments.positional(0), Some(Value::Object(_) | Value::Unknown(_)))
        });
        let mut limits = BTreeSet::new();
        limits.extend((predicate.is_some() || has_open_options).then(|| "replaceWhere".to_owned()));
        limits.extend((is_dynamic || name == "overwritePartitions").then(|| "dynamic partitions".to_owned()));
        let mut flow = self.machine.flow(&writer.receiver);
        flow.meaning = self.machine.combined("", [&writer.receiver].into_iter().chain(predicate)).meaning;
        let evolves_schema =
            ["mergeSchema", "overwriteSchema"].iter().any(|key| option(key).is_some_and(Value::is_true));
        let at = chain.iter().find(|step| step.name == "mode").map_or(step.at, |step| step.at);
        let mode = if overwrites { Mode::Overwrite(limits) } else { Mode::Append };
        let mut write = self.write_to(&target, is_path, Write::new(Table::default(), mode, flow, Code::new(name, at)));
        write.table = reader.session.qualify(write.table);
        Some(Write { evolves_schema, ..write })
    }

    fn write_to(&mut self, target: &Value, is_path: bool, write: Write) -> Write {
        let name = shown(self.machine.text_of(target, 0).as_str());
        let opened = self.machine.flow(target).reads.pop_first();
        let table = opened.unwrap_or_else(|| self.machine.table(target, is_path));
        let verb = if matches!(write.mode, Mode::Overwrite(_)) { "overwrite" } else { "append" };
        let code = Code::new(&format!("{}(\"{name}\"), in {verb} mode", write.code), write.code.at);
        Write { table, code, is_to_partition: is_partition(&name), ..write }
    }

    fn delta_rs_write(&mut self, step: &Step) -> Option<Write> {
        let arguments = &step.arguments;
        let rows = if step.name == "write_delta" { &step.receiver } else { arguments.get(1, "data")? };
        let target = arguments.get(0, "table_or_uri").or(arguments.named("target"))?;
        let options = arguments.named("delta_write_options");
        let option = |key: &str| arguments.named(key).or(options.and_then(|it| it.get(key))).filter(|it| !it.is_null());
        let predicate = option("predicate").or(option("partition_filters"));
        let mode = match option("mode").and_then(Value::as_str) {
            Some("overwrite") => Mode::Overwrite(predicate.map(|_| "predicate".to_owned()).into_iter().collect()),
            _ => Mode::Append,
        };
        let flow = Flow {
            reads: self.machine.flow(rows).reads,
            ..self.machine.combined("", [rows].into_iter().chain(predicate))
        };
        let write = Write::new(Table::default(), mode, flow, Code::new(&step.name, step.at));
        Some(self.write_to(target, true, Write { evolves_schema: option("schema_mode").is_some(), ..write }))
    }

    /// A function that defines a table: one of a declarative pipeline, or a dbt Python model.
    pub(super) fn declare_table(&mut self, function: &Function, result: &Value, reader: &mut Reader) {
        let (rows, code) = (self.machine.flow(result), Code::new(&function.name, function.at));
        let clues = Clues { is_sent_to_spark: true, ..self.clues };
        if function.name == "model" && function.parameters.first().is_some_and(|(name, _)| name == "dbt") {
            return add_model(rows, code, self.clues, false, reader);
        }
        for decorator in &function.decorators {
            let decorator = self.evaluate(decorator, reader);
            let is_pipeline =
                ["dlt", "dp", "pipelines"].iter().any(|module| self.machine.comes_from(&decorator, module));
            let Some(step) =
                self.machine.step(&decorator).filter(|it| is_pipeline && PIPELINE_TABLES.contains(&it.name.as_str()))
            else {
                continue;
            };
            let (is_temporary, given) =
                (matches!(step.name.as_str(), "view" | "temporary_view"), step.arguments.get(0, "name").cloned());
            let table = given.map_or_else(|| Table::named(&function.name), |name| self.machine.table(&name, false));
            reader.add_write(Write {
                clues,
                is_ephemeral: is_temporary,
                ..Write::new(table, Mode::Define, rows.clone(), code.clone())
            });
        }
    }
}
