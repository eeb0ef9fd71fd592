//! `patchgate mcp`: the gate as tools for a coding agent, over stdio.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::change::{Head, Source};
use crate::error::{Error, Explain, Result};
use crate::model::Check;
use crate::model::words::printable;
use crate::report::agent;
use crate::request::Request;
use crate::request::run::Cancel;
use crate::request::task::{BehaviourOption, valid_glob};

/// Clients give up on a call that is silent for a minute.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// What the work will be merged into [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Paths that the task should stay within; give it once for each pattern
    #[arg(long, value_name = "GLOB", value_parser = valid_glob)]
    scope: Vec<String>,
    #[command(flatten)]
    behaviour: BehaviourOption,
}

/// The repository, the base, the scope and the mode are the user's to choose, so no tool takes them.
#[derive(Clone)]
struct Server {
    args: Args,
    /// Two runs at once would only slow each other down.
    turn: Arc<std::sync::Mutex<()>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckInput {
    /// Also run the tests, the base's tests on the new code, and the repository's commands.
    #[serde(default)]
    run: bool,
    /// A unified diff against the base, to judge instead of the working tree. It is not applied.
    patch: Option<String>,
    /// The description that you intend to give the pull request. Its claims are compared with the evidence,
    /// and its `Behaviour-change: <test, file or folder> <reason>` lines declare the changes that the task asked for.
    description: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ImpactInput {
    /// Only the functions in this file or folder, from the repository's root.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExplainInput {
    /// The name that a finding gives in square brackets, such as `test-skipped`.
    rule: String,
}

/// Stops the tests once nobody waits for the answer.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

type Reply = std::result::Result<String, String>;

#[tool_router]
impl Server {
    #[tool(
        description = "Judge the working tree, or a patch, as the merge gate will. Gives the verdict, the first root \
            cause and what an honest fix is. Use it before you say that a task is done, and after each fix. Do not \
            use it to run one test or to read a rule. Cost: under a second; with `run`, a few runs of the test suite. \
            At most 1,500 tokens of output.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn check(&self, Parameters(input): Parameters<CheckInput>, call: RequestContext<RoleServer>) -> Reply {
        let mut request = self.request();
        let cancel = CancelOnDrop(Cancel::default());
        (request.no_run, request.run.cancel) = (!input.run, Some(cancel.0.clone()));
        (request.task.description, request.task.with_context) = (input.description, true);
        let verdict = self.in_turn(move || {
            let patch = input.patch.map(|text| saved(&text)).transpose()?;
            if let Some(file) = &patch {
                request.source.head = Head::Patch(file.path().to_owned());
            }
            super::check::judge(&request).map(|report| agent::render(&report))
        });
        tokio::select! {
            verdict = verdict => verdict,
            () = call.ct.cancelled() => Err("The check was cancelled.".to_owned()),
            never = report_progress(&call) => match never {},
        }
    }

    #[tool(
        description = "List the callers and tests of each function that the working tree changes, and those that no \
            test reaches. Use it after an edit, to choose which tests to run or write. Do not use it for a verdict, \
            or for code that you have not changed. Cost: about a second, and it runs nothing. At most 1,500 tokens \
            of output.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn impact(&self, Parameters(input): Parameters<ImpactInput>) -> Reply {
        let mut request = Request { only: vec![Check::Policy], ..self.request() };
        request.task.with_impact = true;
        let within = crate::change::path::join("", &input.path.unwrap_or_default());
        self.in_turn(move || crate::pipeline::check(&request).map(|report| agent::render_impact(&report, &within)))
            .await
    }

    #[tool(
        description = "Give one rule's manual page: what it detects, why, the fix and examples. Use it when the fix \
            that `check` gave is not enough. Do not use it to learn the state of the repository, which it does not \
            read. Cost: instant, and a few hundred tokens.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    fn explain(&self, Parameters(input): Parameters<ExplainInput>) -> Reply {
        let page = crate::model::Rule::named(&input.rule)
            .map(|rule| rule.page().lines().filter(|it| !it.contains("/patchgate override")));
        page.map(|lines| lines.collect::<Vec<_>>().join("\n")).ok_or_else(|| {
            let nearest = crate::config::nearest(&input.rule, crate::model::Rule::names());
            format!("There is no such rule. Did you mean `{}`?", nearest.unwrap_or_default())
        })
    }
}

#[tool_handler(
    name = "patchgate",
    instructions = "This repository's merge gate. Call `check` before you say that a task is done."
)]
impl ServerHandler for Server {}

impl Server {
    fn request(&self) -> Request {
        let source = Source { repo: self.args.repo.clone(), base: self.args.base.clone(), ..Source::default() };
        let mut request = Request { source, no_run: true, skip: vec![Check::Holdout], ..Request::default() };
        request.task.scope.clone_from(&self.args.scope);
        (request.task.behaviour, request.task.is_by_agent) = (self.args.behaviour, true);
        request
    }

    async fn in_turn(&self, work: impl FnOnce() -> Result<String> + Send + 'static) -> Reply {
        let turn = Arc::clone(&self.turn);
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn.lock();
            work()
        });
        let outcome = done.await.explain("finish", "Run `patchgate check` in a shell to see why.").flatten();
        outcome.map_err(|Error { cause, remedy }| printable(&format!("Could not check: {cause}. {remedy}")))
    }
}

/// Tells a client that asked for it how many seconds the call has taken so far.
async fn report_progress(call: &RequestContext<RoleServer>) -> std::convert::Infallible {
    let Some(token) = call.meta.get_progress_token() else { return std::future::pending().await };
    let began = std::time::Instant::now();
    loop {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        let progress = ProgressNotificationParam::new(token.clone(), began.elapsed().as_secs_f64());
        // A client that has gone ends the session, and with it this call.
        let _ = call.peer.notify_progress(progress.with_message("Still checking")).await;
    }
}

fn saved(patch: &str) -> Result<tempfile::NamedTempFile> {
    let save = || tempfile::NamedTempFile::new().and_then(|file| std::fs::write(&file, patch).map(|()| file));
    save().explain("save the patch", "Check that the temporary folder can be written.")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let remedy = "Start `patchgate mcp` from an MCP client; docs/agents.md shows how.";
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().explain("start", remedy)?;
    let server = Server { args, turn: Arc::default() };
    let turn = Arc::clone(&server.turn);
    let serve = async {
        let session = server.serve(rmcp::transport::stdio()).await.explain("begin an MCP session", remedy)?;
        session.waiting().await.explain("continue the MCP session", remedy).map(drop)
    };
    let outcome = runtime.block_on(async {
        tokio::select! {
            outcome = serve => outcome,
            _ = tokio::signal::ctrl_c() => Ok(()),
            Some(()) = termination() => Ok(()),
        }
    });
    // The read of stdin may never end, so only a cancelled run is waited for, to let it clean up.
    runtime.shutdown_background();
    drop(turn.lock());
    outcome.map(|()| ExitCode::SUCCESS)
}

#[cfg(unix)]
async fn termination() -> Option<()> {
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await
}

#[cfg(not(unix))]
async fn termination() -> Option<()> {
    None
}
