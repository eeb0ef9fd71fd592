//! Real reports of each runner, whole and damaged. The code under test can write anything into them.

use super::{go, javascript, junit_report, libtest, python};
use crate::change::Change;
use crate::checks::Context;
use crate::compare::Comparison;
use crate::config::run::{RunnerKind, SandboxMode};
use crate::evidence::plan::project::Project;
use crate::evidence::session::Session;
use crate::evidence::trees::workspace::Workspace;
use crate::fuzz;
use crate::model::results::{Outcome, SuiteRun};

const REPORTS: [&str; 9] =
    ["ava.tap", "bun.xml", "cargo.txt", "go.jsonl", "jest.json", "junit.xml", "node.jsonl", "pytest.jsonl", "tap.tap"];

fn read(workspace: &Workspace, name: &str, text: &str) -> SuiteRun {
    let project = |kind| Project::new("", kind);
    let mut run = SuiteRun::default();
    match name {
        "cargo.txt" => drop(libtest::Reader::new(workspace, &project(RunnerKind::Cargo)).read(text, &mut run)),
        "go.jsonl" => run = go::read(workspace, &project(RunnerKind::Go), text, text),
        "junit.xml" => run = junit_report::read(text.as_bytes(), &["test_a.py".to_owned()]).unwrap_or_default(),
        "pytest.jsonl" => run = python::reports::read(workspace, &project(RunnerKind::Pytest), text).1,
        _ => {
            let runner = match name {
                "ava.tap" => &javascript::ava::AVA,
                "bun.xml" => &javascript::bun::BUN,
                "jest.json" => &javascript::jest::JEST,
                "node.jsonl" => &javascript::node::NODE,
                _ => &javascript::tap::TAP,
            };
            let project = project(runner.kind);
            let output = javascript::Output {
                workspace,
                project: &project,
                report: text,
                stdout: text,
                stderr: text,
                files: None,
            };
            run = (runner.read)(&output).unwrap_or_default();
        }
    }
    run.make_ids_unique();
    run
}

#[test]
fn a_damaged_report_is_read_without_a_panic_and_names_no_file_outside_the_tree() {
    let files = ["src/lib.rs", "a_test.go", "b/b.go", "a.test.js", "n.js", "test_a.py"].map(|path| (path, "\n"));
    let (_folder, mut request) = fuzz::change_of(&[], &[&files[..], &[("go.mod", "module shop\n")]].concat());
    request.run.sandbox = Some(SandboxMode::Off);
    let (change, policy) = Change::open(&request.source).unwrap();
    let comparison = Comparison::new(&change, &policy);
    let context = Context { request: &request, change: &change, policy: &policy, comparison: &comparison };
    let session = Session::new(&context);
    let workspace = session.workspace("head", session.head().unwrap()).unwrap();
    let samples: Vec<(String, String)> = REPORTS.map(str::to_owned).into_iter().zip(fuzz::cases("reports")).collect();
    for (name, text) in &samples {
        let run = read(&workspace, name, text);
        let has_skip = run.tests.iter().any(|test| matches!(test.outcome, Outcome::Skipped(_)));
        assert!(has_skip && run.failed().count() > 0, "{name}: {run:?}");
    }
    fuzz::each_damaged(&samples, 3000, |name, text| {
        let run = read(&workspace, name, text);
        for path in run.tests.iter().map(|it| &it.path).chain(run.broken.iter().map(|it| &it.path)) {
            assert!(!path.starts_with('/') && !path.split('/').any(|part| part == ".."), "{path}");
        }
    });
}
