//! Which tests the change touches, and which of the head's tests each of the base's became.

use std::cell::OnceCell;
use std::rc::Rc;

use super::touched::{Touched, changed_names, dependents_of, helpers};
use super::version::Version;
use super::{Comparison, is_read};
use crate::change::Side;
use crate::change::path::file_name;
use crate::facts::caps::{self, Cap};
use crate::facts::syntax::{Map, Set, hash_of};
use crate::facts::{FileFacts, Language, Test};

/// At least one side is present.
pub struct Pair {
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// It is a shared function that makes assertions, and not a test.
    pub is_helper: bool,
    /// The cap at which the search for the old test's successor stopped, if none was found.
    pub unsought: Option<Cap>,
}

pub(super) type Sides = [Option<Rc<FileFacts>>; 2];

impl Pair {
    fn of(old: Option<Version>, new: Option<Version>) -> Self {
        Self { old, new, is_helper: false, unsought: None }
    }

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
    let (mut changed_in_each, mut pairs) = (Vec::new(), Vec::new());
    let mut dependents: Vec<Sides> = Vec::new();
    for sides in &files {
        let changed = changed_names(sides);
        if let [Some(old), Some(new)] = sides {
            pairs.extend(helpers(old, new, &changed));
        }
        if let [old, Some(new)] = sides {
            dependents.extend(dependents_of(comparison, old.as_deref(), new, &changed));
        }
        changed_in_each.push(changed);
    }
    let implicit = files.iter().any(|[_, new]| {
        new.as_ref().is_some_and(|it| file_name(&it.path) == "conftest.py" && it.source.contains("autouse"))
    });
    let mut known: Set<String> = files.iter().flatten().flatten().map(|file| file.path.clone()).collect();
    files
        .extend(dependents.into_iter().filter(|[old, _]| old.as_ref().is_some_and(|it| known.insert(it.path.clone()))));
    let touched = Touched::spreading(comparison, &files, changed_in_each);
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
                    .any(|code| touched.is_used_by(&it.file, code))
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
    tests.extend(hidden.into_iter().map(|it| Pair::of(Some(it), None)));
    let (inherited, removed): (Vec<_>, Vec<_>) =
        removed.into_iter().map(|old| (old.inherited(comparison), old)).partition(|(new, _)| new.is_some());
    tests.extend(inherited.into_iter().map(|(new, old)| Pair::of(Some(old), new)));
    tests.extend(pair_by_likeness(comparison, removed.into_iter().map(|(_, old)| old).collect(), added));
    tests.extend(pairs);
    tests
}

fn provides_rows(version: &Version, touched: &Touched) -> bool {
    let sources = version.test.marks.iter().filter(|mark| mark.is_call_to("MethodSource"));
    sources.into_iter().any(|mark| {
        touched.has(&version.file, &version.test.name) || mark.literals().any(|it| touched.has(&version.file, &it.text))
    })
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
            Some(index) => pairs.push(Pair::of(Some(version), slots[index].take())),
            None => old.push(version),
        }
    }
    new.extend(slots.into_iter().flatten());
    pairs
}

/// Two tests are one if most of their names and literals are the same.
fn pair_by_likeness(comparison: &Comparison<'_>, old: Vec<Version>, new: Vec<Version>) -> Vec<Pair> {
    let new_words: Vec<Set<u64>> =
        new.iter().map(|it| if old.is_empty() { Set::default() } else { it.words() }).collect();
    let mut holders: Map<u64, Vec<usize>> = Map::default();
    new_words
        .iter()
        .enumerate()
        .for_each(|(index, words)| words.iter().for_each(|&word| holders.entry(word).or_default().push(index)));
    let (mut scores, mut unsought) = (Vec::new(), Set::default());
    for (from, version) in old.iter().enumerate() {
        let words = version.words();
        // Only rare words nominate a candidate, which keeps the cost near linear.
        let mut lists: Vec<&Vec<usize>> = words.iter().filter_map(|word| holders.get(word)).collect();
        lists.sort_by_key(|list| (list.len(), list[0]));
        let mut candidates = Set::default();
        // A successor has most of the words, so it has one of the rarer half.
        for &candidate in lists.iter().take(words.len().div_ceil(2)).copied().flatten() {
            if candidates.len() == caps::SUCCESSORS.limit() && !candidates.contains(&candidate) {
                unsought.insert(from);
                break;
            }
            candidates.insert(candidate);
        }
        for to in candidates.into_iter().filter(|&to| new[to].test.is_doctest() == version.test.is_doctest()) {
            let (shared, all) = (2 * words.intersection(&new_words[to]).count(), words.len() + new_words[to].len());
            let is_in_place = version.file.path == new[to].file.path;
            scores.extend((2 * shared > all).then_some(((shared as f64 / all as f64, is_in_place), from, to)));
        }
    }
    scores.sort_by(|a, b| b.0.0.total_cmp(&a.0.0).then(b.0.1.cmp(&a.0.1)).then((a.1, a.2).cmp(&(b.1, b.2))));
    let (mut old, mut new): (Vec<_>, Vec<_>) =
        (old.into_iter().map(Some).collect(), new.into_iter().map(Some).collect());
    let mut pairs = Vec::new();
    for (_, from, to) in scores {
        if old[from].as_ref().zip(new[to].as_ref()).is_some_and(|(old, new)| {
            !old.tests_other_code_than(comparison, new) && !old.shares_only_set_up_with(comparison, new)
        }) {
            pairs.push(Pair::of(old[from].take(), new[to].take()));
        }
    }
    let unpaired = old.into_iter().enumerate().filter(|(_, old)| old.is_some());
    pairs.extend(
        unpaired.map(|(at, old)| Pair {
            unsought: unsought.contains(&at).then_some(caps::SUCCESSORS),
            ..Pair::of(old, None)
        }),
    );
    pairs.extend(new.into_iter().flatten().map(|it| Pair::of(None, Some(it))));
    pairs
}
