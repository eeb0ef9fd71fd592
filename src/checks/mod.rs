//! The checks that only read: pure functions from what was read to findings.

pub mod delta;
pub mod policy;
pub mod tamper;
