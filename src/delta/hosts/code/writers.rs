//! The calls that write a DataFrame, or change a table through Delta's own classes.

use super::Program;
use super::frames::FILE_FORMATS;
use super::value::{Machine, Step, Value};
use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::{Flow, Table, is_partition};
use crate::delta::merge::{Code, Expr};
use crate::delta::shape::{Derivation, Shape};
use crate::delta::sql;
use crate::delta::text::{mentions, shown, without_variable_names};
use crate::delta::write::{DYNAMIC_PARTITIONS, Definition, Extent, Mode, Stream, Write};

const WRITERS: &[&str] = &["write", "writeStream", "writeTo"];
const V2_ACTIONS: &[&str] = &["append", "overwrite", "overwritePartitions", "create", "replace", "createOrReplace"];
const TABLE_ACTIONS: &[&str] = &["saveAsTable", "insertInto", "toTable", "table"];
const OTHER_SINKS: &[&str] = &["jdbc", "snowflake", "kafka", "console", "noop"];

/// The steps from the last call of a write back to `write`, `writeStream` or `writeTo`.
struct Writer<'m> {
    machine: &'m Machine,
    last: &'m Step,
    first: &'m Step,
    steps: Vec<&'m Step>,
}

impl<'m> Writer<'m> {
    fn ending_at(last: &'m Step, machine: &'m Machine) -> Option<Self> {
        let name = last.name.as_str();
        if !(V2_ACTIONS.contains(&name) || TABLE_ACTIONS.contains(&name) || is_to_path(name)) {
            return None;
        }
        let start = machine.history(&last.receiver).position(|step| WRITERS.contains(&step.name.as_str()))?;
        let steps: Vec<&Step> = [last].into_iter().chain(machine.history(&last.receiver).take(start + 1)).collect();
        Some(Self { machine, last, first: steps.last()?, steps })
    }

    fn option(&self, key: &str) -> Option<&'m Value> {
        self.steps.iter().find_map(|step| match (step.name.as_str(), step.arguments.positional(0)) {
            ("option", Some(name)) if name.as_str().is_some_and(|it| it.eq_ignore_ascii_case(key)) => {
                step.arguments.positional(1)
            }
            ("options", Some(map)) => map.get(key),
            (name, Some(value)) if name == key => Some(value),
            _ => step.arguments.named(key),
        })
    }

    /// A string, or a constant such as `SaveMode.Overwrite`, in lower case.
    fn word(&self, key: &str) -> Option<String> {
        let value = self.option(key)?;
        let constant = self.machine.step(value).map(|step| step.name.as_str());
        Some(value.as_str().or(constant).unwrap_or_default().to_lowercase())
    }

    fn target(&self) -> Option<&'m Value> {
        let given = match self.last.name.as_str() {
            name if V2_ACTIONS.contains(&name) => self.first.arguments.positional(0),
            name => self.last.arguments.get(0, if is_to_path(name) { "path" } else { "name" }),
        };
        given.or(self.option("path")).or(self.option("tableName"))
    }

    fn mode(&self) -> Mode {
        let is_overwriting_insert = self.last.arguments.get(1, "overwrite").is_some_and(Value::is_true);
        match (self.last.name.as_str(), self.word("mode").as_deref()) {
            ("append", _) => Mode::Append,
            ("create", _) => Mode::Create,
            (name, _) if V2_ACTIONS.contains(&name) => Mode::Overwrite,
            ("insertInto", _) if is_overwriting_insert => Mode::Overwrite,
            _ if self.word("outputMode").as_deref() == Some("complete") => Mode::Overwrite,
            (name, None) if name == "insertInto" || self.first.name == "writeStream" => Mode::Append,
            (_, word) => mode_named(word),
        }
    }

    fn predicate(&self) -> Option<&'m Value> {
        self.option("replaceWhere").or(self.last.arguments.positional(0).filter(|_| self.last.name == "overwrite"))
    }

    fn has_unknown_options(&self) -> bool {
        let takes_unknown =
            |step: &Step| matches!(step.arguments.positional(0), Some(Value::Object(_) | Value::Unknown(_)));
        self.steps.iter().any(|step| step.arguments.is_open() || (step.name == "options" && takes_unknown(step)))
    }
}

