//! Python, Scala and Java, lowered to the few constructs that build strings and chain calls.

use std::collections::HashSet;
use std::rc::Rc;

use tree_sitter::Node as Syntax;

use super::Language;
use crate::delta::MAX_DEPTH;
use crate::delta::text::Text;

#[derive(Debug)]
pub enum Node {
    Text(Text),
    /// Pieces of one string, each with its place in the host file.
    Pieces(Vec<(usize, Node)>),
    /// A number, a truth value or a null.
    Atom(String),
    Name(String),
    Chain(Box<Node>, Vec<Link>),
    Operation(String, Vec<(usize, Node)>),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    Assign(String, Box<Node>),
    /// A condition, what it guards, and the alternative.
    Choice(Box<[Node; 3]>),
    /// Code that may run any number of times, or in part.
    Loop(Vec<Node>),
    /// Code that runs only for some values, or after an error.
    Handler(Vec<Node>),
    /// A comprehension: its variable, then what it ranges over and what it yields.
    Each(String, Box<[Node; 2]>),
    Block(Vec<Node>),
    /// An expression whose value is dropped.
    Statement(Box<Node>),
    Return(Box<Node>),
    Function(Rc<Function>),
    Other(&'static str, Vec<Node>),
    Nothing,
}

/// `.name` or `.name(arguments)`.
#[derive(Debug)]
pub struct Link {
    pub name: String,
    pub arguments: Option<Vec<(Option<String>, Node)>>,
    pub at: usize,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    /// Each with its default.
    pub parameters: Vec<(String, Node)>,
    pub decorators: Vec<Node>,
    pub body: Node,
    pub at: usize,
}

pub struct Lowering<'a> {
    pub language: Language,
    pub source: &'a Text,
    /// Every name that is used, to tell entry points from helpers.
    pub used: &'a mut HashSet<String>,
    pub depth: usize,
    pub too_deep_at: Option<usize>,
}

pub fn children(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    syntax.named_children(&mut syntax.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

fn field<'t>(syntax: Syntax<'t>, names: &[&str]) -> Option<Syntax<'t>> {
    names.iter().find_map(|name| syntax.child_by_field_name(name))
}

