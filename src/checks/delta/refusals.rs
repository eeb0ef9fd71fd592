//! What Spark or Delta refuses in a MERGE that is well formed clause by clause.

use std::collections::HashSet;

use crate::delta::merge::{Api, Clause, Expr, Family, Form, Merge, Party, Verb};
use crate::delta::problem::{Fault, Problem, SYNTAX_ERROR, Scope};
use crate::delta::sql::AGGREGATES;

const NONDETERMINISTIC: &[&str] = &[
    "rand",
    "randn",
    "random",
    "randstr",
    "uniform",
    "uuid",
    "shuffle",
    "monotonically_increasing_id",
    "spark_partition_id",
    "input_file_name",
];
const MAX_SHOWN_CLAUSES: usize = 8;
pub const UNRESOLVED: &str = "Delta answers DELTA_MERGE_UNRESOLVED_EXPRESSION.";

pub fn problem(fault: Fault, expr: &Expr, message: String) -> Problem {
    Problem::new(fault, expr.code.at, format!("{:#}", expr.code), message)
}

pub fn clause_problem(fault: Fault, clause: &Clause, message: String) -> Problem {
    Problem::new(fault, clause.code.at, format!("{:#}", clause.code), message)
}

pub fn find(merge: &Merge, found: &mut Vec<Problem>) {
    if merge.api == Api::Feed {
        return;
    }
    if merge.api != Api::DeltaRs {
        order(merge, found);
        for condition in merge.on.iter().chain(merge.clauses.iter().filter_map(|clause| clause.condition.as_ref())) {
            unsupported(condition, true, found);
        }
    }
    let start = found.len();
    for clause in &merge.clauses {
        sides(merge, clause, found);
        repeats(merge, clause, found);
        if merge.api != Api::DeltaRs {
            clause.values.iter().for_each(|value| unsupported(value, false, found));
            insert_count(clause, found);
        }
    }
    if merge.api == Api::DeltaRs {
        for problem in found.iter_mut().skip(start) {
            (problem.scope, problem.answer) =
                (Scope::Doubt, "delta-spark refuses this; delta-rs may run it.".to_owned());
        }
    }
}

fn order(merge: &Merge, found: &mut Vec<Problem>) {
    let is_sql = merge.api == Api::Sql;
    if merge.clauses.is_empty() && !merge.is_partial {
        let problem =
            Problem::new(Fault::NoWhen, merge.code.at, merge.code.to_string(), "the MERGE has no WHEN clause");
        let answer =
            if is_sql { "Spark answers MERGE_WITHOUT_WHEN." } else { "Delta answers DELTA_MERGE_MISSING_WHEN." };
        found.push(problem.answer(answer));
    }
    let mut latest = Family::Matched;
    let mut unconditional: Vec<&Clause> = Vec::new();
    for clause in &merge.clauses {
        let keywords = clause.family.keywords();
        if is_sql && clause.family < latest {
            let problem =
                clause_problem(Fault::ClauseOrder, clause, format!("{keywords} comes after {}", latest.keywords()));
            let mut sorted: Vec<&Clause> = merge.clauses.iter().take(MAX_SHOWN_CLAUSES).collect();
            sorted.sort_by_key(|clause| clause.family);
            let lines: Vec<String> = sorted.iter().map(|clause| clause.code.to_string()).collect();
            found.push(problem.answer(SYNTAX_ERROR).fix(lines.join("\n")));
        }
        latest = latest.max(clause.family);
        if let Some(earlier) = unconditional.iter().find(|earlier| earlier.family == clause.family) {
            let name = match clause.family {
                Family::Matched => "MATCHED",
                Family::NotMatched if is_sql => "NOT_MATCHED_BY_TARGET",
                Family::NotMatched => "NOT_MATCHED",
                Family::BySource => "NOT_MATCHED_BY_SOURCE",
            };
            let engine = if is_sql { "Spark answers " } else { "Delta answers DELTA_" };
            let message = format!("a {keywords} clause with no condition is followed by another");
            let problem = clause_problem(Fault::UnconditionalNotLast, earlier, message);
            let problem = problem.answer(format!("{engine}NON_LAST_{name}_CLAUSE_OMIT_CONDITION."));
            let can_swap = is_sql && clause.condition.is_some();
            found.push(if can_swap { problem.fix(format!("{:#}\n{:#}", clause.code, earlier.code)) } else { problem });
        } else if clause.condition.is_none() {
            unconditional.push(clause);
        }
    }
}

fn unsupported(root: &Expr, is_condition: bool, found: &mut Vec<Problem>) {
    let place = if is_condition { "a condition" } else { "a value" };
    found.extend(root.all().filter_map(|expr| {
        let refuse = |fault, what: &str, class: &str| {
            Some(
                problem(fault, expr, format!("{place} holds {what}, `{}`", expr.code))
                    .answer(format!("Delta answers {class}.")),
            )
        };
        match &expr.form {
            Form::Subquery(_) if is_condition => {
                refuse(Fault::SubqueryInCondition, "a subquery", "DELTA_UNSUPPORTED_SUBQUERY")
                    .map(|it| it.scope(Scope::OpenSource))
            }
            Form::Call { is_window: true, .. } => {
                refuse(Fault::AggregateOrWindow, "a window function", "UNSUPPORTED_EXPR_FOR_OPERATOR")
            }
            Form::Call { name, .. } if AGGREGATES.contains(&name.as_str()) => {
                let class =
                    if is_condition { "DELTA_AGGREGATION_NOT_SUPPORTED" } else { "UNSUPPORTED_EXPR_FOR_OPERATOR" };
                refuse(Fault::AggregateOrWindow, "an aggregate", class)
            }
            Form::Call { name, .. } if is_condition && NONDETERMINISTIC.contains(&name.as_str()) => refuse(
                Fault::NondeterministicCondition,
                "a random function",
                "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED",
            ),
            _ => None,
        }
    }));
}

