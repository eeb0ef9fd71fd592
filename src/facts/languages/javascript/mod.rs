//! JavaScript, TypeScript and JSX.

mod modules;
mod walker;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Conventions, Features, has_modifier};
use crate::change::Side;
use crate::facts::lower::{Lowerer, Syntax};
use crate::facts::syntax::{Kind, Node};
use crate::facts::vocabulary::Vocabulary;
use crate::facts::{FileFacts, Sources, Target, Test, test_calls};

pub struct JavaScript;

impl Conventions for JavaScript {
    fn features(&self) -> &'static Features {
        &Features {
            has_truthiness: true,
            has_computed_properties: true,
            records_are_plain_data: true,
            has_promises: true,
            titles_are_values: true,
            underscore_discards_errors: true,
            has_classes: true,
            has_implicit_this: true,
            has_default_exports: true,
            asserts_with_properties: true,
            mocks_modules_by_path: true,
            ..Features::NONE
        }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"]
    }

    fn grammar(&self, extension: &str) -> tree_sitter::Language {
        match extension {
            "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
            _ => tree_sitter_javascript::LANGUAGE.into(),
        }
    }

    /// The grammar takes `f<typeof import('x')>()` for a comparison. No type bears on what a test checks.
    fn simplified(&self, text: &str) -> Option<String> {
        static IMPORTED_TYPE: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"(?-u)(< *(?:typeof +)?)(import\(['"][\w@./~#$:-]*['"]\))"#).ok());
        let as_name = |found: &Captures<'_>| format!("{}{}", &found[1], "_".repeat(found[2].len()));
        match IMPORTED_TYPE.as_ref()?.replace_all(text, as_name) {
            Cow::Owned(simpler) => Some(simpler),
            Cow::Borrowed(_) => None,
        }
    }

    fn lower(&self, lowerer: &mut Lowerer<'_>, node: Syntax<'_>) -> Node {
        lowerer.javascript(node)
    }

    fn is_public(&self, definition: &Node, is_member: bool) -> bool {
        if is_member {
            !has_modifier(definition, "private") && !definition.text.starts_with(['#', '_'])
        } else {
            has_modifier(definition, "export")
        }
    }

    fn resolve(&self, sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<Target> {
        modules::resolve(sources, side, from, module).map(Target::File)
    }

    fn vocabularies(&self) -> &'static [&'static str] {
        vocabularies![
            "javascript",
            "jest",
            "chai",
            "node-assert",
            "ava",
            "playwright",
            "testing-library",
            "cypress",
            "bun"
        ]
    }

    fn tests(&self, file: &FileFacts, vocabulary: &Vocabulary) -> Vec<Test> {
        let mut tests = Vec::new();
        if file.is_test_file {
            test_calls::collect(file, &file.root, &Test::default(), vocabulary, &mut tests);
        }
        tests
    }

    fn omitted_field(&self, row: &Node, record: &Node) -> Option<Node> {
        (row == record).then(|| Node::leaf(Kind::Null, "undefined"))
    }
}
