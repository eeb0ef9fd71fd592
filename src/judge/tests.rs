use super::sealing::MAX_FINDINGS;
use super::*;
use crate::model::{Finding, Rule, Severity, Status, Verdict, review};

fn skipped_test(line: u32) -> Suspicion {
    Rule::TestSkipped.suspicion("t.py", "skipped").symbol("test_a").line(line)
}

fn sealed(suspicions: Vec<Suspicion>) -> Report {
    report_of("", suspicions.into_iter().map(finding).collect())
}

#[test]
fn an_id_ignores_position_spacing_and_evidence_but_follows_the_code() {
    let id = |finding| sealed(vec![finding]).findings.remove(0).id;
    let original = id(skipped_test(3).after("skip(a, b)"));
    assert_eq!(original, id(skipped_test(90).after("  skip(a,\n b)").evidence("fails")));
    assert_ne!(original, id(skipped_test(3).after("skip(a, c)")));
    assert_ne!(original, id(skipped_test(3).after("skip(a, b)").bound_to("tree")));
}

#[test]
fn findings_that_are_alike_get_different_ids() {
    let report = sealed(vec![skipped_test(3), skipped_test(9)]);
    assert_ne!(report.findings[0].id, report.findings[1].id);
}

#[test]
fn findings_that_do_not_fit_leave_their_check_undecided_unless_they_are_notes() {
    let verdict = |count: usize, severity| {
        let report = report_of("", vec![Finding { severity, ..finding(skipped_test(1)) }; count]);
        assert_eq!(report.findings.len(), MAX_FINDINGS);
        (report.verdict, report.checks[0].reason.contains("1 more"))
    };
    assert_eq!(verdict(MAX_FINDINGS, Severity::Warn), (Verdict::Pass, false));
    assert_eq!(verdict(MAX_FINDINGS + 1, Severity::Warn), (Verdict::Undecided, true));
    assert_eq!(verdict(MAX_FINDINGS + 1, Severity::Note), (Verdict::Pass, true));
}

#[test]
fn a_block_outranks_undecided_which_outranks_a_pass() {
    let mut report = sealed(vec![skipped_test(3)]);
    report.undecided(Check::Tests, "no runner");
    report.decide();
    assert_eq!(report.verdict, Verdict::Block);
    assert_eq!(report.checks[0].status, Status::Failed);
    report.findings[0].severity = Severity::Warn;
    report.decide();
    assert_eq!(report.verdict, Verdict::Undecided);
    report.skipped(Check::Tests, "switched off");
    report.decide();
    assert_eq!(report.verdict, Verdict::Pass);
}

#[test]
fn names_are_those_of_the_json() {
    let spelled = |value| serde_json::from_value::<String>(value).unwrap();
    Check::ALL.iter().for_each(|it| assert_eq!(it.name(), spelled(serde_json::json!(it))));
    assert_eq!([Severity::Warn.name(), Status::Skipped.name(), Verdict::Block.name()], ["warn", "skipped", "block"]);
    assert_eq!(Check::ALL.map(Check::runs_code), [false, false, false, true, true, true, true]);
}

#[test]
fn a_finding_holds_what_it_was_given() {
    let finding = finding(skipped_test(3).before("old").after("new").evidence("proof").remedy("restore it"));
    assert_eq!(finding.remedy, "restore it");
    let parts = [&finding.symbol, &finding.before, &finding.after, &finding.evidence].map(|it| it.as_deref().unwrap());
    assert_eq!((parts, &*finding.location()), (["test_a", "old", "new", "proof"], "t.py:3"));
}

#[test]
fn a_check_fails_for_its_own_blocks_and_for_those_that_it_confirms() {
    let mut report = sealed(vec![skipped_test(3), Rule::MergeKeyLost.suspicion("t.py", "").line(4)]);
    [Check::Delta, Check::Tests, Check::Replay].into_iter().for_each(|check| report.completed(check, ""));
    report.skipped(Check::Holdout, "");
    report.findings[0].confirmed_by = vec![Check::Replay];
    report.decide();
    let statuses: Vec<&str> = report.checks.iter().map(|it| it.status.name()).collect();
    assert_eq!(statuses, ["failed", "passed", "passed", "failed", "skipped"]);
    assert_eq!(report.result_of(Check::Tests).map(|it| it.name), Some(Check::Tests));
    assert_eq!(report.blocking().map(|it| it.line).collect::<Vec<_>>(), [Some(3)]);
    assert_eq!(report.findings_of(Severity::Warn).map(|it| it.line).collect::<Vec<_>>(), [Some(4)]);
}

#[test]
fn an_unfinished_check_that_a_maintainer_accepts_no_longer_counts() {
    let mut report = sealed(Vec::new());
    report.undecided(Check::Tests, "no runner");
    assert_eq!(report.unfinished().map(|it| it.name).collect::<Vec<_>>(), [Check::Tests]);
    report.checks[1].overridden =
        Some(review::Override { by: "maintainer".into(), reason: "agreed".into(), url: None });
    report.decide();
    assert_eq!((report.unfinished().count(), report.verdict), (0, Verdict::Pass));
}

#[cfg(feature = "github")]
#[test]
fn only_a_final_report_that_passes_or_is_advisory_lets_a_merge_through() {
    let (passed, blocked) = (sealed(Vec::new()), sealed(vec![skipped_test(3)]));
    let mut advisory = blocked.clone();
    advisory.review.advisory = Some(review::Advisory::ReportOnly);
    let early = Report { is_final: false, ..passed.clone() };
    assert_eq!([passed, blocked, advisory, early].map(|it| it.lets_merge()), [true, false, true, false]);
}

#[test]
fn the_json_has_its_version_and_leaves_out_only_defaults() {
    let plain = serde_json::json!(Report::new());
    assert_eq!((&plain["schema"], plain.get("language")), (&1.into(), None));
    let language = serde_json::from_value("zh".into()).unwrap();
    assert_eq!(serde_json::json!(review::ReviewSection::in_language(language))["language"], "zh");
}

#[test]
fn each_verdict_has_its_exit_code() {
    assert_eq!([Verdict::Pass, Verdict::Block, Verdict::Undecided].map(Verdict::exit_code), [0, 1, 2].map(Into::into));
}
