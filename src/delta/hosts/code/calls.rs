//! Chains of calls: the file's own functions, string and list methods, and the calls that take SQL.

use std::rc::Rc;

use super::syntax::{Function, Link, Node};
use super::value::{Arguments, Value};
use super::{Frame, Program};
use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::Flow;
use crate::delta::sql::Standing;
use crate::delta::text::mentions;

const MAX_CALL_DEPTH: usize = 6;
/// Past this much work, each function is still read once, but calls are no longer followed into it.
const FOLLOWING_BUDGET: usize = 4 << 20;
const SELF: &[&str] = &["self", "cls", "this"];
/// What is passed to these is shown or compared, and not run.
const DISPLAYS: &[&str] = &[
    "print",
    "log",
    "info",
    "debug",
    "warn",
    "error",
    "exception",
    "critical",
    "assert",
    "should",
    "expect",
    "markdown",
];
const DRIVER_CALLS: &[&str] = &[
    "execute",
    "executemany",
    "executeUpdate",
    "executeQuery",
    "prepareStatement",
    "execute_string",
    "exec_driver_sql",
    "runQuery",
    "addBatch",
    "query",
];
const MUTATORS: &[&str] =
    &["append", "extend", "insert", "update", "remove", "pop", "add", "setdefault", "sort", "reverse"];
const TRANSPARENT: &[&str] = &["dedent", "cleandoc", "str", "Template", "text", "list", "tuple"];

impl Program {
    pub(super) fn chain(&mut self, root: &Node, links: &[Link], reader: &mut Reader) -> Value {
        let mut value = self.evaluate(root, reader);
        for (index, link) in links.iter().enumerate() {
            let given = link.arguments.iter().flatten();
            let arguments = Arguments(given.map(|(name, node)| (name.clone(), self.evaluate(node, reader))).collect());
            let is_own = index == 0 && (matches!(root, Node::Nothing) || self.is_own_name(root, link));
            let member = is_own
                .then(|| self.lookup(&format!("self.{}", link.name)).or_else(|| self.lookup(&link.name)))
                .flatten();
            value = match member {
                Some(Value::Function(function)) if self.can_follow(&function) => {
                    self.call(&function, Some(&arguments), reader)
                }
                Some(member) if link.arguments.is_none() => member,
                _ => self.apply(value, link, arguments, reader),
            };
            if let Node::Name(name) = root
                && links.iter().take(index + 1).all(|link| MUTATORS.contains(&link.name.as_str()))
                && matches!(self.lookup(name), Some(Value::Text(_) | Value::List(_) | Value::Map(_)))
            {
                self.assign(name, value.clone());
            }
        }
        value
    }

    /// Whether `root.link` is a member of a class or an object in this file.
    fn is_own_name(&self, root: &Node, link: &Link) -> bool {
        let is_constant = link.arguments.is_none() && !link.name.contains(char::is_lowercase);
        matches!(root, Node::Name(name) if SELF.contains(&name.as_str()) || (is_constant && name.starts_with(char::is_uppercase)))
    }

    fn apply(&mut self, receiver: Value, link: &Link, arguments: Arguments, reader: &mut Reader) -> Value {
        if let Some(value) = self.pure(&receiver, link, &arguments) {
            return value;
        }
        let name = link.name.as_str();
        let callback =
            arguments.0.iter().find_map(|(_, it)| if let Value::Function(it) = it { Some(it.clone()) } else { None });
        if let (Value::List(items), Some(function), "map") =
            (&receiver, callback.as_ref().filter(|it| self.can_follow(it)), name)
        {
            let each = |item: &Value| self.call(function, Some(&Arguments(vec![(None, item.clone())])), reader);
            let mapped = items.iter().map(each).collect();
            return self.machine.bounded(Value::List(Rc::new(mapped)));
        }
        if let Some(function) =
            callback.filter(|it| matches!(name, "transform" | "foreachBatch") && self.can_follow(it))
        {
            let writer = self.machine.history(&receiver).find(|step| step.name == "writeStream");
            let rows = writer.map_or(&receiver, |step| &step.receiver).clone();
            let result = self.call(&function, Some(&Arguments(vec![(None, rows)])), reader);
            if name == "transform" {
                return result;
            }
        }
        if let Some(rows) = self.run_sql(&receiver, link, &arguments, reader) {
            return self.machine.derived(rows, None, &[]);
        }
        let is_display = DISPLAYS.iter().any(|word| name.starts_with(word));
        for (_, argument) in &arguments.0 {
            if !is_display {
                self.keep(argument);
                self.hand_over(argument);
            } else if let Value::Text(text) = argument {
                reader.dismiss_merges(text);
            }
        }
        self.frame_step(receiver, link, arguments, reader)
    }

