//! Would the tests notice if the changed lines were wrong? Did edited tests lose power?

use super::session::Session;
use crate::verdict::{Check, Report};

pub static RULES: &[&crate::rule::Rule] = &[];

pub fn check(_session: &Session<'_>, report: &mut Report) {
    report.skipped(Check::Mutation, "not in this build");
}
