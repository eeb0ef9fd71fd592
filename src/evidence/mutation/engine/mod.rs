//! Finds out what becomes of mutants in one project: behind switches where it can, and by rewriting for the rest.

mod cargo;
mod compiled;
mod go;
mod interpreted;
mod not_built;
mod probe;
mod rewrite;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::driver::{PLAN_FILE, Plan, RESULTS_FILE, Results, Tests};
use super::mutant::{Mutant, Outcome, Switch};
use super::switch::{self, Weave};
use crate::config::run::RunnerKind;
use crate::error::{Explain, Result};
use crate::evidence::plan::project::Project;
use crate::evidence::sandbox::Job;
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::model::Check;
use crate::model::mutation::Fate;
use crate::model::words::count;

/// The share of a time limit in which trials may start, so that the last ones can end.
const STARTING_SHARE: f64 = 0.7;

pub struct Engine<'a, 'r> {
    pub session: &'a Session<'r>,
    deadline: Instant,
    jobs: usize,
}

#[derive(Default)]
pub struct Tested {
    /// One for each mutant.
    pub outcomes: Vec<Outcome>,
    /// Why the outcomes cannot be believed, or why there are none.
    pub doubt: Option<String>,
    pub flaky: BTreeSet<String>,
}

impl<'a, 'r> Engine<'a, 'r> {
    pub fn new(session: &'a Session<'r>, budget: Duration) -> Self {
        let context = session.context;
        let asked = context.request.mutation.jobs.or_else(|| std::thread::available_parallelism().ok());
        let jobs = asked.filter(|_| !context.policy.run.serial).map_or(1, usize::from);
        Self { session, jobs, deadline: Instant::now() + budget.min(session.time_left().mul_f64(STARTING_SHARE)) }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// `name` is the tree's, for progress lines.
    pub fn test(&self, name: &str, layout: &Layout<'_>, project: &Project, mutants: &[Mutant]) -> Result<Tested> {
        let unbuilt =
            |it: &Mutant| Outcome::of(if it.switch == Switch::Unviable { Fate::Unviable } else { Fate::Untried });
        let tested = Tested { outcomes: mutants.iter().map(unbuilt).collect(), ..Tested::default() };
        if self.time_left().is_zero() {
            return Ok(tested);
        }
        let workspace = self.session.workspace(name, layout)?;
        let is_cold = project.runner == RunnerKind::Cargo && self.session.is_first_use(project)?;
        let project = &if is_cold { cargo::for_one_build(project) } else { project.clone() };
        if is_cold {
            // A build that the pull request committed would be trusted in place of its sources.
            workspace.remove(&crate::change::path::join(&project.root, "target"));
        } else {
            self.session.warm(&workspace, layout, project)?;
        }
        let mut lab =
            Lab { engine: self, workspace, layout, project, mutants, tested, is_cold, failing_when_switched: 0 };
        // Go's answer costs no build, so it is asked first. Rust's is asked only about what the switches leave open.
        let mut left_out = if project.runner == RunnerKind::Go { not_built::in_go(&lab)? } else { Vec::new() };
        lab.mark_not_built(&left_out);
        let mut switchable = lab.with_fate(|fate| fate == Fate::Untried);
        switchable.retain(|&index| mutants[index].switch != Switch::None);
        if cfg!(target_os = "linux") && !self.session.context.request.mutation.rewrite && !switchable.is_empty() {
            match project.runner {
                RunnerKind::Cargo => cargo::test(&mut lab, switchable)?,
                RunnerKind::Go => go::test(&mut lab, switchable)?,
                RunnerKind::Junit => {}
                _ => interpreted::test(&mut lab, &switchable)?,
            }
        }
        if lab.tested.doubt.is_none() {
            if project.runner == RunnerKind::Cargo {
                left_out = not_built::in_rust(&lab)?;
                lab.mark_not_built(&left_out);
            }
            rewrite::test(&mut lab)?;
            // If the switches broke a test, every undetected mutant has been rewritten, and these have survived.
            lab.mark_not_built(&left_out);
        }
        Ok(lab.tested)
    }
}

/// One temporary tree, and the mutants to try in it. A mutant that the switches leave untried gets rewritten.
struct Lab<'a, 'r> {
    engine: &'a Engine<'a, 'r>,
    workspace: Workspace,
    layout: &'a Layout<'a>,
    project: &'a Project,
    mutants: &'a [Mutant],
    tested: Tested,
    /// There was no build to start from.
    is_cold: bool,
    failing_when_switched: usize,
}

impl Lab<'_, '_> {
    fn with_fate(&self, is_wanted: impl Fn(Fate) -> bool) -> Vec<usize> {
        (0..self.mutants.len()).filter(|&index| is_wanted(self.tested.outcomes[index].fate)).collect()
    }

