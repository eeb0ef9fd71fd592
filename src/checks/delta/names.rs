//! Aliases and columns that a MERGE names and that nothing declares.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::refusals::{UNRESOLVED, problem};
use crate::delta::flow::Table;
use crate::delta::merge::{Api, Expr, Form, Merge, Party};
use crate::delta::problem::{Fault, Problem, Scope};
use crate::delta::write::{Definition, Mode, Write};

/// The columns that a table is declared to have.
#[derive(Debug, Clone)]
pub struct Schema {
    columns: BTreeSet<Rc<str>>,
    /// The job makes the table itself, so that nothing outside the repository can have added to it.
    is_certain: bool,
}

impl Schema {
    /// From all the writes to one table. `own` are those of the file that asks. Absent if any leaves the columns open.
    pub fn of(writes: &[&Write], own: &[&Write]) -> Option<Self> {
        let (mut columns, mut edits, mut is_declared) = (BTreeSet::new(), Vec::new(), false);
        for write in writes {
            match &write.definition {
                _ if write.evolves_schema => return None,
                Definition::Unknown => return None,
                Definition::Columns(names) => {
                    columns.extend(names.iter().cloned());
                    is_declared = true;
                }
                Definition::Edit { added, dropped } => edits.push((added, dropped)),
                Definition::Nothing => {}
            }
        }
        // The order of the files is not known, so a column that is dropped and added is taken to be there.
        columns.retain(|name| !edits.iter().any(|(_, dropped)| dropped.contains(name)));
        columns.extend(edits.into_iter().flat_map(|(added, _)| added.iter().cloned()));
        let makes = |write: &&Write| {
            matches!((write.mode, &write.definition), (Mode::Overwrite, Definition::Columns(_)))
                && !write.branch.is_conditional
        };
        is_declared.then(|| Self { columns, is_certain: own.iter().any(makes) })
    }
}

/// What is known around the statements of one file.
#[derive(Debug, Default)]
pub struct Surroundings {
    pub schemas: HashMap<Table, Schema>,
    /// The aliases that the base's version of the file declared.
    pub earlier_aliases: HashSet<String>,
    pub evolves_schemas: bool,
}

pub fn find(merge: &Merge, around: &Surroundings, found: &mut Vec<Problem>) {
    let target = around.schemas.get(&merge.target);
    let shape = merge.source.shape();
    let inline = shape.names().filter(|_| !shape.is_approximate);
    let inline =
        inline.map(|names| Schema { columns: names.into_iter().collect(), is_certain: merge.api != Api::Feed });
    let source = inline.as_ref().or_else(|| around.schemas.get(shape.whole_table()?));
    let names = Names { merge, around, target, source };
    let mut seen = HashSet::new();
    let problems = names.assigned().map(|it| (it, true)).chain(names.read().map(|it| (it, false)));
    let problems = problems.filter_map(|(column, is_assigned)| {
        names.unknown_alias(column, is_assigned).or_else(|| names.unknown_column(column, is_assigned))
    });
    let mut problems: Vec<Problem> = problems.collect();
    problems.sort_by_key(|problem| problem.scope == Scope::Doubt);
    found.extend(problems.into_iter().filter(|problem| seen.insert(problem.message.to_lowercase())));
}

struct Names<'m> {
    merge: &'m Merge,
    around: &'m Surroundings,
    target: Option<&'m Schema>,
    source: Option<&'m Schema>,
}

impl<'m> Names<'m> {
    fn read(&self) -> impl Iterator<Item = &'m Expr> + use<'m> {
        self.merge.expressions().flat_map(Expr::columns)
    }

    fn assigned(&self) -> impl Iterator<Item = &'m Expr> + use<'m> {
        self.merge.clauses.iter().filter(|clause| !clause.is_star).flat_map(|clause| &clause.columns)
    }

