//! Vitest, which writes Jest's report.

use super::{Hook, JavaScript, RESULTS, THROWS, Trials, reports};
use crate::config::run::RunnerKind;

pub static VITEST: JavaScript = JavaScript {
    kind: RunnerKind::Vitest,
    usual: &["vitest"],
    programs: &["vitest"],
    steady: |_, _, job| job.args(["run", "--coverage.enabled=false"]),
    reporting: |workspace, job| {
        let job = job.args(["--reporter=json", "--reporter=dot", "--bail=0", "--passWithNoTests"]);
        // Values are read from what it prints, and it uses colour even into a pipe.
        let job = job.env("NO_COLOR", "1");
        Ok(job.args([format!("--outputFile.json={}", workspace.exchange_inside(RESULTS))]).merge_output())
    },
    read: reports::of_jest,
    canary: |name, _| Some(format!("import {{ test as {name} }} from 'vitest';\n{name}('{name}', {THROWS});")),
    serial: "--no-file-parallelism",
    by_path: None,
    by_name: Some("--testNamePattern"),
    trials: Trials { options: &[], bail: Some("--bail=1"), hook: Hook::Needless, takes_single_files: true },
};
