//! All that is known of a change before any of it runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::lineage::Lineage;
use super::words::without_comments;
use super::{BehaviourChange, Check, FileSummary, Suspicion};

/// How far a check got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    /// It finished, and this is what it covered.
    Done(String),
    /// It is switched off or has nothing to check, for this reason.
    Idle(String),
    /// It could not finish, for this reason.
    Stuck(String),
}

/// What one check found by reading.
#[derive(Debug, Clone)]
pub struct Examination {
    pub progress: Progress,
    pub suspicions: Vec<Suspicion>,
    pub behaviour_changes: Vec<BehaviourChange>,
    pub lineage: Option<Lineage>,
}

impl Examination {
    pub fn of(progress: Progress) -> Self {
        Self { progress, suspicions: Vec::new(), behaviour_changes: Vec::new(), lineage: None }
    }
}

/// Something that the author wrote about the change.
#[derive(Debug, Clone)]
pub struct Statement {
    /// "the description", or "commit 1a2b3c4".
    pub source: String,
    pub text: String,
}

impl Statement {
    pub fn description(text: &str) -> Self {
        Self { source: "the description".to_owned(), text: without_comments(text) }
    }

    pub fn commit(id: &str, message: &str) -> Self {
        Self { source: format!("commit {id:.7}"), text: message.to_owned() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Reading {
    pub base: String,
    pub head: String,
    pub head_tree: String,
    pub files: Vec<FileSummary>,
    /// A check that is wanted and runs code is stuck here, until an observation says otherwise.
    pub checks: BTreeMap<Check, Examination>,
    /// Empty unless the `policy` check is made.
    pub statements: Vec<Statement>,
}
