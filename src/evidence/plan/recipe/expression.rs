//! A workflow's `${{ … }}`, worked out where it depends only on the matrix, the inputs and the variables.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::tasks::MAX_WORD_BYTES;
use crate::evidence::runner::diagnosis::pattern;
use crate::facts::settings::scalar;

/// It bounds the depth of the brackets too.
const MAX_TOKENS: usize = 200;

static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\$\{\{(.*?)\}\}"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"'(?:[^']|'')*'|[\w.-]+|==|!=|&&|\|\||\S"));

/// The contexts that are known, by name. A key that `matrix` lacks is empty, and one that another lacks is unknown.
pub struct Scope(pub Value);

impl Scope {
    /// What is not known stays as it is written.
    pub fn fill(&self, value: &Value) -> Value {
        let text = |found: &Captures<'_>| {
            let known = self.evaluate(&found[1]).map(|it| scalar(&it)).filter(|it| it.len() < MAX_WORD_BYTES);
            known.unwrap_or_else(|| found[0].to_owned())
        };
        match value {
            Value::String(written) => EMBEDDED.replace_all(written, text).into_owned().into(),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), self.fill(it))).collect(),
            other => other.clone(),
        }
    }

    /// Whether an `if` holds, where that is known.
    pub fn holds(&self, condition: &Value) -> Option<bool> {
        if condition.is_null() {
            return Some(true);
        }
        self.evaluate(&EMBEDDED.replace_all(&scalar(condition), "($1)")).as_ref().map(is_true)
    }

    fn evaluate(&self, text: &str) -> Option<Value> {
        let tokens: Vec<&str> = TOKEN.find_iter(text).map(|it| it.as_str()).collect();
        let mut parser = Parser { scope: self, tokens: (tokens.len() <= MAX_TOKENS).then_some(&tokens[..])? };
        parser.either().filter(|_| parser.tokens.is_empty())
    }
}

fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && *value != "" && *value != 0
}

/// Each rule gives `None` for a value that is not known.
struct Parser<'a> {
    scope: &'a Scope,
    tokens: &'a [&'a str],
}

impl Parser<'_> {
    fn takes(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.tokens.split_off_first().is_some()
    }

    fn either(&mut self) -> Option<Value> {
        let mut left = self.both();
        while self.takes("||") {
            let right = self.both();
            left = left.and_then(|left| if is_true(&left) { Some(left) } else { right });
        }
        left
    }

    fn both(&mut self) -> Option<Value> {
        let mut left = self.comparison();
        while self.takes("&&") {
            let right = self.comparison();
            left = match left {
                Some(left) if is_true(&left) => right,
                None => right.filter(|right| !is_true(right)),
                false_already => false_already,
            };
        }
        left
    }

    fn comparison(&mut self) -> Option<Value> {
        let left = self.operand();
        let wants_equal = self.takes("==");
        if !wants_equal && !self.takes("!=") {
            return left;
        }
        let right = self.operand();
        Some((scalar(&left?).eq_ignore_ascii_case(&scalar(&right?)) == wants_equal).into())
    }

    fn operand(&mut self) -> Option<Value> {
        match *self.tokens.split_off_first()? {
            "!" => Some((!is_true(&self.operand()?)).into()),
            "(" => {
                let inner = self.either();
                self.takes(")").then_some(inner)?
            }
            text if text.starts_with('\'') => Some(text.trim_matches('\'').into()),
            name if self.takes("(") => self.function(name),
            name => serde_json::from_str(name).ok().or_else(|| {
                let found = self.scope.0.pointer(&format!("/{}", name.replace('.', "/"))).cloned();
                found.or(name
                    .starts_with("matrix.")
                    .then_some(Value::Null)
                    .filter(|_| self.scope.0["matrix"].is_object()))
            }),
        }
    }

    fn function(&mut self, name: &str) -> Option<Value> {
        let mut arguments = Vec::new();
        while !self.tokens.is_empty() && !self.takes(")") {
            arguments.push(self.either().map(|it| scalar(&it).to_lowercase()));
            self.takes(",");
        }
        let holds = match (name.to_lowercase().as_str(), arguments.as_slice()) {
            ("always" | "success", []) => true,
            ("cancelled" | "failure", []) => false,
            ("contains", [Some(whole), Some(part)]) => whole.contains(part),
            ("startswith", [Some(whole), Some(part)]) => whole.starts_with(part),
            ("endswith", [Some(whole), Some(part)]) => whole.ends_with(part),
            _ => return None,
        };
        Some(holds.into())
    }
}
