//! Jinja's expressions, worked out as they are parsed.

use std::ops::Range;

use super::Renderer;
use super::value::Value;
use crate::delta::MAX_DEPTH;
use crate::delta::text::Text;

/// By precedence, the loosest first.
const OPERATORS: &[&[&str]] =
    &[&["or"], &["and"], &["==", "!=", "<=", ">=", "<", ">", "in", "not"], &["~", "+", "-", "*", "/", "%"]];
const NEGATION_LEVEL: usize = 2;

pub type Arguments = Vec<(Option<String>, usize, Value)>;

/// A place in the code of one tag.
pub struct Cursor<'t> {
    text: &'t Text,
    rest: Range<usize>,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t Text, code: &Range<usize>) -> Self {
        Self { text, rest: code.clone() }
    }

    pub fn at(&mut self) -> usize {
        self.peek();
        self.text.host(self.rest.start)
    }

    /// The next word, number, string or operator. Empty at the end.
    pub fn peek(&mut self) -> &'t str {
        let code = self.text.get(self.rest.clone()).trim_start();
        self.rest.start = self.rest.end - code.len();
        let is_word = |it: char| it.is_alphanumeric() || it == '_';
        let length = match code.as_bytes() {
            [quote @ (b'\'' | b'"'), rest @ ..] => {
                let mut is_escaped = false;
                let is_end = |byte: &u8| {
                    let was_escaped = is_escaped;
                    is_escaped = *byte == b'\\' && !was_escaped;
                    byte == quote && !was_escaped
                };
                rest.iter().position(is_end).map_or(code.len(), |end| end + 2)
            }
            [b'0'..=b'9', ..] => code.find(|it: char| !is_word(it) && it != '.').unwrap_or(code.len()),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] => 2,
            _ if code.starts_with(is_word) => code.find(|it| !is_word(it)).unwrap_or(code.len()),
            _ => code.ceil_char_boundary(1),
        };
        code.get(..length).unwrap_or_default()
    }

    pub fn take(&mut self) -> &'t str {
        let token = self.peek();
        self.rest.start += token.len();
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.rest.start += if is_next { token.len() } else { 0 };
        is_next
    }

    /// The name of `name = ..`, if that comes next.
    fn keyword(&mut self) -> Option<String> {
        let start = self.rest.start;
        let name = self.take();
        if self.eat("=") {
            return Some(name.to_owned());
        }
        self.rest.start = start;
        None
    }

    /// Strings that stand side by side are one.
    fn strings(&mut self) -> Text {
        let mut joined = Text::default();
        while self.peek().starts_with(['\'', '"']) {
            let start = self.rest.start + 1;
            self.take();
            joined.append(&self.text.part(start..(self.rest.start - 1).max(start)).unescaped());
        }
        joined
    }
}

