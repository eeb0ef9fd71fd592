//! The JSON that runners report in.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

use super::diagnosis::pattern;
use crate::change::path::spelled;
use crate::model::results::Ending;

/// An escaped backslash, a pair of surrogates, or one alone.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u(d[89a-f][0-9a-f]{2})"));

/// Python and JavaScript write lone surrogates, which are no text. Python's stand for the bytes of a file's name.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mend = |found: &Captures<'_>| match found.get(1).and_then(|it| u16::from_str_radix(it.as_str(), 16).ok()) {
        None => Cow::Owned(found[0].to_owned()),
        Some(unit @ 0xdc80..=0xdcff) => format!("\\{}", spelled(&unit.to_be_bytes()[1..])).into(),
        Some(_) => "\u{fffd}".into(),
    };
    serde_json::from_str(&ESCAPE.replace_all(json, mend))
}

/// One event to a line. A line that cannot be read may have told of a failure, so the run is not whole.
pub fn parse_lines<T: DeserializeOwned>(report: &str) -> (Vec<T>, Ending) {
    let (mut events, mut ending) = (Vec::new(), Ending::Complete);
    for line in report.lines().filter(|line| !line.trim().is_empty()) {
        match parse(line) {
            Ok(event) => events.push(event),
            Err(error) => {
                let detail = format!("a line of the runner's report cannot be read ({error})");
                ending = Ending::Early { path: String::new(), detail };
            }
        }
    }
    (events, ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_is_lost_without_a_word() {
        let (events, ending) = parse_lines::<String>(r#""\ud83d\ude00 \ud83d caf\udce9 \\ud800""#);
        assert_eq!((events, ending), (vec!["😀 \u{fffd} caf\\351 \\ud800".to_owned()], Ending::Complete));
        let (events, ending) = parse_lines::<String>("\"a\"\n\"cut sho\n\"b\"\n");
        assert!(events.len() == 2 && matches!(ending, Ending::Early { .. }));
    }
}
