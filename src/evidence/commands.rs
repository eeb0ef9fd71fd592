//! The policy's named commands: build, type check, lint, format.

use super::session::Session;
use crate::verdict::Report;

pub fn check(_session: &Session<'_>, _report: &mut Report) {}
