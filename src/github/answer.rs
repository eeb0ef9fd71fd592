//! What a command came to, and the comment that says so.

use serde::{Deserialize, Serialize};

use super::hidden;
use super::ledger::Target;
use super::model::Comment;
use crate::config::github::RepositoryRole;
use crate::report::markdown::escape::code;
use crate::report::markdown::words::Words;

const VERSION: u32 = 1;
const KIND: &str = "answer";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    Usage,
    NoReason,
    Quoted,
    Edited,
    Bot,
    ViaApp,
    OwnPullRequest,
    Role(RepositoryRole),
    Unknown(String),
    NothingPosted,
    NothingToRevoke,
    NoRerun(NoRerun),
}

/// Why a workflow's job cannot be run again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoRerun {
    NoRun,
    Unapproved,
    Spent,
}

impl NoRerun {
    /// The cause and the remedy.
    pub fn in_english(self) -> (&'static str, &'static str) {
        const START_ANEW: &str = "Push, or close and reopen the pull request.";
        match self {
            Self::NoRun => ("the gate has no run on this commit to repeat", START_ANEW),
            Self::Unapproved => ("the gate's run has not been approved", "A maintainer can approve it under Actions."),
            Self::Spent => ("GitHub will not repeat the run, as happens after 30 days or 50 attempts", START_ANEW),
        }
    }

    fn in_chinese(self) -> &'static str {
        match self {
            Self::NoRun => "此提交上没有可重新执行的运行。请推送新提交，或关闭后重新打开拉取请求。",
            Self::Unapproved => "本次运行尚未获得批准。维护者可以在 Actions 页面批准。",
            Self::Spent => "GitHub 只允许在 30 天内重新运行，且最多 50 次。请推送新提交，或关闭后重新打开拉取请求。",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub enum Effect {
    Override { targets: Vec<Target>, reason: String },
    Revoke { targets: Vec<Target> },
    Dispute { targets: Vec<Target>, reason: String },
    Recheck,
}

/// The machine-readable part of an answer. It fixes what the comment's ids and `all` meant when it was given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    version: u32,
    /// The comment that is answered.
    pub comment: u64,
    /// Of that comment's text, since timestamps miss an edit within the same second.
    pub digest: String,
    pub effects: Vec<Effect>,
}

impl Receipt {
    /// An edited answer is no longer the gate's word.
    pub fn read(answer: &Comment, login: &str) -> Option<Self> {
        let json = hidden::find(KIND, &answer.body).filter(|_| answer.is_by(login) && !answer.is_edited())?;
        serde_json::from_str::<Self>(json).ok().filter(|receipt| receipt.version == VERSION)
    }
}

pub fn write(comment: &Comment, outcomes: &[Result<Effect, Refusal>], words: Words) -> String {
    let effects = outcomes.iter().flatten().cloned().collect();
    let receipt = Receipt { version: VERSION, comment: comment.id, digest: hidden::digest(&comment.body), effects };
    let sentences: Vec<String> = outcomes
        .iter()
        .map(|outcome| match outcome {
            Ok(effect) => format!("✅ {}", accepted(effect, words)),
            Err(refusal) => format!("🚫 {}{}", words.label("Refused", "已拒绝"), refused(refusal, words)),
        })
        .collect();
    let asker = code(comment.author());
    let asker = comment.html_url.as_ref().map_or_else(|| asker.clone(), |url| format!("[{asker}](<{url}>)"));
    let to = words.pick("In answer to", "回复");
    format!("{}{}\n\n<sub>{to} {asker}</sub>\n", hidden::line(KIND, &hidden::encode(&receipt)), sentences.join("\n\n"))
}

fn accepted(effect: &Effect, words: Words) -> String {
    let names = |targets: &[Target]| words.list(targets.iter().map(|target| code(target.name())));
    match effect {
        Effect::Override { targets, .. } => {
            let lasting = if targets.iter().all(|target| matches!(target, Target::Finding { .. })) {
                words.pick("This holds until that code changes.", "相关代码改动后，豁免即失效。")
            } else {
                words.pick("This may have to be given again after a push.", "推送新提交后，可能需要重新豁免。")
            };
            let names = names(targets);
            words.pick(format!("Overridden: {names}. {lasting}"), format!("已豁免 {names}。{lasting}"))
        }
        Effect::Revoke { targets } => {
            let names = names(targets);
            words.pick(format!("Revoked the override of {names}."), format!("已撤销对 {names} 的豁免。"))
        }
        Effect::Dispute { targets, .. } => {
            let names = names(targets);
            words.pick(
                format!("Recorded the dispute of {names} for a maintainer. It unblocks nothing."),
                format!("已记录对 {names} 的异议，等待维护者处理。异议不会解除拦截。"),
            )
        }
        Effect::Recheck => words.pick("Checking again.", "正在重新检查。").to_owned(),
    }
}

fn refused(refusal: &Refusal, words: Words) -> String {
    let say = |english: &str, chinese: &str| words.pick(english, chinese).to_owned();
    match refusal {
        Refusal::Usage => {
            let forms =
                ["override <id…|check|all> <reason>", "revoke <id…|check|all>", "dispute <id> <reason>", "recheck"];
            let forms = words.list(forms.map(|form| code(&format!("/patchgate {form}"))));
            words.pick(format!("the commands are {forms}."), format!("可用的命令有 {forms}。"))
        }
        Refusal::NoReason => say("give a reason after the id, on the same line.", "请在同一行的 id 之后写明理由。"),
        Refusal::Quoted => say(
            "a command in a quotation, a list or code is not run. Start a plain line with it.",
            "引用、列表或代码中的命令不会执行。请另起一行，直接写出命令。",
        ),
        Refusal::Edited => say(
            "this comment was edited, and others can edit a comment. Post a new one.",
            "该评论被编辑过，而评论可能被他人修改。请发表一条新评论。",
        ),
        Refusal::Bot => say("this command is not accepted from a bot.", "不接受机器人发出此命令。"),
        Refusal::ViaApp => say(
            "an app posted this comment on a user's behalf. Post it yourself.",
            "该评论由应用代用户发表。请本人直接评论。",
        ),
        Refusal::OwnPullRequest => say(
            "the author of a pull request cannot override its findings. Ask another maintainer, or use `dispute`.",
            "作者不能豁免自己的拉取请求。请联系其他维护者，或使用 `dispute`。",
        ),
        Refusal::Role(role) => {
            let role = role.name();
            words.pick(
                format!("this needs `{role}` permission in the repository."),
                format!("此命令需要仓库的 `{role}` 权限。"),
            )
        }
        Refusal::Unknown(name) => {
            let name = code(name);
            words.pick(
                format!("{name} was not open in the latest verdict, so nothing was done."),
                format!("最新结论中没有待处理的 {name}，未作任何更改。"),
            )
        }
        Refusal::NothingPosted => say(
            "`all` covers only what was posted before the comment, and there is nothing of that.",
            "`all` 只涵盖评论之前已公布的问题，目前没有这样的问题。",
        ),
        Refusal::NothingToRevoke => say("there is no such override.", "没有对应的豁免。"),
        Refusal::NoRerun(why) => {
            let (cause, remedy) = why.in_english();
            say(&format!("{cause}. {remedy}"), why.in_chinese())
        }
    }
}
