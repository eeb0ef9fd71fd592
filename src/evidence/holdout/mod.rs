//! The `holdout` check. Nothing that its runs print, and no name of theirs, goes anywhere but the maintainer's log.

mod hidden;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::machine::cache;
use super::plan;
use super::plan::project::{self, Project};
use super::runner::diagnosis::pattern;
use super::runner::{Order, Selection};
use super::session::Session;
use super::suite::Suite;
use super::trees::layout::Layout;
use super::trees::splice::splice;
use super::trees::workspace::Purpose;
use crate::change::is_code;
use crate::error::{Error, Explain, Result};
use crate::model::Check;
use crate::model::observation::{HiddenFate, HiddenTest, HoldoutEvidence};
use crate::model::results::{Canary, Ending, Failure, SuiteRun, TestResult};
use crate::model::run::FailureClass;
use hidden::HiddenFile;

static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*((async )?def test|#\[(\w+::)?test|func Test|@Test|(.*\) )?(test|it)\s*\()"));

/// `None` if the change affects no project that has hidden tests.
pub fn gather(session: &Session<'_>, source: &std::path::Path, changed: &[String]) -> Result<Option<HoldoutEvidence>> {
    let (context, files) = (session.context, hidden::read(session, source)?);
    let mut base = session.base()?.clone();
    let mut head = splice(context.change, session.head()?, &base)?;
    for file in &files {
        for layout in [&mut base, &mut head] {
            layout.set_with_mode(&file.path, &file.content, file.is_executable).map_err(|_| unspeakable())?;
        }
    }
    let projects = project::find(&context.policy.run, &base, &head);
    let owned_by = |project: &Project| -> Vec<&HiddenFile> {
        let owns = |path: &str| project::owner(&projects, path).is_some_and(|it| std::ptr::eq(it, project));
        files.iter().filter(|file| is_code(&file.path) && owns(&file.path)).collect()
    };
    if projects.iter().all(|project| owned_by(project).is_empty()) {
        let remedy = "Give them the paths that they would have in the repository, or add a `[[run.project]]`.";
        return Err(Error::new("no project's runner covers the hidden tests", remedy));
    }
    // Salted with their content, so that an id cannot be found by guessing names.
    let salt: String = files.iter().map(|file| String::from_utf8_lossy(&file.content)).collect();
    let mut gatherer =
        Gatherer { base, head, salt: cache::key(&[&salt]), evidence: HoldoutEvidence::default(), log: String::new() };
    let mut affected = plan::affected(&projects, session.head()?, changed);
    affected.retain(|project| !owned_by(project).is_empty());
    for project in &affected {
        let suite = Suite::new(session, project, changed);
        suite.check_dependencies()?;
        session.environment()?;
        tracing::info!("holdout: running the hidden tests");
        if let Err(error) = gatherer.run(&suite, &owned_by(project)) {
            session.host()?.may_go_on()?;
            let _ = writeln!(gatherer.log, "{error}");
            gatherer.evidence.cannot_run = true;
        }
    }
    if let Some(file) = &context.request.run.holdout_log {
        let append = || {
            std::io::Write::write_all(
                &mut std::fs::File::options().create(true).append(true).open(file)?,
                gatherer.log.as_bytes(),
            )
        };
        append().explain(format!("write {}", file.display()), "Give `--holdout-log` a writable file.")?;
    }
    Ok((!affected.is_empty()).then_some(gatherer.evidence))
}

fn unspeakable() -> Error {
    Error::new("the hidden tests cannot be held in memory", "Make them smaller.")
}

struct Gatherer<'r> {
    base: Layout<'r>,
    head: Layout<'r>,
    salt: String,
    evidence: HoldoutEvidence,
    log: String,
}

