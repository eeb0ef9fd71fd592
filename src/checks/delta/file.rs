//! One file as it was read, and the suspicions that need nothing else.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{refusals, rule_of, traps};
use crate::delta::dialect::{Dialect, Setting};
use crate::delta::document::Document;
use crate::delta::flow::{Naming, Table, Write};
use crate::delta::merge::Merge;
use crate::delta::problem::{Fault, Problem, Scope};
use crate::delta::project::Project;
use crate::delta::text::{Positions, shown};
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
    positions: Positions<'a>,
}

impl<'a> File<'a> {
    pub fn read(path: &'a str, text: &'a str, project: &Project<'_>) -> Self {
        let (document, setting) = (Document::read(path, text), project.setting(path));
        let mut writes = project.writes(path, &document);
        writes.retain(|write| setting.dialect(write.clues) != Dialect::Other);
        Self { path, document, writes, setting, positions: Positions::new(text) }
    }

    /// Settles statements of unknown dialect by their target: the base's file merged into it with Spark's syntax, or
    /// another file creates it so. The second is costly, and is only asked where the answer matters.
    pub fn settle_dialects(
        &mut self,
        was_spark: impl Fn(&Table) -> bool,
        is_created_by_spark: impl Fn(&Table) -> bool,
    ) {
        for merge in self.document.merges.iter_mut().filter(|it| self.setting.dialect(it.clues) == Dialect::Unknown) {
            let mut problems = merge.problems.clone();
            refusals::find(merge, &mut problems);
            let matters = !problems.is_empty() && !merge.clues.has_foreign_clause;
            merge.clues.has_spark_syntax = was_spark(&merge.target) || (matters && is_created_by_spark(&merge.target));
        }
    }

    pub fn is_for_spark(&self, write: &Write) -> bool {
        write.table.naming == Naming::DbtModel || self.setting.dialect(write.clues).is_spark()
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

    pub fn place(&self, mut suspicion: Suspicion, at: usize) -> Suspicion {
        let (line, column) = self.positions.of(at);
        suspicion.column = Some(column);
        suspicion.line(line)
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
                .map(|(merge, problem)| self.suspicion(merge, problem, is_constant(merge)))
                .max_by_key(|it| it.certainty)
        };
        found.values().filter_map(strongest).collect()
    }

    fn suspicion(&self, merge: &Merge, problem: &Problem, is_in_every_rendering: bool) -> Suspicion {
        let rule = rule_of(problem.fault);
        let doubt = match (problem.scope, self.setting.dialect(merge.clues)) {
            _ if rule.severity() != crate::model::Severity::Block => None,
            (Scope::Doubt, _) => Some(""),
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
        suspicion.symbol = Some(merge.target.to_string()).filter(|it| !it.is_empty());
        if let Some(fix) = &problem.fix {
            suspicion.remedy = format!("{}\n{}", suspicion.remedy, shown(fix));
        }
        self.place(if doubt.is_some() { suspicion.certainty(Certainty::Doubtful) } else { suspicion }, problem.at)
    }
}
