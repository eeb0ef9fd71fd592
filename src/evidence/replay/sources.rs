//! Which test in the source a result comes from, where the runner's title is made from data.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::change::Side;
use crate::compare::Comparison;
use crate::evidence::runner::diagnosis::pattern;
use crate::facts::FileFacts;
use crate::model::TestId;
use crate::model::results::{SuiteRun, TestResult};

/// What a template, or the title of a table's rows, leaves to be filled in.
static HOLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[^}]*\}|\$[\w.#]+|%[a-zA-Z#]"));

struct Written {
    id: TestId,
    lines: std::ops::RangeInclusive<u32>,
    /// The fixed pieces of each title, from the outermost suite's to its own.
    titles: Vec<Vec<String>>,
}

pub fn attribute(comparison: &Comparison<'_>, side: Side, mut run: SuiteRun) -> SuiteRun {
    let mut files: HashMap<String, Vec<Written>> = HashMap::new();
    let is_touched = |path: &str| {
        comparison.pairs().iter().flat_map(|it| it.old.iter().chain(&it.new)).any(|it| it.file.path == path)
    };
    for test in &mut run.tests {
        let read =
            || is_touched(&test.path).then(|| comparison.facts(side, &test.path)).flatten().map(|it| written_in(&it));
        let written = files.entry(test.path.clone()).or_insert_with(|| read().unwrap_or_default());
        if !written.iter().any(|it| test.is(&it.id)) {
            test.written = source_of(test, written).map(|it| it.id.clone());
        }
    }
    run
}

fn written_in(file: &FileFacts) -> Vec<Written> {
    let pieces = |title: &String| {
        let is_quoted = ['\'', '"', '`'].iter().any(|quote| file.source.contains(&format!("{quote}{title}{quote}")));
        let is_expression = !is_quoted && !HOLE.is_match(title);
        if is_expression {
            vec![String::new(); 2]
        } else {
            HOLE.split(title.trim_matches('`')).map(str::to_owned).collect()
        }
    };
    let tests = file.tests.iter().filter(|test| !test.is_doctest() && file.language.features().titles_are_values);
    let written = |test: &crate::facts::Test| Written {
        id: TestId::of(file, test),
        lines: file.lines_of(&test.span),
        titles: test.suite.iter().chain([&test.name]).map(pieces).collect(),
    };
    tests.map(written).collect()
}

/// The test that holds its line, or else the one whose titles fit it with the most fixed text.
fn source_of<'w>(test: &TestResult, written: &'w [Written]) -> Option<&'w Written> {
    let failed_at = test.failure().filter(|it| it.cause.path.as_ref() == Some(&test.path)).and_then(|it| it.cause.line);
    let titles: Vec<&String> = test.suite.iter().chain([&test.name]).collect();
    let fits = |it: &&Written| {
        it.titles.len() == titles.len() && it.titles.iter().zip(&titles).all(|(pieces, title)| fills(title, pieces))
    };
    let holds_its_line = |it: &Written| failed_at.or(test.line).is_some_and(|line| it.lines.contains(&line));
    written.iter().filter(fits).rev().max_by_key(|it| (holds_its_line(it), it.titles.concat().concat().len()))
}

fn fills(title: &str, pieces: &[String]) -> bool {
    match pieces {
        [] => false,
        [whole] => title == whole,
        [first, middle @ .., last] => {
            let between = title.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
            between
                .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
                .is_some()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_fills_the_holes_of_its_pattern() {
        let fits = |title, source| fills(title, &HOLE.split(source).map(str::to_owned).collect::<Vec<_>>());
        assert!(fits("adds 1 to 2", "adds %i to %i") && fits("casual fare", "${title} fare") && fits("a", "$name"));
        assert!(!fits("adds 1 and 2", "adds %i to %i") && !fits("fare", "${title} fare") && !fits("b", "a"));
    }
}
