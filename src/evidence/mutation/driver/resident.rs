//! The driver's end of `runtime/resident.cjs`: a JavaScript runner that stays loaded between trials.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::process::{Ended, Setting, Slot, Usage, usage_of};
use super::trials::NO_MUTANT;

/// Which tests a trial runs.
#[derive(Default)]
pub struct Choice<'a> {
    /// None stands for the whole suite.
    pub files: &'a [String],
    pub pattern: Option<&'a str>,
    /// The tests that are most likely to fail.
    pub names: Vec<&'a str>,
}

pub struct Resident {
    process: Child,
    stream: BufReader<UnixStream>,
    /// A process's environment is fixed, so its switches read their setting from here.
    setting: PathBuf,
    pub trials: usize,
    has_answered: bool,
    /// The lists of files that have passed here without a mutant, and what that took.
    pub proven: BTreeMap<Vec<String>, Usage>,
}

pub const OFF: Setting = Setting { mutant: NO_MUTANT, ..Setting::SURVEY };

fn written(setting: Setting) -> String {
    format!("{} {}", setting.mutant, setting.hit_limit)
}

impl Resident {
    pub fn start(mut command: Command, slot: &Slot) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let setting = slot.trace.with_extension("setting");
        std::fs::write(&setting, written(OFF))?;
        command.envs(slot.environment(OFF)).env("PATCHGATE_SETTING", &setting).process_group(0);
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self {
            process,
            stream: BufReader::new(ours),
            setting,
            trials: 0,
            has_answered: false,
            proven: BTreeMap::new(),
        })
    }

    pub fn is_alive(&self) -> bool {
        self.has_answered
    }

    /// `None` if only a process of its own can tell.
    pub fn run(&mut self, slot: &Slot, choice: &Choice<'_>, setting: Setting, usual: Usage) -> Option<Ended> {
        self.trials += 1;
        std::fs::write(&self.setting, written(setting)).ok()?;
        let Choice { files, pattern, names } = choice;
        let (on, off) = (written(setting), written(OFF));
        let request = json!({ "files": files, "pattern": pattern, "names": names, "on": on, "off": off });
        self.stream.get_mut().write_all(format!("{request}\n").as_bytes()).ok()?;
        let mut answer = String::new();
        let pid = Pid::from_child(&self.process);
        let (usage, ran_away) =
            slot.watch(pid, usage_of(pid).cpu, Some(usual), || drop(self.stream.read_line(&mut answer)));
        let trace = slot.take_trace();
        self.has_answered = !ran_away && matches!(answer.trim(), "passed" | "failed");
        // A pass counts only if the mutant ran, which a module left over from an earlier trial would prevent.
        let succeeded = answer == "passed\n" && !trace.hung && (trace.was_active || setting.mutant == NO_MUTANT);
        (succeeded || answer == "failed\n" || ran_away || trace.hung).then_some(Ended {
            succeeded,
            ran_away,
            usage,
            trace,
        })
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}
