//! Go: one build, whose test binaries `go test -exec` hands to the driver in place of running them.

use std::ops::Range;

use super::Lab;
use super::compiled::{self, Complaint};
use crate::error::Result;
use crate::evidence::mutation::driver::{Harness, Tests};
use crate::evidence::mutation::mutant::Mutant;
use crate::evidence::mutation::switch::Weave;
use crate::evidence::runner;
use crate::evidence::sandbox::Job;
use crate::model::Check;

const BINARIES: &str = "binaries";
/// Errors that a copy of a body has only if the body itself would.
const GENUINE_ERRORS: &[&str] = &["invalid operation", "overflows", "truncated", "duplicate case", "invalid argument"];

pub fn test(lab: &mut Lab<'_, '_>, chosen: Vec<usize>) -> Result<()> {
    let job = runner::go::with_cache(lab.project.job(Check::Mutation, &["go", "test"]), &lab.workspace, lab.project);
    let Some(weave) = compiled::settle(lab, chosen.clone(), |lab, weave| record(lab, &job, weave), is_genuine)? else {
        return Ok(());
    };
    let tests = Tests::Binaries { folder: lab.workspace.exchange_inside(BINARIES).into(), harness: Harness::Go };
    let results = lab.drive(job, tests, &weave, &chosen)?;
    lab.accept(&weave, results);
    lab.unweave(&weave)
}

fn record(lab: &Lab<'_, '_>, job: &Job, weave: &Weave) -> Result<Option<Vec<Complaint>>> {
    if !lab.builds()? {
        return Ok(Some(Vec::new()));
    }
    // Packages that did build in a failed round have been recorded with other numbers.
    crate::evidence::trees::files::remove(&lab.workspace.exchange().join(BINARIES));
    let (job, recorder) =
        lab.with_driver(Job { label: "build with switches".to_owned(), ..job.clone() }, "record", BINARIES)?;
    let recorder: Vec<String> = recorder.iter().map(|word| format!("'{word}'")).collect();
    let job = job.args(["-vet=off", "-count=1", "-exec", &recorder.join(" ")]).args(&lab.project.args).args(["./..."]);
    let finished = lab.workspace.run(&job.merge_output())?;
    let complaint = |line: &str| {
        let [path, line, column, message] = line.splitn(4, ':').collect::<Vec<_>>().try_into().ok()?;
        let path = lab.workspace.relative(&lab.project.root, path)?;
        let text = &weave.files.iter().find(|file| file.source.path == path)?.text;
        let above: usize =
            text.split_inclusive('\n').take(line.parse::<usize>().ok()?.checked_sub(1)?).map(str::len).sum();
        let at = above + column.parse::<usize>().ok()?.checked_sub(1)?;
        Some(Complaint { path, span: at..at, kind: message.to_owned() })
    };
    Ok((!finished.succeeded()).then(|| finished.stdout.lines().filter_map(complaint).collect()))
}

fn is_genuine(complaint: &Complaint, _: &Mutant, _: &Range<usize>) -> bool {
    GENUINE_ERRORS.iter().any(|words| complaint.kind.contains(words))
}
