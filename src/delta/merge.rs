//! A MERGE, whether it was written in SQL, with a builder, as dbt's configuration or as a change feed.

use std::ops::Range;
use std::rc::Rc;

use super::dialect::Clues;
use super::flow::{Flow, Table, digest};
use super::problem::Problem;
use super::text::{brief, shown};

/// The label of `Form::Other` for that test.
pub const IS_NOT_NULL: &str = "true is null";

/// A piece of SQL as it was written.
#[derive(Debug, Clone, Default)]
pub struct Code {
    pub source: Rc<str>,
    pub range: Range<usize>,
    /// A byte of the host file.
    pub at: usize,
}

impl Code {
    pub fn new(text: &str, at: usize) -> Self {
        Self { source: text.into(), range: 0..text.len(), at }
    }

    pub fn as_str(&self) -> &str {
        self.source.get(self.range.clone()).unwrap_or_default()
    }
}

/// Short and on one line, or with `{:#}` as it was written.
impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const MAX_WHOLE: usize = 2000;
        let is_whole = formatter.alternate() && self.range.len() <= MAX_WHOLE;
        formatter.write_str(&if is_whole { shown(self.as_str()) } else { brief(self.as_str()) })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Form {
    /// The parts of a dotted name, in lower case.
    Column(Vec<String>),
    Literal(String),
    Null,
    /// Only known at run time. The text tells one such value from another.
    Hole(String),
    And,
    Or,
    /// `==` is spelled `=`, and `!=` is `<>`.
    Compare(&'static str),
    NotIn,
    Call {
        name: String,
        is_window: bool,
    },
    Lambda(Vec<String>),
    Subquery(u64),
    Brackets,
    /// Any other operator or construct, by its keywords.
    Other(String),
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub form: Form,
    pub parts: Vec<Expr>,
    pub code: Code,
}

impl Expr {
    pub fn hole(name: impl Into<String>, code: Code) -> Self {
        Self { form: Form::Hole(name.into()), parts: Vec::new(), code }
    }

    pub fn unbracketed(&self) -> &Self {
        let mut inner = self;
        while let (Form::Brackets, [only]) = (&inner.form, inner.parts.as_slice()) {
            inner = only;
        }
        inner
    }

    pub fn column(&self) -> Option<&[String]> {
        match &self.unbracketed().form {
            Form::Column(parts) => Some(parts),
            _ => None,
        }
    }

    /// This expression and all within it, outside subqueries.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.parts.iter().rev());
            Some(next)
        })
    }

    pub fn named(parts: &[&str], code: Code) -> Self {
        Self { form: Form::Column(parts.iter().map(|part| part.to_lowercase()).collect()), parts: Vec::new(), code }
    }

    /// What `IS NOT NULL` tests, if this is such a test.
    pub fn not_null_subject(&self) -> Option<&Self> {
        let inner = self.unbracketed();
        inner.parts.first().filter(|_| matches!(&inner.form, Form::Other(label) if label == IS_NOT_NULL))
    }

    /// The value of `TRUE`, `1 = 0` and their like.
    pub fn constant(&self) -> Option<bool> {
        let literal = |expr: &Self| match &expr.form {
            Form::Literal(value) if !value.contains([':', '?', '{', '$']) => Some(value.clone()),
            _ => None,
        };
        let expr = self.unbracketed();
        match (&expr.form, expr.parts.as_slice()) {
            (Form::Literal(value), _) => value.parse().ok(),
            (Form::Compare(sign @ ("=" | "<>")), [a, b]) => Some((literal(a)? == literal(b)?) == (*sign == "=")),
            (Form::Or, parts) => parts.iter().any(|part| part.constant() == Some(true)).then_some(true),
            (Form::And, parts) => parts.iter().all(|part| part.constant() == Some(true)).then_some(true),
            _ => None,
        }
    }

    pub fn has_hole(&self) -> bool {
        self.all().any(|part| matches!(part.form, Form::Hole(_)))
    }

    /// The columns that it names. A lambda's variables are not columns.
    pub fn columns(&self) -> Vec<&Self> {
        let mut columns: Vec<&Self> = self.parts.iter().flat_map(Self::columns).collect();
        match &self.form {
            Form::Column(_) => columns.push(self),
            Form::Lambda(variables) => {
                columns.retain(|it| !it.column().and_then(<[_]>::first).is_some_and(|name| variables.contains(name)));
            }
            _ => {}
        }
        columns
    }

    /// The operands of `joint`, which is `And` or `Or`, through brackets.
    pub fn split(&self, joint: &Form) -> Vec<&Self> {
        let inner = self.unbracketed();
        if inner.form == *joint { inner.parts.iter().flat_map(|part| part.split(joint)).collect() } else { vec![inner] }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Matched,
    NotMatched,
    BySource,
}

