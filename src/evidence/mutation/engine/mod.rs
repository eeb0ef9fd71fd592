//! Finds out what becomes of mutants in one project: behind switches where it can, and by rewriting for the rest.

mod cargo;
mod compiled;
mod driving;
mod go;
mod interpreted;
mod likeliest;
mod not_built;
mod probe;
mod rewrite;

use std::collections::BTreeSet;

use super::budget::Budget;
use super::mutant::{Mutant, Outcome, Switch};
use super::switch::{self, Weave};
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::machine::prebuilt;
use crate::evidence::plan::project::Project;
use crate::evidence::runner;
use crate::evidence::session::Session;
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::Language;
use crate::model::Check;
use crate::model::mutation::Fate;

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
            share_of_suite: self.budget.share_of_suite,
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
    /// What trials get besides the budget, as a share of the suite's first run.
    share_of_suite: f64,
}

impl Lab<'_, '_> {
    fn is_head(&self) -> bool {
        self.engine.session.head().is_ok_and(|head| std::ptr::eq(head, self.layout))
    }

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

    fn remark(&mut self, remark: String) {
        tracing::info!("mutation: {remark}");
        self.tested.remarks.push(remark);
    }
}
