//! What front ends may ask of the judge about a report that is already made. Each gives the verdict anew.
#![cfg_attr(not(feature = "github"), allow(dead_code, reason = "only GitHub's front ends amend a report"))]

use crate::model::review::Override;
use crate::model::{Check, CheckResult, Finding, Progress, Report, Severity};

/// The report of a change that could not be judged at all.
pub fn unjudged(base: &str, head: &str, why: &str) -> Report {
    let mut report = Report { base: base.to_owned(), head: head.to_owned(), ..Report::new() };
    Check::ALL.into_iter().for_each(|check| report.undecided(check, why));
    report.seal();
    report
}

/// For a check that the front end could not give what it needs.
pub fn with_progress(mut report: Report, check: Check, progress: &Progress) -> Report {
    report.conclude(check, progress);
    report.decide();
    report
}

/// `for_block` is given each finding that would block, with its position among those.
pub fn with_overrides(
    mut report: Report,
    for_block: impl Fn(usize, &Finding) -> Option<Override>,
    for_check: impl Fn(&CheckResult) -> Option<Override>,
) -> Report {
    let blocks = report.findings.iter_mut().filter(|finding| finding.severity == Severity::Block);
    for (position, finding) in blocks.enumerate() {
        finding.overridden = for_block(position, finding);
    }
    for result in &mut report.checks {
        result.overridden = for_check(result).filter(|_| result.incomplete && report.is_final);
    }
    report.decide();
    report
}
