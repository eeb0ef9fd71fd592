//! Which tests the change touches, and which of the head's tests each of the base's became.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Comparison, TestId, is_read, tests_mentioning};
use crate::change::Side;
use crate::change::path::file_name;
use crate::facts::eval::{Behaviour, evaluate, is_named_like_a_check};
use crate::facts::syntax::{Kind, Map, Node, Set, hash_of};
use crate::facts::{FileFacts, Language, Origin, SymbolKind, Target, Test};

/// The share of their names and literals that two tests must have in common to be one test.
const MIN_LIKENESS: f64 = 0.55;

/// A test on one side.
pub struct Version {
    pub file: Rc<FileFacts>,
    pub test: Test,
    pub side: Side,
    behaviour: OnceCell<Behaviour>,
}

/// At least one side is present.
pub struct Pair {
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// It is a shared function that makes assertions, and not a test.
    pub is_helper: bool,
}

type Sides = [Option<Rc<FileFacts>>; 2];

impl Version {
    pub fn new(side: Side, file: &Rc<FileFacts>, test: &Test) -> Self {
        Self { file: file.clone(), test: test.clone(), side, behaviour: OnceCell::new() }
    }

    pub fn id(&self) -> TestId {
        TestId::of(&self.file, &self.test)
    }

    pub fn behaviour(&self, comparison: &Comparison<'_>) -> &Behaviour {
        self.behaviour.get_or_init(|| evaluate(&comparison.sources, self.side, &self.file, &self.test))
    }

    /// What it does, apart from asserting.
    pub(super) fn actions(&self, comparison: &Comparison<'_>) -> Set<u64> {
        let behaviour = self.behaviour(comparison);
        let subjects = behaviour
            .assertions
            .iter()
            .map(|it| &it.claim.subject)
            .filter(|it| it.kind == Kind::Call && !it.last_name().starts_with('@'));
        behaviour.steps.iter().map(|step| &step.action).chain(subjects).map(|it| it.hash).collect()
    }

    /// The production functions that it calls by an imported name, each with its module.
    fn modules(&self, comparison: &Comparison<'_>) -> Vec<(String, Target)> {
        let called = self
            .test
            .function
            .walk()
            .filter(|it| it.kind == Kind::Call && self.file.import(&it.child(0).text).is_some());
        let module = |call: &Node| match comparison.sources.origin(self.side, &self.file, &call.child(0).text) {
            Origin::Production(module, name) => Some((name, module)),
            _ => None,
        };
        called.take(10).filter_map(module).collect()
    }

    /// `new` calls a function of the same name from another module, while this one's is still there.
    pub(super) fn tests_other_code_than(&self, comparison: &Comparison<'_>, new: &Self) -> bool {
        let remains = |name: &str, module: &Target| {
            comparison.facts(new.side, module.path()).is_some_and(|it| it.symbol(name).is_some())
        };
        let is_defined = |(name, module): &(String, Target)| remains(name, module);
        let others = if self.file.path == new.file.path { Vec::new() } else { new.modules(comparison) };
        let differs = |own: &(String, Target)| {
            others.iter().any(|other| other.0 == own.0 && other.1 != own.1 && is_defined(other)) && is_defined(own)
        };
        !others.is_empty() && self.modules(comparison).iter().any(differs)
    }

    /// Its body is still in its file, in a function that is no test and that no test calls.
    pub fn is_uncollected(&self, comparison: &Comparison<'_>) -> bool {
        let changed =
            comparison.sources.change.files.iter().find(|file| file.path_on(Side::Old) == Some(&self.file.path));
        let (body, Some(file)) =
            (self.test.function.child(1), changed.and_then(|it| comparison.sources.side_of(it, Side::New)))
        else {
            return false;
        };
        let is_called =
            |name: &str| !name.is_empty() && file.tests.iter().any(|test| test.function.names().any(|it| it == name));
        let holds_it = |node: &Node| {
            node.children.iter().any(|it| it.kind == Kind::Lambda && it.child(1) == body) && !is_called(&node.text)
        };
        body.size > 3
            && file.source.contains(self.file.excerpt(&body.child(0).span).lines().next().unwrap_or_default())
            && !file.tests.iter().any(|test| test.function.contains(body))
            && file.root.walk().any(holds_it)
    }

