//! Mutants of Python, JavaScript, TypeScript, Go and Java, through tree-sitter.

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::{Node, Tree};

use super::arid::{self, Arid};
use super::grammar::{self, BINARY, BRANCHES, CALLS, CLASSES, FUNCTIONS, INTEGERS, OPAQUE, UNARY, UPDATES};
use crate::evidence::mutation::mutant::{GoFunction, Mutant, SourceFile, Switch};
use crate::facts::Language;
use crate::model::mutation::Operator;

pub fn mutants(file: &Rc<SourceFile>, tree: &Tree, arid: &Arid<'_>) -> Vec<Mutant> {
    let mut walker = Walker { file, arid, found: Vec::new(), ancestors: Vec::new(), names: Vec::new(), go: None };
    walker.walk(tree.root_node());
    walker.found
}

struct Walker<'a> {
    file: &'a Rc<SourceFile>,
    arid: &'a Arid<'a>,
    found: Vec<Mutant>,
    /// From the root down to the node being visited, which is last.
    ancestors: Vec<Node<'a>>,
    names: Vec<&'a str>,
    go: Option<Rc<GoFunction>>,
}

impl<'a> Walker<'a> {
    fn walk(&mut self, node: Node<'a>) {
        if OPAQUE.contains(&node.kind()) || self.is_arid(node) {
            return;
        }
        let (outer_names, outer_go) = (self.names.len(), self.go.clone());
        if FUNCTIONS.contains(&node.kind()) || CLASSES.contains(&node.kind()) {
            self.enter(node);
        }
        self.ancestors.push(node);
        if !node.has_error() {
            self.mutate(node);
        }
        let key = node.child_by_field_name("key").filter(|key| INTEGERS.contains(&key.kind()));
        for child in children(node).into_iter().filter(|&child| child.is_named() && Some(child) != key) {
            self.walk(child);
        }
        self.ancestors.pop();
        self.names.truncate(outer_names);
        self.go = outer_go;
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        self.file.slice(node.byte_range())
    }

    fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn enter(&mut self, definition: Node<'a>) {
        let holder = self.ancestors.last().map(|&it| ["name", "left", "key"].map(|field| self.field(it, field)));
        let candidates = [self.field(definition, "name")].into_iter().chain(holder.into_iter().flatten());
        let receiver = self.field(definition, "receiver").split('[').next().unwrap_or_default();
        self.names.extend(receiver.rsplit(|it: char| !it.is_alphanumeric() && it != '_').find(|it| !it.is_empty()));
        self.names.extend(candidates.into_iter().find(|name| !name.is_empty()).and_then(|it| it.rsplit('.').next()));
        if let (Language::Go, Some(body)) = (self.file.language, definition.child_by_field_name("body")) {
            let (mut loops, mut pending) = (Vec::new(), vec![body]);
            while let Some(node) = pending.pop() {
                let inner = node.child_by_field_name("body").filter(|_| node.kind() == "for_statement");
                loops.extend(inner.map(|inner| inner.start_byte() + 1));
                pending.extend(children(node));
            }
            let results = self.field(definition, "result").to_owned();
            self.go = Some(Rc::new(GoFunction { body: body.start_byte() + 1..body.end_byte() - 1, results, loops }));
        }
    }

