//! What changed in meaning on the production side: code, data and dependencies.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::meaning::{inlined, meaning};
use super::{SymbolChange, is_read};
use crate::change::path::{extension, file_name};
use crate::change::{ChangedFile, Role, Side, is_code};
use crate::facts::settings::commands::is_ci;
use crate::facts::syntax::{Kind, Map, Node, Set};
use crate::facts::{FileFacts, Sources, Symbol, SymbolKind};

/// A changed file whose meaning is not known symbol by symbol.
pub struct Opaque {
    pub path: String,
    pub removed: String,
    pub added: String,
}

#[derive(Default)]
pub struct Production {
    pub changes: Vec<SymbolChange>,
    /// Old name to new name, for symbols that kept their meaning.
    pub renames: Map<String, String>,
    /// The old and the new path of each file that moved unchanged, on either side of the split.
    pub moves: Vec<(String, String)>,
    pub opaque: Vec<Opaque>,
    /// The changed lines of manifests and lock files that name a version, in lower case, by path.
    pub dependencies: Vec<(String, String)>,
    /// Both versions of each changed production file that is parsed.
    pub files: Vec<[Option<Rc<FileFacts>>; 2]>,
    /// Positions in `changes`, by path, name, owner and the names of variants.
    positions: Map<String, Vec<usize>>,
}

type Located<'f> = (&'f FileFacts, &'f Symbol);

impl Production {
    pub fn new(sources: &Sources<'_>) -> Self {
        let mut found = Self::default();
        for file in &sources.change.files {
            let was_production =
                file.path_on(Side::Old).is_some_and(|path| sources.change.role_of(path) == Role::Production);
            let sides = || [Side::Old, Side::New].map(|side| sources.side_of(file, side));
            if let (Some(old), Some(new)) = (&file.old_entry, &file.new_entry)
                && old.id == new.id
            {
                found.moves.push((old.path.clone(), new.path.clone()));
            }
            match file.role {
                _ if file.old.text().is_some() && file.old == file.new => {}
                Role::Config | Role::Dependencies => {
                    found.dependencies.extend(versions_changed(file).map(|it| (file.path.clone(), it)))
                }
                _ if file.role != Role::Production && !was_production && !is_embedded_text(file) => {}
                _ => {
                    match is_read(sources.change, file).then(sides).filter(|sides| sides.iter().any(Option::is_some)) {
                        Some(sides) => found.files.push(sides),
                        None => found.opaque.extend(opaque(file)),
                    }
                }
            }
        }
        found.compare_symbols();
        for (position, change) in found.changes.iter().enumerate() {
            let symbol = change.symbol();
            let variants = symbol.value().child(1).children.iter().filter(|_| symbol.value().is(Kind::Class, "enum"));
            let own = [&change.path, &symbol.name].into_iter().chain(&symbol.owner).cloned();
            for word in own.chain(variants.map(|it| it.text.to_string())) {
                found.positions.entry(word).or_default().push(position);
            }
        }
        found
    }

