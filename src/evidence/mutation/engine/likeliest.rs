//! In a long suite, mutants meet the changed tests first. The rest runs only if those let one through.

use super::Lab;
use super::driving::outcomes;
use crate::error::Result;
use crate::evidence::mutation::budget::SPARE_CPU_SECONDS;
use crate::evidence::mutation::driver::{Plan, Tests};
use crate::evidence::mutation::switch::Weave;
use crate::evidence::sandbox::Job;
use crate::model::mutation::Fate;
use crate::model::results::{SuiteRun, TestResult};

/// The changed test files, if trying them first can save a run of the suite that is worth saving.
pub fn files(lab: &Lab<'_, '_>) -> Option<Vec<String>> {
    let (session, budget) = (lab.engine.session, &lab.engine.budget);
    let is_advice = budget.cpu_seconds_left().is_some() && !lab.mutants.iter().any(|mutant| budget.is_owed(mutant));
    let run = session.head_run(lab.project).filter(|run| run.cpu_seconds > SPARE_CPU_SECONDS)?;
    let is_green = |path: &String| {
        let mut tests = run.tests.iter().filter(|test| test.path == *path);
        tests.clone().any(TestResult::passed) && tests.all(|test| test.failure().is_none())
    };
    let files: Vec<String> = lab.changed_tests().into_iter().filter(is_green).collect();
    (is_advice && lab.is_head() && are_a_small_part(&files, &run)).then_some(files)
}

pub fn are_a_small_part(files: &[String], run: &SuiteRun) -> bool {
    let inside = run.tests.iter().filter(|test| files.contains(&test.path)).count();
    (1..run.tests.len() / 2).contains(&inside)
}

/// Keeps the kills by `tests`, which are a part of the suite. Gives the mutants that the whole suite must still meet.
pub fn try_first(lab: &mut Lab<'_, '_>, job: Job, tests: Tests, weave: &Weave, chosen: &[usize]) -> Result<Vec<usize>> {
    let (session, budget) = (lab.engine.session, &lab.engine.budget);
    // The suite's share is paid out now, since its run may never come.
    let suite_seconds = session.head_run(lab.project).map_or(0.0, |run| run.cpu_seconds);
    budget.spend(-suite_seconds * std::mem::take(&mut lab.share_of_suite));
    // The other half is kept for confirming a survivor.
    let cpu_seconds = budget.cpu_seconds_left().map(|left| left / 2.0);
    let before = lab.workspace.cpu_seconds();
    let results = lab.carry_out(job, &Plan { is_part: true, cpu_seconds, ..lab.plan(tests, weave, chosen) })?;
    budget.spend(lab.workspace.cpu_seconds() - before);

    // A part may fail for want of the rest. Only the whole suite can show that something is wrong.
    if results.obstacle.is_some() || results.doubt.is_some() || results.passing == 0 {
        return Ok(chosen.to_vec());
    }
    lab.has_surveyed = true;
    lab.tested.flaky.extend(results.flaky.iter().cloned());
    let (killed, mut open): (Vec<_>, Vec<_>) =
        outcomes(weave, results).into_iter().partition(|it| it.1.fate.is_detected());
    killed.into_iter().for_each(|(index, outcome)| lab.tested.outcomes[index] = outcome);

    // The whole suite's first run alone shows what no test reaches. A survivor needs trials as well.
    let is_worth_asking = |index: usize, fate: Fate| {
        fate == Fate::Unreached || (fate == Fate::Survived && budget.allows(&lab.mutants[index]))
    };
    if !open.iter().any(|(index, outcome)| is_worth_asking(*index, outcome.fate)) {
        return Ok(Vec::new());
    }
    open.sort_by_key(|(index, outcome)| (outcome.fate != Fate::Survived, *index));
    Ok(open.into_iter().map(|(index, _)| index).collect())
}
