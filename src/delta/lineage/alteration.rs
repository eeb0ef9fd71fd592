//! What differs in a table between two sets of writes to it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::effect::{Effect, Trail};
use crate::delta::shape::Shape;
use crate::delta::write::{Mode, Write};

/// The writes of one side of a change that decide what the table holds.
struct Writes<'w>(Vec<(&'w Write, Rc<Shape>)>);

pub struct Alteration {
    pub effect: Effect,
    /// False if the only difference is a left join, which changes no row unless it finds several matches.
    pub is_certain: bool,
}

/// `is_read` says whether the base reads a column of that name, which shows that the table had it.
pub fn between(was: &[&Write], is: &[&Write], is_read: impl Fn(&str) -> bool) -> Alteration {
    // A migration that has run stays in force when its file is deleted.
    let is_kept = |old: &&Write| old.mode != Mode::Alter || is.iter().any(|new| new.meaning() == old.meaning());
    let was: Vec<&Write> = was.iter().copied().filter(is_kept).collect();
    let (old, new) = (Writes::of(&was, is), Writes::of(is, &was));
    let is_opaque = old.0.iter().chain(&new.0).any(|(write, _)| write.flow.shape.is_none() && !write.removes_rows());
    let columns = in_columns(&old, &new, is, is_read);
    let differ = |meaning: fn(&Shape) -> u64| old.rows(meaning) != new.rows(meaning);
    if !differ(|shape| shape.rows.meaning) {
        return Alteration { effect: columns, is_certain: true };
    }
    let effect = Effect { rows: Some(Trail::default().assumed(is_opaque)), ..Effect::default() };
    Alteration {
        effect,
        is_certain: differ(Shape::unjoined_rows)
            || !columns.columns.is_empty()
            || !old.unlisted().is_subset(&new.unlisted()),
    }
}

fn in_columns(old: &Writes<'_>, new: &Writes<'_>, is: &[&Write], is_read: impl Fn(&str) -> bool) -> Effect {
    let mut effect = Effect::default();
    let is_added = |name: &str| {
        let may_have_passed = old.0.iter().any(|(_, shape)| shape.unlisted(name).next().is_some());
        let is_replaced = new.excepts(name) || (may_have_passed && is_read(name));
        let is_declared = is.iter().any(|write| write.definition.adds(name));
        !old.lists(name) && !is_replaced && (is_declared || !new.updates(name))
    };
    for name in old.names().chain(new.names()) {
        if old.meanings(name) == new.meanings(name) {
            effect.intact.insert(name.clone());
        } else if !is_added(name) {
            effect.columns.insert(name.clone(), Trail::default());
        }
    }
    effect.columns.extend(moved(old, new).into_iter().map(|name| (name, Trail::default())));
    effect.unnamed = (old.unlisted() != new.unlisted()).then(|| Trail::default().assumed(true));
    effect
}

/// The columns that get another's values, in a write that goes by position.
fn moved(old: &Writes<'_>, new: &Writes<'_>) -> Vec<Rc<str>> {
    let mut moved = Vec::new();
    for (before, after) in old.positional().zip(new.positional()) {
        let has_moved = |(index, name): &(usize, &Rc<str>)| after.get(*index) != Some(name) && after.contains(name);
        // A column that is put in the middle shifts the others, as it does in the table.
        if before.len() == after.len() {
            moved.extend(before.iter().enumerate().filter(has_moved).map(|(_, name)| name.clone()));
        }
    }
    moved
}

impl<'w> Writes<'w> {
    fn of(own: &[&'w Write], other: &[&Write]) -> Self {
        let is_made_anew =
            own.iter().any(|it| matches!(it.mode, Mode::Create | Mode::CreateIfAbsent | Mode::Overwrite));
        // Declaring a table that is already there changes nothing in it.
        let compares_declarations = other.iter().any(|write| write.only_declares());
        let matters = |write: &&Write| match write.mode {
            Mode::Drop => !is_made_anew,
            _ => compares_declarations || !write.only_declares(),
        };
        Self(own.iter().copied().filter(matters).map(|write| (write, write.flow.shape())).collect())
    }

    fn rows(&self, meaning: fn(&Shape) -> u64) -> BTreeSet<(String, u64, bool)> {
        let deciding = self.0.iter().filter(|(_, shape)| shape.rows.meaning != 0);
        deciding.map(|(write, shape)| (write.manner(), meaning(shape), write.extent.is_partition_folder)).collect()
    }

    /// Every column that a write lists or leaves out.
    fn names(&self) -> impl Iterator<Item = &Rc<str>> {
        self.0.iter().flat_map(|(_, shape)| {
            shape.columns.iter().map(|(name, _)| name).chain(shape.rest.iter().flat_map(|rest| &rest.except))
        })
    }

    fn meanings(&self, name: &str) -> BTreeSet<u64> {
        self.0.iter().filter_map(|(_, shape)| Some(shape.column(name)?.meaning)).collect()
    }

    fn unlisted(&self) -> BTreeSet<u64> {
        self.0.iter().flat_map(|(_, shape)| &shape.rest).map(|rest| rest.base.meaning).collect()
    }

    fn lists(&self, name: &str) -> bool {
        self.0.iter().any(|(_, shape)| shape.listed(name).is_some())
    }

    fn excepts(&self, name: &str) -> bool {
        self.0.iter().flat_map(|(_, shape)| &shape.rest).any(|rest| rest.except.contains(name))
    }

    /// Whether only rows that are already there get the column, which suggests that it is there too.
    fn updates(&self, name: &str) -> bool {
        let mut listing = self.0.iter().filter(|(_, shape)| shape.listed(name).is_some()).peekable();
        listing.peek().is_some() && listing.all(|(write, _)| write.only_updates())
    }

    fn positional(&self) -> impl Iterator<Item = Vec<Rc<str>>> {
        self.0.iter().filter(|(write, _)| write.is_positional).filter_map(|(_, shape)| shape.names())
    }
}
