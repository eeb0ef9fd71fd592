//! What a test reaches, followed outwards through imports, calls and constants.

use std::collections::VecDeque;
use std::rc::Rc;

use super::Comparison;
use crate::change::Side;
use crate::change::path::{ancestors, folder, join};
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::{FileFacts, Language, Sources, Symbol, SymbolKind, Target, Test, caps};

pub(super) struct Search<'a> {
    sources: &'a Sources<'a>,
    pub side: Side,
    pub files: Vec<Rc<FileFacts>>,
    /// Modules that something imports and that are not code.
    pub data: Set<String>,
    packages: Vec<Target>,
    pub external: Set<String>,
    pub names: Set<String>,
    asked: Set<(String, String)>,
    pub reached: Vec<(usize, usize)>,
    is_reached: Set<(usize, usize)>,
    pending: VecDeque<(usize, String)>,
    pub is_complete: bool,
}

pub fn symbols(comparison: &Comparison<'_>, side: Side, file: &Rc<FileFacts>, test: &Test) -> Vec<(String, Symbol)> {
    let search = Search::from(&comparison.sources, side, file, test, false);
    let found =
        search.reached.iter().map(|&(file, symbol)| (&search.files[file].path, &search.files[file].symbols[symbol]));
    found.filter(|(_, symbol)| !symbol.is_test_code).map(|(path, symbol)| (path.clone(), symbol.clone())).collect()
}

impl<'a> Search<'a> {
    pub(super) fn from(
        sources: &'a Sources<'a>,
        side: Side,
        file: &Rc<FileFacts>,
        test: &Test,
        stops_when_unsure: bool,
    ) -> Self {
        let (files, data, packages, external, names, asked, reached, is_reached, pending) = Default::default();
        let mut search = Self {
            sources,
            side,
            files,
            data,
            packages,
            external,
            names,
            asked,
            reached,
            is_reached,
            pending,
            is_complete: true,
        };
        search.load(&file.path);
        let scoped = test
            .scopes
            .iter()
            .skip(1)
            .flat_map(|scope| &scope.children)
            .filter(|it| matches!(it.kind, Kind::Assign | Kind::Define));
        let is_local_helper = |it: &&Node| file.language == Language::JavaScript || it.child(1).kind != Kind::Lambda;
        let own =
            [&test.function].into_iter().chain(&test.marks).chain(&test.before).chain(scoped.filter(is_local_helper));
        let snippet = crate::facts::identifiers(&test.function.text).filter(|_| test.is_doctest());
        search.pending.extend(own.flat_map(Node::names).chain(snippet).map(|name| (0, name.to_owned())));
        while let Some((file, name)) = search.pending.pop_front() {
            search.follow(file, &name);
            if stops_when_unsure && search.files.len() >= caps::REACHED_FILES.limit() {
                search.is_complete = false;
                break;
            }
            if search.pending.is_empty() {
                search.reach_methods();
            }
        }
        search
    }

    fn load(&mut self, path: &str) -> Option<usize> {
        if let Some(known) = self.files.iter().position(|file| file.path == path) {
            return Some(known);
        }
        if Language::of(path).is_none() {
            self.is_complete &= !crate::change::is_code(path);
            self.data.insert(path.to_owned());
            return None;
        }
        self.is_complete &= self.files.len() < caps::REACHED_FILES.limit();
        let file = self.sources.facts(self.side, path).filter(|_| self.files.len() < caps::REACHED_FILES.limit())?;
        let index = self.files.len();
        self.files.push(file.clone());
        let statements = file.loose_statements.iter().filter(|it| !file.is_test_file && it.kind == Kind::Call);
        self.pending.extend(statements.flat_map(Node::names).map(|name| (index, name.to_owned())));
        for import in file
            .imports
            .iter()
            .filter(|import| matches!(&*import.local, "" | "_") && file.import(&import.local).is_some())
        {
            let is_also_named =
                file.imports.iter().any(|other| other.module == import.module && other.local != import.local);
            if !is_also_named {
                self.enter_module(index, &import.module, "*");
            }
        }
        Some(index)
    }

