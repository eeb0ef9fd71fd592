//! Python and JavaScript: how the driver starts their runners.

use super::Lab;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::mutation::driver::{Afresh, CommandTests, ForkingTests, Tests};
use crate::evidence::mutation::switch::Weave;
use crate::evidence::runner::javascript::options::split_files;
use crate::evidence::runner::javascript::{Hook, JavaScript};
use crate::evidence::runner::{self, Order, Selection, python};
use crate::evidence::sandbox::Job;
use crate::model::Check;

const SWITCH: &str = include_str!("../runtime/patchgate_switch.py");
const FORKS: &str = include_str!("../runtime/patchgate_forks.py");

pub fn test(lab: &mut Lab<'_, '_>, chosen: &[usize]) -> Result<()> {
    let weave = lab.weave(chosen)?;
    let (job, tests) = match runner::of(lab.project.runner).as_javascript() {
        Some(runner) => javascript(lab, runner)?,
        None if lab.project.runner == RunnerKind::Pytest => pytest(lab, &weave)?,
        None => unittest(lab, &weave)?,
    };
    if lab.builds()? {
        let results = lab.drive(job, tests, &weave, chosen)?;
        lab.accept(&weave, results);
    }
    lab.unweave(&weave)
}

fn pytest(lab: &Lab<'_, '_>, weave: &Weave) -> Result<(Job, Tests)> {
    let Lab { workspace, project, .. } = lab;
    workspace.give("patchgate_switch.py", SWITCH)?;
    workspace.give("patchgate_forks.py", FORKS)?;
    workspace.give("patchgate_mutants.py", include_str!("../runtime/patchgate_mutants.py"))?;
    let job = project.job(Check::Mutation, &["python3", "-m", "pytest"]).args(&project.args);
    let job = job.args([
        "-p",
        "patchgate_mutants",
        "--assert=plain",
        "--tb=no",
        "--continue-on-collection-errors",
        "--maxfail=0",
    ]);
    let path = python::import_path(workspace, project, "");
    let tests = forking(lab, &job, weave, Afresh::ByFork);
    Ok((job.env("PYTHONPATH", path).env("PYTHONHASHSEED", "0"), tests))
}

fn unittest(lab: &Lab<'_, '_>, weave: &Weave) -> Result<(Job, Tests)> {
    let Lab { workspace, project, .. } = lab;
    workspace.give("patchgate_switch.py", SWITCH)?;
    workspace.give("unittest/patchgate_switch.py", SWITCH)?;
    workspace.give("unittest/patchgate_forks.py", FORKS)?;
    workspace
        .give("unittest/patchgate_unittest_mutants.py", include_str!("../runtime/patchgate_unittest_mutants.py"))?;
    let job = python::unittest::job(workspace, project, &Order::new(Check::Mutation, Selection::All))?;
    let tests = forking(lab, &job, weave, Afresh::ByCommand);
    Ok((job, tests))
}

fn forking(lab: &Lab<'_, '_>, job: &Job, weave: &Weave, afresh: Afresh) -> Tests {
    let mutated = weave.files.iter().map(|file| lab.workspace.inside(&file.source.path).into()).collect();
    Tests::Forks(ForkingTests { command: job.words.clone(), mutated, afresh })
}

fn javascript(lab: &Lab<'_, '_>, runner: &JavaScript) -> Result<(Job, Tests)> {
    let Lab { workspace, project, .. } = lab;
    let hook = workspace.give("current_test.cjs", include_str!("../runtime/current_test.cjs"))?;
    let (options, files) = split_files(&project.args);
    let job = (runner.steady)(workspace, project, project.job(Check::Mutation, runner.usual));
    let mut job = job.args(runner.trials.options.iter().copied()).args(options);
    let mut survey = job.clone();
    match runner.trials.hook {
        Hook::Needless => {}
        Hook::Option(option) => survey = survey.args([format!("{option}={hook}")]),
        Hook::Everywhere => {
            let own = job.env.get("NODE_OPTIONS").map(String::as_str).or(workspace.variable("NODE_OPTIONS"));
            let options = format!("{} --require {hook:?}", own.unwrap_or_default());
            job = job.env("NODE_OPTIONS", options);
        }
    }
    let bailing = job.clone().args(runner.trials.bail);
    let mut some = bailing.clone().args(runner.by_path).words;
    // A file that Node starts directly runs its own tests, and saves a process.
    some.retain(|word| word != "--test");
    let tests = CommandTests {
        resident: resident(lab, &job, &files)?,
        survey: survey.args(&files).words,
        all: bailing.args(files).words,
        some,
        one_by_one: runner.trials.takes_single_files,
        likeliest: lab.changed_tests().iter().map(|path| workspace.inside(path)).collect(),
        name_option: runner
            .by_name
            .or((runner.kind == RunnerKind::Node).then_some("--test-name-pattern"))
            .map(str::to_owned),
    };
    Ok((job, Tests::Commands(tests)))
}

/// The words that start a runner which stays loaded, if there is one.
fn resident(lab: &Lab<'_, '_>, job: &Job, files: &[String]) -> Result<Vec<String>> {
    let script = lab.workspace.give("resident.cjs", include_str!("../runtime/resident.cjs"))?;
    Ok(match lab.project.runner {
        RunnerKind::Mocha => {
            let script = lab.workspace.give("resident_mocha.cjs", include_str!("../runtime/resident_mocha.cjs"))?;
            job.clone().args([format!("--require={script}")]).args(files).words
        }
        RunnerKind::Jest | RunnerKind::Vitest if lab.project.command.is_empty() => {
            [vec!["node".to_owned(), script], job.words.clone()].concat()
        }
        _ => Vec::new(),
    })
}
