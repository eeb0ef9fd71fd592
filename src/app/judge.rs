//! The pipeline, in a process of its own: it holds no secret, can be stopped, and takes nothing with it if it crashes.

use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::mirror::Mirror;
use super::settings::{Network, Settings};
use super::store::judgements::Brief;
use crate::change::{Head, Repo, Source};
use crate::config::run::{Caps, SandboxMode};
use crate::error::{Error, Explain, Result};
use crate::evidence::sandbox::Sandbox;
use crate::github::record;
use crate::model::words::printable;
use crate::model::{Check, Report};
use crate::request::Request;
use crate::request::run::{Allowance, RunOptions};
use crate::request::task::TaskOptions;

const READING_TIME: Duration = Duration::from_secs(300);
/// Beyond the budget for commands, which the pipeline keeps by itself.
const RUNNING_MARGIN: Duration = Duration::from_secs(600);
/// To clean up in, once the worker has lost interest.
const GRACE: Duration = Duration::from_secs(5);
const REPORT_BYTES: u64 = 32 << 20;
const LOG_LINE_BYTES: u64 = 8 << 10;
pub const REMEDY: &str = "Comment `/patchgate recheck`. If it happens again, the App's operator has the log.";

#[derive(Serialize, Deserialize)]
pub enum Stage {
    /// Executes nothing. The report is final only if there is nothing to execute.
    Read,
    Run {
        holdout: Option<PathBuf>,
    },
}

#[derive(Serialize, Deserialize)]
struct Order {
    stage: Stage,
    brief: Brief,
    mirror: PathBuf,
    cache: PathBuf,
    holdout_log: PathBuf,
    allowance: Allowance,
}

pub fn warn_if_no_sandbox() {
    if let Err(Error { cause, remedy }) = Sandbox::find(SandboxMode::Required) {
        tracing::warn!(cause, remedy, "no code will run here: the checks that need it will be undecided");
    }
}

/// Dropping the future stops the process. An error means that it broke down, not that the change is at fault.
pub async fn judge(
    settings: &Settings,
    mirror: &Mirror,
    scratch: &Path,
    brief: &Brief,
    stage: Stage,
) -> Result<Report> {
    let time = match stage {
        Stage::Read => READING_TIME,
        Stage::Run { .. } => Duration::from_secs(settings.run_seconds) + RUNNING_MARGIN,
    };
    let order = Order {
        stage,
        brief: brief.clone(),
        mirror: mirror.path(),
        cache: mirror.cache(),
        holdout_log: scratch.join("holdout.log"),
        allowance: allowance(settings),
    };
    let exchange = async {
        let mut child = super::spawn_politely(&mut command(settings, scratch)?)?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut input), Some(output), Some(log)) = pipes else { return Err(std::io::Error::other("no pipes")) };
        input.write_all(format!("{}\n", serde_json::to_string(&order)?).as_bytes()).await?;
        let mut reply = Vec::new();
        let read = async { output.take(REPORT_BYTES).read_to_end(&mut reply).await };
        tokio::join!(read, relay(log)).0?;
        let status = child.wait().await?;
        serde_json::from_slice(&reply).map_err(|_| std::io::Error::other(format!("no report came ({status})")))
    };
    let timed_out = |_| Error::new(format!("the checks took more than {} s", time.as_secs()), REMEDY);
    let report = tokio::time::timeout(time, exchange).await.map_err(timed_out)?.explain("judge the change", REMEDY);
    if let Ok(details) = tokio::fs::File::open(&order.holdout_log).await {
        relay(details).await;
    }
    report
}

fn allowance(settings: &Settings) -> Allowance {
    let (seconds, memory_mb) = (settings.run_seconds, settings.run_memory_mb);
    let caps = Caps { budget_seconds: seconds, command_seconds: seconds, memory_mb, ..Caps::default() };
    Allowance {
        setup_network: settings.allow_network >= Network::Setup,
        test_network: settings.allow_network >= Network::Tests,
        variables: settings.allow_env.clone(),
        mounts: settings.allow_mounts.clone(),
        caps: Caps { disk_mb: settings.disk_mb, ..caps },
    }
}

