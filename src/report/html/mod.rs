//! One self-contained page. It has no script, and its policy forbids loading anything.

mod behaviour;
mod diffs;
mod lineage;
mod timeline;

use std::fmt::Write;

use super::behaviour::{BREAKS_TITLE, break_lines};
use super::text;
use crate::model::guidance::Round;
use crate::model::words::printable;
use crate::model::{Finding, Report, Verdict};

const STYLE: &str = include_str!("page.css");
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn render(report: &Report) -> String {
    let findings = |blocks: bool| -> String {
        report.findings.iter().filter(|it| it.blocks() == blocks).map(|it| listed_finding(report, it)).collect()
    };
    let is_blocked = report.blocking().next().is_some();
    let (rest_id, rest_title) =
        if is_blocked { ("other-findings", "Other findings") } else { ("findings", "Findings") };
    let sections = [
        ("findings", "Findings", findings(true)),
        ("behaviour", "Behaviour changes", behaviour::render(report)),
        (rest_id, rest_title, findings(false)),
        ("breaks", BREAKS_TITLE, list(&break_lines(report))),
        ("changes", "Changes", diffs::render(report)),
        ("impact", "Changed functions", list(&report.guidance.impact_summary())),
        ("mutants", "Mutants", list(&report.mutation.summary())),
        ("lineage", "Tables downstream", lineage::render(&report.lineage) + &list(&report.lineage.summary())),
        ("progress", "Progress", list(&report.guidance.round.as_ref().map(Round::summary).unwrap_or_default())),
        ("review", "Review", list(&text::review(report))),
        ("checks", "Checks", checks(report) + &list(&text::runs(&report.run))),
        ("timeline", "Timeline", timeline::render(report)),
    ];
    let (mut links, mut body) = (String::new(), String::new());
    for (id, title, content) in sections.iter().filter(|(_, _, content)| !content.is_empty()) {
        let _ = write!(links, r##"<a href="#{id}">{title}</a>"##);
        let _ = writeln!(body, r#"<section id="{id}" tabindex="-1"><h2>{title}</h2>{content}</section>"#);
    }
    let word = match report.verdict {
        Verdict::Pass => "Pass",
        Verdict::Block => "Blocked",
        Verdict::Undecided => "Undecided",
    };
    let (class, tally) = (report.verdict.name(), escape(&text::tally(report)));
    let ends = if report.base.is_empty() {
        String::new()
    } else {
        format!("head <code>{:.10}</code> against base <code>{:.10}</code>", escape(&report.head), escape(&report.base))
    };
    format!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{word} · patchgate</title><style>{STYLE}</style></head>
<body><header class="{class}"><h1>{word}</h1><p>{tally}</p><p class="dim">patchgate {ends}</p></header>
<nav aria-label="Sections">{links}<label><input type="checkbox" id="invert"> Switch light and dark</label></nav>
<main>{body}</main></body></html>
"#
    )
}

/// Safe between tags and inside a quoted attribute.
fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

fn list(lines: &[String]) -> String {
    let items: String = lines.iter().map(|line| format!("<li>{}</li>", with_code(line))).collect();
    if items.is_empty() { items } else { format!("<ul>{items}</ul>") }
}

/// Shows what stands between backticks as code.
fn with_code(text: &str) -> String {
    if text.matches('`').count() % 2 == 1 {
        return escape(text);
    }
    let part = |(index, part)| if index % 2 == 1 { format!("<code>{}</code>", escape(part)) } else { escape(part) };
    text.split('`').enumerate().map(part).collect()
}

/// The label and the class of a finding.
fn standing(finding: &Finding) -> &'static str {
    if finding.overridden.is_some() { "overridden" } else { finding.severity.name() }
}

fn heading(finding: &Finding) -> String {
    let (standing, rule) = (standing(finding), finding.rule);
    format!(r#"<b class="tag">{standing}</b> {} <span class="dim">{rule}</span>"#, with_code(&finding.message))
}

fn listed_finding(report: &Report, finding: &Finding) -> String {
    let (id, place) = (escape(&finding.id), escape(&finding.location()));
    let is_in_diff = report.files.iter().any(|file| file.path == finding.path);
    let place = if is_in_diff { format!(r##"<a href="#at-{id}">{place}</a>"##) } else { place };
    let preformatted = |text: &String| format!("<pre>{}</pre>", escape(text));
    let proof = if finding.confirmed_by.is_empty() { "Evidence" } else { "Proved" };
    let facts = [
        ("Where", Some(place)),
        ("Edit", Some(before_and_after(finding.before.as_deref(), finding.after.as_deref()))),
        (proof, finding.evidence.as_ref().map(preformatted)),
        ("Reproduce", finding.reproduce.as_ref().map(preformatted)),
        ("Fix", Some(with_code(&finding.remedy))),
        ("Overridden", finding.overridden.as_ref().map(|it| escape(&format!("by {}: {}", it.by, it.reason)))),
        ("Id", Some(format!("<code>{id}</code>"))),
    ];
    let (standing, open) = (standing(finding), if finding.blocks() { " open" } else { "" });
    format!(
        r#"<details class="card {standing}" id="finding-{id}"{open}><summary>{}</summary>{}</details>"#,
        heading(finding),
        definitions(facts)
    )
}

fn definitions<const N: usize>(facts: [(&str, Option<String>); N]) -> String {
    let known = facts.into_iter().filter_map(|(term, html)| Some((term, html.filter(|html| !html.is_empty())?)));
    format!("<dl>{}</dl>", known.map(|(term, html)| format!("<dt>{term}</dt><dd>{html}</dd>")).collect::<String>())
}

fn before_and_after(before: Option<&str>, after: Option<&str>) -> String {
    let side = |(class, sign, code): (&str, &str, Option<&str>)| {
        let lines: Vec<String> = code?.lines().map(|line| format!("{sign} {line}")).collect();
        (!lines.is_empty()).then(|| format!(r#"<pre class="{class}">{}</pre>"#, escape(&lines.join("\n"))))
    };
    [("removed", "-", before), ("added", "+", after)].into_iter().filter_map(side).collect()
}

fn checks(report: &Report) -> String {
    let mut rows = String::new();
    for result in &report.checks {
        let (name, status, reason) = (result.name.name(), result.status.name(), with_code(&result.reason));
        let _ = write!(
            rows,
            r#"<tr class="{status}"><th scope="row">{name}</th><td><b class="tag">{status}</b></td><td>{reason}</td></tr>"#
        );
    }
    format!(r#"<table class="checks">{rows}</table>"#)
}
