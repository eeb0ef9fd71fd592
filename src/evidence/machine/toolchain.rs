//! Which of the user's installed tools a sandbox shows, and the variables that lead to them.
//!
//! Nothing is executed to find this out. Only a tool's own folders are shown, never the home that holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::evidence::sandbox::is_system;
use crate::evidence::trees::files;

/// Programs whose whole installation is shown, not only the folder on PATH.
const PROGRAMS: &[&str] = &[
    "python3", "python", "pytest", "uv", "poetry", "node", "npm", "pnpm", "yarn", "bun", "deno", "go", "java", "mvn",
    "gradle", "rustc", "ruby", "php", "dotnet", "cc", "cmake",
];
/// Variables that choose a tool or affect a build, and hold no secret.
const PASSED: &[&str] = &[
    "LANG",
    "LC_ALL",
    "TZ",
    "CI",
    "CC",
    "CXX",
    "CFLAGS",
    "PKG_CONFIG_PATH",
    "LD_LIBRARY_PATH",
    "RUSTFLAGS",
    "RUSTDOCFLAGS",
    "RUSTUP_TOOLCHAIN",
    "CARGO_INCREMENTAL",
    "CGO_ENABLED",
    "GOFLAGS",
    "PYENV_VERSION",
];
/// Variables that name a tool's folder, with the default under the home folder.
const TOOL_HOMES: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright"),
    ("JAVA_HOME", ""),
    ("GOROOT", ""),
];

#[derive(Debug, Clone, Default)]
pub struct Toolchain {
    /// Shown read-only, each at its own path.
    pub shown: BTreeSet<PathBuf>,
    pub path: Vec<PathBuf>,
    pub env: BTreeMap<OsString, OsString>,
    home: PathBuf,
}

impl Toolchain {
    /// `is_trusted` rejects the paths that a pull request could have written.
    pub fn find(is_trusted: &dyn Fn(&Path) -> bool) -> Self {
        let mut tools = Self { home: dirs::home_dir().unwrap_or_else(|| "/nonexistent".into()), ..Self::default() };
        for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            if folder.is_absolute() && folder.is_dir() && is_trusted(&folder) && !tools.path.contains(&folder) {
                tools.show(&folder);
                tools.path.push(folder);
            }
        }
        let programs = tools.path.iter().flat_map(|folder| PROGRAMS.iter().map(|name| folder.join(name)));
        for program in programs.filter(|program| program.is_file()).collect::<Vec<_>>() {
            tools.show_program(&program);
        }
        tools.env.insert("LANG".into(), "C.UTF-8".into());
        tools.env.extend(PASSED.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        for (name, default) in TOOL_HOMES {
            if let Some(folder) = tools.folder_named_by(name, default) {
                tools.show(&folder);
                tools.env.insert(name.into(), folder.into());
            }
        }
        tools
    }

    /// Shows the packages that the user has downloaded, and none of the credentials beside them.
    pub fn show_downloads(&mut self) {
        let go_path = self.folder_named_by("GOPATH", "go").map(|folder| folder.join("pkg/mod"));
        let downloads = [
            ("CARGO_HOME", self.cargo_home(), &["registry", "git/db", "git/checkouts"][..]),
            ("GOMODCACHE", self.folder_named_by("GOMODCACHE", "").or(go_path), &[""]),
            ("PYTHONUSERBASE", self.folder_named_by("PYTHONUSERBASE", ".local"), &["lib"]),
            ("MAVEN_USER_HOME", self.folder_named_by("MAVEN_USER_HOME", ".m2"), &["repository", "wrapper"]),
            ("GRADLE_RO_DEP_CACHE", self.folder_named_by("GRADLE_RO_DEP_CACHE", ""), &["modules-2"]),
            ("YARN_GLOBAL_FOLDER", self.folder_named_by("YARN_GLOBAL_FOLDER", ".yarn/berry"), &["cache"]),
        ];
        for (name, folder, parts) in downloads {
            let Some(folder) = folder.filter(|folder| folder.is_dir()) else { continue };
            parts.iter().for_each(|part| self.show(&folder.join(part)));
            self.env.insert(name.into(), folder.into());
        }
    }

    pub fn cargo_home(&self) -> Option<PathBuf> {
        self.folder_named_by("CARGO_HOME", ".cargo")
    }

    /// Cargo's settings name the registry mirror that the downloads came from. They can also hold tokens.
    pub fn cargo_settings(&self) -> Option<String> {
        let text = std::fs::read_to_string(self.cargo_home()?.join("config.toml")).ok()?;
        let mut settings: toml::Table = toml::from_str(&text).ok()?;
        settings.retain(|key, _| matches!(key, "source" | "registries" | "target" | "profile"));
        for (_, registry) in settings.get_mut("registries").and_then(|it| it.as_table_mut()).into_iter().flatten() {
            registry.as_table_mut()?.retain(|key, _| key == "index");
        }
        let text = toml::to_string(&settings).ok()?;
        let has_password = |url: &str| url.split(['/', '"']).next().is_some_and(|host| host.contains('@'));
        (!text.split("://").skip(1).any(has_password)).then_some(text)
    }

    pub fn which(&self, name: &str) -> Option<PathBuf> {
        self.path.iter().map(|folder| folder.join(name)).find(|program| program.is_file())
    }

    /// Shows the installation of each link on the way to the real program, as from a virtualenv to its Python.
    pub fn show_program(&mut self, program: &Path) {
        let follow = |link: &PathBuf| Some(link.parent()?.join(std::fs::read_link(link).ok()?));
        for step in std::iter::successors(Some(program.to_owned()), follow).take(8) {
            let Some(named) = step.parent() else { continue };
            let is_plain = |path: &&Path| path.components().all(|part| part != std::path::Component::ParentDir);
            for folder in [Some(named).filter(is_plain).map(Path::to_owned), named.canonicalize().ok()].iter().flatten()
            {
                self.show(folder);
                let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) else { continue };
                if prefix.join("lib").is_dir() || prefix.join("pkg/tool").is_dir() {
                    self.show(prefix);
                }
                let settings = files::read(prefix, "pyvenv.cfg").unwrap_or_default();
                let base = settings.lines().find_map(|line| line.strip_prefix("home = "));
                if let Some(base) = base.and_then(|bin| Path::new(bin.trim()).parent()) {
                    self.show(base);
                }
            }
        }
    }

    pub fn show(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let personal = [self.home.join(".local/share"), self.home.join(".cargo"), self.home.join(".config")];
        let is_too_wide = personal.iter().chain([&std::env::temp_dir()]).any(|folder| folder.starts_with(&real));
        if !is_too_wide && !is_system(path) && !self.shown.iter().any(|shown| path.starts_with(shown)) {
            self.shown.retain(|shown| !shown.starts_with(path));
            self.shown.insert(path.components().collect());
        }
    }

    fn folder_named_by(&self, variable: &str, default: &str) -> Option<PathBuf> {
        let default = (!default.is_empty()).then(|| self.home.join(default));
        std::env::var_os(variable).map(PathBuf::from).or(default).filter(|it| it.is_absolute() && it.is_dir())
    }
}
