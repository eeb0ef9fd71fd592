//! What each test framework calls its tests, assertions, skips and mocks. docs/architecture.md has the format.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Language;
use super::form::Form;
use super::syntax::{Map, Set};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Framework {
    tests: Vec<String>,
    suites: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
    openers: Vec<String>,
    receivers: Vec<String>,
    calls: BTreeMap<String, String>,
    matchers: BTreeMap<String, String>,
    properties: BTreeMap<String, String>,
    marks: BTreeMap<String, String>,
    idioms: BTreeMap<String, String>,
}

struct Entry {
    form: Form,
    /// What may precede the name: `""` for nothing and `"*"` for anything.
    receivers: Vec<String>,
}

pub struct Vocabulary {
    pub language: Language,
    pub tests: Set<String>,
    pub suites: Set<String>,
    pub before: Set<String>,
    pub after: Set<String>,
    pub openers: Set<String>,
    calls: Table,
    matchers: Table,
    properties: Table,
    marks: Table,
    idioms: Table,
}

#[derive(Default)]
struct Table(Map<String, Vec<Entry>>);

impl Table {
    /// A key is one or more names. `receiver.name` overrides the framework's receivers.
    fn add(&mut self, entries: BTreeMap<String, String>, receivers: &[String]) {
        for (keys, source) in entries {
            for key in keys.split_whitespace() {
                let (receivers, name) =
                    key.rsplit_once('.').map_or((receivers.to_vec(), key), |(own, name)| (vec![own.to_owned()], name));
                self.0.entry(name.to_owned()).or_default().push(Entry { form: Form::new(&source), receivers });
            }
        }
    }

    fn find(&self, receiver: &str, name: &str) -> Option<&Form> {
        let fits = |wanted: &String| wanted == receiver || wanted == "*" || (wanted == "_" && !receiver.is_empty());
        self.0.get(name)?.iter().find(|entry| entry.receivers.iter().any(fits)).map(|entry| &entry.form)
    }
}

impl Vocabulary {
    /// `own` holds a user's assertion helpers, which come first.
    pub fn new(language: Language, own: &BTreeMap<String, String>) -> Self {
        let (tests, suites, before, after, openers, calls, matchers, properties, marks, idioms) = Default::default();
        let mut all =
            Self { language, tests, suites, before, after, openers, calls, matchers, properties, marks, idioms };
        let anything = ["*".to_owned()];
        all.calls.add(own.clone(), &anything);
        for text in language.conventions().vocabularies() {
            // A test parses every built-in vocabulary.
            let framework: Framework = toml::from_str(text).unwrap_or_default();
            all.tests.extend(framework.tests);
            all.suites.extend(framework.suites);
            all.before.extend(framework.before);
            all.after.extend(framework.after);
            all.openers.extend(framework.openers);
            all.calls.add(framework.calls, &framework.receivers);
            all.matchers.add(framework.matchers, &anything);
            all.properties.add(framework.properties, &anything);
            all.marks.add(framework.marks, &anything);
            all.idioms.add(framework.idioms, &[String::new()]);
        }
        all
    }

    pub fn call(&self, receiver: &str, name: &str) -> Option<&Form> {
        self.calls.find(receiver, name)
    }

    pub fn matcher(&self, name: &str) -> Option<&Form> {
        self.matchers.find("", name)
    }

    pub fn property(&self, name: &str) -> Option<&Form> {
        self.properties.find("", name)
    }

    pub fn mark(&self, name: &str) -> Option<&Form> {
        self.marks.find("", name)
    }

    pub fn idiom(&self, receiver: &str, name: &str) -> Option<&Form> {
        self.idioms.find(receiver, name)
    }

    pub fn knows(&self, name: &str) -> bool {
        self.openers.contains(name) || self.calls.0.contains_key(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::form::parse_form;

    #[test]
    fn every_built_in_vocabulary_parses_with_all_its_forms() {
        let all: Vec<_> = Language::ALL.iter().flat_map(|it| it.conventions().vocabularies()).collect();
        for text in &all {
            let it: Framework = toml::from_str(text).unwrap();
            for (name, form) in [it.calls, it.matchers, it.properties, it.marks, it.idioms].iter().flatten() {
                assert_eq!(parse_form(form).err(), None, "{name}");
            }
        }
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/vocabulary")).unwrap();
        assert_eq!(files.count(), all.len());
    }
}
