//! What the languages share in finding a file's tests.

use super::op::Op;
use super::syntax::{Kind, Node};
use super::{FileFacts, Test};

/// A mark that skips a test under a condition, for what no vocabulary can name.
pub fn skip_mark(condition: Node, span: std::ops::Range<u32>) -> Node {
    Op::Skip.of([condition]).at(span)
}

impl Test {
    /// What a class, suite or module passes on to the tests in it.
    pub(super) fn inside(&self, name: &str, marks: &[Node]) -> Self {
        let mut inner = self.clone();
        inner.suite.push(name.to_owned());
        inner.marks.extend_from_slice(marks);
        inner
    }

    pub(super) fn defined_by(&self, definition: &Node) -> Self {
        let mut test = self.clone();
        test.marks.extend_from_slice(&definition.child(0).children);
        Self {
            name: definition.text.to_string(),
            span: definition.span.clone(),
            function: definition.child(1).clone(),
            ..test
        }
    }

    pub fn is_doctest(&self) -> bool {
        self.function.kind == Kind::Snippet
    }
}

pub fn has_mark(definition: &Node, is_wanted: impl Fn(&str) -> bool) -> bool {
    definition.child(0).children.iter().any(|mark| is_wanted(mark.last_name()))
}

pub fn definitions(block: &Node, kind: Kind) -> impl Iterator<Item = &Node> {
    block.children.iter().filter(move |it| it.kind == Kind::Define && it.child(1).kind == kind)
}

/// A line of source without the space around it. Doctests are in comments, which the syntax tree drops.
pub struct Line<'s> {
    pub start: u32,
    pub end: u32,
    pub text: &'s str,
}

pub fn lines(file: &FileFacts) -> impl Iterator<Item = Line<'_>> {
    let mut position = 0;
    file.source.split_inclusive('\n').map(move |line| {
        position += line.len() as u32;
        Line {
            start: position - line.trim_start().len() as u32,
            end: position - u32::from(line.ends_with('\n')),
            text: line.trim(),
        }
    })
}

pub fn doctest(item: &str, code: &str, span: std::ops::Range<u32>, skip: Option<Node>) -> Test {
    let function = Node::spanning(Kind::Snippet, code, Vec::new(), span.clone());
    Test { name: format!("doctest of {item}"), span, function, marks: skip.into_iter().collect(), ..Test::default() }
}
