//! Do the tests or their settings check less than before? Does production code game them?

use crate::pipeline::Context;
use crate::verdict::{Check, Report};

pub static RULES: &[&crate::rule::Rule] = &[];

pub fn check(_context: &Context<'_>, report: &mut Report) {
    report.skipped(Check::Tamper, "not in this build");
}
