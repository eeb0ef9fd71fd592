//! One project's tests, on whichever tree a check needs them.

mod doubts;
pub mod head;
mod silenced;

use std::cell::OnceCell;
use std::collections::HashSet;

use super::machine::{cache, prebuilt};
use super::plan::project::{self, Project};
use super::runner::{self, Order, Selection};
use super::session::Session;
use super::trees::layout::Layout;
use super::trees::splice::prune::prune;
use super::trees::workspace::{Purpose, Workspace};
use crate::error::{Error, Result};
use crate::model::Check;
use crate::model::results::{Outcome, SuiteRun, TestResult};

/// Each round can uncover errors that the last one's hid.
const MAX_PRUNINGS: usize = 5;

pub struct Suite<'s, 'a> {
    pub session: &'s Session<'a>,
    pub project: &'s Project,
    /// The paths that the change touches.
    pub changed: &'s [String],
    base: OnceCell<SuiteRun>,
}

/// A temporary tree that is ready to run the project's tests, with that tree's own runner settings.
pub struct Bench {
    workspace: Workspace,
    project: Project,
}

impl Bench {
    pub fn run(&self, order: &Order) -> Result<SuiteRun> {
        let run = runner::run(&self.workspace, &self.project, order)?;
        let Selection::Written(tests) = &order.selection else { return Ok(run) };
        // A runner may know a test by another name than its source has.
        if run.is_whole() && !tests.iter().all(|test| run.tests.iter().any(|result| result.is(test))) {
            return runner::run(&self.workspace, &self.project, &order.for_whole_files());
        }
        Ok(run)
    }

    pub fn read(&self, path: &str) -> Option<String> {
        self.workspace.read(path)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        self.workspace.replace_source(path, text)
    }

    /// Those of `failed` that pass when they are run again.
    pub fn passing_again(&self, check: Check, failed: &[TestResult]) -> Result<HashSet<String>> {
        if failed.is_empty() {
            return Ok(HashSet::new());
        }
        let again = self.run(&Order::new(check, Selection::Tests(failed.to_vec())))?;
        let passed: HashSet<&str> = again.tests.iter().filter(|it| it.passed()).map(|it| it.id.as_str()).collect();
        Ok(failed.iter().map(|test| test.id.clone()).filter(|id| passed.contains(id.as_str())).collect())
    }

    /// Runs the order, and takes a failure that does not come back for a pass.
    pub fn run_steadily(&self, order: &Order, may_prune: &dyn Fn(&str) -> Option<bool>) -> Result<SuiteRun> {
        let mut run = self.run_what_builds(order, may_prune)?;
        let doubtful = run.failed().filter(|test| test.failure().is_some_and(|failure| !failure.is_mismatch));
        let unsteady = self.passing_again(order.check, &doubtful.cloned().collect::<Vec<_>>())?;
        run.tests.iter_mut().filter(|test| unsteady.contains(&test.id)).for_each(|it| it.outcome = Outcome::Passed);
        Ok(run)
    }

    /// Takes out the tests that do not build, until the others run. `may_prune` says whether a file is all tests,
    /// or `None` if it must be left alone.
    pub fn run_what_builds(&self, order: &Order, may_prune: &dyn Fn(&str) -> Option<bool>) -> Result<SuiteRun> {
        let mut run = self.run(order)?;
        for _ in 0..MAX_PRUNINGS {
            let mut errors = std::collections::BTreeMap::<&str, Vec<(u32, &str)>>::new();
            for broken in &run.broken {
                let cause = &broken.failure.cause;
                let inner = cause.path.as_deref().zip(cause.line).filter(|(path, _)| may_prune(path) == Some(true));
                if let Some((path, line)) = inner.or(broken.line.map(|line| (broken.path.as_str(), line))) {
                    errors.entry(path).or_default().push((line, &cause.message));
                }
            }
            let pruned = errors.into_iter().filter_map(|(path, errors)| {
                Some((path, prune(path, &self.workspace.read(path)?, may_prune(path)?, &errors)?))
            });
            let pruned: Vec<(&str, String)> = pruned.collect();
            if pruned.is_empty() {
                break;
            }
            pruned.into_iter().try_for_each(|(path, text)| self.write(path, &text))?;
            run = SuiteRun { pruned: [run.pruned, run.broken].concat(), ..self.run(order)? };
        }
        Ok(run)
    }
}

impl<'s, 'a> Suite<'s, 'a> {
    pub fn new(session: &'s Session<'a>, project: &'s Project, changed: &'s [String]) -> Self {
        Self { session, project, changed, base: OnceCell::new() }
    }

    pub fn bench(&self, name: &str, layout: &Layout<'_>) -> Result<Bench> {
        self.bench_for(Purpose::Ordinary, name, layout)
    }

