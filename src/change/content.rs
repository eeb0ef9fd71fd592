//! A file's bytes as text, however it was saved, and the lines that differ between two texts.

use std::ops::Range;
use std::rc::Rc;

use similar::{Algorithm, DiffTag};

/// Larger files are not read. A check that needs one is undecided.
pub const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Absent,
    /// Decoded, with no byte-order mark and with `\n` line ends.
    Text(Rc<str>),
    Binary,
    Symlink(String),
    Submodule,
    TooLarge,
    /// The tree names an object that the repository does not hold.
    Missing,
}

impl Content {
    pub fn decode(bytes: &[u8]) -> Self {
        if bytes.len() > MAX_FILE_BYTES {
            return Self::TooLarge;
        }
        let text = match encoding_rs::Encoding::for_bom(bytes) {
            Some((encoding, _)) => encoding.decode_with_bom_removal(bytes).0,
            None => match std::str::from_utf8(bytes) {
                // A NUL in a comment is valid in several languages, and must not hide the file.
                Ok(text)
                    if bytes.iter().take(8000).filter(|&&byte| byte == 0).count() * 20 <= bytes.len().min(8000) =>
                {
                    text.into()
                }
                _ if bytes.iter().take(8000).any(|&byte| byte == 0) => return Self::Binary,
                _ => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
            },
        };
        if text.contains('\r') {
            return Self::Text(text.replace("\r\n", "\n").replace('\r', "\n").into());
        }
        Self::Text(text.into())
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Why a check that needs this file cannot finish.
    pub fn obstacle(&self) -> Option<&'static str> {
        match self {
            Self::TooLarge => Some("is larger than 16 MiB; split it or keep it out of git"),
            Self::Missing => Some("is missing from the object store; fetch without `--filter`"),
            _ => None,
        }
    }
}

/// Lines that were replaced, counted from 1. Either range may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let from_one = |range: Range<usize>| range.start as u32 + 1..range.end as u32 + 1;
    similar::capture_diff_slices(Algorithm::Myers, &old, &new)
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .map(|op| Hunk { old: from_one(op.old_range()), new: from_one(op.new_range()) })
        .collect()
}

/// Where a line of `old` is in `new`.
pub fn line_after(old: &str, new: &str, line: u32) -> u32 {
    let above = hunks(old, new).into_iter().rfind(|hunk| hunk.old.end <= line);
    above.map_or(line, |above| line - above.old.end + above.new.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_ends_give_the_same_text() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [&utf16[..], b"\xe9\nb", "\u{feff}é\r\nb".as_bytes()] {
            assert_eq!(Content::decode(bytes).text(), Some("é\nb"));
        }
        assert_eq!(Content::decode(b"\x89PNG\0\0\0\r"), Content::Binary);
    }

    #[test]
    fn hunks_count_lines_from_one() {
        assert_eq!(hunks("a\nb\nc\n", "a\nx\ny\nc\n"), [Hunk { old: 2..3, new: 2..4 }]);
    }
}
