//! What every format shows of behaviour changes and breaks. The texts are the pull request's, and not yet escaped.

use std::collections::{HashMap, HashSet};

use crate::model::contrast::{fitted, narrowed};
use crate::model::words::shortened;
use crate::model::{BehaviourChange, Break, BreakMeaning, CodeEdit, Finding, Report};

const MAX_FAILURE_CHARS: usize = 160;

/// What the input, the old result and the new result are called. They are of one width, so that the values align.
pub type Labels = [&'static str; 3];
pub const ENGLISH: Labels = ["input: ", "old:   ", "new:   "];

pub struct Entry<'a> {
    pub change: &'a BehaviourChange,
    /// What the mode holds against it.
    pub finding: Option<&'a Finding>,
    /// An earlier entry has the same causing edit, and shows it.
    pub repeats_edit: bool,
}

/// Those that block come first, and those with one causing edit together.
pub fn entries(report: &Report) -> Vec<Entry<'_>> {
    let objections = report.findings.iter().filter(|finding| finding.rule.asks_for_consent());
    let by_id: HashMap<&String, &Finding> = objections.map(|finding| (&finding.id, finding)).collect();
    let entry = |change| Entry { change, finding: finding_of(change, &by_id), repeats_edit: false };
    let mut entries: Vec<Entry<'_>> = report.behaviour_changes.iter().map(entry).collect();
    entries.sort_by_key(|entry| {
        let place = entry.change.edit.as_ref().map(|edit| (&edit.path, edit.line));
        (entry.block().is_none(), place.is_none(), place)
    });
    let mut seen = HashSet::new();
    for entry in &mut entries {
        let edit = entry.change.edit.as_ref();
        entry.repeats_edit = edit.is_some_and(|it| !seen.insert((&it.path, it.line, &it.before, &it.after)));
    }
    entries
}

fn finding_of<'a>(change: &BehaviourChange, by_id: &HashMap<&String, &'a Finding>) -> Option<&'a Finding> {
    by_id.get(change.finding.as_ref()?).copied()
}

/// The findings that no entry stands for.
pub fn other_findings(report: &Report) -> impl Iterator<Item = &Finding> {
    let shown: HashSet<&String> = report.behaviour_changes.iter().filter_map(|it| it.finding.as_ref()).collect();
    report.findings.iter().filter(move |finding| !shown.contains(&finding.id))
}

impl<'a> Entry<'a> {
    pub fn block(&self) -> Option<&'a Finding> {
        self.finding.filter(|finding| finding.blocks())
    }

    pub fn edit_to_show(&self) -> Option<&'a CodeEdit> {
        self.change.edit.as_ref().filter(|_| !self.repeats_edit)
    }

    /// The input and the results as the lines of a diff, with the test's source where a result is missing.
    pub fn values(&self, [input, old, new]: Labels, max_chars: usize) -> Vec<String> {
        let change = self.change;
        let given = fitted(change.input.as_deref().unwrap_or_default(), "").0;
        let results = [&change.old_result, &change.new_result].map(|result| result.as_deref().unwrap_or_default());
        let (was, is) = within(results[0], results[1], max_chars);
        let mut lines = labelled(' ', input, &shortened(&given, max_chars));
        for (sign, label, result, text) in [('-', old, &change.old_result, was), ('+', new, &change.new_result, is)] {
            // An empty result is a result too.
            lines.extend(result.iter().flat_map(|_| labelled(sign, label, if text.is_empty() { " " } else { &text })));
        }
        if change.old_result.is_none() || change.new_result.is_none() {
            lines.extend(diff(&change.before, &change.after, max_chars));
        }
        lines
    }

    /// All that is known of it but its place, as plain lines. `max_chars` bounds each value.
    pub fn plain(&self, max_chars: usize) -> Vec<String> {
        let mut lines = self.values(ENGLISH, max_chars);
        lines.extend(self.change.declared.iter().map(|reason| format!("declared: {reason}")));
        lines.extend(match &self.change.edit {
            Some(edit) if self.repeats_edit => Some(format!("caused by the same edit at {}", edit.location())),
            Some(edit) => Some(format!("caused by the edit at {}", edit.location())),
            None => (!self.change.because.is_empty()).then(|| format!("because: {}", self.change.because)),
        });
        lines.extend(self.edit_to_show().into_iter().flat_map(|edit| diff(&edit.before, &edit.after, max_chars)));
        lines
    }
}

fn within(before: &str, after: &str, max_chars: usize) -> (String, String) {
    let (before, after) = fitted(before, after);
    narrowed(&before, &after, max_chars)
}

/// Two versions of a text as the lines of a diff, cut around their difference if they are long.
pub fn diff(before: &str, after: &str, max_chars: usize) -> Vec<String> {
    let (before, after) = within(before, after, max_chars);
    [labelled('-', "", &before), labelled('+', "", &after)].concat()
}

fn labelled(sign: char, label: &str, text: &str) -> Vec<String> {
    let width = label.chars().map(|it| if it.is_ascii() { 1 } else { 2 }).sum();
    let blank = " ".repeat(width);
    let line = |(index, line)| format!("{sign} {}{line}", if index == 0 { label } else { &blank });
    text.lines().enumerate().map(line).collect()
}

/// The breaks that appear nowhere else in the verdict.
pub fn listed_breaks(report: &Report) -> impl Iterator<Item = &Break> {
    report.breaks.iter().filter(|it| it.meaning.is_listed_apart())
}

pub fn first_line_of_failure(broken: &Break) -> String {
    shortened(broken.failure.trim().lines().next().unwrap_or_default(), MAX_FAILURE_CHARS)
}

pub fn break_line(broken: &Break) -> String {
    let meaning = if broken.meaning == BreakMeaning::CannotRun { "cannot run" } else { "still fails" };
    let place = if broken.test.contains(&broken.path) { String::new() } else { format!(" in {}", broken.path) };
    format!("{}{place} {meaning}: {}", broken.test, first_line_of_failure(broken)).replace('\n', " ")
}

pub fn break_lines(report: &Report) -> Vec<String> {
    let omitted = report.review.omitted_breaks;
    let rest = (omitted > 0).then(|| format!("{omitted} more, which were left out to fit a comment"));
    listed_breaks(report).map(break_line).chain(rest).collect()
}

pub const BREAKS_TITLE: &str = "Old tests that fail on the new code";

#[cfg(test)]
mod tests;
