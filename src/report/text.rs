//! The report for a terminal: what blocks, behaviour changes, other findings, the split, the checks and the verdict.

use std::fmt::Write;

use annotate_snippets::{Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::behaviour::{self, BREAKS_TITLE, Entry};
use crate::change::Role;
use crate::model::guidance::Round;
use crate::model::run::RunSection;
use crate::model::words::{count, printable};
use crate::model::{FileSummary, Finding, Report, Severity, Status, Verdict};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Code is already cut around its difference. At a terminal's width, the renderer would keep only each line's start.
const UNCUT_WIDTH: usize = 4000;
const MAX_LISTED: usize = 12;
const MAX_FINDINGS: usize = 100;

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    let shown = report.findings.iter().filter(|finding| finding.severity > Severity::Note).take(MAX_FINDINGS);
    let (blocks, others): (Vec<&Finding>, Vec<&Finding>) = shown.partition(|finding| finding.blocks());
    let in_full = |finding: &Finding| format!("{}\n\n", diagnostic(finding));
    out.extend(blocks.into_iter().map(in_full));
    let changes = behaviour::entries(report).iter().map(behaviour_change).collect();
    section_of_at_most(&mut out, "Behaviour changes to review", changes, MAX_FINDINGS);
    out.extend((!report.behaviour_changes.is_empty()).then_some('\n'));
    out.extend(others.into_iter().map(in_full));
    section(&mut out, BREAKS_TITLE, behaviour::break_lines(report));
    let notes = report
        .findings_of(Severity::Note)
        .map(|it| format!("{}  {} [{}]", it.location(), it.message, it.rule).trim_start().to_owned());
    section(&mut out, "Notes", notes.collect());
    section(&mut out, "Tables downstream", report.lineage.summary());
    section(&mut out, "Mutants", report.mutation.summary());
    section(&mut out, "Changed functions", report.guidance.impact_summary());
    for (title, roles) in [
        ("Production", &[Role::Production, Role::Mixed][..]),
        ("Tests", &[Role::Test, Role::Snapshot, Role::Mixed]),
        ("Other files", &[Role::Config, Role::Dependencies, Role::Docs, Role::Other]),
    ] {
        let files = report.files.iter().filter(|file| roles.contains(&file.role));
        section(&mut out, title, files.map(file_line).collect());
    }
    section(&mut out, "Runs", runs(&report.run));
    section(&mut out, "Progress", report.guidance.round.as_ref().map(Round::summary).unwrap_or_default());
    section(&mut out, "Review", review(report));
    checks(&mut out, report);
    let _ = writeln!(out, "\n{}", verdict_line(report));
    out
}

fn diagnostic(finding: &Finding) -> String {
    let level = if finding.blocks() { Level::ERROR.with_name("block") } else { Level::WARNING };
    let title = level.primary_title(one_line(&finding.message)).id(finding.rule.name());
    let mut group = Group::with_title(title);
    let column = finding.line.and(finding.column).map(|column| format!(":{column}")).unwrap_or_default();
    let place = Some(one_line(&finding.location()) + &column).filter(|_| !finding.path.is_empty());
    let [before, after] = [&finding.before, &finding.after].map(|code| code.as_deref().unwrap_or_default());
    let code = printable(&behaviour::diff(before, after, usize::MAX).join("\n"));
    if !code.is_empty() {
        let snippet: Snippet<'_, annotate_snippets::Annotation<'_>> = Snippet::source(code);
        group = group.element(snippet.path(place).fold(false).line_numbering(false));
    } else if let Some(place) = place {
        group = group.element(Origin::path(place));
    }
    let proof = if finding.confirmed_by.is_empty() { "evidence" } else { "proved" };
    let overridden = finding.overridden.as_ref().map(|it| format!("by {}: {}", it.by, it.reason));
    for (label, text) in [
        (proof, finding.evidence.as_ref()),
        ("reproduce", finding.reproduce.as_ref()),
        ("fix", Some(&finding.remedy)),
        ("overridden", overridden.as_ref()),
        ("id", Some(&finding.id)),
    ] {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            group = group.element(Level::NOTE.with_name(label).message(printable(text)));
        }
    }
    Renderer::styled().term_width(UNCUT_WIDTH).render(&[group])
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}

fn behaviour_change(entry: &Entry<'_>) -> String {
    let title = one_line(&format!("{}  {}", entry.change.location(), entry.change.test));
    format!("{title}\n  {}", entry.plain(usize::MAX).join("\n  "))
}

