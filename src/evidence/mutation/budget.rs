//! How much mutation may cost: a time on the clock, and for advice that nobody asked for, a share of the suite's own.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::mutant::Mutant;
use crate::config::mutation::{MutantLimit, MutationPolicy};
use crate::evidence::session::Session;
use crate::model::Check;

const DEFAULT_SECONDS: u64 = 600;
/// The share of a time limit in which trials may start, so that the last ones can end.
pub const STARTING_SHARE: f64 = 0.7;
/// Trials get this much processor time, and this share of what one run of the suite takes.
pub const SPARE_CPU_SECONDS: f64 = 6.0;
const SHARE_OF_SUITE: f64 = 0.5;
/// A costly replay takes from both, so that it and the trials together stay within one run of the suite and this much.
const SPARE_WITH_REPLAY: f64 = 7.0;
/// But the trials always keep this part.
const LEAST_PART: f64 = 0.25;

pub struct Budget {
    deadline: Instant,
    /// Processor time, so that a busy machine tries as many mutants as an idle one. `None` for no limit.
    cpu_seconds: Cell<Option<f64>>,
    /// What trials get besides, as a share of a suite's first run.
    pub share_of_suite: f64,
    /// The mutants that a verdict may turn on, which only the clock limits.
    owed: BTreeSet<String>,
}

impl Budget {
    pub fn new(session: &Session<'_>, limit: MutantLimit, has_floor: bool, owed: BTreeSet<String>) -> Self {
        let (options, policy) = (&session.context.request.mutation, &session.context.policy.mutation);
        let usual = if limit == MutantLimit::ALL { u64::MAX } else { DEFAULT_SECONDS };
        let time = Duration::from_secs(policy.time_budget.map_or(usual, u64::from));
        let is_asked_for = has_floor
            || options.list
            || policy.time_budget.is_some()
            || limit.0 > MutationPolicy::default().max_mutants.0;
        let replay = session.host().map_or(0.0, |host| host.cpu_seconds_of(Check::Replay));
        let part = part_left_by_replay(session.suite_cpu_seconds(), replay);
        Self {
            deadline: Instant::now() + time.min(session.time_left().mul_f64(STARTING_SHARE)),
            cpu_seconds: Cell::new((!is_asked_for).then_some(SPARE_CPU_SECONDS * part)),
            share_of_suite: SHARE_OF_SUITE * part,
            owed,
        }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn cpu_seconds_left(&self) -> Option<f64> {
        self.cpu_seconds.get()
    }

    /// A negative amount is a credit.
    pub fn spend(&self, cpu_seconds: f64) {
        self.cpu_seconds.set(self.cpu_seconds.get().map(|left| (left - cpu_seconds).max(0.0)));
    }

    pub fn is_owed(&self, mutant: &Mutant) -> bool {
        self.owed.contains(&mutant.id)
    }

    /// Whether a trial that cannot be stopped half way would fit.
    pub fn affords(&self, mutant: &Mutant, cpu_seconds: f64) -> bool {
        self.allows(mutant) && (self.is_owed(mutant) || self.cpu_seconds.get().is_none_or(|left| left >= cpu_seconds))
    }

    pub fn allows(&self, mutant: &Mutant) -> bool {
        !self.time_left().is_zero() && (self.is_owed(mutant) || self.cpu_seconds.get().is_none_or(|left| left > 0.0))
    }
}

fn part_left_by_replay(suite: f64, replay: f64) -> f64 {
    ((SPARE_WITH_REPLAY + suite - replay) / (SPARE_CPU_SECONDS + SHARE_OF_SUITE * suite)).clamp(LEAST_PART, 1.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_costly_replay_takes_from_the_trials_and_never_everything() {
        let parts = [0.0, 6.0, 11.5, 100.0].map(|replay| super::part_left_by_replay(10.0, replay));
        assert_eq!(parts, [1.0, 1.0, 0.5, 0.25]);
    }
}
