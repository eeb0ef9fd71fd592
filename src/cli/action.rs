//! `patchgate action`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::error::{Explain, Result};
use crate::github::action::workflow::{self, Workflow};
use crate::github::action::{self, Options, Outcome};
use crate::github::locate::variable;
use crate::github::model::{ACTIONS_LOGIN, NAME};
use crate::model::{Check, Report, Severity, Verdict};
use crate::report::github::{Annotation, command};
use crate::report::{self, Format, markdown};
use crate::request::Request;
use crate::request::mutation::MutationOptions;
use crate::request::run::RunOptions;
use crate::request::task::BehaviourOption;

/// Under the runner's 1 MiB for a step.
const MAX_SUMMARY_BYTES: usize = 1_000_000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only read the change; execute nothing from it
    #[arg(long)]
    no_run: bool,
    /// Leave out these checks
    #[arg(long, value_name = "CHECK,..", value_delimiter = ',', ignore_case = true)]
    skip: Vec<Check>,
    /// Post the verdict, but never hold up a merge
    #[arg(long)]
    report_only: bool,
    #[command(flatten)]
    run: RunOptions,
    /// A repository of hidden tests, read with PATCHGATE_HOLDOUT_TOKEN
    #[arg(long, value_name = "OWNER/NAME", conflicts_with = "holdout")]
    holdout_repository: Option<String>,
    #[command(flatten)]
    mutation: MutationOptions,
    #[command(flatten)]
    behaviour: BehaviourOption,
    /// The account that GITHUB_TOKEN posts as
    #[arg(long, value_name = "LOGIN", default_value = ACTIONS_LOGIN)]
    login: String,
    /// Where to write the JSON report [default: in RUNNER_TEMP]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Also write the report as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write the report as an HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit 0 when a commit status of the job's own name holds the verdict, so that an override can turn it
    #[arg(long)]
    defer_to_status: bool,
    /// Only run the tests, and save what they show to this file for another job to judge
    #[arg(long, value_name = "FILE", conflicts_with_all = ["observed", "holdout_repository"])]
    observe: Option<PathBuf>,
    /// Run nothing, and judge what `--observe` saved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["holdout", "holdout_repository", "results"])]
    observed: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let workflow = Workflow::from_environment()?;
    let (run, mutation) = (args.run.clone(), args.mutation.clone());
    let mut request = Request { no_run: args.no_run, skip: args.skip.clone(), run, mutation, ..Request::default() };
    request.task.behaviour = args.behaviour;
    request.run.observed.clone_from(&args.observed);
    // For `patchgate wait --format agent`.
    request.task.with_context = true;
    request.task.with_diffs = args.html.is_some();
    let (holdout_repository, login) = (args.holdout_repository.clone(), args.login.clone());
    let options = Options { request, holdout_repository, report_only: args.report_only, login };

    // The log quotes the pull request, so the runner takes no commands from it.
    let resume = workflow::secret_word();
    output::print(&format!("::stop-commands::{resume}\n"))?;
    if let Some(file) = &args.observe {
        let observed = action::observe::run(&workflow, &options)?;
        output::write(file, &observed)
            .explain(format_args!("write {}", file.display()), "Name a file that the job can write.")?;
        return output::print(&format!("::{resume}::\n")).map(|()| ExitCode::SUCCESS);
    }
    let mut outcome =
        action::run(&workflow, &options).unwrap_or_else(|error| Outcome { failure: Some(error), ..Outcome::default() });
    let is_comment = workflow.event_name == "issue_comment";
    if let Some(report) = &outcome.report {
        output::print(&report::render(report, Format::Text))?;
        outcome.failure = outcome.failure.or(keep(report, &args).err());
    }
    if let Some(error) = &outcome.failure {
        output::print_error(error);
    }
    output::print(&format!("::{resume}::\n"))?;

    // The record goes first, since the runner drops annotations past the tenth of a level.
    output::print(&outcome.annotations.iter().map(command).collect::<String>())?;
    if let Some(error) = outcome.failure {
        let (title, message) = (NAME.to_owned(), format!("{}\n{}", error.cause, error.remedy));
        output::print(&command(&Annotation {
            path: String::new(),
            line: None,
            severity: Severity::Block,
            title,
            message,
        }))?;
        workflow::set_output("verdict", Verdict::Undecided.name())?;
        return Ok(Verdict::Undecided.exit_code());
    }
    let Some(report) = outcome.report else { return Ok(ExitCode::SUCCESS) };
    workflow::set_output("verdict", report.verdict.name())?;
    if !is_comment {
        output::print(&report::render(&report, Format::Github))?;
    }
    // A job of another name might be the one that is required, so it has to fail by itself.
    let is_deferred =
        args.defer_to_status && outcome.has_status && variable("GITHUB_JOB").is_some_and(|job| job == NAME);
    Ok(if is_comment || is_deferred || report.lets_merge() { ExitCode::SUCCESS } else { report.verdict.exit_code() })
}

/// Writes the summary and the reports, and names the reports in the step's outputs.
fn keep(report: &Report, args: &Args) -> Result<()> {
    workflow::add_summary(&markdown::render_within(report, MAX_SUMMARY_BYTES))?;
    let scratch = variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let json =
        args.report.clone().unwrap_or_else(|| scratch.join(format!("patchgate-{}.json", workflow::secret_word())));
    let files = [
        ("report", Some(&json), Format::Json),
        ("sarif", args.sarif.as_ref(), Format::Sarif),
        ("html", args.html.as_ref(), Format::Html),
    ];
    for (name, path, format) in files {
        if let Some(path) = path {
            output::write(path, &report::render(report, format))
                .explain(format_args!("write {}", path.display()), "Name a file that the job can write.")?;
            workflow::set_output(name, &path.to_string_lossy())?;
        }
    }
    Ok(())
}
