//! From a model's query and settings to the write that dbt makes of them, and the statements of its hooks.

use std::rc::Rc;

use super::Model;
use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::{Flow, Table, digest};
use crate::delta::guard::{Force, Guard};
use crate::delta::hosts::template::{self, Config, Scope, Value};
use crate::delta::merge::Code;
use crate::delta::problem::{Fault, Problem, Scope as Engines};
use crate::delta::shape::Shape;
use crate::delta::sql::{self, Standing};
use crate::delta::text::Text;
use crate::delta::write::{Definition, Extent, Mode, Write};

/// The settings that the write's mode, keys and conditions are made from.
const MODELLED: &[&str] = &[
    "materialized",
    "incremental_strategy",
    "unique_key",
    "partition_by",
    "liquid_clustered_by",
    "incremental_predicates",
    "predicates",
    "merge_update_columns",
    "merge_exclude_columns",
    "matched_condition",
    "not_matched_condition",
    "not_matched_by_source_action",
    "not_matched_by_source_condition",
    "skip_matched_step",
    "skip_not_matched_step",
    "merge_with_schema_evolution",
    "target_alias",
    "source_alias",
    "full_refresh",
    "contract",
    "pre_hook",
    "post_hook",
];
/// These bear on what readers of the table get, and no rule looks into them.
const OTHER_SETTINGS: &[&str] =
    &["alias", "schema", "enabled", "strategy", "check_cols", "updated_at", "hard_deletes", "event_time"];
/// The view through which the generated MERGE reads the model's query.
const QUERY: &str = "dbt_model";

pub fn is_write_setting(key: &str) -> bool {
    MODELLED.contains(&key) || OTHER_SETTINGS.contains(&key)
}

/// Hooks add to those of outer levels. Other settings replace them.
pub fn set(config: &mut Config, key: String, at: usize, value: Value) {
    let earlier = config.get(&key).filter(|_| key.ends_with("_hook")).map(|(_, hooks)| hooks.items());
    let value = earlier.map_or(value.clone(), |earlier| Value::List([earlier, value.items()].concat().into()));
    config.insert(key, (at, value));
}

/// A model's file as it was read.
#[derive(Default)]
pub struct Draft {
    /// Its query in each rendering.
    pub queries: Vec<Flow>,
    pub config: Config,
    pub at: usize,
    pub clues: Clues,
}

impl Draft {
    pub fn add_writes(mut self, model: &Model, reader: &mut Reader) {
        if self.queries.is_empty() || !(model.is_in_project || self.config.contains_key("materialized")) {
            return;
        }
        for (key, (at, value)) in std::mem::replace(&mut self.config, model.config.clone()) {
            set(&mut self.config, key.replace('-', "_"), at, value);
        }
        let rows = self.rows();
        self.run_hooks("pre_hook", &model.table, reader);
        self.check_contract(model, &rows, reader);
        self.add_own_write(model, rows, reader);
        self.run_hooks("post_hook", &model.table, reader);
    }

    fn word(&self, key: &str) -> Option<String> {
        self.config.get(key).map(|(_, value)| value.spelled().trim().to_lowercase())
    }

    fn is_on(&self, key: &str) -> bool {
        self.word(key).as_deref() == Some("true")
    }

    /// The texts of a setting that takes one or a list, with any Jinja in them as holes.
    fn texts(&self, key: &str) -> Vec<Text> {
        let Some((at, value)) = self.config.get(key) else { return Vec::new() };
        let texts = value.items().iter().map(|item| item.get("sql").unwrap_or(item).printed(*at));
        texts.filter(|text| !text.as_str().trim().is_empty()).collect()
    }

    fn rows(&self) -> Flow {
        let mut rows = Flow::default();
        self.queries.iter().for_each(|query| rows.absorb(query));
        rows.is_recent_only = self.queries.iter().all(|query| query.is_recent_only);
        rows.meaning = digest("", self.queries.iter().map(|query| query.meaning));
        let shapes: Vec<Rc<Shape>> = self.queries.iter().map(Flow::shape).collect();
        let mut rows = rows.with_shape(Some(Shape::among(&shapes.iter().map(|shape| &**shape).collect::<Vec<_>>())));
        let settings = OTHER_SETTINGS.iter().filter_map(|key| Some(digest(&format!("{key}={}", self.word(key)?), [])));
        rows.restrict(settings.fold(0, u64::wrapping_add));
        rows
    }

