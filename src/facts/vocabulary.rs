//! What each test framework calls its tests, assertions, skips and mocks. docs/architecture.md has the format.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use super::syntax::{Kind, Map, Node, Set};
use super::{Language, lower};

macro_rules! frameworks {
    ($($language:ident: $($name:literal),*;)*) => {
        const FRAMEWORKS: &[(Language, &str)] = &[$($((
            Language::$language,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/vocabulary/", $name, ".toml")),
        )),*),*];
    };
}

frameworks! {
    Python: "python", "pytest", "unittest";
    JavaScript: "javascript", "jest", "chai", "node-assert", "ava", "playwright";
    Rust: "rust";
    Go: "go", "testify";
    Java: "java", "junit", "assertj", "mockito";
}

/// What a form may call.
const PRIMITIVES: &[&str] = &[
    "approx",
    "calls",
    "row",
    "contains",
    "csv",
    "ends",
    "error",
    "exit",
    "fail",
    "focus",
    "identical",
    "invert",
    "is_a",
    "len",
    "matches",
    "message",
    "mock",
    "near",
    "nothing",
    "permutes",
    "rows",
    "skip",
    "snapshot",
    "source",
    "spy",
    "starts",
    "stub",
    "subset",
    "swallow",
    "throws",
    "truthy",
    "unordered",
    "within",
    "anything",
    "abs",
];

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

/// What a call means, as an expression over its receiver `$` and its arguments `$0`, `$1`, `$all` and `$name`.
pub struct Form {
    source: String,
    parsed: OnceLock<Node>,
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
struct Table(Map<String, Vec<Form>>);

impl Table {
    /// A key is one or more names. `receiver.name` overrides the framework's receivers.
    fn add(&mut self, entries: BTreeMap<String, String>, receivers: &[String]) {
        for (keys, source) in entries {
            for key in keys.split_whitespace() {
                let (receivers, name) =
                    key.rsplit_once('.').map_or((receivers.to_vec(), key), |(own, name)| (vec![own.to_owned()], name));
                self.0.entry(name.to_owned()).or_default().push(Form {
                    source: source.clone(),
                    parsed: OnceLock::new(),
                    receivers,
                });
            }
        }
    }

    fn find(&self, receiver: &str, name: &str) -> Option<&Form> {
        let fits = |wanted: &String| wanted == receiver || wanted == "*" || (wanted == "_" && !receiver.is_empty());
        self.0.get(name)?.iter().find(|form| form.receivers.iter().any(fits))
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
        for (_, text) in FRAMEWORKS.iter().filter(|framework| framework.0 == language) {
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

/// Parses a form. Its primitives get an `@`, so that no name in a repository can be taken for one.
pub fn parse_form(source: &str) -> Result<Node, String> {
    let parsed = lower::snippet(Language::JavaScript, &format!("({source})")).ok_or("it is not an expression")?;
    let mut unknown = None;
    let form = parsed.child(0).replaced(&mut |node| {
        let is_primitive = node.kind == Kind::Name && !node.text.starts_with('$');
        if is_primitive && !PRIMITIVES.contains(&&*node.text) {
            unknown = Some(format!("`{}` is not one of {}", node.text, PRIMITIVES.join(", ")));
        }
        is_primitive.then(|| Node::name(&format!("@{}", node.text)))
    });
    unknown.map_or(Ok(form), Err)
}

impl Form {
    pub fn mentions(&self, word: &str) -> bool {
        self.source.contains(word)
    }

    /// The form with its holes filled. One that has no value is left empty.
    pub fn apply(&self, receiver: &Node, arguments: &[Node]) -> Node {
        let positional = || arguments.iter().filter(|argument| argument.kind != Kind::Pair);
        let named = |key: &str| {
            arguments.iter().find(|it| it.kind == Kind::Pair && *it.child(0).text == *key).map(|it| it.child(1))
        };
        let form = self.parsed.get_or_init(|| parse_form(&self.source).unwrap_or_default());
        fill(form, &|hole| match (hole, hole.parse::<usize>()) {
            ("", _) => receiver.clone(),
            ("all", _) => Node::list(arguments.to_vec()),
            (_, Ok(position)) => positional().nth(position).cloned().unwrap_or_default(),
            (key, _) => named(key).cloned().unwrap_or_default(),
        })
    }
}

fn fill(form: &Node, value_of: &dyn Fn(&str) -> Node) -> Node {
    if let Some(hole) = form.text.strip_prefix('$').filter(|_| form.kind == Kind::Name) {
        return value_of(hole);
    }
    let children: Vec<Node> = form.children.iter().map(|child| fill(child, value_of)).collect();
    match children.as_slice() {
        [first, second] if form.is(Kind::Binary, "??") => (if first.is_empty() { second } else { first }).clone(),
        [test, then, otherwise] if form.kind == Kind::If => (if test.is_empty() { otherwise } else { then }).clone(),
        _ => super::eval::fold(&Node::new(form.kind, &form.text, children)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_vocabulary_parses_with_all_its_forms() {
        for (_, text) in FRAMEWORKS {
            let it: Framework = toml::from_str(text).unwrap();
            for (name, form) in [it.calls, it.matchers, it.properties, it.marks, it.idioms].iter().flatten() {
                assert_eq!(parse_form(form).err(), None, "{name}");
            }
        }
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/vocabulary")).unwrap();
        assert_eq!(files.count(), FRAMEWORKS.len());
    }

    #[test]
    fn a_form_that_names_an_unknown_function_is_refused() {
        assert!(parse_form("equals($0, $1)").unwrap_err().starts_with("`equals` is not one of"));
    }
}
