//! Writing many files as one step.
//!
//! The whole plan, with each file's old content, is stored first. A process in a group of its own then carries it
//! out, so that killing the gate does not stop it half way. If the machine stops, the next run undoes what was done.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::change::Repo;
use crate::error::{Error, Explain, Result};

const VERSION: u32 = 1;
const JOURNAL: &str = "patchgate-apply.json";
const DRAFT: &str = ".patchgate-apply.tmp";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Absent,
    File {
        #[serde(with = "as_base64")]
        bytes: Vec<u8>,
        is_executable: bool,
    },
    Link(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub path: String,
    pub old: State,
    pub new: State,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    /// Not stored, so that a journal can touch no other checkout than the one that holds it.
    #[serde(skip)]
    root: PathBuf,
    steps: Vec<Step>,
}

/// Held from before the plan is made until its last file is written.
pub struct Lock(File);

/// Waits for any other `--apply`, and undoes one that never finished.
pub fn lock(repo: &Repo) -> Result<Lock> {
    let take = || {
        let file = File::open(repo.path()).or_else(|_| File::create(repo.path().join("patchgate-apply.lock")))?;
        file.lock().map(|()| Lock(file))
    };
    let lock = take().explain("lock the checkout", "Check the permissions of the git folder.")?;
    if repo.path().join(JOURNAL).exists() {
        tracing::warn!("An earlier --apply did not finish. Undoing it.");
        Journal::read(repo)?.undo().explain("undo an earlier --apply", &kept_in(repo))?;
        fs::remove_file(repo.path().join(JOURNAL)).explain("remove the journal", &kept_in(repo))?;
    }
    Ok(lock)
}

fn kept_in(repo: &Repo) -> String {
    format!(
        "Each file's earlier content is in {}. Run `--apply` again to restore it.",
        repo.path().join(JOURNAL).display()
    )
}

impl Journal {
    pub fn new(root: &Path, steps: Vec<Step>) -> Self {
        Self { version: VERSION, root: root.to_owned(), steps }
    }

    /// Stores the plan and has it carried out. Gives the number of files that changed.
    pub fn commit(self, repo: &Repo, lock: Lock) -> Result<usize> {
        let start = || {
            let mut draft = tempfile::NamedTempFile::new_in(repo.path())?;
            draft.write_all(&serde_json::to_vec(&self)?)?;
            draft.as_file().sync_all()?;
            draft.persist(repo.path().join(JOURNAL))?;
            let mut writer = Command::new(std::env::current_exe()?);
            // The lock goes with it, and so outlives this process.
            writer.args(["check", "--finish-apply", "--repo"]).arg(repo.folder()).stdin(lock.0.try_clone()?);
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut writer, 0);
            writer.output()
        };
        let done = start().explain("start to apply the patch", "Nothing was applied. Check the git folder's space.")?;
        if done.status.success() {
            return Ok(self.steps.len());
        }
        if repo.path().join(JOURNAL).exists() {
            self.undo().explain("undo a failed --apply", &kept_in(repo))?;
            fs::remove_file(repo.path().join(JOURNAL)).explain("remove the journal", &kept_in(repo))?;
        }
        let output = String::from_utf8_lossy(&done.stderr);
        let cause = output.lines().next().unwrap_or("the writer was killed").trim_start_matches("error: ");
        Err(Error::new(format!("nothing was applied: {cause}"), "Correct that, and run the command again."))
    }

    fn read(repo: &Repo) -> Result<Self> {
        let file = repo.path().join(JOURNAL);
        let read = || {
            let journal: Self = serde_json::from_slice(&fs::read(&file)?)?;
            let root = repo.workdir().filter(|_| journal.version == VERSION).ok_or(ErrorKind::Unsupported)?;
            io::Result::Ok(Self { root: root.to_owned(), ..journal })
        };
        read().explain(
            format_args!("read {}", file.display()),
            "Check the working tree with `git status`, then delete it.",
        )
    }

    /// A file that was edited since is left as it is.
    fn undo(&self) -> io::Result<()> {
        for step in self.steps.iter().rev() {
            let _ = fs::remove_file(self.root.join(&step.path).with_file_name(DRAFT));
            if State::read(&self.root.join(&step.path))? == step.new {
                step.old.write(&self.root, &step.path)?;
            }
        }
        Ok(())
    }
}

/// Carries out the stored plan. This is the process that `Journal::commit` starts.
pub fn finish(repo: &Repo) -> Result<()> {
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGINT, signal_hook::consts::SIGHUP] {
        let _ = signal_hook::flag::register(signal, std::sync::Arc::default());
    }
    let journal = Journal::read(repo)?;
    let write = |step: &Step| {
        if State::read(&journal.root.join(&step.path))? != step.old {
            return Err(io::Error::other("it was edited a moment ago"));
        }
        step.new.write(&journal.root, &step.path)
    };
    let outcome =
        journal.steps.iter().try_for_each(|step| write(step).explain(format_args!("write {}", step.path), ""));
    if outcome.is_err() {
        journal.undo().explain("undo a failed --apply", &kept_in(repo))?;
    }
    fs::remove_file(repo.path().join(JOURNAL)).explain("remove the journal", &kept_in(repo))?;
    outcome
}

impl State {
    /// A folder counts as no file.
    pub fn read(place: &Path) -> io::Result<Self> {
        match place.symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::Absent),
            Err(error) => Err(error),
            Ok(found) if found.is_symlink() => Ok(Self::Link(fs::read_link(place)?.to_string_lossy().into_owned())),
            Ok(found) if found.is_dir() => Ok(Self::Absent),
            Ok(found) if found.is_file() => {
                Ok(Self::File { bytes: fs::read(place)?, is_executable: is_executable(&found) })
            }
            Ok(_) => Err(io::Error::other("it is not a regular file")),
        }
    }

    fn write(&self, root: &Path, path: &str) -> io::Result<()> {
        let place = root.join(path);
        let draft = place.with_file_name(DRAFT);
        if *self == Self::Absent {
            fs::remove_file(&place)?;
            let mut parents = place.ancestors().skip(1).take_while(|&parent| parent != root);
            // Only empty folders go, so the first failure ends it.
            let _ = parents.try_for_each(fs::remove_dir);
            return Ok(());
        }
        fs::create_dir_all(place.parent().unwrap_or(root))?;
        match self {
            Self::File { bytes, is_executable } => {
                let mut file = File::create_new(&draft)?;
                file.write_all(bytes)?;
                let template =
                    place.symlink_metadata().ok().filter(fs::Metadata::is_file).map_or_else(|| file.metadata(), Ok)?;
                file.set_permissions(permissions(&template, *is_executable))?;
            }
            #[cfg(unix)]
            Self::Link(target) => std::os::unix::fs::symlink(target, &draft)?,
            _ => return Err(ErrorKind::Unsupported.into()),
        }
        fs::rename(&draft, &place)
    }
}

#[cfg(unix)]
fn is_executable(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0
}

#[cfg(unix)]
fn permissions(like: &fs::Metadata, is_executable: bool) -> fs::Permissions {
    let mode = std::os::unix::fs::MetadataExt::mode(like) & 0o666;
    std::os::unix::fs::PermissionsExt::from_mode(if is_executable { mode | (mode & 0o444) >> 2 } else { mode })
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}

#[cfg(not(unix))]
fn permissions(like: &fs::Metadata, _: bool) -> fs::Permissions {
    like.permissions()
}

mod as_base64 {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
