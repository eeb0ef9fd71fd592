//! The slow way, which always works: write one mutant into its file, and run the suite.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Lab;
use crate::change::Role;
use crate::change::path::stem;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::mutation::mutant::{Outcome, SourceFile};
use crate::evidence::runner::{self, Order, Selection};
use crate::facts::Language;
use crate::model::Check;
use crate::model::mutation::{Fate, Method};
use crate::model::results::{Ending, SuiteRun, TestResult};
use crate::progress::Meter;

const SLOWDOWN: u32 = 5;
const SPARE_TIME: Duration = Duration::from_secs(10);
/// No language can load a file that starts with this.
const PLANTED_FAULT: &str = ") a fault that was planted to see whether the tests load this file\n";

pub fn test(lab: &mut Lab<'_, '_>) -> Result<()> {
    let mut wanted = lab.with_fate(|fate| fate == Fate::Untried);
    let (budget, mutants) = (&lab.engine.budget, lab.mutants);
    let head_run = lab.engine.session.head_run(lab.project);
    let suite_seconds = head_run.as_ref().map_or(0.0, |run| run.cpu_seconds);
    if !lab.has_surveyed {
        // The run that switches would have needed to find each mutant's tests is spent on trials.
        budget.spend(-suite_seconds);
    }
    wanted.retain(|&index| budget.affords(&mutants[index], suite_seconds));
    let undetected = lab.with_fate(Fate::is_undetected);
    let failing_anyway = head_run.as_ref().map_or(0, |run| run.failed().count());
    let may_be_disturbed = lab.failing_when_switched > failing_anyway && !undetected.is_empty();
    let is_needed =
        !wanted.is_empty() || may_be_disturbed || unproven_files(lab).iter().any(|it| is_tested_by_name(lab, it));
    if !is_needed || lab.engine.budget.time_left().is_zero() {
        return Ok(());
    }
    // Written anew, so that the baseline's time includes a build.
    for file in wanted.iter().map(|&index| &lab.mutants[index].file) {
        lab.workspace.replace_source(&file.path, &file.text)?;
    }
    let is_head = lab.engine.session.head().is_ok_and(|head| std::ptr::eq(head, lab.layout));
    let baseline = match head_run.filter(|run| is_head && run.is_whole() && run.failed().next().is_none()) {
        Some(run) => (*run).clone(),
        None => run_suite(lab, Selection::All, None)?,
    };
    if let Some(obstacle) = obstacle(&baseline) {
        lab.tested.doubt = Some(format!("{}: {obstacle}", lab.project.name()));
        return Ok(());
    }
    if lab.failing_when_switched > baseline.failed().count() + baseline.broken.len() {
        // The switches themselves broke a test, which might have been the killer.
        undetected.iter().for_each(|&index| lab.tested.outcomes[index] = Outcome::default());
        wanted.extend(undetected);
    }
    let likeliest = Some(lab.changed_tests()).filter(|files| is_short_cut(lab, files, &baseline));
    let mut quick = likeliest.map(|files| Rewriter::new(baseline.clone(), Selection::Files(files)));
    let mut rewriter = Rewriter::new(baseline, Selection::All);
    let meter = Meter::start("mutation: one mutant at a time", Some(wanted.len()));
    let mut last_cost = 0.0;
    for index in wanted {
        if !budget.affords(&mutants[index], last_cost) {
            continue;
        }
        let (file, text, before) = (&mutants[index].file, mutants[index].rewritten_file(), lab.workspace.cpu_seconds());
        let (fate, killed_by) = match quick.as_mut().map(|quick| quick.try_text(lab, file, &text)).transpose()? {
            Some(killed @ ((Fate::Killed, Some(_)) | (Fate::Unviable, _))) => killed,
            _ => rewriter.try_text(lab, file, &text)?,
        };
        last_cost = lab.workspace.cpu_seconds() - before;
        budget.spend(last_cost);
        meter.advance();
        lab.tested.outcomes[index] = Outcome { method: Method::Rewrite, killed_by, ..Outcome::of(fate) };
    }
    for file in unproven_files(lab).into_iter().filter(|_| !budget.time_left().is_zero()) {
        if rewriter.try_text(lab, file, &format!("{PLANTED_FAULT}{}", file.text))?.0 != Fate::Survived {
            continue;
        }
        if is_tested_by_name(lab, file) {
            let doubt = format!("a fault planted in {} went unnoticed: the tests seem to load another copy", file.path);
            lab.tested.doubt = Some(doubt);
        }
        let outcomes = lab.mutants.iter().zip(&mut lab.tested.outcomes);
        outcomes.filter(|(it, _)| it.file.path == file.path).for_each(|(_, outcome)| outcome.fate = Fate::Unreached);
    }
    lab.tested.flaky.extend(rewriter.steady.into_iter().filter(|(_, is_steady)| !is_steady).map(|(id, _)| id));
    Ok(())
}

/// Whether these files hold some of the tests and not all. Where a build comes first, that is what costs.
fn is_short_cut(lab: &Lab<'_, '_>, files: &[String], baseline: &SuiteRun) -> bool {
    let inside = baseline.tests.iter().filter(|test| files.contains(&test.path)).count();
    let is_reference = lab.engine.session.context.request.mutation.rewrite;
    !is_reference && lab.project.language() != Some(Language::Rust) && (1..baseline.tests.len() / 2).contains(&inside)
}

