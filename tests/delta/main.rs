//! The `delta` check and `patchgate sql`.

#[path = "../support/mod.rs"]
mod support;

mod command;
mod limits;
mod lineage;
mod statements;

#[test]
fn every_labelled_pull_request_gets_its_verdict() {
    support::assert_cases_are_right("delta", &["--no-run"]);
}