fn sides(merge: &Merge, clause: &Clause, found: &mut Vec<Problem>) {
    let absent = match clause.family {
        Family::Matched => None,
        Family::NotMatched => Some((Party::Target, "target")),
        Family::BySource => Some((Party::Source, "source")),
    };
    if let Some((party, name)) = absent {
        let columns = clause.condition.iter().chain(&clause.values).flat_map(Expr::columns);
        found.extend(columns.filter(|column| merge.party(column) == Some(party)).map(|column| {
            let message = format!("{} has no {name} row, but reads `{}`", clause.family.keywords(), column.code);
            problem(Fault::WrongSide, column, message).answer(UNRESOLVED)
        }));
    }
    for (index, column) in clause.columns.iter().enumerate().filter(|_| !clause.is_star) {
        let path = merge.path(column).unwrap_or_default();
        if merge.party(column) == Some(Party::Source) {
            let problem = problem(
                Fault::SetSourceColumn,
                column,
                format!("`{}` is assigned, but it is a column of the source", column.code),
            );
            let problem = problem
                .answer(format!("{UNRESOLVED} With schema evolution on, it writes to the target's column instead."));
            found.push(
                match clause.values.get(index).filter(|_| clause.verb == Verb::Update && merge.api == Api::Sql) {
                    Some(value) if matches!(value.form, Form::Literal(_)) => {
                        let before =
                            clause.condition.as_ref().map(|it| format!("({}) AND ", it.code)).unwrap_or_default();
                        problem.fix(format!(
                            "{} AND {before}{} = {} THEN UPDATE …",
                            clause.family.keywords(),
                            column.code,
                            value.code
                        ))
                    }
                    Some(value) => problem.fix(format!("{} = {}", path.join("."), value.code)),
                    None => problem,
                },
            );
        } else if clause.verb == Verb::Insert && path.len() > 1 && (merge.target_alias.is_some() || path.len() > 2) {
            let is_table_name = merge.target.parts.iter().any(|part| path.first() == Some(part));
            let problem =
                problem(Fault::NestedInsert, column, format!("INSERT names `{}`, a field of a struct", column.code));
            let problem = problem.answer("Delta answers DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION.");
            found.push(problem.scope(if is_table_name || merge.target_alias.is_none() {
                Scope::Doubt
            } else {
                Scope::Spark
            }));
        }
    }
}

fn repeats(merge: &Merge, clause: &Clause, found: &mut Vec<Problem>) {
    let (mut whole, mut within, mut spellings) = (HashSet::new(), HashSet::new(), HashSet::new());
    for column in clause.columns.iter().filter(|it| !clause.is_star && merge.party(it) != Some(Party::Source)) {
        let Some(path) = merge.path(column) else { continue };
        let prefixes = || (1..=path.len().min(8)).filter_map(|length| path.get(..length));
        let is_respelled =
            spellings.insert(column.code.as_str().rsplit('.').next().unwrap_or_default().trim_matches('`'));
        if clause.verb == Verb::Update && (within.contains(path) || prefixes().any(|prefix| whole.contains(prefix))) {
            let problem = problem(Fault::DuplicateSet, column, format!("`{}` is assigned twice", column.code));
            // A builder's map keeps only the last of two equal keys.
            let scope = if merge.api == Api::Sql { Scope::Spark } else { Scope::Doubt };
            found.push(problem.answer("Delta answers DELTA_CONFLICT_SET_COLUMN.").scope(scope));
        } else if clause.verb == Verb::Insert && whole.contains(path) {
            let problem = problem(Fault::DuplicateInsert, column, format!("`{}` is inserted twice", column.code));
            found.push(if is_respelled || merge.api != Api::Sql {
                problem.answer("One of the two values is lost.").scope(Scope::Doubt)
            } else {
                problem.answer("Delta answers DELTA_DUPLICATE_COLUMNS_ON_INSERT.")
            });
        }
        whole.insert(path);
        within.extend(prefixes());
    }
}

fn insert_count(clause: &Clause, found: &mut Vec<Problem>) {
    let (columns, values) = (clause.columns.len(), clause.values.len());
    if clause.verb == Verb::Insert && !clause.is_star && columns != values && !clause.has_open_list() {
        let message = format!(
            "INSERT lists {} and {}",
            crate::model::words::count(columns, "column"),
            crate::model::words::count(values, "value")
        );
        let problem = clause_problem(Fault::InsertCount, clause, message).scope(Scope::EveryEngine);
        found.push(problem.answer("Spark answers MERGE_INSERT_VALUE_COUNT_MISMATCH."));
    }
}
