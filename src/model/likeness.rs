//! Whether two failures are the same one.

use std::sync::LazyLock;

use regex::Regex;

use super::results::Failure;

/// Places in the source, which move with any edit above them, and addresses in memory.
#[expect(clippy::expect_used, reason = "the pattern is a literal that the tests use")]
static INCIDENTAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w./-]+\.[a-z]+(:\d+)+|, line \d+|\b0x[0-9a-f]{8,}").expect("a valid pattern"));

impl Failure {
    /// Whether one test fails in the same way on two trees. `again` is how it failed in a second run on the tree of
    /// `before`. What differs between those two, such as a time or a temporary path, tells nothing.
    pub fn is_same_as(&self, before: &Self, again: Option<&Self>) -> bool {
        let (now, before) = (self.wording(), before.wording());
        let Some(again) = again.map(Self::wording).filter(|again| *again != before) else { return now == before };
        let texts = [&now, &before, &again].map(|text| text.split_whitespace());
        keeps_steady_start(texts.clone()) && keeps_steady_start(texts.map(Iterator::rev))
    }

    /// Whether two tests of one run fail alike: in the same words, at the same line, or with the same kind of error.
    pub fn resembles(&self, other: &Self) -> bool {
        let has_same_place = self.place().is_some() && self.place() == other.place();
        let has_same_kind = self.kind_of_error().is_some() && self.kind_of_error() == other.kind_of_error();
        has_same_place || has_same_kind || self.wording() == other.wording()
    }

    fn wording(&self) -> String {
        let message = &self.cause.message;
        let text = match &self.values {
            // The lines after the first quote the test's source.
            Some(it) => format!("{}\n{}\n{}", message.lines().next().unwrap_or_default(), it.expected, it.actual),
            None => message.clone(),
        };
        INCIDENTAL.replace_all(&text, "").into_owned()
    }

    fn place(&self) -> Option<(&str, u32)> {
        self.cause.path.as_deref().zip(self.cause.line)
    }

    /// The name before the message. A comparison that failed is about its values, and has none.
    fn kind_of_error(&self) -> Option<&str> {
        self.cause.message.split_whitespace().next()?.strip_suffix(':').filter(|_| self.values.is_none())
    }
}

/// Whether `now` begins with all the words that both runs on the old tree begin with.
fn keeps_steady_start<'t>([mut now, before, again]: [impl Iterator<Item = &'t str>; 3]) -> bool {
    before.zip(again).take_while(|(first, second)| first == second).all(|(word, _)| now.next() == Some(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::run::{FailureClass, RootCause};

    fn failure(message: &str) -> Failure {
        let cause = RootCause { class: FailureClass::Code, message: message.into(), path: None, line: None };
        Failure { cause, is_mismatch: false, values: None }
    }

    #[test]
    fn a_failure_is_the_same_but_for_what_varies_by_itself() {
        for (now, before, again, is_same) in [
            ("a_test.go:14: no <A at 0x7f00aa001122>", "a_test.go:9: no <A at 0x7f11bb003344>", None, true),
            ("assert 0 == 3", "OSError: No space left on device", None, false),
            ("assert 2 == 3", "assert 1 == 3", Some("assert 1 == 3"), false),
            ("Timeout: after 1.7 s", "Timeout: after 1.52 s", Some("Timeout: after 1.51 s"), true),
            ("KeyError: 'a'", "Timeout: after 1.52 s", Some("Timeout: after 1.51 s"), false),
            ("10:03 no answer", "10:01 no answer", Some("10:02 no answer"), true),
            ("10:03 the total is 0", "10:01 no answer", Some("10:02 no answer"), false),
        ] {
            assert_eq!(failure(now).is_same_as(&failure(before), again.map(failure).as_ref()), is_same, "{now}");
        }
    }
}
