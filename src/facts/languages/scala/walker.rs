//! The walker for Scala.

use crate::facts::lower::{Lowerer, Syntax, as_block, identifiers, part_of_kind, parts, spliced};
use crate::facts::syntax::{Kind, Node};

/// Functions whose type argument is what they expect, and so becomes their first argument.
const TAKE_A_TYPE: &[&str] = &["intercept", "interceptMessage", "assertThrows", "a", "an", "the"];

impl Lowerer<'_> {
    pub(super) fn scala(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "identifier" if self.text(node) == "None" => self.constant(Kind::Null, "", node),
            "identifier" if self.text(node) == "Nil" => self.make(Kind::List, "", Vec::new(), node),
            "identifier" | "operator_identifier" | "type_identifier" | "wildcard" => self.leaf(Kind::Name, node),
            "string" | "character_literal" => self.string(node, self.text(node).starts_with("\"\"\"")),
            "interpolated_string_expression" => self.make(Kind::Template, "", vec![self.leaf(Kind::Text, node)], node),
            "integer_literal" | "floating_point_literal" => self.number(node),
            "boolean_literal" => self.leaf(Kind::Bool, node),
            "null_literal" => self.constant(Kind::Null, "", node),
            "tuple_expression" | "tuple_pattern" => self.gathered(Kind::List, "", node),
            "parenthesized_expression" | "ascription_expression" => self.first(node),
            "field_expression" => self.shaped(Kind::Member, self.field_text(node, "field"), node, &["value"]),
            "generic_function" => self.scala_generic(node),
            "call_expression" => self.scala_call(node),
            "instance_expression" => {
                let class = parts(node).first().and_then(|it| identifiers(self.text(*it)).next()).unwrap_or_default();
                let mut arguments = self.all_in(node, "arguments");
                arguments.extend(part_of_kind(node, "template_body").map(|body| self.block(body)));
                self.call(Node::name(class), arguments, node)
            }
            "infix_expression" => self.scala_infix(node),
            "prefix_expression" => {
                let operand = self.first(node);
                self.unary(self.text(node).get(..1).unwrap_or_default(), operand, node)
            }
            "lambda_expression" => {
                let parameters = self.field(node, "parameters");
                let parameters =
                    if parameters.kind == Kind::List { parameters.children.clone() } else { vec![parameters] };
                let body = self.optional(parts(node).last().copied());
                self.lambda(parameters, body, node)
            }
            "bindings" | "parameters" => self.gathered(Kind::List, "", node),
            "binding" | "parameter" => self.shaped(Kind::Parameter, "", node, &["name", "default_value"]),
            "annotation" => {
                let name = identifiers(self.field_text(node, "name")).last().unwrap_or_default();
                let arguments = self.all_in(node, "arguments");
                self.call(Node::name(name), arguments, node)
            }
            _ => self.scala_statement(node),
        }
    }

    fn scala_statement(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "block" | "indented_block" | "template_body" => self.block(node),
            "val_definition" | "var_definition" => self.shaped(Kind::Assign, "let", node, &["pattern", "value"]),
            "assignment_expression" if node.parent().is_some_and(|it| it.kind() == "arguments") => {
                let value = self.field(node, "right");
                self.pair(self.field_text(node, "left"), value, node)
            }
            "assignment_expression" => self.shaped(Kind::Assign, "=", node, &["left", "right"]),
            "return_expression" => self.gathered(Kind::Return, "", node),
            "throw_expression" => self.gathered(Kind::Throw, "", node),
            "if_expression" => {
                let children =
                    vec![self.field(node, "condition"), self.body(node, "consequence"), self.body(node, "alternative")];
                self.make(Kind::If, "", children, node)
            }
            "while_expression" => {
                let children = vec![self.field(node, "condition"), self.body(node, "body")];
                self.make(Kind::While, "", children, node)
            }
            "for_expression" => {
                let generators = part_of_kind(node, "enumerators").map(parts).unwrap_or_default();
                let body = self.body(node, "body");
                generators.into_iter().rev().fold(body, |inner, generator| {
                    let mut sides = self.all(generator).into_iter();
                    let children =
                        vec![sides.next().unwrap_or_default(), sides.next().unwrap_or_default(), as_block(inner)];
                    self.make(Kind::For, "", children, node)
                })
            }
            "match_expression" => {
                let children = std::iter::once(self.field(node, "value")).chain(self.all_in(node, "body")).collect();
                self.make(Kind::Match, "", children, node)
            }
            "case_clause" => {
                let children = vec![self.field(node, "pattern"), self.scala_case_body(node)];
                self.make(Kind::Arm, "", children, node)
            }
            "try_expression" => self.scala_try(node),
            "function_definition" => {
                let lists = parts(node).into_iter().filter(|it| it.kind() == "parameters");
                let parameters = lists.flat_map(|list| self.all(list)).collect();
                let (marks, body) = (self.scala_marks(node), self.field(node, "body"));
                self.define(self.field_text(node, "name"), marks, self.lambda(parameters, body, node), node)
            }
            "class_definition" | "object_definition" | "trait_definition" => {
                let bases =
                    identifiers(self.field_text(node, "extend")).filter(|it| it.starts_with(char::is_uppercase));
                let children = vec![Node::list(bases.map(Node::name).collect()), self.body(node, "body")];
                let (marks, keyword) = (self.scala_marks(node), node.kind().trim_end_matches("_definition"));
                self.define(self.field_text(node, "name"), marks, self.make(Kind::Class, keyword, children, node), node)
            }
            "package_clause" => {
                let members = spliced(self.all_in(node, "body"));
                self.make(Kind::Block, "flat", members, node)
            }
            "import_declaration" => Node::default(),
            _ => self.other(node),
        }
    }

    fn scala_marks(&mut self, node: Syntax<'_>) -> Vec<Node> {
        let is_private =
            part_of_kind(node, "modifiers").is_some_and(|it| part_of_kind(it, "access_modifier").is_some());
        let annotations = parts(node).into_iter().filter(|it| it.kind() == "annotation");
        let mut marks: Vec<Node> = annotations.map(|it| self.lower(it)).collect();
        marks.push(Node::name(if is_private { "private" } else { "public" }));
        marks
    }

    fn scala_generic(&mut self, node: Syntax<'_>) -> Node {
        let function = self.field(node, "function");
        if !TAKE_A_TYPE.contains(&function.last_name()) {
            return function;
        }
        let written = self.field_text(node, "type_arguments").trim_start_matches('[');
        let name = identifiers(written.split('[').next().unwrap_or_default()).last().unwrap_or_default();
        self.call(function, vec![Node::name(name)], node)
    }

    /// A call with several lists of arguments becomes one call, and a block among them becomes a function.
    fn scala_call(&mut self, node: Syntax<'_>) -> Node {
        let function = self.field(node, "function");
        let given = node.child_by_field_name("arguments");
        let is_block = given.is_some_and(|it| it.kind() != "arguments");
        let arguments = match given {
            Some(block) if is_block => vec![self.scala_function(block)],
            _ => self.all_in(node, "arguments"),
        };
        let is_curried = function.kind == Kind::Call
            && (is_block || TAKE_A_TYPE.contains(&function.last_name()) || function.is_call_to("assertResult"));
        let mut children = if is_curried { function.children.clone() } else { vec![function] };
        children.extend(arguments);
        // MUnit puts a test's marks on its title, as in `test("adds".ignore)`.
        while let [callee, title, _, ..] = children.as_mut_slice()
            && title.kind == Kind::Member
            && title.spine().last().is_some_and(|it| it.kind == Kind::Text)
            && callee.spine().any(|it| it.is(Kind::Name, "test"))
        {
            (*callee, *title) = (title.with_children(vec![callee.clone()]), title.child(0).clone());
        }
        self.make(Kind::Call, "", children, node)
    }

    /// A block that is passed as an argument.
    pub(super) fn scala_function(&mut self, block: Syntax<'_>) -> Node {
        let body = match block.kind() {
            "colon_argument" => self.optional(parts(block).last().copied()),
            _ => self.lower(block),
        };
        match body.children.as_slice() {
            [only] if body.kind == Kind::Block && only.kind == Kind::Lambda => only.clone(),
            _ => self.lambda(Vec::new(), as_block(body), block),
        }
    }

    fn scala_case_body(&mut self, clause: Syntax<'_>) -> Node {
        let statements: Vec<_> =
            clause.children_by_field_name("body", &mut clause.walk()).filter(|it| it.is_named()).collect();
        let statements = statements.into_iter().map(|it| self.lower(it)).collect();
        self.make(Kind::Block, "", spliced(statements), clause)
    }

    fn scala_try(&mut self, node: Syntax<'_>) -> Node {
        let always = part_of_kind(node, "finally_clause").map(|it| as_block(self.first(it))).unwrap_or_default();
        let mut children = vec![self.body(node, "body"), Node::default(), always];
        let holders = part_of_kind(node, "catch_clause").map(parts).unwrap_or_default();
        for clause in holders.into_iter().flat_map(parts).filter(|it| it.kind() == "case_clause") {
            let caught = self.field_text(clause, "pattern").split_once(':').and_then(|it| identifiers(it.1).last());
            // A failed assertion is an `Exception` here, which it is not on the JVM at large.
            let types = caught.filter(|it| !matches!(*it, "Exception" | "TestFailedException")).map(Node::name);
            let parts = vec![Node::list(Vec::from_iter(types)), self.scala_case_body(clause)];
            children.push(self.make(Kind::Catch, "", parts, clause));
        }
        self.make(Kind::Try, "", children, node)
    }
}
