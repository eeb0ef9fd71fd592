//! Spark SQL's tokens. A placeholder of any templating style is one token, a hole.

use crate::delta::text::{HOLE_END, HOLE_START};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// In backticks.
    Quoted,
    String,
    Number,
    /// A placeholder, with any part of a name that is joined to it.
    Hole,
    Symbol,
    Hint,
    /// A string, comment or quoted name that runs to the end of the text.
    Unclosed,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    /// Whether this is the keyword or the symbol `word`.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Quoted | Kind::Hole)
    }

    /// Whether it is a name that is only known at run time, also in backticks.
    pub fn is_unknown_name(&self) -> bool {
        self.kind == Kind::Hole || (self.kind == Kind::Quoted && self.text.contains(HOLE_START))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// As written, without backticks.
    pub fn spelling(&self) -> &str {
        if self.kind == Kind::Quoted { self.text.trim_matches(['`', '"']) } else { self.text }
    }

    /// As Spark compares names.
    pub fn name(&self) -> String {
        self.spelling().to_lowercase()
    }

    /// What lies between a string's quotes.
    pub fn contents(&self) -> &str {
        let quoted = self.text.trim_start_matches(['r', 'R']);
        quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default()
    }
}

pub fn token_at<'a>(tokens: &[Token<'a>], index: usize) -> Token<'a> {
    let end = || Token { kind: Kind::End, text: "", start: tokens.last().map_or(0, Token::end) };
    tokens.get(index).copied().unwrap_or_else(end)
}

/// Whether the tokens from `index` on are these keywords or symbols.
pub fn reads(tokens: &[Token<'_>], index: usize, words: &[&str]) -> bool {
    words.iter().enumerate().all(|(step, word)| tokens.get(index + step).is_some_and(|token| token.is(word)))
}

pub fn find(tokens: &[Token<'_>], words: &[&str]) -> Option<usize> {
    (0..tokens.len()).find(|&index| reads(tokens, index, words))
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" => depth += 1,
            ")" if depth <= 1 => return Some(index),
            ")" => depth -= 1,
            _ => {}
        }
    }
    None
}

/// `>` is always one token, since it also closes `ARRAY<..>`.
const LONG_SYMBOLS: &[&str] = &["<=>", "?::", "<>", "!=", "<=", ">=", "==", "!>", "!<", "||", "::", "->", "=>", "<<"];
/// A placeholder that touches one of these is not part of a name.
const KEYWORDS: &[&str] = &["merge", "into", "using", "on", "when", "matched", "then", "set", "and", "or", "delete"];
/// `<name>` after one of these is a placeholder, since no operand ends there.
const BEFORE_NAMES: &[&str] = &["into", "using", "on", "set", "and", ".", "(", ",", "="];
const MAX_PLACEHOLDER: usize = 300;

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start) = (Vec::<Token<'_>>::new(), 0);
    while let Some(rest) = text.get(start..).filter(|rest| !rest.is_empty()) {
        let (kind, length) = next(rest, tokens.last(), start);
        let length = rest.ceil_char_boundary(length.max(1));
        if let Some(kind) = kind {
            tokens.push(Token { kind, text: rest.get(..length).unwrap_or(rest), start });
        }
        start += length;
    }
    tokens
}

/// The kind is absent for space and comments.
fn next(rest: &str, previous: Option<&Token<'_>>, start: usize) -> (Option<Kind>, usize) {
    let enclosed = |kind, length: Option<usize>| length.map_or((Some(Kind::Unclosed), rest.len()), |it| (kind, it));
    let follows_name = || previous.is_some_and(|it| it.end() == start && (it.is_name() || it.is_any(&[")", "]"])));
    match rest.as_bytes() {
        [b'-', b'-', ..] => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
        [b'/', b'*', third, ..] => enclosed((*third == b'+').then_some(Kind::Hint), comment(rest.as_bytes())),
        [b'\'' | b'"', ..] => enclosed(Some(Kind::String), quoted(rest.as_bytes(), true)),
        [b'r' | b'R', raw @ ..] if matches!(raw, [b'\'' | b'"', ..]) => {
            enclosed(Some(Kind::String), quoted(raw, false).map(|length| length + 1))
        }
        [b'`', ..] => enclosed(Some(Kind::Quoted), quoted(rest.as_bytes(), false)),
        [b'<', ..] if previous.is_some_and(|it| it.is_any(BEFORE_NAMES)) && angled(rest) > 0 => {
            (Some(Kind::Hole), angled(rest))
        }
        _ if rest.starts_with(|it: char| it.is_whitespace() || it == '\u{feff}') => (None, 1),
        bytes => match number(bytes).filter(|_| !(rest.starts_with('.') && follows_name())) {
            Some(length) => (Some(Kind::Number), length),
            None => name(rest).unwrap_or_else(|| {
                (Some(Kind::Symbol), LONG_SYMBOLS.iter().find(|it| rest.starts_with(**it)).map_or(1, |it| it.len()))
            }),
        },
    }
}

