//! `patchgate check`.

use std::process::ExitCode;

use super::{SourceArgs, output};
use crate::error::Result;
use crate::report::Format;
use crate::request::{Request, mutation::MutationOptions, run::RunOptions, task::TaskOptions};
use crate::verdict::Check;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Only read the change; execute nothing from it
    #[arg(long)]
    no_run: bool,
    /// Make only these checks
    #[arg(long, value_name = "CHECK,..", value_delimiter = ',', ignore_case = true)]
    only: Vec<Check>,
    /// Leave out these checks
    #[arg(long, value_name = "CHECK,..", value_delimiter = ',', ignore_case = true)]
    skip: Vec<Check>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    mutation: MutationOptions,
    #[command(flatten)]
    task: TaskOptions,
    /// How to print the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { source, no_run, only, skip, run, mutation, task, format } = args;
    let request = Request { source: source.into(), no_run, only, skip, run, mutation, task };
    output::deliver(&crate::pipeline::check(&request)?, format)
}
