//! The walker for Java.

use crate::facts::lower::{Lowerer, Syntax, as_block, identifiers, part_of_kind, parts, spliced};
use crate::facts::syntax::{Kind, Node};

impl Lowerer<'_> {
    pub(super) fn java(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "identifier" | "type_identifier" | "this" | "super" => self.leaf(Kind::Name, node),
            "field_access" => self.shaped(Kind::Member, self.field_text(node, "field"), node, &["object"]),
            "method_invocation" => {
                let callee = match node.child_by_field_name("object") {
                    Some(_) => self.shaped(Kind::Member, self.field_text(node, "name"), node, &["object"]),
                    None => self.field(node, "name"),
                };
                let arguments = self.all_in(node, "arguments");
                self.call(callee, arguments, node)
            }
            "object_creation_expression" => {
                let mut arguments = self.all_in(node, "arguments");
                arguments
                    .extend(part_of_kind(node, "class_body").map(|body| self.gathered(Kind::Other, "anonymous", body)));
                self.call(simple_name(self.field_text(node, "type")), arguments, node)
            }
            "method_reference" => {
                let children = vec![self.first(node)];
                self.make(Kind::Member, self.text(node).rsplit(':').next().unwrap_or_default(), children, node)
            }
            "class_literal" => simple_name(self.text(node).trim_end_matches(".class")).at(self.span(node)),
            "string_literal" | "character_literal" => {
                let string = self.string(node, false);
                if !self.text(node).starts_with("\"\"\"") {
                    return string;
                }
                let lines: Vec<&str> = string.text.split('\n').skip(1).map(str::trim_start).collect();
                self.constant(Kind::Text, &lines.join("\n"), node)
            }
            kind if kind.ends_with("integer_literal") || kind.ends_with("floating_point_literal") => self.number(node),
            "true" | "false" => self.constant(Kind::Bool, node.kind(), node),
            "null_literal" => self.constant(Kind::Null, "", node),
            "array_initializer" | "element_value_array_initializer" => self.gathered(Kind::List, "", node),
            "array_creation_expression" if node.child_by_field_name("value").is_some() => self.field(node, "value"),
            "array_access" => self.shaped(Kind::Index, "", node, &["array", "index"]),
            "cast_expression" => self.shaped(Kind::Cast, self.field_text(node, "type"), node, &["value"]),
            "parenthesized_expression" | "expression_statement" => self.first(node),
            "unary_expression" => {
                let operand = self.field(node, "operand");
                self.unary(self.field_text(node, "operator"), operand, node)
            }
            "update_expression" => {
                self.gathered(Kind::Assign, if self.text(node).contains("++") { "++" } else { "--" }, node)
            }
            "binary_expression" => self.binary(node),
            "instanceof_expression" => {
                let children = vec![self.field(node, "left"), simple_name(self.field_text(node, "right"))];
                self.make(Kind::Binary, "instanceof", children, node)
            }
            "ternary_expression" => self.shaped(Kind::If, "", node, &["condition", "consequence", "alternative"]),
            "assignment_expression" => {
                self.shaped(Kind::Assign, self.field_text(node, "operator"), node, &["left", "right"])
            }
            "lambda_expression" => {
                let parameters = match node.child_by_field_name("parameters") {
                    Some(only) if only.kind() == "identifier" => vec![self.lower(only)],
                    _ => self.all_in(node, "parameters"),
                };
                let body = self.field(node, "body");
                self.lambda(parameters, body, node)
            }
            "formal_parameter" => {
                let children = vec![self.field(node, "name"), Node::default(), self.type_in(node, "type")];
                self.make(Kind::Parameter, "", children, node)
            }
            "spread_parameter" => {
                let name = part_of_kind(node, "variable_declarator").map(|it| self.field(it, "name"));
                self.make(Kind::Parameter, "rest", name.into_iter().collect(), node)
            }
            "marker_annotation" | "annotation" => {
                let arguments = self.all_in(node, "arguments");
                self.call(simple_name(self.field_text(node, "name")), arguments, node)
            }
            "element_value_pair" => {
                let value = self.field(node, "value");
                self.pair(self.field_text(node, "key"), value, node)
            }
            _ => self.java_statement(node),
        }
    }

    fn java_statement(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "block" | "class_body" | "interface_body" | "enum_body" | "constructor_body" | "annotation_type_body" => {
                self.block(node)
            }
            "enum_body_declarations" => {
                let members = spliced(self.all(node));
                self.make(Kind::Block, "flat", members, node)
            }
            "local_variable_declaration" | "field_declaration" | "constant_declaration" => self.java_variables(node),
            "resource" if node.child_by_field_name("value").is_some() => {
                self.shaped(Kind::Assign, "let", node, &["name", "value"])
            }
            "assert_statement" => {
                let condition = self.first(node);
                self.call(Node::name("assert"), vec![condition], node)
            }
            "return_statement" | "yield_statement" => self.gathered(Kind::Return, "", node),
            "throw_statement" | "break_statement" | "continue_statement" | "if_statement" => self.as_in_c(node),
            "enhanced_for_statement" => {
                let children = vec![self.field(node, "name"), self.field(node, "value"), self.body(node, "body")];
                self.make(Kind::For, "", children, node)
            }
            "for_statement" | "while_statement" | "do_statement" => {
                let (start, step) = (self.field(node, "init"), self.field(node, "update"));
                let children = vec![self.field(node, "condition"), self.body(node, "body"), start, step];
                self.make(Kind::While, "", children, node)
            }
            "try_statement" | "try_with_resources_statement" => self.java_try(node),
            "switch_expression" => {
                let children =
                    std::iter::once(self.field(node, "condition")).chain(self.all_in(node, "body")).collect();
                self.make(Kind::Match, "", children, node)
            }
            "switch_block_statement_group" | "switch_rule" => {
                let (labels, body): (Vec<_>, Vec<_>) =
                    parts(node).into_iter().partition(|it| it.kind() == "switch_label");
                let mut labels: Vec<Node> = labels.into_iter().flat_map(|label| self.all(label)).collect();
                let pattern = if labels.len() > 1 { Node::list(labels) } else { labels.pop().unwrap_or_default() };
                let body = spliced(body.into_iter().map(|statement| self.lower(statement)).collect());
                self.make(Kind::Arm, "", vec![pattern, self.make(Kind::Block, "", body, node)], node)
            }
            "method_declaration" | "constructor_declaration" | "compact_constructor_declaration" => {
                let (marks, parameters, body) =
                    (self.java_marks(node), self.all_in(node, "parameters"), self.field(node, "body"));
                self.define(self.field_text(node, "name"), marks, self.lambda(parameters, body, node), node)
            }
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "annotation_type_declaration" => {
                let bases = [self.type_in(node, "superclass"), self.type_in(node, "interfaces")];
                let bases = bases.iter().flat_map(|bases| bases.rest().to_vec()).collect();
                let members = [self.all_in(node, "parameters"), self.field(node, "body").children.clone()].concat();
                let span = node.child_by_field_name("body").unwrap_or(node);
                let children = vec![Node::list(bases), self.make(Kind::Block, "", members, span)];
                let (marks, keyword) = (self.java_marks(node), node.kind().trim_end_matches("_declaration"));
                self.define(self.field_text(node, "name"), marks, self.make(Kind::Class, keyword, children, node), node)
            }
            "import_declaration" => {
                let path = parts(node).first().map_or("", |path| self.text(path.to_owned()));
                match path.rsplit_once('.') {
                    _ if part_of_kind(node, "asterisk").is_some() => self.import("*", path, None),
                    Some((class, name)) if part_of_kind(node, "static").is_some() => {
                        self.import(name, class, Some(name))
                    }
                    Some((_, name)) => self.import(name, path, Some(name)),
                    None => {}
                }
                Node::default()
            }
            "package_declaration" => Node::default(),
            _ => self.other(node),
        }
    }

    fn java_marks(&mut self, node: Syntax<'_>) -> Vec<Node> {
        let Some(modifiers) = part_of_kind(node, "modifiers") else { return Vec::new() };
        let all: Vec<_> = modifiers.children(&mut modifiers.walk()).filter(|it| !it.is_extra()).collect();
        all.into_iter().map(|it| if it.is_named() { self.lower(it) } else { self.leaf(Kind::Name, it) }).collect()
    }

    fn java_variables(&mut self, node: Syntax<'_>) -> Node {
        let (marks, of_type) = (self.java_marks(node), self.type_in(node, "type"));
        let declare = |declarator: Syntax<'_>| {
            let (name, value) = (self.field(declarator, "name"), self.field(declarator, "value"));
            if node.kind() == "local_variable_declaration" {
                return self.make(Kind::Assign, "let", vec![name, value, of_type.clone()], node);
            }
            self.define(&name.text, [marks.clone(), vec![of_type.clone()]].concat(), value, node)
        };
        let declared =
            parts(node).into_iter().filter(|part| part.kind() == "variable_declarator").map(declare).collect();
        self.make(Kind::Block, "flat", declared, node)
    }

    fn java_try(&mut self, node: Syntax<'_>) -> Node {
        let (resources, mut body) = (self.all_in(node, "resources"), self.field(node, "body"));
        if !resources.is_empty() {
            body = as_block(self.make(Kind::With, "", vec![Node::list(resources), body], node));
        }
        let always = self.optional(part_of_kind(node, "finally_clause").and_then(|it| part_of_kind(it, "block")));
        let mut children = vec![body, Node::default(), always];
        for clause in parts(node).into_iter().filter(|part| part.kind() == "catch_clause") {
            let parameter = part_of_kind(clause, "catch_formal_parameter").unwrap_or(clause);
            let types = part_of_kind(parameter, "catch_type").map_or("", |types| self.text(types));
            let parts = vec![Node::list(types.split('|').map(simple_name).collect()), self.field(clause, "body")];
            children.push(self.make(Kind::Catch, self.field_text(parameter, "name"), parts, clause));
        }
        self.make(Kind::Try, "", children, node)
    }
}

/// `List` for `java.util.List<String>`.
fn simple_name(qualified: &str) -> Node {
    Node::name(identifiers(qualified.split('<').next().unwrap_or_default()).last().unwrap_or_default())
}
