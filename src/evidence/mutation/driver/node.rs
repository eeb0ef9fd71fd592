//! JavaScript runners, over the files that reach the mutant.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::NodeTests;
use super::process::{Ended, Setting, Slot, Usage};
use super::resident::{Choice, OFF, Resident};
use super::trace::{Section, Trace};
use super::trials::{NO_MUTANT, Suite, Trial, in_parallel};

/// Below this many seconds, starting the runner is most of a trial, and choosing tests by name saves nothing.
const WORTH_FILTERING: f64 = 3.0;
/// A resident runner leaks memory, and is replaced after this many trials.
const RESIDENT_TRIALS: usize = 200;
/// How often a resident runner may fail to answer before no more are started.
const RESIDENT_CHANCES: usize = 4;

pub struct Node<'a> {
    commands: &'a NodeTests,
    survey: Trace,
    /// The files of each entry in `tests`. None stands for the whole suite.
    groups: Vec<(Vec<String>, Usage)>,
    tests: Vec<Section>,
    /// One for each slot.
    residents: Vec<Mutex<Option<Resident>>>,
    false_starts: AtomicUsize,
}

impl<'a> Node<'a> {
    pub fn survey(commands: &'a NodeTests, mutants: &[usize], slots: &[Slot]) -> io::Result<Self> {
        let whole = slots[0].run(&mut command(&commands.survey, &[])?, Setting::SURVEY, None)?;
        let mut groups: BTreeMap<Vec<String>, BTreeSet<usize>> = BTreeMap::new();
        for &mutant in mutants {
            let reaching = whole.trace.named.iter().filter(|(site, ..)| site.contains(&mutant));
            let files: BTreeSet<String> = reaching.map(|(_, file, _)| file.clone()).collect();
            let needed: Vec<Vec<String>> = match files.first() {
                None => Vec::new(),
                Some(unknown) if unknown.is_empty() => vec![Vec::new()],
                _ if commands.one_by_one => files.into_iter().map(|file| vec![file]).collect(),
                _ => vec![files.into_iter().collect()],
            };
            needed.into_iter().for_each(|files| _ = groups.entry(files).or_default().insert(mutant));
        }
        let everything = whole.section("the whole suite".to_owned());
        let (residents, false_starts) = (slots.iter().map(|_| Mutex::default()).collect(), AtomicUsize::new(0));
        let mut this =
            Self { commands, survey: whole.trace, groups: Vec::new(), tests: Vec::new(), residents, false_starts };
        let groups: Vec<_> = groups.into_iter().collect();

        let runs = in_parallel(slots, &groups, |slot, (files, _)| {
            this.launch(slot, &Choice { files, ..Choice::default() }, OFF, None)
        })?;
        for ((files, reached), ended) in groups.into_iter().zip(runs) {
            if !ended.succeeded {
                // An exit code cannot tell one failing test from another.
                return Err(io::Error::other("some of the tests fail with every switch off"));
            }
            let name = if files.is_empty() { everything.name.clone() } else { relative(&files.join(", ")) };
            this.tests.push(Section { reached, hits: everything.hits, ..ended.section(name) });
            this.groups.push((files, ended.usage));
        }
        if this.tests.is_empty() {
            this.tests.push(Section { reached: BTreeSet::new(), ..everything });
            this.groups.push((Vec::new(), whole.usage));
        }
        Ok(this)
    }

    fn launch(&self, slot: &Slot, choice: &Choice<'_>, setting: Setting, usual: Option<Usage>) -> io::Result<Ended> {
        if let Some(ended) = usual.and_then(|usual| self.ask_resident(slot, choice, setting, usual)) {
            return Ok(ended);
        }
        let start = if choice.files.is_empty() { &self.commands.all } else { &self.commands.some };
        let filter = choice.pattern.map(|pattern| format!("{}={pattern}", self.commands.name_option));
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
                return self.give_up();
            };
            resident.proven.insert(choice.files.to_vec(), Usage { memory: usual.memory, ..ended.usage });
        }
        let usual = *resident.proven.get(choice.files)?;
        let Some(ended) = resident.run(slot, choice, setting, usual) else { return self.give_up() };
        if ended.succeeded && choice.pattern.is_none() {
            // The first run included the runner's start.
            resident.proven.entry(choice.files.to_vec()).and_modify(|usual| usual.cpu = usual.cpu.min(ended.usage.cpu));
        }
        *place = (resident.trials < RESIDENT_TRIALS && resident.is_alive()).then_some(resident);
        Some(ended)
    }

    fn give_up(&self) -> Option<Ended> {
        tracing::debug!("the resident runner gave no answer; starting a process");
        self.false_starts.fetch_add(1, Ordering::Relaxed);
        None
    }

    /// The file and the name of each test of a group that reaches a mutant.
    fn reaching(&self, group: usize, mutant: usize) -> BTreeSet<(&str, &str)> {
        let files = &self.groups[group].0;
        let hits =
            self.survey.named.iter().filter(|it| it.0.contains(&mutant) && (files.is_empty() || files.contains(&it.1)));
        hits.map(|(_, file, name)| (file.as_str(), name.as_str())).collect()
    }

    fn pattern(&self, group: usize, mutant: usize) -> Option<String> {
        let names: Vec<String> = self.reaching(group, mutant).iter().map(|(_, name)| escape(name)).collect();
        let is_useful = self.tests[group].cpu > WORTH_FILTERING && names.len() <= 50;
        (is_useful && names.iter().all(|name| !name.is_empty())).then(|| format!("({})$", names.join("|")))
    }
}

impl Suite for Node<'_> {
    fn tests(&self) -> &[Section] {
        &self.tests
    }

    fn run(&self, slot: &Slot, tests: &[usize], about: usize, setting: Setting) -> io::Result<Trial> {
        for &group in tests {
            let (files, usage) = &self.groups[group];
            let reaching = self.reaching(group, about).into_iter().filter(|_| setting.mutant != NO_MUTANT);
            let mut names: Vec<&str> = reaching.map(|(_, name)| name).collect();
            // A mutant that runs outside the tests needs its modules loaded anew.
            if names.contains(&"") {
                names.clear();
            }
            let launch = |pattern, setting| {
                self.launch(slot, &Choice { files, pattern, names: names.clone() }, setting, Some(*usage))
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

    fn names(&self, group: usize, mutant: usize) -> Vec<String> {
        let shown = |(file, name): (&str, &str)| match (file, name) {
            ("", "") => self.tests[group].name.clone(),
            (file, "") => relative(file),
            (_, name) => name.to_owned(),
        };
        self.reaching(group, mutant).into_iter().map(shown).collect()
    }
}

fn command(start: &[String], more: &[String]) -> io::Result<Command> {
    let (program, arguments) = start.split_first().ok_or_else(|| io::Error::other("no command"))?;
    let mut command = Command::new(program);
    command.args(arguments).args(more);
    Ok(command)
}

fn relative(paths: &str) -> String {
    paths.replace(&format!("{}/", std::env::current_dir().unwrap_or_default().display()), "")
}

fn escape(name: &str) -> String {
    name.chars().flat_map(|it| "\\^$.*+?()[]{}|/".contains(it).then_some('\\').into_iter().chain([it])).collect()
}
