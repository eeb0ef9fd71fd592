//! Runners that are given the files which reach a mutant: those of JavaScript.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::CommandTests;
use super::process::{Ended, Setting, Slot, Usage, command};
use super::resident::{Choice, OFF, Resident};
use super::trace::{Section, Trace};
use super::trials::{NO_MUTANT, Suite, Trial};
use crate::evidence::runner::javascript::options::escape;

/// Below this many seconds, starting the runner is most of a trial, and choosing tests by name saves nothing.
const WORTH_FILTERING: f64 = 3.0;
/// A resident runner leaks memory, and is replaced after this many trials.
const RESIDENT_TRIALS: usize = 200;
/// How often a resident runner may fail to answer before no more are started.
const RESIDENT_CHANCES: usize = 4;

struct Group {
    /// None stands for the whole suite.
    files: Vec<String>,
    /// What it takes in a process of its own with every switch off, or `None` if it fails there.
    alone: OnceLock<Option<Usage>>,
}

pub struct Commands<'a> {
    commands: &'a CommandTests,
    survey: Trace,
    /// What the whole suite took.
    usage: Usage,
    /// One for each entry in `tests`.
    groups: Vec<Group>,
    tests: Vec<Section>,
    /// One for each slot.
    residents: Vec<Mutex<Option<Resident>>>,
    false_starts: AtomicUsize,
    has_answered: AtomicBool,
}

impl<'a> Commands<'a> {
    pub fn survey(commands: &'a CommandTests, mutants: &[usize], slots: &[Slot]) -> io::Result<Self> {
        let whole = slots[0].run(&mut command(&commands.survey, &[])?, Setting::SURVEY, None)?;
        let mut groups: BTreeMap<Vec<String>, BTreeSet<usize>> = BTreeMap::new();
        for &mutant in mutants {
            let reaching = whole.trace.named.iter().filter(|(site, ..)| site.contains(&mutant));
            let files: BTreeSet<String> = reaching.map(|(_, file, _)| file.clone()).collect();
            let needed: Vec<Vec<String>> = match files.first() {
                // Only a process that a test started has reached it.
                None if whole.trace.start.reached.contains(&mutant) => vec![Vec::new()],
                None => Vec::new(),
                Some(unknown) if unknown.is_empty() => vec![Vec::new()],
                _ if commands.one_by_one => files.into_iter().map(|file| vec![file]).collect(),
                _ => vec![files.into_iter().collect()],
            };
            needed.into_iter().for_each(|files| _ = groups.entry(files).or_default().insert(mutant));
        }
        let everything = whole.section("the whole suite".to_owned());
        if groups.is_empty() {
            groups.insert(Vec::new(), BTreeSet::new());
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(files, _)| !files.iter().any(|file| commands.likeliest.contains(file)));
        // A file's own cost is not known yet, and the number of its tests that were seen stands in for it.
        let seen =
            |files: &[String]| whole.trace.named.iter().filter(|it| files.is_empty() || files.contains(&it.1)).count();
        let section = |(files, reached): &(Vec<String>, BTreeSet<usize>)| Section {
            name: if files.is_empty() { everything.name.clone() } else { relative(&files.join(", ")) },
            reached: reached.clone(),
            cpu: everything.cpu * seen(files) as f64 / seen(&[]).max(1) as f64,
            failed: everything.failed && reached.is_empty(),
            ..everything.clone()
        };
        let tests = groups.iter().map(section).collect();
        let group = |(files, _): (Vec<String>, _)| {
            let is_known = files.is_empty() && whole.succeeded;
            Group { files, alone: if is_known { Some(whole.usage).into() } else { OnceLock::new() } }
        };
        let (groups, residents) =
            (groups.into_iter().map(group).collect(), slots.iter().map(|_| Mutex::default()).collect());
        Ok(Self {
            commands,
            survey: whole.trace,
            usage: whole.usage,
            groups,
            tests,
            residents,
            false_starts: AtomicUsize::new(0),
            has_answered: AtomicBool::new(false),
        })
    }

    fn launch(&self, slot: &Slot, group: &Group, choice: &Choice<'_>, setting: Setting) -> io::Result<Ended> {
        if let Some(ended) = self.ask_resident(slot, choice, setting, self.usage) {
            return Ok(ended);
        }
        slot.go_on()?;
        if group.alone.get().is_none() {
            let plain = self.start(slot, &Choice { files: &group.files, ..Choice::default() }, OFF, None)?;
            slot.go_on()?;
            group.alone.get_or_init(|| plain.succeeded.then_some(plain.usage));
        }
        let usual = group.alone.get().copied().flatten();
        // An exit code cannot tell one failing test from another.
        let usual = usual.ok_or_else(|| io::Error::other("some of the tests fail with every switch off"))?;
        self.start(slot, choice, setting, Some(usual))
    }

    fn start(&self, slot: &Slot, choice: &Choice<'_>, setting: Setting, usual: Option<Usage>) -> io::Result<Ended> {
        let start = if choice.files.is_empty() { &self.commands.all } else { &self.commands.some };
        let filter =
            self.commands.name_option.as_ref().zip(choice.pattern).map(|(option, it)| format!("{option}={it}"));
        slot.run(&mut command(start, &[filter.as_slice(), choice.files].concat())?, setting, usual)
    }

