//! Is each changed Delta MERGE well formed and safe? How far does a changed table reach?

use crate::pipeline::Context;
use crate::verdict::{Check, Report};

pub static RULES: &[&crate::rule::Rule] = &[];

pub fn check(_context: &Context<'_>, report: &mut Report) {
    report.skipped(Check::Delta, "not in this build");
}
