//! One syntax tree for every language. Comments, layout, quoting and brackets leave no trace in it.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

use rustc_hash::FxHasher;

/// Each kind's children are given in brackets, and the meaning of its text in quotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A part that the source leaves out.
    Empty,
    Name,
    Text,
    Number,
    Bool,
    Null,
    Regex,
    /// "name" [object]
    Member,
    /// [object, index]
    Index,
    /// [callee, arguments..]
    Call,
    /// [key, value]: an entry or a named argument.
    Pair,
    /// [items..]
    List,
    /// "type" [pairs..]
    Record,
    /// "operator" [operand]
    Unary,
    /// "operator" [left, right]
    Binary,
    /// [parts..]
    Template,
    /// [operand]
    Await,
    /// "type" [operand]
    Cast,
    /// [names..]
    Type,
    /// "name!" [tokens..]: a Rust macro call, parsed only when it is evaluated.
    Macro,
    /// "source": the code of a doctest, parsed only when it is evaluated.
    Snippet,
    /// "async" [list of parameters, block]
    Lambda,
    /// [pattern, default, type, marks..]
    Parameter,
    /// "name" [list of marks, value]: a function, class or constant with its decorators and modifiers.
    Define,
    /// "keyword" [list of bases, block]
    Class,
    Block,
    /// "let", "=" or a compound operator [target, value, type]
    Assign,
    /// [condition, then, else]
    If,
    /// [pattern, iterable, block]
    For,
    /// [condition, block]
    While,
    /// [block, block run on success, block run always, catches..]
    Try,
    /// "variable" [list of types, block]
    Catch,
    /// [list of assignments, block]
    With,
    /// [subject, arms..]
    Match,
    /// [pattern, body]; the default arm's pattern is empty.
    Arm,
    /// [value]
    Return,
    /// [value]
    Throw,
    /// "break", "continue", or "case" for a break that leaves only an arm
    Jump,
    /// "index": a function as a value, during evaluation.
    Closure,
    /// "what it is" [parts..]
    Other,
}

#[derive(Debug, Clone)]
pub struct Data {
    pub kind: Kind,
    pub text: Box<str>,
    pub children: Vec<Node>,
    /// Bytes of the file's text.
    pub span: Range<u32>,
    /// The variable that this value was read from, after evaluation. It is no part of the hash.
    pub alias: Option<Box<str>>,
    pub hash: u64,
    /// A bit for the hash of this node and of each under it, so that a search can pass most branches by.
    sieve: u64,
    pub size: u32,
    pub depth: u16,
    /// A closure means something only to the evaluation that made it.
    pub has_closure: bool,
}

/// Nodes are equal when their hashes are.
#[derive(Clone)]
pub struct Node(Arc<Data>);

impl Deref for Node {
    type Target = Data;

