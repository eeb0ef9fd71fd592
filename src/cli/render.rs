//! `patchgate render`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::error::{Error, Result};
use crate::model::SCHEMA_VERSION;
use crate::report::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report that `--format json` printed
    #[arg(value_name = "FILE")]
    report: PathBuf,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    files: output::Files,
}

/// The exit code is the saved verdict's.
pub fn run(args: Args) -> Result<ExitCode> {
    let report = output::read_report(&args.report, "Give the output of `patchgate check --format json`.")?;
    if report.schema > SCHEMA_VERSION {
        return Err(Error::new(
            format!("the report has schema {}, which is newer than this gate", report.schema),
            "Upgrade patchgate.",
        ));
    }
    let code = output::deliver(&report, args.format)?;
    args.files.write(&report).map(|()| code)
}
