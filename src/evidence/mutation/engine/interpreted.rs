//! Python and JavaScript: how the driver starts their runners.

use super::Lab;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::mutation::driver::{NodeTests, Tests};
use crate::evidence::mutation::switch::Weave;
use crate::evidence::runner::{self, javascript};
use crate::evidence::sandbox::Job;
use crate::model::Check;

pub fn test(lab: &mut Lab<'_, '_>, chosen: &[usize]) -> Result<()> {
    let weave = lab.weave(chosen)?;
    let (job, tests) = if lab.project.runner == RunnerKind::Pytest { pytest(lab, &weave)? } else { node(lab)? };
    if lab.builds()? {
        let results = lab.drive(job, tests, &weave, chosen)?;
        lab.accept(&weave, results);
    }
    lab.unweave(&weave)
}

fn pytest(lab: &Lab<'_, '_>, weave: &Weave) -> Result<(Job, Tests)> {
    let Lab { workspace, project, .. } = lab;
    workspace.give("patchgate_switch.py", include_str!("../runtime/patchgate_switch.py"))?;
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
    let path = format!("{}:{}", workspace.exchange_inside(""), runner::pytest::import_path(workspace, project));
    let mutated = weave.files.iter().map(|file| workspace.inside(&file.source.path).into()).collect();
    let tests = Tests::Pytest { command: job.words.clone(), mutated };
    Ok((job.env("PYTHONPATH", path).env("PYTHONHASHSEED", "0"), tests))
}

fn node(lab: &Lab<'_, '_>) -> Result<(Job, Tests)> {
    let Lab { workspace, project, .. } = lab;
    let hook = workspace.give("current_test.cjs", include_str!("../runtime/current_test.cjs"))?;
    let (always, bail, name_option) = match project.runner {
        RunnerKind::Jest => ("--ci --coverage=false --watchAll=false --runInBand", "--bail=1", "--testNamePattern"),
        RunnerKind::Vitest => ("run --coverage.enabled=false", "--bail=1", "--testNamePattern"),
        RunnerKind::Mocha => ("--exit --no-parallel", "--bail", "--grep"),
        _ => ("", "", "--test-name-pattern"),
    };
    let (options, files) = javascript::split_files(&project.args);
    let job =
        project.job(Check::Mutation, &javascript::usual(project.runner)).args(always.split_whitespace()).args(options);
    let bailing = job.clone().args(bail.split_whitespace());
    let needs_hook = matches!(project.runner, RunnerKind::Node | RunnerKind::Mocha);
    let mut some = bailing.clone().args((project.runner == RunnerKind::Jest).then_some("--runTestsByPath")).words;
    // A file that Node starts directly runs its own tests, and saves a process.
    some.retain(|word| word != "--test");
    let script = workspace.give("resident.cjs", include_str!("../runtime/resident.cjs"))?;
    let resident = match project.runner {
        RunnerKind::Mocha => {
            let script = workspace.give("resident_mocha.cjs", include_str!("../runtime/resident_mocha.cjs"))?;
            job.clone().args([format!("--require={script}")]).args(&files).words
        }
        RunnerKind::Jest | RunnerKind::Vitest if project.command.is_empty() => {
            [vec!["node".to_owned(), script], job.words.clone()].concat()
        }
        _ => Vec::new(),
    };
    let tests = NodeTests {
        resident,
        survey: job.clone().args(needs_hook.then(|| format!("--require={hook}"))).args(&files).words,
        all: bailing.args(files).words,
        some,
        one_by_one: project.runner == RunnerKind::Node,
        name_option: name_option.to_owned(),
    };
    Ok((job, Tests::Node(tests)))
}
