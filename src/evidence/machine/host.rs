//! What all temporary trees of a session share: the sandbox, the tools, the clock and the list of commands.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::own_builds::OwnBuilds;
use super::toolchain::Toolchain;
use super::{gradle, rustup};
use crate::checks::Context;
use crate::config::run::{Caps, RunPolicy, SandboxMode};
use crate::error::{Error, Explain, Result};
use crate::evidence::sandbox::{Mount, Sandbox, is_system};
use crate::evidence::trees::files;
use crate::evidence::trees::installed::{Installed, managed_virtualenv};
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::scratch::Scratch;
use crate::model::Check;
use crate::model::run::{CommandRecord, Isolation};
use crate::request::run::{Allowance, Cancel};

/// The home folder that commands see in the sandbox.
pub const HOME: &str = "/home/patchgate";
/// Where the tree of a bare repository is mounted.
const WITHOUT_CHECKOUT: &str = "/workspace";

pub struct Host {
    pub sandbox: Sandbox,
    pub scratch: Scratch,
    pub caps: Caps,
    pub policy: RunPolicy,
    /// The checkout's own path, so that editable installs and absolute links lead into the temporary tree.
    pub mount_point: PathBuf,
    pub tools: Toolchain,
    /// Mounts that every command gets, besides the tools.
    pub mounts: Vec<Mount>,
    pub setup_has_network: bool,
    /// A project pins one that is not installed.
    pub lacks_rust_toolchain: bool,
    pub started: Instant,
    /// Virtualenvs outside the checkout, by the folder of the project that each serves.
    outside_virtualenvs: BTreeMap<String, PathBuf>,
    cancel: Cancel,
    commands: Mutex<Vec<CommandRecord>>,
    cpu_seconds: Mutex<BTreeMap<Check, f64>>,
    own_builds: Mutex<OwnBuilds>,
    compiled_packages: Mutex<CompiledPackages>,
}

/// For each virtualenv as commands see it, the copies with bytecode that stand in for its packages.
pub type CompiledPackages = BTreeMap<PathBuf, Vec<Mount>>;

/// The dependencies that the trees are lent.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub installed: Installed,
    /// The home folder that the set-up command filled.
    pub setup_home: Option<PathBuf>,
}

impl Host {
    pub fn start(context: &Context<'_>, head: &Layout<'_>) -> Result<(Self, Environment)> {
        let (options, mut policy) = (&context.request.run, context.policy.run.clone());
        if let Some(allowance) = &options.allowance {
            refuse_excess(&policy, allowance)?;
            policy.limits = policy.limits.within(allowance.caps);
        }
        let mode = options.allowance.as_ref().map(|_| SandboxMode::Required).or(options.sandbox);
        let sandbox = Sandbox::find(mode.unwrap_or(policy.sandbox))?;
        let scratch = Scratch::create(options.cancel.is_none())?;
        let repo = &context.change.repo;
        let checkout = repo.workdir().and_then(|folder| folder.canonicalize().ok());
        let tracked = if checkout.is_some() { repo.tracked_paths()? } else { BTreeSet::new() };
        let is_untracked = |path: &str| {
            let folder = format!("{path}/");
            let holds_tracked = tracked.range(folder.clone()..).next().is_some_and(|it| it.starts_with(&folder));
            !path.is_empty() && !head.occupies(path) && !tracked.contains(path) && !holds_tracked
        };
        let is_trusted = |path: &Path| match checkout.as_ref().and_then(|it| path.strip_prefix(it).ok()) {
            Some(relative) => is_untracked(&relative.to_string_lossy()),
            None => true,
        };
        let mut tools = Toolchain::find(&is_trusted);
        let mut environment = Environment::default();
        let mut outside_virtualenvs = BTreeMap::new();
        if policy.setup.is_none() {
            tools.show_downloads();
            if let Some(checkout) = &checkout {
                environment.installed = Installed::find(checkout, head, &policy.reuse, &is_untracked);
                outside_virtualenvs = find_outside_virtualenvs(checkout, head);
            }
            let inside = environment.installed.virtualenvs.values().map(|it| environment.installed.source.join(it));
            for prefix in inside.chain(outside_virtualenvs.values().cloned()) {
                tools.show_program(&prefix.join("bin/python"));
            }
        }
        // What is in the checkout is lent tree by tree, and only if the pull request cannot have written it.
        tools.shown.retain(|path| is_trusted(path));
        tools.env.extend(policy.pass_env.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        tools.env.extend(policy.env.iter().map(|(name, value)| (OsString::from(name), OsString::from(value))));

        let mut mounts = Vec::new();
        for path in policy.mounts.iter().filter(|path| path.is_absolute() && path.exists()) {
            mounts.push(Mount::ReadOnly { from: path.clone(), at: path.clone() });
        }
        if let (Some(settings), Some(home), None) = (tools.cargo_settings(), tools.cargo_home(), &policy.setup) {
            files::write(&scratch.path, "cargo.toml", settings.as_bytes())
                .explain("write to the temporary folder", "Free some space, or set TMPDIR.")?;
            mounts.push(Mount::ReadOnly { from: scratch.path.join("cargo.toml"), at: home.join("config.toml") });
        }
        if let Some(home) = dirs::home_dir().filter(|_| policy.setup.is_none()) {
            mounts.extend(gradle::mounts(&home));
        }
        files::write(&scratch.path, "passwd", accounts().as_bytes())
            .explain("write to the temporary folder", "Free some space, or set TMPDIR.")?;
        mounts.push(Mount::ReadOnly { from: scratch.path.join("passwd"), at: "/etc/passwd".into() });
        let mount_point = checkout.unwrap_or_else(|| WITHOUT_CHECKOUT.into());
        let private = [Some(&*scratch.path), Some(repo.commondir()), options.holdout.as_deref()];
        for folder in private.into_iter().flatten().filter_map(|folder| folder.canonicalize().ok()) {
            let is_shown = tools.shown.iter().chain(&policy.mounts).any(|shown| folder.starts_with(shown));
            if (is_shown || is_system(&folder)) && !folder.starts_with(&mount_point) {
                mounts.push(Mount::Empty { at: folder });
            }
        }
        let host = Self {
            sandbox,
            scratch,
            caps: policy.limits,
            policy,
            mount_point,
            lacks_rust_toolchain: rustup::lacks_any(&tools, head),
            tools,
            mounts,
            setup_has_network: options.allowance.as_ref().is_none_or(|allowance| allowance.setup_network),
            started: Instant::now(),
            outside_virtualenvs,
            cancel: options.cancel.clone().unwrap_or_default(),
            commands: Mutex::default(),
            cpu_seconds: Mutex::default(),
            own_builds: Mutex::default(),
            compiled_packages: Mutex::default(),
        };
        Ok((host, environment))
    }

    pub fn outside_virtualenv(&self, folder: &str) -> Option<&PathBuf> {
        [folder]
            .into_iter()
            .chain(crate::change::path::ancestors(folder))
            .find_map(|it| self.outside_virtualenvs.get(it))
    }

    pub fn own_builds(&self) -> MutexGuard<'_, OwnBuilds> {
        self.own_builds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn compiled_packages(&self) -> MutexGuard<'_, CompiledPackages> {
        self.compiled_packages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_secs(self.caps.budget_seconds).saturating_sub(self.started.elapsed())
    }

