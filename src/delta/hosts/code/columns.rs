//! A DataFrame's columns, through the methods that choose, add, filter, group and join them.

use std::collections::BTreeSet;

use super::Program;
use super::value::{Arguments, Value};
use crate::delta::shape::{Derivation, Part, Rest, Shape};
use crate::delta::sql::{self, GENERATORS};
use crate::delta::text::{HOLE_START, words};

/// Spark's functions that take no column. Any other call with no argument may name columns where it is defined.
const NULLARY: &[&str] = &[
    "current_date",
    "current_timestamp",
    "now",
    "uuid",
    "rand",
    "row_number",
    "rank",
    "dense_rank",
    "input_file_name",
    "monotonically_increasing_id",
    "current_user",
];
const MAX_VISITED: usize = 400;

/// What a `Column` expression is made of.
#[derive(Default)]
pub struct Mentions {
    /// In lower case. Every column that it names is among them.
    pub words: BTreeSet<String>,
    has_star: bool,
    /// It may name others too.
    is_open: bool,
}

impl Program {
    pub(super) fn mentions(&self, value: &Value) -> Mentions {
        let (mut found, mut pending, mut visited) = (Mentions::default(), vec![value], 0);
        while let Some(value) = pending.pop().filter(|_| visited < MAX_VISITED) {
            visited += 1;
            match value {
                Value::Text(text) => {
                    found.words.extend(words(text.as_str()).map(str::to_lowercase));
                    found.has_star |= text.as_str().ends_with('*');
                    found.is_open |= text.as_str().trim_start().starts_with(HOLE_START);
                }
                Value::List(items) => pending.extend(items.iter()),
                Value::Map(pairs) => pending.extend(pairs.iter().flat_map(|(key, value)| [key, value])),
                Value::Atom(_) => {}
                Value::Unknown(_) | Value::Function(_) => found.is_open = true,
                Value::Object(_) => {
                    let Some(step) = self.machine.step(value).filter(|step| step.flow.shape.is_none()) else {
                        continue;
                    };
                    found.words.insert(step.name.to_lowercase());
                    // An operand that is not known is taken for a value, and a bare receiver for a module.
                    let is_operator = step.name.is_empty();
                    let given = step.arguments.0.iter().map(|(_, value)| value);
                    let names_columns = !matches!(step.name.as_str(), "lit" | "isin" | "alias" | "as" | "cast");
                    let is_counted_star = |it: &Value| step.name == "count" && it.as_str() == Some("*");
                    let is_value = |it: &Value| (is_operator && matches!(it, Value::Unknown(_))) || is_counted_star(it);
                    pending.extend(given.filter(|it| names_columns && !is_value(it)));
                    match &step.receiver {
                        Value::Unknown(name) => {
                            let is_bare_call = step.is_call && step.arguments.0.is_empty();
                            found.is_open |= (is_bare_call && !NULLARY.contains(&step.name.as_str()))
                                || (step.is_call && !name.is_empty() && self.lookup(name).is_some());
                        }
                        receiver => pending.push(receiver),
                    }
                }
            }
        }
        found.is_open |= visited == MAX_VISITED;
        found
    }

    /// A column that is only named is that column.
    fn derive(&self, value: &Value, input: &Shape) -> Derivation {
        if let Some(column) = self.named_column(value).and_then(|name| input.column(&name)) {
            return column;
        }
        let mentions = self.mentions(value);
        let named = mentions.words.iter().filter_map(|word| input.column(word));
        let all = mentions.has_star.then(|| input.whole(&Part::EveryColumn));
        let any = mentions.is_open.then(|| input.any_column());
        let own = Derivation::constant(self.machine.flow(value).meaning);
        Derivation::of("", [own].into_iter().chain(named).chain(all).chain(any))
    }

    fn derive_all(&self, values: &[Value], input: &Shape) -> Derivation {
        Derivation::of("", values.iter().map(|value| self.derive(value, input)))
    }

    /// The name in `"a"`, `col("a")`, `frame.a` or `frame["a"]`, without any alias of its DataFrame.
    fn named_column(&self, value: &Value) -> Option<String> {
        let Some(step) = self.machine.step(value) else { return plain_name(value) };
        let is_frame = |value: &Value| self.machine.step(value).is_some_and(|step| step.flow.shape.is_some());
        match (step.name.as_str(), step.arguments.0.as_slice()) {
            ("col" | "column", [(_, name)]) => plain_name(name),
            ("", [(_, frame), (_, name)]) if is_frame(frame) => plain_name(name),
            (name, []) if !step.is_call && is_frame(&step.receiver) => Some(name.to_lowercase()),
            _ => None,
        }
    }

    /// The `b` of `"a.b"` or `col("a.b")`, which names the result whether `a` is an alias or a struct.
    fn last_name(&self, value: &Value) -> Option<String> {
        let call = self.machine.step(value).filter(|step| matches!(step.name.as_str(), "col" | "column"));
        let path = call.map_or(Some(value), |step| step.arguments.positional(0))?.as_str()?;
        let (_, last) = path.rsplit_once('.').filter(|_| path.chars().all(|it| is_of_name(it) || it == '.'))?;
        Some(last.trim_matches('`').to_lowercase())
    }

