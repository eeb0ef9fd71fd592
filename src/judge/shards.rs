//! Joins the reports of `mutate --shard` into the report that one run would have given.

use super::mutants;
use crate::error::{Error, Result};
use crate::model::mutation::{MutantResult, Totals};
use crate::model::{Check, Finding, Report, Rule, SCHEMA_VERSION};

const REMEDY: &str = "Give the output of `patchgate mutate --shard I/N --format json` once for each I, for one change.";

/// Each report comes with its file's name. `min_score` outranks the one that the shards were given.
pub fn merge(shards: Vec<(String, Report)>, min_score: Option<f64>) -> Result<Report> {
    let Some((first_name, first)) = shards.first() else { return Err(Error::new("no report was given", REMEDY)) };
    let settings = first.mutation.totals.clone().unwrap_or_default();
    let expected = settings.shard.map_or(0, |shard| shard.count);
    let mut indices = Vec::new();
    for (name, report) in &shards {
        let totals = report.mutation.totals.as_ref().filter(|_| report.schema == SCHEMA_VERSION);
        let Some((totals, shard)) = totals.zip(totals.and_then(|totals| totals.shard)) else {
            return Err(Error::new(format!("{name} is not the report of a shard that finished"), REMEDY));
        };
        if (&report.base, &report.head_tree, shard.count, totals.possible)
            != (&first.base, &first.head_tree, expected, settings.possible)
        {
            return Err(Error::new(format!("{name} and {first_name} are not shards of the same run"), REMEDY));
        }
        if indices.contains(&shard.index) {
            return Err(Error::new(format!("shard {}/{expected} is given twice", shard.index), REMEDY));
        }
        indices.push(shard.index);
    }
    if let Some(missing) = (1..=expected).find(|index| !indices.contains(index)) {
        return Err(Error::new(format!("shard {missing}/{expected} is missing"), REMEDY));
    }

    let mut merged = Report { findings: Vec::new(), run: Default::default(), ..first.clone() };
    let (mut mutants, mut doubts): (Vec<MutantResult>, Vec<String>) = Default::default();
    for (name, report) in shards {
        doubts.extend(
            report.result_of(Check::Mutation).filter(|it| it.incomplete).map(|it| format!("{name}: {}", it.reason)),
        );
        mutants.extend(report.mutation.mutants.into_iter().flatten());
        merged.mutation.sources.extend(report.mutation.sources);
        let is_about_file =
            |it: &Finding| it.rule == Rule::MutationIncomplete && !it.message.ends_with("were not tried");
        for finding in report.findings.into_iter().filter(|it| it.rule == Rule::TestPowerLost || is_about_file(it)) {
            if !merged.findings.contains(&finding) {
                merged.findings.push(finding);
            }
        }
    }
    mutants.sort_by(|a, b| (&a.path, a.start, &a.id).cmp(&(&b.path, b.start, &b.id)));
    let totals = Totals { shard: None, min_score: min_score.or(settings.min_score), ..settings }.counting(&mutants);
    merged.add(mutants::of(&mutants, &totals));
    if !doubts.is_empty() {
        merged.undecided(Check::Mutation, doubts.join("; "));
    } else if totals.score.is_none() && merged.findings.is_empty() {
        merged.skipped(Check::Mutation, totals.sentence());
    } else {
        merged.completed(Check::Mutation, totals.sentence());
    }
    (merged.mutation.totals, merged.mutation.mutants) = (Some(totals), Some(mutants));
    merged.seal();
    Ok(merged)
}