fn command(settings: &Settings, scratch: &Path) -> std::io::Result<Command> {
    // The same program even after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    #[cfg(unix)]
    command.arg0("patchgate");
    for (name, _) in std::env::vars_os() {
        let is_credential = ["PG", "GH_", "GITHUB_"].iter().any(|it| name.to_string_lossy().starts_with(it));
        let is_ours = name.to_string_lossy().starts_with("PATCHGATE_") && name != "PATCHGATE_LOG";
        if is_ours || (is_credential && !settings.allow_env.iter().any(|allowed| name == allowed.as_str())) {
            command.env_remove(name);
        }
    }
    let temporary = scratch.join("tmp");
    std::fs::create_dir_all(&temporary)?;
    command.args(["worker", "--judge"]).env("TMPDIR", &temporary).current_dir(&temporary);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// Into this process's log, where each line is marked with its pull request.
async fn relay(source: impl AsyncRead + Unpin) {
    let (mut source, mut line) = (BufReader::new(source), Vec::new());
    while (&mut source).take(LOG_LINE_BYTES).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
        tracing::info!("| {}", printable(String::from_utf8_lossy(&line).trim_end()));
        line.clear();
    }
}

/// The other end: takes one order on standard input, and prints its report.
pub fn serve_one() -> Result<()> {
    let mut line = String::new();
    let remedy = "Only `serve` and `worker` start this.";
    std::io::stdin().lock().read_line(&mut line).explain("read the order", remedy)?;
    let order: Order = serde_json::from_str(&line).explain("read the order", remedy)?;
    std::thread::spawn(stop_when_abandoned);
    let Brief { base, head, .. } = &order.brief;
    deliver(&order.carry_out().unwrap_or_else(|error| record::failure(base, head, &error)))
}

impl Order {
    fn carry_out(&self) -> Result<Report> {
        let mut request = self.request();
        if let Stage::Run { holdout } = &self.stage {
            request.run.holdout.clone_from(holdout);
            request.run.holdout_log = holdout.is_some().then(|| self.holdout_log.clone());
            return crate::pipeline::check(&request);
        }
        let policy = Repo::open(&self.mirror)?.policy_file(&self.brief.policy_from)?.policy()?;
        let is_on = |check: Check| !policy.skip.contains(&check);
        if Check::ALL.into_iter().any(|check| check.runs_code() && is_on(check)) {
            // The pipeline would go on to run the code, which is another job's task.
            return crate::pipeline::check_in_stages(&request, &mut |early| {
                std::process::exit(deliver(early).is_err().into());
            });
        }
        let mut report = crate::pipeline::check(&Request { no_run: true, ..request })?;
        report.is_final = !is_on(Check::Policy) || policy.repository.commands.is_empty();
        Ok(report)
    }

    fn request(&self) -> Request {
        let Brief { head, base, policy_from, description, .. } = self.brief.clone();
        let head = Head::Revision(head);
        let source = Source { repo: self.mirror.clone(), base: Some(base), head, policy_from: Some(policy_from) };
        let (cache_dir, allowance) = (Some(self.cache.clone()), Some(self.allowance.clone()));
        let run = RunOptions { cache_dir, allowance, ..RunOptions::default() };
        Request { source, run, task: TaskOptions { description, ..TaskOptions::default() }, ..Request::default() }
    }
}

fn deliver(report: &Report) -> Result<()> {
    let json = serde_json::to_vec(report).explain("encode the report", REMEDY)?;
    let mut output = std::io::stdout().lock();
    output.write_all(&json).and_then(|()| output.flush()).explain("hand over the report", REMEDY)
}

/// The input closes when the worker cancels this run, and equally when the worker is killed.
fn stop_when_abandoned() {
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTERM);
    std::thread::sleep(GRACE);
    std::process::exit(2);
}
