//! The only code that executes a pull request.

pub mod builds;
pub mod cache;
mod commands;
pub mod diagnosis;
pub mod files;
mod host;
mod installed;
pub mod layout;
pub mod mutation;
pub mod project;
pub mod results;
pub mod runner;
pub mod sandbox;
mod scratch;
pub mod session;
mod toolchain;
pub mod workspace;

use crate::pipeline::Context;
use crate::verdict::{Check, Report};
use session::Session;

pub fn gather(context: &Context<'_>, report: &mut Report) {
    let session = Session::new(context);
    if context.wants(Check::Policy) {
        commands::check(&session, report);
    }
    if context.wants(Check::Mutation) {
        mutation::check(&session, report);
    }
    session.finish(report);
}

/// An error as the reason why a check is undecided.
pub fn explain(error: &crate::error::Error) -> String {
    format!("{}. {}", error.cause, error.remedy)
}
