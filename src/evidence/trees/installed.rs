//! What is installed in a checkout and lent to each temporary tree: virtualenvs, `node_modules`, generated files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::files;
use super::layout::Layout;
use crate::change::path::{ancestors, extension, file_name, folder, join};

const VIRTUALENVS: &[&str] = &[".venv", "venv", "env", ".env", ".virtualenv"];
const PYTHON_MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini"];
/// Written by builds and needed by tests. Other ignored files can be secrets, and stay out.
const GENERATED: &[&str] = &["_version.py", "version.py", "__version__.py", "_version_meson.py", "Cargo.lock"];
/// What Yarn writes for Plug'n'Play: files to copy, and folders to mount.
const RESOLUTIONS: &[&str] = &[".pnp.cjs", ".pnp.loader.mjs", ".pnp.data.json", ".yarn/install-state.gz"];
const ARCHIVES: &[&str] = &[".yarn/cache", ".yarn/unplugged"];
/// Tools write these into `node_modules`.
const CACHES: &[&str] = &[".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".installed"];
/// Without a sandbox, the link to the real `node_modules`, inside a writable one made of links through it.
const REAL_MODULES: &str = ".installed/node_modules";

#[derive(Debug, Clone, Default)]
pub struct Installed {
    /// The user's checkout, or the tree in which the set-up command ran.
    pub source: PathBuf,
    /// By the folder of the project that each serves; the path is from the root.
    pub virtualenvs: BTreeMap<String, String>,
    pub node_modules: Vec<String>,
    /// The folders in which Yarn keeps packages for Plug'n'Play.
    archives: Vec<String>,
    /// Copied into each tree.
    pub generated: Vec<String>,
}

impl Installed {
    /// `is_trusted` rejects the paths that a pull request could point elsewhere.
    pub fn find(source: &Path, head: &Layout<'_>, reuse: &[String], is_trusted: &dyn Fn(&str) -> bool) -> Self {
        let is_there = |path: &String| {
            !head.occupies(path) && is_trusted(path) && files::beneath(source, path).is_ok_and(|it| it.exists())
        };
        let folders_with = |names: &[&str]| -> BTreeSet<&str> {
            head.paths().filter(|path| names.contains(&file_name(path))).map(folder).chain([""]).collect()
        };
        let virtualenv_of = |project: &str| {
            let mut candidates = VIRTUALENVS.iter().map(|name| join(project, name));
            let found = candidates.find(|path| is_there(path) && source.join(path).join("pyvenv.cfg").is_file());
            Some((project.to_owned(), found?))
        };
        let modules = folders_with(&["package.json"]).into_iter().map(|project| join(project, "node_modules"));
        let may_hold_generated = |path: &&str| matches!(extension(path), "py" | "pyi" | "toml");
        let packages: BTreeSet<&str> = head.paths().filter(may_hold_generated).map(folder).collect();
        let generated_in = |package: &str| -> Vec<String> {
            let entries = files::list(&source.join(package));
            entries.iter().map(|it| files::name(it)).filter(|it| is_generated(it)).map(|it| join(package, it)).collect()
        };
        let generated = packages.into_iter().flat_map(generated_in).chain(reuse.iter().map(|path| join("", path)));
        let beside_lock = |names: &'static [&str]| {
            folders_with(&["yarn.lock"]).into_iter().flat_map(move |at| names.iter().map(move |name| join(at, name)))
        };
        let generated = generated.chain(beside_lock(RESOLUTIONS));
        Self {
            source: source.to_owned(),
            virtualenvs: folders_with(PYTHON_MANIFESTS).into_iter().filter_map(virtualenv_of).collect(),
            node_modules: modules.filter(is_there).collect(),
            archives: beside_lock(ARCHIVES).filter(is_there).collect(),
            generated: generated.filter(is_there).collect::<BTreeSet<_>>().into_iter().collect(),
        }
    }

    pub fn virtualenv_for(&self, project: &str) -> Option<&str> {
        [project].into_iter().chain(ancestors(project)).find_map(|it| self.virtualenvs.get(it)).map(String::as_str)
    }

    /// Only what parses as a version is ever given, since a link could lead anywhere.
    pub fn node_version(&self, package: &str) -> Option<semver::Version> {
        let folder = self.source.join(package).canonicalize().ok()?;
        let manifest: serde_json::Value = serde_json::from_str(&files::read(&folder, "package.json")?).ok()?;
        manifest["version"].as_str()?.parse().ok()
    }

    /// Furnishes a tree, and gives the paths in it at which folders of the source must be mounted.
    pub fn lend(&self, root: &Path, layout: &Layout<'_>, can_mount: bool) -> io::Result<Vec<(String, PathBuf)>> {
        let mut mounts = Vec::new();
        for path in self.generated.iter().filter(|path| !layout.occupies(path)) {
            let target = files::beneath(root, path)?;
            if target.symlink_metadata().is_err() {
                files::copy(&self.source.join(path), &target, &|_| true)?;
            }
        }
        for path in self.virtualenvs.values().chain(&self.archives).filter(|path| !layout.occupies(path)) {
            mounts.push((path.clone(), self.source.join(path)));
        }
        for path in self.node_modules.iter().filter(|path| !layout.occupies(path)) {
            let target = files::beneath(root, path)?;
            if target.symlink_metadata().is_ok() {
                continue;
            } else if can_mount {
                mounts.extend(mount_modules(&self.source.join(path), &target, path)?);
            } else {
                link_modules(&self.source.join(path), &target)?;
                mounts.push((join(path, REAL_MODULES), self.source.join(path)));
            }
        }
        if !can_mount {
            for (path, from) in mounts.drain(..) {
                let target = files::beneath(root, &path)?;
                fs::create_dir_all(target.parent().unwrap_or(root))?;
                symlink(from, target)?;
            }
        }
        Ok(mounts)
    }
}

