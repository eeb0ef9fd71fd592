//! What the `mutation` check's observations mean.

use super::{mutants, power};
use crate::model::mutation::{Fate, Totals};
use crate::model::observation::MutationEvidence;
use crate::model::words::count;
use crate::model::{Progress, Report, Rule, Suspicion};

pub fn weigh(evidence: &MutationEvidence, report: &mut Report) -> Progress {
    let totals = evidence.totals.clone().counting(&evidence.results);
    report.add(gaps(evidence));
    evidence.power.iter().for_each(|subject| power::weigh(subject, report));
    let mut found = mutants::of(&evidence.results, &totals);
    found.retain(|it| evidence.doubts.is_empty() || it.rule != Rule::MutationIncomplete);
    report.add(found.into_iter().map(|suspicion| {
        let moved = suspicion.line.and_then(|line| evidence.lines_in_head.get(&suspicion.path)?.get(&line));
        Suspicion { line: moved.copied().or(suspicion.line), ..suspicion }
    }));
    let progress = progress(evidence, &totals);
    report.mutation.totals = (totals.possible > 0 || totals.shard.is_some()).then_some(totals);
    if let Some(sources) = &evidence.sources {
        (report.mutation.sources, report.mutation.mutants) = (sources.clone(), Some(evidence.results.clone()));
    }
    progress
}

fn gaps(evidence: &MutationEvidence) -> impl Iterator<Item = Suspicion> {
    let unmutated = evidence.unmutated.iter().map(|(path, why)| {
        let suspicion = Rule::MutationIncomplete.suspicion(path, format!("this file was not mutated: {why}"));
        suspicion.remedy("If the file is generated, add it to `mutation.exclude` in the policy.")
    });
    unmutated.chain(evidence.power_gaps.iter().map(|why| {
        Rule::MutationIncomplete
            .suspicion("", format!("the edited tests were not fully compared with the old ones: {why}"))
    }))
}

fn progress(evidence: &MutationEvidence, totals: &Totals) -> Progress {
    let MutationEvidence { results, subjects, doubts, flaky, .. } = evidence;
    let uncovered = evidence.ownerless.as_ref().map(|path| format!("no test runner covers {path}"));
    if let Some(obstacle) = &evidence.obstacle {
        return Progress::Stuck(obstacle.clone());
    }
    if results.is_empty() && *subjects == 0 {
        return match uncovered {
            Some(reason) if !evidence.has_projects || totals.min_score.is_some() => {
                Progress::Stuck(format!("{reason}. Add a `[[run.project]]` to the policy."))
            }
            Some(reason) => Progress::Idle(reason),
            None if totals.possible > 0 => Progress::Idle("this shard has no mutants".to_owned()),
            None => Progress::Idle("no changed line has a mutant".to_owned()),
        };
    }
    let parts = [
        (totals.possible > 0).then(|| totals.sentence()),
        (*subjects > 0).then(|| format!("compared the old and the edited tests on {}", count(*subjects, "function"))),
        uncovered,
        (!flaky.is_empty()).then(|| format!("ignored as flaky: {}", Vec::from_iter(flaky.clone()).join(", "))),
    ];
    let covered = parts.into_iter().flatten().chain(evidence.remarks.iter().cloned()).collect::<Vec<_>>().join("; ");
    if !doubts.is_empty() {
        Progress::Stuck(doubts.join("; "))
    } else if totals.tried < results.len() && totals.min_score.is_some() {
        Progress::Stuck(format!("time ran out, so the score is not known: {covered}. Raise `mutation.time-budget`."))
    } else if totals.tried == 0 && !results.is_empty() {
        Progress::Idle("time ran out before any mutant was tried. Raise `mutation.time-budget`.".to_owned())
    } else if *subjects == 0 && results.iter().all(|result| result.status == Fate::Unviable || result.not_built) {
        Progress::Idle(covered)
    } else {
        Progress::Done(covered)
    }
}
