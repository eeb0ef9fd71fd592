//! What a front end asks of the pipeline.

pub mod mutation;
pub mod run;
pub mod task;

use crate::change::Source;
use crate::model::Check;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub source: Source,
    /// Execute nothing from the pull request.
    pub no_run: bool,
    /// When not empty, the only checks to make.
    pub only: Vec<Check>,
    pub skip: Vec<Check>,
    pub run: run::RunOptions,
    pub mutation: mutation::MutationOptions,
    pub task: task::TaskOptions,
}
