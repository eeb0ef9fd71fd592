//! Python, with pytest, unittest and doctests.

mod discover;
mod doctests;
mod modules;
mod walker;

use super::{Conventions, Features};
use crate::change::Side;
use crate::change::path::{ancestors, join};
use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::modules::Lookup;
use crate::facts::syntax::Node;
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, GapKind, Language, Sources, Target, Test, lower};

pub struct Python;

impl Conventions for Python {
    fn features(&self) -> &'static Features {
        &Features {
            has_truthiness: true,
            booleans_are_numbers: true,
            has_computed_properties: true,
            records_are_plain_data: true,
            has_lazy_iterators: true,
            assignment_declares: true,
            assignment_has_value: true,
            defines_in_branches: true,
            has_classes: true,
            tests_inherit_helpers: true,
            imports_are_qualified: true,
            assertions_are_statements: true,
            marks_are_values: true,
            parameters_are_fixtures: true,
            ..Features::NONE
        }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py"]
    }

    fn grammar(&self, _extension: &str) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node {
        lowerer.python(node)
    }

    fn is_public(&self, definition: &Node, _is_member: bool) -> bool {
        !definition.text.starts_with('_')
    }

    fn resolve(&self, sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<Target> {
        modules::resolve(sources, side, from, module).map(Target::File)
    }

    fn submodule(&self, module: &str, name: &str) -> Option<String> {
        Some(if module.ends_with('.') { format!("{module}{name}") } else { format!("{module}.{name}") })
    }

    fn module_of_qualifier(&self, lookup: Lookup<'_>, segments: &[&str]) -> Option<Target> {
        match segments {
            [_] => lookup.module_named(segments),
            _ => lookup.resolve(&lookup.file.import(&segments.join("."))?.module),
        }
    }

    fn vocabularies(&self) -> &'static [&'static str] {
        vocabularies!["python", "pytest", "unittest", "numpy", "pandas", "pyspark"]
    }

    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
        let mut tests = Vec::new();
        if file.is_test_file {
            discover::collect(&file.root, &Test::default(), vocabulary, &mut tests);
        }
        doctests::collect(file, &mut tests);
        tests
    }

    fn doctest_body(&self, code: &str) -> Result<Node, GapKind> {
        lower::snippet(Language::Python, code)
    }

    fn shared_fixture_files(&self, path: &str) -> Vec<String> {
        ancestors(path).map(|folder| join(folder, "conftest.py")).collect()
    }

    fn is_automatic_fixture(&self, definition: &Node) -> bool {
        discover::is_autouse(definition)
    }

    fn is_base_of_failures(&self, error: &str) -> bool {
        matches!(error, "Exception" | "failureException")
    }
}
