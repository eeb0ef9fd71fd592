//! Finds the production edit that breaks an old test, by undoing edits until the test passes again.

use std::time::Duration;

use super::edits::{self, Edit, Versions};
use crate::error::Result;
use crate::evidence::runner::{Order, Selection};
use crate::evidence::suite::{Bench, Suite};
use crate::evidence::trees::splice::splice;
use crate::model::Check;
use crate::model::replay::{Cause, Reach};
use crate::model::results::TestResult;

/// The budget is in runs and not in seconds, so that the verdict does not depend on the machine's load.
const MAX_UNDOINGS: usize = 10;
const MAX_CAUSES: usize = 3;
/// Half-undone code may never end.
const SLOWDOWN: u32 = 10;
const SPARE_TIME: Duration = Duration::from_secs(60);

/// `bench` holds the old tests on the new code, where `breaks` fail in a run of `millis`.
pub fn find(
    suite: &Suite<'_, '_>,
    bench: &Bench,
    mut breaks: Vec<TestResult>,
    reach: &Reach,
    new_tests: &Order,
    millis: u64,
) -> Result<Vec<Cause>> {
    let session = suite.session;
    let (base, timeout) = (session.base()?, Some(Duration::from_millis(millis) * SLOWDOWN + SPARE_TIME));
    let new_code = splice(session.context.change, session.head()?, base)?;
    let broken: Vec<_> = reach.iter().filter(|(test, _)| breaks.iter().any(|it| it.is(test))).collect();
    let is_reached = |path: &str, name: &str| broken.iter().any(|(_, all)| all.contains(&(path.into(), name.into())));

    let mut causes = Vec::new();
    for edit in edits::candidates(session.context, base, &new_code, is_reached).into_iter().take(MAX_UNDOINGS) {
        if breaks.is_empty() || causes.len() == MAX_CAUSES {
            break;
        }
        let undone = Versions::of(&edit.path, base, &new_code).and_then(|versions| versions.without(&edit));
        let Some(((undone, line), whole)) = undone.zip(bench.read(&edit.path)) else { continue };
        bench.write(&edit.path, &undone)?;
        let order = Order { timeout, ..Order::new(Check::Replay, Selection::Tests(breaks.clone())) };
        let run = bench.run_what_builds(&order, &|path| suite.is_test_file(path))?;
        bench.write(&edit.path, &whole)?;
        let mended: Vec<TestResult> =
            breaks.extract_if(.., |test| run.find(test).is_some_and(TestResult::passed)).collect();
        if !mended.is_empty() {
            let cause = try_head_without(suite, &edit, line, &Order { timeout, ..new_tests.clone() })?;
            causes.push(Cause { breaks: mended.into_iter().map(|test| test.id).collect(), ..cause });
        }
    }
    Ok(causes)
}

fn try_head_without(suite: &Suite<'_, '_>, edit: &Edit, line: u32, new_tests: &Order) -> Result<Cause> {
    let (session, mut cause) =
        (suite.session, Cause { edit: edit.shown(line), breaks: Default::default(), without_it: Default::default() });
    let mut head = session.head()?.clone();
    let old_code = splice(session.context.change, session.base()?, &head)?;
    if let Some((undone, line)) = Versions::of(&edit.path, &old_code, &head).and_then(|it| it.without(edit)) {
        head.set(&edit.path, undone)?;
        let bench = suite.bench("new tests without one edit", &head)?;
        (cause.edit.line, cause.without_it) =
            (line, bench.run_what_builds(new_tests, &|path| suite.is_test_file(path))?);
    }
    Ok(cause)
}
