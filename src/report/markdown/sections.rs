//! The parts of the comment below the verdict.

use super::behaviour;
use super::escape::{clip, code, diff, excerpt, fenced, prose};
use super::words::Words;
use crate::change::Role;
use crate::model::review::Override;
use crate::model::{CheckResult, FileSummary, Finding, Report, Severity, Status};
use crate::report::behaviour::other_findings;

const MAX_LISTED_FILES: usize = 25;
const MAX_COMMAND_CHARS: usize = 1000;

/// Entries that are each complete Markdown, between an opening and a closing.
pub struct Section {
    opening: String,
    entries: Vec<String>,
    closing: &'static str,
}

impl Section {
    pub fn open(title: &str, entries: impl Iterator<Item = String>) -> Self {
        let opening = if title.is_empty() { String::new() } else { format!("#### {title}\n\n") };
        Self { opening, entries: entries.collect(), closing: "\n" }
    }

    pub fn folded(title: &str, entries: impl Iterator<Item = String>) -> Self {
        let opening = format!("<details><summary>{title}</summary>\n\n");
        Self { opening, entries: entries.collect(), closing: "\n</details>\n\n" }
    }

    /// As many entries as fit, and the number that did not.
    pub fn render(&self, max_bytes: usize) -> (String, usize) {
        let mut size = self.opening.len() + self.closing.len();
        let fits = |entry: &&String| {
            size += entry.len();
            size <= max_bytes
        };
        let kept: Vec<&str> = self.entries.iter().take_while(fits).map(String::as_str).collect();
        let text = if kept.is_empty() { String::new() } else { [&self.opening, &kept.concat(), self.closing].concat() };
        (text, self.entries.len() - kept.len())
    }
}

pub fn in_order(report: &Report, words: Words) -> Vec<Section> {
    let lines = |title, lines: Vec<String>| Section::folded(title, lines.iter().map(|it| format!("- {}\n", prose(it))));
    let brief = |severity| report.findings_of(severity).map(|finding| in_one_line(finding, report, words));
    let blocks = other_findings(report).filter(|finding| finding.blocks());
    vec![
        Section::open("", blocks.map(|finding| blocking(finding, report, words))),
        behaviour::changes(report, words),
        Section::open(words.pick("Could not be checked", "未能完成的检查"), unfinished(report, words).into_iter()),
        Section::open(words.pick("Overridden", "已豁免"), overridden(report, words)),
        Section::open(words.pick("Warnings", "警告"), brief(Severity::Warn)),
        behaviour::breaks(report, words),
        Section::folded(words.pick("Notes", "备注"), brief(Severity::Note)),
        lines(words.pick("Tables downstream", "下游表"), report.lineage.summary()),
        Section::folded(
            words.pick("Lineage", "血缘图"),
            report.lineage.mermaid().iter().map(|it| fenced("mermaid", it)),
        ),
        lines(words.pick("Mutants", "变异体"), report.mutation.summary()),
        lines(words.pick("Guidance", "修改指引"), report.guidance.summary()),
        Section::folded(&split(report, words), files(report, words).into_iter()),
    ]
}

fn blocking(finding: &Finding, report: &Report, words: Words) -> String {
    let title: Vec<String> =
        [finding.rule.name(), &finding.location()].into_iter().filter(|it| !it.is_empty()).map(code).collect();
    let mut parts = vec![format!("#### {}\n", title.join(" · ")), format!("{}\n", prose(&finding.message))];
    parts.push(diff(finding.before.as_deref().unwrap_or_default(), finding.after.as_deref().unwrap_or_default()));
    if let Some(evidence) = &finding.evidence {
        let is_proved = finding.check.runs_code() || !finding.confirmed_by.is_empty();
        let label = if is_proved { words.label("Proof", "运行证明") } else { words.label("Evidence", "依据") };
        parts.push(labelled(&label, evidence));
    }
    if let Some(command) = &finding.reproduce {
        let label = words.label("Reproduce", "复现");
        parts.push(format!("{}\n{}", label.trim_end(), fenced("sh", &clip(command, MAX_COMMAND_CHARS))));
    }
    parts.extend(way_out(finding, report, words));
    parts.retain(|part| !part.is_empty());
    parts.join("\n") + "\n"
}

/// The paragraphs on what to do about a blocking finding.
pub fn way_out(finding: &Finding, report: &Report, words: Words) -> Vec<String> {
    let mut parts = Vec::new();
    // The opening has the first line of the first finding's remedy.
    let shown = report.blocking().next().and_then(|first| first.remedy.lines().next());
    if !finding.remedy.is_empty() && shown != Some(&finding.remedy) {
        parts.push(labelled(&words.label("Fix", "修复"), &finding.remedy));
    }
    parts.extend(disputes(finding, report, words).map(|dispute| format!("> {dispute}\n")));
    let lead = words.pick("If this is intended, a maintainer can comment", "如确属有意，维护者可评论");
    parts.push(format!("{lead} {}\n", override_command(&finding.id, words)));
    parts
}

fn labelled(label: &str, text: &str) -> String {
    if text.trim().contains('\n') {
        format!("{}\n{}", label.trim_end(), fenced("text", &excerpt("", text)))
    } else {
        format!("{label}{}\n", prose(text))
    }
}

fn override_command(target: &str, words: Words) -> String {
    code(&format!("/patchgate override {target} {}", words.reason_placeholder()))
}

fn disputes<'a>(finding: &'a Finding, report: &'a Report, words: Words) -> impl Iterator<Item = String> + 'a {
    report.review.disputes.iter().filter(|dispute| dispute.id == finding.id).map(move |dispute| {
        let by = code(&dispute.by);
        format!("{}{}", words.label(&format!("Disputed by {by}"), &format!("{by} 提出异议")), prose(&dispute.reason))
    })
}

