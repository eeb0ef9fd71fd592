//! The walker for Python.

use crate::facts::caps;
use crate::facts::lower::{Lowerer, Syntax, as_block, marked, part_of_kind, parts, unescaped};
use crate::facts::syntax::{Kind, Node};

impl Lowerer<'_> {
    pub(super) fn python(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "identifier" => self.leaf(Kind::Name, node),
            "attribute" => self.shaped(Kind::Member, self.field_text(node, "attribute"), node, &["object"]),
            "call" => {
                let callee = self.field(node, "function");
                let arguments = match node.child_by_field_name("arguments") {
                    Some(list) if list.kind() == "argument_list" => self.all(list),
                    generator => vec![self.optional(generator)],
                };
                self.call(callee, arguments, node)
            }
            "string" => self.python_string(node),
            "concatenated_string" => {
                let pieces = self.all(node);
                if pieces.iter().all(|piece| piece.kind == Kind::Text) {
                    return self.constant(Kind::Text, &pieces.iter().map(|it| &*it.text).collect::<String>(), node);
                }
                self.make(Kind::Template, "", pieces, node)
            }
            "integer" | "float" => self.number(node),
            "true" | "false" => self.constant(Kind::Bool, node.kind(), node),
            "none" => self.constant(Kind::Null, "", node),
            "keyword_argument" => {
                let value = self.field(node, "value");
                self.pair(self.field_text(node, "name"), value, node)
            }
            "pair" => self.shaped(Kind::Pair, "", node, &["key", "value"]),
            "list" | "tuple" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
                self.gathered(Kind::List, "", node)
            }
            "set" => {
                let mut items = self.all(node);
                items.sort_by_key(|item| item.hash);
                self.make(Kind::List, "set", items, node)
            }
            "dictionary" => self.gathered(Kind::Record, "", node),
            "subscript" => self.gathered(Kind::Index, "", node),
            "slice" => self.python_slice(node),
            "parenthesized_expression" | "as_pattern_target" | "case_pattern" => self.first(node),
            "not_operator" => self.shaped(Kind::Unary, "!", node, &["argument"]),
            "unary_operator" => {
                let operand = self.field(node, "argument");
                self.unary(self.field_text(node, "operator"), operand, node)
            }
            "binary_operator" | "boolean_operator" => self.binary(node),
            "comparison_operator" => self.python_comparison(node),
            "conditional_expression" => {
                let mut operands = self.all(node);
                if operands.len() == 3 {
                    operands.swap(0, 1);
                }
                self.make(Kind::If, "", operands, node)
            }
            "await" => self.gathered(Kind::Await, "", node),
            "yield" => self.gathered(Kind::Other, "yield", node),
            "lambda" => {
                let (parameters, body) = (self.all_in(node, "parameters"), self.field(node, "body"));
                self.lambda(parameters, body, node)
            }
            "typed_parameter" => self.first(node),
            "default_parameter" | "typed_default_parameter" => {
                self.shaped(Kind::Parameter, "", node, &["name", "value"])
            }
            "keyword_separator" | "positional_separator" | "pass_statement" | "ellipsis" => Node::default(),
            "named_expression" => self.shaped(Kind::Assign, "let", node, &["name", "value"]),
            "assignment" => {
                let children = vec![self.field(node, "left"), self.field(node, "right"), self.type_in(node, "type")];
                self.make(Kind::Assign, "let", children, node)
            }
            "augmented_assignment" => {
                self.shaped(Kind::Assign, self.field_text(node, "operator"), node, &["left", "right"])
            }
            _ => self.python_statement(node),
        }
    }

    fn python_statement(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "block" => self.block(node),
            // A string on its own is a docstring.
            "expression_statement" => Some(self.first(node)).filter(|it| it.kind != Kind::Text).unwrap_or_default(),
            "assert_statement" => {
                let condition = self.first(node);
                self.call(Node::name("assert"), vec![condition], node)
            }
            "return_statement" => self.gathered(Kind::Return, "", node),
            "raise_statement" => self.gathered(Kind::Throw, "", node),
            "break_statement" | "continue_statement" => self.leaf(Kind::Jump, node),
            "if_statement" => {
                let branches: Vec<_> = node.children_by_field_name("alternative", &mut node.walk()).collect();
                // A chain too long to nest is kept flat.
                if branches.len() > caps::ELSE_BRANCHES.limit() {
                    self.stop_at(caps::ELSE_BRANCHES, self.span(node));
                    return self.other(node);
                }
                branches.into_iter().rev().chain([node]).fold(Node::default(), |otherwise, branch| {
                    if branch.kind() == "else_clause" {
                        return self.field(branch, "body");
                    }
                    let children =
                        vec![self.field(branch, "condition"), self.field(branch, "consequence"), as_block(otherwise)];
                    self.make(Kind::If, "", children, branch)
                })
            }
            "for_statement" => self.shaped(Kind::For, "", node, &["left", "right", "body", "alternative"]),
            "else_clause" => self.field(node, "body"),
            "while_statement" => self.shaped(Kind::While, "", node, &["condition", "body"]),
            "try_statement" => self.python_try(node),
            "with_statement" => {
                let items = part_of_kind(node, "with_clause").map(parts).unwrap_or_default();
                let items = items.into_iter().map(|item| self.field(item, "value")).collect();
                let children = vec![Node::list(items), self.field(node, "body")];
                self.make(Kind::With, "", children, node)
            }
            "as_pattern" => {
                let children = vec![self.field(node, "alias"), self.first(node)];
                self.make(Kind::Assign, "let", children, node)
            }
            "match_statement" => {
                let children = std::iter::once(self.field(node, "subject")).chain(self.all_in(node, "body")).collect();
                self.make(Kind::Match, "", children, node)
            }
            "case_clause" => {
                let children = vec![self.first(node), self.field(node, "consequence")];
                self.make(Kind::Arm, "", children, node)
            }
            "function_definition" => {
                let (parameters, body) = (self.all_in(node, "parameters"), self.field(node, "body"));
                self.define(self.field_text(node, "name"), Vec::new(), self.lambda(parameters, body, node), node)
            }
            "class_definition" => {
                let children = vec![Node::list(self.all_in(node, "superclasses")), self.field(node, "body")];
                self.define(
                    self.field_text(node, "name"),
                    Vec::new(),
                    self.make(Kind::Class, "class", children, node),
                    node,
                )
            }
            "decorated_definition" => {
                let decorators = parts(node).into_iter().filter(|part| part.kind() == "decorator");
                let marks = decorators.map(|decorator| self.first(decorator)).collect();
                marked(&self.field(node, "definition"), marks, self.span(node).start)
            }
            "import_statement" | "import_from_statement" => self.python_import(node),
            "future_import_statement" => Node::default(),
            _ => self.other(node),
        }
    }

    fn python_string(&mut self, node: Syntax<'_>) -> Node {
        let prefix: String = self.text(node).chars().take_while(|it| it.is_alphabetic()).collect();
        if part_of_kind(node, "interpolation").is_none() {
            return self.string(node, prefix.contains(['r', 'R']));
        }
        let piece = |part: Syntax<'_>| match part.kind() {
            "interpolation" => {
                let format = part_of_kind(part, "format_specifier").map(|format| self.leaf(Kind::Text, format));
                [self.field(part, "expression")].into_iter().chain(format).collect()
            }
            "string_content" => vec![self.constant(Kind::Text, &unescaped(self.text(part)), part)],
            _ => Vec::new(),
        };
        let pieces = parts(node).into_iter().flat_map(piece).collect();
        self.make(Kind::Template, "", pieces, node)
    }

    fn python_slice(&mut self, node: Syntax<'_>) -> Node {
        let mut bounds = vec![Node::default()];
        for child in node.children(&mut node.walk()) {
            if child.kind() == ":" {
                bounds.push(Node::default());
            } else if let Some(last) = bounds.last_mut() {
                *last = self.lower(child);
            }
        }
        self.make(Kind::Other, "slice", bounds, node)
    }

    /// `a < b < c` becomes `a < b && b < c`.
    fn python_comparison(&mut self, node: Syntax<'_>) -> Node {
        let operands = self.all(node);
        let operators: Vec<_> =
            node.children_by_field_name("operators", &mut node.walk()).map(|it| it.kind()).collect();
        let compare = |(pair, operator): (&[Node], &str)| {
            let operator = match operator {
                "is" => "===",
                "is not" => "!==",
                other => other,
            };
            self.make(Kind::Binary, operator, pair.to_vec(), node)
        };
        let steps: Vec<Node> = operands.windows(2).zip(operators).map(compare).collect();
        Node::joined("&&", &steps).map(|all| all.at(self.span(node))).unwrap_or_default()
    }

    fn python_try(&mut self, node: Syntax<'_>) -> Node {
        let mut children = vec![self.field(node, "body"), Node::default(), Node::default()];
        for clause in parts(node) {
            match clause.kind() {
                "else_clause" => children[1] = self.field(clause, "body"),
                "finally_clause" => children[2] = self.optional(part_of_kind(clause, "block")),
                "except_clause" | "except_group_clause" => {
                    let head = self.optional(parts(clause).into_iter().find(|part| part.kind() != "block"));
                    let (variable, caught) =
                        if head.kind == Kind::Assign { (&*head.child(0).text, head.child(1)) } else { ("", &head) };
                    let types = match caught.kind {
                        Kind::List => caught.children.clone(),
                        Kind::Empty => Vec::new(),
                        _ => vec![caught.clone()],
                    };
                    let body = self.optional(part_of_kind(clause, "block"));
                    children.push(self.make(Kind::Catch, variable, vec![Node::list(types), body], clause));
                }
                _ => {}
            }
        }
        self.make(Kind::Try, "", children, node)
    }

    fn python_import(&mut self, node: Syntax<'_>) -> Node {
        let from = self.field_text(node, "module_name");
        if part_of_kind(node, "wildcard_import").is_some() {
            self.import("*", from, None);
        }
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let (name, local) = match item.kind() {
                "aliased_import" => (self.field_text(item, "name"), self.field_text(item, "alias")),
                _ => (self.text(item), self.text(item)),
            };
            if from.is_empty() { self.import(local, name, None) } else { self.import(local, from, Some(name)) }
        }
        Node::default()
    }
}