    fn callee(&self, call: Node<'_>) -> Option<&'a str> {
        let arguments = call.child_by_field_name("arguments").filter(|_| CALLS.contains(&call.kind()))?;
        Some(self.file.slice(call.start_byte()..arguments.start_byte()))
    }

    fn is_arid(&self, node: Node<'a>) -> bool {
        match node.kind() {
            "expression_statement" => node.named_child(0).is_some_and(|inner| self.is_arid(inner)),
            "if_statement" if node.child_by_field_name("alternative").is_none() => {
                let body = node.child_by_field_name("consequence").map(statements).unwrap_or_default();
                arid::is_condition(self.field(node, "condition"))
                    || (!body.is_empty() && body.into_iter().all(|statement| self.is_arid(statement)))
            }
            kind if FUNCTIONS.contains(&kind) => arid::is_function(self.field(node, "name")),
            // The `1` of `f"{1=}"` is printed as written.
            "interpolation" => children(node).iter().any(|child| child.kind() == "="),
            _ => self.callee(node).is_some_and(|callee| self.arid.is_call(callee) || arid::is_message(callee)),
        }
    }

    fn mutate(&mut self, node: Node<'a>) {
        let (kind, language) = (node.kind(), self.file.language);
        if BINARY.contains(&kind) || UPDATES.contains(&kind) {
            self.swap_operators(node);
        }
        match kind {
            _ if UNARY.contains(&kind) => {
                let (Some(sign), Some(operand)) = (node.child(0), children(node).pop()) else { return };
                if matches!(sign.kind(), "not" | "!" | "-") && !matches!(self.text(operand), "0" | "0.0") {
                    let end = sign.end_byte() + usize::from(self.file.line_after(sign.end_byte()).starts_with(' '));
                    self.add(Operator::Negation, sign.start_byte()..end, "", self.chain());
                }
            }
            _ if BRANCHES.contains(&kind) => self.negate(node),
            _ if INTEGERS.contains(&kind) => {
                if let Some(next) = self.text(node).parse::<u32>().ok().and_then(|number| number.checked_add(1)) {
                    self.add(Operator::Constant, node.byte_range(), &next.to_string(), node);
                }
            }
            "true" | "false" => {
                let words = if language == Language::Python { ["False", "True"] } else { ["false", "true"] };
                self.add(Operator::Constant, node.byte_range(), words[usize::from(kind == "false")], node);
            }
            "return_statement" => self.empty_return(node),
            "expression_statement"
            | "assignment_statement"
            | "inc_statement"
            | "dec_statement"
            | "raise_statement"
            | "throw_statement" => self.delete(node),
            _ => {}
        }
    }

    fn swap_operators(&mut self, node: Node<'a>) {
        let is_text = |it: &Node<'_>| it.kind().contains("string");
        let parts = children(node);
        for token in parts.iter().filter(|part| !part.is_named()) {
            let (operator, replacements) = grammar::swaps(self.file.language, token.kind());
            // Arithmetic on text only fails to build or to run, which says nothing about the tests.
            if operator == Operator::Arithmetic && parts.iter().any(is_text) {
                continue;
            }
            let site = match self.ancestors.iter().rev().nth(1) {
                Some(&statement) if node.kind() == "augmented_assignment" => statement,
                _ => self.chain(),
            };
            for replacement in replacements {
                self.add(operator, token.byte_range(), replacement, site);
            }
        }
    }

    /// A condition without an operator has no other mutant.
    fn negate(&mut self, branch: Node<'a>) {
        let mut condition = branch.child_by_field_name("condition");
        while let Some(outer) = condition.filter(|it| it.kind() == "parenthesized_expression") {
            condition = outer.named_child(0);
        }
        let is_plain = |it: &Node<'_>| !BINARY.contains(&it.kind()) && !UNARY.contains(&it.kind()) && !it.is_extra();
        let Some(condition) = condition.filter(is_plain) else { return };
        let not = if self.file.language == Language::Python { "not " } else { "!" };
        let (text, is_atom) = (self.text(condition), !self.text(condition).contains(' '));
        let negated = if is_atom { format!("{not}{text}") } else { format!("{not}({text})") };
        self.add(Operator::Negation, condition.byte_range(), &negated, condition);
    }

    fn empty_return(&mut self, statement: Node<'a>) {
        let Some(value) = children(statement).into_iter().find(|it| it.is_named() && !it.is_extra()) else { return };
        let is_function = |it: &&Node<'_>| {
            FUNCTIONS.contains(&it.kind()) || matches!(it.kind(), "func_literal" | "lambda_expression")
        };
        let Some(&function) = self.ancestors.iter().rev().find(is_function) else { return };
        let language = self.file.language;
        let written_type = self.field(function, if language == Language::Go { "result" } else { "type" });
        let Some(empty) = grammar::empty_value(language, written_type) else { return };
        let text = self.text(value);
        if text == empty || matches!(text, "true" | "false" | "True" | "False" | "null" | "NotImplemented") {
            return;
        }
        if language == Language::Go {
            // Go rejects a variable or an import that is no longer used.
            let replacement = format!("if false {{ {} }}; return {empty}", self.text(statement));
            let mutant = self.add(Operator::ReturnValue, statement.byte_range(), &replacement, statement);
            mutant.shown = Some(format!("return {empty}"));
        } else {
            let space = if self.file.line_before(value.start_byte()).ends_with("return") { " " } else { "" };
            self.add(Operator::ReturnValue, value.byte_range(), &format!("{space}{empty}"), value);
        }
    }