    fn words(&self) -> Set<u64> {
        let leaves = [&self.test.function]
            .into_iter()
            .chain(&self.test.marks)
            .flat_map(Node::walk)
            .filter(|it| !it.text.is_empty() && it.kind != Kind::Snippet);
        let snippet = crate::facts::identifiers(&self.test.function.text).filter(|_| self.test.is_doctest());
        leaves.map(|it| &*it.text).chain(snippet).map(hash_of).collect()
    }
}

impl Pair {
    /// The head's version if there is one.
    pub fn any(&self) -> &Version {
        match (&self.new, &self.old) {
            (Some(version), _) | (None, Some(version)) => version,
            (None, None) => unreachable!("a pair is made from a version"),
        }
    }
}

pub fn pairs(comparison: &Comparison<'_>) -> Vec<Pair> {
    let sources = &comparison.sources;
    let has_tests = |file: &Rc<FileFacts>| file.is_test_file || !file.tests.is_empty() || !file.test_regions.is_empty();
    let all = sources
        .change
        .files
        .iter()
        .filter(|it| is_read(sources.change, it))
        .map(|file| [Side::Old, Side::New].map(|side| sources.side_of(file, side)));
    let mut files: Vec<Sides> = all.filter(|sides| sides.iter().flatten().any(has_tests)).collect();
    let (mut touched, mut pairs) = (Set::default(), Vec::new());
    let mut dependents: Vec<Sides> = Vec::new();
    for sides in &files {
        let changed = changed_names(sides);
        if let [Some(old), Some(new)] = sides {
            pairs.extend(helpers(old, new, &changed));
        }
        if let [old, Some(new)] = sides {
            dependents.extend(dependents_of(comparison, old.as_deref(), new, &changed));
        }
        touched.extend(changed);
    }
    let implicit = files.iter().any(|[_, new]| {
        new.as_ref().is_some_and(|it| file_name(&it.path) == "conftest.py" && it.source.contains("autouse"))
    });
    for sides in dependents {
        let path = sides[0].as_ref().map(|it| &it.path);
        if !files.iter().flatten().flatten().any(|known| Some(&known.path) == path) {
            files.push(sides);
        }
    }
    spread(&files, &mut touched);
    let (mut removed, mut added, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    let runs_doctests = OnceCell::new();
    for [old, new] in &files {
        let versions = |side, file: &Option<Rc<FileFacts>>| -> Vec<Version> {
            let is_run = |file: &FileFacts, test: &Test| {
                !test.is_doctest()
                    || file.language == Language::Rust
                    || *runs_doctests.get_or_init(|| has_python_doctests(comparison))
            };
            file.iter()
                .flat_map(|file| {
                    file.tests
                        .iter()
                        .filter(move |test| is_run(file, test))
                        .map(move |test| Version::new(side, file, test))
                })
                .collect()
        };
        let (mut before, mut after) = (versions(Side::Old, old), versions(Side::New, new));
        let fingerprint =
            |it: &Version| hash_of((&it.test.suite, &it.test.name, &it.test.function, &it.test.marks, &it.test.before));
        let is_touched = |it: &Version| {
            implicit
                || [&it.test.function]
                    .into_iter()
                    .chain(&it.test.marks)
                    .chain(&it.test.before)
                    .flat_map(Node::names)
                    .any(|name| touched.contains(name.trim_end_matches('!')))
        };
        let is_in_place = old.as_ref().map(|it| &it.path) == new.as_ref().map(|it| &it.path);
        let same = take_pairs(&mut before, &mut after, fingerprint);
        tests.extend(
            same.into_iter()
                .filter(|pair| !is_in_place || is_touched(pair.any()) || provides_rows(pair.any(), &touched)),
        );
        tests.extend(take_pairs(&mut before, &mut after, |it| hash_of(&it.test.function) ^ hash_of(&it.test.name)));
        tests.extend(take_pairs(&mut before, &mut after, |it| {
            hash_of((&it.test.suite, &it.test.name, it.test.is_doctest().then_some(&it.test.function)))
        }));
        removed.extend(before);
        added.extend(after);
    }
    // A copy that tests another module is not where a test went.
    tests.extend(take_pairs(&mut removed, &mut added, |it| hash_of((&it.test.function, it.modules(comparison)))));
    let (hidden, removed): (Vec<_>, Vec<_>) = removed.into_iter().partition(|it| it.is_uncollected(comparison));
    tests.extend(hidden.into_iter().map(|it| Pair { old: Some(it), new: None, is_helper: false }));
    tests.extend(pair_by_likeness(comparison, removed, added));
    tests.extend(pairs);
    tests
}

fn provides_rows(version: &Version, touched: &Set<String>) -> bool {
    let sources = version.test.marks.iter().filter(|mark| mark.is_call_to("MethodSource"));
    sources
        .into_iter()
        .any(|mark| touched.contains(&version.test.name) || mark.literals().any(|it| touched.contains(&*it.text)))
}

fn has_python_doctests(comparison: &Comparison<'_>) -> bool {
    let tree = comparison.sources.change.tree(Side::Old);
    ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "Makefile"]
        .iter()
        .any(|path| tree.text(path).is_some_and(|it| it.contains("doctest-modules") || it.contains("-m doctest")))
}

