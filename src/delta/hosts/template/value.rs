//! What a Jinja expression is known to be without running it.

use std::rc::Rc;

use crate::delta::flow::{Naming, Table, digest};
use crate::delta::text::{MAX_HOLE_NAME, Text, may_name_hole, shown};

#[derive(Debug, Clone)]
pub enum Value {
    Text(Rc<Text>),
    Number(Rc<str>),
    Truth(bool),
    Null,
    List(Rc<[Value]>),
    Map(Rc<[(String, Value)]>),
    /// From `ref`, `source` or `this`.
    Relation(Table),
    /// By how it is worked out.
    Unknown(Rc<str>),
}

impl Value {
    pub fn text(text: Text) -> Self {
        Self::Text(Rc::new(text))
    }

    /// A long spelling is cut, and its digest keeps it apart from others.
    pub fn unknown(spelling: &str) -> Self {
        match spelling.get(..spelling.floor_char_boundary(MAX_HOLE_NAME)).filter(|_| spelling.len() > 2 * MAX_HOLE_NAME)
        {
            Some(start) => Self::Unknown(format!("{:x}:({start}", digest(spelling, [])).into()),
            None => Self::Unknown(spelling.into()),
        }
    }

    /// A setting from YAML, which has no place in the model's file.
    pub fn of_json(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Truth(*truth),
            Json::Number(number) => Self::Number(number.to_string().into()),
            Json::String(text) => Self::text(Text::generated(text, 0)),
            Json::Array(items) => Self::List(items.iter().map(Self::of_json).collect()),
            Json::Object(pairs) => Self::Map(pairs.iter().map(|(key, it)| (key.clone(), Self::of_json(it))).collect()),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(pairs) = self else { return None };
        pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A setting that takes one value or a list of them.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Truth(truth) => Some(*truth),
            Self::Null => Some(false),
            Self::Number(number) => Some(&**number != "0"),
            Self::Text(text) => Some(text.len() > 0),
            // An empty collection is usually filled somewhere that was not followed.
            Self::List(items) => (!items.is_empty()).then_some(true),
            Self::Map(pairs) => (!pairs.is_empty()).then_some(true),
            Self::Relation(_) => Some(true),
            Self::Unknown(_) => None,
        }
    }

    /// Whether it can be compared with another.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Text(text) => !text.as_str().contains(crate::delta::text::HOLE_START),
            Self::Number(_) | Self::Truth(_) | Self::Null => true,
            _ => false,
        }
    }

    /// How many values and bytes it holds.
    pub fn size(&self) -> usize {
        1 + match self {
            Self::Text(text) => text.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            Self::Map(pairs) => pairs.iter().map(|(_, value)| value.size()).sum(),
            _ => 0,
        }
    }

    pub fn spelled(&self) -> String {
        let joined = |items: Vec<String>| format!("({})", items.join(","));
        match self {
            Self::Text(text) => shown(text.as_str()),
            Self::Number(spelling) | Self::Unknown(spelling) => spelling.to_string(),
            Self::Truth(truth) => truth.to_string(),
            Self::Null => "none".to_owned(),
            Self::List(items) => joined(items.iter().map(Self::spelled).collect()),
            Self::Map(pairs) => joined(pairs.iter().map(|(key, it)| format!("{key}:{}", it.spelled())).collect()),
            Self::Relation(table) if table.naming == Naming::DbtModel => format!("ref:{table}"),
            Self::Relation(table) => format!("source:{table}"),
        }
    }

    /// As it comes out in the SQL.
    pub fn printed(&self, at: usize) -> Text {
        match self {
            Self::Text(text) => Text::clone(text),
            Self::Number(_) | Self::Truth(_) => Text::generated(&self.spelled(), at),
            Self::Relation(_) => Text::hole(&self.spelled(), at),
            _ => Text::hole(&hole_name(&self.spelled()), at),
        }
    }
}

/// Words stay apart, and a digest stands for the operators that a hole's name cannot hold.
fn hole_name(spelling: &str) -> String {
    if spelling.len() < MAX_HOLE_NAME && spelling.chars().all(may_name_hole) {
        return spelling.to_owned();
    }
    let words: String = spelling.chars().map(|it| if may_name_hole(it) { it } else { ',' }).collect();
    format!("{:x}:{words}", digest(spelling, []))
}