impl Renderer<'_> {
    pub(super) fn expression(&mut self, code: &mut Cursor<'_>) -> Value {
        if self.depth >= MAX_DEPTH {
            code.rest.start = code.rest.end;
            return Value::unknown("nested");
        }
        self.depth += 1;
        let mut value = self.operation(code, 0);
        if code.eat("if") {
            let condition = self.operation(code, 0);
            let otherwise = if code.eat("else") { self.expression(code) } else { Value::text(Text::default()) };
            value = match condition.truth() {
                Some(true) => value,
                Some(false) => otherwise,
                None => Value::unknown(&format!(
                    "{} if {} else {}",
                    value.spelled(),
                    condition.spelled(),
                    otherwise.spelled()
                )),
            };
        }
        self.depth -= 1;
        self.bounded(value)
    }

    /// An expression with no `if` at its top.
    pub(super) fn operation(&mut self, code: &mut Cursor<'_>, level: usize) -> Value {
        let Some(operators) = OPERATORS.get(level) else { return self.postfixed(code) };
        let negations = std::iter::from_fn(|| (level == NEGATION_LEVEL && code.eat("not")).then_some(())).count();
        let mut left = self.operation(code, level + 1);
        while operators.contains(&code.peek()) {
            let (at, operator) = (code.at(), code.take());
            code.eat("in");
            let right = self.operation(code, level + 1);
            left = self.bounded(operate(operator, left, right, at));
        }
        if negations % 2 == 1 { negated(&left) } else { left }
    }

    fn postfixed(&mut self, code: &mut Cursor<'_>) -> Value {
        let at = code.at();
        let mut value = self.primary(code);
        loop {
            value = if code.eat(".") || code.eat("|") {
                let name = code.take();
                let arguments = code.eat("(").then(|| self.arguments(code, ")"));
                self.member(&value, name, arguments, at)
            } else if code.eat("(") {
                let arguments = self.arguments(code, ")");
                self.call(&value.spelled(), arguments, at)
            } else if code.eat("[") {
                let index = self.arguments(code, "]");
                self.member(&value, "", Some(index), at)
            } else if code.eat("is") {
                let is_negated = code.eat("not");
                let answer = tested(&value, code.take());
                if is_negated { negated(&answer) } else { answer }
            } else {
                return value;
            };
        }
    }

    fn primary(&mut self, code: &mut Cursor<'_>) -> Value {
        if code.peek().starts_with(['\'', '"']) {
            let text = code.strings();
            self.sight(&text);
            return Value::text(text);
        }
        if matches!(code.peek(), ")" | "]" | "}" | "," | ":" | "-") {
            return Value::unknown("");
        }
        let values = |items: Arguments| items.into_iter().map(|(_, _, value)| value).collect::<Vec<_>>();
        match code.take() {
            "(" => match <[Value; 1]>::try_from(values(self.arguments(code, ")"))) {
                Ok([only]) => only,
                Err(items) => Value::List(items.into()),
            },
            "[" => Value::List(values(self.arguments(code, "]")).into()),
            "{" => {
                let items = values(self.arguments(code, "}"));
                Value::Map(items.as_chunks().0.iter().map(|[key, value]| (key.spelled(), value.clone())).collect())
            }
            "true" | "True" => Value::Truth(true),
            "false" | "False" => Value::Truth(false),
            "none" | "None" => Value::Null,
            number if number.starts_with(|it: char| it.is_ascii_digit()) => Value::Number(number.into()),
            name => self.variables.get(name).cloned().unwrap_or_else(|| Value::unknown(name)),
        }
    }

    /// The items up to and including `closer`, whether commas or colons part them.
    pub(super) fn arguments(&mut self, code: &mut Cursor<'_>, closer: &str) -> Arguments {
        let mut all = Vec::new();
        while !code.eat(closer) && !code.peek().is_empty() {
            let start = code.rest.start;
            all.push((code.keyword(), code.at(), self.expression(code)));
            if !(code.eat(",") || code.eat(":")) && code.rest.start == start {
                code.take();
            }
        }
        all
    }
}

fn negated(value: &Value) -> Value {
    value.truth().map_or_else(|| Value::unknown(&format!("not {}", value.spelled())), |truth| Value::Truth(!truth))
}

fn tested(value: &Value, test: &str) -> Value {
    match (test, value) {
        (_, Value::Unknown(_)) => Value::unknown(&format!("{} is {test}", value.spelled())),
        ("none", _) => Value::Truth(matches!(value, Value::Null)),
        ("string", _) => Value::Truth(matches!(value, Value::Text(_))),
        ("defined", _) => Value::Truth(true),
        _ => Value::unknown(&format!("{} is {test}", value.spelled())),
    }
}

fn operate(operator: &str, left: Value, right: Value, at: usize) -> Value {
    let is_text = |value: &Value| matches!(value, Value::Text(_));
    let are_plain = left.is_plain() && right.is_plain();
    match (operator, &left, &right) {
        ("or" | "and", ..) if left.truth() == Some(operator == "or") => left,
        ("or" | "and", ..) if left.truth().is_some() => right,
        ("==" | "!=", ..) if are_plain => Value::Truth((left.spelled() == right.spelled()) == (operator == "==")),
        ("in" | "not", _, Value::List(items))
            if left.is_plain() && right.truth().is_some() && items.iter().all(Value::is_plain) =>
        {
            Value::Truth(items.iter().any(|item| item.spelled() == left.spelled()) == (operator == "in"))
        }
        ("in" | "not", Value::Text(part), Value::Text(whole)) if are_plain => {
            Value::Truth(whole.as_str().contains(part.as_str()) == (operator == "in"))
        }
        ("+", Value::List(first), Value::List(second)) => Value::List([&first[..], second].concat().into()),
        ("~" | "+", ..) if operator == "~" || is_text(&left) || is_text(&right) => {
            let mut joined = left.printed(at);
            joined.append(&right.printed(at));
            Value::text(joined)
        }
        _ => Value::unknown(&format!("{} {operator} {}", left.spelled(), right.spelled())),
    }
}