    /// Calls on strings, lists and maps.
    fn pure(&mut self, receiver: &Value, link: &Link, arguments: &Arguments) -> Option<Value> {
        let (name, first) = (link.name.as_str(), arguments.positional(0));
        let list = |items: Vec<Value>| Value::List(Rc::new(items));
        let text = match (receiver, first) {
            (Value::Text(text), _) => {
                self.machine.spend(text.len())?;
                self.machine.text_method(text, link, arguments, self.language)?
            }
            (Value::List(_), None) if name == "mkString" => {
                self.machine.join(receiver, &Default::default(), link.at)?
            }
            (Value::List(_), Some(Value::Text(separator))) if name == "mkString" && arguments.0.len() == 1 => {
                self.machine.join(receiver, separator, link.at)?
            }
            (Value::List(items), Some(added)) if matches!(name, "append" | "extend") => {
                let added =
                    if let (Value::List(more), "extend") = (added, name) { more.to_vec() } else { vec![added.clone()] };
                return Some(self.machine.bounded(list([items.to_vec(), added].concat())));
            }
            (Value::Unknown(owner), Some(Value::Text(text))) if name == "format" && &**owner == "String" => {
                self.machine.percents(text, arguments.all_positional().get(1..)?, None)
            }
            (Value::Unknown(_), Some(given @ (Value::Text(_) | Value::List(_)))) if TRANSPARENT.contains(&name) => {
                return Some(given.clone());
            }
            (Value::Unknown(_), _) if matches!(name, "Seq" | "List" | "Array") => {
                return Some(self.machine.bounded(list(arguments.all_positional())));
            }
            (Value::Unknown(_), _) if matches!(name, "Map" | "dict") && !arguments.is_open() => {
                let pair = |(key, value): &(Option<String>, Value)| match (key, value) {
                    (Some(key), _) => {
                        Some((Value::Text(Rc::new(crate::delta::text::Text::at(key, link.at))), value.clone()))
                    }
                    (None, Value::List(pair)) if name == "Map" => Some((pair.first()?.clone(), pair.get(1)?.clone())),
                    _ => None,
                };
                return Some(
                    self.machine.bounded(Value::Map(Rc::new(arguments.0.iter().map(pair).collect::<Option<_>>()?))),
                );
            }
            _ => return None,
        };
        Some(Value::Text(Rc::new(text)))
    }

    /// Reads the SQL that a call hands to an engine. Gives the rows if it was such a call.
    fn run_sql(&mut self, receiver: &Value, link: &Link, arguments: &Arguments, reader: &mut Reader) -> Option<Flow> {
        let name = link.name.as_str();
        let is_action =
            name == "option" && arguments.positional(0)?.as_str().is_some_and(|key| mentions(key, "actions"));
        let given = if is_action {
            arguments.positional(1)
        } else {
            arguments.get(0, "sqlQuery").or(arguments.named("sqlText"))
        };
        let Value::Text(text) = given? else { return None };
        let is_spark =
            ["spark", "sqlcontext", "hivecontext"].iter().any(|word| self.machine.comes_from(receiver, word));
        let mut clues = self.clues;
        if name == "sql" && (is_spark || (clues.is_near_spark && !self.drivers.has_foreign)) {
            clues.is_sent_to_spark = true;
        } else if DRIVER_CALLS.contains(&name) && self.drivers.has_spark && !self.drivers.has_foreign {
            clues.is_near_spark = true;
        } else if name == "sql" || is_action || DRIVER_CALLS.contains(&name) {
            let is_sent_elsewhere = is_action || (self.drivers.are_only_foreign());
            clues = Clues { is_sent_elsewhere, is_near_spark: false, ..clues };
        } else {
            return None;
        }
        // Spark fills `{name}` from keyword arguments, which may be DataFrames.
        let mut rows = self.send(text, clues, Standing::Script, reader).unwrap_or_default();
        for (_, argument) in arguments.0.iter().filter(|(name, it)| name.is_some() && matches!(it, Value::Object(_))) {
            rows.absorb(&self.machine.flow(argument));
        }
        (!is_action).then_some(rows)
    }

    fn can_follow(&self, function: &Function) -> bool {
        let is_under_way = self.frames.iter().any(|frame| frame.function_at == Some(function.at));
        !is_under_way && self.frames.len() < MAX_CALL_DEPTH && self.machine.spent < FOLLOWING_BUDGET
    }

    /// With no arguments, the function is read as an entry point: its parameters are unknown, or have their defaults.
    fn call(&mut self, function: &Function, arguments: Option<&Arguments>, reader: &mut Reader) -> Value {
        self.followed.insert(function.at);
        let mut frame = Frame { function_at: Some(function.at), ..Frame::default() };
        for (index, (name, default)) in function.parameters.iter().enumerate() {
            let given = arguments.and_then(|it| it.named(name).or(it.positional(index))).cloned();
            let value = given.or_else(|| {
                let default = self.evaluate(default, reader);
                let is_telling = matches!(&default, Value::Text(text) if text.len() > 0);
                (is_telling || arguments.is_some_and(|it| !it.is_open())).then_some(default)
            });
            let value = value.filter(|it| !matches!(it, Value::Unknown(name) if name.is_empty()));
            frame.variables.insert(name.clone(), value.unwrap_or_else(|| Value::Unknown(name.as_str().into())));
        }
        self.frames.push(frame);
        let last = self.evaluate(&function.body, reader);
        self.discard(&last);
        self.follow_definitions(reader);
        self.frames.pop().and_then(|frame| frame.returned).unwrap_or_else(Value::unknown)
    }

    /// Reads the functions of the current frame that no call has led into, starting with those that nothing names.
    pub(super) fn follow_definitions(&mut self, reader: &mut Reader) {
        let mut defined = self.frames.last_mut().map(|frame| std::mem::take(&mut frame.defined)).unwrap_or_default();
        defined.sort_by_key(|function| (function.name != "__init__", self.used_names.contains(&function.name)));
        for function in defined {
            if !self.followed.contains(&function.at) || !function.decorators.is_empty() {
                reader.branch.path.push(function.at);
                let result = self.call(&function, None, reader);
                reader.branch.path.pop();
                self.hand_over(&result);
                self.declare_table(&function, &result, reader);
            }
        }
    }
}