    /// The changes whose path, name or owner is one of `words`, in order.
    pub fn changes_known_by<'w>(&self, words: impl Iterator<Item = &'w String>) -> std::vec::IntoIter<&SymbolChange> {
        let positions: BTreeSet<&usize> = words.filter_map(|word| self.positions.get(word)).flatten().collect();
        positions.into_iter().map(|&at| &self.changes[at]).collect::<Vec<_>>().into_iter()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.opaque.is_empty() && self.dependencies.is_empty()
    }

    fn compare_symbols(&mut self) {
        let files = self.files.clone();
        let (mut edited, mut removed, mut added) = (Vec::new(), Vec::<Located<'_>>::new(), Vec::<Located<'_>>::new());
        for [old, new] in &files {
            let symbols = |file| located(file);
            let (mut before, mut after) = (symbols(old), symbols(new));
            let key = |it: &Located<'_>| (it.1.owner.clone(), it.1.definition.hash);
            let (old_keys, new_keys): (Set<_>, Set<_>) =
                (before.iter().map(key).collect(), after.iter().map(key).collect());
            before.retain(|it| !new_keys.contains(&key(it)));
            after.retain(|it| !old_keys.contains(&key(it)));
            pair_by_name(&mut before, &mut after, &mut edited);
            removed.extend(before);
            added.extend(after);
        }
        pair_by_name(&mut removed, &mut added, &mut edited);
        let mut by_meaning: Map<u64, Vec<Located<'_>>> = Map::default();
        for symbol in added {
            by_meaning.entry(meaning(&symbol.1.definition, &self.renames).hash).or_default().push(symbol);
        }
        let mut renamed = Vec::new();
        for old in removed {
            let same = by_meaning.get_mut(&meaning(&old.1.definition, &Map::default()).hash).and_then(Vec::pop);
            match same {
                Some(new) => renamed.push((old.1.name.clone(), new.1.name.clone())),
                None => {
                    self.changes.push(SymbolChange { path: old.0.path.clone(), old: Some(old.1.clone()), new: None })
                }
            }
        }
        self.renames.extend(renamed.into_iter().filter(|(old, new)| old != new));
        let extracted: Map<&str, &Symbol> = by_meaning.values().flatten().map(|it| (&*it.1.name, it.1)).collect();
        let mut absorbed = Set::default();
        for (old, new) in edited {
            let before = meaning(&old.1.definition, &self.renames);
            if before == meaning(&new.1.definition, &Map::default()) {
                continue;
            }
            let uses: Vec<&str> =
                new.1.mentions.iter().map(String::as_str).filter(|it| extracted.contains_key(it)).collect();
            if !uses.is_empty() && before == meaning(&inlined(&new.1.definition, &extracted), &Map::default()) {
                absorbed.extend(uses);
            } else {
                self.changes.push(SymbolChange {
                    path: new.0.path.clone(),
                    old: Some(old.1.clone()),
                    new: Some(new.1.clone()),
                });
            }
        }
        let added = by_meaning.values().flatten().copied().filter(|it| !absorbed.contains(&*it.1.name));
        self.changes.extend(added.map(|(file, symbol)| SymbolChange {
            path: file.path.clone(),
            old: None,
            new: Some(symbol.clone()),
        }));
        self.changes.sort_by_key(|it| (it.path.clone(), *it.symbol().lines.start()));
        self.opaque.extend(
            files.iter().filter_map(|[old, new]| loading_changed(old.as_deref()?, new.as_deref()?, &self.renames)),
        );
    }
}

fn located(file: &Option<Rc<FileFacts>>) -> Vec<Located<'_>> {
    file.iter().flat_map(|file| file.production_symbols().map(move |symbol| (&**file, symbol))).collect()
}

fn pair_by_name<'f>(
    before: &mut Vec<Located<'f>>,
    after: &mut Vec<Located<'f>>,
    pairs: &mut Vec<(Located<'f>, Located<'f>)>,
) {
    let mut by_name: Map<(Option<&str>, &str), Vec<Located<'f>>> = Map::default();
    after.iter().rev().for_each(|it| by_name.entry((it.1.owner.as_deref(), &it.1.name)).or_default().push(*it));
    before.retain(|old| {
        by_name
            .get_mut(&(old.1.owner.as_deref(), &*old.1.name))
            .and_then(Vec::pop)
            .map(|new| pairs.push((*old, new)))
            .is_none()
    });
    let left: Set<*const Symbol> = by_name.into_values().flatten().map(|it| std::ptr::from_ref(it.1)).collect();
    after.retain(|it| left.contains(&std::ptr::from_ref(it.1)));
}

/// Statements outside any symbol, and a name that is now imported from somewhere else.
fn loading_changed(old: &FileFacts, new: &FileFacts, renames: &Map<String, String>) -> Option<Opaque> {
    let loose = |file: &FileFacts, renames| {
        let statements = file
            .loose_statements
            .iter()
            .filter(|it| it.kind != Kind::Other || !it.text.contains("export"))
            .cloned()
            .collect();
        meaning(&Node::new(Kind::Define, "", vec![Node::default(), Node::new(Kind::Block, "", statements)]), renames)
    };
    let is_redirected = |import: &crate::facts::Import| {
        let is_named = !matches!(&*import.local, "" | "*" | "_");
        is_named
            && !new.imports.contains(import)
            && new.import(&import.local).is_some()
            && !renames.contains_key(&import.local)
    };
    let has_changed = loose(old, renames) != loose(new, &Map::default())
        || old.imports.iter().any(is_redirected)
        || !(old.unread.is_empty() && new.unread.is_empty());
    has_changed.then(|| Opaque { path: new.path.clone(), removed: String::new(), added: String::new() })
}

