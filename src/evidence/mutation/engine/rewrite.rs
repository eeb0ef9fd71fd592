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

const SLOWDOWN: u32 = 5;
const SPARE_TIME: Duration = Duration::from_secs(10);
/// No language can load a file that starts with this.
const PLANTED_FAULT: &str = ") a fault that was planted to see whether the tests load this file\n";

pub fn test(lab: &mut Lab<'_, '_>) -> Result<()> {
    let mut wanted = lab.with_fate(|fate| fate == Fate::Untried);
    let undetected = lab.with_fate(Fate::is_undetected);
    let failing_anyway = lab.engine.session.head_run(lab.project).map_or(0, |run| run.failed().count());
    let may_be_disturbed = lab.failing_when_switched > failing_anyway && !undetected.is_empty();
    let is_needed =
        !wanted.is_empty() || may_be_disturbed || unproven_files(lab).iter().any(|it| is_tested_by_name(lab, it));
    if !is_needed || lab.engine.time_left().is_zero() {
        return Ok(());
    }
    // Written anew, so that the baseline's time includes a build.
    for file in wanted.iter().map(|&index| &lab.mutants[index].file) {
        lab.workspace.replace_source(&file.path, &file.text)?;
    }
    let baseline = run_suite(lab, None)?;
    if let Some(obstacle) = obstacle(&baseline) {
        lab.tested.doubt = Some(format!("{}: {obstacle}", lab.project.name()));
        return Ok(());
    }
    if lab.failing_when_switched > baseline.failed().count() + baseline.broken.len() {
        // The switches themselves broke a test, which might have been the killer.
        undetected.iter().for_each(|&index| lab.tested.outcomes[index] = Outcome::default());
        wanted.extend(undetected);
    }
    let mut rewriter = Rewriter { baseline, steady: BTreeMap::new() };
    for index in wanted {
        if lab.engine.time_left().is_zero() {
            return Ok(());
        }
        let mutant = &lab.mutants[index];
        let (fate, killed_by) = rewriter.try_text(lab, &mutant.file, &mutant.rewritten_file())?;
        lab.tested.outcomes[index] = Outcome { method: Method::Rewrite, killed_by, ..Outcome::of(fate) };
    }
    for file in unproven_files(lab) {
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

fn run_suite(lab: &Lab<'_, '_>, timeout: Option<Duration>) -> Result<SuiteRun> {
    let mut project = lab.project.clone();
    // A linter's objection to a mutant says nothing about the tests.
    project.args.extend((project.runner == RunnerKind::Go).then(|| "-vet=off".to_owned()));
    runner::run(&lab.workspace, &project, &Order { timeout, ..Order::new(Check::Mutation, Selection::All) })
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
    /// Whether each killer so far passed again without its mutant.
    steady: BTreeMap<String, bool>,
}

impl Rewriter {
    fn run(&self, lab: &Lab<'_, '_>) -> Result<SuiteRun> {
        run_suite(lab, Some(Duration::from_millis(self.baseline.millis) * SLOWDOWN + SPARE_TIME))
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
