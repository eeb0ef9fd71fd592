//! The walker for Rust. A path such as `a::b` becomes a member, like `a.b`.

use crate::facts::caps;
use crate::facts::lower::{Lowerer, Syntax, as_block, identifiers, marked, part_of_kind, parts};
use crate::facts::syntax::{Kind, Node};

impl Lowerer<'_> {
    pub(super) fn rust(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "identifier" if self.text(node) == "None" => self.constant(Kind::Null, "", node),
            "identifier" | "type_identifier" | "self" | "super" | "crate" | "primitive_type" | "metavariable" => {
                self.leaf(Kind::Name, node)
            }
            "field_expression" => self.shaped(Kind::Member, self.field_text(node, "field"), node, &["value"]),
            "scoped_identifier" | "scoped_type_identifier" => {
                self.shaped(Kind::Member, self.field_text(node, "name"), node, &["path"])
            }
            "call_expression" => {
                let (callee, arguments) = (self.field(node, "function"), self.all_in(node, "arguments"));
                self.call(callee, arguments, node)
            }
            "macro_invocation" => self.rust_macro(node),
            "string_literal" | "char_literal" => self.string(node, false),
            "raw_string_literal" => self.string(node, true),
            "integer_literal" | "float_literal" => self.number(node),
            "boolean_literal" => self.leaf(Kind::Bool, node),
            "array_expression" if node.child_by_field_name("length").is_some() => self.other(node),
            "array_expression" | "tuple_expression" | "unit_expression" | "tuple_pattern" | "slice_pattern" => {
                self.gathered(Kind::List, "", node)
            }
            "struct_expression" => {
                let name = identifiers(self.field_text(node, "name").split('<').next().unwrap_or_default()).last();
                let fields = self.all_in(node, "body");
                self.make(Kind::Record, name.unwrap_or_default(), fields, node)
            }
            "struct_pattern" => {
                let fields = self.all(node).into_iter().skip(1).collect();
                self.make(
                    Kind::Record,
                    identifiers(self.field_text(node, "type")).last().unwrap_or_default(),
                    fields,
                    node,
                )
            }
            "field_initializer" => {
                let value = self.field(node, "value");
                self.pair(self.field_text(node, "field"), value, node)
            }
            "shorthand_field_initializer" => self.pair(self.text(node), self.leaf(Kind::Name, node), node),
            "field_pattern" => {
                let (name, pattern) = (self.field_text(node, "name"), self.field(node, "pattern"));
                self.pair(name, if pattern.is_empty() { Node::name(name) } else { pattern }, node)
            }
            "tuple_struct_pattern" => self.gathered(Kind::Call, "", node),
            "index_expression" => self.gathered(Kind::Index, "", node),
            "range_expression" => {
                let operator = if part_of_kind(node, "..=").is_some() { "..=" } else { ".." };
                let mut bounds = self.all(node);
                if self.text(node).starts_with("..") {
                    bounds.insert(0, Node::default());
                }
                self.make(Kind::Other, operator, bounds, node)
            }
            "generic_function" => self.field(node, "function"),
            "generic_type" => self.field(node, "type"),
            "reference_expression" => self.field(node, "value"),
            "parenthesized_expression" | "expression_statement" | "else_clause" | "unsafe_block" | "async_block" => {
                self.first(node)
            }
            "mut_pattern" | "ref_pattern" | "reference_pattern" => self.optional(parts(node).pop()),
            "type_cast_expression" => self.shaped(Kind::Cast, self.field_text(node, "type"), node, &["value"]),
            "await_expression" => self.gathered(Kind::Await, "", node),
            "try_expression" => self.gathered(Kind::Unary, "?", node),
            "unary_expression" | "negative_literal" => {
                let operand = self.first(node);
                self.unary(self.text(node).get(..1).unwrap_or_default(), operand, node)
            }
            "binary_expression" => self.binary(node),
            "assignment_expression" => self.shaped(Kind::Assign, "=", node, &["left", "right"]),
            "compound_assignment_expr" => {
                self.shaped(Kind::Assign, self.field_text(node, "operator"), node, &["left", "right"])
            }
            "closure_expression" => {
                let (parameters, body) = (self.all_in(node, "parameters"), self.field(node, "body"));
                self.lambda(parameters, body, node)
            }
            "_" => self.leaf(Kind::Name, node),
            _ => self.rust_statement(node),
        }
    }

    fn rust_statement(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "block" | "declaration_list" | "field_declaration_list" | "enum_variant_list" => self.block(node),
            "let_declaration" if node.child_by_field_name("alternative").is_some() => {
                let condition = self.shaped(Kind::Binary, "let", node, &["value", "pattern"]);
                let children = vec![condition.negated(), self.field(node, "alternative"), Node::default()];
                self.make(Kind::If, "", children, node)
            }
            "let_declaration" => self.shaped(Kind::Assign, "let", node, &["pattern", "value"]),
            "let_condition" => self.shaped(Kind::Binary, "let", node, &["value", "pattern"]),
            "return_expression" => self.gathered(Kind::Return, "", node),
            "break_expression" => self.gathered(Kind::Jump, "break", node),
            "continue_expression" => self.constant(Kind::Jump, "continue", node),
            "if_expression" => {
                let children = vec![
                    self.field(node, "condition"),
                    self.field(node, "consequence"),
                    self.body(node, "alternative"),
                ];
                self.make(Kind::If, "", children, node)
            }
            "for_expression" => self.shaped(Kind::For, "", node, &["pattern", "value", "body"]),
            "while_expression" | "loop_expression" => self.shaped(Kind::While, "", node, &["condition", "body"]),
            "match_expression" => {
                let children = std::iter::once(self.field(node, "value")).chain(self.all_in(node, "body")).collect();
                self.make(Kind::Match, "", children, node)
            }
            "match_arm" => {
                let children = vec![self.field(node, "pattern"), as_block(self.field(node, "value"))];
                self.make(Kind::Arm, "", children, node)
            }
            "match_pattern" if node.child_by_field_name("condition").is_none() => self.first(node),
            "parameter" => {
                let children = vec![self.field(node, "pattern"), Node::default(), self.type_in(node, "type")];
                self.make(Kind::Parameter, "", children, node)
            }
            "self_parameter" => self.make(Kind::Parameter, "", vec![Node::name("self")], node),
            "use_declaration" => {
                self.rust_use(node.child_by_field_name("argument").unwrap_or(node), "");
                Node::default()
            }
            "attribute_item"
            | "empty_statement"
            | "extern_crate_declaration"
            | "visibility_modifier"
            | "mutable_specifier" => Node::default(),
            _ => self.rust_definition(node),
        }
    }

    fn rust_definition(&mut self, node: Syntax<'_>) -> Node {
        let mut name = self.field_text(node, "name");
        let value = match node.kind() {
            "function_item" | "function_signature_item" => {
                let parameters = node.child_by_field_name("parameters").map(|list| self.rust_items(list));
                let body = self.field(node, "body");
                self.lambda(parameters.unwrap_or_default(), body, node)
            }
            "const_item" | "static_item" => self.field(node, "value"),
            "field_declaration" | "type_item" => self.type_in(node, "type"),
            "enum_variant" => {
                let children = vec![self.type_in(node, "body"), self.field(node, "value")];
                self.make(Kind::Other, "variant", children, node)
            }
            "macro_definition" => {
                let tokens = self.rust_tokens(node);
                self.make(Kind::Other, "macro_rules", tokens, node)
            }
            "struct_item" | "enum_item" | "union_item" | "trait_item" | "mod_item" | "impl_item" => {
                let simple =
                    |text: &str| identifiers(text.split('<').next().unwrap_or_default()).last().map(Node::name);
                if node.kind() == "impl_item" {
                    name = identifiers(self.field_text(node, "type").split('<').next().unwrap_or_default())
                        .last()
                        .unwrap_or("_");
                }
                let bases = Node::list(simple(self.field_text(node, "trait")).into_iter().collect());
                let children = vec![bases, self.body(node, "body")];
                self.make(Kind::Class, node.kind().trim_end_matches("_item"), children, node)
            }
            _ => return self.other(node),
        };
        let marks =
            part_of_kind(node, "visibility_modifier").filter(|it| self.text(*it) == "pub").map(|_| Node::name("pub"));
        self.define(name, marks.into_iter().collect(), value, node)
    }

    /// The children of a node in which attributes precede what they apply to.
    pub(super) fn rust_items(&mut self, node: Syntax<'_>) -> Vec<Node> {
        let (mut items, mut attributes) = (Vec::new(), Vec::new());
        for part in parts(node) {
            if matches!(part.kind(), "attribute_item" | "inner_attribute_item") {
                let attribute = self.rust_attribute(part);
                if part.kind() == "attribute_item" {
                    attributes.push(attribute);
                } else {
                    items.push(self.make(Kind::Other, "inner attribute", vec![attribute], part));
                }
                continue;
            }
            let (item, marks) = (self.lower(part), std::mem::take(&mut attributes));
            let start = marks.first().map_or(0, |mark| mark.span.start);
            let condition = marks.iter().find(|mark| mark.is_call_to("cfg")).cloned();
            items.push(match (item.kind, condition) {
                (Kind::Empty, _) => continue,
                _ if marks.is_empty() => item,
                (Kind::Define, _) => marked(&item, marks, start),
                (Kind::Parameter, _) => item.with_children([item.children.clone(), marks].concat()),
                (Kind::Block, _) if *item.text == *"flat" => item,
                (_, Some(condition)) => {
                    Node::spanning(Kind::If, "", vec![condition, as_block(item.clone())], start..item.span.end)
                }
                _ => item,
            });
        }
        items
    }

    fn rust_use(&mut self, node: Syntax<'_>, prefix: &str) {
        let joined = |path: &str| [prefix, path].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("::");
        match node.kind() {
            // Any name in the file may be the one that is not imported.
            _ if prefix.len() > caps::IMPORT_LENGTH.limit() => {
                self.stop_at(caps::IMPORT_LENGTH, 0..self.source.len() as u32)
            }
            "use_list" => parts(node).into_iter().for_each(|item| {
                stacker::maybe_grow(128 << 10, 2 << 20, || self.rust_use(item, prefix));
            }),
            "scoped_use_list" => {
                if let Some(list) = node.child_by_field_name("list") {
                    self.rust_use(list, &joined(self.field_text(node, "path")));
                }
            }
            "use_wildcard" => self.import("*", &joined(self.text(node).trim_end_matches([':', '*'])), None),
            kind => {
                let path =
                    joined(if kind == "use_as_clause" { self.field_text(node, "path") } else { self.text(node) });
                let path = path.strip_suffix("::self").unwrap_or(&path);
                let (module, name) = path.rsplit_once("::").map_or((path, None), |(module, name)| (module, Some(name)));
                let alias = self.field_text(node, "alias");
                self.import(if alias.is_empty() { name.unwrap_or(module) } else { alias }, module, name);
            }
        }
    }
}
