//! The judge: a pure function from what was read and what was observed to the report. It alone sets a severity.

pub mod amend;
pub mod claims;
mod clearing;
mod commands;
pub mod consent;
mod environment;
mod holdout;
mod masking;
mod mutants;
mod mutation;
mod power;
mod replay;
mod runs;
mod sealing;
mod severity;
pub mod shards;
mod suite;
#[cfg(test)]
mod tests;

pub use severity::finding;

use crate::config::Policy;
use crate::model::observation::{Observations, PerProject};
use crate::model::review::ReviewSection;
use crate::model::{Check, Progress, Reading, Report, Suspicion};

/// With no observations, this is the verdict from reading alone.
pub fn judge(reading: &Reading, observations: &Observations, policy: &Policy) -> Report {
    let mut report = Report {
        base: reading.base.clone(),
        head: reading.head.clone(),
        head_tree: reading.head_tree.clone(),
        files: reading.files.clone(),
        review: ReviewSection::in_language(policy.language),
        ..Report::new()
    };
    for (&check, examination) in &reading.checks {
        report.conclude(check, &examination.progress);
        report.add(examination.suspicions.iter().cloned());
        report.behaviour_changes.extend(examination.behaviour_changes.iter().cloned());
        report.lineage.lineage = report.lineage.lineage.take().or(examination.lineage.clone());
    }
    weigh_observations(observations, policy, &mut report);
    clearing::settle(observations, &mut report);
    report.add(claims::check(&reading.statements, &report));
    masking::mask_report(&mut report);
    severity::adjust(&mut report.findings, policy);
    report.seal();
    report
}

/// The verdict of one check on files outside any change. Each group of suspicions comes with the policy over it.
pub fn judge_files(check: Check, progress: &Progress, groups: Vec<(Policy, Vec<Suspicion>)>) -> Report {
    let mut report = Report::new();
    for (policy, suspicions) in groups {
        let mut findings = suspicions.into_iter().map(finding).collect();
        severity::adjust(&mut findings, &policy);
        report.findings.extend(findings);
    }
    report.conclude(check, progress);
    report.seal();
    report
}

fn weigh_observations(observations: &Observations, policy: &Policy, report: &mut Report) {
    commands::weigh(&observations.commands, report);
    if let Some(runs) = &observations.tests {
        let weigh = |evidence: &crate::model::observation::SuiteEvidence, report: &mut Report| {
            if evidence.has_no_tests() { Ok(None) } else { suite::weigh(evidence, report).map(Some) }
        };
        each_project(Check::Tests, runs, report, weigh);
    }
    if let Some(runs) = &observations.replay {
        each_project(Check::Replay, runs, report, |evidence, report| replay::weigh(evidence, report).map(Some));
    }
    if let Some(observed) = &observations.holdout {
        let progress = match observed.as_ref().map(|evidence| holdout::weigh(evidence, &policy.holdout, report)) {
            Ok(Ok(what)) => Progress::Done(what),
            Ok(Err(why)) => Progress::Stuck(format!("{why}.")),
            Err(progress) => progress.clone(),
        };
        report.conclude(Check::Holdout, &progress);
    }
    if let Some(evidence) = &observations.mutation {
        let progress = mutation::weigh(evidence, report);
        report.conclude(Check::Mutation, &progress);
    }
    (report.run.sandbox, report.run.commands) = (observations.sandbox.clone(), observations.log.clone());
}

/// `weigh` says what it checked, if anything, or why nothing was decided.
fn each_project<T>(
    check: Check,
    runs: &PerProject<T>,
    report: &mut Report,
    weigh: impl Fn(&T, &mut Report) -> Result<Option<String>, String>,
) {
    let (mut done, mut stuck) = (Vec::new(), Vec::new());
    for (name, evidence) in &runs.projects {
        match evidence.as_ref().map(|evidence| weigh(evidence, report)) {
            Ok(Ok(what)) => done.extend(what.map(|what| format!("{name}: {what}"))),
            Ok(Err(why)) => stuck.push(format!("{name}: {why}.")),
            Err(why) => stuck.push(format!("{name}: {why}")),
        }
    }
    match &runs.obstacle {
        Some(obstacle) => report.undecided(check, obstacle),
        None if !stuck.is_empty() => report.undecided(check, stuck.join(" ")),
        None if done.is_empty() => report.skipped(check, &runs.idle),
        None => report.completed(check, done.join("; ")),
    }
}

/// A sealed report with these findings, for the tests of what comes after the judge.
#[cfg(test)]
pub fn report_of(head: &str, findings: Vec<crate::model::Finding>) -> Report {
    let mut report = Report { head: head.to_owned(), findings, ..Report::new() };
    report.completed(Check::Tamper, "read 2 tests");
    report.seal();
    report
}
