//! The columns of a query or a write, and the columns of other tables that each of them comes from.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::flow::{Table, digest};

/// Past this many columns or `*`s, they are not told apart.
pub const MAX_COLUMNS: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Only which rows the table has.
    Rows,
    Column(Rc<str>),
    EveryColumn,
    /// Some columns, through code that could not be followed.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub part: Part,
    pub table: Rc<Table>,
}

/// How a column's values, or the set of rows, come about.
#[derive(Debug, Clone, Default)]
pub struct Derivation {
    /// Changes when the result may.
    pub meaning: u64,
    pub uses: Rc<BTreeSet<Use>>,
}

impl Derivation {
    pub fn constant(meaning: u64) -> Self {
        Self { meaning, ..Self::default() }
    }

    /// An operation on these operands, in this order.
    pub fn of(label: &str, operands: impl IntoIterator<Item = Self>) -> Self {
        let (mut meanings, mut uses) = (Vec::new(), Rc::<BTreeSet<Use>>::default());
        for operand in operands {
            meanings.push(operand.meaning);
            if uses.is_empty() {
                uses = operand.uses;
            } else if !operand.uses.is_empty() && !Rc::ptr_eq(&uses, &operand.uses) {
                Rc::make_mut(&mut uses).extend(operand.uses.iter().cloned());
            }
        }
        Self { meaning: digest(label, meanings), uses }
    }

    /// Any or all of these, whatever their order and however often one is repeated.
    pub fn among(options: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut options: Vec<Self> = options.into_iter().collect();
        if options.len() <= 1 {
            return options.pop();
        }
        options.sort_by_key(|option| option.meaning);
        let mut meanings: Vec<u64> = options.iter().map(|option| option.meaning).collect();
        meanings.dedup();
        let meaning = if let [only] = meanings[..] { only } else { digest("among", meanings) };
        Some(Self { meaning, ..Self::of("", options) })
    }

    fn using(mut self, table: Option<&Rc<Table>>, part: Part) -> Self {
        if let Some(table) = table {
            Rc::make_mut(&mut self.uses).insert(Use { part, table: table.clone() });
        }
        self
    }
}

/// Columns that are not listed by name.
#[derive(Debug, Clone, Default)]
pub struct Rest {
    /// The table whose columns pass through under their own names, as with `*`.
    pub table: Option<Rc<Table>>,
    /// What else every one of them depends on.
    pub base: Derivation,
    pub except: BTreeSet<Rc<str>>,
}

impl Rest {
    pub fn unknown(base: Derivation) -> Self {
        Self { base, ..Self::default() }
    }

