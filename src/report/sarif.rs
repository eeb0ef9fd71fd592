//! The report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::model::words::printable;
use crate::model::{Finding, Report, Severity};

pub fn render(report: &Report) -> String {
    let names: BTreeSet<&str> = report.findings.iter().map(|finding| finding.rule.name()).collect();
    let notifications = report.unfinished().map(|result| {
        json!({ "level": "error", "message": text(&format!("{} is undecided: {}", result.name.name(), result.reason)) })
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
                "executionSuccessful": report.unfinished().next().is_none(),
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
            "properties": { "verdict": report.verdict },
        }],
    });
    format!("{log:#}\n")
}

fn rule(name: &str) -> Value {
    let Some(rule) = crate::model::Rule::named(name) else { return json!({ "id": name }) };
    json!({
        "id": name,
        "shortDescription": { "text": name.replace('-', " ") },
        "fullDescription": { "text": rule.summary() },
        "help": { "text": rule.remedy(), "markdown": rule.page().split("\n## Examples").next() },
        "defaultConfiguration": { "level": level(rule.severity()) },
        "properties": { "tags": [rule.check()] },
    })
}

fn result(finding: &Finding) -> Value {
    let parts = [Some(&finding.message), finding.evidence.as_ref(), Some(&finding.remedy)];
    let message = parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n\n");
    // Code scanning refuses a result that has no location.
    let uri = if finding.path.is_empty() { ".".to_owned() } else { uri(&finding.path) };
    let mut result = json!({
        "ruleId": finding.rule,
        "level": level(finding.severity),
        "message": text(message.trim_end()),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri },
            "region": { "startLine": finding.line.unwrap_or(1).max(1) },
        } }],
        "partialFingerprints": { "patchgate/v1": finding.fingerprint },
    });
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
