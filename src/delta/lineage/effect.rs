//! What a change does to one table's rows and columns, and what of that reaches a table that is built from it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::delta::flow::Table;
use crate::delta::shape::{Derivation, Part};
use crate::delta::write::Write;

/// The way from something that the change alters to something that depends on it.
#[derive(Debug, Clone, Default)]
pub struct Trail {
    steps: Vec<Rc<str>>,
    /// At some step the columns could not be followed.
    pub is_assumed: bool,
}

impl Trail {
    pub fn assumed(self, is_assumed: bool) -> Self {
        Self { is_assumed: self.is_assumed || is_assumed, ..self }
    }

    fn then(mut self, step: String) -> Self {
        self.steps.push(step.into());
        self
    }
}

impl std::fmt::Display for Trail {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let caveat = if self.is_assumed { ", counted because the columns could not be followed" } else { "" };
        write!(formatter, "{}{caveat}", self.steps.join(" → "))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Effect {
    /// Which rows the table has.
    pub rows: Option<Trail>,
    pub columns: BTreeMap<Rc<str>, Trail>,
    /// Any column that is not in `intact`.
    pub unnamed: Option<Trail>,
    pub intact: BTreeSet<Rc<str>>,
}

impl Effect {
    /// The trail that best explains the effect. Absent if there is none.
    pub fn trail(&self) -> Option<&Trail> {
        self.rows.iter().chain(self.columns.values()).chain(&self.unnamed).min_by_key(|trail| trail.is_assumed)
    }

    /// Adds the table to each trail.
    pub fn arriving_at(self, table: &Table) -> Self {
        let column = |(name, trail): (Rc<str>, Trail)| (name.clone(), trail.then(format!("{table}.{name}")));
        Self {
            rows: self.rows.map(|trail| trail.then(format!("rows of {table}"))),
            columns: self.columns.into_iter().map(column).collect(),
            unnamed: self.unnamed.map(|trail| trail.then(format!("{table}.*"))),
            intact: self.intact,
        }
    }

    /// Whether that adds anything.
    pub fn absorb(&mut self, other: Self) -> bool {
        let size = |effect: &Self| (effect.rows.is_some(), effect.columns.len(), effect.unnamed.is_some());
        let before = size(self);
        self.rows = self.rows.take().or(other.rows);
        self.unnamed = self.unnamed.take().or(other.unnamed);
        for (name, trail) in other.columns {
            self.columns.entry(name).or_insert(trail);
        }
        size(self) != before
    }

    /// What becomes of it in a write that reads the table. `is_table` knows that table's spellings.
    pub fn through(&self, write: &Write, is_table: impl Fn(&Table) -> bool) -> Self {
        let shape = write.flow.shape();
        if !shape.accounts_for(&is_table) {
            return Self { rows: self.trail().map(|trail| trail.clone().assumed(true)), ..Self::default() };
        }
        let reaches = |derivation: &Derivation| {
            let trails =
                derivation.uses.iter().filter_map(|it| self.on(&it.part).filter(|_| is_table(&it.table)).zip(Some(it)));
            let (trail, used) = trails.min_by_key(|(trail, used)| trail.is_assumed || used.part == Part::Unknown)?;
            Some(trail.clone().assumed(used.part == Part::Unknown && self.rows.is_none()))
        };
        let mut passed = Self { rows: reaches(&shape.rows), ..Self::default() };
        if passed.rows.is_some() {
            return passed;
        }
        passed.columns.extend(shape.columns.iter().filter_map(|(name, it)| Some((name.clone(), reaches(it)?))));
        for rest in &shape.rest {
            passed.unnamed = passed.unnamed.or_else(|| reaches(&rest.base));
            if rest.table.as_deref().is_some_and(&is_table) {
                let is_passed = |name: &str| !rest.except.contains(name) && shape.listed(name).is_none();
                let columns = self.columns.iter().filter(|(name, _)| is_passed(name));
                passed.columns.extend(columns.map(|(name, trail)| (name.clone(), trail.clone())));
                passed.unnamed = passed.unnamed.or_else(|| self.rows.clone().or_else(|| self.unnamed.clone()));
            }
        }
        passed
    }

    fn on(&self, part: &Part) -> Option<&Trail> {
        self.rows.as_ref().or_else(|| match part {
            Part::Rows => None,
            Part::Column(name) => {
                self.columns.get(name).or(self.unnamed.as_ref().filter(|_| !self.intact.contains(name)))
            }
            Part::EveryColumn | Part::Unknown => self.trail(),
        })
    }
}
