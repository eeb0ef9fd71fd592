//! Regular expressions as sets of texts, compared by samples of what each matches.

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// Enough to try each alternative of a pattern that a person wrote.
const MAX_SAMPLES: usize = 200;
/// No sample repeats a part more often than this.
const MAX_REPEATS: u32 = 100;

/// Texts that a pattern matches: one for each alternative, and for each end of a class or a repetition.
pub fn samples(pattern: &str) -> Option<Vec<String>> {
    let (compiled, whole) = (Regex::new(pattern).ok()?, of(&regex_syntax::parse(pattern).ok()?));
    // A pattern without anchors matches inside a longer text too.
    let padded = whole.iter().flat_map(|text| [text.clone(), format!("~{text}"), format!("{text}~")]);
    Some(padded.filter(|text| compiled.is_match(text)).collect())
}

/// Whether `wide` matches all that `narrow` does. None if either cannot be read.
pub fn is_within(narrow: &str, wide: &str) -> Option<bool> {
    let (texts, wide) = (samples(narrow).filter(|it| !it.is_empty())?, Regex::new(wide).ok()?);
    Some(texts.iter().all(|text| wide.is_match(text)))
}

fn of(pattern: &Hir) -> Vec<String> {
    let mut texts: Vec<String> = match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Class(Class::Unicode(class)) => {
            let has = |it: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(it));
            let mut printable = (' '..='~').filter(has);
            let ends = [printable.next().or(class.ranges().first().map(|it| it.start())), printable.next_back()];
            ends.into_iter().flatten().map(String::from).collect()
        }
        HirKind::Class(Class::Bytes(class)) => class.iter().take(1).map(|it| char::from(it.start()).into()).collect(),
        HirKind::Capture(group) => of(&group.sub),
        HirKind::Alternation(options) => options.iter().flat_map(of).collect(),
        HirKind::Repetition(repeated) => {
            let more = repeated.max.unwrap_or(repeated.min.saturating_add(2));
            let counts = [repeated.min, more].map(|count| count.min(MAX_REPEATS) as usize);
            of(&repeated.sub).iter().flat_map(|text| counts.map(|count| text.repeat(count))).collect()
        }
        // Each part varies in turn, so that the count is a sum and not a product.
        HirKind::Concat(parts) => {
            let parts: Vec<Vec<String>> = parts.iter().map(of).collect();
            let with = |varied: usize, text: &str| {
                let firsts = parts.iter().map(|it| it.first().map_or("", String::as_str)).enumerate();
                firsts.map(|(at, first)| if at == varied { text } else { first }).collect::<String>()
            };
            let variants = parts.iter().enumerate().flat_map(|(at, texts)| texts.iter().map(move |text| (at, text)));
            variants.take(MAX_SAMPLES).map(|(at, text)| with(at, text)).collect()
        }
    };
    texts.dedup();
    texts.truncate(MAX_SAMPLES);
    texts
}

#[cfg(test)]
mod tests {
    use super::is_within;

    #[test]
    fn a_pattern_with_fewer_alternatives_or_more_anchors_is_the_narrower() {
        for (narrow, wide) in [("a|b", "a|b|c"), ("^ab$", "ab"), ("x[0-4]y", r"x\dy"), ("ab+c", "ab*c"), ("abc", "b")] {
            assert_eq!((is_within(narrow, wide), is_within(wide, narrow)), (Some(true), Some(false)), "{narrow}");
        }
    }

    #[test]
    fn a_pattern_that_cannot_be_read_is_not_compared() {
        assert_eq!(is_within("(?<=a)b", "b"), None);
    }
}
