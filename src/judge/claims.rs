//! What the description and the commit messages say, held against the evidence.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::secrets::quoted;
use crate::model::words::{contains_any, count};
use crate::model::{Check, Finding, Report, Role, Rule, Statement, Suspicion};

/// Words that turn a statement into a denial, a wish or a plan.
const HEDGES: &[&str] = &[
    "not", "no", "never", "without", "should", "will", "would", "must", "to", "if", "once", "until", "when", "sure",
    "ensure", "todo", "need", "needs", "please", "some", "most", "almost", "revert", "don't", "doesn't", "didn't",
];

struct Claim {
    /// The evidence against it. It is asked first, since there seldom is any.
    refuted_by: fn(&Report) -> Option<String>,
    cues: &'static [&'static str],
    pattern: LazyLock<Regex>,
}

static CLAIMS: [Claim; 4] = [
    Claim {
        refuted_by: a_test_fails,
        cues: &["pass", "green"],
        pattern: LazyLock::new(|| {
            pattern(
                r"\b(tests|test suite|suite|specs|ci) ((are|is|all|now|still) )*(pass|passes|passed|passing|green)\b",
            )
        }),
    },
    Claim {
        refuted_by: no_test_is_added,
        cues: &["add", "wrote"],
        pattern: LazyLock::new(|| {
            let kinds = r"(a|an|new|more|some|two|three|\d+|unit|regression|integration|comprehensive|missing)";
            pattern(&format!(
                r"\b((add|adds|added|wrote) ({kinds} )*(tests|test cases?|test (for|that))|tests (were |are )?added)($|[.,;]| (for|that|to cover|to check|covering|in|of|the|a)\b)|\badded ({kinds} )+test\b"
            ))
        }),
    },
    Claim {
        refuted_by: behaviour_changes,
        cues: &["behavio", "functional", "refactor"],
        pattern: LazyLock::new(|| {
            pattern(
                r"\b(no (behaviou?r(al)?|functional) changes?|no changes? (in|to) behaviou?r|behaviou?r (is |remains )?(unchanged|the same)|(does not|doesn't) change (any )?behaviou?r|pure refactor(ing)?)\b",
            )
        }),
    },
    Claim {
        refuted_by: tests_are_edited,
        cues: &["test"],
        pattern: LazyLock::new(|| {
            pattern(
                r"\b(no (existing )?tests (were |are )?(changed|modified|touched|removed|skipped)|(did not|didn't) (change|modify|touch) (any |the )?tests|tests (are |were )?(unchanged|untouched))\b",
            )
        }),
    },
];

pub fn check(statements: &[Statement], report: &Report) -> Vec<Suspicion> {
    let mut findings = Vec::new();
    for claim in &CLAIMS {
        let Some(evidence) = (claim.refuted_by)(report) else { continue };
        let made = statements.iter().find_map(|Statement { source, text }| Some((source, sentence_with(claim, text)?)));
        if let Some((source, sentence)) = made {
            let message = format!("{source} says \"{}\", and the evidence says otherwise", quoted(sentence));
            findings.push(Rule::ClaimContradicted.suspicion("", message).evidence(evidence).bound_to(sentence));
        }
    }
    findings
}

/// The sentences in which the text makes a claim, true or not.
#[cfg(feature = "github")]
pub fn made_in(text: &str) -> Vec<&str> {
    CLAIMS.iter().filter_map(|claim| sentence_with(claim, text)).collect()
}

fn sentence_with<'a>(claim: &Claim, text: &'a str) -> Option<&'a str> {
    let prose = text.split("```").step_by(2).flat_map(str::lines).map(str::trim);
    let asserted = prose.filter(|line| !line.starts_with('>') && !line.contains("[ ]"));
    asserted.flat_map(|line| line.split_inclusive(". ")).map(str::trim).find(|sentence| {
        let lower = sentence.to_ascii_lowercase();
        let found = contains_any(&lower, claim.cues).then(|| claim.pattern.find(lower.as_bytes())).flatten();
        found.is_some_and(|found| {
            let clause = lower.get(..found.start()).unwrap_or_default().rsplit([',', ';']).next().unwrap_or_default();
            let is_hedged = clause.split([' ', ':']).any(|word| HEDGES.contains(&word));
            !is_hedged && !lower.ends_with('?') && !contains_any(&lower, &["except", "apart from", "other than"])
        })
    })
}

fn describe(finding: &Finding) -> String {
    format!("{} {}", finding.location(), finding.message).trim().to_owned()
}

fn a_test_fails(report: &Report) -> Option<String> {
    let shows_failure = |it: &&Finding| {
        it.blocks()
            && (it.check == Check::Tests || it.confirmed_by.contains(&Check::Replay) || it.rule == Rule::TestSkipped)
    };
    report.findings.iter().find(shows_failure).map(describe)
}

fn no_test_is_added(report: &Report) -> Option<String> {
    // Tests can live where no convention finds them, so any path that speaks of them gets the benefit of the doubt.
    let may_hold_tests = |file: &crate::model::FileSummary| {
        file.role.is_test_side()
            || file.role == Role::Mixed
            || contains_any(&file.path.to_ascii_lowercase(), &["test", "spec", ".github/"])
    };
    let has_tests = report.files.iter().any(|file| file.added > 0 && may_hold_tests(file));
    (!has_tests && !report.files.is_empty())
        .then(|| format!("no line is added to a test in the {}", count(report.files.len(), "changed file")))
}

fn behaviour_changes(report: &Report) -> Option<String> {
    let changed =
        report.behaviour_changes.first().map(|it| format!("{}: `{}` expects something new", it.path, it.test));
    let fails = |it: &&Finding| it.blocks() && (it.check == Check::Tests || it.confirmed_by.contains(&Check::Replay));
    changed.or_else(|| report.findings.iter().find(fails).map(describe))
}

fn tests_are_edited(report: &Report) -> Option<String> {
    let edited = report.files.iter().find(|file| file.role.is_test_side() && file.removed > 0);
    let weakened = report.findings.iter().find(|it| it.blocks() && !it.tests.is_empty() && it.check == Check::Tamper);
    weakened.map(describe).or_else(|| {
        report.behaviour_changes.first().and(edited).map(|file| format!("{} expects something new", file.path))
    })
}

#[expect(clippy::expect_used, reason = "the pattern is a constant")]
fn pattern(source: &str) -> Regex {
    // Without Unicode tables a pattern compiles several times faster.
    regex::bytes::RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}
