//! `patchgate mutate`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{SourceArgs, output};
use crate::error::{Explain, Result};
use crate::evidence::mutation::driver;
use crate::judge::shards;
use crate::model::mutation::Shard;
use crate::model::{Check, Report};
use crate::report::{Format, viewer};
use crate::request::Request;
use crate::request::mutation::{self, MutationOptions};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    mutation: MutationOptions,
    /// Try only the Ith of N parts of the mutants
    #[arg(long, value_name = "I/N", value_parser = mutation::shard)]
    shard: Option<Shard>,
    /// Run nothing, and join the JSON reports of all shards
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["shard", "rewrite", "base", "head", "max_mutants"])]
    merge: Vec<PathBuf>,
    /// Give each mutant a build and a run of its own, without switches
    #[arg(long)]
    rewrite: bool,
    /// Also write the mutants to a file, in the mutation-testing-report-schema
    #[arg(long, value_name = "FILE")]
    mutation_report: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    files: output::Files,
    /// How the gate starts itself inside the sandbox. Not for users.
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true)]
    driver: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { source, mutation, shard, merge, rewrite, mutation_report, format, files, driver } = args;
    if !driver.is_empty() {
        driver::main(&driver).explain("drive the tests", "Use `patchgate mutate` without `--driver`.")?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut report = if merge.is_empty() {
        let mutation = MutationOptions { shard, rewrite, list: true, ..mutation };
        crate::pipeline::check(&Request {
            source: source.into(),
            only: vec![Check::Mutation],
            mutation,
            ..Request::default()
        })?
    } else {
        shards::merge(merge.iter().map(|path| read_shard(path)).collect::<Result<_>>()?, mutation.min_mutation_score)?
    };
    report.checks.retain(|result| result.name == Check::Mutation);
    // The verdict is printed first, so that a path that cannot be written does not cost the run.
    let code = output::deliver(&report, format)?;
    files.write(&report)?;
    if let Some(path) = mutation_report {
        let text = format!("{}\n", viewer::report(&report.mutation));
        std::fs::write(&path, text).explain(format!("write {}", path.display()), "Check that its folder exists.")?;
    }
    Ok(code)
}

fn read_shard(path: &Path) -> Result<(String, Report)> {
    let remedy = "Give the output of `patchgate mutate --shard I/N --format json`.";
    Ok((path.display().to_string(), output::read_report(path, remedy)?))
}
