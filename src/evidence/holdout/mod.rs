//! The `holdout` check. Nothing that its runs print, and no name of theirs, goes anywhere but the maintainer's log.

mod hidden;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::machine::cache;
use super::plan;
use super::plan::project::{self, Project};
use super::runner::{Order, Selection};
use super::session::Session;
use super::suite::Suite;
use super::trees::layout::Layout;
use super::trees::splice::splice;
use super::trees::workspace::Purpose;
use crate::change::{Content, is_code};
use crate::error::{Error, Explain, Result};
use crate::model::Check;
use crate::model::observation::{HiddenFate, HiddenTest, HoldoutEvidence};
use crate::model::results::{Canary, Ending, Failure, SuiteRun, TestResult};
use crate::model::run::FailureClass;
use store::HiddenFile;

/// `None` if the change affects no project that has hidden tests.
pub fn gather(session: &Session<'_>, source: &std::path::Path, changed: &[String]) -> Result<Option<HoldoutEvidence>> {
    let (context, files) = (session.context, store::read(session, source)?);
    let mut base = session.base()?.clone();
    let mut head = splice(context.change, session.head()?, &base)?;
    for file in &files {
        for layout in [&mut base, &mut head] {
            layout.set_with_mode(&file.path, &file.content, file.is_executable).map_err(|_| unspeakable())?;
        }
    }
    let projects = project::find(&context.policy.run, session.recipe()?, &base, &head);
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
    let is_ownerless = |file: &&HiddenFile| is_code(&file.path) && project::owner(&projects, &file.path).is_none();
    for file in files.iter().filter(is_ownerless).filter(|_| !changed.is_empty()) {
        if !hidden::unreported(session, &file.path, &text_of(file), &[]).is_empty() {
            gatherer.note(&file.path, HiddenFate::NotRun, "no project's runner covers it");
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
    Ok(Some(gatherer.evidence).filter(|evidence| !affected.is_empty() || !evidence.tests.is_empty()))
}

fn text_of(file: &HiddenFile) -> String {
    Content::decode(&file.content).text().unwrap_or_default().to_owned()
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
    fn run<'f>(&mut self, suite: &Suite<'_, '_>, files: &[&'f HiddenFile]) -> Result<()> {
        let texts: BTreeMap<&str, String> = files.iter().map(|it| (it.path.as_str(), text_of(it))).collect();
        let order = Order::new(Check::Holdout, Selection::Added(texts.keys().map(|it| (*it).to_owned()).collect()));
        let order = order.with_canary(suite.changed);
        let run_on = |layout: &Layout<'_>| -> Result<SuiteRun> {
            let may_prune = |path: &str| suite.is_test_file(path).filter(|_| !texts.contains_key(path));
            let mut run = suite.bench_for(Purpose::Hidden, "hidden", layout)?.run_steadily(&order, &may_prune)?;
            run.tests.retain(|test| texts.contains_key(test.path.as_str()));
            Ok(run)
        };
        let head = run_on(&self.head)?;
        let unreported = |results: Vec<&TestResult>| -> Vec<(&str, String)> {
            let names = |(&path, text): (&&'f str, &String)| {
                hidden::unreported(suite.session, path, text, &results).into_iter().map(move |name| (path, name))
            };
            texts.iter().flat_map(names).collect()
        };
        let is_clean = head.is_whole()
            && !head.tests.is_empty()
            && head.tests.iter().all(TestResult::passed)
            && matches!(head.canary, Canary::Failed | Canary::NotPlanted)
            && unreported(head.tests.iter().collect()).is_empty();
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
        let has_one_environment = suite.has_one_environment()?;
        let fails_otherwise = |test: &TestResult| {
            let both = test.failure().zip(failure_in(&base, &test.id, &test.path));
            both.is_some_and(|(now, before)| !now.is_same_as(before, None))
        };
        let base_again =
            &if head.tests.iter().any(fails_otherwise) { run_on(&self.base)? } else { SuiteRun::default() };
        let sides = Sides { head: &head, base: &base, base_again, texts: &texts, names: &names, has_one_environment };

        let only_on_base = base.tests.iter().filter(|test| head.get(&test.id).is_none());
        let results: Vec<&TestResult> = head.tests.iter().chain(only_on_base).collect();
        let reported = results.iter().map(|it| (it.id.clone(), it.path.as_str(), it.name.clone()));
        let with_id = |(path, name): (&'f str, String)| (format!("{path} {name}").trim_end().to_owned(), path, name);
        for (id, path, name) in reported.chain(unreported(results.clone()).into_iter().map(with_id)) {
            let said = failure_in(&head, &id, path).map_or("did not run".to_owned(), |it| it.cause.to_string());
            self.note(&id, sides.fate(&id, path, &name), &said);
        }
        Ok(())
    }

    fn note(&mut self, id: &str, fate: HiddenFate, said: &str) {
        let opaque: String = cache::key(&[&self.salt, id]).chars().take(8).collect();
        if fate != HiddenFate::Passed {
            let _ = writeln!(self.log, "hidden test {opaque} is {id}: {said}");
        }
        self.evidence.tests.push(HiddenTest { id: opaque, fate });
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
    /// A second run on the base, if a test fails on both sides and not in the same words.
    base_again: &'r SuiteRun,
    /// The source of each hidden file, by its path.
    texts: &'r BTreeMap<&'r str, String>,
    /// Those of the changed symbols and their callers.
    names: &'r BTreeSet<String>,
    has_one_environment: bool,
}

impl Sides<'_> {
    fn fate(&self, id: &str, path: &str, name: &str) -> HiddenFate {
        let (now, before) = (self.head.get(id), self.base.get(id));
        if now.is_some_and(TestResult::passed) {
            return HiddenFate::Passed;
        }
        let Some(failure) = failure_in(self.head, id, path) else {
            let was_due = before.is_some_and(TestResult::ran) || self.head.ending != Ending::Complete;
            return if was_due { HiddenFate::KeptFromRunning } else { HiddenFate::NotRun };
        };
        let reaches_change = || self.texts.get(path).is_some_and(|text| hidden::mentions(path, text, name, self.names));
        match failure_in(self.base, id, path) {
            None if now.is_none() => HiddenFate::KeptFromRunning,
            None => HiddenFate::Regressed,
            Some(old) if old.cause == failure.cause && old.cause.class == FailureClass::Environment => {
                HiddenFate::Wanting
            }
            Some(old) if now.is_none() && self.is_malformed(old) => HiddenFate::NotRun,
            Some(_) if self.has_one_environment || reaches_change() => HiddenFate::StillFails,
            Some(old) if failure.is_same_as(old, failure_in(self.base_again, id, path)) => HiddenFate::FailsElsewhere,
            Some(_) => HiddenFate::StillFails,
        }
    }

    /// The failure lies in a hidden file that no code could make load.
    fn is_malformed(&self, failure: &Failure) -> bool {
        let file = failure.cause.path.as_deref().and_then(|path| self.texts.get_key_value(path));
        file.is_some_and(|(path, text)| hidden::has_syntax_error(path, text))
    }
}
