//! Jest.

use super::{Hook, JavaScript, RESULTS, Trials, reports};
use crate::config::run::RunnerKind;

pub static JEST: JavaScript = JavaScript {
    kind: RunnerKind::Jest,
    usual: &["jest"],
    programs: &["jest", "react-scripts", "kcd-scripts", "craco"],
    steady: |_, _, job| job.args(["--ci", "--coverage=false", "--watchAll=false"]),
    reporting: |workspace, job| {
        let job = job.args(["--json", "--bail=0", "--testLocationInResults", "--passWithNoTests"]);
        Ok(job.args([format!("--outputFile={}", workspace.exchange_inside(RESULTS))]).merge_output())
    },
    read: reports::of_jest,
    // Inside `eval` it needs no types and no imports.
    canary: |name, _| Some(format!("eval(\"test('{name}', () => {{ expect(2).toBe(3); }})\");")),
    serial: "--runInBand",
    by_path: Some("--runTestsByPath"),
    by_name: Some("--testNamePattern"),
    trials: Trials {
        options: &["--runInBand"],
        bail: Some("--bail=1"),
        hook: Hook::Needless,
        takes_single_files: true,
    },
};
