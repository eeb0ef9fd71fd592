//! Scala, with ScalaTest and MUnit.

mod infix;
mod walker;

use super::{Conventions, Features, has_modifier};
use crate::change::Side;
use crate::facts::discover::definitions;
use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, Sources, Target, Test, test_calls};

pub struct Scala;

impl Conventions for Scala {
    fn features(&self) -> &'static Features {
        &Features {
            has_computed_properties: true,
            returns_last_expression: true,
            titles_are_values: true,
            has_classes: true,
            has_implicit_this: true,
            ..Features::NONE
        }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["scala"]
    }

    fn grammar(&self, _extension: &str) -> tree_sitter::Language {
        tree_sitter_scala::LANGUAGE.into()
    }

    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node {
        lowerer.scala(node)
    }

    fn is_public(&self, definition: &Node, _is_member: bool) -> bool {
        has_modifier(definition, "public")
    }

    /// A name says nothing of the file that defines it, so a test's reach is never known.
    fn resolve(&self, _sources: &Sources<'_>, _side: Side, _from: &str, _module: &str) -> Option<Target> {
        None
    }

    fn vocabularies(&self) -> &'static [&'static str] {
        vocabularies!["scala", "scalatest", "munit"]
    }

    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
        let (mut tests, outermost) = (Vec::new(), Test { scopes: vec![file.root.clone()], ..Test::default() });
        for class in definitions(&file.root, Kind::Class).filter(|_| file.is_test_file) {
            let around = outermost.inside(&class.text, &class.child(0).children);
            test_calls::collect(file, class.child(1).child(1), &around, vocabulary, &mut tests);
        }
        tests
    }
}
