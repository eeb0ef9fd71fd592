//! `patchgate explain`.

use std::process::ExitCode;

use crate::error::{Error, Result};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    Err(Error::new("`explain` is not in this build", "Use another command."))
}