impl Family {
    pub fn keywords(self) -> &'static str {
        match self {
            Self::Matched => "WHEN MATCHED",
            Self::NotMatched => "WHEN NOT MATCHED",
            Self::BySource => "WHEN NOT MATCHED BY SOURCE",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verb {
    Update,
    Insert,
    Delete,
    /// The action is a hole, or could not be read.
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Clause {
    pub family: Family,
    pub condition: Option<Expr>,
    pub verb: Verb,
    /// `SET *` or `INSERT *`, less `columns`.
    pub is_star: bool,
    pub columns: Vec<Expr>,
    pub values: Vec<Expr>,
    pub code: Code,
}

impl Clause {
    pub fn new(family: Family, code: Code) -> Self {
        let (columns, values) = (Vec::new(), Vec::new());
        Self { family, condition: None, verb: Verb::Unknown, is_star: false, columns, values, code }
    }

    /// Each column with its value. Empty if a hole could shift one list against the other.
    pub fn assignments(&self) -> impl Iterator<Item = (&Expr, &Expr)> {
        let is_aligned =
            self.verb == Verb::Update || !(self.has_open_list() || self.columns.len() != self.values.len());
        self.columns.iter().zip(&self.values).filter(move |_| is_aligned)
    }

    /// Whether a hole may stand for several columns or values.
    pub fn has_open_list(&self) -> bool {
        self.columns.iter().chain(&self.values).any(|item| matches!(item.form, Form::Hole(_)))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Api {
    #[default]
    Sql,
    SparkBuilder,
    DeltaRs,
    /// `APPLY CHANGES` or `AUTO CDC`.
    Feed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Party {
    Target,
    Source,
}

#[derive(Debug, Clone, Default)]
pub struct Merge {
    pub api: Api,
    /// Its first line.
    pub code: Code,
    pub target: Table,
    /// The names that qualify each side's columns, where they are known.
    pub target_alias: Option<String>,
    pub source_alias: Option<String>,
    pub source: Flow,
    pub on: Option<Expr>,
    pub clauses: Vec<Clause>,
    /// The WHERE of an inline source that nothing else filters.
    pub source_filter: Option<Expr>,
    /// What a change feed orders its events by.
    pub sequence: Option<Expr>,
    /// It is declared to keep each row's earlier versions: SCD type 2, or a dbt snapshot.
    pub keeps_history: bool,
    /// A tool writes the statement, from a list of keys.
    pub is_generated: bool,
    pub evolves_schema: bool,
    /// Some of it is missing: a hole may add clauses, or a part could not be read.
    pub is_partial: bool,
    /// What was found while reading it.
    pub problems: Vec<Problem>,
    pub clues: Clues,
    /// Which way through the host's `if`s led to this text.
    pub rendering: usize,
}

impl Merge {
    /// The side whose alias qualifies this column.
    pub fn party(&self, column: &Expr) -> Option<Party> {
        let [qualifier, _, ..] = column.column()? else { return None };
        match (self.target_alias.as_ref() == Some(qualifier), self.source_alias.as_ref() == Some(qualifier)) {
            (true, false) => Some(Party::Target),
            (false, true) => Some(Party::Source),
            _ => None,
        }
    }

    /// ON, and the conditions and values of every clause.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let in_clauses = self.clauses.iter().flat_map(|clause| clause.condition.iter().chain(&clause.values));
        self.on.iter().chain(&self.sequence).chain(in_clauses)
    }

    /// The target's columns that ON holds equal to something of the source's.
    pub fn keys(&self) -> Vec<&str> {
        let tests = self.on.iter().flat_map(|on| on.split(&Form::And)).filter(|test| self.is_key(test));
        let own = tests.flat_map(Expr::columns).filter(|column| self.party(column) != Some(Party::Source));
        own.filter_map(|column| self.column_name(column)).collect()
    }

    /// Without its alias or its fields.
    pub fn column_name<'e>(&self, column: &'e Expr) -> Option<&'e str> {
        self.path(column)?.first().map(String::as_str)
    }

    pub fn names(&self, expr: &Expr, party: Party) -> bool {
        expr.columns().into_iter().any(|column| self.party(column) == Some(party))
    }

    /// A column's name without its alias.
    pub fn path<'e>(&self, column: &'e Expr) -> Option<&'e [String]> {
        column.column()?.get(usize::from(self.party(column).is_some())..)
    }

    /// Whether this is an equality with one side's columns on the left and the other's on the right. A column with
    /// no known alias could be either side's.
    pub fn is_key(&self, expr: &Expr) -> bool {
        let is_equality = match &expr.form {
            Form::Compare(operator) => matches!(*operator, "=" | "<=>"),
            Form::Call { name, .. } => name == "equal_null",
            _ => false,
        };
        let may_name = |expr: &Expr, party| expr.columns().iter().any(|it| self.party(it).is_none_or(|it| it == party));
        let [left, right] = expr.parts.as_slice() else { return false };
        is_equality
            && [(left, right), (right, left)]
                .iter()
                .any(|(a, b)| may_name(a, Party::Target) && may_name(b, Party::Source))
    }

    /// Equal for expressions that differ only in layout, case, brackets, aliases or the order of operands.
    pub fn canonical(&self, expr: &Expr) -> u64 {
        let expr = expr.unbracketed();
        let is_joint = matches!(expr.form, Form::And | Form::Or);
        let parts = if is_joint { expr.split(&expr.form) } else { expr.parts.iter().collect() };
        let mut parts: Vec<u64> = parts.into_iter().map(|part| self.canonical(part)).collect();
        let label = match &expr.form {
            Form::Column(_) => format!("{:?}{:?}", self.party(expr), self.path(expr)),
            Form::Compare(operator @ (">" | ">=")) => {
                parts.reverse();
                format!("{:?}", Form::Compare(if *operator == ">" { "<" } else { "<=" }))
            }
            form => format!("{form:?}"),
        };
        if is_joint || matches!(expr.form, Form::Compare("=" | "<=>" | "<>")) {
            parts.sort_unstable();
        }
        digest(&label, parts)
    }

    /// Equal for statements that write the same rows.
    pub fn meaning(&self) -> u64 {
        let mut clauses: Vec<&Clause> = self.clauses.iter().collect();
        clauses.sort_by_key(|clause| clause.family);
        let clause = |clause: &Clause| {
            let item = |index| {
                let column = clause.columns.get(index).map(|it| self.path(it).map_or(String::new(), |it| it.join(".")));
                digest(&column.unwrap_or_default(), clause.values.get(index).map(|value| self.canonical(value)))
            };
            let mut parts: Vec<u64> = (0..clause.columns.len().max(clause.values.len())).map(item).collect();
            parts.sort_unstable();
            parts.extend(clause.condition.as_ref().map(|condition| self.canonical(condition)));
            digest(&format!("{:?}{:?}{}", clause.family, clause.verb, clause.is_star), parts)
        };
        let on = self.on.as_ref().map(|on| self.canonical(on));
        let parts = [self.source.meaning, self.evolves_schema.into()].into_iter().chain(on);
        let parts = parts.chain(self.sequence.as_ref().map(|it| self.canonical(it)));
        let parts = parts.chain(self.keeps_history.then_some(1));
        digest("merge", parts.chain(clauses.into_iter().map(clause)))
    }
}
