//! `patchgate hook`: the gate at the moment when an agent says that it is done, or git is about to publish.

mod git;
mod install;
mod stop;
mod told;

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

pub use install::install;

use crate::change::{Head, Source};
use crate::error::{Error, Explain, Result};
use crate::model::Check;
use crate::request::Request;
use crate::request::task::{BehaviourOption, valid_glob};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum HookKind {
    /// The Stop hook of Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// The Stop hook of Codex
    Codex,
    /// The stop hook of Cursor
    Cursor,
    /// Git's pre-push hook
    PrePush,
    /// A hook of the pre-commit.com framework
    PreCommit,
}

#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// Who calls the hook [default: the agent whose input is on stdin]
    #[arg(value_enum, ignore_case = true)]
    kind: Option<HookKind>,
    /// The remote's name and address, which git gives a pre-push hook.
    #[arg(hide = true)]
    remote: Vec<String>,
    /// What the work will be merged into [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Run the tests and the named commands too; hidden tests never run in a hook
    #[arg(long)]
    run: bool,
    /// Paths that the task should stay within; give it once for each pattern
    #[arg(long, value_name = "GLOB", value_parser = valid_glob)]
    scope: Vec<String>,
    #[command(flatten)]
    behaviour: BehaviourOption,
}

impl Args {
    fn request(&self, repo: PathBuf, head: Head) -> Request {
        let source = Source { repo, base: self.base.clone(), head, ..Source::default() };
        let mut request = Request { source, no_run: !self.run, skip: vec![Check::Holdout], ..Request::default() };
        request.task.scope.clone_from(&self.scope);
        request.task.behaviour = self.behaviour;
        request
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.kind {
        Some(HookKind::PrePush) => git::before_push(&args, &input()?),
        Some(HookKind::PreCommit) => git::before_commit(&args),
        // To an agent, exit code 2 means "keep working", so an error would hold it for ever.
        _ => Ok(input().and_then(|input| stop::answer(&args, &input)).unwrap_or_else(|error| {
            super::output::print_error(&error);
            ExitCode::FAILURE
        })),
    }
}

fn input() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Err(Error::new(
            "`hook` reads its input from the agent or from git",
            "Install it with `patchgate init`. To judge a change yourself, run `patchgate check`.",
        ));
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).explain("read the hook's input", "Pipe it to stdin.")?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
