//! Holds each behaviour change to what the mode asks for: nothing, a declaration, or a maintainer's override.

use std::cmp::Reverse;
use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::finding;
use crate::config::{Level, Policy};
use crate::model::review::Override;
use crate::model::secrets::mask;
use crate::model::words::shortened;
use crate::model::{BehaviourChange, BehaviourMode, BehaviourTerms, Declaration, Finding, Report, Rule, Statement};

const MAX_REASON_CHARS: usize = 300;

/// `chosen` takes the place of the policy's `mode`, and leaves its setting for agents.
pub fn terms(policy: &Policy, chosen: Option<BehaviourMode>) -> BehaviourTerms {
    let severity_of = |rule: Rule| policy.level_of(rule).map_or(Some(rule.severity()), Level::severity);
    BehaviourTerms {
        mode: chosen.unwrap_or(policy.behaviour_changes.mode),
        agents: policy.behaviour_changes.agents,
        undeclared: severity_of(Rule::BehaviourUndeclared),
        unapproved: severity_of(Rule::BehaviourUnapproved),
    }
}

/// Gives the verdict anew. Nothing remains of an earlier call, and no finding of another rule is touched.
pub fn with_declarations(mut report: Report, mode: BehaviourMode, statements: &[Statement]) -> Report {
    report.behaviour_terms.mode = mode;
    let earlier = report.findings.extract_if(.., |finding| finding.rule.asks_for_consent());
    let overrides: HashMap<String, Override> =
        earlier.filter_map(|it| Some((it.fingerprint, it.overridden?))).collect();
    let declarations: Vec<Declaration> = statements.iter().flat_map(|it| Declaration::all_in(&it.text)).collect();

    identify(&mut report.behaviour_changes);
    for change in &mut report.behaviour_changes {
        change.declared = reason_for(change, &declarations);
        let objection = objection_to(change, report.behaviour_terms);
        change.finding = objection.as_ref().map(|finding| finding.id.clone());
        report
            .findings
            .extend(objection.map(|it| Finding { overridden: overrides.get(&it.fingerprint).cloned(), ..it }));
    }
    // Last in their rank, so that a declaration moves no other finding into or out of a comment's overflow.
    report.findings.sort_by_key(|finding| (Reverse(finding.severity), finding.rule.asks_for_consent()));
    report.decide();
    report
}

/// A line about the test itself outranks one about its file or folder.
fn reason_for(change: &BehaviourChange, declarations: &[Declaration]) -> Option<String> {
    let nearest = declarations.iter().filter(|it| it.covers(change)).min_by_key(|it| !it.names_test_of(change))?;
    Some(shortened(&mask(&nearest.reason), MAX_REASON_CHARS))
}

/// A fingerprint is given once, since a stored report may have had its texts shortened since.
fn identify(changes: &mut [BehaviourChange]) {
    let mut occurrences: HashMap<String, usize> = HashMap::new();
    for change in changes.iter_mut().filter(|change| change.fingerprint.is_empty()) {
        let values = [&change.input, &change.old_result, &change.new_result];
        let values = values.map(|value| value.as_deref().map(without_addresses));
        let content =
            serde_json::json!([change.path, change.test, change.before, change.after, values, change.bound_to])
                .to_string();
        let occurrence = occurrences.entry(content.clone()).or_default();
        change.fingerprint = digest(&format!("{occurrence} {content}"));
        *occurrence += 1;
    }
}

/// `<Cart object at 0x7f3a>` is the same value in every run.
fn without_addresses(value: &str) -> String {
    let mut parts = value.split(" at 0x");
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.trim_start_matches(|it: char| it.is_ascii_hexdigit()))).collect()
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

fn objection_to(change: &BehaviourChange, terms: BehaviourTerms) -> Option<Finding> {
    let (rule, severity, lack) = match terms.mode {
        BehaviourMode::List => return None,
        BehaviourMode::Declare if change.declared.is_some() => return None,
        BehaviourMode::Declare => (Rule::BehaviourUndeclared, terms.undeclared?, "nothing declares it"),
        BehaviourMode::Approve => (Rule::BehaviourUnapproved, terms.unapproved?, "that needs a maintainer's approval"),
    };
    let message = format!("the behaviour that `{}` checks has changed, and {lack}", change.test);
    let mut suspicion = rule.suspicion(&change.path, message).symbol(&change.test);
    if rule == Rule::BehaviourUndeclared {
        suspicion = suspicion.remedy(format!(
            "If the task asked for this change, add the line `{}` to the description or a commit message. \
             Otherwise mend the code.",
            Declaration::line_for(change)
        ));
    }
    let shown =
        |result: &Option<String>, source: &String| result.clone().or(Some(source.clone())).filter(|it| !it.is_empty());
    let fingerprint = digest(&format!("{rule} {}", change.fingerprint));
    Some(Finding {
        id: fingerprint.chars().take(10).collect(),
        fingerprint,
        severity,
        line: change.line,
        before: shown(&change.old_result, &change.before),
        after: shown(&change.new_result, &change.after),
        evidence: evidence(change),
        ..finding(suspicion)
    })
}