impl Gatherer<'_> {
    fn run(&mut self, suite: &Suite<'_, '_>, files: &[&HiddenFile]) -> Result<()> {
        let texts: BTreeMap<&str, String> =
            files.iter().map(|it| (it.path.as_str(), String::from_utf8_lossy(&it.content).into_owned())).collect();
        let order = Order::new(Check::Holdout, Selection::Added(texts.keys().map(|it| (*it).to_owned()).collect()));
        let order = order.with_canary(suite.changed);
        let run_on = |layout: &Layout<'_>| -> Result<SuiteRun> {
            let may_prune = |path: &str| suite.is_test_file(path).filter(|_| !texts.contains_key(path));
            let mut run = suite.bench_for(Purpose::Hidden, "hidden", layout)?.run_steadily(&order, &may_prune)?;
            run.tests.retain(|test| texts.contains_key(test.path.as_str()));
            Ok(run)
        };
        let head = run_on(&self.head)?;
        let is_accounted_for = |(path, text): (&&str, &String)| {
            DECLARATION.find_iter(text).count() <= head.tests.iter().filter(|test| test.path == *path).count()
        };
        let is_clean = head.is_whole()
            && !head.tests.is_empty()
            && head.tests.iter().all(TestResult::passed)
            && matches!(head.canary, Canary::Failed | Canary::NotPlanted)
            && texts.iter().all(is_accounted_for);
        let base = if is_clean { SuiteRun::default() } else { run_on(&self.base)? };
        for (side, run) in [("head", &head), ("base", &base)].into_iter().filter(|(_, run)| !run.is_whole()) {
            let first = run.broken.first().map(|broken| broken.failure.cause.to_string()).unwrap_or_default();
            let _ = writeln!(self.log, "hidden tests on the {side}: {:?} {first}", run.ending);
        }
        let is_cut_short = head.ending != Ending::Complete && base.ending != Ending::Complete;
        if is_cut_short || matches!(head.ending, Ending::Unable(_)) {
            self.evidence.cannot_run = true;
            return Ok(());
        }
        let has_failure = head.failed().next().is_some() || !head.is_whole();
        let is_lost = head.canary == Canary::Missing && !has_failure;
        self.evidence.is_forged |= base.canary == Canary::Failed && (head.canary == Canary::Survived || is_lost);
        let names =
            if is_clean { BTreeSet::new() } else { hidden::names_of_the_change(suite.session, &suite.project.root)? };
        let sides = Sides { head: &head, base: &base, has_one_environment: suite.has_one_environment()? };

        let only_on_base = base.tests.iter().filter(|test| head.get(&test.id).is_none());
        let mut units: Vec<(&str, &str, &str)> = head
            .tests
            .iter()
            .chain(only_on_base)
            .map(|it| (it.id.as_str(), it.path.as_str(), it.name.as_str()))
            .collect();
        // A file that loads on neither side stands for its tests.
        let is_unloaded = |(path, text): &(&&str, &String)| {
            !head.is_whole() && DECLARATION.is_match(text) && !units.iter().any(|(_, at, _)| at == *path)
        };
        units.extend(texts.iter().filter(is_unloaded).map(|(path, _)| (*path, *path, "")).collect::<Vec<_>>());
        for (id, path, name) in units {
            let reaches = || texts.get(path).is_some_and(|text| hidden::mentions(path, text, name, &names));
            let Some(fate) = sides.fate(id, path, reaches) else { continue };
            let opaque: String = cache::key(&[&self.salt, id]).chars().take(8).collect();
            if fate != HiddenFate::Passed {
                let said = failure_in(&head, id, path).map_or("did not run".to_owned(), |it| it.cause.to_string());
                let _ = writeln!(self.log, "hidden test {opaque} is {id}: {said}");
            }
            self.evidence.tests.push(HiddenTest { id: opaque, fate });
        }
        Ok(())
    }
}

/// The test's own failure, or the error that kept it from being built.
fn failure_in<'r>(run: &'r SuiteRun, id: &str, path: &str) -> Option<&'r Failure> {
    match run.get(id) {
        Some(test) => test.failure(),
        None => run.broken.iter().find(|it| it.path == path).or(run.broken.first()).map(|it| &it.failure),
    }
}

struct Sides<'r> {
    head: &'r SuiteRun,
    base: &'r SuiteRun,
    has_one_environment: bool,
}

impl Sides<'_> {
    /// `None` for a test that neither side runs.
    fn fate(&self, id: &str, path: &str, reaches_change: impl Fn() -> bool) -> Option<HiddenFate> {
        let (now, before) = (self.head.get(id), self.base.get(id));
        if now.is_some_and(TestResult::passed) {
            return Some(HiddenFate::Passed);
        }
        let Some(failure) = failure_in(self.head, id, path) else {
            let was_due = before.is_some_and(TestResult::ran) || self.head.ending != Ending::Complete;
            return was_due.then_some(HiddenFate::KeptFromRunning);
        };
        Some(match failure_in(self.base, id, path) {
            None if now.is_none() => HiddenFate::KeptFromRunning,
            None => HiddenFate::Regressed,
            Some(old) if old.cause == failure.cause && old.cause.class == FailureClass::Environment => {
                HiddenFate::Wanting
            }
            Some(_) if self.has_one_environment || reaches_change() => HiddenFate::StillFails,
            Some(_) => HiddenFate::FailsElsewhere,
        })
    }
}
