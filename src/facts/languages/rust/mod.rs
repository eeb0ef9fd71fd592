//! Rust, whose tests may share a file with the code that they test.

mod attributes;
mod discover;
mod doctests;
mod generated;
mod macros;
mod modules;
mod walker;

use super::{Conventions, Features, has_modifier};
use crate::change::Side;
use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::modules::Lookup;
use crate::facts::op::Placeholder;
use crate::facts::syntax::Node;
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, GapKind, Language, Sources, Target, Test, lower};

pub struct Rust;

impl Conventions for Rust {
    fn features(&self) -> &'static Features {
        &Features {
            has_patterns: true,
            has_lazy_iterators: true,
            returns_last_expression: true,

            errors_are_values: true,
            underscore_discards_errors: true,
            paths_start_at_the_file: true,
            parameters_are_fixtures: true,
            ..Features::NONE
        }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn grammar(&self, _extension: &str) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node {
        lowerer.rust(node)
    }

    fn lower_statements(&self, lowerer: &mut Lowerer<'_>, block: Syntax<'_>) -> Vec<Node> {
        lowerer.rust_items(block)
    }

    fn is_printing_macro(&self, name: &str) -> bool {
        matches!(name, "println!" | "eprintln!" | "print!")
    }

    fn expand_macro(&self, source: &str) -> Result<Node, GapKind> {
        macros::expand_call(source)
    }

    fn macro_as_function(&self, definition: &str, argument_count: usize) -> Result<Node, GapKind> {
        macros::rule_as_function(definition, argument_count)
    }

    fn is_public(&self, definition: &Node, _is_member: bool) -> bool {
        has_modifier(definition, "pub")
    }

    fn is_only_for_tests(&self, root: &Node) -> bool {
        root.children.iter().map(attributes::inner_attribute).any(attributes::is_test_only)
    }

    fn is_inline_test(&self, _file: &FileFacts, definition: &Node, vocabulary: &Vocabulary) -> bool {
        let mut marks = definition.child(0).children.iter();
        marks.any(|mark| attributes::is_test_only(mark) || vocabulary.tests.contains(mark.last_name()))
    }

    fn resolve(&self, sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<Target> {
        modules::resolve(sources, side, from, module).map(Target::File)
    }

    fn submodule(&self, module: &str, name: &str) -> Option<String> {
        Some(format!("{module}::{name}"))
    }

    fn declares_module(&self, file: &FileFacts, name: &str) -> bool {
        file.root.children.iter().any(|item| *item.text == *name && *item.child(1).text == *"mod")
    }

    /// A path needs no import. One with a capital in it leads into a type.
    fn module_of_qualifier(&self, lookup: Lookup<'_>, segments: &[&str]) -> Option<Target> {
        let is_module_path = segments.iter().all(|it| it.starts_with(char::is_lowercase));
        if is_module_path && lookup.file.import(segments.first()?).is_none() {
            lookup.resolve(&segments.join("::"))
        } else {
            lookup.module_named(segments)
        }
    }

    fn vocabularies(&self) -> &'static [&'static str] {
        vocabularies!["rust"]
    }

    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
        let mut tests = Vec::new();
        discover::collect(&file.root, &Test::default(), file.is_test_file, vocabulary, &mut tests);
        doctests::collect(file, &mut tests);
        tests
    }

    fn doctest_body(&self, code: &str) -> Result<Node, GapKind> {
        let parsed = lower::snippet(Language::Rust, &format!("fn doctest() {{\n{code}\n}}"))?;
        Ok(parsed.child(0).child(1).child(1).clone())
    }

    fn build_condition(&self, call: &Node) -> Option<Node> {
        // A model checker's build is not the one that is judged.
        let mut without_loom = |it: &Node| it.is_placeholder(Placeholder::BuildFlag("loom")).then(|| Node::bool(false));
        matches!(call.last_name(), "cfg" | "cfg!")
            .then(|| attributes::as_condition(call.child(1)).replaced(&mut without_loom))
    }
}
