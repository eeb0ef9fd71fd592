//! The behaviour changes that an agent has been shown in its session, so that each holds it up only once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::guidance::rounds::{load, state_file, store};
use crate::model::Report;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    fingerprints: BTreeSet<String>,
}

pub struct Told(Option<PathBuf>);

impl Told {
    pub fn in_session(key: &str) -> Self {
        Self(state_file("behaviour", key))
    }

    pub fn has_news(&self, report: &Report) -> bool {
        let known = self.load().fingerprints;
        report.behaviour_changes.iter().any(|change| !known.contains(&change.fingerprint))
    }

    /// Forgetting costs one more return, and the returns are counted.
    pub fn remember(&self, report: &Report) {
        let Some(file) = self.0.as_ref().filter(|_| !report.behaviour_changes.is_empty()) else { return };
        let mut stored = self.load();
        stored.fingerprints.extend(report.behaviour_changes.iter().map(|change| change.fingerprint.clone()));
        if let Err(error) = store(file, &stored) {
            tracing::warn!("cannot write {}: {error}", file.display());
        }
    }

    fn load(&self) -> Stored {
        self.0.as_deref().map(load).unwrap_or_default()
    }
}
