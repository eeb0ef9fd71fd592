//! From a grammar's tree to the common one. Each language has a walker; this is what they share.

mod literals;

use std::ops::Range;

pub use literals::unescaped;
pub use tree_sitter::Node as Syntax;

use super::caps::{self, Cap};
use super::syntax::{Kind, Map, Node};
use super::{GapKind, Import, Language, language};

/// A form is configuration and not a test, so one that is deeper than this is refused.
const MAX_FORM_DEPTH: usize = 160;

#[derive(Default)]
pub struct Lowered {
    pub root: Node,
    pub imports: Vec<Import>,
    /// Byte ranges that were not read, and why.
    pub unread: Vec<(Range<u32>, GapKind)>,
}

pub fn file(language: Language, tree: &tree_sitter::Tree, source: &str) -> Lowered {
    let mut lowerer = Lowerer::new(language, source, 0);
    let root = lowerer.block(tree.root_node());
    let rejected = errors(tree.root_node()).into_iter().map(|span| (span, GapKind::Syntax));
    Lowered { root, imports: lowerer.imports, unread: rejected.chain(lowerer.unread).collect() }
}

/// The statements in a piece of code, if all of it can be read.
pub fn snippet(language: Language, source: &str) -> Result<Node, GapKind> {
    whole(Lowerer::new(language, source, 0))
}

/// A vocabulary's form, which is written as a JavaScript expression.
pub fn form(source: &str) -> Option<Node> {
    let source = format!("({source})");
    let lowerer = Lowerer { max_depth: MAX_FORM_DEPTH, ..Lowerer::new(Language::JavaScript, &source, 0) };
    whole(lowerer).ok().map(|block| block.child(0).clone())
}

fn whole(mut lowerer: Lowerer<'_>) -> Result<Node, GapKind> {
    let path = format!("snippet.{}", lowerer.language.conventions().extensions()[0]);
    let tree =
        language::parse(&path, lowerer.source).filter(|it| !it.root_node().has_error()).ok_or(GapKind::Syntax)?;
    lowerer.expands_macros = true;
    let block = lowerer.block(tree.root_node());
    lowerer.unread.pop().map_or(Ok(block), |(_, why)| Err(why))
}

fn errors(root: Syntax<'_>) -> Vec<Range<u32>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if node.is_error() || node.is_missing() {
            found.push(node.start_byte() as u32..node.end_byte() as u32);
        } else if node.has_error() {
            pending.extend(node.children(&mut node.walk()));
        }
    }
    found
}

/// The state of one walk. Each language's `walker.rs` adds the methods that know its grammar.
pub struct Lowerer<'s> {
    language: Language,
    pub source: &'s str,
    /// Added to each position, when `source` is a part of a file.
    pub offset: i64,
    pub depth: usize,
    pub max_depth: usize,
    pub expands_macros: bool,
    pub imports: Vec<Import>,
    pub unread: Vec<(Range<u32>, GapKind)>,
    /// The fields of each struct, which name the values of a positional literal.
    pub structs: Map<String, Vec<String>>,
}

pub fn parts(node: Syntax<'_>) -> Vec<Syntax<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

pub fn part_of_kind<'t>(node: Syntax<'t>, kind: &str) -> Option<Syntax<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

impl<'s> Lowerer<'s> {
    pub fn new(language: Language, source: &'s str, offset: i64) -> Self {
        let (imports, unread, structs) = Default::default();
        let max_depth = caps::SYNTAX_DEPTH.limit();
        Self { language, source, offset, depth: 0, max_depth, expands_macros: false, imports, unread, structs }
    }

    pub fn lower(&mut self, node: Syntax<'_>) -> Node {
        if self.depth >= self.max_depth {
            self.stop_at(caps::SYNTAX_DEPTH, self.span(node));
            return self.make(Kind::Other, self.text(node), Vec::new(), node);
        }
        self.depth += 1;
        let lowered = stacker::maybe_grow(128 << 10, 2 << 20, || self.language.conventions().lower(self, node));
        self.depth -= 1;
        lowered
    }

    pub fn stop_at(&mut self, cap: Cap, span: Range<u32>) {
        self.unread.push((span, GapKind::Cap(cap)));
    }

