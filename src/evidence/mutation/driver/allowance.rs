//! The processor time that the trials of advisory mutants may use between them.

use std::sync::{Mutex, OnceLock, PoisonError};

use crate::evidence::mutation::budget::SPARE_CPU_SECONDS;
use crate::evidence::sandbox::usage::Family;

/// The trials that a short suite gets whatever they cost.
const ASSURED_TRIALS: usize = 2;

pub struct Allowance {
    meter: Mutex<Meter>,
    /// `None` for no limit.
    spare_seconds: Option<f64>,
    share_of_suite: f64,
    survey_seconds: OnceLock<f64>,
}

struct Meter {
    /// The driver, and all that it starts.
    family: Family,
    /// A process that is killed with its parent takes its time off the family's sum, and what was spent must stay so.
    highest_sum: f64,
}

impl Allowance {
    pub fn new(spare_seconds: Option<f64>, share_of_suite: f64) -> Self {
        let meter = Meter { family: Family::of(std::process::id()), highest_sum: 0.0 };
        Self { meter: Mutex::new(meter), spare_seconds, share_of_suite, survey_seconds: OnceLock::new() }
    }

    /// All that has been used so far is the suite's first run.
    pub fn start_trials(&self) {
        self.survey_seconds.get_or_init(|| self.used());
    }

    /// What the trials have used, less their share of the suite's first run.
    pub fn charged(&self) -> f64 {
        self.used() - self.survey() * (1.0 + self.share_of_suite)
    }

    pub fn is_spent(&self) -> bool {
        self.spare_seconds.is_some_and(|spare| self.charged() > spare)
    }

    /// A trial can take as long as the suite. More of them at once than could all end might leave none with an answer.
    pub fn most_at_once(&self) -> usize {
        self.spare_seconds.map_or(usize::MAX, |spare| ((spare / self.survey() + self.share_of_suite) as usize).max(1))
    }

    /// A short suite is mostly its runner's start, and confirming one kill can take more starts than the allowance holds.
    pub fn assured_trials(&self) -> usize {
        if self.survey() <= SPARE_CPU_SECONDS { ASSURED_TRIALS } else { 0 }
    }

    fn survey(&self) -> f64 {
        self.survey_seconds.get().copied().unwrap_or_default()
    }

    fn used(&self) -> f64 {
        let mut meter = self.meter.lock().unwrap_or_else(PoisonError::into_inner);
        meter.family.refresh();
        meter.highest_sum = meter.highest_sum.max(meter.family.cpu_seconds());
        meter.highest_sum
    }
}
