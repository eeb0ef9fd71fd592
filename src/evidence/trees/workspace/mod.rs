//! A temporary tree, and running commands in it.

mod built;
mod bytecode;
mod view;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::files;
use super::layout::Layout;
use crate::change::path::{ancestors, on_disk, spelled};
use crate::config::run::{Caps, RunPolicy};
use crate::error::{Error, Explain, Result};
use crate::evidence::machine::host::{Environment, Host};
use crate::evidence::sandbox::{Exit, Finished, Job, Watch};
use crate::model::run::CommandRecord;
use crate::progress::Meter;
use built::Built;

/// Where commands find the exchange folder in the sandbox.
const EXCHANGE: &str = "/run/patchgate";
/// In the exchange folder. A counted job adds a byte to it for each step.
pub const STEPS_FILE: &str = "steps";
const SPACE: &str = "Free some space, or set TMPDIR.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Ordinary,
    /// It may have the network, and its home folder is kept.
    Setup,
    /// It never has the network or the policy's mounted sockets, and nothing about its commands is recorded.
    Hidden,
}

/// Removed when dropped. Commands in one workspace cannot see another's files.
pub struct Workspace {
    pub name: String,
    purpose: Purpose,
    folder: PathBuf,
    root: PathBuf,
    lent: Vec<(String, PathBuf)>,
    environment: Arc<Environment>,
    host: Arc<Host>,
    built: Mutex<Built>,
    cpu_seconds: Mutex<f64>,
}

impl Workspace {
    pub(in crate::evidence) fn create(
        host: &Arc<Host>,
        environment: &Arc<Environment>,
        name: &str,
        purpose: Purpose,
        layout: &Layout<'_>,
    ) -> Result<Self> {
        host.may_go_on()?;
        let folder = tempfile::tempdir_in(&host.scratch.path).explain("create a temporary tree", SPACE)?.keep();
        let mut workspace = Self {
            name: name.to_owned(),
            purpose,
            root: folder.join("tree"),
            folder,
            lent: Vec::new(),
            environment: Arc::clone(environment),
            host: Arc::clone(host),
            built: Mutex::new(Built::new(layout.files().clone())),
            cpu_seconds: Mutex::default(),
        };
        layout.write_to(&workspace.root)?;
        let furnish = || {
            fs::create_dir(workspace.exchange())?;
            environment.installed.lend(&workspace.root, layout, host.sandbox.is_enabled())
        };
        workspace.lent = furnish().explain("lend the installed dependencies to a temporary tree", SPACE)?;
        Ok(workspace)
    }

    /// The tree, as the gate sees it. Once code has run there, use `read` and `write`, which follow no link.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path of the tree, as commands see it.
    pub fn inside(&self, path: &str) -> String {
        let root = if self.host.sandbox.is_enabled() { &self.host.mount_point } else { &self.root };
        root.join(path).to_string_lossy().trim_end_matches('/').to_owned()
    }

    /// From the tree's root, a path that a command running in `folder` printed. `None` if it is outside.
    pub fn relative(&self, folder: &str, printed: &str) -> Option<String> {
        let path = Path::new(printed.strip_prefix("file://").unwrap_or(printed));
        if path.is_relative() {
            return Some(crate::change::path::join(folder, &path.to_string_lossy()));
        }
        Some(crate::change::path::join("", &path.strip_prefix(self.inside("")).ok()?.to_string_lossy()))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        files::read(&self.root, on_disk(path))
    }

    pub fn read_bytes(&self, path: &str) -> Option<Vec<u8>> {
        files::read_bytes(&self.root, on_disk(path))
    }

    pub fn has(&self, path: &str) -> bool {
        files::beneath(&self.root, on_disk(path)).is_ok_and(|path| path.symlink_metadata().is_ok())
    }

