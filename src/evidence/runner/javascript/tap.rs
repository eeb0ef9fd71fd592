//! tap. Each subtest is a test, and so are the assertions that a file makes outside any.

use std::sync::LazyLock;

use regex::Regex;

use super::reports::Reader;
use super::tap_format::{self, Point};
use super::{Hook, JavaScript, Output, Trials, imported_canary};
use crate::change::path::file_name;
use crate::config::run::RunnerKind;
use crate::evidence::plan::project::Project;
use crate::evidence::runner::diagnosis::pattern;
use crate::evidence::sandbox::Job;
use crate::evidence::trees::workspace::Workspace;
use crate::facts::settings::scalar;
use crate::model::results::{Ending, Failure, Outcome, SuiteRun};

/// tap was written anew for this version, with other options.
const REWRITTEN: u64 = 18;

/// One more test would be an error in a file that counts its own.
static COUNTS_ITS_TESTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(\w+\.)?(plan|end)\("));

pub static TAP: JavaScript = JavaScript {
    kind: RunnerKind::Tap,
    usual: &["tap"],
    programs: &["tap"],
    steady,
    reporting: |_, job| Ok(job.args(["--no-bail", "--reporter=tap"])),
    read,
    canary: |name, text| {
        imported_canary("tap", name, text, "async (t) => { t.equal(2, 3); }")
            .filter(|_| !COUNTS_ITS_TESTS.is_match(text))
    },
    serial: "--jobs=1",
    by_path: None,
    by_name: None,
    trials: Trials {
        options: &["--reporter=silent"],
        bail: Some("--bail"),
        hook: Hook::Everywhere,
        takes_single_files: false,
    },
};

fn steady(workspace: &Workspace, project: &Project, job: Job) -> Job {
    if workspace.node_package(&project.root, "tap").is_some_and(|version| version.major < REWRITTEN) {
        job.args(["--no-coverage", "--no-check-coverage", "--no-coverage-map"])
    } else {
        job.args(["--disable-coverage", "--allow-empty-coverage"])
    }
}

fn read(output: &Output<'_>) -> Option<SuiteRun> {
    let ((files, planned), mut reader) = (tap_format::parse(output.stdout)?, Reader::new(output));
    for file in files.iter().filter(|file| file.excuse.is_none()) {
        let (path, points) = (reader.path_of(&file.title), file.inner.as_deref().unwrap_or_default());
        add_inner(&mut reader, &path, &[], points);
        let own: Vec<&Point> = points.iter().filter(|point| point.inner.is_none() && point.excuse.is_none()).collect();
        if !own.is_empty() {
            let failure = own.iter().find(|point| point.has_failed()).map(|point| failure(&reader, point));
            reader.add_test(
                &path,
                vec![file_name(&path).to_owned()],
                None,
                failure.map_or(Outcome::Passed, Outcome::Failed),
            );
        }
        if file.has_failed() && !points.iter().any(Point::has_failed) {
            // The files' errors are printed together, and each names its own.
            let named = output.stderr.split("\nNode.js v").find(|part| part.contains(file_name(&path)));
            reader.add_broken(
                &path,
                named.or(Some(output.stderr).filter(|it| !it.is_empty())).unwrap_or("it exited early"),
            );
        }
    }
    if planned != Some(files.len()) {
        reader.run.ending = Ending::Early { path: String::new(), detail: "tap did not finish".to_owned() };
    }
    (!files.is_empty()).then_some(reader.run)
}

fn add_inner(reader: &mut Reader<'_>, path: &str, outer: &[String], points: &[Point]) {
    for point in points.iter().filter(|point| point.inner.is_some() || point.excuse.is_some()) {
        let (titles, inner) =
            ([outer, std::slice::from_ref(&point.title)].concat(), point.inner.as_deref().unwrap_or_default());
        add_inner(reader, path, &titles, inner);
        let failed_assertion = inner.iter().find(|it| it.has_failed() && it.inner.is_none());
        let outcome = match (&point.excuse, failed_assertion) {
            (Some(reason), _) => Outcome::Skipped(reason.clone()),
            (None, Some(assertion)) => Outcome::Failed(failure(reader, assertion)),
            // Its failing subtests say more.
            (None, None) if point.is_ok || inner.iter().any(Point::has_failed) => Outcome::Passed,
            (None, None) => Outcome::Failed(failure(reader, point)),
        };
        reader.add_test(path, titles, None, outcome);
    }
}

fn failure(reader: &Reader<'_>, point: &Point) -> Failure {
    let at = |keys: [&str; 2]| keys.map(|key| scalar(&point.details["at"][key])).concat();
    let thrown = point.details.get("tapCaught").map(|_| point.details["type"].as_str().unwrap_or("Error"));
    let (expected, actual) = tap_format::sides_of(&point.detail("diff"));
    let values = if expected == actual { String::new() } else { format!("\nexpected {expected}, found {actual}") };
    let place = format!("at {}:{}\n{}", at(["file", "fileName"]), at(["line", "lineNumber"]), point.detail("stack"));
    reader
        .failure(&format!("{}: {}{values}\n{place}", thrown.unwrap_or("AssertionError"), point.title))
        .comparing(&expected, &actual)
}
