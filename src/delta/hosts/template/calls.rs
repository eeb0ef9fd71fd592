//! Calls in Jinja: dbt's own functions, a few methods and filters, and the project's macros.

use std::collections::HashMap;

use super::Renderer;
use super::expression::{Arguments, Cursor};
use super::syntax::Node;
use super::value::Value;
use crate::delta::flow::{Naming, Table, digest};
use crate::delta::text::Text;

const MAX_MACRO_DEPTH: usize = 6;
/// The prefixes under which `adapter.dispatch` looks for a macro, in order.
pub const ADAPTERS: &[&str] = &["databricks__", "spark__", "default__"];

impl Renderer<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: Arguments, at: usize) -> Value {
        let nothing = Value::text(Text::default());
        match name {
            "config" => {
                self.rendered.config.extend(arguments.into_iter().filter_map(|(key, at, it)| Some((key?, (at, it)))));
                nothing
            }
            "log" | "print" => nothing,
            "return" => {
                self.returned = self.returned.take().or(arguments.into_iter().next().map(|(_, _, value)| value));
                nothing
            }
            "ref" | "source" => self.relation(name, &arguments).unwrap_or_else(|| unknown_call(name, &arguments)),
            _ => self.expand(name, &arguments, at).unwrap_or_else(|| unknown_call(name, &arguments)),
        }
    }

    fn relation(&mut self, function: &str, arguments: &Arguments) -> Option<Value> {
        let names =
            arguments.iter().filter(|(key, ..)| key.is_none()).map(|(_, _, it)| it.is_plain().then(|| it.spelled()));
        let table = named_relation(function, names.collect::<Option<_>>()?)?;
        self.rendered.refs.push(table.clone());
        Some(Value::Relation(table))
    }

    /// An attribute, a method, a filter or, with no name, a subscript.
    pub(super) fn member(&mut self, owner: &Value, name: &str, arguments: Option<Arguments>, at: usize) -> Value {
        let first = arguments.iter().flatten().next().map(|(_, _, value)| value);
        let count = arguments.as_ref().map_or(0, Vec::len);
        let known = match (owner, name, first) {
            (Value::Map(_), _, None) if arguments.is_none() => owner.get(name).cloned(),
            (Value::Map(_), "" | "get", Some(key)) => owner.get(&key.spelled()).cloned(),
            (Value::Map(pairs), "items", None) => {
                let pair = |(key, it): &(String, Value)| {
                    Value::List([Value::text(Text::generated(key, at)), it.clone()].into())
                };
                Some(Value::List(pairs.iter().map(pair).collect()))
            }
            (Value::List(items), "", Some(Value::Number(index))) if count == 1 => {
                index.parse().ok().and_then(|index: usize| items.get(index).cloned())
            }
            (Value::List(_), "join", Some(separator)) => self.join(owner, separator, at),
            (Value::Text(_), "join", Some(list)) => self.join(list, owner, at),
            (Value::Text(text), "trim" | "strip", None) if text.as_str().trim().len() < text.len() => {
                Some(trimmed(owner))
            }
            (Value::Text(text), "replace", Some(old))
                if count == 2 && owner.is_plain() && old.is_plain() && old.truth() == Some(true) =>
            {
                let new = arguments.iter().flatten().last().map(|(_, _, new)| new.printed(at)).unwrap_or_default();
                let is_affordable = self.can_afford(text.len().saturating_mul(new.len().max(1)));
                is_affordable
                    .then(|| Value::text(Text::generated(&text.as_str().replace(&old.spelled(), new.as_str()), at)))
            }
            (Value::Text(_) | Value::List(_), "trim" | "strip" | "string" | "list" | "safe" | "indent", _) => {
                Some(owner.clone())
            }
            (Value::Text(text), "split", Some(separator @ Value::Text(_)))
                if count == 1 && separator.truth() == Some(true) =>
            {
                let separator = separator.spelled();
                let pieces = text.as_str().split(&separator).map(|piece| Value::text(Text::generated(piece, at)));
                owner.is_plain().then(|| Value::List(pieces.collect()))
            }
            (Value::List(items), "map", Some(filter)) if count == 1 && filter.spelled() == "trim" => {
                Some(Value::List(items.iter().map(trimmed).collect()))
            }
            (Value::Relation(_), "render" | "include", _) => Some(owner.clone()),
            (Value::Unknown(owner), "dispatch", Some(wanted)) if &**owner == "adapter" => {
                let names = ADAPTERS.iter().map(|prefix| format!("{prefix}{}", wanted.spelled()));
                names
                    .into_iter()
                    .find(|name| self.macros.is_some_and(|all| all.has(name)))
                    .map(|it| Value::unknown(&it))
            }
            (Value::Unknown(owner), ..) if &**owner == "exceptions" => Some(Value::text(Text::default())),
            (Value::Unknown(owner), ..) if self.macros.is_some_and(|all| *all.project == **owner) => {
                arguments.as_ref().and_then(|arguments| self.expand(name, arguments, at))
            }
            _ => None,
        };
        known.unwrap_or_else(|| {
            let name = format!("{}.{name}", owner.spelled());
            arguments.map_or_else(|| Value::unknown(&name), |arguments| unknown_call(&name, &arguments))
        })
    }

    fn join(&mut self, list: &Value, separator: &Value, at: usize) -> Option<Value> {
        let Value::List(items) = list else { return None };
        let (first, rest) = items.split_first().filter(|_| self.can_afford(items.len() * separator.size()))?;
        let mut joined = first.printed(at);
        for item in rest {
            joined.append(&separator.printed(at));
            joined.append(&item.printed(at));
        }
        Some(Value::text(joined))
    }

    /// What a macro of the project gives. All of its text points at the call.
    fn expand(&mut self, name: &str, arguments: &Arguments, at: usize) -> Option<Value> {
        let file = self.macros?.file_with(name)?;
        let is_named = |node: &&Node| matches!(node, Node::Block(word, code, _) if word == "macro" && Cursor::new(&file.text, code).take() == name);
        let Node::Block(_, signature, body) = file.template.nodes.iter().find(is_named)? else { return None };
        if self.calls >= MAX_MACRO_DEPTH || !self.can_afford(signature.len()) {
            let definition = digest(file.text.as_str(), []);
            return Some(unknown_call(&format!("{name}:{definition:x}"), arguments));
        }
        let mut outer = std::mem::take(&mut self.variables);
        self.variables = self.bind(Cursor::new(&file.text, signature), arguments);
        self.variables.extend(outer.get("this").map(|this| ("this".to_owned(), this.clone())));
        let returned = self.returned.take();
        self.calls += 1;
        let printed = self.captured(&file.text, body);
        self.calls -= 1;
        std::mem::swap(&mut self.variables, &mut outer);
        // A comment on the last line needs its line end.
        let trimmed = printed.as_str().trim();
        let end = if trimmed.lines().last().is_some_and(|line| line.contains("--")) { "\n" } else { "" };
        Some(match std::mem::replace(&mut self.returned, returned) {
            Some(Value::Text(text)) => Value::text(Text::generated(text.as_str(), at)),
            Some(value) => value,
            None => Value::text(Text::generated(&format!("{trimmed}{end}"), at)),
        })
    }

    fn bind(&mut self, mut signature: Cursor<'_>, arguments: &Arguments) -> HashMap<String, Value> {
        signature.take();
        signature.eat("(");
        let mut positional = arguments.iter().filter(|(key, ..)| key.is_none());
        let parameter = |(name, _, value): (Option<String>, usize, Value)| {
            // One with no default reads as a variable that is not set.
            let name = name.unwrap_or_else(|| value.spelled());
            let given = positional.next().or_else(|| arguments.iter().find(|(key, ..)| key.as_ref() == Some(&name)));
            (name, given.map_or(value, |(_, _, given)| given.clone()))
        };
        self.arguments(&mut signature, ")").into_iter().map(parameter).collect()
    }
}

/// `ref('package', 'model')` is the model, and `source('system', 'table')` keeps both names.
pub fn named_relation(function: &str, mut names: Vec<String>) -> Option<Table> {
    let naming = if function == "ref" { Naming::DbtModel } else { Naming::DbtSource };
    let own = names.len().checked_sub(1)?;
    names.drain(..if function == "ref" { own } else { 0 });
    Some(Table { parts: names.iter().map(|name| name.to_lowercase()).collect(), naming })
}

fn trimmed(value: &Value) -> Value {
    let Value::Text(text) = value else { return value.clone() };
    let start = text.len() - text.as_str().trim_start().len();
    Value::text(text.part(start..start + text.as_str().trim().len()))
}

fn unknown_call(name: &str, arguments: &Arguments) -> Value {
    let argument = |(key, _, value): &(Option<String>, usize, Value)| match key {
        Some(key) => format!("{key}:{}", value.spelled()),
        None => value.spelled(),
    };
    Value::unknown(&format!("{name}({})", arguments.iter().map(argument).collect::<Vec<_>>().join(",")))
}
