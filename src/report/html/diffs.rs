//! The production and test diffs side by side, with findings and surviving mutants on their lines.

use std::fmt::Write;

use super::{before_and_after, escape, heading, standing};
use crate::change::{FileStatus, Role};
use crate::model::guidance::DiffLine;
use crate::model::words::count;
use crate::model::{Check, FileSummary, Finding, Report};

pub fn render(report: &Report) -> String {
    let (mut production, mut tests, mut others) = (String::new(), String::new(), String::new());
    for file in &report.files {
        let diff = report.guidance.diffs.iter().find(|diff| diff.path == file.path);
        let (lines, omitted) = diff.map_or((&[][..], 0), |diff| (&diff.lines, diff.omitted));
        let (inline, rest): (Vec<&DiffLine>, Vec<&DiffLine>) = lines.iter().partition(|line| line.is_inline_test);
        let is_in = |lines: &[&DiffLine], finding: &Finding| lines.iter().any(|line| is_on(file, line, finding));
        let findings = report.findings.iter().filter(|finding| finding.path == file.path);
        let (in_tests, elsewhere): (Vec<&Finding>, Vec<_>) = findings.partition(|finding| is_in(&inline, finding));
        let column = match file.role {
            Role::Production | Role::Mixed => &mut production,
            Role::Test | Role::Snapshot => &mut tests,
            _ => &mut others,
        };
        if inline.is_empty() || !elsewhere.is_empty() || rest.iter().any(|line| is_changed(line)) {
            column.push_str(&panel(file, &rest, elsewhere, omitted));
        }
        if !in_tests.is_empty() || inline.iter().any(|line| is_changed(line)) {
            tests.push_str(&panel(file, &inline, in_tests, 0));
        }
    }
    if report.files.is_empty() {
        return String::new();
    }
    let column = |title: &str, panels: &str| {
        let panels = if panels.is_empty() { r#"<p class="dim">Unchanged.</p>"# } else { panels };
        format!(r#"<div id="{}"><h3>{title}</h3>{panels}</div>"#, title.to_lowercase())
    };
    let others = if others.is_empty() { others } else { column("Other", &others) };
    format!(r#"<div class="sides">{}{}</div>{others}"#, column("Production", &production), column("Tests", &tests))
}

fn is_changed(line: &DiffLine) -> bool {
    line.old.is_none() || line.new.is_none()
}

fn is_on(file: &FileSummary, line: &DiffLine, finding: &Finding) -> bool {
    finding.line.is_some() && finding.line == if file.status == FileStatus::Deleted { line.old } else { line.new }
}

fn panel(file: &FileSummary, lines: &[&DiffLine], mut findings: Vec<&Finding>, omitted: usize) -> String {
    let is_open = !findings.is_empty() || (lines.len() <= 300 && file.role != Role::Dependencies);
    let mut rows = String::new();
    let (mut next_old, mut next_new) = (1, 1);
    for line in lines {
        if line.old.is_some_and(|old| old > next_old) && line.new.is_some_and(|new| new > next_new) {
            rows.push_str(r#"<tr class="gap"><td colspan="3">⋯</td></tr>"#);
        }
        next_old = line.old.map_or(next_old, |old| old + 1);
        next_new = line.new.map_or(next_new, |new| new + 1);
        let (class, sign) = match (line.old, line.new) {
            (None, _) => ("added", '+'),
            (_, None) => ("removed", '-'),
            _ => ("same", ' '),
        };
        let [old, new] = [line.old, line.new].map(|number| number.map(|it| it.to_string()).unwrap_or_default());
        let code = escape(&line.text);
        let _ = write!(rows, r#"<tr class="{class}"><td>{old}</td><td>{new}</td><td>{sign} {code}</td></tr>"#);
        for finding in findings.extract_if(.., |finding| is_on(file, line, finding)) {
            let _ = write!(rows, r#"<tr class="remark"><td colspan="3">{}</td></tr>"#, remark(finding));
        }
    }
    let unplaced: String = findings.into_iter().map(remark).collect();
    let footer = match omitted {
        0 if lines.is_empty() => "No lines to show.".to_owned(),
        0 => String::new(),
        _ => format!("{} left out.", count(omitted, "more changed line")),
    };
    let from = file.renamed_from.as_ref().map(|path| format!("was {}, ", escape(path))).unwrap_or_default();
    let [added, removed] =
        [true, false].map(|is_new| lines.iter().filter(|it| is_changed(it) && it.new.is_some() == is_new).count());
    let size = if file.role == Role::Mixed {
        format!("+{added} −{removed}")
    } else {
        format!("+{} −{}", file.added, file.removed)
    };
    format!(
        r#"<details class="file"{}><summary><code>{}</code> <span class="dim">{from}{size}</span></summary>{unplaced}<table class="diff"><col><col><col>{rows}</table><p class="dim">{footer}</p></details>"#,
        if is_open { " open" } else { "" },
        escape(&file.path),
    )
}

/// A mutant's code is shown here, since no diff holds it.
fn remark(finding: &Finding) -> String {
    let mutant = Some(finding).filter(|it| it.check == Check::Mutation && it.before.is_some());
    let mutant = mutant.map(|it| before_and_after(it.before.as_deref(), it.after.as_deref())).unwrap_or_default();
    let (id, standing) = (escape(&finding.id), standing(finding));
    format!(
        r##"<div class="card {standing}" id="at-{id}" tabindex="-1">{} <a href="#finding-{id}">details</a>{mutant}</div>"##,
        heading(finding)
    )
}
