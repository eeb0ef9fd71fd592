//! Where the names that a file uses come from.

use std::rc::Rc;

use super::modules::Lookup;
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

impl Sources<'_> {
    /// Where a name comes from that `file` uses and does not define.
    pub fn origin(&self, side: Side, file: &FileFacts, name: &str) -> Origin {
        if let Some(import) = file.import(name) {
            return self.imported(side, file, &import.module, import.name.as_deref(), name, 0);
        }
        let conventions = file.language.conventions();
        if conventions.declares_module(file, name) {
            return self.resolve(side, file, name).map_or(Origin::Unknown, Origin::Module);
        }
        let globs = file.imports.iter().filter(|import| import.local == "*");
        let imported = globs.filter_map(|import| self.resolve(side, file, &import.module)).collect();
        let modules = conventions.modules_in_scope(Lookup { sources: self, side, file }, name, imported);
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
        let submodule = name
            .and_then(|name| file.language.conventions().submodule(module, name))
            .and_then(|path| self.resolve(side, file, &path));
        match (self.resolve(side, file, module), name) {
            (parent, _) if submodule.is_some() && submodule != parent => {
                submodule.map_or(Origin::Unknown, Origin::Module)
            }
            (None, _) => Origin::External(module.to_owned(), name.map(str::to_owned)),
            (Some(target), Some(name)) => self.member(side, &target, name, hops),
            (Some(target), None) if file.language.features().has_default_exports => {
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
            if file.symbols.iter().any(|symbol| {
                symbol.name == name && (symbol.owner.is_none() || file.language.features().functions_live_in_classes)
            }) {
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
