//! The overrides and disputes in force, rebuilt from a pull request's comments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::answer::{self, Effect, Receipt, Refusal};
use super::authority::Authority;
use super::client::ApiResult;
use super::command::{self, Command, Selector};
use super::model::{Comment, PullRequest};
use super::record::Record;
use super::thread::Thread;
use super::{abridge, hidden};
use crate::model::review::{Dispute, Override};
use crate::model::{Check, Finding, Report, Severity};
use crate::report::markdown::words::Words;

const ID_DIGITS: usize = 10;

/// What an override is bound to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Target {
    Finding {
        fingerprint: String,
    },
    /// A finding about a run, whose fingerprint holds the head's tree. The merge queue runs another tree, so
    /// there it is known by its rule and subject, while the pull request is at this commit.
    Run {
        fingerprint: String,
        subject: String,
        commit: String,
    },
    /// An id that was given when no verdict could be read. It is too short to be trusted beyond its commit.
    Id {
        id: String,
        commit: String,
    },
    Check {
        check: Check,
        commit: String,
    },
}

impl Target {
    fn of(finding: &Finding, commit: &str) -> Self {
        let fingerprint = finding.fingerprint.clone();
        let may_hold_the_tree = finding.check.runs_code() || finding.check == Check::Policy;
        if may_hold_the_tree && !finding.rule.asks_for_consent() {
            Self::Run { fingerprint, subject: subject(finding), commit: commit.to_owned() }
        } else {
            Self::Finding { fingerprint }
        }
    }

    /// As a command names it.
    pub fn name(&self) -> &str {
        match self {
            Self::Finding { fingerprint: id } | Self::Run { fingerprint: id, .. } | Self::Id { id, .. } => {
                id.get(..ID_DIGITS).unwrap_or(id)
            }
            Self::Check { check, .. } => check.name(),
        }
    }

    pub fn key(&self) -> String {
        match self {
            Self::Finding { fingerprint: id } | Self::Run { fingerprint: id, .. } | Self::Id { id, .. } => id.clone(),
            Self::Check { check, commit } => format!("{} {commit}", check.name()),
        }
    }

    fn is_selected_by(&self, selector: &Selector) -> bool {
        match (selector, self) {
            (Selector::All, _) => true,
            (Selector::Check(wanted), Self::Check { check, .. }) => wanted == check,
            (Selector::Finding(id), _) => self.key().starts_with(id),
            _ => false,
        }
    }

    fn covers(&self, finding: &Finding, head: &str, is_queued: bool) -> bool {
        match self {
            Self::Finding { fingerprint } => *fingerprint == finding.fingerprint,
            Self::Run { fingerprint, subject: known, commit } => {
                *fingerprint == finding.fingerprint || (is_queued && commit == head && *known == subject(finding))
            }
            Self::Id { id, commit } => commit == head && finding.fingerprint.starts_with(id),
            Self::Check { .. } => false,
        }
    }
}

fn subject(finding: &Finding) -> String {
    let Finding { rule, path, symbol, before, after, .. } = finding;
    hidden::digest(&serde_json::json!([rule, path, symbol, before, after]).to_string())
}

/// Everything in a report that takes an override, whether or not it has one.
pub fn open_targets(report: &Report) -> Vec<Target> {
    let overflow = abridge::overflow(report);
    let findings = report.findings_of(Severity::Block).take(abridge::MAX_SINGLE_FINDINGS).chain(&overflow);
    let checks = report.checks.iter().filter(|result| report.is_final && result.incomplete);
    let checks = checks.map(|result| Target::Check { check: result.name, commit: report.head.clone() });
    findings.map(|finding| Target::of(finding, &report.head)).chain(checks).collect()
}

#[derive(Default)]
pub struct Ledger {
    overrides: Vec<(Target, Override)>,
    disputes: Vec<(Target, Dispute)>,
    /// The answers that are owed, each with whether it promises a new run.
    pub owed: Vec<(String, bool)>,
    /// Second answers to one comment.
    pub doubles: Vec<u64>,
}

