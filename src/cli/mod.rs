//! The command line. Each command builds a request and delivers a report.

#[cfg(feature = "github")]
mod action;
mod audit;
mod check;
mod demo;
mod doctor;
mod examples;
mod explain;
mod hook;
mod init;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod mutate;
mod output;
mod render;
#[cfg(feature = "app")]
mod serve;
mod sql;
mod trial;
#[cfg(feature = "github")]
mod wait;
#[cfg(feature = "app")]
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::change::{Head, Source};
use crate::error::Result;
use crate::evidence::sandbox::warden;
use crate::model::Verdict;

/// Was this green earned? A pre-merge gate for pull requests written by coding agents.
#[derive(Parser)]
#[command(name = "patchgate", version, after_help = EXAMPLES)]
enum Command {
    /// Judge a change
    Check(Box<check::Args>),
    /// Check the Delta MERGE statements in files or folders
    Sql(sql::Args),
    /// Mutate the changed lines and see whether the tests notice
    Mutate(mutate::Args),
    /// Show what would have been blocked in this repository's history
    Audit(audit::Args),
    /// Print a saved JSON report in another format
    Render(render::Args),
    /// Print a rule's page, or list the rules
    Explain(explain::Args),
    /// Watch the gate block a cheat and pass an honest fix
    Demo(demo::Args),
    /// Write a workflow, a policy and hooks for this repository
    Init(init::Args),
    /// Show how the tests would be run, and try it
    Doctor(doctor::Args),
    /// Run as a coding agent's stop hook or as a git hook
    Hook(hook::Args),
    /// Serve the gate to a coding agent over the Model Context Protocol
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),
    /// Run as a GitHub Action
    #[cfg(feature = "github")]
    Action(Box<action::Args>),
    /// Wait for the verdict on a pull request
    #[cfg(feature = "github")]
    Wait(wait::Args),
    /// Run the GitHub App
    #[cfg(feature = "app")]
    Serve(Box<serve::Args>),
    /// Run jobs for a GitHub App that uses PostgreSQL
    #[cfg(feature = "app")]
    Worker(Box<worker::Args>),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

const EXAMPLES: &str = "\
Examples:
  patchgate demo
  patchgate check                          the working tree against the default branch
  patchgate check --head feature --no-run  read a branch, and run nothing
  patchgate audit --last 200

Exit codes: 0 pass, 1 blocked, 2 undecided or a usage error.";

/// The flags that say which change to look at.
#[derive(Debug, clap::Args)]
struct SourceArgs {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// What the change will be merged into [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The change [default: the working tree, with uncommitted and untracked files]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
}

impl From<SourceArgs> for Source {
    fn from(args: SourceArgs) -> Self {
        let head = args.head.map_or(Head::WorkingTree, Head::Revision);
        Self { repo: args.repo, base: args.base, head, policy_from: None }
    }
}

/// Runs the command line of this process, and gives its exit code.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == warden::FLAG) {
        return warden::main(std::env::args_os().skip(2));
    }
    crate::change::ignore_unreadable_settings();
    let matches = examples::attach(Command::command()).get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(feature = "app")]
    let is_server = matches!(command, Command::Serve(_) | Command::Worker(_));
    #[cfg(not(feature = "app"))]
    let is_server = false;
    log::start(is_server);
    dispatch(command).unwrap_or_else(|error| {
        output::print_error(&error);
        Verdict::Undecided.exit_code()
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Check(args) => check::run(*args),
        Command::Sql(args) => sql::run(args),
        Command::Mutate(args) => mutate::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Render(args) => render::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Init(args) => init::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Hook(args) => hook::run(args),
        #[cfg(feature = "mcp")]
        Command::Mcp(args) => mcp::run(args),
        #[cfg(feature = "github")]
        Command::Action(args) => action::run(*args),
        #[cfg(feature = "github")]
        Command::Wait(args) => wait::run(args),
        #[cfg(feature = "app")]
        Command::Serve(args) => serve::run(*args),
        #[cfg(feature = "app")]
        Command::Worker(args) => worker::run(*args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "patchgate", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
