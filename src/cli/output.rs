//! Reports go to stdout; progress, logs and errors go to stderr.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;

use super::log::inert;
use crate::error::{Error, Explain, Result};
use crate::model::Report;
use crate::report::{self, Format};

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
    let (cause, remedy) = (inert(&error.cause), inert(&error.remedy));
    let _ = writeln!(anstream::stderr(), "{red}error{red:#}: {cause}\n  {remedy}");
}
