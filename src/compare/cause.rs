//! The change in production that accounts for what a test now expects.

use super::reach::Search;
use super::{Comparison, Production, SymbolChange};
use crate::change::path::{file_name, folder, stem};
use crate::change::{Role, Side};
use crate::facts::syntax::{Map, Node, Set};
use crate::facts::{FileFacts, Language, Symbol, Test, caps};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// Names by which a test drives a program or a page that its imports do not show.
const DRIVERS: &[&str] = &[
    "subprocess",
    "Popen",
    "spawn",
    "spawnSync",
    "execSync",
    "execFile",
    "execFileSync",
    "execa",
    "Command",
    "cargo_bin",
    "ProcessBuilder",
    "goto",
    "import_module",
    "runpy",
    "SpringBootTest",
    "call_command",
    "ServiceLoader",
];

/// Why a test's expectations may change.
#[derive(Debug)]
pub struct Cause {
    pub description: String,
}

/// A side, a path, and where the test starts.
type TestKey = (Side, String, u32);

#[derive(Default)]
pub struct Causes {
    by_test: RefCell<Map<TestKey, Option<Rc<Cause>>>>,
    /// The names of the symbols that each test reaches. `None` where that is not known.
    reached: RefCell<Map<TestKey, Option<Set<String>>>>,
    any: OnceCell<Option<Rc<Cause>>>,
}

impl Search<'_> {
    /// The changes in a file that was loaded, or to something whose name was seen.
    fn nearby<'p>(&self, production: &'p Production) -> impl Iterator<Item = &'p SymbolChange> {
        production.changes_known_by(self.files.iter().map(|file| &file.path).chain(&self.names))
    }

    fn reaches(&self, change: &SymbolChange) -> bool {
        let symbol = change.symbol();
        let loaded = self.files.iter().position(|file| file.path == change.path);
        let is_found = loaded.is_some_and(|file| {
            self.reached.iter().any(|&(at, it)| at == file && self.files[at].symbols[it].name == symbol.name)
        });
        let has_plain_imports =
            matches!(Language::of(&change.path), Some(Language::Python | Language::JavaScript | Language::Go));
        let is_here = if self.side == Side::Old { change.old.is_some() } else { change.new.is_some() };
        if symbol.owner.is_none() && has_plain_imports && is_here {
            is_found
        } else {
            is_found || self.uses(symbol, loaded.is_some())
        }
    }

    fn mentions_file(&self, path: &str) -> bool {
        let (name, parent) = (file_name(path), file_name(folder(path)));
        let words = [stem(path), parent]
            .into_iter()
            .filter(|word| word.len() > 1 && !matches!(*word, "src" | "lib" | "resources" | "main"));
        let quoted: Vec<String> =
            words.flat_map(|word| ["\"", "'", "/", "`", "embed "].map(|before| format!("{before}{word}"))).collect();
        let mentions = |file: &Rc<FileFacts>| {
            file.source.contains(name)
                || file.source.lines().any(|line| {
                    !line.contains("import ") && !line.contains("require(") && quoted.iter().any(|it| line.contains(it))
                })
        };
        self.data.contains(path)
            || self.files.iter().any(|file| file.path == path || (Language::of(path).is_none() && mentions(file)))
    }

    fn uses_dependency(&self, lines: &str) -> bool {
        let words: Set<&str> = lines.split(|it: char| !it.is_alphanumeric()).collect();
        let is_toolchain = ["python", "node", "go", "channel", "edition", "release", "target"]
            .iter()
            .any(|word| lines.lines().any(|line| crate::facts::identifiers(line).take(2).any(|it| it == *word)));
        let is_test_tool =
            |word: &str| ["test", "jest", "junit", "assert", "mock", "chai"].iter().any(|it| word.contains(it));
        is_toolchain
            || self.external.iter().any(|module| {
                let lower = module.to_lowercase();
                let mut parts = lower.split(|it: char| !it.is_alphanumeric()).filter(|it| {
                    it.len() > 1 && !matches!(*it, "com" | "org" | "github" | "io" | "java" | "node" | "util" | "net")
                });
                !is_test_tool(&lower) && parts.any(|part| words.contains(part) || words.contains(&*format!("py{part}")))
            })
    }

    /// It was followed to its end, and led to production code by imports and calls alone.
    fn is_known(&self) -> bool {
        let reaches_production =
            self.reached.iter().any(|&(file, symbol)| !self.files[file].symbols[symbol].is_test_code);
        self.is_complete && reaches_production && !DRIVERS.iter().any(|it| self.names.contains(*it))
    }

    fn cause(&self, comparison: &Comparison<'_>) -> Option<Rc<Cause>> {
        let production = comparison.production();
        let mut changes: Vec<&SymbolChange> = self.nearby(production).filter(|it| self.reaches(it)).collect();
        changes.sort_by_key(|it| it.old.is_none() || it.new.is_none());
        let files: Vec<_> = production
            .opaque
            .iter()
            .take(caps::TRACED_FILES.limit())
            .filter(|it| self.mentions_file(&it.path))
            .collect();
        let manifests = production
            .dependencies
            .iter()
            .take(caps::TRACED_FILES.limit())
            .filter(|(_, lines)| self.uses_dependency(lines));
        let others = files
            .iter()
            .map(|it| format!("the change to {}", it.path))
            .chain(manifests.map(|it| format!("the change of a dependency in {}", it.0)));
        let description = changes.iter().map(|it| describe(it)).chain(others).next();
        let is_traced = production.opaque.len().max(production.dependencies.len()) <= caps::TRACED_FILES.limit();
        match description {
            Some(description) => Some(Rc::new(Cause { description })),
            None if self.is_known() && is_traced => None,
            None => Cause::any(comparison),
        }
    }
}

