//! A MERGE that runs, and probably does not do what was meant.

use std::collections::{HashMap, HashSet};

use super::refusals::{clause_problem, problem};
use crate::delta::merge::{Api, Clause, Expr, Family, Form, Merge, Party, Verb};
use crate::delta::problem::{Fault, Problem};
use crate::delta::text::shown;

pub fn find(merge: &Merge, found: &mut Vec<Problem>) {
    if merge.api == Api::Feed {
        return;
    }
    let conditions = merge.on.iter().chain(merge.clauses.iter().filter_map(|clause| clause.condition.as_ref()));
    let values = merge.clauses.iter().flat_map(|clause| &clause.values);
    for condition in conditions.clone() {
        found.extend(condition.all().filter_map(|expr| self_comparison(merge, expr)));
    }
    found.extend(conditions.chain(values).flat_map(Expr::all).filter_map(null_comparison));
    if let Some(on) = &merge.on {
        linkage(merge, on, found);
        filter_in_on(merge, on, found);
        key_not_inserted(merge, on, found);
    }
    unreachable(merge, found);
    for clause in &merge.clauses {
        for (column, value) in clause.assignments() {
            found.extend(
                and_in_set(merge, clause, column, value).or_else(|| self_assignment(merge, clause, column, value)),
            );
        }
        found.extend(swapped_values(merge, clause));
        found.extend(by_source_unscoped(merge, clause));
    }
}

fn self_comparison(merge: &Merge, expr: &Expr) -> Option<Problem> {
    let (Form::Compare(_), [left, right]) = (&expr.form, expr.parts.as_slice()) else { return None };
    let is_qualified = |column: &&Expr| column.column().is_some_and(|parts| parts.len() > 1);
    let is_same =
        !expr.has_hole() && left.columns().iter().any(is_qualified) && merge.canonical(left) == merge.canonical(right);
    let problem = || problem(Fault::SelfComparison, expr, format!("`{}` compares a column with itself", expr.code));
    is_same.then(|| problem().answer("It has the same result for every row that is not null there."))
}

fn null_comparison(expr: &Expr) -> Option<Problem> {
    let is_null = |part: &Expr| part.unbracketed().form == Form::Null;
    let other = expr.parts.iter().find(|part| !is_null(part)).filter(|_| expr.parts.iter().any(is_null))?;
    let problem = problem(Fault::NullComparison, expr, format!("`{}` is never true", expr.code))
        .answer("A comparison with NULL gives NULL.");
    match expr.form {
        Form::Compare("=") => Some(problem.fix(format!("{} IS NULL", other.code))),
        Form::Compare("<>") => Some(problem.fix(format!("{} IS NOT NULL", other.code))),
        Form::Compare("<" | ">" | "<=" | ">=") | Form::NotIn => Some(problem),
        _ => None,
    }
}

/// Whether the condition can only hold for rows that agree on some key.
fn is_linked(merge: &Merge, expr: &Expr) -> bool {
    let expr = expr.unbracketed();
    let spans_both = |expr: &Expr| merge.names(expr, Party::Target) && merge.names(expr, Party::Source);
    match &expr.form {
        Form::And => expr.parts.iter().any(|part| is_linked(merge, part)),
        Form::Or => {
            let has_plain_key = expr.parts.iter().any(|part| merge.is_key(part.unbracketed()));
            let are_both_null = |part: &Expr| spans_both(part) && part.split(&Form::And).into_iter().all(is_null_test);
            expr.parts.iter().all(|part| is_linked(merge, part) || (has_plain_key && are_both_null(part)))
        }
        Form::Compare(_) => merge.is_key(expr) || expr.has_hole(),
        Form::Literal(value) => value == "false",
        _ => expr.has_hole() || spans_both(expr),
    }
}

/// `a IS NULL AND b IS NULL` is the long way to write `<=>`.
fn is_null_test(expr: &Expr) -> bool {
    matches!(&expr.unbracketed().form, Form::Other(label) if label == "false is null")
}

/// Whether the tests can never all hold: one is false, or two give a column different strings.
fn is_impossible(merge: &Merge, tests: &[&Expr]) -> bool {
    let mut required = HashMap::new();
    tests.iter().any(|test| match (&test.form, test.parts.as_slice()) {
        (Form::Compare("="), [column, Expr { form: Form::Literal(value), .. }])
            if column.column().is_some() && value.starts_with('\'') =>
        {
            required.insert(merge.canonical(column), value).is_some_and(|other| other != value)
        }
        _ => test.constant() == Some(false),
    })
}

fn linkage(merge: &Merge, on: &Expr, found: &mut Vec<Problem>) {
    if on.constant() == Some(false) || is_linked(merge, on) {
        return;
    }
    let branches = on.split(&Form::Or);
    found.push(match branches.iter().find(|branch| !is_linked(merge, branch)) {
        Some(loose) if branches.iter().any(|branch| is_linked(merge, branch)) => {
            let problem = problem(
                Fault::OrEscapesKey,
                loose,
                format!("`OR {}` in ON matches rows whatever their key", loose.code),
            );
            problem.answer("AND binds more tightly than OR.")
        }
        _ => problem(Fault::OnUnlinked, on, "no equality in ON joins the target to the source".into())
            .answer("Each source row can match many target rows."),
    });
}

