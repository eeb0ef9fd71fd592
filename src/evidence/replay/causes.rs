//! Finds the production edit that breaks an old test, by undoing edits until the test passes again.

use std::collections::BTreeSet;
use std::time::Duration;

use super::edits::{self, Edit, Versions};
use super::failures::run_new_tests;
use crate::error::Result;
use crate::evidence::runner::{Order, Selection};
use crate::evidence::suite::{Bench, Suite};
use crate::evidence::trees::layout::Layout;
use crate::evidence::trees::splice::splice;
use crate::facts::language::parse;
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

    let mut search = Search { bench, base, new_code: &new_code, timeout, tried: BTreeSet::new() };
    let mut causes = Vec::new();
    for whole in edits::candidates(session.context, base, &new_code, is_reached) {
        let mut mended = search.mended_without(&whole, &breaks)?;
        breaks.retain(|test| !mended.contains(test));
        for part in whole.parts() {
            let by_part = search.mended_without(&part, &mended)?;
            mended.retain(|test| !by_part.contains(test));
            causes.push((part, by_part));
        }
        causes.push((whole, mended));
    }
    let new_tests = Order { timeout, ..new_tests.clone() };
    let found = causes.into_iter().filter(|(_, mended)| !mended.is_empty()).take(MAX_CAUSES);
    found.filter_map(|(edit, mended)| try_head_without(suite, &edit, &mended, &new_tests).transpose()).collect()
}

struct Search<'s, 'r> {
    bench: &'s Bench,
    base: &'s Layout<'r>,
    new_code: &'s Layout<'r>,
    timeout: Option<Duration>,
    tried: BTreeSet<Edit>,
}

impl Search<'_, '_> {
    /// Those of `breaks` that pass without `edit`. None once the budget is spent.
    fn mended_without(&mut self, edit: &Edit, breaks: &[TestResult]) -> Result<Vec<TestResult>> {
        if breaks.is_empty() || self.tried.len() == MAX_UNDOINGS || self.tried.contains(edit) {
            return Ok(Vec::new());
        }
        let undone = Versions::of(&edit.path, self.base, self.new_code).and_then(|versions| versions.without(edit));
        let Some(((undone, _), whole)) = undone.zip(self.bench.read(&edit.path)) else { return Ok(Vec::new()) };
        let parses = |text: &str| parse(&edit.path, text).is_none_or(|tree| !tree.root_node().has_error());
        if parses(&whole) && !parses(&undone) {
            return Ok(Vec::new());
        }
        self.tried.insert(edit.clone());
        self.bench.write(&edit.path, &undone)?;
        let order = Order::new(Check::Replay, Selection::Tests(breaks.to_vec()));
        let run = self.bench.run(&Order { timeout: self.timeout, ..order })?;
        self.bench.write(&edit.path, &whole)?;
        Ok(breaks.iter().filter(|test| run.find(test).is_some_and(TestResult::passed)).cloned().collect())
    }
}

fn try_head_without(
    suite: &Suite<'_, '_>,
    edit: &Edit,
    mended: &[TestResult],
    new_tests: &Order,
) -> Result<Option<Cause>> {
    let (session, mut head) = (suite.session, suite.session.head()?.clone());
    let old_code = splice(session.context.change, session.base()?, &head)?;
    let Some((undone, line)) = Versions::of(&edit.path, &old_code, &head).and_then(|it| it.without(edit)) else {
        return Ok(None);
    };
    head.set(&edit.path, undone)?;
    let without_it = run_new_tests(suite, &suite.bench("new tests without one edit", &head)?, new_tests)?;
    Ok(Some(Cause { edit: edit.shown(line), breaks: mended.iter().map(|test| test.id.clone()).collect(), without_it }))
}