fn run_suite(lab: &Lab<'_, '_>, selection: Selection, timeout: Option<Duration>) -> Result<SuiteRun> {
    let mut project = lab.project.clone();
    // A linter's objection to a mutant says nothing about the tests.
    project.args.extend((project.runner == RunnerKind::Go).then(|| "-vet=off".to_owned()));
    runner::run(&lab.workspace, &project, &Order { timeout, ..Order::new(Check::Mutation, selection) })
}

fn obstacle(baseline: &SuiteRun) -> Option<String> {
    match &baseline.ending {
        Ending::Unable(why) => Some(why.clone()),
        Ending::Early { .. } | Ending::Stopped(_) => Some("the suite does not finish even without a mutant".to_owned()),
        Ending::Complete if baseline.tests.iter().any(TestResult::passed) => None,
        Ending::Complete => Some(match baseline.broken.first() {
            Some(broken) => format!("the suite does not build even without a mutant: {}", broken.failure.cause),
            None => "no test passes even without a mutant".to_owned(),
        }),
    }
}

/// The files of which nothing shows that the tests load them.
fn unproven_files<'a>(lab: &Lab<'a, '_>) -> Vec<&'a SourceFile> {
    let mut files: BTreeMap<&str, Option<&SourceFile>> = BTreeMap::new();
    for (mutant, outcome) in lab.mutants.iter().zip(&lab.tested.outcomes) {
        let is_compiled =
            outcome.method == Method::Switch && matches!(mutant.file.language, Language::Rust | Language::Go);
        let is_proof = is_compiled || outcome.reaching_tests > 0 || !outcome.fate.is_undetected();
        let file = files.entry(&mutant.file.path).or_insert(Some(&mutant.file));
        *file = file.filter(|_| !is_proof);
    }
    files.into_values().flatten().collect()
}

/// Whether a changed test names the file and calls one of its mutated functions, with no mock in between.
fn is_tested_by_name(lab: &Lab<'_, '_>, file: &SourceFile) -> bool {
    let mutants = lab.mutants.iter().filter(|mutant| mutant.file.path == file.path && !mutant.function.is_empty());
    let calls: BTreeSet<String> =
        mutants.filter_map(|it| Some(format!("{}(", it.function.rsplit(['.', ':']).next()?))).collect();
    let changed = lab.engine.session.context.change.files.iter();
    let tests = changed.filter(|it| it.role == Role::Test && Language::of(&it.path) == Some(file.language));
    tests.filter_map(|test| lab.layout.text(&test.path)).any(|text| {
        let words = || text.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
        words().any(|word| word == stem(&file.path))
            && calls.iter().any(|call| text.contains(call))
            && !text.to_lowercase().contains("mock")
    })
}

struct Rewriter {
    baseline: SuiteRun,
    selection: Selection,
    /// Whether each killer so far passed again without its mutant.
    steady: BTreeMap<String, bool>,
}

impl Rewriter {
    fn new(baseline: SuiteRun, selection: Selection) -> Self {
        Self { baseline, selection, steady: BTreeMap::new() }
    }

    fn run(&self, lab: &Lab<'_, '_>) -> Result<SuiteRun> {
        run_suite(
            lab,
            self.selection.clone(),
            Some(Duration::from_millis(self.baseline.millis) * SLOWDOWN + SPARE_TIME),
        )
    }

    fn try_text(&mut self, lab: &Lab<'_, '_>, file: &SourceFile, text: &str) -> Result<(Fate, Option<String>)> {
        lab.workspace.replace_source(&file.path, text)?;
        // A busy machine can stall a run that would have passed, so one that does not finish must do so twice.
        let run = self.run(lab).and_then(|run| if run.ending == Ending::Complete { Ok(run) } else { self.run(lab) });
        lab.workspace.replace_source(&file.path, &file.text)?;
        let run = run?;
        let is_broken = run.broken.len() > self.baseline.broken.len() || matches!(run.ending, Ending::Unable(_));
        let is_compiled = !matches!(file.language, Language::Python | Language::JavaScript);
        match run.ending {
            Ending::Stopped(_) => return Ok((Fate::Hung, None)),
            _ if is_broken => return Ok((if is_compiled { Fate::Unviable } else { Fate::Killed }, None)),
            Ending::Early { .. } => return Ok((Fate::Killed, None)),
            _ => {}
        }
        let used_to_pass = |test: &&TestResult| self.baseline.get(&test.id).is_none_or(TestResult::passed);
        let killers: Vec<&TestResult> = run.failed().filter(used_to_pass).collect();
        let is_steady = |steady: &BTreeMap<String, bool>, test: &TestResult| steady.get(&test.id) == Some(&true);
        let is_new = killers.iter().any(|test| !self.steady.contains_key(&test.id));
        if is_new && !killers.iter().any(|test| is_steady(&self.steady, test)) {
            let again = self.run(lab)?;
            for test in &killers {
                let passes = again.get(&test.id).is_none_or(TestResult::passed);
                *self.steady.entry(test.id.clone()).or_insert(true) &= passes;
            }
        }
        let killer = killers.into_iter().find(|test| is_steady(&self.steady, test));
        Ok(killer.map_or((Fate::Survived, None), |test| (Fate::Killed, Some(test.id.clone()))))
    }
}
