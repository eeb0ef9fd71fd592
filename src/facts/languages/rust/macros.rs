//! Rust's macro calls and attributes, which the grammar leaves as flat tokens.

use crate::facts::lower::{Lowerer, Syntax, part_of_kind, parts, snippet};
use crate::facts::syntax::{Kind, Node};
use crate::facts::{GapKind, Language, language};

/// A macro call's source as a call, with its arguments parsed as far as they are expressions.
pub fn expand_call(source: &str) -> Result<Node, GapKind> {
    snippet(Language::Rust, &format!("{source};"))?.children.first().cloned().ok_or(GapKind::Syntax)
}

/// The body of the first rule of a `macro_rules!` definition that takes this many arguments, as a function.
pub fn rule_as_function(definition: &str, argument_count: usize) -> Result<Node, GapKind> {
    let tree = language::parse("macro.rs", definition).ok_or(GapKind::Syntax)?;
    let rules = parts(part_of_kind(tree.root_node(), "macro_definition").ok_or(GapKind::Syntax)?);
    let text = |rule: Syntax<'_>, field| definition.get(rule.child_by_field_name(field)?.byte_range());
    let mut obstacle = GapKind::Syntax;
    let functions = rules.into_iter().filter_map(|rule| {
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let names = text(rule, "left")?.split('$').skip(1).filter_map(|it| it.split(|it| !is_word(it)).next());
        let parameters: Vec<String> =
            names.filter(|it| !it.is_empty()).map(|name| format!("macro_{name}: _")).collect();
        let body = text(rule, "right")?;
        let body = body.get(1..body.len().checked_sub(1)?)?.replace("$crate", "crate").replace('$', "macro_");
        let function = snippet(Language::Rust, &format!("fn f({}) {{ {body} }}", parameters.join(", ")));
        let function = function.map_err(|why| obstacle = why).ok()?;
        Some(function.child(0).child(1).clone())
    });
    functions.min_by_key(|function| function.child(0).children.len().abs_diff(argument_count)).ok_or(obstacle)
}

