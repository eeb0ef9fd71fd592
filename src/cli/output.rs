//! Reports go to stdout; progress, logs and errors go to stderr.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::AnsiColor;

use super::log::inert;
use crate::error::{Error, Explain, Result};
use crate::model::Report;
use crate::report::{self, Format};

/// The files to write a report to, besides printing it.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct Files {
    /// Also write the report to a file, as in `sarif=gate.sarif`; give it once for each file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file)]
    output: Vec<(Format, PathBuf)>,
}

fn format_and_file(text: &str) -> Result<(Format, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    let parsed = parts.and_then(|(name, file)| Some((clap::ValueEnum::from_str(name, true).ok()?, file.into())));
    parsed.ok_or("expected a format that `--format` takes, `=` and a file, such as json=report.json")
}

impl Files {
    pub fn has(&self, format: Format) -> bool {
        self.output.iter().any(|(own, _)| *own == format)
    }

    /// Each file is tried, even after one that fails.
    pub fn write(&self, report: &Report) -> Result<()> {
        let write_one = |(format, path): &(Format, PathBuf)| {
            let text = anstream::adapter::strip_str(&report::render(report, *format)).to_string();
            write(path, &text).explain(format_args!("write {}", path.display()), "Name a file that can be written.")
        };
        self.output.iter().map(write_one).fold(Ok(()), Result::and)
    }
}

/// A report that `--format json` printed.
pub fn read_report(path: &Path, remedy: &str) -> Result<Report> {
    let bytes = std::fs::read(path).explain(format_args!("read {}", path.display()), remedy)?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).explain(format_args!("read {}", path.display()), remedy)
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
    let (cause, remedy) = (inert(&error.cause), inert(&error.remedy));
    let _ = writeln!(anstream::stderr(), "{red}error{red:#}: {cause}\n  {remedy}");
}

/// Replaces whatever is there, since a pull request could have put a link in the workspace under this name.
pub fn write(path: &Path, text: &str) -> std::io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(file.path(), text)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
