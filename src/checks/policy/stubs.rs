//! New functions that only stand in for work not done.

use super::{Edit, contains_any, generated, is_vendored, quoted};
use crate::change::Role;
use crate::checks::Context;
use crate::facts::{Language, language};
use crate::model::{Rule, Suspicion};
use tree_sitter::{Node, Point};

const CUES: &[&str] = &["todo!", "TODO", "FIXME", "mplement"];
const UNFINISHED: &[&str] =
    &["not implemented", "not yet implemented", "unimplemented", "todo", "implement me", "to be implemented"];
/// Words by which a function says that it is meant to stay as it is.
const DELIBERATE: &[&str] = &[
    "subclass",
    "overrid",
    "abstract",
    "support",
    "must implement",
    "must be implemented",
    "implemented by",
    "implemented for",
    "implemented on",
    "no-op",
];
const ABSTRACT_OWNERS: &[&str] = &[
    "ABC",
    "Protocol",
    "Base",
    "Abstract",
    "abstract ",
    "Interface",
    "Mixin",
    "Unimplemented",
    "Fake",
    "Mock",
    "Stub",
];
const FUNCTIONS: &[&str] = &[
    "function_definition",
    "function_item",
    "function_declaration",
    "method_declaration",
    "method_definition",
    "arrow_function",
];

pub fn check(_: &Context<'_>, edits: &[Edit<'_>]) -> Vec<Suspicion> {
    let mut suspicions = Vec::new();
    for Edit { file, added } in edits.iter().filter(|it| it.file.role == Role::Production) {
        let Some(language) = Language::of(&file.path).filter(|_| !is_vendored(&file.path)) else { continue };
        let text = file.new_text();
        let is_added = |row: usize| added.binary_search_by_key(&(row as u32 + 1), |it| it.0).is_ok();
        let is_cue = |line: &str| contains_any(line, CUES) || matches!(line, "    pass" | "    ...");
        let cues: Vec<_> = added.iter().filter(|(_, line)| is_cue(line) && may_be_stub(line)).collect();
        if cues.is_empty() || generated::is_marked(text) {
            continue;
        }
        let Some(tree) = language::parse(&file.path, text) else { continue };
        let mut seen = std::collections::HashSet::new();
        for &&(number, line) in &cues {
            let column = CUES.iter().find_map(|cue| line.find(cue)).unwrap_or(4);
            let point = Point::new(number as usize - 1, column);
            let node = tree.root_node().descendant_for_point_range(point, point);
            let Some(function) = ancestors(node).find(|it| FUNCTIONS.contains(&it.kind())) else { continue };
            let Some(name) = name_of(function, text) else { continue };
            if is_added(function.start_position().row)
                && seen.insert(function.id())
                && is_stub(function, name, text, language)
                && !is_abstract(function, name, text, edits)
                && !edits.iter().any(|edit| edit.file.old_text().contains(source(function, text)))
            {
                let code: Vec<String> = source(function, text).lines().take(6).map(quoted).collect();
                let suspicion =
                    Rule::StubFunction.suspicion(&file.path, format!("the new function `{name}` is only a stub"));
                suspicions
                    .push(suspicion.line(function.start_position().row as u32 + 1).symbol(name).after(code.join("\n")));
            }
        }
    }
    suspicions
}

/// Spares a parse for the many lines that merely speak of an implementation.
fn may_be_stub(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    !lower.contains("implement") || lower.contains("notimplemented") || contains_any(&lower, UNFINISHED)
}

fn ancestors(node: Option<Node<'_>>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node, Node::parent).take(64)
}

fn source<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

fn name_of<'a>(function: Node<'_>, text: &'a str) -> Option<&'a str> {
    let declarator = function.parent().filter(|parent| parent.kind() == "variable_declarator");
    Some(source(function.child_by_field_name("name").or_else(|| declarator?.child_by_field_name("name"))?, text))
}

