//! Both trees' files, parsed on demand.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use git2::Oid;
use rayon::prelude::*;

use super::modules::Target;
use super::syntax::{Map, Node, Set};
use super::vocabulary::Vocabulary;
use super::{FileFacts, Language, language};

use crate::change::{Change, ChangedFile, Entry, Role, Side};

/// The files of a package that declare each name.
type Package = Map<String, Vec<String>>;
/// The body of a class, with its file.
pub type Class = (Rc<FileFacts>, Node);
type Cache<K, V> = RefCell<Map<K, V>>;

/// Less source than this is parsed before other threads would have paid for their start.
const BYTES_FOR_ONE_THREAD: usize = 512 << 10;

pub struct Sources<'a> {
    pub change: &'a Change,
    own_assertions: &'a BTreeMap<String, String>,
    vocabularies: Cache<Language, Rc<Vocabulary>>,
    parsed: Cache<(Oid, String), Option<Rc<FileFacts>>>,
    entries: Cache<(Side, String), Option<Entry>>,
    folders: Cache<(Side, String), Rc<[Entry]>>,
    declared: Cache<Oid, Rc<Set<String>>>,
    packages: Cache<(Side, String, bool), Rc<Package>>,
    pub(super) targets: Cache<(Side, String, String), Option<Target>>,
    /// What set-up code came to, by its source and its value. A thousand tests then hold one copy of their fixture.
    pub(super) fixtures: Cache<(u64, u32, u64), Node>,
    pub(super) base_classes: Cache<(Side, String), Rc<[Class]>>,
    /// Which statements of a scope define a name, if any do, by the hashes of both.
    pub(super) defined: Cache<(u64, u64), Option<Rc<[usize]>>>,
    /// Whether a variable is assigned again, by the hashes of its scope and of its name.
    pub(super) reassigned: Cache<(u64, u64), bool>,
    /// Each macro call as an ordinary call, by the hash of its source and its place.
    pub(super) macros: Cache<u64, Result<Node, super::GapKind>>,
}

impl<'a> Sources<'a> {
    pub fn new(change: &'a Change, own_assertions: &'a BTreeMap<String, String>) -> Self {
        let (vocabularies, parsed, entries, folders, declared, packages, targets, fixtures) = Default::default();
        let (base_classes, defined, reassigned, macros) = Default::default();
        Self {
            change,
            own_assertions,
            vocabularies,
            parsed,
            entries,
            folders,
            declared,
            packages,
            targets,
            fixtures,
            base_classes,
            defined,
            reassigned,
            macros,
        }
    }

    pub fn vocabulary(&self, language: Language) -> Rc<Vocabulary> {
        let mut all = self.vocabularies.borrow_mut();
        all.entry(language).or_insert_with(|| Rc::new(Vocabulary::new(language, self.own_assertions))).clone()
    }

    pub fn entry(&self, side: Side, path: &str) -> Option<Entry> {
        self.entries
            .borrow_mut()
            .entry((side, path.to_owned()))
            .or_insert_with(|| self.change.tree(side).entry(path))
            .clone()
    }

    pub fn is_file(&self, side: Side, path: &str) -> bool {
        self.entry(side, path).is_some_and(|entry| !entry.is_folder)
    }

    pub fn list(&self, side: Side, folder: &str) -> Rc<[Entry]> {
        self.folders
            .borrow_mut()
            .entry((side, folder.to_owned()))
            .or_insert_with(|| self.change.tree(side).list(folder).into())
            .clone()
    }

    pub fn facts(&self, side: Side, path: &str) -> Option<Rc<FileFacts>> {
        let language = Language::of(path)?;
        let key = (self.entry(side, path)?.id, path.to_owned());
        if let Some(known) = self.parsed.borrow().get(&key) {
            return known.clone();
        }
        let read = |text: Rc<str>| {
            let tree = language::parse(path, &text);
            FileFacts::of(path, &text, tree.as_ref(), self.is_test_file(path), &self.vocabulary(language)).map(Rc::new)
        };
        let facts = self.change.tree(side).text(path).and_then(read);
        self.parsed.borrow_mut().insert(key, facts.clone());
        facts
    }

