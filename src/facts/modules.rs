//! From the module that an import names to its file, by each language's conventions.

use super::{FileFacts, Language, Sources};
use crate::change::Side;
use crate::change::path::{ancestors, file_name, folder, join, stem};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Target {
    File(String),
    /// The folder of a Go package.
    Package(String),
}

impl Target {
    pub fn path(&self) -> &str {
        let (Self::File(path) | Self::Package(path)) = self;
        path
    }
}

const SCRIPT_EXTENSIONS: &[&str] = &["ts", "js", "tsx", "jsx", "mjs", "cjs", "mts", "cts", "json", "vue", "svelte"];

impl Sources<'_> {
    /// Nothing if the module is not in the repository.
    pub fn resolve(&self, side: Side, from: &FileFacts, module: &str) -> Option<Target> {
        let place = if from.language == Language::Rust { &from.path } else { folder(&from.path) };
        let key = (side, format!("{:?} {place}", from.language), module.to_owned());
        if let Some(known) = self.targets.borrow().get(&key) {
            return known.clone();
        }
        let target = match from.language {
            Language::Python => self.python_module(side, &from.path, module).map(Target::File),
            Language::JavaScript => self.script_module(side, &from.path, module).map(Target::File),
            Language::Java => self.java_class(side, &from.path, module).map(Target::File),
            Language::Rust => self.rust_module(side, &from.path, module).map(Target::File),
            Language::Go => self.go_package(side, &from.path, module).map(Target::Package),
        };
        self.targets.borrow_mut().insert(key, target.clone());
        target
    }

    fn first_file(&self, side: Side, candidates: impl IntoIterator<Item = String>) -> Option<String> {
        candidates.into_iter().find(|path| self.is_file(side, path))
    }

    /// A changed file whose path ends this way, for layouts that no convention covers.
    fn changed_file_ending(&self, side: Side, suffix: &str) -> Option<String> {
        let paths = self.change.files.iter().filter_map(|file| file.path_on(side));
        paths
            .into_iter()
            .find(|path| path.strip_suffix(suffix).is_some_and(|rest| rest.ends_with('/')))
            .map(str::to_owned)
    }

    fn python_module(&self, side: Side, from: &str, module: &str) -> Option<String> {
        let relative = module.trim_start_matches('.').replace('.', "/");
        let under = |root: &str| {
            self.first_file(
                side,
                [format!("{}.py", join(root, &relative)), join(&join(root, &relative), "__init__.py")],
            )
        };
        if module.starts_with('.') {
            return under(ancestors(from).nth(module.len() - module.trim_start_matches('.').len() - 1)?);
        }
        let is_root =
            |root: &&str| root.is_empty() || *root == folder(from) || !self.is_file(side, &join(root, "__init__.py"));
        let roots =
            ancestors(from).filter(is_root).flat_map(|root| [root.to_owned(), join(root, "src"), join(root, "lib")]);
        let found = roots
            .filter(|root| self.entry(side, root).is_some())
            .find_map(|root| under(&root))
            .filter(|path| path != from);
        found.or_else(|| self.changed_file_ending(side, &format!("{relative}.py")).filter(|_| relative.contains('/')))
    }

    fn script_at(&self, side: Side, path: &str) -> Option<String> {
        let bare = path
            .rsplit_once('.')
            .filter(|(_, extension)| SCRIPT_EXTENSIONS.contains(extension))
            .map_or(path, |it| it.0);
        let among = |folder: &str, name: &str| {
            let entries = self.list(side, folder);
            let is_match = |path: &&str| {
                file_name(path)
                    .strip_prefix(name)
                    .and_then(|it| it.strip_prefix('.'))
                    .is_some_and(|it| SCRIPT_EXTENSIONS.contains(&it))
            };
            entries.iter().map(|entry| entry.path.as_str()).find(is_match).map(str::to_owned)
        };
        let main = || {
            let manifest: serde_json::Value =
                serde_json::from_str(self.change.tree(side).content(&join(path, "package.json")).text()?).ok()?;
            let main = join(path, manifest["main"].as_str()?);
            self.first_file(side, [format!("{main}.js"), main])
        };
        let file = self.first_file(side, [path.to_owned()]).or_else(|| among(folder(bare), file_name(bare)));
        file.or_else(|| among(path, "index")).or_else(|| among(&join(path, "src"), "index")).or_else(main)
    }

    fn script_module(&self, side: Side, from: &str, module: &str) -> Option<String> {
        if module.starts_with('.') {
            return self.script_at(side, &join(folder(from), module));
        }
        // An alias, or a package of the workspace.
        let is_alias = module.starts_with(['@', '~', '#', '$']);
        let rest = if is_alias { module.split_once('/').map_or(module.get(1..)?, |(_, rest)| rest) } else { module };
        let places: &[&str] = if is_alias {
            &["src", "", "packages", "lib", "app"]
        } else if rest.contains('/') {
            &["", "packages", "src"]
        } else {
            &["packages"]
        };
        let roots = ancestors(from).flat_map(|root| places.iter().map(move |place| join(root, place)));
        roots.filter(|root| self.entry(side, root).is_some()).find_map(|root| self.script_at(side, &join(&root, rest)))
    }

    /// A simple name is looked for in the file's own package.
    fn java_class(&self, side: Side, from: &str, class: &str) -> Option<String> {
        let (root, package) =
            folder(from).split_once("/java/").map_or((folder(from).trim_end_matches("/java"), ""), |it| it);
        let outer: Vec<&str> = class.split_inclusive('.').collect();
        let length = outer.iter().position(|part| part.starts_with(char::is_uppercase))? + 1;
        let relative = outer[..length].concat().trim_end_matches('.').replace('.', "/");
        let relative = format!("{}.java", if length == 1 { join(package, &relative) } else { relative });
        let sets = ["test", "main", "testFixtures"].map(|set| join(folder(root), &format!("{set}/java/{relative}")));
        let candidates = [join(root, &format!("java/{relative}")), join(root, &relative)].into_iter().chain(sets);
        self.first_file(side, candidates).or_else(|| self.changed_file_ending(side, &relative))
    }

    fn go_package(&self, side: Side, from: &str, package: &str) -> Option<String> {
        let tree = self.change.tree(side);
        ancestors(from).filter(|root| self.is_file(side, &join(root, "go.mod"))).find_map(|root| {
            let manifest = tree.text(&join(root, "go.mod"))?;
            let module = manifest.lines().find_map(|line| line.strip_prefix("module "))?.trim();
            let inside = package.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(join(root, inside)).filter(|folder| self.entry(side, folder).is_some())
        })
    }

    /// The deepest file along a path, which may go on into an inline module or a type.
    fn rust_module(&self, side: Side, from: &str, path: &str) -> Option<String> {
        let package = ancestors(from).find(|root| self.is_file(side, &join(root, "Cargo.toml"))).unwrap_or_default();
        let root_of =
            |package: &str| self.first_file(side, ["src/lib.rs", "src/main.rs"].map(|root| join(package, root)));
        let child = |parent: &str, name: &str| {
            let is_root = matches!(stem(parent), "mod" | "lib" | "main") || folder(parent) == join(package, "tests");
            let inside = if is_root { folder(parent) } else { parent.trim_end_matches(".rs") };
            self.first_file(side, [join(inside, &format!("{name}.rs")), join(inside, &format!("{name}/mod.rs"))])
        };
        let parent = |file: &str| {
            let inside = if stem(file) == "mod" { folder(folder(file)) } else { folder(file) };
            self.first_file(
                side,
                ["mod.rs", "lib.rs", "main.rs"].map(|it| join(inside, it)).into_iter().chain([format!("{inside}.rs")]),
            )
        };
        let mut segments = path.split("::");
        let mut file = match segments.next()? {
            "crate" if from.starts_with(&join(package, "src")) => root_of(package)?,
            "crate" => {
                ancestors(from).find_map(|it| self.first_file(side, [join(it, "main.rs")])).unwrap_or(from.to_owned())
            }
            "self" => from.to_owned(),
            "super" => parent(from).unwrap_or(from.to_owned()),
            "std" | "core" | "alloc" => return None,
            name => child(from, name).or_else(|| root_of(&self.rust_package(side, package, name)?))?,
        };
        for segment in segments {
            match if segment == "super" { parent(&file) } else { child(&file, segment) } {
                Some(next) => file = next,
                None => break,
            }
        }
        Some(file)
    }

    fn rust_package(&self, side: Side, own: &str, name: &str) -> Option<String> {
        let manifest = self.change.tree(side).text(&join(own, "Cargo.toml"))?.replace('-', "_").replace(' ', "");
        if manifest.lines().any(|line| line == format!("name=\"{name}\"")) {
            return Some(own.to_owned());
        }
        let spellings = [name.to_owned(), name.replace('_', "-"), name.rsplit('_').next()?.to_owned()];
        let places = [folder(own), own, "crates"]
            .into_iter()
            .flat_map(|parent| spellings.iter().map(move |it| join(parent, it)));
        places.into_iter().find(|place| self.is_file(side, &join(place, "Cargo.toml")))
    }
}
