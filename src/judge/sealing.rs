//! Each check's status, the findings' order and ids, and the verdict that follows.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::model::{Check, CheckResult, Finding, Progress, Report, Severity, Status, Verdict};

pub(super) const MAX_FINDINGS: usize = 10_000;

impl Report {
    pub(super) fn conclude(&mut self, check: Check, progress: &Progress) {
        match progress {
            Progress::Done(what) => self.completed(check, what),
            Progress::Idle(why) => self.skipped(check, why),
            Progress::Stuck(why) => self.undecided(check, why),
        }
    }

    /// The check finished. Whether it passed or failed follows from its findings.
    pub(super) fn completed(&mut self, check: Check, what: impl Into<String>) {
        self.record(check, Status::Passed, what.into());
    }

    /// The check is switched off or has nothing to check.
    pub(super) fn skipped(&mut self, check: Check, why: impl Into<String>) {
        self.record(check, Status::Skipped, why.into());
    }

    /// The check was wanted and could not finish.
    pub(super) fn undecided(&mut self, check: Check, why: impl Into<String>) {
        self.record(check, Status::Undecided, why.into());
    }

    fn record(&mut self, name: Check, status: Status, reason: String) {
        self.checks.retain(|result| result.name != name);
        let incomplete = status == Status::Undecided;
        self.checks.push(CheckResult { name, status, reason, overridden: None, incomplete });
        self.checks.sort_by_key(|result| result.name);
    }

    /// Orders the findings, gives the new ones their ids, and decides.
    pub(super) fn seal(&mut self) {
        self.findings.sort_by_cached_key(|it| (it.path.clone(), it.line, it.rule.name()));
        let mut occurrences: HashMap<String, usize> = HashMap::new();
        for finding in &mut self.findings {
            let occurrence = occurrences.entry(finding.compute_fingerprint(0)).or_default();
            if finding.fingerprint.is_empty() {
                finding.fingerprint = finding.compute_fingerprint(*occurrence);
                finding.id = finding.fingerprint.chars().take(10).collect();
            }
            *occurrence += 1;
        }
        self.findings.sort_by_key(|finding| (Reverse(finding.severity), finding.confirmed_by.is_empty()));
        self.drop_excess_findings();
        self.decide();
    }

    /// Nobody can read or override what is left out, so its check stays undecided. Notes ask for neither.
    fn drop_excess_findings(&mut self) {
        let dropped = self.findings.split_off(self.findings.len().min(MAX_FINDINGS));
        for result in &mut self.checks {
            let own: Vec<&Finding> = dropped.iter().filter(|finding| finding.check == result.name).collect();
            if !own.is_empty() {
                result.reason += &format!("; {} more findings do not fit in the report. Split the change.", own.len());
                result.incomplete |= own.iter().any(|finding| finding.severity > Severity::Note);
            }
        }
    }

    /// Derives each check's status and the verdict. Call it again after applying overrides.
    pub(super) fn decide(&mut self) {
        for result in self.checks.iter_mut().filter(|result| result.status != Status::Skipped) {
            let is_involved = |it: &Finding| it.check == result.name || it.confirmed_by.contains(&result.name);
            result.status = if self.findings.iter().any(|finding| finding.blocks() && is_involved(finding)) {
                Status::Failed
            } else if result.incomplete {
                Status::Undecided
            } else {
                Status::Passed
            };
        }
        self.verdict = if self.findings.iter().any(Finding::blocks) {
            Verdict::Block
        } else if self.checks.iter().any(|result| result.incomplete && result.overridden.is_none()) {
            Verdict::Undecided
        } else {
            Verdict::Pass
        };
    }
}
