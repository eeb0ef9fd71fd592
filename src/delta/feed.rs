//! A pipeline's change feed, `APPLY CHANGES` or `AUTO CDC`, as the MERGE that it stands for.

use super::dialect::Clues;
use super::flow::{Flow, Table};
use super::merge::{Api, Clause, Code, Expr, Family, Form, Merge, Verb};
use super::problem::{Fault, Problem, Scope};

const TARGET: &str = "(target)";
const SOURCE: &str = "(source)";

#[derive(Default)]
pub struct Feed {
    pub code: Code,
    pub target: Table,
    pub source: Flow,
    pub keys: Vec<Expr>,
    pub sequence: Option<Expr>,
    /// It compares whole snapshots, which come in their own order.
    pub reads_snapshots: bool,
    /// The conditions on which an event deletes its row, or all rows.
    pub deletions: Vec<Expr>,
    /// The only columns that it writes, if it lists them.
    pub columns: Vec<Expr>,
    pub except: Vec<Expr>,
    pub keeps_history: bool,
    /// Some of its options are only known at run time.
    pub is_partial: bool,
}

impl Feed {
    pub fn into_merge(self, clues: Clues) -> Merge {
        let problems = self.missing_parts();
        let clause = |family, verb| Clause { verb, ..Clause::new(family, self.code.clone()) };
        let copying = |family, verb| match self.columns.as_slice() {
            [] => Clause { is_star: true, columns: self.except.clone(), ..clause(family, verb) },
            listed => {
                let values = listed.iter().map(|column| qualified(SOURCE, column)).collect();
                Clause { columns: listed.to_vec(), values, ..clause(family, verb) }
            }
        };
        let deleting = |condition: &Expr| Clause {
            condition: Some(condition.clone()),
            code: condition.code.clone(),
            ..clause(Family::Matched, Verb::Delete)
        };
        let upserting = [copying(Family::Matched, Verb::Update), copying(Family::NotMatched, Verb::Insert)];
        Merge {
            api: Api::Feed,
            target_alias: Some(TARGET.to_owned()),
            source_alias: Some(SOURCE.to_owned()),
            on: self.matching(),
            clauses: self.deletions.iter().map(deleting).chain(upserting).collect(),
            code: self.code,
            target: self.target,
            source: self.source,
            sequence: self.sequence,
            keeps_history: self.keeps_history,
            is_generated: true,
            is_partial: self.is_partial,
            problems,
            clues,
            ..Merge::default()
        }
    }

    fn matching(&self) -> Option<Expr> {
        let test = |key: &Expr| match key.column() {
            Some(_) => {
                let parts = vec![qualified(TARGET, key), qualified(SOURCE, key)];
                Expr { form: Form::Compare("<=>"), parts, code: key.code.clone() }
            }
            None => key.clone(),
        };
        let listed: Vec<String> = self.keys.iter().map(|key| key.code.to_string()).collect();
        let code = Code::new(&format!("KEYS ({})", listed.join(", ")), self.keys.first()?.code.at);
        Some(Expr { form: Form::And, parts: self.keys.iter().map(test).collect(), code })
    }

    fn missing_parts(&self) -> Vec<Problem> {
        let lacks_sequence = self.sequence.is_none() && !self.reads_snapshots;
        let parts = [(self.keys.is_empty(), "no keys"), (lacks_sequence, "no column to sequence by")];
        let problem = |what| {
            Problem::new(
                Fault::FeedIncomplete,
                self.code.at,
                self.code.to_string(),
                format!("the change feed has {what}"),
            )
            .answer("Databricks documents it as required.")
            .scope(Scope::EveryEngine)
        };
        parts.into_iter().filter(|(is_missing, _)| *is_missing && !self.is_partial).map(|(_, it)| problem(it)).collect()
    }
}

fn qualified(alias: &str, column: &Expr) -> Expr {
    let Some(path) = column.column() else { return column.clone() };
    let parts: Vec<&str> = [alias].into_iter().chain(path.iter().map(String::as_str)).collect();
    Expr::named(&parts, column.code.clone())
}
