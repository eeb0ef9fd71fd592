//! The part of a report that lists mutants.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct MutationSection {}

impl MutationSection {
    /// Plain lines for the text and Markdown reports.
    pub fn summary(&self) -> Vec<String> {
        Vec::new()
    }
}