    pub(super) fn reach(&mut self, file: usize, symbol: usize) {
        if self.is_reached.insert((file, symbol)) {
            self.reached.push((file, symbol));
            self.pending.extend(self.files[file].symbols[symbol].mentions.iter().map(|name| (file, name.clone())));
        }
    }

    fn follow(&mut self, index: usize, name: &str) {
        if let Some(called_macro) = name.strip_suffix('!') {
            self.follow(index, called_macro);
        }
        let file = self.files[index].clone();
        if !self.asked.insert((file.path.clone(), name.to_owned())) {
            return;
        }
        if self.names.insert(name.to_owned()) {
            self.packages.clone().iter().for_each(|package| self.enter(package, name));
        }
        let defined: Vec<usize> = (0..file.symbols.len())
            .filter(|&it| file.symbols[it].name == name && file.symbols[it].owner.is_none())
            .collect();
        defined.iter().for_each(|&symbol| self.reach(index, symbol));
        let destructured = file
            .loose_statements
            .iter()
            .filter(|it| it.kind == Kind::Assign && it.child(0).names().any(|own| own == name));
        self.pending.extend(destructured.flat_map(Node::names).map(|name| (index, name.to_owned())));
        if let Some(import) = file.import(name) {
            let separator = if file.language == Language::Rust {
                "::"
            } else if import.module.ends_with('.') {
                ""
            } else {
                "."
            };
            let submodule = import
                .name
                .as_ref()
                .map(|it| format!("{}{separator}{it}", import.module))
                .filter(|_| matches!(file.language, Language::Python | Language::Rust));
            if let Some(module) = submodule.and_then(|it| self.sources.resolve(self.side, &file, &it)) {
                self.enter_whole(module);
            }
            return self.enter_module(index, &import.module, import.name.as_deref().unwrap_or(""));
        }
        if !defined.is_empty() {
            return;
        }
        for import in file.imports.iter().filter(|it| it.local == "*" || it.local.starts_with(&format!("{name}."))) {
            self.enter_module(index, &import.module, if import.local == "*" { name } else { "" });
        }
        match file.language {
            Language::Go => self.enter_whole(Target::Package(folder(&file.path).to_owned())),
            Language::Java | Language::Rust
                if file.language == Language::Java || file.source.contains(&format!("{name}::")) =>
            {
                match self.sources.resolve(self.side, &file, name) {
                    Some(module) => self.enter_whole(module),
                    None if file.language == Language::Rust => drop(self.external.insert(name.to_owned())),
                    None => {}
                }
            }
            Language::Python if file.is_test_file => {
                let holders = ancestors(&file.path)
                    .map(|it| join(it, "conftest.py"))
                    .filter(|it| self.sources.is_file(self.side, it));
                holders.collect::<Vec<_>>().into_iter().for_each(|path| self.enter(&Target::File(path), name));
            }
            _ => {}
        }
    }

    /// `name` is empty for the module as a value, and `*` for all that it defines.
    fn enter_module(&mut self, from: usize, module: &str, name: &str) {
        let file = self.files[from].clone();
        match self.sources.resolve(self.side, &file, module) {
            Some(target) if matches!(name, "" | "*" | "default") || file.language == Language::Java => {
                if let Some(loaded) = self.load(target.path()).filter(|_| matches!(target, Target::File(_))) {
                    let is_wanted = |it: &Symbol| {
                        name == "*"
                            || it.name == "default"
                            || it.marks().iter().any(|mark| mark.is(Kind::Name, "default"))
                    };
                    let wanted: Vec<usize> = (0..self.files[loaded].symbols.len())
                        .filter(|&it| is_wanted(&self.files[loaded].symbols[it]))
                        .collect();
                    wanted.into_iter().for_each(|symbol| self.reach(loaded, symbol));
                }
                self.enter_whole(target);
            }
            Some(target) => {
                self.enter(&target, name);
                // `module.exports = { name }` and `export { local as name }` hide the definition.
                if let Some(loaded) = self.load(target.path()).filter(|&it| {
                    file.language == Language::JavaScript
                        && self.files[it].symbol(name).is_none()
                        && self.files[it].imports.is_empty()
                }) {
                    (0..self.files[loaded].symbols.len()).for_each(|symbol| self.reach(loaded, symbol));
                }
            }
            None => {
                let own_packages = file
                    .path
                    .split_once("/java/")
                    .map(|(_, path)| path.splitn(3, '/').take(2).collect::<Vec<_>>().join("."));
                let is_own = module.starts_with(['.', '~', '#'])
                    || module.starts_with("@/")
                    || own_packages.is_some_and(|it| module.starts_with(&it));
                self.is_complete &= !is_own;
                self.external.insert(module.to_owned());
            }
        }
    }