    fn delete(&mut self, statement: Node<'a>) {
        let inner = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
        let has_effect = inner.is_none_or(|inner| match inner.kind() {
            // Without its first assignment a Python name is only undefined.
            "assignment" => {
                inner.child_by_field_name("left").is_some_and(|it| matches!(it.kind(), "attribute" | "subscript"))
            }
            kind => CALLS.contains(&kind) || UPDATES.contains(&kind) || kind.starts_with("await"),
        });
        let is_in_function = self.ancestors.iter().any(|it| FUNCTIONS.contains(&it.kind()));
        let is_in_block = self.ancestors.iter().rev().nth(1).is_some_and(|parent| match self.file.language {
            Language::Go => parent.kind() == "statement_list",
            _ => !matches!(parent.kind(), "for_statement" | "switch_rule"),
        });
        let text = self.text(statement);
        let is_required = ["super(", "panic(", "raise NotImplementedError"].iter().any(|it| text.starts_with(it))
            && !text.starts_with("super().");
        if !has_effect || !is_in_function || !is_in_block || is_required {
            return;
        }
        let replacement = match self.file.language {
            Language::Python => "pass".to_owned(),
            Language::Go => format!("if false {{ {text} }}"),
            _ => ";".to_owned(),
        };
        let mutant = self.add(Operator::StatementDeletion, code_range(statement), &replacement, statement);
        mutant.shown = Some(if replacement == "pass" { replacement } else { "/* deleted */".to_owned() });
    }

    /// Swapping an operator's text regroups its neighbours, so a switch copies the whole unparenthesised chain.
    fn chain(&self) -> Node<'a> {
        let is_link = |it: &&Node<'_>| BINARY.contains(&it.kind()) || UNARY.contains(&it.kind());
        let links = self.ancestors.iter().rev().skip(1).take_while(is_link).count();
        self.ancestors[self.ancestors.len() - 1 - links]
    }

    fn add(&mut self, operator: Operator, span: Range<usize>, replacement: &str, site: Node<'a>) -> &mut Mutant {
        let mutant = Mutant::new(self.file, operator, span, replacement);
        self.found.push_mut(Mutant { function: self.names.join("."), switch: self.switch_at(site), ..mutant })
    }

    fn switch_at(&self, site: Node<'a>) -> Switch {
        let range = code_range(site);
        let is_statement = site.kind().ends_with("_statement");
        let is_inside = |kind: &str| self.ancestors.iter().any(|it| it.kind() == kind);
        match self.file.language {
            Language::Python if is_statement => {
                let rest = self.file.line_after(range.end).trim();
                let is_alone =
                    self.file.line_before(range.start).trim().is_empty() && (rest.is_empty() || rest.starts_with('#'));
                if is_alone { Switch::Statement(range) } else { Switch::None }
            }
            Language::JavaScript if is_statement => Switch::Statement(range),
            Language::Python => Switch::Expression(range),
            Language::JavaScript => {
                let leads = |it: &Node<'_>| it.kind() == "expression_statement" && it.start_byte() == range.start;
                if self.ancestors.iter().any(leads) {
                    Switch::LeadingExpression(range)
                } else {
                    Switch::Expression(range)
                }
            }
            Language::Go if !is_inside("const_declaration") => {
                let pair = self.ancestors.windows(2).rfind(|pair| pair[0].kind() == "statement_list");
                // `recover` works only in the very function that was deferred, and not in a copy inside it.
                let is_deferred = |body: &str| body.contains("recover()") && !body.contains("defer ");
                let parts = self.go.clone().filter(|it| !is_deferred(self.file.slice(it.body.clone()))).zip(pair);
                parts.map_or(Switch::None, |(function, pair)| Switch::Body(function, pair[1].start_byte()))
            }
            _ => Switch::None,
        }
    }
}

/// A statement without a semicolon can end in a comment.
fn code_range(node: Node<'_>) -> Range<usize> {
    node.start_byte()..children(node).iter().rfind(|it| !it.is_extra()).unwrap_or(&node).end_byte()
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The statements of a block, or the statement that stands in the place of one.
fn statements(body: Node<'_>) -> Vec<Node<'_>> {
    if !matches!(body.kind(), "block" | "statement_block" | "statement_list") {
        return vec![body];
    }
    children(body).into_iter().filter(|it| it.is_named() && !it.is_extra()).flat_map(statements).collect()
}
