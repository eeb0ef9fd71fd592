//! Text that was decoded or pieced together from a host file, and still knows where each byte came from.

use std::ops::Range;

/// A hole stands for a value that is only known at run time. Its name lies between these two private-use characters.
pub const HOLE_START: char = '\u{e000}';
pub const HOLE_END: char = '\u{e001}';
pub const MAX_HOLE_NAME: usize = 200;

#[derive(Debug, Clone, Default)]
pub struct Text {
    string: String,
    runs: Vec<Run>,
}

/// A stretch of the text that comes from one place.
#[derive(Debug, Clone, Copy)]
struct Run {
    start: usize,
    host: usize,
    /// It is not in the host file, and all of it points at the one byte that gave rise to it.
    is_generated: bool,
}

impl Text {
    pub fn of_file(text: &str) -> Self {
        Self::at(text, 0)
    }

    pub fn at(text: &str, host: usize) -> Self {
        Self { string: text.to_owned(), runs: vec![Run { start: 0, host, is_generated: false }] }
    }

    pub fn generated(text: &str, host: usize) -> Self {
        Self { string: text.to_owned(), runs: vec![Run { start: 0, host, is_generated: true }] }
    }

    pub fn hole(name: &str, host: usize) -> Self {
        let mut text = Self::default();
        text.push_hole(name, host);
        text
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn len(&self) -> usize {
        self.string.len()
    }

    pub fn get(&self, range: Range<usize>) -> &str {
        self.string.get(range).unwrap_or_default()
    }

    /// The byte of the host file that `offset` came from.
    pub fn host(&self, offset: usize) -> usize {
        self.run_at(offset).host
    }

    /// The rest of the run that `offset` lies in.
    fn run_at(&self, offset: usize) -> Run {
        let index = self.runs.partition_point(|run| run.start <= offset).saturating_sub(1);
        let run = self.runs.get(index).copied().unwrap_or(Run { start: offset, host: 0, is_generated: true });
        let skipped = if run.is_generated { 0 } else { offset.saturating_sub(run.start) };
        Run { start: offset, host: run.host + skipped, ..run }
    }

    pub fn push(&mut self, text: &str, host: usize) {
        if !text.is_empty() {
            self.runs.push(Run { start: self.string.len(), host, is_generated: false });
            self.string.push_str(text);
        }
    }

    pub fn push_hole(&mut self, name: &str, host: usize) {
        let name: String = name.chars().filter(|it| may_name_hole(*it)).take(MAX_HOLE_NAME).collect();
        self.push(&format!("{HOLE_START}{name}{HOLE_END}"), host);
    }

    pub fn push_part(&mut self, other: &Self, range: Range<usize>) {
        let part = other.get(range.clone());
        if part.is_empty() {
            return;
        }
        let base = self.string.len();
        self.string.push_str(part);
        let later = other.runs.iter().skip(other.runs.partition_point(|run| run.start <= range.start));
        let runs =
            [other.run_at(range.start)].into_iter().chain(later.copied().take_while(|run| run.start < range.end));
        self.runs.extend(runs.map(|run| Run { start: base + run.start - range.start, ..run }));
    }

    pub fn append(&mut self, other: &Self) {
        self.push_part(other, 0..other.len());
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        part.push_part(self, range);
        part
    }

    /// Each line with its line end, and where it starts.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        self.string.split_inclusive('\n').scan(0, |next, line| {
            let start = *next;
            *next += line.len();
            Some((start, line))
        })
    }

    /// Rewrites the text from left to right. `rewrite` sees the rest of it and its offset, and may answer with how
    /// many bytes to drop and what to put there.
    pub fn rewritten(&self, mut rewrite: impl FnMut(&str, usize) -> Option<(usize, Self)>) -> Self {
        let (mut out, mut copied, mut offset) = (Self::default(), 0, 0);
        while let Some(character) = self.get(offset..self.len()).chars().next() {
            match rewrite(self.get(offset..self.len()), offset) {
                Some((length, replacement)) if length > 0 => {
                    out.push_part(self, copied..offset);
                    out.append(&replacement);
                    offset += length;
                    copied = offset;
                }
                _ => offset += character.len_utf8(),
            }
        }
        out.push_part(self, copied..self.len());
        out
    }

    /// Decodes the backslash escapes that JSON, Python, Scala and Java share. Others stay as they are.
    pub fn unescaped(&self) -> Self {
        let (mut out, mut copied) = (Self::default(), 0);
        for (offset, _) in self.string.match_indices('\\') {
            let Some((length, character)) = escape(self.get(offset + 1..self.len())).filter(|_| offset >= copied)
            else {
                continue;
            };
            out.push_part(self, copied..offset);
            if let Some(character) = character {
                out.push(character.encode_utf8(&mut [0; 4]), self.host(offset));
            }
            copied = offset + 1 + length;
        }
        out.push_part(self, copied..self.len());
        out
    }
}

