//! Temporary trees: which files they hold, and running commands in them.

pub mod checkout;
pub mod effects;
pub mod files;
pub mod installed;
pub mod layout;
pub mod scratch;
pub mod splice;
pub mod workspace;