    /// The regular files under `folder`, without installed packages and hidden folders.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        self.files_under(folder, |name| name != "node_modules" && !name.starts_with('.'))
    }

    /// The regular files under `folder`, leaving out each file and folder whose name is not wanted.
    pub fn files_under(&self, folder: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let Ok(start) = files::beneath(&self.root, on_disk(folder)) else { return Vec::new() };
        let entries = walkdir::WalkDir::new(start).follow_root_links(false).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|it| it.depth() == 0 || is_wanted(files::name(it.path()))).flatten();
        let path_of = |it: &Path| Some(spelled(it.strip_prefix(&self.root).ok()?.as_os_str().as_encoded_bytes()));
        entries.filter(|entry| entry.file_type().is_file()).filter_map(|entry| path_of(entry.path())).collect()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.builds().touch();
        files::write(&self.root, on_disk(path), content.as_ref())
            .explain(format!("write {path} to a temporary tree"), SPACE)
    }

    /// Writes a file of code that has already run here.
    pub fn replace_source(&self, path: &str, text: &str) -> Result<()> {
        // Python would take a file of the same size, written in the same second, for the one that it has compiled.
        self.remove(&crate::change::path::join(crate::change::path::folder(path), "__pycache__"));
        self.builds().note_edit(path);
        self.write(path, text)
    }

    pub fn remove(&self, path: &str) {
        self.builds().touch();
        if let Ok(path) = files::beneath(&self.root, on_disk(path)) {
            files::remove(&path);
        }
    }

    /// A writable folder outside the tree, for plug-ins and their results, as the gate sees it.
    pub fn exchange(&self) -> PathBuf {
        self.folder.join("exchange")
    }

    /// A file of the exchange folder, as commands see it.
    pub fn exchange_inside(&self, name: &str) -> String {
        let folder = if self.host.sandbox.is_enabled() { EXCHANGE.into() } else { self.exchange() };
        folder.join(name).to_string_lossy().trim_end_matches('/').to_owned()
    }

    /// Writes a file to the exchange folder, and gives its path as commands see it.
    pub fn give(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String> {
        files::write(&self.exchange(), name, content.as_ref()).explain("write to the temporary folder", SPACE)?;
        Ok(self.exchange_inside(name))
    }

    /// Reads and removes a file that a command wrote to the exchange folder.
    pub fn take(&self, name: &str) -> Option<String> {
        let text = files::read(&self.exchange(), name)?;
        files::remove(&self.exchange().join(name));
        Some(text)
    }

    pub fn policy(&self) -> &RunPolicy {
        &self.host.policy
    }

    pub fn caps(&self) -> &Caps {
        &self.host.caps
    }

    pub fn builds(&self) -> MutexGuard<'_, Built> {
        self.built.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The processor time of all that has run here.
    pub fn cpu_seconds(&self) -> f64 {
        *self.cpu_seconds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the machine has it, or the set-up command has installed it.
    pub fn has_program(&self, name: &str) -> bool {
        let is_installed = |home: &PathBuf| view::HOME_PROGRAMS.iter().any(|it| home.join(it).join(name).is_file());
        self.host.tools.which(name).is_some() || self.environment.setup_home.as_ref().is_some_and(is_installed)
    }

    /// One that the machine or the policy gives to every command.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.host.tools.env.get(std::ffi::OsStr::new(name))?.to_str()
    }

    /// The version of the package that code in `folder` would import.
    pub fn node_package(&self, folder: &str, name: &str) -> Option<semver::Version> {
        let mut places = [folder].into_iter().chain(ancestors(folder));
        places.find_map(|at| {
            self.environment.installed.node_version(&crate::change::path::join(at, &format!("node_modules/{name}")))
        })
    }

    /// The virtualenv of the project in `folder`: as commands see it, and as the gate does.
    pub fn virtualenv(&self, folder: &str) -> Option<(PathBuf, PathBuf)> {
        let installed = &self.environment.installed;
        if let Some(path) = installed.virtualenv_for(folder) {
            return Some((self.inside(path).into(), installed.source.join(path)));
        }
        self.host.outside_virtualenv(folder).map(|prefix| (prefix.clone(), prefix.clone()))
    }

    /// Fails only if the gate cannot go on: it is cancelled, its time budget is spent, or it cannot start a process.
    pub fn run(&self, job: &Job) -> Result<Finished> {
        let host = &self.host;
        host.may_go_on()?;
        self.builds().touch();
        let is_listed = !job.is_unlisted && self.purpose != Purpose::Hidden;
        if is_listed {
            tracing::info!("{}: {} ({})", job.check.name(), job.label, self.name);
        }
        let own = tempfile::tempdir_in(&self.folder).explain("create a temporary folder", SPACE)?.keep();
        let mut view = self.view(job, &own).explain("prepare the sandbox", "Remove the link, or free some space.")?;
        let mut words = [self.plug_and_play(job, &mut view)?, job.words.clone()].concat();
        if let Some(services) = host.policy.services.as_ref().filter(|_| job.needs_services) {
            let script =
                format!("{{ {services}\n}} >&2 || {{ echo 'run.services failed' >&2; exit 127; }}; exec \"$@\"");
            words.splice(0..0, ["sh", "-c", &script, "sh"].map(str::to_owned));
        }
        let most = Duration::from_secs(host.caps.command_seconds);
        let meter = is_listed.then(|| Meter::start(&format!("{}: {}", job.check.name(), job.label), job.steps));
        let steps_file = self.exchange().join(STEPS_FILE);
        files::remove(&steps_file);
        let must_stop = || {
            meter.iter().for_each(|meter| meter.set(steps_file.symlink_metadata().map_or(0, |file| file.len())));
            host.may_go_on().is_err()
        };
        let watch = Watch {
            caps: &host.caps,
            timeout: job.timeout.map_or(most, |timeout| timeout.min(most)),
            folder: &self.folder,
            merges_output: job.merges_output,
            must_stop: &must_stop,
        };
        let started = host.started.elapsed();
        let finished = watch.run(host.sandbox.command(&view, &words));
        files::remove(&own);
        let finished = finished.explain("start a command", "Check this machine's limits on processes and files.")?;
        *self.cpu_seconds.lock().unwrap_or_else(PoisonError::into_inner) += finished.cpu_seconds;
        host.charge(job.check, finished.cpu_seconds);
        if is_listed {
            tracing::debug!("{}\n{}", job.command_line(), finished.output());
            host.record(self.record(job, started, &finished));
        }
        host.may_go_on()?;
        if let Some(complaint) = finished.stderr.strip_prefix("bwrap: ").filter(|_| is_listed && !finished.succeeded())
        {
            let complaint = complaint.lines().next().unwrap_or_default();
            return Err(Error::new(format!("the sandbox did not start: {complaint}"), "Try `patchgate doctor`."));
        }
        Ok(finished)
    }

    fn record(&self, job: &Job, started: Duration, finished: &Finished) -> CommandRecord {
        let (exit_code, stopped) = match finished.exit {
            Exit::Code(code) => (Some(code), None),
            Exit::Stopped(cap) => (None, Some(cap.key().to_owned())),
        };
        CommandRecord {
            check: job.check,
            label: job.label.clone(),
            tree: self.name.clone(),
            command: job.command_line(),
            folder: job.folder.clone(),
            env: job.env.clone(),
            started_ms: started.as_millis() as u64,
            duration_ms: finished.elapsed.as_millis() as u64,
            exit_code,
            stopped,
        }
    }

    pub(in crate::evidence) fn kept_home(&self) -> PathBuf {
        self.folder.join("home")
    }
}
