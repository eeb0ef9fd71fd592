//! All that is particular to a language. The rest of `facts` asks through [`Conventions`].
//!
//! Each folder has a `walker.rs` that turns the grammar's tree into the common one, a `discover.rs` that finds tests
//! and a `modules.rs` that follows imports. Its `mod.rs` answers the questions below.

/// The texts of these files of `rules/vocabulary/`.
macro_rules! vocabularies {
    ($($name:literal),*) => {
        &[$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/vocabulary/", $name, ".toml"))),*]
    };
}

mod features;
mod go;
mod java;
mod javascript;
mod python;
mod rust;
mod scala;

pub use features::Features;
pub use go::Go;
pub use java::Java;
pub use javascript::JavaScript;
pub use python::Python;
pub use rust::Rust;
pub use scala::Scala;

use super::form::Form;
use super::lower::{Lowerer, Syntax};
use super::modules::Lookup;
use super::syntax::{Kind, Node, Set};
use super::vocabulary::Vocabulary;
use super::{FileFacts, GapKind, Sources, Target, Test};
use crate::change::Side;

/// A method's default suits a language that lacks what it asks about.
pub trait Conventions {
    fn features(&self) -> &'static Features;

    // Parsing.

    /// The first is the plain one, in whose grammar a snippet is parsed.
    fn extensions(&self) -> &'static [&'static str];

    fn grammar(&self, extension: &str) -> tree_sitter::Language;

    /// The text with what its grammar wrongly rejects overwritten by something of the same length, if it has any.
    fn simplified(&self, _text: &str) -> Option<String> {
        None
    }

    /// One node of the grammar's tree, as a node of the common one.
    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node;

    fn lower_statements(&self, lowerer: &mut Lowerer<'_>, block: Syntax<'_>) -> Vec<Node> {
        lowerer.all(block)
    }

    /// Whether a macro only prints, and so has no bearing on a test.
    fn is_printing_macro(&self, _name: &str) -> bool {
        false
    }

    /// A macro call's source as an ordinary call.
    fn expand_macro(&self, _source: &str) -> Result<Node, GapKind> {
        Err(GapKind::Syntax)
    }

    /// A macro's definition as a function that takes this many arguments.
    fn macro_as_function(&self, _definition: &str, _argument_count: usize) -> Result<Node, GapKind> {
        Err(GapKind::Syntax)
    }

    // Symbols.

    /// Whether other modules may use a definition. `is_member` says that it is inside a type.
    fn is_public(&self, definition: &Node, is_member: bool) -> bool;

    /// Whether a function of this name runs without being called.
    fn runs_when_loaded(&self, _function: &str) -> bool {
        false
    }

    /// Whether a file says of itself that only tests compile it.
    fn is_only_for_tests(&self, _root: &Node) -> bool {
        false
    }

    /// Whether a definition that lives beside production code is test code.
    fn is_inline_test(&self, _file: &FileFacts, _definition: &Node, _vocabulary: &Vocabulary) -> bool {
        false
    }

    /// Whether the language itself defines a function or a type of this name.
    fn is_predeclared(&self, _name: &str) -> bool {
        false
    }

    // Modules.

    /// The module that the file at `from` means, if it is in the repository.
    fn resolve(&self, sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<Target>;

    /// The path that `name` would have if what is imported from `module` were itself a module.
    fn submodule(&self, _module: &str, _name: &str) -> Option<String> {
        None
    }

    /// Whether `file` declares a module of this name, and so needs no import of it.
    fn declares_module(&self, _file: &FileFacts, _name: &str) -> bool {
        false
    }

    /// Where to look, in order, for a name that no import gives. `imported` are the modules imported with a `*`.
    fn modules_in_scope(&self, _lookup: Lookup<'_>, _name: &str, imported: Vec<Target>) -> Vec<Target> {
        imported
    }

    /// The module that the `a.b` of `a.b.name` stands for.
    fn module_of_qualifier(&self, lookup: Lookup<'_>, segments: &[&str]) -> Option<Target> {
        lookup.module_named(segments)
    }

    /// The names that a file adds to its package, where [`Features::folders_are_packages`].
    fn declared_names(&self, _source: &str) -> Set<String> {
        Set::default()
    }

    // Tests.

    /// One TOML text for each test framework.
    fn vocabularies(&self) -> &'static [&'static str];

    /// The tests in a file, as its runner would collect them.
    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test>;

    /// The code of an example in the documentation, as a block.
    fn doctest_body(&self, _code: &str) -> Result<Node, GapKind> {
        Err(GapKind::Syntax)
    }

    /// The files whose fixtures a test at `path` may use without importing them, nearest first.
    fn shared_fixture_files(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }

    /// Whether a definition is a fixture that runs even for tests that do not ask for it.
    fn is_automatic_fixture(&self, _definition: &Node) -> bool {
        false
    }

    // Evaluation.

    /// An assertion's arguments, without any leading one that its form does not count.
    fn operands<'n>(&self, _file: &FileFacts, _form: &Form, arguments: &'n [Node]) -> &'n [Node] {
        arguments
    }

    /// Whether a parameter's type shows it to be the object through which a test asserts.
    fn declares_test_handle(&self, _parameter: &Node) -> bool {
        false
    }

    /// Whether a variable with this value can be the object through which a test asserts.
    fn may_be_test_handle(&self, _value: &Node) -> bool {
        true
    }

    /// Whether catching this type catches a failed assertion, beyond the types that do so in every language.
    fn is_base_of_failures(&self, _error: &str) -> bool {
        false
    }

    /// The condition that a call tests, if it asks how the code was compiled.
    fn build_condition(&self, _call: &Node) -> Option<Node> {
        None
    }

    /// The result of a function that is part of the language, if it is known.
    fn built_in(&self, _name: &str, _arguments: &[Node]) -> Option<Node> {
        None
    }

    /// What a field reads as when `record`, in a table's `row`, leaves it out.
    fn omitted_field(&self, _row: &Node, _record: &Node) -> Option<Node> {
        None
    }
}

fn has_modifier(definition: &Node, modifier: &str) -> bool {
    definition.child(0).children.iter().any(|mark| mark.is(Kind::Name, modifier))
}
