//! Numbers and strings, with one spelling for each value.

use super::{Kind, Lowerer, Node, Syntax};

impl Lowerer<'_> {
    /// A fraction keeps its point, since `1 / 2` and `1 / 2.0` can differ.
    pub fn number(&self, node: Syntax<'_>) -> Node {
        let digits = self.text(node).replace('_', "").to_lowercase();
        let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| digits.starts_with(prefix));
        let suffixes: &[char] = if radix.is_some() { &['u', 'i', 'l', 'n'] } else { &['u', 'i', 'l', 'n', 'f', 'd'] };
        let bare = digits.split(suffixes).next().unwrap_or_default();
        let canonical = match radix {
            Some((_, radix)) => {
                u128::from_str_radix(bare.get(2..).unwrap_or_default(), radix).ok().map(|it| it.to_string())
            }
            None if bare.contains(['.', 'e']) => bare.parse::<f64>().ok().map(|value| format!("{value:?}")),
            None => bare.parse::<u128>().ok().map(|value| value.to_string()),
        };
        self.constant(Kind::Number, canonical.as_deref().unwrap_or(&digits), node)
    }

    /// A quoted literal with any prefix and any kind of quote.
    pub fn string(&self, node: Syntax<'_>, is_raw: bool) -> Node {
        let quoted = self.text(node).trim_start_matches(char::is_alphabetic).trim_matches('#');
        let width =
            if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''")) { 3 } else { 1 };
        let content = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or_default();
        if is_raw || !content.contains('\\') {
            return self.constant(Kind::Text, content, node);
        }
        self.constant(Kind::Text, &unescaped(content), node)
    }
}

pub fn unescaped(content: &str) -> String {
    let (mut text, mut characters) = (String::with_capacity(content.len()), content.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => text.push(character),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('\n') => {}
            Some(quoted @ ('\\' | '\'' | '"' | '`')) => text.push(quoted),
            Some(letter @ ('x' | 'u')) => {
                let rest = characters.as_str();
                let (digits, length) = match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
                    Some((digits, _)) => (digits, digits.len() + 2),
                    None => rest.get(..if letter == 'x' { 2 } else { 4 }).map_or(("", 0), |it| (it, it.len())),
                };
                match u32::from_str_radix(digits, 16) {
                    Ok(code) => {
                        text.push_str(&char::from_u32(code).map_or_else(|| format!("\\u{code:x}"), String::from));
                        characters = rest[length..].chars();
                    }
                    Err(_) => text.extend(['\\', letter]),
                }
            }
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}
