//! The tests in a file, as its runner would collect them.

mod classes;
mod doctests;
mod go;
mod javascript;
mod rust;

pub use classes::is_autouse;
pub use rust::as_condition;

use super::syntax::{Kind, Node};
use super::vocabulary::Vocabulary;
use super::{FileFacts, Language, Test};
use crate::facts::op::Op;

pub fn tests(file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
    let mut tests = Vec::new();
    let outermost = Test::default();
    match file.language {
        Language::Rust => rust::collect(&file.root, &outermost, vocabulary, &mut tests),
        _ if !file.is_test_file => {}
        Language::Python => classes::collect_python(&file.root, &outermost, vocabulary, &mut tests),
        Language::Java => classes::collect_java(file, &file.root, &outermost, vocabulary, &mut tests),
        Language::JavaScript => javascript::collect(file, vocabulary, &mut tests),
        Language::Go => go::collect(file, &mut tests),
    }
    doctests::collect(file, &mut tests);
    tests
}

/// A mark that skips a test under a condition, for what no vocabulary can name.
fn skip_mark(condition: Node, span: std::ops::Range<u32>) -> Node {
    Op::Skip.of([condition]).at(span)
}

impl Test {
    /// What a class, suite or module passes on to the tests in it.
    fn inside(&self, name: &str, marks: &[Node]) -> Self {
        let mut inner = self.clone();
        inner.suite.push(name.to_owned());
        inner.marks.extend_from_slice(marks);
        inner
    }

    fn defined_by(&self, definition: &Node) -> Self {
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

fn has_mark(definition: &Node, is_wanted: impl Fn(&str) -> bool) -> bool {
    definition.child(0).children.iter().any(|mark| is_wanted(mark.last_name()))
}

fn definitions(block: &Node, kind: Kind) -> impl Iterator<Item = &Node> {
    block.children.iter().filter(move |it| it.kind == Kind::Define && it.child(1).kind == kind)
}