/// Pairs those with equal keys, in order, and leaves the rest.
fn take_pairs(old: &mut Vec<Version>, new: &mut Vec<Version>, key: impl Fn(&Version) -> u64) -> Vec<Pair> {
    let mut waiting: Map<u64, Vec<usize>> = Map::default();
    new.iter().enumerate().rev().for_each(|(index, it)| waiting.entry(key(it)).or_default().push(index));
    let mut slots: Vec<Option<Version>> = new.drain(..).map(Some).collect();
    let mut pairs = Vec::new();
    for version in std::mem::take(old) {
        match waiting.get_mut(&key(&version)).and_then(Vec::pop) {
            Some(index) => pairs.push(Pair { old: Some(version), new: slots[index].take(), is_helper: false }),
            None => old.push(version),
        }
    }
    new.extend(slots.into_iter().flatten());
    pairs
}

fn pair_by_likeness(comparison: &Comparison<'_>, old: Vec<Version>, new: Vec<Version>) -> Vec<Pair> {
    let new_words: Vec<Set<u64>> =
        new.iter().map(|it| if old.is_empty() { Set::default() } else { it.words() }).collect();
    let mut holders: Map<u64, Vec<usize>> = Map::default();
    new_words
        .iter()
        .enumerate()
        .for_each(|(index, words)| words.iter().for_each(|&word| holders.entry(word).or_default().push(index)));
    let mut scores = Vec::new();
    for (from, version) in old.iter().enumerate() {
        let words = version.words();
        // Only rare words nominate a candidate, which keeps the cost near linear.
        let mut lists: Vec<&Vec<usize>> = words.iter().filter_map(|word| holders.get(word)).collect();
        lists.sort_by_key(|list| (list.len(), list[0]));
        let candidates: Set<usize> = lists.into_iter().flatten().take(300).copied().collect();
        for to in candidates.into_iter().filter(|&to| new[to].test.is_doctest() == version.test.is_doctest()) {
            let shared =
                2.0 * words.intersection(&new_words[to]).count() as f64 / (words.len() + new_words[to].len()) as f64;
            let named = strsim::sorensen_dice(&version.test.name, &new[to].test.name);
            let score = shared + 0.3 * named * named + if version.file.path == new[to].file.path { 0.0 } else { -0.05 };
            scores.extend((score >= MIN_LIKENESS).then_some((score, from, to)));
        }
    }
    scores.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
    let (mut old, mut new): (Vec<_>, Vec<_>) =
        (old.into_iter().map(Some).collect(), new.into_iter().map(Some).collect());
    let mut pairs = Vec::new();
    for (_, from, to) in scores {
        if old[from]
            .as_ref()
            .zip(new[to].as_ref())
            .is_some_and(|(old, new)| !old.tests_other_code_than(comparison, new))
        {
            pairs.push(Pair { old: old[from].take(), new: new[to].take(), is_helper: false });
        }
    }
    pairs.extend(old.into_iter().flatten().map(|it| Pair { old: Some(it), new: None, is_helper: false }));
    pairs.extend(new.into_iter().flatten().map(|it| Pair { old: None, new: Some(it), is_helper: false }));
    pairs
}

/// The test-side definitions of a file at any depth, but for the tests themselves.
fn definitions(file: &FileFacts) -> Vec<(&str, &Node)> {
    let tests: Set<u32> = file.tests.iter().map(|test| test.span.start).collect();
    let symbols = file.symbols.iter().filter(|it| it.is_test_code && !tests.contains(&it.definition.span.start));
    let mut found: Vec<(&str, &Node)> = symbols.map(|it| (&*it.name, &it.definition)).collect();
    let mut seen = Set::default();
    let scopes = file.tests.iter().flat_map(|test| &test.scopes).filter(|scope| seen.insert(scope.span.clone()));
    for statement in scopes.filter(|_| file.is_test_file).flat_map(|scope| &scope.children) {
        match statement.kind {
            Kind::Assign => found.extend(statement.child(0).names().map(|name| (name, statement))),
            Kind::Define if statement.child(1).kind != Kind::Class && !tests.contains(&statement.span.start) => {
                found.push((&statement.text, statement))
            }
            _ => {}
        }
    }
    found
}

