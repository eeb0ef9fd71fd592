//! String literals, and the methods that shape them.

use tree_sitter::Node as Syntax;

use super::Language;
use super::syntax::{Link, Lowering, Node, children};
use super::value::{Arguments, Machine, Value};
use crate::delta::text::Text;

impl Lowering<'_> {
    pub fn string(&mut self, syntax: Syntax<'_>) -> Node {
        let literal = self.text(syntax);
        let Some(quote) = literal.find(['"', '\'']) else { return Node::Nothing };
        let prefix = literal.get(..quote).unwrap_or_default().to_lowercase();
        let is_triple = literal.len() >= quote + 6
            && ["\"\"\"", "'''"].iter().any(|it| literal.get(quote..).is_some_and(|rest| rest.starts_with(it)));
        let width = if is_triple { 3 } else { 1 };
        let (mut start, end) = (syntax.start_byte() + quote + width, syntax.end_byte().saturating_sub(width));
        let (is_raw, doubled): (bool, &[&str]) = match self.language {
            Language::Python => (prefix.contains('r'), if prefix.contains('f') { &["{{", "}}"] } else { &[] }),
            Language::Scala if prefix.is_empty() => (is_triple, &[]),
            Language::Scala => (prefix == "raw", &["$$"]),
            Language::Java => (false, &[]),
        };
        let source = self.source;
        let piece = |range: std::ops::Range<usize>| {
            let (at, text) = (source.host(range.start), source.part(range));
            let text = undoubled(&text, doubled);
            (at, Node::Text(if is_raw { text } else { text.unescaped() }))
        };
        let body = children(syntax).into_iter().find(|child| child.kind() == "interpolated_string").unwrap_or(syntax);
        let mut pieces = Vec::new();
        for hole in children(body).into_iter().filter(|child| child.kind() == "interpolation") {
            pieces.push(piece(start..hole.start_byte()));
            let is_converted = children(hole).iter().any(|child| child.kind() == "type_conversion");
            let value = hole.named_child(0).filter(|_| !is_converted).map_or(Node::Nothing, |inner| self.lower(inner));
            pieces.push((self.at(hole), value));
            start = hole.end_byte();
            if self.language == Language::Scala && prefix == "f" {
                start += percent_field(source.get(start..end)).map_or(0, |(length, _)| length);
            }
        }
        pieces.push(piece(start..end));
        if prefix == "$" {
            let link =
                Link { name: "col".into(), arguments: Some(vec![(None, Node::Pieces(pieces))]), at: self.at(syntax) };
            return Node::Chain(Box::new(Node::Nothing), vec![link]);
        }
        Node::Pieces(pieces)
    }
}

fn undoubled(text: &Text, doubled: &[&str]) -> Text {
    if !doubled.iter().any(|pair| text.as_str().contains(pair)) {
        return text.clone();
    }
    text.rewritten(|rest, at| doubled.iter().any(|pair| rest.starts_with(pair)).then(|| (2, text.part(at..at + 1))))
}

/// The length and the name of a field such as `%s`, `%(name)s`, `%1$s` or `%.2f`.
fn percent_field(rest: &str) -> Option<(usize, &str)> {
    let field = rest.strip_prefix('%')?;
    let (name, tail) = match field.strip_prefix('(') {
        Some(named) => named
            .get(..named.floor_char_boundary(100))?
            .split_once(')')
            .and_then(|(name, _)| Some((name, named.get(name.len() + 1..)?)))?,
        None => ("", field),
    };
    let conversion = tail.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.' || it == '$');
    let name = tail.get(..tail.len() - conversion.len())?.strip_suffix('$').unwrap_or(name);
    conversion.starts_with(['s', 'd', 'f', 'r', 'i']).then(|| (rest.len() - conversion.len() + 1, name))
}

/// With each `%s` that nothing has filled as a hole.
pub fn with_open_fields(text: &Text) -> Text {
    text.rewritten(|rest, at| {
        let is_field = rest.starts_with("%s") && !rest.get(2..)?.starts_with(char::is_alphanumeric);
        is_field.then(|| (2, Text::hole("", text.host(at))))
    })
}

