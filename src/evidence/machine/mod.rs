//! What this machine lends to a run, and what it keeps between runs.

pub mod builds;
pub mod cache;
pub mod gradle;
pub mod host;
pub mod mirrors;
pub mod own_builds;
pub mod prebuilt;
pub mod rustup;
pub mod toolchain;
