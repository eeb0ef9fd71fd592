//! The checks that only read: pure functions from what was read to suspicions.

mod context;
pub mod delta;
mod policy;
pub mod statements;
mod tamper;

pub use context::Context;

use crate::change::{ChangedFile, FileStatus, Side};
use crate::config::{POLICY_FILE, Policy};
use crate::error::{Error, Result};
use crate::facts::form::parse_form;
use crate::model::{Check, Examination, FileSummary, Progress, Reading};

pub fn read(context: &Context<'_>) -> Reading {
    read_in_order(context, Check::ALL)
}

/// No check sees what another found, so the order makes no difference.
pub fn read_in_order(context: &Context<'_>, order: [Check; 7]) -> Reading {
    let (ends, excess) = (context.change.ends, context.excess());
    let examine = |check| match (context.reason_to_skip(check), &excess) {
        (Some(reason), _) => Examination::of(Progress::Idle(reason.to_owned())),
        (None, Some(excess)) => Examination::of(Progress::Stuck(excess.clone())),
        (None, None) => examine(context, check),
    };
    let weighs_statements = context.wants(Check::Policy) && excess.is_none();
    Reading {
        base: ends.base.to_string(),
        head: ends.head.to_string(),
        head_tree: ends.new_tree.to_string(),
        files: context.change.files.iter().map(|file| summarise(context, file)).collect(),
        checks: order.into_iter().map(|check| (check, examine(check))).collect(),
        statements: if weighs_statements { statements::of(context) } else { Vec::new() },
    }
}

fn examine(context: &Context<'_>, check: Check) -> Examination {
    let examination = match check {
        Check::Tamper => tamper::check(context),
        Check::Delta => delta::check(context),
        Check::Policy => policy::check(context),
        // Until an observation says otherwise, so that a check that never reports cannot pass.
        _ => return Examination::of(Progress::Stuck("has not finished".to_owned())),
    };
    match context.change.take_unreadable().into_iter().next() {
        Some(obstacle) => Examination { progress: Progress::Stuck(obstacle), ..examination },
        None => examination,
    }
}

/// Fails if the policy describes an assertion helper in a way that reading cannot follow.
pub fn with_readable_forms(policy: Policy) -> Result<Policy> {
    for ((name, form), line) in policy.tamper.assertions.iter().zip(&policy.tamper.assertion_lines) {
        if let Err(why) = parse_form(form) {
            return Err(Error::new(
                format!("{POLICY_FILE}, line {line}: the meaning of {name} cannot be read: {why}"),
                "The policy is read from the base, so correct it there. docs/architecture.md lists the forms.",
            ));
        }
    }
    Ok(policy)
}

fn summarise(context: &Context<'_>, file: &ChangedFile) -> FileSummary {
    let status = file.status();
    FileSummary {
        path: file.path.clone(),
        role: context.comparison.role(file),
        status,
        renamed_from: file.path_on(Side::Old).filter(|_| status == FileStatus::Renamed).map(str::to_owned),
        added: file.hunks().iter().map(|hunk| hunk.new.len() as u32).sum(),
        removed: file.hunks().iter().map(|hunk| hunk.old.len() as u32).sum(),
    }
}
