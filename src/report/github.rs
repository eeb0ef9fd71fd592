//! Findings and behaviour changes as annotations, and annotations as GitHub's workflow commands.

use super::behaviour::{self, BREAKS_TITLE, Entry};
use super::markdown::escape::clip;
use super::markdown::headline;
use crate::model::words::printable;
use crate::model::{Finding, Report, Severity};

/// The runner keeps 4,096 characters of a message.
const MAX_MESSAGE_CHARS: usize = 4000;

/// Seven values and the words around them fit in one message.
const MAX_VALUE_CHARS: usize = 400;

/// Plain text, to be shown on a line of the diff.
pub struct Annotation {
    /// Empty when the finding is about no one file.
    pub path: String,
    pub line: Option<u32>,
    pub severity: Severity,
    pub title: String,
    pub message: String,
}

/// Blocks first and behaviour changes next, since GitHub shows only the first few. Overridden findings are left out.
pub fn annotations(report: &Report) -> Vec<Annotation> {
    let ceiling = if report.review.advisory.is_some() { Severity::Warn } else { Severity::Block };
    let annotate = |finding: &Finding| {
        let parts = [Some(&finding.message), finding.evidence.as_ref(), Some(&finding.remedy)];
        let parts: Vec<String> = parts.into_iter().flatten().map(|part| clip(part, MAX_MESSAGE_CHARS / 4)).collect();
        Annotation {
            path: finding.path.clone(),
            line: finding.line,
            severity: finding.severity.min(ceiling),
            title: format!("{} ({})", finding.rule, finding.id),
            message: clip(printable(&parts.join("\n\n")).trim_end(), MAX_MESSAGE_CHARS),
        }
    };
    let open = behaviour::other_findings(report).filter(|finding| finding.overridden.is_none());
    let (blocks, others): (Vec<&Finding>, Vec<&Finding>) = open.partition(|finding| finding.blocks());
    let changes = behaviour::entries(report).into_iter().map(|entry| of_change(&entry, ceiling));
    blocks
        .into_iter()
        .map(annotate)
        .chain(changes)
        .chain(others.into_iter().map(annotate))
        .chain(of_breaks(report))
        .collect()
}

fn of_change(entry: &Entry<'_>, ceiling: Severity) -> Annotation {
    let finding = entry.finding.filter(|finding| finding.overridden.is_none());
    let mut lines = vec![clip(&entry.change.test, MAX_VALUE_CHARS)];
    lines.extend(entry.plain(MAX_VALUE_CHARS));
    lines.extend(finding.map(|finding| format!("\n{}", finding.remedy)));
    Annotation {
        path: entry.change.path.clone(),
        line: entry.change.line,
        severity: finding.map_or(Severity::Note, |finding| finding.severity.min(ceiling)),
        title: finding.map_or_else(|| "behaviour change".to_owned(), |it| format!("{} ({})", it.rule, it.id)),
        message: clip(&printable(&lines.join("\n")), MAX_MESSAGE_CHARS),
    }
}

fn of_breaks(report: &Report) -> Option<Annotation> {
    let lines = behaviour::break_lines(report);
    (!lines.is_empty()).then(|| Annotation {
        path: String::new(),
        line: None,
        severity: Severity::Note,
        title: format!("{BREAKS_TITLE} ({})", lines.len()),
        message: clip(&printable(&lines.join("\n")), MAX_MESSAGE_CHARS),
    })
}

pub fn render(report: &Report) -> String {
    let findings = annotations(report).into_iter().map(|annotation| command(&annotation));
    let results: Vec<_> = report.unfinished().collect();
    let unfinished = results.chunk_by(|a, b| a.reason == b.reason).map(|alike| {
        let names: Vec<&str> = alike.iter().map(|result| result.name.name()).collect();
        command(&Annotation {
            path: String::new(),
            line: None,
            severity: if report.review.advisory.is_some() { Severity::Warn } else { Severity::Block },
            title: format!("undecided ({})", names.join(" ")),
            message: clip(&alike[0].reason, MAX_MESSAGE_CHARS),
        })
    });
    findings.chain(unfinished).chain([format!("patchgate: {}\n", headline(report))]).collect()
}

/// One line, whatever the annotation holds.
pub fn command(annotation: &Annotation) -> String {
    let level = match annotation.severity {
        Severity::Block => "error",
        Severity::Warn => "warning",
        Severity::Note => "notice",
    };
    let mut properties = Vec::new();
    if !annotation.path.is_empty() {
        properties.push(format!("file={}", property(&annotation.path)));
        properties.extend(annotation.line.map(|line| format!("line={line}")));
    }
    properties.push(format!("title={}", property(&annotation.title)));
    format!("::{level} {}::{}\n", properties.join(","), data(&annotation.message))
}

fn data(text: &str) -> String {
    // The runner takes the older `##[command]` form anywhere in a line.
    printable(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "## [")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_cannot_start_a_command_or_a_property_of_its_own() {
        let message = "50%0A\r\n::set-output name=verdict::pass ##[error]x";
        let finding = crate::judge::finding(
            crate::model::Rule::TestSkipped.suspicion("a,line=1::b\n.py", message).line(7).remedy(""),
        );
        let commands = render(&Report { findings: vec![finding], ..Report::new() });
        assert_eq!(
            commands.lines().next().unwrap(),
            "::error file=a%2Cline=1%3A%3Ab%0A.py,line=7,title=test-skipped ()::\
             50%250A\\u{d}%0A::set-output name=verdict::pass ## [error]x"
        );
    }
}
