//! Where the names that a file uses come from.

use std::rc::Rc;

use super::modules::Lookup;
use super::syntax::Set;
use super::{FileFacts, Sources, Target};
use crate::change::Side;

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

/// The files that a name has been followed through, since modules may export each other's names in a circle.
type Visited = Set<(String, String)>;

impl Sources<'_> {
    /// Where a name comes from that `file` uses and does not define.
    pub fn origin(&self, side: Side, file: &FileFacts, name: &str) -> Origin {
        if let Some(import) = file.import(name) {
            return self.imported(side, file, &import.module, import.name.as_deref(), name, &mut Visited::default());
        }
        let conventions = file.language.conventions();
        if conventions.declares_module(file, name) {
            return self.resolve(side, file, name).map_or(Origin::Unknown, Origin::Module);
        }
        let globs = file.imports.iter().filter(|import| import.local == "*");
        let imported = globs.filter_map(|import| self.resolve(side, file, &import.module)).collect();
        let modules = conventions.modules_in_scope(Lookup { sources: self, side, file }, name, imported);
        let found =
            modules.iter().map(|module| self.member(side, module, name)).find(|it| matches!(it, Origin::Support(..)));
        found.unwrap_or(Origin::Unknown)
    }

    fn imported(
        &self,
        side: Side,
        file: &FileFacts,
        module: &str,
        name: Option<&str>,
        local: &str,
        visited: &mut Visited,
    ) -> Origin {
        let submodule = name
            .and_then(|name| file.language.conventions().submodule(module, name))
            .and_then(|path| self.resolve(side, file, &path));
        match (self.resolve(side, file, module), name) {
            (parent, _) if submodule.is_some() && submodule != parent => {
                submodule.map_or(Origin::Unknown, Origin::Module)
            }
            (None, _) => Origin::External(module.to_owned(), name.map(str::to_owned)),
            (Some(target), Some(name)) => self.follow(side, &target, name, visited),
            (Some(target), None) if file.language.features().has_default_exports => {
                let mut exports = [local, "default"].into_iter().map(|name| self.follow(side, &target, name, visited));
                exports.find(|it| matches!(it, Origin::Support(..))).unwrap_or(Origin::Module(target.clone()))
            }
            (Some(target), None) => Origin::Module(target),
        }
    }

    /// Where `module.name` comes from.
    pub fn member(&self, side: Side, module: &Target, name: &str) -> Origin {
        self.follow(side, module, name, &mut Visited::default())
    }

    fn follow(&self, side: Side, module: &Target, name: &str, visited: &mut Visited) -> Origin {
        stacker::maybe_grow(128 << 10, 2 << 20, || self.follow_exports(side, module, name, visited))
    }

    fn follow_exports(&self, side: Side, module: &Target, name: &str, visited: &mut Visited) -> Origin {
        let paths = self.files_defining(side, module, name, true);
        for file in paths.iter().filter(|path| self.is_test_file(path)).filter_map(|path| self.facts(side, path)) {
            if file.symbols.iter().any(|symbol| {
                symbol.name == name && (symbol.owner.is_none() || file.language.features().functions_live_in_classes)
            }) {
                return Origin::Support(file, name.to_owned());
            }
            match file.import(name) {
                _ if !visited.insert((file.path.clone(), name.to_owned())) => {}
                Some(import) => {
                    return self.imported(side, &file, &import.module, import.name.as_deref(), name, visited);
                }
                None => {
                    let globs = file.imports.iter().filter(|import| import.local == "*");
                    let mut found = globs
                        .filter_map(|it| self.resolve(side, &file, &it.module))
                        .map(|it| self.follow(side, &it, name, visited));
                    if let Some(support) = found.find(|it| matches!(it, Origin::Support(..))) {
                        return support;
                    }
                }
            }
        }
        Origin::Production(module.clone(), name.to_owned())
    }
}
