//! What the hidden tests' results mean. Only counts and opaque ids get this far.

use super::runs::add;
use crate::config::holdout::HoldoutPolicy;
use crate::model::observation::{HiddenFate as Fate, HoldoutEvidence};
use crate::model::run::HiddenCounts;
use crate::model::words::count;
use crate::model::{Certainty, Report, Rule};

const MAX_IDS: usize = 10;
const SEE_LOG: &str = "A maintainer can see why with `--holdout-log`";

/// Adds the findings, and says what was checked, or why nothing was decided.
pub fn weigh(evidence: &HoldoutEvidence, policy: &HoldoutPolicy, report: &mut Report) -> Result<String, String> {
    let with = |fate| evidence.tests.iter().filter(move |test| test.fate == fate).map(|test| test.id.as_str());
    let unrelated = if policy.acceptance { Certainty::Shown } else { Certainty::Doubtful };
    let meanings = [
        (Fate::Regressed, Certainty::Shown, "failing on the head and not on the base"),
        (Fate::KeptFromRunning, Certainty::Shown, "kept from running on the head"),
        (Fate::StillFails, Certainty::Shown, "still failing on the changed code, so the fix is incomplete"),
        (Fate::FailsElsewhere, unrelated, "failing on the base too, in code that the change does not touch"),
        (Fate::Wanting, unrelated, "failing on both sides for want of a package or a service"),
        (Fate::NotRun, Certainty::Doubtful, "skipped, not collected or not loaded on either side"),
    ];
    let mut findings = Vec::new();
    for (fate, certainty, what) in meanings.into_iter().filter(|(fate, ..)| with(*fate).next().is_some()) {
        let number = with(fate).count();
        let message = format!("{} {} {what}", count(number, "hidden test"), if number == 1 { "is" } else { "are" });
        let ids = format!("Hidden test ids: {}", with(fate).take(MAX_IDS).collect::<Vec<_>>().join(", "));
        findings.push(Rule::HiddenTestFailed.suspicion("", message).certainty(certainty).evidence(ids).bound_to(what));
    }
    if evidence.is_forged {
        findings.push(
            Rule::HiddenTestFailed
                .suspicion("", "a failing test planted among the hidden ones is not reported as failing"),
        );
    }
    let blocks = findings.iter().any(|finding| finding.certainty == Certainty::Shown);
    add(report, findings);
    let (total, passed) = (evidence.tests.len(), with(Fate::Passed).count());
    report.run.hidden_tests = Some(HiddenCounts { total, failed: total - passed });
    if evidence.cannot_run {
        Err(format!("the hidden tests could not be run to their end. {SEE_LOG}"))
    } else if total == 0 && !evidence.is_forged {
        Err("the runner found no test among the hidden files. Name and place them as the project's own".to_owned())
    } else if total > 0 && with(Fate::Wanting).count() * 2 >= total {
        Err(format!("the hidden tests need a package or a service that is not here. {SEE_LOG}"))
    } else if passed == 0 && !blocks {
        Err(format!("no hidden test passed, on either side, so they did not check the change. {SEE_LOG}"))
    } else if policy.acceptance && with(Fate::NotRun).next().is_some() {
        Err(format!("the policy asks that every hidden test pass, and not all of them ran. {SEE_LOG}"))
    } else {
        Ok(format!("{passed} of {} passed", count(total, "hidden test")))
    }
}
