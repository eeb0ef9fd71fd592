//! The report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::behaviour::{self, Entry};
use crate::model::words::printable;
use crate::model::{Break, Finding, Report, Severity};

/// The ids of results that are no findings.
const BEHAVIOUR_CHANGE: &str = "behaviour-change";
const OLD_TEST_FAILS: &str = "old-test-fails";

pub fn render(report: &Report) -> String {
    let (blocks, others): (Vec<&Finding>, Vec<&Finding>) =
        behaviour::other_findings(report).partition(|it| it.blocks());
    let mut results: Vec<Value> = blocks.into_iter().map(of_finding).collect();
    results.extend(behaviour::entries(report).iter().map(of_change));
    results.extend(others.into_iter().map(of_finding));
    results.extend(behaviour::listed_breaks(report).map(of_break));
    let names: BTreeSet<&str> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let notifications = report.unfinished().map(|result| {
        json!({ "level": "warning", "message": text(&format!("{} is undecided: {}", result.name.name(), result.reason)) })
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "patchgate",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": names.into_iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                // Code scanning refuses the findings of a run that is not marked so.
                "executionSuccessful": true,
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
            "results": results,
            "properties": { "verdict": report.verdict },
        }],
    });
    format!("{log:#}\n")
}

fn rule(name: &str) -> Value {
    let Some(rule) = crate::model::Rule::named(name) else {
        return json!({ "id": name, "shortDescription": { "text": name.replace('-', " ") } });
    };
    json!({
        "id": name,
        "shortDescription": { "text": name.replace('-', " ") },
        "fullDescription": { "text": rule.summary() },
        "help": { "text": rule.remedy(), "markdown": rule.page().split("\n## Examples").next() },
        "defaultConfiguration": { "level": level(rule.severity()) },
        "properties": { "tags": [rule.check()] },
    })
}

fn of_finding(finding: &Finding) -> Value {
    let parts = [Some(&finding.message), finding.evidence.as_ref(), Some(&finding.remedy)];
    result(finding, &parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n\n"))
}

fn of_change(entry: &Entry<'_>) -> Value {
    let (change, values) = (entry.change, entry.plain(usize::MAX).join("\n"));
    if let Some(finding) = entry.finding {
        return result(finding, &format!("{}\n\n{values}\n\n{}", finding.message, finding.remedy));
    }
    let message = format!("the behaviour that `{}` checks has changed\n\n{values}", change.test);
    let mut result = placed(BEHAVIOUR_CHANGE, Severity::Note, &message, &change.path, change.line);
    result["partialFingerprints"] = json!({ "patchgate/v1": change.fingerprint });
    result
}

fn of_break(broken: &Break) -> Value {
    placed(OLD_TEST_FAILS, Severity::Note, &behaviour::break_line(broken), &broken.path, None)
}

fn placed(rule: &str, severity: Severity, message: &str, path: &str, line: Option<u32>) -> Value {
    // Code scanning refuses a result that has no location.
    let uri = if path.is_empty() { ".".to_owned() } else { uri(path) };
    json!({
        "ruleId": rule,
        "level": level(severity),
        "message": text(message.trim_end()),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri },
            "region": { "startLine": line.unwrap_or(1).max(1) },
        } }],
    })
}

fn result(finding: &Finding, message: &str) -> Value {
    let mut result = placed(finding.rule.name(), finding.severity, message, &finding.path, finding.line);
    result["partialFingerprints"] = json!({ "patchgate/v1": finding.fingerprint });
    if let Some(given) = &finding.overridden {
        let justification = format!("{}: {}", given.by, given.reason);
        result["suppressions"] = json!([{ "kind": "external", "status": "accepted", "justification": justification }]);
    }
    result
}

/// In a SARIF message, `[text](target)` is a link.
fn text(message: &str) -> Value {
    json!({ "text": printable(message).replace("](", "] (") })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Block => "error",
        Severity::Warn => "warning",
        Severity::Note => "note",
    }
}

/// Percent-encodes all but the slashes.
pub fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'_' | b'.' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
