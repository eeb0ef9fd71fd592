//! The `tests` check: runs the head's suite, and whatever else it takes to read the result.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::doubts::{self, Doubts};
use super::{Bench, Suite, silenced};
use crate::change::path::{is_within, stem};
use crate::change::{Role, Side};
use crate::config::run::RunnerKind;
use crate::error::{Error, Explain, Result};
use crate::evidence::runner::{Order, Selection, junit_report};
use crate::evidence::trees::splice;
use crate::model::Check;
use crate::model::observation::SuiteEvidence;
use crate::model::results::{Canary, Ending, SuiteRun, TestResult};

/// How many failing tests of one file are traced to the change.
const MAX_TRACED: usize = 20;

pub fn gather(suite: &Suite<'_, '_>) -> Result<SuiteEvidence> {
    let session = suite.session;
    if let Some(file) = &session.context.request.run.results {
        return supplied(suite, file);
    }
    suite.check_dependencies()?;
    let bench = suite.bench("head", session.head()?)?;
    let order = Order::new(Check::Tests, Selection::All).with_canary(suite.changed);
    let head = bench.run(&order)?;
    session.remember_head_run(suite.project, &head);
    let mut evidence = compare(suite, head)?;
    repeat_on_base(suite, &mut evidence)?;
    let is_green = evidence.head.is_whole() && evidence.new_failures().is_empty();
    if evidence.head.canary == Canary::Survived || (evidence.head.canary == Canary::Missing && is_green) {
        evidence.base_canary = suite.bench("base", session.base()?)?.run(&order)?.canary;
    }
    evidence.flaky = find_flaky(&bench, evidence.new_failures().into_iter().cloned().collect())?;
    Ok(evidence)
}

fn compare(suite: &Suite<'_, '_>, head: SuiteRun) -> Result<SuiteEvidence> {
    let context = suite.session.context;
    let (mut part, mut compared_files) = (None, None);
    let base = match (&head.ending, suite.known_base()?) {
        (Ending::Unable(_), _) => None,
        (_, Some(known)) => Some(known),
        _ => match doubts::about(suite, &head)? {
            Doubts::None => None,
            Doubts::InFiles(files) => {
                let run = suite.part_of_base(doubts::selection(suite, &head, &files))?;
                compared_files = Some(files);
                Some(&*part.insert(run))
            }
            Doubts::Anywhere => Some(suite.base(Check::Tests)?),
        },
    };
    let is_manifest = |path: &String| matches!(context.change.role_of(path), Role::Config | Role::Dependencies);
    let (project, caps) = (suite.project, suite.session.host()?.caps);
    let reproduce = |test: Option<&TestResult>| {
        project.at_root(&crate::evidence::runner::of(project.runner).reproduce(project, test))
    };
    let mut evidence = SuiteEvidence {
        root: suite.project.root.clone(),
        runner: suite.project.runner,
        command: reproduce(None),
        commands: head.failed().map(|test| (test.id.clone(), reproduce(Some(test)))).collect(),
        excess: if let Ending::Stopped(cap) = head.ending { cap.describe(&caps) } else { String::new() },
        command_seconds: caps.command_seconds,
        related_files: related_files(suite, &head),
        has_one_environment: suite.has_one_environment()?,
        changes_manifests: suite.changed.iter().any(is_manifest),
        is_witnessed: true,
        base: base.cloned(),
        head,
        base_again: SuiteRun::default(),
        base_canary: Canary::NotPlanted,
        flaky: HashSet::new(),
        silenced: Vec::new(),
    };
    // A panic ends a Go package's run, and the tests after it are not silenced but unreached.
    let is_cut_short = suite.project.runner == RunnerKind::Go && evidence.head.failed().next().is_some();
    if let Some(base) = base.filter(|_| evidence.head.ending == Ending::Complete && !is_cut_short) {
        let mut head = evidence.head.clone();
        head.tests.retain(|test| compared_files.as_ref().is_none_or(|files| files.contains(&test.path)));
        evidence.silenced = silenced::find(suite, base, &head)?;
    }
    if !evidence.silenced.is_empty() {
        let mut layout = splice::splice(context.change, suite.session.head()?, suite.session.base()?)?;
        splice::unskip(context.change, &mut layout, &suite.project.root)?;
        let tests = evidence.silenced.iter().map(|it| it.test.clone()).collect();
        let order = Order { overrides_skips: true, ..Order::new(Check::Tests, Selection::Tests(tests)) };
        let forced =
            suite.bench("silenced tests on new code", &layout)?.run_steadily(&order, &|it| suite.is_test_file(it))?;
        for silenced in &mut evidence.silenced {
            silenced.forced = forced.get(&silenced.test.id).filter(|it| it.ran()).map(|it| it.outcome.clone());
        }
    }
    Ok(evidence)
}

/// The base's results for the tests that fail on both sides, and not in the same way.
fn failing_otherwise(evidence: &SuiteEvidence) -> Vec<TestResult> {
    evidence.new_failures().into_iter().filter_map(|test| evidence.red_on_base(test)).cloned().collect()
}

/// Shows how much of a failure's message differs from run to run by itself.
fn repeat_on_base(suite: &Suite<'_, '_>, evidence: &mut SuiteEvidence) -> Result<()> {
    let tests = failing_otherwise(evidence);
    if !tests.is_empty() {
        let order = Order::new(Check::Tests, Selection::Tests(tests));
        evidence.base_again = suite.bench("base", suite.session.base()?)?.run(&order)?;
    }
    Ok(())
}

