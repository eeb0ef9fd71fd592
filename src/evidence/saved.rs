//! Observations that one job makes and another judges. The first has run the pull request, so the second takes the
//! file for no more than any test's report: it reads the change itself.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::trees::files;
use crate::checks::Context;
use crate::model::Check;
use crate::model::observation::{MutationEvidence, Observations, PerProject};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Only the version that wrote it reads it.
#[derive(Serialize, Deserialize)]
struct Saved {
    version: String,
    head_tree: String,
    observations: Observations,
}

#[cfg(feature = "github")]
pub fn write(context: &Context<'_>, observations: Observations) -> serde_json::Result<String> {
    let head_tree = context.change.ends.new_tree.to_string();
    serde_json::to_string(&Saved { version: VERSION.to_owned(), head_tree, observations })
}

/// Without usable observations, the checks that run code are undecided.
pub fn read(context: &Context<'_>, file: &Path) -> Observations {
    let bytes = file.parent().zip(file.file_name()).and_then(|(folder, name)| files::read_bytes(folder, name));
    let why = match bytes.map(|bytes| serde_json::from_slice::<Saved>(&bytes)) {
        None => "left no results. See its log",
        Some(Ok(saved)) if saved.head_tree != context.change.ends.new_tree.to_string() => {
            "tested another commit. Run it again"
        }
        Some(Ok(saved)) if saved.version == VERSION => return saved.observations,
        Some(_) => "left results that this version cannot read. Use the same version of patchgate in both jobs",
    };
    let why = format!("the job that runs the tests {why}.");
    let has_commands = context.wants(Check::Policy) && !context.policy.repository.commands.is_empty();
    let has_hidden_tests = context.wants(Check::Holdout) && context.policy.holdout.required;
    let obstacle = Some(why.clone());
    Observations {
        commands: Vec::from_iter(has_commands.then(|| Err(why.clone()))),
        tests: context.wants(Check::Tests).then(|| PerProject::stuck(why.clone())),
        replay: context.wants(Check::Replay).then(|| PerProject::stuck(why.clone())),
        holdout: has_hidden_tests.then(|| Err(crate::model::Progress::Stuck(why.clone()))),
        mutation: context.wants(Check::Mutation).then(|| MutationEvidence { obstacle, ..MutationEvidence::default() }),
        ..Observations::default()
    }
}
