//! Text that was decoded or pieced together from a host file, and still knows where each byte came from.

use std::ops::Range;

/// A hole stands for a value that is only known at run time. Its name lies between these two private-use characters.
pub const HOLE_START: char = '\u{e000}';
pub const HOLE_END: char = '\u{e001}';
const MAX_HOLE_NAME: usize = 200;

#[derive(Debug, Clone, Default)]
pub struct Text {
    string: String,
    /// Where each run starts, here and in the host file.
    runs: Vec<(usize, usize)>,
}

impl Text {
    pub fn of_file(text: &str) -> Self {
        Self::at(text, 0)
    }

    pub fn at(text: &str, host: usize) -> Self {
        Self { string: text.to_owned(), runs: vec![(0, host)] }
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
        let run = self.runs.partition_point(|&(start, _)| start <= offset).saturating_sub(1);
        self.runs.get(run).map_or(0, |&(start, host)| host + offset.saturating_sub(start))
    }

    pub fn push(&mut self, text: &str, host: usize) {
        if !text.is_empty() {
            self.runs.push((self.string.len(), host));
            self.string.push_str(text);
        }
    }

    pub fn push_hole(&mut self, name: &str, host: usize) {
        // A hole can lie in an SQL string or comment, which its name must not end.
        let is_safe = |it: &char| it.is_alphanumeric() || "_.:(),".contains(*it);
        let name: String = name.chars().filter(is_safe).take(MAX_HOLE_NAME).collect();
        self.push(&format!("{HOLE_START}{name}{HOLE_END}"), host);
    }

    pub fn push_part(&mut self, other: &Self, range: Range<usize>) {
        let part = other.get(range.clone());
        if part.is_empty() {
            return;
        }
        let base = self.string.len();
        self.push(part, other.host(range.start));
        let later = other.runs.iter().skip(other.runs.partition_point(|&(start, _)| start <= range.start));
        let inside = later.take_while(|&&(start, _)| start < range.end);
        self.runs.extend(inside.map(|&(start, host)| (base + start - range.start, host)));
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
        self.rewritten(|rest, offset| {
            let escape = rest.strip_prefix('\\')?;
            let code = |digits: usize| {
                let number = u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?;
                Some((digits + 2, char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)))
            };
            let (length, character) = match escape.chars().next()? {
                '\n' => return Some((2, Self::default())),
                'n' => (2, '\n'),
                'r' => (2, '\r'),
                't' => (2, '\t'),
                'u' => code(4)?,
                'x' => code(2)?,
                same @ ('\\' | '\'' | '"' | '/') => (2, same),
                _ => return None,
            };
            Some((length, Self::at(character.encode_utf8(&mut [0; 4]), self.host(offset))))
        })
    }
}

/// With each hole as `{name}`.
pub fn shown(text: &str) -> String {
    text.replace(HOLE_START, "{").replace(HOLE_END, "}")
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
