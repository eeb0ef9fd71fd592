//! From a request to a report: the one path behind every front end.

use crate::change::Change;
use crate::checks::{self, Context};
use crate::compare::Comparison;
use crate::error::Result;
use crate::model::observation::Observations;
use crate::model::{Check, Reading, Report};
use crate::request::Request;
use crate::{evidence, guidance, judge};

pub fn check(request: &Request) -> Result<Report> {
    check_in_stages(request, &mut |_| {})
}

/// If code is going to run, `on_reading` first gets the verdict from reading alone, marked as not final.
pub fn check_in_stages(request: &Request, on_reading: &mut dyn FnMut(&Report)) -> Result<Report> {
    let (change, policy) = Change::open(&request.source)?;
    let policy = checks::with_readable_forms(policy)?;
    let comparison = Comparison::new(&change, &policy);
    let context = Context { request, change: &change, policy: &policy, comparison: &comparison };

    let (reading, nothing) = (checks::read(&context), Observations::default());
    if context.excess().is_some() {
        return Ok(judge::judge(&reading, &nothing, &policy));
    }
    if let Some(file) = request.run.observed.as_ref().filter(|_| !request.no_run) {
        return Ok(report(&context, &reading, &evidence::saved::read(&context, file), true));
    }
    if Check::ALL.into_iter().any(|check| check.runs_code() && context.wants(check)) {
        on_reading(&report(&context, &reading, &nothing, false));
    }
    let observations = if request.no_run { nothing } else { evidence::gather(&context) };
    Ok(report(&context, &reading, &observations, true))
}

/// Runs the change and judges nothing. Gives the text for `RunOptions::observed`.
#[cfg(feature = "github")]
pub fn observe(request: &Request) -> Result<String> {
    use crate::error::Explain;
    let (change, policy) = Change::open(&request.source)?;
    let policy = checks::with_readable_forms(policy)?;
    let comparison = Comparison::new(&change, &policy);
    let context = Context { request, change: &change, policy: &policy, comparison: &comparison };
    let may_run = !request.no_run && context.excess().is_none();
    let observations = if may_run { evidence::gather(&context) } else { Observations::default() };
    evidence::saved::write(&context, observations).explain("save what was observed", "Run the job again.")
}

fn report(context: &Context<'_>, reading: &Reading, observations: &Observations, is_final: bool) -> Report {
    let task = &context.request.task;
    let behaviour_terms = judge::consent::terms(context.policy, task.behaviour.mode);
    let report = Report { is_final, behaviour_terms, ..judge::judge(reading, observations, context.policy) };
    let statements = if report.behaviour_changes.is_empty() { Vec::new() } else { checks::statements::all(context) };
    let report = judge::consent::with_declarations(report, behaviour_terms.mode_for(task.is_by_agent), &statements);
    Report { guidance: guidance::of(context, &report), ..report }
}
