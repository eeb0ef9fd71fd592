//! The driver's end of `runtime/patchgate_forks.py`.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, set_child_subreaper, waitpgid};
use serde_json::{Map, Value, json};

use super::process::{SLOWDOWN, SPARE_CPU, Setting, Slot, Usage, command};
use super::trace::{Section, Trace};
use super::trials::{NO_MUTANT, Suite, Trial};
use super::{Afresh, ForkingTests};

pub struct Forks<'a> {
    runner: &'a ForkingTests,
    server: Child,
    folder: PathBuf,
    /// What collection reached, and the files that it could not import.
    collection: Trace,
    survey: Trace,
    /// The cost of a collection, and the memory of a whole run.
    overhead: Usage,
    /// Whether the suite passes when it is collected anew.
    can_start_afresh: std::sync::OnceLock<bool>,
}

impl<'a> Forks<'a> {
    pub fn survey(runner: &'a ForkingTests, folder: &Path, slot: &Slot) -> io::Result<Self> {
        let mut command = command(&runner.command, &[])?;
        command.envs(slot.environment(Setting::SURVEY)).env("PATCHGATE_SOCKETS", folder);
        let server = command.stdin(Stdio::null()).stdout(Stdio::null()).process_group(0).spawn()?;
        let (collection, survey, overhead, can_start_afresh) = Default::default();
        let folder = folder.to_owned();
        let mut this = Self { runner, server, folder, collection, survey, overhead, can_start_afresh };
        let start = Instant::now();
        while !this.folder.join("collected").exists() {
            if this.server.try_wait()?.is_some() {
                return Err(io::Error::other("the runner ended before it had collected the tests"));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let collecting = start.elapsed().as_secs_f64();
        this.collection = slot.take_trace();
        let mutated: Vec<PathBuf> = runner.mutated.iter().map(std::path::absolute).collect::<io::Result<_>>()?;
        let (survey, usage, _) = this.ask("collected", json!({ "survey": mutated }), slot, Setting::SURVEY, None)?;
        if !survey.done {
            return Err(io::Error::other("the runner ended in the middle of the tests"));
        }
        this.survey = survey;
        this.survey.tests.retain(|test| !test.name.is_empty());
        this.overhead = Usage { cpu: collecting, wall: collecting, memory: usage.memory };
        Ok(this)
    }

    fn ask(
        &self,
        server: &str,
        mut request: Value,
        slot: &Slot,
        setting: Setting,
        usual: Option<Usage>,
    ) -> io::Result<(Trace, Usage, bool)> {
        let environment = slot.environment(setting).map(|(name, value)| (name.to_owned(), Value::from(value)));
        request["environment"] = Value::Object(environment.into_iter().collect());
        // The socket exists an instant before it listens.
        let connect = || UnixStream::connect(self.folder.join(server));
        let retry = |_| {
            std::thread::sleep(Duration::from_millis(500));
            connect()
        };
        let mut stream = BufReader::new(connect().or_else(retry)?);
        let mut line = String::new();
        stream.read_line(&mut line)?;
        let pid = line.trim().parse().ok().filter(|&pid| pid > 1).and_then(Pid::from_raw);
        let pid = pid.ok_or_else(|| io::Error::other("the runner could not fork"))?;
        stream.get_mut().write_all(format!("{request}\n").as_bytes())?;
        let (usage, ran_away) = slot.watch(pid, 0.0, usual, || drop(stream.read_line(&mut line)));
        let _ = kill_process_group(pid, Signal::KILL);
        Ok((slot.take_trace(), usage, ran_away))
    }

    fn start_anew(
        &self,
        request: &Value,
        slot: &Slot,
        setting: Setting,
        usual: Usage,
    ) -> io::Result<(Trace, Usage, bool)> {
        let file = slot.trace.with_extension("request");
        std::fs::write(&file, request.to_string())?;
        let mut command = command(&self.runner.command, &[])?;
        command.env("PATCHGATE_SOCKETS", &self.folder).env("PATCHGATE_REQUEST", file);
        slot.run(&mut command, setting, Some(usual)).map(|ended| (ended.trace, ended.usage, ended.ran_away))
    }

    fn runs_at_import(&self, mutant: usize) -> bool {
        self.collection.tests.iter().chain([&self.collection.start]).any(|part| part.reached.contains(&mutant))
    }

    fn trial(&self, slot: &Slot, tests: &[usize], afresh: bool, setting: Setting) -> io::Result<Trial> {
        let all = self.tests();
        let limit = |&test: &usize| (all[test].name.clone(), Value::from(all[test].cpu * SLOWDOWN + SPARE_CPU));
        let mut request = json!({ "tests": tests.iter().map(limit).collect::<Map<_, _>>() });
        let mut usual = Usage { memory: self.overhead.memory, ..Usage::default() };
        if afresh {
            let known: BTreeSet<&str> = all.iter().chain(&self.collection.tests).map(|it| it.name.as_str()).collect();
            request["others_but"] = json!(known);
            usual = self.overhead;
        }
        for &test in tests {
            (usual.cpu, usual.wall) = (usual.cpu + all[test].cpu, usual.wall + all[test].wall);
        }
        let (trace, _, ran_away) = match afresh.then_some(self.runner.afresh) {
            None => self.ask("collected", request, slot, setting, Some(usual))?,
            Some(Afresh::ByFork) => self.ask("fresh", request, slot, setting, Some(usual))?,
            Some(Afresh::ByCommand) => self.start_anew(&request, slot, setting, usual)?,
        };
        let last = trace.tests.last();
        let culprit = last.and_then(|last| tests.iter().copied().find(|&test| all[test].name == last.name));
        Ok(match last {
            _ if trace.done => Trial::Passed,
            _ if trace.hung || ran_away => Trial::Hung(culprit),
            // Its timer ended it in the middle of a test.
            Some(last) if !last.failed => Trial::Hung(culprit),
            _ => Trial::Failed(culprit),
        })
    }
}

impl Suite for Forks<'_> {
    fn tests(&self) -> &[Section] {
        &self.survey.tests
    }

    fn run(&self, slot: &Slot, tests: &[usize], about: usize, setting: Setting) -> io::Result<Trial> {
        let afresh = self.runs_at_import(about) && (setting.mutant != NO_MUTANT || setting.hit_limit == 0);
        if afresh {
            let plain = Setting { mutant: NO_MUTANT, ..Setting::SURVEY };
            if self.can_start_afresh.get().is_none() {
                let passes = self.trial(slot, &[], true, plain).is_ok_and(|trial| trial == Trial::Passed);
                slot.go_on()?;
                self.can_start_afresh.get_or_init(|| passes);
            }
            if self.can_start_afresh.get() == Some(&false) {
                return Err(io::Error::other("the runner could not collect the tests a second time"));
            }
        }
        // Hits at import are not part of any test's count.
        let hit_limit = setting.hit_limit.saturating_mul(if afresh { 50 } else { 1 });
        self.trial(slot, tests, afresh, Setting { hit_limit, ..setting })
    }

    fn spare_hits(&self) -> u64 {
        100_000
    }

    fn outlives_its_test(&self, mutant: usize) -> bool {
        self.survey.shared.contains(&mutant) || self.runs_at_import(mutant)
    }

    fn doubt(&self) -> Option<String> {
        self.survey.doubt.clone()
    }
}

impl Drop for Forks<'_> {
    fn drop(&mut self) {
        // The second server is the first one's child. Adopting it lets us wait for both.
        let group = Pid::from_child(&self.server);
        let _ = set_child_subreaper(Some(getpid()));
        let _ = kill_process_group(group, Signal::KILL);
        while waitpgid(group, WaitOptions::empty()).is_ok() {}
    }
}
