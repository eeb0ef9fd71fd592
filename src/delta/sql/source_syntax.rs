//! Syntax errors in the query that a MERGE reads. Each SELECT's items and conditions go through the expression parser.

use super::lexer::{Kind, Token, token_at};
use super::parser::{Parser, Source, Why};
use super::select::{Keyword, Select, Tokens, after, aliased, between, outermost, relations, split, terms};
use crate::delta::MAX_DEPTH;
use crate::delta::problem::{Fault, Problem, Scope};

const JOINTS: &[&str] = &["and", "or"];

pub fn problems(source: &Source<'_>, query: Tokens<'_>) -> Vec<Problem> {
    let mut found = Vec::new();
    let mut pending = vec![(query, 0)];
    while let Some((tokens, depth)) = pending.pop() {
        let outer = outermost(tokens);
        let start = outer.iter().copied().find(|&index| token_at(tokens, index).is("select"));
        let selects = start.map(|start| terms(after(tokens, start))).unwrap_or_default();
        found.extend(selects.iter().filter_map(|(_, term)| in_select(source, term)));
        for (number, &open) in outer.iter().enumerate().filter(|(_, open)| token_at(tokens, **open).is("(")) {
            let end = outer.get(number + 1).copied().unwrap_or(tokens.len());
            pending.extend((depth < MAX_DEPTH).then(|| (between(tokens, open + 1, end - 1), depth + 1)));
        }
    }
    found
}

/// Only the first problem, since it may be the cause of the others.
fn in_select(source: &Source<'_>, tokens: Tokens<'_>) -> Option<Problem> {
    let select = Select::parse(tokens)?;
    let whole = Parser::new(source, tokens);
    let error = |token: &Token<'_>, message: String| {
        let index = tokens.iter().position(|it| it.start == token.start).unwrap_or(0);
        whole.problem(Fault::SourceSyntax, index, format!("in the source query, {message}")).answer("Spark refuses it.")
    };
    let lists = [Keyword::GroupBy, Keyword::OrderBy].into_iter().filter_map(|keyword| select.clause(keyword));
    if let Some(comma) = lists.chain([select.list]).find_map(stray_comma) {
        return Some(error(comma, "a comma has no item beside it".to_owned()));
    }
    if let Some((keyword, _)) = select.clauses.iter().find(|(_, body)| body.is_empty()) {
        return Some(error(tokens.first()?, format!("{} has nothing in it", title(*keyword))));
    }
    let filters = [Keyword::Where, Keyword::Having, Keyword::Qualify].into_iter().filter_map(|it| select.clause(it));
    let joins = select.clause(Keyword::From).map(relations).unwrap_or_default();
    let ons = joins.iter().filter(|it| token_at(it.condition, 0).is("on")).map(|it| after(it.condition, 1));
    let conditions: Vec<Tokens<'_>> = filters.chain(ons).collect();
    if let Some(joint) = conditions.iter().find_map(|condition| stray_joint(condition)) {
        return Some(error(joint, format!("`{}` has a condition on one side only", joint.text)));
    }
    let items = split(select.list, ",").into_iter().map(|item| (aliased(item).0, "a comma"));
    let mut pieces = items.chain(conditions.into_iter().map(|condition| (condition, "AND or OR")));
    pieces.find_map(|(piece, joint)| in_expression(source, piece, joint))
}

fn title(keyword: Keyword) -> &'static str {
    match keyword {
        Keyword::From => "FROM",
        Keyword::Where => "WHERE",
        Keyword::GroupBy => "GROUP BY",
        _ => "a clause",
    }
}

fn stray_comma<'t>(list: Tokens<'t>) -> Option<&'t Token<'t>> {
    let is_stray = |index: &usize| {
        token_at(list, *index).is(",") && (*index == 0 || index + 1 == list.len() || token_at(list, index + 1).is(","))
    };
    list.get(outermost(list).into_iter().find(is_stray)?)
}

fn stray_joint<'t>(condition: Tokens<'t>) -> Option<&'t Token<'t>> {
    let is_stray = |&(index, token): &(usize, &Token<'_>)| {
        let (before, after) = (token_at(condition, index.wrapping_sub(1)), token_at(condition, index + 1));
        let lacks_left = index == 0 || before.is("(") || before.is_any(JOINTS);
        let lacks_right = after.kind == Kind::End || after.is(")");
        // `and(a, b)` is also a function.
        token.is_any(JOINTS) && !before.is(".") && !after.is("(") && (lacks_left || lacks_right)
    };
    condition.iter().enumerate().find(is_stray).map(|(_, token)| token)
}

/// Queries have more syntax than the expression parser knows, so only what no engine accepts is certain.
fn in_expression(source: &Source<'_>, tokens: Tokens<'_>, joint: &str) -> Option<Problem> {
    if tokens.is_empty() || tokens.iter().any(|token| token.kind == Kind::Hole) {
        return None;
    }
    let mut parser = Parser::new(source, tokens);
    let problem = match parser.expression() {
        Ok(_) if parser.is_done() || parser.sees(&["as", "("]) || parser.sees_unknown_operator() => return None,
        Ok(_) => {
            let stray = parser.next + usize::from(parser.peek().is("as")) * 2;
            let message = format!("in the source query, {joint} is missing before {}", parser.quote(stray));
            let is_column = parser.starts_operand(stray) && parser.token(stray + 1).is_any(&[".", "=", "("]);
            parser.syntax_error(Fault::SourceSyntax, stray, message).scope(if is_column {
                Scope::EveryEngine
            } else {
                Scope::Spark
            })
        }
        Err(stop) if matches!(stop.why, Why::UnknownSyntax | Why::TooDeep) => return None,
        Err(stop) => parser.explain(stop, Fault::SourceSyntax, "the source query"),
    };
    let scope = if problem.scope == Scope::EveryEngine { Scope::Spark } else { Scope::Doubt };
    (problem.fault != Fault::NotChecked).then_some(Problem { fault: Fault::SourceSyntax, scope, ..problem })
}
