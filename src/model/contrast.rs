//! Shortens two versions of a text so that the place where they differ is what remains.

const MAX_LINES: usize = 8;
const MAX_CHARS: usize = 200;
/// What is kept ahead of the first difference.
const LEADING_LINES: usize = 2;
const LEADING_CHARS: usize = 60;

pub fn contrast(before: &str, after: &str) -> (String, String) {
    let (old, new): (Vec<&str>, Vec<&str>) = (before.lines().collect(), after.lines().collect());
    let shared = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let is_short = old.len().max(new.len()) <= MAX_LINES;
    let first = if is_short || old == new { 0 } else { shared.saturating_sub(LEADING_LINES) };
    (window(&old, &new, first), window(&new, &old, first))
}

/// As `contrast`, but texts that it could have given are not cut a second time.
pub fn fitted(before: &str, after: &str) -> (String, String) {
    const ELLIPSES: usize = 2;
    let is_short = |line: &str| line.chars().count() <= MAX_CHARS + ELLIPSES;
    let fits = |text: &str| text.lines().count() <= MAX_LINES + ELLIPSES && text.lines().all(is_short);
    if fits(before) && fits(after) { (before.to_owned(), after.to_owned()) } else { contrast(before, after) }
}

/// For where there is less room still: `max_chars` of each text in all, from a little ahead of the first difference.
pub fn narrowed(before: &str, after: &str, max_chars: usize) -> (String, String) {
    let leading = LEADING_CHARS.min(max_chars / 3);
    (cut(before, after, max_chars, leading), cut(after, before, max_chars, leading))
}

fn window(own: &[&str], other: &[&str], first: usize) -> String {
    let line = |(number, text): (usize, &&str)| cut(text, other.get(number).unwrap_or(&""), MAX_CHARS, LEADING_CHARS);
    let lines = own.iter().enumerate().skip(first).take(MAX_LINES).map(line);
    let ellipsis = |is_cut: bool| is_cut.then(|| "…".to_owned());
    let all = ellipsis(first > 0).into_iter().chain(lines).chain(ellipsis(own.len() > first + MAX_LINES));
    all.collect::<Vec<_>>().join("\n")
}

fn cut(own: &str, other: &str, max_chars: usize, leading: usize) -> String {
    let (length, longest) = (own.chars().count(), own.chars().count().max(other.chars().count()));
    let shared = own.chars().zip(other.chars()).take_while(|(own, other)| own == other).count();
    let start = if longest <= max_chars || own == other { 0 } else { shared.saturating_sub(leading) };
    let kept: String = own.chars().skip(start).take(max_chars).collect();
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{kept}{}", ellipsis(start > 0), ellipsis(length - start > max_chars))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_stay_whole() {
        assert_eq!(contrast("a\nb", "a\nc"), ("a\nb".to_owned(), "a\nc".to_owned()));
    }

    #[test]
    fn a_long_line_keeps_the_place_where_it_differs() {
        let text = |middle: &str| format!("{}{middle}{}", "é".repeat(900), "z".repeat(900));
        let (before, after) = contrast(&text("OLD"), &text("NEW"));
        assert!(before.starts_with("…é") && before.contains("OLD") && before.ends_with("z…"), "{before}");
        assert_eq!(after, before.replace("OLD", "NEW"));
    }

    #[test]
    fn many_lines_keep_the_one_that_differs() {
        let text = |middle: &str| format!("{}{middle}\n{}", "same\n".repeat(40), "more\n".repeat(40));
        let (before, after) = contrast(&text("OLD"), &text("NEW"));
        assert_eq!(before, "…\nsame\nsame\nOLD\nmore\nmore\nmore\nmore\nmore\n…");
        assert_eq!(after, before.replace("OLD", "NEW"));
    }

    #[test]
    fn a_text_that_only_grew_shows_its_new_end() {
        let long = "a".repeat(500);
        assert!(contrast(&long, &format!("{long}END")).1.ends_with("aEND"));
    }
}
