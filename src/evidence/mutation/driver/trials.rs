//! Tries each mutant against the tests that reach it, and believes a kill only from a test that passes without it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::allowance::Allowance;
use super::process::{Setting, Slot};
use super::trace::Section;
use super::{Plan, Results, Tests, commands, forks, native};
use crate::evidence::mutation::mutant::Outcome;
use crate::evidence::trees::workspace::STEPS_FILE;
use crate::model::mutation::Fate;

/// A number that no switch has: the original code, under a mutant's limits.
pub const NO_MUTANT: usize = 1 << 30;
const HIT_FACTOR: u64 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    Passed,
    /// With the test that failed, if one had started.
    Failed(Option<usize>),
    Hung(Option<usize>),
}

/// Tests that have been run once with every switch off.
pub trait Suite: Sync {
    fn tests(&self) -> &[Section];

    /// Runs the tests in order up to the first failure. `about` is the mutant in question, even when it is off.
    fn run(&self, slot: &Slot, tests: &[usize], about: usize, setting: Setting) -> io::Result<Trial>;

    /// About a tenth of a second's worth of passes through switches.
    fn spare_hits(&self) -> u64;

    /// Whether tests can see this mutant's effect without running it.
    fn outlives_its_test(&self, _mutant: usize) -> bool {
        false
    }

    /// The names to show for a test that reaches a mutant.
    fn names(&self, test: usize, _mutant: usize) -> Vec<String> {
        vec![self.tests()[test].name.clone()]
    }

    /// Why the results cannot be believed.
    fn doubt(&self) -> Option<String> {
        None
    }

    /// Where a slower way had to be taken.
    fn remark(&self) -> Option<String> {
        None
    }
}

pub fn run(plan: &Plan, folder: &Path) -> io::Result<Results> {
    let start = Instant::now();
    let allowance = Arc::new(Allowance::new(plan.cpu_seconds, plan.share_of_suite));
    let slot = |index| Slot::new(folder, index, allowance.clone());
    let slots: Vec<Slot> = (0..plan.jobs.max(1)).map(slot).collect::<io::Result<_>>()?;
    let suite: Box<dyn Suite> = match &plan.tests {
        Tests::Binaries { folder, harness } => Box::new(native::Binaries::survey(folder, *harness, &slots)?),
        Tests::Forks(tests) => Box::new(forks::Forks::survey(tests, folder, &slots[0])?),
        Tests::Commands(tests) => Box::new(commands::Commands::survey(tests, &plan.mutants, &slots)?),
    };
    let failing = suite.tests().iter().filter(|test| test.failed).count();
    let mut results =
        Results { passing: suite.tests().len() - failing, failing, doubt: suite.doubt(), ..Results::default() };
    if results.doubt.is_some() {
        return Ok(results);
    }
    allowance.start_trials();
    let slots = if plan.owed.is_empty() { &slots[..slots.len().min(allowance.most_at_once())] } else { &slots[..] };
    let is_late = || start.elapsed().as_secs_f64() > plan.seconds;
    let is_reached = |mutant: &&usize| suite.tests().iter().any(|test| !test.failed && test.reached.contains(*mutant));
    let assured = plan.mutants.iter().filter(is_reached).take(allowance.assured_trials());
    let owed: Vec<usize> = plan.owed.iter().chain(assured).copied().collect();
    let steps = std::fs::File::options().create(true).append(true).open(folder.join(STEPS_FILE))?;
    let mut judge = Judge { suite: &*suite, record: Mutex::default(), is_late: &is_late, owed: &owed, steps };
    let mut kills = judge.try_all(&plan.mutants, slots)?;
    if slots.len() > 1 && judge.record().has_found_fault() {
        // The tests may only have been in each other's way.
        judge.record = Mutex::default();
        kills = judge.try_all(&plan.mutants, &slots[..1])?;
    }
    loop {
        let is_void = |killer: &Option<usize>| killer.is_some_and(|test| judge.record().flaky.contains(&test));
        let void: Vec<usize> = kills.iter().filter(|(_, (_, killer))| is_void(killer)).map(|it| *it.0).collect();
        if void.is_empty() {
            break;
        }
        kills.extend(judge.try_all(&void, &slots[..1])?);
    }
    (results.cpu_seconds_charged, results.remark) = (allowance.charged(), suite.remark());
    results.flaky = judge.record().flaky.iter().map(|&test| suite.tests()[test].name.clone()).collect();
    results.outcomes = kills.into_iter().map(|(mutant, (outcome, _))| (mutant, outcome)).collect();
    if !results.outcomes.values().any(|outcome| outcome.fate.is_detected()) {
        let survivors = results.outcomes.iter().filter(|(_, outcome)| outcome.fate == Fate::Survived);
        results.doubt = judge.plant_fault(&survivors.map(|it| *it.0).collect::<Vec<_>>(), &slots[0])?;
    }
    Ok(results)
}

