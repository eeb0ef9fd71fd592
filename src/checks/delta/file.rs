//! One file as it was read, and the suspicions that need nothing else.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::names::{self, Schema, Surroundings};
use super::{refusals, rule_of, traps};
use crate::delta::dialect::{Clues, Dialect, Setting};
use crate::delta::document::Document;
use crate::delta::flow::{Naming, Table};
use crate::delta::merge::Merge;
use crate::delta::problem::{Fault, Problem, Scope};
use crate::delta::project::Project;
use crate::delta::text::{Positions, shown};
use crate::delta::write::Write;
use crate::model::{Certainty, Suspicion};

/// These lie within one clause, so that no other condition in the host can make up for them.
const LOCAL_FAULTS: &[Fault] = &[
    Fault::MissingAnd,
    Fault::ForeignTail,
    Fault::SetSourceColumn,
    Fault::WrongSide,
    Fault::SubqueryInCondition,
    Fault::AggregateOrWindow,
    Fault::NondeterministicCondition,
    Fault::BuilderArgument,
];
const MAX_PROBLEMS_PER_MERGE: usize = 20;

pub struct File<'a> {
    pub path: &'a str,
    pub document: Document,
    /// Without those of other engines.
    pub writes: Vec<Write>,
    pub setting: Setting,
    /// A test may hold a broken statement on purpose.
    pub is_test: bool,
    /// The changed file that its findings are reported at, if it has not changed itself.
    pub cause: Option<&'a str>,
    pub surroundings: Surroundings,
    positions: Positions<'a>,
}

impl<'a> File<'a> {
    pub fn read(path: &'a str, text: &'a str, project: &Project<'_>) -> Self {
        let (mut document, setting) = (project.document(path, text), project.setting(path));
        let mut writes = std::mem::take(&mut document.writes);
        writes.retain(|write| setting.dialect(write.clues) != Dialect::Other);
        for write in &mut writes {
            write.is_for_spark = write.table.naming == Naming::DbtModel || setting.dialect(write.clues).is_spark();
        }
        let surroundings =
            Surroundings { evolves_schemas: !document.evolution_settings.is_empty(), ..Surroundings::default() };
        Self {
            path,
            document,
            writes,
            setting,
            is_test: false,
            cause: None,
            surroundings,
            positions: Positions::new(text),
        }
    }

    /// The tables whose columns its MERGE statements name.
    pub fn merged_tables(&self) -> BTreeSet<Table> {
        let tables = |merge: &Merge| [Some(merge.target.clone()), merge.source.shape().whole_table().cloned()];
        self.merges().into_iter().flat_map(tables).flatten().filter(Table::is_known).collect()
    }

    /// Learns the columns of those tables from the file's own statements.
    pub fn with_own_schemas(mut self) -> Self {
        for table in self.merged_tables() {
            let own: Vec<&Write> = self.writes.iter().filter(|write| write.table == table).collect();
            self.surroundings.schemas.extend(Schema::of(&own, &own).map(|schema| (table, schema)));
        }
        self
    }

    /// Settles statements of unknown dialect by their target: the base's file merged into it with Spark's syntax, or
    /// another file creates it so. The second is costly, and is only asked where the answer matters.
    pub fn settle_dialects(
        &mut self,
        was_spark: impl Fn(&Table) -> bool,
        mut is_created_by_spark: impl FnMut(&Table) -> bool,
    ) {
        for merge in self.document.merges.iter_mut().filter(|it| self.setting.dialect(it.clues) == Dialect::Unknown) {
            let mut problems = merge.problems.clone();
            refusals::find(merge, &mut problems);
            let matters = !problems.is_empty() && !merge.clues.has_foreign_clause;
            merge.clues.has_spark_syntax = was_spark(&merge.target) || (matters && is_created_by_spark(&merge.target));
        }
    }

    /// Each MERGE that may be for Delta, once for each table that it is seen to write.
    pub fn merges(&self) -> Vec<&Merge> {
        let mut seen = HashSet::new();
        let merges = self.document.merges.iter().filter(|merge| self.setting.dialect(merge.clues) != Dialect::Other);
        merges.filter(|merge| seen.insert((merge.code.at, &merge.target))).collect()
    }

    /// How many statements were checked, and how many were left as another engine's.
    pub fn tally(&self) -> (usize, usize) {
        let places = |is_foreign: bool| {
            let merges = self.document.merges.iter().filter(|it| !it.code.as_str().is_empty());
            merges
                .filter(|it| (self.setting.dialect(it.clues) == Dialect::Other) == is_foreign)
                .map(|it| it.code.at)
                .collect::<BTreeSet<_>>()
        };
        (places(false).len(), places(true).difference(&places(false)).count())
    }

