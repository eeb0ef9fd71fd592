//! `node --test`.

use super::{Hook, JavaScript, RESULTS, THROWS, Trials, give_plugin, imported_canary, reports};
use crate::config::run::RunnerKind;

pub static NODE: JavaScript = JavaScript {
    kind: RunnerKind::Node,
    usual: &["node", "--test"],
    programs: &[],
    steady: |_, _, job| job,
    reporting: |workspace, job| {
        let reporter = give_plugin(workspace, "node.mjs", include_str!("../plugins/node.mjs"))?;
        let destination = format!("--test-reporter-destination={}", workspace.exchange_inside(RESULTS));
        Ok(job.args([format!("--test-reporter={reporter}"), destination]).merge_output())
    },
    read: reports::of_plugin,
    canary: |name, text| {
        let in_any_file = || format!("import('node:test').then((it) => it.test('{name}', {THROWS}));");
        Some(imported_canary("node:test", name, text, THROWS).unwrap_or_else(in_any_file))
    },
    serial: "--test-concurrency=1",
    by_path: None,
    // Its own filter does not look inside a test whose title does not match.
    by_name: None,
    trials: Trials { options: &[], bail: None, hook: Hook::Option("--require"), takes_single_files: true },
};