fn filter_in_on(merge: &Merge, on: &Expr, found: &mut Vec<Problem>) {
    if !merge.clauses.iter().any(|clause| clause.verb == Verb::Insert && clause.condition.is_none())
        || !is_linked(merge, on)
    {
        return;
    }
    let is_range =
        |test: &&Expr| matches!(test.form, Form::Compare("<" | ">" | "<=" | ">=")) && merge.names(test, Party::Source);
    let has_one_bound = on.split(&Form::And).into_iter().filter(is_range).count() == 1;
    let is_change_test = |expr: &Expr| match (&expr.form, expr.parts.as_slice()) {
        (Form::Compare("<>" | "is distinct from"), [_, _]) => true,
        (Form::Compare(operator @ ("<" | ">" | "<=" | ">=")), [a, b]) => {
            let is_newer =
                matches!((*operator, merge.party(a)), (">", Some(Party::Source)) | ("<", Some(Party::Target)));
            (is_newer && has_one_bound) || (merge.path(a).is_some() && merge.path(a) == merge.path(b))
        }
        (Form::Other(label), [inner]) => label == "not" && merge.is_key(inner.unbracketed()),
        _ => false,
    };
    for test in on.split(&Form::And) {
        let (target, source) = (merge.names(test, Party::Target), merge.names(test, Party::Source));
        let is_filter =
            source && !test.has_hole() && test.columns().iter().all(|it| merge.party(it) == Some(Party::Source));
        if is_filter || (target && source && test.split(&Form::Or).into_iter().all(is_change_test)) {
            let problem = problem(
                Fault::FilterInOn,
                test,
                format!("`{}` is in ON, so rows that fail it are inserted again", test.code),
            );
            found.push(
                problem.answer("The table gets duplicate keys.").fix(format!("WHEN MATCHED AND {} THEN …", test.code)),
            );
        }
    }
}

fn key_not_inserted(merge: &Merge, on: &Expr, found: &mut Vec<Problem>) {
    let keys = on.split(&Form::And).into_iter().filter(|test| merge.is_key(test)).flat_map(|test| &test.parts);
    let keys: Vec<&Expr> = keys.filter(|key| merge.party(key) == Some(Party::Target)).take(64).collect();
    for clause in merge.clauses.iter().filter(|it| it.verb == Verb::Insert && !it.is_star && !it.columns.is_empty()) {
        let is_inserted = |key: &Expr| {
            clause
                .columns
                .iter()
                .any(|it| merge.path(it).is_none_or(|it| it.first() == merge.path(key).and_then(<[_]>::first)))
        };
        if let Some(key) = keys.iter().find(|key| !is_inserted(key)) {
            let problem =
                clause_problem(Fault::KeyNotInserted, clause, format!("INSERT leaves out the key `{}`", key.code));
            found.push(
                problem.answer(
                    "Unless the column is generated, the new row never matches, and each run inserts it again.",
                ),
            );
        }
    }
}

fn unreachable(merge: &Merge, found: &mut Vec<Problem>) {
    const MAX_COMPARED: usize = 64;
    let mut earlier: Vec<(Family, HashSet<u64>)> = Vec::new();
    for clause in merge.clauses.iter().take(MAX_COMPARED) {
        let Some(condition) =
            clause.condition.as_ref().filter(|it| !it.has_hole() && !it.code.as_str().contains(['?', '\u{e000}']))
        else {
            continue;
        };
        let tests = condition.split(&Form::And);
        if is_impossible(merge, &tests) {
            found.push(clause_problem(Fault::UnreachableClause, clause, format!("`{}` is never true", condition.code)));
        }
        let tests: HashSet<u64> =
            tests.into_iter().filter(|it| it.constant() != Some(true)).map(|it| merge.canonical(it)).collect();
        if earlier.iter().any(|(family, before)| *family == clause.family && before.is_subset(&tests)) {
            let message = format!("an earlier clause takes every row for which `{}` holds", condition.code);
            found.push(
                clause_problem(Fault::UnreachableClause, clause, message)
                    .answer("Only the first clause that fits a row acts on it."),
            );
        }
        earlier.push((clause.family, tests));
    }
}

