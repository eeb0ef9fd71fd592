//! Which failures on the head say nothing about the change, because the tests cannot work here.

use super::runs::{add, title};
use crate::model::observation::SuiteEvidence;
use crate::model::results::{Broken, Failure, TestResult};
use crate::model::run::RootCause;
use crate::model::words::count;
use crate::model::{Report, Rule};

/// With this many failures on both sides, and a third of the suite, the cause is taken to be the environment.
const MANY: usize = 10;
const PROVIDE: &str = "Provide what they need with `run.setup`, `run.env`, `run.pass-env`, `run.services` or \
                       `run.network`; `patchgate doctor` tries it";

impl SuiteEvidence {
    pub(super) fn is_broken_on_base(&self, broken: &Broken) -> bool {
        let is_same = |old: &Broken| {
            old.path == broken.path
                && broken.failure.is_same_as(&old.failure, None)
                && (!self.has_one_environment || old.failure.is_wanting())
        };
        self.base.as_ref().is_some_and(|base| base.broken.iter().any(is_same))
    }

    pub(super) fn passed_on_base(&self, test: &TestResult) -> bool {
        self.base.as_ref().and_then(|base| base.get(&test.id)).is_some_and(TestResult::passed)
    }

    fn any_passed_on_base(&self, is_meant: impl Fn(&TestResult) -> bool) -> bool {
        self.base.iter().flat_map(|base| &base.tests).any(|test| test.passed() && is_meant(test))
    }
}

/// Each gives the reason why a new failure leaves the check undecided, or `None` if the change must answer for it.
pub struct Excuses<'e> {
    evidence: &'e SuiteEvidence,
    /// The head's failures that the base has too.
    shared: Vec<&'e Failure>,
    /// Nothing passes on either side.
    has_no_pass: bool,
}

impl<'e> Excuses<'e> {
    pub fn of(evidence: &'e SuiteEvidence) -> Self {
        let head = &evidence.head;
        let in_files = head.broken.iter().filter(|it| evidence.is_broken_on_base(it)).map(|it| &it.failure);
        let in_tests = head.failed().filter(|it| evidence.fails_on_base(it)).filter_map(TestResult::failure);
        let shared: Vec<&Failure> = in_files.chain(in_tests).collect();
        let any_passed = head.tests.iter().any(TestResult::passed) || evidence.any_passed_on_base(|_| true);
        Self { evidence, has_no_pass: !any_passed, shared }
    }

    pub fn for_test(&self, test: &TestResult, failure: &Failure) -> Option<String> {
        let (name, cause) = (title(test), first_line(&failure.cause));
        let is_new = !self.evidence.passed_on_base(test);
        // A test that was red already is held against its own failure, and not against its neighbours'.
        let is_like_others = is_new && self.evidence.red_on_base(test).is_none() && self.is_shared(failure);
        if self.is_unprovided(failure, is_new) {
            Some(format!("`{name}` needs something that is not here: {cause}. {PROVIDE}"))
        } else if is_like_others || self.has_no_pass && !self.shared.is_empty() {
            Some(format!(
                "`{name}` fails among tests that fail on the base too, which proves nothing: {cause}. {PROVIDE}"
            ))
        } else {
            None
        }
    }

    pub fn for_file(&self, broken: &Broken) -> Option<String> {
        let (failure, cause) = (&broken.failure, first_line(&broken.failure.cause));
        let is_new = !self.evidence.any_passed_on_base(|test| test.path == broken.path);
        if self.is_unprovided(failure, !self.evidence.any_passed_on_base(|_| true)) {
            Some(format!("the tests need something that is not here: {cause}. {PROVIDE}"))
        } else if is_new && self.is_shared(failure) {
            Some(format!("{} fails to load as other tests fail on the base too: {cause}. {PROVIDE}", broken.path))
        } else if self.has_no_pass && failure.cause.path.is_none() && broken.path.is_empty() {
            Some(format!("the runner fails before any test, and none passes on the base: {cause}. {PROVIDE}"))
        } else if self.has_no_pass && self.evidence.base.as_ref().is_some_and(|base| !base.broken.is_empty()) {
            Some(format!("the tests do not build or load, and on the base they do not either: {cause}. {PROVIDE}"))
        } else {
            None
        }
    }

    fn is_shared(&self, failure: &Failure) -> bool {
        self.shared.iter().any(|other| other.resembles(failure))
    }

    /// Something is missing that the change may honestly need: it declares dependencies, or the test is new.
    fn is_unprovided(&self, failure: &Failure, is_new: bool) -> bool {
        failure.is_wanting() && (self.evidence.changes_manifests || is_new)
    }
}

/// Whether enough ran for a pass to mean anything.
pub fn judge_coverage(evidence: &SuiteEvidence, report: &mut Report) -> Result<(), String> {
    let head = &evidence.head;
    let in_tests = head.tests.iter().filter_map(|test| Some((test.path.as_str(), test.failure()?)));
    let stuck: Vec<(&str, &Failure)> =
        head.broken.iter().map(|it| (it.path.as_str(), &it.failure)).chain(in_tests).collect();
    let has_passed = |test: &&TestResult| test.passed() || evidence.flaky.contains(&test.id);
    let passed: Vec<&str> = head.tests.iter().filter(has_passed).map(|test| test.path.as_str()).collect();
    let rank = |(path, failure): &&(&str, &Failure)| (!evidence.related_files.contains(*path), !failure.is_wanting());
    let Some((_, first)) = stuck.iter().min_by_key(rank) else {
        let ran_before = evidence.base.as_ref().is_some_and(|base| base.tests.iter().any(TestResult::ran));
        return match (passed.is_empty(), ran_before) {
            (false, _) => Ok(()),
            (true, true) => {
                add(
                    report,
                    vec![Rule::RunIncomplete.suspicion("", "no test runs any more").evidence("Tests ran on the base.")],
                );
                Ok(())
            }
            (true, false) => Err("no test ran. Add a `[[run.project]]` that runs some, or skip this check".to_owned()),
        };
    };
    let wanting: Vec<&str> = stuck.iter().filter(|(_, failure)| failure.is_wanting()).map(|(path, _)| *path).collect();
    let related = |paths: &[&str]| paths.iter().filter(|path| evidence.related_files.contains(**path)).count();
    let is_unbuilt = passed.is_empty() && !head.broken.is_empty();
    let lacks_related = related(&wanting) >= related(&passed).max(1);
    let has_only_red_related = related(&passed) == 0 && stuck.iter().any(|(path, _)| related(&[path]) > 0);
    let is_mostly_red = wanting.len() * 2 >= passed.len() || stuck.len() >= MANY.max(passed.len() / 2);
    let what = if lacks_related || has_only_red_related {
        "the tests of the changed code fail".to_owned()
    } else if is_unbuilt {
        "the tests fail to build or load".to_owned()
    } else if is_mostly_red {
        format!("{} of {} fail", stuck.len(), count(stuck.len() + passed.len(), "test"))
    } else {
        return Ok(());
    };
    Err(format!("{what} on both sides, so the change was not checked: {}. {PROVIDE}", first_line(&first.cause)))
}

/// With the next one, if it only introduces that.
fn first_line(cause: &RootCause) -> String {
    let text = cause.to_string();
    let count = if text.lines().next().is_some_and(|line| line.ends_with(':')) { 2 } else { 1 };
    text.lines().take(count).map(str::trim).collect::<Vec<_>>().join(" ").trim_end_matches('.').to_owned()
}
