//! How two values differ.

use crate::facts::syntax::{Kind, Map, Node, hash_of};

#[derive(Default)]
pub struct Delta {
    /// Literals and constants that were swapped for others, in place.
    pub replaced: Vec<(Node, Node)>,
    /// Items that a list or record of literals lost.
    pub dropped: Vec<Node>,
    /// They differ in some other way too, as after a refactoring.
    pub is_structural: bool,
}

impl Delta {
    pub fn between(old: &Node, new: &Node) -> Self {
        let mut delta = Self::default();
        delta.add(old, new);
        delta
    }

    /// Only data changed.
    pub fn is_of_data(&self) -> bool {
        !self.is_structural && self.replaced.len() + self.dropped.len() > 0
    }

    fn add(&mut self, old: &Node, new: &Node) {
        let is_same_shape = old.kind == new.kind && old.text == new.text;
        if old == new {
        } else if old.kind == Kind::Call && new.kind == Kind::Call && old.last_name() != new.last_name() {
            self.is_structural = true;
        } else if is_same_shape
            && old.children.len() == new.children.len()
            && !old.children.is_empty()
            && !has_other_keys(old, new)
        {
            old.children.iter().zip(&new.children).for_each(|(old, new)| self.add(old, new));
        } else if is_same_shape
            && matches!(old.kind, Kind::List | Kind::Record)
            && new.children.iter().all(|it| old.children.contains(it))
        {
            self.dropped.extend(old.children.iter().filter(|it| !new.children.contains(it)).cloned());
        } else if is_same_shape && old.kind == Kind::Record && old.children.iter().all(|it| new.children.contains(it)) {
            self.is_structural = true;
        } else if (old.is_constant() && new.is_constant())
            || (is_variant(old) && is_variant(new) && old.children == new.children)
        {
            self.replaced.push((old.clone(), new.clone()));
        } else {
            self.is_structural = true;
        }
    }
}

fn has_other_keys(old: &Node, new: &Node) -> bool {
    old.kind == Kind::Pair && old.child(0) != new.child(0) && old.child(1) == new.child(1)
}

/// `Status.OPEN` or `ErrClosed`.
pub fn is_variant(node: &Node) -> bool {
    matches!(node.kind, Kind::Name | Kind::Member) && node.text.starts_with(char::is_uppercase)
}

/// The same expression, though the variables in it may now hold other values.
pub fn is_written_alike(old: &Node, new: &Node) -> bool {
    old == new
        || super::terms::read_one_property(old, new)
        || (old.alias.is_some() && old.alias == new.alias)
        || (old.kind == new.kind
            && old.text == new.text
            && !old.children.is_empty()
            && old.children.len() == new.children.len()
            && old.children.iter().zip(&new.children).all(|(old, new)| is_written_alike(old, new)))
}

/// The share of their names and literals that two sets of nodes have in common. It ranks candidates, and no more.
pub fn likeness(old: &[&Node], new: &[&Node]) -> f64 {
    let leaves = |nodes: &[&Node]| -> Vec<u64> {
        nodes.iter().flat_map(|it| it.walk()).filter(|it| !it.text.is_empty()).map(|it| hash_of(&it.text)).collect()
    };
    let (old, new) = (leaves(old), leaves(new));
    let mut counts: Map<u64, usize> = Map::default();
    old.iter().for_each(|&leaf| *counts.entry(leaf).or_default() += 1);
    let shared = new
        .iter()
        .filter(|leaf| counts.get_mut(leaf).filter(|count| **count > 0).map(|count| *count -= 1).is_some())
        .count();
    2.0 * shared as f64 / (old.len() + new.len()).max(1) as f64
}
