//! The only code that executes a pull request.

mod commands;
mod holdout;
pub mod machine;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has the driver"))]
pub mod mutation;
pub mod plan;
mod proof;
mod replay;
pub mod runner;
pub mod sandbox;
pub mod saved;
pub mod session;
pub mod suite;
pub mod trees;

use crate::checks::Context;
use crate::model::Check;
use crate::model::observation::Observations;
use session::Session;

pub fn gather(context: &Context<'_>) -> Observations {
    let session = Session::new(context);
    let commands = if context.wants(Check::Policy) { commands::gather(&session) } else { Vec::new() };
    let proof = proof::gather(&session);
    let mutation = context.wants(Check::Mutation).then(|| mutation::gather(&session, &proof));
    let (sandbox, log) = session.finish();
    Observations { commands, mutation, sandbox, log, ..proof }
}

/// An error as the reason why a check is undecided.
pub fn explain(error: &crate::error::Error) -> String {
    format!("{}. {}", error.cause, error.remedy).trim_end().to_owned()
}
