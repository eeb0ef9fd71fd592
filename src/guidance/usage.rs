//! Who uses a name, found by an index of words so that only the files that hold it are parsed.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use crate::change::path::{ancestors, file_name, folder, stem};
use crate::change::{Entry, Side};
use crate::checks::Context;
use crate::facts::{FileFacts, Language, Symbol, SymbolKind, Test};
use crate::model::TestId;
use crate::model::guidance::Place;

/// A function with more callers than this is widely used.
pub const WIDELY_USED: usize = 10;

struct Budget {
    entries: usize,
    files: usize,
    read_bytes: usize,
    parsed_bytes: usize,
}

/// The cost of a static check follows the diff, so only a very small repository is searched whole.
const QUICK: Budget = Budget { entries: 60, files: 20, read_bytes: 32 << 10, parsed_bytes: 32 << 10 };
const THOROUGH: Budget = Budget { entries: 50_000, files: 5000, read_bytes: 16 << 20, parsed_bytes: 3 << 20 };

#[derive(Clone)]
pub struct Defined {
    pub path: String,
    pub symbol: Symbol,
}

impl Defined {
    pub fn place(&self) -> Place {
        Place { path: self.path.clone(), line: *self.symbol.lines.start(), name: self.symbol.qualified_name() }
    }
}

/// The head's source files, nearest to the change first, as far as the budget goes.
#[derive(Default)]
pub struct Sources {
    files: Vec<(String, Rc<str>)>,
    is_whole: bool,
    parse_budget: usize,
}

impl Sources {
    pub fn read(context: &Context<'_>, changed: &[Defined], is_thorough: bool) -> Self {
        let Some(first) = changed.first() else { return Self::default() };
        let budget = if is_thorough { THOROUGH } else { QUICK };
        let languages: HashSet<Option<Language>> = changed.iter().map(|it| Language::of(&it.path)).collect();
        let is_wanted = |path: &str| languages.contains(&Language::of(path));
        let tree = context.change.tree(Side::New);

        let (mut entries, mut seen) = (Vec::<Entry>::new(), 0);
        let mut folders = VecDeque::from([String::new()]);
        while let Some(folder) = folders.pop_front_if(|_| seen <= budget.entries) {
            for entry in tree.list(&folder) {
                seen += 1;
                if entry.is_folder && !matches!(file_name(&entry.path), "vendor" | "node_modules" | "third_party") {
                    folders.push_back(entry.path);
                } else if is_wanted(&entry.path) {
                    entries.push(entry);
                }
            }
        }
        let mut is_whole = folders.is_empty() && entries.len() <= budget.files;
        if !is_whole && !is_thorough {
            entries.clear();
        }
        entries.sort_by_cached_key(|it| ancestors(&first.path).position(|near| it.path.starts_with(near)));

        let in_change = context.change.files.iter().filter(|file| is_wanted(&file.path));
        let mut files: Vec<(String, Rc<str>)> =
            in_change.filter_map(|file| Some((file.path.clone(), file.new.text()?.into()))).collect();
        let known: HashSet<String> = files.iter().map(|(path, _)| path.clone()).collect();
        let mut bytes = 0;
        for entry in entries.into_iter().filter(|it| !known.contains(&it.path)).take(budget.files) {
            match tree.content_of(&entry) {
                _ if bytes > budget.read_bytes => {
                    is_whole = false;
                    break;
                }
                crate::change::Content::Text(text) => {
                    bytes += text.len();
                    files.push((entry.path, text));
                }
                other => is_whole &= other.obstacle().is_none(),
            }
        }
        if !is_whole && !is_thorough {
            files.clear();
        }
        Self { files, is_whole, parse_budget: budget.parsed_bytes }
    }
}

pub struct Usage<'a> {
    context: &'a Context<'a>,
    sources: &'a Sources,
    /// For each word, the files that hold it.
    files_with: HashMap<&'a str, Vec<usize>>,
    parsed: RefCell<HashMap<usize, Option<Rc<Parsed<'a>>>>>,
    parsed_bytes: Cell<usize>,
}

struct Parsed<'a> {
    facts: Rc<FileFacts>,
    tests: Vec<(TestId, HashSet<&'a str>)>,
}

#[derive(Default)]
pub struct Users {
    /// Functions and constants, test helpers among them.
    pub symbols: Vec<Defined>,
    pub tests: Vec<Place>,
    /// Some use could not be followed.
    pub is_partial: bool,
}