fn comment(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut index) = (1_usize, 2);
    while depth > 0 {
        match bytes.get(index..index + 2)? {
            b"/*" if bytes.get(index + 2) != Some(&b'+') => depth += 1,
            b"*/" => depth -= 1,
            _ => index -= 1,
        }
        index += 2;
    }
    Some(index)
}

fn quoted(bytes: &[u8], has_escapes: bool) -> Option<usize> {
    let (quote, mut index) = (*bytes.first()?, 1);
    loop {
        match *bytes.get(index)? {
            b'\\' if has_escapes => index += 2,
            byte if byte == quote && bytes.get(index + 1) == Some(&quote) => index += 2,
            byte if byte == quote => return Some(index + 1),
            _ => index += 1,
        }
    }
}

/// Absent for a name that starts with digits, such as `2nd`.
fn number(bytes: &[u8]) -> Option<usize> {
    let digits = |from: usize| from + bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    let is = |index: usize, options: &[u8]| bytes.get(index).is_some_and(|it| options.contains(it));
    let mut end = digits(0);
    if is(end, b".") {
        end = digits(end + 1);
    }
    if !bytes.iter().take(end).any(u8::is_ascii_digit) {
        return None;
    }
    let exponent = end + 1 + usize::from(is(end + 1, b"+-"));
    if is(end, b"eE") && digits(exponent) > exponent {
        end = digits(exponent);
    }
    end += if is(end, b"bB") && is(end + 1, b"dD") { 2 } else { usize::from(is(end, b"lLsSyYdDfF")) };
    (!bytes.get(end).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')).then_some(end)
}

fn word(rest: &str) -> usize {
    rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len())
}

fn name(rest: &str) -> Option<(Option<Kind>, usize)> {
    let (mut kind, mut end) = (Kind::Word, 0);
    loop {
        let tail = rest.get(end..)?;
        let length = word(tail);
        let is_keyword =
            || KEYWORDS.iter().any(|it| tail.get(..length).is_some_and(|word| it.eq_ignore_ascii_case(word)));
        if length > 0 {
            if end > 0 && is_keyword() {
                break;
            }
            end += length;
            if placeholder(rest.get(end..)?).is_none() || is_keyword() {
                break;
            }
        } else if let Some(length) = placeholder(tail) {
            (kind, end) = (Kind::Hole, end + length);
        } else {
            break;
        }
    }
    let is_marked = |name: &str| name.len() > 4 && name.starts_with("__") && name.ends_with("__");
    (end > 0).then_some((Some(if is_marked(rest.get(..end)?) { Kind::Hole } else { kind }), end))
}

/// A host's hole, `{name}`, `${name}`, `$name` or `%(name)s`.
fn placeholder(rest: &str) -> Option<usize> {
    let until = |end: u8| rest.bytes().take(MAX_PLACEHOLDER).position(|byte| byte == end).map(|index| index + 1);
    match rest.as_bytes() {
        [b'{', b'{', ..] | [b'$', b'{', b'{', ..] => {
            until(b'}').map(|end| end + 1).filter(|&end| rest.is_char_boundary(end))
        }
        [b'{', ..] | [b'$', b'{', ..] => until(b'}'),
        [b'$', b'(', ..] => until(b')'),
        [b'$', ..] => Some(1 + word(rest.get(1..)?)).filter(|&length| length > 1),
        [b'%', b'(', ..] => until(b')').filter(|&end| rest.get(end..).map(word) == Some(1)).map(|end| end + 1),
        _ if rest.starts_with(HOLE_START) => {
            let end = rest.char_indices().take(MAX_PLACEHOLDER).find(|&(_, it)| it == HOLE_END)?;
            Some(end.0 + HOLE_END.len_utf8())
        }
        _ => None,
    }
}

/// The length of `<name>`, or 0.
fn angled(rest: &str) -> usize {
    let length = rest.get(1..).map_or(0, word);
    if length > 0 && rest.as_bytes().get(length + 1) == Some(&b'>') { length + 2 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(sql: &str) -> Vec<&str> {
        tokens(sql).iter().map(|token| token.text).collect()
    }

    #[test]
    fn strings_and_comments_hide_what_is_in_them() {
        assert_eq!(texts(r"r'\' 'a\'b''c' /* x /* y */ z */ `a``b` -- ;"), [r"r'\'", r"'a\'b''c'", "`a``b`"]);
    }

    #[test]
    fn numbers_keep_their_suffix_and_names_may_start_with_a_digit() {
        let kinds: Vec<Kind> = tokens("1.05BD 1e-3 10L 2nd").iter().map(|token| token.kind).collect();
        assert_eq!(kinds, [Kind::Number, Kind::Number, Kind::Number, Kind::Word]);
    }

    #[test]
    fn a_placeholder_joins_a_name_but_not_a_keyword() {
        assert_eq!(texts("${db}_${n}.t MATCHED{more} THEN"), ["${db}_${n}", ".", "t", "MATCHED", "{more}", "THEN"]);
    }
}
