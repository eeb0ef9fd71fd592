//! Shortening a report to fit a comment, so that overrides still lead to the verdict of the whole.

use sha2::{Digest, Sha256};

use crate::model::contrast::narrowed;
use crate::model::{BehaviourChange, Break, Finding, Report, Rule, Severity};
use crate::report::behaviour::{entries, listed_breaks};
use crate::report::markdown::escape::clip;

/// Blocking findings beyond these are shown, and overridden, as one.
pub const MAX_SINGLE_FINDINGS: usize = 30;

/// One finding that stands for all the blocking findings past the limit. It lapses when any of them changes.
pub fn overflow(report: &Report) -> Option<Finding> {
    let rest: Vec<&Finding> = report.findings_of(Severity::Block).skip(MAX_SINGLE_FINDINGS).collect();
    let [first, _, ..] = rest[..] else { return rest.first().map(|&only| only.clone()) };
    let message = format!("{} more blocking findings, which do not fit in a comment.", rest.len());
    let mut group = Finding { check: first.check, ..crate::judge::finding(Rule::MoreFindings.suspicion("", message)) };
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

/// A stored report without the finding that stands for many, if those can be made again from its behaviour changes.
pub fn without_group_of_changes(report: &Report) -> Option<Report> {
    let mut report = report.clone();
    let Some(position) = report.findings.iter().position(|it| it.rule == Rule::MoreFindings) else {
        return Some(report);
    };
    report.findings.remove(position);
    // Findings about behaviour changes are the last of the blocks, so after one of them there is no other kind.
    let follows_a_change = report.findings[..position].last().is_some_and(|it| it.rule.asks_for_consent());
    follows_a_change.then_some(report)
}

/// The report, then ever shorter forms of it. The last is small whatever the report held.
pub fn ever_shorter(report: &Report) -> impl Iterator<Item = Report> {
    let whole = grouped(report);
    // Behaviour changes are kept longest: a declaration can be applied only to a record that has them all.
    let steps = [(2000, 300, 300), (600, 40, 300), (200, 10, 300), (200, 10, 10), (60, 0, 3), (60, 0, 0), (0, 0, 0)];
    let shorter = steps.into_iter().map({
        let whole = whole.clone();
        move |(max_chars, max_entries, max_changes)| shortened(&whole, max_chars, max_entries, max_changes)
    });
    std::iter::once(whole).chain(shorter)
}

fn shortened(whole: &Report, max_chars: usize, max_entries: usize, max_changes: usize) -> Report {
    let lesser = whole.findings.iter().filter(|finding| finding.severity < Severity::Block).take(max_entries);
    let mut report = Report {
        findings: whole.findings_of(Severity::Block).chain(lesser).cloned().collect(),
        files: whole.files.iter().take(max_entries * 3).cloned().collect(),
        behaviour_changes: entries(whole)
            .iter()
            .take(max_changes)
            .map(|it| short_change(it.change, max_chars))
            .collect(),
        behaviour_terms: whole.behaviour_terms,
        breaks: listed_breaks(whole).take(max_entries).map(|it| short_break(it, max_chars)).collect(),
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
    report.review.omitted_changes += whole.behaviour_changes.len() - report.behaviour_changes.len();
    report.review.omitted_breaks += listed_breaks(whole).count() - report.breaks.len();
    report.review.disputes.truncate(max_entries);
    let mut texts: Vec<&mut String> = Vec::new();
    for finding in &mut report.findings {
        finding.path = clip(&finding.path, max_chars * 3);
        finding.reproduce.take_if(|command| command.len() > max_chars);
        if report.behaviour_changes.iter().any(|change| change.finding.as_ref() == Some(&finding.id)) {
            (finding.before, finding.after, finding.evidence) = (None, None, None);
        }
        narrow(&mut finding.before, &mut finding.after, max_chars);
        let optional = [&mut finding.symbol, &mut finding.evidence];
        texts.extend(optional.into_iter().flatten().chain([&mut finding.message, &mut finding.remedy]));
        texts.extend(finding.overridden.as_mut().map(|given| &mut given.reason));
    }
    for result in &mut report.checks {
        texts.push(&mut result.reason);
        texts.extend(result.overridden.as_mut().map(|given| &mut given.reason));
    }
    for text in texts {
        *text = clip(text, max_chars);
    }
    report
}

/// Its path and its test stay whole, since declarations name them.
fn short_change(change: &BehaviourChange, max_chars: usize) -> BehaviourChange {
    let mut change = change.clone();
    (change.before, change.after) = narrowed(&change.before, &change.after, max_chars);
    narrow(&mut change.old_result, &mut change.new_result, max_chars);
    if let Some(edit) = &mut change.edit {
        (edit.before, edit.after) = narrowed(&edit.before, &edit.after, max_chars);
    }
    for text in [&mut change.input, &mut change.declared].into_iter().flatten().chain([&mut change.because]) {
        *text = clip(text, max_chars);
    }
    change
}

fn short_break(broken: &Break, max_chars: usize) -> Break {
    let [test, path, failure] = [&broken.test, &broken.path, &broken.failure].map(|text| clip(text, max_chars));
    Break { test, path, failure, meaning: broken.meaning }
}

fn narrow(before: &mut Option<String>, after: &mut Option<String>, max_chars: usize) {
    let (old, new) = narrowed(before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default(), max_chars);
    (*before, *after) = (before.is_some().then_some(old), after.is_some().then_some(new));
}

#[cfg(test)]
mod tests;