fn without_margin(text: &Text, margin: char) -> Text {
    let mut out = Text::default();
    for (start, line) in text.lines() {
        let kept = line.trim_start_matches([' ', '\t']).strip_prefix(margin).unwrap_or(line);
        out.push_part(text, start + line.len() - kept.len()..start + line.len());
    }
    out
}

impl Machine {
    /// The result of a string's method, if it is one that is followed.
    pub fn text_method(&mut self, text: &Text, link: &Link, arguments: &Arguments, language: Language) -> Option<Text> {
        let first = arguments.positional(0);
        Some(match link.name.as_str() {
            "format" if language == Language::Python => self.braces(text, arguments),
            "format" | "formatted" => self.percents(text, &arguments.all_positional(), None),
            "substitute" | "safe_substitute" | "render" | "format_map" | "toString" | "trim" | "stripIndent"
            | "result" => text.clone(),
            "lower" | "upper" | "toLowerCase" | "toUpperCase" => text.clone(),
            "strip" | "lstrip" | "rstrip" | "stripSuffix" => {
                let whole = text.as_str();
                let given = first.map(|it| self.text_of(it, link.at));
                let strips = |it: char| given.as_ref().map_or(it.is_whitespace(), |given| given.as_str().contains(it));
                let start = if link.name == "strip" || link.name == "lstrip" {
                    whole.len() - whole.trim_start_matches(strips).len()
                } else {
                    0
                };
                text.part(start..if link.name == "lstrip" { whole.len() } else { whole.trim_end_matches(strips).len() })
            }
            "stripMargin" => {
                let margin = if let Some(Value::Atom(it)) = first { it.chars().nth(1) } else { None };
                without_margin(text, margin.unwrap_or('|'))
            }
            "replace" | "replaceAllLiterally" => {
                let (from, to) = (first?.as_str()?, self.text_of(arguments.positional(1)?, link.at));
                self.spend(text.as_str().matches(from).count() * to.len())?;
                text.rewritten(|rest, _| rest.starts_with(from).then(|| (from.len(), to.clone())))
            }
            "concat" | "append" => {
                let mut joined = text.clone();
                joined.append(&self.text_of(first?, link.at));
                joined
            }
            "join" => self.join(first?, text, link.at)?,
            _ => return None,
        })
    }

    pub fn join(&mut self, list: &Value, separator: &Text, at: usize) -> Option<Text> {
        let Value::List(items) = list else { return None };
        let mut joined = Text::default();
        for (index, item) in items.iter().enumerate() {
            self.spend(separator.len())?;
            if index > 0 {
                joined.append(separator);
            }
            joined.append(&self.text_of(item, at));
        }
        // An empty list is usually filled somewhere that was not followed.
        (!items.is_empty()).then_some(joined)
    }

    fn braces(&mut self, text: &Text, arguments: &Arguments) -> Text {
        let mut next = 0..;
        text.rewritten(|rest, at| {
            if rest.starts_with("{{") || rest.starts_with("}}") {
                return Some((2, text.part(at..at + 1)));
            }
            let length = rest.strip_prefix('{')?.bytes().take(100).position(|byte| byte == b'}')?;
            let name = rest.get(1..=length).unwrap_or_default();
            let index = if name.is_empty() { next.next() } else { name.parse().ok() };
            let value = index.map_or_else(|| arguments.named(name), |index| arguments.positional(index));
            Some((
                length + 2,
                value.map_or_else(|| Text::hole(name, text.host(at)), |it| self.text_of(it, text.host(at))),
            ))
        })
    }

    pub fn percents(&mut self, text: &Text, values: &[Value], named: Option<&Value>) -> Text {
        let mut next = values.iter();
        text.rewritten(|rest, at| {
            if rest.starts_with("%%") {
                return Some((2, text.part(at..at + 1)));
            }
            let (length, name) = percent_field(rest)?;
            let value = match name.parse::<usize>() {
                Ok(number) => values.get(number.wrapping_sub(1)),
                Err(_) if name.is_empty() => next.next(),
                Err(_) => named.and_then(|map| map.get(name)),
            };
            Some((length, value.map_or_else(|| Text::hole(name, text.host(at)), |it| self.text_of(it, text.host(at)))))
        })
    }
}
