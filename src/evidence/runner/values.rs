//! Finds the expected and the actual value in a failure's message.

use std::sync::LazyLock;

use regex::Regex;

use super::diagnosis::pattern;
use crate::model::results::Values;

/// Where a runner names only a left and a right side, the right is taken to be the expected one.
static PAIRS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        // Rust.
        r"(?m)^\s*left: (?<actual>.*)\n\s*right: (?<expected>.*)",
        // Jest, Vitest and testify.
        r"(?mi)^\s*expected ?: +(?<expected>.*)\n+\s*(?:received|actual) *: +(?<actual>.*)",
        // JUnit.
        r"(?s)expected: ?<(?<expected>.*)> but was: ?<(?<actual>.*)>",
        // unittest.
        r"^AssertionError: (?:\w+ differ: )?(?<actual>.+) != (?<expected>.+)",
        // Go's custom, in either order.
        r"(?i)(?:\bgot\b:?| =) *(?<actual>.+?)[,;.]?\s+(?:but )?(?:want(?:ed)?|expected)\b:? *(?<expected>.+)",
        r"(?i)\b(?:want(?:ed)?|expected)\b:? *(?<expected>.+?)[,;.]?\s+(?:but )?got\b:? *(?<actual>.+)",
    ]
    .map(pattern)
});
/// The legend above a diff of Jest or Vitest.
static LEGEND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^- (Expected|Snapshot).*\n\+ Received.*\n\n"));

pub fn read(message: &str) -> Option<Values> {
    in_diff(message).or_else(|| {
        let found = PAIRS.iter().find_map(|pair| pair.captures(message))?;
        Values::new(&found["expected"], &found["actual"])
    })
}

fn in_diff(message: &str) -> Option<Values> {
    let diff = &message[LEGEND.find(message)?.end()..];
    let is_source_or_stack = |line: &&str| line.starts_with(" ❯ ") || line.trim_start().starts_with("at ");
    let side = |sign: char| {
        let lines = diff.lines().take_while(|line| !is_source_or_stack(line));
        let own = lines.filter_map(|line| line.strip_prefix([sign, ' ']));
        own.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    };
    Values::new(&side('-'), &side('+'))
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn each_runner_s_way_of_comparing_gives_both_values() {
        let messages = [
            "assertion `left == right` failed\n  left: 7\n right: 5",
            "expect(received).toBe(expected)\n\nExpected: 5\nReceived: 7",
            "Not equal: \n    expected: 5\n    actual  : 7",
            "org.opentest4j.AssertionFailedError: expected: <5> but was: <7>",
            "AssertionError: 7 != 5",
            "Sum(2, 3) = 7, want 5",
            "got 7; want 5",
            "expected 5 but got 7",
        ];
        for message in messages {
            let values = read(message).map(|it| (it.expected, it.actual));
            assert_eq!(values, Some(("5".to_owned(), "7".to_owned())), "{message}");
        }
        assert_eq!(read("ValueError: too short"), None);
    }

    #[test]
    fn a_diff_gives_its_two_sides() {
        let values = read("- Expected  - 1\n+ Received  + 1\n\n  [\n-   5,\n+   7,\n  ]\n    at f (a.js:1:1)").unwrap();
        assert_eq!((&*values.expected, &*values.actual), ("[\n  5,\n]", "[\n  7,\n]"));
    }
}
