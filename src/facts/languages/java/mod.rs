//! Java, with JUnit, AssertJ, Truth, Hamcrest and Mockito.

mod discover;
mod modules;
mod walker;

use super::{Conventions, Features, has_modifier};
use crate::change::Side;
use crate::facts::form::{Form, Hole};
use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::modules::Lookup;
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, Sources, Target, Test};

pub struct Java;

impl Conventions for Java {
    fn features(&self) -> &'static Features {
        &Features {
            has_lazy_iterators: true,
            underscore_discards_errors: true,
            has_classes: true,
            has_implicit_this: true,
            functions_live_in_classes: true,
            tests_inherit_helpers: true,
            ..Features::NONE
        }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn grammar(&self, _extension: &str) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node {
        lowerer.java(node)
    }

    fn is_public(&self, definition: &Node, _is_member: bool) -> bool {
        has_modifier(definition, "public")
    }

    fn resolve(&self, sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<Target> {
        modules::resolve(sources, side, from, module).map(Target::File)
    }

    /// A class of the file's own package needs no import, and hides one from a `*`.
    fn modules_in_scope(&self, lookup: Lookup<'_>, name: &str, imported: Vec<Target>) -> Vec<Target> {
        let own = name.starts_with(char::is_uppercase).then(|| lookup.resolve(name)).flatten();
        own.into_iter().chain(imported).collect()
    }

    fn vocabularies(&self) -> &'static [&'static str] {
        vocabularies!["java", "junit", "assertj", "truth", "hamcrest", "mockito"]
    }

    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
        let mut tests = Vec::new();
        if file.is_test_file {
            discover::collect(file, &file.root, &Test::default(), vocabulary, &mut tests);
        }
        tests
    }

    /// JUnit 4 takes an optional message first, where JUnit 5 takes it last.
    fn operands<'n>(&self, file: &FileFacts, form: &Form, arguments: &'n [Node]) -> &'n [Node] {
        let is_junit4 =
            file.imports.iter().any(|it| it.module.starts_with("org.junit.As") || it.module.starts_with("junit."))
                || inherits_its_assertions(file);
        let is_message = |it: &Node| {
            matches!(it.kind, Kind::Text | Kind::Binary) && it.walk().take(4).any(|it| it.kind == Kind::Text)
        };
        let needed = 1 + usize::from(form.uses(Hole::Position(1)));
        match arguments {
            [first, rest @ ..] if is_junit4 && rest.len() >= needed && is_message(first) => rest,
            _ => arguments,
        }
    }
}

/// Only JUnit 3 gives a class its assertions without an import.
fn inherits_its_assertions(file: &FileFacts) -> bool {
    let has_base =
        file.symbols.iter().any(|it| it.value().kind == Kind::Class && !it.value().child(0).children.is_empty());
    has_base && file.imports.iter().all(|it| !it.module.contains("junit") && !it.module.contains("testng"))
}
