//! One model of what a statement does to a table, whatever its spelling.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::dialect::Clues;
use super::flow::{Flow, Table, digest};
use super::guard::Guard;
use super::merge::{Clause, Code, Expr, Merge, Party, Verb};
use super::shape::{Derivation, Rest, Shape};

/// The limit of an overwrite that replaces whichever partitions its rows fall in.
pub const DYNAMIC_PARTITIONS: &str = "dynamic partitions";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    Merge,
    Append,
    /// Also `CREATE OR REPLACE TABLE`.
    Overwrite,
    /// It fails if the table is there.
    Create,
    /// It does nothing if the table is there.
    CreateIfAbsent,
    /// A view, or a table that a pipeline maintains from its query.
    Derive,
    Update,
    /// Also `TRUNCATE`.
    Delete,
    Drop,
    /// Columns or constraints change, and the rows stay.
    Alter,
    /// Rows are written in a mode that is chosen at run time.
    #[default]
    Unknown,
}

/// Which of a table's rows an overwrite, an update or a delete touches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Extent {
    /// What limits it, such as `replaceWhere` or a partition's column. Empty when nothing does.
    pub limits: BTreeSet<String>,
    /// The columns that its predicate tests, if they are all known.
    pub tested: Option<BTreeSet<String>>,
    /// The path names one partition's folder.
    pub is_partition_folder: bool,
}

impl Extent {
    /// `label` is how the predicate was given. One that is always true limits nothing.
    pub fn limit_by(&mut self, label: &str, predicate: Option<&Expr>) {
        if predicate.and_then(Expr::constant) == Some(true) {
            return;
        }
        self.limits.insert(label.to_owned());
        let is_plain = |predicate: &&Expr| {
            predicate.split(&super::merge::Form::And).iter().all(|test| !test.has_hole() || !test.columns().is_empty())
        };
        let names = |it: &Expr| it.columns().iter().filter_map(|column| column.column()?.last().cloned()).collect();
        self.tested = predicate.filter(is_plain).map(names);
    }

    pub fn is_whole(&self) -> bool {
        self.limits.is_empty() && !self.is_partition_folder
    }
}

/// What a write says about the table's columns.
#[derive(Debug, Clone, Default)]
pub enum Definition {
    #[default]
    Nothing,
    Columns(Vec<Rc<str>>),
    /// It decides the columns, and they are not known.
    Unknown,
    Edit {
        added: Vec<Rc<str>>,
        dropped: Vec<Rc<str>>,
    },
}

impl Definition {
    pub fn adds(&self, name: &str) -> bool {
        matches!(self, Self::Columns(added) | Self::Edit { added, .. } if added.iter().any(|it| **it == *name))
    }

    pub fn of(rows: &Flow) -> Self {
        let exact = rows.shape.as_ref().filter(|shape| !shape.is_approximate);
        exact.and_then(|shape| shape.names()).map_or(Self::Unknown, Self::Columns)
    }
}

/// The way through the host's code that leads to a statement.
#[derive(Debug, Clone, Default)]
pub struct Branch {
    /// The entry point, then each branch and loop around it.
    pub path: Vec<usize>,
    pub is_conditional: bool,
    /// A condition on the way asks whether a table exists.
    pub asks_existence: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Write {
    pub table: Table,
    pub mode: Mode,
    pub extent: Extent,
    /// What is written. Its shape is in terms of the table's own columns.
    pub flow: Flow,
    pub definition: Definition,
    pub guards: Vec<Guard>,
    pub evolves_schema: bool,
    /// It is a MERGE with no INSERT.
    pub never_inserts: bool,
    /// Its columns go to the table's by position, and not by name.
    pub is_positional: bool,
    /// A dbt model that is never built, or a pipeline's view: it passes lineage on, and is not a table.
    pub is_ephemeral: bool,
    /// dbt builds it from the model's whole query, as it would on a full refresh.
    pub is_full_refresh: bool,
    /// It is declared to hold rows that its query cannot give again.
    pub is_irreplaceable: bool,
    /// It is written in a way that ordinary databases do not offer, or seldom see.
    pub is_lakehouse: bool,
    /// Its file shows that it is for Spark or dbt.
    pub is_for_spark: bool,
    pub branch: Branch,
    /// One bit for each rendering of its file that has it, or all bits if every rendering does.
    pub renderings: u8,
    pub code: Code,
    pub clues: Clues,
}

impl Write {
    pub fn new(table: Table, mode: Mode, flow: Flow, code: Code) -> Self {
        Self { table, mode, flow, code, is_lakehouse: true, ..Self::default() }
    }

    pub fn of_merge(merge: &Merge) -> Self {
        let flow = Flow { meaning: merge.meaning(), ..merge.source.clone() }.with_shape(Some(written_by(merge)));
        let write = Self::new(merge.target.clone(), Mode::Merge, flow, merge.code.clone());
        let never_inserts =
            !merge.is_partial && merge.clauses.iter().all(|it| matches!(it.verb, Verb::Update | Verb::Delete));
        Self { clues: merge.clues, is_irreplaceable: merge.keeps_history, never_inserts, ..write }
    }