/// The length of what follows a backslash, and the character that it stands for.
fn escape(rest: &str) -> Option<(usize, Option<char>)> {
    let code = |digits: usize| {
        let number = u32::from_str_radix(rest.get(1..=digits)?, 16).ok()?;
        Some((digits + 1, char::from_u32(number).or(Some(char::REPLACEMENT_CHARACTER))))
    };
    match rest.as_bytes() {
        // A line that is continued, and the first half of a Windows line end.
        [b'\n', ..] | [b'r', b'\\', b'n', ..] => Some((1, None)),
        [b'n', ..] => Some((1, Some('\n'))),
        [b'r', ..] => Some((1, Some('\r'))),
        [b't', ..] => Some((1, Some('\t'))),
        [b'u', ..] => code(4),
        [b'x', ..] => code(2),
        [same @ (b'\\' | b'\'' | b'"' | b'/'), ..] => Some((1, Some(char::from(*same)))),
        _ => None,
    }
}

/// A hole can lie in an SQL string or comment, which its name must not end.
pub fn may_name_hole(character: char) -> bool {
    character.is_alphanumeric() || "_.:(),".contains(character)
}

/// The runs of letters, digits and underscores.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// With each hole as `{name}`.
pub fn shown(text: &str) -> String {
    text.replace(HOLE_START, "{").replace(HOLE_END, "}")
}

/// The text around each `{name}`.
pub fn literal_pieces(shown: &str) -> impl Iterator<Item = &str> {
    shown.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, text)| text))
}

/// Whether some values for each `{name}` in the pattern give the text.
pub fn may_fill(pattern: &str, text: &str) -> bool {
    let pieces: Vec<&str> = literal_pieces(pattern).collect();
    let [first, middle @ .., last] = pieces.as_slice() else { return pattern == text };
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.and_then(|inner| middle.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// On one line, and short enough for a message.
pub fn brief(text: &str) -> String {
    const MAX_CHARACTERS: usize = 100;
    let mut characters = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let kept: String = characters.by_ref().take(MAX_CHARACTERS).collect();
    shown(&kept) + if characters.next().is_some() { "…" } else { "" }
}

/// Without the names of holes that are plain variables, which can be renamed with no change in meaning.
pub fn without_variable_names(text: &str) -> String {
    let mut pieces = text.split(HOLE_START);
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once(HOLE_END).unwrap_or((piece, ""));
        out.extend(["{", if name.contains(['(', ':']) { name } else { "" }, "}", rest]);
    }
    out
}

/// `needle` must be in lower case.
pub fn mentions(text: &str, needle: &str) -> bool {
    text.as_bytes().windows(needle.len()).any(|window| window.eq_ignore_ascii_case(needle.as_bytes()))
}

/// Turns byte offsets of a file into lines and columns, both from 1.
pub struct Positions<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Positions<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, line_starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    pub fn of(&self, offset: usize) -> (u32, u32) {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let start = self.line_starts.get(line.saturating_sub(1)).copied().unwrap_or(0);
        // Counting the characters of a minified file again for each finding would take too long.
        const MAX_COUNTED: usize = 1 << 16;
        let before = self.text.get(start..offset).unwrap_or_default();
        (line as u32, if before.len() > MAX_COUNTED { before.len() } else { before.chars().count() } as u32 + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_survive_escapes_and_slices() {
        let host = r#"x = "a\n\u00e9 WHEN""#;
        let decoded = Text::of_file(host).part(5..host.len() - 1).unescaped();
        assert_eq!(decoded.as_str(), "a\né WHEN");
        let tail = decoded.part(2..decoded.len());
        assert_eq!(tail.host(tail.as_str().find("WHEN").unwrap()), host.find("WHEN").unwrap());
    }

    #[test]
    fn columns_count_characters() {
        assert_eq!(Positions::new("a\néé x").of(7), (2, 4));
    }
}
