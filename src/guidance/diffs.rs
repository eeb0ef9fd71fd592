//! The changed lines with some around them, for the HTML page.

use std::collections::BTreeSet;

use crate::change::{ChangedFile, Role, Side};
use crate::checks::Context;
use crate::model::Report;
use crate::model::guidance::{DiffLine, FileDiff};
use crate::model::secrets::mask;
use crate::model::words::shortened;

const AROUND: u32 = 3;
const MAX_LINES_IN_FILE: usize = 1500;
const MAX_LINES: usize = 20_000;
const MAX_LINE_CHARS: usize = 500;

pub fn of(context: &Context<'_>, report: &Report) -> Vec<FileDiff> {
    let mut remaining = MAX_LINES;
    let diff = |file: &ChangedFile| {
        let in_file = report.findings.iter().filter(|finding| finding.path == file.path);
        let mut lines = lines_of(context, file, in_file.filter_map(|finding| finding.line).collect());
        let limit = if file.role == Role::Dependencies { 40 } else { MAX_LINES_IN_FILE }.min(remaining);
        let omitted = lines.iter().skip(limit).filter(|line| line.old.is_none() || line.new.is_none()).count();
        lines.truncate(limit);
        remaining -= lines.len();
        FileDiff { path: file.path.clone(), lines, omitted }
    };
    context.change.files.iter().map(diff).collect()
}

/// `wanted` holds the head's lines that are shown even if they did not change.
fn lines_of(context: &Context<'_>, file: &ChangedFile, mut wanted: BTreeSet<u32>) -> Vec<DiffLine> {
    let (old, new) = (mask(file.old_text()), mask(file.new_text()));
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    wanted.extend(file.hunks().iter().flat_map(|it| it.new.start.saturating_sub(AROUND)..it.new.end + AROUND));
    let [old_tests, new_tests] = [Side::Old, Side::New].map(|side| inline_test_lines(context, file, side));

    let mut lines = Vec::new();
    let mut push = |old_line: Option<u32>, new_line: Option<u32>| {
        let (texts, tests) = if new_line.is_some() { (&new, &new_tests) } else { (&old, &old_tests) };
        let number = new_line.or(old_line).unwrap_or(1);
        let text = shortened(texts.get(number as usize - 1).unwrap_or(&""), MAX_LINE_CHARS);
        let is_inline_test = tests.iter().any(|range| range.contains(&number));
        lines.push(DiffLine { old: old_line, new: new_line, text, is_inline_test });
    };
    let (mut next_old, mut next_new) = (1, 1);
    for hunk in file.hunks().iter().map(Some).chain([None]) {
        let unchanged = (next_old..).zip(next_new..hunk.map_or(new.len() as u32 + 1, |hunk| hunk.new.start));
        unchanged.filter(|(_, line)| wanted.contains(line)).for_each(|(old, new)| push(Some(old), Some(new)));
        let Some(hunk) = hunk else { break };
        hunk.old.clone().for_each(|line| push(Some(line), None));
        hunk.new.clone().for_each(|line| push(None, Some(line)));
        (next_old, next_new) = (hunk.old.end, hunk.new.end);
    }
    lines
}

fn inline_test_lines(context: &Context<'_>, file: &ChangedFile, side: Side) -> Vec<std::ops::RangeInclusive<u32>> {
    let path = file.path_on(side).filter(|_| context.comparison.role(file) == Role::Mixed);
    let Some(facts) = path.and_then(|path| context.comparison.facts(side, path)) else { return Vec::new() };
    let text = if side == Side::Old { file.old_text() } else { file.new_text() };
    let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32 + 1;
    facts.test_regions.iter().map(|region| line_at(region.start)..=line_at(region.end.saturating_sub(1))).collect()
}
