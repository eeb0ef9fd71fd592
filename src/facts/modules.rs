//! From the module that an import names to its file. Each language's `modules.rs` has its conventions.

use super::{FileFacts, Origin, Sources};
use crate::change::Side;
use crate::change::path::folder;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Target {
    File(String),
    /// The folder of a package whose files share their names.
    Package(String),
}

impl Target {
    pub fn path(&self) -> &str {
        let (Self::File(path) | Self::Package(path)) = self;
        path
    }
}

/// A file on one side of the change, from which names are looked up.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub sources: &'a Sources<'a>,
    pub side: Side,
    pub file: &'a FileFacts,
}

impl Lookup<'_> {
    pub fn resolve(self, module: &str) -> Option<Target> {
        self.sources.resolve(self.side, self.file, module)
    }

    /// The module that the `a` of `a.name` stands for, when `a` is a single name.
    pub fn module_named(self, segments: &[&str]) -> Option<Target> {
        let [name] = segments else { return None };
        match self.sources.origin(self.side, self.file, name) {
            // A default import with a capital is a class.
            Origin::Module(module) if !name.starts_with(char::is_uppercase) => Some(module),
            Origin::Support(class, _) if self.file.language.features().functions_live_in_classes => {
                Some(Target::File(class.path.clone()))
            }
            _ => None,
        }
    }
}

impl Sources<'_> {
    /// Nothing if the module is not in the repository.
    pub fn resolve(&self, side: Side, from: &FileFacts, module: &str) -> Option<Target> {
        let place = if from.language.features().paths_start_at_the_file { &from.path } else { folder(&from.path) };
        let key = (side, format!("{:?} {place}", from.language), module.to_owned());
        if let Some(known) = self.targets.borrow().get(&key) {
            return known.clone();
        }
        let target = from.language.conventions().resolve(self, side, &from.path, module);
        self.targets.borrow_mut().insert(key, target.clone());
        target
    }

    pub(super) fn first_file(&self, side: Side, candidates: impl IntoIterator<Item = String>) -> Option<String> {
        candidates.into_iter().find(|path| self.is_file(side, path))
    }

    /// A changed file whose path ends this way, for layouts that no convention covers.
    pub(super) fn changed_file_ending(&self, side: Side, suffix: &str) -> Option<String> {
        let paths = self.change.files.iter().filter_map(|file| file.path_on(side));
        paths
            .into_iter()
            .find(|path| path.strip_suffix(suffix).is_some_and(|rest| rest.ends_with('/')))
            .map(str::to_owned)
    }
}
