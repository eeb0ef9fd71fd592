//! The lists of literals that a function looks a value up in, however they are spelled.

use crate::facts::Symbol;
use crate::facts::eval::fold;
use crate::facts::syntax::{Kind, Node};

/// The standard libraries' ways to search a collection, which is the receiver or the first argument.
const SEARCHES: &[&str] = &[
    "includes",
    "indexOf",
    "has",
    "some",
    "find",
    "contains",
    "containsKey",
    "contains_key",
    "Contains",
    "Index",
    "index",
    "count",
    "get",
    "any",
    "anyMatch",
    "position",
    "binary_search",
];
const EQUALITY_METHODS: &[&str] = &["equals", "equalsIgnoreCase", "eq", "eq_ignore_ascii_case"];
/// The standard libraries' ways to cut a text into pieces.
const SPLITS: &[&str] =
    &["split", "Split", "splitlines", "lines", "split_whitespace", "split_ascii_whitespace", "Fields"];

pub struct Lookup {
    pub at: Node,
    /// Texts and numbers.
    pub entries: Vec<Node>,
}

/// `constants` are the values that the function can name.
pub fn of(function: &Node, constants: &[&Symbol]) -> Vec<Lookup> {
    let locals = function.walk().filter(|it| it.kind == Kind::Assign).map(|it| (it.child(0).last_name(), it.child(1)));
    let definitions: Vec<(&str, &Node)> = locals.chain(constants.iter().map(|it| (&*it.name, it.value()))).collect();
    let entries_in = |collection| entries(collection, &definitions);
    let lookup = |node: &'_ Node| {
        let entries = match node.kind {
            Kind::Binary if matches!(&*node.text, "in" | "not in") => entries(node.child(1), &definitions)?,
            Kind::Index => entries(node.child(0), &definitions)?,
            Kind::Call if SEARCHES.contains(&node.last_name()) => {
                [node.child(0).child(0), node.child(1)].into_iter().find_map(|it| entries(it, &definitions))?
            }
            Kind::Match => node.rest().iter().flat_map(|arm| values_in(arm.child(0))).collect(),
            Kind::Macro if *node.text == *"matches!" => values_in(node),
            _ => return None,
        };
        Some(Lookup { at: node.clone(), entries })
    };
    let loops = function.walk().filter(|it| is_search_loop(it));
    let loops = loops.filter_map(|it| Some(Lookup { at: it.clone(), entries: entries_in(it.child(1))? }));
    function.walk().filter_map(lookup).chain(loops).chain(alternations(function)).collect()
}

/// The literals that one expression is compared with, in one condition or in several.
fn alternations(function: &Node) -> Vec<Lookup> {
    let mut found: Vec<(&Node, Lookup)> = Vec::new();
    for node in function.walk() {
        let Some([left, right]) = compared(node) else { continue };
        let (subject, entry) = if is_value(&fold(left)) { (right, fold(left)) } else { (left, fold(right)) };
        if !is_value(&entry) {
            continue;
        }
        match found.iter_mut().find(|(known, _)| *known == subject) {
            Some((_, lookup)) => lookup.entries.push(entry),
            None => found.push((subject, Lookup { at: node.clone(), entries: vec![entry] })),
        }
    }
    found.into_iter().map(|(_, lookup)| lookup).collect()
}

/// The two sides of a test for equality.
fn compared(node: &Node) -> Option<[&Node; 2]> {
    match node.kind {
        Kind::Binary if matches!(&*node.text, "==" | "===" | "!=" | "!==") => Some([node.child(0), node.child(1)]),
        Kind::Call if EQUALITY_METHODS.contains(&node.last_name()) => Some([node.child(0).child(0), node.child(1)]),
        _ => None,
    }
}

/// A loop that compares each item with something.
fn is_search_loop(node: &Node) -> bool {
    let is_item = |side: &Node| side.kind == Kind::Name && node.child(0).contains(side);
    node.kind == Kind::For && node.child(2).walk().filter_map(compared).flatten().any(is_item)
}

/// The items or keys of a collection, if all of them are written out.
fn entries(collection: &Node, definitions: &[(&str, &Node)]) -> Option<Vec<Node>> {
    let written_out = |items: Vec<&Node>| items.into_iter().map(|it| Some(fold(it)).filter(is_value)).collect();
    let inside = |part: &Node| entries(part, definitions);
    match collection.kind {
        Kind::List => written_out(collection.children.iter().collect()),
        Kind::Record => written_out(collection.children.iter().map(|pair| pair.child(0)).collect()),
        Kind::Macro if *collection.text == *"vec!" => Some(values_in(collection)),
        Kind::Unary | Kind::Cast => inside(collection.child(0)),
        Kind::Name | Kind::Member => {
            // Each definition is followed once, since `a = f(a)` names itself.
            let (own, others): (Vec<(&str, &Node)>, Vec<_>) =
                definitions.iter().partition(|it| *it.0 == *collection.text);
            entries(own.first()?.1, &others)
        }
        // A split, a constructor such as `Set.of(a, b)` or `set([a, b])`, or a view such as `[a, b].iter()`.
        Kind::Call => pieces(collection).or_else(|| match collection.rest() {
            [] => inside(collection.child(0).child(0)),
            [only] => inside(only),
            several => written_out(several.iter().collect()),
        }),
        _ => None,
    }
}

/// What a call gives that splits a constant text.
pub fn pieces(call: &Node) -> Option<Vec<Node>> {
    if call.kind != Kind::Call || !SPLITS.contains(&call.last_name()) {
        return None;
    }
    // The text is the receiver, perhaps trimmed, or else the first argument.
    let (text, separator) = match call.spine().find(|it| it.kind == Kind::Text) {
        Some(receiver) => (&*receiver.text, call.child(1)),
        None if call.child(1).kind == Kind::Text && call.child(0).child(0).kind == Kind::Name => {
            (&*call.child(1).text, call.child(2))
        }
        None => return None,
    };
    let pieces: Vec<&str> = match separator.kind {
        Kind::Text if text.contains(&*separator.text) => text.split(&*separator.text).collect(),
        // Java writes its pattern as a text.
        Kind::Text | Kind::Regex => regex::Regex::new(&separator.text).ok()?.split(text).collect(),
        Kind::Empty if call.last_name().ends_with("lines") => text.lines().collect(),
        Kind::Empty => text.split_whitespace().collect(),
        _ => return None,
    };
    Some(pieces.into_iter().map(str::trim).filter(|it| !it.is_empty()).map(Node::text).collect())
}

fn values_in(node: &Node) -> Vec<Node> {
    node.literals().map(fold).filter(is_value).collect()
}

fn is_value(node: &Node) -> bool {
    matches!(node.kind, Kind::Text | Kind::Number)
}