    /// Equal for modes that leave the same rows in a table that starts empty.
    pub fn manner(&self) -> String {
        match self.mode {
            Mode::Merge => "Merge".to_owned(),
            Mode::Append | Mode::Unknown => "Append".to_owned(),
            Mode::Overwrite | Mode::Create | Mode::CreateIfAbsent | Mode::Derive => {
                format!("Overwrite({:?})", self.extent.limits)
            }
            Mode::Update | Mode::Delete | Mode::Drop | Mode::Alter => "Edit".to_owned(),
        }
    }

    pub fn meaning(&self) -> u64 {
        digest(&self.manner(), [self.flow.meaning, self.extent.is_partition_folder.into(), self.evolves_schema.into()])
    }

    /// Equal for writes that no rule tells apart.
    pub fn fingerprint(&self) -> u64 {
        let guards = self
            .guards
            .iter()
            .map(|guard| digest(&format!("{}{:#}", guard.name, guard.condition.code), [guard.force as u64]));
        let occasion = [self.branch.is_conditional.into(), self.branch.asks_existence.into()];
        digest("", [self.meaning(), self.mode as u64].into_iter().chain(occasion).chain(guards))
    }

    pub fn removes_rows(&self) -> bool {
        matches!(self.mode, Mode::Delete | Mode::Drop)
    }

    /// Whether it changes only rows that are already there.
    pub fn only_updates(&self) -> bool {
        self.never_inserts || matches!(self.mode, Mode::Update | Mode::Alter)
    }

    /// Whether none of the table's earlier rows is left afterwards.
    pub fn wipes(&self) -> bool {
        matches!(self.mode, Mode::Overwrite | Mode::Delete | Mode::Drop) && self.extent.is_whole()
    }

    /// Whether it adds rows to those of earlier runs.
    pub fn accumulates(&self) -> bool {
        matches!(self.mode, Mode::Merge | Mode::Append) || (self.mode == Mode::Overwrite && !self.extent.is_whole())
    }

    /// Whether it only says that the table is there, and with which columns.
    pub fn only_declares(&self) -> bool {
        matches!(self.mode, Mode::Create | Mode::CreateIfAbsent | Mode::Derive)
            && self.flow.reads.is_empty()
            && self.flow.shape.as_ref().is_some_and(|shape| shape.rows.meaning == 0)
    }

    pub fn may_be_in_lake(&self) -> bool {
        self.is_lakehouse || self.is_for_spark
    }
}

/// A streaming query, and where it keeps its progress.
#[derive(Debug, Clone)]
pub struct Stream {
    pub sources: BTreeSet<Table>,
    /// Absent if it hands its batches to a function.
    pub target: Option<Table>,
    pub checkpoint: Option<String>,
    pub at: usize,
}

/// An update's condition decides only the values that it sets. Every other condition decides which rows there are.
fn written_by(merge: &Merge) -> Shape {
    let source = merge.source.shape();
    let derive = |expr: &Expr| {
        let read = expr.columns().into_iter().filter(|column| merge.party(column) != Some(Party::Target));
        let columns = Derivation::among(read.filter_map(|column| source.column(merge.column_name(column)?)));
        let hidden = expr.has_hole().then(|| source.any_column());
        Derivation::of("", [Derivation::constant(merge.canonical(expr))].into_iter().chain(columns).chain(hidden))
    };
    let trigger = |clause: &Clause| {
        Derivation::of(&format!("{:?}{:?}", clause.family, clause.verb), clause.condition.as_ref().map(derive))
    };
    let assigned = |clause: &Clause| {
        let mut shape = if clause.is_star { Shape::clone(&source) } else { Shape::default() };
        if clause.is_star {
            clause.columns.iter().filter_map(|it| merge.column_name(it)).for_each(|name| shape.remove(name));
        }
        for (column, value) in clause.assignments() {
            let Some([name, fields @ ..]) = merge.path(column) else { continue };
            let copied = merge.path(value).filter(|path| path.len() == 1 && merge.party(value) == Some(Party::Source));
            let own = copied.and_then(|path| source.column(path.first()?)).unwrap_or_else(|| derive(value));
            let own = if fields.is_empty() { own } else { Derivation::of(&fields.join("."), [own]) };
            shape
                .set(name, Derivation::among(shape.listed(name).cloned().into_iter().chain([own])).unwrap_or_default());
        }
        if clause.has_open_list() || clause.verb == Verb::Unknown {
            let items = clause.columns.iter().chain(&clause.values).filter(|it| it.has_hole()).map(derive);
            let written = Derivation::constant(source.whole(&super::shape::Part::Unknown).meaning);
            shape.rest.push(Rest::unknown(Derivation::of("", items.chain([written, source.any_column()]))));
            // A hole can shift one list against the other, so the listed values may go anywhere.
            if clause.assignments().next().is_none() {
                shape.make_depend_on(&Derivation::of("", clause.columns.iter().chain(&clause.values).map(derive)));
            }
        }
        shape.make_depend_on(&trigger(clause));
        shape
    };
    let clauses: Vec<Shape> = merge.clauses.iter().map(assigned).collect();
    let triggers = merge.clauses.iter().filter(|clause| clause.verb != Verb::Update).map(trigger);
    let matching = merge.on.iter().chain(&merge.sequence).map(derive);
    let label = if merge.keeps_history { "history" } else { "merge" };
    let mut shape = Shape::among(&clauses.iter().collect::<Vec<_>>());
    (shape.rows, shape.unjoined, shape.key) = (source.rows.clone(), source.unjoined, None);
    shape.restrict(label, Derivation::of("", matching.chain(Derivation::among(triggers))));
    shape
}
