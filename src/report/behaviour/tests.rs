use super::*;
use crate::judge::consent::with_declarations;
use crate::judge::{finding, report_of};
use crate::model::contrast::contrast;
use crate::model::review::HumanLanguage;
use crate::model::{BehaviourMode, Rule};
use crate::report::{Format, agent, render};

const FORMATS: [Format; 6] =
    [Format::Text, Format::Markdown, Format::Html, Format::Agent, Format::Sarif, Format::Github];

fn change(test: &str, (old, new): (String, String)) -> BehaviourChange {
    BehaviourChange {
        path: "tests/test_cart.py".into(),
        line: Some(7),
        test: test.into(),
        before: "source_before".into(),
        after: "source_after".into(),
        input: Some("total(100)".into()),
        old_result: Some(old),
        new_result: Some(new),
        edit: Some(CodeEdit { path: "cart.py".into(), line: 2, before: "old_code".into(), after: "new_code".into() }),
        ..BehaviourChange::default()
    }
}

fn simple(test: &str) -> BehaviourChange {
    change(test, contrast("OLD", "NEW"))
}

fn report(behaviour_changes: Vec<BehaviourChange>, findings: Vec<Finding>, mode: BehaviourMode) -> Report {
    with_declarations(Report { behaviour_changes, ..report_of("", findings) }, mode, &[])
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part} in {text}")).1);
}

#[test]
fn every_format_shows_the_values_and_a_shared_edit_once_in_every_mode() {
    let mut elsewhere = simple("test_b");
    elsewhere.edit = None;
    for mode in [BehaviourMode::List, BehaviourMode::Declare, BehaviourMode::Approve] {
        let report = report(vec![simple("test_a"), elsewhere.clone(), simple("test_c")], Vec::new(), mode);
        for format in FORMATS {
            let text = render(&report, format);
            let parts =
                ["test_a", "total(100)", "OLD", "NEW", "cart.py:2", "old_code", "new_code", "test_c", "same edit"];
            assert_in_order(&text, &parts);
            assert_eq!((text.matches("new_code").count(), text.contains("source_")), (1, false), "{text}");
        }
    }
}

#[test]
fn the_source_stands_in_for_a_missing_result_and_a_reason_is_beside_it() {
    let unknown = BehaviourChange { old_result: None, declared: Some("the fee rose".into()), ..simple("test_a") };
    let report = Report { behaviour_changes: vec![unknown], ..report_of("", Vec::new()) };
    for format in FORMATS {
        assert_in_order(&render(&report, format), &["NEW", "source_before", "source_after", "the fee rose"]);
    }
}

#[test]
fn no_format_cuts_away_the_difference() {
    let wide = "x".repeat(300);
    let at_the_end = |word: &str| format!("{}{word}", "x".repeat(197));
    let on_the_last_line = |word: &str| format!("{}{word}", format!("{wide}\n").repeat(7));
    let far_down = |word: &str| format!("{}{wide}{word}{wide}\n{}", format!("{wide}\n").repeat(40), "y\n".repeat(40));
    for text in [&at_the_end as &dyn Fn(&str) -> String, &on_the_last_line, &far_down] {
        let (old, new) = (text("OLD"), text("NEW"));
        let changed = report(vec![change("test_a", contrast(&old, &new))], Vec::new(), BehaviourMode::List);
        FORMATS.into_iter().for_each(|format| assert_in_order(&render(&changed, format), &["OLD", "NEW", "new_code"]));
        assert_in_order(&agent::render_within(&changed, 300), &["OLD", "NEW"]);

        let weakened =
            report_of("", vec![finding(Rule::AssertionWeakened.suspicion("t.py", "").before(old).after(new))]);
        for format in [Format::Text, Format::Markdown, Format::Html, Format::Agent] {
            assert_in_order(&render(&weakened, format), &["OLD", "NEW"]);
        }
    }
}

#[test]
fn changes_follow_the_blocks_and_come_before_all_else() {
    let block = finding(Rule::TestSkipped.suspicion("t.py", "a_block"));
    let warning = finding(Rule::ErrorSwallowed.suspicion("t.py", "a_warning"));
    for (findings, parts) in
        [(vec![warning.clone(), block], &["a_block", "OLD", "a_warning"][..]), (vec![warning], &["OLD", "a_warning"])]
    {
        let report = report(vec![simple("test_a")], findings, BehaviourMode::List);
        FORMATS.into_iter().for_each(|format| assert_in_order(&render(&report, format), parts));
    }
}

#[test]
fn breaks_that_appear_nowhere_else_are_listed_even_in_a_clean_report() {
    let broken =
        |test: &str, meaning| Break { test: test.into(), path: "t.py".into(), meaning, failure: "why\nmore".into() };
    let breaks = vec![
        broken("test_gone", BreakMeaning::CannotRun),
        broken("test_red", BreakMeaning::StillFails),
        broken("test_stated", BreakMeaning::Stated),
    ];
    let mut report = Report { breaks, ..report_of("", Vec::new()) };
    for format in FORMATS {
        let text = render(&report, format);
        assert_in_order(&text, &["test_gone", "cannot run", "why", "test_red", "still fails"]);
        assert!(!text.contains("test_stated"), "{text}");
    }
    (report.review.language, report.behaviour_changes) = (HumanLanguage::Zh, vec![simple("test_a")]);
    let parts =
        ["行为变更", "输入", "原结果：OLD", "新结果：NEW", "起因", "<details><summary>2 个原有测试", "无法运行"];
    assert_in_order(&render(&report, Format::Markdown), &parts);
}

#[test]
fn text_from_a_pull_request_stays_data_in_every_format() {
    let text = || "EVIL <script>\u{1b}[2J [a](b) ##[error]\nEVIL\r::set-output name=a::b\u{202e}".to_owned();
    let hostile = |test: String| BehaviourChange {
        path: text(),
        because: text(),
        input: Some(text()),
        edit: Some(CodeEdit { path: text(), line: 1, before: text(), after: text() }),
        ..change(&test, (text(), text()))
    };
    let mut report = report(vec![hostile(text()), hostile("EVIL name".into())], Vec::new(), BehaviourMode::Declare);
    report.behaviour_changes[0].declared = Some(text());
    report.breaks.push(Break { test: text(), path: text(), meaning: BreakMeaning::CannotRun, failure: text() });
    for format in FORMATS {
        let shown = render(&report, format);
        assert!(!shown.contains("\u{1b}[2J") && !shown.contains(['\r', '\u{202e}']), "{shown}");
        let mut lines = shown.lines().filter(|line| line.contains("EVIL") || line.contains("set-output"));
        let is_inert = match format {
            Format::Agent => lines.all(|line| line.starts_with("| ")),
            Format::Github => lines
                .all(|line| (line.starts_with("::error ") || line.starts_with("::notice ")) && !line.contains("##[")),
            Format::Html => !shown.contains("<script"),
            Format::Sarif => !shown.contains("[a](b)"),
            _ => true,
        };
        assert!(is_inert, "{shown}");
    }
}