    /// A test file that neither side holds.
    pub fn outside_test_file(&self, path: &str, text: &str) -> Option<FileFacts> {
        let (tree, vocabulary) = (language::parse(path, text)?, self.vocabulary(Language::of(path)?));
        Some(FileFacts::read(path, text, &tree, true, &vocabulary))
    }

    /// One side of a changed file.
    pub fn side_of(&self, file: &ChangedFile, side: Side) -> Option<Rc<FileFacts>> {
        self.facts(side, file.path_on(side)?)
    }

    /// Parses both sides of these files, in parallel.
    pub fn preload<'f>(&self, files: impl Iterator<Item = &'f ChangedFile>) {
        let mut versions = Vec::new();
        for file in files {
            let version = |entry: &'f Option<Entry>, text: Option<&'f str>| {
                let entry = entry
                    .as_ref()
                    .filter(|entry| !self.parsed.borrow().contains_key(&(entry.id, entry.path.clone())))?;
                Some((entry, text?, self.is_test_file(&entry.path), self.vocabulary(Language::of(&entry.path)?)))
            };
            versions.push([version(&file.old_entry, file.old.text()), version(&file.new_entry, file.new.text())]);
        }
        let jobs: Vec<Vec<_>> =
            versions.iter().map(|both| both.iter().flatten().map(|it| (it.0, it.1, it.2, &*it.3)).collect()).collect();
        let read = |versions: &Vec<(&'f Entry, &str, bool, &Vocabulary)>| {
            let (mut earlier, mut all) = (None::<(&str, &str, tree_sitter::Tree)>, Vec::new());
            for &(entry, text, is_test_file, vocabulary) in versions {
                let tree = match &earlier {
                    Some((path, old, tree)) if *path == entry.path => language::reparse(path, text, old, tree),
                    _ => language::parse(&entry.path, text),
                };
                let facts = FileFacts::of(&entry.path, text, tree.as_ref(), is_test_file, vocabulary);
                all.extend(facts.map(|facts| (entry.id, facts)));
                earlier = tree.map(|tree| (entry.path.as_str(), text, tree));
            }
            all
        };
        let is_worth_threads = jobs.iter().flatten().map(|it| it.1.len()).sum::<usize>() > BYTES_FOR_ONE_THREAD;
        let results: Vec<_> = if is_worth_threads {
            jobs.par_iter().flat_map(read).collect()
        } else {
            jobs.iter().flat_map(read).collect()
        };
        self.parsed
            .borrow_mut()
            .extend(results.into_iter().map(|(id, facts)| ((id, facts.path.clone()), Some(Rc::new(facts)))));
    }

    pub fn is_test_file(&self, path: &str) -> bool {
        self.change.role_of(path) == Role::Test
    }

    /// The files of a module that may define `name`.
    pub fn files_defining(&self, side: Side, target: &Target, name: &str, tests: bool) -> Vec<String> {
        match target {
            Target::File(path) => vec![path.clone()],
            Target::Package(folder) => self.package(side, folder, tests).get(name).cloned().unwrap_or_default(),
        }
    }

    fn package(&self, side: Side, folder: &str, tests: bool) -> Rc<Package> {
        let index = || {
            let mut index = Package::default();
            for entry in self.list(side, folder).iter() {
                let language = Language::of(&entry.path).filter(|it| it.features().folders_are_packages);
                let Some(language) = language.filter(|_| self.is_test_file(&entry.path) == tests) else { continue };
                for name in self.declared_in(side, entry, language).iter() {
                    index.entry(name.clone()).or_default().push(entry.path.clone());
                }
            }
            Rc::new(index)
        };
        self.packages.borrow_mut().entry((side, folder.to_owned(), tests)).or_insert_with(index).clone()
    }

    fn declared_in(&self, side: Side, entry: &Entry, language: Language) -> Rc<Set<String>> {
        let scan = || {
            let content = self.change.tree(side).content_of(entry);
            Rc::new(language.conventions().declared_names(content.text().unwrap_or_default()))
        };
        self.declared.borrow_mut().entry(entry.id).or_insert_with(scan).clone()
    }
}
