//! The part of a report that tells what was run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunSection {}

impl RunSection {
    /// Plain lines for the text and Markdown reports.
    pub fn summary(&self) -> Vec<String> {
        Vec::new()
    }
}
