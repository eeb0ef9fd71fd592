//! The walker for JavaScript, TypeScript and JSX. Types are dropped: they change nothing at run time.

use crate::facts::lower::{Lowerer, Syntax, as_block, marked, part_of_kind, parts, spliced, unescaped};
use crate::facts::syntax::{Kind, Node};

impl Lowerer<'_> {
    pub(super) fn javascript(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "identifier" | "this" | "super" | "import" | "property_identifier" | "type_identifier" => {
                self.leaf(Kind::Name, node)
            }
            "member_expression" => self.shaped(Kind::Member, self.field_text(node, "property"), node, &["object"]),
            "call_expression" | "new_expression" => {
                let callee =
                    self.optional(node.child_by_field_name("function").or(node.child_by_field_name("constructor")));
                let arguments = match node.child_by_field_name("arguments") {
                    Some(template) if template.kind() == "template_string" => vec![self.javascript_template(template)],
                    _ => self.all_in(node, "arguments"),
                };
                if let (true, Some(module)) = (is_loader(&callee), arguments.first().filter(|it| it.kind == Kind::Text))
                {
                    self.import("", &module.text, None);
                }
                self.call(callee, arguments, node)
            }
            "string" => self.string(node, false),
            "template_string" => self.javascript_template(node),
            "number" => self.number(node),
            "true" | "false" => self.constant(Kind::Bool, node.kind(), node),
            "null" => self.constant(Kind::Null, "", node),
            "undefined" => self.constant(Kind::Null, "undefined", node),
            "regex" => self.constant(Kind::Regex, self.field_text(node, "pattern"), node),
            "array" | "array_pattern" => self.gathered(Kind::List, "", node),
            "object" | "object_pattern" => {
                let as_entry = |it: Node| match it.kind {
                    Kind::Define => {
                        Node::spanning(Kind::Pair, "", vec![Node::text(&it.text), it.child(1).clone()], it.span.clone())
                    }
                    _ => it,
                };
                let entries = self.all(node).into_iter().map(as_entry).collect();
                self.make(Kind::Record, "", entries, node)
            }
            "pair" | "pair_pattern" => {
                let (key, value) = (self.field(node, "key"), self.field(node, "value"));
                let key = if key.kind == Kind::Name { Node::text(&key.text) } else { key };
                self.make(Kind::Pair, "", vec![key, value], node)
            }
            "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
                self.pair(self.text(node), self.leaf(Kind::Name, node), node)
            }
            "object_assignment_pattern" => {
                let name = self.field_text(node, "left");
                let value = Node::new(Kind::Parameter, "", vec![Node::name(name), self.field(node, "right")]);
                self.pair(name, value, node)
            }
            "assignment_pattern" => self.shaped(Kind::Parameter, "", node, &["left", "right"]),
            "required_parameter" | "optional_parameter" => {
                self.shaped(Kind::Parameter, "", node, &["pattern", "value"])
            }
            "subscript_expression" => self.shaped(Kind::Index, "", node, &["object", "index"]),
            "parenthesized_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "jsx_expression"
            | "else_clause"
            | "decorator"
            | "instantiation_expression" => self.first(node),
            "type_assertion" => self.optional(parts(node).last().copied()),
            "await_expression" => self.gathered(Kind::Await, "", node),
            "unary_expression" => {
                let operand = self.field(node, "argument");
                self.unary(self.field_text(node, "operator"), operand, node)
            }
            "update_expression" => self.shaped(Kind::Assign, self.field_text(node, "operator"), node, &["argument"]),
            "binary_expression" => self.binary(node),
            "ternary_expression" => self.shaped(Kind::If, "", node, &["condition", "consequence", "alternative"]),
            "assignment_expression" => self.shaped(Kind::Assign, "=", node, &["left", "right"]),
            "augmented_assignment_expression" => {
                self.shaped(Kind::Assign, self.field_text(node, "operator"), node, &["left", "right"])
            }
            "arrow_function" | "function_expression" | "generator_function" => self.javascript_function(node),
            "jsx_text" => {
                let words = self.text(node).split_whitespace().collect::<Vec<_>>().join(" ");
                if words.is_empty() { Node::default() } else { self.constant(Kind::Text, &words, node) }
            }
            _ => self.javascript_statement(node),
        }
    }

    fn javascript_statement(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "statement_block" | "class_body" => self.block(node),
            "expression_statement" => Some(self.first(node)).filter(|it| it.kind != Kind::Text).unwrap_or_default(),
            "lexical_declaration" | "variable_declaration" => match self.all(node).as_slice() {
                [only] => only.clone().at(self.span(node)),
                several => self.make(Kind::Block, "flat", several.to_vec(), node),
            },
            "variable_declarator" => self.javascript_declarator(node),
            "return_statement" => self.gathered(Kind::Return, "", node),
            "throw_statement" | "break_statement" | "continue_statement" | "if_statement" => self.as_in_c(node),
            "for_in_statement" => {
                let children = vec![self.field(node, "left"), self.field(node, "right"), self.body(node, "body")];
                self.make(
                    Kind::For,
                    if self.field_text(node, "operator") == "in" { "keys" } else { "" },
                    children,
                    node,
                )
            }
            "for_statement" | "while_statement" | "do_statement" => {
                let (start, step) = (self.field(node, "initializer"), self.field(node, "increment"));
                let children = vec![self.field(node, "condition"), self.body(node, "body"), start, step];
                self.make(Kind::While, "", children, node)
            }
            "try_statement" => {
                let always = node.child_by_field_name("finalizer").map(|clause| self.field(clause, "body"));
                let mut children = vec![self.field(node, "body"), Node::default(), always.unwrap_or_default()];
                if let Some(handler) = node.child_by_field_name("handler") {
                    let parts = vec![Node::list(Vec::new()), self.field(handler, "body")];
                    children.push(self.make(Kind::Catch, self.field_text(handler, "parameter"), parts, handler));
                }
                self.make(Kind::Try, "", children, node)
            }
            "switch_statement" => {
                let children = std::iter::once(self.field(node, "value")).chain(self.all_in(node, "body")).collect();
                self.make(Kind::Match, "", children, node)
            }
            "switch_case" | "switch_default" => {
                let body: Vec<_> = node.children_by_field_name("body", &mut node.walk()).collect();
                let body = spliced(body.into_iter().map(|statement| self.lower(statement)).collect());
                let children = vec![self.field(node, "value"), self.make(Kind::Block, "", body, node)];
                self.make(Kind::Arm, "", children, node)
            }
            "function_declaration" | "generator_function_declaration" | "method_definition" => {
                let (marks, function) = (self.javascript_marks(node), self.javascript_function(node));
                self.define(self.field_text(node, "name"), marks, function, node)
            }
            "field_definition" | "public_field_definition" => {
                let name = node.child_by_field_name("property").or(node.child_by_field_name("name"));
                let (marks, value) = (self.javascript_marks(node), self.field(node, "value"));
                self.define(name.map_or("", |name| self.text(name)), marks, value, node)
            }
            "class_declaration" | "abstract_class_declaration" | "class" => {
                let bases = part_of_kind(node, "class_heritage").map(|bases| self.type_of(bases).children.clone());
                let children = vec![Node::list(bases.unwrap_or_default()), self.field(node, "body")];
                let marks = self.javascript_marks(node);
                self.define(self.field_text(node, "name"), marks, self.make(Kind::Class, "class", children, node), node)
            }
            "enum_declaration" => {
                let members = node.child_by_field_name("body").map(|body| self.gathered(Kind::Other, "enum", body));
                self.define(self.field_text(node, "name"), Vec::new(), members.unwrap_or_default(), node)
            }
            "export_statement" => self.javascript_export(node),
            "import_statement" => self.javascript_import(node),
            "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature"
            | "method_signature"
            | "abstract_method_signature"
            | "type_annotation"
            | "type_arguments"
            | "empty_statement"
            | "hash_bang_line" => Node::default(),
            _ => self.other(node),
        }
    }

    fn javascript_function(&mut self, node: Syntax<'_>) -> Node {
        let parameters = match node.child_by_field_name("parameter") {
            Some(only) => vec![self.lower(only)],
            None => self.all_in(node, "parameters"),
        };
        let body = self.field(node, "body");
        self.lambda(parameters, body, node)
    }

    fn javascript_marks(&mut self, node: Syntax<'_>) -> Vec<Node> {
        let mark = |part: Syntax<'_>| match part.kind() {
            "decorator" => Some(self.lower(part)),
            "accessibility_modifier" => Some(self.leaf(Kind::Name, part)),
            _ => None,
        };
        parts(node).into_iter().filter_map(mark).collect()
    }

    fn javascript_template(&mut self, node: Syntax<'_>) -> Node {
        let (mut pieces, mut position) = (Vec::new(), node.start_byte() + 1);
        let substitutions: Vec<_> = parts(node).into_iter().filter(|it| it.kind() == "template_substitution").collect();
        if substitutions.is_empty() {
            return self.string(node, false);
        }
        for next in substitutions.into_iter().map(Some).chain([None]) {
            let end = next.map_or(node.end_byte().saturating_sub(1), |it| it.start_byte());
            let text = self.source.get(position..end).filter(|text| !text.is_empty());
            pieces.extend(text.map(|text| Node::text(&unescaped(text))));
            if let Some(substitution) = next {
                pieces.push(self.first(substitution));
                position = substitution.end_byte();
            }
        }
        self.make(Kind::Template, "", pieces, node)
    }

    /// `const x = require('y')` is an import, and `const f = () => {}` a definition.
    fn javascript_declarator(&mut self, node: Syntax<'_>) -> Node {
        let (target, value) = (self.field(node, "name"), self.field(node, "value"));
        let awaited = if value.kind == Kind::Await { value.child(0) } else { &value };
        let (loaded, member) =
            if awaited.kind == Kind::Member { (awaited.child(0), Some(&*awaited.text)) } else { (awaited, None) };
        if loaded.kind == Kind::Call && is_loader(loaded.child(0)) && loaded.child(1).kind == Kind::Text {
            let module = &loaded.child(1).text;
            if target.kind == Kind::Name {
                self.import(&target.text, module, member);
            }
            for entry in &target.children {
                self.import(&entry.child(1).text, module, Some(&entry.child(0).text));
            }
            return Node::default();
        }
        if target.kind == Kind::Name && value.kind == Kind::Lambda {
            return self.define(&target.text, Vec::new(), value, node);
        }
        self.make(Kind::Assign, "let", vec![target, value], node)
    }

    fn javascript_export(&mut self, node: Syntax<'_>) -> Node {
        let source = self.field(node, "source");
        if !source.is_empty() {
            let specifiers = part_of_kind(node, "export_clause").map(parts).unwrap_or_default();
            if specifiers.is_empty() {
                let namespace = part_of_kind(node, "namespace_export").and_then(|it| parts(it).pop());
                self.import(namespace.map_or("*", |name| self.text(name)), &source.text, None);
            }
            specifiers.into_iter().for_each(|specifier| self.javascript_specifier(specifier, &source.text));
            return Node::default();
        }
        let mut marks = vec![Node::name("export")];
        marks.extend(part_of_kind(node, "default").map(|_| Node::name("default")));
        marks.extend(self.javascript_marks(node));
        if node.child_by_field_name("value").is_some() {
            let value = self.field(node, "value");
            return self.define("default", marks, value, node);
        }
        let declared = as_block(self.field(node, "declaration"));
        let export = |it: &Node| match it.kind {
            Kind::Define => marked(it, marks.clone(), self.span(node).start),
            Kind::Assign if it.child(0).kind == Kind::Name => {
                self.define(&it.child(0).text, marks.clone(), it.child(1).clone(), node)
            }
            _ => it.clone(),
        };
        self.make(Kind::Block, "flat", declared.children.iter().map(export).collect(), node)
    }

    fn javascript_import(&mut self, node: Syntax<'_>) -> Node {
        let module = self.field(node, "source");
        let clause = part_of_kind(node, "import_clause").map(parts).unwrap_or_default();
        if clause.is_empty() {
            self.import("", &module.text, None);
        }
        for part in clause {
            match part.kind() {
                "identifier" => self.import(self.text(part), &module.text, None),
                "namespace_import" => self.import(parts(part).pop().map_or("", |it| self.text(it)), &module.text, None),
                _ => parts(part).into_iter().for_each(|specifier| self.javascript_specifier(specifier, &module.text)),
            }
        }
        Node::default()
    }

    fn javascript_specifier(&mut self, specifier: Syntax<'_>, module: &str) {
        let (name, alias) = (self.field_text(specifier, "name"), self.field_text(specifier, "alias"));
        self.import(if alias.is_empty() { name } else { alias }, module, Some(name));
    }
}

fn is_loader(callee: &Node) -> bool {
    callee.is(Kind::Name, "require") || callee.is(Kind::Name, "import")
}
