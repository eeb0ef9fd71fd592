//! Starts a command, and stops it and all that it started when it ends or passes a cap.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::output::Collected;
use super::usage::{Family, free_space};
use super::{Exit, Finished, warden};
use crate::config::run::Caps;
use crate::evidence::trees::files::size_of;
use crate::model::results::Cap;

const TICK: Duration = Duration::from_millis(50);
const DISK_TICK: Duration = Duration::from_secs(2);
/// How long output is awaited after the end, in case an unconfined descendant holds a pipe open.
const DRAIN: Duration = Duration::from_secs(2);

pub struct Watch<'a> {
    pub caps: &'a Caps,
    pub timeout: Duration,
    /// Holds all that the command can write.
    pub folder: &'a Path,
    pub merges_output: bool,
    /// Once this holds, the command is stopped as if its time were up.
    pub must_stop: &'a dyn Fn() -> bool,
}

impl Watch<'_> {
    pub fn run(&self, mut command: Command) -> std::io::Result<Finished> {
        let most_output = bytes(self.caps.output_mb);
        let (stdout_reader, stdout_writer) = std::io::pipe()?;
        let (stderr_reader, stderr_writer) = std::io::pipe()?;
        let stderr_writer = if self.merges_output {
            drop(stderr_writer);
            stdout_writer.try_clone()?
        } else {
            stderr_writer
        };
        let (alive, pipes) = mpsc::channel();
        let stdout = Collected::from(stdout_reader, most_output, alive.clone())?;
        let stderr = Collected::from(stderr_reader, most_output, alive)?;
        let started = Instant::now();
        let mut child = command.stdout(stdout_writer).stderr(stderr_writer).process_group(0).spawn()?;
        // The command holds our ends of the pipes, which must close for the readers to finish.
        drop(command);

        let mut family = Family::of(child.id());
        let mut disk = DiskMeter::new(self.folder, bytes(self.caps.disk_mb));
        let printed_too_much = || stdout.size() + stderr.size() > most_output;
        let (mut nap, mut cpu_seconds) = (Duration::from_micros(200), 0.0_f64);
        let exit = loop {
            if pipes.recv_timeout(TICK) == Err(RecvTimeoutError::Disconnected) {
                std::thread::sleep(nap);
                nap = TICK.min(nap * 2);
            }
            match child.try_wait() {
                Ok(None) => {}
                Ok(Some(status)) => break Ok(Exit::Code(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))),
                Err(error) => break Err(error),
            }
            family.refresh();
            cpu_seconds = cpu_seconds.max(family.cpu_seconds());
            let passed = [
                (Cap::Time, started.elapsed() > self.timeout || (self.must_stop)()),
                (Cap::Output, printed_too_much()),
                (Cap::Processes, family.threads() > self.caps.processes),
                (Cap::Memory, family.memory_exceeds(bytes(self.caps.memory_mb))),
                (Cap::Disk, disk.is_over()),
            ];
            if let Some((cap, _)) = passed.into_iter().find(|(_, is_passed)| *is_passed) {
                break Ok(Exit::Stopped(cap));
            }
        };
        let elapsed = started.elapsed();
        end(&mut child, &mut family);
        let _ = pipes.recv_timeout(DRAIN);
        let exit = if printed_too_much() { Exit::Stopped(Cap::Output) } else { exit? };
        Ok(Finished { exit, stdout: stdout.into_text(), stderr: stderr.into_text(), elapsed, cpu_seconds })
    }
}

fn bytes(megabytes: u64) -> u64 {
    megabytes.saturating_mul(1 << 20)
}

/// In the sandbox the kernel ends every descendant, and without one the warden does. The rest is in case it is gone.
fn end(child: &mut Child, family: &mut Family) {
    if child.stdin.take().map(drop).is_some() {
        let began = Instant::now();
        while matches!(child.try_wait(), Ok(None)) && began.elapsed() < warden::PATIENCE * 2 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    if family.pids().next().is_some() {
        family.refresh();
    }
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    for member in family.pids() {
        let _ = kill_process(member, Signal::KILL);
    }
    let _ = child.wait();
}

/// Walking a build folder is slow, so it is done seldom, unless the file system is filling fast.
struct DiskMeter<'a> {
    folder: &'a Path,
    most: u64,
    room: u64,
    free_then: u64,
    due: Instant,
}

impl<'a> DiskMeter<'a> {
    fn new(folder: &'a Path, most: u64) -> Self {
        Self { folder, most, room: most, free_then: free_space(folder), due: Instant::now() + DISK_TICK }
    }

    fn is_over(&mut self) -> bool {
        let (now, free) = (Instant::now(), free_space(self.folder));
        if now < self.due && self.free_then.saturating_sub(free) < self.room {
            return false;
        }
        let size = size_of(self.folder, &|_| true);
        (self.room, self.free_then) = (self.most.saturating_sub(size), free);
        self.due = now + DISK_TICK.max(now.elapsed() * 30);
        size > self.most
    }
}
