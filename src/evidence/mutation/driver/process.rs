//! One trial's process: its settings, its limits and its end.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::allowance::Allowance;
use super::trace::{Section, Trace};

const POLL: Duration = Duration::from_millis(20);
/// What a mutant may use beyond a multiple of what the original did.
pub const SPARE_CPU: f64 = 0.5;
const SPARE_WALL: f64 = 3.0;
const SPARE_MEMORY: u64 = 512 << 20;
pub const SLOWDOWN: f64 = 5.0;

/// One worker's own files.
pub struct Slot {
    pub index: usize,
    pub trace: PathBuf,
    temporary: PathBuf,
    allowance: Arc<Allowance>,
    /// Whether the allowance limits the mutant in hand.
    is_limited: AtomicBool,
}

/// Which mutant is on. Number 0 records reach instead.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    pub mutant: usize,
    pub hit_limit: u64,
}

impl Setting {
    pub const SURVEY: Self = Self { mutant: 0, hit_limit: u32::MAX as u64 };
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub cpu: f64,
    pub wall: f64,
    pub memory: u64,
}

pub struct Ended {
    pub succeeded: bool,
    /// It was stopped for its use of time or memory.
    pub ran_away: bool,
    pub usage: Usage,
    pub trace: Trace,
}

impl Ended {
    /// The whole process as one test.
    pub fn section(&self, name: String) -> Section {
        let Usage { cpu, wall, .. } = self.usage;
        Section { name, cpu, wall, failed: !self.succeeded, ..self.trace.start.clone() }
    }
}

impl Slot {
    pub fn new(folder: &Path, index: usize, allowance: Arc<Allowance>) -> io::Result<Self> {
        let temporary = std::env::temp_dir().join(format!("trial-{}-{index}", std::process::id()));
        std::fs::create_dir_all(&temporary)?;
        Ok(Self {
            index,
            trace: folder.join(format!("trace-{index}")),
            temporary,
            allowance,
            is_limited: AtomicBool::new(false),
        })
    }

    pub fn set_limited(&self, is_limited: bool) {
        self.is_limited.store(is_limited, Ordering::Relaxed);
    }

    /// Once this holds, a failure says nothing, since it may be that of a trial which was stopped.
    pub fn must_stop(&self) -> bool {
        self.is_limited.load(Ordering::Relaxed) && self.allowance.is_spent()
    }

    pub fn go_on(&self) -> io::Result<()> {
        if self.must_stop() { Err(io::Error::other("the allowance is spent")) } else { Ok(()) }
    }

    pub fn environment(&self, setting: Setting) -> [(&'static str, String); 4] {
        [
            ("PATCHGATE_MUTANT", setting.mutant.to_string()),
            ("PATCHGATE_HITS", setting.hit_limit.to_string()),
            ("PATCHGATE_TRACE", self.trace.display().to_string()),
            ("TMPDIR", self.temporary.display().to_string()),
        ]
    }

    pub fn take_trace(&self) -> Trace {
        let bytes = std::fs::read(&self.trace).unwrap_or_default();
        let _ = std::fs::remove_file(&self.trace);
        Trace::parse(&String::from_utf8_lossy(&bytes))
    }

    /// Without `usual`, only the sandbox limits it.
    pub fn run(&self, command: &mut Command, setting: Setting, usual: Option<Usage>) -> io::Result<Ended> {
        command.envs(self.environment(setting)).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.process_group(0).spawn()?;
        let pid = Pid::from_child(&child);
        // Left unreaped, so that its times can be read and its number is not given to another process.
        let wait = || _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        let (usage, ran_away) = self.watch(pid, 0.0, usual, wait);
        let _ = kill_process_group(pid, Signal::KILL);
        Ok(Ended { succeeded: child.wait()?.success(), ran_away, usage, trace: self.take_trace() })
    }

    /// Waits for the leader of a process group, and stops the group if it uses far more than `usual`, or `must_stop`.
    /// `earlier_cpu` is what it had used before this trial.
    pub fn watch(&self, pid: Pid, earlier_cpu: f64, usual: Option<Usage>, wait: impl FnOnce()) -> (Usage, bool) {
        let start = Instant::now();
        let (ended, has_ended) = mpsc::channel::<()>();
        let watchdog = move || {
            let (mut peak, mut last_busy) = (Usage::default(), 0.0);
            while has_ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                let (mut now, wall) = (usage_of(pid), start.elapsed().as_secs_f64());
                now.cpu -= earlier_cpu;
                last_busy = if now.cpu > peak.cpu { wall } else { last_busy };
                peak = Usage { cpu: now.cpu.max(peak.cpu), wall, memory: now.memory.max(peak.memory) };
                if self.must_stop() || usual.is_some_and(|usual| runs_away(peak, usual, wall - last_busy)) {
                    let _ = kill_process_group(pid, Signal::KILL);
                    return (peak, true);
                }
            }
            (peak, false)
        };
        let (peak, ran_away) = std::thread::scope(|scope| {
            let watchdog = scope.spawn(watchdog);
            wait();
            drop(ended);
            watchdog.join().unwrap_or_default()
        });
        let cpu = (usage_of(pid).cpu - earlier_cpu).max(peak.cpu);
        let usage = Usage { cpu, wall: start.elapsed().as_secs_f64(), ..peak };
        tracing::debug!("process: {cpu:.2} s");
        (usage, ran_away)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.temporary);
    }
}

pub fn command(start: &[String], more: &[String]) -> io::Result<Command> {
    let (program, arguments) = start.split_first().ok_or_else(|| io::Error::other("no command"))?;
    let mut command = Command::new(program);
    command.args(arguments).args(more);
    Ok(command)
}

/// Time on the clock counts only once the process has gone idle, so that a busy machine changes no answer.
fn runs_away(used: Usage, usual: Usage, idle: f64) -> bool {
    let patience = usual.wall * SLOWDOWN + SPARE_WALL;
    used.cpu > usual.cpu * SLOWDOWN + SPARE_CPU
        || used.memory > usual.memory * 4 + SPARE_MEMORY
        || (used.wall > patience && idle > SPARE_WALL / 2.0)
        || used.wall > patience * 10.0
}

/// The processor time and the resident memory of a process and its descendants.
pub fn usage_of(root: Pid) -> Usage {
    let (mut usage, mut pending) = (Usage::default(), vec![root.as_raw_nonzero().to_string()]);
    while let Some(pid) = pending.pop() {
        let read = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let stat = read("stat");
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let fields: Vec<u64> = after_name.split_whitespace().map(|field| field.parse().unwrap_or(0)).collect();
        usage.cpu +=
            fields.iter().skip(11).take(4).sum::<u64>() as f64 / rustix::param::clock_ticks_per_second() as f64;
        usage.memory += fields.get(21).unwrap_or(&0) * rustix::param::page_size() as u64;
        pending.extend(read(&format!("task/{pid}/children")).split_whitespace().map(str::to_owned));
    }
    usage
}