fn is_to_path(action: &str) -> bool {
    matches!(action, "save" | "start") || FILE_FORMATS.contains(&action)
}

fn mode_named(word: Option<&str>) -> Mode {
    match word {
        Some("overwrite") => Mode::Overwrite,
        Some("append") => Mode::Append,
        Some("ignore") => Mode::CreateIfAbsent,
        None | Some("error" | "errorifexists") => Mode::Create,
        Some(_) => Mode::Unknown,
    }
}

impl Program {
    pub(super) fn writer_step(&mut self, step: &Step, reader: &mut Reader) {
        let clues = Clues { is_sent_to_spark: true, ..self.clues };
        let write = match step.name.as_str() {
            "write_deltalake" | "write_delta" => self.delta_rs_write(step),
            "delete" | "update" | "updateExpr" => self.table_edit(step),
            "vacuum" => {
                let hours = step.arguments.get(0, "retentionHours").or(step.arguments.named("retention_hours"));
                if let Some(hours) = hours.and_then(|hours| hours.as_str()?.parse().ok()) {
                    let table = self.opened_table(step).unwrap_or_else(|| Table::named("{table}"));
                    reader.vacuum(table, hours, &Code::new(&format!(".vacuum({hours})"), step.at), clues);
                }
                None
            }
            _ => self.frame_write(step, reader),
        };
        if let Some(write) = write {
            reader.add_write(Write { clues, ..write });
        }
    }

    fn frame_write(&mut self, step: &Step, reader: &mut Reader) -> Option<Write> {
        let writer = Writer::ending_at(step, &self.machine)?;
        let is_elsewhere = writer.word("format").is_some_and(|it| OTHER_SINKS.iter().any(|sink| mentions(&it, sink)));
        let (mode, predicate, target) = (writer.mode(), writer.predicate(), writer.target().cloned());
        let mut extent = Extent::default();
        if mode == Mode::Overwrite {
            if predicate.is_some() || writer.has_unknown_options() {
                extent.limit_by("replaceWhere", predicate.and_then(|it| self.predicate(it)).as_ref());
            }
            let is_dynamic = writer
                .word("partitionOverwriteMode")
                .map_or(reader.session.overwrites_dynamically, |it| it == "dynamic");
            extent
                .limits
                .extend((is_dynamic || step.name == "overwritePartitions").then(|| DYNAMIC_PARTITIONS.to_owned()));
        }
        let flow = self.rows_within(&writer.first.receiver, predicate);
        let is_on = |key| writer.option(key).is_some_and(Value::is_true);
        let evolves_schema = is_on("mergeSchema") || is_on("overwriteSchema");
        let at = writer.steps.iter().find(|step| step.name == "mode").map_or(step.at, |step| step.at);
        let stream = (writer.first.name == "writeStream" && !writer.has_unknown_options())
            .then(|| (flow.reads.clone(), writer.option("checkpointLocation").cloned()));
        let write = Write {
            extent,
            evolves_schema,
            is_positional: step.name == "insertInto",
            ..Write::new(Table::default(), mode, flow, Code::new(&step.name, at))
        };
        let write =
            target.filter(|_| !is_elsewhere).map(|target| self.write_to(&target, is_to_path(&step.name), write));
        let write = write.map(|write| Write { table: reader.session.qualify(write.table.clone()), ..write });
        if let Some((sources, checkpoint)) = stream {
            let checkpoint = checkpoint.map(|it| self.machine.text_of(&it, step.at));
            let at = checkpoint.as_ref().map_or(step.at, |text| text.host(0));
            let checkpoint = checkpoint.map(|text| without_variable_names(text.as_str()));
            reader.add_stream(Stream { sources, target: write.as_ref().map(|it| it.table.clone()), checkpoint, at });
        }
        write
    }

    fn predicate(&self, value: &Value) -> Option<Expr> {
        match value {
            Value::Text(text) => Some(sql::expression(text)),
            _ => self.machine.step(value)?.column.as_ref().map(sql::expression),
        }
    }