    /// Any name that reached code uses may be a member of this module.
    fn enter_whole(&mut self, module: Target) {
        if !self.packages.contains(&module) {
            let mut names: Vec<String> = self.names.iter().cloned().collect();
            names.sort_unstable();
            names.iter().for_each(|name| self.enter(&module, name));
            self.packages.push(module);
        }
    }

    fn enter(&mut self, module: &Target, name: &str) {
        let is_own_package = self.files.first().is_some_and(|test| folder(&test.path) == module.path());
        let mut paths = self.sources.files_defining(self.side, module, name, false);
        if is_own_package {
            paths.extend(self.sources.files_defining(self.side, module, name, true));
        }
        let may_hold = |file: &FileFacts| {
            file.symbols.iter().any(|it| it.name == name)
                || file.import(name).is_some()
                || file.language != Language::Go
                    && file.loose_statements.iter().any(|it| it.child(0).names().any(|own| own == name))
                || file.language == Language::Rust && file.root.children.iter().any(|it| *it.text == *name)
        };
        for path in paths {
            if let Some(loaded) = self
                .load(&path)
                .filter(|&it| may_hold(&self.files[it]) || self.files[it].imports.iter().any(|it| it.local == "*"))
            {
                self.pending.push_back((loaded, name.to_owned()));
            }
        }
    }

    /// Receivers have no known types, so a method is reached when its name is used.
    fn reach_methods(&mut self) {
        for file in 0..self.files.len() {
            let facts = self.files[file].clone();
            for (index, symbol) in
                facts.symbols.iter().enumerate().filter(|(_, it)| it.owner.is_some() || it.is_implicit)
            {
                if self.uses(symbol, true)
                    && !(symbol.is_test_code && symbol.is_implicit && !self.names.contains(&symbol.name))
                {
                    self.reach(file, index);
                }
            }
        }
    }

    pub(super) fn uses(&self, symbol: &Symbol, is_loaded: bool) -> bool {
        let mut variants = symbol.value().child(1).children.iter().filter(|_| symbol.value().is(Kind::Class, "enum"));
        let is_named = self.names.contains(&symbol.name) || variants.any(|it| self.names.contains(&*it.text));
        match &symbol.owner {
            Some(owner) if self.names.contains(owner) => {
                is_named || symbol.is_implicit || self.overrides_external(owner)
            }
            Some(_) => is_named,
            // A handler that a decorator registers on something that is reached.
            None if symbol.is_implicit => {
                is_loaded
                    && (symbol.name == "init"
                        || symbol
                            .marks()
                            .iter()
                            .any(|mark| mark.spine().last().is_some_and(|it| self.names.contains(&*it.text))))
                    || is_named
            }
            None => is_named,
        }
    }

    /// A framework calls the methods of a class that extends one of its own.
    fn overrides_external(&self, class: &str) -> bool {
        self.files.iter().filter(|file| file.language.has_truthiness()).any(|file| {
            let bases = file
                .symbol(class)
                .filter(|it| it.kind == SymbolKind::Type && !it.is_test_code)
                .map(|it| it.value().child(0));
            bases.into_iter().flat_map(Node::names).any(|base| file.import(base).is_some())
        })
    }
}
