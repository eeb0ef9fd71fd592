//! The audit trail: what goes into it, and how `serve --history` lists it.

use super::queue::Setback;
use super::settings::{self, Settings};
use super::store::history::{Command, Entry, Event, Item};
use super::store::judgements::Judgement;
use super::store::subjects::Subject;
use super::store::{Store, Transaction};
use super::{App, random_id};
use crate::error::{Error, Result};
use crate::github::answer::{Effect, Receipt};
use crate::github::ledger::Target;
use crate::github::thread::Thread;
use crate::model::words::printable;
use crate::model::{Finding, Report};

/// True unless it is the same as the subject's last.
pub(super) async fn record_verdict(
    transaction: &mut Transaction,
    subject: &Subject,
    judgement: &Judgement,
    report: &Report,
) -> Result<bool> {
    let item = |it: &Finding| Item { id: it.id.clone(), rule: it.rule.to_string(), path: it.path.clone() };
    let event = Event::Verdict {
        verdict: report.verdict,
        base: report.base.clone(),
        blocking: report.blocking().map(item).collect(),
        overridden: report.findings.iter().filter(|finding| finding.overridden.is_some()).map(item).collect(),
        undecided: report.unfinished().map(|result| result.name.name().to_owned()).collect(),
    };
    Ok(transaction.is_new_verdict(subject, &serde_json::json!([judgement.id, event]).to_string()).await?
        && transaction.add_history(subject, &report.head, &random_id(), event).await?)
}

/// Read off the gate's answers, so that a kill just after answering loses neither an entry nor a promised recheck.
pub(super) async fn record_commands(app: &App, subject: &Subject, head: &str, thread: &Thread) -> Result<(), Setback> {
    let comments = thread.comments().await?;
    let mut transaction = app.store.begin().await?;
    for receipt in comments.iter().filter_map(|comment| Receipt::read(comment, &thread.login)) {
        let by = comments.iter().find(|comment| comment.id == receipt.comment).map_or("", |comment| comment.author());
        let command = |targets: &[Target], reason: &str| Command {
            by: by.to_owned(),
            comment: receipt.comment,
            targets: targets.iter().map(|target| target.name().to_owned()).collect(),
            reason: reason.to_owned(),
        };
        for (index, effect) in receipt.effects.iter().enumerate() {
            let event = match effect {
                Effect::Override { targets, reason } => Event::Override(command(targets, reason)),
                Effect::Revoke { targets } => Event::Revoke(command(targets, "")),
                Effect::Dispute { targets, reason } => Event::Dispute(command(targets, reason)),
                Effect::Recheck => Event::Recheck(command(&[], "")),
            };
            let is_new = transaction.add_history(subject, head, &format!("{} {index}", receipt.comment), event).await?;
            if is_new && matches!(effect, Effect::Recheck) {
                transaction.request_recheck(subject).await?;
            }
        }
    }
    Ok(transaction.commit().await?)
}

pub async fn read(settings: &Settings, filter: &str, last: u32) -> Result<Vec<Entry>> {
    let (repository, name) = filter.split_once('#').unwrap_or((filter, ""));
    if !filter.is_empty() && !repository.contains('/') {
        return Err(Error::new(format!("`{filter}` names no repository"), "Write OWNER/REPO, or OWNER/REPO#NUMBER."));
    }
    let store = Store::open(settings::database_url().as_ref(), &settings.data_dir()?).await?;
    store.history(repository, name, last).await
}

/// One line to an entry.
pub fn render(entries: &[Entry]) -> String {
    if entries.is_empty() {
        return "Nothing is recorded.\n".to_owned();
    }
    let line = |Entry { time, repository, subject, head, event, .. }: &Entry| {
        let line = format!("{time}  {repository}#{subject}  {head:.10}  {}", describe(event));
        printable(&line).replace('\n', " ") + "\n"
    };
    entries.iter().map(line).collect()
}

fn describe(event: &Event) -> String {
    match event {
        Event::Override(it) => format!("{} overrode {}: {}", it.by, it.targets.join(", "), it.reason),
        Event::Revoke(it) => format!("{} revoked the override of {}", it.by, it.targets.join(", ")),
        Event::Dispute(it) => format!("{} disputed {}: {}", it.by, it.targets.join(", "), it.reason),
        Event::Recheck(it) => format!("{} asked for a recheck", it.by),
        Event::Verdict { verdict, blocking, overridden, undecided, .. } => {
            let names = |items: &[Item]| items.iter().map(|it| format!("{} {}", it.id, it.rule)).collect::<Vec<_>>();
            let lists =
                [("blocking", names(blocking)), ("overridden", names(overridden)), ("undecided", undecided.clone())];
            let lists = lists.iter().filter(|list| !list.1.is_empty());
            lists.fold(verdict.name().to_owned(), |line, (label, items)| {
                format!("{line}; {label}: {}", items.join(", "))
            })
        }
    }
}
