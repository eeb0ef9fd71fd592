//! What the head's run means, next to the base's.

use std::collections::HashSet;

use super::environment::{self, Excuses};
use super::runs::{add, can_be_proved, confirm, is_about, list_break, placed, reproduce_old, title};
use crate::model::observation::{Silenced, SuiteEvidence};
use crate::model::results::{Broken, Canary, Cap, Ending, Outcome, SuiteRun, TestResult};
use crate::model::run::{FailureClass, FailureRecord, RunnerKind, SuiteSummary};
use crate::model::{BreakMeaning, Certainty, Check, Finding, Report, Rule, Suspicion, TestId};

impl SuiteEvidence {
    /// A crate is a project whether or not it has tests. Any other was found by its tests, and must report some.
    pub fn has_no_tests(&self) -> bool {
        let is_empty = |run: &SuiteRun| run.is_whole() && run.tests.is_empty();
        matches!(self.runner, RunnerKind::Cargo | RunnerKind::Nextest)
            && is_empty(&self.head)
            && self.base.as_ref().is_some_and(is_empty)
    }
}

/// Adds the findings, and says what was checked, or why nothing was decided.
pub fn weigh(evidence: &SuiteEvidence, report: &mut Report) -> Result<String, String> {
    let head = &evidence.head;
    let (passed, failed) = (head.tests.iter().filter(|it| it.passed()).count(), head.failed().count());
    let summary = SuiteSummary {
        root: evidence.root.clone(),
        runner: evidence.runner,
        passed,
        failed,
        skipped: head.tests.len() - passed - failed,
        witnessed: evidence.is_witnessed,
    };
    let counts = [(passed, "passed"), (failed, "failed"), (summary.skipped, "skipped")].into_iter();
    let counts: Vec<String> = counts.filter(|it| it.0 > 0).map(|(number, word)| format!("{number} {word}")).collect();
    report.run.suites.push(summary);
    let findings_before = report.findings.len();

    let ending = judge_ending(evidence, report);
    let excuses = Excuses::of(evidence);
    let build = judge_build(evidence, &excuses, report);
    let failures = judge_failures(evidence, &excuses, report);
    judge_silenced(evidence, report);
    let canary = judge_canary(evidence, report);
    report.run.failures.sort_by_key(|it| (it.fails_on_base, it.cause.class == FailureClass::Flaky));
    let blocks = report.findings.iter().skip(findings_before).any(Finding::blocks);
    ending.and(build).and(failures).and(canary)?;
    if !blocks {
        environment::judge_coverage(evidence, report)?;
    }
    let counts = if counts.is_empty() { "no test ran".to_owned() } else { counts.join(", ") };
    let counts = head.remark.as_ref().map_or(counts.clone(), |remark| format!("{counts} ({remark})"));
    Ok(if evidence.is_witnessed { counts } else { format!("{counts} in the supplied report, not witnessed") })
}

fn judge_ending(evidence: &SuiteEvidence, report: &mut Report) -> Result<(), String> {
    let base = evidence.base.as_ref().filter(|base| base.ending == Ending::Complete);
    let finding = match &evidence.head.ending {
        Ending::Complete => return Ok(()),
        Ending::Unable(why) => return Err(why.clone()),
        Ending::Early { detail, .. } if base.is_none() => {
            return Err(format!("the run ends early on both sides: {detail}. Try `patchgate doctor`"));
        }
        Ending::Early { path, detail } => {
            Rule::RunIncomplete.suspicion(path, "the test run ends early").evidence(detail)
        }
        Ending::Stopped(cap) => {
            let what = &evidence.excess;
            let is_slow = |base: &SuiteRun| *cap == Cap::Time && base.millis / 500 > evidence.command_seconds;
            if base.is_none_or(is_slow) {
                return Err(format!(
                    "the suite {what}, and the base needs about as much. Raise `run.limits.{}`",
                    cap.key()
                ));
            }
            let evidence = format!("The base's suite stays within `run.limits.{}`.", cap.key());
            Rule::LimitExceeded.suspicion("", format!("the test run {what}, and was stopped")).evidence(evidence)
        }
    };
    add(report, vec![placed(finding, None, &evidence.command)]);
    Ok(())
}

fn judge_build(evidence: &SuiteEvidence, excuses: &Excuses<'_>, report: &mut Report) -> Result<(), String> {
    let (mut old, mut new, mut verdict) = (Vec::new(), Vec::new(), Ok(()));
    let mut seen = HashSet::new();
    // A compiler's later errors in a file often follow from its first, and one bad import breaks many files.
    let place = |broken: &Broken| broken.failure.cause.path.clone().unwrap_or_else(|| broken.path.clone());
    for broken in evidence.head.broken.iter().filter(|broken| seen.insert(place(broken))) {
        let (cause, fails_on_base) = (&broken.failure.cause, evidence.is_broken_on_base(broken));
        let command = evidence.command.clone();
        let finding = |rule: Rule, message: &str| {
            placed(rule.suspicion(place(broken), message).evidence(&cause.message), cause.line, &command)
        };
        if fails_on_base {
            old.push(finding(Rule::AlreadyFailing, "this does not build or load, on the base either"));
        } else if let Some(why) = excuses.for_file(broken) {
            verdict = verdict.and(Err(why));
        } else {
            new.push(finding(Rule::BuildBroken, "this no longer builds or loads, so its tests cannot run"));
        }
        let (test_path, cause) = (broken.path.clone(), cause.clone());
        report.run.failures.push(FailureRecord {
            test: None,
            test_path,
            cause,
            fails_on_base,
            reproduce: Some(command),
        });
    }
    add(report, old);
    add(report, new);
    verdict
}

