use serde_json::json;

use super::*;
use crate::judge::{self, report_of as report};
use crate::model::{Progress, Rule, Status, Verdict};

const HEAD: &str = "head";

fn finding(check: Check, symbol: &str, tree: &str) -> Finding {
    Finding { check, ..judge::finding(Rule::TestSkipped.suspicion("a.py", "message").symbol(symbol).bound_to(tree)) }
}

fn undecided() -> Report {
    let stuck = |report, check| judge::amend::with_progress(report, check, &Progress::Stuck("no runner".into()));
    [Check::Tests, Check::Replay].into_iter().fold(report(HEAD, vec![finding(Check::Tamper, "a", "")]), stuck)
}

fn comment(id: u64, login: &str) -> Comment {
    let user = json!({ "login": login, "type": "User" });
    serde_json::from_value(json!({ "id": id, "user": user, "created_at": "", "updated_at": "" })).unwrap()
}

fn overriding(targets: &[Target]) -> Ledger {
    let mut ledger = Ledger::default();
    ledger.enter(&Effect::Override { targets: targets.to_vec(), reason: "agreed".into() }, &comment(1, "maintainer"));
    ledger
}

fn verdict(ledger: &Ledger, report: Report, head: &str) -> Verdict {
    ledger.apply(&report, head).verdict
}

#[test]
fn an_override_of_a_run_carries_only_into_the_queue_of_its_own_commit_and_subject() {
    for check in [Check::Tests, Check::Policy] {
        let ledger = overriding(&open_targets(&report(HEAD, vec![finding(check, "a", "one")])));
        let judged =
            |commit, symbol, tree, head| verdict(&ledger, report(commit, vec![finding(check, symbol, tree)]), head);
        assert_eq!(judged(HEAD, "a", "one", HEAD), Verdict::Pass);
        assert_eq!(judged("group", "a", "merged", HEAD), Verdict::Pass);
        assert_eq!(judged(HEAD, "a", "other", HEAD), Verdict::Block);
        assert_eq!(judged("group", "b", "merged", HEAD), Verdict::Block);
        assert_eq!(judged("group", "a", "merged", "later"), Verdict::Block);
    }
}

#[test]
fn an_override_of_what_was_read_follows_its_fingerprint_alone() {
    let ledger = overriding(&open_targets(&report(HEAD, vec![finding(Check::Tamper, "a", "one")])));
    assert_eq!(verdict(&ledger, report("later", vec![finding(Check::Tamper, "a", "one")]), "later"), Verdict::Pass);
    assert_eq!(verdict(&ledger, report("group", vec![finding(Check::Tamper, "a", "two")]), HEAD), Verdict::Block);
}

#[test]
fn an_id_given_before_any_verdict_holds_for_that_finding_on_that_commit() {
    let blocked = |head, symbol| report(head, vec![finding(Check::Tamper, symbol, "")]);
    let id = Selector::Finding(blocked(HEAD, "a").findings.remove(0).id);
    let ledger = overriding(&find(&id, &[], &comment(1, "maintainer"), HEAD, None).unwrap());
    assert_eq!(verdict(&ledger, blocked(HEAD, "a"), HEAD), Verdict::Pass);
    assert_eq!(verdict(&ledger, blocked(HEAD, "b"), HEAD), Verdict::Block);
    assert_eq!(verdict(&ledger, blocked("later", "a"), "later"), Verdict::Block);
}

#[test]
fn only_the_unfinished_checks_of_a_final_report_can_be_overridden() {
    let (report, early) = (undecided(), Report { is_final: false, ..undecided() });
    let names = |report: &Report| open_targets(report).iter().map(|it| it.name().to_owned()).collect::<Vec<_>>();
    assert_eq!(names(&report), [&report.findings[0].id, "tests", "replay"]);
    assert_eq!(names(&early), [report.findings[0].id.clone()]);
    let accepted = |checks: &[Check], mut report: Report| {
        let targets: Vec<_> = checks.iter().map(|&check| Target::Check { check, commit: HEAD.into() }).collect();
        report = overriding(&targets).apply(&report, HEAD);
        report.checks.iter().filter(|it| it.overridden.is_some()).map(|it| it.name).collect::<Vec<_>>()
    };
    assert_eq!(accepted(&[Check::Tamper, Check::Tests], report), [Check::Tests]);
    assert_eq!(accepted(&[Check::Tests], early), []);
}

#[test]
fn a_name_selects_only_what_was_posted_before_the_comment_and_an_id_selects_its_finding() {
    let mut record = Record::new(undecided(), "main", 0, None);
    let open = open_targets(&record.report);
    record.posted_after = open.iter().map(|target| (target.key(), 5)).collect();
    let found = |selector: Selector, id| find(&selector, &open, &comment(id, "maintainer"), HEAD, Some(&record));
    assert_eq!(found(Selector::All, 6), Ok(open.clone()));
    assert_eq!(found(Selector::Check(Check::Replay), 6), Ok(open[2..].to_vec()));
    assert_eq!(found(Selector::Finding(open[0].name().into()), 4), Ok(open[..1].to_vec()));
    assert_eq!(found(Selector::All, 5), Err(Refusal::NothingPosted));
    assert_eq!(found(Selector::All, 4), Err(Refusal::NothingPosted));
    assert_eq!(found(Selector::Finding("0123456789".into()), 6), Err(Refusal::Unknown("0123456789".into())));
}

#[test]
fn revoking_one_override_leaves_the_other() {
    let mut report = report(HEAD, vec![finding(Check::Tamper, "a", ""), finding(Check::Tamper, "b", "")]);
    let open = open_targets(&report);
    let mut ledger = overriding(&open);
    ledger.enter(&Effect::Revoke { targets: open[..1].to_vec() }, &comment(2, "maintainer"));
    report = ledger.apply(&report, HEAD);
    assert_eq!(report.findings.iter().map(Finding::blocks).collect::<Vec<_>>(), [true, false]);
    assert_eq!(report.checks[0].status, Status::Failed);
}

#[test]
fn the_findings_past_those_that_a_comment_lists_are_overridden_as_one() {
    let count = abridge::MAX_SINGLE_FINDINGS + 2;
    let mut report = report(HEAD, (0..count).map(|n| finding(Check::Tamper, &n.to_string(), "")).collect());
    report = overriding(&open_targets(&report)[abridge::MAX_SINGLE_FINDINGS..]).apply(&report, HEAD);
    let accepted = (0..count).filter(|&at| report.findings[at].overridden.is_some());
    assert_eq!(accepted.collect::<Vec<_>>(), [count - 2, count - 1]);
}

#[test]
fn a_dispute_replaces_only_its_own_writer_s_earlier_one_of_the_same_finding() {
    let mut report = report(HEAD, vec![finding(Check::Tamper, "a", ""), finding(Check::Tamper, "b", "")]);
    let (open, mut ledger) = (open_targets(&report), Ledger::default());
    for (at, login, reason) in [(0, "agent", "1"), (1, "agent", "2"), (0, "maintainer", "3"), (0, "agent", "4")] {
        ledger.enter(&Effect::Dispute { targets: vec![open[at].clone()], reason: reason.into() }, &comment(1, login));
    }
    report = ledger.apply(&report, HEAD);
    assert_eq!(report.review.disputes.iter().map(|it| &*it.reason).collect::<Vec<_>>(), ["2", "3", "4"]);
}