    /// The path, line and column at which to report a byte of the file.
    pub fn location(&self, at: usize) -> (&'a str, Option<(u32, u32)>) {
        self.cause.map_or_else(|| (self.path, Some(self.positions.of(at))), |cause| (cause, None))
    }

    pub fn place(&self, suspicion: Suspicion, at: usize) -> Suspicion {
        let (path, position) = self.location(at);
        let (line, column) = position.unzip();
        let message =
            if self.cause.is_some() { format!("in {}, {}", self.path, suspicion.message) } else { suspicion.message };
        Suspicion { path: path.to_owned(), line, column, message, ..suspicion }
    }

    /// One for the first MERGE in it that could not be read.
    pub fn unread(&self) -> Option<Suspicion> {
        let (table, clues, problem) = self.remarks().find(|(.., problem)| problem.fault == Fault::Unread)?;
        Some(self.suspicion(table, *clues, problem, true))
    }

    fn remarks(&self) -> impl Iterator<Item = &(Table, Clues, Problem)> {
        self.document.remarks.iter().filter(|(_, clues, _)| self.setting.dialect(*clues) != Dialect::Other)
    }

    /// Why the file could not be checked in full.
    pub fn obstacle(&self) -> Option<String> {
        self.document.exceeded.map(|(limit, at)| format!("{}:{} {limit}", self.path, self.positions.of(at).0))
    }

    pub fn suspicions(&self) -> Vec<Suspicion> {
        let mut renderings: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        let mut found: BTreeMap<(usize, Fault), Vec<(&Merge, Problem)>> = BTreeMap::new();
        for merge in self.document.merges.iter().filter(|merge| self.setting.dialect(merge.clues) != Dialect::Other) {
            renderings.entry(merge.code.at).or_default().insert(merge.rendering);
            let mut problems = merge.problems.clone();
            refusals::find(merge, &mut problems);
            names::find(merge, &self.surroundings, &mut problems);
            traps::find(merge, &mut problems);
            problems.sort_by_key(|problem| (problem.scope == Scope::Doubt, problem.fault));
            for problem in problems.into_iter().take(MAX_PROBLEMS_PER_MERGE) {
                found.entry((problem.at, problem.fault)).or_default().push((merge, problem));
            }
        }
        let strongest = |sightings: &Vec<(&Merge, Problem)>| {
            let seen_in: BTreeSet<usize> = sightings.iter().map(|(merge, _)| merge.rendering).collect();
            let is_constant = |merge: &Merge| renderings.get(&merge.code.at).is_some_and(|all| all.is_subset(&seen_in));
            sightings
                .iter()
                .rev()
                .map(|(merge, problem)| self.suspicion(&merge.target, merge.clues, problem, is_constant(merge)))
                .max_by_key(|it| it.certainty)
        };
        let remarks = self.remarks().filter(|(.., problem)| problem.fault != Fault::Unread);
        let remarks = remarks.map(|(table, clues, problem)| self.suspicion(table, *clues, problem, true));
        found.values().filter_map(strongest).chain(remarks).collect()
    }

    fn suspicion(&self, table: &Table, clues: Clues, problem: &Problem, is_in_every_rendering: bool) -> Suspicion {
        let rule = rule_of(problem.fault);
        let doubt = match (problem.scope, self.setting.dialect(clues)) {
            _ if rule.severity() != crate::model::Severity::Block => None,
            (Scope::Doubt, _) => Some(""),
            _ if self.is_test => Some(""),
            _ if !is_in_every_rendering && !LOCAL_FAULTS.contains(&problem.fault) => {
                Some("That holds for only some of the ways in which the statement is put together.")
            }
            (Scope::Spark | Scope::OpenSource, Dialect::Unknown) => {
                Some("Nothing shows which engine this is for; set `dialect` under [delta] in the policy.")
            }
            (Scope::OpenSource, Dialect::Databricks) => Some("That is open-source Delta; Databricks may accept it."),
            _ => None,
        };
        let mut suspicion = rule.suspicion(self.path, shown(&problem.message));
        let evidence = format!("{} {}", problem.answer, doubt.unwrap_or_default());
        suspicion.evidence = Some(evidence.trim().to_owned()).filter(|it| !it.is_empty());
        suspicion.after = Some(shown(&problem.code)).filter(|it| !it.is_empty());
        suspicion.symbol = Some(table.to_string()).filter(|it| !it.is_empty());
        if let Some(fix) = &problem.fix {
            suspicion.remedy = format!("{}\n{}", suspicion.remedy, shown(fix));
        }
        self.place(if doubt.is_some() { suspicion.certainty(Certainty::Doubtful) } else { suspicion }, problem.at)
    }
}