    fn rows_within(&self, rows: &Value, predicate: Option<&Value>) -> Flow {
        let mut flow = self.machine.flow(rows);
        flow.restrict(predicate.map_or(0, |it| self.machine.flow(it).meaning));
        Flow { meaning: self.machine.combined("", [rows].into_iter().chain(predicate)).meaning, ..flow }
    }

    fn write_to(&mut self, target: &Value, is_path: bool, mut write: Write) -> Write {
        let name = shown(self.machine.text_of(target, 0).as_str());
        let opened = self.machine.flow(target).reads.pop_first();
        write.table = opened.unwrap_or_else(|| self.machine.table(target, is_path));
        let verb = if write.mode == Mode::Overwrite { "overwrite" } else { "append" };
        write.code = Code::new(&format!("{}(\"{name}\"), in {verb} mode", write.code), write.code.at);
        write.extent.is_partition_folder = is_partition(&name);
        // It may create the table, with whatever columns the DataFrame has.
        if write.mode != Mode::Append && write.extent.is_whole() {
            write.definition = Definition::Unknown;
        }
        write
    }

    fn opened_table(&self, step: &Step) -> Option<Table> {
        let opened = self.machine.history(&step.receiver).find(|step| !matches!(step.name.as_str(), "alias" | "as"))?;
        opened
            .flow
            .reads
            .first()
            .filter(|_| matches!(opened.name.as_str(), "forName" | "forPath" | "DeltaTable"))
            .cloned()
    }

    fn table_edit(&mut self, step: &Step) -> Option<Write> {
        let table = self.opened_table(step).filter(|_| step.is_call || self.language != super::Language::Python)?;
        let (arguments, mode) = (&step.arguments, if step.name == "delete" { Mode::Delete } else { Mode::Update });
        let given = arguments.all_positional();
        let values = ["set", "updates", "new_values"].iter().find_map(|key| arguments.named(key));
        let (condition, values) = match (mode, values, given.as_slice()) {
            (Mode::Update, None, [values]) => (None, Some(values)),
            (_, _, given) => (given.first(), values.or(given.get(1))),
        };
        let condition = condition.or(arguments.named("condition")).or(arguments.named("predicate"));
        let condition = condition.filter(|condition| !condition.is_null());
        let mut extent = Extent::default();
        if condition.is_some() || arguments.is_open() {
            extent.limit_by("WHERE", condition.and_then(|it| self.predicate(it)).as_ref());
        }
        let column = |(name, value): &(Value, Value)| {
            let meaning = self.machine.combined("", [value].into_iter().chain(condition)).meaning;
            Some((name.as_str()?.to_lowercase().into(), Derivation::constant(meaning)))
        };
        let columns = if let Some(Value::Map(pairs)) = values { pairs.iter().map(column).collect() } else { None };
        let flow = step.flow.clone().with_shape(columns.map(|columns| Shape { columns, ..Shape::default() }));
        let shown = condition.and_then(Value::as_str).unwrap_or_default();
        Some(Write { extent, ..Write::new(table, mode, flow, Code::new(&format!(".{}({shown})", step.name), step.at)) })
    }

    fn delta_rs_write(&mut self, step: &Step) -> Option<Write> {
        let arguments = &step.arguments;
        let rows = if step.name == "write_delta" { &step.receiver } else { arguments.get(1, "data")? };
        let target = arguments.get(0, "table_or_uri").or(arguments.named("target"))?;
        let options = arguments.named("delta_write_options");
        let option = |key: &str| arguments.named(key).or(options.and_then(|it| it.get(key))).filter(|it| !it.is_null());
        let predicate = option("predicate").or(option("partition_filters"));
        let mode = mode_named(option("mode").map(|mode| mode.as_str().unwrap_or_default()));
        let mut extent = Extent::default();
        if let Some(predicate) = predicate.filter(|_| mode == Mode::Overwrite) {
            extent.limit_by("predicate", self.predicate(predicate).as_ref());
        }
        let write =
            Write::new(Table::default(), mode, self.rows_within(rows, predicate), Code::new(&step.name, step.at));
        Some(self.write_to(target, true, Write { extent, evolves_schema: option("schema_mode").is_some(), ..write }))
    }
}