fn changed_names([old, new]: &Sides) -> Set<String> {
    let keys = |file: &Option<Rc<FileFacts>>| -> Set<(String, u64)> {
        let Some(file) = file else { return Set::default() };
        let imports = file
            .imports
            .iter()
            .filter(|_| file.is_test_file)
            .map(|it| (it.local.clone(), hash_of((&it.module, &it.name))));
        definitions(file).into_iter().map(|(name, node)| (name.to_owned(), node.hash)).chain(imports).collect()
    };
    let (before, after) = (keys(old), keys(new));
    let is_import =
        |name: &String| old.is_none() || new.is_none() && old.iter().any(|file| file.import(name).is_some());
    before.symmetric_difference(&after).map(|(name, _)| name.clone()).filter(|name| !is_import(name)).collect()
}

/// A definition that uses a touched name is touched too.
fn spread(files: &[Sides], touched: &mut Set<String>) {
    let mut waiting: Vec<(&str, &Node)> = files.iter().flatten().flatten().flat_map(|file| definitions(file)).collect();
    for _ in 0..4 {
        let before = touched.len();
        waiting.retain(|(name, node)| {
            !(node.names().any(|it| touched.contains(it.trim_end_matches('!'))) && touched.insert((*name).to_owned()))
        });
        if touched.len() == before {
            break;
        }
    }
}

fn helpers(old: &Rc<FileFacts>, new: &Rc<FileFacts>, changed: &Set<String>) -> Vec<Pair> {
    let version = |side, file: &Rc<FileFacts>, name: &str| {
        let mut named =
            file.symbols.iter().filter(|it| it.name == name && it.kind == SymbolKind::Function && it.is_test_code);
        let symbol = named.next().filter(|_| named.next().is_none())?;
        let holder = file
            .root
            .children
            .iter()
            .filter(|it| symbol.owner.as_deref() == Some(&*it.text))
            .map(|class| class.child(1).child(1).clone());
        let scopes = std::iter::once(file.root.clone()).chain(holder).collect();
        Some(Version::new(
            side,
            file,
            &Test {
                name: name.to_owned(),
                span: symbol.definition.span.clone(),
                function: symbol.value().clone(),
                scopes,
                ..Test::default()
            },
        ))
    };
    let mut names: Vec<&String> = changed
        .iter()
        .filter(|name| is_named_like_a_check(name) && !name.to_lowercase().starts_with("test") && old.tests.is_empty())
        .collect();
    names.sort_unstable();
    let pair = |name: &String| {
        Some(Pair {
            old: Some(version(Side::Old, old, name)?),
            new: Some(version(Side::New, new, name)?),
            is_helper: true,
        })
    };
    names.into_iter().filter_map(pair).collect()
}

/// The unchanged tests that use what changed in a support file.
fn dependents_of(
    comparison: &Comparison<'_>,
    old: Option<&FileFacts>,
    new: &FileFacts,
    changed: &Set<String>,
) -> Vec<Sides> {
    let edited = new
        .symbols
        .iter()
        .filter(|it| (old.is_none() || changed.contains(&it.name)) && it.is_test_code && it.name.len() > 2);
    let mut words: Vec<&str> = Vec::new();
    for symbol in edited.filter(|_| new.tests.is_empty()) {
        if symbol.definition.child(0).literals().any(|it| *it.text == *"autouse") {
            let targets =
                symbol.value().walk().filter(|it| it.kind == Kind::Text).filter_map(|it| it.text.rsplit('.').next());
            words.extend(
                targets.filter(|it| it.len() > 2).chain(
                    symbol.mentions.iter().filter(|it| it.contains("skip") || *it == "xfail").map(|_| "def test"),
                ),
            );
        } else if old.is_some_and(|old| old.symbols.iter().any(|it| it.name == symbol.name)) {
            words.push(&symbol.name);
        }
    }
    if words.is_empty() {
        return Vec::new();
    }
    let found = tests_mentioning(&comparison.sources, Side::Old, &new.path, &words);
    found.into_iter().map(|file| [Some(file.clone()), comparison.facts(Side::New, &file.path)]).collect()
}