    fn mark_not_built(&mut self, indices: &[usize]) {
        for &index in indices {
            let outcome = &mut self.tested.outcomes[index];
            if outcome.fate == Fate::Untried || outcome.fate.is_undetected() {
                *outcome = Outcome { not_built: true, ..Outcome::of(Fate::Unreached) };
            }
        }
    }

    /// Writes the chosen mutants into the tree, behind switches.
    fn weave(&self, chosen: &[usize]) -> Result<Weave> {
        let weave = switch::weave(self.mutants, chosen, &self.workspace.exchange_inside(""));
        for file in &weave.files {
            self.workspace.write(&file.source.path, &file.text)?;
            if let Some((path, text)) = &file.companion {
                self.workspace.write(path, text)?;
            }
        }
        Ok(weave)
    }

    fn unweave(&self, weave: &Weave) -> Result<()> {
        for file in &weave.files {
            self.workspace.write(&file.source.path, &*file.source.text)?;
            file.companion.iter().for_each(|(path, _)| self.workspace.remove(path));
        }
        Ok(())
    }

    /// Runs the project's own build command, if it has one.
    fn builds(&self) -> Result<bool> {
        let Some(script) = &self.project.build else { return Ok(true) };
        Ok(self.workspace.run(&Job::shell(Check::Mutation, "build", script).folder(&self.project.root))?.succeeded())
    }

    /// The words that start the driver, and `job` with the gate's own binary in its view.
    fn with_driver(&self, job: Job, verb: &str, folder: &str) -> Result<(Job, Vec<String>)> {
        let program = std::env::current_exe().explain("find patchgate's own binary", "Mount /proc.")?;
        let words =
            [&program.display().to_string(), "mutate", "--driver", verb, &self.workspace.exchange_inside(folder)];
        Ok((job.show(program), words.map(str::to_owned).to_vec()))
    }

    /// Has the driver try the woven mutants that are `wanted`, in the folder and with the variables of `job`.
    fn drive(&mut self, job: Job, tests: Tests, weave: &Weave, wanted: &[usize]) -> Result<Option<Results>> {
        let number = |index: &usize| weave.numbered.iter().position(|it| it == index).map(|at| at + 1);
        let mutants: Vec<usize> = wanted.iter().filter_map(number).collect();
        let label = format!("{} with {}", self.project.name(), count(mutants.len(), "mutant"));
        let most = self.workspace.caps().command_seconds as f64 * STARTING_SHARE;
        let plan =
            Plan { tests, mutants, jobs: self.engine.jobs, seconds: self.engine.time_left().as_secs_f64().min(most) };
        self.workspace.give(PLAN_FILE, serde_json::json!(plan).to_string())?;
        let (job, words) = self.with_driver(job, "run", "")?;
        let log = if tracing::enabled!(tracing::Level::DEBUG) { "patchgate=debug" } else { "off" };
        self.workspace.run(&Job { words, label, ..job }.env("PATCHGATE_LOG", log))?;
        let results = self.workspace.take(RESULTS_FILE).and_then(|text| serde_json::from_str::<Results>(&text).ok());
        let stopped = || Results { obstacle: Some("the driver was stopped".to_owned()), ..Results::default() };
        let results = results.unwrap_or_else(stopped);
        if let Some(obstacle) = &results.obstacle {
            tracing::info!("mutation: {obstacle}; rewriting the files instead, which is slower");
            return Ok(None);
        }
        self.tested.doubt = self.tested.doubt.take().or(results.doubt.clone());
        self.tested.flaky.extend(results.flaky.iter().cloned());
        self.failing_when_switched += results.failing;
        Ok(Some(results))
    }

    /// Takes the driver's outcomes, unless no test passed.
    fn accept(&mut self, weave: &Weave, results: Option<Results>) {
        for (number, outcome) in results.filter(|it| it.passing > 0).into_iter().flat_map(|it| it.outcomes) {
            if let Some(&index) = weave.numbered.get(number.wrapping_sub(1)) {
                self.tested.outcomes[index] = outcome;
            }
        }
    }
}