fn file_line(file: &FileSummary) -> String {
    let from = file.renamed_from.as_ref().map(|path| format!(" (was {path})")).unwrap_or_default();
    let mixed = if file.role == Role::Mixed { " (code and tests)" } else { "" };
    format!("{}{from}{mixed}  +{} -{}", one_line(&file.path), file.added, file.removed)
}

/// New failures are findings, so only those that the base has too are listed here.
pub(super) fn runs(run: &RunSection) -> Vec<String> {
    let mut lines = run.summary();
    for suite in &run.suites {
        let root = if suite.root.is_empty() { String::new() } else { format!(" in {}", suite.root) };
        let runner = serde_json::json!(suite.runner);
        let tally = format!("{} passed, {} failed, {} skipped", suite.passed, suite.failed, suite.skipped);
        lines.push(format!("{}{root}: {tally}", runner.as_str().unwrap_or("tests")));
    }
    lines.extend(run.hidden_tests.map(|hidden| format!("hidden tests: {} of {} failed", hidden.failed, hidden.total)));
    for failure in run.failures.iter().filter(|failure| failure.fails_on_base) {
        let cause = failure.cause.message.lines().next().unwrap_or_default();
        let name = failure.test.as_ref().unwrap_or(&failure.test_path);
        lines.push(format!("{name} fails on the base too ({}): {cause}", failure.cause.class.name()));
    }
    lines
}

/// What people have said on the pull request.
pub(super) fn review(report: &Report) -> Vec<String> {
    let disputes = report.review.disputes.iter().map(|it| format!("{} disputes {}: {}", it.by, it.id, it.reason));
    let accepted = report.checks.iter().filter_map(|result| {
        let accepted = result.overridden.as_ref()?;
        Some(format!("{} accepts that `{}` is undecided: {}", accepted.by, result.name.name(), accepted.reason))
    });
    let advisory =
        report.review.advisory.map(|_| "This verdict is advisory, and does not hold up the merge.".to_owned());
    disputes.chain(accepted).chain(advisory).collect()
}

fn section(out: &mut String, title: &str, entries: Vec<String>) {
    section_of_at_most(out, title, entries, MAX_LISTED);
}

fn section_of_at_most(out: &mut String, title: &str, entries: Vec<String>, limit: usize) {
    if entries.is_empty() {
        return;
    }
    let _ = writeln!(out, "{BOLD}{title}{BOLD:#}");
    for entry in entries.iter().take(limit) {
        for line in printable(entry).lines() {
            let _ = writeln!(out, "  {line}");
        }
    }
    if entries.len() > limit {
        let _ = writeln!(out, "  {DIM}… and {} more; `--format json` has all{DIM:#}", entries.len() - limit);
    }
}

fn checks(out: &mut String, report: &Report) {
    let _ = writeln!(out, "{BOLD}Checks{BOLD:#}");
    for result in &report.checks {
        let style = match result.status {
            Status::Passed => GREEN,
            Status::Failed => RED,
            Status::Undecided => YELLOW,
            Status::Skipped => DIM,
        };
        let reason = printable(&result.reason).replace('\n', "\n                      ");
        let _ = writeln!(out, "  {:<9} {style}{:<9}{style:#} {reason}", result.name.name(), result.status.name());
    }
}

fn verdict_line(report: &Report) -> String {
    let (style, word) = match report.verdict {
        Verdict::Pass => (GREEN, "PASS"),
        Verdict::Block => (RED, "BLOCKED"),
        Verdict::Undecided => (YELLOW, "UNDECIDED"),
    };
    let tally = tally(report);
    let shown = report.findings.iter().filter(|finding| finding.severity > Severity::Note).count();
    let cut =
        if shown > MAX_FINDINGS { format!("; the first {MAX_FINDINGS} findings are shown") } else { String::new() };
    let separator = if tally.is_empty() { "" } else { ": " };
    format!("{style}{word}{style:#}{separator}{tally}{cut}")
}

/// What a reader should know beside the verdict.
pub(super) fn tally(report: &Report) -> String {
    let tallies = [
        (report.blocking().count(), "blocking finding"),
        (report.findings.iter().filter(|finding| finding.overridden.is_some()).count(), "overridden finding"),
        (report.findings_of(Severity::Warn).count(), "warning"),
        (report.count_of_changes(), "behaviour change"),
        (report.checks.iter().filter(|result| result.status == Status::Undecided).count(), "undecided check"),
    ];
    let mut parts: Vec<String> = tallies.iter().filter(|(n, _)| *n > 0).map(|&(n, noun)| count(n, noun)).collect();
    if report.files.is_empty() && !report.base.is_empty() {
        parts.push("the head does not differ from the base".to_owned());
    }
    if !report.is_final {
        parts.push("not final".to_owned());
    }
    parts.join(", ")
}
