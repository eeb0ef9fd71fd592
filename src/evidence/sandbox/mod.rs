//! Runs one command of a pull request, confined and capped.

mod bubblewrap;
mod output;
pub mod usage;
pub mod warden;
mod watch;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::config::run::{Caps, SandboxMode};
use crate::error::{Error, Result};
use crate::model::Check;
use crate::model::results::Cap;
pub use bubblewrap::is_system;
pub use watch::Watch;

/// A command to run in a temporary tree.
#[derive(Debug, Clone)]
pub struct Job {
    pub check: Check,
    pub label: String,
    pub words: Vec<String>,
    /// From the tree's root.
    pub folder: String,
    pub env: BTreeMap<String, String>,
    /// A limit below the policy's.
    pub timeout: Option<Duration>,
    /// Standard error goes to `Finished::stdout` too, in the order written.
    pub merges_output: bool,
    /// The policy's `services` are started first.
    pub needs_services: bool,
    /// Left out of the progress messages and the report's list of commands.
    pub is_unlisted: bool,
    /// Files of the gate's own to show read-only, each at its own path.
    pub shown: Vec<PathBuf>,
    /// How many steps it will count, for a progress bar.
    pub steps: Option<usize>,
}

impl Job {
    pub fn new<S: Into<String>>(check: Check, label: impl Into<String>, words: impl IntoIterator<Item = S>) -> Self {
        Self {
            check,
            label: label.into(),
            words: words.into_iter().map(Into::into).collect(),
            folder: String::new(),
            env: BTreeMap::new(),
            timeout: None,
            merges_output: false,
            needs_services: false,
            is_unlisted: false,
            shown: Vec::new(),
            steps: None,
        }
    }

    pub fn shell(check: Check, label: impl Into<String>, script: &str) -> Self {
        Self::new(check, label, ["sh", "-c", script])
    }

    pub fn args<S: Into<String>>(mut self, words: impl IntoIterator<Item = S>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn folder(self, folder: impl Into<String>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn merge_output(self) -> Self {
        Self { merges_output: true, ..self }
    }

    pub fn with_services(self) -> Self {
        Self { needs_services: true, ..self }
    }

    pub fn unlisted(self) -> Self {
        Self { is_unlisted: true, ..self }
    }

    pub fn show(mut self, path: impl Into<PathBuf>) -> Self {
        self.shown.push(path.into());
        self
    }

    pub fn command_line(&self) -> String {
        match self.words.as_slice() {
            [shell, flag, script] if shell == "sh" && flag == "-c" => script.clone(),
            words => shell_line(words),
        }
    }
}

/// Words as a shell would take them.
pub fn shell_line<S: AsRef<str>>(words: &[S]) -> String {
    let quote = |word: &S| {
        let word = word.as_ref();
        let is_plain = !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_=./:,@+".contains(it));
        if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

impl Cap {
    /// Completes "the command …".
    pub fn describe(self, caps: &Caps) -> String {
        match self {
            Self::Time => format!("ran for more than {} s", caps.command_seconds),
            Self::Memory => format!("used more than {} MB of memory", caps.memory_mb),
            Self::Processes => format!("had more than {} processes and threads", caps.processes),
            Self::Output => format!("printed more than {} MB", caps.output_mb),
            Self::Disk => format!("used more than {} MB of disk", caps.disk_mb),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// A death by signal reads as 128 plus the signal's number, and a missing program as 127.
    Code(i32),
    Stopped(Cap),
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
    /// Of all its processes, when they were last looked at.
    pub cpu_seconds: f64,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mount {
    ReadOnly {
        from: PathBuf,
        at: PathBuf,
    },
    Writable {
        from: PathBuf,
        at: PathBuf,
    },
    /// Covers a folder that another mount would show.
    Empty {
        at: PathBuf,
    },
}

impl Mount {
    pub fn at(&self) -> &PathBuf {
        let (Self::ReadOnly { at, .. } | Self::Writable { at, .. } | Self::Empty { at }) = self;
        at
    }
}

/// All that a command can see.
#[derive(Debug, Default)]
pub struct View {
    pub mounts: Vec<Mount>,
    pub env: BTreeMap<OsString, OsString>,
    pub folder: PathBuf,
    pub has_network: bool,
}

#[derive(Debug)]
pub enum Sandbox {
    Bubblewrap(bubblewrap::Bubblewrap),
    /// With the reason. Commands still get a clean environment and their caps.
    Absent(String),
}

impl Sandbox {
    pub fn find(mode: SandboxMode) -> Result<Self> {
        if mode == SandboxMode::Off {
            return Ok(Self::Absent("it is switched off".to_owned()));
        }
        match bubblewrap::Bubblewrap::probe() {
            Ok(bubblewrap) => Ok(Self::Bubblewrap(bubblewrap)),
            Err(why) if mode == SandboxMode::Auto => Ok(Self::Absent(why)),
            Err(why) => Err(Error::new(
                format!("a sandbox is required, and {why}"),
                "Install bubblewrap and allow unprivileged user namespaces; docs/running.md says how.",
            )),
        }
    }

    pub fn is_enabled(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }

    pub fn command(&self, view: &View, words: &[String]) -> Command {
        let mut command = match self {
            Self::Bubblewrap(bubblewrap) => bubblewrap.command(view),
            Self::Absent(_) => {
                let mut command = warden::command();
                command.current_dir(&view.folder).env_clear().envs(&view.env);
                command
            }
        };
        command.args(words);
        command
    }
}
