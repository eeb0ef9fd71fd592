//! Recorded output and input data that the change rewrites, and the tests that read them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use aho_corasick::AhoCorasick;

use super::{Cause, Comparison, Version, tests_mentioning};
use crate::change::path::{extension, file_name, folder, join, stem};
use crate::change::{ChangedFile, FileStatus, Role, Side, hunks, is_code};
use crate::facts::op::Op;
use crate::facts::syntax::Node;
use crate::facts::{FileFacts, Test};
use crate::model::TestId;

pub struct Rewrite {
    pub path: String,
    pub line: Option<u32>,
    /// The snapshot's name within its file, or the file's.
    pub name: String,
    pub before: String,
    pub after: String,
    /// It is data that tests are given, and not what they compare with.
    pub is_input: bool,
    pub whole_after: String,
    /// `before` and `after`, cut where they differ.
    pub contrasted: (String, String),
    pub is_deleted: bool,
    /// Nothing was taken away.
    pub has_only_grown: bool,
    /// The rows that are gone from a file whose tests go through its rows.
    pub dropped_rows: Vec<String>,
    pub tests: Vec<TestId>,
    pub cause: Option<Rc<Cause>>,
}

pub fn rewrites(comparison: &Comparison<'_>) -> Vec<Rewrite> {
    let mut all = Vec::new();

    for file in comparison.sources.change.files.iter().filter(|file| is_rewritten(file)) {
        let changed = changed_entries(file);
        // Finding the readers of each of hundreds of files would cost more than it tells.
        let readers = if changed.is_empty() || all.len() > 40 { Vec::new() } else { readers(comparison, file) };
        let (titles, lines_by_text) = (Titles::of(&readers), first_changed_lines(file));
        let walks: Vec<OnceCell<bool>> = readers.iter().map(|_| OnceCell::new()).collect();
        let dropped_rows = OnceCell::new();
        for (name, before, after) in changed {
            let named = titles.within(&name);
            let is_orphan = readers.is_empty() || !name.is_empty() && named.is_empty();
            let chosen: Vec<usize> = if named.is_empty() { (0..readers.len()).collect() } else { named };
            let tests: Vec<_> = chosen.iter().map(|&index| &readers[index]).collect();
            let is_deleted = file.status() == FileStatus::Deleted;
            let is_input =
                file.role == Role::Test && !tests.iter().any(|(source, test)| expects(comparison, source, test, file));
            if (is_deleted || after.is_none() || is_input) && is_orphan {
                continue;
            }
            let cause = match tests.as_slice() {
                [] => Cause::any(comparison),
                _ => tests.iter().find_map(|(file, test)| comparison.cause(Side::New, file, test)),
            };
            let after = after.unwrap_or_default();
            let cause = cause.or_else(|| quoted_edit(comparison, &before, &after));
            let changes = hunks(&before, &after);
            let lines = |text: &str, range: &std::ops::Range<u32>| {
                text.lines()
                    .skip(range.start as usize - 1)
                    .take(range.len().min(8))
                    .map(|it| it.chars().take(300).collect::<String>())
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            let first = changes.iter().find(|hunk| !hunk.old.is_empty()).or(changes.first());
            let (shown_before, shown_after) =
                first.map(|hunk| (lines(&before, &hunk.old), lines(&after, &hunk.new))).unwrap_or_default();
            let is_walked = chosen
                .iter()
                .any(|&at| *walks[at].get_or_init(|| walks_rows(comparison, &readers[at].0, &readers[at].1)));
            let dropped = || dropped_rows.get_or_init(|| super::data_rows::dropped(comparison, file)).clone();
            all.push(Rewrite {
                dropped_rows: if is_walked { dropped() } else { Vec::new() },
                path: file.path.clone(),
                line: lines_by_text.get(&shown_after.lines().next()).copied().filter(|_| !is_deleted),
                name: if name.is_empty() { file_name(&file.path).to_owned() } else { name },
                has_only_grown: !changes.is_empty() && changes.iter().all(|hunk| hunk.old.is_empty()),
                before: shown_before,
                after: shown_after,
                is_input,
                contrasted: crate::model::contrast::contrast(&before, &after),
                whole_after: after,
                is_deleted,
                tests: tests.iter().map(|(file, test)| TestId::of(file, test)).collect(),
                cause,
            });
        }
    }
    all
}

/// Whether the test takes an expected value from this file.
fn expects(comparison: &Comparison<'_>, source: &Rc<FileFacts>, test: &Test, data: &ChangedFile) -> bool {
    let version = Version::new(Side::New, source, test);
    let mut expected = version.behaviour(comparison).assertions.iter().flat_map(|it| it.claim.expected.literals());
    expected.any(|it| it.text.contains(file_name(&data.path)))
}

/// Whether the test makes a claim for each item of something that reading cannot see into.
fn walks_rows(comparison: &Comparison<'_>, source: &Rc<FileFacts>, test: &Test) -> bool {
    let version = Version::new(Side::New, source, test);
    let parts = version.behaviour(comparison).assertions.iter().flat_map(|it| it.claim.parts());
    version.cap(comparison).is_some() || parts.flat_map(Node::walk).any(|it| it.is_op(Op::Each))
}

/// A program may print a file whole, comments and all.
fn quoted_edit(comparison: &Comparison<'_>, before: &str, after: &str) -> Option<Rc<Cause>> {
    let is_quoted = |file: &&ChangedFile| {
        file.added_lines()
            .iter()
            .map(|it| it.1.trim())
            .any(|line| line.len() > 30 && after.contains(line) && !before.contains(line))
    };
    let data = comparison.sources.change.files.iter().filter(|it| it.role == Role::Production && !is_code(&it.path));
    let file = data.into_iter().find(is_quoted)?;
    Some(Rc::new(Cause { description: format!("the change to {}", file.path) }))
}

fn is_rewritten(file: &ChangedFile) -> bool {
    let is_data = file.role == Role::Snapshot
        || file.role == Role::Test
            && !is_code(&file.path)
            && !matches!(extension(&file.path), "md" | "pem" | "key" | "crt" | "sql" | "properties");
    let has_changed = file.old != file.new
        || file.old.text().is_none()
            && file.old_entry.as_ref().map(|it| it.id) != file.new_entry.as_ref().map(|it| it.id);
    is_data && has_changed && file.old_entry.is_some()
}

/// Each entry that the base has and the head has otherwise or not at all: its name, and both texts.
fn changed_entries(file: &ChangedFile) -> Vec<(String, String, Option<String>)> {
    if file.old.text().is_none() {
        let id = |entry: &crate::change::Entry| format!("binary content {:.10}", entry.id.to_string());
        return file.old_entry.iter().map(|old| (String::new(), id(old), file.new_entry.as_ref().map(id))).collect();
    }
    let (before, mut after) = (entries(&file.path, file.old_text()), entries(&file.path, file.new_text()));
    let kept: BTreeSet<String> = after.values().cloned().collect();
    let is_json = extension(&file.path) == "json";
    let parsed = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok().filter(|_| is_json);
    let changed = before.into_iter().map(|(name, text)| (after.remove(&name), name, text));
    let is_kept = |new: &Option<String>, old: &String| {
        new.as_ref()
            .map_or(kept.contains(old), |new| new == old || parsed(old).is_some_and(|old| Some(old) == parsed(new)))
    };
    changed.filter(|(new, _, old)| !is_kept(new, old)).map(|(new, name, old)| (name, old, new)).collect()
}

/// Jest and syrupy keep many snapshots in a file. insta puts a header before its one, which is not compared.
fn entries(path: &str, text: &str) -> BTreeMap<String, String> {
    let marker = if extension(path) == "ambr" { "\n# name: " } else { "\nexports[`" };
    let text = format!("\n{text}");
    if text.contains(marker) {
        let entry = |chunk: &str| {
            let (name, body) =
                chunk.split_once(if marker.contains('#') { "\n" } else { "`] = " }).unwrap_or((chunk, ""));
            (
                name.to_owned(),
                body.trim_end()
                    .trim_end_matches("# ---")
                    .replace("\\\"", "\"")
                    .replace("Object {", "{")
                    .replace("Array [", "["),
            )
        };
        return text.split(marker).skip(1).map(entry).collect();
    }
    let body = text
        .strip_prefix("\n---\n")
        .filter(|_| extension(path) == "snap")
        .and_then(|it| it.split_once("\n---\n"))
        .map_or(&text[1..], |(_, body)| body);
    (text.len() > 1).then(|| (String::new(), body.trim_end().to_owned())).into_iter().collect()
}

/// Where the hunks start in the head, by the text of that line.
fn first_changed_lines(file: &ChangedFile) -> BTreeMap<Option<&str>, u32> {
    let lines: Vec<&str> = file.new_text().lines().collect();
    file.hunks().iter().rev().map(|hunk| (lines.get(hunk.new.start as usize - 1).copied(), hunk.new.start)).collect()
}

/// Finds the tests whose names are part of a snapshot's.
struct Titles(Option<AhoCorasick>);

impl Titles {
    fn of(readers: &[(Rc<FileFacts>, Test)]) -> Self {
        Self(AhoCorasick::new(readers.iter().map(|(_, test)| &test.name)).ok())
    }

    fn within(&self, entry: &str) -> Vec<usize> {
        let found = self.0.iter().flat_map(|titles| titles.find_overlapping_iter(entry)).filter(|it| !it.is_empty());
        found.map(|it| it.pattern().as_usize()).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

fn readers(comparison: &Comparison<'_>, file: &ChangedFile) -> Vec<(Rc<FileFacts>, Test)> {
    let (path, name) = (&file.path, file_name(&file.path));
    let outer = folder(folder(path));
    let recorded = file.old_text().lines().take(4).find_map(|line| line.strip_prefix("source: "));
    let beside = [
        recorded.map(str::to_owned),
        recorded.and_then(|source| {
            crate::change::path::ancestors(path)
                .map(|root| join(root, source))
                .find(|it| comparison.sources.is_file(Side::New, it))
        }),
        name.strip_suffix(".snap").map(|own| join(outer, own)),
        name.strip_suffix(".ambr").map(|own| join(outer, &format!("{own}.py"))),
        folder(path).strip_suffix("-snapshots").map(str::to_owned),
    ];
    let tests_of = |facts: &Rc<FileFacts>| {
        facts.tests.iter().filter(|it| !it.is_doctest()).map(|test| (facts.clone(), test.clone())).collect::<Vec<_>>()
    };
    if let Some(owner) = beside.iter().flatten().find_map(|path| comparison.facts(Side::New, path)) {
        let mut tests = tests_of(&owner);
        let own_name = stem(path)
            .rsplit("__")
            .next()
            .unwrap_or_default()
            .trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
        let is_owner = |test: &Test| {
            test.name.trim_start_matches("test_") == own_name
                || test.function.literals().any(|it| *it.text == *own_name)
        };
        if recorded.is_some() && (file.status() == FileStatus::Deleted || tests.iter().any(|(_, test)| is_owner(test)))
        {
            tests.retain(|(_, test)| is_owner(test));
        }
        return tests;
    }
    let extension_word = format!(".{}", extension(path));
    let words = [name, stem(path), &extension_word];
    let words =
        if file.role == Role::Snapshot && file.status() != FileStatus::Deleted { &words[..] } else { &words[..1] };
    let found: Vec<_> =
        tests_mentioning(&comparison.sources, Side::New, path, words).iter().flat_map(tests_of).collect();
    let mentions = |test: &Test, word: &str| {
        [&test.function].into_iter().chain(&test.marks).flat_map(Node::literals).any(|it| it.text.contains(word))
    };
    match words.iter().find(|word| found.iter().any(|(_, test)| mentions(test, word))) {
        Some(word) => found.into_iter().filter(|(_, test)| mentions(test, word)).collect(),
        None if found.is_empty() && file.role == Role::Test => readers_of_folder(comparison, path),
        None => found,
    }
}

/// The tests that name the file's folder, and go through whatever it holds.
fn readers_of_folder(comparison: &Comparison<'_>, path: &str) -> Vec<(Rc<FileFacts>, Test)> {
    let name = file_name(folder(path));
    let is_its_folder = |text: &Node| {
        let mut parts = text.text.split('/').filter(|part| !part.is_empty() && !part.contains('*'));
        parts.next_back() == Some(name)
    };
    let names_it =
        |test: &&Test| [&test.function].into_iter().chain(&test.marks).flat_map(Node::literals).any(is_its_folder);
    let files = tests_mentioning(&comparison.sources, Side::New, path, &[name]);
    let tests = files.iter().flat_map(|file| file.tests.iter().filter(names_it).map(move |test| (file, test)));
    tests
        .filter(|(file, test)| walks_rows(comparison, file, test))
        .map(|(file, test)| (file.clone(), test.clone()))
        .collect()
}
