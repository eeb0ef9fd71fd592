//! The part of a report that helps with the next attempt: impact, context and rounds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GuidanceSection {}

impl GuidanceSection {
    /// Plain lines for the text and Markdown reports.
    pub fn summary(&self) -> Vec<String> {
        Vec::new()
    }
}
