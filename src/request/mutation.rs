//! Options for mutation sampling.

use std::num::NonZeroUsize;

use crate::config::mutation::{MutantLimit, Percentage};
use crate::model::mutation::Shard;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct MutationOptions {
    /// Block when the tests detect less than this percentage of the mutants
    #[arg(long, value_name = "N", value_parser = percentage)]
    pub min_mutation_score: Option<f64>,
    /// How many mutants of the changed lines to try [default: 30]
    #[arg(long, value_name = "N|all")]
    pub max_mutants: Option<MutantLimit>,
    /// How many mutants to try at once [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[arg(skip)]
    pub shard: Option<Shard>,
    /// Give every mutant a build and a run of its own.
    #[arg(skip)]
    pub rewrite: bool,
    /// List every mutant in the report.
    #[arg(skip)]
    pub list: bool,
}

fn percentage(text: &str) -> Result<f64, String> {
    Percentage::try_from(text.parse().unwrap_or(f64::NAN)).map(|percentage| percentage.0)
}

pub fn shard(text: &str) -> Result<Shard, &'static str> {
    let parse = |(index, count): (&str, &str)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? });
    let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.index));
    shard.ok_or("expected I/N with I from 1 to N, such as 2/4")
}