/// Markdown beside source code is often a prompt or a help text that the program loads.
fn is_embedded_text(file: &ChangedFile) -> bool {
    file.role == Role::Docs
        && file.path.contains('/')
        && !file.path.starts_with('.')
        && file_name(&file.path).starts_with(char::is_lowercase)
}

fn changed_lines(file: &ChangedFile, side: Side) -> Vec<(usize, &str)> {
    let lines: Vec<&str> = if side == Side::Old { file.old_text() } else { file.new_text() }.lines().collect();
    let numbers =
        file.hunks().iter().flat_map(|hunk| if side == Side::Old { hunk.old.clone() } else { hunk.new.clone() });
    numbers.filter_map(|number| Some((number as usize - 1, *lines.get(number as usize - 1)?))).collect()
}

fn opaque(file: &ChangedFile) -> Option<Opaque> {
    let is_code = is_code(&file.path);
    let has_comments =
        is_code || matches!(extension(&file.path), "yml" | "yaml" | "toml" | "sql" | "ini" | "properties" | "cfg");
    let is_comment =
        |line: &str| has_comments && ["# ", "//", "-- ", "/*", "* ", "*/"].iter().any(|start| line.starts_with(start));
    let [removed, added] = [Side::Old, Side::New].map(|side| {
        let lines = changed_lines(file, side).into_iter().map(|(_, line)| line.trim());
        lines.filter(|line| !is_comment(line) && (!line.is_empty() || !has_comments)).collect::<Vec<_>>().join("\n")
    });
    let is_json = extension(&file.path) == "json";
    let parsed = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    let is_same = file.old.text().is_some()
        && file.new.text().is_some()
        && ((has_comments && removed == added)
            || (is_json && parsed(file.old_text()).is_some_and(|old| Some(old) == parsed(file.new_text()))));
    (!is_same).then(|| Opaque { path: file.path.clone(), removed, added })
}

fn versions_changed(file: &ChangedFile) -> Option<String> {
    let lines: Vec<&str> = file.new_text().lines().collect();
    let is_manifest = file.role == Role::Dependencies
        || ["toml", "json", "xml", "mod", "gradle", "kts", "cfg", "py", "properties"].contains(&extension(&file.path));
    let mut named = String::new();
    // A workflow may be the only place that names the version of the compiler.
    for (_, line) in changed_lines(file, Side::New).into_iter().filter(|_| is_ci(&file.path)) {
        let key = line.split_once(':').map_or("", |(key, _)| key.trim_start_matches([' ', '-']));
        if key == "toolchain" || key.ends_with("-version") {
            named.extend(["channel ", line, "\n"]);
        }
    }
    for (index, line) in changed_lines(file, Side::New).into_iter().filter(|_| is_manifest) {
        // A version on a line of its own belongs to the name above it.
        let is_bare = line.trim_start().trim_start_matches(['"', '<']).starts_with("version");
        let above = lines[index.saturating_sub(2)..index]
            .iter()
            .filter(|_| is_bare && (file.role == Role::Dependencies || file.path.ends_with(".xml")));
        if line.contains(|it: char| it.is_ascii_digit()) || line.contains("features") {
            above.chain([&line]).for_each(|line| named.extend([line, "\n"]));
        }
    }
    (!named.is_empty()).then(|| named.to_lowercase())
}

impl SymbolChange {
    pub fn symbol(&self) -> &Symbol {
        static NONE: std::sync::LazyLock<Symbol> = std::sync::LazyLock::new(|| Symbol {
            name: String::new(),
            owner: None,
            kind: SymbolKind::Value,
            lines: 0..=0,
            signature: String::new(),
            is_public: false,
            is_test_code: false,
            is_implicit: false,
            mentions: BTreeSet::new(),
            definition: Node::default(),
        });
        self.new.as_ref().or(self.old.as_ref()).unwrap_or(&NONE)
    }
}
