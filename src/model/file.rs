//! A changed file, as the report lists it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Code, and the data that it ships with.
    Production,
    /// Production code and tests in one file.
    Mixed,
    /// Tests, their helpers and their input data.
    Test,
    /// Recorded output that tests compare with.
    Snapshot,
    /// Manifests, and the settings of runners, builds and CI.
    Config,
    /// A lock file or a list of requirements.
    Dependencies,
    Docs,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Added,
    Modified,
    Renamed,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileSummary {
    pub path: String,
    pub role: Role,
    pub status: FileStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    pub added: u32,
    pub removed: u32,
}