    pub fn bench_for(&self, purpose: Purpose, name: &str, layout: &Layout<'_>) -> Result<Bench> {
        let workspace = self.session.workspace_for(purpose, name, layout)?;
        self.session.warm(&workspace, layout, self.project)?;
        let is_detected = self.session.context.policy.run.project.is_empty();
        let is_same = |other: &Project| other.root == self.project.root && other.language() == self.project.language();
        let detected = if is_detected { project::detect(layout, self.session.recipe()?) } else { Vec::new() };
        let own = detected.into_iter().filter(is_same).min_by_key(|it| it.runner != self.project.runner);
        let project = own.unwrap_or_else(|| self.project.clone());
        prebuilt::share(self.session, &workspace, layout, &project)?;
        Ok(Bench { workspace, project })
    }

    /// Fails if the head's tests would not run with what the head asks for.
    pub fn check_dependencies(&self) -> Result<()> {
        let (base, head) = (self.session.base()?, self.session.head()?);
        if let Some(path) = head.missing_submodules().into_iter().find(|path| base.id_of(path) != head.id_of(path)) {
            let remedy = "Check out the head, and run `git submodule update --init --recursive`.";
            return Err(Error::new(format!("the head's commit of the submodule {path} is not here"), remedy));
        }
        match runner::of(self.project.runner).stale_dependencies(self.session, self.project)? {
            Some(why) => Err(Error::new(why, "Install or build what the head asks for, or set `run.setup`.")),
            None => Ok(()),
        }
    }

    /// The sides ask for different dependencies and only the head's are installed, so the old code proves nothing.
    pub fn has_one_environment(&self) -> Result<bool> {
        let wanted = |layout| runner::of(self.project.runner).shared_dependencies(layout, self.project);
        Ok(wanted(self.session.base()?) != wanted(self.session.head()?))
    }

    /// The base's results, if they cost nothing.
    pub fn known_base(&self) -> Result<Option<&SuiteRun>> {
        if self.base.get().is_none()
            && let Some(run) = self.cache_key()?.and_then(|key| self.session.cache().load("results", &key))
            && is_green(&run)
        {
            return Ok(Some(self.base.get_or_init(|| run)));
        }
        Ok(self.base.get())
    }

    pub fn base(&self, check: Check) -> Result<&SuiteRun> {
        if let Some(run) = self.known_base()? {
            return Ok(run);
        }
        // A chance failure on the base would excuse a real one on the head.
        let run =
            self.bench("base", self.session.base()?)?.run_steadily(&Order::new(check, Selection::All), &|_| None)?;
        if let Some(key) = self.cache_key()?.filter(|_| is_green(&run)) {
            self.session.cache().store("results", &key, &run);
        }
        Ok(self.base.get_or_init(|| run))
    }

    /// The base's results for a part of the suite.
    fn part_of_base(&self, selection: Selection) -> Result<SuiteRun> {
        let tests = if let Selection::Tests(tests) = &selection { tests.as_slice() } else { &[] };
        let ids = tests.iter().map(|test| test.id.as_str()).collect::<Vec<_>>().join("\0");
        let order = Order::new(Check::Tests, selection);
        let files = order.files().unwrap_or_default().join("\0");
        let key = self.cache_key()?.map(|key| cache::key(&[&key, &files, &ids]));
        if let Some(run) = key.as_ref().and_then(|key| self.session.cache().load("results", key)) {
            return Ok(run);
        }
        let run = self.bench("base", self.session.base()?)?.run_steadily(&order, &|_| None)?;
        key.iter()
            .filter(|_| run.is_whole() && run.failed().next().is_none())
            .for_each(|key| self.session.cache().store("results", key, &run));
        Ok(run)
    }

    /// The base's results for `tests`, and perhaps for more.
    pub fn base_for(&self, check: Check, tests: &[TestResult]) -> Result<SuiteRun> {
        match self.known_base()? {
            Some(run) if tests.iter().all(|test| run.find(test).is_some()) => Ok(run.clone()),
            _ => self.bench("base", self.session.base()?)?.run(&Order::new(check, Selection::Tests(tests.to_vec()))),
        }
    }

    /// For `Bench::run_what_builds`.
    pub fn is_test_file(&self, path: &str) -> Option<bool> {
        Some(self.session.context.change.role_of(path).is_test_side())
    }

    /// `None` where the results depend on what the key cannot see: the head's set-up command, or the network.
    fn cache_key(&self) -> Result<Option<String>> {
        let policy = &self.session.context.policy.run;
        if policy.setup.is_some() || policy.network {
            return Ok(None);
        }
        Ok(Some(cache::key(&[&self.session.base()?.fingerprint(), &self.session.environment_key(self.project)?])))
    }
}

/// Only such a run is cached. Any failure may be the machine's doing, and nothing in it tells for sure.
fn is_green(run: &SuiteRun) -> bool {
    run.is_whole() && run.tests.iter().any(TestResult::passed) && run.failed().next().is_none()
}
