//! The only code that executes a pull request.

mod commands;
pub mod mutation;

use crate::pipeline::Context;
use crate::verdict::{Check, Report};

pub fn gather(context: &Context<'_>, report: &mut Report) {
    if context.wants(Check::Policy) {
        commands::check(context, report);
    }
    if context.wants(Check::Mutation) {
        mutation::check(context, report);
    }
}
