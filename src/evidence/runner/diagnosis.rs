//! Reduces a failure to its first root cause, and says whose fault it is.

use std::sync::LazyLock;

use regex::Regex;

use crate::change::Role;
use crate::config::PathPolicy;
use crate::evidence::trees::workspace::Workspace;
use crate::model::results::Failure;
use crate::model::run::{FailureClass, RootCause};

const MAX_LINES: usize = 6;
const MAX_LINE_CHARS: usize = 240;

/// Compiles a pattern that is written in the source.
#[expect(clippy::expect_used, reason = "every pattern is a literal that the tests use")]
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Something outside the repository is missing.
static WANTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi) connection\ ?refused | ECONNREFUSED | \bENOTFOUND | EAI_AGAIN | ENETUNREACH | network\ is\ unreachable
        | name\ resolution | name\ or\ service\ not\ known | failed\ to\ lookup\ address | no\ such\ host | UnknownHost
        | could\ not\ (connect|resolve) | unable\ to\ connect | \bConnect(ion)?Error | fetch\ failed | urlopen\ error
        | read-only\ file\ system | \bEROFS | command\ not\ found | :\ not\ found$ | executable\ file\ not\ found
        | spawn\ \S+\ ENOENT | env:\ .*No\ such\ file | not\ a\ git\ repository | cannot\ open\ shared\ object
        | no\ module\ named | cannot\ find\ (module|package)\ '[^./] | PackageNotFoundError | offline\ mode | --offline
        | environment\ variable\ .*(not\ set|missing|required) | must\ be\ set | NotPresent | KeyError:\ '(?-i:[A-Z]+_[A-Z_]+)'
        | GOPROXY=off | linker\ .*not\ found | pkg-config | run\.services\ failed",
    )
});

/// The test names something that is not there or is on its way out, or calls it in a way that it no longer takes.
static MISMATCH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ImportError | ModuleNotFoundError | DeprecationWarning | NameError | KeyError | has\ no\ attribute | does\ not\ have\ the\ attribute
        | TypeError:.*(argument|unpack) | values\ to\ unpack | fixture\ '.*'\ not\ found
        | is\ not\ a\ (function|constructor) | is\ not\ defined | Cannot\ find\ module | does\ not\ provide\ an\ export
        | Cannot\ (read|destructure)\ propert.*undefined | NoSuch(Method|Field)Error | NoClassDefFoundError
        | (?i: missing\ (\w+\ )?(field|key|property) | (field|is)\ required | required\ (field|key|property) )",
    )
});

static ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(assert|Assertion|Failed: DID NOT|expect\(|(Error: )?[Ee]xpect|org\.opentest4j)"));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[A-Za-z]"));
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"((?:file://)?[\w@+./-]+\.\w+)(?::\[?|\(|", line )(\d+)"#));
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(^|\W|[a-z])(error|exception|fatal|panic(ked)?)(\[\w+\]|\]| TS\d+)?[: ]|not found|no such file|^\S+:\d+:\d+",
    )
});

/// A test that ran and failed. `place` is the innermost line of the repository that was involved.
pub fn failure(message: &str, place: Option<(String, u32)>) -> Failure {
    let values = super::values::read(&COLOUR.replace_all(message, ""));
    let message = shorten(message);
    let is_assertion = ASSERTION.is_match(&message);
    let is_mismatch = !is_assertion && MISMATCH.is_match(&message);
    let class = if !is_assertion && WANTING.is_match(&message) {
        FailureClass::Environment
    } else if is_mismatch && place.as_ref().is_some_and(|(path, _)| is_test(path)) {
        FailureClass::Test
    } else {
        FailureClass::Code
    };
    let (path, line) = place.unzip();
    Failure { cause: RootCause { class, message, path, line }, is_mismatch, values }
}

/// A file that did not compile or load.
pub fn unbuildable(mut cause: RootCause) -> Failure {
    if cause.class == FailureClass::Code && cause.path.as_deref().is_some_and(is_test) {
        cause.class = FailureClass::Test;
    }
    Failure { cause, is_mismatch: true, values: None }
}

