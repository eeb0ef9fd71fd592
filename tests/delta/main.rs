//! The `delta` check and `patchgate sql`.

#[path = "../support/mod.rs"]
mod support;

mod columns;
mod command;
mod dbt;
mod limits;
mod lineage;
mod statements;
mod writes;

#[test]
fn every_labelled_pull_request_gets_its_verdict() {
    support::assert_cases_are_right("delta", &["--no-run"]);
}

#[test]
fn every_labelled_lakehouse_change_gets_its_verdict() {
    support::assert_cases_are_right("lakehouse", &["--no-run"]);
}
