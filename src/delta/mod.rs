//! Finding SQL in its hosts, the MERGE parser and table lineage.

pub mod dialect;
pub mod document;
pub mod flow;
#[cfg(test)]
mod fuzz;
mod hosts;
pub mod lineage;
pub mod merge;
pub mod problem;
pub mod project;
mod sql;
pub mod text;

pub use hosts::{is_host, may_matter};
pub use project::detect_dialect;

/// How deeply brackets, calls and blocks may nest, in SQL and in the code around it.
pub const MAX_DEPTH: usize = 100;
pub const MAX_STATEMENT_TOKENS: usize = 200_000;
/// How many tables one statement may read.
pub const MAX_READS: usize = 500;
/// The most source code, in one file or cell, that is searched for SQL.
pub const MAX_CODE_BYTES: usize = 2 << 20;