/// The first error in what a compiler, a linter or any other command printed while running in `folder`.
pub fn of_output(workspace: &Workspace, folder: &str, output: &str) -> RootCause {
    let output = COLOUR.replace_all(output, "");
    if let Some(cause) = of_traceback(workspace, folder, &output) {
        return cause;
    }
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_error = |line: &&str| !line.trim_start().to_lowercase().starts_with("warning") && COMPLAINT.is_match(line);
    let first = lines.iter().position(is_error).unwrap_or(lines.len().saturating_sub(3));
    let from_there = lines[first..].iter().take(MAX_LINES).copied().collect::<Vec<_>>().join("\n");
    let place = place_in(workspace, folder, &from_there).or_else(|| place_in(workspace, folder, &output));
    let message = if from_there.is_empty() { "it printed nothing" } else { &from_there };
    failure(&message.replace(&format!("{}/", workspace.inside("")), ""), place).cause
}

/// Python prints the error under its calls, and the first of a chain is the cause of the others.
fn of_traceback(workspace: &Workspace, folder: &str, output: &str) -> Option<RootCause> {
    let (before, traceback) = output.split_once("Traceback (most recent call last):\n")?;
    // An installer indents what its failed child printed, under a complaint of its own that says nothing.
    let margin = &before[before.trim_end_matches(' ').len()..];
    let lines = || traceback.lines().map_while(|line| line.strip_prefix(margin));
    let calls: Vec<&str> = lines().take_while(|line| line.starts_with(' ')).collect();
    let error = lines().skip(calls.len()).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let place = calls.iter().rev().find_map(|line| place_in(workspace, folder, line));
    let is_first = !margin.is_empty() || !before.lines().any(|line| COMPLAINT.is_match(line));
    (!error.is_empty() && is_first).then(|| failure(&error, place).cause)
}

/// The first `file:line` in `text` that is one of the tree's own files.
pub fn place_in(workspace: &Workspace, folder: &str, text: &str) -> Option<(String, u32)> {
    PLACE.captures_iter(text).take(500).find_map(|found| {
        let path = workspace.relative(folder, &found[1])?;
        let is_ours = !path.contains("node_modules/") && !path.contains("site-packages/") && workspace.has(&path);
        Some((path, found[2].parse().ok()?)).filter(|_| is_ours)
    })
}

fn is_test(path: &str) -> bool {
    Role::of(path, &PathPolicy::default()).is_test_side()
}

fn shorten(message: &str) -> String {
    let message = COLOUR.replace_all(message, "");
    let clip = |line: &str| match line.trim_end().char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.trim_end().to_owned(),
    };
    let lines = message.trim().lines().filter(|line| !line.trim().is_empty());
    lines.take(MAX_LINES).map(clip).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_classed_by_what_went_wrong_and_where() {
        let expected = [
            ("assert 100 == 105", "tests/test_a.py", FailureClass::Code, false),
            ("AssertionError: assert 'connection refused' == 'name is required'", "a.py", FailureClass::Code, false),
            ("ZeroDivisionError: division by zero", "src/a.py", FailureClass::Code, false),
            ("TypeError: pad() missing 1 required positional argument", "tests/test_a.py", FailureClass::Test, true),
            ("ConnectionRefusedError: [Errno 111]", "src/db.py", FailureClass::Environment, false),
            ("ModuleNotFoundError: No module named 'yaml'", "src/a.py", FailureClass::Environment, true),
            ("Error: Cannot find module './gone'", "test/a.test.js", FailureClass::Test, true),
        ];
        for (message, path, class, is_mismatch) in expected {
            let found = failure(message, Some((path.to_owned(), 1)));
            assert_eq!((found.cause.class, found.is_mismatch), (class, is_mismatch), "{message}");
        }
    }

    #[test]
    fn a_long_coloured_message_is_cut_to_a_few_plain_lines() {
        let message = shorten(&format!("\x1b[31m{}\x1b[0m\n\n{}", "é".repeat(500), "more\n".repeat(50)));
        assert_eq!(message.lines().count(), MAX_LINES);
        assert_eq!(message.lines().next().unwrap(), "é".repeat(MAX_LINE_CHARS) + "…");
    }
}
