//! From what became of the mutants to findings. It runs nothing, so merged shards are judged by the same code.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::mutation::{Fate, MutantResult, Totals};
use crate::model::words::count;
use crate::model::{Certainty, Rule, Suspicion};

const MAX_NAMED_TESTS: usize = 3;

pub fn of(mutants: &[MutantResult], totals: &Totals) -> Vec<Suspicion> {
    let mut findings = survivors(mutants, totals.max_reported);
    findings.extend(unreached(mutants).into_iter().take(totals.max_reported));
    let untried = mutants.len() - totals.tried;
    if untried > 0 {
        let message = format!("{untried} of the {} were not tried", count(mutants.len(), "sampled mutant"));
        let remedy =
            "Nothing is wrong with the change. `patchgate mutate` or `mutation.time-budget` gives mutants more time.";
        findings.push(Rule::MutationIncomplete.suspicion("", message).remedy(remedy));
    }
    // One shard's score says little; the merge judges the whole.
    let is_whole = totals.shard.is_none_or(|shard| shard.count == 1);
    if let Some((score, floor)) = totals.score.zip(totals.min_score).filter(|(score, floor)| is_whole && score < floor)
    {
        let message = format!("the tests detect {}% of the mutants, and {floor}% is required", score.floor());
        let missed = |path: &&String| mutants.iter().filter(|it| it.path == **path && it.is_missed()).count();
        let paths: BTreeSet<&String> = mutants.iter().map(|mutant| &mutant.path).collect();
        let worst = paths.into_iter().max_by_key(missed).cloned().unwrap_or_default();
        let finding = Rule::MutationScoreLow.suspicion(worst, message).evidence(totals.sentence());
        let finding = mutants.iter().fold(finding, |finding, mutant| finding.bound_to(&mutant.id));
        findings.push(if untried > 0 { finding.certainty(Certainty::Doubtful) } else { finding });
    }
    findings
}

/// The most telling survivor of each cause, from each function in turn. Those that the same tests reach in one
/// function have one cause: those tests look at too little of what it does.
fn survivors(mutants: &[MutantResult], limit: usize) -> Vec<Suspicion> {
    let mut survivors: Vec<&MutantResult> = mutants.iter().filter(|it| it.status == Fate::Survived).collect();
    survivors.sort_by_key(|it| (&it.path, it.start.line, it.operator, it.start.column, &it.id));
    survivors.dedup_by_key(|it| (&it.path, it.start.line));
    let mut causes: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    let cause_of = |it: &MutantResult| {
        // Which tests reach it is not known after a rewrite.
        let line = it.reached_by.is_empty().then_some(it.start.line);
        (it.path.clone(), it.function.clone(), it.reached_by.clone(), it.reaching_tests, line)
    };
    survivors.retain(|it| {
        let lines = causes.entry(cause_of(it)).or_default();
        lines.push(it.start.line);
        lines.len() == 1
    });
    let mut turns: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    let mut ranked: Vec<(usize, &MutantResult)> = Vec::new();
    for it in survivors {
        ranked.push((*turns.entry((&it.path, &it.function)).and_modify(|turn| *turn += 1).or_default(), it));
    }
    ranked.sort_by_key(|(turn, _)| *turn);
    let finding = |(_, it): (usize, &MutantResult)| {
        let finding = Rule::MutantSurvived.suspicion(&it.path, format!("no test fails when {}", it.description));
        let others: Vec<String> = causes[&cause_of(it)].iter().skip(1).map(u32::to_string).collect();
        let noun = if others.len() == 1 { "line" } else { "lines" };
        let more = if others.is_empty() {
            String::new()
        } else {
            format!("\nthey also miss a mutant on {noun} {}", others.join(", "))
        };
        let mut finding = finding.line(it.start.line).before(&it.before).after(&it.after).evidence(reach(it) + &more);
        (finding.column, finding.symbol) = (Some(it.start.column), function_of(it));
        finding
    };
    ranked.into_iter().take(limit).map(finding).collect()
}

fn reach(mutant: &MutantResult) -> String {
    if mutant.reaching_tests == 0 {
        return "the whole suite passes with this change".to_owned();
    }
    let mut names: Vec<&str> = mutant.reached_by.iter().take(MAX_NAMED_TESTS).map(String::as_str).collect();
    names.dedup();
    let more = if mutant.reaching_tests > names.len() { ", …" } else { "" };
    format!("reached by {}: {}{more}", count(mutant.reaching_tests, "test"), names.join(", "))
}

fn unreached(mutants: &[MutantResult]) -> Vec<Suspicion> {
    let mut functions: BTreeMap<(&str, &str), Vec<&MutantResult>> = BTreeMap::new();
    for mutant in mutants.iter().filter(|it| it.status == Fate::Unreached && !it.not_built) {
        functions.entry((&mutant.path, &mutant.function)).or_default().push(mutant);
    }
    let finding = |members: Vec<&MutantResult>| {
        let first = members.iter().min_by_key(|it| it.start)?;
        let lines: BTreeSet<u32> = members.iter().map(|it| it.start.line).collect();
        let numbers: Vec<String> = lines.iter().map(u32::to_string).collect();
        let place = function_of(first).map(|name| format!(" in `{name}`")).unwrap_or_default();
        let noun = if lines.len() == 1 { "line" } else { "lines" };
        let finding = Rule::LinesUnreached.suspicion(&first.path, format!("no test runs the changed code{place}"));
        let mut finding = finding.line(first.start.line).after(&first.before);
        finding.symbol = function_of(first);
        Some(finding.evidence(format!("mutants on {noun} {} never ran", numbers.join(", "))))
    };
    functions.into_values().filter_map(finding).collect()
}

fn function_of(mutant: &MutantResult) -> Option<String> {
    Some(mutant.function.clone()).filter(|name| !name.is_empty())
}