fn in_one_line(finding: &Finding, report: &Report, words: Words) -> String {
    let disputes: String = disputes(finding, report, words).map(|dispute| format!("  - {dispute}\n")).collect();
    format!("- {} {} ({})\n{disputes}", code(&finding.location()), prose(&finding.message), code(finding.rule.name()))
}

/// Checks that stopped for the same reason share an entry.
fn unfinished(report: &Report, words: Words) -> Vec<String> {
    let results: Vec<&CheckResult> = report.unfinished().filter(|_| report.is_final).collect();
    let entry = |alike: &[&CheckResult]| {
        let names: Vec<&str> = alike.iter().map(|result| result.name.name()).collect();
        let label = format!("{} — ", words.list(names.iter().map(|name| code(name))));
        let lead =
            words.pick("To accept that for this commit, a maintainer can comment", "如对本次提交放行，维护者可评论");
        format!("{}\n{lead} {}\n\n", labelled(&label, &alike[0].reason), override_command(&names.join(","), words))
    };
    results.chunk_by(|a, b| a.reason == b.reason).map(entry).collect()
}

fn overridden(report: &Report, words: Words) -> impl Iterator<Item = String> {
    let entry = move |what: String, given: &Override| {
        let by = match &given.url {
            Some(url) if !url.contains(['<', '>', '\n']) => format!("[{}](<{url}>)", code(&given.by)),
            _ => code(&given.by),
        };
        let who = words.pick(format!(", by {by}: "), format!("，由 {by} 豁免："));
        format!("- {what}{who}{}\n", prose(&given.reason))
    };
    let findings = report.findings.iter().filter_map(move |finding| {
        let what = format!("{} {} ({})", code(finding.rule.name()), code(&finding.location()), code(&finding.id));
        Some(entry(what, finding.overridden.as_ref()?))
    });
    findings.chain(report.checks.iter().filter_map(move |result| {
        let what = format!("{} ({})", code(result.name.name()), words.status(Status::Undecided));
        Some(entry(what, result.overridden.as_ref()?))
    }))
}

fn groups(report: &Report, words: Words) -> Vec<(&'static str, Vec<&FileSummary>)> {
    let mut groups =
        [("production", "生产代码"), ("tests", "测试"), ("code with tests", "代码含测试"), ("other", "其他")]
            .map(|(english, chinese)| (words.pick(english, chinese), Vec::new()));
    for file in &report.files {
        let index = match file.role {
            Role::Production => 0,
            Role::Test | Role::Snapshot => 1,
            Role::Mixed => 2,
            _ => 3,
        };
        groups[index].1.push(file);
    }
    groups.into_iter().filter(|(_, files)| !files.is_empty()).collect()
}

fn split(report: &Report, words: Words) -> String {
    let total = |(name, files): (&str, Vec<&FileSummary>)| {
        let sum = |lines: fn(&FileSummary) -> u32| files.iter().map(|file| u64::from(lines(file))).sum::<u64>();
        format!("{name} +{} −{}", sum(|file| file.added), sum(|file| file.removed))
    };
    let totals = words.list(groups(report, words).into_iter().map(total));
    let files = words.counted(report.files.len(), "file", "个文件");
    if totals.is_empty() { files } else { format!("{files}{}{totals}", words.pick(": ", "：")) }
}

fn files(report: &Report, words: Words) -> Vec<String> {
    let group = |(name, files): (&str, Vec<&FileSummary>)| {
        let line = |file: &&FileSummary| format!("  - {} +{} −{}\n", code(&file.path), file.added, file.removed);
        let listed: String = files.iter().take(MAX_LISTED_FILES).map(line).collect();
        format!("- {name}\n{listed}{}", if files.len() > MAX_LISTED_FILES { "  - …\n" } else { "" })
    };
    groups(report, words).into_iter().map(group).collect()
}

/// What was and was not checked, and on which commit.
fn coverage(report: &Report, words: Words) -> String {
    let named = |label: &str, is_wanted: fn(&CheckResult) -> bool| {
        let names = words.list(report.checks.iter().filter(|result| is_wanted(result)).map(|it| it.name.name()));
        (!names.is_empty()).then(|| format!("{label}{names}"))
    };
    let commit: String = report.head.chars().filter(char::is_ascii_hexdigit).take(7).collect();
    let parts = [
        named(words.pick("Checked: ", "已检查："), |it| it.status != Status::Skipped && !it.incomplete),
        named(words.pick("Not checked: ", "未检查："), |it| it.status == Status::Skipped || it.incomplete),
        (!commit.is_empty()).then_some(commit),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn checks(report: &Report, words: Words) -> Section {
    let results = report.checks.chunk_by(|a, b| a.status == b.status && a.reason == b.reason).map(|alike| {
        let names = words.list(alike.iter().map(|result| code(result.name.name())));
        format!("- {names} **{}** — {}\n", words.status(alike[0].status), prose(&alike[0].reason))
    });
    let runs = report.run.summary().into_iter().map(|line| format!("- {}\n", prose(&line)));
    Section::folded(&coverage(report, words), results.chain(runs))
}

/// All that a clean pull request needs below its headline.
pub fn in_brief(report: &Report, words: Words) -> String {
    let notes = report.findings_of(Severity::Note).map(|finding| in_one_line(finding, report, words));
    let notes = Section::folded(&words.counted(report.findings.len(), "note", "条备注"), notes);
    let folded = behaviour::breaks(report, words).render(4000).0 + &notes.render(4000).0;
    format!("{} · {}\n\n{folded}", split(report, words), coverage(report, words)).trim_end().to_owned() + "\n"
}
