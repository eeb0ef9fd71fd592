//! Finding SQL in its hosts, the MERGE parser, one model of a write, and lineage.

pub mod dbt;
pub mod dialect;
pub mod document;
mod feed;
pub mod flow;
pub mod guard;
mod hosts;
pub mod lineage;
pub mod merge;
pub mod problem;
pub mod project;
pub mod shape;
pub mod sql;
pub mod text;
pub mod write;

pub use hosts::outline::Outline;
pub use hosts::{is_host, may_matter, merge_in_other_file};
pub use project::detect_dialect;

/// How deeply SQL may nest, so that even an unoptimised build fits a 2 MiB stack. Host code gets twice as much.
pub const MAX_DEPTH: usize = 64;
pub const MAX_STATEMENT_TOKENS: usize = 200_000;
/// How many tables one statement may read.
pub const MAX_READS: usize = 500;
/// The most source code, in one file or cell, that is searched for SQL.
pub const MAX_CODE_BYTES: usize = 2 << 20;
