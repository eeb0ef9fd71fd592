//! Test binaries of Rust and Go, with one process for each test.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::process::{Setting, Slot, Usage};
use super::trace::Section;
use super::trials::{Suite, Trial, in_parallel};
use super::{Harness, Recording};

pub struct Binaries {
    harness: Harness,
    recordings: Vec<Recording>,
    launches: Vec<Launch>,
    tests: Vec<Section>,
}

#[derive(Clone)]
struct Launch {
    binary: usize,
    /// Absent for the whole binary.
    test: Option<String>,
    usage: Usage,
    /// A `should_panic` doctest passes by failing.
    succeeds: bool,
}

impl Binaries {
    pub fn survey(folder: &Path, harness: Harness, slots: &[Slot]) -> io::Result<Self> {
        let mut recordings: Vec<Recording> = Vec::new();
        for entry in std::fs::read_dir(folder).into_iter().flatten() {
            recordings.push(serde_json::from_slice(&std::fs::read(entry?.path().join("recording.json"))?)?);
        }
        recordings.sort_by(|a, b| (&a.folder, &a.name).cmp(&(&b.folder, &b.name)));
        let mut this = Self { harness, recordings, launches: Vec::new(), tests: Vec::new() };
        let mut binaries: Vec<usize> = (0..this.recordings.len()).collect();
        if harness == Harness::Go && binaries.len() > 1 {
            // Most packages never come near the change.
            let whole = this.measure(slots, binaries.iter().map(|&binary| (binary, None)).collect())?;
            let (near, far): (Vec<_>, Vec<_>) = whole.into_iter().partition(|(_, test)| !test.reached.is_empty());
            binaries = near.iter().map(|(launch, _)| launch.binary).collect();
            this.keep(far);
        }
        let listed = in_parallel(slots, &binaries, |_, &binary| Ok(this.list(binary)))?;
        let each = this.measure(slots, listed.into_iter().flatten().collect())?;
        // A test that fails alone may need its neighbours.
        let failing = each.iter().filter(|(launch, test)| test.failed && launch.test.is_some());
        let mut together: Vec<_> = failing.map(|(launch, _)| (launch.binary, None)).collect();
        together.dedup();
        let mut whole = this.measure(slots, together)?;
        whole.retain(|(_, test)| !test.failed);
        let is_covered = |binary| whole.iter().any(|(launch, _)| launch.binary == binary);
        this.keep(each.into_iter().filter(|(launch, test)| !test.failed || !is_covered(launch.binary)).collect());
        this.keep(whole);
        Ok(this)
    }

    fn keep(&mut self, measured: Vec<(Launch, Section)>) {
        for (launch, test) in measured {
            self.launches.push(launch);
            self.tests.push(test);
        }
    }

    fn measure(&self, slots: &[Slot], wanted: Vec<(usize, Option<String>)>) -> io::Result<Vec<(Launch, Section)>> {
        in_parallel(slots, &wanted, |slot, (binary, test)| {
            let ended = slot.run(&mut self.command(*binary, test.as_deref()), Setting::SURVEY, None)?;
            let is_doctest = self.harness == Harness::Doctest;
            let whole = if is_doctest { "a doctest" } else { &self.recordings[*binary].name };
            let mut section = ended.section(test.as_deref().unwrap_or(whole).to_owned());
            section.failed &= !is_doctest;
            let succeeds = ended.succeeded || !is_doctest;
            Ok((Launch { binary: *binary, test: test.clone(), usage: ended.usage, succeeds }, section))
        })
    }

    /// The binary's tests, or the whole binary if it has a harness of its own.
    fn list(&self, binary: usize) -> Vec<(usize, Option<String>)> {
        let mut command = self.command(binary, None);
        let chosen = self.recordings[binary].arguments.iter().find_map(|it| it.strip_prefix("-test.run="));
        match self.harness {
            Harness::Doctest => return vec![(binary, None)],
            Harness::Libtest => command.arg("--list"),
            Harness::Go if chosen.is_some() => return vec![(binary, None)],
            Harness::Go => command.arg("-test.list=^(Test|Example|Fuzz)"),
        };
        let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success());
        let text = output.as_ref().map(|output| String::from_utf8_lossy(&output.stdout)).unwrap_or_default();
        let names: Vec<&str> = match self.harness {
            Harness::Go if output.is_some() => text.lines().filter(|line| !line.contains([' ', '\t'])).collect(),
            _ if text.trim_end().ends_with(" benchmarks") || text.trim_end().ends_with(" benchmark") => {
                text.lines().filter_map(|line| line.strip_suffix(": test")).collect()
            }
            _ => return vec![(binary, None)],
        };
        names.into_iter().map(|name| (binary, Some(name.to_owned()))).collect()
    }

    fn command(&self, binary: usize, test: Option<&str>) -> Command {
        let Recording { program, arguments, folder, environment, .. } = &self.recordings[binary];
        let mut command = Command::new(program);
        command.current_dir(folder).envs(environment).env("RUST_BACKTRACE", "0");
        let arguments = arguments.iter().filter(|it| !it.starts_with("-test.testlogfile"));
        match (test, self.harness) {
            (None, _) => command.args(arguments),
            (Some(test), Harness::Go) => {
                command.args(arguments).args(["-test.failfast", &format!("-test.run=^{test}$")])
            }
            (Some(test), _) => command.args(arguments.filter(|it| it.ends_with("-ignored"))).args(["--exact", test]),
        };
        command
    }
}

impl Suite for Binaries {
    fn tests(&self) -> &[Section] {
        &self.tests
    }

    fn run(&self, slot: &Slot, tests: &[usize], _about: usize, setting: Setting) -> io::Result<Trial> {
        for &test in tests {
            let Launch { binary, test: name, usage, succeeds } = &self.launches[test];
            let ended = slot.run(&mut self.command(*binary, name.as_deref()), setting, Some(*usage))?;
            if ended.ran_away || (ended.trace.hung && !ended.succeeded) {
                return Ok(Trial::Hung(Some(test)));
            } else if ended.succeeded != *succeeds {
                return Ok(Trial::Failed(Some(test)));
            }
        }
        Ok(Trial::Passed)
    }

    fn spare_hits(&self) -> u64 {
        1_000_000
    }
}
