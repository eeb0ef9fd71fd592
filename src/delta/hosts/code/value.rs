//! What an expression is known to be without running it.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::syntax::Function;
use crate::delta::flow::{Flow, Table, digest};
use crate::delta::sql;
use crate::delta::text::{Text, without_variable_names};

/// How many steps and bytes of text one reading of a file may cost.
const BUDGET: usize = 32 << 20;
/// A list or a map within this many others is not followed.
const MAX_NESTING: usize = 8;

#[derive(Debug, Clone)]
pub enum Value {
    Text(Rc<Text>),
    Atom(Rc<str>),
    List(Rc<Vec<Value>>),
    Map(Rc<Vec<(Value, Value)>>),
    Function(Rc<Function>),
    /// The result of a step.
    Object(usize),
    /// A variable, by its name if it has one.
    Unknown(Rc<str>),
}

impl Value {
    pub fn unknown() -> Self {
        Self::Unknown("".into())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text.as_str()),
            Self::Atom(atom) => Some(atom),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Atom(atom) if matches!(&**atom, "None" | "null"))
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::List(_) | Self::Map(_) => self.children().is_empty(),
            _ => self.is_null() || self.as_str() == Some(""),
        }
    }

    /// An argument that takes one value or a list of them.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub fn is_true(&self) -> bool {
        self.as_str().is_some_and(|it| it.eq_ignore_ascii_case("true"))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(pairs) = self else { return None };
        pairs.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    fn children(&self) -> Vec<&Self> {
        match self {
            Self::List(items) => items.iter().collect(),
            Self::Map(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Arguments(pub Vec<(Option<String>, Value)>);

impl Arguments {
    pub fn positional(&self, index: usize) -> Option<&Value> {
        self.0.iter().filter(|(name, _)| name.is_none()).nth(index).map(|(_, value)| value)
    }

    pub fn all_positional(&self) -> Vec<Value> {
        self.0.iter().filter(|(name, _)| name.is_none()).map(|(_, value)| value.clone()).collect()
    }

    pub fn named(&self, wanted: &str) -> Option<&Value> {
        let is = |name: &Option<String>, wanted: &str| name.as_deref() == Some(wanted);
        self.0
            .iter()
            .find_map(|(name, value)| if is(name, "*") { value.get(wanted) } else { is(name, wanted).then_some(value) })
    }

    /// By either way of passing it. A null is the same as none.
    pub fn get(&self, index: usize, name: &str) -> Option<&Value> {
        self.named(name).or(self.positional(index)).filter(|value| !value.is_null())
    }

    /// Some arguments come from a collection that is not known.
    pub fn is_open(&self) -> bool {
        self.0.iter().any(|(name, value)| name.as_deref() == Some("*") && !matches!(value, Value::Map(_)))
    }
}

/// A call or an attribute on something that is not known, such as a DataFrame or a builder.
#[derive(Debug)]
pub struct Step {
    pub receiver: Value,
    pub name: String,
    pub arguments: Arguments,
    pub is_call: bool,
    pub at: usize,
    pub flow: Flow,
    /// The SQL that a Spark `Column` stands for.
    pub column: Option<Text>,
    /// The `merge` step of the builder that this continues.
    pub builder: Option<usize>,
}

/// The steps so far, and the work that they took.
#[derive(Default)]
pub struct Machine {
    pub steps: Vec<Step>,
    pub spent: usize,
    /// What each string means as SQL. The same few are asked about again and again.
    fragments: RefCell<FxHashMap<String, Flow>>,
}

impl Machine {
    /// Absent once the budget is used up.
    pub fn spend(&mut self, cost: usize) -> Option<()> {
        self.spent = self.spent.saturating_add(cost);
        (!self.is_exhausted()).then_some(())
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > BUDGET
    }

    pub fn step(&self, value: &Value) -> Option<&Step> {
        if let Value::Object(index) = value { self.steps.get(*index) } else { None }
    }

    /// The steps that led to a value, last first.
    pub fn history<'m>(&'m self, value: &Value) -> impl Iterator<Item = &'m Step> + use<'m> {
        const MAX_STEPS: usize = 200;
        std::iter::successors(self.step(value), |step| self.step(&step.receiver)).take(MAX_STEPS)
    }

    /// Whether the variable or any step that a value comes from has `word` in its name.
    pub fn comes_from(&self, value: &Value, word: &str) -> bool {
        let root = self.history(value).last().map_or(value, |step| &step.receiver);
        let has = |name: &str| name.to_lowercase().contains(word);
        matches!(root, Value::Unknown(name) if has(name)) || self.history(value).any(|step| has(&step.name))
    }

    /// Keeps collections shallow and small, so that walking one is cheap.
    pub fn bounded(&mut self, collection: Value) -> Value {
        let mut level = vec![&collection];
        for _ in 0..MAX_NESTING {
            level = level.into_iter().flat_map(Value::children).collect();
            if self.spend(level.len() * 8).is_none() {
                break;
            }
        }
        if level.is_empty() { collection } else { Value::unknown() }
    }

    /// The value within a string.
    pub fn text_of(&mut self, value: &Value, at: usize) -> Text {
        match value {
            Value::Text(text) if self.spend(text.len()).is_some() => Text::clone(text),
            Value::Atom(atom) if !value.is_null() => Text::at(atom, at),
            Value::Unknown(name) => Text::hole(name, at),
            _ => Text::hole(&self.label(value), at),
        }
    }

    /// `config.TABLE` for an attribute, and the key for a look-up such as `widgets.get("catalog")`.
    fn label(&self, value: &Value) -> String {
        match self.step(value) {
            Some(step) if !step.is_call => step.name.clone(),
            Some(step) if step.name.starts_with("get") => {
                step.arguments.positional(0).and_then(Value::as_str).unwrap_or("value").replace([':', '(', '.'], "_")
            }
            _ => "value".to_owned(),
        }
    }

    pub fn table(&mut self, value: &Value, is_path: bool) -> Table {
        let name = self.text_of(value, 0);
        if is_path { Table::at_path(name.as_str()) } else { Table::named(name.as_str()) }
    }

    pub fn flow(&self, value: &Value) -> Flow {
        let of = |label: &str| Flow { meaning: digest(label, []), ..Flow::default() };
        match value {
            Value::Object(_) => self.step(value).map(|step| step.flow.clone()).unwrap_or_default(),
            Value::Text(text) if text.len() < 4096 => self.fragment(text.as_str()),
            Value::Text(text) => of(&without_variable_names(text.as_str())),
            Value::Atom(atom) => of(&atom.to_lowercase()),
            Value::Unknown(name) if name.len() > 2 && !name.contains(char::is_lowercase) => of(name),
            Value::Unknown(_) | Value::Function(_) => Flow::default(),
            Value::List(_) | Value::Map(_) => self.combined("", value.children()),
        }
    }

    fn fragment(&self, text: &str) -> Flow {
        let read = || Flow { reads: [].into(), ..sql::fragment(text) };
        self.fragments.borrow_mut().entry(text.to_owned()).or_insert_with(read).clone()
    }

    pub fn combined<'v>(&self, label: &str, values: impl IntoIterator<Item = &'v Value>) -> Flow {
        let (mut all, mut meanings) = (Flow::default(), Vec::new());
        for flow in values.into_iter().map(|value| self.flow(value)) {
            all.absorb(&flow);
            meanings.push(flow.meaning);
        }
        Flow { meaning: digest(label, meanings), ..all }
    }

    pub fn push(&mut self, step: Step) -> Value {
        let given = step.arguments.0.iter().filter(|_| !step.name.is_empty());
        let text: usize = given.filter_map(|(_, value)| value.as_str()).map(str::len).sum();
        let width = step.flow.shape.as_ref().map_or(0, |shape| shape.columns.len());
        self.spend(32 + 32 * step.flow.reads.len() + text + width + step.column.as_ref().map_or(0, Text::len));
        self.steps.push(step);
        Value::Object(self.steps.len() - 1)
    }

    /// A value that is only known by what went into it.
    pub fn derived(&mut self, flow: Flow, column: Option<Text>, operands: &[Value]) -> Value {
        let arguments = Arguments(operands.iter().map(|operand| (None, operand.clone())).collect());
        let (receiver, name) = (Value::unknown(), String::new());
        self.push(Step { receiver, name, arguments, is_call: true, at: 0, flow, column, builder: None })
    }
}
