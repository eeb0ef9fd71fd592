//! Go, with `testing`, testify, go-cmp, and Ginkgo with Gomega.

mod constraints;
mod discover;
mod modules;
mod walker;

use super::{Conventions, Features};
use crate::change::Side;
use crate::change::path::folder;
use crate::facts::form::Form;
use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::modules::Lookup;
use crate::facts::syntax::{Kind, Node, Set};
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, Sources, Target, Test, test_calls};

pub struct Go;

impl Conventions for Go {
    fn features(&self) -> &'static Features {
        &Features {
            has_lazy_iterators: true,
            returns_errors: true,
            errors_are_values: true,
            underscore_discards_errors: true,
            folders_are_packages: true,
            ..Features::NONE
        }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn grammar(&self, _extension: &str) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node {
        lowerer.go(node)
    }

    fn is_predeclared(&self, name: &str) -> bool {
        const NAMES: &str = "any append bool byte cap clear close complex copy delete error float imag int len make max \
                             min new panic print println real recover rune string uint uintptr";
        NAMES.split(' ').any(|it| it == name.trim_end_matches(|it: char| it.is_ascii_digit()))
    }

    fn is_public(&self, definition: &Node, _is_member: bool) -> bool {
        definition.text.starts_with(char::is_uppercase)
    }

    /// Ginkgo's specs may be in any file of a package.
    fn is_inline_test(&self, file: &FileFacts, definition: &Node, vocabulary: &Vocabulary) -> bool {
        discover::uses_ginkgo(file) && vocabulary.suites.contains(definition.child(1).last_name())
    }

    fn runs_when_loaded(&self, function: &str) -> bool {
        function == "init"
    }

    fn resolve(&self, sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<Target> {
        modules::resolve(sources, side, from, module).map(Target::Package)
    }

    fn modules_in_scope(&self, lookup: Lookup<'_>, _name: &str, mut imported: Vec<Target>) -> Vec<Target> {
        imported.push(Target::Package(folder(&lookup.file.path).to_owned()));
        imported
    }

    fn module_of_qualifier(&self, lookup: Lookup<'_>, segments: &[&str]) -> Option<Target> {
        lookup.file.import(segments.first()?)?;
        lookup.module_named(segments)
    }

    fn declared_names(&self, source: &str) -> Set<String> {
        modules::declared_names(source)
    }

    fn vocabularies(&self) -> &'static [&'static str] {
        vocabularies!["go", "testify", "go-cmp", "ginkgo", "gomega"]
    }

    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
        let mut tests = Vec::new();
        if discover::uses_ginkgo(file) {
            let around = Test { marks: constraints::build_constraints(file), ..Test::default() };
            test_calls::collect(file, &file.root, &around, vocabulary, &mut tests);
        }
        if file.is_test_file {
            discover::collect(file, &mut tests);
        }
        tests
    }

    /// testify's functions take the test's handle first, and its methods do not.
    fn operands<'n>(&self, _file: &FileFacts, _form: &Form, arguments: &'n [Node]) -> &'n [Node] {
        let is_handle = |it: &Node| matches!(it.last_name(), "t" | "T" | "tb" | "b" | "tt" | "st" | "c" | "ct");
        match arguments {
            [first, rest @ ..] if !rest.is_empty() && is_handle(first) => rest,
            _ => arguments,
        }
    }

    fn declares_test_handle(&self, parameter: &Node) -> bool {
        let names: Vec<&str> = parameter.child(2).names().collect();
        matches!(names.as_slice(), ["testing", "T" | "TB" | "B" | "F"])
    }

    /// Short receivers, such as `s` and `b`, are as often the code under test.
    fn may_be_test_handle(&self, value: &Node) -> bool {
        value.kind == Kind::Name || value.names().any(|it| matches!(it, "assert" | "require" | "is" | "T"))
    }

    fn built_in(&self, name: &str, arguments: &[Node]) -> Option<Node> {
        let (list, added) = arguments.split_first()?;
        (name == "append" && list.kind == Kind::List).then(|| Node::list([&list.children[..], added].concat()))
    }

    /// Null stands for the zero value of any type.
    fn omitted_field(&self, row: &Node, record: &Node) -> Option<Node> {
        row.contains(record).then(|| Node::leaf(Kind::Null, ""))
    }
}
