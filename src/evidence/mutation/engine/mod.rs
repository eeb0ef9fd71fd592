//! Finds out what becomes of mutants in one project: behind switches where it can, and by rewriting for the rest.

mod cargo;
mod compiled;
mod go;
mod interpreted;
mod not_built;
mod probe;
mod rewrite;

use std::collections::BTreeSet;

use super::budget::{Budget, STARTING_SHARE};
use super::driver::{PLAN_FILE, Plan, RESULTS_FILE, Results, Tests};
use super::mutant::{Mutant, Outcome, Switch};
use super::switch::{self, Weave};
use crate::config::run::RunnerKind;
use crate::error::{Explain, Result};
use crate::evidence::machine::prebuilt;
use crate::evidence::plan::project::Project;
use crate::evidence::runner;
use crate::evidence::sandbox::Job;
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::Check;
use crate::model::mutation::Fate;
use crate::model::words::count;

pub struct Engine<'a, 'r> {
    pub session: &'a Session<'r>,
    pub budget: Budget,
    jobs: usize,
}

#[derive(Default)]
pub struct Tested {
    /// One for each mutant.
    pub outcomes: Vec<Outcome>,
    /// Why the outcomes cannot be believed, or why there are none.
    pub doubt: Option<String>,
    pub flaky: BTreeSet<String>,
    /// Where a slower way had to be taken.
    pub remarks: Vec<String>,
}

impl<'a, 'r> Engine<'a, 'r> {
    pub fn new(session: &'a Session<'r>, budget: Budget) -> Self {
        let context = session.context;
        let asked = context.request.mutation.jobs.or_else(|| std::thread::available_parallelism().ok());
        let jobs = asked.filter(|_| !context.policy.run.serial).map_or(1, usize::from);
        Self { session, jobs, budget }
    }

    /// `name` is the tree's, for progress lines.
    pub fn test(&self, name: &str, layout: &Layout<'_>, project: &Project, mutants: &[Mutant]) -> Result<Tested> {
        let unbuilt =
            |it: &Mutant| Outcome::of(if it.switch == Switch::Unviable { Fate::Unviable } else { Fate::Untried });
        let tested = Tested { outcomes: mutants.iter().map(unbuilt).collect(), ..Tested::default() };
        if !mutants.iter().any(|mutant| self.budget.allows(mutant)) {
            return Ok(tested);
        }
        let workspace = self.session.workspace(name, layout)?;
        prebuilt::share(self.session, &workspace, layout, project)?;
        let is_rust = project.language() == Some(Language::Rust);
        let is_cold = project.runner == RunnerKind::Cargo && self.session.is_first_use(project)?;
        let project = &if is_cold { cargo::for_one_build(project) } else { project.clone() };
        if is_cold {
            // A build that the pull request committed would be trusted in place of its sources.
            workspace.remove(&crate::change::path::join(&project.root, "target"));
        } else {
            self.session.warm(&workspace, layout, project)?;
        }
        let mut lab = Lab {
            engine: self,
            workspace,
            layout,
            project,
            mutants,
            tested,
            is_cold,
            failing_when_switched: 0,
            has_surveyed: false,
        };
        // Go's answer costs no build, so it is asked first. Rust's is asked only about what the switches leave open.
        let mut left_out = if project.runner == RunnerKind::Go { not_built::in_go(&lab)? } else { Vec::new() };
        lab.mark_not_built(&left_out);
        let mut switchable = lab.with_fate(|fate| fate == Fate::Untried);
        switchable.retain(|&index| mutants[index].switch != Switch::None);
        if cfg!(target_os = "linux") && !self.session.context.request.mutation.rewrite && !switchable.is_empty() {
            match project.language() {
                // The driver runs the test programs itself, and starts from `cargo test`.
                Some(Language::Rust) if project.runner == RunnerKind::Nextest && !project.command.is_empty() => {}
                Some(Language::Rust) => cargo::test(&mut lab, switchable)?,
                Some(Language::Go) => go::test(&mut lab, switchable)?,
                Some(Language::Python | Language::JavaScript) => interpreted::test(&mut lab, &switchable)?,
                _ => {}
            }
        }
        if lab.tested.doubt.is_none() {
            if is_rust {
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
    has_surveyed: bool,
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
            self.workspace.replace_source(&file.source.path, &file.text)?;
            if let Some((path, text)) = &file.companion {
                self.workspace.write(path, text)?;
            }
        }
        Ok(weave)
    }

    fn unweave(&self, weave: &Weave) -> Result<()> {
        for file in &weave.files {
            self.workspace.replace_source(&file.source.path, &file.source.text)?;
            file.companion.iter().for_each(|(path, _)| self.workspace.remove(path));
        }
        Ok(())
    }

    /// Runs the project's own build command, if it has one.
    fn builds(&self) -> Result<bool> {
        Ok(runner::build(&self.workspace, self.project, Check::Mutation)?.is_none())
    }

    /// The changed test files, which are the likeliest to kill a mutant of the changed lines.
    fn changed_tests(&self) -> Vec<String> {
        let files = self.engine.session.context.change.files.iter();
        let is_ours = |path: &String| self.layout.has(path) && crate::change::path::is_within(path, &self.project.root);
        files.filter(|it| it.role == crate::change::Role::Test && is_ours(&it.path)).map(|it| it.path.clone()).collect()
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
        let (budget, steps) = (&self.engine.budget, Some(mutants.len()));
        let plan = Plan {
            tests,
            mutants,
            owed: wanted.iter().filter(|&&index| budget.is_owed(&self.mutants[index])).filter_map(number).collect(),
            jobs: self.engine.jobs,
            seconds: budget.time_left().as_secs_f64().min(most),
            cpu_seconds: budget.cpu_seconds_left(),
            share_of_suite: budget.share_of_suite,
        };
        self.workspace.give(PLAN_FILE, serde_json::json!(plan).to_string())?;
        let (job, words) = self.with_driver(job, "run", "")?;
        let log = if tracing::enabled!(tracing::Level::DEBUG) { "patchgate=debug" } else { "off" };
        self.workspace.run(&Job { words, label, steps, ..job }.env("PATCHGATE_LOG", log))?;
        let results = self.workspace.take(RESULTS_FILE).and_then(|text| serde_json::from_str::<Results>(&text).ok());
        let stopped = || Results { obstacle: Some("the driver was stopped".to_owned()), ..Results::default() };
        let results = results.unwrap_or_else(stopped);
        self.has_surveyed = true;
        if let Some(obstacle) = &results.obstacle {
            self.remark(format!("{obstacle}, so each mutant was written into its file, which is slower"));
            return Ok(None);
        }
        results.remark.iter().for_each(|remark| self.remark(remark.clone()));
        budget.spend(results.cpu_seconds_charged);
        self.tested.doubt = self.tested.doubt.take().or(results.doubt.clone());
        self.tested.flaky.extend(results.flaky.iter().cloned());
        self.failing_when_switched += results.failing;
        Ok(Some(results))
    }

    fn remark(&mut self, remark: String) {
        tracing::info!("mutation: {remark}");
        self.tested.remarks.push(remark);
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
