//! Shortening a report to fit a comment, so that overrides still lead to the verdict of the whole.

use sha2::{Digest, Sha256};

use crate::model::{Finding, Report, Severity};
use crate::report::markdown::escape::clip;

/// Blocking findings beyond these are shown, and overridden, as one.
pub const MAX_SINGLE_FINDINGS: usize = 30;

/// One finding that stands for all the blocking findings past the limit. It lapses when any of them changes.
pub fn overflow(report: &Report) -> Option<Finding> {
    let rest: Vec<&Finding> = report.findings_of(Severity::Block).skip(MAX_SINGLE_FINDINGS).collect();
    let [first, _, ..] = rest[..] else { return rest.first().map(|&only| only.clone()) };
    let message = format!("{} more blocking findings, which do not fit in a comment.", rest.len());
    let mut group = Finding {
        check: first.check,
        ..crate::judge::finding(crate::model::Rule::MoreFindings.suspicion("", message))
    };
    let members: String = rest.iter().map(|finding| finding.fingerprint.as_str()).collect();
    group.fingerprint = hex::encode(Sha256::digest(members));
    group.id = group.fingerprint.chars().take(first.id.len()).collect();
    group.overridden = first.overridden.clone();
    Some(group)
}

pub fn grouped(report: &Report) -> Report {
    let single = report.findings_of(Severity::Block).take(MAX_SINGLE_FINDINGS).cloned();
    let others = report.findings.iter().filter(|finding| finding.severity < Severity::Block).cloned();
    Report { findings: single.chain(overflow(report)).chain(others).collect(), ..report.clone() }
}

/// The report, then ever shorter forms of it. The last is small whatever the report held.
pub fn ever_shorter(report: &Report) -> impl Iterator<Item = Report> {
    let whole = grouped(report);
    let steps = [(2000, 300), (600, 40), (200, 10), (60, 0), (0, 0)];
    let shorter = steps.into_iter().map({
        let whole = whole.clone();
        move |(max_chars, max_entries)| shortened(&whole, max_chars, max_entries)
    });
    std::iter::once(whole).chain(shorter)
}

fn shortened(whole: &Report, max_chars: usize, max_entries: usize) -> Report {
    let lesser = whole.findings.iter().filter(|finding| finding.severity < Severity::Block).take(max_entries);
    let mut report = Report {
        findings: whole.findings_of(Severity::Block).chain(lesser).cloned().collect(),
        files: whole.files.iter().take(max_entries * 3).cloned().collect(),
        behaviour_changes: whole.behaviour_changes.iter().take(max_entries).cloned().collect(),
        checks: whole.checks.clone(),
        review: whole.review.clone(),
        verdict: whole.verdict,
        is_final: whole.is_final,
        base: whole.base.clone(),
        head: whole.head.clone(),
        head_tree: whole.head_tree.clone(),
        ..Report::new()
    };
    report.review.abridged = true;
    report.review.disputes.truncate(max_entries);
    let mut texts: Vec<&mut String> = Vec::new();
    for finding in &mut report.findings {
        finding.path = clip(&finding.path, max_chars * 3);
        finding.reproduce.take_if(|command| command.len() > max_chars);
        let optional = [&mut finding.symbol, &mut finding.before, &mut finding.after, &mut finding.evidence];
        texts.extend(optional.into_iter().flatten().chain([&mut finding.message, &mut finding.remedy]));
        texts.extend(finding.overridden.as_mut().map(|given| &mut given.reason));
    }
    for result in &mut report.checks {
        texts.push(&mut result.reason);
        texts.extend(result.overridden.as_mut().map(|given| &mut given.reason));
    }
    texts.extend(report.behaviour_changes.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]));
    for text in texts {
        *text = clip(text, max_chars);
    }
    report
}