/// In `a = x AND b = y`, the test that was probably not meant as part of the value.
fn and_in_set(merge: &Merge, clause: &Clause, column: &Expr, value: &Expr) -> Option<Problem> {
    let (first, rest) = value.parts.split_first().filter(|_| clause.verb == Verb::Update && value.form == Form::And)?;
    let is_test = |expr: &Expr| match &expr.form {
        Form::Other(label) => label.starts_with("true ") || label.starts_with("false "),
        form => matches!(form, Form::Compare(_) | Form::NotIn),
    };
    let left = |test: &'_ Expr| {
        test.parts
            .first()
            .filter(|_| test.form == Form::Compare("="))
            .filter(|it| it.column().is_some())
            .map(|it| merge.party(it))
    };
    let assigns_target = |test: &&Expr| left(test).is_some_and(|party| party != Some(Party::Source));
    let is_copy = matches!(first.form, Form::Literal(_))
        || (merge.party(first) == Some(Party::Source) && merge.path(first) == merge.path(column));
    let stray = rest.iter().find(|test| !is_test(first) && (left(test).is_some() || (is_copy && is_test(test))))?;
    let fix = if assigns_target(&stray) {
        format!("{} = {}, {}", column.code, first.code, stray.code)
    } else {
        format!("{} AND {} THEN UPDATE SET {} = {}", clause.family.keywords(), stray.code, column.code, first.code)
    };
    let message = format!("`AND {}` is part of the value that `{}` gets", stray.code, column.code);
    Some(
        problem(Fault::AndInSet, stray, message)
            .answer("A string or boolean column silently stores true or false.")
            .fix(fix),
    )
}

fn self_assignment(merge: &Merge, clause: &Clause, column: &Expr, value: &Expr) -> Option<Problem> {
    let path = merge.path(column).filter(|path| clause.verb == Verb::Update && merge.path(value) == Some(path))?;
    let problem =
        problem(Fault::SelfAssignment, column, format!("`{} = {}` does not read the source", column.code, value.code));
    match merge.source_alias.as_ref().filter(|_| clause.family == Family::Matched) {
        _ if merge.party(value) == Some(Party::Source) || (merge.party(value).is_none() && merge.api != Api::Sql) => {
            None
        }
        Some(alias) => Some(problem.fix(format!("{} = {alias}.{}", column.code, path.join(".")))),
        None => (merge.party(value) == Some(Party::Target)).then_some(problem),
    }
}

/// A value that sits at another column's place, while that column gets something else.
fn swapped_values(merge: &Merge, clause: &Clause) -> Option<Problem> {
    let copies =
        clause.assignments().filter_map(|(column, value)| Some((merge.path(column)?, merge.path(value)?, value)));
    let moved: Vec<_> = copies.filter(|(to, from, _)| to != from && clause.verb == Verb::Insert).collect();
    let (targets, origins): (HashSet<_>, HashSet<_>) = moved.iter().map(|&(to, from, _)| (to, from)).unzip();
    let (to, _, value) = moved.iter().find(|(to, from, _)| targets.contains(from) && origins.contains(to))?;
    Some(problem(
        Fault::SwappedValues,
        value,
        format!("`{}` gets `{}`, while its own value goes elsewhere", to.join("."), value.code),
    ))
}

/// Whether the source's filter leaves out only rows that the target cannot have: those with no key, and those of the
/// other tables in a series, where the variable that the filter tests also names the target.
fn keeps_all_of_target(merge: &Merge) -> bool {
    let Some(filter) = &merge.source_filter else { return false };
    let is_key = |column: &Expr| {
        let keys = merge.on.iter().flat_map(|on| on.split(&Form::And)).filter(|test| merge.is_key(test));
        let mut of_source = keys.flat_map(Expr::columns).filter(|it| merge.party(it) == Some(Party::Source));
        of_source.any(|key| merge.column_name(key) == column.column().and_then(<[_]>::last).map(String::as_str))
    };
    let picks_target =
        |test: &Expr| merge.target.holes().any(|name| shown(test.code.as_str()).contains(&format!("{{{name}}}")));
    filter.split(&Form::And).into_iter().all(|test| test.not_null_subject().is_some_and(is_key) || picks_target(test))
}

fn by_source_unscoped(merge: &Merge, clause: &Clause) -> Option<Problem> {
    if clause.family != Family::BySource || clause.condition.is_some() {
        return None;
    }
    let tests = merge.on.iter().flat_map(|on| on.split(&Form::And));
    let mut filters = tests
        .filter(|test| !is_linked(merge, test) && merge.names(test, Party::Target) != merge.names(test, Party::Source));
    let filter = filters.next();
    let reason = match filter {
        Some(filter) => format!("ON matches only rows with `{}`", filter.code),
        None if merge.source.is_filtered && !keeps_all_of_target(merge) => "the source is filtered".to_owned(),
        None => return None,
    };
    let problem = clause_problem(
        Fault::BySourceUnscoped,
        clause,
        format!("WHEN NOT MATCHED BY SOURCE has no condition, and {reason}"),
    );
    let problem = problem.answer("It acts on every target row outside the filter.");
    let on_target = filter.filter(|it| merge.names(it, Party::Target));
    Some(
        on_target
            .into_iter()
            .fold(problem, |problem, it| problem.fix(format!("WHEN NOT MATCHED BY SOURCE AND {} THEN …", it.code))),
    )
}