impl Lowering<'_> {
    pub fn text(&self, syntax: Syntax<'_>) -> &str {
        self.source.get(syntax.byte_range())
    }

    pub fn at(&self, syntax: Syntax<'_>) -> usize {
        self.source.host(syntax.start_byte())
    }

    pub fn lower(&mut self, syntax: Syntax<'_>) -> Node {
        if self.depth >= 2 * MAX_DEPTH {
            self.too_deep_at.get_or_insert(self.source.host(syntax.start_byte()));
            return Node::Nothing;
        }
        self.depth += 1;
        let node = self.expression(syntax).unwrap_or_else(|| self.statement(syntax));
        self.depth -= 1;
        node
    }

    fn field(&mut self, syntax: Syntax<'_>, names: &[&str]) -> Node {
        field(syntax, names).map_or(Node::Nothing, |child| self.lower(child))
    }

    fn all(&mut self, syntax: Syntax<'_>) -> Vec<Node> {
        children(syntax).into_iter().map(|child| self.lower(child)).collect()
    }

    fn expression(&mut self, syntax: Syntax<'_>) -> Option<Node> {
        Some(match syntax.kind() {
            "string" | "string_literal" | "interpolated_string_expression" => self.string(syntax),
            "concatenated_string" => {
                Node::Pieces(children(syntax).into_iter().map(|it| (self.at(it), self.lower(it))).collect())
            }
            "identifier" | "this" | "operator_identifier" => {
                self.used.insert(self.text(syntax).to_owned());
                Node::Name(self.text(syntax).to_owned())
            }
            "call" | "attribute" | "call_expression" | "field_expression" | "generic_function"
            | "method_invocation" | "field_access" => self.chain(syntax),
            "binary_operator"
            | "infix_expression"
            | "binary_expression"
            | "boolean_operator"
            | "comparison_operator" => self.operation(syntax)?,
            "parenthesized_expression" | "await" => self.lower(*children(syntax).first()?),
            "list" | "tuple" | "set" | "tuple_expression" => Node::List(self.all(syntax)),
            "dictionary" => {
                let pair = |pair| (self.field(pair, &["key"]), self.field(pair, &["value"]));
                Node::Map(children(syntax).into_iter().map(pair).collect())
            }
            "conditional_expression" => {
                let [taken, condition, otherwise] = self.all(syntax).try_into().ok()?;
                Node::Choice(Box::new([condition, taken, otherwise]))
            }
            "list_comprehension" | "generator_expression" | "dictionary_comprehension" => {
                let [body, range] = children(syntax).try_into().ok()?;
                let variable = field(range, &["left"]).filter(|it| it.kind() == "identifier")?;
                let body = if body.kind() == "pair" {
                    Node::Map(vec![(self.field(body, &["key"]), self.field(body, &["value"]))])
                } else {
                    self.lower(body)
                };
                Node::Each(self.text(variable).to_owned(), Box::new([self.field(range, &["right"]), body]))
            }
            "lambda" | "lambda_expression" => self.function(syntax, Vec::new()),
            kind if syntax.named_child_count() == 0 && is_atom(kind) => Node::Atom(self.text(syntax).to_owned()),
            _ => return None,
        })
    }

    fn statement(&mut self, syntax: Syntax<'_>) -> Node {
        match syntax.kind() {
            "assignment"
            | "augmented_assignment"
            | "assignment_expression"
            | "val_definition"
            | "var_definition"
            | "variable_declarator"
            | "named_expression" => self.assignment(syntax),
            "if_statement" | "if_expression" | "ternary_expression" | "elif_clause" => self.choice(syntax),
            "for_statement" | "while_statement" | "enhanced_for_statement" | "for_expression" | "while_expression" => {
                let variable = field(syntax, &["left", "name"]).map(|it| self.text(it).to_owned());
                let unknown = variable.map(|name| Node::Assign(name, Box::new(Node::Nothing)));
                Node::Loop(unknown.into_iter().chain(self.all(syntax)).collect())
            }
            "match_statement" | "match_expression" | "switch_expression" => Node::Loop(self.all(syntax)),
            "case_clause" | "except_clause" | "catch_clause" => Node::Handler(self.all(syntax)),
            "function_definition" | "method_declaration" | "constructor_declaration" => {
                self.function(syntax, Vec::new())
            }
            "decorated_definition" => match field(syntax, &["definition"]) {
                Some(inner) if inner.kind() == "function_definition" => {
                    let decorators = children(syntax).into_iter().filter(|child| child.kind() == "decorator");
                    let decorators = decorators.filter_map(|it| it.named_child(0)).map(|it| self.lower(it)).collect();
                    self.function(inner, decorators)
                }
                _ => self.field(syntax, &["definition"]),
            },
            "return_statement" | "return_expression" => Node::Return(Box::new(Node::Block(self.all(syntax)))),
            "expression_statement" => Node::Statement(Box::new(Node::Block(self.all(syntax)))),
            "block" | "indented_block" | "else_clause" | "compilation_unit" | "template_body" => {
                let mut nodes = self.all(syntax);
                // In Scala every line is an expression, and only the last of a block is its value.
                let last = nodes.pop();
                let dropped = nodes.into_iter().map(|node| Node::Statement(Box::new(node)));
                Node::Block(dropped.chain(last).collect())
            }
            "assert_statement"
            | "raise_statement"
            | "throw_expression"
            | "throw_statement"
            | "import_statement"
            | "import_from_statement"
            | "import_declaration"
            | "type"
            | "type_arguments" => Node::Nothing,
            kind => Node::Other(kind_label(kind), self.all(syntax)),
        }
    }

    fn assignment(&mut self, syntax: Syntax<'_>) -> Node {
        let Some(target) = field(syntax, &["left", "pattern", "name"]) else { return Node::Nothing };
        let value = self.field(syntax, &["right", "value"]);
        if target.kind() == "subscript" {
            let name = field(target, &["value"]).map_or("", |it| self.text(it)).to_owned();
            return Node::Assign(name.clone(), Box::new(Node::Other("store", vec![Node::Name(name), value])));
        }
        let name = self.text(target).replacen("this.", "self.", 1);
        let value = match field(syntax, &["operator"]).map(|it| self.text(it).trim_end_matches('=')) {
            None | Some("") => value,
            Some(operator) => Node::Operation(
                operator.to_owned(),
                vec![(self.at(target), Node::Name(name.clone())), (self.at(syntax), value)],
            ),
        };
        Node::Assign(name, Box::new(value))
    }

    fn choice(&mut self, syntax: Syntax<'_>) -> Node {
        let alternatives: Vec<Syntax<'_>> = syntax.children_by_field_name("alternative", &mut syntax.walk()).collect();
        let mut otherwise = Node::Nothing;
        let levels = alternatives.len();
        if levels > MAX_DEPTH {
            return Node::Loop(self.all(syntax));
        }
        self.depth += levels.saturating_sub(1);
        for alternative in alternatives.into_iter().rev() {
            otherwise = match self.lower(alternative) {
                Node::Choice(mut parts) if alternative.kind() == "elif_clause" => {
                    parts[2] = otherwise;
                    Node::Choice(parts)
                }
                node => node,
            };
        }
        self.depth -= levels.saturating_sub(1);
        Node::Choice(Box::new([self.field(syntax, &["condition"]), self.field(syntax, &["consequence"]), otherwise]))
    }

    fn function(&mut self, syntax: Syntax<'_>, decorators: Vec<Node>) -> Node {
        let lists: Vec<Syntax<'_>> = syntax.children_by_field_name("parameters", &mut syntax.walk()).collect();
        let mut parameters = Vec::new();
        for parameter in
            lists.into_iter().flat_map(|it| if it.kind() == "identifier" { vec![it] } else { children(it) })
        {
            let name = field(parameter, &["name"]).or(parameter.named_child(0)).unwrap_or(parameter);
            if !matches!(self.text(name), "self" | "cls") {
                parameters.push((self.text(name).to_owned(), self.field(parameter, &["value", "default_value"])));
            }
        }
        let name = field(syntax, &["name"]).map_or("", |name| self.text(name)).to_owned();
        let body = field(syntax, &["body"]).or(children(syntax).pop()).map_or(Node::Nothing, |body| self.lower(body));
        let yields_last = self.language == Language::Scala || name.is_empty();
        let is_unit = field(syntax, &["return_type"]).is_some_and(|it| self.text(it) == "Unit");
        let body = if yields_last && !is_unit { Node::Return(Box::new(body)) } else { body };
        Node::Function(Rc::new(Function { name, parameters, decorators, body, at: self.at(syntax) }))
    }

    /// A run of one operator is one node, so that a long concatenation is not a deep tree.
    fn operation(&mut self, syntax: Syntax<'_>) -> Option<Node> {
        let sides = |it: Syntax<'_>| it.named_child_count() >= 2;
        let operator_of = |it| field(it, &["operator", "operators"]).filter(|_| sides(it));
        let operator = self.text(operator_of(syntax)?).to_owned();
        let (mut operands, mut left) = (Vec::new(), syntax);
        while left.kind() == syntax.kind() && operator_of(left).is_some_and(|it| self.text(it) == operator) {
            let parts = children(left);
            operands.push(*parts.last()?);
            left = *parts.first()?;
        }
        operands.push(left);
        let mut operands: Vec<(usize, Node)> =
            operands.into_iter().rev().map(|it| (self.at(it), self.lower(it))).collect();
        if operator == "+="
            && let Some((_, Node::Name(name))) = operands.first()
        {
            return Some(Node::Assign(name.clone(), Box::new(Node::Operation("+".into(), operands))));
        }
        if operator == "->" {
            return Some(Node::List(operands.drain(..).map(|(_, node)| node).collect()));
        }
        Some(Node::Operation(operator, operands))
    }

    fn chain(&mut self, syntax: Syntax<'_>) -> Node {
        let (mut links, mut arguments, mut current) = (Vec::new(), None, Some(syntax));
        let mut root = Node::Nothing;
        while let Some(syntax) = current {
            let kind = syntax.kind();
            if matches!(kind, "call" | "call_expression" | "method_invocation") {
                let mut list = field(syntax, &["arguments"]).map(|list| self.arguments(list)).unwrap_or_default();
                list.extend(arguments.take().into_iter().flatten());
                arguments = Some(list);
            }
            let name = match kind {
                "call" | "call_expression" | "generic_function" => {
                    current = field(syntax, &["function"]);
                    continue;
                }
                "attribute" | "field_expression" | "field_access" | "method_invocation" => {
                    field(syntax, &["attribute", "field", "name"])
                }
                "identifier" if arguments.is_some() => Some(syntax),
                _ => None,
            };
            let Some(name) = name else {
                root = self.lower(syntax);
                links.extend(arguments.take().map(|it| Link {
                    name: "apply".into(),
                    arguments: Some(it),
                    at: self.at(syntax),
                }));
                break;
            };
            self.used.insert(self.text(name).to_owned());
            links.push(Link {
                name: self.text(name).trim_matches('`').to_owned(),
                arguments: arguments.take(),
                at: self.at(name),
            });
            current = field(syntax, &["object", "value"]);
        }
        links.reverse();
        Node::Chain(Box::new(root), links)
    }

    fn arguments(&mut self, list: Syntax<'_>) -> Vec<(Option<String>, Node)> {
        if !matches!(list.kind(), "argument_list" | "arguments") {
            return vec![(None, self.lower(list))];
        }
        let argument = |argument: Syntax<'_>| match argument.kind() {
            "keyword_argument" | "assignment_expression" => {
                let name = field(argument, &["name", "left"]).map(|name| self.text(name).to_owned());
                (name, self.field(argument, &["value", "right"]))
            }
            "dictionary_splat" | "list_splat" => (Some("*".to_owned()), Node::Block(self.all(argument))),
            _ => (None, self.lower(argument)),
        };
        children(list).into_iter().map(argument).collect()
    }
}

fn is_atom(kind: &str) -> bool {
    matches!(kind, "integer" | "float" | "true" | "false" | "none") || kind.ends_with("_literal")
}

/// Only constructs that change a value need telling apart.
fn kind_label(kind: &str) -> &'static str {
    ["not_operator", "unary_operator", "prefix_expression", "subscript"]
        .into_iter()
        .find(|it| *it == kind)
        .unwrap_or("")
}
