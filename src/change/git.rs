//! The git program, for the questions that libgit2 cannot answer as git does.

use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use git2::Oid;

use crate::error::Explain;

/// The variables by which git is told where a repository is. A hook gets them for its own.
const LOCATION_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR"];
/// Those that name more folders of objects, such as the one that holds a push while a server's hook runs.
const OBJECT_VARIABLES: [&str; 2] = ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"];
const MAX_ERROR_LINES: usize = 4;

pub struct Git(Command);

impl Git {
    /// Git with the user's settings, as it would run in `folder`. It starts no hook and no daemon.
    pub fn in_folder(folder: &Path) -> Self {
        let mut git = Command::new("git");
        git.current_dir(folder).stdin(Stdio::null());
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "maintenance.auto=false"]);
        git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").env("GIT_LITERAL_PATHSPECS", "0");
        if !follows_environment(folder) {
            for name in LOCATION_VARIABLES.into_iter().chain(OBJECT_VARIABLES).chain(["GIT_INDEX_FILE"]) {
                git.env_remove(name);
            }
        }
        Self(git)
    }

    /// Git in a bare repository of the gate's own, with none of the user's settings.
    pub fn unconfigured(git_folder: &Path) -> Self {
        let mut git = Command::new("git");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"GIT_")) {
            git.env_remove(name);
        }
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["--bare", "--git-dir=.", "-c", "core.attributesFile=/dev/null"]);
        git.current_dir(git_folder).stdin(Stdio::null());
        Self(git)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Through a file, so that neither process can wait for the other's pipe.
    pub fn input(mut self, bytes: &[u8]) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        file.rewind()?;
        self.0.stdin(file);
        Ok(self)
    }

    /// For a command whose exit code is an answer.
    pub fn output(mut self, args: &[&str]) -> io::Result<Output> {
        self.0.args(args).output().map_err(|error| io::Error::new(error.kind(), format!("git does not start: {error}")))
    }

    /// What it printed. If it failed, the error is what it said.
    pub fn run(self, args: &[&str]) -> io::Result<Vec<u8>> {
        let done = self.output(args)?;
        if done.status.success() { Ok(done.stdout) } else { Err(complaint(&done)) }
    }

    pub fn line(self, args: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim_end().to_owned())
    }

    pub fn path(self, args: &[&str]) -> io::Result<PathBuf> {
        let printed = self.run(args)?;
        Ok(OsStr::from_bytes(printed.strip_suffix(b"\n").unwrap_or(&printed)).into())
    }

    pub fn id(self, args: &[&str]) -> io::Result<Oid> {
        self.line(args)?.parse().map_err(io::Error::other)
    }

    /// A commit that no ref names. Its id depends on its tree and parents alone.
    pub fn commit(self, tree: Oid, parents: &[Oid]) -> io::Result<Oid> {
        let identity = [("NAME", "patchgate"), ("EMAIL", "patchgate@invalid"), ("DATE", "@4000000000 +0000")];
        let as_role =
            |git: Self, role| identity.iter().fold(git, |git, (key, it)| git.env(&format!("GIT_{role}_{key}"), it));
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        let objects: Vec<String> = parents.chain([tree.to_string()]).collect();
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", "Uncommitted work"];
        args.extend(objects.iter().map(String::as_str));
        ["AUTHOR", "COMMITTER"].into_iter().fold(self, as_role).id(&args)
    }
}

/// The first lines of what a git that failed has said.
pub fn complaint(done: &Output) -> io::Error {
    let said = String::from_utf8_lossy(&done.stderr);
    let lines = said.lines().filter(|line| !line.trim().is_empty()).take(MAX_ERROR_LINES);
    let reasons = lines.map(|line| line.trim().trim_start_matches("error: ").trim_start_matches("fatal: "));
    io::Error::other(reasons.collect::<Vec<_>>().join("; "))
}

pub fn require() -> crate::error::Result<()> {
    which::which("git").map(drop).explain("find git", "Install it, and put it on PATH.")
}

/// Whether variables tell git where the repository or its objects are, which libgit2 would not heed.
pub fn is_placed_by_variables(folder: &Path) -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    follows_environment(folder) && LOCATION_VARIABLES.into_iter().chain(OBJECT_VARIABLES).any(is_set)
}

/// Where git looks for the objects of the repository in `folder`, whose common git folder is `common`.
pub fn object_folders(folder: &Path, common: &Path) -> Vec<PathBuf> {
    let lists = OBJECT_VARIABLES.into_iter().filter(|_| follows_environment(folder)).filter_map(std::env::var_os);
    let named = lists.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
    named.filter(|path| path.is_dir()).chain([common.join("objects")]).collect()
}

/// A folder that was named means that folder, whatever the variables say.
fn follows_environment(folder: &Path) -> bool {
    folder == Path::new(".")
}
