//! Text from a pull request, made inert for GitHub's Markdown.

use crate::model::words::printable;

const MAX_PROSE_CHARS: usize = 600;
const MAX_LINE_CHARS: usize = 200;
const MAX_BLOCK_LINES: usize = 12;
/// GitHub looks for mentions and references after it has decoded escapes, so only a real character parts them.
const WORD_JOINER: char = '\u{2060}';

pub fn clip(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn one_line(text: &str, max_chars: usize) -> String {
    printable(&clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), max_chars))
}

/// One line of running text. Code spans are kept; all other markup is shown as typed.
pub fn prose(text: &str) -> String {
    let text = one_line(text, MAX_PROSE_CHARS);
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len().is_multiple_of(2) || text.contains("``") {
        return literal(&text);
    }
    let piece = |(index, part): (usize, &&str)| if index % 2 == 1 { code(part) } else { literal(part) };
    parts.iter().enumerate().map(piece).collect()
}

fn literal(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut previous = ' ';
    for (offset, character) in text.char_indices() {
        let (before, rest) = text.split_at(offset);
        let starts_list = match character {
            '-' | '+' => before.is_empty(),
            '.' | ')' => !before.is_empty() && before.bytes().all(|it| it.is_ascii_digit()),
            _ => false,
        };
        let starts_link = rest.starts_with("://") || (character == '.' && before.ends_with("www"));
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '@' => out.extend(['@', WORD_JOINER]),
            '#' => out.extend(['\\', '#', WORD_JOINER]),
            '_' if previous.is_alphanumeric() => out.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', character]),
            _ if starts_link => out.extend([WORD_JOINER, character]),
            _ if starts_list => out.extend(['\\', character]),
            _ => out.push(character),
        }
        previous = character;
    }
    out
}

/// Keeps a search of the comment's source from finding a marker that a pull request wrote.
fn without_markers(text: &str) -> String {
    text.replace("<!--", &format!("<!{WORD_JOINER}--"))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// A code span.
pub fn code(text: &str) -> String {
    let text = without_markers(&one_line(text, MAX_LINE_CHARS));
    if text.is_empty() {
        return String::new();
    }
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let padding = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

pub fn fenced(language: &str, text: &str) -> String {
    let text = without_markers(&printable(text));
    let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// The first lines of `text`, each after `prefix`.
pub fn excerpt(prefix: &str, text: &str) -> String {
    let lines = text.lines().take(MAX_BLOCK_LINES);
    let mut out: String = lines.map(|line| format!("{prefix}{}\n", clip(line, MAX_LINE_CHARS))).collect();
    if text.lines().count() > MAX_BLOCK_LINES {
        out.push_str(&format!("{prefix}…\n"));
    }
    out
}

/// Empty when there is nothing on either side.
pub fn diff(before: &str, after: &str) -> String {
    let lines = crate::report::behaviour::diff(before, after, usize::MAX).join("\n");
    if lines.is_empty() { lines } else { fenced("diff", &lines) }
}
