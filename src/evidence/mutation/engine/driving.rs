//! Starting the driver, and taking its results.

use super::Lab;
use crate::error::{Explain, Result};
use crate::evidence::mutation::budget::STARTING_SHARE;
use crate::evidence::mutation::driver::{PLAN_FILE, Plan, RESULTS_FILE, Results, Tests};
use crate::evidence::mutation::mutant::Outcome;
use crate::evidence::mutation::switch::Weave;
use crate::evidence::sandbox::Job;
use crate::model::words::count;

impl Lab<'_, '_> {
    /// The words that start the driver, and `job` with the gate's own binary in its view.
    pub fn with_driver(&self, job: Job, verb: &str, folder: &str) -> Result<(Job, Vec<String>)> {
        let program = std::env::current_exe().explain("find patchgate's own binary", "Mount /proc.")?;
        let words =
            [&program.display().to_string(), "mutate", "--driver", verb, &self.workspace.exchange_inside(folder)];
        Ok((job.show(program), words.map(str::to_owned).to_vec()))
    }

    /// For the woven mutants that are `wanted`, within what is left of the budget.
    pub fn plan(&self, tests: Tests, weave: &Weave, wanted: &[usize]) -> Plan {
        let number = |index: &usize| weave.numbered.iter().position(|it| it == index).map(|at| at + 1);
        let most = self.workspace.caps().command_seconds as f64 * STARTING_SHARE;
        let budget = &self.engine.budget;
        Plan {
            tests,
            is_part: false,
            mutants: wanted.iter().filter_map(number).collect(),
            owed: wanted.iter().filter(|&&index| budget.is_owed(&self.mutants[index])).filter_map(number).collect(),
            jobs: self.engine.jobs,
            seconds: budget.time_left().as_secs_f64().min(most),
            cpu_seconds: budget.cpu_seconds_left(),
            share_of_suite: self.share_of_suite,
        }
    }

    /// Runs the driver in the folder and with the variables of `job`.
    pub fn carry_out(&self, job: Job, plan: &Plan) -> Result<Results> {
        let part = if plan.is_part { ", changed tests only" } else { "" };
        let label = format!("{} with {}{part}", self.project.name(), count(plan.mutants.len(), "mutant"));
        self.workspace.give(PLAN_FILE, serde_json::json!(plan).to_string())?;
        let (job, words) = self.with_driver(job, "run", "")?;
        let log = if tracing::enabled!(tracing::Level::DEBUG) { "patchgate=debug" } else { "off" };
        self.workspace.run(&Job { words, label, steps: Some(plan.mutants.len()), ..job }.env("PATCHGATE_LOG", log))?;
        let results = self.workspace.take(RESULTS_FILE).and_then(|text| serde_json::from_str::<Results>(&text).ok());
        let stopped = || Results { obstacle: Some("the driver was stopped".to_owned()), ..Results::default() };
        Ok(results.unwrap_or_else(stopped))
    }

    /// Has the driver try the woven mutants that are `wanted` against the whole suite.
    pub fn drive(&mut self, job: Job, tests: Tests, weave: &Weave, wanted: &[usize]) -> Result<Option<Results>> {
        let results = self.carry_out(job, &self.plan(tests, weave, wanted))?;
        self.has_surveyed = true;
        if let Some(obstacle) = &results.obstacle {
            self.remark(format!("{obstacle}, so each mutant was written into its file, which is slower"));
            return Ok(None);
        }
        results.remark.iter().for_each(|remark| self.remark(remark.clone()));
        self.engine.budget.spend(results.cpu_seconds_charged);
        self.tested.doubt = self.tested.doubt.take().or(results.doubt.clone());
        self.tested.flaky.extend(results.flaky.iter().cloned());
        self.failing_when_switched += results.failing;
        Ok(Some(results))
    }

    /// Takes the driver's outcomes, unless no test passed.
    pub fn accept(&mut self, weave: &Weave, results: Option<Results>) {
        for (index, outcome) in results.into_iter().flat_map(|results| outcomes(weave, results)) {
            self.tested.outcomes[index] = outcome;
        }
    }
}

/// Each with its mutant's index. There are none if no test passed.
pub fn outcomes(weave: &Weave, results: Results) -> Vec<(usize, Outcome)> {
    let numbered = results.outcomes.into_iter().filter(|_| results.passing > 0);
    numbered.filter_map(|(number, outcome)| Some((*weave.numbered.get(number.wrapping_sub(1))?, outcome))).collect()
}
