//! A temporary tree, and running commands in it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::files;
use super::layout::Layout;
use crate::change::path::{ancestors, on_disk, spelled};
use crate::config::run::{Caps, RunPolicy};
use crate::error::{Error, Explain, Result};
use crate::evidence::machine::host::{Environment, HOME, Host};
use crate::evidence::sandbox::{Exit, Finished, Job, Mount, View, Watch};
use crate::model::run::CommandRecord;

/// Where commands find the exchange folder in the sandbox.
const EXCHANGE: &str = "/run/patchgate";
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
        files::write(&self.root, on_disk(path), content.as_ref())
            .explain(format!("write {path} to a temporary tree"), SPACE)
    }

    /// Writes a file of code that has already run here.
    pub fn replace_source(&self, path: &str, text: &str) -> Result<()> {
        // Python would take a file of the same size, written in the same second, for the one that it has compiled.
        self.remove(&crate::change::path::join(crate::change::path::folder(path), "__pycache__"));
        self.write(path, text)
    }

    pub fn remove(&self, path: &str) {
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
        let is_listed = !job.is_unlisted && self.purpose != Purpose::Hidden;
        if is_listed {
            tracing::info!("{}: {} ({})", job.check.name(), job.label, self.name);
        }
        let own = tempfile::tempdir_in(&self.folder).explain("create a temporary folder", SPACE)?.keep();
        let view = self.view(job, &own).explain("prepare the sandbox", "Remove the link, or free some space.")?;
        let mut words = job.words.clone();
        if let Some(services) = host.policy.services.as_ref().filter(|_| job.needs_services) {
            let script =
                format!("{{ {services}\n}} >&2 || {{ echo 'run.services failed' >&2; exit 127; }}; exec \"$@\"");
            words.splice(0..0, ["sh", "-c", &script, "sh"].map(str::to_owned));
        }
        let most = Duration::from_secs(host.caps.command_seconds);
        let watch = Watch {
            caps: &host.caps,
            timeout: job.timeout.map_or(most, |timeout| timeout.min(most)),
            folder: &self.folder,
            merges_output: job.merges_output,
            must_stop: &|| host.may_go_on().is_err(),
        };
        let started = host.started.elapsed();
        let finished = watch.run(host.sandbox.command(&view, &words));
        files::remove(&own);
        let finished = finished.explain("start a command", "Check this machine's limits on processes and files.")?;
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

    /// `own` holds the command's own home and temporary folders.
    fn view(&self, job: &Job, own: &Path) -> io::Result<View> {
        let host = &self.host;
        let home = if self.purpose == Purpose::Setup { self.kept_home() } else { own.join("home") };
        let temporary = own.join("tmp");
        fs::create_dir_all(&home)?;
        fs::create_dir(&temporary)?;
        let mut view = View {
            mounts: self.mounts(&home, &temporary)?,
            env: host.tools.env.clone(),
            folder: self.inside(&job.folder).into(),
            has_network: match self.purpose {
                Purpose::Ordinary => host.policy.network,
                Purpose::Setup => host.setup_has_network,
                Purpose::Hidden => false,
            },
        };
        view.mounts.extend(job.shown.iter().map(|it| Mount::ReadOnly { from: it.clone(), at: it.clone() }));
        if self.purpose == Purpose::Setup && view.has_network {
            let (variables, certificates) = crate::evidence::machine::mirrors::find();
            view.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
            // The policy's own choices stand.
            view.env.extend(host.tools.env.clone());
            let unseen = certificates
                .into_iter()
                .filter(|it| !it.starts_with("/etc/ssl/certs") && !crate::evidence::sandbox::is_system(it));
            view.mounts.extend(unseen.map(|it| Mount::ReadOnly { from: it.clone(), at: it }));
        }
        let virtualenv = self.virtualenv(&job.folder).map(|(inside, _)| inside);
        let folders = [job.folder.as_str()].into_iter().chain(ancestors(&job.folder));
        let modules = folders.map(|folder| crate::change::path::join(folder, "node_modules"));
        let modules = modules.filter(|path| self.environment.installed.node_modules.contains(path));
        let local = modules.map(|path| Path::new(&self.inside(&path)).join(".bin"));
        let path = virtualenv.iter().map(|prefix| prefix.join("bin")).chain(local).chain(host.tools.path.clone());
        let (home, temporary) = match (host.sandbox.is_enabled(), &self.environment.setup_home) {
            (true, _) => (HOME.into(), "/tmp".into()),
            (false, kept) => (kept.clone().unwrap_or(home), temporary),
        };
        let mut set = |name: &str, value: std::ffi::OsString| view.env.entry(name.into()).or_insert(value).clone();
        set("PATH", std::env::join_paths(path).map_err(io::Error::other)?);
        set("HOME", home.into());
        set("TMPDIR", temporary.into());
        set("RUSTUP_AUTO_INSTALL", "0".into());
        if let Some(prefix) = virtualenv {
            set("VIRTUAL_ENV", prefix.into());
        }
        if !view.has_network {
            for (name, value) in [("CARGO_NET_OFFLINE", "true"), ("UV_NO_SYNC", "1"), ("GOPROXY", "off")] {
                set(name, value.into());
            }
        }
        view.env.extend(job.env.iter().map(|(name, value)| (name.into(), value.into())));
        Ok(view)
    }

    fn mounts(&self, home: &Path, temporary: &Path) -> io::Result<Vec<Mount>> {
        let host = &self.host;
        let writable = |from: &Path, at: &Path| Mount::Writable { from: from.to_owned(), at: at.to_owned() };
        let mut mounts = vec![
            writable(temporary, Path::new("/tmp")),
            writable(home, Path::new(HOME)),
            writable(&self.exchange(), Path::new(EXCHANGE)),
            writable(&self.root, &host.mount_point),
        ];
        mounts.extend(host.tools.shown.iter().map(|it| Mount::ReadOnly { from: it.clone(), at: it.clone() }));
        let reaches_out = |mount: &&Mount| self.purpose == Purpose::Hidden && holds_socket(mount);
        mounts.extend(host.mounts.iter().filter(|mount| !reaches_out(mount)).cloned());
        for (path, from) in &self.lent {
            mounts.push(Mount::ReadOnly { from: from.clone(), at: host.mount_point.join(path) });
        }
        if let Some(kept) = &self.environment.setup_home {
            let is_real = |path: &PathBuf| !path.is_symlink();
            let entries = files::list(kept).into_iter().filter(is_real);
            let split = |it: PathBuf| if it.ends_with(".cache") { files::list(&it) } else { vec![it] };
            for from in entries.flat_map(split).filter(is_real).filter(|it| !it.ends_with("go-build")) {
                mounts
                    .push(Mount::ReadOnly { at: Path::new(HOME).join(from.strip_prefix(kept).unwrap_or(&from)), from });
            }
        }
        // Bubblewrap follows links on the way to a mount point, and an earlier command may have planted one.
        for path in mounts.iter().filter_map(|mount| mount.at().strip_prefix(&host.mount_point).ok()) {
            if host.sandbox.is_enabled() && files::beneath(&self.root, path)?.is_symlink() {
                return Err(io::Error::other(format!("{} has become a link", path.display())));
            }
        }
        Ok(mounts)
    }
}

fn holds_socket(mount: &Mount) -> bool {
    use walkdir::os::unix::FileTypeExt;
    let Mount::ReadOnly { from, .. } = mount else { return false };
    walkdir::WalkDir::new(from).max_depth(2).into_iter().flatten().any(|entry| entry.file_type().is_socket())
}

impl Drop for Workspace {
    fn drop(&mut self) {
        files::remove(&self.folder);
    }
}
