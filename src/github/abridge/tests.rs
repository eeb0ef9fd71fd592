use super::*;
use crate::github::consent::can_follow_description;
use crate::github::record::Record;
use crate::judge::consent::with_declarations;
use crate::judge::{finding, report_of};
use crate::model::contrast::contrast;
use crate::model::{BehaviourMode, BreakMeaning, CodeEdit, Statement, Verdict};
use crate::report::markdown::{MAX_BYTES, render};

fn change(number: usize, padding: usize) -> BehaviourChange {
    let text = |word: &str| format!("{}{word}", format!("{}\n", "界".repeat(padding)).repeat(7));
    let (old, new) = contrast(&text("OLD"), &text("NEW"));
    BehaviourChange {
        path: "tests/a.py".into(),
        test: format!("test_{number}"),
        input: Some(old.clone()),
        edit: Some(CodeEdit { path: "a.py".into(), line: 1, before: old.clone(), after: new.clone() }),
        old_result: Some(old),
        new_result: Some(new),
        ..BehaviourChange::default()
    }
}

fn undeclared(behaviour_changes: Vec<BehaviourChange>, findings: Vec<Finding>) -> Report {
    with_declarations(Report { behaviour_changes, ..report_of("", findings) }, BehaviourMode::Declare, &[])
}

fn stored(report: Report) -> Report {
    let record = Record::new(report, "main", 0, None);
    assert!(record.encode().len() <= 30_000 && record.comment().0.len() <= MAX_BYTES);
    Record::decode(&record.encode()).unwrap().report
}

#[test]
fn a_shortened_record_keeps_the_differences_and_the_ids_and_takes_declarations() {
    let whole = undeclared((0..6).map(|number| change(number, 200)).collect(), Vec::new());
    let short = stored(whole.clone());
    assert!(short.review.abridged && can_follow_description(&short));
    assert_eq!(["OLD", "NEW"].map(|word| render(&short).matches(word).count() >= 6), [true, true]);

    let ids = |report: &Report| report.blocking().map(|it| it.fingerprint.clone()).collect::<Vec<_>>();
    assert_eq!(ids(&with_declarations(short.clone(), BehaviourMode::Declare, &[])), ids(&whole));
    let line = [Statement::description("Behaviour-change: tests asked for")];
    assert_eq!(with_declarations(short, BehaviourMode::Declare, &line).verdict, Verdict::Pass);
}

#[test]
fn a_record_that_lost_changes_or_breaks_counts_them_and_takes_no_declaration() {
    let long = || "界".repeat(5000);
    let broken = Break { test: long(), path: long(), meaning: BreakMeaning::CannotRun, failure: long() };
    let mut whole = undeclared((0..400).map(|number| change(number, 200)).collect(), Vec::new());
    whole.breaks = vec![broken; 50];
    let short = stored(stored(whole));
    assert_eq!((short.count_of_changes(), short.breaks.len() + short.review.omitted_breaks), (400, 50));
    assert!(short.verdict == Verdict::Block && !can_follow_description(&short));
}

#[test]
fn a_group_is_made_again_only_if_it_holds_no_other_finding() {
    let with_other_blocks = |count| {
        let others = vec![finding(Rule::TestSkipped.suspicion("t.py", "skipped")); count];
        without_group_of_changes(&grouped(&undeclared((0..40).map(|number| change(number, 1)).collect(), others)))
    };
    assert!(with_other_blocks(MAX_SINGLE_FINDINGS - 1).is_some());
    assert!(with_other_blocks(MAX_SINGLE_FINDINGS + 1).is_none());
}
