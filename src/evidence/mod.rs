//! The only code that executes a pull request.

pub mod builds;
pub mod cache;
mod commands;
pub mod diagnosis;
pub mod files;
mod head;
mod hidden;
mod holdout;
mod host;
mod installed;
pub mod layout;
mod mirrors;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has the driver"))]
pub mod mutation;
pub mod plan;
pub mod project;
mod proof;
mod replay;
pub mod results;
pub mod runner;
pub mod sandbox;
mod scratch;
pub mod session;
mod silenced;
mod splice;
pub mod suite;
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
    proof::check(&session, report);
    if context.wants(Check::Mutation) {
        mutation::check(&session, report);
    }
    session.finish(report);
}

/// An error as the reason why a check is undecided.
pub fn explain(error: &crate::error::Error) -> String {
    format!("{}. {}", error.cause, error.remedy).trim_end().to_owned()
}