    pub fn text(&self, node: Syntax<'_>) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field_text(&self, node: Syntax<'_>, field: &str) -> &'s str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    pub fn span(&self, node: Syntax<'_>) -> Range<u32> {
        let shifted = |position: usize| (position as i64 + self.offset).max(0) as u32;
        shifted(node.start_byte())..shifted(node.end_byte())
    }

    pub fn make(&self, kind: Kind, text: &str, children: Vec<Node>, at: Syntax<'_>) -> Node {
        Node::spanning(kind, text, children, self.span(at))
    }

    pub fn leaf(&self, kind: Kind, node: Syntax<'_>) -> Node {
        self.make(kind, self.text(node), Vec::new(), node)
    }

    pub fn constant(&self, kind: Kind, text: &str, at: Syntax<'_>) -> Node {
        self.make(kind, text, Vec::new(), at)
    }

    pub fn optional(&mut self, node: Option<Syntax<'_>>) -> Node {
        node.map(|node| self.lower(node)).unwrap_or_default()
    }

    pub fn field(&mut self, node: Syntax<'_>, field: &str) -> Node {
        self.optional(node.child_by_field_name(field))
    }

    pub fn first(&mut self, node: Syntax<'_>) -> Node {
        self.optional(parts(node).first().copied())
    }

    pub fn all(&mut self, node: Syntax<'_>) -> Vec<Node> {
        parts(node).into_iter().map(|child| self.lower(child)).filter(|child| !child.is_empty()).collect()
    }

    pub fn all_in(&mut self, node: Syntax<'_>, field: &str) -> Vec<Node> {
        node.child_by_field_name(field).map(|child| self.all(child)).unwrap_or_default()
    }

    /// A node whose children are the given fields.
    pub fn shaped(&mut self, kind: Kind, text: &str, node: Syntax<'_>, fields: &[&str]) -> Node {
        let children = fields.iter().map(|field| self.field(node, field)).collect();
        self.make(kind, text, children, node)
    }

    pub fn gathered(&mut self, kind: Kind, text: &str, node: Syntax<'_>) -> Node {
        let children = self.all(node);
        self.make(kind, text, children, node)
    }

    /// The statements that Java and JavaScript both took from C, and whose nodes have the same names.
    pub fn as_in_c(&mut self, node: Syntax<'_>) -> Node {
        match node.kind() {
            "throw_statement" => self.gathered(Kind::Throw, "", node),
            "if_statement" => {
                let children =
                    vec![self.field(node, "condition"), self.body(node, "consequence"), self.body(node, "alternative")];
                self.make(Kind::If, "", children, node)
            }
            jump => self.constant(Kind::Jump, jump.trim_end_matches("_statement"), node),
        }
    }

    pub fn other(&mut self, node: Syntax<'_>) -> Node {
        if node.named_child_count() == 0 {
            return self.leaf(Kind::Other, node);
        }
        self.gathered(Kind::Other, node.kind(), node)
    }

    /// A statement that declares several things comes as a block marked "flat", and is spliced in.
    pub fn block(&mut self, node: Syntax<'_>) -> Node {
        let statements = self.language.conventions().lower_statements(self, node);
        self.make(Kind::Block, "", spliced(statements), node)
    }

    pub fn body(&mut self, node: Syntax<'_>, field: &str) -> Node {
        as_block(self.field(node, field))
    }

    pub fn call(&self, callee: Node, arguments: Vec<Node>, at: Syntax<'_>) -> Node {
        self.make(Kind::Call, "", std::iter::once(callee).chain(arguments).collect(), at)
    }

    pub fn pair(&self, key: &str, value: Node, at: Syntax<'_>) -> Node {
        self.make(Kind::Pair, "", vec![Node::text(key), value], at)
    }

    pub fn define(&self, name: &str, marks: Vec<Node>, value: Node, at: Syntax<'_>) -> Node {
        self.make(Kind::Define, name, vec![Node::list(marks), value], at)
    }

    /// An expression for a body is what the function returns.
    pub fn lambda(&self, parameters: Vec<Node>, body: Node, at: Syntax<'_>) -> Node {
        let body = match body.kind {
            Kind::Block | Kind::Empty => body,
            _ => as_block(Node::spanning(Kind::Return, "", vec![body.clone()], body.span.clone())),
        };
        let as_parameter =
            |it: Node| if it.kind == Kind::Parameter { it } else { Node::new(Kind::Parameter, "", vec![it]) };
        let flavour = if part_of_kind(at, "async").is_some() { "async" } else { "" };
        self.make(Kind::Lambda, flavour, vec![Node::list(parameters.into_iter().map(as_parameter).collect()), body], at)
    }

    pub fn binary(&mut self, node: Syntax<'_>) -> Node {
        let operator = match self.field_text(node, "operator") {
            "and" => "&&",
            "or" => "||",
            operator => operator,
        };
        self.shaped(Kind::Binary, operator, node, &["left", "right"])
    }

    pub fn unary(&self, operator: &str, operand: Node, at: Syntax<'_>) -> Node {
        if operator == "-" && operand.kind == Kind::Number && !operand.text.starts_with('-') {
            return self.constant(Kind::Number, &format!("-{}", operand.text), at);
        }
        self.make(Kind::Unary, operator, vec![operand], at)
    }

    pub fn type_in(&self, node: Syntax<'_>, field: &str) -> Node {
        node.child_by_field_name(field).map(|child| self.type_of(child)).unwrap_or_default()
    }

    pub fn type_of(&self, node: Syntax<'_>) -> Node {
        self.make(Kind::Type, "", identifiers(self.text(node)).map(Node::name).collect(), node)
    }

    pub fn import(&mut self, local: &str, module: &str, name: Option<&str>) {
        self.imports.push(Import { local: local.into(), module: module.into(), name: name.map(Into::into) });
    }
}

pub fn spliced(statements: Vec<Node>) -> Vec<Node> {
    let mut all = Vec::with_capacity(statements.len());
    for statement in statements {
        if statement.is(Kind::Block, "flat") {
            all.extend(statement.children.iter().cloned());
        } else {
            all.push(statement);
        }
    }
    all
}

pub fn as_block(node: Node) -> Node {
    match node.kind {
        Kind::Block | Kind::Empty => node,
        _ => Node::spanning(Kind::Block, "", vec![node.clone()], node.span.clone()),
    }
}

/// `definition` with more marks, and starting where the first of them does.
pub fn marked(definition: &Node, marks: Vec<Node>, start: u32) -> Node {
    let marks = Node::list(marks.into_iter().chain(definition.child(0).children.iter().cloned()).collect());
    definition.with_children(vec![marks, definition.child(1).clone()]).at(start..definition.span.end)
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}
