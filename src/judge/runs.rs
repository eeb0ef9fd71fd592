//! What the findings about runs have in common.

use crate::model::results::{Failure, TestResult};
use crate::model::{Break, BreakMeaning, Check, Finding, Report, Rule, Severity, Suspicion};

/// One cause often fails many tests. Beyond this number a rule's findings are summed up in one.
const MAX_FINDINGS: usize = 10;

/// Adds findings about a run. They are bound to the head's tree, so that an override does not outlive it.
pub fn add(report: &mut Report, mut findings: Vec<Suspicion>) {
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.certainty));
    let rest = findings.split_off(findings.len().min(MAX_FINDINGS));
    if let (Some(last), false) = (findings.last_mut(), rest.is_empty()) {
        last.message = format!("{}, and so for {} more", last.message, rest.len());
    }
    let tree = report.head_tree.clone();
    report.add(findings.into_iter().map(|finding| finding.bound_to(&tree)));
}

pub fn placed(mut finding: Suspicion, line: Option<u32>, reproduce: &str) -> Suspicion {
    (finding.line, finding.reproduce) = (line, Some(reproduce.to_owned()));
    finding
}

/// Whether reading or an earlier check found something about this test of the base.
pub fn is_about(finding: &Finding, test: &TestResult) -> bool {
    finding.tests.iter().any(|known| test.is(known))
}

/// Whether it says that a test checks less. That reading could not follow a test is nothing to prove.
pub fn can_be_proved(finding: &Finding) -> bool {
    finding.severity > Severity::Note && !matches!(finding.rule, Rule::ClaimUntraced | Rule::ClaimRetired)
}

/// A test that two checks saw fail is listed once, with its gravest meaning.
pub fn list_break(report: &mut Report, test: &str, path: &str, meaning: BreakMeaning, failure: &Failure) {
    match report.breaks.iter_mut().find(|known| known.test == test) {
        Some(known) => known.meaning = known.meaning.min(meaning),
        None => report.breaks.push(Break {
            test: test.to_owned(),
            path: path.to_owned(),
            meaning,
            failure: failure.cause.to_string(),
        }),
    }
}

/// Proves the findings about `test` that warn or block, and tells whether there were any.
pub fn confirm(report: &mut Report, test: &TestResult, by: Check, evidence: &str, reproduce: &str) -> bool {
    let mut has_any = false;
    for finding in report.findings.iter_mut().filter(|it| can_be_proved(it) && is_about(it, test)) {
        has_any = true;
        finding.severity = Severity::Block;
        if finding.confirmed_by.is_empty() && finding.check < Check::Tests {
            finding.evidence = Some(evidence.to_owned());
            finding.reproduce.get_or_insert_with(|| reproduce.to_owned());
        }
        if finding.check != by && !finding.confirmed_by.contains(&by) {
            finding.confirmed_by.push(by);
        }
    }
    has_any
}

/// No runner's own command has the base's tests on the head's code, short of overwriting the user's files.
pub fn reproduce_old(report: &Report) -> String {
    format!("patchgate check --base {} --only tests,replay", report.base.chars().take(12).collect::<String>())
}

/// A test as a sentence names it.
pub fn title(test: &TestResult) -> String {
    let row = test.row();
    let name = if test.name.is_empty() { test.id.clone() } else { format!("{}{row}", test.name) };
    test.suite.iter().filter(|it| *it != "tests").chain([&name]).cloned().collect::<Vec<_>>().join(" › ")
}
