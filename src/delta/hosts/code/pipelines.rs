//! Tables that code declares: those of a declarative pipeline, with its expectations and feeds, and dbt's Python models.

use super::Program;
use super::syntax::Function;
use super::value::{Step, Value};
use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::feed::Feed;
use crate::delta::flow::{Flow, Table};
use crate::delta::guard::{Force, Guard};
use crate::delta::hosts::template;
use crate::delta::merge::{Code, Expr};
use crate::delta::shape::{Rest, Shape};
use crate::delta::sql;
use crate::delta::text::Text;
use crate::delta::write::{Mode, Write};

const MODULES: &[&str] = &["dlt", "dp", "pipelines"];
const FEEDS: &[&str] =
    &["apply_changes", "create_auto_cdc_flow", "apply_changes_from_snapshot", "create_auto_cdc_from_snapshot_flow"];
/// These bear on what a feed writes, and no rule looks into them.
const FEED_OPTIONS: &[&str] =
    &["ignore_null_updates", "where", "track_history_column_list", "track_history_except_column_list"];

/// Of `expect`, `expect_all_or_drop` and their like.
fn force_of(name: &str) -> Option<Force> {
    match name.strip_prefix("expect")?.trim_start_matches("_all") {
        "" => Some(Force::Counts),
        "_or_drop" => Some(Force::Drops),
        "_or_fail" => Some(Force::Fails),
        _ => None,
    }
}

impl Program {
    fn spark_clues(&self) -> Clues {
        Clues { is_sent_to_spark: true, ..self.clues }
    }

    fn is_of_pipeline(&self, value: &Value) -> bool {
        MODULES.iter().any(|module| self.machine.comes_from(value, module))
    }

    pub(super) fn pipeline_step(&mut self, step: &Step, reader: &mut Reader) {
        match step.name.as_str() {
            "config" if self.machine.comes_from(&step.receiver, "dbt") => {
                let settings =
                    step.arguments.0.iter().filter_map(|(key, it)| Some((key.clone()?, (step.at, setting(it)))));
                self.config.extend(settings);
            }
            "create_streaming_table" | "create_streaming_live_table" | "create_target_table" => {
                let Some(name) = step.arguments.get(0, "name") else { return };
                let sets = step.arguments.0.iter().filter_map(|(key, set)| Some((force_of(key.as_ref()?)?, set)));
                let guards = sets.flat_map(|(force, set)| self.expectations(set, force, step.at)).collect();
                let rows = Flow::default().with_shape(Some(Shape { rest: vec![Rest::default()], ..Shape::default() }));
                let write =
                    Write::new(self.machine.table(name, false), Mode::Derive, rows, Code::new(&step.name, step.at));
                reader.add_write(Write { guards, clues: self.spark_clues(), ..write });
            }
            // The first name is also a common one for functions that have nothing to do with pipelines.
            name if FEEDS.contains(&name)
                && (self.is_of_pipeline(&step.receiver) || step.arguments.named("keys").is_some()) =>
            {
                if let Some(feed) = self.feed(step, reader) {
                    reader.add_merge(feed.into_merge(self.spark_clues()));
                }
            }
            _ => {}
        }
    }

