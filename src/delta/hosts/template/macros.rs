//! The macros of one dbt project. A file is parsed when one of its macros is first called.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::syntax::{self, Template};
use crate::delta::text::Text;

pub struct MacroFile {
    pub(super) text: Text,
    pub(super) template: Template,
}

#[derive(Default)]
pub struct Macros {
    /// The project's name, which may qualify a call.
    pub project: String,
    files: Vec<(Rc<str>, OnceCell<MacroFile>)>,
    places: HashMap<String, usize>,
}

pub fn macro_names(text: &str) -> impl Iterator<Item = &str> {
    static DEFINITION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?-u)\{%[-+]?\s*macro\s+(\w+)").ok());
    DEFINITION.iter().flat_map(move |pattern| pattern.captures_iter(text)).filter_map(|it| Some(it.get(1)?.as_str()))
}

impl Macros {
    pub fn new(project: String, files: Vec<Rc<str>>) -> Self {
        let names =
            files.iter().enumerate().flat_map(|(index, text)| macro_names(text).map(move |it| (it.to_owned(), index)));
        let places = names.collect();
        Self { project, places, files: files.into_iter().map(|text| (text, OnceCell::new())).collect() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    pub(super) fn file_with(&self, name: &str) -> Option<&MacroFile> {
        let (text, parsed) = self.files.get(*self.places.get(name)?)?;
        Some(parsed.get_or_init(|| MacroFile { text: Text::generated(text, 0), template: syntax::parse(text) }))
    }
}