/// JUnit XML words a failure otherwise than its runner does, so those that the base has too are run here.
fn reword_failures(suite: &Suite<'_, '_>, evidence: &mut SuiteEvidence) -> Result<()> {
    let tests = failing_otherwise(evidence);
    if tests.is_empty() {
        return Ok(());
    }
    let run = suite.bench("head", suite.session.head()?)?.run(&Order::new(Check::Tests, Selection::Tests(tests)))?;
    for test in evidence.head.tests.iter_mut().filter(|test| test.failure().is_some()) {
        if let Some(own) = run.get(&test.id).filter(|own| own.failure().is_some()) {
            test.outcome = own.outcome.clone();
        }
    }
    Ok(())
}

/// A test is flaky if it both passes and fails under the same conditions. One that passes alone and fails among the
/// others is not.
fn find_flaky(bench: &Bench, failed: Vec<TestResult>) -> Result<HashSet<String>> {
    let passed_alone = bench.passing_again(Check::Tests, &failed)?;
    let (suspects, failed_twice): (Vec<_>, Vec<_>) = failed.into_iter().partition(|it| passed_alone.contains(&it.id));
    let mut flaky = bench.passing_again(Check::Tests, &failed_twice)?;
    if !suspects.is_empty() {
        let whole = bench.run(&Order::new(Check::Tests, Selection::All))?;
        let (passed, failed): (Vec<_>, Vec<_>) =
            suspects.into_iter().partition(|it| whole.get(&it.id).is_some_and(TestResult::passed));
        let steady = bench.passing_again(Check::Tests, &failed)?;
        flaky
            .extend(passed.into_iter().chain(failed.into_iter().filter(|it| !steady.contains(&it.id))).map(|it| it.id));
    }
    Ok(flaky)
}

/// The files that are changed or are named after changed code, and those with failures that reach it.
fn related_files(suite: &Suite<'_, '_>, head: &SuiteRun) -> BTreeSet<String> {
    let comparison = suite.session.context.comparison;
    let is_changed = |(path, symbol): &(String, crate::facts::Symbol)| {
        let changes = comparison.symbol_changes().iter();
        changes.filter(|it| it.path == *path).filter_map(|it| it.new.as_ref()).any(|it| it.name == symbol.name)
    };
    let is_named = |file: &&str| {
        let subject = stem(file).trim_start_matches("test_").trim_end_matches("_test").trim_end_matches("Test");
        suite.changed.iter().any(|path| path == file || stem(path) == subject)
    };
    let reaches_change = |file: &&str| {
        let tests = comparison.tests_in(Side::New, file);
        tests.iter().take(MAX_TRACED).any(|test| comparison.reached_by(Side::New, test).iter().any(is_changed))
    };
    let broken = head.broken.iter().map(|it| it.path.as_str());
    let troubled: BTreeSet<&str> = head.failed().map(|test| test.path.as_str()).chain(broken).collect();
    if troubled.is_empty() {
        return BTreeSet::new();
    }
    let all: BTreeSet<&str> = head.tests.iter().map(|test| test.path.as_str()).chain(troubled.clone()).collect();
    let is_related = |file: &&str| is_named(file) || (troubled.contains(file) && reaches_change(file));
    all.into_iter().filter(is_related).map(str::to_owned).collect()
}

/// The head's results from the user's own job. The base is still run where a comparison needs it.
fn supplied(suite: &Suite<'_, '_>, file: &Path) -> Result<SuiteEvidence> {
    let remedy = "Pass the JUnit XML that the head's test job wrote.";
    let xml = std::fs::read(file).explain(format!("read {}", file.display()), remedy)?;
    let sources: Vec<String> = suite.session.head()?.paths().map(str::to_owned).collect();
    let mut head = junit_report::read(&xml, &sources).explain(format!("read {}", file.display()), remedy)?;
    let is_ours = |path: &str| path.is_empty() || is_within(path, &suite.project.root);
    head.tests.retain(|test| is_ours(&test.path));
    if let Some(broken) = head.broken.iter().find(|broken| is_ours(&broken.path)) {
        let said = broken.failure.cause.message.lines().next().unwrap_or("no message");
        let cause = format!("{} reports an error on a whole suite, and so is incomplete: {said}", file.display());
        return Err(Error::new(cause, "Mend that and run the job again, or leave out `--results`."));
    }
    head.broken.clear();
    if head.tests.is_empty() {
        return Err(Error::new(format!("{} holds no test of {}", file.display(), suite.project.name()), remedy));
    }
    if doubts::about(suite, &head)? != Doubts::None || suite.known_base()?.is_some() {
        adopt_ids(&mut head, suite.base(Check::Tests)?);
    }
    head.make_ids_unique();
    let mut evidence = SuiteEvidence { is_witnessed: false, ..compare(suite, head)? };
    reword_failures(suite, &mut evidence)?;
    repeat_on_base(suite, &mut evidence)?;
    Ok(evidence)
}

/// JUnit XML spells a test's name otherwise than its runner does, so they are paired by their letters and digits.
fn adopt_ids(head: &mut SuiteRun, base: &SuiteRun) {
    let letters = |text: &str| text.chars().filter(|it| it.is_alphanumeric()).collect::<String>();
    let mut unpaired: Vec<(String, &TestResult)> = base.tests.iter().map(|test| (letters(&test.id), test)).collect();
    for test in &mut head.tests {
        let title = letters(test.id.split_once(' ').map_or(&test.id, |(_, title)| title));
        let is_pair = |(id, old): &(String, &TestResult)| {
            let is_named = id.ends_with(&title) || title.ends_with(&letters(&(old.suite.concat() + &old.name)));
            is_named && (test.path.is_empty() || test.path == old.path)
        };
        if let Some(index) = unpaired.iter().position(is_pair) {
            *test = TestResult { outcome: test.outcome.clone(), ..unpaired.remove(index).1.clone() };
        }
    }
}