    fn add_own_write(&self, model: &Model, rows: Flow, reader: &mut Reader) {
        let materialized = self.word("materialized").unwrap_or_else(|| "view".to_owned());
        let strategy = self.word("incremental_strategy").unwrap_or_else(|| "merge".to_owned());
        let is_snapshot = model.is_snapshot || materialized == "snapshot";
        let has_key = !self.texts("unique_key").is_empty();
        let is_irreplaceable = is_snapshot || self.word("full_refresh").as_deref() == Some("false");
        let definition = Definition::of(&rows);
        let mut extent = Extent::default();
        let mode = match (materialized.as_str(), strategy.as_str()) {
            _ if is_snapshot => Mode::Merge,
            ("incremental", "merge" | "delete+insert") if has_key => Mode::Merge,
            ("incremental", "merge" | "delete+insert" | "append") => Mode::Append,
            ("incremental", "insert_overwrite" | "replace_where" | "microbatch") => {
                extent = self.extent(&strategy);
                Mode::Overwrite
            }
            ("table" | "view" | "ephemeral" | "materialized_view", _) => Mode::Overwrite,
            _ => Mode::Unknown,
        };
        let setting = ["incremental_strategy", "materialized"].into_iter().find_map(|key| self.config.get(key));
        let at = setting.map(|(at, _)| *at).filter(|at| *at > 0).unwrap_or(self.at);
        let how = if materialized == "incremental" {
            format!("incremental_strategy='{strategy}'")
        } else {
            format!("materialized='{materialized}'")
        };
        let write = if mode == Mode::Merge {
            let Some(mut merge) = self.merge(&model.table, rows, at, reader) else { return };
            (merge.code, merge.keeps_history) = (Code::new(&how, at), is_snapshot);
            let write = Write::of_merge(&merge);
            reader.add_statement(merge);
            write
        } else {
            let mut rows = rows;
            let predicates = self.predicates().into_iter().filter(|_| strategy == "replace_where");
            rows.restrict(predicates.map(|it| sql::fragment(it.as_str()).meaning).fold(0, u64::wrapping_add));
            Write { extent, clues: self.clues, ..Write::new(model.table.clone(), mode, rows, Code::new(&how, at)) }
        };
        let (is_ephemeral, is_full_refresh) =
            (materialized == "ephemeral", mode == Mode::Overwrite && materialized != "incremental");
        let definition = self.contract(model).map_or(definition, |columns| Definition::Columns(columns.to_vec()));
        reader.add_write(Write {
            is_ephemeral,
            is_full_refresh,
            is_irreplaceable,
            definition,
            guards: self.guards(model),
            ..write
        });
    }

    /// dbt applies a model's constraints only under its contract.
    fn guards(&self, model: &Model) -> Vec<Guard> {
        let guard = |condition: &String| {
            let condition = sql::expression(&Text::generated(condition, self.at));
            Guard { name: String::new(), code: condition.code.clone(), condition, force: Force::Fails }
        };
        let all = [Guard::contract(self.at)].into_iter().chain(model.constraints.iter().map(guard));
        all.filter(|_| self.has_contract()).collect()
    }

    fn has_contract(&self) -> bool {
        let enforced = self.config.get("contract").and_then(|(_, contract)| contract.get("enforced"));
        enforced.is_some_and(|it| it.spelled().eq_ignore_ascii_case("true"))
    }

    fn predicates(&self) -> Vec<Text> {
        [self.texts("incremental_predicates"), self.texts("predicates")].concat()
    }

    fn extent(&self, strategy: &str) -> Extent {
        let mut extent = Extent::default();
        let predicates = self.predicates();
        match strategy {
            "insert_overwrite" => {
                let columns = [self.texts("partition_by"), self.texts("liquid_clustered_by")].concat();
                extent
                    .limits
                    .extend(columns.iter().map(|column| format!("partition_by = {}", column.as_str().to_lowercase())));
            }
            "microbatch" => extent.limit_by("event_time", None),
            _ if predicates.is_empty() => {}
            _ => extent
                .limit_by("incremental_predicates", Some(&sql::expression(&joined(&predicates, " and ", self.at)))),
        }
        extent
    }

