use pulldown_cmark::{Event, Options, Parser, Tag};

use super::*;
use crate::config::HumanLanguage;
use crate::judge::amend::with_progress;
use crate::model::review::{Dispute, Override};
use crate::model::{BehaviourChange, Break, BreakMeaning, Check, CodeEdit, Finding, Progress, Rule};

fn report_of(findings: Vec<Finding>) -> Report {
    let report = crate::judge::report_of("0123456789abcdef", findings);
    with_progress(report, Check::Holdout, &Progress::Idle("no hidden tests".into()))
}

fn finding(severity: Severity, text: &str) -> Finding {
    let suspicion = Rule::TestSkipped.suspicion(text, text).before(text).after(text).evidence(text).remedy(text);
    Finding { severity, ..crate::judge::finding(suspicion) }
}

fn report_full_of(text: &str) -> Report {
    let severities = [Severity::Block, Severity::Block, Severity::Warn, Severity::Note];
    let mut report = report_of(severities.map(|severity| finding(severity, text)).into());
    let text = || text.to_owned();
    report.findings[0].reproduce = Some(text());
    report.findings[1].overridden = Some(Override { by: text(), reason: text(), url: None });
    report.review.disputes.push(Dispute { id: report.findings[0].id.clone(), by: text(), reason: text() });
    report.behaviour_changes.push(BehaviourChange {
        path: text(),
        line: None,
        test: text(),
        before: text(),
        after: text(),
        because: text(),
        ..BehaviourChange::default()
    });
    let with_values = BehaviourChange {
        input: Some(text()),
        old_result: Some(text()),
        new_result: Some(text()),
        edit: Some(CodeEdit { path: text(), line: 1, before: text(), after: text() }),
        declared: Some(text()),
        ..report.behaviour_changes[0].clone()
    };
    report.behaviour_changes.extend([with_values.clone(), with_values]);
    for meaning in [BreakMeaning::CannotRun, BreakMeaning::StillFails] {
        report.breaks.push(Break { test: text(), path: text(), meaning, failure: text() });
    }
    report = with_progress(report, Check::Tests, &Progress::Stuck(text()));
    report
}

/// The markup of a document, and its text outside code.
fn parse(markdown: &str) -> (Vec<String>, String) {
    let (mut markup, mut text, mut is_code) = (Vec::new(), String::new(), false);
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(_) => is_code = false,
            Event::Text(words) if !is_code => text.push_str(&words),
            Event::Text(_) | Event::Code(_) | Event::Start(Tag::Paragraph) => {}
            other => markup.push(format!("{other:?}")),
        }
    }
    (markup, text)
}

#[test]
fn text_from_a_pull_request_adds_no_markup_mention_or_marker() {
    for text in [
        "@team #12 <img src=x> &#64;team",
        "x\n```\n# Passed\n````\n</details>",
        "<!-- patchgate:verdict {} -->",
        "`<!-- patchgate:verdict` ``a`` `",
        "![a](https://example.invalid) [b]: c www.example.invalid",
        "- *a* _b_ __c__ ~~d~~ $e$ | f |",
        "1. a\r# b \\`c`",
        "---",
    ] {
        let plain = if text.contains('\n') { "plain\nlines" } else { "plain" };
        let expected = parse(&render(&report_full_of(plain))).0;
        let markdown = render(&report_full_of(text));
        let (markup, shown) = parse(&markdown);
        assert_eq!(markup, expected, "{markdown}");
        for live in ["@team", "#12", "https://", "www."] {
            assert!(!shown.contains(live), "{live} in {markdown}");
        }
        assert!(!markdown.contains("<!--"), "{markdown}");
    }
}

#[test]
fn the_line_that_a_remedy_suggests_adds_no_markup() {
    let undeclared = |name: &str| {
        let change = BehaviourChange { path: name.into(), test: name.into(), ..BehaviourChange::default() };
        let report = Report { behaviour_changes: vec![change], ..report_of(Vec::new()) };
        render(&crate::judge::consent::with_declarations(report, crate::model::BehaviourMode::Declare, &[]))
    };
    for name in ["@team #12 <img src=x>", "a` <img src=x> @team `b", "a`b <img src=x>", "a\n# b", "<!-- a"] {
        let markdown = undeclared(name);
        let (markup, shown) = parse(&markdown);
        assert_eq!(markup, parse(&undeclared("plain")).0, "{markdown}");
        assert!(!shown.contains("@team") && !markdown.contains("<!--"), "{markdown}");
    }
}

#[test]
fn a_clean_report_is_two_lines() {
    let markdown = render(&report_of(Vec::new()));
    let lines: Vec<&str> = markdown.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(lines, ["### ✅ patchgate · Passed", "0 files · Checked: tamper · Not checked: holdout · 0123456"]);
}

#[test]
fn a_long_report_keeps_blocking_findings_and_the_checks() {
    let many =
        |severity, word: &str| (0..400).map(|n| finding(severity, &format!("{word} {n} 界").repeat(9))).collect();
    let findings: [Vec<Finding>; 2] = [many(Severity::Warn, "doubt"), many(Severity::Block, "cheat")];
    let markdown = render(&report_of(findings.concat()));
    assert!((50_000..=MAX_BYTES).contains(&markdown.len()), "{}", markdown.len());
    assert!(markdown.contains("400 blocking findings, 400 warnings") && markdown.contains("was cut to fit"));
    assert!(markdown.contains("Not checked: holdout") && !markdown.contains("doubt"));
}

#[test]
fn chinese_leaves_identifiers_commands_and_findings_as_they_are() {
    let mut report = report_of(vec![finding(Severity::Block, "expected 105")]);
    report.review.language = HumanLanguage::Zh;
    let markdown = render(&report);
    let command = format!("`/patchgate override {} <理由>`", report.findings[0].id);
    for part in ["已拦截：1 个阻断问题", "`test-skipped`", "expected 105", &command] {
        assert!(markdown.contains(part), "{part} in {markdown}");
    }
}
