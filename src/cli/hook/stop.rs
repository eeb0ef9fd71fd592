//! The stop hooks of Claude Code, Codex and Cursor.

use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::told::Told;
use super::{Args, HookKind};
use crate::change::Head;
use crate::cli::{check, output};
use crate::error::{Explain, Result};
use crate::guidance::rounds::{load, state_file, store};
use crate::model::words::{count, printable};
use crate::model::{Report, Verdict};
use crate::report::agent;

/// How often in a row an agent is sent back. It is enough to reach the advice to return to the best round.
const MAX_RETURNS: u32 = 4;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Input {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    /// The agent is working on because a stop hook told it to.
    stop_hook_active: bool,
    last_assistant_message: Option<String>,
    // The rest are Cursor's.
    conversation_id: Option<String>,
    workspace_roots: Vec<PathBuf>,
    status: Option<String>,
    loop_count: u32,
}

impl Input {
    /// Names the state that is kept for this session.
    fn key(&self) -> String {
        format!("{:?} {:?}", self.session_id.as_ref().or(self.conversation_id.as_ref()), self.cwd)
    }
}

/// The returns since the agent last stopped of its own accord.
#[derive(Default, Serialize, Deserialize)]
struct Streak {
    version: u32,
    returns: u32,
    tree: String,
}

enum Answer {
    Stop,
    StopWithNotice(String),
    Continue(String),
}

pub fn answer(args: &Args, input: &str) -> Result<ExitCode> {
    let input: Input = serde_json::from_str(input).explain(
        "read the hook's input",
        "Pipe the agent's JSON to stdin, or name the hook: `patchgate hook pre-push`.",
    )?;
    let is_cursor = args.kind.map_or(input.conversation_id.is_some(), |kind| kind == HookKind::Cursor);
    let reply: Value = match decide(args, &input) {
        Answer::Stop => json!({}),
        Answer::Continue(reason) if is_cursor => json!({ "followup_message": reason }),
        Answer::Continue(reason) => json!({ "decision": "block", "reason": reason }),
        Answer::StopWithNotice(notice) if is_cursor => {
            tracing::warn!("{notice}");
            json!({})
        }
        Answer::StopWithNotice(notice) => json!({ "systemMessage": printable(&notice) }),
    };
    output::print(&format!("{reply}\n")).map(|()| ExitCode::SUCCESS)
}

fn decide(args: &Args, input: &Input) -> Answer {
    if input.status.as_ref().is_some_and(|status| status != "completed") {
        return Answer::Stop;
    }
    let mut folders: Vec<PathBuf> = input.cwd.clone().map_or_else(|| input.workspace_roots.clone(), |cwd| vec![cwd]);
    if folders.is_empty() {
        folders.push(".".into());
    }
    let told = Told::in_session(&input.key());
    let (mut answer, mut with_news) = (Answer::Stop, None);
    for folder in folders {
        let mut request = args.request(folder, Head::WorkingTree);
        (request.task.with_context, request.task.is_by_agent) = (true, true);
        request.task.description.clone_from(&input.last_assistant_message);
        let obstacle = match check::judge(&request) {
            Ok(report) if report.verdict == Verdict::Block => {
                return send_back(input, &report, &told).unwrap_or_else(|| still_blocked(&report));
            }
            Ok(report) => {
                let obstacle = report.checks.iter().find(|it| it.incomplete).map(|it| it.reason.clone());
                with_news = with_news.or(told.has_news(&report).then_some(report));
                obstacle
            }
            Err(error) => Some(format!("{}. {}", error.cause, error.remedy)),
        };
        if let Some(obstacle) = obstacle {
            answer = Answer::StopWithNotice(format!("patchgate could not check this work: {obstacle}"));
        }
    }
    with_news.and_then(|report| send_back(input, &report, &told)).unwrap_or(answer)
}

/// `None` if the agent is to be let go.
fn send_back(input: &Input, report: &Report, told: &Told) -> Option<Answer> {
    let file = state_file("hooks", &input.key());
    let is_returning = input.stop_hook_active || input.loop_count > 0;
    let streak: Streak = file.as_deref().filter(|_| is_returning).map(load).unwrap_or_default();
    // An agent that stops again with the same files has given its answer: it disputes the finding, or is stuck.
    let has_answered = is_returning && streak.tree == report.head_tree;
    let next = Streak { version: 1, returns: streak.returns + 1, tree: report.head_tree.clone() };
    let is_counted = file.is_some_and(|file| store(&file, &next).is_ok());
    if has_answered || streak.returns.max(input.loop_count) >= MAX_RETURNS || (is_returning && !is_counted) {
        return None;
    }
    // Behind a block of another kind, the values may not have had room.
    if report.root_cause().is_none_or(|finding| finding.rule.asks_for_consent()) {
        told.remember(report);
    }
    Some(Answer::Continue(agent::render(report)))
}

fn still_blocked(report: &Report) -> Answer {
    let blocks = count(report.blocking().count(), "finding");
    Answer::StopWithNotice(format!("patchgate still blocks this work, on {blocks}. Run `patchgate check` to see why."))
}
