//! The report's own sentences, in each language. Identifiers, commands and findings stay as they are.

use crate::config::HumanLanguage;
use crate::model::review::Advisory;
use crate::model::words::count;
use crate::model::{Report, Severity, Status, Verdict};

#[derive(Clone, Copy)]
pub struct Words(pub HumanLanguage);

impl Words {
    pub fn pick<T>(self, english: T, chinese: T) -> T {
        match self.0 {
            HumanLanguage::En => english,
            HumanLanguage::Zh => chinese,
        }
    }

    /// A bold label and its colon.
    pub fn label(self, english: &str, chinese: &str) -> String {
        self.pick(format!("**{english}:** "), format!("**{chinese}**："))
    }

    pub fn counted(self, number: usize, english: &str, chinese: &str) -> String {
        self.pick(count(number, english), format!("{number} {chinese}"))
    }

    pub fn list(self, items: impl IntoIterator<Item = impl Into<String>>) -> String {
        items.into_iter().map(Into::into).collect::<Vec<String>>().join(self.pick(", ", "、"))
    }

    pub fn status(self, status: Status) -> &'static str {
        let chinese = match status {
            Status::Passed => "通过",
            Status::Failed => "未通过",
            Status::Skipped => "未检查",
            Status::Undecided => "无法判定",
        };
        self.pick(status.name(), chinese)
    }

    pub fn headline(self, report: &Report) -> String {
        let is_advice = report.review.advisory.is_some();
        let state = match report.verdict {
            Verdict::Block if is_advice => self.pick("Would be blocked", "本应拦截"),
            Verdict::Block => self.pick("Blocked", "已拦截"),
            _ if !report.is_final => self.pick("Running the tests", "正在运行测试"),
            Verdict::Undecided => self.pick("Undecided", "无法判定"),
            Verdict::Pass => self.pick("Passed", "已通过"),
        };
        let overrides = report.findings.iter().filter(|it| it.overridden.is_some()).count()
            + report.checks.iter().filter(|it| it.overridden.is_some()).count();
        let unfinished = if report.is_final { report.unfinished().count() } else { 0 };
        let tallies = [
            (report.blocking().count(), "blocking finding", "个阻断问题"),
            (unfinished, "unfinished check", "项检查未完成"),
            (overrides, "override", "项已豁免"),
            (report.findings_of(Severity::Warn).count(), "warning", "个警告"),
            (report.count_of_changes(), "behaviour change", "处行为变更"),
        ];
        let tallies = self.list(tallies.iter().filter(|it| it.0 > 0).map(|&(n, en, zh)| self.counted(n, en, zh)));
        if tallies.is_empty() { state.to_owned() } else { format!("{state}{}{tallies}", self.pick(": ", "：")) }
    }

    pub fn advisory(self, advisory: Advisory) -> &'static str {
        match advisory {
            Advisory::ReportOnly => self.pick(
                "The gate is in report-only mode, so this does not hold up the merge.",
                "门禁处于仅报告模式，此结果不影响合并。",
            ),
            Advisory::NotAnAgent => self.pick(
                "The policy gates only agents' pull requests, so this does not hold up the merge.",
                "策略只拦截智能体的拉取请求，此结果不影响合并。",
            ),
        }
    }

    pub fn reason_placeholder(self) -> &'static str {
        self.pick("<reason>", "<理由>")
    }
}