    /// Fails once the run is cancelled or its time budget is spent.
    pub fn may_go_on(&self) -> Result<()> {
        if self.cancel.is_cancelled() || self.scratch.is_interrupted() {
            Err(Error::new("the run was cancelled", "Run the gate again."))
        } else if self.time_left().is_zero() {
            Err(Error::new(
                format!("the time budget of {} s is spent", self.caps.budget_seconds),
                "Raise `run.limits.budget-seconds`, or pass your CI's report with `--results`.",
            ))
        } else {
            Ok(())
        }
    }

    pub fn record(&self, command: CommandRecord) {
        self.commands.lock().unwrap_or_else(PoisonError::into_inner).push(command);
    }

    pub fn charge(&self, check: Check, cpu_seconds: f64) {
        *self.cpu_seconds.lock().unwrap_or_else(PoisonError::into_inner).entry(check).or_default() += cpu_seconds;
    }

    pub fn cpu_seconds_of(&self, check: Check) -> f64 {
        self.cpu_seconds.lock().unwrap_or_else(PoisonError::into_inner).get(&check).copied().unwrap_or_default()
    }

    pub fn commands(&self) -> Vec<CommandRecord> {
        let mut commands = self.commands.lock().unwrap_or_else(PoisonError::into_inner).clone();
        commands.sort_by_key(|command| command.started_ms);
        commands
    }

    pub fn isolation(&self) -> Isolation {
        match &self.sandbox {
            Sandbox::Bubblewrap(_) => {
                Isolation { enabled: true, detail: "bubblewrap".to_owned(), network: self.policy.network }
            }
            Sandbox::Absent(why) => Isolation { enabled: false, detail: why.clone(), network: true },
        }
    }
}

/// The password file, with the sandbox's home folder for our own account. The JVM looks there, and not at `HOME`.
fn accounts() -> String {
    let (user, group) = (rustix::process::getuid().as_raw().to_string(), rustix::process::getgid().as_raw());
    let all = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let (ours, others): (Vec<&str>, Vec<&str>) = all.lines().partition(|line| line.split(':').nth(2) == Some(&user));
    let name = ours.first().and_then(|line| line.split(':').next()).unwrap_or("patchgate");
    format!("{name}:x:{user}:{group}::{HOME}:/bin/sh\n{}\n", others.join("\n"))
}

fn find_outside_virtualenvs(checkout: &Path, head: &Layout<'_>) -> BTreeMap<String, PathBuf> {
    let projects =
        head.paths().filter_map(|path| path.strip_suffix("pyproject.toml")).map(|it| it.trim_end_matches('/'));
    let mut found: BTreeMap<String, PathBuf> =
        projects.filter_map(|it| Some((it.to_owned(), managed_virtualenv(&checkout.join(it))?))).collect();
    let named = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    if let Some(prefix) = named.into_iter().find(|it| it.is_absolute() && !it.starts_with(checkout) && it.is_dir()) {
        found.insert(String::new(), prefix);
    }
    found
}

fn refuse_excess(policy: &RunPolicy, allowance: &Allowance) -> Result<()> {
    let is_allowed = |mount: &&PathBuf| {
        mount.canonicalize().is_ok_and(|real| allowance.mounts.iter().any(|allowed| real.starts_with(allowed)))
    };
    let excess = if policy.network && !allowance.test_network {
        "the network for its tests (`run.network`)".to_owned()
    } else if let Some(name) = policy.pass_env.iter().find(|name| !allowance.variables.contains(name)) {
        format!("the variable {name} (`run.pass-env`)")
    } else if let Some(mount) = policy.mounts.iter().find(|mount| !is_allowed(mount)) {
        format!("the path {} (`run.mounts`)", mount.display())
    } else {
        return Ok(());
    };
    Err(Error::new(
        format!("the policy asks for {excess}, which this gate's operator does not allow"),
        "Take it out of the policy, or ask the operator to allow it.",
    ))
}