fn evidence(change: &BehaviourChange) -> Option<String> {
    let input = change.input.as_ref().map(|input| format!("input: {input}"));
    let cause =
        change.edit.as_ref().map_or_else(|| change.because.clone(), |it| format!("the edit at {}", it.location()));
    let lines: Vec<String> = input.into_iter().chain((!cause.is_empty()).then(|| format!("cause: {cause}"))).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::report_of;
    use crate::model::BehaviourMode::{Approve, Declare, List};
    use crate::model::{Severity, Verdict};

    fn change(test: &str, new_result: &str) -> BehaviourChange {
        let (old_result, new_result) = (Some("105".to_owned()), Some(new_result.to_owned()));
        BehaviourChange { path: "t/a.py".into(), test: test.into(), old_result, new_result, ..Default::default() }
    }

    fn with_changes(behaviour_changes: Vec<BehaviourChange>) -> Report {
        Report { behaviour_changes, ..report_of("", Vec::new()) }
    }

    fn held(report: Report, mode: BehaviourMode, description: &str) -> Report {
        with_declarations(report, mode, &[Statement::description(description)])
    }

    #[test]
    fn only_the_last_call_counts() {
        let skipped = finding(Rule::TestSkipped.suspicion("t/a.py", "skipped").symbol("test_a"));
        let changes = vec![change("test_a", "110"), change("test_b", "7")];
        let report = Report { behaviour_changes: changes, ..report_of("", vec![skipped]) };
        let calls =
            [(List, "", 1), (Declare, "", 3), (Declare, "test_a why", 2), (Declare, "t why", 1), (Approve, "t why", 3)];
        let apply = |report, (mode, line, _): (_, &str, _)| held(report, mode, &format!("Behaviour-change: {line}"));
        for last in calls {
            let direct = apply(report.clone(), last);
            assert_eq!((direct.blocking().count(), &direct.findings[0]), (last.2, &report.findings[0]));
            for first in calls {
                let stored = serde_json::from_value(serde_json::json!(apply(report.clone(), first))).unwrap();
                assert_eq!(serde_json::json!(apply(stored, last)), serde_json::json!(direct));
            }
        }
    }

    #[test]
    fn an_id_follows_the_values_and_not_the_place_or_the_cause() {
        let id = |change| held(with_changes(vec![change]), Approve, "").findings.remove(0).id;
        let moved = BehaviourChange { line: Some(9), because: "another".into(), ..change("test_a", "a b") };
        assert_eq!(id(change("test_a", "a b")), id(moved));
        assert_ne!(id(change("test_a", "a b")), id(change("test_a", "a  b")));
        assert_eq!(id(change("test_a", "<A at 0x7f01>")), id(change("test_a", "<A at 0x7fe2>")));
        let twins = held(with_changes(vec![change("test_a", "1"); 2]), Approve, "");
        assert_ne!(twins.findings[0].id, twins.findings[1].id);
    }

    #[test]
    fn an_override_outlasts_a_new_description() {
        let mut report = held(with_changes(vec![change("test_a", "110")]), Approve, "");
        report.findings[0].overridden = Some(Override { by: "maintainer".into(), reason: "agreed".into(), url: None });
        assert_eq!(held(report, Approve, "New words").verdict, Verdict::Pass);
    }

    #[test]
    fn the_nearest_reason_is_shown_without_its_credentials() {
        let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
        let lines = format!("Behaviour-change: t all of them\nBehaviour-change: test_a for {token}");
        let reason = held(with_changes(vec![change("test_a", "1")]), List, &lines).behaviour_changes.remove(0).declared;
        assert!(reason.as_ref().is_some_and(|it| it.starts_with("for ") && !it.contains(&token)), "{reason:?}");
    }

    #[test]
    fn the_policy_sets_the_severity_as_for_any_rule() {
        let policy = Policy::parse("[rules]\nbehaviour-undeclared = 'warn'\nbehaviour-unapproved = 'off'").unwrap();
        let report = Report { behaviour_terms: terms(&policy, None), ..with_changes(vec![change("test_a", "1")]) };
        assert_eq!(held(report.clone(), Declare, "").findings[0].severity, Severity::Warn);
        assert_eq!(held(report, Approve, "").findings, []);
    }
}
