//! What the results of the policy's named commands mean.

use crate::model::observation::{FailedCommand, OnBase};
use crate::model::words::count;
use crate::model::{Certainty, Check, Report, Rule, Suspicion};

pub fn weigh(commands: &[Result<Option<FailedCommand>, String>], report: &mut Report) {
    let tree = report.head_tree.clone();
    report.add(commands.iter().flatten().flatten().map(|failed| suspicion(failed).bound_to(&tree)));
    let Some(reading) = report.result_of(Check::Policy).filter(|it| !it.incomplete && !commands.is_empty()) else {
        return;
    };
    let covered = format!("{}; ran {}", reading.reason, count(commands.len(), "named command"));
    match commands.iter().find_map(|command| command.as_ref().err()) {
        Some(obstacle) => report.undecided(Check::Policy, obstacle),
        None => report.completed(Check::Policy, covered),
    }
}

fn suspicion(FailedCommand { name, script, cause, on_base }: &FailedCommand) -> Suspicion {
    let (what, certainty) = match on_base {
        OnBase::Passes => ("fails, and passes on the base", Certainty::Shown),
        OnBase::LacksThisError => ("has an error that the base does not have", Certainty::Shown),
        OnBase::FailsAlike => ("fails, as it does on the base", Certainty::Doubtful),
    };
    let path = cause.path.clone().unwrap_or_default();
    let suspicion = Rule::CommandFailed.suspicion(path, format!("the `{name}` command {what}"));
    super::runs::placed(suspicion.symbol(name).evidence(&cause.message).certainty(certainty), cause.line, script)
}
