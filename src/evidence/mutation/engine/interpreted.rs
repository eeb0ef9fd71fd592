//! Python and JavaScript: how the driver starts their runners.

use super::Lab;
use crate::config::run::RunnerKind;
use crate::error::Result;
use crate::evidence::mutation::driver::{NodeTests, Tests};
use crate::evidence::mutation::switch::Weave;
use crate::evidence::sandbox::Job;
use crate::verdict::Check;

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
    let own = job.env.iter().filter(|(name, _)| *name == "PYTHONPATH").map(|(_, value)| value.clone());
    let path: Vec<String> = own.chain([workspace.exchange_inside("")]).collect();
    let mutated = weave.files.iter().map(|file| workspace.inside(&file.source.path).into()).collect();
    let tests = Tests::Pytest { command: job.words.clone(), mutated };
    Ok((job.env("PYTHONPATH", path.join(":")), tests))
}

fn node(lab: &Lab<'_, '_>) -> Result<(Job, Tests)> {
    let Lab { workspace, project, .. } = lab;
    let hook = workspace.give("current_test.cjs", include_str!("../runtime/current_test.cjs"))?;
    let (usual, always, bail, name_option): (&[&str], &[&str], &[&str], _) = match project.runner {
        RunnerKind::Jest => {
            (&["jest"], &["--ci", "--coverage=false", "--runInBand"], &["--bail=1"], "--testNamePattern")
        }
        RunnerKind::Vitest => (&["vitest"], &["--run", "--coverage.enabled=false"], &["--bail=1"], "--testNamePattern"),
        RunnerKind::Mocha => (&["mocha"], &["--exit"], &["--bail"], "--grep"),
        _ => (&["node", "--test"], &[], &[], "--test-name-pattern"),
    };
    let job = project.job(Check::Mutation, usual).args(always.iter().copied());
    let with = |more: &[&str], arguments: &[String]| job.clone().args(more.iter().copied()).args(arguments).words;
    // The project's list of files gives way to the driver's.
    let is_test_file = |it: &String| it.contains('*') || (workspace.has(&crate::change::path::join(&project.root, it)));
    let takes_value = |it: &String| it.starts_with('-') && !it.contains('=');
    let previous = [None].into_iter().chain(project.args.iter().map(Some));
    let options = project
        .args
        .iter()
        .zip(previous)
        .filter(|(it, previous)| !is_test_file(it) || previous.is_some_and(takes_value));
    let options: Vec<String> = options.map(|(it, _)| it.clone()).collect();
    let mut tests = NodeTests {
        survey: with(&[], &project.args),
        all: with(bail, &project.args),
        some: with(bail, &options),
        one_by_one: project.runner == RunnerKind::Node,
        name_option: name_option.to_owned(),
    };
    match project.runner {
        RunnerKind::Jest => tests.some.push("--runTestsByPath".to_owned()),
        RunnerKind::Node | RunnerKind::Mocha => tests.survey = with(&["--require", &hook], &project.args),
        _ => {}
    }
    // A file that is started directly runs its own tests, and saves a process.
    if project.runner == RunnerKind::Node
        && options.len() == options.iter().filter(|it| !is_test_file(it) || it.contains('.')).count()
    {
        tests.some.retain(|word| word != "--test");
    }
    Ok((job, Tests::Node(tests)))
}
