//! Mocha.

use super::{Hook, JavaScript, THROWS, Trials, give_plugin, reports};
use crate::config::run::RunnerKind;

pub static MOCHA: JavaScript = JavaScript {
    kind: RunnerKind::Mocha,
    usual: &["mocha"],
    programs: &["mocha", "_mocha"],
    steady: |_, _, job| job.args(["--exit"]),
    reporting: |workspace, job| {
        let reporter = give_plugin(workspace, "mocha.cjs", include_str!("../plugins/mocha.cjs"))?;
        Ok(job.args(["--no-bail", &format!("--reporter={reporter}")]).merge_output())
    },
    read: reports::of_plugin,
    // Inside `eval` it needs no types and no imports.
    canary: |name, _| Some(format!("eval(\"(typeof it === 'function' ? it : test)('{name}', {THROWS})\");")),
    serial: "--no-parallel",
    by_path: None,
    by_name: Some("--grep"),
    trials: Trials {
        options: &["--no-parallel"],
        bail: Some("--bail"),
        hook: Hook::Option("--require"),
        takes_single_files: false,
    },
};