impl<'a> Usage<'a> {
    pub fn new(context: &'a Context<'a>, sources: &'a Sources) -> Self {
        let mut files_with: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, (_, text)) in sources.files.iter().enumerate() {
            for word in words(text) {
                let files = files_with.entry(word).or_default();
                if files.last() != Some(&index) {
                    files.push(index);
                }
            }
        }
        Self { context, sources, files_with, parsed: RefCell::default(), parsed_bytes: Cell::new(0) }
    }

    pub fn users_of(&self, target: &Defined) -> Users {
        let name = name_in_use(&target.symbol);
        let mut users = Users { is_partial: !self.sources.is_whole, ..Users::default() };
        for &index in self.holders(name) {
            let path = &self.sources.files[index].0;
            if !self.can_see(index, target) {
                // It may hold an object that it got elsewhere.
                users.is_partial |= target.symbol.owner.is_some();
                continue;
            }
            let Some(file) = self.parse(index) else {
                users.is_partial = true;
                continue;
            };
            let is_namesake = |it: &Symbol| it.name == name && it.owner.is_none() && target.symbol.owner.is_none();
            if *path != target.path && file.facts.symbols.iter().any(is_namesake) {
                continue;
            }
            let tests = file.tests.iter().filter(|(_, words)| words.contains(name));
            users.tests.extend(tests.map(|(it, _)| Place { path: path.clone(), line: it.line, name: it.name.clone() }));
            // A statement that runs on import may register it as a handler.
            let mut loose = file.facts.loose_statements.iter().flat_map(|it| words_in(&file.facts.source, &it.span));
            users.is_partial |= file.tests.is_empty() && loose.any(|word| word == name);
            let is_user = |symbol: &&Symbol| {
                symbol.mentions.contains(name)
                    && symbol.kind != SymbolKind::Type
                    && !(*path == target.path && symbol.lines == target.symbol.lines)
                    && !file.tests.iter().any(|(test, _)| symbol.lines.contains(&test.line))
            };
            let symbols = file.facts.symbols.iter().filter(is_user);
            users.symbols.extend(symbols.map(|symbol| Defined { path: path.clone(), symbol: symbol.clone() }));
        }
        users
    }

    /// The production functions that `caller` names.
    pub fn callees_of(&self, caller: &Defined) -> Vec<Defined> {
        let Some(home) = self.sources.files.iter().position(|(path, _)| *path == caller.path) else { return vec![] };
        let mut callees = Vec::new();
        for name in caller.symbol.mentions.iter().filter(|name| **name != caller.symbol.name) {
            let holders = self.holders(name);
            let others = holders.iter().copied().filter(|&index| index != home && holders.len() <= 4 * WIDELY_USED);
            let defined_in = |index: usize| {
                let file = self.parse(index)?;
                let is_it = |it: &&Symbol| it.name == *name && it.kind == SymbolKind::Function && !it.is_test_code;
                let symbol = file.facts.symbols.iter().find(is_it)?.clone();
                Some(Defined { path: self.sources.files[index].0.clone(), symbol }).filter(|it| self.can_see(home, it))
            };
            callees.extend(std::iter::once(home).chain(others).find_map(defined_in));
        }
        callees
    }

    fn holders(&self, word: &str) -> &[usize] {
        self.files_with.get(word).map_or(&[], Vec::as_slice)
    }

    /// Whether a file that holds the target's name plausibly means the target.
    fn can_see(&self, index: usize, target: &Defined) -> bool {
        let path = &self.sources.files[index].0;
        let holds = |word: &str| self.holders(word).binary_search(&index).is_ok();
        let name = name_in_use(&target.symbol);
        let is_distinctive = name.len() >= 8 && name.chars().skip(1).any(|it| it == '_' || it.is_uppercase());
        let names_module = || holds(stem(&target.path)) || ancestors(&target.path).any(|it| holds(file_name(it)));
        Language::of(path) == Language::of(&target.path)
            && (*path == target.path
                || is_distinctive
                || match &target.symbol.owner {
                    Some(owner) => holds(owner) || stem(path).contains(stem(&target.path)),
                    None => folder(path) == folder(&target.path) || names_module() || self.holders(name).len() <= 5,
                })
    }

    fn parse(&self, index: usize) -> Option<Rc<Parsed<'a>>> {
        let (path, text) = &self.sources.files[index];
        let parse = || {
            if self.parsed_bytes.replace(self.parsed_bytes.get() + text.len()) > self.sources.parse_budget {
                return None;
            }
            let facts = self.context.comparison.facts(Side::New, path)?;
            let with_words = |test: &Test| (TestId::of(&facts, test), words_in(text, &test.span).collect());
            let tests = facts.tests.iter().filter(|test| !test.is_doctest()).map(with_words).collect();
            Some(Rc::new(Parsed { facts, tests }))
        };
        self.parsed.borrow_mut().entry(index).or_insert_with(parse).clone()
    }
}

fn words_in<'t>(text: &'t str, span: &Range<u32>) -> impl Iterator<Item = &'t str> + use<'t> {
    words(text.get(span.start as usize..span.end as usize).unwrap_or_default())
}

/// Constructors and operators are used through their type's name.
fn name_in_use(symbol: &Symbol) -> &str {
    let is_implicit = symbol.name == "constructor" || (symbol.name.starts_with("__") && symbol.name.ends_with("__"));
    symbol.owner.as_deref().filter(|_| is_implicit).unwrap_or(&symbol.name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !(it.is_alphanumeric() || it == '_' || it == '$')).filter(|word| !word.is_empty())
}