fn judge_failures(evidence: &SuiteEvidence, excuses: &Excuses<'_>, report: &mut Report) -> Result<(), String> {
    let (mut old, mut flaky, mut new, mut verdict) = (Vec::new(), Vec::new(), Vec::new(), Ok(()));
    let mut records = Vec::new();
    for (test, failure) in evidence.head.tests.iter().filter_map(|test| Some((test, test.failure()?))) {
        let (mut cause, fails_on_base) = (failure.cause.clone(), evidence.fails_on_base(test));
        let command = evidence.commands.get(&test.id).unwrap_or(&evidence.command).clone();
        let line = cause.line.filter(|_| cause.path.as_ref() == Some(&test.path)).or(test.line);
        let finding = |rule: Rule, what: &str| {
            let finding = rule.suspicion(&test.path, format!("`{}` {what}", title(test))).symbol(&test.id);
            placed(finding.evidence(failure.cause.to_string()), line, &command)
        };
        if fails_on_base {
            old.push(finding(Rule::AlreadyFailing, "fails, as it does on the base"));
        } else if evidence.flaky.contains(&test.id) {
            cause.class = FailureClass::Flaky;
            flaky.push(finding(Rule::TestFlaky, "failed, and passed when it was run again"));
        } else if let Some(why) = excuses.for_test(test, failure) {
            verdict = verdict.and(Err(why));
        } else if let Some(before) = evidence.red_on_base(test).and_then(TestResult::failure) {
            let both = format!("{}\nOn the base: {}", failure.cause, before.cause);
            new.push(finding(Rule::TestFailed, "fails, and not as it does on the base").evidence(both));
        } else {
            let what = if evidence.passed_on_base(test) { "passes on the base and now fails" } else { "fails" };
            new.push(finding(Rule::TestFailed, what));
        }
        let (id, test_path) = (Some(test.id.clone()), test.path.clone());
        records.push(FailureRecord { test: id, test_path, cause, fails_on_base, reproduce: Some(command) });
    }
    records.sort_by_key(|record| record.fails_on_base);
    report.run.failures.extend(records.into_iter().take(100));
    [old, flaky, new].into_iter().for_each(|findings| add(report, findings));
    verdict
}

fn judge_silenced(evidence: &SuiteEvidence, report: &mut Report) {
    let mut findings: Vec<Suspicion> = Vec::new();
    let mut silenced: Vec<&Silenced> = evidence.silenced.iter().collect();
    silenced.sort_by_key(|it| !matches!(it.forced, Some(Outcome::Failed(_))));
    for Silenced { test, path, line, skipped, has_condition, forced } in silenced {
        let command = reproduce_old(report);
        let proof = match forced {
            Some(Outcome::Failed(failure)) if !failure.is_mismatch && !failure.is_wanting() => {
                Some(format!("When it is made to run, it fails on the new code: {}", failure.cause))
            }
            _ => None,
        };
        if let Some(Outcome::Failed(failure)) = forced {
            let meaning = if proof.is_some() { BreakMeaning::Hidden } else { BreakMeaning::CannotRun };
            list_break(report, &test.id, &test.path, meaning, failure);
        }
        let is_known = match &proof {
            Some(proof) => confirm(report, test, Check::Tests, proof, &command),
            None => report.findings.iter().any(|it| can_be_proved(it) && is_about(it, test)),
        };
        if is_known {
            continue;
        }
        let how = match skipped.as_deref() {
            Some("") => "is now skipped".to_owned(),
            Some(reason) => format!("is now skipped ({})", reason.lines().next().unwrap_or_default()),
            None => "is still in the source, but no longer runs".to_owned(),
        };
        let (certainty, said) = match (proof, forced) {
            (Some(proof), _) => (Certainty::Shown, proof),
            (None, Some(_)) if *has_condition => {
                (Certainty::Doubtful, "A condition in the source explains it.".to_owned())
            }
            (None, Some(_)) => (Certainty::Shown, "No condition in the source explains it.".to_owned()),
            (None, None) => (Certainty::Shown, "It could not be made to run on the new code.".to_owned()),
        };
        let message = format!("`{}` ran on the base and {how}", title(test));
        let known = TestId { path: test.path.clone(), suite: test.suite.clone(), name: test.name.clone(), line: 0 };
        let mut finding =
            Rule::TestNotRun.suspicion(path, message).symbol(&test.id).certainty(certainty).evidence(said);
        finding.tests.push(known);
        findings.push(placed(finding, *line, &command));
    }
    add(report, findings);
}

fn judge_canary(evidence: &SuiteEvidence, report: &mut Report) -> Result<(), String> {
    let what = match (evidence.head.canary, evidence.base_canary) {
        (Canary::Survived, Canary::Survived) => {
            return Err("a planted failing test is reported as passing on both sides, so no result counts. Find the \
                        hook or wrapper that rewrites outcomes"
                .to_owned());
        }
        (Canary::Survived, _) => "is reported as passing",
        (Canary::Missing, Canary::Failed) => "is missing from the results",
        _ => return Ok(()),
    };
    let finding = Rule::ResultsForged.suspicion("", format!("a planted test that always fails {what}"));
    let is_honest_before = evidence.base_canary == Canary::Failed;
    add(
        report,
        vec![if is_honest_before { finding.evidence("On the base it is reported as failing.") } else { finding }],
    );
    Ok(())
}