/// Maps `items` with one thread for each slot, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(
    slots: &[Slot],
    items: &[T],
    work: impl Fn(&Slot, &T) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    std::thread::scope(|scope| {
        for slot in slots {
            scope.spawn(|| {
                while let Some((index, item)) = items.iter().enumerate().nth(next.fetch_add(1, Ordering::Relaxed)) {
                    let result = work(slot, item);
                    done.lock().unwrap_or_else(PoisonError::into_inner).insert(index, result);
                }
            });
        }
    });
    done.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect()
}

#[derive(Default)]
struct Record {
    /// The mutants that each test has killed.
    kills: BTreeMap<usize, Vec<usize>>,
    flaky: BTreeSet<usize>,
    /// Tests that pass only after the ones before them.
    dependent: BTreeSet<usize>,
}

impl Record {
    fn has_found_fault(&self) -> bool {
        !self.flaky.is_empty() || !self.dependent.is_empty()
    }
}

struct Judge<'a> {
    suite: &'a dyn Suite,
    record: Mutex<Record>,
    is_late: &'a (dyn Fn() -> bool + Sync),
    /// The mutants that the allowance does not limit.
    owed: &'a [usize],
    /// The gate shows its length as progress.
    steps: std::fs::File,
}

impl Judge<'_> {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each mutant's outcome, and the test that killed it.
    fn try_all(&self, mutants: &[usize], slots: &[Slot]) -> io::Result<BTreeMap<usize, (Outcome, Option<usize>)>> {
        let outcomes = in_parallel(slots, mutants, |slot, &mutant| {
            let outcome = self.try_one(slot, mutant)?;
            (&self.steps).write_all(b".").map(|()| outcome)
        })?;
        Ok(mutants.iter().copied().zip(outcomes).collect())
    }

    fn reaching(&self, mutant: usize) -> Vec<usize> {
        let tests = self.suite.tests().iter().enumerate();
        tests.filter(|(_, test)| !test.failed && test.reached.contains(&mutant)).map(|(index, _)| index).collect()
    }

    fn try_one(&self, slot: &Slot, mutant: usize) -> io::Result<(Outcome, Option<usize>)> {
        let reaching = self.reaching(mutant);
        if reaching.is_empty() && !self.suite.outlives_its_test(mutant) {
            return Ok((Outcome::of(Fate::Unreached), None));
        }
        let names: Vec<String> = reaching.iter().flat_map(|&test| self.suite.names(test, mutant)).collect();
        let outcome = |fate| Outcome::of(fate).reached_by(names.iter().map(String::as_str));
        slot.set_limited(!self.owed.contains(&mutant));
        let found = self.find_fate(slot, mutant, &reaching);
        let (fate, killer) = if found.is_err() && slot.must_stop() { (Fate::Untried, None) } else { found? };
        let killed_by = killer.map(|test| self.suite.tests()[test].name.clone());
        Ok((Outcome { killed_by, ..outcome(fate) }, killer))
    }

    fn find_fate(&self, slot: &Slot, mutant: usize, reaching: &[usize]) -> io::Result<(Fate, Option<usize>)> {
        while !(self.is_late)() && !slot.must_stop() {
            let order = self.order(mutant, reaching);
            let (fate, killer) = match self.run(slot, &order, mutant, mutant)? {
                Trial::Passed => return Ok((Fate::Survived, None)),
                Trial::Failed(killer) => (Fate::Killed, killer),
                Trial::Hung(killer) => (Fate::Hung, killer),
            };
            if self.is_genuine(slot, &order, mutant, killer)? {
                return Ok((fate, killer));
            }
        }
        Ok((Fate::Untried, None))
    }

    /// The killer of the nearest mutant first, then the fastest.
    fn order(&self, mutant: usize, reaching: &[usize]) -> Vec<usize> {
        let (record, tests) = (self.record(), self.suite.tests());
        let is_usable = |test: &usize| !tests[*test].failed && !record.flaky.contains(test);
        let is_shared = self.suite.outlives_its_test(mutant);
        if record.dependent.iter().any(|test| is_shared || reaching.contains(test)) {
            return (0..tests.len()).filter(is_usable).collect();
        }
        let mut order: Vec<usize> = if is_shared { (0..tests.len()).collect() } else { reaching.to_vec() };
        order.retain(is_usable);
        order.sort_by_cached_key(|test| {
            let nearest = record.kills.get(test).and_then(|kills| kills.iter().map(|it| it.abs_diff(mutant)).min());
            // By order of magnitude, so that neighbours in a file still share their fixtures.
            let cost = (tests[*test].cpu.max(0.004).log2() / 2.0).floor() as i32;
            (!tests[*test].reached.contains(&mutant), cost, nearest.unwrap_or(usize::MAX))
        });
        order
    }

    fn run(&self, slot: &Slot, tests: &[usize], about: usize, mutant: usize) -> io::Result<Trial> {
        let usual = tests.iter().map(|&test| self.suite.tests()[test].hits).max().unwrap_or(0);
        let hit_limit = usual.saturating_mul(HIT_FACTOR).saturating_add(self.suite.spare_hits());
        let trial = self.suite.run(slot, tests, about, Setting { mutant, hit_limit })?;
        tracing::debug!(
            "switch {about} {}, {} tests: {trial:?}",
            if mutant == about { "on" } else { "off" },
            tests.len()
        );
        if trial != Trial::Passed {
            slot.go_on()?;
        }
        Ok(trial)
    }

    /// At a test's 1st, 2nd, 4th, 8th.. kill it must pass again without the mutant. At its first it must do so
    /// twice, and fail again with it. A test that is caught out loses all its kills.
    fn is_genuine(&self, slot: &Slot, order: &[usize], mutant: usize, killer: Option<usize>) -> io::Result<bool> {
        let Some(killer) = killer else { return Ok(true) };
        let (kills, is_dependent) = {
            let mut record = self.record();
            let is_dependent = record.dependent.contains(&killer);
            let kills = record.kills.entry(killer).or_default();
            kills.push(mutant);
            (kills.len(), is_dependent)
        };
        let up_to_killer = order.split_inclusive(|&test| test == killer).next().unwrap_or_default();
        let alone = if is_dependent { up_to_killer } else { &[killer] };
        let passes = |tests, active| self.run(slot, tests, mutant, active).map(|trial| trial == Trial::Passed);
        if !kills.is_power_of_two() && !is_dependent {
            return Ok(true);
        }
        if passes(alone, NO_MUTANT)? {
            let comes_and_goes =
                kills == 1 && (!passes(alone, NO_MUTANT)? || (passes(alone, mutant)? && passes(up_to_killer, mutant)?));
            if !comes_and_goes {
                return Ok(true);
            }
        } else if !is_dependent && !passes(alone, NO_MUTANT)? && !passes(alone, NO_MUTANT)? {
            self.record().dependent.insert(killer);
            return Ok(false);
        }
        self.record().flaky.insert(killer);
        Ok(false)
    }

    /// When nothing was killed: with no hits allowed, the first switch that a test meets ends its process.
    fn plant_fault(&self, survivors: &[usize], slot: &Slot) -> io::Result<Option<String>> {
        slot.set_limited(false);
        for &mutant in survivors {
            let order = self.order(mutant, &self.reaching(mutant));
            if self.suite.run(slot, &order, mutant, Setting { mutant: NO_MUTANT, hit_limit: 0 })? != Trial::Passed {
                return Ok(None);
            }
        }
        Ok((!survivors.is_empty())
            .then(|| "no steady test noticed a fault that was planted in the changed code".into()))
    }
}
