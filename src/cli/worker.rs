//! `patchgate worker`.

use std::process::ExitCode;

use crate::app::{self, Settings};
use crate::error::Result;

#[derive(Debug, clap::Args)]
#[command(after_help = "PATCHGATE_DATABASE_URL must name the PostgreSQL database that `patchgate serve` uses.")]
pub struct Args {
    /// Where to serve /healthz and /metrics [default: nowhere]
    #[arg(long, env = "PATCHGATE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Be the process that judges one commit for a worker. No part of the public interface.
    #[arg(long, hide = true)]
    judge: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.judge {
        app::judge::serve_one()?;
    } else {
        app::block_on(app::work(args.settings, args.listen.as_deref()))?;
    }
    Ok(ExitCode::SUCCESS)
}