    fn column(&self, name: &str) -> Option<Derivation> {
        let named = || Derivation { meaning: digest(name, [self.base.meaning]), uses: self.base.uses.clone() };
        (!self.except.contains(name)).then(|| named().using(self.table.as_ref(), Part::Column(name.into())))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Shape {
    pub columns: Vec<(Rc<str>, Derivation)>,
    pub rest: Vec<Rest>,
    pub rows: Derivation,
    /// What `rows` would mean without its left joins, if it has any. They keep every row, and may repeat some.
    pub unjoined: Option<u64>,
    /// The meanings of columns that no two rows agree on in full, if some are known.
    pub key: Option<Vec<u64>>,
    /// A name may be missing or wrong, so that the absence of one proves nothing.
    pub is_approximate: bool,
}

impl Shape {
    pub fn of_table(table: Table, meaning: u64) -> Self {
        let (table, base) = (Rc::new(table), Derivation::constant(meaning));
        let rows = base.clone().using(Some(&table), Part::Rows);
        Self { rest: vec![Rest { table: Some(table), base, ..Rest::default() }], rows, ..Self::default() }
    }

    /// Rows that come from these tables in a way that could not be followed.
    pub fn opaque(meaning: u64, reads: &BTreeSet<Table>) -> Self {
        let uses = reads.iter().map(|table| Use { part: Part::Unknown, table: Rc::new(table.clone()) });
        let rows = Derivation { meaning, uses: Rc::new(uses.collect()) };
        Self { rest: vec![Rest::unknown(rows.clone())], rows, ..Self::default() }
    }

    pub fn is_too_wide(&self) -> bool {
        self.columns.len() + self.rest.len() > MAX_COLUMNS
    }

    /// The names of all its columns, if they are known.
    pub fn names(&self) -> Option<Vec<Rc<str>>> {
        self.rest.is_empty().then(|| self.columns.iter().map(|(name, _)| name.clone()).collect())
    }

    pub fn listed(&self, name: &str) -> Option<&Derivation> {
        self.columns.iter().find(|(own, _)| **own == *name).map(|(_, derivation)| derivation)
    }

    /// What the column would be if it is among the rest.
    pub fn unlisted(&self, name: &str) -> impl Iterator<Item = Derivation> {
        self.rest.iter().filter_map(move |rest| rest.column(name))
    }

    pub fn column(&self, name: &str) -> Option<Derivation> {
        self.listed(name).cloned().or_else(|| Derivation::among(self.unlisted(name)))
    }

    /// All the columns together. `part` says how those that pass through from a table are used.
    pub fn whole(&self, part: &Part) -> Derivation {
        let rest = self.rest.iter().map(|rest| {
            let except = rest.except.iter().map(|name| Derivation::constant(digest(name, [])));
            Derivation::of("", except.chain([rest.base.clone()])).using(rest.table.as_ref(), part.clone())
        });
        Derivation::among(self.columns.iter().map(|(_, it)| it.clone()).chain(rest)).unwrap_or_default()
    }

    /// What code that cannot be followed may depend on. It means the same whichever columns there are.
    pub fn any_column(&self) -> Derivation {
        Derivation { meaning: 0, ..self.whole(&Part::Unknown) }
    }

    pub fn set(&mut self, name: &str, derivation: Derivation) {
        match self.columns.iter_mut().find(|(own, _)| **own == *name) {
            Some(column) => column.1 = derivation,
            None => self.columns.push((name.into(), derivation)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.columns.retain(|(own, _)| **own != *name);
        for rest in &mut self.rest {
            rest.except.insert(name.into());
        }
    }

    pub fn unjoined_rows(&self) -> u64 {
        self.unjoined.unwrap_or(self.rows.meaning)
    }

    /// No columns yet, and the same rows.
    pub fn with_same_rows(&self) -> Self {
        Self { rows: self.rows.clone(), unjoined: self.unjoined, ..Self::default() }
    }

    pub fn left_join(&mut self, label: &str, joined: Derivation) {
        let unjoined = self.unjoined_rows();
        self.restrict(label, joined);
        self.unjoined = Some(unjoined);
    }

    pub fn restrict(&mut self, label: &str, by: Derivation) {
        self.unjoined = self.unjoined.map(|rows| digest(label, [rows, by.meaning]));
        self.rows = Derivation::of(label, [self.rows.clone(), by]);
    }

    /// Makes every column depend on one thing more.
    pub fn make_depend_on(&mut self, condition: &Derivation) {
        let named = self.columns.iter_mut().map(|(_, derivation)| derivation);
        for derivation in named.chain(self.rest.iter_mut().map(|rest| &mut rest.base)) {
            *derivation = Derivation::of("", [derivation.clone(), condition.clone()]);
        }
    }

    /// With its columns under these names, by position.
    pub fn renamed(&self, names: &[String]) -> Self {
        let is_aligned = self.rest.is_empty() && self.columns.len() == names.len();
        let whole = self.whole(&Part::EveryColumn);
        let column = |(index, name): (usize, &String)| {
            let own = self.columns.get(index).filter(|_| is_aligned).map(|(_, derivation)| derivation.clone());
            (name.as_str().into(), own.unwrap_or_else(|| Derivation::of(&index.to_string(), [whole.clone()])))
        };
        Self { columns: names.iter().enumerate().map(column).collect(), ..self.with_same_rows() }
    }

    /// Rows that may come from any of these, with their columns matched by name.
    pub fn among(shapes: &[&Self]) -> Self {
        if let [only] = shapes {
            return Self::clone(only);
        }
        let mut seen = HashSet::new();
        let names = shapes.iter().flat_map(|shape| &shape.columns).map(|(name, _)| name);
        let column = |name: &Rc<str>| {
            Some((name.clone(), Derivation::among(shapes.iter().filter_map(|shape| shape.column(name)))?))
        };
        let columns = names.filter(|name| seen.insert(*name)).filter_map(column).collect();
        let mut rest: Vec<Rest> = shapes.iter().flat_map(|shape| &shape.rest).cloned().collect();
        let mut known = HashSet::new();
        rest.retain(|it| known.insert((it.table.clone(), it.base.meaning, it.except.clone())));
        Self {
            columns,
            rest,
            rows: Derivation::among(shapes.iter().map(|shape| shape.rows.clone())).unwrap_or_default(),
            unjoined: Derivation::among(shapes.iter().map(|it| Derivation::constant(it.unjoined_rows())))
                .map(|it| it.meaning),
            key: None,
            is_approximate: shapes.iter().any(|shape| shape.is_approximate),
        }
    }

    /// The table whose columns it has, with none added or left out.
    pub fn whole_table(&self) -> Option<&Table> {
        let [only] = self.rest.as_slice() else { return None };
        only.table.as_deref().filter(|_| self.columns.is_empty() && only.except.is_empty() && !self.is_approximate)
    }

    /// Whether anything in it is known to come from the table.
    pub fn accounts_for(&self, is_table: impl Fn(&Table) -> bool) -> bool {
        self.uses().any(|it| is_table(&it.table))
    }

    pub fn uses_column(&self, name: &str, is_table: impl Fn(&Table) -> bool) -> bool {
        self.uses().any(|it| matches!(&it.part, Part::Column(own) if **own == *name) && is_table(&it.table))
    }

    fn uses(&self) -> impl Iterator<Item = &Use> {
        let columns = self.columns.iter().map(|(_, derivation)| derivation);
        let all = [&self.rows].into_iter().chain(columns).chain(self.rest.iter().map(|rest| &rest.base));
        all.flat_map(|derivation| derivation.uses.iter())
    }
}
