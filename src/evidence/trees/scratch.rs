//! The folder that holds a session's temporary trees, and that goes when the session does.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::files;
use crate::error::{Explain, Result};

const PREFIX: &str = "patchgate-run-";
const LOCK: &str = "lock";

pub struct Scratch {
    pub path: PathBuf,
    holds_signals: bool,
    /// Held for as long as this process lives, which tells a sweep that the folder is in use.
    _lock: File,
}

/// While any scratch folder exists, a signal is noted, and takes effect when the last one is gone.
struct Signals {
    holders: AtomicUsize,
    is_idle: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { holders: 0.into(), is_idle: Arc::new(true.into()), received: Arc::default() };
    for signal in [SIGINT, SIGTERM].into_iter().chain(heeds_hang_up().then_some(SIGHUP)) {
        // If a handler cannot be set, the next start sweeps what the signal leaves.
        let _ = signal_hook::flag::register_conditional_default(signal, Arc::clone(&signals.is_idle));
        let _ = signal_hook::flag::register_usize(signal, Arc::clone(&signals.received), signal as usize);
    }
    signals
});

/// `nohup` starts a program with the signal ignored, and a handler would undo that. Only Linux tells.
fn heeds_hang_up() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) == 0)
}

impl Scratch {
    pub fn create(holds_signals: bool) -> Result<Self> {
        let parent = std::env::temp_dir();
        sweep(&parent);
        let create = || -> std::io::Result<(PathBuf, File)> {
            let private = fs::Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&parent)?;
            // It gets its name only once it is held, so that a sweep never finds it free.
            let unnamed = folder.path().join("new");
            let lock = File::create(&unnamed)?;
            lock.lock()?;
            fs::rename(unnamed, folder.path().join(LOCK))?;
            Ok((folder.keep().canonicalize()?, lock))
        };
        let failed_to = format!("create a folder in {}", parent.display());
        let (path, lock) = create().explain(failed_to, "Free some space, or set TMPDIR.")?;
        if holds_signals {
            SIGNALS.holders.fetch_add(1, SeqCst);
            SIGNALS.is_idle.store(false, SeqCst);
        }
        Ok(Self { path, holds_signals, _lock: lock })
    }

    pub fn is_interrupted(&self) -> bool {
        self.holds_signals && SIGNALS.received.load(SeqCst) != 0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        files::remove(&self.path);
        if self.holds_signals && SIGNALS.holders.fetch_sub(1, SeqCst) == 1 {
            SIGNALS.is_idle.store(true, SeqCst);
            if let signal @ 1.. = SIGNALS.received.load(SeqCst) {
                let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}

/// Removes what killed runs of this user left behind.
fn sweep(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let is_ours = entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw());
        if is_ours && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            files::remove(&entry.path());
        }
    }
}
