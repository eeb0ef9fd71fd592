//! Talking to GitHub: publishing, comment commands and waiting. Shared by the Action and the App.
//!
//! The pull request holds all the state. The gate's one comment carries the latest [`record::Record`], and each
//! of its answers carries what that command did. So any run can rebuild the verdict from the comments, and a
//! write that failed is retried by reading again.

mod abridge;
pub mod action;
mod agents;
pub mod answer;
mod authority;
pub mod client;
mod command;
mod consent;
mod hidden;
pub mod ledger;
pub mod locate;
pub mod model;
mod posted;
pub mod record;
pub mod settings;
pub mod thread;
pub mod wait;

use crate::error::{Explain, Result};

/// The runtime for a command that is otherwise synchronous.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().explain("start a thread", "Raise the limit on processes.")
}
