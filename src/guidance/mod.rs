//! What helps with the next attempt. None of it bears on the verdict.

mod diffs;
mod excerpts;
mod impact;
pub mod rounds;
mod usage;

use crate::checks::Context;
use crate::model::guidance::GuidanceSection;
use crate::model::{Check, Report};

/// Takes a sealed report, whose first finding is the most important.
pub fn of(context: &Context<'_>, report: &Report) -> GuidanceSection {
    let task = &context.request.task;
    let is_wanted = context.wants(Check::Policy) || task.with_impact || task.with_context;
    let changed = if is_wanted { impact::changed_functions(context) } else { Vec::new() };
    let is_asked = task.with_impact || task.with_context || task.with_diffs;
    let is_thorough = report.is_final && (is_asked || !context.request.no_run);
    let sources = usage::Sources::read(context, &changed, is_thorough);
    let usage = usage::Usage::new(context, &sources);
    let excerpts = || excerpts::for_first_block(context, &usage, &changed, report);
    GuidanceSection {
        impact: impact::of(&usage, &changed),
        context: if task.with_context { excerpts() } else { Vec::new() },
        diffs: if task.with_diffs { diffs::of(context, report) } else { Vec::new() },
        round: None,
    }
}