    fn deref(&self) -> &Data {
        &self.0
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Default for Node {
    fn default() -> Self {
        EMPTY.clone()
    }
}

static EMPTY: std::sync::LazyLock<Node> = std::sync::LazyLock::new(|| Node::leaf(Kind::Empty, ""));

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn bit_of(hash: u64) -> u64 {
    1 << (hash % 64)
}

pub type Map<K, V> = std::collections::HashMap<K, V, std::hash::BuildHasherDefault<FxHasher>>;
pub type Set<K> = std::collections::HashSet<K, std::hash::BuildHasherDefault<FxHasher>>;

impl Node {
    pub fn spanning(kind: Kind, text: &str, mut children: Vec<Self>, span: Range<u32>) -> Self {
        children.shrink_to_fit();
        let hash = hash_of((kind as u8, text, &children));
        let size = children.iter().fold(1_u32, |size, child| size.saturating_add(child.size));
        let depth = children.iter().map(|child| child.depth).max().unwrap_or(0).saturating_add(1);
        let has_closure = kind == Kind::Closure || children.iter().any(|child| child.has_closure);
        let sieve = children.iter().fold(bit_of(hash), |sieve, child| sieve | child.sieve);
        let text = text.into();
        Self(Arc::new(Data { kind, text, children, span, alias: None, hash, sieve, size, depth, has_closure }))
    }

    pub fn new(kind: Kind, text: &str, children: Vec<Self>) -> Self {
        Self::spanning(kind, text, children, 0..0)
    }

    pub fn leaf(kind: Kind, text: &str) -> Self {
        Self::new(kind, text, Vec::new())
    }

    pub fn name(name: &str) -> Self {
        Self::leaf(Kind::Name, name)
    }

    pub fn text(text: &str) -> Self {
        Self::leaf(Kind::Text, text)
    }

    pub fn bool(value: bool) -> Self {
        Self::leaf(Kind::Bool, if value { "true" } else { "false" })
    }

    pub fn number(value: f64) -> Self {
        Self::leaf(Kind::Number, &value.to_string())
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::new(Kind::List, "", items)
    }

    pub fn call(function: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Kind::Call, "", std::iter::once(Self::name(function)).chain(arguments).collect())
    }

    pub fn binary(operator: &str, left: Self, right: Self) -> Self {
        Self::new(Kind::Binary, operator, vec![left, right])
    }

    /// The operands joined by an associative operator. The tree is balanced, so any number of them stays shallow.
    pub fn joined(operator: &str, operands: &[Self]) -> Option<Self> {
        if operands.len() < 2 {
            return operands.first().cloned();
        }
        let (left, right) = operands.split_at(operands.len().div_ceil(2));
        Some(Self::binary(operator, Self::joined(operator, left)?, Self::joined(operator, right)?))
    }

    pub fn negated(&self) -> Self {
        if self.is(Kind::Unary, "!") { self.child(0).clone() } else { Self::new(Kind::Unary, "!", vec![self.clone()]) }
    }

    pub fn with_children(&self, children: Vec<Self>) -> Self {
        Self::spanning(self.kind, &self.text, children, self.span.clone())
    }

    pub fn at(self, span: Range<u32>) -> Self {
        self.edited(|data| data.span = span)
    }

    pub fn aliased(self, alias: &str) -> Self {
        self.edited(|data| data.alias = Some(alias.into()))
    }

    /// A leaf that stands for `original`, and compares as it does.
    pub fn standing_for(original: &Self, kind: Kind, text: &str) -> Self {
        Self::leaf(kind, text).edited(|data| {
            (data.hash, data.sieve, data.span) = (original.hash, bit_of(original.hash), original.span.clone())
        })
    }

    fn edited(mut self, edit: impl FnOnce(&mut Data)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }

    /// An empty node if there is no such child.
    pub fn child(&self, index: usize) -> &Self {
        self.children.get(index).unwrap_or(&EMPTY)
    }

    /// A call's arguments, or whatever else follows the first child.
    pub fn rest(&self) -> &[Self] {
        self.children.get(1..).unwrap_or_default()
    }

    pub fn is(&self, kind: Kind, text: &str) -> bool {
        self.kind == kind && *self.text == *text
    }

    pub fn is_empty(&self) -> bool {
        self.kind == Kind::Empty
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Number | Kind::Bool | Kind::Null | Kind::Regex)
    }

    /// Made of literals alone.
    pub fn is_constant(&self) -> bool {
        let is_container = matches!(self.kind, Kind::List | Kind::Record | Kind::Pair | Kind::Template | Kind::Binary);
        self.is_literal() || (is_container && self.children.iter().all(Self::is_constant))
    }

    pub fn as_number(&self) -> Option<f64> {
        (self.kind == Kind::Number).then(|| self.text.parse().ok()).flatten()
    }

    /// `c` for `a.b.c`, `a.b.c()` and `c`; otherwise empty.
    pub fn last_name(&self) -> &str {
        match self.kind {
            Kind::Name | Kind::Member | Kind::Macro => &self.text,
            Kind::Call => self.child(0).last_name(),
            _ => "",
        }
    }

