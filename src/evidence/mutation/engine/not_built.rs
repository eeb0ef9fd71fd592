//! Asks the compiler which mutants lie in code that this platform or these features leave out.
//!
//! Whatever it does not answer for counts as built, so a failure here never raises the score.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Lab, cargo, probe};
use crate::change::path::{ancestors, extension, file_name, folder, join};
use crate::error::Result;
use crate::evidence::mutation::mutant::Mutant;
use crate::evidence::runner;
use crate::evidence::sandbox::{Finished, Job};
use crate::model::Check;
use crate::model::mutation::{Fate, Operator};

const MANIFEST: &str = "Cargo.toml";
/// The options of `go test` that set build tags. `go list` refuses most of the others.
const GO_TAG_OPTIONS: &[&str] = &["tags", "race", "msan", "asan"];

/// The mutants of files that a build constraint or a name such as `a_windows.go` leaves out.
pub fn in_go(lab: &Lab<'_, '_>) -> Result<Vec<usize>> {
    let job = lab.project.job(Check::Mutation, &["go", "test"]);
    let command = [&job.words[..], &lab.project.args].concat();
    // A script may give `go test` tags that cannot be seen from here.
    let Some(go) = command.windows(2).position(|pair| file_name(&pair[0]) == "go" && pair[1] == "test") else {
        return Ok(Vec::new());
    };
    let packages: BTreeSet<String> =
        lab.mutants.iter().map(|it| format!("./{}", lab.project.local(folder(&it.file.path)))).collect();
    let job = Job { words: command[..=go].to_vec(), label: "list the files that are not built".to_owned(), ..job }
        .args(["list", "-e", "-find", "-f", r#"{{range .IgnoredGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}"#])
        .args(go_tag_options(&command[go..]))
        .args(packages);
    let listed = lab.workspace.run(&runner::go::with_cache(job, &lab.workspace, lab.project))?.stdout;
    let ignored: BTreeSet<String> =
        listed.lines().filter_map(|path| lab.workspace.relative(&lab.project.root, path)).collect();
    Ok((0..lab.mutants.len()).filter(|&index| ignored.contains(&lab.mutants[index].file.path)).collect())
}

fn go_tag_options(words: &[String]) -> Vec<&String> {
    let option = |word: &str| Some(word.strip_prefix('-')?.trim_start_matches('-').to_owned());
    let sets_tags =
        |word: &str| option(word).is_some_and(|it| GO_TAG_OPTIONS.contains(&it.split('=').next().unwrap_or(&it)));
    let takes_next_word = |word: &str| option(word).is_some_and(|it| it == "tags");
    words.windows(2).filter(|pair| sets_tags(&pair[1]) || takes_next_word(&pair[0])).map(|pair| &pair[1]).collect()
}

/// The mutants that a `cfg` leaves out, wherever it stands: those whose probes a successful build holds.
pub fn in_rust(lab: &Lab<'_, '_>) -> Result<Vec<usize>> {
    let mut suspects = rust_suspects(lab);
    // A crate that fails hides the crates that depend on it, so the build is repeated without the probes that fired.
    while !suspects.is_empty() && !lab.engine.budget.time_left().is_zero() {
        let files = probed_files(lab, &suspects);
        files.iter().try_for_each(|(path, (_, probed))| lab.workspace.write(path, &probed.text))?;
        let job = Job { label: "find the code that is not built".to_owned(), ..cargo::job(lab) };
        let finished = lab.workspace.run(&job.args(["--no-run", "--message-format=json"]).args(&lab.project.args))?;
        let builds = finished.succeeded() && lab.builds()?;
        files.iter().try_for_each(|(path, (original, _))| lab.workspace.write(path, original))?;

        let errors = cargo::errors(lab, &finished);
        let mut silent = Vec::new();
        for (path, (_, probed)) in &files {
            for (index, probe) in &probed.probes {
                let has_fired = errors.iter().any(|it| it.path == *path && probe.contains(&it.span.start));
                silent.extend((!has_fired).then_some(*index));
            }
        }
        if builds {
            // A package that the test command passes over is untested, whatever the platform.
            let built = built_packages(lab, &finished);
            silent.retain(|&index| package_of(lab, &lab.mutants[index]).is_some_and(|it| built.contains(it)));
            return Ok(silent);
        }
        if silent.len() == suspects.len() {
            break;
        }
        suspects = silent;
    }
    Ok(Vec::new())
}

/// The mutants that nothing has shown to be compiled, in packages that compile some code only on a condition.
fn rust_suspects(lab: &Lab<'_, '_>) -> Vec<usize> {
    let may_be_left_out = |mutant: &Mutant, fate| match fate {
        Fate::Unreached | Fate::Untried => true,
        // Its switch is around the whole struct, and so is reached even if the field is left out.
        Fate::Survived => mutant.operator == Operator::StructField && mutant.original().contains("cfg"),
        _ => false,
    };
    let mut suspects: Vec<usize> = (0..lab.mutants.len())
        .filter(|&index| may_be_left_out(&lab.mutants[index], lab.tested.outcomes[index].fate))
        .collect();
    let mut packages: BTreeSet<&str> = suspects.iter().filter_map(|&it| package_of(lab, &lab.mutants[it])).collect();
    packages.retain(|package| has_conditional_code(lab, package));
    suspects.retain(|&index| package_of(lab, &lab.mutants[index]).is_some_and(|it| packages.contains(it)));
    suspects
}

fn package_of<'m>(lab: &Lab<'_, '_>, mutant: &'m Mutant) -> Option<&'m str> {
    ancestors(&mutant.file.path).find(|folder| lab.layout.has(&join(folder, MANIFEST)))
}

/// Nearly every package has `cfg(test)`, which leaves nothing out of a build of its tests.
fn has_conditional_code(lab: &Lab<'_, '_>, package: &str) -> bool {
    let mut sources = lab.layout.paths_in(package).filter(|path| extension(path) == "rs");
    lab.layout.text(&join(package, MANIFEST)).is_some_and(|text| text.contains("required-features"))
        || sources.any(|path| lab.layout.text(path).is_some_and(|text| text.replace("cfg(test)", "").contains("cfg")))
}

/// By path: the original text, and the text with probes.
fn probed_files<'m>(lab: &Lab<'m, '_>, chosen: &[usize]) -> BTreeMap<&'m str, (&'m str, probe::ProbedFile)> {
    let mutants = lab.mutants;
    let mut by_path: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    chosen.iter().for_each(|&index| by_path.entry(&mutants[index].file.path).or_default().push(index));
    let probed = |(path, indices): (&'m str, Vec<usize>)| {
        let file = &mutants[indices[0]].file;
        (path, (&*file.text, probe::plant(file, mutants, &indices)))
    };
    by_path.into_iter().map(probed).collect()
}

/// The folders of the packages of which cargo compiled something.
fn built_packages(lab: &Lab<'_, '_>, finished: &Finished) -> BTreeSet<String> {
    let package = |message: Value| {
        let manifest = lab.workspace.relative(&lab.project.root, message["manifest_path"].as_str()?)?;
        Some(folder(&manifest).to_owned())
    };
    cargo::messages(finished).filter(|it| it["reason"] == "compiler-artifact").filter_map(package).collect()
}