pub fn is_extension(path: &str) -> bool {
    matches!(extension(path), "so" | "pyd" | "dylib")
}

fn is_generated(name: &str) -> bool {
    GENERATED.contains(&name) || is_extension(name) || extension(name) == "egg-info"
}

/// `node_modules` must be writable, and tools tell a package by its real path. So each entry is mounted by itself. A
/// workspace's relative links then lead into the temporary tree.
fn mount_modules(from: &Path, to: &Path, path: &str) -> io::Result<Vec<(String, PathBuf)>> {
    fs::create_dir_all(to)?;
    let mut mounts = Vec::new();
    for entry in files::list(from) {
        match (files::name(&entry), fs::read_link(&entry)) {
            (name, _) if name.is_empty() || CACHES.contains(&name) => {}
            (name, Ok(target)) => symlink(target, to.join(name))?,
            (name, Err(_)) => mounts.push((join(path, name), entry.clone())),
        }
    }
    Ok(mounts)
}

/// Where nothing can be mounted. A workspace's relative links are made anew, which points them into the temporary tree.
fn link_modules(from: &Path, to: &Path) -> io::Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(group) = pending.pop() {
        fs::create_dir_all(to.join(&group))?;
        let is_top = group.as_os_str().is_empty();
        for entry in files::list(&from.join(&group)) {
            let name = files::name(&entry);
            let relative = group.join(name);
            if name.is_empty() || CACHES.contains(&name) {
                continue;
            } else if let Ok(target) = fs::read_link(&entry) {
                symlink(target, to.join(relative))?;
            } else if is_top && entry.is_dir() && (name.starts_with('@') || name == ".bin") {
                pending.push(relative);
            } else {
                symlink(
                    Path::new(if is_top { "" } else { ".." }).join(REAL_MODULES).join(&relative),
                    to.join(relative),
                )?;
            }
        }
    }
    Ok(())
}

/// The `site-packages` folders of a Python installation or a virtualenv.
pub fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = files::list(&prefix.join("lib")).into_iter();
    let folders = versions.flat_map(|version| [version.join("site-packages"), version.join("dist-packages")]);
    folders.filter(|folder| folder.is_dir()).collect()
}

/// A virtualenv that Poetry, Pipenv or Hatch keeps elsewhere, known by its editable install of `project`.
pub fn managed_virtualenv(project: &Path) -> Option<PathBuf> {
    let (cache, data) = (dirs::cache_dir()?, dirs::data_dir()?);
    let poetry = std::env::var_os("POETRY_VIRTUALENVS_PATH").map_or(cache.join("pypoetry/virtualenvs"), PathBuf::from);
    let hatch = files::list(&data.join("hatch/env/virtual")).into_iter().flat_map(|it| files::list(&it));
    let stores = [poetry, data.join("virtualenvs")].into_iter().chain(hatch);
    let leads_to_project = |file: &PathBuf| {
        let is_ours = |line: &str| Path::new(line) == project || Path::new(line) == project.join("src");
        extension(files::name(file)) == "pth" && fs::read_to_string(file).is_ok_and(|text| text.lines().any(is_ours))
    };
    stores
        .flat_map(|store| files::list(&store))
        .find(|prefix| site_packages(prefix).iter().any(|folder| files::list(folder).iter().any(leads_to_project)))
}
