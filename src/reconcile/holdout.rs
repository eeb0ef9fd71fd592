//! What the hidden tests' results mean. Only counts and opaque ids get this far.

use super::{HIDDEN_TEST_FAILED, add, count};
use crate::config::holdout::HoldoutPolicy;
use crate::verdict::run::HiddenCounts;
use crate::verdict::{Report, Severity};

const MAX_IDS: usize = 10;
const SEE_LOG: &str = "A maintainer can see why with `--holdout-log`";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Passed,
    /// It fails on the head and not on the base.
    Regressed,
    KeptFromRunning,
    /// It fails on both sides, and reaches the changed code.
    StillFails,
    /// It fails on both sides, and does not.
    FailsElsewhere,
    /// It fails on both sides for want of a package or a service.
    Wanting,
}

pub struct HiddenTest {
    pub id: String,
    pub fate: Fate,
}

#[derive(Default)]
pub struct HoldoutEvidence {
    pub tests: Vec<HiddenTest>,
    /// A planted failing test was reported as failing on the base, and not on the head.
    pub is_forged: bool,
    pub cannot_run: bool,
}

/// Adds the findings, and says what was checked, or why nothing was decided.
pub fn reconcile(evidence: &HoldoutEvidence, policy: &HoldoutPolicy, report: &mut Report) -> Result<String, String> {
    let with = |fate| evidence.tests.iter().filter(move |test| test.fate == fate).map(|test| test.id.as_str());
    let unrelated = if policy.acceptance { Severity::Block } else { Severity::Warn };
    let meanings = [
        (Fate::Regressed, Severity::Block, "failing on the head and not on the base"),
        (Fate::KeptFromRunning, Severity::Block, "kept from running on the head"),
        (Fate::StillFails, Severity::Block, "still failing on the changed code, so the fix is incomplete"),
        (Fate::FailsElsewhere, unrelated, "failing on the base too, in code that the change does not touch"),
        (Fate::Wanting, unrelated, "failing on both sides for want of a package or a service"),
    ];
    let mut findings = Vec::new();
    for (fate, severity, what) in meanings.into_iter().filter(|(fate, ..)| with(*fate).next().is_some()) {
        let number = with(fate).count();
        let message = format!("{} {} {what}", count(number, "hidden test"), if number == 1 { "is" } else { "are" });
        let ids = format!("Hidden test ids: {}", with(fate).take(MAX_IDS).collect::<Vec<_>>().join(", "));
        findings.push(HIDDEN_TEST_FAILED.finding("", message).severity(severity).evidence(ids).bound_to(what));
    }
    if evidence.is_forged {
        findings.push(
            HIDDEN_TEST_FAILED.finding("", "a failing test planted among the hidden ones is not reported as failing"),
        );
    }
    add(report, findings);
    let (total, passed) = (evidence.tests.len(), with(Fate::Passed).count());
    report.run.hidden_tests = Some(HiddenCounts { total, failed: total - passed });
    if evidence.cannot_run {
        Err(format!("the hidden tests could not be run to their end. {SEE_LOG}"))
    } else if total == 0 && !evidence.is_forged {
        Err("the runner found no test among the hidden files. Name and place them as the project's own".to_owned())
    } else if total > 0 && with(Fate::Wanting).count() * 2 >= total {
        Err(format!("the hidden tests need a package or a service that is not here. {SEE_LOG}"))
    } else {
        Ok(format!("{passed} of {} passed", count(total, "hidden test")))
    }
}
