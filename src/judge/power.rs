//! What it means when the head's tests detect less than the base's did.

use crate::model::observation::Power;
use crate::model::words::count;
use crate::model::{Certainty, Check, Fate, Finding, Report, Rule, TestEdit};

/// Lost kills in one function, less the new ones, from which a loss is clear.
const CLEAR_LOSS: usize = 2;
const MAX_SHOWN: usize = 4;

pub fn weigh(subject: &Power, report: &mut Report) {
    let (lost, gained) = (&subject.lost, subject.gained);
    let Some(first) = lost.first() else { return };
    let killed = |edit: &&TestEdit| {
        let killers = || lost.iter().filter_map(|it| it.killed_by.as_deref());
        edit.old.as_ref().is_some_and(|test| killers().any(|killer| killer.contains(&test.name)))
    };
    let Some(edit) = subject.edits.iter().find(killed).or(subject.edits.first()) else { return };
    let Some(test) = edit.new.as_ref().or(edit.old.as_ref()) else { return };
    // Where reading could not follow the edit, any kill that the old test had and the head lacks is a loss.
    let settles_a_doubt = edit.has(Fate::Untraced) && killed(&edit);
    let is_clear = (settles_a_doubt || lost.len() >= gained + CLEAR_LOSS) && !subject.is_near_change;
    let shown = lost.iter().take(MAX_SHOWN).map(|it| format!("\n{}:{}: {}", it.path, it.start.line, it.description));
    let more =
        if lost.len() > MAX_SHOWN { format!("\n… and {} more", lost.len() - MAX_SHOWN) } else { String::new() };
    let evidence = format!(
        "the base's tests detect {} in `{}` that the head's whole suite does not:{}{more}",
        count(lost.len(), "mutant"),
        first.function,
        shown.collect::<String>()
    );
    let is_about_it = |it: &&mut Finding| it.blocks() && edit.old.as_ref().is_some_and(|old| it.tests.contains(old));
    if let Some(known) = report.findings.iter_mut().find(is_about_it) {
        if known.confirmed_by.is_empty() {
            known.evidence = Some(evidence);
        }
        if !known.confirmed_by.contains(&Check::Mutation) {
            known.confirmed_by.push(Check::Mutation);
        }
        return;
    }
    let message = format!("after the edit to `{}`, the tests check less of `{}`", test.name, first.function);
    let finding = Rule::TestPowerLost.suspicion(&test.path, message).line(test.line).symbol(&first.function);
    let finding = finding.before(&first.before).after(&first.after).evidence(evidence);
    let finding = lost.iter().fold(finding, |finding, mutant| finding.bound_to(&mutant.id));
    report.add([if is_clear { finding } else { finding.certainty(Certainty::Doubtful) }]);
}
