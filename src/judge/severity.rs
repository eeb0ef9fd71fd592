//! From a suspicion to a finding: the one place where a severity is first set, and where the policy changes it.

use crate::config::Policy;
use crate::model::{Certainty, Finding, Report, Severity, Suspicion};

impl Report {
    pub(super) fn add(&mut self, suspicions: impl IntoIterator<Item = Suspicion>) {
        self.findings.extend(suspicions.into_iter().map(finding));
    }
}

pub fn finding(suspicion: Suspicion) -> Finding {
    let ceiling = match suspicion.certainty {
        Certainty::Slight => Severity::Note,
        Certainty::Doubtful => Severity::Warn,
        Certainty::Shown => Severity::Block,
    };
    let code = [suspicion.before, suspicion.after];
    let ([before, after], hashed_code) = match suspicion.contrasted {
        Some((before, after)) => ([Some(before), Some(after)], Some(code)),
        None => (code, None),
    };
    Finding {
        id: String::new(),
        fingerprint: String::new(),
        check: suspicion.rule.check(),
        rule: suspicion.rule,
        severity: suspicion.rule.severity().min(ceiling),
        path: suspicion.path,
        line: suspicion.line,
        column: suspicion.column,
        symbol: suspicion.symbol,
        message: suspicion.message,
        before,
        after,
        hashed_code,
        remedy: suspicion.remedy,
        evidence: suspicion.evidence,
        reproduce: suspicion.reproduce,
        confirmed_by: Vec::new(),
        overridden: None,
        tests: suspicion.tests,
        bound_to: suspicion.bound_to,
    }
}

/// Applies the policy's `[rules]` table.
pub fn adjust(findings: &mut Vec<Finding>, policy: &Policy) {
    findings.retain_mut(|finding| {
        let Some(level) = policy.level_of(finding.rule) else { return true };
        let Some(severity) = level.severity() else { return false };
        // A finding that its rule ranks below the default is a doubt, which only a raised rule promotes.
        let is_raised = severity > finding.rule.severity();
        finding.severity = if is_raised { severity } else { severity.min(finding.severity) };
        true
    });
}
