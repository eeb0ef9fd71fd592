//! A singular test, which is a query for the rows that should not be there, and the settings that forgive any test.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::Table;
use crate::delta::hosts::template::{Scope, render};
use crate::delta::merge::Form;
use crate::delta::sql::{self, lexer};
use crate::delta::text::Text;

pub struct SingularTest {
    pub reads: BTreeSet<Table>,
    pub meaning: u64,
    pub settings: Json,
    words: Vec<String>,
}

impl SingularTest {
    pub fn read(text: &str) -> Self {
        let rendered = render(&Text::of_file(text), Scope::default(), Clues::default(), &mut Reader::default());
        let settings = rendered.config.iter().map(|(key, (_, value))| (key.clone(), Json::from(value.spelled())));
        Self {
            reads: rendered.refs.iter().cloned().collect(),
            meaning: sql::fragment(rendered.text.as_str()).meaning,
            settings: Json::Object(settings.collect()),
            words: lexer::tokens(rendered.text.as_str())
                .iter()
                .filter(|it| !it.is(";"))
                .map(lexer::Token::name)
                .collect(),
        }
    }

    /// Whether its last filter can hold for no row.
    pub fn finds_nothing(&self) -> bool {
        let filter =
            self.words.iter().rposition(|word| word == "where").filter(|_| !self.words.iter().any(|it| it == "union"));
        let filter = filter.map(|start| sql::expression(&Text::of_file(&self.words.split_at(start + 1).1.join(" "))));
        filter.is_some_and(|filter| filter.split(&Form::And).iter().any(|test| test.constant() == Some(false)))
    }

    /// Whether it is the other's query with a filter or a limit put in at one place.
    pub fn is_narrowing_of(&self, other: &Self) -> bool {
        let shared = self.words.iter().zip(&other.words).take_while(|(a, b)| a == b).count();
        let (own, rest) = (self.words.split_at(shared).1, other.words.split_at(shared).1);
        let Some(added) = own.strip_suffix(rest) else { return false };
        let starts_filter = added.first().is_some_and(|word| matches!(word.as_str(), "and" | "where" | "having"));
        let is_filter = starts_filter || added.last().is_some_and(|word| word == "and") || added == ["limit", "0"];
        is_filter && self.finds_less_if_filtered_at(shared)
    }

    /// A filter within `NOT EXISTS`, or on one side of a comparison of two queries, may make a test find more.
    fn finds_less_if_filtered_at(&self, index: usize) -> bool {
        let count = |bracket: &str| self.words.iter().take(index).filter(|word| *word == bracket).count();
        let clause = self.words.iter().take(index + 1).rfind(|word| matches!(word.as_str(), "where" | "on" | "having"));
        let subtracts = self.words.iter().any(|word| matches!(word.as_str(), "except" | "minus"));
        count("(") == count(")") && clause.is_none_or(|word| word != "on") && !subtracts
    }
}

/// Whether the file defines a generic test, which property files then apply to models.
pub fn defines_test(text: &str) -> bool {
    text.split("{%").skip(1).any(|tag| tag.trim_start_matches(['-', '+']).split_whitespace().next() == Some("test"))
}

/// The setting by which the new configuration of a test lets more pass than the old.
pub fn forgiveness(old: &Json, new: &Json) -> Option<&'static str> {
    let value = |config: &Json, key: &str| {
        let value = config.get(key).or(config.get(format!("+{key}")))?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned).to_lowercase())
    };
    ["severity", "enabled", "error_if", "where", "fail_calc", "limit"].into_iter().find(|key| {
        let is_forgiving = |value: &String| match *key {
            "severity" => value == "warn",
            "enabled" => value == "false",
            "limit" => value == "0",
            "error_if" => !matches!(value.replace(' ', "").as_str(), "!=0" | ">0" | ">=1"),
            _ => true,
        };
        value(new, key).is_some_and(|it| is_forgiving(&it) && value(old, key) != Some(it))
    })
}
