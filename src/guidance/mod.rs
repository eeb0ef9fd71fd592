//! What helps with the next attempt. None of it bears on the verdict.

mod diffs;
mod excerpts;
mod impact;
pub mod rounds;
mod usage;

use crate::pipeline::Context;
use crate::verdict::{Check, Report};

/// Takes a sealed report, whose first finding is the most important.
pub fn add(context: &Context<'_>, report: &mut Report) {
    let task = &context.request.task;
    let is_wanted = context.wants(Check::Policy) || task.with_impact || task.with_context;
    let changed = if is_wanted { impact::changed_functions(context) } else { Vec::new() };
    let is_asked = task.with_impact || task.with_context || task.with_diffs;
    let is_thorough = report.is_final && (is_asked || !context.request.no_run);
    let sources = usage::Sources::read(context, &changed, is_thorough);
    let usage = usage::Usage::new(context, &sources);
    report.guidance.impact = impact::of(&usage, &changed);
    if task.with_context {
        report.guidance.context = excerpts::for_first_block(context, &usage, &changed, report);
    }
    if task.with_diffs {
        report.guidance.diffs = diffs::of(context, report);
    }
}