    fn unknown_column(&self, column: &Expr, is_assigned: bool) -> Option<Problem> {
        let (party, name) = (self.merge.party(column), self.merge.column_name(column)?);
        let evolves = self.merge.evolves_schema || self.around.evolves_schemas;
        let (schema, owner) = match party {
            Some(Party::Source) if !is_assigned => (self.source?, "the source".to_owned()),
            // A tool's statement names each key on both sides, and makes the target from the source.
            _ if self.merge.is_generated => return None,
            Some(Party::Target) => (self.target?, self.merge.target.to_string()),
            None if is_assigned && !evolves && column.column()?.len() == 1 => {
                (self.target?, self.merge.target.to_string())
            }
            _ => return None,
        };
        // Engines add columns of their own, such as `_metadata`, and a name may hold a placeholder.
        let is_plain = !name.starts_with('_') && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        if schema.columns.contains(name) || !is_plain {
            return None;
        }
        let problem = problem(Fault::UnknownColumn, column, format!("{owner} has no column `{name}`"));
        let is_target = party != Some(Party::Source);
        Some(match (is_target && evolves, schema.is_certain) {
            (true, _) => problem
                .answer("Schema evolution adds only a column that is named without the alias.")
                .scope(Scope::Doubt),
            (false, true) => problem.answer(UNRESOLVED).scope(Scope::EveryEngine),
            (false, false) => problem
                .answer("That is by what the repository declares; the table itself may have it.")
                .scope(Scope::Doubt),
        })
    }

    /// `a.b` is also the field `b` of a struct column `a`, so it takes more to be sure that `a` is meant as an alias.
    fn unknown_alias(&self, column: &Expr, is_assigned: bool) -> Option<Problem> {
        let (target, source) = (self.merge.target_alias.as_ref()?, self.merge.source_alias.as_ref()?);
        let [qualifier, field, ..] = column.column()? else { return None };
        let names_table = column.column()?.iter().any(|part| part == target || part == source);
        if names_table || self.merge.api == Api::Feed || self.may_be_struct(qualifier) {
            return None;
        }
        let lacks_struct = self.target.is_some() && (is_assigned || self.source.is_some());
        let is_hidden_name =
            self.merge.target.last() == qualifier || self.merge.source.reads.iter().any(|it| it.last() == qualifier);
        let is_certain = lacks_struct
            || self.around.earlier_aliases.contains(qualifier)
            || self.stands_for_a_side(qualifier)
            || if is_assigned { self.is_of_target(field) } else { is_hidden_name || self.is_of_source(field) };
        if is_assigned && !is_certain {
            return None;
        }
        let message = format!("`{qualifier}` is not an alias of this MERGE, which declares `{target}` and `{source}`");
        let problem = problem(Fault::UnknownAlias, column, message);
        // dbt's aliases differ between the versions of its adapter.
        Some(match is_certain && !self.merge.is_generated {
            true => problem.answer(UNRESOLVED).scope(Scope::EveryEngine),
            false => problem
                .answer(format!("Unless `{qualifier}` is a struct column, Delta refuses it."))
                .scope(Scope::Doubt),
        })
    }

    fn may_be_struct(&self, name: &str) -> bool {
        let is_declared = [self.target, self.source].into_iter().flatten().any(|schema| schema.columns.contains(name));
        let names_it = |column: &Expr| {
            let is_whole_column =
                self.merge.party(column).is_some() || column.column().is_some_and(|parts| parts.len() == 1);
            is_whole_column && self.merge.column_name(column) == Some(name)
        };
        is_declared
            || self.merge.source.shape().listed(name).is_some()
            || self.read().chain(self.assigned()).any(names_it)
    }

    /// Whether a condition compares `qualifier.x` with the `x` of another alias.
    fn stands_for_a_side(&self, qualifier: &str) -> bool {
        let conditions =
            self.merge.on.iter().chain(self.merge.clauses.iter().filter_map(|clause| clause.condition.as_ref()));
        conditions.flat_map(Expr::all).filter(|test| matches!(test.form, Form::Compare(_))).any(|test| {
            let paths: Vec<&[String]> = test.parts.iter().filter_map(Expr::column).collect();
            matches!(paths[..], [[a, x], [b, y]] if x == y && a != b && (a == qualifier || b == qualifier))
        })
    }

    /// Whether the target itself is seen to have the column.
    fn is_of_target(&self, name: &str) -> bool {
        let read = self.read().filter(|column| self.merge.party(column) == Some(Party::Target));
        read.chain(self.assigned()).any(|column| self.merge.path(column).is_some_and(|path| path == [name]))
    }

    /// Whether the source itself is seen to have the column.
    fn is_of_source(&self, name: &str) -> bool {
        let reads_it = |column: &Expr| {
            self.merge.party(column) == Some(Party::Source) && self.merge.column_name(column) == Some(name)
        };
        self.source.is_some_and(|schema| schema.columns.contains(name)) || self.read().any(reads_it)
    }
}
