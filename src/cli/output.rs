//! Reports go to stdout; progress, logs and errors go to stderr.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;
use tracing_subscriber::EnvFilter;

use crate::error::{Error, Explain, Result};
use crate::model::Report;
use crate::model::words::printable;
use crate::report::{self, Format};

/// `tracing::info!` is progress for the user. `PATCHGATE_LOG` chooses other levels.
pub fn start_logging(is_server: bool) {
    let filter = EnvFilter::try_from_env("PATCHGATE_LOG").unwrap_or_else(|_| EnvFilter::new("patchgate=info"));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(anstream::stderr).with_target(false);
    if is_server {
        logger.init();
    } else {
        logger.without_time().with_level(false).init();
    }
}

/// Prints the report, and gives the exit code of its verdict.
pub fn deliver(report: &Report, format: Format) -> Result<ExitCode> {
    print(&report::render(report, format))?;
    Ok(report.verdict.exit_code())
}

/// Colour codes are kept only on a terminal that wants them.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen enough; the exit code still carries the verdict.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.explain("write the report", "Check where stdout goes."),
    }
}

pub fn print_error(error: &Error) {
    let red = AnsiColor::Red.on_default().bold();
    let (cause, remedy) = (printable(&error.cause), printable(&error.remedy));
    let _ = writeln!(anstream::stderr(), "{red}error{red:#}: {cause}\n  {remedy}");
}