impl Ledger {
    /// A command that has its answer means what the answer says. Any other is judged now, against `record`.
    pub async fn read(
        thread: &Thread,
        pull: &PullRequest,
        comments: &[Comment],
        record: Option<&Record>,
    ) -> ApiResult<Self> {
        let mut ledger = Self::default();
        let mut authority = Authority::new(thread, pull);
        let mut entries: BTreeMap<u64, (Option<&Comment>, Option<Receipt>)> = BTreeMap::new();
        for comment in comments {
            if let Some(receipt) = Receipt::read(comment, &thread.login) {
                match &mut entries.entry(receipt.comment).or_default().1 {
                    Some(_) => ledger.doubles.push(comment.id),
                    first => *first = Some(receipt),
                }
            } else if !(comment.is_by(&thread.login) && comment.body.starts_with("<!-- patchgate:")) {
                entries.entry(comment.id).or_default().0 = Some(comment);
            }
        }
        for entry in entries.into_values() {
            match entry {
                (comment, Some(receipt)) => ledger.replay(comment, receipt, &mut authority).await?,
                (Some(comment), None) => {
                    let outcomes = ledger.judge(comment, pull, record, &mut authority).await?;
                    if !outcomes.is_empty() {
                        let text = answer::write(comment, &outcomes, Words(thread.settings.language));
                        ledger.owed.push((text, outcomes.iter().any(|it| matches!(it, Ok(Effect::Recheck)))));
                    }
                }
                (None, None) => {}
            }
        }
        Ok(ledger)
    }

    pub fn owes_a_run(&self) -> bool {
        self.owed.iter().any(|(_, promises_run)| *promises_run)
    }

    /// An override lasts only while its comment stands as written and its writer keeps the right to give it.
    async fn replay(
        &mut self,
        comment: Option<&Comment>,
        receipt: Receipt,
        authority: &mut Authority<'_>,
    ) -> ApiResult<()> {
        let comment = comment.filter(|comment| hidden::digest(&comment.body) == receipt.digest);
        for effect in &receipt.effects {
            match (effect, comment) {
                (Effect::Revoke { targets }, _) => self.revoke(targets),
                (Effect::Override { .. }, Some(comment)) => {
                    let asks = command::parse(&comment.body).iter().any(|it| matches!(it, Ok(Command::Override(..))));
                    if asks && authority.objection_to_override(comment).await?.is_none() {
                        self.enter(effect, comment);
                    }
                }
                (_, Some(comment)) => self.enter(effect, comment),
                (_, None) => {}
            }
        }
        Ok(())
    }

