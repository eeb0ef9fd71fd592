//! Stands between the gate and a command that runs without the sandbox, so that nothing of it outlives the gate.
//!
//! The gate holds the warden's input, which closes however the gate ends. On Linux the warden also adopts each process
//! that loses its parent, and so finds those that have left their group.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::usage::Family;

/// The first argument that makes the binary a warden. It is no part of the public interface.
pub const FLAG: &str = "--as-warden";
/// A process of another user cannot be killed, and is waited for no longer than this.
pub const PATIENCE: Duration = Duration::from_secs(2);
const NOT_STARTED: u8 = 127;

/// The command's words go after these.
pub fn command() -> Command {
    // The same program even after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() };
    let mut command = Command::new(program.unwrap_or_else(|_| "patchgate".into()));
    command.arg(FLAG).stdin(Stdio::piped());
    command
}

/// Runs the command, and gives its exit code once all that it started is gone.
pub fn main(words: impl Iterator<Item = OsString>) -> ExitCode {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
    // A signal to every process of a job must not take the warden before the gate.
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register(signal, std::sync::Arc::default());
    }
    // `env` gives a missing program the status 127.
    let started = Command::new("/usr/bin/env").args(words).stdin(Stdio::null()).process_group(0).spawn();
    let Ok(leader) = started.map(|child| Pid::from_child(&child)) else { return NOT_STARTED.into() };
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        let _ = kill_process(leader, Signal::KILL);
    });
    let code = exit_code_of(leader);
    let _ = kill_process_group(leader, Signal::KILL);
    end_descendants();
    code.into()
}

fn exit_code_of(leader: Pid) -> u8 {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == leader => {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                return code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX);
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return NOT_STARTED,
        }
    }
}

fn end_descendants() {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        match wait(WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return,
            Ok(Some(_)) => {}
            _ => {
                let mut family = Family::of(std::process::id());
                family.refresh();
                for member in family.pids().filter(|&member| member != getpid()) {
                    let _ = kill_process(member, Signal::KILL);
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}