fn is_stub(function: Node<'_>, name: &str, text: &str, language: Language) -> bool {
    let Some(mut body) = function.child_by_field_name("body") else { return false };
    let whole =
        source(function, text).to_ascii_lowercase().replace("@override", "").replace("unsupportedoperation", "");
    if let Some(list) = body.named_children(&mut body.walk()).find(|child| child.kind() == "statement_list") {
        body = list;
    }
    let is_prose = |node: &Node<'_>| {
        node.kind().contains("comment")
            || (language == Language::Python && source(*node, text).starts_with(['"', '\'']))
    };
    let statements: Vec<Node<'_>> = body.named_children(&mut body.walk()).filter(|it| !is_prose(it)).collect();
    let statement = match statements[..] {
        [] => "",
        [only] => source(only, text).trim_end_matches(';'),
        _ => return false,
    };
    let lower = statement.to_ascii_lowercase();
    let gives_up = ["throw ", "raise ", "panic", "return errors.New(", "return nil, errors.New(", "Err("];
    let is_empty = matches!(
        statement.trim_start_matches("return").trim(),
        "" | "pass"
            | "..."
            | "None"
            | "null"
            | "nil"
            | "nil, nil"
            | "undefined"
            | "false"
            | "False"
            | "true"
            | "True"
            | "0"
            | "\"\""
            | "''"
            | "[]"
            | "{}"
            | "Ok(())"
    );
    let is_bare_python = matches!(statement, "pass" | "...")
        && function.parent().is_some_and(|parent| parent.kind() == "module")
        && !contains_any(name, &["noop", "no_op", "nothing", "hook", "on_", "callback", "dummy"])
        && !name.starts_with('_');
    let reason = lower.split_once('"').map(|(_, reason)| reason);
    let is_unexplained = reason.is_none_or(|it| contains_any(it, UNFINISHED) || contains_any(it, &["yet", "later"]));
    statement.starts_with("todo!")
        || (!contains_any(&whole, DELIBERATE) || contains_any(&lower, &["todo", "yet"]))
            && ((statement.starts_with("unimplemented!") && is_unexplained)
                || statement.starts_with("raise NotImplemented")
                || (gives_up.iter().any(|start| statement.starts_with(start)) && contains_any(&lower, UNFINISHED))
                || (is_empty && contains_any(&whole, &["todo", "fixme"]))
                || is_bare_python)
}

fn has_subclass(code: &str, class: Node<'_>, text: &str) -> bool {
    name_of(class, text).is_some_and(|name| contains_any(code, &[&format!("({name}):"), &format!("extends {name} ")]))
}

/// Whether it declares an interface, or is scaffolding for tests.
fn is_abstract(function: Node<'_>, name: &str, text: &str, edits: &[Edit<'_>]) -> bool {
    let heading = |node: Node<'_>| {
        let end = node.child_by_field_name("body").or(node.child_by_field_name("definition")).map(|it| it.start_byte());
        text.get(node.start_byte()..end.unwrap_or(node.start_byte())).unwrap_or_default()
    };
    let is_for_tests = |node: Node<'_>| {
        let attributes = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
        attributes.take_while(|it| it.kind() == "attribute_item").any(|it| source(it, text).contains("cfg("))
    };
    let receiver = function.child_by_field_name("receiver").map_or("", |it| source(it, text));
    contains_any(receiver, ABSTRACT_OWNERS)
        || ancestors(Some(function)).any(|node| match node.kind() {
            "trait_item" | "interface_declaration" | "abstract_class_declaration" => true,
            "decorated_definition" => contains_any(heading(node), &["abstract", "overload", "dispatch", "hookspec"]),
            "class_definition" | "class_declaration" => {
                // `class Csv(BaseExporter)` is concrete; `class BaseExporter` and `class Exporter(ABC)` are not.
                let own = heading(node).split(['(', '<']).next().unwrap_or_default().split(" extends ").next();
                let definitions = edits.iter().map(|it| it.file.new_text().matches(&format!("def {name}(")).count());
                contains_any(own.unwrap_or_default(), ABSTRACT_OWNERS)
                    || contains_any(heading(node), &["ABC", "Protocol"])
                    || definitions.sum::<usize>() > usize::from(heading(node).contains('(')) + 1
                    || edits.iter().any(|it| has_subclass(it.file.new_text(), node, text))
            }
            _ => is_for_tests(node),
        })
}