    pub fn is_call_to(&self, name: &str) -> bool {
        self.kind == Kind::Call && self.last_name() == name
    }

    /// The value of a record's entry or of a call's named argument.
    pub fn entry(&self, key: &str) -> Option<&Self> {
        self.children.iter().find(|it| it.kind == Kind::Pair && *it.child(0).text == *key).map(|pair| pair.child(1))
    }

    /// This node and everything under it, in source order.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        // Most walks are short, so only a return to a node's later children needs the stack.
        let (mut siblings, mut pending) = (std::slice::from_ref(self), Vec::new());
        std::iter::from_fn(move || {
            let (node, later) = siblings.split_first().or_else(|| pending.pop().and_then(<[Self]>::split_first))?;
            siblings = later;
            if !node.children.is_empty() {
                pending.extend(Some(later).filter(|it| !it.is_empty()));
                siblings = &node.children;
            }
            Some(node)
        })
    }

    /// This node, its receiver or callee, that one's, and so on.
    pub fn spine(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |node| match node.kind {
            Kind::Call if node.is_synthetic() => node.children.get(1),
            Kind::Call | Kind::Member | Kind::Index | Kind::Await | Kind::Unary | Kind::Cast => node.children.first(),
            _ => None,
        })
    }

    pub fn contains(&self, part: &Self) -> bool {
        self.size >= part.size && self.has_hash(part.hash)
    }

    fn has_hash(&self, hash: u64) -> bool {
        self.sieve & bit_of(hash) != 0 && (self.hash == hash || self.children.iter().any(|it| it.has_hash(hash)))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_named = |node: &&Self| matches!(node.kind, Kind::Name | Kind::Member | Kind::Macro | Kind::Record);
        self.walk().filter(is_named).map(|node| &*node.text).filter(|name| !name.is_empty())
    }

    pub fn literals(&self) -> impl Iterator<Item = &Self> {
        self.walk().filter(|node| node.is_literal())
    }

    /// A copy in which each node that `replace` answers for is replaced, from the top down.
    pub fn replaced(&self, replace: &mut dyn FnMut(&Self) -> Option<Self>) -> Self {
        if let Some(replacement) = replace(self) {
            return replacement;
        }
        let children: Vec<Self> = self.children.iter().map(|child| child.replaced(replace)).collect();
        if children == self.children { self.clone() } else { self.with_children(children) }
    }
}

/// Close to source in a C-like language, for messages.
impl std::fmt::Display for Node {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let joined = |nodes: &[Self]| nodes.iter().take(12).map(Self::to_string).collect::<Vec<_>>().join(", ");
        let (text, first) = (&self.text, self.child(0));
        match self.kind {
            _ if self.size > 60 && self.alias.is_some() => write!(out, "{}", self.alias.as_deref().unwrap_or_default()),
            Kind::Text => write!(out, "{text:?}"),
            Kind::Null => write!(out, "null"),
            Kind::Regex => write!(out, "/{text}/"),
            Kind::Member => write!(out, "{first}.{text}"),
            Kind::Index => write!(out, "{first}[{}]", self.child(1)),
            Kind::Call => write!(out, "{first}({})", joined(self.rest())),
            Kind::Pair => write!(out, "{first}: {}", self.child(1)),
            Kind::List => write!(out, "[{}]", joined(&self.children)),
            Kind::Record => write!(out, "{text}{{{}}}", joined(&self.children)),
            Kind::Unary => write!(out, "{text}{first}"),
            Kind::Binary | Kind::Assign => write!(out, "{first} {text} {}", self.child(1)),
            Kind::Closure => write!(out, "<function>"),
            _ if self.children.is_empty() => write!(out, "{}", super::op::shown(text)),
            _ => write!(out, "{}", joined(&self.children)),
        }
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "`{self}`")
    }
}
