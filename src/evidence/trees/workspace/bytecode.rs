//! Compiling a virtualenv's packages once for all trees.
//!
//! uv installs no bytecode, and a lent virtualenv is read-only, so Python would compile every import at every start.
//! Bytecode that a pull request's code wrote could forge another tree's results. So Python alone compiles a copy of
//! each package, with nothing of the tree loaded, and later commands see that copy in the package's place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Purpose, Workspace};
use crate::evidence::sandbox::{Job, Mount};
use crate::evidence::trees::files;
use crate::evidence::trees::installed::site_packages;
use crate::model::Check;

/// A larger package is mostly data or machine code, and copying it costs more than it saves.
const MAX_PACKAGE_BYTES: u64 = 100 << 20;
/// Neither `.pth` files nor the tree are loaded. A module that warns stays as it is, so that it warns on both sides.
const COMPILE: &[&str] = &["-I", "-S", "-W", "error", "-m", "compileall", "-qq", "-i"];

/// The modules that lack bytecode, each from its package's folder, by that folder from the virtualenv's.
type Uncompiled = BTreeMap<PathBuf, Vec<PathBuf>>;

impl Workspace {
    /// `imported` are the files that a run in `folder` says it loaded. Only the first run in a virtualenv counts.
    pub fn compile_installed(&self, check: Check, folder: &str, imported: &[String]) {
        // Without the sandbox the virtualenv is writable, and Python keeps its own.
        let may_share = self.purpose == Purpose::Ordinary && self.host.sandbox.is_enabled() && !imported.is_empty();
        let Some((inside, real)) = self.virtualenv(folder).filter(|_| may_share) else { return };
        if self.host.compiled_packages().contains_key(&inside) {
            return;
        }
        let modules = imported.iter().filter_map(|file| Path::new(file).strip_prefix(&inside).ok());
        let mounts = self.compile_copies(check, &inside, &real, &uncompiled(&real, modules));
        let mounts = mounts.inspect_err(|error| tracing::debug!("each run compiles its own imports: {error}"));
        self.host.compiled_packages().insert(inside, mounts.unwrap_or_default());
    }

    fn compile_copies(&self, check: Check, inside: &Path, real: &Path, wanted: &Uncompiled) -> io::Result<Vec<Mount>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        // A new folder, since the code that ran here could have prepared any other.
        let copies = tempfile::tempdir_in(self.exchange())?;
        let copies_inside = PathBuf::from(self.exchange_inside(files::name(copies.path())));
        let mut list = String::new();
        for (package, modules) in wanted {
            files::copy(&real.join(package), &copies.path().join(package), &|_| true)?;
            list.extend(modules.iter().map(|it| format!("{}\n", copies_inside.join(package).join(it).display())));
        }
        fs::write(copies.path().join("list"), list)?;
        let job = Job::new(check, "compile the installed packages", [inside.join("bin/python").display().to_string()]);
        let job = job.args(COMPILE.iter().copied()).args([copies_inside.join("list").display().to_string()]);
        // A module that does not compile is merely left without bytecode.
        self.run(&job.unlisted()).map_err(|error| io::Error::other(error.cause))?;

        let kept = tempfile::tempdir_in(&self.host.scratch.path)?.keep();
        fs::rename(copies.path(), &kept)?;
        Ok(wanted
            .keys()
            .map(|package| Mount::ReadOnly { from: kept.join(package), at: inside.join(package) })
            .collect())
    }

    /// The compiled copies for those virtualenvs that `mounts` show.
    pub(super) fn compiled_mounts(&self, mounts: &[Mount]) -> Vec<Mount> {
        let is_shown = |virtualenv: &Path| {
            mounts.iter().any(|mount| matches!(mount, Mount::ReadOnly { at, .. } if virtualenv.starts_with(at)))
        };
        let all = self.host.compiled_packages();
        all.iter().filter(|(virtualenv, _)| is_shown(virtualenv)).flat_map(|(_, copies)| copies.clone()).collect()
    }
}

/// `modules` are paths from `virtualenv`. The pull request's code named them, so none may lead out of it.
fn uncompiled<'m>(virtualenv: &Path, modules: impl Iterator<Item = &'m Path>) -> Uncompiled {
    let folders = site_packages(virtualenv);
    let lacks_bytecode = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "py")
            && file.symlink_metadata().is_ok_and(|it| it.is_file())
            && !file.with_file_name("__pycache__").exists()
    };
    let mut found = Uncompiled::new();
    for file in modules.filter_map(|module| files::beneath(virtualenv, module).ok()).filter(lacks_bytecode) {
        let is_package = |folder: &&Path| folders.iter().any(|it| folder.parent() == Some(it));
        if let Some(package) = file.ancestors().skip(1).find(is_package)
            && let (Ok(folder), Ok(module)) = (package.strip_prefix(virtualenv), file.strip_prefix(package))
        {
            found.entry(folder.to_owned()).or_default().push(module.to_owned());
        }
    }
    found.retain(|package, _| files::size_of(&virtualenv.join(package), &|_| true) <= MAX_PACKAGE_BYTES);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_uncompiled_modules_in_the_virtualenvs_own_packages_are_wanted() {
        let root = tempfile::tempdir().unwrap();
        let (virtualenv, site) = (root.path().join("env"), Path::new("lib/python3/site-packages"));
        for file in ["a/deep/m.py", "a/data.txt", "done/m.py", "done/__pycache__/m.pyc", "single.py"] {
            files::write(&virtualenv, site.join(file), b"").unwrap();
        }
        files::write(root.path(), "private/m.py", b"").unwrap();
        std::os::unix::fs::symlink(root.path().join("private"), virtualenv.join(site).join("link")).unwrap();

        let named = ["a/deep/m.py", "a/data.txt", "done/m.py", "single.py", "link/m.py", "../../../../private/m.py"];
        let named = named.map(|file| site.join(file));
        let found = uncompiled(&virtualenv, named.iter().map(PathBuf::as_path));
        assert_eq!(found, Uncompiled::from([(site.join("a"), vec!["deep/m.py".into()])]));
    }
}