    /// Adds the items of a `select` or an `agg` to a shape.
    fn choose_columns(&self, items: &[Value], input: &Shape, output: &mut Shape) {
        for item in items {
            let alias = self.machine.step(item).filter(|step| matches!(step.name.as_str(), "alias" | "as" | "name"));
            let (name, value) = match alias {
                Some(step) => (step.arguments.positional(0).and_then(plain_name), &step.receiver),
                None => (self.named_column(item).or_else(|| self.last_name(item)), item),
            };
            if item.as_str() == Some("*") {
                output.columns.extend(input.columns.iter().cloned());
                output.rest.extend(input.rest.iter().cloned());
            } else {
                self.add_column(name, value, input, output);
            }
        }
    }

    fn add_column(&self, name: Option<String>, value: &Value, input: &Shape, output: &mut Shape) {
        let derivation = self.derive(value, input);
        if self.mentions(value).words.iter().any(|word| GENERATORS.contains(&word.as_str())) {
            output.restrict("generate", derivation.clone());
        }
        match name {
            Some(name) => output.set(&name, derivation),
            // It may also replace any column that there is.
            None => output.rest.push(Rest::unknown(derivation)),
        }
    }

    /// Absent for a method that is not followed, and for what is no DataFrame.
    pub(super) fn shape_after(&self, receiver: &Value, method: &str, arguments: &Arguments) -> Option<Shape> {
        let rows = self.machine.step(receiver).map(|step| &step.flow);
        let is_frame = rows.is_some_and(|rows| rows.shape.is_some());
        if !is_frame && !matches!(method, "select" | "selectExpr" | "withColumn" | "withColumnRenamed") {
            return None;
        }
        let input = rows.cloned().unwrap_or_default().shape();
        let given: Vec<Value> = arguments.0.iter().flat_map(|(_, value)| value.items()).cloned().collect();
        // Branches and loops are not followed closely enough to prove that a column is absent.
        let mut output = Shape { is_approximate: true, key: None, ..Shape::clone(&input) };
        let empty = || Shape { is_approximate: true, ..input.with_same_rows() };
        match (method, given.as_slice()) {
            ("alias" | "as" | "orderBy" | "sort" | "sortWithinPartitions" | "withWatermark", _) => {}
            ("select", items) => {
                output = empty();
                self.choose_columns(items, &input, &mut output);
            }
            ("selectExpr", items) => {
                let list = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(",\n");
                output = Shape { is_approximate: true, ..Shape::clone(&*sql::selection(&list, rows?.clone()).shape?) };
            }
            ("withColumn", [name, value]) => self.add_column(plain_name(name), value, &input, &mut output),
            ("withColumns", [Value::Map(pairs)]) => {
                pairs.iter().for_each(|(name, value)| self.add_column(plain_name(name), value, &input, &mut output));
            }
            ("withColumnRenamed", [old, new]) => {
                let (old, new) = (plain_name(old)?, plain_name(new)?);
                output.remove(&old);
                input.column(&old).into_iter().for_each(|column| output.set(&new, column));
            }
            ("drop", names) => {
                // A name that its DataFrame qualifies may stay, from the other side of a join.
                let names = names.iter().map(plain_name).collect::<Option<Vec<_>>>()?;
                names.iter().for_each(|name| output.remove(name));
            }
            ("distinct" | "dropDuplicates" | "drop_duplicates", []) => {
                output.restrict("distinct", input.whole(&Part::EveryColumn))
            }
            ("filter" | "dropDuplicates" | "drop_duplicates", given) => {
                output.restrict(method, self.derive_all(given, &input))
            }
            ("groupBy" | "groupby", keys) => output.restrict("group", self.derive_all(keys, &input)),
            ("agg" | "count", items) => {
                let grouping = self.machine.step(receiver).filter(|step| step.name.eq_ignore_ascii_case("groupBy"))?;
                let keys = grouping.arguments.0.iter().flat_map(|(_, value)| value.items());
                output = empty();
                self.choose_columns(&keys.chain(items).cloned().collect::<Vec<_>>(), &input, &mut output);
                if method == "count" {
                    output.set(method, Derivation::of(method, []));
                }
            }
            ("join" | "crossJoin", [other, conditions @ ..]) => {
                let mut other = Shape::clone(&self.machine.flow(other).shape());

                let joined = Derivation::of(
                    "",
                    [other.rows.clone(), self.derive_all(conditions, &Shape::among(&[&input, &other]))],
                );
                let is_left = |how: &Value| matches!(how.as_str(), Some("left" | "left_outer" | "leftouter"));
                let is_left = arguments.get(2, "how").is_some_and(is_left);
                if is_left {
                    // A key that is given by name comes from the left side.
                    conditions.iter().filter_map(plain_name).for_each(|key| other.remove(&key));
                    other.make_depend_on(&joined);
                }
                let Shape { columns, rest, .. } = Shape::among(&[&input, &other]);
                output = Shape { columns, rest, ..empty() };
                if is_left { output.left_join(method, joined) } else { output.restrict(method, joined) }
            }
            ("unionByName", [other, ..]) => {
                output = Shape { is_approximate: true, ..Shape::among(&[&input, &self.machine.flow(other).shape()]) };
            }
            _ => return None,
        }
        Some(output)
    }
}

fn plain_name(value: &Value) -> Option<String> {
    let Value::Text(text) = value else { return None };
    let is_plain = text.as_str().chars().all(is_of_name);
    is_plain.then(|| text.as_str().trim_matches('`').to_lowercase())
}

fn is_of_name(character: char) -> bool {
    character.is_alphanumeric() || "_`".contains(character)
}