    async fn judge(
        &mut self,
        comment: &Comment,
        pull: &PullRequest,
        record: Option<&Record>,
        authority: &mut Authority<'_>,
    ) -> ApiResult<Vec<Result<Effect, Refusal>>> {
        let mut outcomes = Vec::new();
        for command in command::parse(&comment.body) {
            let outcome = match command {
                // Answering a bot that quotes the thread could go on for ever.
                Err(Refusal::Quoted | Refusal::Usage) if !comment.is_by_person() && !comment.is_by(pull.author()) => {
                    continue;
                }
                Err(refusal) => Err(refusal),
                Ok(command) => match authority.objection(comment, &command).await? {
                    Some(refusal) => Err(refusal),
                    None => self.resolve(command, comment, &pull.head.sha, record),
                },
            };
            if let Ok(effect) = &outcome {
                self.enter(effect, comment);
            }
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    fn resolve(
        &self,
        command: Command,
        comment: &Comment,
        head: &str,
        record: Option<&Record>,
    ) -> Result<Effect, Refusal> {
        let select = |selectors: &[Selector], open: &[Target]| {
            let mut targets = Vec::new();
            for selector in selectors {
                let found = find(selector, open, comment, head, record)?;
                targets.extend(found.into_iter().filter(|target| !targets.contains(target)).collect::<Vec<_>>());
            }
            Ok(targets)
        };
        let mut open = record.map(|record| open_targets(&record.report)).unwrap_or_default();
        Ok(match command {
            Command::Recheck => Effect::Recheck,
            Command::Override(selectors, reason) => Effect::Override { targets: select(&selectors, &open)?, reason },
            Command::Dispute(selectors, reason) => {
                let warnings = record.iter().flat_map(|record| record.report.findings_of(Severity::Warn));
                open.extend(warnings.map(|finding| Target::of(finding, head)));
                Effect::Dispute { targets: select(&selectors, &open)?, reason }
            }
            Command::Revoke(selectors) => {
                let given = self.overrides.iter().map(|(target, _)| target);
                let targets: Vec<Target> =
                    given.filter(|target| selectors.iter().any(|it| target.is_selected_by(it))).cloned().collect();
                if targets.is_empty() {
                    return Err(Refusal::NothingToRevoke);
                }
                Effect::Revoke { targets }
            }
        })
    }

    fn enter(&mut self, effect: &Effect, comment: &Comment) {
        let by = || comment.author().to_owned();
        match effect {
            Effect::Override { targets, reason } => {
                self.revoke(targets);
                let given = Override { by: by(), reason: reason.clone(), url: comment.html_url.clone() };
                self.overrides.extend(targets.iter().map(|target| (target.clone(), given.clone())));
            }
            Effect::Revoke { targets } => self.revoke(targets),
            Effect::Dispute { targets, reason } => {
                for target in targets {
                    self.disputes.retain(|(earlier, dispute)| earlier.key() != target.key() || dispute.by != by());
                    let dispute = Dispute { id: target.name().to_owned(), by: by(), reason: reason.clone() };
                    self.disputes.push((target.clone(), dispute));
                }
            }
            Effect::Recheck => {}
        }
    }

    fn revoke(&mut self, targets: &[Target]) {
        self.overrides.retain(|(given, _)| targets.iter().all(|target| target.key() != given.key()));
    }

    /// `head` is the pull request's. It differs from the report's in a merge queue.
    pub fn apply(&self, report: &Report, head: &str) -> Report {
        let is_queued = report.head != head;
        let given_for = |finding: &Finding| {
            let entry = self.overrides.iter().find(|(target, _)| target.covers(finding, head, is_queued));
            entry.map(|(_, given)| given.clone())
        };
        let for_the_rest = abridge::overflow(report).as_ref().and_then(given_for);
        let for_block = |position: usize, finding: &Finding| {
            if position < abridge::MAX_SINGLE_FINDINGS { given_for(finding) } else { for_the_rest.clone() }
        };
        let for_check = |result: &crate::model::CheckResult| {
            let target = Target::Check { check: result.name, commit: head.to_owned() };
            self.overrides.iter().find(|entry| entry.0 == target).map(|(_, given)| given.clone())
        };
        let is_open = |target: &Target| report.findings.iter().any(|it| target.covers(it, head, is_queued));
        let disputes = self.disputes.iter().filter(|it| is_open(&it.0)).map(|it| it.1.clone()).collect();
        let review = crate::model::review::ReviewSection { disputes, ..report.review.clone() };
        crate::judge::amend::with_overrides(Report { review, ..report.clone() }, for_block, for_check)
    }
}

/// An id names content, so it means the same at any time. `all` and a check's name mean what the writer could see.
fn find(
    selector: &Selector,
    open: &[Target],
    comment: &Comment,
    head: &str,
    record: Option<&Record>,
) -> Result<Vec<Target>, Refusal> {
    let was_posted = |target: &Target| {
        record.and_then(|record| record.posted_after.get(&target.key())).is_some_and(|&newest| newest < comment.id)
    };
    let is_id = matches!(selector, Selector::Finding(_));
    let found: Vec<Target> =
        open.iter().filter(|it| it.is_selected_by(selector) && (is_id || was_posted(it))).cloned().collect();
    match selector {
        _ if !found.is_empty() => Ok(found),
        Selector::Finding(id) if record.is_none() => Ok(vec![Target::Id { id: id.clone(), commit: head.to_owned() }]),
        Selector::Finding(id) => Err(Refusal::Unknown(id.clone())),
        Selector::Check(check) => Err(Refusal::Unknown(check.name().to_owned())),
        Selector::All => Err(Refusal::NothingPosted),
    }
}

#[cfg(test)]
mod tests;