impl Causes {
    pub fn may_reach(&self, comparison: &Comparison<'_>, test: &super::Version, symbol: &str) -> bool {
        let search = || {
            let search = Search::from(&comparison.sources, test.side, &test.file, &test.test, true);
            let symbols = search.reached.iter().map(|&(file, symbol)| search.files[file].symbols[symbol].name.clone());
            search.is_known().then(|| symbols.chain(search.names.iter().cloned()).collect())
        };
        let mut known = self.reached.borrow_mut();
        let reached = known.entry((test.side, test.file.path.clone(), test.test.span.start)).or_insert_with(search);
        reached.as_ref().is_none_or(|names| names.contains(symbol))
    }

    pub fn find(
        &self,
        comparison: &Comparison<'_>,
        side: Side,
        file: &Rc<FileFacts>,
        test: &Test,
    ) -> Option<Rc<Cause>> {
        let reached = || Search::from(&comparison.sources, side, file, test, true).cause(comparison);
        let find = || {
            (!comparison.production().is_empty())
                .then(reached)
                .flatten()
                .or_else(|| tested_setting(comparison, file, test))
        };
        self.by_test.borrow_mut().entry((side, file.path.clone(), test.span.start)).or_insert_with(find).clone()
    }
}

impl Cause {
    /// For a test whose reach is not known at all.
    pub fn any(comparison: &Comparison<'_>) -> Option<Rc<Self>> {
        comparison.causes.any.get_or_init(|| Self::first(comparison).map(Rc::new)).clone()
    }

    pub(super) fn first(comparison: &Comparison<'_>) -> Option<Self> {
        let production = comparison.production();
        let edits = || {
            production.changes.iter().filter(|it| {
                it.old.is_some() && (it.new.is_some() || it.symbol().is_public || it.symbol().is_implicit)
                    || it.symbol().is_implicit
            })
        };
        let files = production.opaque.iter().map(|it| &it.path).chain(production.dependencies.iter().map(|it| &it.0));
        let description = edits().map(describe).chain(files.map(|path| format!("the change to {path}"))).next()?;
        Some(Self { description: format!("{description}, which the test may reach") })
    }
}

/// A test may be about a workflow or a script of the project's own, which it names by its path.
fn tested_setting(comparison: &Comparison<'_>, file: &Rc<FileFacts>, test: &Test) -> Option<Rc<Cause>> {
    let changed = comparison.sources.change.files.iter();
    let mut settings = changed
        .filter(|it| matches!(it.role, Role::Config | Role::Other) && it.old != it.new && it.old_entry.is_some());
    let is_shared = |it: &&Symbol| it.is_test_code && file.tests.iter().all(|other| other.name != it.name);
    let code = || file.symbols.iter().filter(is_shared).map(Symbol::value).chain([&test.function]).chain(&test.marks);
    let names = |path: &str| code().flat_map(Node::literals).any(|text| file_name(&text.text) == file_name(path));
    let named = settings.find(|it| names(&it.path))?;
    Some(Rc::new(Cause { description: format!("the change to {}", named.path) }))
}

fn describe(change: &SymbolChange) -> String {
    let verb = if change.old.is_none() {
        "the new"
    } else if change.new.is_none() {
        "the removal of"
    } else {
        "the change to"
    };
    format!("{verb} `{}` in {}", change.symbol().qualified_name(), change.path)
}