    /// The statement that dbt-databricks runs. It pastes predicates with no brackets, and conditions within them.
    fn merge(&self, table: &Table, rows: Flow, at: usize, reader: &mut Reader) -> Option<crate::delta::merge::Merge> {
        let alias =
            |key, default: &str| self.texts(key).first().map_or(default.to_owned(), |it| it.as_str().to_owned());
        let (target, source) =
            (alias("target_alias", "DBT_INTERNAL_DEST"), alias("source_alias", "DBT_INTERNAL_SOURCE"));
        let each_column = |key, spell: &dyn Fn(&str) -> String| -> Vec<Text> {
            let item = |name: &Text| match name.as_str().trim().trim_matches('`') {
                plain if plain.chars().all(|it| it.is_alphanumeric() || it == '_') => {
                    Text::generated(&spell(plain), name.host(0))
                }
                other => Value::unknown(other).printed(name.host(0)),
            };
            self.texts(key).iter().map(item).collect()
        };
        let keys = each_column("unique_key", &|key| format!("{source}.{key} <=> {target}.{key}"));
        let mut statement = Text::generated(&format!("merge into t as {target} using {QUERY} as {source} on "), at);
        let mut add = |before: &str, items: &[Text], separator: &str, after: &str| {
            let at = items.first().map_or(at, |first| first.host(0));
            for piece in [Text::generated(before, at), joined(items, separator, at), Text::generated(after, at)] {
                statement.append(&piece);
            }
        };
        add(if keys.is_empty() { "false" } else { "" }, &[self.predicates(), keys].concat(), "\nand ", "\n");
        let mut when = |family: &str, key: &str, action: (&str, &[Text], &str)| {
            let condition = self.texts(key);
            let (open, close) = if condition.is_empty() { ("", "") } else { (" and (", "\n)") };
            add(&format!("{family}{open}"), &condition, " and ", close);
            add(&format!(" then {}", action.0), action.1, ", ", &format!("{}\n", action.2));
        };
        let updated = each_column("merge_update_columns", &|column| format!("{column} = {source}.{column}"));
        let excluded = each_column("merge_exclude_columns", &str::to_owned);
        match (updated.is_empty(), excluded.is_empty()) {
            _ if self.is_on("skip_matched_step") => {}
            (false, _) => when("when matched", "matched_condition", ("update set ", &updated, "")),
            (true, false) => when("when matched", "matched_condition", ("update set * except (", &excluded, ")")),
            (true, true) => when("when matched", "matched_condition", ("update set *", &[], "")),
        }
        if !self.is_on("skip_not_matched_step") {
            when("when not matched", "not_matched_condition", ("insert *", &[], ""));
        }
        if self.word("not_matched_by_source_action").is_some_and(|it| it == "delete" || it.starts_with("update")) {
            let action = self.texts("not_matched_by_source_action");
            when("when not matched by source", "not_matched_by_source_condition", ("", &action, ""));
        }
        reader.session.views.insert(QUERY.to_owned(), rows);
        let statement =
            template::render(&statement, Scope { this: Some(table), macros: None }, self.clues, reader).text;
        let mut merge = sql::merge(&statement, reader)?;
        merge.evolves_schema = self.is_on("merge_with_schema_evolution");
        (merge.target, merge.clues, merge.is_generated) = (table.clone(), self.clues, true);
        Some(merge)
    }

    fn run_hooks(&self, key: &str, table: &Table, reader: &mut Reader) {
        for hook in self.texts(key) {
            let rendered = template::render(&hook, Scope { this: Some(table), macros: None }, self.clues, reader);
            sql::read(&rendered.text, self.clues, Standing::Script, reader);
        }
    }

    fn contract<'m>(&self, model: &'m Model) -> Option<&'m [Rc<str>]> {
        (self.has_contract() && !model.columns.is_empty()).then_some(&model.columns)
    }

    fn check_contract(&self, model: &Model, rows: &Flow, reader: &mut Reader) {
        let (Some(promised), Definition::Columns(selected)) = (self.contract(model), Definition::of(rows)) else {
            return;
        };
        let missing = promised.iter().filter(|name| !selected.contains(name));
        let missing = missing
            .map(|name| format!("the contract of {} has `{name}`, which the model does not select", model.table));
        let extra = selected.iter().filter(|name| !promised.contains(name));
        let extra = extra
            .map(|name| format!("the model selects `{name}`, which the contract of {} does not have", model.table));
        // Each is reported at a place of its own, since one place holds one finding of a kind.
        for (number, message) in missing.chain(extra).enumerate() {
            let problem = Problem::new(Fault::UnknownColumn, self.at + number, "", message);
            let problem = problem.answer("dbt refuses to build a model that breaks its contract.");
            reader.remark(model.table.clone(), self.clues, problem.scope(Engines::EveryEngine));
        }
    }
}

fn joined(items: &[Text], separator: &str, at: usize) -> Text {
    let mut all = Text::default();
    for (index, item) in items.iter().enumerate() {
        all.append(&Text::generated(if index == 0 { "" } else { separator }, at));
        all.append(item);
    }
    all
}
