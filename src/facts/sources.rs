//! Both trees' files, parsed on demand, and where the names in them come from.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use git2::Oid;
use rayon::prelude::*;

use super::modules::Target;
use super::syntax::{Map, Node, Set};
use super::vocabulary::Vocabulary;
use super::{FileFacts, Language, identifiers, language};
use crate::change::path::folder;
use crate::change::{Change, ChangedFile, Entry, Role, Side};

pub enum Origin {
    /// Test code that can be read: the file, and the name there.
    Support(Rc<FileFacts>, String),
    /// A module of the repository, as a whole.
    Module(Target),
    /// A name from a production module.
    Production(Target, String),
    /// A name from outside the repository: its module, and the name there unless it is the module.
    External(String, Option<String>),
    Unknown,
}

/// The files of a Go package that declare each name.
type Package = Map<String, Vec<String>>;
type Cache<K, V> = RefCell<Map<K, V>>;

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
}

impl<'a> Sources<'a> {
    pub fn new(change: &'a Change, own_assertions: &'a BTreeMap<String, String>) -> Self {
        let (vocabularies, parsed, entries, folders, declared, packages, targets, fixtures) = Default::default();
        Self { change, own_assertions, vocabularies, parsed, entries, folders, declared, packages, targets, fixtures }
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
            let tree = language::parse(path, &text)?;
            Some(Rc::new(FileFacts::read(path, &text, &tree, self.is_test_file(path), &self.vocabulary(language))))
        };
        let facts = self.change.tree(side).text(path).and_then(read);
        self.parsed.borrow_mut().insert(key, facts.clone());
        facts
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
                let Some(tree) = tree else { continue };
                all.push((entry.id, FileFacts::read(&entry.path, text, &tree, is_test_file, vocabulary)));
                earlier = Some((&entry.path, text, tree));
            }
            all
        };
        let results: Vec<_> = if jobs.len() > 2 {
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
            for entry in self
                .list(side, folder)
                .iter()
                .filter(|it| it.path.ends_with(".go") && self.is_test_file(&it.path) == tests)
            {
                self.declared_in(side, entry)
                    .iter()
                    .for_each(|name| index.entry(name.clone()).or_default().push(entry.path.clone()));
            }
            Rc::new(index)
        };
        self.packages.borrow_mut().entry((side, folder.to_owned(), tests)).or_insert_with(index).clone()
    }

    /// The names that a Go file declares, found without parsing it: gofmt starts each at the margin.
    fn declared_in(&self, side: Side, entry: &Entry) -> Rc<Set<String>> {
        let scan = || {
            let (content, mut names, mut in_group) = (self.change.tree(side).content_of(entry), Set::default(), false);
            for line in content.text().unwrap_or_default().lines() {
                let declared = match line.split_once(' ').filter(|_| !line.starts_with('\t')) {
                    Some(("func", rest)) if rest.starts_with('(') => rest.split_once(')').map(|(_, method)| method),
                    Some(("func" | "var" | "const" | "type", rest)) => Some(rest),
                    _ => in_group.then_some(line),
                };
                in_group = declared == Some("(") || (in_group && line != ")");
                names.extend(declared.and_then(|it| identifiers(it).next()).map(str::to_owned));
            }
            Rc::new(names)
        };
        self.declared.borrow_mut().entry(entry.id).or_insert_with(scan).clone()
    }

    /// Where a name comes from that `file` uses and does not define.
    pub fn origin(&self, side: Side, file: &FileFacts, name: &str) -> Origin {
        if let Some(import) = file.import(name) {
            return self.imported(side, file, &import.module, import.name.as_deref(), name, 0);
        }
        let globs = file.imports.iter().filter(|import| import.local == "*");
        let mut modules: Vec<Target> = globs.filter_map(|import| self.resolve(side, file, &import.module)).collect();
        match file.language {
            Language::Go => modules.push(Target::Package(folder(&file.path).to_owned())),
            Language::Java if name.starts_with(char::is_uppercase) => {
                modules.splice(0..0, self.resolve(side, file, name)).for_each(drop)
            }
            Language::Rust
                if file.root.children.iter().any(|item| *item.text == *name && *item.child(1).text == *"mod") =>
            {
                return self.resolve(side, file, name).map_or(Origin::Unknown, Origin::Module);
            }
            _ => {}
        }
        let found = modules
            .iter()
            .map(|module| self.member(side, module, name, 0))
            .find(|it| matches!(it, Origin::Support(..)));
        found.unwrap_or(Origin::Unknown)
    }

    fn imported(
        &self,
        side: Side,
        file: &FileFacts,
        module: &str,
        name: Option<&str>,
        local: &str,
        hops: u8,
    ) -> Origin {
        let separator = if file.language == Language::Rust {
            "::"
        } else if module.ends_with('.') {
            ""
        } else {
            "."
        };
        let may_be_module = matches!(file.language, Language::Python | Language::Rust);
        let submodule = name
            .filter(|_| may_be_module)
            .and_then(|name| self.resolve(side, file, &format!("{module}{separator}{name}")));
        match (self.resolve(side, file, module), name) {
            (parent, _) if submodule.is_some() && submodule != parent => {
                submodule.map_or(Origin::Unknown, Origin::Module)
            }
            (None, _) => Origin::External(module.to_owned(), name.map(str::to_owned)),
            (Some(target), Some(name)) => self.member(side, &target, name, hops),
            (Some(target), None) if file.language == Language::JavaScript => {
                match self.member(side, &target, local, hops) {
                    support @ Origin::Support(..) => support,
                    _ => Origin::Module(target),
                }
            }
            (Some(target), None) => Origin::Module(target),
        }
    }

    /// Where `module.name` comes from.
    pub fn member(&self, side: Side, module: &Target, name: &str, hops: u8) -> Origin {
        let paths = self.files_defining(side, module, name, true);
        for file in paths.iter().filter(|path| self.is_test_file(path)).filter_map(|path| self.facts(side, path)) {
            if file
                .symbols
                .iter()
                .any(|symbol| symbol.name == name && (symbol.owner.is_none() || file.language == Language::Java))
            {
                return Origin::Support(file, name.to_owned());
            }
            match file.import(name) {
                _ if hops > 3 => {}
                Some(import) => {
                    return self.imported(side, &file, &import.module, import.name.as_deref(), name, hops + 1);
                }
                None => {
                    let globs = file.imports.iter().filter(|import| import.local == "*");
                    let mut found = globs
                        .filter_map(|it| self.resolve(side, &file, &it.module))
                        .map(|it| self.member(side, &it, name, hops + 1));
                    if let Some(support) = found.find(|it| matches!(it, Origin::Support(..))) {
                        return support;
                    }
                }
            }
        }
        Origin::Production(module.clone(), name.to_owned())
    }
}
