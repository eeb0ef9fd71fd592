//! The pull request comment: the verdict and what to do next, then what blocks, behaviour changes and the rest.

mod behaviour;
pub mod escape;
mod sections;
pub mod words;

use crate::model::{Report, Severity, Verdict};
use escape::{code, prose};
use words::Words;

/// Under GitHub's limit of 65,536 for a comment or a check run's summary.
pub const MAX_BYTES: usize = 60_000;
/// Kept free for the line that says what was cut.
const NOTICE_BYTES: usize = 250;

pub fn render(report: &Report) -> String {
    render_within(report, MAX_BYTES)
}

/// One plain line, with no text from the pull request.
pub fn headline(report: &Report) -> String {
    Words(report.review.language).headline(report)
}

/// Leaves out whole entries, the least important first, so that no fence or tag stays open.
pub fn render_within(report: &Report, max_bytes: usize) -> String {
    let words = Words(report.review.language);
    let mut out = opening(report, words);
    if is_clean(report) {
        return out + &sections::in_brief(report, words);
    }
    let checks = sections::checks(report, words).render(max_bytes / 4).0;
    let mut left_out = 0;
    for section in sections::in_order(report, words) {
        let room = max_bytes.saturating_sub(out.len() + checks.len() + NOTICE_BYTES);
        // Once something has been cut, nothing of less importance takes its place.
        let (text, cut) = section.render(if left_out > 0 { 0 } else { room });
        out.push_str(&text);
        left_out += cut;
    }
    out.push_str(&checks);
    if left_out > 0 || report.review.abridged {
        out.push_str(words.pick(
            "_This report was cut to fit. `patchgate check --format json` gives all of it._\n",
            "_报告过长，已截断。完整内容见 `patchgate check --format json`。_\n",
        ));
    }
    out
}

fn is_clean(report: &Report) -> bool {
    report.verdict == Verdict::Pass
        && report.findings.iter().all(|finding| finding.severity == Severity::Note)
        && report.count_of_changes() == 0
        && report.checks.iter().all(|result| !result.incomplete)
        && report.lineage.summary().is_empty()
}

fn opening(report: &Report, words: Words) -> String {
    let icon = match report.verdict {
        Verdict::Block if report.review.advisory.is_none() => "❌",
        _ if !report.is_final => "⏳",
        Verdict::Block | Verdict::Undecided => "⚠️",
        Verdict::Pass => "✅",
    };
    let mut out = format!("### {icon} patchgate · {}\n\n", words.headline(report));
    if let Some(next) = next_step(report, words) {
        out.push_str(&format!("{}{next}\n\n", words.label("Next", "下一步")));
    }
    if let Some(advisory) = report.review.advisory.filter(|_| report.verdict != Verdict::Pass) {
        out.push_str(&format!("{}\n\n", words.advisory(advisory)));
    }
    if !report.is_final {
        out.push_str(words.pick(
            "_Not final: this is from reading the change, and the tests are still running._\n\n",
            "_尚非最终结论：目前仅为静态分析结果，测试仍在运行。_\n\n",
        ));
    }
    out
}

fn next_step(report: &Report, words: Words) -> Option<String> {
    if let Some(finding) = report.blocking().next() {
        let place = code(&finding.location());
        let remedy = prose(finding.remedy.lines().next().unwrap_or_default());
        return Some(if place.is_empty() { remedy } else { format!("{place} — {remedy}") });
    }
    if let Some(result) = report.unfinished().next().filter(|_| report.is_final) {
        let name = code(result.name.name());
        return Some(words.pick(
            format!("Remove what kept {name} from finishing, then push or comment `/patchgate recheck`."),
            format!("排除导致 {name} 无法完成的原因，然后推送新提交，或评论 `/patchgate recheck`。"),
        ));
    }
    let review = words.pick("Confirm that the behaviour changes below are intended.", "请确认下列行为变更符合预期。");
    (!report.behaviour_changes.is_empty()).then(|| review.to_owned())
}

#[cfg(all(test, feature = "github"))]
mod tests;
