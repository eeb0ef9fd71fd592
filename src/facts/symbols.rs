//! The definitions in a file.

use super::syntax::{Kind, Node};
use super::vocabulary::Vocabulary;
use super::{FileFacts, Symbol, SymbolKind};

const MODIFIERS: &[&str] = &[
    "staticmethod",
    "classmethod",
    "property",
    "cached_property",
    "lru_cache",
    "cache",
    "overload",
    "abstractmethod",
    "contextmanager",
    "Deprecated",
    "SuppressWarnings",
    "Nullable",
    "NotNull",
    "VisibleForTesting",
    "export",
    "default",
    "pub",
    "public",
    "private",
    "protected",
    "static",
    "final",
    "abstract",
    "synchronized",
    "receiver",
    "inline",
    "cfg",
    "cfg_attr",
    "allow",
    "expect",
    "must_use",
    "track_caller",
    "doc",
    "deprecated",
    "cold",
    "",
];
const IMPLICIT_NAMES: &[&str] = &[
    "constructor",
    "toString",
    "toJSON",
    "valueOf",
    "equals",
    "hashCode",
    "compareTo",
    "String",
    "Error",
    "ServeHTTP",
];

#[derive(Clone, Copy)]
struct Surroundings<'a> {
    owner: Option<&'a str>,
    is_test_code: bool,
    implements_trait: bool,
    is_public: bool,
}

pub fn collect(facts: &mut FileFacts, vocabulary: &Vocabulary) {
    let root = facts.root.clone();
    let is_test_code = facts.is_test_file || facts.language.conventions().is_only_for_tests(&root);
    let outermost = Surroundings { owner: None, is_test_code, implements_trait: false, is_public: true };
    collect_block(facts, vocabulary, &root, outermost);
}

fn collect_block(facts: &mut FileFacts, vocabulary: &Vocabulary, block: &Node, around: Surroundings<'_>) {
    for statement in &block.children {
        match definition_in(statement) {
            Some(definition) if around.owner.is_none() || is_member_symbol(&definition) => {
                add(facts, vocabulary, &definition, around);
            }
            _ if around.owner.is_some() || around.is_test_code && !facts.is_test_file => {}
            None if facts.language.features().defines_in_branches
                && statement.walk().any(|it| it.kind == Kind::Define) =>
            {
                // Definitions under `if` or `try`, as for an optional import.
                statement
                    .children
                    .iter()
                    .filter(|it| it.kind == Kind::Block)
                    .for_each(|it| collect_block(facts, vocabulary, it, around));
                facts
                    .loose_statements
                    .push(statement.replaced(&mut |it| (it.kind == Kind::Define).then(Node::default)));
            }
            _ => facts.loose_statements.push(statement.clone()),
        }
    }
}

/// Methods, inner types and constants are symbols. Fields are part of their type.
fn is_member_symbol(definition: &Node) -> bool {
    let is_constant =
        !definition.text.contains(char::is_lowercase) && !matches!(definition.child(1).kind, Kind::Other | Kind::Type);
    is_constant || matches!(definition.child(1).kind, Kind::Lambda | Kind::Class)
}

/// A statement as a `Define`, if it gives something a name.
fn definition_in(statement: &Node) -> Option<Node> {
    if statement.kind == Kind::Define {
        return Some(statement.clone());
    }
    let (target, value) = (statement.child(0), statement.child(1));
    let is_export = target.kind == Kind::Member && target.names().any(|name| matches!(name, "exports" | "prototype"));
    let (name, marks) = match target.kind {
        _ if statement.kind != Kind::Assign => return None,
        Kind::Name if *statement.text == *"let" => (&*target.text, vec![statement.child(2).clone()]),
        _ if is_export && *target.text == *"exports" => ("default", vec![Node::name("export")]),
        _ if is_export => (&*target.text, vec![Node::name("export")]),
        _ => return None,
    };
    Some(Node::spanning(Kind::Define, name, vec![Node::list(marks), value.clone()], statement.span.clone()))
}

fn add(facts: &mut FileFacts, vocabulary: &Vocabulary, definition: &Node, around: Surroundings<'_>) {
    let (name, marks, value) = (&*definition.text, &definition.child(0).children, definition.child(1));
    let conventions = facts.language.conventions();
    let is_inline_test = !around.is_test_code && conventions.is_inline_test(facts, definition, vocabulary);
    if is_inline_test {
        facts.test_regions.push(definition.span.start as usize..definition.span.end as usize);
    }
    let is_test_code = around.is_test_code || is_inline_test;
    let is_public =
        around.is_public && (around.implements_trait || conventions.is_public(definition, around.owner.is_some()));
    let mut own = definition.clone();
    if value.kind == Kind::Class {
        let is_module = *value.text == *"mod";
        let implements_trait =
            *value.text == *"trait" || (*value.text == *"impl" && !value.child(0).children.is_empty());
        let is_public = is_public || *value.text == *"impl";
        let inside = Surroundings { owner: (!is_module).then_some(name), is_test_code, implements_trait, is_public };
        collect_block(facts, vocabulary, value.child(1), inside);
        if is_module || *value.text == *"impl" {
            return;
        }
        let is_field = |member: &&Node| !definition_in(member).is_some_and(|it| is_member_symbol(&it));
        let fields = value.child(1).with_children(value.child(1).children.iter().filter(is_field).cloned().collect());
        own = definition.with_children(vec![
            definition.child(0).clone(),
            value.with_children(vec![value.child(0).clone(), fields]),
        ]);
    }
    let receiver = marks.iter().find(|mark| mark.is_call_to("receiver")).and_then(|mark| mark.children.last());
    let owner = receiver.map(|it| &*it.text).or(around.owner);
    let kind = match value.kind {
        Kind::Lambda => SymbolKind::Function,
        Kind::Class => SymbolKind::Type,
        _ => SymbolKind::Value,
    };
    let is_implicit = around.implements_trait
        || (name.starts_with("__") && name.ends_with("__") && kind == SymbolKind::Function)
        || owner.is_some_and(|owner| owner == name || IMPLICIT_NAMES.contains(&name) || name.contains("arshal"))
        || conventions.runs_when_loaded(name)
        || (kind == SymbolKind::Function && marks.iter().any(|mark| !MODIFIERS.contains(&mark.last_name())));
    let mentions: std::collections::BTreeSet<&str> = own.names().collect();
    facts.symbols.push(Symbol {
        name: name.to_owned(),
        owner: owner.map(str::to_owned),
        kind,
        lines: facts.lines_of(&definition.span),
        signature: signature(facts, definition),
        is_public,
        is_test_code,
        is_implicit,
        mentions: mentions.into_iter().map(str::to_owned).collect(),
        definition: own,
    });
}

fn signature(facts: &FileFacts, definition: &Node) -> String {
    let (value, span) = (definition.child(1), &definition.span);
    let has_body = matches!(value.kind, Kind::Lambda | Kind::Class) && value.child(1).span.start > span.start;
    let end = if has_body { value.child(1).span.start } else { span.end };
    let text = facts.source.get(span.start as usize..end as usize).unwrap_or_default();
    let is_code =
        |line: &&str| !(line.starts_with(['#', '/']) || line.starts_with('@') && !line.contains(&*definition.text));
    let lines = text.lines().map(str::trim).filter(is_code).take(if has_body { 20 } else { 1 });
    lines.collect::<Vec<_>>().join(" ").trim_end_matches([':', '{', ' ']).chars().take(300).collect()
}
