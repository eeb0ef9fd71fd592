//! Behaviour changes and breaks in the comment.

use super::escape::{code, diff, fenced, prose};
use super::sections::{Section, way_out};
use super::words::Words;
use crate::model::{Break, BreakMeaning, Report};
use crate::report::behaviour::{ENGLISH, Entry, entries, first_line_of_failure, listed_breaks};

pub fn changes(report: &Report, words: Words) -> Section {
    let entries = entries(report);
    Section::open(words.pick("Behaviour changes", "行为变更"), entries.iter().map(|it| change(it, report, words)))
}

fn change(entry: &Entry<'_>, report: &Report, words: Words) -> String {
    let change = entry.change;
    let mut title = format!("{} · {}", code(&change.test), code(&change.location()));
    if !change.confirmed_by.is_empty() {
        title.push_str(words.pick(" (confirmed by running)", "（已运行验证）"));
    }
    title.extend(entry.block().map(|finding| format!(" · ❌ {}", code(finding.rule.name()))));
    let values = entry.values(words.pick(ENGLISH, ["输入：  ", "原结果：", "新结果："]), usize::MAX);
    let mut parts = vec![format!("{title}\n")];
    parts.extend((!values.is_empty()).then(|| fenced("diff", &values.join("\n"))));
    parts.extend(change.declared.iter().map(|it| format!("{}{}\n", words.label("Declared", "已声明"), prose(it))));
    parts.push(cause(entry, words));
    parts.extend(entry.block().into_iter().flat_map(|finding| way_out(finding, report, words)));
    parts.retain(|part| !part.is_empty());
    parts.join("\n") + "\n"
}

fn cause(entry: &Entry<'_>, words: Words) -> String {
    let label = words.label("Cause", "起因");
    match &entry.change.edit {
        Some(edit) if entry.repeats_edit => {
            format!("{label}{}{}\n", words.pick("the same edit at ", "同一处改动 "), code(&edit.location()))
        }
        Some(edit) => format!("{label}{}\n\n{}", code(&edit.location()), diff(&edit.before, &edit.after)),
        None if entry.change.because.is_empty() => String::new(),
        None => format!("{label}{}\n", prose(&entry.change.because)),
    }
}

pub fn breaks(report: &Report, words: Words) -> Section {
    let line = |broken: &Break| {
        let meaning = match broken.meaning {
            BreakMeaning::CannotRun => words.pick("cannot run: ", "无法运行："),
            _ => words.pick("still fails: ", "仍然失败："),
        };
        let failure = code(&first_line_of_failure(broken));
        format!("- {} · {} — {meaning}{failure}\n", code(&broken.test), code(&broken.path))
    };
    let omitted = report.review.omitted_breaks;
    let total = words.counted(listed_breaks(report).count() + omitted, "old test", "个原有测试");
    let title = format!("{total}{}", words.pick(" failing on the new code", "在新代码上失败"));
    Section::folded(&title, listed_breaks(report).map(line).chain((omitted > 0).then(|| "- …\n".to_owned())))
}
