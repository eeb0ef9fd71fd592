//! A Jinja template as a tree of text and tags. The code within each tag is left for the evaluator.

use std::ops::Range;

use crate::delta::MAX_DEPTH;

/// Their bodies stand apart from the text around them.
const BLOCKS: &[&str] = &["macro", "call", "set", "materialization", "test"];

/// Each range lies in the template. That of a tag leaves out its delimiters and its keyword.
#[derive(Debug)]
pub enum Node {
    Text(Range<usize>),
    Print(Range<usize>),
    /// Each condition with what it guards. That of `else` is absent.
    If(Vec<(Option<Range<usize>>, Vec<Node>)>),
    For(Range<usize>, Vec<Node>),
    Block(String, Range<usize>, Vec<Node>),
    /// `set`, `do`, `include`, and tags that mean nothing here.
    Tag(String, Range<usize>),
}

#[derive(Default)]
pub struct Template {
    pub nodes: Vec<Node>,
    /// The code of every tag, taken or not.
    pub code: Vec<Range<usize>>,
    pub is_too_deep: bool,
}

/// A tag whose end has not been met, and the nodes before it.
struct Open {
    word: String,
    code: Range<usize>,
    before: Vec<Node>,
    earlier_branches: Vec<(Option<Range<usize>>, Vec<Node>)>,
    is_else: bool,
}

pub fn parse(text: &str) -> Template {
    let (mut template, mut open) = (Template::default(), Vec::new());
    let closers = ["}}", "%}", "#}"].map(|closer| (closer, text.rfind(closer).unwrap_or(0)));
    let (mut copied, mut minds_quotes) = (0, true);
    for (start, _) in text.match_indices('{') {
        let inside = text.get(start + 2..).unwrap_or_default();
        let is_tag = || inside.trim_start_matches(['-', '+', ' ', '\n', '\t']).starts_with(char::is_alphabetic);
        let (closer, last) = match text.as_bytes().get(start + 1) {
            _ if start < copied => continue,
            Some(b'{') => closers[0],
            Some(b'%') if is_tag() => closers[1],
            Some(b'#') => closers[2],
            _ => continue,
        };
        if last <= start {
            continue;
        }
        let careful = (minds_quotes && closer != "#}").then(|| code_length(inside, closer));
        // One quote that is never closed would otherwise be followed to the end for every tag.
        minds_quotes &= careful != Some(None);
        let Some(length) = careful.flatten().or_else(|| inside.find(closer)) else { continue };
        template.nodes.push(Node::Text(copied..start));
        copied = start + length + 4;
        let body = inside.get(..length).unwrap_or_default().trim_end_matches(['-', '+']);
        let end = start + 2 + body.len();
        let body = body.trim_start_matches(['-', '+']).trim_start();
        let word: String = body.chars().take_while(char::is_ascii_alphabetic).collect();
        let code = end - body.len()..end;
        template.code.extend((closer != "#}").then(|| code.clone()));
        match closer {
            "}}" => template.nodes.push(Node::Print(code)),
            "%}" => template.tag(&mut open, code.start + word.len()..end, word, body.contains('=')),
            _ => {}
        }
    }
    template.nodes.push(Node::Text(copied..text.len()));
    while let Some(unclosed) = open.pop() {
        template.close(unclosed);
    }
    template
}

/// Up to the closer that lies in no string and no braces.
fn code_length(code: &str, closer: &str) -> Option<usize> {
    let (bytes, mut index, mut quote, mut braces) = (code.as_bytes(), 0, None, 0_usize);
    loop {
        match (*bytes.get(index)?, quote) {
            (b'\\', Some(_)) => index += 1,
            (byte, Some(opened)) if byte == opened => quote = None,
            (_, Some(_)) => {}
            (byte @ (b'\'' | b'"'), None) => quote = Some(byte),
            (b'{', None) => braces += 1,
            (b'}', None) if braces > 0 => braces -= 1,
            (b'}' | b'%', None) if bytes.get(index..index + 2) == Some(closer.as_bytes()) => return Some(index),
            _ => {}
        }
        index += 1;
    }
}

impl Template {
    fn tag(&mut self, open: &mut Vec<Open>, code: Range<usize>, word: String, has_equals: bool) {
        let opens = matches!(word.as_str(), "if" | "for")
            || (BLOCKS.contains(&word.as_str()) && !(word == "set" && has_equals));
        let is_ended = |it: &mut Open| word.strip_prefix("end") == Some(&it.word);
        if opens && open.len() >= MAX_DEPTH {
            self.is_too_deep = true;
        } else if opens {
            let before = std::mem::take(&mut self.nodes);
            open.push(Open { word, code, before, earlier_branches: Vec::new(), is_else: false });
        } else if let Some(ended) = open.pop_if(is_ended) {
            self.close(ended);
        } else if let Some(current) = open.last_mut().filter(|_| word == "elif" || word == "else") {
            current.earlier_branches.push((Some(current.code.clone()), std::mem::take(&mut self.nodes)));
            (current.code, current.is_else) = (code, word == "else");
        } else {
            self.nodes.push(Node::Tag(word, code));
        }
    }

    fn close(&mut self, open: Open) {
        let body = std::mem::replace(&mut self.nodes, open.before);
        let mut branches = open.earlier_branches;
        branches.push(((!open.is_else).then_some(open.code), body));
        if open.word == "if" {
            return self.nodes.push(Node::If(branches));
        }
        // What a loop does when it has no items is left out.
        let Some((Some(code), body)) = branches.into_iter().next() else { return };
        self.nodes.push(if open.word == "for" { Node::For(code, body) } else { Node::Block(open.word, code, body) });
    }
}
