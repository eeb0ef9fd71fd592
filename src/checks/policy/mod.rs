//! Does the change keep the repository's own rules?

use crate::pipeline::Context;
use crate::verdict::{Check, Report};

pub static RULES: &[&crate::rule::Rule] = &[];

pub fn check(_context: &Context<'_>, report: &mut Report) {
    report.skipped(Check::Policy, "not in this build");
}

/// Runs last, when the evidence is in.
pub fn conclude(_context: &Context<'_>, _report: &mut Report) {}
