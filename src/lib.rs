//! A pre-merge gate that asks one question about a pull request: was this green earned?
//!
//! The stable interfaces are the command line and its JSON report. This library exists for the
//! binary, and exposes only its entry point.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used))]

#[cfg(feature = "app")]
mod app;
mod change;
mod checks;
mod cli;
mod compare;
mod config;
mod delta;
mod error;
mod evidence;
mod facts;
#[cfg(test)]
mod fuzz;
#[cfg(feature = "github")]
mod github;
mod guidance;
mod judge;
mod model;
mod pipeline;
mod progress;
mod report;
mod request;
#[cfg(test)]
mod schemas;
mod xml;
mod yaml;

pub use cli::main;
