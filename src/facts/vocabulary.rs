//! What each test framework calls its tests, assertions, skips and mocks. docs/architecture.md has the format.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Language;
use super::form::Form;
use super::op::Op;
use super::syntax::{Kind, Map, Node, Set};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Framework {
    tests: Vec<String>,
    suites: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
    openers: Vec<String>,
    receivers: Vec<String>,
    words: BTreeMap<Word, String>,
    options: BTreeMap<String, Strictness>,
    predicates: BTreeMap<String, String>,
    calls: BTreeMap<String, String>,
    matchers: BTreeMap<String, String>,
    properties: BTreeMap<String, String>,
    marks: BTreeMap<String, String>,
    idioms: BTreeMap<String, String>,
}

/// What a name does that needs no form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Word {
    /// A link of a fluent assertion that makes no claim: it joins others, or leads to a part of the subject.
    Link,
    /// One row of a test that takes a table.
    Row,
    /// A call that fails unless it finds something, and so asserts when it stands alone.
    Finder,
    /// It runs a function whose failure never reaches the runner.
    Thread,
    /// It runs a function whose failure is lost unless its result is used.
    Task,
    /// It runs the test's own code inside the program under test.
    Injector,
    /// A conversion that keeps different values different.
    Lossless,
}

/// What an option does to the assertion that it is given to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strictness {
    Relaxes,
    RelaxesWhenFalse,
    Tightens,
    TightensWhenFalse,
    /// It changes nothing, or the assertion's form accounts for it.
    Neutral,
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
    words: Map<Word, Set<String>>,
    options: Map<String, Strictness>,
    predicates: Table,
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
                self.0.entry(name.to_owned()).or_default().push(Entry { form: Form::new(name, &source), receivers });
            }
        }
    }

    fn find(&self, receiver: &str, name: &str) -> Option<&Form> {
        let entries = self.0.get(name)?;
        let admits = |wanted: &String| wanted == "*" || (wanted == "_" && !receiver.is_empty());
        let named = entries.iter().find(|entry| entry.receivers.iter().any(|wanted| wanted == receiver));
        named.or_else(|| entries.iter().find(|entry| entry.receivers.iter().any(admits))).map(|entry| &entry.form)
    }
}

impl Vocabulary {
    /// `own` holds a user's assertion helpers, which come first.
    pub fn new(language: Language, own: &BTreeMap<String, String>) -> Self {
        let (tests, suites, before, after, openers, calls, matchers, properties, marks, idioms) = Default::default();
        let (words, options, predicates) = Default::default();
        #[rustfmt::skip]
        let mut all = Self {
            language, tests, suites, before, after, openers, words, options, predicates, calls, matchers, properties,
            marks, idioms,
        };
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
            for (word, names) in framework.words {
                all.words.entry(word).or_default().extend(names.split_whitespace().map(str::to_owned));
            }
            for (names, strictness) in framework.options {
                all.options.extend(names.split_whitespace().map(|name| (name.to_owned(), strictness)));
            }
            all.predicates.add(framework.predicates, &anything);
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

    /// A matcher that is passed as a value.
    pub fn predicate(&self, name: &str) -> Option<&Form> {
        self.predicates.find("", name)
    }

    pub fn is(&self, word: Word, name: &str) -> bool {
        self.words.get(&word).is_some_and(|names| names.contains(name))
    }

    pub fn knows(&self, name: &str) -> bool {
        self.openers.contains(name) || self.calls.0.contains_key(name)
    }

    /// Whether a call, as it is written, makes a claim.
    pub fn asserts(&self, call: &Node) -> bool {
        let (qualifier, name) = (call.child(0).child(0).last_name(), call.last_name());
        matches!(call.kind, Kind::Call | Kind::Macro)
            && (self.openers.contains(name) || self.call(qualifier, name).is_some_and(Form::asserts))
    }

    pub fn is_option(&self, name: &str) -> bool {
        self.options.contains_key(name)
    }

    /// The terms that the options among these arguments put on an assertion. An option is a named argument or a call.
    pub fn terms(&self, arguments: &[Node]) -> Vec<Node> {
        let of = |option: &Node| {
            let (name, value) = match option.kind {
                Kind::Pair => (&*option.child(0).text, option.child(1)),
                _ => (option.last_name(), option),
            };
            let is_off = super::eval::truth(value) == Some(false);
            let relaxes = match (*self.options.get(name)?, is_off) {
                (Strictness::Relaxes, false) | (Strictness::RelaxesWhenFalse, true) => true,
                (Strictness::Tightens, false) | (Strictness::TightensWhenFalse, true) => false,
                _ => return None,
            };
            let named = value.literals().filter(|it| matches!(it.kind, Kind::Text | Kind::Number));
            let mut terms: Vec<Node> = named.map(|it| Node::call(name, [it.clone()])).collect();
            terms.extend(terms.is_empty().then(|| Node::name(name)));
            Some(terms.into_iter().map(move |term| if relaxes { term } else { term.negated() }))
        };
        let options = arguments
            .iter()
            .flat_map(|it| if it.kind == Kind::List { &it.children[..] } else { std::slice::from_ref(it) });
        options.filter_map(of).flatten().collect()
    }
}

/// A condition on these terms.
pub fn on_terms(condition: Node, terms: &[Node]) -> Node {
    if terms.is_empty() { condition } else { Op::Lax.of(std::iter::once(condition).chain(terms.iter().cloned())) }
}

#[cfg(test)]
mod tests;
