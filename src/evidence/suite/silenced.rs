//! Finds the tests that ran on the base, are still in the source, and no longer run.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::Suite;
use crate::change::Side;
use crate::error::Result;
use crate::evidence::runner::diagnosis::pattern;
use crate::facts::Language;
use crate::model::observation::Silenced;
use crate::model::results::{Outcome, SuiteRun, TestResult};

static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"cfg(_attr)?\((all\(test, ?)?[^t]|cfg\(target|//go:build|importorskip|(skip|run)If|@Enabled")
});

pub fn find(suite: &Suite<'_, '_>, base: &SuiteRun, head: &SuiteRun) -> Result<Vec<Silenced>> {
    let (context, old_files, new_files) = (suite.session.context, suite.session.base()?, suite.session.head()?);
    let by_id: HashMap<&str, &TestResult> = head.tests.iter().map(|test| (test.id.as_str(), test)).collect();
    let old_ids: HashSet<&str> = base.tests.iter().map(|test| test.id.as_str()).collect();
    let still_run: HashSet<_> = head.tests.iter().filter(|test| test.ran()).map(TestResult::function).collect();
    let arrivals = head.tests.iter().filter(|test| test.ran() && !old_ids.contains(test.id.as_str()));
    let arrivals: HashSet<&str> = arrivals.map(|test| test.name.as_str()).collect();
    let renamed = context.change.files.iter().filter_map(|file| file.path_on(Side::Old).zip(file.path_on(Side::New)));
    let renamed: HashMap<&str, &str> = renamed.collect();

    let is_compiled = matches!(suite.project.language(), None | Some(Language::Rust | Language::Go));
    let stops_at_errors = is_compiled || head.tests.is_empty();

    let mut found = Vec::new();
    for test in base.tests.iter().filter(|test| test.ran()) {
        let path = renamed.get(test.path.as_str()).copied().unwrap_or(&test.path);
        let skipped = match by_id.get(test.id.as_str()).map(|now| &now.outcome) {
            Some(Outcome::Skipped(reason)) => Some(reason.clone()),
            Some(_) => continue,
            // A row of its table went, it moved, or its file does not load, which has its own finding.
            None if still_run.contains(&test.function()) || arrivals.contains(test.name.as_str()) => continue,
            None if head.broken.iter().any(|it| it.path == path || stops_at_errors) => continue,
            None => None,
        };
        let moved = TestResult { path: path.to_owned(), ..test.clone() };
        let written = context.comparison.tests_in(Side::New, path).into_iter().find(|it| moved.is(it));
        let text = new_files.text(path).unwrap_or_default();
        let is_in_source = match &written {
            Some(written) => !head.tests.iter().any(|now| now.ran() && now.is(written)),
            None if context.comparison.tests_in(Side::Old, &test.path).iter().any(|it| test.is(it)) => false,
            // Reading does not know this test, so its name must do.
            None if Language::of(path) == Some(Language::JavaScript) => {
                // A row that left its table may be quoted by another test, so the name must stand where it did.
                let is_quoted = |line: &&str| {
                    ['\'', '"', '`'].iter().any(|quote| line.contains(&format!("{quote}{}{quote}", test.name)))
                };
                let is_title = |line: &str| {
                    line.split(&test.name)
                        .next()
                        .is_some_and(|before| before.trim_end_matches(['\'', '"', '`']).ends_with('('))
                };
                let has_new_titles = || head.tests.iter().any(|now| now.path == path && !old_ids.contains(&*now.id));
                let earlier = old_files.text(&test.path).unwrap_or_default();
                let kept: HashSet<&str> = earlier.lines().filter(is_quoted).map(str::trim).collect();
                text.lines().filter(is_quoted).any(|line| {
                    if is_title(line) {
                        kept.iter().any(|it| is_title(it))
                    } else {
                        kept.contains(line.trim()) && !has_new_titles()
                    }
                })
            }
            None => {
                let name = test.name.rsplit(['.', ':']).next().unwrap_or_default();
                old_files.id_of(&test.path) == new_files.id_of(path) && !text.is_empty() && text.contains(name)
            }
        };
        if skipped.is_some() || is_in_source {
            found.push(Silenced {
                test: test.clone(),
                path: path.to_owned(),
                line: written.map(|it| it.line).or(test.line),
                has_condition: skipped.is_some() || CONDITION.is_match(&text),
                skipped,
                forced: None,
            });
        }
    }
    Ok(found)
}
