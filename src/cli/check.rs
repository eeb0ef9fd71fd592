//! `patchgate check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{SourceArgs, output};
use crate::change::patch::{apply, journal};
use crate::change::{Head, Repo, Source};
use crate::error::{Explain, Result};
use crate::guidance::rounds;
use crate::model::words::count;
use crate::model::{Check, Report, Verdict};
use crate::report::{Format, agent};
use crate::request::Request;
use crate::request::mutation::MutationOptions;
use crate::request::run::RunOptions;
use crate::request::task::TaskOptions;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Judge a unified diff against the base, which then defaults to HEAD; `-` reads it from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "head")]
    patch: Option<PathBuf>,
    /// If the patch passes, apply it to the working tree, whole or not at all
    #[arg(long, requires = "patch", conflicts_with = "head")]
    apply: bool,
    /// The second half of --apply, which runs as a process of its own.
    #[arg(long, hide = true)]
    finish_apply: bool,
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
    #[command(flatten)]
    files: output::Files,
    /// The most tokens that `--format agent` prints
    #[arg(long, value_name = "N", default_value_t = agent::DEFAULT_TOKENS, value_parser = clap::value_parser!(u32).range(300..))]
    max_tokens: u32,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args {
        source,
        patch,
        apply,
        finish_apply,
        no_run,
        only,
        skip,
        run,
        mutation,
        mut task,
        format,
        files,
        max_tokens,
    } = args;
    let mut source = Source::from(source);
    if finish_apply {
        return journal::finish(&Repo::open(&source.repo)?).map(|()| ExitCode::SUCCESS);
    }
    let piped = patch.as_deref().filter(|&path| path == "-" || is_pipe(path)).map(spool).transpose()?;
    let patch = piped.as_ref().map(|file| file.path().to_owned()).or(patch);
    if let Some(file) = &patch {
        source.head = Head::Patch(file.clone());
    }
    task.with_context = format == Format::Agent || files.has(Format::Agent);
    task.with_diffs = format == Format::Html || files.has(Format::Html);
    let request = Request { source, no_run, only, skip, run, mutation, task };
    let report = judge(&request)?;
    match format {
        Format::Agent => output::print(&agent::render_within(&report, max_tokens))?,
        _ => drop(output::deliver(&report, format)?),
    }
    files.write(&report)?;
    match patch.filter(|_| apply) {
        Some(file) if report.verdict == Verdict::Pass => {
            let repo = Repo::open(&request.source.repo)?;
            let lock = journal::lock(&repo)?;
            let plan = apply::plan(&repo, request.source.base.as_deref(), &file, &report.head_tree)?;
            tracing::info!("Applied the patch: {} changed.", count(plan.commit(&repo, lock)?, "file"));
        }
        Some(_) => tracing::info!("Nothing was applied, since the patch did not pass."),
        None => {}
    }
    Ok(report.verdict.exit_code())
}

/// The verdict, as one round of the work on its branch.
pub fn judge(request: &Request) -> Result<Report> {
    let mut report = crate::pipeline::check(request)?;
    report.guidance.round = rounds::remember_locally(request, &report);
    Ok(report)
}

fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// A pipe can be read only once, and `--apply` reads the patch twice.
fn spool(path: &Path) -> Result<tempfile::NamedTempFile> {
    let copy = || {
        let mut file = tempfile::NamedTempFile::new()?;
        if path == "-" {
            std::io::copy(&mut std::io::stdin(), &mut file)?;
        } else {
            std::io::copy(&mut std::fs::File::open(path)?, &mut file)?;
        }
        std::io::Result::Ok(file)
    };
    copy().explain("read the patch", "Save it to a file, and name that.")
}