    fn ask_resident(&self, slot: &Slot, choice: &Choice<'_>, setting: Setting, usual: Usage) -> Option<Ended> {
        let mut place = self.residents[slot.index].lock().unwrap_or_else(PoisonError::into_inner);
        if choice.files.is_empty() || (place.is_none() && self.false_starts.load(Ordering::Relaxed) >= RESIDENT_CHANCES)
        {
            return None;
        }
        let start = || Resident::start(command(&self.commands.resident, &[]).ok()?, slot).ok();
        let mut resident = place.take().or_else(start)?;
        // A runner that is started in another way may fail for reasons of its own.
        if !resident.proven.contains_key(choice.files) {
            let whole = Choice { files: choice.files, ..Choice::default() };
            let Some(ended) = resident.run(slot, &whole, OFF, usual).filter(|ended| ended.succeeded) else {
                return self.give_up(slot);
            };
            resident.proven.insert(choice.files.to_vec(), Usage { memory: usual.memory, ..ended.usage });
        }
        let usual = *resident.proven.get(choice.files)?;
        let Some(ended) = resident.run(slot, choice, setting, usual) else { return self.give_up(slot) };
        if ended.succeeded && choice.pattern.is_none() {
            // The first run included the runner's start.
            resident.proven.entry(choice.files.to_vec()).and_modify(|usual| usual.cpu = usual.cpu.min(ended.usage.cpu));
        }
        self.has_answered.store(true, Ordering::Relaxed);
        *place = (resident.trials < RESIDENT_TRIALS && resident.is_alive()).then_some(resident);
        Some(ended)
    }

    fn give_up(&self, slot: &Slot) -> Option<Ended> {
        tracing::debug!("the resident runner gave no answer; starting a process");
        self.false_starts.fetch_add(usize::from(!slot.must_stop()), Ordering::Relaxed);
        None
    }

    /// The file and the name of each test of a group that reaches a mutant.
    fn reaching(&self, group: usize, mutant: usize) -> BTreeSet<(&str, &str)> {
        let files = &self.groups[group].files;
        let hits =
            self.survey.named.iter().filter(|it| it.0.contains(&mutant) && (files.is_empty() || files.contains(&it.1)));
        hits.map(|(_, file, name)| (file.as_str(), name.as_str())).collect()
    }

    fn pattern(&self, group: usize, mutant: usize) -> Option<String> {
        let names: Vec<String> = self.reaching(group, mutant).iter().map(|(_, name)| escape(name)).collect();
        let is_useful =
            self.commands.name_option.is_some() && self.tests[group].cpu > WORTH_FILTERING && names.len() <= 50;
        (is_useful && names.iter().all(|name| !name.is_empty())).then(|| format!("({})$", names.join("|")))
    }
}

impl Suite for Commands<'_> {
    fn tests(&self) -> &[Section] {
        &self.tests
    }

    fn run(&self, slot: &Slot, tests: &[usize], about: usize, setting: Setting) -> io::Result<Trial> {
        for &group in tests {
            let files = &self.groups[group].files;
            let reaching = self.reaching(group, about).into_iter().filter(|_| setting.mutant != NO_MUTANT);
            let mut names: Vec<&str> = reaching.map(|(_, name)| name).collect();
            // A mutant that runs outside the tests needs its modules loaded anew.
            if names.contains(&"") {
                names.clear();
            }
            let launch = |pattern, setting| {
                self.launch(slot, &self.groups[group], &Choice { files, pattern, names: names.clone() }, setting)
            };
            // The named tests are a short cut to a kill, if they pass on their own. A survivor meets whole files,
            // since a module's state can carry a mutant's effect to a test that never runs it.
            let pattern = self.pattern(group, about).filter(|_| setting.mutant != NO_MUTANT);
            let mut ended = launch(pattern.as_deref(), setting)?;
            if pattern.is_some()
                && (ended.succeeded || !launch(pattern.as_deref(), Setting { mutant: NO_MUTANT, ..setting })?.succeeded)
            {
                ended = launch(None, setting)?;
            }
            if !ended.succeeded || ended.trace.hung {
                let has_hung = ended.ran_away || ended.trace.hung;
                return Ok(if has_hung { Trial::Hung(Some(group)) } else { Trial::Failed(Some(group)) });
            }
        }
        Ok(Trial::Passed)
    }

    fn spare_hits(&self) -> u64 {
        300_000
    }

    fn remark(&self) -> Option<String> {
        let has_never_answered =
            self.false_starts.load(Ordering::Relaxed) > 0 && !self.has_answered.load(Ordering::Relaxed);
        has_never_answered
            .then(|| "the runner could not stay loaded, so each trial started it anew, which is slower".to_owned())
    }

    fn names(&self, group: usize, mutant: usize) -> Vec<String> {
        let shown = |(file, name): (&str, &str)| match (file, name) {
            ("", "") => self.tests[group].name.clone(),
            (file, "") => relative(file),
            (_, name) => name.to_owned(),
        };
        self.reaching(group, mutant).into_iter().map(shown).collect()
    }
}

fn relative(paths: &str) -> String {
    paths.replace(&format!("{}/", std::env::current_dir().unwrap_or_default().display()), "")
}