impl Lowerer<'_> {
    pub(super) fn rust_macro(&mut self, node: Syntax<'_>) -> Node {
        let name = format!("{}!", self.field_text(node, "macro").rsplit(':').next().unwrap_or_default());
        let Some(tokens) = part_of_kind(node, "token_tree") else { return self.other(node) };
        let defines_items =
            tokens.children(&mut tokens.walk()).any(|token| matches!(token.kind(), "fn" | "impl" | "mod"));
        if defines_items && !name.starts_with("quote") {
            let items = self.rust_inner_items(tokens);
            return self.make(Kind::Block, "flat", items, node);
        }
        if !self.expands_macros {
            let tokens = self.rust_tokens(tokens);
            return self.make(Kind::Macro, &name, tokens, node);
        }
        let arguments = self.rust_arguments(tokens, name.contains("matches"));
        self.call(Node::name(&name), arguments, node)
    }

    pub(super) fn rust_attribute(&mut self, item: Syntax<'_>) -> Node {
        let Some(attribute) = part_of_kind(item, "attribute") else { return Node::default() };
        let path = self.first(attribute);
        let arguments = match attribute.child_by_field_name("arguments") {
            // Only these hold expressions that matter; parsing every `derive` and `allow` again would be slow.
            Some(tokens) if !["derive", "allow", "doc", "serde", "inline"].contains(&path.last_name()) => {
                self.rust_arguments(tokens, false)
            }
            Some(tokens) => self.rust_tokens(tokens),
            None => Some(self.field(attribute, "value")).filter(|value| !value.is_empty()).into_iter().collect(),
        };
        self.call(path, arguments, item)
    }

    /// Names, literals and operators, without the brackets and commas that a formatter may change.
    pub(super) fn rust_tokens(&mut self, node: Syntax<'_>) -> Vec<Node> {
        let (mut tokens, mut pending) = (Vec::new(), vec![node]);
        while let Some(token) = pending.pop() {
            match token.kind() {
                "," | "(" | ")" | "[" | "]" | "{" | "}" | ";" => {}
                _ if token.is_extra() => {}
                kind if kind.ends_with("_literal") || kind == "identifier" => tokens.push(self.lower(token)),
                _ if token.child_count() == 0 => tokens.push(self.leaf(Kind::Other, token)),
                _ => {
                    let from = pending.len();
                    pending.extend(token.children(&mut token.walk()));
                    pending[from..].reverse();
                }
            }
        }
        tokens
    }

    /// Parses `text`, which stands at `start` of this source, inside a wrapper, and gives the wrapper's statements.
    fn rust_reparse(&mut self, (prefix, suffix): (&str, &str), text: &str, start: usize) -> Option<Vec<Node>> {
        let source = format!("{prefix}{text}\n{suffix}");
        let tree = language::parse("part.rs", &source).filter(|tree| !tree.root_node().has_error())?;
        let offset = self.offset + start as i64 - prefix.len() as i64;
        let mut inner = Lowerer::new(Language::Rust, &source, offset);
        (inner.depth, inner.expands_macros) = (self.depth + 4, self.expands_macros);
        let statements = inner.block(tree.root_node()).children.clone();
        self.imports.append(&mut inner.imports);
        self.unread.append(&mut inner.unread);
        Some(statements)
    }

    fn rust_arguments(&mut self, tokens: Syntax<'_>, second_is_pattern: bool) -> Vec<Node> {
        let (start, end) = (tokens.start_byte() + 1, tokens.end_byte().saturating_sub(1));
        let text = self.source.get(start..end).unwrap_or_default();
        let all: Vec<_> = tokens.children(&mut tokens.walk()).filter(|token| !token.is_extra()).collect();
        let inner = all.get(1..all.len().saturating_sub(1)).unwrap_or_default();
        let pieces: Vec<_> = inner.split(|token| token.kind() == ",").filter(|piece| !piece.is_empty()).collect();
        let is_simple = pieces.iter().all(|piece| matches!(piece, [only] if only.kind() != "token_tree"));
        if !is_simple
            && !second_is_pattern
            && let Some(statements) = self.rust_reparse(("f(", ");"), text, start)
        {
            return statements.first().map(|call| call.rest().iter().map(as_named).collect()).unwrap_or_default();
        }
        let argument = |(position, piece): (usize, &[Syntax<'_>])| match piece {
            [only] if only.kind() != "token_tree" => self.lower(*only),
            [at, snapshot] if self.text(*at) == "@" => {
                let value = self.lower(*snapshot);
                self.pair("inline", value, *snapshot)
            }
            _ => {
                let range = piece.first().map_or(0, Syntax::start_byte)..piece.last().map_or(0, Syntax::end_byte);
                let text = self.source.get(range.clone()).unwrap_or_default();
                let parsed = if second_is_pattern && position == 1 {
                    self.rust_reparse(("match x {", "=> 0 };"), text, range.start)
                        .and_then(|it| Some(it.first()?.child(1).child(0).clone()))
                } else {
                    self.rust_reparse(("f(", ");"), text, range.start)
                        .and_then(|it| Some(as_named(it.first()?.child(1))))
                };
                parsed.unwrap_or_else(|| Node::list(piece.iter().flat_map(|token| self.rust_tokens(*token)).collect()))
            }
        };
        pieces.into_iter().enumerate().map(argument).collect()
    }

    /// Items inside a macro call. Where their signatures are not Rust, as with property tests, only the bodies are parsed.
    fn rust_inner_items(&mut self, tokens: Syntax<'_>) -> Vec<Node> {
        let (start, end) = (tokens.start_byte() + 1, tokens.end_byte().saturating_sub(1));
        if let Some(items) = self.rust_reparse(("", ""), self.source.get(start..end).unwrap_or_default(), start) {
            return items;
        }
        let (mut items, mut marks, mut signature) = (Vec::new(), Vec::new(), Vec::<Syntax<'_>>::new());
        for token in tokens.children(&mut tokens.walk()).skip(1).filter(|token| !token.is_extra()) {
            let (text, start) = (self.text(token), token.start_byte());
            if text.starts_with('[') && signature.is_empty() {
                let function = self.rust_reparse(("#", "fn f() {}"), text, start).unwrap_or_default();
                marks.extend(function.iter().flat_map(|function| function.child(0).children.clone()));
            } else if text.starts_with('{') && signature.len() > 2 {
                let inputs = Node::new(Kind::Other, "strategies", self.rust_tokens(signature[2]));
                let body = self.rust_reparse(("", ";"), text, start).and_then(|mut body| body.pop());
                let body = body.unwrap_or_else(|| Node::list(self.rust_tokens(token)));
                let span = self.span(signature[0]).start..self.span(token).end;
                let function = self.lambda(vec![inputs], body, token);
                items.push(self.define(self.text(signature[1]), std::mem::take(&mut marks), function, token).at(span));
                signature.clear();
            } else if token.kind() == "fn" || !signature.is_empty() {
                signature.push(token);
            }
        }
        if items.is_empty() {
            let tokens_only = self.rust_tokens(tokens);
            items.push(self.make(Kind::Other, "tokens", tokens_only, tokens));
        }
        items
    }
}

/// `name = value` among arguments.
fn as_named(argument: &Node) -> Node {
    if !argument.is(Kind::Assign, "=") {
        return argument.clone();
    }
    let children = vec![Node::text(&argument.child(0).text), argument.child(1).clone()];
    Node::spanning(Kind::Pair, "", children, argument.span.clone())
}
