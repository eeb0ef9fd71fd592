//! The policy's named commands: build, type check, lint, format.

use crate::pipeline::Context;
use crate::verdict::Report;

pub fn check(_context: &Context<'_>, _report: &mut Report) {}
