//! Rust: one build, whose test binaries cargo hands to the driver in place of running them.

use std::ops::Range;

use serde_json::{Value, json};

use super::Lab;
use super::compiled::{self, Complaint};
use crate::change::path::join;
use crate::error::Result;
use crate::evidence::mutation::driver::trace::Trace;
use crate::evidence::mutation::driver::{Harness, Tests};
use crate::evidence::mutation::mutant::{Mutant, Outcome, Switch};
use crate::evidence::mutation::switch::Weave;
use crate::evidence::plan::project::Project;
use crate::evidence::runner;
use crate::evidence::sandbox::{Finished, Job};
use crate::model::Check;
use crate::model::mutation::Fate;

const BUILD_TRACE: &str = "build-trace";
const TARGET_OPTIONS: &[&str] =
    &["--lib", "--bin", "--bins", "--test", "--tests", "--example", "--examples", "--benches", "--all-targets"];
/// An operator that its operands do not have, and arithmetic that the compiler can see through.
const OPERATOR_ERRORS: &[&str] =
    &["E0277", "E0368", "E0369", "E0600", "arithmetic_overflow", "unconditional_panic", "overflowing_literals"];

/// With no warm build to match, the settings are free to be the fastest that still give backtraces.
pub fn for_one_build(project: &Project) -> Project {
    let mut project = project.clone();
    project.env.push(("CARGO_PROFILE_DEV_DEBUG".to_owned(), "line-tables-only".to_owned()));
    project
}

/// The project's test command, with the same settings for every build so that each reuses the last.
pub fn job(lab: &Lab<'_, '_>) -> Job {
    let target = lab.workspace.inside(&join(&lab.project.root, "target"));
    let job = runner::cargo::quiet(lab.project.job(Check::Mutation, &["cargo", "test"]), &target);
    if lab.is_cold { job.env("CARGO_INCREMENTAL", "0") } else { job }
}

pub fn test(lab: &mut Lab<'_, '_>, chosen: Vec<usize>) -> Result<()> {
    let job = job(lab);
    let chooses_targets =
        lab.project.args.iter().any(|it| TARGET_OPTIONS.contains(&it.split('=').next().unwrap_or(it)));
    let targets: &[&str] = if chooses_targets { &[] } else { &["--tests"] };
    let build = |lab: &Lab<'_, '_>, _: &Weave| record(lab, &job, "build with switches", targets, "binaries");
    let Some(weave) = compiled::settle(lab, chosen.clone(), build, is_genuine)? else { return Ok(()) };

    // A procedural macro or a build script has done its work before any switch can be turned.
    let while_building = Trace::parse(&lab.workspace.take(BUILD_TRACE).unwrap_or_default()).start.reached;
    let is_late_enough = |index: &usize| {
        weave.numbered.iter().position(|it| it == index).is_some_and(|at| !while_building.contains(&(at + 1)))
    };
    let mut wanted: Vec<usize> = chosen.into_iter().filter(is_late_enough).collect();
    let binaries = |lab: &Lab<'_, '_>, folder, harness| Tests::Binaries {
        folder: lab.workspace.exchange_inside(folder).into(),
        harness,
    };
    let Some(results) = lab.drive(job.clone(), binaries(lab, "binaries", Harness::Libtest), &weave, &wanted)? else {
        return lab.unweave(&weave);
    };
    let has_only_failures = results.passing == 0 && results.failing > 0;
    lab.accept(&weave, Some(super::Results { passing: usize::from(!has_only_failures), ..results }));

    // Doctests take long to compile, so they wait until a mutant needs them.
    wanted.retain(|&index| lab.tested.outcomes[index].fate.is_undetected());
    if !wanted.is_empty() && !chooses_targets {
        let earlier = lab.tested.outcomes.clone();
        wanted.iter().for_each(|&index| lab.tested.outcomes[index] = Outcome::default());
        if !lab.engine.budget.time_left().is_zero() {
            record(lab, &job, "build the doctests", &["--doc"], "doctests")?;
            let results = lab.drive(job, binaries(lab, "doctests", Harness::Doctest), &weave, &wanted)?;
            lab.accept(&weave, results.map(|results| super::Results { passing: 1, ..results }));
        }
        for index in wanted {
            let outcome = &mut lab.tested.outcomes[index];
            if outcome.fate.is_undetected() && earlier[index].fate == Fate::Survived {
                *outcome = Outcome {
                    reaching_tests: outcome.reaching_tests + earlier[index].reaching_tests,
                    ..earlier[index].clone()
                };
            }
        }
    }
    lab.unweave(&weave)
}

/// Builds `targets`, and keeps their binaries in `folder`. Gives the errors if that fails.
fn record(lab: &Lab<'_, '_>, job: &Job, label: &str, targets: &[&str], folder: &str) -> Result<Option<Vec<Complaint>>> {
    if !lab.builds()? {
        return Ok(Some(Vec::new()));
    }
    let (job, recorder) = lab.with_driver(Job { label: label.to_owned(), ..job.clone() }, "record", folder)?;
    let runner = format!("target.'cfg(all())'.runner={}", json!(recorder));
    let job =
        job.args(["--message-format=json", "--config", &runner]).args(targets.iter().copied()).args(&lab.project.args);
    lab.workspace.take(BUILD_TRACE);
    let finished = lab.workspace.run(&job.env("PATCHGATE_TRACE", lab.workspace.exchange_inside(BUILD_TRACE)))?;
    // A runner of the project's own outranks ours, and has then run the tests in its own way.
    let was_bypassed = finished.stdout.contains("\ntest result: ");
    Ok((was_bypassed || !finished.succeeded()).then(|| errors(lab, &finished)))
}

/// What cargo printed for `--message-format=json`.
pub fn messages(finished: &Finished) -> impl Iterator<Item = Value> {
    finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok())
}

pub fn errors(lab: &Lab<'_, '_>, finished: &Finished) -> Vec<Complaint> {
    let errors =
        messages(finished).filter(|it| it["reason"] == "compiler-message" && it["message"]["level"] == "error");
    errors.flat_map(|it| complaints(lab, &it["message"])).collect()
}

fn complaints(lab: &Lab<'_, '_>, message: &Value) -> Vec<Complaint> {
    let code = message["code"]["code"].as_str().unwrap_or_default();
    let is_about_arms = message["message"].as_str().is_some_and(|text| text.contains("`match` arms"));
    let complaint = |mut span: &Value| {
        while span["expansion"]["span"].is_object() {
            span = &span["expansion"]["span"];
        }
        Some(Complaint {
            path: lab.workspace.relative(&lab.project.root, span["file_name"].as_str()?)?,
            span: span["byte_start"].as_u64()? as usize..span["byte_end"].as_u64()? as usize,
            kind: if is_about_arms { String::new() } else { code.to_owned() },
        })
    };
    let spans = message["spans"].as_array().into_iter().flatten();
    spans.filter(|span| span["is_primary"] == true).filter_map(complaint).collect()
}

fn is_genuine(complaint: &Complaint, mutant: &Mutant, arm: &Range<usize>) -> bool {
    match (&mutant.switch, complaint.kind.as_str()) {
        // An early `return` is typed exactly as the body would be.
        (Switch::Return(_), kind) => kind.starts_with('E'),
        // A mismatch of the whole arm may only be with the original's type.
        (_, "E0308") => complaint.span != *arm,
        (_, kind) => OPERATOR_ERRORS.contains(&kind),
    }
}
