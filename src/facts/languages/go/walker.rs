//! The walker for Go.

use crate::facts::lower::{Lowerer, Syntax, identifiers, part_of_kind, parts, spliced};
use crate::facts::syntax::{Kind, Node};

impl Lowerer<'_> {
    pub(super) fn go(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "identifier" | "type_identifier" | "field_identifier" | "package_identifier" | "iota" => {
                self.leaf(Kind::Name, node)
            }
            "selector_expression" => self.shaped(Kind::Member, self.field_text(node, "field"), node, &["operand"]),
            "qualified_type" => self.shaped(Kind::Member, self.field_text(node, "name"), node, &["package"]),
            "call_expression" => {
                let (callee, arguments) = (self.field(node, "function"), self.all_in(node, "arguments"));
                self.call(callee, arguments, node)
            }
            "interpreted_string_literal" | "rune_literal" => self.string(node, false),
            "raw_string_literal" => self.string(node, true),
            "int_literal" | "float_literal" => self.number(node),
            "true" | "false" => self.constant(Kind::Bool, node.kind(), node),
            "nil" => self.constant(Kind::Null, "", node),
            "composite_literal" => match node.child_by_field_name("body") {
                Some(body) => self.go_literal(node.child_by_field_name("type"), body).at(self.span(node)),
                None => self.other(node),
            },
            "index_expression" => self.shaped(Kind::Index, "", node, &["operand", "index"]),
            "slice_expression" => {
                let children =
                    vec![self.field(node, "operand"), self.shaped(Kind::Other, "slice", node, &["start", "end"])];
                self.make(Kind::Index, "", children, node)
            }
            "type_assertion_expression" | "type_conversion_expression" => {
                self.shaped(Kind::Cast, self.field_text(node, "type"), node, &["operand"])
            }
            "parenthesized_expression" | "expression_statement" | "literal_element" => self.first(node),
            "expression_list" if node.named_child_count() == 1 => self.first(node),
            "expression_list" => self.gathered(Kind::List, "", node),
            "unary_expression" => {
                let operand = self.field(node, "operand");
                self.unary(self.field_text(node, "operator"), operand, node)
            }
            "binary_expression" => self.binary(node),
            "func_literal" => self.go_function(node),
            _ => self.go_statement(node),
        }
    }

    fn go_statement(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "block" => self.block(node),
            "statement_list" | "var_declaration" | "const_declaration" | "type_declaration" | "var_spec_list"
            | "import_declaration" | "import_spec_list" => {
                let declared = spliced(self.all(node));
                self.make(Kind::Block, "flat", declared, node)
            }
            "short_var_declaration" | "receive_statement" => self.shaped(Kind::Assign, "let", node, &["left", "right"]),
            "assignment_statement" => {
                self.shaped(Kind::Assign, self.field_text(node, "operator"), node, &["left", "right"])
            }
            "inc_statement" | "dec_statement" => self.gathered(Kind::Assign, node.kind(), node),
            "var_spec" | "const_spec" => {
                let names =
                    node.children_by_field_name("name", &mut node.walk()).filter(Syntax::is_named).collect::<Vec<_>>();
                let mut names: Vec<Node> = names.into_iter().map(|name| self.leaf(Kind::Name, name)).collect();
                let target = if names.len() == 1 { names.remove(0) } else { Node::list(names) };
                let children = vec![target, self.field(node, "value"), self.type_in(node, "type")];
                self.make(Kind::Assign, "let", children, node)
            }
            "return_statement" => self.gathered(Kind::Return, "", node),
            "break_statement" if leaves_a_case(node) => self.constant(Kind::Jump, "case", node),
            "break_statement" => self.constant(Kind::Jump, "break", node),
            "continue_statement" => self.constant(Kind::Jump, "continue", node),
            "if_statement" => {
                let children =
                    vec![self.field(node, "condition"), self.body(node, "consequence"), self.body(node, "alternative")];
                self.go_initialised(self.make(Kind::If, "", children, node), node)
            }
            "for_statement" => self.go_loop(node),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                let mut children = vec![self.field(node, "value")];
                for case in parts(node).into_iter().filter(|part| part.kind().ends_with("_case")) {
                    let pattern = self.optional(parts(case).into_iter().find(|part| part.kind() != "statement_list"));
                    let body = self.optional(part_of_kind(case, "statement_list")).children.clone();
                    children.push(self.make(
                        Kind::Arm,
                        "",
                        vec![pattern, self.make(Kind::Block, "", body, case)],
                        case,
                    ));
                }
                self.go_initialised(self.make(Kind::Match, "", children, node), node)
            }
            "function_declaration" | "method_declaration" => {
                let receiver = identifiers(self.field_text(node, "receiver").split('[').next().unwrap_or_default());
                let receiver: Vec<Node> = receiver.map(Node::name).collect();
                let marks = if receiver.is_empty() { Vec::new() } else { vec![Node::call("receiver", receiver)] };
                let function = self.go_function(node);
                self.define(self.field_text(node, "name"), marks, function, node)
            }
            "type_spec" | "type_alias" => self.go_type(node),
            "import_spec" => {
                let module = self.field_text(node, "path").trim_matches(['"', '`']);
                let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
                let package = module.rsplit('/').find(|part| !is_version(part)).unwrap_or(module);
                let local = match self.field_text(node, "name") {
                    "" => package.split('.').next().unwrap_or(package),
                    "." => "*",
                    name => name,
                };
                self.import(local, module, None);
                Node::default()
            }
            "package_clause" | "empty_statement" => Node::default(),
            _ => self.other(node),
        }
    }

    fn go_initialised(&mut self, statement: Node, node: Syntax<'_>) -> Node {
        let initialiser = self.field(node, "initializer");
        if initialiser.is_empty() {
            statement
        } else {
            self.make(Kind::Block, "flat", vec![initialiser, statement], node)
        }
    }

    fn go_loop(&mut self, node: Syntax<'_>) -> Node {
        let body = self.field(node, "body");
        let (kind, text, children) = match parts(node).into_iter().find(|part| part.kind() != "block") {
            Some(range) if range.kind() == "range_clause" => {
                (Kind::For, "entries", vec![self.field(range, "left"), self.field(range, "right"), body])
            }
            Some(clause) if clause.kind() == "for_clause" => {
                let (start, step) = (self.field(clause, "initializer"), self.field(clause, "update"));
                (Kind::While, "", vec![self.field(clause, "condition"), body, start, step])
            }
            condition => (Kind::While, "", vec![self.optional(condition), body]),
        };
        self.make(kind, text, children, node)
    }

    fn go_function(&mut self, node: Syntax<'_>) -> Node {
        let mut parameters = Vec::new();
        for declaration in node.child_by_field_name("parameters").map(parts).unwrap_or_default() {
            let rest = if declaration.kind().starts_with("variadic") { "rest" } else { "" };
            for name in declaration.children_by_field_name("name", &mut declaration.walk()).filter(Syntax::is_named) {
                let children = vec![self.leaf(Kind::Name, name), Node::default(), self.type_in(declaration, "type")];
                parameters.push(self.make(Kind::Parameter, rest, children, declaration));
            }
        }
        let body = self.field(node, "body");
        self.lambda(parameters, body, node)
    }

    fn go_fields<'t>(&self, structure: Syntax<'t>) -> Vec<(String, Syntax<'t>)> {
        let mut fields = Vec::new();
        for field in part_of_kind(structure, "field_declaration_list").map(parts).unwrap_or_default() {
            let names: Vec<_> =
                field.children_by_field_name("name", &mut field.walk()).filter(Syntax::is_named).collect();
            if names.is_empty() {
                fields.push((identifiers(self.field_text(field, "type")).last().unwrap_or_default().to_owned(), field));
            }
            fields.extend(names.into_iter().map(|name| (self.text(name).to_owned(), field)));
        }
        fields
    }

    fn go_type(&mut self, node: Syntax<'_>) -> Node {
        let name = self.field_text(node, "name");
        let Some(structure) = node.child_by_field_name("type").filter(|it| it.kind() == "struct_type") else {
            let class = self.make(Kind::Class, "type", vec![self.type_in(node, "type"), Node::default()], node);
            return self.define(name, Vec::new(), class, node);
        };
        let fields = self.go_fields(structure);
        self.structs.insert(name.to_owned(), fields.iter().map(|(field, _)| field.clone()).collect());
        let declare = |(field, declaration): (String, Syntax<'_>)| {
            let children = vec![Node::name(&field), self.field(declaration, "tag"), self.type_in(declaration, "type")];
            self.make(Kind::Assign, "let", children, declaration)
        };
        let fields = fields.into_iter().map(declare).collect();
        let body = self.make(Kind::Block, "", fields, structure);
        self.define(name, Vec::new(), self.make(Kind::Class, "struct", vec![Node::list(Vec::new()), body], node), node)
    }

    /// `{…}` of the given type, which an element may leave to its container.
    fn go_literal(&mut self, of_type: Option<Syntax<'_>>, body: Syntax<'_>) -> Node {
        let of_type = of_type.map(|it| if it.kind() == "pointer_type" { parts(it).pop().unwrap_or(it) } else { it });
        let shape = of_type.map_or("", |it| it.kind());
        let element = of_type.and_then(|it| it.child_by_field_name("element").or(it.child_by_field_name("value")));
        let name = match of_type {
            Some(named) if element.is_none() && shape != "struct_type" => {
                identifiers(self.text(named).split('[').next().unwrap_or_default()).last().unwrap_or_default()
            }
            _ if shape == "map_type" => "",
            _ => "struct",
        };
        let fields: Vec<String> = match of_type.filter(|_| shape == "struct_type") {
            Some(structure) => self.go_fields(structure).into_iter().map(|(field, _)| field).collect(),
            None => self.structs.get(name).cloned().unwrap_or_default(),
        };
        let mut items = Vec::new();
        for (position, item) in parts(body).into_iter().enumerate() {
            let keyed = if item.kind() == "keyed_element" { parts(item) } else { Vec::new() };
            let value = keyed.last().copied().unwrap_or(item);
            let value = match part_of_kind(value, "literal_value").filter(|_| self.depth < self.max_depth) {
                Some(nested) => {
                    self.depth += 1;
                    let nested = self.go_literal(element, nested);
                    self.depth -= 1;
                    nested
                }
                None => self.lower(value),
            };
            items.push(match (keyed.first(), fields.get(position)) {
                (Some(&key), _) if element.is_some() => {
                    let key = self.lower(key);
                    self.make(Kind::Pair, "", vec![key, value], item)
                }
                (Some(&key), _) => self.pair(self.text(key).trim_matches('"'), value, item),
                (None, Some(field)) => self.pair(field, value, item),
                (None, None) => value,
            });
        }
        let is_list = element.is_some() && shape != "map_type" || items.iter().any(|item| item.kind != Kind::Pair);
        if is_list { self.make(Kind::List, "", items, body) } else { self.make(Kind::Record, name, items, body) }
    }
}

/// A `break` without a label, whose nearest target is a `switch` or a `select`.
fn leaves_a_case(statement: Syntax<'_>) -> bool {
    let mut outer = std::iter::successors(statement.parent(), Syntax::parent).map(|it| it.kind());
    let target = outer.find(|kind| kind.ends_with("_case") || *kind == "for_statement");
    statement.named_child_count() == 0 && target.is_some_and(|kind| kind != "for_statement")
}
