//! Rust's test functions, wherever their modules put them.

use super::attributes::{as_mark, inner_attribute, is_test_only};
use super::generated;
use crate::facts::Test;
use crate::facts::discover::has_mark;
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Vocabulary;

pub fn collect(block: &Node, around: &Test, is_test_code: bool, vocabulary: &Vocabulary, tests: &mut Vec<Test>) {
    let mut around = around.clone();
    around.scopes.push(block.clone());
    around.marks.extend(block.children.iter().map(inner_attribute).filter(|it| !it.is_empty()).map(as_mark));
    for item in block.children.iter().filter(|item| item.kind == Kind::Define) {
        let (marks, value) = (item.child(0).children.iter().map(as_mark).collect::<Vec<_>>(), item.child(1));
        let holds_test_code = is_test_code || item.child(0).children.iter().any(is_test_only);
        let item = item.with_children(vec![Node::list(marks.clone()), value.clone()]);
        if value.is(Kind::Class, "mod") {
            collect(value.child(1), &around.inside(&item.text, &marks), holds_test_code, vocabulary, tests);
        } else if value.kind == Kind::Lambda
            && has_mark(&item, |mark| vocabulary.tests.contains(mark) || mark.ends_with("_test"))
        {
            tests.push(around.defined_by(&item));
        }
    }
    for call in block.children.iter().filter(|item| item.kind == Kind::Macro) {
        tests.extend(generated::tests(call, &around, is_test_code));
    }
}