    fn feed(&mut self, step: &Step, reader: &Reader) -> Option<Feed> {
        let arguments = &step.arguments;
        let target = self.machine.table(arguments.get(0, "target")?, false);
        let mut source = reader.session.read(self.machine.table(arguments.get(1, "source")?, false));
        for option in FEED_OPTIONS.iter().filter_map(|key| arguments.named(key)) {
            source.restrict(self.machine.flow(option).meaning);
        }
        let listed = |value: Option<&Value>| -> Vec<Expr> {
            let items = value.filter(|it| !it.is_null()).into_iter().flat_map(Value::items);
            items.map(|item| self.expression_of(item, step.at)).collect()
        };
        let reads_snapshots = step.name.contains("snapshot");
        let kind = arguments.named("stored_as_scd_type");
        Some(Feed {
            code: Code::new(&format!("{}(…) into {target}", step.name), step.at),
            target,
            source,
            keys: listed(arguments.get(2, "keys")),
            sequence: listed(arguments.get(3, "sequence_by").filter(|_| !reads_snapshots)).pop(),
            reads_snapshots,
            deletions: ["apply_as_deletes", "apply_as_truncates"]
                .iter()
                .flat_map(|it| listed(arguments.named(it)))
                .collect(),
            columns: listed(arguments.named("column_list")),
            except: listed(arguments.named("except_column_list")),
            keeps_history: kind.and_then(Value::as_str) == Some("2"),
            is_partial: arguments.is_open() || kind.is_some_and(|kind| kind.as_str().is_none()),
        })
    }

    /// Of a string of SQL or a `Column`.
    fn expression_of(&self, value: &Value, at: usize) -> Expr {
        match value {
            Value::Text(text) => sql::expression(text),
            _ => sql::expression(&self.column_or_hole(value, at)),
        }
    }

    fn expectation(&self, name: &Value, condition: &Value, force: Force, at: usize) -> Guard {
        let condition = self.expression_of(condition, at);
        Guard { name: name.as_str().unwrap_or_default().to_lowercase(), code: condition.code.clone(), condition, force }
    }

    fn expectations(&self, set: &Value, force: Force, at: usize) -> Vec<Guard> {
        match set {
            Value::Map(pairs) => pairs.iter().map(|(name, test)| self.expectation(name, test, force, at)).collect(),
            _ if set.is_null() => Vec::new(),
            _ => vec![self.expectation(&Value::unknown(), set, force, at)],
        }
    }

    /// A function that defines a table or adds to one.
    pub(super) fn declare_table(&mut self, function: &Function, result: &Value, reader: &mut Reader) {
        let (rows, code) = (self.machine.flow(result), Code::new(&function.name, function.at));
        if function.name == "model" && function.parameters.first().is_some_and(|(name, _)| name == "dbt") {
            return reader.add_query(rows, std::mem::take(&mut self.config), function.at, self.clues);
        }
        let (mut guards, mut declared) = (Vec::new(), None);
        for decorator in &function.decorators {
            let decorator = self.evaluate(decorator, reader);
            let Some(step) = self.machine.step(&decorator) else { continue };
            let arguments = &step.arguments;
            match (force_of(&step.name), arguments.0.as_slice()) {
                (Some(force), [(_, set)]) => guards.extend(self.expectations(set, force, step.at)),
                (Some(force), [(_, name), (_, test)]) => guards.push(self.expectation(name, test, force, step.at)),
                _ if !self.is_of_pipeline(&decorator) => {}
                _ => match step.name.as_str() {
                    "table" | "materialized_view" => {
                        declared = Some((arguments.get(0, "name").cloned(), Mode::Derive, false))
                    }
                    "view" | "temporary_view" => {
                        declared = Some((arguments.get(0, "name").cloned(), Mode::Derive, true))
                    }
                    "append_flow" => declared = Some((arguments.get(0, "target").cloned(), Mode::Append, false)),
                    _ => {}
                },
            }
        }
        if let Some((name, mode, is_ephemeral)) = declared {
            let table = name.map_or_else(|| Table::named(&function.name), |name| self.machine.table(&name, false));
            reader.add_write(Write {
                clues: self.spark_clues(),
                is_ephemeral,
                guards,
                ..Write::new(table, mode, rows, code)
            });
        }
    }
}

fn setting(value: &Value) -> template::Value {
    match value {
        Value::Text(text) => template::Value::Text(text.clone()),
        Value::List(items) => template::Value::List(items.iter().map(setting).collect()),
        _ if value.is_null() => template::Value::Null,
        Value::Atom(atom) => template::Value::text(Text::generated(atom, 0)),
        _ => template::Value::unknown("value"),
    }
}
